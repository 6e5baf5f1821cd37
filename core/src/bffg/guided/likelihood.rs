//! The likelihood of a guided process, given its innovations.

use core::ops::Range;

use super::lanes::{Held, Paths};
use super::path::Path;
use super::references::References;
use super::{Extent, LaneRoom, Layout, ParametricProcess, TimeGrid};
use crate::infer::{Latent, TRIES, Target, Tries};
use crate::math::slices::{copy, part};
use crate::math::{Lanes, Real};
use crate::{Arena, Persist, Result, Tape};

/// How often a path is mended, when new innovations or a new auxiliary take it out of the domain.
const MOST_MENDS: usize = 6;

/// Ψ(values, innovations): the auxiliary's log-likelihood plus the log weight of the guided path.
///
/// The mean of e^Ψ over standard normal innovations is the likelihood, so a [`Pcn`](crate::infer::Pcn)
/// on it samples the exact posterior. Its [`Latent::parts`] are the nodes. `examples/custom_edge.rs`
/// samples one.
///
/// ```
/// use rootward_core::Arena;
/// use rootward_core::bffg::Message;
/// use rootward_core::bffg::guided::{TimeGrid, Diffusion, Euler, FnProcess, Guided, GuidedTree, Root};
/// use rootward_core::infer::Target;
/// use rootward_core::nalgebra::{Matrix1, Vector1};
/// use rootward_core::tree::Tree;
///
/// struct Brownian(f64);
///
/// impl Diffusion<f64, 1> for Brownian {
///     fn drift(&self, _time: f64, _state: &Vector1<f64>) -> Vector1<f64> {
///         Vector1::zeros()
///     }
///     fn diffusion(&self, _time: f64, _state: &Vector1<f64>) -> Matrix1<f64> {
///         Matrix1::new(self.0)
///     }
/// }
///
/// // One edge of length 4 in ten steps, from 0 to an observed 2.
/// let mut storage = [0.0; 200];
/// let mut arena = Arena::new(&mut storage);
/// let grid = TimeGrid::new(Tree::new(&[0, 0], &[0.0, 4.0])?, &[0, 10], &mut arena)?;
/// let data = [Message::unknown(), Message::exact(&Vector1::new(2.0))];
/// let process = FnProcess::new(1, |values: &[f64]| GuidedTree {
///     kernel: Euler(Brownian(values[0])),
///     root: Root::Known(Vector1::zeros()),
///     data: &data[..],
/// });
/// // This process is its own auxiliary, so every weight is 1.
/// let log_likelihood = Guided::new(grid, process, &mut arena)?.log_density(&[1.0]);
/// assert!((log_likelihood + 2.1120857).abs() < 1e-7);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Guided<'a, T: Real, F, R = ()> {
    process: F,
    /// Those of the last evaluation.
    values: &'a mut [T],
    references: References<'a, T>,
    path: Path<'a, T>,
    /// The log of the factor that the messages leave out, unless they are out of date.
    filtered: Option<T>,
    /// Whether states and weights are those of the messages and the innovations.
    followed: bool,
    /// Whether the journal leads back to such a state.
    undoable: bool,
    rough: bool,
    room: R,
    held: Held,
}

impl<T: Real, F, R> Persist for Guided<'_, T, F, R> {
    fn persist(&mut self, tape: &mut dyn Tape) {
        let Self { values, references, path, filtered, followed, undoable, rough, held, process: _, room: _ } =
            self;
        let kept: [&mut dyn Persist; 6] = [references, path, filtered, followed, undoable, rough];
        values.persist(tape);
        kept.into_iter().for_each(|own| own.persist(tape));
        *held = Held::Nothing;
    }
}

impl Extent {
    /// The elements that a [`Guided`] takes, for a process with this `layout` and so many `values`.
    pub const fn room(self, layout: Layout, values: usize) -> usize {
        values
            + References::<f32>::room(self.anchors + self.nodes, layout.state)
            + Path::<f32>::room(self, layout)
    }
}

impl<'a, T: Real, F: ParametricProcess<T>> Guided<'a, T, F> {
    /// Starts with innovations of 0. Takes [`Extent::room`] elements.
    pub fn new(grid: TimeGrid<'a, T>, process: F, arena: &mut Arena<'a, T>) -> Result<Self> {
        let (extent, layout) = (grid.extent(), process.layout());
        arena.require(extent.room(layout, process.values()))?;
        let path = Path::lent(grid, layout, arena)?;
        path.innovations.fill(T::zero());
        let (values, references) = (
            arena.take(process.values())?,
            References::new(extent.anchors + extent.nodes, layout.state, arena)?,
        );
        Ok(Self {
            process,
            values,
            references,
            path,
            filtered: None,
            followed: false,
            undoable: false,
            rough: false,
            room: (),
            held: Held::Nothing,
        })
    }

