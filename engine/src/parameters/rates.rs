//! The ways to write the rates of a character. Each rate is a parameter of its own, `q[from,to]`.

use rootward_core::infer::Scale;

use super::lookup::square;
use super::pattern::{RatePattern, pairs};
use super::syntax::{Assignment, Reference, Request, Requests, Value};
use crate::error::{Error, Result};
use crate::spec::Rates;
use crate::text::{quote, quote_all};

/// The name of the rates between states, and that of those between hidden classes.
pub(crate) const RATE: &str = "q";
pub(crate) const SWITCH: &str = "switch";

impl Requests {
    /// The same requests, with states by their labels and a matrix as its elements off the diagonal.
    pub(super) fn for_rates(&self, states: &[String], pattern: &RatePattern) -> Result<Self> {
        let mut all = Vec::new();
        for request in &self.0 {
            let Some(target) = numbered(request, &request.target, states, pattern)? else { continue };
            let (name, is_whole, has_classes) =
                (target.name.as_str(), target.indices.is_empty(), pattern.classes > 1);
            match &request.assignment {
                Assignment::Value(matrix @ Value::Matrix(_)) if name == RATE && is_whole => {
                    all.extend(elements(request, matrix, states, pattern)?);
                }
                Assignment::Value(matrix @ Value::Matrix(_)) if name == SWITCH && is_whole && has_classes => {
                    let order = Vec::from_iter(0..pattern.classes);
                    let classes = Vec::from_iter(order.iter().map(|class| (class + 1).to_string()));
                    all.extend(elements(
                        request,
                        matrix,
                        &classes,
                        &RatePattern { rates: Rates::All, order, classes: 1 },
                    )?);
                }
                Assignment::Tie(source) => {
                    let diagonal =
                        || request.error("a state has no rate to itself", "Name two different states.");
                    let source = numbered(request, source, states, pattern)?.ok_or_else(diagonal)?;
                    all.push(Request { target, assignment: Assignment::Tie(source), ..request.clone() });
                }
                // As by default, the mean is that of all rates.
                Assignment::Prior(prior)
                    if prior.scale == Scale::Mean && has_classes && !self.says_all_of(SWITCH) =>
                {
                    let switch = Reference { name: SWITCH.into(), indices: Vec::new() };
                    all.extend([target, switch].map(|target| Request { target, ..request.clone() }));
                }
                _ => all.push(Request { target, ..request.clone() }),
            }
        }
        Ok(Self(all))
    }

    fn says_all_of(&self, name: &str) -> bool {
        self.assignments_to_whole(name).next().is_some()
    }

    /// The number of states that they imply, where there are so many hidden `classes`.
    pub(crate) fn implied_states(&self, classes: usize) -> usize {
        let mut of_states = self.clone();
        if classes > 1 {
            let is_list = |own: &Request| matches!(own.assignment, Assignment::Value(Value::Vector(_)));
            of_states
                .0
                .retain(|own| own.target.name == RATE && own.target.indices.len() != 1 && !is_list(own));
            of_states.0.iter_mut().for_each(|own| own.target.indices.truncate(2));
        }
        of_states.implied_columns()
    }
}

/// The index of each state in the names of rates: its place from 1, unless that could be mistaken
/// for a state that is named by a number.
pub(crate) fn state_labels(states: &[String]) -> Vec<String> {
    match states.iter().any(|state| state.parse::<usize>().is_ok()) {
        true => states.to_vec(),
        false => (1..=states.len()).map(|place| place.to_string()).collect(),
    }
}

fn too_few_rates(request: &Request) -> Error {
    request.error("q is one number for all jumps in this model", "Use <<rates symmetric>> or <<rates all>>.")
}

fn no_such_jump(request: &Request, ends: [usize; 2], states: &[String], pattern: &RatePattern) -> Error {
    let [from, to] = ends.map(|end| quote(&states[end]));
    let rule = match pattern.rates {
        Rates::Ordered => {
            let order = quote_all(pattern.order.iter().map(|&state| states[state].as_str()));
            format!("Jumps are between neighbours in the order {order}")
        }
        _ => "The two characters never jump at once".into(),
    };
    let all = quote_all(states.iter().map(String::as_str));
    request.error(
        format_args!("this model has no jump from {from} to {to}"),
        format_args!("{rule}, so leave that rate at 0. The places of the states are those in {all}."),
    )
}

