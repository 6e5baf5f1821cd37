//! Each population's share of the molecules, and of the tracks.

use rootward_core::math::slices::{add_scaled, to_weights};
use rootward_core::math::{Real, normal_quantile};
use rootward_core::model::tracks::{Scope, TrackModel};
use rootward_core::random::{Purpose, Stream};

use super::TrackProblem;
use super::occupancy::{Weight, track_shares};
use super::specification::labels;
use crate::families::{Derived, Uncertainty};

impl TrackProblem {
    /// `weights` has an entry for each condition, found at the points `near`. Where that is none, the
    /// two shares are equal.
    pub(super) fn fractions(&self, weights: &[Option<Vec<Weight>>], near: &[f64]) -> Vec<Derived> {
        let populations = if self.model.populations > 1 { usize::from(self.model.populations) } else { 0 };
        let scopes =
            (0..weights.len()).flat_map(|condition| (0..populations).map(move |own| [condition, own]));
        let of_molecules = scopes.clone().map(|scope| match &weights[scope[0]] {
            Some(weights) => self.of_molecules(scope, weights, near),
            None => self.weighted("fraction", scope, None),
        });
        of_molecules.chain(scopes.map(|scope| self.weighted("track_fraction", scope, None))).collect()
    }

    /// A population's share, where a track of each has a weight with these logarithms.
    fn weighted(&self, name: &str, [condition, population]: [usize; 2], logs: Option<Vec<f64>>) -> Derived {
        let (model, scope) =
            (self.model, Scope { condition, population: Some(population), knot: None, target: None });
        let name = format!("{name}[{}]", labels(&model, &self.conditions, scope).join(","));
        let of = move |shares: Vec<f64>| match &logs {
            Some(logs) => reweighted(shares, logs.iter().copied())[population],
            None => shares[population],
        };
        match model.populations {
            // Of two, each follows from the one `share`, and so needs no profile of its own.
            2 => Derived::of_parameter(name, &self.parameters, model.share(condition, 0))
                .shown_as(move |share| of(vec![share, 1.0 - share])),
            _ => {
                Derived::new(name, (0.0, 1.0), 1.0, move |values| of(track_shares(&model, values, condition)))
            }
        }
    }

    /// The share of molecules, by the `weights` that were found at the points `near`.
    fn of_molecules(&self, scope: [usize; 2], weights: &[Weight], near: &[f64]) -> Derived {
        let [condition, population] = scope;
        let logs: Vec<f64> = weights.iter().map(|own| own.log).collect();
        // In the log odds of one population, each other counts by its part of the rest.
        let mut rest = vec![f64::EPSILON; weights.len()];
        for values in near.chunks(self.model.values()) {
            add_scaled(&mut rest, 1.0, &track_shares(&self.model, values, condition));
        }
        rest[population] = 0.0;
        let parts = reweighted(rest, logs.iter().copied());
        let others: f64 = parts.iter().zip(weights).map(|(part, own)| part * part * own.variance).sum();
        let reach = normal_quantile(0.975) * (weights[population].variance + others).sqrt();

        let uncertainty = WeightError { model: self.model, scope, weights: weights.to_vec(), reach };
        self.weighted("fraction", scope, Some(logs)).with_uncertainty(uncertainty)
    }
}

/// The uncertainty of the weights, which no parameter holds.
struct WeightError {
    model: TrackModel,
    scope: [usize; 2],
    weights: Vec<Weight>,
    /// Half the width of the 95% interval that it gives the log odds of the fraction.
    reach: f64,
}

impl Uncertainty for WeightError {
    /// The two errors add in quadrature, on the scale of log odds.
    fn widened(&self, estimate: f64, (lower, upper): (f64, f64)) -> (f64, f64) {
        let log_odds = |share: f64| Real::ln(share / (1.0 - share));
        let widened = |end: f64, sign: f64| {
            let own = log_odds(end) - log_odds(estimate);
            let both = sign * (own * own + self.reach * self.reach).sqrt();
            if own.is_finite() { 1.0 / (1.0 + Real::exp(-log_odds(estimate) - both)) } else { end }
        };
        (widened(lower, -1.0), widened(upper, 1.0))
    }

    fn drawn(&self, values: &[f64]) -> f64 {
        let [condition, population] = self.scope;
        // The draw itself is the seed, so that all populations see the same weights, and add up to 1.
        let seed = values.iter().fold(0, |seed: u64, value| seed.rotate_left(7) ^ value.to_bits());
        let mut stream = Stream::new(seed, condition as u32, Purpose::Simulation);
        let logs = self.weights.iter().map(|own| own.log + own.variance.sqrt() * stream.normal::<f64>());
        reweighted(track_shares(&self.model, values, condition), logs)[population]
    }
}

pub(super) fn reweighted(mut shares: Vec<f64>, logs: impl Iterator<Item = f64>) -> Vec<f64> {
    shares.iter_mut().zip(logs).for_each(|(share, log)| *share = Real::ln(*share) + log);
    to_weights(&mut shares);
    shares
}
