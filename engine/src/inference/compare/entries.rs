//! The models that are compared, and their names.

use std::collections::BTreeSet;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::observed::{Roles, Stratum};
use crate::families::{self, FAMILIES, Kind, Problem, Setup, pose};
use crate::inference::study::Study;
use crate::parameters::Requests;
use crate::spec;
use crate::text::printable;

/// Whether the `narrow` model is a special case of the `wide` one, given all that the user has said.
pub(super) fn is_nested(narrow: &Entry<'_>, wide: &Entry<'_>) -> bool {
    let has_terms = narrow.roles.terms.iter().all(|term| wide.roles.terms.contains(term));
    let (is_level, own, other) = (narrow.offset == wide.offset, &wide.problem, &narrow.problem);
    let (narrow, wide) = (&narrow.context, &wide.context);
    let nests =
        families::find(wide.model_name()).is_ok_and(|(_, model)| model.nests == Some(narrow.model_name()));
    let [fixed, fixed_in_other] =
        [own, other].map(|problem| problem.parameters().constants().collect::<Vec<_>>());
    (nests || wide.model == narrow.model)
        && has_terms
        && narrow.vary.iter().all(|own| wide.vary.contains(own))
        && wide.populations.first() >= narrow.populations.first()
        && wide.switching == narrow.switching
        && wide.rates.iter().zip(&narrow.rates).all(|(wide, &narrow)| wide.nests(narrow))
        && wide.hidden_rates.first() >= narrow.hidden_rates.first()
        && fixed.iter().all(|constant| fixed_in_other.contains(constant))
        && own.parameters().has("root") == other.parameters().has("root")
        && is_level
        && !(own.is_guided() || other.is_guided())
}

/// One model to compare, with a specification that names no other.
pub(super) struct Entry<'a> {
    pub(super) context: Context<'a>,
    pub(super) roles: Roles,
    pub(super) requests: Requests,
    pub(super) problem: Box<dyn Problem>,
    /// As [`Problem::comparison_offset`], but the same for all sets of predictors.
    pub(super) offset: Option<(f64, String)>,
}

/// An option about a parameter applies to the models that have it.
pub(super) fn entries<'a>(study: &Study<'_>, context: &Context<'a>) -> Result<Vec<Entry<'a>>> {
    let requests = study.requests()?;
    let (setup, mut named) = (study.setup(&study.roles, &requests), context.clone());
    if context.model.is_empty() {
        let has_tracks = !context.data.tracks.is_empty();
        for family in FAMILIES.iter().filter(|family| (family.kind() == Kind::Tracks) == has_tracks) {
            named.spec.model.extend(family.candidates(setup)?.into_iter().map(String::from));
            family.widen(setup, &mut named.spec);
        }
        families::resolve(&mut named)?;
    }
    let sets = study.roles.for_each_set();
    if sets.len() <= context.versus.len() {
        return Err(Error::input("this model takes no predictors", "Leave out <<versus>>."));
    }
    let labels_of = |roles| match sets.len() {
        1 => Ok(Vec::new()),
        _ => Setup { roles, ..setup }
            .observed(false)
            .map(|own| own.predictors.into_iter().map(|own| own.label).collect()),
    };
    let labels: Vec<Vec<String>> = sets.iter().map(labels_of).collect::<Result<_>>()?;
    let (mut contexts, mut declared) = (Vec::new(), Vec::new());
    for name in &named.model {
        let family = families::find(name)?.0;
        let alone = named.with(|spec| spec.model = vec![name.clone()]);
        for spec in family.variants(Setup { context: &alone, ..setup })? {
            let own = context.with(|own| *own = spec);
            for (set, roles) in sets.iter().enumerate() {
                declared.push(family.parameter_names(Setup { context: &own, roles, ..setup })?);
                contexts.push((own.clone(), set));
            }
        }
    }
    let entry = |((mut context, set), own): ((Context<'a>, usize), &Vec<&str>)| {
        let only_others_have = |parameter: &str| {
            !own.contains(&parameter) && declared.iter().flatten().any(|&other| other == parameter)
        };
        context.spec.tie.retain(|name| !only_others_have(name));
        let is_of_other_sets = |label: &str| {
            let has = |all: &Vec<String>| all.iter().any(|own| own == label);
            !has(&labels[set]) && labels.iter().any(has)
        };
        let (roles, requests) =
            (sets[set].clone(), requests.without(only_others_have).without_indices(is_of_other_sets));
        let problem = pose(Setup { context: &context, roles: &roles, requests: &requests, ..setup })?;
        Ok(Entry { offset: problem.comparison_offset(), context, roles, requests, problem })
    };
    let mut entries = contexts.into_iter().zip(&declared).map(entry).collect::<Result<Vec<_>>>()?;
    for rivals in entries.chunks_mut(sets.len()) {
        let offset = rivals[0].offset.clone();
        rivals.iter_mut().for_each(|own| own.offset.clone_from(&offset));
    }
    let problems: Vec<_> = entries.iter().map(|own| &own.problem).collect();
    let mut seen = BTreeSet::new();
    if let Some(name) = names(&entries).into_iter().find(|name| !seen.insert(name.clone())) {
        return Err(Error::input(format_args!("the model {name} is named twice"), "Name it once."));
    }
    let chances =
        |own: &dyn Problem| own.are_discrete().into_iter().filter(|&is_discrete| is_discrete).count();
    if let Some(other) = problems.iter().find(|own| chances(&****own) != chances(&**problems[0])) {
        let message = format!(
            "of {} and {}, one gives chances of counts or levels, which cannot be set beside densities",
            problems[0].name(),
            other.name()
        );
        return Err(Error::input(message, "Compare families of counts, or gaussian with student."));
    }
    match problems.iter().find(|problem| problem.cells() != problems[0].cells()) {
        Some(other) => Err(Error::input(
            format_args!(
                "{} and {} cannot be compared: one is a density of positions, and one of increments",
                problems[0].name(),
                other.name()
            ),
            "Compare models whose MSD levels off, or models whose MSD does not.",
        )),
        None => Ok(entries),
    }
}

/// That of each model, with the formulas in which diffusions differ, and the predictors if they do.
pub(super) fn names(entries: &[Entry<'_>]) -> Vec<String> {
    let formulas = |spec: &spec::Spec| {
        [&spec.drift, &spec.diffusion, &spec.observe].map(|all| printable(&all.join(", ")))
    };
    let name = |Entry { context: own, problem, .. }: &Entry<'_>| {
        let differs = |&kind: &usize| {
            entries.iter().any(|Entry { context: other, .. }| {
                other.model == own.model && formulas(other)[kind] != formulas(own)[kind]
            })
        };
        let parts = Vec::from_iter(
            (0..3)
                .filter(differs)
                .map(|kind| format!("{} {}", ["drift", "diffusion", "observe"][kind], formulas(own)[kind])),
        );
        let name = if parts.is_empty() {
            problem.name()
        } else {
            format!("{} ({})", problem.name(), parts.join("; "))
        };
        let Some(observed) = problem.observed().filter(|_| !own.versus.is_empty()) else { return name };
        let makeups = observed.makeups.iter().filter(|own| own.stratum != Stratum::Within);
        let mut terms = Vec::from_iter(makeups.map(|own| Vec::from_iter(own.columns()).join("*")));
        terms.dedup();
        format!("{name} ~ {}", if terms.is_empty() { "1".into() } else { printable(&terms.join(" + ")) })
    };
    entries.iter().map(name).collect()
}
