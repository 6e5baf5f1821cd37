"""Frames, mappings and arrays as the columns that the engine takes.

NumPy and pandas are imported only where they are used, so that the `rootward` command starts without them.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from ._errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Columns: TypeAlias = "list[tuple[str, NDArray[np.float64] | list[str]]]"

LARGEST_EXACT = 2**53


def is_a(value: object, package: str, kind: str) -> bool:
    """Whether `value` is of this class of a package, which is not imported for that."""
    return package in sys.modules and isinstance(value, getattr(sys.modules[package], kind))


def is_frame(value: object) -> bool:
    """Whether `value` has named columns, and is no mapping."""
    is_structured = getattr(getattr(value, "dtype", None), "names", None) is not None
    return is_structured or is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame")


def index_names(table: Any) -> list[str]:
    """The columns that a pandas index adds."""
    return [name for name, _ in _index(table)] if _is_pandas(table) else []


def named_columns(keyword: str, table: Any) -> Columns | None:
    """The columns of `table`, unless it has no names for them."""
    pairs: Iterable[tuple[object, Any]]
    if is_a(table, "pandas", "Series"):
        pairs = [*_index(table), ("x" if table.name is None else table.name, table)]
    elif is_a(table, "pandas", "DataFrame"):
        pairs = [*_index(table), *table.items()]
    elif is_a(table, "polars", "DataFrame"):
        pairs = table.to_dict().items()
    elif is_frame(table):
        pairs = [(name, table[name]) for name in table.dtype.names]
    elif isinstance(table, Mapping):
        pairs = table.items()
    else:
        return None
    return [(str(name), cells(keyword, name, values)) for name, values in pairs]


def cells(keyword: str, name: object, values: Any) -> NDArray[np.float64] | list[str]:
    """One column as numbers, or as text in which a missing value is empty."""
    import numpy as np

    if isinstance(values, list | tuple):
        array = np.fromiter(values, dtype=object, count=len(values))
    elif isinstance(values, np.ma.MaskedArray):
        array = np.array(values.tolist(), dtype=object)
    else:
        array = np.asarray(values)
    if array.ndim != 1:
        raise InputError(
            f"the column {name!r} of `{keyword}` has the shape {array.shape}\nGive it one value for each row.",
            keyword,
        )
    kind = array.dtype.kind
    if kind == "f" or (kind in "iu" and np.all((array < LARGEST_EXACT) & (array > -LARGEST_EXACT))):
        return np.ascontiguousarray(array, dtype=np.float64)
    if kind == "m":
        return np.asarray(array / np.timedelta64(1, "s"), dtype=np.float64)
    if kind == "M":
        return ["" if text == "NaT" else text for text in np.datetime_as_string(array).tolist()]
    return [cell if type(cell) is str else _text(cell) for cell in array.tolist()]


def numbers(keyword: str, values: Any) -> NDArray[np.float64]:
    """An array of numbers, in which a missing or a masked one is NaN."""
    import numpy as np

    try:
        if isinstance(values, np.ma.MaskedArray):
            return np.ma.filled(values.astype(np.float64), np.nan)
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"`{keyword}` cannot be this {type(values).__name__}\n"
            "Give a path, a data frame, a dict of columns, or an array of numbers.",
            keyword,
        ) from error


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    if cell is None or ("pandas" in sys.modules and sys.modules["pandas"].isna(cell) is True):
        return ""
    return cell.decode() if isinstance(cell, bytes) else str(cell)


def _is_pandas(table: object) -> bool:
    return is_a(table, "pandas", "DataFrame") or is_a(table, "pandas", "Series")


def _index(table: Any) -> list[tuple[str, Any]]:
    """An index without a name has an empty header, as in a file. A frame's row numbers are left out."""
    index, columns = table.index, getattr(table, "columns", None)
    if index.names == [None]:
        return [] if columns is not None and index.dtype.kind in "iu" else [("", index)]
    names = [f"level_{level}" if name is None else name for level, name in enumerate(index.names)]
    is_new = [columns is None or name not in columns for name in names]
    return [(str(name), index.get_level_values(level)) for level, name in enumerate(names) if is_new[level]]
