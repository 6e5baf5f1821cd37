//! The likelihood of one condition's tracks, where particles switch between the populations.

use super::TrackModel;
use crate::math::slices::{at, put, total};
use crate::math::{Lanes, Real, Sum};
use crate::track::switching::{Chances, Motion, Switching, pull_back_stationary, stationary};
use crate::track::{MOST_STATES, Tracks};

impl TrackModel {
    /// Whether a particle changes its population between frames.
    #[cfg_attr(optimised, inline(always))]
    pub fn switches(&self) -> bool {
        cfg!(feature = "switching") && self.history > 0
    }

    /// Where the chance to `switch` from one population to another is.
    #[cfg_attr(optimised, inline(always))]
    pub fn switch(&self, condition: usize, from: usize, to: usize) -> usize {
        let others = usize::from(self.populations).saturating_sub(1);
        self.share(condition, from * others + to - usize::from(to > from))
    }

    /// For each population, the chance of each in the next frame. That to stay is NaN if the others leave
    /// less than none.
    #[cfg_attr(optimised, inline(always))]
    pub fn chances<L: Lanes>(&self, values: &[L], condition: usize) -> Chances<L> {
        let (mut chances, states) = ([[L::zero(); MOST_STATES]; MOST_STATES], self.populations.into());
        for (from, row) in chances.iter_mut().enumerate().take(states) {
            for (to, chance) in row.iter_mut().enumerate().take(states).filter(|&(to, _)| to != from) {
                *chance = at(values, self.switch(condition, from, to));
            }
            let stay = L::one() - total(row);
            let is_beyond_rounding = stay.below(L::splat(L::Real::of(-4.0) * L::Real::EPSILON));
            put(row, from, L::select(is_beyond_rounding, L::splat(L::Real::NAN), stay.max(L::zero())));
        }
        chances
    }

    /// The share of its time that a switching particle spends in each population.
    pub fn occupancies<T: Real>(&self, values: &[T], condition: usize) -> [T; MOST_STATES] {
        stationary(&self.chances(values, condition), self.populations.into()).0
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn filter<T: Real>(&self, exposure: T) -> Option<Switching<T>> {
        Switching::new(self.populations.into(), self.history, self.axes.into(), exposure)
    }

    /// The log-likelihood of a `condition`'s `tracks`. Unless the `gradient` is empty its derivatives are added
    /// there, and the chances of the states in the frames of the last track are written to `posterior`.
    #[inline(never)]
    pub(super) fn evaluate_switching<L: Lanes>(
        &self,
        filter: Switching<L::Real>,
        (condition, mut tracks): (usize, Tracks<'_, L::Real>),
        values: &[L],
        [gradient, posterior, scratch]: [&mut [L]; 3],
    ) -> Option<L> {
        L::vectorize(inlined!(|| {
            let (states, noise, drift) =
                (self.populations.into(), self.noise(condition), self.mean(condition));
            let (mut motion, mut by, mut sum) = (Motion::zero(), Motion::zero(), Sum::new());
            (motion.noises, motion.drifts) =
                (noise.vector::<L, 3>(values, 0).into(), drift.vector::<L, 3>(values, 0).into());
            for (state, gammas) in motion.gammas.iter_mut().enumerate().take(states) {
                *gammas = self.curve(condition, state, 0).vector::<L, 3>(values, 0).into();
            }
            motion.chances = self.chances(values, condition);
            motion.first = stationary(&motion.chances, states).0;
            let has_gradient = cfg!(feature = "nuts") && !gradient.is_empty();
            while !tracks.heads.is_empty() {
                sum.add(filter.next(
                    &mut tracks,
                    &motion,
                    has_gradient.then_some(&mut by),
                    posterior,
                    scratch,
                )?);
            }
            if has_gradient {
                pull_back_stationary(&motion.chances, states, &by.first, &mut by.chances);
                noise.add_vector::<L, 3>(gradient, 0, &by.noises.into());
                drift.add_vector::<L, 3>(gradient, 0, &by.drifts.into());
                for (from, (&by_gammas, row)) in by.gammas.iter().zip(&by.chances).enumerate().take(states) {
                    self.curve(condition, from, 0).add_vector::<L, 3>(gradient, 0, &by_gammas.into());
                    for to in (0..states).filter(|&to| to != from) {
                        put(gradient, self.switch(condition, from, to), at(row, to) - at(row, from));
                    }
                }
            }
            Some(sum.value())
        }))
    }
}