    /// The same with this `room`. Its process must be one that can be had [in those lanes](ParametricProcess::in_lanes).
    pub fn with_lanes<R: LaneRoom<T>>(self, room: R) -> Guided<'a, T, F, R> {
        let Self { process, values, references, path, filtered, followed, undoable, rough, held, .. } = self;
        Guided { process, values, references, path, filtered, followed, undoable, rough, room, held }
    }
}

impl<'a, T: Real, F: ParametricProcess<T>, R: LaneRoom<T>> Guided<'a, T, F, R> {
    /// The tree, cut into steps.
    pub fn grid(&self) -> &TimeGrid<'a, T> {
        &self.path.grid
    }

    /// The messages of the last filter, with which [`Passes::descend`](super::Passes::descend) can guide other paths.
    pub fn messages(&self) -> &[T] {
        self.path.messages
    }

    /// Filters at `values`. Returns the log of the factor that the messages leave out.
    pub fn filter(&mut self, values: &[T]) -> T {
        if self.values != values {
            copy(self.values, values);
            self.filtered = None;
            if self.held == Held::Points {
                let lanes = Paths::lent(&mut self.room, self.path.grid, &self.process);
                self.filtered = lanes.and_then(|lanes| lanes.recall(values, &mut self.path));
                (self.followed, self.undoable) = (self.path.weights.iter().all(|own| own.is_finite()), false);
            } else {
                self.held = Held::Nothing;
            }
        }
        self.refilter()
    }

    /// The innovations of the whole path.
    pub fn all_innovations(&self) -> &[T] {
        self.path.innovations
    }

    /// What the auxiliary has learnt, as [`Passes::filter`](super::Passes::filter) takes it.
    pub fn references(&self) -> &[T] {
        self.references.current
    }

    /// After the auxiliary has changed.
    fn outdate(&mut self) {
        (self.filtered, self.held) = (None, Held::Nothing);
    }

    fn refilter(&mut self) -> T {
        let Self { process, values, references, path, filtered, rough, .. } = self;
        if filtered.is_none() {
            process.at(values, &mut |passes| {
                *filtered = Some(passes.filter(&path.grid, references.current, !*rough, path.messages));
            });
            (self.followed, self.undoable) = (false, false);
        }
        filtered.unwrap_or(T::NAN)
    }

    /// Ψ at the last values. A path that leaves the domain is mended up to so many times.
    fn evaluate(&mut self, mends: usize) -> T {
        let (filtered, path) = (self.refilter(), &mut self.path);
        if !filtered.is_finite() {
            return -T::INFINITY;
        }
        if !self.followed {
            self.process.at(self.values, &mut |passes| self.followed = path.descend_all(passes, mends));
            self.undoable = false;
        }
        if self.followed { path.total(path.weights.len(), filtered).or_impossible() } else { -T::INFINITY }
    }

    /// Goes over the path again, and shows `visit` each node with the number and the end of each step.
    fn retrace(process: &F, values: &[T], path: &mut Path<'a, T>, visit: &mut dyn FnMut(usize, usize, &[T])) {
        process.at(values, &mut |passes| {
            for node in 1..path.weights.len() {
                let mut taken = 0..;
                path.descend(passes, node, Some(&mut |state| visit(node, taken.next().unwrap_or(0), state)));
            }
        });
    }
}

impl<T: Real, F: ParametricProcess<T>, R: LaneRoom<T>> Target<T> for Guided<'_, T, F, R> {
    fn dimension(&self) -> usize {
        self.values.len()
    }

    fn log_density(&mut self, values: &[T]) -> T {
        let filtered = self.filter(values);
        if !self.rough {
            return self.evaluate(0);
        }
        self.process.at(values, &mut |passes| _ = self.path.descend(passes, 0, None));
        self.path.total(1, filtered).or_impossible()
    }

    fn batch(&self) -> usize {
        R::Lanes::WIDTH
    }

    fn log_densities(&mut self, points: &[T], densities: &mut [T]) {
        let (dimension, width) = (self.dimension(), self.batch().max(1));
        for (batch, densities) in densities.chunks_mut(width).enumerate() {
            let points = part(points, batch * width * dimension, densities.len() * dimension);
            let lanes =
                Paths::lent(&mut self.room, self.path.grid, &self.process).filter(|_| densities.len() > 1);
            let known = [&*self.references.current, self.path.innovations, points];
            if lanes
                .and_then(|mut lanes| lanes.evaluate(&self.process, known, self.rough, densities))
                .is_some()
            {
                self.held = if self.rough { Held::Nothing } else { Held::Points };
                continue;
            }
            for (index, density) in densities.iter_mut().enumerate() {
                *density = self.log_density(part(points, index * dimension, dimension));
            }
        }
    }

    fn latent(&mut self) -> Option<&mut dyn Latent<T>> {
        Some(self)
    }
}

