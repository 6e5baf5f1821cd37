"""Each verb gives what the command line gives."""

import doctest
import json
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import CHECKOUT

import rootward as rw
from rootward import _models, _native

TRACKS = {"frames": 12, "exposure": 1, "model": "brownian", "fix": {"gamma": 1, "noise": 0.1}}


def as_json(value):
    return json.loads(json.dumps(value), parse_constant=lambda _: None)


@pytest.mark.parametrize(
    ("verb", "options", "line"),
    [
        ("inspect", {}, ""),
        ("loglik", {"columns": "SVL", "fix": {"sigma2": 0.02, "root": 4}}, "--columns SVL --fix sigma2=0.02 --fix root=4"),
        ("sample", {"columns": "SVL", "model": "ou", "priors": {"alpha": "exponential(1)"}}, "--columns SVL --model ou --prior alpha=exponential(1)"),
        ("sample", {"columns": "SVL", "seed": 2**63 + 1, "precision": "f32"}, f"--columns SVL --seed {2**63 + 1} --precision f32"),
        ("states", {"columns": ["SVL", "HL"], "fix": {"sigma2": np.array([[1, 0.5], [0.5, 1]]), "root": (4, 3)}, "joint_draws": 2}, "--columns SVL,HL --fix sigma2=[[1,0.5],[0.5,1]] --fix root=[4,3] --joint-draws 2"),
        ("compare", {"columns": "HL", "predictors": "SVL", "models": ["bm"], "versus": [["SVL", "TL"], []], "no_evidence": True}, "--columns HL --predictors SVL --model bm --versus SVL,TL --versus none --no-evidence"),
        ("fit", {"each": True, "reml": False, "model": None, "threads": 1}, "--each"),
    ],
)  # fmt: skip
def test_the_fields_are_those_of_the_json(anole, command, verb, options, line):
    assert as_json(getattr(rw, verb)(**anole, **options).to_dict()) == command(f"{verb} @ {line}")


def test_a_fit_has_its_tables(anole, command):
    fit = rw.fit(**anole, columns="HL", predictors="SVL", model="lambda")
    theirs = command("fit @ --columns HL --predictors SVL --model lambda --residuals")
    assert (fit.digest, fit.loglik, fit.aic, fit["r2"]) == tuple(
        theirs[key] for key in ("digest", "loglik", "aic", "r2")
    )
    assert fit.summary().loc["beta[SVL]"].to_dict() == theirs["parameters"]["beta[SVL]"]
    assert math.isnan(fit.summary().loc["sigma2", "se"])
    for name in ("terms", "tests", "residuals"):
        assert fit.table(name).to_dict("records") == theirs[name]
    with pytest.raises(KeyError, match="residuals"):
        fit.table("nodes")


def test_an_open_end_is_infinite():
    fit = rw.fit(tree="(a:1,b:1,c:1,d:1);", traits={"a": "u", "b": "v", "c": "u", "d": "v"}, model="mk")
    assert fit.summary().loc["q", "upper"] == math.inf


def test_the_draws_are_those_that_are_summarised(anole):
    import arviz

    run = rw.sample(**anole, columns=["SVL", "HL"])
    assert run.draws["root[1]"].shape == (4, run["draws"])
    theirs = arviz.summary(run.to_arviz(), round_to="none")
    assert list(theirs.index) == list(run.summary().index)
    np.testing.assert_allclose(
        theirs[["mean", "ess_bulk", "r_hat"]], run.summary()[["mean", "ess_bulk", "rhat"]], rtol=1e-6
    )


def test_states_are_arrays_and_a_table():
    traits = {"tip": ["a", "b"], "x": [1, 3], "y": [10, None]}
    states = rw.states(
        tree="((a:1,b:1):1,c:1);", traits=traits, columns="all", fix={"sigma2": 1, "root": 0}, joint_draws=3
    )
    np.testing.assert_allclose(states.means, [[0, 0], [4 / 3, 5], [1, 10], [3, 5], [0, 0]], atol=1e-12)
    np.testing.assert_allclose(states.variances[1], [1 / 3, 1 / 2])
    assert states.joint_draws.shape == (3, 5, 2)
    np.testing.assert_allclose(states.joint_draws[:, 2], [[1, 10]] * 3)
    table = states.summary()
    assert (
        table.pivot(index="node", columns="column", values="mean").to_numpy().tolist()
        == states.means.tolist()
    )
    assert table.query("name == 'b'")[["parent", "observed"]].to_numpy().tolist() == [[1, True], [1, False]]
    assert table["parent"].isna().tolist() == [True] * 2 + [False] * 8


