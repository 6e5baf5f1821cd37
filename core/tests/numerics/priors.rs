//! With no likelihood, the sampler returns the prior: no Jacobian is missing.

use nalgebra::{DMatrix, Matrix3};
use rootward_core::infer::{Covariance, FnTarget, Parameter, Parameters, Posterior, Prior, Scale};
use rootward_core::math::Real;
use rootward_core::{Arena, Error};
use statrs::distribution::{
    Beta, Cauchy, ContinuousCDF, Exp, Gamma, InverseGamma, LogNormal, Normal, Uniform,
};

use crate::assert_close;
use crate::cases::Dice;
use crate::sampler::{Plan, mean};

type Cdf = Box<dyn Fn(f64) -> f64>;

const DRAWS: usize = 12_000;

fn draw_values<T: Real>(parameters: Parameters<'_, T>) -> Vec<Vec<f64>> {
    let mut storage = vec![T::NAN; parameters.posterior_room(1)];
    let nothing = FnTarget::new(parameters.elements().len(), |_: &[T]| T::zero());
    let mut posterior = Posterior::new(parameters, nothing, &mut Arena::new(&mut storage)).unwrap();
    let points = Plan { thin: 8, ..Plan::of(DRAWS) }.run(&mut posterior, None);
    points.iter().map(|point| posterior.values(point).iter().map(|value| value.to_f64()).collect()).collect()
}

/// The Kolmogorov-Smirnov distance, against a bound that independent draws pass 99.99% of the time.
#[track_caller]
fn assert_distribution(draws: &[Vec<f64>], cdf: impl Fn(&[f64]) -> f64, name: &str) {
    let mut levels: Vec<f64> = draws.iter().map(|draw| cdf(draw)).collect();
    levels.sort_by(f64::total_cmp);
    let distance = (0..)
        .zip(&levels)
        .map(|(rank, level)| (level - f64::from(rank) / DRAWS as f64).abs())
        .fold(0.0, f64::max);
    assert!(distance < 2.3 / (DRAWS as f64).sqrt(), "{name}: {distance}");
}

#[test]
fn every_scalar_prior_comes_back() -> Result<(), Box<dyn std::error::Error>> {
    let (normal, cauchy, infinity) = (Normal::new(1.0, 2.0)?, Cauchy::new(0.0, 5.0)?, f64::INFINITY);
    let of = |distribution: Box<dyn ContinuousCDF<f64, f64>>| Box::new(move |x| distribution.cdf(x)) as Cdf;
    let truncated = move |lower: f64, upper: f64| {
        Box::new(move |x| (normal.cdf(x) - normal.cdf(lower)) / (normal.cdf(upper) - normal.cdf(lower)))
    };
    let (free, gamma) = (Parameter::free, Gamma::new(2.0, 3.0)?);
    let cases: Vec<(&str, Parameter<f64>, Cdf)> = vec![
        ("uniform", free(Prior::uniform(-1.0, 3.0)?), of(Box::new(Uniform::new(-1.0, 3.0)?))),
        ("flat", free(Prior::flat()).within(2.0, 5.0)?, of(Box::new(Uniform::new(2.0, 5.0)?))),
        ("normal", free(Prior::normal(1.0, 2.0)?), of(Box::new(normal))),
        ("lognormal", free(Prior::lognormal(1.0, 0.7)?), of(Box::new(LogNormal::new(1.0, 0.7)?))),
        ("half_normal", free(Prior::half_normal(2.0)?), Box::new(move |x| 2.0 * normal.cdf(x + 1.0) - 1.0)),
        ("half_cauchy", free(Prior::half_cauchy(5.0)?), Box::new(move |x| 2.0 * cauchy.cdf(x) - 1.0)),
        ("exponential", free(Prior::exponential(4.0)?), of(Box::new(Exp::new(4.0)?))),
        ("gamma", free(Prior::gamma(0.6, 3.0)?), of(Box::new(Gamma::new(0.6, 3.0)?))),
        ("inv_gamma", free(Prior::inv_gamma(3.0, 2.0)?), of(Box::new(InverseGamma::new(3.0, 2.0)?))),
        ("beta", free(Prior::beta(0.7, 2.5)?), of(Box::new(Beta::new(0.7, 2.5)?))),
        (
            "sqrt",
            free(Prior::half_cauchy(5.0)?.on(Scale::Sqrt)),
            Box::new(move |x| 2.0 * cauchy.cdf(x.sqrt()) - 1.0),
        ),
        (
            "sqrt of a normal",
            free(Prior::normal(1.0, 2.0)?.on(Scale::Sqrt)),
            Box::new(move |x| truncated(0.0, infinity)(x.sqrt())),
        ),
        ("log", free(Prior::normal(1.0, 2.0)?.on(Scale::Log)), Box::new(move |x| normal.cdf(Real::ln(x)))),
        (
            "log uniform",
            free(Prior::uniform(-3.0, 2.0)?.on(Scale::Log)),
            Box::new(|x| (Real::ln(x) + 3.0) / 5.0),
        ),
        ("lower bound", free(Prior::normal(1.0, 2.0)?).within(2.0, infinity)?, truncated(2.0, infinity)),
        ("upper bound", free(Prior::normal(1.0, 2.0)?).within(-infinity, 0.0)?, truncated(-infinity, 0.0)),
        ("two bounds", free(Prior::normal(1.0, 2.0)?).within(0.0, 6.0)?, truncated(0.0, 6.0)),
        (
            "moved normal",
            free(Prior::normal(1.0, 2.0)?.measured_from(9.0)),
            Box::new(move |x| normal.cdf(x + 9.0)),
        ),
        (
            "moved gamma",
            free(Prior::gamma(2.0, 3.0)?.measured_from(0.5)),
            Box::new(move |x| gamma.cdf(x + 0.5)),
        ),
    ];
    for (name, parameter, cdf) in cases {
        assert_distribution(&draw_values(Parameters::new(&[parameter])?), |x| cdf(x[0]), name);
        assert_distribution(&draw_values(Parameters::new(&[parameter.cast::<f32>()])?), |x| cdf(x[0]), name);
    }
    Ok(())
}

