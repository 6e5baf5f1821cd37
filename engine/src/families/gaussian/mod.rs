//! Traits on a tree or a series, with their model.

mod arranged;
mod derived;
mod edges;
mod family;
mod innovations;
mod nodes;
mod parts;
mod sequential;
mod signal;
mod smoothing;
mod specification;
mod spectrum;

pub(crate) use arranged::Planned;
pub(crate) use edges::{EdgeStates, Edges, Painting, Regimes};
pub(crate) use family::Gaussian;
pub(crate) use innovations::{Contrast, Deviation};
pub(crate) use nodes::Nodes;
use rootward_core::model::gaussian::{ProcessKind, RootKind, Route, TraitModel};
use rootward_core::model::guided::{Process, Response};
use rootward_core::model::{MOST_CORRELATED, Shape, Span};
pub(super) use signal::null_model;
pub(super) use specification::noise_shape;
pub(crate) use specification::{default_for_series, trait_model};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::formulas::Compiled;
use crate::families::guiding::Design;
use crate::families::observed::{Normal, Observed, Units, check_twins, depth_range, noiseless_columns};
use crate::families::{
    Arranged, Computed, Confounded, Density, Derived, NullModel, Part, Problem, Regression, Sequential,
    Smoother, StateGraph, Surface, guiding,
};
use crate::lanes::Float;
use crate::parameters::{Declared, ParameterTable, Requests};
use crate::spec::{Method, Varying};

/// The most traits whose full covariance is handled, where sufficient statistics allow more than 8.
const MOST_FULL_COLUMNS: usize = 1000;

#[derive(Clone, Debug)]
pub(crate) struct TraitProblem {
    name: String,
    pub(crate) model: TraitModel,
    pub(crate) edges: Edges,
    pub(crate) observed: Observed,
    pub(crate) units: Units,
    pub(crate) parameters: ParameterTable,
    /// Whether it is to be sampled by forward guiding, though it has an exact likelihood.
    pub(crate) guided: bool,
    /// As in [`Sequential`].
    has_beginning: bool,
    /// That of the moves of a guided chain.
    correlation: Option<f64>,
}

impl TraitProblem {
    pub(crate) fn new(
        observed: Observed,
        (process, edges): (ProcessKind, Edges),
        context: &Context<'_>,
        requests: &Requests,
    ) -> Result<Self> {
        Self::with_more(observed, (process, edges), context, requests, &|_| Vec::new())
    }

    /// With `more` parameters, given the number of its own.
    pub(super) fn with_more(
        observed: Observed,
        (process, edges): (ProcessKind, Edges),
        context: &Context<'_>,
        requests: &Requests,
        more: &dyn Fn(usize) -> Vec<Declared>,
    ) -> Result<Self> {
        let model = trait_model(process, context, requests, &observed)?;
        let by_contrasts =
            matches!(edges, Edges::Uniform) && arranged::route(&model, &observed, false) == Route::Contrasts;
        let most = if by_contrasts { MOST_FULL_COLUMNS } else { MOST_CORRELATED };
        let count = observed.columns.len();
        let guided = context.method == Some(Method::Guided);
        if guided && count > MOST_CORRELATED {
            return Err(Error::input(
                format_args!("<<method guided>> takes at most {MOST_CORRELATED} traits"),
                "Leave it out, or choose fewer with <<columns>>.",
            ));
        }
        if edges.is_unknown() && count > MOST_CORRELATED {
            return Err(Error::input(
                format_args!(
                    "shifts, and regimes whose history is not known, take at most {MOST_CORRELATED} traits"
                ),
                "Choose fewer with <<columns>>, or model them one by one with <<each>>.",
            ));
        }
        if model.is_correlated() && count > most {
            return Err(Error::input(
                format_args!("{count} correlated traits are more than the limit of {most}"),
                "Choose fewer with <<columns>>, or make them independent with <<cov diagonal>>, <<pull diagonal>>, and noise that is not full.",
            ));
        }
        let (mut units, has_beginning) = Units::of_known(&observed, context.beginning);
        if process == ProcessKind::White {
            units.time = 1.0;
        }
        let table = |units: &Units| edges.table(&model, (&observed, units), more(model.values()), requests);
        let mut parameters = table(&units)?;
        let intercepts = [vec![model.root()], edges.spans(&model, model.theta())].concat();
        if units.centre(|predictor, mean| parameters.centre(&intercepts, model.coefficient(predictor), mean))
        {
            parameters.take_sizes(&table(&units)?);
        }
        for column in noiseless_columns(model.noise(), count, &parameters) {
            check_twins(&observed, column, model.root_kind, has_own_variance(&model, &parameters))?;
        }
        let mut problem = Self {
            name: format!("{}{}", context.model_name(), edges.describe()),
            model,
            edges,
            observed,
            units,
            parameters,
            guided,
            has_beginning,
            correlation: context.pcn,
        };
        if context.beginning.is_none() && !problem.confounded().all.is_empty() {
            problem.level_tips(context);
        }
        Ok(problem)
    }

