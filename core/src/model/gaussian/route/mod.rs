//! The general filter, and the shortcuts that special models and data allow. This file alone
//! says when each is right.

mod columns;
pub(super) mod contrasts;
mod covariance;
mod gradient;
mod heights;
mod matrix;
mod rotated;
mod scalar;
mod spectrum;
mod square_root;

pub(super) use gradient::{Differentiation, GradientRoom};
pub use spectrum::SpectrumLikelihood;
use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::data::BlockData;
use super::{GaussianObservation, ProcessKind, RootKind, TraitModel};
use crate::math::Lanes;
use crate::model::{Shape, at_dimension};
use crate::tree::{EdgeParameters, Planner};

/// A way to compute the likelihood. All that suit the data agree, to within rounding.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Route {
    /// Complete, noise-free Brownian motion. The tree is pruned once, to sufficient statistics.
    Contrasts = 0,
    /// Independent columns, each through a scalar filter.
    Columns = 1,
    /// Complete correlated columns, with one process parameter for all, rotated to where `sigma2` and `noise` are both diagonal.
    Rotated = 2,
    /// The general filter, on matrices.
    Matrix = 3,
}

impl Route {
    /// Every route, the fastest first.
    pub const ALL: [Self; 4] = [Self::Contrasts, Self::Columns, Self::Rotated, Self::Matrix];

    /// The fastest route for data whose blocks are `complete` or not, with or without standard
    /// `errors`.
    pub fn fastest(model: &TraitModel, complete: bool, errors: bool) -> Self {
        Self::ALL.into_iter().find(|route| route.suits(model, complete, errors)).unwrap_or(Self::Matrix)
    }

    /// Whether it is right for such data.
    pub fn suits(self, model: &TraitModel, complete: bool, errors: bool) -> bool {
        match self {
            Self::Contrasts => {
                let plain = model.process == ProcessKind::Brownian && model.predictors == 0;
                complete && !errors && plain && model.noise_shape == Shape::Absent
            }
            Self::Columns => complete && !model.is_correlated(),
            Self::Rotated => complete && !errors && model.process_parameter().shape <= Shape::Shared,
            Self::Matrix => true,
        }
    }

    /// Whether it is also right where parameters vary between edges.
    pub fn allows_regimes(self) -> bool {
        matches!(self, Self::Columns | Self::Matrix)
    }

    /// Whether a [`SpectrumLikelihood`] is right, if every row is complete and has no standard errors.
    pub fn spectrum_suits(model: &TraitModel) -> bool {
        let plain = model.process == ProcessKind::Brownian && model.predictors == 0;
        plain && model.root_kind == RootKind::Parameter && !model.is_correlated()
    }

    /// The window to plan with. Cheap merges gain from overlapping, and large messages from
    /// staying few.
    pub fn window(self) -> usize {
        match self {
            Self::Columns | Self::Rotated => Planner::<f32>::WIDEST_WINDOW,
            Self::Contrasts | Self::Matrix => 1,
        }
    }

    /// Whether it is [`Contrasts`](Self::Contrasts), and this build has that.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn reduces(self) -> bool {
        cfg!(feature = "contrasts") && self == Self::Contrasts
    }

    /// The scratch of an evaluation, or `None` if this build cannot make one.
    pub(super) fn scratch(self, model: &TraitModel, slots: usize) -> Option<usize> {
        let scalar = if model.process.forks() { heights::scratch(slots) } else { slots * scalar::SLOT };
        let matrix = at_dimension(model.columns.into(), matrix::Scratch(slots));
        match self {
            Self::Contrasts => contrasts::scratch(model).filter(|_| self.reduces()),
            Self::Columns => Some(scalar),
            Self::Rotated => matrix.map(|_| scalar + usize::from(model.columns) + model.design()),
            Self::Matrix => matrix,
        }
    }
}

/// The likelihood of one block at one parameter point a lane, waiting to be computed.
pub(super) struct Evaluation<'a, L: Lanes> {
    pub(super) model: &'a TraitModel,
    pub(super) block: &'a BlockData<'a, L::Real>,
    pub(super) values: &'a [L],
    pub(super) scratch: &'a mut [L],
    /// The depth of the deepest observation.
    pub(super) depth: L::Real,
    /// Whether no cell is missing.
    pub(super) complete: bool,
}

impl<'a, L: Lanes> Evaluation<'a, L> {
    #[cfg_attr(optimised, inline(always))]
    fn observation(&self) -> GaussianObservation<'a, L> {
        let (model, &BlockData { first_column, columns, .. }) = (self.model, self.block);
        GaussianObservation::new(
            self.values,
            model.noise(),
            first_column..first_column + columns,
            model.design(),
        )
    }

    /// Computes it. [`Route::Contrasts`] takes the block's part off `statistics`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn by(
        self,
        route: Route,
        edges: impl EdgeParameters<L::Real>,
        statistics: &mut &[L::Real],
    ) -> Option<L> {
        match route {
            Route::Contrasts => route.reduces().then(|| contrasts::evaluate(self, statistics))?,
            Route::Columns => self.model.process.dispatch(columns::Columns(self, edges))?,
            Route::Rotated => at_dimension(self.model.columns.into(), rotated::Rotated(self))?,
            Route::Matrix => at_dimension(self.model.columns.into(), matrix::Matrix(self, edges))?,
        }
    }
}
