//! The way forward through a track.

use super::{Branch, DENSITY, MEAN, Motion, PRECISION, Record, Sequence, Switching, Track, VARIANCE, WEIGHT};
use crate::bffg::LN_TWO_PI;
use crate::math::slices::copy;
use crate::math::{Lanes, Product, Real, Sum, moderate_exp_and_growth};

/// The least logarithm of a branch's density, beside the best; and the least weight, which gives even an
/// impossible sequence its moments. Their product is still a normal number.
#[cfg_attr(optimised, inline(always))]
fn floors<L: Lanes>() -> [L; 2] {
    if size_of::<L::Real>() == 4 { [L::of(-36.0), L::of(1e-16)] } else { [L::of(-250.0), L::of(1e-110)] }
}

impl<T: Real> Switching<T> {
    /// The log density of a `track`. Unless it `keeps` them, all frames share the first block of the `tape`.
    #[inline(never)]
    pub(super) fn filter<L: Lanes<Real = T>>(
        &self,
        track: &Track<'_, T>,
        motion: &Motion<L>,
        sequences: &mut [Sequence<L>],
        tape: &mut [L],
        keeps: bool,
    ) -> Option<L> {
        L::vectorize(inlined!(|| {
            let (record, mut unit) = (self.record(track, motion, 0, 0), motion.noises[0]);
            let starts = motion.first.iter().zip(&motion.gammas).take(self.states);
            for (sequence, (&chance, gammas)) in sequences.iter_mut().zip(starts) {
                *sequence = [L::zero(); 7];
                (sequence[WEIGHT], unit) = (chance, unit + gammas[0]);
                for axis in self.axes() {
                    sequence[VARIANCE + axis] = self.variances(gammas[axis], record.noises[axis])[2];
                }
            }
            // Precisions are multiplied in this unit, so that their product stays in range.
            let unit = L::select(L::zero().below(unit), unit, L::one());
            if keeps {
                copy(tape.get_mut(1..)?, sequences.get(..self.states)?.as_flattened());
            }
            let (mut factors, mut logs, mut frame) = (Product::new(), Sum::new(), 0_u32);
            let (mut count, mut seen) = (self.states, *track.marks.first().filter(|&&own| own == 0)?);
            for (spot, &mark) in track.marks.iter().enumerate().skip(1) {
                let record = self.record(track, motion, spot, mark.checked_sub(seen).filter(|&own| own > 0)?);
                while frame < mark {
                    frame += 1;
                    let start = if keeps { (frame as usize).checked_mul(self.block())? } else { 0 };
                    let (inverse, block) = tape.get_mut(start..)?.split_first_mut()?;
                    let (kept, branches) = block.split_at_mut_checked(self.kept())?;
                    let branches = branches.as_chunks_mut().0.get_mut(..count * self.states)?;
                    let record = (frame == mark).then_some(&record);
                    let least = self.branch(sequences.get(..count)?, motion, record, unit, branches)?;
                    count = branches.len().min(self.sequences);
                    let merged = sequences.get_mut(..count)?;
                    let total = self.merge(branches, merged);
                    *inverse = L::one() / total;
                    for sequence in &mut *merged {
                        sequence[WEIGHT] *= *inverse;
                    }
                    if keeps {
                        copy(kept, merged.as_flattened());
                    }
                    factors.times(total);
                    // A product would hide a total that is not a number.
                    logs.add(L::of(-0.5) * least + L::zero() * total);
                }
                seen = mark;
            }
            let values = L::splat(T::from_count(track.length * self.axes));
            Some(logs.plus(factors.ln() - L::of(0.5) * values * (unit.map(Real::ln) + L::of(LN_TWO_PI))))
        }))
    }

    /// Continues each of the `sequences` by each state. Returns the least sum of squares, which the
    /// densities leave out.
    #[cfg_attr(optimised, inline(always))]
    fn branch<L: Lanes<Real = T>>(
        &self,
        sequences: &[Sequence<L>],
        motion: &Motion<L>,
        record: Option<&Record<L>>,
        unit: L,
        branches: &mut [Branch<L>],
    ) -> Option<L> {
        let (mut rest, mut least) = (&mut *branches, L::splat(T::INFINITY));
        for sequence in sequences {
            for (branch, gammas) in rest.split_off_mut(..self.states)?.iter_mut().zip(&motion.gammas) {
                let (mut squares, mut precisions) = (L::zero(), L::one());
                for axis in self.axes() {
                    let (mean, variance) = (sequence[MEAN + axis], sequence[VARIANCE + axis]);
                    let Some(record) = record else {
                        (branch[MEAN + axis], branch[VARIANCE + axis]) = (mean, variance + gammas[axis]);
                        continue;
                    };
                    let [own, lost, after] = self.variances(gammas[axis], record.noises[axis]);
                    let (error, precision) = (record.increments[axis] + mean, L::one() / (variance + own));
                    let kept = lost * precision;
                    (branch[MEAN + axis], branch[VARIANCE + axis]) = (kept * error, after - kept * lost);
                    branch[PRECISION + axis] = precision;
                    squares += error * error * precision;
                    precisions *= precision * unit;
                }
                // The weight's place holds the squares until the least is known.
                (branch[WEIGHT], branch[DENSITY], least) = (squares, precisions.sqrt(), least.min(squares));
            }
        }
        let ([least_log, least_weight], mut rest) = (floors::<L>(), branches);
        for (sequence, chances) in sequences.iter().zip(motion.chances.get(..self.states)?.iter().cycle()) {
            for (branch, &chance) in rest.split_off_mut(..self.states)?.iter_mut().zip(chances) {
                let log = (L::of(0.5) * (least - branch[WEIGHT])).max(least_log);
                branch[DENSITY] *= moderate_exp_and_growth(log).0;
                branch[WEIGHT] = sequence[WEIGHT] * chance * branch[DENSITY] + least_weight;
            }
        }
        Some(least)
    }

    /// Merges the `branches` that differ only in their oldest state. Returns their total weight.
    #[cfg_attr(optimised, inline(always))]
    fn merge<L: Lanes<Real = T>>(&self, branches: &[Branch<L>], sequences: &mut [Sequence<L>]) -> L {
        let (count, mut total) = (sequences.len(), L::zero());
        for (first, sequence) in sequences.iter_mut().enumerate() {
            let (mut sums, mut place) = ([L::zero(); 7], first);
            while let Some(branch) = branches.get(place) {
                sums[WEIGHT] += branch[WEIGHT];
                for axis in self.axes() {
                    sums[MEAN + axis] += branch[WEIGHT] * branch[MEAN + axis];
                }
                place += count;
            }
            let (inverse, mut place) = (L::one() / sums[WEIGHT], first);
            for axis in self.axes() {
                sums[MEAN + axis] *= inverse;
            }
            while let Some(branch) = branches.get(place) {
                for axis in self.axes() {
                    let apart = branch[MEAN + axis] - sums[MEAN + axis];
                    sums[VARIANCE + axis] +=
                        branch[WEIGHT] * inverse * (branch[VARIANCE + axis] + apart * apart);
                }
                place += count;
            }
            (*sequence, total) = (sums, total + sums[WEIGHT]);
        }
        total
    }
}
