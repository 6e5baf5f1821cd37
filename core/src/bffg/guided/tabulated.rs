//! Guiding of one coordinate by a Markov chain on a grid of states.
//!
//! Its messages are tables, so they know of all wells and of where the noise is small, as no normal message can. A step
//! is given the mean and the variance that it has under them. The weights are exact however coarse the grid is.

use nalgebra::Vector1;

use super::grid::EdgeGrid;
use super::kernel::{is_finite, or_zero};
use super::{EdgeDraw, GuidedTree, Kernel, Layout, Observations, Passes, Root, Step, TimeGrid};
use crate::bffg::Evidence;
use crate::bffg::evidence::LN_TWO_PI;
use crate::math::slices::{at, copy, part, part_mut, put, scale};
use crate::math::{Lanes, Real, exp_and_growth, ln, moderate_exp_and_growth};

/// No step of the chain goes more standard deviations than this.
const FURTHEST: f64 = 5.5;
/// Its standard deviation is at least this share of the distance between states, or their sums would be far off.
const SHORTEST: f64 = 0.7;
/// A table leaves a step at least this share of its variance. With less, its weight could have no variance.
const NARROWEST: f64 = 0.5;
/// Steps whose lengths differ by less than this share have the same chances.
const ALIKE: f64 = 1e-3;

/// A [`GuidedTree`] with this auxiliary. Its process has no bounds and each of its edges has a step. Its root is
/// known, or flat and observed.
#[derive(Clone, Copy, Debug)]
pub struct Tabulated<'a, L: Lanes, K, O> {
    /// The process and its data.
    pub tree: GuidedTree<L, K, O, 1>,
    /// At least four, rising. They should be about a step's standard deviation apart.
    pub states: &'a [L::Real],
    /// Whether steps of one length are the same at all times.
    pub is_homogeneous: bool,
}

impl Layout {
    /// That of a [`Tabulated`] with so many `states`. A message has one more number: what its edge has left out.
    pub const fn tabulated(states: usize) -> Self {
        Self { state: 1, message: states + 1, scratch: states * (states + Row::<f32>::HEAD) }
    }
}

/// A step from one state of the grid.
struct Row<'a, L> {
    mean: L,
    variance: L,
    /// The first state that it can reach in any lane, and the chances from there on.
    first: usize,
    chances: &'a [L],
}

impl<'a, L: Lanes> Row<'a, L> {
    const HEAD: usize = 4;

    #[cfg_attr(vectorised, inline(always))]
    fn of(matrix: &'a [L], states: usize, from: usize) -> Self {
        let own = part(matrix, from * (states + Self::HEAD), states + Self::HEAD);
        let [first, count] = [2, 3].map(inlined!(|place| at(own, place).lane(0).to_count()));
        Self { mean: at(own, 0), variance: at(own, 1), first, chances: part(own, Self::HEAD, count) }
    }
}

/// A normal step, given a normal reading of its end with this value and variance: its mean and its variance. The
/// reading's own density goes into `evidence`.
#[cfg_attr(vectorised, inline(always))]
fn condition<L: Lanes>(
    (mean, variance): (L, L),
    (value, error): (L, L),
    evidence: &mut Evidence<L>,
) -> (L, L) {
    let (total, residual) = (variance + error, value - mean);
    evidence.add(total, residual * (residual / total));
    (value - residual * (error / total), variance * (error / total))
}

/// No entry of a table is less. It is far above the subnormal numbers, which are very slow.
#[cfg_attr(vectorised, inline(always))]
fn floor<L: Lanes>() -> L {
    L::of(if size_of::<L::Real>() > 4 { 1e-150 } else { 1e-15 })
}

/// Turns the logarithms in `table` into entries of which the greatest is 1. Returns the logarithm that this leaves out.
#[cfg_attr(vectorised, inline(always))]
fn exponentiate<L: Lanes>(table: &mut [L]) -> L {
    let (least, mut top) = (ln(floor::<L>()), L::splat(-L::Real::INFINITY));
    for own in &mut *table {
        *own = L::select(is_finite(*own), *own, L::splat(-L::Real::INFINITY));
        top = top.max(*own);
    }
    for own in table {
        *own = exp_and_growth((*own - or_zero(top)).max(least)).0;
    }
    or_zero(top)
}

