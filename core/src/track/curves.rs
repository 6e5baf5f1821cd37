//! MSD curves of loci on a polymer.

use core::f64::consts::{PI, TAU};

use super::{Curve, Derivatives, Differentiable};
use crate::math::{Lanes, Real, exp_and_growth};

/// The vector between two loci on a Rouse polymer.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct TwoLocusRouse<T> {
    /// The MSD of one locus at lag 1.
    pub gamma: T,
    /// The mean square of the vector.
    pub j: T,
}

impl<L: Lanes> TwoLocusRouse<L> {
    /// By `gamma` and by `j`. The curve is homogeneous in them, so these give the MSD too.
    #[cfg_attr(optimised, inline(always))]
    fn derivatives(&self, lag: L::Real) -> [L; 2] {
        let root = self.j / (self.gamma * L::splat((L::Real::of(PI) * lag).sqrt()));
        let rise = -exp_and_growth(-root * root).1;
        [L::of(2.0) * L::splat(lag.sqrt()) * rise, L::of(2.0) * root.map(Real::erfc)]
    }
}

impl<L: Lanes> Curve<L> for TwoLocusRouse<L> {
    fn msd(&self, lag: L::Real) -> L {
        L::vectorize(inlined!(|| {
            let [by_gamma, by_j] = self.derivatives(lag);
            self.gamma * by_gamma + self.j * by_j
        }))
    }

    fn plateau(&self) -> Option<L> {
        Some(self.j + self.j)
    }
}

impl<L: Lanes> Differentiable<L> for TwoLocusRouse<L> {
    fn pull_back_msd(&self, lag: L::Real, weight: L, by: &mut Derivatives<L>) {
        L::vectorize(inlined!(|| by.add(weight, self.derivatives(lag))));
    }

    fn pull_back_plateau(&self, weight: L, by: &mut Derivatives<L>) {
        by.0[1] += weight + weight;
    }
}

/// The vector between two loci: a power law that levels off smoothly.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct TwoLocusHeuristic<T> {
    /// The mean square of the vector.
    pub j: T,
    /// The lag at which it levels off.
    pub tau: T,
    /// The exponent before that.
    pub alpha: T,
}

impl<L: Lanes> TwoLocusHeuristic<L> {
    /// The same curve, which has taken the logarithm of `tau` for all lags.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn prepared(self) -> PreparedHeuristic<L> {
        PreparedHeuristic { curve: self, log_tau: self.tau.map(Real::ln) }
    }
}

impl<L: Lanes> Curve<L> for TwoLocusHeuristic<L> {
    fn msd(&self, lag: L::Real) -> L {
        self.prepared().msd(lag)
    }

    fn plateau(&self) -> Option<L> {
        Some(self.j + self.j)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PreparedHeuristic<L> {
    curve: TwoLocusHeuristic<L>,
    log_tau: L,
}

impl<L: Lanes> PreparedHeuristic<L> {
    /// The logarithm of `tau` over the `lag`, and that ratio to the power 2 `alpha`.
    #[cfg_attr(optimised, inline(always))]
    fn earliness(&self, lag: L::Real) -> [L; 2] {
        let log = self.log_tau - L::splat(lag.ln());
        [log, exp_and_growth(L::of(2.0) * self.curve.alpha * log).0]
    }
}

impl<L: Lanes> Curve<L> for PreparedHeuristic<L> {
    fn msd(&self, lag: L::Real) -> L {
        L::vectorize(inlined!(|| L::of(2.0) * self.curve.j / (L::one() + self.earliness(lag)[1]).sqrt()))
    }

    fn plateau(&self) -> Option<L> {
        self.curve.plateau()
    }
}

impl<L: Lanes> Differentiable<L> for PreparedHeuristic<L> {
    fn pull_back_msd(&self, lag: L::Real, weight: L, by: &mut Derivatives<L>) {
        L::vectorize(inlined!(|| {
            let (TwoLocusHeuristic { j, tau, alpha }, [log, power]) = (self.curve, self.earliness(lag));
            let square = L::one() / (L::one() + power);
            let by_j = L::of(2.0) * square.sqrt();
            // An infinite power leaves an MSD of 0.
            let fall = L::select(L::zero().below(square), -j * by_j * (power * square), L::zero());
            by.add(weight, [by_j, fall * alpha / tau, fall * log]);
        }));
    }

    fn pull_back_plateau(&self, weight: L, by: &mut Derivatives<L>) {
        by.0[0] += weight + weight;
    }
}

/// One bead of an infinite chain, which diffuses freely until its neighbours hold it back.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct DiscreteRouse<T> {
    /// The diffusion constant of a free bead.
    pub d: T,
    /// At long lags the MSD is this times the root of the lag.
    pub gamma: T,
}

impl<L: Lanes> DiscreteRouse<L> {
    /// The two scaled Bessel functions, each times twice the `lag`.
    #[cfg_attr(optimised, inline(always))]
    fn bessels(&self, lag: L::Real) -> [L; 2] {
        let (ratio, lag) = (self.d / self.gamma, L::splat(lag));
        let z = L::of(8.0 / PI) * ratio * ratio * lag;
        [(lag + lag) * scaled_bessel(L::Real::zero(), z), (lag + lag) * scaled_bessel(L::Real::one(), z)]
    }
}

impl<L: Lanes> Curve<L> for DiscreteRouse<L> {
    fn msd(&self, lag: L::Real) -> L {
        L::vectorize(inlined!(|| {
            let [zeroth, first] = self.bessels(lag);
            self.d * (zeroth + first)
        }))
    }
}

impl<L: Lanes> Differentiable<L> for DiscreteRouse<L> {
    /// By `gamma`, and then by `d`.
    fn pull_back_msd(&self, lag: L::Real, weight: L, by: &mut Derivatives<L>) {
        L::vectorize(inlined!(|| {
            let [zeroth, first] = self.bessels(lag);
            by.add(weight, [(first + first) * self.d / self.gamma, zeroth - first]);
        }));
    }
}

/// e^-z times the modified Bessel function of `order` 0 or 1: by its power series, or where that is
/// long by its asymptotic one, whose terms there fall below any precision before they grow.
#[cfg_attr(optimised, inline(always))]
fn scaled_bessel<L: Lanes>(order: L::Real, z: L) -> L {
    let (near, mut sum, mut term) = (z.below(L::of(20.0)), L::one(), L::one());
    let (variable, of) = (L::select(near, L::of(0.25) * z * z, L::of(0.125) / z), L::Real::of);
    for k in (1..64).map(L::Real::from_count) {
        let odd = k + k - of(1.0);
        let (rising, falling) = (of(1.0) / (k * (k + order)), (odd * odd - of(4.0) * order) / k);
        term *= variable * L::select(near, L::splat(rising), L::splat(falling));
        sum += term;
        // A lane that is done adds only zeros.
        let matters = (L::splat(of(0.5) * L::Real::EPSILON) * sum).below(term.abs());
        term = L::select(matters, term, L::zero());
        if !L::any(matters) {
            break;
        }
    }
    let leading = if order == L::Real::zero() { L::one() } else { L::of(0.5) * z };
    L::select(near, sum * exp_and_growth(-z).0 * leading, sum / (L::of(TAU) * z).sqrt())
}
