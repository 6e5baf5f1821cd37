"""Threads, signals, child processes, and the command."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rootward as rw

ENDLESS = {"columns": "SVL", "thin": 10**6, "draws": 10**5}


class Enough(Exception):
    pass


def test_other_threads_run_and_ctrl_c_stops_the_work(anole):
    # This thread could not send it if the work held the GIL.
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        rw.sample(**anole, **ENDLESS)
    assert rw.sample(**anole, columns="SVL").converged


def test_progress_goes_to_a_function_that_can_stop_a_stored_run(anole):
    def stop(share):
        assert 0 <= share < 1
        raise Enough

    with pytest.raises(Enough):
        rw.sample(**anole, **ENDLESS, progress=stop, out="run")
    with pytest.raises(rw.InputError, match="has not finished"):
        rw.replay("run")
    with pytest.raises(Enough):
        rw.resume("run", progress=stop)


def test_progress_is_a_line_that_is_cleared(anole, capsys):
    with pytest.warns(rw.ConvergenceWarning):
        rw.sample(**anole, columns="SVL", thin=1000, ess=10**7, max_time=1.5, progress=True)
    shown = capsys.readouterr().err.split("\r")
    assert "%  1 s" in shown[1]
    assert (shown[-2].strip(), shown[-1]) == ("", "")


def test_notes_are_logged_and_kept(anole, caplog):
    fit = rw.fit(**anole, columns="SVL", priors="sigma2=exponential(1)")
    assert fit.notes == caplog.messages
    assert fit.notes[0].startswith("A fit uses no priors")


def digest_of(seed):
    return rw.sample(tree="((a:1,b:1):1,c:2,(d:1,e:1):1);", traits=[1, 2, 3, 5, 4], seed=seed).digest


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_children_give_the_same_bits():
    expected = [digest_of(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(digest_of, range(4))) == expected
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert children.map_async(digest_of, range(4)).get(timeout=300) == expected


def test_the_package_has_the_command():
    def run(*words):
        return subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)

    assert run("-m", "rootward", "--version").stdout == f"rootward {rw.__version__}\n"
    failed = run("-m", "rootward", "fit", "--tree", "absent")
    assert (failed.returncode, "no such file" in failed.stderr) == (2, True)
    assert run("-c", "import rootward.__main__, sys; print('numpy' in sys.modules)").stdout == "False\n"


@pytest.mark.parametrize("name", ["tree", "tracks"])
def test_a_notebook_runs(name):
    import nbclient
    import nbformat

    notebook = nbformat.read(Path(__file__).parents[1] / f"examples/{name}.ipynb", as_version=4)
    nbclient.execute(notebook, timeout=600)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/svg+xml" in own for own in shown)
    assert any("<img" in own.get("text/html", "") for own in shown)
