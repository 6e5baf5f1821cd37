//! The named MSD curves. A new one is a [`Curve`], and a line in each match here.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::TrackModel;
use crate::math::Real;
use crate::model::Quantity;
use crate::track::{Curve, DiscreteRouse, PowerLaw, Spline, TwoLocusHeuristic, TwoLocusRouse};

/// The curves that a [`TrackModel`] may name.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
pub enum CurveKind {
    /// A [`PowerLaw`].
    PowerLaw = 0,
    /// A [`PowerLaw`] with the exponent 1.
    Brownian = 1,
    /// A [`TwoLocusRouse`].
    TwoLocusRouse = 2,
    /// A [`TwoLocusHeuristic`].
    TwoLocusHeuristic = 3,
    /// A [`DiscreteRouse`].
    DiscreteRouse = 4,
    /// A [`Spline`] through free points from lag 1 to the longest.
    Spline = 5,
    /// A power law up to a first knot, and from there a [`Spline`] through free points.
    PowerLawSpline = 6,
}

impl CurveKind {
    /// Its parameters, but for the MSD at each knot. The first sets the order of populations.
    pub fn parameters(self) -> &'static [(&'static str, Quantity)] {
        const GAMMA: (&str, Quantity) = ("gamma", Quantity::Magnitude);
        const ALPHA: (&str, Quantity) = ("alpha", Quantity::Exponent);
        const J: (&str, Quantity) = ("j", Quantity::Magnitude);
        match self {
            Self::PowerLaw | Self::PowerLawSpline => &[GAMMA, ALPHA],
            Self::Brownian => &[GAMMA],
            Self::TwoLocusRouse => &[GAMMA, J],
            Self::TwoLocusHeuristic => &[J, ("tau", Quantity::Magnitude), ALPHA],
            Self::DiscreteRouse => &[GAMMA, ("d", Quantity::Magnitude)],
            Self::Spline => &[],
        }
    }

    /// Whether it has knots.
    pub fn is_spline(self) -> bool {
        matches!(self, Self::Spline | Self::PowerLawSpline)
    }
}

impl TrackModel {
    /// Whether positions are stationary, and not increments.
    pub fn has_stationary_positions(&self) -> bool {
        matches!(self.curve, CurveKind::TwoLocusRouse | CurveKind::TwoLocusHeuristic)
            || self.curve.is_spline() && self.levels_off
    }

    /// The lag of a spline's free point, counted from 0. They are evenly spaced in the logarithm.
    pub fn knot_lag<T: Real>(&self, knot: usize) -> T {
        let before = if self.curve == CurveKind::Spline { 0 } else { 2 };
        self.share_of_longest(knot + before, usize::from(self.knots) + before)
    }

    fn share_of_longest<T: Real>(&self, place: usize, places: usize) -> T {
        T::from_count(self.longest_lag as usize)
            .power(T::from_count(place) / T::from_count(places.saturating_sub(1)))
    }

    /// Hands `work` the curve whose parameters, knots last, are `parameter(0)` and on.
    pub(super) fn with_curve<T: Real, R>(
        &self,
        exposure: T,
        parameter: &dyn Fn(usize) -> T,
        work: &mut dyn FnMut(&dyn Curve<T>) -> R,
    ) -> R {
        let (knots, longest) = (usize::from(self.knots), T::from_count(self.longest_lag as usize));
        match self.curve {
            CurveKind::PowerLaw => work(&PowerLaw::new(parameter(0), parameter(1), exposure)),
            CurveKind::Brownian => work(&PowerLaw::new(parameter(0), T::one(), exposure)),
            CurveKind::TwoLocusRouse => work(&TwoLocusRouse { gamma: parameter(0), j: parameter(1) }),
            CurveKind::TwoLocusHeuristic => {
                work(&TwoLocusHeuristic { j: parameter(0), tau: parameter(1), alpha: parameter(2) })
            }
            CurveKind::DiscreteRouse => work(&DiscreteRouse { gamma: parameter(0), d: parameter(1) }),
            CurveKind::Spline => {
                work(&Spline::new([T::one(), longest], (0..knots).map(parameter), None, self.levels_off))
            }
            CurveKind::PowerLawSpline => {
                let first: T = self.share_of_longest(1, knots + 2);
                let msds = [parameter(0) * first.power(parameter(1))]
                    .into_iter()
                    .chain((2..2 + knots).map(parameter));
                work(&Spline::new([first, longest], msds, Some(parameter(1)), self.levels_off))
            }
        }
    }
}
