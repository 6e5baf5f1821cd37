//! The gradients of priors, transforms and trait models, against differences.

use rootward_core::infer::{
    Bend, Coordinates, Covariance, Parameter, Parameters, Posterior, Prior, Scale, Shear, Target,
};
use rootward_core::model::Shape;
use rootward_core::model::gaussian::{ProcessKind, Route, SpectrumLikelihood, TraitModel};
use rootward_core::{Arena, Result};

use crate::cases::Dice;
use crate::trait_cases::{Case, with_target};
use crate::two_lanes::assert_lanes_match;
use crate::{assert_close, assert_gradient, derivative};

/// A likelihood that is linear in the values, with these slopes.
struct Linear(Vec<f64>);

impl Target<f64> for Linear {
    fn dimension(&self) -> usize {
        self.0.len()
    }

    fn log_density(&mut self, values: &[f64]) -> f64 {
        self.0.iter().zip(values).map(|(slope, value)| slope * value).sum()
    }

    fn gradient(&mut self, values: &[f64], gradient: &mut [f64]) -> Option<f64> {
        gradient.copy_from_slice(&self.0);
        Some(self.log_density(values))
    }
}

pub(crate) fn check(parameters: Parameters<'_, f64>, name: &str) -> Result<()> {
    let mut checked = 0;
    for seed in 0..40 {
        let (mut dice, mut storage) =
            (Dice::new(seed), vec![f64::NAN; parameters.posterior_room(1) + parameters.gradient_room()]);
        let (likelihood, arena) = (
            Linear(dice.matrix(parameters.elements().len(), 1).as_slice().into()),
            &mut Arena::new(&mut storage),
        );
        let mut posterior = Posterior::new(parameters, likelihood, arena)?.with_gradient(arena)?;
        let point = dice.matrix(parameters.free(), 1);
        if posterior.log_density(point.as_slice()) > -100.0 {
            assert_gradient(&mut posterior, point.as_slice(), (name, seed));
            checked += 1;
        }
    }
    assert!(checked > 10, "{name}");
    Ok(())
}

#[test]
fn every_prior_bound_tie_and_shear_has_its_gradient() -> Result<()> {
    let (free, mean) = (Parameter::free, Prior::gamma(2.0, 3.0)?.on(Scale::Mean));
    let list = [
        free(Prior::uniform(-1.0, 3.0)?),
        free(Prior::normal(1.0, 2.0)?).within(f64::NEG_INFINITY, 2.0)?,
        free(Prior::lognormal(1.0, 0.7)?),
        free(Prior::half_normal(2.0)?).above(2),
        Parameter::tied(3, 0.5),
        free(Prior::half_cauchy(5.0)?.on(Scale::Sqrt)),
        free(Prior::normal(0.0, 3.0)?.on(Scale::Log)),
        Parameter::fixed(7.0),
        free(Prior::gamma(0.6, 3.0)?.measured_from(0.3)),
        free(Prior::inv_gamma(3.0, 2.0)?),
        free(Prior::beta(2.0, 0.7)?),
        free(Prior::normal(1.0, 2.0)?),
        free(mean),
        free(mean),
        free(mean),
    ];
    let shear =
        |target, source, slope, bend| Shear { target, source, slope, offset: 0.3, factor: -0.6, bend };
    check(Parameters::new(&list)?, "plain")?;
    let shears = &[shear(0, 1, 1.0, Bend::Sum), shear(1, 4, -1.0, Bend::Decay)];
    check(
        Parameters::new(&list)?.with_coordinates(Coordinates { shears, ..Coordinates::default() })?,
        "sheared",
    )
}

#[test]
fn matrices_have_their_gradients_whatever_is_fixed_or_tied() -> Result<()> {
    let (variance, correlated) = (Parameter::free(Prior::gamma(2.0, 1.0)?), Parameter::correlated());
    let (fixed, tied) = (Parameter::fixed, Parameter::tied);
    let whole = [[variance; 4].as_slice(), &[correlated; 6]].concat();
    let patterned = [
        variance,
        tied(0, 0.5),
        fixed(2.0),
        variance,
        correlated,
        fixed(0.1),
        tied(4, 0.0),
        correlated,
        fixed(0.0),
        correlated,
    ];
    let scale = [1.0, 0.2, 0.0, -0.3, 0.5, 0.8, 0.1, 0.0, 0.0, 0.3, 0.9, 0.2, 0.1, 0.0, -0.4, 0.7];
    for (name, first) in [("whole", whole.as_slice()), ("patterned", &patterned)] {
        let list = [first, &[tied(0, 0.0), variance, correlated, tied(12, 1.0)]].concat();
        let second = Covariance::lkj(10, 2, 0.8)?;
        check(Parameters::with_covariances(&list, &[Covariance::lkj(0, 4, 2.5)?, second], &[])?, name)?;
        check(
            Parameters::with_covariances(&list, &[Covariance::inverse_wishart(0, 4, 6.0)?, second], &scale)?,
            name,
        )?;
    }
    Ok(())
}

