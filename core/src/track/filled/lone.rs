//! A track that has the recursion to itself.
//!
//! Nothing is gained by copying filters into a block that only one track reads, and a long filter
//! lies outside the first cache. So each step is one pass over the filter, which does all its work.

use super::block::{gap_effects, pull_back_gap_effects};
use super::trench::{self, Filter};
use crate::math::slices::{add_scaled, at, dot};
use crate::math::{Lanes, Product, Real};
use crate::track::batch::Sums;
use crate::track::data::Track;
use crate::track::levinson::pull_back_reflection;
use crate::track::triangle::{BLOCK, System};
use crate::track::{Adjoint, Head, Law, Tracks};

/// What the gradient keeps of a step: its reflection, its precision, its sum of weights, and its errors.
const RECORD: usize = 6;

/// Whether the first of `heads` is better off alone. Blocks make the recursion cost as much as it does
/// for three lone tracks.
pub(in crate::track) fn suits(heads: &[Head]) -> bool {
    let mut squares = heads.iter().map(|head| u64::from(head.length) * u64::from(head.length));
    let (first, mut others) = (squares.next().unwrap_or(0), 0);
    squares.all(|square| {
        others += square;
        others < 2 * first
    })
}

pub(in crate::track) fn state(head: Head, axes: usize, for_gradient: bool) -> usize {
    head.length as usize * if for_gradient { 1 + RECORD } else { 1 }
        + System::<f32>::room(head.marks as usize, axes)
}

pub(in crate::track) fn work(head: Head, for_gradient: bool) -> usize {
    let (length, gaps) = (head.length as usize, head.marks as usize);
    let forward = if gaps > 0 { trench::room(length).max(BLOCK * gaps) } else { 0 };
    if for_gradient { 2 * forward + length } else { forward }
}

/// All its values go through the inverse.
fn anchor(length: usize, _gaps: usize) -> usize {
    length
}

/// The values and the means of the axes of a `law`, with the last repeated to make three.
#[cfg_attr(optimised, inline(always))]
fn padded<'a, L: Lanes>(track: &Track<'a, L::Real>, law: &Law<'_, L>) -> ([&'a [L::Real]; 3], [L; 3]) {
    let [a, b, c] = [0, 1, 2].map(|place| (law.axes.start + place).min(law.axes.end.wrapping_sub(1)));
    ([track.axis(a), track.axis(b), track.axis(c)], [at(law.means, a), at(law.means, b), at(law.means, c)])
}

/// What the weights between a filter's ends meet.
#[derive(Clone, Copy)]
struct Inner<'a, L: Lanes> {
    autocovariances: &'a [L],
    values: [&'a [L::Real]; 3],
}

impl<'a, L: Lanes> Inner<'a, L> {
    #[cfg_attr(optimised, inline(always))]
    fn new(autocovariances: &'a [L], [x, y, z]: [&'a [L::Real]; 3], length: usize) -> Option<Self> {
        let of = |values: &'a [L::Real]| values.get(1..)?.get(..length);
        Some(Self {
            autocovariances: autocovariances.get(2..).unwrap_or_default().get(..length)?,
            values: [of(x)?, of(y)?, of(z)?],
        })
    }

    /// Makes the step with this `reflection`. Returns the new weights' products with the
    /// autocovariances, and with each axis.
    #[cfg_attr(optimised, inline(always))]
    fn advance<const AXES: usize>(self, weights: &mut [L], reflection: L) -> Option<[L; 4]> {
        let mut sums = [[L::zero(); 4]; 2];
        let mut set = inlined!(|weights: &mut [L], side: usize, index: usize, weight: L| {
            *weights.get_mut(index)? = weight;
            sums[side][0] += weight * *self.autocovariances.get(index)?;
            for axis in 0..AXES {
                sums[side][1 + axis] += weight * L::splat(*self.values[axis].get(index)?);
            }
            Some(())
        });
        let half = weights.len() / 2;
        for early in 0..half {
            let late = weights.len() - 1 - early;
            let (one, other) = (*weights.get(early)?, *weights.get(late)?);
            set(weights, 0, early, one - reflection * other)?;
            set(weights, 1, late, other - reflection * one)?;
        }
        if weights.len() % 2 == 1 {
            let middle = *weights.get(half)?;
            set(weights, 0, half, middle - reflection * middle)?;
        }
        let [early, late] = sums;
        Some([early[0] + late[0], early[1] + late[1], early[2] + late[2], early[3] + late[3]])
    }

    /// Adds the derivatives `by` a filter's products to those by its weights and by the autocovariances.
    /// Then undoes its step, and returns the product of the former with the mirrored weights from before.
    #[cfg_attr(optimised, inline(always))]
    fn retreat<const AXES: usize>(
        self,
        [weights, by_weights, by_autocovariances]: [&mut [L]; 3],
        by: &Products<L>,
        reflection: L,
    ) -> Option<L> {
        let (length, mut sums) = (weights.len(), [L::zero(); 2]);
        let scale = L::one() / ((L::one() - reflection) * (L::one() + reflection));
        let mut read = inlined!(|weights: &[L], by_weights: &[L], index: usize| {
            let weight = *weights.get(index)?;
            *by_autocovariances.get_mut(index)? += by.autocovariances * weight;
            Some((
                weight,
                *by_weights.get(index)? + by.at::<AXES>(self.autocovariances, &self.values, index)?,
            ))
        });
        for early in 0..length / 2 {
            let late = length - 1 - early;
            let ((one, by_one), (other, by_other)) =
                (read(weights, by_weights, early)?, read(weights, by_weights, late)?);
            let (one, other) = ((one + reflection * other) * scale, (other + reflection * one) * scale);
            sums = [sums[0] + by_one * other, sums[1] + by_other * one];
            (*weights.get_mut(early)?, *by_weights.get_mut(early)?) = (one, by_one - reflection * by_other);
            (*weights.get_mut(late)?, *by_weights.get_mut(late)?) = (other, by_other - reflection * by_one);
        }
        if length % 2 == 1 {
            let (middle, by_middle) = read(weights, by_weights, length / 2)?;
            let middle = (middle + reflection * middle) * scale;
            sums[0] += by_middle * middle;
            (*weights.get_mut(length / 2)?, *by_weights.get_mut(length / 2)?) =
                (middle, by_middle - reflection * by_middle);
        }
        Some(sums[0] + sums[1])
    }
}

