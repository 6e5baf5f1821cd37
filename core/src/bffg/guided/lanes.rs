//! Several parameter points, or several changes of a path, side by side. Each lane has the very bits that it would have alone.

use core::ops::Range;

use super::path::Path;
use super::{ParametricProcess, TimeGrid};
use crate::Arena;
use crate::infer::{TRIES, Tries, fill_lanes, read_densities};
use crate::math::slices::{at, part_mut, put};
use crate::math::{Lanes, Real};

/// Storage in lanes for a [`Guided`](super::Guided), which makes it faster and changes none of its results.
pub trait LaneRoom<T> {
    /// Its elements.
    type Lanes: Lanes<Real = T>;

    /// So many of them, which hold what they held when they were last lent.
    fn lend(&mut self, length: usize) -> &mut [Self::Lanes];
}

/// No room, so all is done one by one.
impl<T: Real> LaneRoom<T> for () {
    type Lanes = T;

    fn lend(&mut self, _: usize) -> &mut [T] {
        &mut []
    }
}

/// What the lanes hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Held {
    Nothing,
    /// The true path of the present innovations, at one parameter point each.
    Points,
    /// The present path, in each.
    Copies,
}

/// A path in each lane.
pub(super) struct Paths<'a, L: Lanes> {
    values: &'a mut [L],
    /// One element: the log of the factor that the messages leave out.
    filtered: &'a mut [L],
    path: Path<'a, L>,
}

#[cfg_attr(vectorised, inline(always))]
fn splat<L: Lanes>(to: &mut [L], from: &[L::Real]) {
    for (lanes, &own) in to.iter_mut().zip(from) {
        *lanes = L::splat(own);
    }
}

#[cfg_attr(vectorised, inline(always))]
fn pick<L: Lanes>(to: &mut [L::Real], from: &[L], lane: usize) {
    for (own, lanes) in to.iter_mut().zip(from) {
        *own = lanes.lane(lane);
    }
}

impl<'a, T: Real, L: Lanes<Real = T>> Paths<'a, L> {
    /// Those in `room`, if it has lanes.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn lent(
        room: &'a mut impl LaneRoom<T, Lanes = L>,
        grid: TimeGrid<'a, T>,
        process: &impl ParametricProcess<T>,
    ) -> Option<Self> {
        if const { L::WIDTH < TRIES } {
            return None;
        }
        let (values, layout) = (process.values(), process.layout());
        let arena = &mut Arena::new(room.lend(values + 1 + Path::<L>::room(grid.extent(), layout)));
        Some(Self {
            values: arena.take(values).ok()?,
            filtered: arena.take(1).ok()?,
            path: Path::lent(grid, layout, arena).ok()?,
        })
    }

    /// Writes the `densities` of the `innovations` at up to one of the `points` for each lane. A `rough` path has only its root.
    pub(super) fn evaluate(
        &mut self,
        process: &impl ParametricProcess<T>,
        [references, innovations, points]: [&[T]; 3],
        rough: bool,
        densities: &mut [T],
    ) -> Option<()> {
        let Self { values, filtered, path } = self;
        L::vectorize(inlined!(|| {
            fill_lanes(values, points, densities.len());
            splat(path.innovations, innovations);
        }));
        process.in_lanes(values, &mut |passes| {
            L::vectorize(inlined!(|| {
                put(filtered, 0, passes.filter(&path.grid, references, !rough, path.messages));
                let nodes = if rough { 1 } else { path.weights.len() };
                for node in 0..nodes {
                    path.descend(passes, node, None);
                }
                read_densities(path.total(nodes, at(filtered, 0)), densities);
            }));
        })
    }

    /// If a lane was evaluated at these `values`, copies its path `to` a plain one, and returns what its filter left out.
    pub(super) fn recall(&self, values: &[T], to: &mut Path<'_, T>) -> Option<T> {
        let lane = (0..L::WIDTH)
            .find(|&lane| self.values.iter().zip(values).all(|(own, &value)| own.lane(lane) == value))?;
        pick(to.messages, self.path.messages, lane);
        pick(to.states, self.path.states, lane);
        pick(to.weights, self.path.weights, lane);
        Some(self.filtered.first()?.lane(lane))
    }

    /// Puts the `plain` path, which has these `values`, in each lane.
    pub(super) fn copy(&mut self, values: &[T], plain: &Path<'_, T>) {
        L::vectorize(inlined!(|| {
            splat(self.values, values);
            splat(self.path.messages, plain.messages);
            splat(self.path.innovations, plain.innovations);
            splat(self.path.states, plain.states);
            splat(self.path.weights, plain.weights);
        }));
    }

    /// [`Latent::try_several`](crate::infer::Latent::try_several), on such copies of the `plain` path. They stay copies.
    pub(super) fn try_several(
        &mut self,
        process: &impl ParametricProcess<T>,
        plain: &mut Path<'_, T>,
        parts: Range<usize>,
        tries: &mut dyn Tries<T>,
    ) {
        let (Self { values, path, .. }, (start, length), size) =
            (self, plain.span(parts.clone()), plain.size);
        plain.lend(parts.clone());
        for lane in 0..TRIES {
            let own = plain.take_offer(parts.clone(), tries, lane);
            part_mut(path.innovations, start, length)
                .iter_mut()
                .zip(own)
                .for_each(|(lanes, own)| lanes.set_lane(lane, *own));
        }
        plain.restore(parts.clone());
        process.in_lanes(values, &mut |passes| {
            L::vectorize(inlined!(|| {
                let changes = path.follow(passes, parts.clone());
                let chosen = tries.choose(core::array::from_fn(inlined!(|lane| changes.lane(lane))));
                let settle = inlined!(|own: &mut [T], lanes: &mut [L], start: usize, length: usize| {
                    let (own, lanes) = (part_mut(own, start, length), part_mut(lanes, start, length));
                    if let Some(lane) = chosen {
                        pick(own, lanes, lane);
                    }
                    splat(lanes, own);
                });
                settle(plain.innovations, path.innovations, start, length);
                for place in path.reached() {
                    let node = path.reached_node(place);
                    settle(plain.states, path.states, node * size, size);
                    settle(plain.weights, path.weights, node, 1);
                }
            }));
        });
    }
}
