//! A process, and the shapes of its parameters.

use nalgebra::SVector;
use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::ProcessKind;
use super::process::{ProcessParameter, Transitions};
use crate::bffg::{Gaussian, Transition};
use crate::math::slices::part;
use crate::math::{Lanes, Real, small};
use crate::model::{Declaration, Quantity, Shape, Span};
use crate::tree::Branch;

/// What is known of the state at depth 0.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum RootKind {
    /// It is the parameter `root`.
    Parameter = 0,
    /// It is integrated out, under the long-run distribution of a process that pulls.
    Stationary = 1,
    /// It is integrated out under a flat prior, for a process that does not pull.
    Flat = 2,
}

/// A model of continuous traits on a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct TraitModel {
    /// How traits change along an edge.
    pub process: ProcessKind,
    /// What is known of the root.
    pub root_kind: RootKind,
    /// The shape of `sigma2`.
    pub rate_shape: Shape,
    /// The shape of `alpha`, if the process has it.
    pub pull_shape: Shape,
    /// The shape of `noise`.
    pub noise_shape: Shape,
    /// The number of traits.
    pub columns: u16,
    /// The number of predictors, each of which adds its `beta` times itself to an observation.
    pub predictors: u16,
}

impl TraitModel {
    /// A process of independent, like `columns` from the value `root`, observed exactly.
    pub const fn new(process: ProcessKind, columns: u16) -> Self {
        let (root_kind, noise_shape) = (RootKind::Parameter, Shape::Absent);
        Self {
            process,
            root_kind,
            rate_shape: Shape::Shared,
            pull_shape: Shape::Shared,
            noise_shape,
            columns,
            predictors: 0,
        }
    }

    /// The parameters, in the order in which results list them.
    pub fn declarations(&self) -> impl Iterator<Item = Declaration> + use<> {
        let (parameter, quantity) = self.process.parameter().unwrap_or(("", Quantity::Fraction));
        let own = [
            ("sigma2", Quantity::Rate, self.rate()),
            (parameter, quantity, self.process_parameter()),
            ("log_height", Quantity::Unknown, self.log_height()),
            ("theta", Quantity::Location, self.theta()),
            ("root", Quantity::Location, self.root()),
            ("noise", Quantity::Variance, self.noise()),
        ];
        let model = *self;
        let coefficients = (0..self.design()).map(move |index| match u16::try_from(index) {
            Ok(predictor) if predictor < model.predictors => {
                ("beta", Quantity::Slope { predictor }, model.coefficient(index))
            }
            _ => ("velocity", Quantity::Velocity, model.coefficient(index)),
        });
        let all = own.into_iter().chain(coefficients).map(|(name, quantity, span)| Declaration {
            name,
            quantity,
            span,
        });
        all.filter(|declaration| declaration.span.shape != Shape::Absent)
    }

    /// How many values the parameters have in all.
    pub fn values(&self) -> usize {
        self.coefficient(self.design()).start
    }

    /// Whether the columns depend on each other.
    pub fn is_correlated(&self) -> bool {
        self.columns > 1
            && self.rate_shape.max(self.noise_shape).max(self.process_parameter().shape) >= Shape::Symmetric
    }

    /// How many numbers follow the traits in a row of data: the predictors, and for a trend the
    /// observation's depth.
    #[cfg_attr(optimised, inline(always))]
    pub fn design(&self) -> usize {
        if cfg!(feature = "regression") {
            usize::from(self.predictors) + usize::from(self.process == ProcessKind::Trend)
        } else {
            0
        }
    }

    /// Where `sigma2` is.
    #[cfg_attr(optimised, inline(always))]
    pub fn rate(&self) -> Span {
        self.log_height().then(self.rate_shape)
    }

    /// Where the process's own parameter is: `alpha`, `rate_change`, `lambda`, `kappa` or `delta`.
    #[cfg_attr(optimised, inline(always))]
    pub fn process_parameter(&self) -> Span {
        let shape = match self.process.parameter() {
            None => Shape::Absent,
            Some(_) if self.process.pulls() => self.pull_shape,
            Some(_) => Shape::Shared,
        };
        Span { start: 0, shape, columns: self.columns.into() }
    }

    /// Where `delta` finds the logarithm of the tree's height. That must be fixed, and has no derivative.
    #[cfg_attr(optimised, inline(always))]
    pub fn log_height(&self) -> Span {
        let is_needed = cfg!(feature = "transforms") && self.process == ProcessKind::Delta;
        self.process_parameter().then(if is_needed { Shape::Shared } else { Shape::Absent })
    }

