//! Complete, noise-free Brownian motion, from sufficient statistics.
//!
//! Felsenstein's independent contrasts do not depend on the parameters. A block is kept as the sum
//! of the log variances of its contrasts, the estimate of the root with its variance, and the
//! scatter of the contrasts: one sum of squares a column, or for correlated columns a triangle
//! whose rows have the pivot 1 and carry their weights on the diagonal.

use super::Evaluation;
use crate::bffg::{Blend, LN_TWO_PI};
use crate::math::slices::{Square, at, copy, dot, part, part_mut, put};
use crate::math::{Lanes, Product, Real};
use crate::model::gaussian::data::{BlockData, Rows};
use crate::model::gaussian::{RootKind, TraitData, TraitModel};
use crate::tree::{Branch, Merge, Prune};
use crate::{Arena, Error, Result};

pub(super) fn is_correlated(model: &TraitModel) -> bool {
    cfg!(feature = "dim-2") && model.is_correlated()
}

fn statistics_length(model: &TraitModel, columns: usize) -> usize {
    2 + columns + if is_correlated(model) { columns * columns } else { columns }
}

/// The statistics, and the working storage that finds them.
pub(in crate::model::gaussian) fn room<T: Real>(
    model: &TraitModel,
    data: &TraitData<'_, T>,
    slots: usize,
) -> usize {
    let statistics: usize =
        data.blocks.iter().map(|block| statistics_length(model, block.columns.into())).sum();
    statistics + (slots + 2) * (usize::from(model.columns) + 1)
}

pub(super) fn scratch(model: &TraitModel) -> Option<usize> {
    let columns = usize::from(model.columns);
    if model.is_correlated() { is_correlated(model).then_some(columns * (columns + 1)) } else { Some(0) }
}

/// The statistics of every block in turn.
pub(in crate::model::gaussian) fn reduce<'a, T: Real>(
    model: &TraitModel,
    mut data: TraitData<'_, T>,
    arena: &mut Arena<'a, T>,
) -> Result<&'a [T]> {
    let (slots, width) = (Merge::slots(data.merges), usize::from(model.columns) + 1);
    let mut storage = Arena::new(arena.take(room(model, &data, slots))?);
    let (sides, slots) = (storage.take(2 * width)?, storage.take(slots * width)?);
    let all = storage.rest();
    all.fill(T::zero());
    let mut unwritten = Arena::new(&mut *all);
    while let Some(block) = data.next_block(0) {
        let (summary, scatter) =
            (unwritten.take(2 + block.columns)?, statistics_length(model, block.columns));
        let mut reducer = Reducer {
            rows: block.rows,
            width: block.columns + 1,
            sides,
            turn: false,
            slots,
            variances: Product::new(),
            scatter: unwritten.take(scatter - summary.len())?,
            correlated: is_correlated(model),
        };
        let top = block.plan.prune(&mut reducer).ok_or(Error::CorruptJob)?;
        let top = part(reducer.sides, top, reducer.width);
        if model.root_kind != RootKind::Flat {
            reducer.variances.times(at(top, 0));
        }
        put(summary, 0, reducer.variances.ln());
        copy(part_mut(summary, 1, top.len()), top);
    }
    Ok(all)
}

/// Prunes at a rate of 1. A message is a variance and a mean for each column.
struct Reducer<'a, T: Real> {
    rows: Rows<'a, T>,
    width: usize,
    /// The two messages of a merge.
    sides: &'a mut [T],
    turn: bool,
    slots: &'a mut [T],
    variances: Product<T>,
    scatter: &'a mut [T],
    correlated: bool,
}

impl<T: Real> Reducer<'_, T> {
    /// Makes the message of `slot`, or else of an observation, the next side. Returns its start.
    fn pull_back(&mut self, slot: Option<usize>, branch: Branch<T>) -> Option<usize> {
        let start = usize::from(self.turn) * self.width;
        self.turn = !self.turn;
        let (&variance, means) = match slot {
            Some(slot) => self.slots.get(slot * self.width..(slot + 1) * self.width)?.split_first()?,
            None => (&T::zero(), self.rows.values()?),
        };
        put(self.sides, start, variance + branch.length);
        copy(part_mut(self.sides, start + 1, means.len()), means);
        Some(start)
    }
}

impl<T: Real> Prune<T> for Reducer<'_, T> {
    type Message = usize;

    fn observation(&mut self, branch: Branch<T>) -> Option<usize> {
        self.pull_back(None, branch)
    }

    fn subtree(&mut self, slot: usize, branch: Branch<T>) -> Option<usize> {
        self.pull_back(Some(slot), branch)
    }

    fn merge(&mut self, _: usize, _: usize, slot: usize) -> Option<()> {
        let (left, right) = self.sides.split_at_mut_checked(self.width)?;
        let (variance, means) = part_mut(self.slots, slot * self.width, self.width).split_first_mut()?;
        let blend = Blend::new(at(left, 0), at(right, 0));
        *variance = blend.variance;
        self.variances.times(blend.total);
        let contrasts = right.get_mut(1..self.width)?;
        for ((mean, contrast), &left) in means.iter_mut().zip(contrasts.iter_mut()).zip(left.get(1..)?) {
            *contrast -= left;
            *mean = left + blend.gain * *contrast;
        }
        if cfg!(feature = "dim-2") && self.correlated {
            rotate_in(&mut Square::new(self.scatter, contrasts.len()), contrasts, blend.precision);
        } else {
            for (sum, &contrast) in self.scatter.iter_mut().zip(&*contrasts) {
                *sum += contrast * contrast * blend.precision;
            }
        }
        Some(())
    }
}

