//! A process and its data at one parameter point, and the two passes over them.

use nalgebra::SMatrix;

use super::grid::EdgeGrid;
use super::{Kernel, Reference, Step, TimeGrid};
use crate::bffg::{Evidence, Message};
use crate::math::slices::{at, copy, part, part_mut};
use crate::math::small::At;
use crate::math::{Real, small};

/// What is known of the state at depth 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Root<T: Real, const D: usize, const C: usize = 1> {
    /// Its value.
    Known(SMatrix<T, D, C>),
    /// Its mean and its covariance.
    Normal(SMatrix<T, D, C>, SMatrix<T, D, D>),
    /// Nothing: it has a flat prior. The data must tell every coordinate that the process uses.
    Flat,
}

/// The data at each node. A slice with one [`Message`] a node is such data.
pub trait Observations<T: Real, const D: usize, const C: usize = 1> {
    /// The likelihood of the data at the node with this index, or a normal stand-in for it. Whatever
    /// factor of it does not depend on the state goes into `evidence`.
    fn message(&self, node: usize, evidence: &mut Evidence<T>) -> Message<T, D, C>;

    /// The true log density of those data given the node's `state`, where the message is a stand-in.
    fn log_density(&self, node: usize, state: &SMatrix<T, D, C>) -> Option<T> {
        let _ = (node, state);
        None
    }
}

impl<T: Real, const D: usize, const C: usize> Observations<T, D, C> for &[Message<T, D, C>] {
    fn message(&self, node: usize, _: &mut Evidence<T>) -> Message<T, D, C> {
        self.get(node).copied().unwrap_or_else(Message::unknown)
    }
}

/// A process and its data.
#[derive(Clone, Copy, Debug)]
pub struct GuidedTree<T: Real, K, O, const D: usize, const C: usize = 1> {
    /// The [`Kernel`] of every step.
    pub kernel: K,
    /// Where the process starts.
    pub root: Root<T, D, C>,
    /// The [`Observations`].
    pub data: O,
}

/// How many numbers a state and a message take in plain storage. A state lies column after column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Layout {
    /// Of a state, or of the innovations of a step.
    pub state: usize,
    /// Of a message.
    pub message: usize,
}

impl Layout {
    /// For `D` coordinates in `C` columns.
    pub const fn of<const D: usize, const C: usize>() -> Self {
        Self { state: D * C, message: Message::<f32, D, C>::WIDTH }
    }
}

/// What is shown the states of a path.
pub type Visit<'a, T> = &'a mut dyn FnMut(&[T]);

/// The way down the edge above one node; or, for the root, its draw.
pub struct EdgeDraw<'a, T> {
    /// The index of the node.
    pub node: usize,
    /// What [`Passes::filter`] wrote. With none at all, the edge is drawn without regard to data.
    pub messages: &'a [T],
    /// Standard normals: a state's worth for each of the node's [`TimeGrid::draws`].
    pub innovations: &'a [T],
    /// Comes in as the parent's state, and goes out as the node's.
    pub state: &'a mut [T],
    /// Is shown the state after each step.
    pub visit: Option<Visit<'a, T>>,
}

impl<T: Real> EdgeDraw<'_, T> {
    /// Without messages, `message` stays as it is.
    #[cfg_attr(optimised, inline(always))]
    fn load<const D: usize, const C: usize>(&self, message: &mut Message<T, D, C>, slot: usize) {
        if !self.messages.is_empty() {
            message.load(part(self.messages, slot * Message::<T, D, C>::WIDTH, Message::<T, D, C>::WIDTH));
        }
    }
}

