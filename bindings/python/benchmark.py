"""What Python adds to a call. Run it in an environment that has the package."""

import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import rootward as rw
from rootward import _native
from rootward._inputs import take_inputs
from rootward._listener import Listener


def microseconds(call: Callable[[], object]) -> float:
    """The median time of one call."""
    return 1e6 * float(np.median(timeit.repeat(call, number=1, repeat=301)))


def time_verb(verb: str, data: dict[str, Any], **options: Any) -> None:
    """Time a call with a frame, and the compiled part alone on inputs that are converted already."""
    listener = Listener()
    inputs = take_inputs(dict(data), listener)
    whole = microseconds(lambda: getattr(rw, verb)(**data, **options))
    compiled = microseconds(lambda: _native.run(verb, inputs, options, listener))
    print(f"  {verb:28}{whole:9.0f} µs, of which conversion {whole - compiled:5.0f}")


def time_tree(tips: int) -> None:
    """Time the verbs and a model on a random tree."""
    simulated = rw.simulate(tips=tips, fix={"sigma2": 1})
    data = {"tree": simulated.tree, "traits": simulated.traits}
    print(f"{tips} tips")
    time_verb("loglik", data, fix={"sigma2": 1, "root": 0})
    time_verb("fit", data)
    time_verb("sample", data)
    model = rw.Model(tree=simulated.tree, traits=simulated.traits, model="ou")
    point = np.array([1.0, 0.5, 0.1])
    many = np.tile(point, (1000, 1))
    print(f"  {'a gradient of ou':28}{microseconds(lambda: model.gradient(point)):9.0f} µs")
    print(f"  {'each of 1,000 of those':28}{microseconds(lambda: model.gradient(many)) / 1000:9.1f} µs")


def main() -> None:
    """Print all times."""
    print("2 tips, which shows what it takes to hand the work to a thread")
    time_verb("inspect", {"tree": "(a:1,b:1);"})
    for tips in (100, 1000):
        time_tree(tips)
    online, times, generator = rw.Filter(), iter(range(1000)), np.random.default_rng(1)
    print(
        f"A reading of a Filter {microseconds(lambda: online.update(time=next(times), x=generator.normal())):.0f} µs"
    )


if __name__ == "__main__":
    main()
