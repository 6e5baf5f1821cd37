//! The guided way down one edge, and its weight.

use nalgebra::SMatrix;

use super::bounds::{self, Interval};
use super::grid::EdgeGrid;
use super::kernel::is_finite;
use super::tree::{read, slot};
use super::{EdgeDraw, GuidedTree, Kernel, Observations, Root, TimeGrid};
use crate::bffg::{Evidence, Message};
use crate::math::slices::copy;
use crate::math::small::At;
use crate::math::{Lanes, Real, small};

/// A log weight, as the ratio of two products of normal densities, times some other factors.
struct Weight<L: Lanes> {
    truth: Evidence<L>,
    auxiliary: Evidence<L>,
    others: L,
}

/// Loads one of the `messages`, and returns the numbers that go with its rows. With none, `message` stays as it is.
#[cfg_attr(vectorised, inline(always))]
fn load<L: Lanes, const D: usize, const C: usize>(
    messages: &[L],
    message: &mut Message<L, D, C>,
    index: usize,
) -> [L; D] {
    if messages.is_empty() {
        return [L::zero(); D];
    }
    let (stored, numbers) = slot::<L, D, C>(messages, index);
    message.load(stored);
    numbers
}

impl<L: Lanes, K: Kernel<L, D, C>, O: Observations<L, D, C>, const D: usize, const C: usize>
    GuidedTree<L, K, O, D, C>
{
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn descend_edge(&self, grid: &TimeGrid<'_, L::Real>, mut draw: EdgeDraw<'_, L>) -> L {
        let (edge_grid, mut message, node) = (grid.edge_grid(draw.node), Message::unknown(), draw.node);
        let mut weight = Weight { truth: Evidence::new(), auxiliary: Evidence::new(), others: L::zero() };
        let (mut state, has_data) = (read(draw.state, 0), !draw.messages.is_empty());
        load(draw.messages, &mut message, edge_grid.slot);
        match node {
            0 => weight.others = self.draw_root(grid, &draw, &message, &mut state),
            _ => self.take_steps(grid, &edge_grid, &mut message, &mut state, &mut draw, &mut weight),
        }
        if has_data && let Some(log_density) = self.data.log_density(node, &state) {
            if load(draw.messages, &mut message, grid.stand_in_slot(node))[0].lane(0) == L::Real::zero() {
                message = self.data.message(node, &mut weight.auxiliary);
            }
            message.weigh(&state, &mut weight.auxiliary);
            // Data that cannot arise are no fault of the path's domain.
            weight.others += L::select(is_finite(log_density), log_density, L::splat(-L::Real::INFINITY));
        }
        copy(draw.state, state.as_slice());
        // On a path that explodes, the ratio is the rounding error of huge squares, and could be anything. This outweighs
        // that error, and is far below any other until then.
        let rounding =
            weight.auxiliary.squares() * L::of(if size_of::<L::Real>() > 4 { 1e-12 } else { 1e-5 });
        let mut log_weight =
            weight.truth.log_ratio(&weight.auxiliary) + (weight.others - rounding * rounding);
        // Where no data lie below, a path outside the domain would leave no trace in its weight.
        for &value in state.as_slice() {
            log_weight += L::zero() * value;
        }
        log_weight
    }

    /// Where the data say that the node of `draw` lies, if that is all that they say.
    #[cfg_attr(vectorised, inline(always))]
    fn interval(&self, grid: &TimeGrid<'_, L::Real>, draw: &EdgeDraw<'_, L>) -> Option<Interval<L, D, C>> {
        let ends = if D * C == 1 && !draw.messages.is_empty() {
            self.data.interval(draw.node)?
        } else {
            return None;
        };
        let mut stand_in = Message::unknown();
        load(draw.messages, &mut stand_in, grid.stand_in_slot(draw.node));
        Some(Interval { ends, stand_in })
    }

    #[inline(never)]
    fn draw_root(
        &self,
        grid: &TimeGrid<'_, L::Real>,
        draw: &EdgeDraw<'_, L>,
        top: &Message<L, D, C>,
        state: &mut SMatrix<L, D, C>,
    ) -> L {
        L::vectorize(inlined!(|| {
            let (mut evidence, mut top, mut volume) = (Evidence::new(), *top, L::zero());
            let innovations = &read(draw.innovations, 0);
            match &self.root {
                Root::Known(value) => {
                    *state = *value;
                    top.weigh(state, &mut evidence);
                }
                Root::Normal(mean, covariance) => {
                    let (factor, limits, within) =
                        (small::cholesky(covariance), self.kernel.bounds(), self.interval(grid, draw));
                    if C == 1 && (limits.is_some() || within.is_some()) {
                        *state = *mean;
                        volume = bounds::step(&top, (*mean, factor), innovations, limits, within, state);
                    } else {
                        *state = top.steer(mean, &factor, innovations, &mut evidence);
                    }
                }
                Root::Flat | Root::PartlyFlat(..) => {
                    if let Root::PartlyFlat(value, flat) = &self.root {
                        let mut known = Message::unknown();
                        known.set_readings(inlined!(|i| {
                            (flat >> i & 1 == 0)
                                .then(|| (core::array::from_fn(|column| value[At(i, column)]), L::zero()))
                        }));
                        top.take_in(&known, &mut evidence);
                    }
                    (*state, volume) = (top.solve(innovations), top.log_integral());
                    if let Some(Interval { ends, .. }) = self.interval(grid, draw) {
                        // The same normal draw, cut to the interval.
                        let (mean, ahead) = (
                            top.solve(&small::zeros()),
                            top.solve(&small::from_fn(inlined!(|_, _| L::one()))),
                        );
                        let (factor, nothing) = (
                            small::from_fn(inlined!(|_, _| ahead[At(0, 0)] - mean[At(0, 0)])),
                            Message::unknown(),
                        );
                        let within = Some(Interval { ends, stand_in: nothing });
                        volume += bounds::step(&nothing, (mean, factor), innovations, None, within, state);
                    }
                }
            }
            for (own, &value) in self.kernel.bounds().into_iter().flatten().zip(state.as_slice()) {
                volume += L::select(own.clamp(value).equals(value), L::zero(), L::splat(-L::Real::INFINITY));
            }
            evidence.log_density() + volume
        }))
    }

    /// Makes `message` the one that guides the step with this `index` and `factor`, if there are `messages`.
    #[cfg_attr(vectorised, inline(always))]
    fn load_below(
        &self,
        message: &mut Message<L, D, C>,
        messages: &[L],
        edge_grid: &EdgeGrid<L::Real>,
        index: usize,
        factor: &SMatrix<L, D, D>,
    ) {
        let (gains, remaining) =
            (load(messages, message, edge_grid.slot + index + 1), edge_grid.steps - index - 1);
        if remaining > 0 && self.kernel.has_varying_noise() {
            message.rescale(&gains, L::splat(L::Real::from_count(remaining)), factor);
        }
    }

    /// A step's weight is the mean of the message below it under the true kernel, over the same
    /// under the auxiliary, which is the `message` above it.
    #[cfg_attr(vectorised, inline(always))]
    fn take_steps(
        &self,
        grid: &TimeGrid<'_, L::Real>,
        edge_grid: &EdgeGrid<L::Real>,
        message: &mut Message<L, D, C>,
        state: &mut SMatrix<L, D, C>,
        draw: &mut EdgeDraw<'_, L>,
        weight: &mut Weight<L>,
    ) {
        let limits = self.kernel.bounds();
        for index in 0..edge_grid.steps {
            let (mean, factor) = self.kernel.mean_and_factor(state, edge_grid.step(index));
            message.weigh(state, &mut weight.auxiliary);
            self.load_below(message, draw.messages, edge_grid, index, &factor);
            let (innovations, remaining) = (read(draw.innovations, index), edge_grid.steps - index - 1);
            let within = if remaining == 0 { self.interval(grid, draw) } else { None };
            if C == 1 && (limits.is_some() || within.is_some()) {
                weight.others += bounds::step(message, (mean, factor), &innovations, limits, within, state);
            } else {
                *state = message.steer(&mean, &factor, &innovations, &mut weight.truth);
            }
            if let Some(visit) = &mut draw.visit {
                visit(state.as_slice());
            }
        }
    }
}