/// Compares each route's gradient with differences of `density`, in a random direction within each parameter.
fn check_gradients(
    seed: u64,
    case: &Case,
    density: fn(&Case) -> f64,
    [in_f64, in_f32]: [f64; 2],
) -> Vec<Route> {
    let (mut dice, routes) = (Dice::new(seed), Vec::from_iter(case.routes()));
    let found = Vec::from_iter(
        routes.iter().map(|&route| (route, case.gradient::<f64>(route), case.gradient::<f32>(route))),
    );
    for own in case.model.declarations() {
        let span = own.span.start..own.span.end();
        let size = case.values[span.clone()].iter().fold(0.0, |most, value| value.abs().max(most));
        let direction = Vec::from_iter(span.clone().map(|_| size * dice.0.normal::<f64>()));
        let expected = derivative(1e-4, |step| {
            let mut moved = case.clone();
            span.clone().zip(&direction).for_each(|(index, way)| moved.values[index] += step * way);
            density(&moved)
        });
        for (route, (log_likelihood, double), (_, single)) in &found {
            let size = 1.0 + log_likelihood.abs() + expected.abs();
            assert_close(*log_likelihood, case.by::<f64>(*route), 1e-12 * size, (seed, route));
            for (gradient, tolerance) in [(double, in_f64), (single, in_f32)] {
                let along = gradient[span.clone()].iter().zip(&direction).map(|(own, way)| own * way).sum();
                assert_close(along, expected, tolerance * size, (seed, route, own.name, case.model));
            }
        }
    }
    routes
}

#[test]
fn every_route_has_the_gradient_of_the_dense_density() {
    let inside = |(_, case): &(u64, Case)| case.model.process != ProcessKind::Lambda || case.values[0] < 0.99;
    let cases = (0..400).map(|seed| (seed, Case::new(seed))).filter(inside);
    let uses = Vec::from_iter(
        cases.flat_map(|(seed, case)| check_gradients(seed, &case, |case| case.dense().0, [1e-6, 1e-2])),
    );
    assert!(Route::ALL.iter().all(|route| uses.iter().filter(|&own| own == route).count() > 20));
}

#[test]
fn gradients_hold_under_faint_and_overwhelming_pulls_and_on_tiny_edges() {
    for seed in 0..300 {
        for (pull, noise, edge) in [(1e-7, 1.0, 1.0), (1e4, 1.0, 1.0), (1.0, 1e-6, 1.0), (1.0, 1.0, 1e-6)] {
            let mut case = Case::new(seed);
            if !case.model.process.pulls() && pull != 1.0 || case.model.process == ProcessKind::Lambda {
                continue;
            }
            for (span, factor) in [(case.model.process_parameter(), pull), (case.model.noise(), noise)] {
                case.values[span.start..span.end()].iter_mut().for_each(|value| *value *= factor);
            }
            case.tree.lengths.iter_mut().skip(2).step_by(2).for_each(|length| *length *= edge);
            check_gradients(seed, &case, |case| case.by::<f64>(Route::Matrix), [2e-5, f64::INFINITY]);
        }
    }
}

#[test]
fn the_spectrum_has_its_gradient() {
    let model = TraitModel {
        rate_shape: Shape::PerColumn,
        noise_shape: Shape::Shared,
        ..TraitModel::new(ProcessKind::Brownian, 2)
    };
    let rows = [0.5, 1.0, 0.3, -1.2, 2.0, -0.4, 1.1, 0.2, 0.0, 0.1, -0.7, 0.9];
    let likelihood = SpectrumLikelihood::new(model, &rows).unwrap();
    let point = [0.7, 1.9, -0.3, 0.4, 0.2];
    with_target(&likelihood, |target| assert_gradient(target, &point, "spectrum"));
    assert_lanes_match(&likelihood, [&point, &point.map(|value| 3.0 * value)], "spectrum");
}

#[test]
fn gradients_hold_where_strengths_of_a_pull_coincide() {
    let coupled = |case: &Case| case.model.process.pulls() && case.model.pull_shape >= Shape::Symmetric;
    for (seed, case) in (0..300).map(|seed| (seed, Case::new(seed))).filter(|(_, case)| coupled(case)) {
        for spread in [0.0, 1e-9, 1e-5, 1e-3] {
            let (mut case, alpha) = (case.clone(), case.model.process_parameter());
            case.values[alpha.start..alpha.end()].iter_mut().for_each(|value| *value *= spread);
            (0..alpha.columns).for_each(|i| case.values[alpha.index(i, i).unwrap()] += 0.7);
            check_gradients(seed, &case, |case| case.by::<f64>(Route::Matrix), [1e-6, 1e-2]);
        }
    }
}

#[test]
fn every_route_gives_each_lane_the_bits_of_a_scalar() {
    for seed in 0..400 {
        let (case, mut dice) = (Case::new(seed), Dice::new(seed));
        // The other lane has far weaker or stronger parameters, or a pull whose strengths coincide.
        let (mut other, alpha) = (case.values.clone(), case.model.process_parameter());
        for own in case.model.declarations() {
            let factor = [1e-7, 0.3, 40.0, 1e4][dice.0.index(4) as usize];
            other[own.span.start..own.span.end()].iter_mut().for_each(|value| *value *= factor);
        }
        if dice.chance(0.3) {
            other[alpha.start..alpha.end()].fill(0.0);
            (0..alpha.columns).filter_map(|i| alpha.index(i, i)).for_each(|index| other[index] = 0.5);
        }
        for route in case.routes() {
            case.with_likelihood(route, |own| assert_lanes_match(own, [&case.values, &other], (seed, route)));
        }
    }
}
