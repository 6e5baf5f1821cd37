//! The table of a regression's residuals.

use crate::error::Result;
use crate::inference::{Fit, Residual};
use crate::write::{Folder, as_text, write_results};

pub(super) const FILE: &str = "residuals.csv";

/// Writes those that were asked for, or else those of a regression on one tree.
pub(super) fn write(folder: &Folder, fit: &Fit) -> Result<()> {
    let is_wanted = fit.residuals.is_some() || fit.is_regression();
    let Some(all) = is_wanted.then(|| fit.find_residuals()).flatten() else { return Ok(()) };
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