/// `None` on the diagonal, and for a 0 that the model has anyway.
fn numbered(
    request: &Request,
    reference: &Reference,
    states: &[String],
    pattern: &RatePattern,
) -> Result<Option<Reference>> {
    let named = |index: &String| states.iter().position(|state| state == index);
    let placed = |index: &String| {
        let number: usize = index.strip_prefix('#').unwrap_or(index).parse().ok()?;
        number.checked_sub(1).filter(|&place| place < states.len())
    };
    let all = || quote_all(states.iter().map(String::as_str));
    let state = |index: &String| {
        named(index).or(placed(index)).ok_or_else(|| {
            let help = format!("Write its name, or its place from 1 among {}.", all());
            request.error(format_args!("there is no state {}", quote(index)), help)
        })
    };
    match reference.indices.as_slice() {
        indices if indices.is_empty() || reference.name != RATE => Ok(Some(reference.clone())),
        [_] if pattern.rates == Rates::Equal && pattern.classes > 1 => Ok(Some(reference.clone())),
        _ if pattern.rates == Rates::Equal => Err(too_few_rates(request)),
        [from, to, class @ ..] if class.len() <= usize::from(pattern.classes > 1) => {
            let (mut pair, by_place) = ((state(from)?, state(to)?), placed(from).zip(placed(to)));
            // One name and one place may well be meant as two places, as q[1,2] is with the states 0 and 1.
            match by_place.filter(|&other| other != pair && named(from).zip(named(to)).is_none()) {
                Some(other) if pair.0 == pair.1 => pair = other,
                Some(_) => {
                    return Err(request.error(
                        "one index is the name of a state, and the other is only a place",
                        format_args!("Name both, from {}.", all()),
                    ));
                }
                None => {}
            }
            match pattern.source(pair.into()) {
                _ if pair.0 == pair.1 => Ok(None),
                Some(ends) => {
                    let labels = state_labels(states);
                    let indices = ends.iter().map(|&end| &labels[end]).chain(class).cloned().collect();
                    Ok(Some(Reference { name: RATE.into(), indices }))
                }
                None if request.assignment == Assignment::Value(Value::Number(0.0)) => Ok(None),
                None => Err(no_such_jump(request, pair.into(), states, pattern)),
            }
        }
        _ if pattern.classes > 1 => Err(request.error(
            "a rate has two indices, and a third for its class",
            "Write q[from,to,class], or q[from,to] for all classes.",
        )),
        _ => Err(request.error("a rate has two indices", "Write q[from,to].")),
    }
}

fn elements(
    request: &Request,
    matrix: &Value,
    states: &[String],
    pattern: &RatePattern,
) -> Result<Vec<Request>> {
    let (size, labels) = (states.len(), state_labels(states));
    if !matrix.has_size(size) {
        let what = if request.target.name == RATE { "states" } else { "classes" };
        return Err(request.error(
            format_args!("this does not have the size of the {size} {what}"),
            format_args!("Give {size} lists of {size}."),
        ));
    }
    let matrix = square(request, matrix, size, pattern.rates == Rates::Symmetric)?;
    let (rate, mut all) = (|[from, to]: [usize; 2]| matrix[from * size + to], Vec::new());
    for ends in pairs(size) {
        match pattern.source(ends) {
            Some(source) if source == ends => {
                let indices =
                    ends.iter().filter(|_| pattern.rates != Rates::Equal).map(|&end| labels[end].clone());
                let target = Reference { name: request.target.name.clone(), indices: indices.collect() };
                let assignment = Assignment::Value(Value::Number(rate(ends)));
                all.push(Request { target, assignment, ..request.clone() });
            }
            source if rate(ends) == source.map_or(0.0, rate) => {}
            Some(_) if pattern.rates == Rates::Equal => return Err(too_few_rates(request)),
            Some(_) => {
                return Err(request.error(
                    "a rate of one character depends on the state of the other",
                    "Use <<rates dependent>>.",
                ));
            }
            None => return Err(no_such_jump(request, ends, states, pattern)),
        }
    }
    Ok(all)
}