impl<L: Lanes, K: Kernel<L, 1>, O: Observations<L, 1>> Tabulated<'_, L, K, O> {
    #[cfg_attr(vectorised, inline(always))]
    fn table<'m>(&self, messages: &'m [L], slot: usize) -> &'m [L] {
        part(messages, slot * (self.states.len() + 1), self.states.len() + 1)
    }

    /// Shows `visit` each state that a normal step with this `mean` and `sd` can reach in some lane: its place, its distance
    /// in standard deviations, and its chance up to a factor. A step always finds some, though it is too short for the
    /// grid or leaves it. Returns the standard deviation that it was given for that.
    #[cfg_attr(vectorised, inline(always))]
    fn each_near(&self, mean: L, sd: L, mut visit: impl FnMut(usize, L, L)) -> L {
        let (states, last) = (self.states, self.states.len().saturating_sub(1));
        let centre = or_zero(mean).max(L::splat(at(states, 0))).min(L::splat(at(states, last)));
        let (mut first, mut end, mut spacing) = (last, 0, centre);
        for lane in 0..L::WIDTH {
            let above = states.partition_point(|&own| own <= centre.lane(lane)).min(last).max(1);
            spacing.set_lane(lane, at(states, above) - at(states, above - 1));
            (first, end) = (first.min(above), end.max(above));
        }
        let sd = or_zero(sd).max(L::of(SHORTEST) * spacing);
        let precision = L::one() / sd;
        let distance = inlined!(|place: usize| (L::splat(at(states, place)) - centre) * precision);
        while first > 0 && L::any(L::of(-FURTHEST).at_most(distance(first - 1))) {
            first -= 1;
        }
        while end <= last && L::any(distance(end).at_most(L::of(FURTHEST))) {
            end += 1;
        }
        for place in first..end {
            let (own, width) =
                (distance(place), at(states, (place + 1).min(last)) - at(states, place.saturating_sub(1)));
            let density =
                moderate_exp_and_growth(L::of(-0.5) * (own * own).min(L::of(FURTHEST * FURTHEST))).0;
            visit(
                place,
                own,
                L::select(own.abs().at_most(L::of(FURTHEST)), density * L::splat(width), L::zero()),
            );
        }
        sd
    }

    /// The logarithm of the mean of a `table` under such a step. Then the slope and minus the second derivative of the
    /// logarithm of a normal message that would give the step the same mean and variance.
    #[inline(never)]
    fn fit(&self, table: &[L], mean: L, sd: L) -> [L; 3] {
        L::vectorize(inlined!(|| {
            let (mut total, mut sums) = (L::zero(), [L::zero(); 3]);
            let sd = self.each_near(
                mean,
                sd,
                inlined!(|place, distance: L, chance: L| {
                    let mass = chance * at(table, place);
                    total += chance;
                    sums =
                        [sums[0] + mass, sums[1] + mass * distance, sums[2] + mass * (distance * distance)];
                }),
            );
            let (shift, square) = (sums[1] / sums[0], sums[2] / sums[0]);
            let precision = L::one() / (square - shift * shift).max(L::of(NARROWEST));
            [ln(sums[0] / total), shift * precision / sd, (precision - L::one()) / (sd * sd)]
        }))
    }

    /// The value and the variance of the normal data at `node`.
    #[cfg_attr(vectorised, inline(always))]
    fn reading(&self, node: usize, evidence: &mut Evidence<L>) -> Option<(L, L)> {
        let data = &self.tree.data;
        // A message that only stands for the density is not needed.
        if data.stand_in(node, None).is_none() && data.log_density(node, &Vector1::new(L::zero())).is_some() {
            return None;
        }
        let message = data.message(node, evidence);
        message.row(0).map(inlined!(|row: &crate::bffg::message::Row<L, 1, 1>| (row.values[0], row.variance)))
    }

    /// Writes the [`Row`]s of one `step`.
    #[cfg_attr(vectorised, inline(always))]
    fn write_rows(&self, matrix: &mut [L], step: Step<L::Real>) {
        let count = self.states.len();
        for (from, &state) in self.states.iter().enumerate() {
            let (mean, factor) = self.tree.kernel.mean_and_factor(&Vector1::new(L::splat(state)), step);
            let row = part_mut(matrix, from * (count + Row::<L>::HEAD), count + Row::<L>::HEAD);
            let (mut end, mut reached, mut total) = (0, 0, L::zero());
            self.each_near(
                mean[0],
                factor[0].abs(),
                inlined!(|place, _, chance| {
                    put(row, Row::<L>::HEAD + reached, chance);
                    (end, reached, total) = (place + 1, reached + 1, total + chance);
                }),
            );
            let [first, length] =
                [end - reached, reached].map(inlined!(|own| L::splat(L::Real::from_count(own))));
            copy(row, &[mean[0], factor[0] * factor[0], first, length]);
            scale(
                part_mut(row, Row::<L>::HEAD, reached),
                L::select(is_finite(mean[0] + factor[0]), L::one() / total, L::zero()),
            );
        }
    }

    /// Writes the `table` of the data at and below `node`, but for its normal reading. Returns what that leaves out.
    #[cfg_attr(vectorised, inline(always))]
    fn fuse(&self, grid: &TimeGrid<'_, L::Real>, node: usize, messages: &mut [L]) -> L {
        let (count, slot) = (self.states.len(), grid.slot(node + 1) - 1);
        for (place, &state) in self.states.iter().enumerate() {
            let mut sum =
                self.tree.data.log_density(node, &Vector1::new(L::splat(state))).unwrap_or(L::zero());
            for child in grid.children(node) {
                sum += ln(at(self.table(messages, grid.slot(child)), place));
            }
            put(messages, slot * (count + 1) + place, sum);
        }
        exponentiate(part_mut(messages, slot * (count + 1), count))
    }

    /// Writes the tables above the steps of an edge. Returns what they leave out.
    #[cfg_attr(vectorised, inline(always))]
    fn pull_back(
        &self,
        edge_grid: &EdgeGrid<L::Real>,
        mut reading: Option<(L, L)>,
        messages: &mut [L],
        matrix: &[L],
    ) -> L {
        let (count, mut left_out) = (self.states.len(), L::zero());
        for index in (0..edge_grid.steps).rev() {
            let both = part_mut(messages, (edge_grid.slot + index) * (count + 1), 2 * (count + 1));
            let (above, below) = both.split_at_mut_checked(count + 1).unwrap_or_default();
            let above = part_mut(above, 0, count);
            // A reading may be far sharper than the grid, so it is taken as the normal message that it is.
            let Some((value, error)) = reading.take() else {
                for (from, own) in above.iter_mut().enumerate() {
                    let (Row { first, chances, .. }, mut sum) = (Row::of(matrix, count, from), L::zero());
                    for (&chance, &entry) in chances.iter().zip(part(below, first, chances.len())) {
                        sum += chance * entry;
                    }
                    *own = sum.max(floor());
                }
                continue;
            };
            let (mut end, mut there) = (L::splat(L::Real::NAN), L::zero());
            for (from, own) in above.iter_mut().enumerate() {
                let Row { mean, variance, .. } = Row::of(matrix, count, from);
                let (total, residual) = (variance + error, value - mean);
                let centre = value - residual * (error / total);
                if centre != end {
                    (end, there) = (centre, self.fit(below, centre, L::zero())[0]);
                }
                *own = there - L::of(0.5) * (L::of(LN_TWO_PI) + ln(total) + residual * (residual / total));
            }
            left_out = exponentiate(above);
        }
        left_out
    }

    /// The end of a step with this mean and variance, which a `table` guides. The ratio of its two densities goes into `weight`.
    #[cfg_attr(vectorised, inline(always))]
    fn steer(
        &self,
        (mean, variance): (L, L),
        table: &[L],
        innovation: L,
        weight: &mut [Evidence<L>; 2],
    ) -> L {
        let sd = variance.sqrt();
        let [_, slope, curvature] = self.fit(table, mean, sd);
        let narrowing = L::one() + variance * curvature;
        let normal = sd * slope / narrowing + innovation / narrowing.sqrt();
        weight[0].add(narrowing, normal * normal);
        weight[1].add(L::one(), innovation * innovation);
        mean + sd * normal
    }
}

