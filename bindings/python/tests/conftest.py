import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

CHECKOUT = Path(__file__).parents[3]
ANOLE = CHECKOUT / "docs/data/anole"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command():
    """What a command line prints as JSON. @ stands for the anole files."""
    other = os.environ.get("ROOTWARD_UNDER_TEST")
    program = [CHECKOUT / other] if other else [sys.executable, "-m", "rootward"]

    def run(line):
        anole = ["--tree", ANOLE / "tree.nwk", "--traits", ANOLE / "traits.csv"]
        words = [own for word in line.split() for own in (anole if word == "@" else [word])]
        return json.loads(
            subprocess.run([*program, *words, "--json"], stdout=subprocess.PIPE, check=True).stdout
        )

    return run


@pytest.fixture(scope="session")
def newick():
    return (ANOLE / "tree.nwk").read_text()


@pytest.fixture
def frame():
    return pd.read_csv(ANOLE / "traits.csv")


@pytest.fixture
def anole(newick, frame):
    return {"tree": newick, "traits": frame}