fn matrix_elements(size: usize, variance: Prior<f64>) -> Vec<Parameter<f64>> {
    let mut elements = vec![Parameter::free(variance).within(0.0, f64::INFINITY).unwrap(); size];
    elements.resize(size * (size + 1) / 2, Parameter::correlated());
    elements
}

fn correlation(matrix: Covariance<f64>, x: &[f64], i: usize, j: usize) -> f64 {
    x[matrix.index(i, j)] / (x[matrix.index(i, i)] * x[matrix.index(j, j)]).sqrt()
}

#[test]
fn lkj_gives_beta_correlations_and_leaves_the_variances_alone() -> Result<(), Box<dyn std::error::Error>> {
    for (size, eta) in [(2, 1.0), (3, 0.8), (4, 2.5)] {
        let (elements, matrix) =
            (matrix_elements(size, Prior::gamma(3.0, 2.0)?), Covariance::lkj(0, size as u16, eta)?);
        let draws = draw_values(Parameters::with_covariances(&elements, &[matrix], &[])?);
        let shape = eta - 1.0 + size as f64 / 2.0;
        let (beta, gamma) = (Beta::new(shape, shape)?, Gamma::new(3.0, 2.0)?);
        for i in 0..size {
            assert_distribution(&draws, |x| gamma.cdf(x[i]), "a variance");
            for j in 0..i {
                assert_distribution(
                    &draws,
                    |x| beta.cdf((correlation(matrix, x, i, j) + 1.0) / 2.0),
                    "a correlation",
                );
            }
        }
    }
    Ok(())
}

#[test]
fn inverse_wishart_has_its_marginals_in_every_direction() -> Result<(), Box<dyn std::error::Error>> {
    let (freedom, scale) = (7.0, Matrix3::new(2.0, 0.9, -0.3, 0.9, 1.0, 0.1, -0.3, 0.1, 0.5));
    let (elements, matrix) = (matrix_elements(3, Prior::flat()), Covariance::inverse_wishart(0, 3, freedom)?);
    let rows = scale.cholesky().unwrap().l().transpose();
    let draws = draw_values(Parameters::with_covariances(&elements, &[matrix], rows.as_slice())?);
    let directions = Dice::new(1).matrix(3, 6);
    for direction in directions.column_iter().chain(DMatrix::identity(3, 3).column_iter()) {
        let along = |matrix: Matrix3<f64>| (direction.transpose() * matrix * direction)[0];
        let marginal = InverseGamma::new((freedom - 2.0) / 2.0, along(scale) / 2.0)?;
        assert_distribution(
            &draws,
            |x| marginal.cdf(along(Matrix3::from_fn(|i, j| x[matrix.index(i, j)]))),
            "a'Sa",
        );
    }
    Ok(())
}

#[test]
fn a_fixed_covariance_restricts_the_others_to_what_stays_positive_definite() -> rootward_core::Result<()> {
    // With unit variances and a correlation of 0, the other two are uniform on a disc.
    for fixed in 3..6 {
        let (mut elements, matrix) = (matrix_elements(3, Prior::flat()), Covariance::lkj(0, 3, 1.0)?);
        elements[..3].fill(Parameter::fixed(1.0));
        elements[fixed] = Parameter::fixed(0.0);
        let draws = draw_values(Parameters::with_covariances(&elements, &[matrix], &[])?);
        assert_distribution(&draws, |x| x[3..].iter().map(|r| r * r).sum(), "the squared radius");
        for free in (3..6).filter(|&free| free != fixed) {
            assert_close(mean(&draws, |x| x[free] * x[free]), 0.25, 0.01, (fixed, free));
        }
    }
    Ok(())
}

#[test]
fn unsound_descriptions_are_refused() -> rootward_core::Result<()> {
    for prior in [
        Prior::normal(0.0, 0.0),
        Prior::gamma(-1.0, 1.0),
        Prior::uniform(2.0, 1.0),
        Prior::beta(1.0, f64::NAN),
    ] {
        assert_eq!(prior, Err(Error::Prior));
    }
    assert_eq!(Parameter::free(Prior::beta(1.0, 1.0)?).within(2.0, 3.0), Err(Error::Prior));
    assert_eq!(Covariance::inverse_wishart(0, 3, 2.0), Err(Error::Prior));
    assert_eq!(
        Parameters::new(&[Parameter::tied(1, 0.0), Parameter::tied(0, 0.0)]).err(),
        Some(Error::Tie { parameter: 0 })
    );
    assert_eq!(Parameters::<f64>::new(&[Parameter::correlated()]).err(), Some(Error::Prior));
    Ok(())
}