impl<T: Real, F: ParametricProcess<T>, R: LaneRoom<T>> Latent<T> for Guided<'_, T, F, R> {
    fn parts(&self) -> usize {
        self.path.weights.len()
    }

    fn innovations(&mut self, parts: Range<usize>) -> &mut [T] {
        (self.undoable, self.followed, self.held) = (self.followed, false, Held::Nothing);
        self.path.lend(parts)
    }

    fn follow(&mut self, parts: Range<usize>) -> T {
        let mut change = T::NAN;
        if self.undoable {
            self.process.at(self.values, &mut |passes| change = self.path.follow(passes, parts.clone()));
        }
        self.followed = change.is_finite();
        change
    }

    fn revert(&mut self, parts: Range<usize>) {
        self.path.restore(parts);
        self.followed = core::mem::take(&mut self.undoable);
        if self.followed {
            self.path.undo();
        }
    }

    fn try_several(&mut self, parts: Range<usize>, tries: &mut dyn Tries<T>) {
        let Self { process, values, path, room, held, followed: true, .. } = self else { return };
        self.undoable = false;
        if let Some(mut lanes) = Paths::lent(room, path.grid, process) {
            if core::mem::replace(held, Held::Copies) != Held::Copies {
                lanes.copy(values, path);
            }
            return lanes.try_several(process, path, parts, tries);
        }
        process.at(values, &mut |passes| {
            let mut follow = |tries: &mut dyn Tries<T>, number: usize, is_kept: bool| {
                path.lend(parts.clone());
                path.take_offer(parts.clone(), tries, number);
                let change = path.follow(passes, parts.clone());
                if !is_kept {
                    path.undo();
                    path.restore(parts.clone());
                }
                change
            };
            let changes = core::array::from_fn::<_, TRIES, _>(|number| follow(tries, number, false));
            if let Some(number) = tries.choose(changes) {
                follow(tries, number, true);
            }
        });
    }

    fn set_rough(&mut self, rough: bool) {
        if core::mem::replace(&mut self.rough, rough) != rough {
            self.outdate();
            self.evaluate(MOST_MENDS);
        }
    }

    fn watch(&mut self) -> T {
        self.held = Held::Nothing;
        let log_density = self.evaluate(MOST_MENDS);
        let Self { process, values, references, path, followed: true, .. } = self else { return log_density };
        let (grid, size) = (path.grid, path.size);
        references.begin_path();
        // An anchor lies at the start of its last step, which for a step of its own is the parent.
        for edge in grid.tree().edges() {
            let edge_grid = grid.edge_grid(edge.child.index());
            if edge_grid.steps > 0 && edge_grid.stride == 1 {
                references.add(edge_grid.anchors.start, part(path.states, edge.parent.index() * size, size));
            }
        }
        process.at(values, &mut |passes| {
            for node in 0..path.weights.len() {
                let state = part(path.states, node * size, size);
                passes.locate(node, state, &mut |own| references.add(grid.reference_of(node), own));
            }
        });
        Self::retrace(process, values, path, &mut |node, taken, state| {
            let (edge_grid, next) = (grid.edge_grid(node), taken + 1);
            let anchor = edge_grid.anchors.start + next / edge_grid.stride.max(1);
            if edge_grid.steps_of(anchor).end == next + 1 {
                references.add(anchor, state);
            }
        });
        log_density
    }

    fn forget(&mut self) {
        self.references.current.fill(T::NAN);
        self.outdate();
    }

    fn adapt(&mut self) {
        if self.references.commit().is_none() {
            return;
        }
        self.outdate();
        if !self.evaluate(MOST_MENDS).is_finite() {
            self.references.swap();
            self.outdate();
            self.evaluate(MOST_MENDS);
        }
    }

    fn states(&self) -> &[T] {
        self.path.states
    }

    fn trace(&mut self, visit: &mut dyn FnMut(usize, &[T])) {
        Self::retrace(&self.process, self.values, &mut self.path, &mut |node, _, state| visit(node, state));
    }
}
