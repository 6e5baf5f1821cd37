"""The likelihood for other samplers, and the filter that is handed its readings."""

import pickle

import numpy as np
import pandas as pd
import pytest

import rootward as rw


def test_the_likelihood_and_its_gradient_are_those_of_a_dense_normal():
    values, shared = np.array([1.0, 2.0, -0.5]), np.array([[3, 2, 0], [2, 2.5, 0], [0, 0, 1]])
    model = rw.Model(tree="((a:1,b:0.5):2,c:1);", traits=values)
    points = np.random.default_rng(1).uniform(0.2, 3, size=(5, 40, 2))
    rate, distances = points[..., 0], values - points[..., 1:]
    weighted = distances @ np.linalg.inv(shared)
    square = (weighted * distances).sum(-1)
    expected = -(3 * np.log(2 * np.pi * rate) + np.linalg.slogdet(shared)[1] + square / rate) / 2
    gradient = np.stack([(square / rate - 3) / (2 * rate), weighted.sum(-1) / rate], -1)
    np.testing.assert_allclose(model.loglik(points), expected, rtol=1e-12)
    np.testing.assert_allclose(model.loglik_and_gradient(points)[0], expected, rtol=1e-12)
    np.testing.assert_allclose(model.gradient(points), gradient, rtol=1e-9)
    assert model.loglik(points[2, 3]) == model.loglik(points)[2, 3]
    assert model.bounds == [(0, np.inf), (-np.inf, np.inf)]


def check_at_the_maximum(**options):
    model, fit = rw.Model(**options), rw.fit(**options, no_intervals=True)
    best = fit.summary()["estimate"][model.names].to_numpy()
    assert model.loglik(best) == pytest.approx(fit.loglik, abs=1e-6)
    point = best * np.linspace(0.97, 0.99, len(best)) + 1e-5
    steps = np.diag(1e-5 * np.abs(point))
    slopes = (model.loglik(point + steps) - model.loglik(point - steps)) / (2 * steps.diagonal())
    np.testing.assert_allclose(model.gradient(point) * point, slopes * point, rtol=1e-4, atol=1e-5)
    assert rw.loglik(**options, at=pd.DataFrame([point], columns=model.names)).loglik[0] == model.loglik(
        point
    )


@pytest.mark.parametrize(
    "options",
    [
        {"columns": "HL", "model": "ou", "predictors": "SVL*LAM"},
        {"columns": "HL", "model": "lambda", "predictors": "SVL", "reml": True},
        {"columns": "SVL,LAM", "fix": "root[2]=root[1]"},
        {"columns": "SVL,LAM", "predictors": "TL", "fix": "beta[TL,2]=beta[TL,1]"},
        {"columns": "ecomorph", "model": "mk"},
    ],
)
def test_models_on_a_tree(anole, options):
    check_at_the_maximum(**anole, **options)


@pytest.mark.parametrize("options", [{}, {"model": "brownian", "populations": 2, "noise": "isotropic"}])
def test_models_of_tracks(options):
    made = {
        "model": "brownian",
        "populations": 2,
        "fix": {"gamma[1]": 0.1, "gamma[2]": 3, "share": 0.5, "noise": 0.1},
    }
    check_at_the_maximum(tracks=rw.simulate(frames=20, exposure=1, **made).tracks, exposure=1, **options)


def test_a_point_that_is_not_allowed_has_no_density(anole):
    model = rw.Model(**anole, columns="SVL,HL", fix={"root": 3})
    sound = [1, 0.5, 1]
    values, gradients = model.loglik_and_gradient(
        [[1, 2, 1], sound, [-1, 0, 1], [np.nan, 0, 1], [0, 0, 0], sound]
    )
    assert (
        np.isfinite(values).tolist()
        == np.isfinite(gradients).all(1).tolist()
        == [False, True, False, False, False, True]
    )
    assert model.loglik([[1, 2, 1], sound]).tolist() == [-np.inf, model.loglik(sound)]
    assert model.loglik(np.empty((0, 3))).shape == model.gradient(np.empty((0, 3))).shape[:1] == (0,)


def test_points_may_have_names(anole):
    model = rw.Model(**anole, columns="SVL")
    expected = model.loglik([[0.02, 4], [0.03, 4]]).tolist()
    assert model.loglik({"root": 4, "sigma2": [0.02, 0.03]}).tolist() == expected
    assert (
        pickle.loads(pickle.dumps(model)).loglik(pd.DataFrame({"root": 4, "sigma2": [0.02, 0.03]})).tolist()
        == expected
    )
    assert model.loglik(pd.Series({"root": 4, "sigma2": 0.02})) == expected[0]
    for points in ([1, 2, 3, 4], {"sigma2": 1}):
        with pytest.raises(rw.InputError, match="`points`"):
            model.loglik(points)
    with pytest.raises(rw.InputError, match="only estimates"):
        rw.Model(**anole, columns="SVL", method="guided")


@pytest.mark.filterwarnings("ignore::rootward.ConvergenceWarning")
def test_a_filter_has_the_result_of_all_readings_so_far():
    series = rw.simulate(times=60, columns="x,y", fix={"sigma2": 1, "noise": 0.5}).series
    series.loc[[3, 40], "y"] = np.nan
    options = {"columns": "x,y", "cov": "isotropic"}
    online = rw.Filter(**options)
    for count, reading in enumerate(series[:50].to_dict("records"), 1):
        result = online.update(**{name: own for name, own in reading.items() if not np.isnan(own)})
        if count in (5, 35):
            for bad in ({"time": -1, "x": 0}, {"time": 99, "x": "many"}, {"time": 99, "z": 1}, {}):
                with pytest.raises(rw.InputError):
                    online.update(bad)
        if count in (1, 6, 20, 22, 50):
            assert result.to_dict() == rw.filter(series=series[:count], time="time", **options).to_dict()
    assert online.update(series[50:]).digest == rw.filter(series=series, time="time", **options).digest
    assert online.result["readings"] == 60


def test_a_filter_is_kalmans():
    online, mean, variance = rw.Filter(fix={"sigma2": 2, "noise": 0.5, "root": 0}), 0, 0
    for time, value in enumerate(np.random.default_rng(2).normal(size=30)):
        gain = variance / (variance + 0.5)
        mean, variance = mean + gain * (value - mean), (1 - gain) * variance
        assert online.update(time=time, x=value)["state"]["x"] == pytest.approx(
            {"mean": mean, "sd": variance**0.5}
        )
        variance += 2


@pytest.mark.filterwarnings("ignore::rootward.ConvergenceWarning")
def test_a_filter_says_when_it_needs_several_readings_to_begin():
    online = rw.Filter(model="mk")
    with pytest.raises(rw.InputError, match="first few together"):
        online.update(time=0, kind="a")
    online.update({"time": [0, 1], "kind": ["a", "b"]})
    assert online.update(time=2, kind="a")["state"]["kind[a]"]["mean"] == pytest.approx(1)
    with pytest.raises(rw.InputError, match="`model`"):
        rw.Filter(model="km")
