"""Data in any form give the bits that their files give."""

from pathlib import Path

import dendropy
import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import ANOLE

import rootward as rw


def in_tree_order(frame, newick):
    tips = [leaf.taxon.label for leaf in dendropy.Tree.get(data=newick, schema="newick").leaf_node_iter()]
    return frame.set_index("species").loc[tips]


TRAITS = {
    "path": lambda frame, _: ANOLE / "traits.csv",
    "text": lambda frame, _: frame.to_csv(),
    "index": lambda frame, _: frame.set_index("species"),
    "unnamed index": lambda frame, _: frame.set_index("species").rename_axis(None),
    "shuffled": lambda frame, _: frame.sample(frac=1, random_state=1),
    "nullable": lambda frame, _: frame.convert_dtypes(),
    "objects": lambda frame, _: frame.astype(object),
    "categories": lambda frame, _: frame.astype({"species": "category"}),
    "series": lambda frame, _: frame.set_index("species")["SVL"],
    "polars": lambda frame, _: pl.read_csv(ANOLE / "traits.csv"),
    "columns": lambda frame, _: frame.to_dict("list"),
    "by tip": lambda frame, _: dict(zip(frame["species"], frame["SVL"], strict=True)),
    "records": lambda frame, _: frame.to_records(index=False),
    "array": lambda frame, newick: in_tree_order(frame, newick)["SVL"].to_numpy(),
}


@pytest.mark.parametrize("form", TRAITS)
def test_traits(newick, frame, command, form):
    assert (
        rw.fit(tree=newick, traits=TRAITS[form](frame, newick), columns="SVL").digest
        == command("fit @ --columns SVL")["digest"]
    )


def test_trees(newick, frame, command):
    tree, digest = dendropy.Tree.get(data=newick, schema="newick"), command("fit @ --columns SVL")["digest"]
    for form in (ANOLE / "tree.nwk", str(ANOLE / "tree.nwk"), newick.strip(), tree, tree.as_string("nexus")):
        assert rw.fit(tree=form, traits=frame, columns="SVL").digest == digest
    for form in ([newick, tree], dendropy.TreeList([tree, tree.clone()])):
        assert rw.fit(tree=form, traits=frame, columns="SVL")["trees"] == 2


@pytest.mark.parametrize(
    "column",
    [
        np.array([1, np.nan, 4, 2]),
        [1, None, 4, 2],
        np.ma.array([1, 99, 4, 2], mask=[0, 1, 0, 0]),
        pd.array([1, None, 4, 2], dtype="Int64"),
        pl.Series([1, None, 4, 2]),
        np.array([1, pd.NA, 4, 2], dtype=object),
    ],
)
def test_a_missing_value_is_unobserved(column):
    traits = {"tip": list("abcd"), "x": column}
    loglik = rw.loglik(tree="(a:1,b:1,c:1,d:1);", traits=traits, fix={"sigma2": 1, "root": 0})
    assert float(loglik) == pytest.approx(-(21 + 3 * np.log(2 * np.pi)) / 2)


def test_names_stay_text_and_whole_numbers_whole():
    names = ["#1", "=1+1", "a,b", "O'Brien's \"frog\"", "蛙 001"]
    tree = dendropy.Tree()
    for name in names:
        tree.seed_node.new_child(taxon=tree.taxon_namespace.new_taxon(name), edge_length=1)
    traits = pd.DataFrame({"kind": [3, -1, 2, np.nan, -1]}, index=names)
    states = rw.states(tree=tree, traits=traits, model="mk", fix={"q": 1})
    assert (states["states"], list(states.table("tree")["name"][1:])) == (["-1", "2", "3"], names)


def test_numbers_may_name_tips_and_columns():
    values, tree = np.array([[1.0, 2], [4, 3], [2, 7]]), "(3:1,1:1,2:1);"
    expected = rw.fit(tree=tree, traits=values[:, 0]).digest
    assert rw.fit(tree=tree, traits=pd.Series(values[:, 0], index=[3, 1, 2])).digest == expected
    assert rw.fit(tree=tree, traits=pd.DataFrame(values, index=["3", "1", "2"]), columns=0).digest == expected


def test_keywords_take_what_results_give(anole):
    fit = rw.fit(**anole, columns=anole["traits"].columns[1:2])
    at_best = rw.loglik(**anole, columns=pd.Series(["SVL"]), fix=fit.summary()["estimate"])
    assert float(at_best) == pytest.approx(fit.loglik, abs=1e-9)


