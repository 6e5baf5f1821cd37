//! A process, and the shapes of its parameters.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::ProcessKind;
use super::process::Edges;
use crate::bffg::{Gaussian, LinearTree, Transition};
use crate::math::Real;
use crate::math::slices::at;
use crate::model::{Declaration, Quantity, Shape, Span};
use crate::tree::{Branch, Edge, Tree};

/// A model of continuous traits on a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct TraitModel {
    /// How traits change along an edge.
    pub process: ProcessKind,
    /// The shape of `sigma2`.
    pub rate_shape: Shape,
    /// The shape of `noise`.
    pub noise_shape: Shape,
    /// The number of traits.
    pub columns: u16,
}

impl TraitModel {
    /// The parameters, in the order of their values.
    pub fn declarations(&self) -> impl Iterator<Item = Declaration> + use<> {
        [
            Declaration { name: "sigma2", quantity: Quantity::Rate, span: self.rate() },
            Declaration { name: "root", quantity: Quantity::Location, span: self.root() },
            Declaration { name: "noise", quantity: Quantity::Variance, span: self.noise() },
        ]
        .into_iter()
        .filter(|declaration| declaration.span.shape != Shape::Absent)
    }

    /// How many values the parameters have in all.
    pub fn values(&self) -> usize {
        self.noise().end()
    }

    /// Whether the columns depend on each other.
    pub fn is_correlated(&self) -> bool {
        self.columns > 1 && self.rate_shape.max(self.noise_shape) == Shape::Symmetric
    }

    /// Where `sigma2` is.
    #[inline(always)]
    pub fn rate(&self) -> Span {
        Span { start: 0, shape: self.rate_shape, columns: self.columns.into() }
    }

    /// Where `root` is.
    #[inline(always)]
    pub fn root(&self) -> Span {
        self.rate().then(Shape::PerColumn)
    }

    /// Where `noise` is.
    #[inline(always)]
    pub fn noise(&self) -> Span {
        self.root().then(self.noise_shape)
    }

    /// The process of `D` columns from `first` on, at these parameter `values`. `depths` holds the
    /// distance of each node from the root.
    pub fn on_tree<'a, T: Real, const D: usize>(
        &self,
        values: &[T],
        first: usize,
        tree: Tree<'a, T>,
        depths: &'a [T],
    ) -> LinearTree<'a, T, impl Fn(Edge<T>) -> Transition<T, D> + use<'a, T, D>, D> {
        let edges = Edges::new(self, values, first);
        let transition = move |edge: Edge<T>| {
            let start = at(depths, edge.parent.index());
            edges.transition(Branch { start, length: edge.length })
        };
        LinearTree { tree, root: Gaussian::point(self.root().vector(values, first)), transition }
    }
}
