//! Where on the tree the parameters change: nowhere, between regimes, or at shifts.

mod augmented;
mod painting;
mod reading;
mod regimes;
mod sampled;
mod simulation;

use std::sync::Arc;

pub(super) use augmented::Augmented;
pub(crate) use painting::Painting;
pub(crate) use regimes::Regimes;
pub(super) use regimes::varying;
use rootward_core::math::Real;
use rootward_core::model::augmented::{MOST_HIDDEN_REGIMES, Shifted};
use rootward_core::model::gaussian::{ProcessKind, TraitModel};
use rootward_core::model::{Declaration, Quantity, Span};
pub(crate) use sampled::EdgeStates;

use super::TraitProblem;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::characters::{Character, CharacterProblem};
use crate::families::observed::{Observed, Roles, Units};
use crate::families::{NullModel, Problem, Setup};
use crate::parameters::{Declared, ParameterTable, Requests};
use crate::spec::{self, Method, Rates, Spec, Varying};
use crate::text::{quote, significant};

/// The prior of a shift in the logarithm of a rate has about this spread, which is a factor of 4.5.
const TYPICAL_RATE_SHIFT: f64 = 1.5;
/// That of a shift in the optimum, in standard deviations of the data, which lag behind it.
const TYPICAL_OPTIMUM_SHIFT: f64 = 2.0;

#[derive(Clone, Debug, Default)]
pub(crate) enum Edges {
    #[default]
    Uniform,
    Painted(Regimes, Arc<Painting>),
    /// The regimes are the states of a character whose history is not known.
    History(Regimes, Arc<CharacterProblem>),
    Shifts(Shifted),
}

/// Refuses options about regimes and shifts that do not suit the others.
pub(super) fn check_options(spec: &Spec) -> Result<()> {
    let has_regimes = spec.painted || spec.regimes.is_some();
    let is_guided =
        spec.method == Some(Method::Guided) || spec.family.iter().any(|&own| own != spec::Family::Gaussian);
    let (message, remedy) = match spec.shifts {
        Some(_) if has_regimes => (
            "a tree has regimes or shifts at unknown places, not both",
            "Leave out <<shifts>>, or the regimes.",
        ),
        _ if is_guided && (has_regimes || spec.shifts.is_some()) => (
            "regimes and shifts are for the exact filter of normal data",
            "Leave out <<family>> and <<method>>. For a mean that differs between groups, use <<predictors>>.",
        ),
        _ if spec.painted && spec.root_at.as_ref().is_some_and(|own| own != "as-written") => (
            "a painted tree cannot be given another root",
            "Use <<root_at as-written>>, or root it before it is painted.",
        ),
        _ if !spec.rates.is_empty()
            && (spec.painted || spec.regimes.is_none())
            && !spec.model.contains(&"mk".into()) =>
        {
            ("<<rates>> is for <<model mk>>, and for <<regimes>> whose history is not known", "Leave it out.")
        }
        _ if has_regimes && spec.rates.iter().any(|own| own.is_of_pair()) => {
            ("regimes follow one character", "Use <<rates equal>>, symmetric, all or ordered.")
        }
        _ => return Ok(()),
    };
    Err(Error::input(message, remedy))
}

impl Edges {
    /// As the options have them. The `setup` has the table, if there is one.
    pub(super) fn read(
        observed: &Observed,
        process: ProcessKind,
        context: &Context<'_>,
        setup: Option<Setup<'_>>,
    ) -> Result<Self> {
        if let Some(shifts) = context.shifts {
            return match shifts {
                spec::Shifts::Sigma2 => Ok(Self::Shifts(Shifted::Rate)),
                spec::Shifts::Theta if process.pulls() => Ok(Self::Shifts(Shifted::Optimum)),
                spec::Shifts::Theta => Err(Error::input(
                    "this model has no theta to shift",
                    "Use <<model ou>>, or <<shifts sigma2>>.",
                )),
            };
        }
        if !context.painted && context.regimes.is_none() {
            return Ok(Self::Uniform);
        }
        let (varying, name) = (varying(process, &context.vary)?, context.regimes.as_deref());
        let character =
            match setup.zip(name).map(|(setup, name)| (setup, setup.dataset.placed().table.column(name))) {
                Some((setup, Ok(column))) => {
                    Some(Character::read(Setup { roles: &Roles::of_traits(vec![column]), ..setup })?)
                }
                Some((_, Err(error))) if !context.painted => return Err(error),
                None if !context.painted => Some(simulation::character(observed, context)?),
                _ => None,
            };
        let (names, painting) = match &character {
            _ if context.painted => {
                let file = context.data.tree.as_ref().expect("the option needs a tree");
                reading::painted(&observed.tree, &observed.marks, name, character.as_ref())
                    .map_err(|error| error.within(file))?
            }
            Some(own) if let Some(known) = reading::known_everywhere(own) => known?,
            _ => return Self::history(character.expect("it is named"), varying, context),
        };
        Ok(Self::Painted(Regimes { names, varying }, painting.into()))
    }

    fn history(character: Character, varying: Vec<Varying>, context: &Context<'_>) -> Result<Self> {
        let names = character.states.clone();
        if names.len() > MOST_HIDDEN_REGIMES {
            let message = format!(
                "{} has {} states, and the limit for an unknown history is {MOST_HIDDEN_REGIMES}",
                quote(&character.names[0]),
                names.len()
            );
            return Err(Error::input(message, "Merge some, or paint them on the tree and use <<painted>>."));
        }
        let context = context.with(|spec| spec.rates.resize(1, Rates::Equal));
        let requests = Requests::parse(&context.fix, &context.prior)?.without(|name| name != "q");
        Ok(Self::History(
            Regimes { names, varying },
            CharacterProblem::new(character, &context, &requests)?.into(),
        ))
    }

