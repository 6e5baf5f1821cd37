//! What a result says of the single tracks: where each belongs, and whether they fit one model.

use std::fmt;

use rayon::prelude::*;
use rootward_core::infer::LaneDensity;
use rootward_core::math::slices::to_weights;
use rootward_core::math::{Real, normal_quantile};
use rootward_core::model::tracks::TrackLikelihood;
use rootward_core::track::Term;
use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::causes::Cause;
use super::occupancy::track_shares;
use super::{Approximation, Motionless, MsdCheck, TrackProblem};
use crate::error::Result;
use crate::families::impossible;
use crate::text::{significant, write_list};

/// Below this probability, tracks are said to differ.
const SIGNIFICANT: f64 = 0.01;
/// Findings are averaged over up to this many parameter points, or as many as this work allows.
const MOST_POINTS: (usize, usize) = (64, 20_000_000);

/// What a result says of the single tracks. JSON has all of it.
#[derive(Clone, Debug, Serialize)]
pub struct Findings {
    /// Unless particles switch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) heterogeneity: Option<Heterogeneity>,
    /// If they do.
    #[serde(skip_serializing_if = "Option::is_none")]
    approximation: Option<Box<Approximation>>,
    /// If there are enough tracks.
    #[serde(skip_serializing_if = "Option::is_none")]
    msd_check: Option<Box<MsdCheck>>,
    motionless: Motionless,
    /// For a mixture: each track's probability of each population.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) membership: Vec<Membership>,
    /// The lag of each free point of a spline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    knot_lags: Vec<f64>,
}

/// Each track's sum of squared residuals becomes a normal score, which the model makes standard.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Heterogeneity {
    /// The variance of those scores. NaN with fewer than two tracks.
    dispersion: f64,
    /// The probability of so large a one under the model.
    p_value: f64,
    tracks_differ: bool,
    /// Why they do.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<Cause>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Membership {
    pub(crate) condition: String,
    pub(crate) track: String,
    pub(crate) probabilities: Vec<f64>,
}

/// Every track in the order of the files, under each population in turn.
#[derive(Default)]
pub(super) struct Classification {
    pub(super) probabilities: Vec<f64>,
    terms: Vec<Term<f64>>,
}

impl TrackProblem {
    /// At the parameter points that lie end to end in `values`.
    pub(crate) fn findings(&self, values: &[f64]) -> Result<Findings> {
        let (model, available) = (&self.model, values.len() / self.model.values());
        if model.switches() {
            let sum = |index: usize| values[index..].iter().step_by(model.values()).sum::<f64>();
            return self.findings_of_switching(&Vec::from_iter(
                (0..model.values()).map(|own| sum(own) / available as f64),
            ));
        }
        let count = available.min(MOST_POINTS.0).min((MOST_POINTS.1 / self.work().max(1)).max(4));
        let populations = usize::from(model.populations);
        let at_point = |index: usize| {
            let own =
                self.classify(&values[index * available / count * model.values()..][..model.values()])?;
            let tracks = own.terms.iter().filter(|term| term.freedom > 0).count() / populations;
            Ok((own.squares_about_the_mean(tracks), tracks, own.probabilities))
        };
        let all: Vec<_> = (0..count).into_par_iter().map(at_point).collect::<Result<_>>()?;

        let (squares, tracks) =
            (all.iter().map(|(squares, ..)| squares).sum::<f64>() / count as f64, all[0].1);
        let (dispersion, p_value) = match tracks {
            0 | 1 => (f64::NAN, f64::NAN),
            _ => (squares / (tracks - 1) as f64, chi_squared_tail(squares, tracks - 1)),
        };
        let members = self.conditions.tracks_by_condition().enumerate().filter(|_| model.populations > 1);
        let membership = members.map(|(index, (condition, track))| {
            let sum = |own: usize| all.iter().map(|(.., all)| all[index * populations + own]).sum::<f64>();
            let probabilities = (0..populations).map(|own| sum(own) / count as f64).collect();
            Membership { condition: condition.label.clone(), track: track.id.clone(), probabilities }
        });
        // The mean of draws may lie off a bent ridge, so one draw stands for them all.
        let (msd_check, tracks_differ) =
            (self.check_msd(&values[..model.values()], &all[0].2), p_value < SIGNIFICANT);
        let cause = tracks_differ.then(|| self.cause(msd_check));
        Ok(Findings {
            heterogeneity: Some(Heterogeneity { dispersion, p_value, tracks_differ, cause }),
            approximation: None,
            msd_check: msd_check.map(Box::new),
            motionless: self.motionless.clone(),
            membership: membership.collect(),
            knot_lags: (0..model.knots.into()).map(|knot| model.knot_lag(knot)).collect(),
        })
    }

    fn findings_of_switching(&self, values: &[f64]) -> Result<Findings> {
        let conditions = self.conditions.all.iter().enumerate();
        let shares =
            conditions.flat_map(|(place, own)| self.occupancies(values, place).repeat(own.tracks.len()));
        Ok(Findings {
            heterogeneity: None,
            approximation: Some(self.approximation(values)?.into()),
            msd_check: self.check_msd(values, &Vec::from_iter(shares)).map(Box::new),
            motionless: self.motionless.clone(),
            membership: Vec::new(),
            knot_lags: Vec::new(),
        })
    }

