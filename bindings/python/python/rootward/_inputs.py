"""The data of a call as the engine's inputs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ._errors import InputError
from ._listener import Listener
from ._native import Input
from ._tables import Columns, cells, index_names, is_frame, named_columns, numbers

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

AXES = ("x", "y", "z")


def take_inputs(options: dict[str, Any], listener: Listener) -> list[tuple[str, Input]]:
    """Take the data out of `options`, and add the options that their form implies."""
    tree, traits, series, tracks, at = (
        options.pop(key, None) for key in ("tree", "traits", "series", "tracks", "at")
    )
    inputs = {}
    if tree is not None:
        inputs["tree"] = _tree(tree)
    if traits is not None:
        inputs["traits"] = _traits(traits, inputs.get("tree"), options, listener)
    if series is not None:
        inputs["series"] = _series(series, options)
    if at is not None:
        inputs["at"] = _points(at)
    conditions = [] if tracks is None else _conditions(tracks, None, options)
    return [*inputs.items(), *(("tracks", own) for own in conditions)]


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _table(keyword: str, table: Any, name: str | None = None) -> Input | None:
    """That of a path, of text with several lines, or of anything with named columns."""
    if isinstance(table, str) and "\n" in table:
        return Input.text(name or keyword, table)
    if _is_path(table):
        return Input.path(table, name)
    columns = named_columns(keyword, table)
    return None if columns is None else Input.table(name or keyword, columns)


def _is_tree_text(tree: object) -> bool:
    if not isinstance(tree, str):
        return False
    return (
        "\n" in tree or tree.rstrip().endswith(";") or (tree.lstrip()[:1] == "(" and not os.path.exists(tree))
    )


def _tree(tree: Any) -> Input:
    return (
        Input.path(tree, None)
        if _is_path(tree) and not _is_tree_text(tree)
        else Input.text("tree", _newick(tree))
    )


def _newick(tree: Any) -> str:
    if hasattr(tree, "as_string"):
        # DendroPy would write a blank in a name as an underscore, and leave out painted regimes.
        return str(tree.as_string("newick", preserve_spaces=True, suppress_annotations=False))
    if isinstance(tree, list | tuple):
        return "\n".join(map(_newick, tree))
    if _is_tree_text(tree):
        return str(tree)
    raise InputError(
        f"`tree` cannot be this {type(tree).__name__}\n"
        "Give one path, Newick or NEXUS text, a DendroPy tree, or a list of such texts or trees.",
        "tree",
    )


def _traits(traits: Any, tree: Input | None, options: dict[str, Any], listener: Listener) -> Input:
    if isinstance(traits, Mapping) and all(_is_cell(own) for own in traits.values()):
        (name,) = _names("traits", 1, options)
        return Input.table(
            "traits",
            [("tip", [str(tip) for tip in traits]), (name, cells("traits", name, [*traits.values()]))],
        )
    if (table := _table("traits", traits)) is not None:
        return table
    if tree is None:
        raise InputError("`traits` needs `tree`\nAdd that, or leave it out.", "traits")
    columns, tips = _array_columns("traits", traits, options), tree.tips(listener)
    if len(columns[0][1]) != len(tips):
        raise InputError(
            f"`traits` has {len(columns[0][1])} rows, and the tree has {len(tips)} tips\n"
            "Give an array one row for each tip, in the order in which the tree is written; or give a frame with names.",
            "traits",
        )
    return Input.table("traits", [("tip", tips), *columns])


def _is_cell(value: object) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__")


def _series(series: Any, options: dict[str, Any]) -> Input:
    if options.get("time") is None and len(names := index_names(series)) == 1:
        options["time"] = names[0] or "time"
        series = series.rename_axis(options["time"])
    if (table := _table("series", series)) is not None:
        return table
    import numpy as np

    columns, times = _array_columns("series", series, options), options.get("time")
    options["time"] = "time"
    times = np.arange(len(columns[0][1])) if times is None else times
    return Input.table("series", [("time", cells("series", "time", times)), *columns])


def _points(at: Any) -> Input:
    if (table := _table("at", at)) is None:
        raise InputError(
            "`at` has no names of parameters\nGive a frame or a dict of columns, or use `Model`.", "at"
        )
    return table


def _array_columns(keyword: str, values: Any, options: dict[str, Any]) -> Columns:
    array = numbers(keyword, values)
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(
            f"`{keyword}` has the shape {array.shape}\nGive an array a row for each tip or time, and a column for each trait.",
            keyword,
        )
    columns = array.reshape(len(array), -1).T
    return list(zip(_names(keyword, len(columns), options), columns, strict=True))


def _names(keyword: str, count: int, options: dict[str, Any]) -> list[str]:
    """Those that `columns` gives to so many columns of an array. It then chooses all of them."""
    given = options.get("columns")
    names = given.split(",") if isinstance(given, str) else [] if given is None else list(given)
    if names in ([], ["all"]):
        names = list(AXES[:count]) if count <= len(AXES) else [f"x{place + 1}" for place in range(count)]
    if len(names) != count:
        raise InputError(
            f"`columns` has {len(names)} names for the {count} columns of `{keyword}`\nName each, or leave it out.",
            "columns",
        )
    options["columns"] = names
    return names


def _lists_tables(value: Any) -> bool:
    """Whether it is a list of paths or frames, and not of single tracks."""
    return isinstance(value, list | tuple) and len(value) > 0 and (_is_path(value[0]) or is_frame(value[0]))


def _conditions(tracks: Any, name: str | None, options: dict[str, Any]) -> Iterator[Input]:
    """One input for each. Within a named one, a list holds its cells, as a folder holds files."""
    if isinstance(tracks, Mapping) and not all(map(_is_column, tracks.values())):
        for key, own in tracks.items():
            yield from _conditions(own, str(key) if name is None else f"{name}/{key}", options)
    elif _lists_tables(tracks):
        for number, own in enumerate(tracks, 1):
            unnamed = None if _is_path(own) else str(number)
            yield from _conditions(own, unnamed if name is None else f"{name}/{number}", options)
    else:
        # The engine takes what follows the last point for the ending of a file's name.
        name = f"{name}.csv" if name is not None and "." in name else name
        yield _table("tracks", tracks, name) or Input.table(name or "tracks", _spots(tracks, options))


def _is_column(values: Any) -> bool:
    if _is_cell(values) or is_frame(values) or isinstance(values, Mapping):
        return False
    first = next(iter(values), None)
    return _is_cell(first) and not (isinstance(first, str | os.PathLike) and os.path.isfile(first))


def _spots(tracks: Any, options: dict[str, Any]) -> Columns:
    """The table of tracks that are arrays, by frame and axis."""
    import numpy as np

    is_sequence = isinstance(tracks, list | tuple) or getattr(tracks, "ndim", 0) > 0
    arrays: list[NDArray[np.float64]] = [numbers("tracks", own) for own in tracks] if is_sequence else []
    # A single track with a column for each axis would pass for many tracks of a few frames.
    is_ambiguous = all(own.ndim == 1 and len(own) <= len(AXES) for own in arrays)
    if (
        is_ambiguous
        or len({own.shape[1:] for own in arrays}) > 1
        or any(own.ndim not in (1, 2) or own.size == 0 for own in arrays)
    ):
        raise InputError(
            "`tracks` is no set of tracks\nGive a path, a data frame, or a list of arrays that have a row for each "
            "frame and a column for each axis. Put a single track into a list.",
            "tracks",
        )
    lengths = [len(own) for own in arrays]
    return [
        ("particle", np.repeat(np.arange(len(arrays), dtype=np.float64), lengths)),
        ("frame", np.concatenate([np.arange(length, dtype=np.float64) for length in lengths])),
        *_array_columns("tracks", np.concatenate(arrays), options),
    ]
