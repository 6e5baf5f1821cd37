"""Folders pass between the package and the command line."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import ANOLE

import rootward as rw


@pytest.mark.parametrize("verb", ["fit", "sample", "states", "compare"])
def test_a_saved_folder_is_the_command_lines(anole, command, verb):
    run = getattr(rw, verb)(**anole, columns="HL", predictors="SVL", model="bm")
    run.save("ours")
    command(f"{verb} @ --columns HL --predictors SVL --model bm --out theirs")
    assert command("replay ours")["digest"] == rw.replay("theirs").digest == run.digest
    assert rw.replay("ours")["format"] == 1
    ours, theirs = (json.loads(Path(name, "run.json").read_text()) for name in ("ours", "theirs"))
    assert (ours["spec"], ours["files"].keys()) == (theirs["spec"], theirs["files"].keys())
    for name, text in run.files.items():
        assert text == Path("ours", name).read_text() == Path("theirs", name).read_text()


def test_a_run_keeps_its_own_copy_of_its_files(newick):
    shutil.copy(ANOLE / "traits.csv", "draws.csv")
    run = rw.sample(tree=newick, traits="draws.csv", columns="SVL")
    with pytest.raises(rw.InputError, match="never replaces an input"):
        run.save(".", force=True)
    Path("draws.csv").unlink()
    run.save("run")
    assert rw.replay("run").digest == run.digest


def test_results_are_replaced_only_by_force(anole):
    first = rw.sample(**anole, columns="SVL", out=Path("run"))
    second = rw.sample(**anole, columns="HL")
    with pytest.raises(rw.InputError, match="`force`"):
        second.save("run")
    assert rw.resume("run").digest == first.digest
    second.save("run", force=True, no_report=True)
    first.save("copy")
    assert (rw.replay("run").digest, rw.replay("copy").digest) == (second.digest, first.digest)
    assert not Path("run/report.html").exists()
    Path("run/draws.csv").write_text("changed")
    with pytest.raises(rw.InputError, match="has changed"):
        rw.replay("run")


def test_a_run_that_the_clock_cut_short_replays(anole):
    with pytest.warns(rw.ConvergenceWarning):
        run = rw.sample(**anole, columns="SVL", model="ou", ess=10**7, max_time=0.05)
    run.save("run", no_report=True)
    with pytest.warns(rw.ConvergenceWarning):
        assert (run.converged, rw.replay("run").digest) == (False, run.digest)


def test_a_guided_run_has_its_pictures(command):
    simulated = rw.simulate(tips=12, family="poisson", fix={"sigma2": 0.3, "root": 2})
    run = rw.sample(tree=simulated.tree, traits=simulated.traits, family="poisson", ess=100)
    assert any(name.startswith("predicted") for name in run.plots)
    run.save("run")
    assert command("replay run")["digest"] == run.digest