/// The passes of a [`GuidedTree`] on plain storage, so that their callers need not know its dimension.
pub trait Passes<T: Real> {
    /// Writes the auxiliary's `messages`: one for each node and each step. `references` has a
    /// [`Reference`] for each anchor, or NaN. Returns the log of the factor that the messages leave out.
    ///
    /// Unless they are `refined`, that factor times the root's weight is the auxiliary's likelihood.
    fn filter(&self, grid: &TimeGrid<'_, T>, references: &[T], refined: bool, messages: &mut [T]) -> T;

    /// Takes the guided steps of `draw`. Returns its log weight, which is NaN if it left the domain.
    ///
    /// The likelihood is the filter's factor times the mean product of all nodes' weights.
    fn descend(&self, grid: &TimeGrid<'_, T>, draw: EdgeDraw<'_, T>) -> T;
}

/// A process and its data, as a function of parameter values.
pub trait ParametricProcess<T: Real> {
    /// The number of values.
    fn values(&self) -> usize;

    /// The sizes of its states and messages.
    fn layout(&self) -> Layout;

    /// Lends the process at these `values` to `work`.
    fn at(&self, values: &[T], work: &mut dyn FnMut(&dyn Passes<T>));
}

/// A closure as a [`ParametricProcess`].
#[derive(Clone, Copy, Debug)]
pub struct FnProcess<F> {
    values: usize,
    layout: Layout,
    process: F,
}

impl<F> FnProcess<F> {
    /// The one that at so many `values` is `process(values)`.
    pub fn new<T: Real, K, O, const D: usize, const C: usize>(values: usize, process: F) -> Self
    where
        F: Fn(&[T]) -> GuidedTree<T, K, O, D, C>,
    {
        Self { values, layout: Layout::of::<D, C>(), process }
    }
}

impl<T: Real, P: Passes<T>, F: Fn(&[T]) -> P> ParametricProcess<T> for FnProcess<F> {
    fn values(&self) -> usize {
        self.values
    }

    fn layout(&self) -> Layout {
        self.layout
    }

    fn at(&self, values: &[T], work: &mut dyn FnMut(&dyn Passes<T>)) {
        work(&(self.process)(values));
    }
}

impl<T: Real, K: Kernel<T, D, C>, O: Observations<T, D, C>, const D: usize, const C: usize> Passes<T>
    for GuidedTree<T, K, O, D, C>
{
    fn filter(&self, grid: &TimeGrid<'_, T>, references: &[T], refined: bool, messages: &mut [T]) -> T {
        let (mut evidence, mut below) = (Evidence::new(), Message::<T, D, C>::unknown());
        let width = Message::<T, D, C>::WIDTH;
        for node in (0..grid.tree().nodes()).rev() {
            let mut message = self.data.message(node, &mut evidence);
            for child in grid.children(node) {
                below.load(part(messages, grid.edge_grid(child).slot * width, width));
                message.fuse(&below, &mut evidence);
            }
            let edge_grid = grid.edge_grid(node);
            message.store(part_mut(messages, (edge_grid.slot + edge_grid.steps) * width, width));
            for anchor in edge_grid.anchors.clone().rev() {
                let (steps, around) =
                    (edge_grid.steps_of(anchor), self.reference(references, anchor, &message));
                let (last, count) = (steps.end - 1, T::from_count(steps.len()));
                let auxiliary = self.kernel.auxiliary(&around, edge_grid.step(last));
                below = message;
                for index in steps.rev() {
                    message.pull_back(&auxiliary);
                    if index == last && refined && C == 1 && self.kernel.refines() {
                        message.refine(&around, count, |above, state| {
                            self.log_weight(above, &below, state, edge_grid.step(last))
                        });
                    }
                    message.store(part_mut(messages, (edge_grid.slot + index) * width, width));
                }
            }
        }
        evidence.log_density()
    }

    fn descend(&self, grid: &TimeGrid<'_, T>, mut draw: EdgeDraw<'_, T>) -> T {
        let (edge_grid, mut message) = (grid.edge_grid(draw.node), Message::unknown());
        let mut state = read(draw.state, 0);
        draw.load(&mut message, edge_grid.slot);
        let mut log_weight = match draw.node {
            0 => self.draw_root(&message, &read(draw.innovations, 0), &mut state),
            _ => self.take_steps(&edge_grid, &mut message, &mut state, &mut draw),
        };
        if let Some(log_density) =
            self.data.log_density(draw.node, &state).filter(|_| !draw.messages.is_empty())
        {
            let mut stand_in = Evidence::new();
            self.data.message(draw.node, &mut stand_in).evaluate(&state, &mut stand_in);
            log_weight += log_density - stand_in.log_density();
        }
        copy(draw.state, state.as_slice());
        // Where no data lie below, a path outside the domain would leave no trace in its weight.
        if state.iter().all(|value| value.is_finite()) { log_weight } else { T::NAN }
    }
}

impl<T: Real, K: Kernel<T, D, C>, O, const D: usize, const C: usize> GuidedTree<T, K, O, D, C> {
    /// Until paths have been seen, it is the state that the data `below` point to.
    #[cfg_attr(optimised, inline(always))]
    fn reference(&self, references: &[T], anchor: usize, below: &Message<T, D, C>) -> Reference<T, D, C> {
        if !at(references, 2 * anchor * D * C).is_nan() {
            return Reference {
                mean: read(references, 2 * anchor),
                spread: read(references, 2 * anchor + 1),
                is_seen: true,
            };
        }
        let (told, spread) = (below.solve(&small::zeros()), small::zeros());
        let mean = small::from_fn(|i, column| match (below.row(i), &self.root) {
            (None, Root::Known(root) | Root::Normal(root, _)) => root[At(i, column)],
            _ => told[At(i, column)],
        });
        Reference { mean, spread, is_seen: false }
    }