    /// For each track of a condition in turn, its term under each population.
    pub(super) fn terms(&self, values: &[f64], condition: usize) -> Result<Vec<Term<f64>>> {
        let likelihood = TrackLikelihood::new(self.model, self.packed.data())?;
        let (mut scratch, populations) =
            (vec![0.0; likelihood.scratch()], usize::from(self.model.populations));
        let values = &*self.in_own_frames(values);
        let nothing = Term { log_density: 0.0, squares: 0.0, freedom: 0 };
        let mut terms = vec![nothing; self.conditions.all[condition].tracks.len() * populations];
        for population in 0..populations {
            likelihood.each_term(values, [condition, population], &mut scratch, &mut |track, term| {
                let sum = &mut terms[self.packed.sources[condition][track] * populations + population];
                sum.log_density += term.log_density;
                sum.squares += term.squares;
                sum.freedom += term.freedom;
            });
        }
        Ok(terms)
    }

    pub(super) fn classify(&self, values: &[f64]) -> Result<Classification> {
        let mut all = Classification::default();
        for condition in 0..self.conditions.all.len() {
            let logs = Vec::from_iter(track_shares(&self.model, values, condition).into_iter().map(Real::ln));
            let terms = self.terms(values, condition)?;
            all.probabilities
                .extend(terms.iter().zip(logs.iter().cycle()).map(|(term, log)| term.log_density + log));
            all.terms.extend(terms);
        }
        all.probabilities.chunks_mut(self.model.populations.into()).for_each(to_weights);
        if all.probabilities.iter().any(|probability| probability.is_nan()) {
            Err(impossible())
        } else {
            Ok(all)
        }
    }
}

impl Classification {
    /// Of the normal scores of the `tracks` that have an increment, each weighted over the populations.
    fn squares_about_the_mean(&self, tracks: usize) -> f64 {
        let score = |term: &Term<f64>| {
            -normal_quantile(chi_squared_tail(term.squares, term.freedom).clamp(1e-15, 1.0 - 1e-15))
        };
        let scored = self.probabilities.iter().zip(&self.terms).filter(|(_, term)| term.freedom > 0);
        let weighted = Vec::from_iter(scored.map(|(weight, term)| (weight, score(term))));
        let mean = weighted.iter().map(|&(weight, score)| weight * score).sum::<f64>() / tracks as f64;
        weighted.iter().map(|&(weight, score)| weight * (score - mean) * (score - mean)).sum()
    }
}

/// The probability that a chi-squared variable exceeds `value`.
fn chi_squared_tail(value: f64, freedom: usize) -> f64 {
    ChiSquared::new(freedom as f64).map_or(f64::NAN, |law| law.sf(value))
}

impl Findings {
    /// What there is to say of the tracks, and whether that is bad.
    pub(crate) fn verdicts(&self) -> impl Iterator<Item = (String, bool)> {
        let heterogeneity = self.heterogeneity.map(|own| (own.to_string(), own.tracks_differ));
        let approximation = self.approximation.as_ref().map(|own| (own.to_string(), own.is_too_coarse));
        let msd = self.msd_check.as_ref().filter(|own| own.misfits).map(|own| (own.to_string(), true));
        [heterogeneity, approximation, msd].into_iter().flatten()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.knot_lags.is_empty() {
            let lags: Vec<_> = self.knot_lags.iter().map(|&lag| significant(lag, 3)).collect();
            writeln!(f, "Knots   at the lags {}", lags.join(", "))?;
        }
        write_list(f, "Tracks", self.verdicts().map(|(verdict, _)| verdict))?;
        let likeliest = |Membership { probabilities, .. }: &Membership| {
            (0..probabilities.len())
                .max_by(|&one, &other| probabilities[one].total_cmp(&probabilities[other]))
        };
        let Some(first) = self.membership.first() else { return Ok(()) };
        let count = |population| {
            self.membership.iter().filter(|track| likeliest(track) == Some(population)).count().to_string()
        };
        let counts = Vec::from_iter((0..first.probabilities.len()).map(count)).join(", ");
        writeln!(
            f,
            "        {counts} are likeliest in the populations in turn; JSON has each track's membership"
        )
    }
}

impl fmt::Display for Heterogeneity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figures =
            format!("dispersion {}, p = {}", significant(self.dispersion, 3), significant(self.p_value, 2));
        match self.cause {
            _ if self.p_value.is_nan() => f.write_str("are too few to tell whether they differ"),
            Some(cause) => write!(
                f,
                "DIFFER more than the model allows ({figures}), so intervals are too narrow; {}",
                cause.advice()
            ),
            None => write!(f, "differ no more than the model allows ({figures})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_at_tabulated_quantiles() {
        for (freedom, quantile) in
            [(1, 6.634897), (2, 9.210340), (5, 15.086272), (100, 135.806723), (200, 249.445123)]
        {
            assert!((chi_squared_tail(quantile, freedom) - 0.01).abs() < 1e-8, "{freedom}");
        }
    }
}
