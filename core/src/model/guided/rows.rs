//! The rows of data at one parameter point, as observations of their nodes.

use core::cell::Cell;
use core::ops::Range;

use nalgebra::SMatrix;

use super::GuidedData;
use super::formulas::{Density, MOST_STATES, Machine};
use crate::bffg::guided::{Observations, Reference, StandIn};
use crate::bffg::{Evidence, Message, Transition};
use crate::math::slices::{at, part};
use crate::math::small::At;
use crate::math::{Lanes, Real, ln, normal_probability, small};
use crate::model::gaussian::GaussianObservation;
use crate::model::{Shape, Span};

/// An interval's edges are blurred by this share of the paths' spread before it gets a stand-in. For a half-line,
/// that is then close to the one which matches moments.
const BLUR: f64 = 0.5;

pub(super) struct Rows<'a, L: Lanes> {
    data: &'a GuidedData<'a, L::Real>,
    values: &'a [L],
    /// The coefficients of the predictors follow it.
    noise: Span,
    predictors: usize,
    densities: Densities<'a, L>,
    /// The node that was last asked for, and its first row and its end. Passes ask in order.
    cursor: Cell<[usize; 3]>,
}

/// How the rows depend on the state, besides normally.
#[derive(Clone, Copy)]
pub(super) enum Densities<'a, L: Lanes> {
    None,
    /// Further columns have densities in formulas of the whole state.
    OfState(&'a Machine<'a, L>),
    /// Each column has one in its own coordinate, plus the regression.
    OfColumns(&'a Machine<'a, L>),
    /// The one column says between which of minus infinity, 0, these cuts and infinity that sum lies.
    Threshold(&'a [L]),
}

impl<'a, L: Lanes> Rows<'a, L> {
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn new(
        data: &'a GuidedData<'a, L::Real>,
        values: &'a [L],
        noise: Span,
        predictors: usize,
    ) -> Self {
        Self {
            data,
            values,
            noise,
            predictors,
            densities: Densities::None,
            cursor: Cell::new([usize::MAX, 0, 0]),
        }
    }

    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn with(self, densities: Densities<'a, L>) -> Self {
        Self { densities, ..self }
    }

    #[cfg_attr(vectorised, inline(always))]
    fn of(&self, node: usize) -> Range<usize> {
        if self.cursor.get()[0] != node {
            self.cursor.set(find_rows(self.data.nodes, node, self.cursor.get()));
        }
        self.cursor.get()[1]..self.cursor.get()[2]
    }

    fn is_response(&self) -> bool {
        matches!(self.densities, Densities::OfColumns(_) | Densities::Threshold(_))
    }

    /// The normal message of the columns of some `rows`.
    #[inline(never)]
    fn normal<const D: usize, const C: usize>(
        &self,
        rows: Range<usize>,
        evidence: &mut Evidence<L>,
    ) -> Message<L, D, C> {
        L::vectorize(inlined!(|| {
            let Self { data, values, noise, predictors, .. } = *self;
            let observation = GaussianObservation::new(values, noise, 0..noise.columns, predictors);
            let (width, correlated) = (noise.columns + predictors, noise.shape == Shape::Symmetric);
            let (mut all, first) = (Message::unknown(), rows.start);
            for row in rows {
                let (cells, mut own) = (part(data.values, row * width, width), Message::unknown());
                let errors = data.errors.get(row * noise.columns..).unwrap_or_default();
                let errors = if self.is_on_bound(row) { &[-at(errors, 0)] } else { errors };
                observation.read(&mut own, [cells, errors], &small::zeros(), !correlated);
                if correlated && C == 1 {
                    own.pull_back(&Transition::noise(observation.covariance()));
                }
                if row == first { all = own } else { all.fuse(&own, evidence) }
            }
            all
        }))
    }

    #[cfg_attr(vectorised, inline(always))]
    fn is_on_bound(&self, row: usize) -> bool {
        self.noise.columns == 1 && self.data.errors.get(row).is_some_and(|&error| error < L::Real::zero())
    }