/// The derivatives by a filter's products: with the autocovariances, with ones, and with each axis.
struct Products<L> {
    autocovariances: L,
    ones: L,
    axes: [L; 3],
}

impl<L: Lanes> Products<L> {
    /// What they add to the derivative by one weight.
    #[cfg_attr(optimised, inline(always))]
    fn at<const AXES: usize>(
        &self,
        autocovariances: &[L],
        values: &[&[L::Real]; 3],
        index: usize,
    ) -> Option<L> {
        let mut sum = self.ones + self.autocovariances * *autocovariances.get(index)?;
        for (&by, values) in self.axes.iter().zip(values).take(AXES) {
            sum += by * L::splat(*values.get(index)?);
        }
        Some(sum)
    }
}

#[inline(never)]
pub(in crate::track) fn evaluate<L: Lanes>(
    batch: Tracks<'_, L::Real>,
    law: &Law<'_, L>,
    sums: &mut Sums<L>,
    mut state: &mut [L],
    work: &mut [L],
) -> Option<()> {
    L::vectorize(inlined!(|| {
        let (track, autocovariances) = ({ batch }.next_track()?, law.layout.parts(law.table)?.1);
        let ((values, means), gaps, axes) = (padded(&track, law), track.marks.len(), law.axes.len());
        let storage = state.split_off_mut(..track.length)?;
        let mut equations = state.split_off_mut(..System::<L>::room(gaps, axes))?;
        let (mut records, zero) = (state.as_chunks_mut::<RECORD>().0.iter_mut(), L::zero());
        equations.fill(zero);
        let (mut variance, mut product, mut weight_sum) =
            (autocovariances.first().copied().unwrap_or(zero), zero, L::one());
        let (mut determinant, mut squares, mut least, mut precision) = (Product::new(), zero, L::one(), zero);
        for step in 0..track.length {
            let (filter, reflection) = (storage.get_mut(track.length - 1 - step..)?, product * precision);
            let mut products = [zero; 4];
            if let [first, weights @ .., _] = filter {
                let inner = Inner::new(autocovariances, values, weights.len())?;
                products = match axes {
                    1 => inner.advance::<1>(weights, reflection),
                    2 => inner.advance::<2>(weights, reflection),
                    _ => inner.advance::<3>(weights, reflection),
                }?;
                *first = -reflection;
                products[0] -= reflection * *autocovariances.get(1)?;
            }
            *filter.last_mut()? = L::one();
            product = products[0] + autocovariances.get(step + 1).copied().unwrap_or(zero);
            variance *= (L::one() - reflection) * (L::one() + reflection);
            (precision, least, weight_sum) =
                (L::one() / variance, variance.min(least), weight_sum * (L::one() - reflection));
            determinant.times(variance);

            let (mut errors, effects) = (
                [zero; 3],
                gap_effects(&track, law.layout.positions, filter.as_chunks::<1>().0, work.as_chunks_mut().0)?,
            );
            for (place, error) in errors.iter_mut().enumerate().take(axes) {
                let ends =
                    L::splat(*values[place].get(step)?) - reflection * L::splat(*values[place].first()?);
                *error = products[1 + place] + (ends - weight_sum * means[place]);
                squares += *error * *error * precision;
                add_scaled(equations.get_mut(place * gaps..)?, *error * precision, effects.as_flattened());
            }
            if let Some(record) = records.next() {
                *record = [reflection, precision, weight_sum, errors[0], errors[1], errors[2]];
            }
        }
        let [log_determinant, explained] = if gaps == 0 {
            [determinant.ln(), zero]
        } else {
            trench::write(batch, law, anchor, Filter::whole(storage, precision), equations, work)?;
            System::split_off(&mut equations, gaps, axes)?.eliminate(determinant, work.as_chunks_mut().0)?
        };
        *sums = [L::select(zero.below(least), log_determinant, L::splat(L::Real::NAN)), squares - explained];
        Some(())
    }))
}