/// Gentleman's rotations, which keep the digits that a scatter matrix of nearly collinear traits
/// would lose.
fn rotate_in<T: Real>(triangle: &mut Square<'_, T>, row: &mut [T], mut weight: T) {
    for i in 0..row.len() {
        let (pivot, before) = (at(row, i), triangle.get(i, i));
        let after = before + weight * pivot * pivot;
        if after == T::zero() {
            continue;
        }
        let (keep, gain) = (before / after, weight * pivot / after);
        triangle.set(i, i, after);
        weight *= keep;
        for (kept, new) in triangle.row_mut(i).iter_mut().zip(row.iter_mut()).skip(i + 1) {
            (*kept, *new) = (keep * *kept + gain * *new, *new - pivot * *kept);
        }
    }
}

#[inline(never)]
pub(super) fn evaluate<L: Lanes>(evaluation: Evaluation<'_, L>, statistics: &mut &[L::Real]) -> Option<L> {
    let statistics = Statistics::take(evaluation.model, evaluation.block, statistics)?;
    L::vectorize(inlined!(|| statistics.log_likelihood(evaluation, |_, _, _| {})))
}

/// Those of one block.
#[derive(Clone, Copy)]
pub(super) struct Statistics<'a, T> {
    log_variances: T,
    /// 0 for a flat root.
    pub(super) root_precision: T,
    /// The number of contrasts. A flat root takes up one observation.
    pub(super) rows: T,
    pub(super) means: &'a [T],
    pub(super) scatter: &'a [T],
}

impl<'a, T: Real> Statistics<'a, T> {
    /// Takes them off the front of `all`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn take(model: &TraitModel, block: &BlockData<'_, T>, all: &mut &'a [T]) -> Option<Self> {
        let (&[log_variances, root_variance], rest) =
            all.split_off(..statistics_length(model, block.columns))?.split_first_chunk()?;
        let ((means, scatter), flat) =
            (rest.split_at_checked(block.columns)?, model.root_kind == RootKind::Flat);
        let root_precision = if flat { T::zero() } else { T::one() / root_variance };
        let rows = T::from_count(block.plan.merges.len() + usize::from(!flat));
        Some(Self { log_variances, root_precision, rows, means, scatter })
    }

    /// For correlated columns, `visit` sees the Cholesky factor of `sigma2`, which stays in the scratch, with the
    /// root's whitened error, and then with each whitened row of the scatter and its weight.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn log_likelihood<L: Lanes<Real = T>>(
        self,
        Evaluation { model, block, values, scratch, .. }: Evaluation<'_, L>,
        mut visit: impl FnMut(&Square<'_, L>, &mut [L], Option<L>),
    ) -> Option<L> {
        let (Self { rows, means, scatter, .. }, root_precision) = (self, L::splat(self.root_precision));
        let (columns, rate, root) = (block.columns, model.rate(), model.root());
        let (mut determinant, mut squares) = (Product::new(), L::zero());
        if is_correlated(model) {
            let (vector, factor) = scratch.split_at_mut_checked(columns)?;
            let mut factor = Square::new(factor, columns);
            for i in 0..columns {
                for j in 0..=i {
                    factor.set(i, j, rate.element(values, i, j));
                }
                put(vector, i, L::splat(at(means, i)) - root.of_column(values, i));
            }
            factor.cholesky();
            factor.solve_lower(vector);
            squares = dot(vector, vector) * root_precision;
            visit(&factor, vector, None);
            for i in 0..columns {
                determinant.times(factor.get(i, i) * factor.get(i, i));
                for (j, element) in vector.iter_mut().enumerate() {
                    *element = if j == i { L::one() } else { L::splat(at(scatter, i * columns + j)) };
                }
                factor.solve_lower(vector);
                let weight = L::splat(at(scatter, i * columns + i));
                squares += dot(vector, vector) * weight;
                visit(&factor, vector, Some(weight));
            }
        } else {
            for (offset, (&mean, &scatter)) in means.iter().zip(scatter).enumerate() {
                let rate = rate.of_column(values, block.first_column + offset);
                let error = L::splat(mean) - root.of_column(values, block.first_column + offset);
                determinant.times(rate);
                squares += (L::splat(scatter) + error * error * root_precision) / rate;
                squares = L::select(rate.below(L::zero()), L::splat(L::Real::NAN), squares);
            }
        }
        let constant = T::from_count(columns) * (self.log_variances + rows * T::of(LN_TWO_PI));
        Some(L::of(-0.5) * (L::splat(constant) + L::splat(rows) * determinant.ln() + squares))
    }
}
