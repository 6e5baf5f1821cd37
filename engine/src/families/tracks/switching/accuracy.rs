//! What it costs to tell only the last few states apart.

use std::fmt;

use rootward_core::math::slices::{Square, dot};
use rootward_core::model::Likelihood;
use rootward_core::model::tracks::{TrackLikelihood, TrackModel};
use serde::Serialize;

use super::longest_history;
use crate::error::Result;
use crate::families::tracks::TrackProblem;
use crate::lanes::Float;
use crate::text::significant;

/// A shift of this many standard errors takes less than a tenth of a percent from an interval's coverage.
const MOST_SHIFT: f64 = 0.1;
/// Where nothing is estimated, the log-likelihood should be this near.
const MOST_ERROR: f64 = 0.01;
/// The share of a value by which it is moved, for the curvature.
const STEP: f64 = 1e-5;
/// A value that is nearer than this to a bound, in its typical size, is held there.
const ON_BOUND: f64 = 1e-5;

/// The error of a switching model's likelihood, measured against that with another history.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Approximation {
    /// The past states that are told apart.
    history: u8,
    /// That of the other likelihood: a longer one, unless there is none.
    against: u8,
    /// The other log-likelihood less this one.
    loglik_error: f64,
    /// How far the other would move any estimate, in standard errors. NaN if there is no maximum to move.
    shift: f64,
    pub(crate) is_too_coarse: bool,
}

impl TrackProblem {
    /// At the core's `values`.
    pub(in crate::families::tracks) fn approximation(&self, values: &[f64]) -> Result<Approximation> {
        let (history, states) = (self.model.history, self.model.populations);
        let other = match history == longest_history(states) {
            true => TrackModel { history: history - 1, ..self.model },
            false => self.deepened(if states == 2 { 2 } else { 1 }),
        };
        let likelihood = |model| TrackLikelihood::new(model, self.packed.data()).map(Likelihood::Tracks);
        let likelihoods = [likelihood(self.model)?, likelihood(other)?];
        let [own, against] = likelihoods.each_ref().map(|own| f64::evaluator(own).log_density(values));
        let (loglik_error, shift) = (against - own, self.shift(&likelihoods, values).unwrap_or(f64::NAN));
        let is_too_coarse =
            if shift.is_nan() { loglik_error.abs() > self.tolerance() } else { shift > MOST_SHIFT };
        Ok(Approximation { history, against: other.history, loglik_error, shift, is_too_coarse })
    }

    /// The error of the log-likelihood that is allowed, where the shift is not known.
    fn tolerance(&self) -> f64 {
        if self.parameters.has_free() { 1.0 } else { MOST_ERROR }
    }

    /// The length of the Newton step from the maximum of one likelihood to that of the other, in the metric of
    /// the information.
    fn shift(&self, [own, other]: &[Likelihood<'_, f64>; 2], values: &[f64]) -> Option<f64> {
        let (table, width) = (&self.parameters, values.len());
        let is_inside = |&index: &usize| {
            let (lower, upper) = table.estimated_bounds(index);
            table.is_free(index)
                && (values[index] - lower).min(upper - values[index]) > ON_BOUND * table.size(index)
        };
        let groups = Vec::from_iter((0..width).filter(is_inside).map(|index| table.sharing(index)));
        groups.first()?;
        let step = |group: &[usize]| STEP * values[group[0]].abs().max(ON_BOUND * table.size(group[0]));
        let mut points = values.repeat(groups.len() + 1);
        for (point, group) in points.chunks_mut(width).skip(1).zip(&groups) {
            group.iter().for_each(|&index| point[index] -= step(group));
        }
        let (mut gradients, mut of_other) = (vec![0.0; points.len()], vec![0.0; width]);
        f64::evaluator(own).gradients(&points, &mut gradients, &mut vec![0.0; groups.len() + 1])?;
        f64::evaluator(other).gradient(values, &mut of_other)?;
        let change = |gradient: &[f64]| -> Vec<f64> {
            groups.iter().map(|group| group.iter().map(|&own| gradient[own] - gradients[own]).sum()).collect()
        };
        let rows = gradients.chunks(width).skip(1).zip(&groups);
        let mut information = Vec::from_iter(
            rows.flat_map(|(moved, group)| change(moved).into_iter().map(|own| own / step(group))),
        );
        let (mut factor, mut pull) = (Square::new(&mut information, groups.len()), change(&of_other));
        factor.cholesky();
        (0..groups.len()).all(|own| factor.get(own, own) > 0.0).then_some(())?;
        factor.solve_lower(&mut pull);
        Some(dot(&pull, &pull).sqrt())
    }
}

impl fmt::Display for Approximation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { history, against, loglik_error, shift, is_too_coarse } = *self;
        let error = significant(loglik_error, 2);
        write!(
            f,
            "switch, with a history of {history}; one of {against} changes the log-likelihood by {error}"
        )?;
        if !shift.is_nan() {
            write!(f, " and the estimates by {} standard errors", significant(shift, 1))?;
        }
        f.write_str(if is_too_coarse && against > history {
            ", which is TOO MUCH: raise the history"
        } else {
            ""
        })
    }
}
