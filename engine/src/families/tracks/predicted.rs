//! What a fitted model says of the displacements in a file, for pictures.

use rootward_core::math::slices::{add_scaled, scale, total};

use super::TrackProblem;
use super::empirical::pairs;
use crate::error::Result;
use crate::families::conditions::span;

impl TrackProblem {
    /// For each of the `lags`, each population's share of the pairs of positions that are so far apart. A long lag
    /// is seen only in the tracks that last.
    pub(crate) fn shares_of_pairs(
        &self,
        values: &[f64],
        condition: usize,
        lags: &[usize],
    ) -> Result<Vec<Vec<f64>>> {
        if self.model.populations == 1 || self.model.switches() {
            let shares = if self.model.switches() { self.occupancies(values, condition) } else { vec![1.0] };
            return Ok(vec![shares; lags.len()]);
        }
        let members = self.members(values, condition)?.0;
        let at_lag = |&lag: &usize| {
            let mut counts = vec![0.0; self.model.populations.into()];
            for member in members.iter().filter(|member| span(member.track) > lag) {
                add_scaled(&mut counts, pairs(member.track, lag).count() as f64, &member.probabilities);
            }
            let inverse = 1.0 / total(&counts);
            scale(&mut counts, inverse);
            counts
        };
        Ok(lags.iter().map(at_lag).collect())
    }

    /// The normal distributions that the steps between frames are a mixture of: the share and the mean square
    /// of each. Blur lets a step feel the state of the frame that it ends in.
    pub(crate) fn kinds_of_step(&self, values: &[f64], condition: usize) -> Result<Vec<[f64; 2]>> {
        let shares = self.shares_of_pairs(values, condition, &[1])?.concat();
        let msds =
            Vec::from_iter((0..shares.len()).map(|own| self.recorded_msd(values, [condition, own], 1)));
        if !self.model.switches() {
            return Ok(shares.into_iter().zip(msds).map(Into::into).collect());
        }
        let (chances, exposure) =
            (self.model.chances(&self.in_own_frames(values), condition), self.packed.exposures[condition]);
        let kind = |from: usize, to: usize| {
            [
                shares[from] * chances[from][to],
                msds[from] + (msds[to] - msds[from]) * exposure / (3.0 - exposure),
            ]
        };
        Ok((0..shares.len())
            .flat_map(|from| (0..shares.len()).map(move |to| (from, to)))
            .map(|(from, to)| kind(from, to))
            .collect())
    }

    /// For each track of a `condition`, the likeliest population in each frame of its span.
    pub(crate) fn likeliest_populations(&self, values: &[f64], condition: usize) -> Result<Vec<Vec<usize>>> {
        let (populations, all) = (usize::from(self.model.populations), &self.conditions.all);
        let likeliest = |chances: &[f64]| {
            (0..populations).max_by(|&one, &other| chances[one].total_cmp(&chances[other])).unwrap_or(0)
        };
        if self.model.switches() {
            let chances = self.state_chances(values, condition, None)?;
            return Ok(chances.iter().map(|own| own.chunks(populations).map(likeliest).collect()).collect());
        }
        let (probabilities, earlier) =
            (self.classify(values)?.probabilities, all[..condition].iter().map(|own| own.tracks.len()).sum());
        let tracks = all[condition].tracks.iter().zip(probabilities.chunks(populations).skip(earlier));
        Ok(tracks.map(|(track, own)| vec![likeliest(own); span(track)]).collect())
    }
}
