//! Student's intervals, for the coefficients of a mean.

use rootward_core::math::Real;

use crate::families::Regression;

/// The fall of the log-likelihood that gives a coefficient of least squares its exact interval, unless
/// no degree of freedom is left.
pub(super) fn student_cut(Regression { values, coefficients }: Regression) -> Option<f64> {
    let freedom = values.checked_sub(coefficients).filter(|&freedom| freedom > 0)?;
    let deviate = student_deviate(freedom);
    Some(values as f64 / 2.0 * Real::ln(1.0 + deviate * deviate / freedom as f64))
}

/// The 97.5% quantile of Student's t. From 10 degrees of freedom on, Fisher's expansion has six digits.
pub(crate) fn student_deviate(freedom: usize) -> f64 {
    const TERMS: [f64; 5] = [1.959_963_985, 2.372_271_230, 2.822_498_616, 2.555_849_680, 1.589_534_053];
    const FEW: [f64; 10] = [
        f64::INFINITY,
        12.706_205,
        4.302_653,
        3.182_446,
        2.776_445,
        2.570_582,
        2.446_912,
        2.364_624,
        2.306_004,
        2.262_157,
    ];
    FEW.get(freedom)
        .copied()
        .unwrap_or_else(|| TERMS.iter().rev().fold(0.0, |sum, term| sum / freedom as f64 + term))
}