def test_a_character_has_a_row_for_each_state_and_its_maps(anole):
    states = rw.states(**anole, columns="ecomorph", model="mk", fix={"q": 0.02}, maps=2)
    assert list(states.summary()["of_state"][:6]) == states["states"]
    np.testing.assert_allclose(states.summary().groupby("node")["mean"].sum(), 1)
    painted = rw.fit(
        tree=states.files["maps.simmap"],
        tree_index=1,
        traits=anole["traits"],
        columns="SVL",
        painted=True,
        no_intervals=True,
    )
    assert "sigma2[TG]" in painted.summary().index


def test_many_fits_are_one_long_table():
    cells = {
        name: [rw.simulate(**TRACKS, seed=len(name) + cell).tracks for cell in range(3)]
        for name in ("wild", "0.5 mM drug")
    }
    options = {"exposure": 1, "model": "brownian", "noise": "isotropic"}
    fits = rw.fit(tracks=cells, cells="files", **options)
    alone = rw.fit(tracks=cells["wild"][1], no_intervals=True, **options).summary()
    own = fits.table("cells").query("condition == 'wild' and cell == '2'").set_index("parameter")
    assert own.loc["gamma", "estimate"] == pytest.approx(alone.loc["gamma", "estimate"], rel=1e-3)
    assert set(fits.table("contrasts")["condition"]) == {"0.5 mM drug"}
    assert (
        rw.fit(tracks=cells["wild"][0], each_track=True, no_intervals=True, **options)
        .summary()["track"]
        .nunique()
        == 20
    )
    assert rw.fit(tracks=cells["wild"][0], spectrum=True, exposure=1).summary()[
        "fraction"
    ].sum() == pytest.approx(1)


def test_simulated_data_are_those_of_the_files(command):
    simulated = rw.simulate(tips=10, columns="x,y", fix={"sigma2": 0.5}, seed=3)
    command("simulate --tips 10 --columns x,y --fix sigma2=0.5 --seed 3 --out theirs")
    simulated.save("ours")
    for name in ("tree.nwk", "traits.csv", "states.csv", "simulation.json"):
        assert Path("ours", name).read_text() == Path("theirs", name).read_text()
    assert simulated.tree == Path("theirs/tree.nwk").read_text().strip()
    pd.testing.assert_frame_equal(
        simulated.traits,
        pd.read_csv("theirs/traits.csv", converters={"x": float, "y": float}),
        check_exact=True,
    )
    assert simulated.states["x"].iloc[0] == simulated["parameters"]["root[1]"]


def test_a_filter_has_a_row_for_each_reading(command):
    series = rw.simulate(times=40, fix={"sigma2": 1, "noise": 1}, out="made").series
    filtered = rw.filter(series=series, time="time")
    assert as_json(filtered.to_dict()) == command("filter --series made/series.csv --time time")
    last = filtered.table("readings").iloc[-1]
    assert (last["time"], last["x_sd"]) == (39, filtered["state"]["x"]["sd"])
    assert last["sigma2_mean"] == filtered.summary().loc["sigma2", "mean"]


def test_a_result_prints_and_shows_its_plots(anole):
    anole["traits"] = anole["traits"].rename(columns={"SVL": "<b>size"})
    run = rw.sample(**anole, columns="<b>size")
    assert str(run).startswith("Posterior of bm for <b>size on 82 tips")
    assert {name.split("-")[0] for name in run.plots} >= {"trace", "tree"}
    page = run._repr_html_()
    assert "<b>" not in page
    assert run.digest in page
    assert page.count("<img") == min(len(run.plots), 12)
    assert run.digest in run.report


def test_the_types_have_every_keyword():
    extra = {"tree", "traits", "series", "tracks", "at", "priors", "models", "progress"}
    assert set(rw.Options.__annotations__) == {name for name, *_ in _native.keywords()} | extra
    assert "burn_in: The steps" in rw.sample.__doc__
    assert "burn_in" not in rw.fit.__doc__


@pytest.mark.parametrize("module", [rw, _models])
def test_the_docstrings_are_true(module):
    failed, attempted = doctest.testmod(module)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual_runs(page):
    Path("docs").symlink_to(CHECKOUT / "docs")
    blocks = re.findall(r"```python\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})  # noqa: S102
