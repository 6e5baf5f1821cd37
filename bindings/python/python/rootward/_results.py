"""What the verbs return."""

from __future__ import annotations

import html
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from ._listener import Listener
from ._native import Answer
from ._options import Path
from ._plots import Plot

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

MOST_SHOWN_LINES = 60
MOST_SHOWN_PLOTS = 12


class Result:
    """The result of any verb. It prints as the command line does, and `result["aic"]` is a field of its JSON."""

    notes: list[str]
    """What to know beside it. Each has also gone to the logger `rootward`."""

    def __init__(self, answer: Answer, notes: Sequence[str] = ()) -> None:
        self._answer = answer
        self.notes = list(notes)

    @property
    def digest(self) -> str | None:
        """A hash of the bits of every kept draw, or of the numbers of a result that has none."""
        return self._answer.digest

    @property
    def converged(self) -> bool:
        """Whether its numbers can be relied on."""
        return self._answer.shortfall is None

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return self._answer.table_names()

    def table(self, name: str) -> pd.DataFrame:
        """One of its tables. One that this result has no rows for is empty."""
        import pandas as pd

        columns = self._answer.table(name)
        if columns is None:
            raise KeyError(f"this result has no table {name!r}, but {self.tables}")
        frame = pd.DataFrame(
            {key: pd.array(cells, dtype=kind) if kind else cells for key, (cells, kind) in columns}
        )
        return frame.set_index("parameter") if columns and columns[0][0] == "parameter" else frame

    def summary(self) -> pd.DataFrame:
        """Its main table."""
        import pandas as pd

        return (
            self.table(self.tables[0]) if self.tables else pd.DataFrame(self._fields.get("parameters", {})).T
        )

    def to_dict(self) -> dict[str, Any]:
        """What the command line prints as JSON, but with infinities and NaN where that has null."""
        return self._answer.fields()

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return self.to_dict()

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __contains__(self, key: str) -> bool:
        return key in self._fields

    def __str__(self) -> str:
        return self._answer.text().rstrip()

    def __repr__(self) -> str:
        lines, half = str(self).split("\n"), MOST_SHOWN_LINES // 2
        if len(lines) > MOST_SHOWN_LINES:
            lines[half:-half] = ["..."]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


class Loglik(Result):
    """The result of `loglik`."""

    @property
    def loglik(self) -> float | NDArray[np.float64]:
        """With all constants, and no prior. With `at` it has a value for each row."""
        import numpy as np

        value = self["loglik"]
        return np.array(value) if isinstance(value, list) else float(value)

    def summary(self) -> pd.DataFrame:
        """A row for each point, with the Monte Carlo error of an estimate."""
        import numpy as np
        import pandas as pd

        return pd.DataFrame({key: np.atleast_1d(self[key]) for key in ("loglik", "error") if key in self})

    def __float__(self) -> float:
        return float(self["loglik"])


class _Storable(Result):
    def save(self, folder: Path, *, force: bool = False, no_report: bool = False) -> None:
        """Store it as `out` does. `force` replaces results that are there."""
        with Listener() as listener:
            self._answer.save({"out": folder, "force": force, "no_report": no_report}, listener)


class Simulation(_Storable):
    """The result of `simulate`. Its data go into the other verbs as they are."""

    @property
    def tree(self) -> str | None:
        """The tree in Newick, if there is one."""
        return self._answer.newick()

    @property
    def traits(self) -> pd.DataFrame:
        """A row for each tip."""
        return self.table("traits")

    @property
    def series(self) -> pd.DataFrame:
        """A row for each time."""
        return self.table("series")

    @property
    def tracks(self) -> pd.DataFrame:
        """A row for each spot. Further data sets are the tables `tracks_2` and so on."""
        return self.table("tracks")

    @property
    def states(self) -> pd.DataFrame:
        """The true state of every node."""
        return self.table("states")


class Run(_Storable):
    """A result that can be stored, and replayed: that of `fit`, `sample`, `states` or `compare`."""

    @cached_property
    def files(self) -> dict[str, str]:
        """The text of each file of results that `save` would write, such as `maps.simmap`."""
        return self._texts(of_report=False)

    @property
    def report(self) -> str | None:
        """The page of its report, if its kind of result has one."""
        return self._report.get("report.html")

    @property
    def plots(self) -> dict[str, Plot]:
        """The plots of that page, by their names."""
        files = {PurePosixPath(name): text for name, text in self._report.items()}
        return {path.stem: Plot(path.stem, text) for path, text in files.items() if path.suffix == ".svg"}

    @cached_property
    def _report(self) -> dict[str, str]:
        return self._texts(of_report=True)

    def _texts(self, of_report: bool) -> dict[str, str]:
        with Listener() as listener:
            return {name: content.decode() for name, content in self._answer.files(of_report, listener)}

    def _repr_html_(self) -> str:
        plots = list(self.plots.values())
        images = "".join(plot._as_image() for plot in plots[:MOST_SHOWN_PLOTS])
        more = f"<p><code>plots</code> has all {len(plots)}.</p>" if len(plots) > MOST_SHOWN_PLOTS else ""
        return f'{super()._repr_html_()}<div style="display: flex; flex-wrap: wrap; align-items: start">{images}</div>{more}'


class Fit(Run):
    """The result of `fit`."""

    @property
    def loglik(self) -> float:
        """At the maximum."""
        return float(self["loglik"])

    @property
    def aic(self) -> float:
        """Akaike's criterion."""
        return float(self["aic"])


class Sample(Run):
    """The result of `sample`."""

    @cached_property
    def draws(self) -> dict[str, NDArray[np.float64]]:
        """For each parameter and derived quantity, its draws by chain and draw."""
        return dict(self._answer.draws())

    def to_arviz(self) -> Any:
        """Those draws as ArviZ's `InferenceData`, or from ArviZ 1 on as a `DataTree`."""
        import arviz

        # A formula's parameter may have the name of a dimension.
        posterior = {name + "_" * (name in ("chain", "draw")): own for name, own in self.draws.items()}
        return arviz.from_dict(posterior if arviz.__version__.startswith("0.") else {"posterior": posterior})


class States(Sample):
    """The result of `states`. Nodes are in the order in which the tree is written, from its root."""

    @property
    def means(self) -> NDArray[np.float64]:
        """By node and trait. For a character they are the probabilities of its states."""
        return self._array("means")

    @property
    def variances(self) -> NDArray[np.float64]:
        """Likewise."""
        return self._array("variances")

    @property
    def joint_draws(self) -> NDArray[np.float64]:
        """Those that were asked for, by draw, node and trait."""
        return self._array("joint_draws")

    def _array(self, name: str) -> NDArray[np.float64]:
        array = self._answer.array(name)
        assert array is not None
        return array


KINDS: dict[str, type[Result]] = {
    "loglik": Loglik,
    "simulation": Simulation,
    "fit": Fit,
    "sample": Sample,
    "states": States,
    "comparison": Run,
    "many": Run,
}
