//! `defmt::Format` for the public types that cannot derive it: those that are packed, borrow, or hold a function.
//!
//! They are logged through `Debug`, which costs flash only where that is done.

use core::fmt::Debug;

use defmt::{Debug2Format, Format, Formatter};

use crate::math::{Lanes, Real};
use crate::{Arena, bffg, fixed, infer, job, math, model, random, track, tree};

macro_rules! through_debug {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Format for $type where Self: Debug {
            fn format(&self, formatter: Formatter<'_>) {
                Debug2Format(self).format(formatter);
            }
        }
    )*};
}

/// These have nothing that they could show.
macro_rules! by_name {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Format for $type {
            fn format(&self, formatter: Formatter<'_>) {
                defmt::write!(formatter, "{=str}", core::any::type_name::<Self>());
            }
        }
    )*};
}

through_debug! {
    [T] Arena<'_, T>;
    [T] bffg::guided::TimeGrid<'_, T>;
    [P] bffg::guided::Euler<P>;
    [T: Real, F, R] bffg::guided::Guided<'_, T, F, R>;
    [L: Lanes, K, O] bffg::guided::Tabulated<'_, L, K, O>;
    [L: Lanes, K, O, const D: usize, const C: usize] bffg::guided::GuidedTree<L, K, O, D, C>;
    [L: Lanes, const D: usize, const C: usize] bffg::guided::StandIn<L, D, C>;
    [L: Lanes, const D: usize, const C: usize] bffg::guided::Reference<L, D, C>;
    [F] bffg::guided::FnProcess<F>;
    [T: Real] bffg::Bridges<'_, T>;
    [L: Lanes] bffg::Jumps<'_, L>;
    [T: Real, F, const D: usize] bffg::LinearTree<'_, T, F, D>;
    [L: Lanes, const D: usize, const C: usize] bffg::Message<L, D, C>;
    [T: Real, const P: usize, const D: usize, const M: usize, const N: usize] fixed::Filter<T, P, D, M, N>;
    [T: Real, F, const D: usize, const N: usize] fixed::Filtered<'_, T, F, D, N>;
    [T: Real] fixed::Prior<T>;
    [T: Real, F, const D: usize, const M: usize] fixed::Process<T, F, D, M>;
    [T: Real, const D: usize, const M: usize] fixed::Step<T, D, M>;
    [T: Real, const P: usize] fixed::Sampler<T, P>;
    [T] infer::Adaptive<'_, T>;
    [T] infer::Start<'_, T>;
    [T] infer::Chain<'_, T>;
    [T: Real] infer::Coordinates<'_, T>;
    [T: Copy] infer::Covariance<T>;
    [T: Real] infer::Chart<'_, T>;
    [] infer::Search<'_>;
    [T] infer::Maximum<'_, T>;
    [T: Real] infer::Optimiser<'_, T>;
    [T] infer::Candidate<'_, T>;
    [T: Real] infer::Profiler<'_, T>;
    [] infer::MixtureMean;
    [T] infer::Nuts<'_, T>;
    [T] infer::Filters<'_, T>;
    [T: Real] infer::Online<'_, T>;
    [] infer::OnlineSettings;
    [T: Copy] infer::Parameter<T>;
    [T: Real] infer::Parameters<'_, T>;
    [T] infer::Pcn<'_, T>;
    [T: Real, M] infer::Posterior<'_, T, M>;
    [T: Copy] infer::Prior<T>;
    [T] infer::Outcome<'_, T>;
    [T: Copy] infer::Shear<T>;
    [F] infer::FnTarget<F>;
    [M, L: Lanes] infer::Vectorized<'_, M, L>;
    [T] infer::RandomWalk<'_, T>;
    [T: Copy] infer::Warp<T>;
    [T: Real] job::FilterJob<'_, T>;
    [T: Real] job::FilterRun<'_, T>;
    [] job::Settings;
    [T: Real] job::Job<'_, T>;
    [T: Real] job::Run<'_, T>;
    [L] math::slices::Square<'_, L>;
    [L] math::Sum<L>;
    [T: Real] model::Model<'_, T>;
    [T: Real] model::Likelihood<'_, T>;
    [] model::augmented::Hidden<'_>;
    [T] model::augmented::NodeData<'_, T>;
    [T] model::augmented::AugmentedModel<'_, T>;
    [T] model::augmented::AugmentedLikelihood<'_, T>;
    [T] model::character::CharacterData<'_, T>;
    [T] model::character::CharacterLikelihood<'_, T>;
    [T: Copy] model::gaussian::Block<T>;
    [T: Real] model::gaussian::TraitData<'_, T>;
    [T: Real, E] model::gaussian::TraitLikelihood<'_, T, E>;
    [T] model::gaussian::SpectrumLikelihood<'_, T>;
    [L: Lanes, const D: usize] model::gaussian::TraitProcess<L, D>;
    [T] model::guided::GuidedData<'_, T>;
    [T] model::guided::Formulas<'_, T>;
    [T] model::guided::GuidedModel<'_, T>;
    [T] model::series::SeriesModel<'_, T>;
    [T] model::series::SeriesRecursion<'_, T>;
    [T: Copy] model::tracks::Conversion<T>;
    [T: Copy] model::tracks::TrackData<'_, T>;
    [T: Copy] model::tracks::TrackLikelihood<'_, T>;
    [] random::Stream;
    [] track::Head;
    [T] track::Tracks<'_, T>;
    [L] track::Levinson<'_, L>;
    [L: Lanes] track::PowerLaw<L>;
    [L: Lanes] track::Spline<L>;
    [T: Copy] tree::Painting<'_, T>;
    [T: Copy] tree::Piece<T>;
    [T] tree::Plan<'_, T>;
    [T] tree::Planner<'_, '_, T>;
    [T] tree::Tree<'_, T>;
}

by_name! {
    [L: Lanes] bffg::Evidence<L>;
    [T] bffg::guided::EdgeDraw<'_, T>;
    [T] infer::Function<'_, T>;
    [T] infer::ProfileQuery<'_, T>;
    [T] infer::Context<'_, T>;
    [T] infer::Position<'_, T>;
    [L: Lanes] math::Product<L>;
    [L: Lanes] track::Recorded<'_, L>;
}