    /// The process's own number for `column`, among the `values` of one regime.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn parameter_at<L: Lanes>(&self, values: &[L], column: usize) -> ProcessParameter<L> {
        let own = ProcessParameter::new(self.process_parameter().of_column(values, column));
        ProcessParameter { log_height: self.log_height().of_column(values, column), ..own }
    }

    /// Where `theta` is.
    #[cfg_attr(optimised, inline(always))]
    pub fn theta(&self) -> Span {
        self.rate().then(if self.process.pulls() { Shape::PerColumn } else { Shape::Absent })
    }

    /// Where `root` is.
    #[cfg_attr(optimised, inline(always))]
    pub fn root(&self) -> Span {
        self.theta().then(if self.root_kind == RootKind::Parameter {
            Shape::PerColumn
        } else {
            Shape::Absent
        })
    }

    /// Where `noise` is.
    #[cfg_attr(optimised, inline(always))]
    pub fn noise(&self) -> Span {
        self.root().then(self.noise_shape)
    }

    /// Where the coefficients of one number of the [`design`](Self::design) are.
    #[cfg_attr(optimised, inline(always))]
    pub fn coefficient(&self, index: usize) -> Span {
        let first = self.noise().then(Shape::PerColumn);
        Span { start: first.start + index * first.columns, ..first }
    }

    /// Where the values of a `regime` begin. Those of regime 0 are the model's own. Each further one
    /// adds a process parameter, a `sigma2` and a `theta`, whose spans count from there.
    #[cfg_attr(optimised, inline(always))]
    pub fn regime_start(&self, regime: usize) -> usize {
        if regime == 0 { 0 } else { self.values() + (regime - 1) * self.theta().end() }
    }

    /// The part of all `values` in which to look for those of a `regime`.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model) fn regime_values<'v, L>(&self, values: &'v [L], regime: usize) -> &'v [L] {
        if regime == 0 { values } else { part(values, self.regime_start(regime), self.theta().end()) }
    }

    /// The process of `D` columns from `first` on, at these parameter `values`.
    #[cfg_attr(optimised, inline(always))]
    pub fn at<L: Lanes, const D: usize>(&self, values: &[L], first: usize) -> TraitProcess<L, D> {
        self.in_regime(values, first, 0)
    }

    /// The same in one `regime`.
    #[cfg_attr(optimised, inline(always))]
    pub fn in_regime<L: Lanes, const D: usize>(
        &self,
        values: &[L],
        first: usize,
        regime: usize,
    ) -> TraitProcess<L, D> {
        let own = self.regime_values(values, regime);
        let (transitions, theta) = (Transitions::new(self, own, first), self.theta().vector(own, first));
        let root = match self.root_kind {
            RootKind::Parameter => Some(Gaussian::point(self.root().vector(values, first))),
            RootKind::Stationary => Some(Gaussian { mean: theta, covariance: transitions.stationary() }),
            RootKind::Flat => None,
        };
        let trend = self.process == ProcessKind::Trend;
        TraitProcess {
            root,
            transitions,
            theta,
            velocity: trend.then(|| self.coefficient(self.predictors.into()).vector(values, first)),
        }
    }

    /// Whether its parts suit each other, and this build has them.
    pub(in crate::model) fn is_supported(&self) -> bool {
        let unsuitable = if self.process.pulls() { RootKind::Flat } else { RootKind::Stationary };
        let regression = self.predictors > 0 || self.process == ProcessKind::Trend;
        self.process.is_built()
            && self.root_kind != unsuitable
            && self.rate_shape.max(self.noise_shape) < Shape::General
            && (cfg!(feature = "regression") || !regression)
    }

    /// 0 if the process's own number for `column` is in its range, and otherwise NaN.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn nan_unless_parameter_is_sound<L: Lanes>(&self, values: &[L], column: usize) -> L {
        let (parameter, nan) = (self.process_parameter().of_column(values, column), L::splat(L::Real::NAN));
        match self.process.parameter() {
            Some((_, Quantity::Fraction)) => {
                L::select((parameter * (L::one() - parameter)).below(L::zero()), nan, L::zero())
            }
            Some((_, Quantity::Pull)) if self.root_kind == RootKind::Stationary => {
                L::select(parameter.at_most(L::zero()), nan, L::zero())
            }
            Some((_, Quantity::Pull | Quantity::Power)) => {
                L::select(parameter.below(L::zero()), nan, L::zero())
            }
            _ => L::zero(),
        }
    }
}

/// A [`TraitModel`] at one parameter point: what a [`LinearTree`](crate::bffg::LinearTree) needs.
#[derive(Clone, Copy, Debug)]
pub struct TraitProcess<L: Lanes, const D: usize> {
    /// The root's distribution, or `None` if it is flat.
    pub root: Option<Gaussian<L, D>>,
    transitions: Transitions<L, D>,
    theta: SVector<L, D>,
    velocity: Option<SVector<L, D>>,
}

impl<L: Lanes, const D: usize> TraitProcess<L, D> {
    /// The transition along `branch`.
    #[cfg_attr(optimised, inline(always))]
    pub fn transition(&self, branch: Branch<L::Real>) -> Transition<L, D> {
        let mut transition = Transition::noise(small::zeros());
        self.transitions.write(branch, &mut transition);
        transition.pull_toward(&self.theta);
        if let Some(velocity) = &self.velocity {
            transition.shift = Some(small::scaled(velocity, L::splat(branch.length)));
        }
        transition
    }
}