def test_series():
    values, fix = np.array([1.0, 2.5, np.nan, 2.0]), {"sigma2": 1, "noise": 0.5}
    expected = float(rw.loglik(series="t,x\n0,1\n1,2.5\n3,2\n", time="t", fix=fix))
    days = pd.date_range("2024-02-27", periods=4)
    for options in (
        {"series": values},
        {"series": pd.Series(values)},
        {"series": pd.Series(values[[0, 1, 3]], index=[1990, 1991, 1993])},
        {"series": values[[0, 1, 3]], "time": [0, 1, 3]},
        {"series": pd.Series(values, index=days)},
        {"series": pd.Series(values, index=days.tz_localize("Europe/Paris"))},
        {"series": pl.DataFrame({"day": [own.date() for own in days], "x": values}), "time": "day"},
    ):
        assert float(rw.loglik(**options, fix=fix)) == pytest.approx(expected, rel=1e-12)


def test_tracks(command):
    spots = rw.simulate(frames=10, exposure=0, fix={"gamma": 1, "alpha": 0.6, "noise": 0}, out=".").tracks
    digest = command("fit --tracks tracks.csv --exposure 0 --noise none")["digest"]
    array = spots[["x", "y"]].to_numpy().reshape(20, 10, 2)
    for form in (
        "tracks.csv",
        spots,
        spots.set_index("frame", drop=False),
        spots.to_dict("list"),
        array,
        list(array),
    ):
        assert rw.fit(tracks=form, exposure=0, noise="none").digest == digest
    conditions = {"wild": Path("tracks.csv"), "0.5 mM": array[:10]}
    names = rw.fit(tracks=conditions, exposure=0, noise="none", tie="alpha").summary().index
    assert {"gamma[wild]", "gamma[0.5 mM]", "alpha"} <= set(names)


def test_points_are_a_table(anole):
    many = rw.loglik(**anole, columns="SVL", at=pd.DataFrame({"sigma2": [0.02, 0.1], "root": [4, 3]})).loglik
    assert many[1] == float(rw.loglik(**anole, columns="SVL", fix=["sigma2=0.1", "root=3"]))


@pytest.mark.parametrize(
    ("options", "keyword", "words"),
    [
        ({"colums": "SVL"}, None, "Did you mean `columns`"),
        ({"columns": "SVL", "model": "uo"}, "model", "there is no `model`"),
        ({"columns": "SVL", "chains": 0}, "chains", "`chains` cannot be 0"),
        ({"columns": "SVL", "chains": 1.5}, "chains", "`chains` cannot be"),
        ({"columns": "SVL", "prior_only": "yes"}, "prior_only", "true or false"),
        ({"columns": "SVL", "fix": {"sigma": 1}}, "fix", "no parameter"),
        ({"columns": "SVL", "fix": object()}, "fix", "cannot be this object"),
        ({"columns": "SVL", "prior": "a", "priors": "b"}, "prior", "given twice"),
        ({"columns": "SVL", "reml": True}, "reml", "`sample` does not take `reml`"),
        ({"columns": "SVL", "board": "stm32f405"}, None, "`rootward` command"),
        ({}, "columns", "`columns`"),
        ({"tree": 3}, "tree", "cannot be this int"),
        ({"tree": "(a:1,b:1"}, None, "tree, line 1"),
        ({"tree": "absent.nwk"}, None, "absent.nwk: there is no such file"),
        ({"traits": np.zeros(5)}, "traits", "5 rows, and the tree has 82 tips"),
        ({"traits": np.zeros((82, 2)), "columns": "x"}, "columns", "1 names for the 2 columns"),
        ({"traits": {"tip": ["ahli"], "x": [1, 2]}}, None, "not as long as the first"),
        ({"traits": {"tip": ["ahli", "allogus"], "x": [1, np.inf]}}, "na", "traits, line 3"),
        ({"traits": {1, 2}}, "traits", "cannot be this set"),
        (
            {"tree": None, "traits": None, "tracks": np.zeros((50, 2)), "exposure": 0},
            "tracks",
            "single track",
        ),
        ({"tree": None, "traits": None, "tracks": [], "exposure": 0}, "tracks", "no set of tracks"),
    ],
)
def test_an_error_names_its_keyword(anole, options, keyword, words):
    with pytest.raises(rw.InputError, match=words) as raised:
        rw.sample(**{**anole, **options})
    assert raised.value.keyword == keyword
    assert "--" not in str(raised.value)
    assert "<<" not in str(raised.value)
