//! What is settled about each number of a model.

use std::collections::BTreeMap;
use std::sync::Arc;

use rootward_core::infer::Scale;
use rootward_core::model::{Declaration, Quantity, Shape, Span};

use super::lookup::{Cell, Declared, Found, Names, cells};
use super::priors::{MatrixPrior, NamedPrior};
use super::relabelling::Relabelling;
use super::syntax::{Assignment, MATRIX_FAMILIES, Reference, Request, Requests, WrittenPrior};
use crate::error::{Error, Result};

/// A function of the core's values that the user has named.
#[derive(Clone)]
pub(crate) struct Asked {
    pub(crate) name: String,
    pub(crate) value: Arc<OfValues>,
}

type OfValues = dyn Fn(&[f64]) -> f64 + Send + Sync;

impl std::fmt::Debug for Asked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

/// The greatest `kappa` or `delta` that is estimated, as in BayesTraits and caper.
pub(super) const MOST_POWER: f64 = 3.0;
const KEEP_ONE: &str = "Leave one of the two out.";

#[derive(Clone, Debug)]
pub(super) enum Setting {
    /// Free, with the default prior.
    Open,
    Prior(NamedPrior),
    Fixed(f64),
    /// In this column of the `at` table.
    Column(usize),
    /// Equal to the element at this index, which is not tied itself.
    Tied(usize),
}

/// One number of a model.
#[derive(Clone, Debug)]
pub(super) struct Element {
    pub(super) name: String,
    pub(super) quantity: Quantity,
    pub(super) off_diagonal: bool,
    /// What the core measures it from.
    pub(super) origin: f64,
    /// For an intercept: each slope, and the mean of its predictor, whose effect the core adds to it.
    pub(super) centred: Vec<(usize, f64)>,
    /// A typical size, in the data's units.
    pub(super) size: f64,
    pub(super) setting: Setting,
    /// The values that it may be given.
    pub(super) bounds: (f64, f64),
    /// A free element that it must exceed.
    pub(super) above: Option<usize>,
    /// The option that set it, and that option's rank.
    claim: Option<(String, usize)>,
}

/// Every number of a model, in the order of the core's values.
#[derive(Clone, Debug)]
pub(crate) struct ParameterTable {
    pub(super) names: Names,
    pub(super) elements: Vec<Element>,
    /// Those that the user chose, by the index at which their matrix starts.
    pub(super) matrix_priors: BTreeMap<usize, MatrixPrior>,
    /// The formulas of them that results are to show.
    pub(crate) asked: Vec<Asked>,
    /// Those that stand in the values but mean nothing, which results leave out.
    pub(super) unused: Vec<usize>,
    /// For ever simpler models of a character: its rates in order, each with the jump whose rate it then has.
    pub(super) simpler: Vec<Vec<(usize, [usize; 2])>>,
    /// Of the core's values.
    pub(super) relabelling: Box<Relabelling>,
}

impl Element {
    pub(super) fn is_free(&self) -> bool {
        matches!(self.setting, Setting::Open | Setting::Prior(_))
    }

    /// The values that it may take when it is free.
    pub(super) fn estimated_bounds(&self) -> (f64, f64) {
        match self.quantity {
            Quantity::Decline => (self.bounds.0, 0.0),
            Quantity::Power => (self.bounds.0, MOST_POWER),
            _ => self.bounds,
        }
    }

    /// Where a search begins: its distance from its bound or from its origin.
    pub(super) fn typical(&self) -> f64 {
        if self.quantity == Quantity::Variance { self.size / 10.0 } else { self.size }
    }

    /// An error about the option that set it.
    pub(super) fn error(&self, message: impl std::fmt::Display, help: impl std::fmt::Display) -> Error {
        match &self.claim {
            Some((source, _)) => Error::input(format_args!("{source}: {message}"), help),
            None => Error::input(message, help),
        }
    }
}

