//! How traits change along a branch.
//!
//! A new process is a file with a [`Process`], a [`ProcessKind`], and a line in
//! [`ProcessKind::dispatch`]. Every route then computes with it, and has its gradient.

mod brownian;
mod delta;
mod early_burst;
mod gradient;
mod kappa;
mod lambda;
mod ornstein_uhlenbeck;
mod pull;
mod transitions;
mod white;

pub(super) use gradient::{PullGradient, SymmetricGradient};
pub(super) use pull::{Decay, SymmetricPull};
pub(super) use transitions::Transitions;
use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::math::{Lanes, Real, exp_and_growth};
use crate::model::Quantity;
use crate::tree::Branch;

/// The processes that a [`TraitModel`](super::TraitModel) may name.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum ProcessKind {
    /// Brownian motion.
    Brownian = 0,
    /// Brownian motion with a pull of strength `alpha` toward `theta`.
    OrnsteinUhlenbeck = 1,
    /// Brownian motion whose rate at depth t is `sigma2` exp(`rate_change` t).
    EarlyBurst = 2,
    /// Brownian motion with the covariances between nodes multiplied by Pagel's `lambda`.
    Lambda = 3,
    /// Brownian motion with the drift `velocity`.
    Trend = 4,
    /// Independent tips, each with the variance `sigma2`.
    White = 5,
    /// Brownian motion on edges whose lengths are raised to `kappa`. Where a branch of a plan has
    /// several edges, a [`Painting`](crate::tree::Painting) must tell them apart.
    Kappa = 6,
    /// Brownian motion on a tree whose depths, as shares of its height, are raised to `delta`.
    Delta = 7,
}

/// One trait's change along a branch, which depends on at most one number besides `sigma2`.
pub(super) trait Process {
    /// The name of that number, and what it measures.
    const PARAMETER: Option<(&'static str, Quantity)> = None;
    /// Whether the state decays toward `theta`.
    const PULLS: bool = false;
    /// Whether it has a [`fork`](Self::fork).
    const FORKS: bool = false;
    /// Whether it has a meaning on the pieces of a branch. If not, no filter is compiled for those.
    const TAKES_PIECES: bool = true;

    fn transition<L: Lanes>(parameter: ProcessParameter<L>, branch: Branch<L::Real>) -> ScalarTransition<L>;

    /// The derivatives by that number of the transition's `time`, and of the logarithm of its decay.
    fn derivatives<L: Lanes>(parameter: ProcessParameter<L>, branch: Branch<L::Real>, time: L) -> [L; 2];

    /// An optional shortcut, for two paths from the depth `start`: one of this `length`, and one that is
    /// longer by an `excess`. If they are `level`, that is within the [`level_tolerance`], and of either sign.
    #[cfg_attr(optimised, inline(always))]
    fn fork<L: Lanes>(
        _: ProcessParameter<L>,
        _start: L,
        _length: L,
        _excess: L,
        _level: bool,
    ) -> Option<Fork<L>> {
        None
    }
}

/// A relative difference whose cube is lost in rounding, so that three terms of a series in it are exact.
#[cfg_attr(optimised, inline(always))]
pub(super) fn level_tolerance<L: Lanes>() -> L {
    L::of(if size_of::<L::Real>() == 4 { 5e-3 } else { 1e-5 })
}

/// The logarithm of a `time`, unless that is 0, of which every power is taken to be 0.
#[cfg_attr(optimised, inline(always))]
fn ln_unless_zero<L: Lanes>(time: L::Real) -> Option<L> {
    if time > L::Real::zero() { Some(L::splat(time.ln())) } else { None }
}

/// The transition along a path, and how that along a longer one differs.
pub(super) struct Fork<L> {
    pub(super) time: L,
    pub(super) decay: L,
    /// What the longer one adds to the time.
    pub(super) excess_time: L,
    /// What it multiplies the decay by.
    pub(super) excess_decay: L,
}

/// A process's own number.
#[derive(Clone, Copy, Debug)]
pub(super) struct ProcessParameter<L> {
    pub(super) value: L,
    /// Divided once here, and not on every branch.
    pub(super) inverse: L,
    /// As in [`TraitModel::log_height`](super::TraitModel::log_height).
    pub(super) log_height: L,
}

/// What a branch does to one trait.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScalarTransition<L> {
    /// The variance gained, for a `sigma2` of 1.
    pub(super) time: L,
    /// The share that is left of the distance from `theta`.
    pub(super) decay: L,
}