    /// Rounding in the tree's file must not seem to tell a `velocity` from the root.
    fn level_tips(&mut self, context: &Context<'_>) {
        let other = if self.model.process == ProcessKind::Trend { "velocity" } else { "theta" };
        context.note(format_args!(
            "All tips are at one depth, so the data cannot tell {other} from root. Fix one of them."
        ));
        let observed = &mut self.observed;
        let (depth, _) = depth_range(observed.measured().map(|(_, depth)| depth));
        let nodes: Vec<_> = observed.measured().map(|(row, _)| observed.nodes[row]).collect();
        nodes.into_iter().for_each(|node| observed.depths[node as usize] = depth);
    }

    /// Where the coefficients of the predictors are, and then those of the depth.
    fn slopes(&self) -> impl Iterator<Item = Span> {
        (0..self.model.design()).map(|index| self.model.coefficient(index))
    }

    /// Where `theta` is; if it varies, in each regime.
    fn optima(&self) -> Vec<Span> {
        let theta = self.model.theta();
        if self.edges.vary(Varying::Theta) { self.edges.spans(&self.model, theta) } else { vec![theta] }
    }

    pub(super) fn design<'a>(&self, response: Response, compiled: &'a Compiled) -> Design<'a> {
        Design::new(Process::Linear(self.model, response), compiled, self.correlation)
    }

    /// The whole tree, with one step on each edge along which something can change.
    pub(super) fn arrange_guided<T: Float>(
        &self,
        response: Response,
        compiled: &Compiled,
    ) -> Result<guiding::Arranged<T>> {
        let mut observed = self.observed.clone();
        let own_variance = has_own_variance(&self.model, &self.parameters);
        if own_variance {
            observed.hang_inner_rows();
        }
        let (Observed { tree, depths, .. }, is_tip) = (&observed, observed.tree.is_tip());
        let changes = |node: usize| {
            tree.lengths[node] > 0.0
                || own_variance
                    && is_tip[node]
                    && (depths[node] > 0.0 || self.model.process == ProcessKind::White)
        };
        let mut steps: Vec<u32> = (0..depths.len()).map(|node| changes(node).into()).collect();
        let (mut design, nodes) = (self.design(response, compiled), steps.len());
        if design.has_noise_nodes() {
            observed.hang_rows(|own, row| own.values.iter().any(|values| !values[row].is_nan()));
            steps.resize(observed.depths.len(), 1);
            design.noise_nodes = steps.len() - nodes;
        }
        guiding::Arranged::new(design, &observed, &self.units, steps)
    }
}

impl<T: Float> Computed<T> for TraitProblem {
    fn arrangement(&self) -> Result<Arranged<T>> {
        self.units.check::<T>(&self.observed)?;
        Ok(match self.spectrum() {
            _ if self.guided => Box::new(self.arrange_guided(Response::Normal, &Compiled::default())?),
            _ if self.edges.is_unknown() => Box::new(edges::Augmented::new(self)),
            Some(rows) => Box::new(arranged::Spectrum(self.model, rows)),
            None => Box::new(arranged::Pruned::new(self)?),
        })
    }

    fn smoother(&self) -> Result<Box<dyn Smoother<T> + '_>> {
        self.units.check::<T>(&self.observed)?;
        Ok(Box::new(Nodes::new(self)))
    }
}

impl Problem for TraitProblem {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn title(&self) -> String {
        format!("{} for {}", self.name, self.observed.describe())
    }