impl ParameterTable {
    pub(crate) fn new(declared: Vec<Declared>, columns: &[String], requests: &Requests) -> Result<Self> {
        let mut all: Vec<_> = declared
            .iter()
            .flat_map(|own| cells(&own.declaration).into_iter().map(move |cell| (own, cell)))
            .collect();
        all.sort_by_key(|(_, cell)| cell.index);
        let elements = all.into_iter().map(|(declared, cell)| open_element(declared, cell)).collect();
        let (declarations, labels) = declared.into_iter().map(|own| (own.declaration, own.labels)).unzip();
        let names = Names { declarations, labels, columns: columns.to_vec() };
        let mut table = Self {
            names,
            elements,
            matrix_priors: BTreeMap::new(),
            asked: Vec::new(),
            unused: Vec::new(),
            simpler: Vec::new(),
            relabelling: Box::default(),
        };
        for request in &requests.0 {
            let distributed = table.names.distribute(request)?;
            for (place, (found, request)) in distributed.iter().enumerate() {
                table.apply(request, found, [place, distributed.len()])?;
            }
        }
        table.tie_root_to_theta();
        table.shorten_ties()?;
        table.check_constants()?;
        Ok(table)
    }

    /// The value of an element that is fixed, or tied to a fixed one.
    pub(crate) fn constant(&self, index: usize) -> Option<f64> {
        match self.elements[index].setting {
            Setting::Fixed(value) => Some(value),
            Setting::Tied(source) => self.constant(source),
            _ => None,
        }
    }

    /// Fixes the parameter `name` at `value` wherever the user has said nothing of it.
    pub(crate) fn default_to(&mut self, name: &str, value: f64) {
        for declaration in self.names.declarations.iter().filter(|declaration| declaration.name == name) {
            for element in &mut self.elements[declaration.span.start..declaration.span.end()] {
                if matches!(element.setting, Setting::Open) {
                    element.setting = Setting::Fixed(if element.off_diagonal { 0.0 } else { value });
                }
            }
        }
    }

    /// Takes the element at `index` out of the model, which does not read it.
    pub(crate) fn leave_unused(&mut self, index: usize) {
        self.hold(index, self.elements[index].origin);
    }

    /// Fixes the element at `index` as part of the model, so that results leave it out.
    pub(crate) fn hold(&mut self, index: usize, value: f64) {
        self.elements[index].setting = Setting::Fixed(value);
        self.unused.push(index);
    }

    /// Ties the element at `index` to that at `source` as part of the model, so that results leave it out.
    pub(crate) fn imply(&mut self, index: usize, source: usize) {
        self.elements[index].setting = Setting::Tied(self.source(source));
        self.unused.push(index);
    }

    /// Has results call the element at `index` by another `name`. Options still find it as it was declared.
    pub(crate) fn rename(&mut self, index: usize, name: String) {
        self.elements[index].name = name;
    }

    /// Keeps the element at `index` between these `bounds`, and refuses a value beyond them.
    pub(crate) fn restrict(&mut self, index: usize, bounds: (f64, f64)) -> Result<()> {
        self.elements[index].bounds = bounds;
        self.check_constants()
    }

    /// Keeps the element at `index` above the earlier one at `source`, if both are free.
    pub(crate) fn keep_above(&mut self, index: usize, source: usize) {
        self.elements[index].above = self.elements[source].is_free().then_some(source);
    }

    /// The number of all elements, free or not.
    pub(crate) fn count(&self) -> usize {
        self.elements.len()
    }

    /// The indices of all elements, in the order in which results list them.
    pub(crate) fn listed(&self) -> impl Iterator<Item = usize> {
        self.names
            .declarations
            .iter()
            .flat_map(cells)
            .map(|cell| cell.index)
            .filter(|index| !self.unused.contains(index))
    }