/// Work that is generic over the process.
pub(super) trait WithProcess {
    type Output;

    fn run<P: Process>(self) -> Self::Output;
}

impl ProcessKind {
    /// Does `work` with this process, if this build has it.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn dispatch<W: WithProcess>(self, work: W) -> Option<W::Output> {
        match self {
            // A trend is a regression on depth.
            Self::Brownian | Self::Trend => Some(work.run::<brownian::Brownian>()),
            Self::OrnsteinUhlenbeck if cfg!(feature = "ou") => {
                Some(work.run::<ornstein_uhlenbeck::OrnsteinUhlenbeck>())
            }
            Self::EarlyBurst if cfg!(feature = "eb") => Some(work.run::<early_burst::EarlyBurst>()),
            Self::Lambda if cfg!(feature = "lambda") => Some(work.run::<lambda::Lambda>()),
            Self::White if cfg!(feature = "transforms") => Some(work.run::<white::White>()),
            Self::Kappa if cfg!(feature = "transforms") => Some(work.run::<kappa::Kappa>()),
            Self::Delta if cfg!(feature = "transforms") => Some(work.run::<delta::Delta>()),
            _ => None,
        }
    }

    /// Whether it is defined by a change to the whole tree, and so has no meaning on a series, or in regimes.
    pub fn transforms_tree(self) -> bool {
        matches!(self, Self::Lambda | Self::White | Self::Kappa | Self::Delta)
    }

    /// The name of the process's own parameter, and what it measures.
    #[cfg_attr(optimised, inline(always))]
    pub fn parameter(self) -> Option<(&'static str, Quantity)> {
        self.dispatch(Facts)?.parameter
    }

    /// Whether the state decays toward `theta`.
    #[cfg_attr(optimised, inline(always))]
    pub fn pulls(self) -> bool {
        self.dispatch(Facts).is_some_and(|facts| facts.pulls)
    }

    /// The Cargo feature that builds it, if it needs one.
    pub fn feature(self) -> Option<&'static str> {
        match self {
            Self::Brownian => None,
            Self::OrnsteinUhlenbeck => Some("ou"),
            Self::EarlyBurst => Some("eb"),
            Self::Lambda => Some("lambda"),
            Self::Trend => Some("regression"),
            Self::White | Self::Kappa | Self::Delta => Some("transforms"),
        }
    }

    pub(super) fn takes_pieces(self) -> bool {
        self.dispatch(Facts).is_some_and(|facts| facts.takes_pieces)
    }

    /// Whether it has a [`Process::fork`].
    pub(super) fn forks(self) -> bool {
        self.dispatch(Facts).is_some_and(|facts| facts.forks)
    }

    /// The time of a `branch`, for a process that does not pull.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn time<L: Lanes>(self, parameter: ProcessParameter<L>, branch: Branch<L::Real>) -> L {
        self.time_and_change(parameter, branch)[0]
    }

    /// The same with its derivative by the process's own parameter.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn time_and_change<L: Lanes>(
        self,
        parameter: ProcessParameter<L>,
        branch: Branch<L::Real>,
    ) -> [L; 2] {
        self.dispatch(Time(parameter, branch)).flatten().unwrap_or([L::splat(L::Real::NAN); 2])
    }

    /// What a `branch` leaves of one trait's distance from `theta`, and the variance that it adds at the rate 1.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model) fn decay_and_time<L: Lanes>(
        self,
        parameter: L,
        branch: Branch<L::Real>,
    ) -> Option<(L, L)> {
        self.dispatch(Along(ProcessParameter::new(parameter), branch)).map(|own| (own.decay, own.time))
    }

    pub(super) fn is_built(self) -> bool {
        self.dispatch(Facts).is_some()
    }
}

