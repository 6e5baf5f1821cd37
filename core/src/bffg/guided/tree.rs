//! A process and its data at one parameter point, and the two passes over them.

use nalgebra::SMatrix;

use super::{Extent, Kernel, Observations, Reference, TimeGrid};
use crate::bffg::Message;
use crate::math::slices::{at, part};
use crate::math::small::At;
use crate::math::{Lanes, Real, small};

/// What is known of the state at depth 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Root<L: Lanes, const D: usize, const C: usize = 1> {
    /// Its value.
    Known(SMatrix<L, D, C>),
    /// Its mean and its covariance. Bounds treat it as they do a step from that mean.
    Normal(SMatrix<L, D, C>, SMatrix<L, D, D>),
    /// Nothing: it has a flat prior. The data must tell every coordinate that the process uses.
    Flat,
    /// Its value, but for the coordinates whose bits are set, which have a flat prior.
    PartlyFlat(SMatrix<L, D, C>, u32),
}

/// A process and its data.
#[derive(Clone, Copy, Debug)]
pub struct GuidedTree<L: Lanes, K, O, const D: usize, const C: usize = 1> {
    /// The [`Kernel`] of every step.
    pub kernel: K,
    /// Where the process starts.
    pub root: Root<L, D, C>,
    /// The [`Observations`].
    pub data: O,
}

/// How many numbers a state and a message take in plain storage. A state lies column after column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Layout {
    /// Of a state, or of the innovations of a step.
    pub state: usize,
    /// Of a message, with one more number for each row.
    pub message: usize,
    /// What a filter needs after its messages.
    pub scratch: usize,
}

impl Layout {
    /// The elements that [`Passes::filter`] writes, on a tree of this `extent`.
    pub const fn messages(self, extent: Extent) -> usize {
        extent.messages() * self.message + self.scratch
    }

    /// For `D` coordinates in `C` columns.
    pub const fn of<const D: usize, const C: usize>() -> Self {
        Self { state: D * C, message: Message::<f32, D, C>::WIDTH + D, scratch: 0 }
    }
}

/// What is shown the states of a path.
pub type Visit<'a, T> = &'a mut dyn FnMut(&[T]);

/// The way down the edge above one node; or, for the root, its draw.
pub struct EdgeDraw<'a, L> {
    /// The index of the node.
    pub node: usize,
    /// What [`Passes::filter`] wrote. With none at all, the edge is drawn without regard to data.
    pub messages: &'a [L],
    /// Standard normals: a state's worth for each of the node's [`TimeGrid::draws`].
    pub innovations: &'a [L],
    /// Comes in as the parent's state, and goes out as the node's.
    pub state: &'a mut [L],
    /// Is shown the state after each step.
    pub visit: Option<Visit<'a, L>>,
}

/// The passes of a [`GuidedTree`] on plain storage, so that their callers need not know its dimension.
pub trait Passes<L: Lanes> {
    /// Writes the auxiliary's `messages`, which take [`Layout::messages`] elements.
    /// `references` has a [`Reference`] for each anchor and then for each node, or NaN. Returns the log of the factor
    /// that the messages leave out.
    ///
    /// Unless they are `refined`, that factor times the root's weight is the auxiliary's likelihood, and
    /// the weights of stand-ins are counted in it.
    fn filter(
        &self,
        grid: &TimeGrid<'_, L::Real>,
        references: &[L::Real],
        refined: bool,
        messages: &mut [L],
    ) -> L;

    /// Takes the guided steps of `draw`. Returns its log weight, which is NaN if it left the domain.
    ///
    /// The likelihood is the filter's factor times the mean product of all nodes' weights.
    fn descend(&self, grid: &TimeGrid<'_, L::Real>, draw: EdgeDraw<'_, L>) -> L;

    /// Shows `visit` the `state` of a `node` as its reference holds it: with the [`Observations::offset`].
    fn locate(&self, node: usize, state: &[L], visit: Visit<'_, L>) {
        let _ = node;
        visit(state);
    }
}

/// A process and its data, as a function of parameter values.
pub trait ParametricProcess<T: Real> {
    /// The number of values.
    fn values(&self) -> usize;

    /// The sizes of its states and messages.
    fn layout(&self) -> Layout;

    /// Lends the process at these `values` to `work`.
    fn at(&self, values: &[T], work: &mut dyn FnMut(&dyn Passes<T>));

    /// The same with the very same bits in each lane. `None` if it cannot.
    fn in_lanes<L: Lanes<Real = T>>(&self, values: &[L], work: &mut dyn FnMut(&dyn Passes<L>)) -> Option<()> {
        let _ = (values, work);
        None
    }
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

impl<L: Lanes, K: Kernel<L, D, C>, O: Observations<L, D, C>, const D: usize, const C: usize> Passes<L>
    for GuidedTree<L, K, O, D, C>
{
    fn filter(
        &self,
        grid: &TimeGrid<'_, L::Real>,
        references: &[L::Real],
        refined: bool,
        messages: &mut [L],
    ) -> L {
        L::vectorize(inlined!(|| self.filter_all(grid, references, refined, messages)))
    }

    fn descend(&self, grid: &TimeGrid<'_, L::Real>, draw: EdgeDraw<'_, L>) -> L {
        L::vectorize(inlined!(|| self.descend_edge(grid, draw)))
    }

    fn locate(&self, node: usize, state: &[L], visit: Visit<'_, L>) {
        let mut state = read(state, 0);
        if let Some(offset) = self.data.offset(node) {
            small::add(&mut state, &offset);
        }
        visit(state.as_slice());
    }
}

impl<L: Lanes, K: Kernel<L, D, C>, O, const D: usize, const C: usize> GuidedTree<L, K, O, D, C> {
    /// The one with this `index`, once paths have been seen. Its stencil keeps within the bounds.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn reference(&self, references: &[L::Real], index: usize) -> Option<Reference<L, D, C>> {
        if at(references, 2 * index * D * C).is_nan() {
            return None;
        }
        let (mean, mut spread) = (read::<_, D, C>(references, 2 * index), read(references, 2 * index + 1));
        if let Some(bounds) = self.kernel.bounds() {
            for i in 0..D {
                spread[At(i, 0)] = bounds[i].limit_spread(mean[At(i, 0)], spread[At(i, 0)]);
            }
        }
        let mean = small::from_fn(inlined!(|i, column| L::splat(mean[At(i, column)])));
        Some(Reference { mean, spread, is_seen: true })
    }
}

/// The message in one of the slots of `messages`, and the number that goes with each of its rows.
#[cfg_attr(vectorised, inline(always))]
pub(super) fn slot<L: Lanes, const D: usize, const C: usize>(messages: &[L], index: usize) -> (&[L], [L; D]) {
    let own = part(messages, index * Layout::of::<D, C>().message, Layout::of::<D, C>().message);
    (own, own.last_chunk().copied().unwrap_or([L::zero(); D]))
}

/// One of the states that lie end to end in `numbers`.
#[cfg_attr(vectorised, inline(always))]
pub(super) fn read<L: Lanes, const D: usize, const C: usize>(
    numbers: &[L],
    index: usize,
) -> SMatrix<L, D, C> {
    let own = part(numbers, index * D * C, D * C);
    small::from_fn(inlined!(|i, column| at(own, column * D + i)))
}
