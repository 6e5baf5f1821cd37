//! `fit --each-track`: one fit for every track.

use std::fmt;

use rayon::prelude::*;
use serde::Serialize;

use super::ending::{Ending, digest_of};
use super::fit_table::{self, Row};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::families::conditions::{Condition, Conditions};
use crate::families::tracks::{Motionless, TrackProblem};
use crate::families::{Precision, Problem, units};
use crate::inference::fitting::{Estimate, fit};
use crate::parameters::Requests;
use crate::read::Track;
use crate::text::{self, Named, significant};
use crate::write::Folder;

/// Why a track that stands still on some axis has no fit.
const MOTIONLESS: &str = "motionless";

/// One fit for every track.
#[derive(Debug, Serialize)]
pub struct EachTrack {
    /// Whether it has converged, and its digest.
    #[serde(skip)]
    pub ending: Ending,
    motionless: Motionless,
    /// In the order of the files.
    pub tracks: Vec<TrackFit>,
    /// For each file, those of the derived quantities that have one.
    pub units: Named<Named<String>>,
}

/// The fit of one track.
#[derive(Debug, Serialize)]
pub struct TrackFit {
    /// The name of its file.
    pub condition: String,
    /// Its name.
    pub track: String,
    /// How many it has.
    pub points: usize,
    /// Null, with no parameters, if the track has no fit.
    pub loglik: f64,
    /// Whether its fit has.
    pub converged: bool,
    /// Why it has no fit.
    pub error: Option<String>,
    /// The free parameters.
    pub parameters: Named<Estimate>,
    /// What people quote: functions of those.
    pub derived: Named<Estimate>,
}

pub(super) fn run<T: Precision>(context: &Context<'_>) -> Result<EachTrack> {
    if context.populations.iter().any(|&populations| populations > 1) || !context.tie.is_empty() {
        return Err(Error::input(
            "a single track is neither a mixture nor several conditions",
            "Leave out <<populations>>, <<switching>> and <<tie>>.",
        ));
    }
    let (requests, conditions) = (Requests::parse(&context.fix, &context.prior)?, Conditions::read(context)?);
    // Mistakes in the options and the files show here, once, and not as a failure of every track.
    let whole = TrackProblem::new(conditions.clone(), 1, context, &Requests::default())?;
    if !context.offset {
        whole.check_centres()?;
    }
    let first = conditions.only(&conditions.all[0], &conditions.all[0].tracks);
    let whole: &dyn Problem = &TrackProblem::new(first, 1, context, &requests)?;
    let free = whole.parameters().free_names().count();
    whole.arranged::<T>()?;

    let progress = context.meter(conditions.tracks().count());
    let of_track = |(condition, track): (&Condition, &Track)| {
        let alone = conditions.only(condition, std::slice::from_ref(track));
        let fitted = TrackProblem::screened(alone, context, &requests).and_then(|problem| {
            if problem.cells() <= free {
                return Err(Error::input("too short", ""));
            }
            fit::<T>(&problem, !context.no_intervals, context)
        });
        progress.advance(1, None)?;
        let motionless = fitted.is_err() && (0..track.axes()).any(|axis| track.is_still_on(axis));
        let (error, fitted) = match fitted {
            Err(error) if error.kind() == ErrorKind::Input && motionless => (Some(MOTIONLESS.into()), None),
            Err(error) if error.kind() == ErrorKind::Input => {
                (Some(error.worded(|field, value| context.observer.word(field, value)).to_string()), None)
            }
            fitted => (None, Some(fitted?)),
        };
        let (loglik, converged) =
            fitted.as_ref().map_or((f64::NAN, false), |fitted| (fitted.loglik, fitted.shortfall.is_none()));
        let (parameters, derived) =
            fitted.map_or((Named(vec![]), Named(vec![])), |fitted| (fitted.parameters, fitted.derived));
        Ok(TrackFit {
            error,
            condition: condition.label.clone(),
            track: track.id.clone(),
            points: track.frames.len(),
            loglik,
            converged,
            parameters,
            derived,
        })
    };
    let all: Vec<_> = conditions.tracks_by_condition().collect();
    let tracks: Vec<TrackFit> = all.into_par_iter().map(of_track).collect::<Result<_>>()?;
    let still = tracks.iter().filter(|row| row.error.as_deref() == Some(MOTIONLESS));
    let motionless = Motionless::of(still.map(|row| (&*row.condition, &*row.track)));
    let unsettled = tracks.iter().filter(|row| row.loglik.is_finite() && !row.converged).count();
    let why_not = format!("Not converged: the likelihood of {unsettled} tracks was still rising.");
    let digest =
        digest_of(tracks.iter().flat_map(|row| &row.parameters.0).flat_map(|(_, own)| own.numbers()));
    let ending = Ending::new(digest, (unsettled > 0).then_some(why_not), context);
    let of_file = |own: &Condition| {
        let problem = TrackProblem::new(conditions.only(own, &own.tracks[..1]), 1, context, &requests)?;
        Ok((own.label.clone(), units(problem.derived())))
    };
    let units = conditions.all.iter().map(of_file).collect::<Result<_>>()?;
    Ok(EachTrack { ending, motionless, tracks, units })
}

impl EachTrack {
    pub(crate) const FILE: &str = "each_track.csv";

    pub(crate) fn store(&self, folder: &Folder) -> Result<()> {
        let rows = self.tracks.iter().map(|own| Row {
            condition: &own.condition,
            name: &own.track,
            size: own.points,
            loglik: own.loglik,
            converged: own.converged,
            error: own.error.as_deref(),
            estimates: [&own.parameters, &own.derived],
            units: &self.units[&*own.condition],
        });
        fit_table::store(folder, Self::FILE, ["track", "points"], rows)
    }
}

impl fmt::Display for EachTrack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut header = ["condition", "track", "points", "loglik"].map(String::from).to_vec();
        if let Some(fitted) = self.tracks.iter().find(|row| row.loglik.is_finite()) {
            header.extend(
                fitted
                    .parameters
                    .0
                    .iter()
                    .chain(&fitted.derived.0)
                    .map(|(name, _)| self.units[&*fitted.condition].beside(name)),
            );
        }
        let cells = |row: &TrackFit| {
            let loglik = match &row.error {
                Some(error) => error.clone(),
                None if row.converged => format!("{:.2}", row.loglik),
                None => "NOT CONVERGED".into(),
            };
            let estimates = row.parameters.0.iter().chain(&row.derived.0).map(
                |(_, Estimate { estimate, interval, .. })| {
                    let ends = interval.as_ref().map(|own| {
                        format!(" ({} to {})", significant(own.lower, 3), significant(own.upper, 3))
                    });
                    significant(*estimate, 3) + &ends.unwrap_or_default()
                },
            );
            let first = [row.condition.clone(), row.track.clone(), row.points.to_string(), loglik];
            first.into_iter().chain(estimates).collect()
        };
        writeln!(f, "{}", text::table(&header, self.tracks.iter().map(cells)))?;
        self.motionless.remarks().try_for_each(|remark| writeln!(f, "\n{remark}"))
    }
}
