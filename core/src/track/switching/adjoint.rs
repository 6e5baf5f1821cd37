//! The way back through a track, for the gradient and the chances of the states.

use super::{
    Branch, DENSITY, MEAN, MOST_STATES, Motion, PRECISION, Record, Sequence, Switching, Track, VARIANCE,
    WEIGHT,
};
use crate::math::slices::{add_scaled, copy};
use crate::math::{Lanes, Real};

/// What the filter has kept of one frame.
pub(super) struct Frame<'t, L> {
    inverse: L,
    before: &'t [Sequence<L>],
    pub(super) branches: &'t [Branch<L>],
    pub(super) after: &'t [Sequence<L>],
}

impl<T: Real> Switching<T> {
    /// The adjoint of [`filter`](Self::filter). The totals that it has divided by count as constants, which
    /// leaves the likelihood the sum of the last weights.
    #[inline(never)]
    pub(super) fn pull_back<L: Lanes<Real = T>>(
        &self,
        track: &Track<'_, T>,
        motion: &Motion<L>,
        by: &mut Motion<L>,
        posterior: &mut [L],
        work: &mut [Sequence<L>],
        tape: &[L],
    ) -> Option<()> {
        L::vectorize(inlined!(|| {
            let (mut by_after, mut by_before) = work.split_at_mut_checked(self.sequences)?;
            let mut by_last = [L::zero(); 7];
            by_last[WEIGHT] = L::one();
            by_after.fill(by_last);
            let mut report = inlined!(|frame: u32, chances: [L; MOST_STATES]| {
                let place = posterior.get_mut(frame as usize * self.states..).unwrap_or_default();
                copy(place, chances.get(..self.states).unwrap_or_default());
            });
            for (spot, &[seen, mark]) in track.marks.array_windows().enumerate().rev() {
                let frames = mark.wrapping_sub(seen);
                let record = self.record(track, motion, spot + 1, frames);
                let mut by_record = Record { increments: [L::zero(); 3], noises: [L::zero(); 3] };
                for earlier in (seen..mark).rev() {
                    let (frame, record) =
                        (self.frame(tape, earlier)?, (earlier + 1 == mark).then_some(&record));
                    let by_sequences = [&mut *by_before, &mut *by_after];
                    report(
                        earlier + 1,
                        self.step_back(&frame, motion, record, by_sequences, &mut by_record, by)?,
                    );
                    core::mem::swap(&mut by_after, &mut by_before);
                }
                add_scaled(&mut by.drifts, -L::splat(T::from_count(frames as usize)), &by_record.increments);
                add_scaled(&mut by.noises, L::one(), &by_record.noises);
            }
            let mut chances = motion.first;
            let states = by.first.iter_mut().zip(&mut by.gammas).zip(&mut chances).take(self.states);
            for (((by_first, by_gammas), chance), by_sequence) in states.zip(&*by_after) {
                *by_first += by_sequence[WEIGHT];
                *chance *= by_sequence[WEIGHT];
                for axis in self.axes() {
                    by_gammas[axis] += L::splat(self.blur[2]) * by_sequence[VARIANCE + axis];
                    by.noises[axis] += by_sequence[VARIANCE + axis];
                }
            }
            report(0, chances);
            Some(())
        }))
    }