    /// Of one `step` from `state`, between these messages.
    #[inline(never)]
    fn log_weight(
        &self,
        above: &Message<T, D, C>,
        below: &Message<T, D, C>,
        state: &SMatrix<T, D, C>,
        step: Step<T>,
    ) -> T {
        let (mut truth, mut auxiliary) = (Evidence::new(), Evidence::new());
        above.evaluate(state, &mut auxiliary);
        below.steer(
            &self.kernel.mean(state, step),
            &self.kernel.factor(state, step),
            &small::zeros(),
            &mut truth,
        );
        truth.log_ratio(&auxiliary)
    }

    fn draw_root(
        &self,
        top: &Message<T, D, C>,
        innovations: &SMatrix<T, D, C>,
        state: &mut SMatrix<T, D, C>,
    ) -> T {
        let mut evidence = Evidence::new();
        match &self.root {
            Root::Known(value) => {
                *state = *value;
                top.evaluate(state, &mut evidence);
            }
            Root::Normal(mean, covariance) => {
                *state = top.steer(mean, &small::cholesky(covariance), innovations, &mut evidence);
            }
            Root::Flat => {
                *state = top.solve(innovations);
                return top.log_integral();
            }
        }
        evidence.log_density()
    }

    /// A step's weight is the mean of the message below it under the true kernel, over the same
    /// under the auxiliary, which is the `message` above it.
    #[cfg_attr(optimised, inline(always))]
    fn take_steps(
        &self,
        edge_grid: &EdgeGrid<T>,
        message: &mut Message<T, D, C>,
        state: &mut SMatrix<T, D, C>,
        draw: &mut EdgeDraw<'_, T>,
    ) -> T {
        let (mut truth, mut auxiliary) = (Evidence::new(), Evidence::new());
        for index in 0..edge_grid.steps {
            let (step, above, from) = (edge_grid.step(index), *message, *state);
            let (mean, factor) = (self.kernel.mean(&from, step), self.kernel.factor(&from, step));
            draw.load(message, edge_grid.slot + index + 1);
            *state = message.steer(&mean, &factor, &read(draw.innovations, index), &mut truth);
            // Last, because the next step need not wait for it.
            above.evaluate(&from, &mut auxiliary);
            if let Some(visit) = &mut draw.visit {
                visit(state.as_slice());
            }
        }
        truth.log_ratio(&auxiliary)
    }
}

/// One of the states that lie end to end in `numbers`.
#[cfg_attr(optimised, inline(always))]
fn read<T: Real, const D: usize, const C: usize>(numbers: &[T], index: usize) -> SMatrix<T, D, C> {
    let own = part(numbers, index * D * C, D * C);
    small::from_fn(|i, column| at(own, column * D + i))
}