    /// What the regression adds to one `column` in a `row`.
    #[cfg_attr(vectorised, inline(always))]
    fn regression(&self, row: usize, column: usize) -> L {
        let (columns, mut sum) = (self.noise.columns, L::zero());
        let design = part(self.data.values, row * (columns + self.predictors) + columns, self.predictors);
        for (index, &predictor) in design.iter().enumerate() {
            sum += at(self.values, self.noise.end() + index * columns + column) * L::splat(predictor);
        }
        sum
    }

    /// Shows `visit` each density that has a value at `node`, as a function of the state.
    #[cfg_attr(vectorised, inline(always))]
    fn each_density<const D: usize, const C: usize>(
        &self,
        node: usize,
        mut visit: impl FnMut(Density, &dyn Fn(&SMatrix<L, D, C>) -> L),
    ) {
        let (Densities::OfState(machine) | Densities::OfColumns(machine)) = self.densities else { return };
        let (rows, width, mut first) = (self.of(node), machine.formulas.row_inputs(), 0);
        for (column, &density) in machine.formulas.densities.iter().enumerate() {
            let inputs = |row: usize| part(self.data.row_inputs, row * width + first, density.inputs.into());
            if rows.clone().any(|row| !at(inputs(row), 0).is_nan()) {
                visit(density, &|state| {
                    L::vectorize(inlined!(|| {
                        let mut sum = L::zero();
                        for row in rows.clone() {
                            if !at(inputs(row), 0).is_nan() {
                                machine.set_inputs(inputs(row));
                                sum += self.evaluate(machine, density, [row, column], state);
                            }
                        }
                        sum
                    }))
                });
            }
            first += usize::from(density.inputs);
        }
    }

    #[cfg_attr(vectorised, inline(always))]
    fn evaluate<const D: usize, const C: usize>(
        &self,
        machine: &Machine<'_, L>,
        density: Density,
        [row, column]: [usize; 2],
        state: &SMatrix<L, D, C>,
    ) -> L {
        let origin = inlined!(|i: usize| L::splat(self.data.origins.get(i).copied().unwrap_or_default()));
        if self.is_response() {
            machine.set(0, state[At(column.min(D - 1), 0)] + self.regression(row, column) + origin(column));
        } else {
            for i in 0..D.min(MOST_STATES) {
                machine.set(i, state[At(i, 0)] + origin(i));
            }
        }
        machine.run(density.start.into(), density.length.into());
        machine.get(density.result)
    }

    #[cfg_attr(vectorised, inline(always))]
    fn ends(&self, node: usize) -> Option<[L; 2]> {
        let (infinity, mut ends) = (L::splat(L::Real::INFINITY), None);
        for row in self.of(node) {
            let [lower, upper] = match self.densities {
                Densities::Threshold(cuts) => {
                    let (level, offset) = (at(self.data.row_inputs, row).to_count(), self.regression(row, 0));
                    let shift = offset + L::splat(at(self.data.origins, 0));
                    let cut = inlined!(|index: usize| match index {
                        0 => -infinity,
                        1 => -shift,
                        _ => cuts.get(index - 2).map_or(infinity, inlined!(|&cut| cut - shift)),
                    });
                    [cut(level), cut(level.saturating_add(1))]
                }
                _ if self.is_on_bound(row) => {
                    [L::splat(at(self.data.values, row * (1 + self.predictors))); 2]
                }
                _ => continue,
            };
            let [least, most] = ends.unwrap_or([-infinity, infinity]);
            ends = Some([least.max(lower), most.min(upper)]);
        }
        ends
    }
}

/// The `node` and its rows among the sorted `nodes`. They are mostly next to the `last`.
#[inline(never)]
fn find_rows(nodes: &[u32], node: usize, [last, start, end]: [usize; 3]) -> [usize; 3] {
    let of = |row: usize| nodes.get(row).map(|&own| own as usize);
    let mut first = match node {
        _ if node == last.wrapping_add(1) => end,
        _ if node + 1 == last => start,
        _ => nodes.partition_point(|&other| (other as usize) < node),
    };
    let mut end = first;
    while of(end) == Some(node) {
        end += 1;
    }
    while of(first.wrapping_sub(1)) == Some(node) {
        first -= 1;
    }
    [node, first, end]
}

