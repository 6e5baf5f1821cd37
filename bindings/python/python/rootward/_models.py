"""The objects that are asked many times: a likelihood, and an online filter."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from . import _native
from ._errors import ConvergenceWarning, InputError
from ._inputs import take_inputs
from ._listener import Listener
from ._options import Options
from ._results import Result
from ._tables import is_a, is_frame, named_columns, numbers

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Numbers = NDArray[np.float64]

BLOCK = 1000
"""The readings between two looks for Ctrl-C."""


class Model:
    """An exact likelihood as a function of its free parameters, for other samplers and optimisers.

    It takes the keywords of `loglik`, and reads the data once. Points are an array whose last axis follows
    `names`, or a frame or a dict with those names. Results keep the other axes.

    >>> model = Model(tree="(a:1,b:1);", traits=[1.0, 3.0])
    >>> model.names
    ['sigma2', 'root']
    >>> model.gradient([[1, 0], [1, 2]]).round(9) + 0
    array([[4., 4.],
           [0., 0.]])
    """

    names: list[str]
    """The free parameters."""
    bounds: list[tuple[float, float]]
    """The range in which `fit` seeks each. A matrix must also be positive semidefinite."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._options: dict[str, Any] = dict(options)
        keywords = dict(self._options)
        self._listener = Listener(False)
        with Listener(keywords.pop("progress", None)) as listener:
            self._likelihood = _native.Likelihood(take_inputs(keywords, listener), keywords, listener)
        self.names, self.bounds = self._likelihood.names(), self._likelihood.bounds()

    def loglik(self, points: Any) -> Numbers:
        """The log-likelihood, which is minus infinity where the model does not allow a point."""
        array = self._array(points)
        return self._likelihood.values(array.ravel(), self._listener).reshape(array.shape[:-1])[()]

    def gradient(self, points: Any) -> Numbers:
        """Its exact gradient, which is NaN there."""
        return self.loglik_and_gradient(points)[1]

    def loglik_and_gradient(self, points: Any) -> tuple[Numbers, Numbers]:
        """Both, at the cost of the gradient."""
        array = self._array(points)
        values, gradients = self._likelihood.gradients(array.ravel(), self._listener)
        return values.reshape(array.shape[:-1])[()], gradients.reshape(array.shape)

    def _array(self, points: Any) -> Numbers:
        import numpy as np

        if is_a(points, "pandas", "Series") and points.index.dtype.kind not in "iu":
            points = points.to_dict()
        if isinstance(points, Mapping) or is_frame(points):
            given = (
                points.dtype.names if isinstance(points, np.ndarray) else getattr(points, "columns", points)
            )
            if set(given) != set(self.names):
                raise InputError(f"`points` has the names {list(given)}\nGive it {self.names}.", "points")
            return np.stack(
                np.broadcast_arrays(*(numbers("points", points[name]) for name in self.names)), axis=-1
            )
        array = numbers("points", points)
        if array.shape[-1:] != (len(self.names),):
            raise InputError(
                f"`points` has the shape {array.shape}\nLet its last axis follow {self.names}.", "points"
            )
        return array

    def __getstate__(self) -> dict[str, Any]:
        """Another process makes it anew, so samplers can share it among theirs."""
        return self._options

    def __setstate__(self, options: dict[str, Any]) -> None:
        Model.__init__(self, **options)

    def __repr__(self) -> str:
        return f"<rootward.Model of {', '.join(self.names)}>"


class Filter:
    """The posterior of a series' parameters and state as its readings arrive, in constant memory.

    It takes the keywords of `filter` but for `series`. The column of times is `time` by default.

    >>> level = Filter(fix={"sigma2": 1, "noise": 1})
    >>> [level.update(time=time, y=y)["state"]["y"]["mean"] for time, y in [(0, 1), (1, 4)]]
    [1.0, 3.0]
    """

    result: Result | None
    """That of the last update."""

    def __init__(self, **options: Unpack[Options]) -> None:
        if "series" in options:
            raise InputError("a `Filter` does not take `series`\nGive the readings to `update`.", "series")
        self._filter = _native.Filter({"time": "time", **options})
        self.result = None

    def update(self, readings: Any = None, /, **reading: Any) -> Result:
        """Take one reading as keywords or a dict, or several as a frame or a dict of columns.

        The result is that of `filter` for all readings so far. A reading that is refused changes nothing,
        and none after it is taken. A column that a later reading leaves out is missing there.
        """
        import numpy as np

        table = reading if readings is None else readings
        if isinstance(table, Mapping):
            table = {name: [own] if np.ndim(own) == 0 else own for name, own in {**table, **reading}.items()}
        columns = named_columns("readings", table)
        if not columns or (reading and not isinstance(table, Mapping)):
            raise InputError("there is no one set of readings\nGive keywords, a dict or a frame.", "readings")
        # The first reading or two often count as degraded, which is no news.
        had_converged = self.result is not None and self.result.converged
        for start in range(0, max(1, *(len(cells) for _, cells in columns)), BLOCK):
            answer = self._filter.update([(name, cells[start : start + BLOCK]) for name, cells in columns])
            result = self.result = Result(answer)
        if had_converged and answer.shortfall is not None:
            warnings.warn(answer.shortfall, ConvergenceWarning, stacklevel=2)
        return result
