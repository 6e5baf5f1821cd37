//! `fit --spectrum`: the shares of all diffusion coefficients, where the number of populations is unknown.

use std::fmt;

use serde::Serialize;

use super::ending::{Ending, digest_of};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::conditions::{Condition, Conditions};
use crate::families::tracks::{FileSpectrum, SpectrumPoint};
use crate::spec::{Noise, Precision};
use crate::text::{self, printable, significant};
use crate::write::{Folder, as_text, write_results};

/// The spectrum of diffusion coefficients of each file.
#[derive(Debug, Serialize)]
pub struct Spectrum {
    /// Whether it has converged, and its digest.
    #[serde(skip)]
    pub ending: Ending,
    /// In the order of the files.
    pub spectra: Vec<FileSpectrum>,
}

pub(super) fn run(context: &Context<'_>) -> Result<Spectrum> {
    let conflicts = [
        (
            context.populations != [1] || context.switching,
            "has populations of its own, which do not switch",
            "<<populations>> and <<switching>>",
        ),
        (
            context.per_axis || context.noise > Some(Noise::Isotropic),
            "treats all axes alike",
            "<<per_axis>> and <<noise>>",
        ),
        (context.velocity, "has no drift", "<<velocity>>"),
        (!context.tie.is_empty(), "is of each file alone", "<<tie>>"),
        (context.precision == Precision::F32, "is computed in f64", "<<precision>>"),
    ];
    if let Some((_, why, options)) = conflicts.into_iter().find(|&(is_given, ..)| is_given) {
        return Err(Error::input(format_args!("a <<spectrum>> {why}"), format_args!("Leave out {options}.")));
    }
    let conditions = Conditions::read(context)?;
    let of_file = |own: &Condition| FileSpectrum::of(conditions.only(own, &own.tracks), context);
    let spectra = conditions.all.iter().map(of_file).collect::<Result<Vec<_>>>()?;
    let digest = digest_of(spectra.iter().flat_map(|own| &own.points).map(|own| own.fraction));
    let why_not = "Not converged: the shares were still changing. Fit a few populations instead.";
    let shortfall = spectra.iter().any(|own| !own.converged).then(|| why_not.into());
    Ok(Spectrum { ending: Ending::new(digest, shortfall, context), spectra })
}

impl Spectrum {
    pub(crate) const FILE: &str = "spectrum.csv";

    pub(crate) fn store(&self, folder: &Folder) -> Result<()> {
        let rows = self.spectra.iter().flat_map(|file| {
            file.points.iter().map(|own| {
                (
                    as_text(&file.condition),
                    own.coefficient,
                    &file.unit,
                    own.fraction,
                    own.cumulative,
                    own.track_fraction,
                )
            })
        });
        let header = ["condition", "D", "unit", "fraction", "cumulative", "track_fraction"];
        folder.write(Self::FILE, |out| write_results(out, &header, &[], rows))
    }
}

impl fmt::Display for Spectrum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for FileSpectrum { condition, unit, loglik, noise, points, .. } in &self.spectra {
            let row = |own: &SpectrumPoint| {
                let shares =
                    [own.fraction, own.cumulative, own.track_fraction].map(|own| format!("{own:.3}"));
                [significant(own.coefficient, 3)].into_iter().chain(shares).collect()
            };
            let table = text::table(
                &[&*format!("D ({unit})"), "fraction", "cumulative", "track_fraction"],
                points.iter().map(row),
            );
            writeln!(f, "Spectrum of {}\n\n{table}\n", printable(condition))?;
            writeln!(f, "Noise   {}\nLoglik  {loglik:.2}\n", significant(*noise, 3))?;
        }
        Ok(())
    }
}