    /// Applies `request` to `found`, which has this place among so many that it is about.
    fn apply(&mut self, request: &Request, found: &Found, place: [usize; 2]) -> Result<()> {
        let filled = |setting: Setting| -> Vec<_> {
            let of_cell = |cell| if found.fills(cell) { setting.clone() } else { Setting::Fixed(0.0) };
            found.cells.iter().map(of_cell).collect()
        };
        let settings = match &request.assignment {
            Assignment::Value(value) => {
                found.spread(request, value)?.into_iter().map(Setting::Fixed).collect()
            }
            Assignment::Column(column) => filled(Setting::Column(*column)),
            Assignment::Tie(source) => self.ties(request, found, source, place)?,
            Assignment::Prior(prior) if MATRIX_FAMILIES.contains(&&*prior.family) => {
                return self.set_matrix_prior(request, found, prior);
            }
            Assignment::Prior(prior) => return self.set_prior(request, found, prior),
        };
        let mut cells = found.cells.iter().zip(settings);
        cells.try_for_each(|(cell, setting)| self.claim(request, cell.index, setting))
    }

    fn set_prior(&mut self, request: &Request, found: &Found, prior: &WrittenPrior) -> Result<()> {
        let Declaration { name, quantity, .. } = found.declaration;
        if !found.whole && found.cells[0].row != found.cells[0].column {
            let help = format_args!("Give the whole matrix one, as in <<prior>> '{name}=lkj(2)'.");
            return Err(request.error("an element off the diagonal has no prior of its own", help));
        }
        if prior.scale == Scale::Mean && (quantity != Quantity::Jump || request.rank > 0) {
            return Err(request.error(
                "only the rates of a character have a prior for their mean",
                "Write mean(q), or give the prior to the parameter itself.",
            ));
        }
        let prior = Setting::Prior(NamedPrior::parse(request, prior)?);
        let mut diagonal = found.cells.iter().filter(|cell| cell.row == cell.column);
        diagonal.try_for_each(|cell| self.claim(request, cell.index, prior.clone()))
    }

    fn claim(&mut self, request: &Request, index: usize, setting: Setting) -> Result<()> {
        let (element, rank) = (&mut self.elements[index], request.rank);
        match (&element.claim, &element.setting, &setting) {
            (Some((_, earlier)), ..) if *earlier > rank => {}
            (Some((_, earlier)), Setting::Fixed(old), Setting::Fixed(new))
                if *earlier == rank && old == new => {}
            (Some((source, earlier)), ..) if *earlier == rank => {
                return Err(request.error(format!("{} is already set by {source}", element.name), KEEP_ONE));
            }
            _ => (element.setting, element.claim) = (setting, Some((request.source.clone(), rank))),
        }
        Ok(())
    }

    /// Ties element to element if both sides are whole parameters, and otherwise to one number.
    fn ties(
        &self,
        request: &Request,
        found: &Found,
        source: &Reference,
        [place, count]: [usize; 2],
    ) -> Result<Vec<Setting>> {
        let sources = self.names.find(request, source)?;
        let source = &sources[place % sources.len()];
        let (span, source_span) = (found.declaration.span, source.declaration.span);
        let tie = |cell: &Cell| match source.cells.as_slice() {
            [only] => found.fills(cell).then_some(only.index),
            _ => source_span.index(cell.row, cell.column),
        };
        if count % sources.len() != 0
            || source.cells.len() > 1 && (!found.whole || source_span.shape > span.shape)
        {
            return Err(request.error(
                format_args!("{} has more numbers than can be tied here", source.declaration.name),
                "Name one of its elements, or give both parameters the same shape.",
            ));
        }
        // `root=root[1]` leaves that one element as it is.
        let setting = |cell: &Cell| match tie(cell) {
            Some(index) if index == cell.index && count * found.cells.len() > 1 => {
                self.elements[index].setting.clone()
            }
            index => index.map_or(Setting::Fixed(0.0), Setting::Tied),
        };
        Ok(found.cells.iter().map(setting).collect())
    }

