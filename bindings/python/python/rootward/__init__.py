"""Bayesian inference for stochastic processes on trees and along tracks.

There is a function for each verb of the command line, with its options as keywords. The same data and
seed give the same bits here as there.

>>> import rootward as rw
>>> fit = rw.fit(tree="(a:1,b:1,c:1,d:1);", traits={"name": ["a", "b", "c", "d"], "size": [1, 2, 4, 5]})
>>> fit.summary()["estimate"].round(3).to_dict()
{'sigma2': 2.5, 'root': 3.0}
"""

from ._errors import ConvergenceWarning, InputError, RootwardError
from ._models import Filter, Model
from ._native import VERSION as __version__
from ._options import Options
from ._plots import Plot
from ._results import Fit, Loglik, Result, Run, Sample, Simulation, States
from ._verbs import compare, filter, fit, inspect, loglik, replay, resume, sample, simulate, states

__all__ = [
    "ConvergenceWarning",
    "Filter",
    "Fit",
    "InputError",
    "Loglik",
    "Model",
    "Options",
    "Plot",
    "Result",
    "RootwardError",
    "Run",
    "Sample",
    "Simulation",
    "States",
    "__version__",
    "compare",
    "filter",
    "fit",
    "inspect",
    "loglik",
    "replay",
    "resume",
    "sample",
    "simulate",
    "states",
]