/// [`ProcessKind::decay_and_time`] for an Ornstein-Uhlenbeck process, whatever the features of the build.
pub(crate) fn pulled<L: Lanes>(alpha: L, length: L::Real) -> (L, L) {
    let branch = Branch { index: 0, start: L::Real::zero(), length, terminal: false };
    let own = ornstein_uhlenbeck::OrnsteinUhlenbeck::transition(ProcessParameter::new(alpha), branch);
    (own.decay, own.time)
}

struct Facts;

/// The constants of a [`Process`].
struct Constants {
    parameter: Option<(&'static str, Quantity)>,
    pulls: bool,
    forks: bool,
    takes_pieces: bool,
}

impl WithProcess for Facts {
    type Output = Constants;

    #[cfg_attr(optimised, inline(always))]
    fn run<P: Process>(self) -> Constants {
        Constants { parameter: P::PARAMETER, pulls: P::PULLS, forks: P::FORKS, takes_pieces: P::TAKES_PIECES }
    }
}

struct Along<L: Lanes>(ProcessParameter<L>, Branch<L::Real>);

impl<L: Lanes> WithProcess for Along<L> {
    type Output = ScalarTransition<L>;

    #[cfg_attr(optimised, inline(always))]
    fn run<P: Process>(self) -> Self::Output {
        P::transition(self.0, self.1)
    }
}

struct Time<L: Lanes>(ProcessParameter<L>, Branch<L::Real>);

impl<L: Lanes> WithProcess for Time<L> {
    type Output = Option<[L; 2]>;

    #[cfg_attr(optimised, inline(always))]
    fn run<P: Process>(self) -> Self::Output {
        (!P::PULLS).then_some(())?;
        let time = P::transition(self.0, self.1).time;
        Some([time, P::derivatives(self.0, self.1, time)[0]])
    }
}

impl<L: Lanes> ProcessParameter<L> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new(value: L) -> Self {
        Self { value, inverse: L::one() / value, log_height: L::zero() }
    }

    /// The integral of e^(value s) over a `length`, given its `growth` e^(value length) - 1.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn integral(self, growth: L, length: L) -> L {
        L::select(growth.abs().below(L::splat(L::Real::EPSILON)), length, growth * self.inverse)
    }

    /// The same number times a `factor`, which is a power of two of either sign.
    #[cfg_attr(optimised, inline(always))]
    fn times(self, factor: f64) -> Self {
        Self { value: self.value * L::of(factor), inverse: self.inverse * L::of(1.0 / factor), ..self }
    }

    /// e^(value length), and the [`integral`](Self::integral). If the length `is_short`, a series gives them.
    #[cfg_attr(optimised, inline(always))]
    fn power_and_integral(self, length: L, is_short: bool) -> (L, L) {
        if is_short {
            let integral = length + length * (length * (L::of(0.5) * self.value));
            return (L::one() + self.value * integral, integral);
        }
        // This test does not wait for the exponential.
        let exponent = self.value * length;
        let ((power, growth), is_flat) =
            (exp_and_growth(exponent), exponent.abs().below(L::splat(L::Real::EPSILON)));
        (power, L::select(is_flat, length, growth * self.inverse))
    }

    /// The derivative of that `integral` by the value.
    #[cfg_attr(optimised, inline(always))]
    fn integral_derivative(self, integral: L, length: L) -> L {
        let x = self.value * length;
        // The closed form cancels for a small exponent, so far that two terms of its series are better.
        let series = length * length * (L::of(0.5) + x * L::of(1.0 / 3.0));
        L::select(
            x.abs().below(level_tolerance()),
            series,
            (length + (x - L::one()) * integral) * self.inverse,
        )
    }
}

impl<L: Lanes> ScalarTransition<L> {
    #[cfg_attr(optimised, inline(always))]
    fn without_pull(time: L) -> Self {
        Self { time, decay: L::one() }
    }
}