    pub(crate) fn regimes(&self) -> Option<&Regimes> {
        match self {
            Self::Painted(regimes, _) | Self::History(regimes, _) => Some(regimes),
            _ => None,
        }
    }

    pub(crate) fn painting(&self) -> Option<&Painting> {
        if let Self::Painted(_, painting) = self { Some(painting) } else { None }
    }

    /// Whether the places of change must be sampled.
    pub(crate) fn is_unknown(&self) -> bool {
        matches!(self, Self::History(..) | Self::Shifts(_))
    }

    /// Whether this parameter differs anywhere.
    pub(crate) fn vary(&self, which: Varying) -> bool {
        match self {
            Self::Shifts(of) => which == if *of == Shifted::Rate { Varying::Sigma2 } else { Varying::Theta },
            _ => self.regimes().is_some_and(|regimes| regimes.varying.contains(&which)),
        }
    }

    /// What follows the name of the model.
    pub(super) fn describe(&self) -> String {
        match (self, self.regimes()) {
            (Self::Shifts(Shifted::Rate), _) => " (shifts in sigma2)".into(),
            (Self::Shifts(Shifted::Optimum), _) => " (shifts in theta)".into(),
            (_, Some(regimes)) => format!(
                " ({} by regime)",
                Vec::from_iter(regimes.varying.iter().map(Varying::to_string)).join(", ")
            ),
            _ => String::new(),
        }
    }

    /// Where the parameter at this `span` is in each regime.
    pub(crate) fn spans(&self, model: &TraitModel, span: Span) -> Vec<Span> {
        let regimes = self.regimes().map_or(1, |regimes| regimes.names.len());
        (0..regimes).map(|regime| Span { start: model.regime_start(regime) + span.start, ..span }).collect()
    }

    /// The parameters of the `model` on these edges, and after them `more`.
    pub(super) fn table(
        &self,
        model: &TraitModel,
        (observed, units): (&Observed, &Units),
        more: Vec<Declared>,
        requests: &Requests,
    ) -> Result<ParameterTable> {
        let of_model = |declaration: Declaration| match (units.declare(declaration, observed), self.regimes())
        {
            (declared, _) if declaration.span == model.log_height() => vec![declared.nameless()],
            (declared, Some(regimes)) => regimes.declare(model, declaration.span, declared),
            (declared, None) => vec![declared],
        };
        let mut declared = Vec::from_iter(model.declarations().flat_map(of_model).chain(more));
        let mut requests = requests.without(|name| name == "q" && matches!(self, Self::History(..)));
        if let Self::Shifts(of) = *self {
            declared.extend(declare_shifts(of, model, (observed, units), &mut requests));
        }
        let mut table = ParameterTable::new(declared, &observed.columns, &requests)?;
        let height = observed.depths.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        model.log_height().index(0, 0).into_iter().for_each(|index| table.hold(index, Real::ln(height)));
        self.regimes().into_iter().for_each(|regimes| regimes.imply(model, &mut table));
        if let Self::History(_, character) = self {
            table.append(augmented::bounded_rates(character)?);
        }
        Ok(table)
    }
}

/// With default priors under which a tree has about one shift, whatever its size.
fn declare_shifts(
    of: Shifted,
    model: &TraitModel,
    (observed, units): (&Observed, &Units),
    requests: &mut Requests,
) -> [Declared; 2] {
    let size = |column: usize| match of {
        Shifted::Optimum => TYPICAL_OPTIMUM_SHIFT * units.size(Quantity::Variance, Some(column)).sqrt(),
        Shifted::Rate => TYPICAL_RATE_SHIFT,
    };
    let mut priors = Vec::new();
    if !requests.mentions("shift_chance") {
        priors.push(format!("shift_chance=beta(1,{})", 2 * observed.tree.tips().max(2) - 2));
    }
    let width = of.width(model);
    for column in
        (0..width).filter(|&column| !requests.mentions_element("shift_sd", column, &observed.columns[column]))
    {
        let index = if width > 1 { format!("[{}]", column + 1) } else { String::new() };
        let spread = if of == Shifted::Rate { 0.5 } else { 1.0 };
        priors
            .push(format!("shift_sd{index}=lognormal({},{spread})", significant(Real::ln(size(column)), 4)));
    }
    requests.add_priors(&priors);
    let [chance, spread] = of.spans(model);
    let declaration = |name, quantity, span| Declaration { name, quantity, span };
    [
        Declared::new(declaration("shift_chance", Quantity::Fraction, chance), Vec::new(), |_| (0.0, 1.0)),
        Declared::new(declaration("shift_sd", Quantity::Magnitude, spread), Vec::new(), |column| {
            (0.0, size(column))
        }),
    ]
}

impl TraitProblem {
    /// For each parameter that varies between painted regimes, the hypothesis that it does not.
    pub(super) fn without_differences(&self) -> Vec<NullModel> {
        let Edges::Painted(regimes, painting) = &self.edges else { return Vec::new() };
        let of_parameter = |&which: &Varying| {
            let parameters = regimes.levelled(&self.model, &self.parameters, which)?;
            let varying = regimes.varying.iter().copied().filter(|&own| own != which).collect();
            let edges = Edges::Painted(Regimes { varying, ..regimes.clone() }, painting.clone());
            let problem: Box<dyn Problem> = Box::new(Self { parameters, edges, ..self.clone() });
            Some(NullModel { name: format!("one {which}"), problem, on_bound: false })
        };
        regimes.varying.iter().filter_map(of_parameter).collect()
    }
}
