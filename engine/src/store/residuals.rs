//! The table of a regression's residuals.

use std::borrow::Cow;

use crate::error::Result;
use crate::inference::residuals::residuals;
use crate::inference::{Fit, Residual};
use crate::write::{Folder, as_text, write_results};

pub(super) const FILE: &str = "residuals.csv";

/// Writes those that were asked for, or else those of a regression on one tree.
pub(super) fn write(folder: &Folder, fit: &Fit) -> Result<()> {
    let unasked = || residuals(&*fit.problem, &fit.values).map(Cow::Owned);
    let all = match &fit.residuals {
        Some(asked) => Some(Cow::Borrowed(asked)),
        None => (fit.is_regression() && fit.trees == 1).then(unasked).flatten(),
    };
    let Some(all) = all else { return Ok(()) };
    let rows = all.iter().map(|Residual { name, column, value, fitted, residual, standardised }| {
        (
            as_text(name),
            as_text(column),
            value,
            fitted,
            residual,
            Some(standardised).filter(|own| own.is_finite()),
        )
    });
    folder.write(FILE, |out| write_results(out, Residual::FIELDS, &[], rows))
}