    fn set_matrix_prior(&mut self, request: &Request, found: &Found, prior: &WrittenPrior) -> Result<()> {
        let (Declaration { name, span, .. }, family) = (found.declaration, &prior.family);
        if span.shape != Shape::Symmetric || !found.whole || prior.scale != Scale::Identity {
            return Err(request.error(
                format!("{family} is a prior for the whole of a full covariance matrix of several traits"),
                "For one variance, use a prior such as inv_gamma(shape,scale).",
            ));
        }
        let prior = MatrixPrior::parse(request, family, &prior.arguments, span.columns)?;
        match self.matrix_priors.insert(span.start, prior) {
            Some(_) => Err(request.error(format!("{name} already has a matrix prior"), KEEP_ONE)),
            None => Ok(()),
        }
    }

    /// A root that the user has said nothing of starts at its optimum.
    fn tie_root_to_theta(&mut self) {
        let Some((root, theta)) = self.span("root").zip(self.span("theta")) else { return };
        for (root, theta) in (root.start..root.end()).zip(theta.start..theta.end()) {
            // A formula's parameter of that name need be no optimum.
            if self.quantity(theta) == Quantity::Location
                && self.is_open(root)
                && self.sharing(root).len() == 1
            {
                self.elements[root].setting = Setting::Tied(theta);
            }
        }
    }

    /// Where the parameter of this `name` is; of one for each regime, that of the root's.
    pub(super) fn span(&self, name: &str) -> Option<Span> {
        self.spans(name).min_by_key(|span| span.start)
    }

    pub(super) fn spans(&self, name: &str) -> impl Iterator<Item = Span> {
        self.names.declarations.iter().filter(move |own| own.name == name).map(|own| own.span)
    }

    /// The parameters that are symmetric matrices.
    pub(super) fn matrices(&self) -> impl Iterator<Item = &Declaration> {
        self.names.declarations.iter().filter(|own| own.span.shape == Shape::Symmetric)
    }

    /// The one that the user chose. An absent parameter may start where a matrix does.
    pub(super) fn matrix_prior(&self, span: Span) -> Option<&MatrixPrior> {
        self.matrix_priors.get(&span.start).filter(|_| span.shape == Shape::Symmetric)
    }

    pub(super) fn has_wishart(&self, span: Span) -> bool {
        matches!(self.matrix_prior(span), Some(MatrixPrior::InverseWishart { .. }))
    }

    /// Points every tie at the end of its chain.
    fn shorten_ties(&mut self) -> Result<()> {
        for index in 0..self.count() {
            let source = |&index: &usize| match self.elements[index].setting {
                Setting::Tied(source) => Some(source),
                _ => None,
            };
            let chain = std::iter::successors(source(&index), source).take(self.count());
            let Some(end) = chain.last() else { continue };
            if source(&end).is_some() {
                let message = format!("the ties of {} go in a circle", self.name(index));
                return Err(self.elements[index].error(message, "Leave one of them out."));
            }
            self.elements[index].setting = Setting::Tied(end);
        }
        Ok(())
    }

    fn check_constants(&self) -> Result<()> {
        let values = Vec::from_iter((0..self.count()).map(|index| self.constant(index).unwrap_or(f64::NAN)));
        let Some(fault) = self.fault(&values) else { return Ok(()) };
        Err(self.elements[fault.index].error(fault.message, fault.help))
    }
}

fn open_element(declared: &Declared, cell: Cell) -> Element {
    let (declaration, (origin, size)) = (declared.declaration, declared.scales[cell.row]);
    let quantity = declaration.quantity;
    Element {
        name: declared.name(cell),
        quantity,
        off_diagonal: cell.row != cell.column,
        origin,
        centred: Vec::new(),
        size,
        bounds: match quantity {
            Quantity::Variance | Quantity::Rate | Quantity::Pull
                if cell.row == cell.column && declaration.span.shape != Shape::General =>
            {
                (0.0, f64::INFINITY)
            }
            Quantity::Fraction | Quantity::Chance | Quantity::Share { .. } => (0.0, 1.0),
            Quantity::Magnitude | Quantity::Jump | Quantity::Power => (0.0, f64::INFINITY),
            Quantity::Exponent => (0.01, 1.99),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        },
        setting: Setting::Open,
        above: None,
        claim: None,
    }
}