    /// The one after the frame `earlier`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn frame<'t, L: Lanes>(&self, tape: &'t [L], earlier: u32) -> Option<Frame<'t, L>> {
        let (last, own) = tape.get(earlier as usize * self.block()..)?.split_at_checked(self.block())?;
        let ((&inverse, own), count) = (own.split_first()?, self.count(earlier));
        let (after, branches) = own.split_at_checked(self.kept())?;
        Some(Frame {
            inverse,
            before: last.get(1..)?.as_chunks().0.get(..count)?,
            branches: branches.as_chunks().0.get(..count * self.states)?,
            after: after.as_chunks().0.get(..self.sequences.min(count * self.states))?,
        })
    }

    /// Writes the derivatives by the sequences before a `frame`, and uses up those by the sequences after it.
    /// Returns the chances of its states, which are the derivatives by the logarithms of their densities.
    #[cfg_attr(optimised, inline(always))]
    fn step_back<L: Lanes<Real = T>>(
        &self,
        frame: &Frame<'_, L>,
        motion: &Motion<L>,
        record: Option<&Record<L>>,
        [by_before, by_after]: [&mut [Sequence<L>]; 2],
        by_record: &mut Record<L>,
        by: &mut Motion<L>,
    ) -> Option<[L; MOST_STATES]> {
        for (by_merged, merged) in by_after.iter_mut().zip(frame.after) {
            let inverse = L::one() / merged[WEIGHT];
            for axis in self.axes() {
                by_merged[MEAN + axis] *= inverse;
                by_merged[VARIANCE + axis] *= inverse;
            }
        }
        let (mut posterior, mut branches) = ([L::zero(); MOST_STATES], frame.branches.iter());
        let (mut last, mut place) = (0, 0);
        for (sequence, by_sequence) in frame.before.iter().zip(by_before) {
            let (chances, by_chances) = (motion.chances.get(last)?, by.chances.get_mut(last)?);
            let mut sums = [L::zero(); 7];
            for state in 0..self.states.min(MOST_STATES) {
                let (branch, merged, by_merged) =
                    (branches.next()?, frame.after.get(place)?, by_after.get(place)?);
                let (weight, mut by_weight) = (branch[WEIGHT] * frame.inverse, by_merged[WEIGHT]);
                let (mut by_means, mut by_variances) = ([L::zero(); 3], [L::zero(); 3]);
                for axis in self.axes() {
                    let (by_mean, by_variance) = (by_merged[MEAN + axis], by_merged[VARIANCE + axis]);
                    let apart = branch[MEAN + axis] - merged[MEAN + axis];
                    let excess = branch[VARIANCE + axis] + apart * apart - merged[VARIANCE + axis];
                    by_weight += by_mean * apart + by_variance * excess;
                    by_means[axis] = weight * (by_mean + (apart + apart) * by_variance);
                    by_variances[axis] = weight * by_variance;
                }
                let (by_log, by_prior) = (by_weight * weight, by_weight * branch[DENSITY] * frame.inverse);
                sums[WEIGHT] += by_prior * *chances.get(state)?;
                *by_chances.get_mut(state)? += by_prior * sequence[WEIGHT];
                *posterior.get_mut(state)? += by_log;
                let (gammas, by_gammas) = (motion.gammas.get(state)?, by.gammas.get_mut(state)?);
                for axis in self.axes() {
                    let (by_mean, by_after) = (by_means[axis], by_variances[axis]);
                    let Some(record) = record else {
                        sums[MEAN + axis] += by_mean;
                        sums[VARIANCE + axis] += by_after;
                        by_gammas[axis] += by_after;
                        continue;
                    };
                    let precision = branch[PRECISION + axis];
                    let pull = (record.increments[axis] + sequence[MEAN + axis]) * precision;
                    let kept = self.variances(gammas[axis], record.noises[axis])[1] * precision;
                    let by_error = by_mean * kept - by_log * pull;
                    let by_own = L::of(0.5) * by_log * (pull * pull - precision)
                        + kept * (by_after * kept - by_mean * pull);
                    let by_lost = by_mean * pull - (kept + kept) * by_after;
                    sums[MEAN + axis] += by_error;
                    sums[VARIANCE + axis] += by_own;
                    let [own, lost, after] = self.blur;
                    by_gammas[axis] +=
                        L::splat(own) * by_own + L::splat(lost) * by_lost + L::splat(after) * by_after;
                    by_record.increments[axis] += by_error;
                    by_record.noises[axis] += by_own + by_lost + by_after;
                }
                place = if place + 1 == frame.after.len() { 0 } else { place + 1 };
            }
            (*by_sequence, last) = (sums, if last + 1 == self.states { 0 } else { last + 1 });
        }
        Some(posterior)
    }
}