impl<L: Lanes, K: Kernel<L, 1>, O: Observations<L, 1>> Passes<L> for Tabulated<'_, L, K, O> {
    fn filter(&self, grid: &TimeGrid<'_, L::Real>, _: &[L::Real], _: bool, messages: &mut [L]) -> L {
        L::vectorize(inlined!(|| {
            let count = self.states.len();
            let (messages, matrix) =
                messages.split_at_mut_checked(grid.extent().messages() * (count + 1)).unwrap_or_default();
            let (mut evidence, mut total, mut length) = (Evidence::new(), L::zero(), L::Real::NAN);
            for node in (0..grid.tree().nodes()).rev() {
                let (edge_grid, reading) = (grid.edge_grid(node), self.reading(node, &mut evidence));
                let middle = edge_grid.step(edge_grid.steps / 2);
                if edge_grid.steps > 0
                    && !(self.is_homogeneous && (middle.length - length).abs() < L::Real::of(ALIKE) * length)
                {
                    self.write_rows(matrix, middle);
                    length = middle.length;
                }
                let left_out =
                    self.fuse(grid, node, messages) + self.pull_back(&edge_grid, reading, messages, matrix);
                put(messages, edge_grid.slot * (count + 1) + count, left_out);
                total += left_out;
            }
            total + evidence.log_density()
        }))
    }

    fn descend(&self, grid: &TimeGrid<'_, L::Real>, mut draw: EdgeDraw<'_, L>) -> L {
        L::vectorize(inlined!(|| {
            let (node, edge_grid, mut state) = (draw.node, grid.edge_grid(draw.node), at(draw.state, 0));
            let (top, reading) =
                (self.table(draw.messages, edge_grid.slot), self.reading(node, &mut Evidence::new()));
            let (mut weight, mut others) = ([Evidence::new(); 2], -at(top, self.states.len()));
            match (node, &self.tree.root, reading) {
                (0, Root::Known(value), _) => {
                    state = value[0];
                    if let Some(reading) = reading {
                        condition((state, L::zero()), reading, &mut weight[0]);
                    }
                }
                (0, Root::Flat, Some(reading)) => {
                    state = self.steer(reading, top, at(draw.innovations, 0), &mut weight)
                }
                (0, ..) => state = L::splat(L::Real::NAN),
                _ => others -= self.fit(top, state, L::zero())[0],
            }
            for index in 0..edge_grid.steps {
                let (mean, factor) =
                    self.tree.kernel.mean_and_factor(&Vector1::new(state), edge_grid.step(index));
                let mut step = (mean[0], factor[0] * factor[0]);
                if let (true, Some(reading)) = (index + 1 == edge_grid.steps, reading) {
                    step = condition(step, reading, &mut weight[0]);
                }
                state = self.steer(
                    step,
                    self.table(draw.messages, edge_grid.slot + index + 1),
                    at(draw.innovations, index),
                    &mut weight,
                );
                if let Some(visit) = &mut draw.visit {
                    visit(&[state]);
                }
            }
            for child in grid.children(node) {
                others += self.fit(self.table(draw.messages, grid.slot(child)), state, L::zero())[0];
            }
            if let Some(own) = self.tree.data.log_density(node, &Vector1::new(state)) {
                others += L::select(is_finite(own), own, L::splat(-L::Real::INFINITY));
            }
            put(draw.state, 0, state);
            weight[0].log_ratio(&weight[1]) + others + L::zero() * state
        }))
    }
}