#[inline(never)]
pub(in crate::track) fn pull_back<L: Lanes>(
    batch: Tracks<'_, L::Real>,
    law: &Law<'_, L>,
    adjoint: Adjoint<'_, L>,
    mut state: &mut [L],
    mut work: &mut [L],
) -> Option<()> {
    L::vectorize(inlined!(|| {
        let (track, weight, zero) = ({ batch }.next_track()?, *adjoint.weights.first()?, L::zero());
        let (autocovariances, by_autocovariances) =
            (law.layout.parts(law.table)?.1, law.layout.parts_mut(adjoint.table)?.1);
        let ((values, means), gaps, axes) = (padded(&track, law), track.marks.len(), law.axes.len());
        let (mut filter, mut by_filter) =
            (state.split_off_mut(..track.length)?, work.split_off_mut(..track.length)?);
        let equations = state.split_off_mut(..System::<L>::room(gaps, axes))?;
        let (records, count) =
            (state.as_chunks::<RECORD>().0.get(..track.length)?, L::splat(L::Real::from_count(axes)));
        let (mut by_variance, mut mirrored, mut next_reflection) = (zero, zero, zero);
        by_filter.fill(zero);
        if gaps > 0 {
            let (panel, product) = work.as_chunks_mut().0.split_at_mut_checked(gaps)?;
            System::split_off(&mut &mut *equations, gaps, axes)?.invert(-weight * count, panel, product)?;
            by_variance = trench::pull_back(
                batch,
                law,
                anchor,
                Filter::whole(filter, records.last()?[1]),
                by_filter,
                equations,
                work,
            )?;
        }

        for (step, &[reflection, precision, weight_sum, ref errors @ ..]) in records.iter().enumerate().rev()
        {
            let by_product = pull_back_reflection(next_reflection, precision, mirrored, &mut by_variance);
            let mut by = Products { autocovariances: by_product, ones: zero, axes: [zero; 3] };
            let (effects, by_effects) = work.split_at_mut_checked(gaps)?;
            let effects = gap_effects(
                &track,
                law.layout.positions,
                filter.as_chunks::<1>().0,
                effects.as_chunks_mut().0,
            )?
            .as_flattened();
            let (by_effects, mut twice) = (by_effects.get_mut(..effects.len())?, -count * precision);
            by_effects.fill(zero);
            for (place, axis) in (0..3).zip(law.axes.clone()) {
                let shifts = equations.get(place * gaps..)?;
                let pull = (errors[place] - dot(effects, shifts)) * precision;
                add_scaled(by_effects, weight * pull, shifts);
                *adjoint.means.get_mut(axis)? += weight * pull * weight_sum;
                (by.axes[place], by.ones, twice) =
                    (-weight * pull, by.ones + weight * pull * means[place], twice + pull * pull);
            }
            pull_back_gap_effects(
                &track,
                law.layout.positions,
                by_effects.as_chunks::<1>().0,
                by_filter.as_chunks_mut().0,
            )?;
            by_variance += L::of(0.5) * weight * twice;

            // The last weight is always 1, and the first is what the step has added.
            if let Some(last) = by_autocovariances.get_mut(step + 1) {
                *last += by_product;
            }
            let (Some(&mut first), Some(&mut by_first)) =
                (filter.split_off_first_mut(), by_filter.split_off_first_mut())
            else {
                break;
            };
            let Some(length) = step.checked_sub(1) else { break };
            *by_autocovariances.get_mut(1)? += by_product * first;
            let inner = Inner::new(autocovariances, values, length)?;
            let all = [
                filter.get_mut(..length)?,
                by_filter.get_mut(..length)?,
                by_autocovariances.get_mut(2..)?.get_mut(..length)?,
            ];
            let of_inner = match axes {
                1 => inner.retreat::<1>(all, &by, reflection),
                2 => inner.retreat::<2>(all, &by, reflection),
                _ => inner.retreat::<3>(all, &by, reflection),
            }?;
            (mirrored, next_reflection) =
                (of_inner + (by_first + by.at::<3>(autocovariances.get(1..)?, &values, 0)?), reflection);
        }
        if let Some(variance) = by_autocovariances.first_mut() {
            *variance += by_variance;
        }
        Some(())
    }))
}