impl<L: Lanes, const D: usize, const C: usize> Observations<L, D, C> for Rows<'_, L> {
    #[cfg_attr(vectorised, inline(always))]
    fn message(&self, node: usize, evidence: &mut Evidence<L>) -> Message<L, D, C> {
        let rows = self.of(node);
        let is_hidden = matches!(self.densities, Densities::OfState(_))
            && rows.len() == 1
            && part(self.data.values, rows.start * D, D).iter().all(|cell| cell.is_nan());
        match rows.is_empty() || self.is_response() || is_hidden || self.is_on_bound(rows.start) {
            true => Message::unknown(),
            false => self.normal(rows, evidence),
        }
    }

    #[cfg_attr(vectorised, inline(always))]
    fn log_density(&self, node: usize, state: &SMatrix<L, D, C>) -> Option<L> {
        let mut sum = None;
        if C > 1 {
            return None;
        }
        if let Some([lower, upper]) = Observations::<L, D, C>::interval(self, node) {
            let is_within = state[At(0, 0)].max(lower).min(upper).equals(state[At(0, 0)]);
            let never = L::splat(-L::Real::INFINITY);
            sum = Some(L::select(upper.below(lower), never, L::select(is_within, L::zero(), never)));
        }
        self.each_density(
            node,
            inlined!(|_, own: &dyn Fn(&_) -> L| sum = Some(sum.unwrap_or(L::zero()) + own(state))),
        );
        sum
    }

    #[cfg_attr(vectorised, inline(always))]
    fn stand_in(&self, node: usize, around: Option<&Reference<L, D, C>>) -> Option<StandIn<L, D, C>> {
        let (rows, mut all) = (self.of(node), None);
        if C > 1 || rows.is_empty() {
            return None;
        }
        if self.is_response() && around.is_none() || self.is_on_bound(rows.start) {
            all = Some(StandIn { message: self.normal(rows, &mut Evidence::new()), level: L::zero() });
        } else if let (Some([lower, upper]), Some(around)) =
            (Observations::<L, D, C>::interval(self, node), around)
        {
            let sharpness = L::splat(L::Real::one() / (L::Real::of(BLUR) * around.spread[At(0, 0)]));
            all = Some(StandIn::fit(around, 1, &|state| {
                L::vectorize(inlined!(|| {
                    let [from, to] =
                        [(lower - state[At(0, 0)]) * sharpness, (upper - state[At(0, 0)]) * sharpness];
                    // From the nearer tail, where a chance keeps its digits.
                    let is_below = L::zero().below(from);
                    let [near, far] = [L::select(is_below, -from, to), L::select(is_below, -to, from)];
                    ln(near.map(normal_probability) - far.map(normal_probability))
                }))
            }));
        }
        let unknown = inlined!(|| StandIn { message: Message::unknown(), level: L::zero() });
        self.each_density(
            node,
            inlined!(|Density { involved, width, .. }, density: &dyn Fn(&_) -> L| {
                let Some(around) = around else {
                    all.get_or_insert_with(unknown);
                    return;
                };
                let wide = Reference {
                    spread: small::scaled(&around.spread, L::Real::from_count(width.into())),
                    ..*around
                };
                let own = StandIn::fit(&wide, involved.into(), density);
                match &mut all {
                    Some(all) => all.join(&own),
                    None => all = Some(own),
                }
            }),
        );
        all
    }

    #[cfg_attr(vectorised, inline(always))]
    fn offset(&self, node: usize) -> Option<SMatrix<L, D, C>> {
        if self.predictors == 0 || !self.is_response() {
            return None;
        }
        let row = self.of(node).next()?;
        Some(small::from_fn(inlined!(|i, _| if i < self.noise.columns {
            self.regression(row, i)
        } else {
            L::zero()
        })))
    }

    #[cfg_attr(vectorised, inline(always))]
    fn interval(&self, node: usize) -> Option<[L; 2]> {
        let may_have = matches!(self.densities, Densities::Threshold(_)) || !self.data.bounds.is_empty();
        if D * C == 1 && may_have { self.ends(node) } else { None }
    }
}
