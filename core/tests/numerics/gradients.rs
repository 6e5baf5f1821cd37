//! The gradients of priors and transforms, against differences.

use rootward_core::infer::{Bend, Covariance, Parameter, Parameters, Posterior, Prior, Scale, Shear, Target};
use rootward_core::{Arena, Result};

use crate::assert_gradient;
use crate::cases::Dice;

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

fn check(parameters: Parameters<'_, f64>, name: &str) -> Result<()> {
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
    check(
        Parameters::new(&list)?.with_shears(&[
            shear(0, 1, 1.0, Bend::Sum),
            shear(1, 4, -1.0, Bend::Decay),
            Shear::sinh(4, 0.3, 3.0),
        ])?,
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
