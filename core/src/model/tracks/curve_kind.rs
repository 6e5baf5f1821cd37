//! The named MSD curves. A new one is a [`Curve`] with its derivative, and a line in each match here.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::TrackModel;
use crate::math::slices::at;
use crate::math::{Lanes, Real, exp_and_growth};
use crate::model::Quantity;
use crate::track::{
    Brownian, Confined, Curve, Derivatives, Differentiable, DiscreteRouse, Layout, MOST_KNOTS, PowerLaw,
    PreparedHeuristic, Spline, TwoLocusHeuristic, TwoLocusRouse,
};

/// The curves that a [`TrackModel`] may name.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum CurveKind {
    /// A [`PowerLaw`].
    PowerLaw = 0,
    /// A [`PowerLaw`] with the exponent 1, whose tracks take time linear in their length.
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
    /// [`Confined`] diffusion.
    Confined = 7,
}

impl CurveKind {
    /// Its parameters, but for the MSD at each knot. The first sets the order of populations.
    #[cfg_attr(optimised, inline(always))]
    pub fn parameters(self) -> &'static [(&'static str, Quantity)] {
        const GAMMA: (&str, Quantity) = ("gamma", Quantity::Magnitude);
        const ALPHA: (&str, Quantity) = ("alpha", Quantity::Exponent);
        const J: (&str, Quantity) = ("j", Quantity::Magnitude);
        const TAU: (&str, Quantity) = ("tau", Quantity::Magnitude);
        match self {
            Self::PowerLaw | Self::PowerLawSpline => &[GAMMA, ALPHA],
            Self::Brownian => &[GAMMA],
            Self::TwoLocusRouse => &[GAMMA, J],
            Self::TwoLocusHeuristic => &[J, TAU, ALPHA],
            Self::DiscreteRouse => &[GAMMA, ("d", Quantity::Magnitude)],
            Self::Confined => &[J, TAU],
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

    /// The lag where a spline's pieces begin, after a power law if it has one.
    fn first_knot<T: Real>(&self) -> T {
        if self.curve == CurveKind::Spline {
            T::one()
        } else {
            self.share_of_longest(1, usize::from(self.knots) + 2)
        }
    }

    /// Hands `work` the curve that has these `parameters`, knots last.
    #[inline(never)]
    pub(super) fn with_curve<L: Lanes, R>(
        &self,
        exposure: L::Real,
        parameters: &Parameters<L>,
        work: &mut dyn FnMut(NamedCurve<'_, L>) -> R,
    ) -> R {
        L::vectorize(inlined!(|| {
            let [first, second, third, ..] = *parameters;
            match self.curve {
                CurveKind::PowerLaw => work(NamedCurve::PowerLaw(&PowerLaw::new(first, second, exposure))),
                CurveKind::Confined if cfg!(feature = "motion") => {
                    work(NamedCurve::Confined(&Confined { j: first, tau: second }))
                }
                // A build without confinement has no likelihood for it.
                CurveKind::Brownian | CurveKind::Confined => {
                    work(NamedCurve::Brownian(&Brownian { gamma: first }))
                }
                CurveKind::TwoLocusRouse => {
                    work(NamedCurve::TwoLocusRouse(&TwoLocusRouse { gamma: first, j: second }))
                }
                CurveKind::TwoLocusHeuristic => work(NamedCurve::TwoLocusHeuristic(
                    &TwoLocusHeuristic { j: first, tau: second, alpha: third }.prepared(),
                )),
                CurveKind::DiscreteRouse => {
                    work(NamedCurve::DiscreteRouse(&DiscreteRouse { gamma: first, d: second }))
                }
                CurveKind::Spline | CurveKind::PowerLawSpline => {
                    let (ends, mut msds) =
                        ([self.first_knot(), L::Real::from_count(self.longest_lag as usize)], *parameters);
                    let exponent = (self.curve == CurveKind::PowerLawSpline).then_some(second);
                    if exponent.is_some() {
                        msds[1] = first * exp_and_growth(second * L::splat(ends[0].ln())).0;
                    }
                    let msds = msds
                        .get(usize::from(exponent.is_some())..self.curve_parameters())
                        .unwrap_or_default();
                    work(NamedCurve::Spline(&Spline::new(
                        ends,
                        msds.iter().copied(),
                        exponent,
                        self.levels_off,
                    )))
                }
            }
        }))
    }

    /// Replaces a curve's `parameters` by the derivatives by them, given those `by_table`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn pull_back_curve<L: Lanes>(
        &self,
        exposure: L::Real,
        layout: &Layout<'_>,
        by_table: &[L],
        parameters: &mut Parameters<L>,
    ) -> Option<()> {
        let (mut by, mut by_exponent) = (Derivatives::zero(), L::zero());
        self.with_curve(exposure, parameters, &mut |curve| {
            layout.pull_back(curve.differentiable(), exposure, by_table, &mut by)?;
            if let NamedCurve::Spline(spline) = curve {
                by_exponent = L::vectorize(inlined!(|| spline.pull_back_slopes(&mut by)));
            }
            Some(())
        })?;
        for (index, parameter) in parameters.iter_mut().enumerate().take(self.curve_parameters()) {
            *parameter = match (self.curve, index) {
                (CurveKind::Spline, _) => at(&by.0, index) / *parameter,
                (CurveKind::PowerLawSpline, 0) => by.0[0] / *parameter,
                (CurveKind::PowerLawSpline, 1) => {
                    by.0[0] * L::splat(self.first_knot::<L::Real>().ln()) + by_exponent
                }
                (CurveKind::PowerLawSpline, _) => at(&by.0, index - 1) / *parameter,
                _ => at(&by.0, index),
            };
        }
        Some(())
    }
}

/// Those of one curve, with room to spare. A power law and a spline share one knot.
pub(super) type Parameters<L> = [L; MOST_KNOTS + 1];

/// A curve whose derivative is linked only where it is asked for.
macro_rules! named_curves {
    ($($name:ident($curve:ident),)*) => {
        #[derive(Clone, Copy)]
        pub(super) enum NamedCurve<'c, L: Lanes> {
            $($name(&'c $curve<L>),)*
        }

        impl<'c, L: Lanes> NamedCurve<'c, L> {
            pub(super) fn plain(self) -> &'c dyn Curve<L> {
                match self { $(Self::$name(own) => own,)* }
            }

            fn differentiable(self) -> &'c dyn Differentiable<L> {
                match self { $(Self::$name(own) => own,)* }
            }
        }
    };
}

named_curves! {
    PowerLaw(PowerLaw),
    Brownian(Brownian),
    TwoLocusRouse(TwoLocusRouse),
    TwoLocusHeuristic(PreparedHeuristic),
    DiscreteRouse(DiscreteRouse),
    Spline(Spline),
    Confined(Confined),
}