    fn parameters(&self) -> &ParameterTable {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut ParameterTable {
        &mut self.parameters
    }

    fn observed(&self) -> Option<&Observed> {
        Some(&self.observed)
    }

    fn is_guided(&self) -> bool {
        self.guided
    }

    fn is_augmented(&self) -> bool {
        self.edges.is_unknown()
    }

    fn columns(&self) -> &[String] {
        &self.observed.columns
    }

    fn cells(&self) -> usize {
        self.observed.cells()
    }

    fn derived(&self) -> Vec<Derived> {
        self.half_lives().into_iter().chain(self.correlations()).chain(self.heritabilities()).collect()
    }

    fn surface(&self) -> Surface {
        let noise = self.model.noise_shape != Shape::Absent;
        let multimodal = self.model.is_correlated() && (self.model.process.pulls() || noise)
            || self.edges.vary(Varying::Alpha);
        Surface {
            work: self.cells(),
            scales_compete: noise || !self.observed.errors.is_empty() || self.edges.vary(Varying::Sigma2),
            multimodal,
        }
    }

    fn graph(&self) -> StateGraph {
        self.observed.graph()
    }

    fn sequential(&self) -> Option<&dyn Sequential> {
        Some(self)
    }

    fn parts(&self) -> Option<Vec<Part>> {
        let is_divisible =
            self.model.columns > 1 && !self.model.is_correlated() && matches!(self.edges, Edges::Uniform);
        is_divisible.then(|| (0..self.model.columns.into()).map(|column| self.of_column(column)).collect())?
    }

    fn null_models(&self, _context: &Context<'_>) -> Result<Vec<NullModel>> {
        Ok(self.without_signal().map(null_model).into_iter().chain(self.without_differences()).collect())
    }

    /// With all observations at one depth, only the mean there can be told.
    fn confounded(&self) -> Confounded {
        let Self { model, observed, parameters, .. } = self;
        let indices = |span: Span| span.start..span.end();
        let (redundant, other) = match model.process {
            ProcessKind::Trend => (model.coefficient(model.predictors.into()), vec![model.root()]),
            ProcessKind::OrnsteinUhlenbeck
                if model.process_parameter().shape != Shape::General && !self.edges.vary(Varying::Alpha) =>
            {
                (model.root(), self.optima())
            }
            _ => return Confounded::default(),
        };
        let all: Vec<usize> = indices(redundant).chain(other.into_iter().flat_map(indices)).collect();
        let (depth, level) = depth_range(observed.measured().map(|(_, depth)| depth));
        // With no pull at all, `theta` has no part in the mean.
        let is_still = model.process.pulls()
            && indices(model.process_parameter()).all(|index| parameters.constant(index) == Some(0.0));
        let is_free = |&index: &usize| parameters.is_free_and_untied(index);
        let has_one_mean = level && depth > 0.0 && model.root_kind == RootKind::Parameter && !is_still;
        match has_one_mean && all.iter().all(is_free) {
            true => Confounded { all, redundant: indices(redundant).collect() },
            false => Confounded::default(),
        }
    }

    /// Each trait is a regression of its own, unless all share one variance.
    fn regression(&self, index: usize) -> Option<Regression> {
        let Self { model, observed, parameters, .. } = self;
        let spans = || [model.root()].into_iter().chain(self.optima()).chain(self.slopes());
        let column =
            spans().find(|span| (span.start..span.end()).contains(&index)).map(|span| index - span.start)?;
        let columns =
            if model.rate_shape == Shape::Shared { 0..observed.columns.len() } else { column..column + 1 };
        let redundant = self.confounded().redundant;
        let is_estimated = |index: &usize| parameters.is_free(*index) && !redundant.contains(index);
        let values =
            observed.values[columns.clone()].iter().flatten().filter(|value| !value.is_nan()).count();
        // A flat root has taken up one value of each trait.
        let values = values.saturating_sub(if model.root_kind == RootKind::Flat { columns.len() } else { 0 });
        let coefficients = columns.flat_map(|own| spans().filter_map(move |span| span.index(own, own)));
        Some(Regression { values, coefficients: coefficients.filter(is_estimated).count() })
    }

    fn check_bounded(&self, density: Density) -> Result<()> {
        let Self { model, observed, parameters, .. } = self;
        let normal = Normal {
            observed,
            parameters,
            density,
            rate: Some(model.rate()),
            noise: model.noise(),
            lambda: (self.model.process == ProcessKind::Lambda).then_some(model.process_parameter().start),
            is_white: model.process == ProcessKind::White,
            root_kind: model.root_kind,
            intercepts: [model.root(), model.theta()],
            slopes: self.slopes().collect(),
        };
        normal.check()
    }

    fn comparison_offset(&self) -> Option<(f64, String)> {
        (self.model.root_kind == RootKind::Flat).then(|| self.units.flat_root_offset(|_| true))
    }
}

/// Whether each observation has a variance that it shares with no other, even at distance 0.
fn has_own_variance(model: &TraitModel, parameters: &ParameterTable) -> bool {
    model.process == ProcessKind::White
        || model.process == ProcessKind::Lambda
            && parameters.constant(model.process_parameter().start) != Some(1.0)
}
