//! Many fits as one file, with a row for each estimate.

use crate::error::Result;
use crate::inference::fitting::Estimate;
use crate::text::Named;
use crate::write::{Folder, as_text, write_results};

/// One of the fits.
pub(super) struct Row<'a> {
    pub(super) condition: &'a str,
    /// That of its track or cell, and the points or tracks that this has.
    pub(super) name: &'a str,
    pub(super) size: usize,
    pub(super) loglik: f64,
    pub(super) converged: bool,
    pub(super) error: Option<&'a str>,
    pub(super) estimates: [&'a Named<Estimate>; 2],
    pub(super) units: &'a Named<String>,
}

/// Writes the `file`, whose header calls each row's name and size so. A fit that has failed has one row.
pub(super) fn store<'a>(
    folder: &Folder,
    file: &str,
    [name, size]: [&str; 2],
    rows: impl Iterator<Item = Row<'a>>,
) -> Result<()> {
    let lines = rows.flat_map(|row| {
        let estimates = row.estimates.into_iter().flat_map(|own| &own.0).map(Some);
        estimates.chain(row.error.map(|_| None)).map(move |own| {
            let ends =
                own.and_then(|(_, own)| own.interval.as_ref()).map(|own| (own.lower, own.upper)).unzip();
            let (parameter, unit) =
                (own.map(|(name, _)| as_text(name)), own.and_then(|(name, _)| row.units.get(name)));
            let fit = (Some(row.loglik).filter(|own| own.is_finite()), row.converged, row.error.map(as_text));
            (
                as_text(row.condition),
                as_text(row.name),
                row.size,
                parameter,
                unit,
                own.map(|(_, own)| own.estimate),
                ends,
                fit,
            )
        })
    });
    let header = [
        "condition",
        name,
        size,
        "parameter",
        "unit",
        "estimate",
        "lower",
        "upper",
        "loglik",
        "converged",
        "error",
    ];
    folder.write(file, |out| write_results(out, &header, &[], lines))
}
