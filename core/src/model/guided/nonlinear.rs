//! A diffusion, and the shapes of its parameters.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::bffg::guided::Root;
use crate::math::{Lanes, small};
use crate::model::gaussian::RootKind;
use crate::model::{Declaration, Quantity, Shape, Span};

/// How the state of a [`NonlinearModel`] moves.
///
/// Landmarks follow a Kunita flow: each axis moves by dX = K dW, where K holds `amplitude` k(r) for
/// each pair of landmarks, and r is their distance over `width`.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Dynamics {
    /// By [`Formulas`](super::Formulas).
    Formulas = 0,
    /// Landmarks, with k(r) = exp(-r²/2).
    Gaussian = 1,
    /// Landmarks, with k(r) = (1 + s) exp(-s) for s = √3 r.
    Matern32 = 2,
    /// Landmarks, with k(r) = (1 + s + s²/3) exp(-s) for s = √5 r.
    Matern52 = 3,
}

/// A diffusion on a tree. Its values are its own parameters, then `root`, then `noise`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct NonlinearModel {
    /// How the state moves.
    pub dynamics: Dynamics,
    /// What is known of the root. It cannot be stationary.
    pub root_kind: RootKind,
    /// The shape of `noise`. For landmarks it is at most [`Shape::Shared`].
    pub noise_shape: Shape,
    /// The coordinates of a landmark, which are neighbouring columns; 1 for formulas.
    pub axes: u8,
    /// The number of its own parameters: those of the formulas, or `amplitude` and `width`.
    pub own: u16,
    /// The number of data columns.
    pub columns: u16,
}

impl NonlinearModel {
    /// The parameters, in the order in which results list them. Its own have these `names`.
    pub fn declarations(&self, names: &[&'static str]) -> impl Iterator<Item = Declaration> {
        let quantity =
            if self.dynamics == Dynamics::Formulas { Quantity::Unknown } else { Quantity::Magnitude };
        let own = names
            .iter()
            .enumerate()
            .map(move |(start, &name)| (name, quantity, self.span(start, Shape::Shared)));
        own.chain([("root", Quantity::Location, self.root()), ("noise", Quantity::Variance, self.noise())])
            .filter(|(.., span)| span.shape != Shape::Absent)
            .map(|(name, quantity, span)| Declaration { name, quantity, span })
    }

    /// Where `root` is.
    pub fn root(&self) -> Span {
        self.span(
            self.own.into(),
            if self.root_kind == RootKind::Parameter { Shape::PerColumn } else { Shape::Absent },
        )
    }

    /// Where `noise` is.
    pub fn noise(&self) -> Span {
        self.root().then(self.noise_shape)
    }

    fn span(&self, start: usize, shape: Shape) -> Span {
        Span { start, shape, columns: self.columns.into() }
    }

    pub(super) fn is_sound(&self) -> bool {
        let widest = if self.axes == 1 { Shape::Symmetric } else { Shape::Shared };
        self.root_kind != RootKind::Stationary
            && self.noise_shape <= widest
            && self.columns.is_multiple_of(self.axes.into())
    }

    /// The root at these `values`, but for the coordinates whose bits are set in `flat`.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn root_at<L: Lanes, const D: usize, const C: usize>(
        &self,
        values: &[L],
        flat: u8,
    ) -> Root<L, D, C> {
        let known = small::from_fn(inlined!(|i, axis| self.root().of_column(values, i * C + axis)));
        match self.root_kind {
            RootKind::Flat => Root::Flat,
            _ if flat > 0 => Root::PartlyFlat(known, flat.into()),
            _ => Root::Known(known),
        }
    }
}
