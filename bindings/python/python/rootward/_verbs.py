"""A function for each verb of the command line."""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar, Unpack, cast

from . import _native
from ._errors import ConvergenceWarning
from ._inputs import take_inputs
from ._listener import Listener
from ._options import Options, Path, Progress
from ._results import KINDS, Fit, Loglik, Result, Run, Sample, Simulation, States

Verb = TypeVar("Verb", bound=Callable[..., Result])

KEYWORDS = _native.keywords()
DATA = """
    The data are `tree` and `traits`, `series`, or `tracks`: paths, frames, arrays, or Newick text.
    `progress` is true, false, or a function of the share that is done. The other keywords:
"""


def _with_keywords(verb: Verb) -> Verb:
    """Add the help of its keywords to the docstring of `verb`."""
    lines = [f"    {name}: {text}" for name, text, _, verbs in KEYWORDS if verb.__name__ in verbs.split()]
    verb.__doc__ = "\n".join([verb.__doc__ or "", DATA, *lines])
    return verb


def _call(verb: str, options: dict[str, Any]) -> Result:
    with Listener(options.pop("progress", None)) as listener:
        answer = _native.run(verb, take_inputs(options, listener), options, listener)
    if answer.shortfall is not None:
        warnings.warn(answer.shortfall, ConvergenceWarning, stacklevel=3)
    return KINDS.get(answer.kind, Result)(answer, listener.notes)


@_with_keywords
def inspect(**options: Unpack[Options]) -> Result:
    """Show what was read from the data."""
    return _call("inspect", dict(options))


@_with_keywords
def simulate(**options: Unpack[Options]) -> Simulation:
    """Draw data from a model: traits on a tree, a series, or tracks."""
    return cast(Simulation, _call("simulate", dict(options)))


@_with_keywords
def loglik(**options: Unpack[Options]) -> Loglik:
    """Compute the log-likelihood at the values of `fix`, or at each row of the table `at`."""
    return cast(Loglik, _call("loglik", dict(options)))


@_with_keywords
def fit(**options: Unpack[Options]) -> Fit:
    """Find the maximum of the likelihood, with 95% profile intervals.

    With `each`, `each_track`, `cells` or `spectrum` the result is a plain `Run`.
    """
    return cast(Fit, _call("fit", dict(options)))


@_with_keywords
def sample(**options: Unpack[Options]) -> Sample:
    """Sample the posterior of the parameters. With `each` the result is a plain `Run`."""
    return cast(Sample, _call("sample", dict(options)))


@_with_keywords
def states(**options: Unpack[Options]) -> States:
    """Estimate the hidden state of every node, or of every frame of a track."""
    return cast(States, _call("states", dict(options)))


@_with_keywords
def compare(**options: Unpack[Options]) -> Run:
    """Compare models by AIC, AICc and evidence."""
    return cast(Run, _call("compare", dict(options)))


@_with_keywords
def filter(**options: Unpack[Options]) -> Result:
    """Follow the posterior along a series. The table `readings` has it after each one."""
    return _call("filter", dict(options))


def resume(folder: Path, *, threads: int | None = None, progress: Progress = None) -> Result:
    """Finish the stored run in `folder`, with the digest of one that was never stopped."""
    return _call("resume", {"out": folder, "threads": threads, "progress": progress})


def replay(folder: Path, *, threads: int | None = None, progress: Progress = None) -> Result:
    """Run the stored run in `folder` again, and raise an error unless its files and its digest agree."""
    return _call("replay", {"out": folder, "threads": threads, "progress": progress})
