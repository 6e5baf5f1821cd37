//! The ways to write the rates `q` of a character. Each rate is a parameter of its own, `q[from,to]`.

use rootward_core::model::character::Rates;

use super::lookup::square;
use super::syntax::{Assignment, Reference, Request, Requests, Value};
use crate::error::Result;
use crate::text::{quote, quote_all};

impl Requests {
    /// The same requests, with states by their labels and a matrix as its elements off the diagonal.
    pub(crate) fn for_rates(&self, states: &[String], rates: Rates) -> Result<Self> {
        let mut all = Vec::new();
        for request in &self.0 {
            let Some(target) = numbered(request, &request.target, states, rates)? else { continue };
            match &request.assignment {
                Assignment::Value(matrix @ Value::Matrix(_))
                    if target.name == "q" && target.indices.is_empty() =>
                {
                    all.extend(elements(request, matrix, &state_labels(states), rates)?);
                }
                Assignment::Tie(source) => {
                    let diagonal =
                        || request.error("a state has no rate to itself", "Name two different states.");
                    let source = numbered(request, source, states, rates)?.ok_or_else(diagonal)?;
                    all.push(Request { target, assignment: Assignment::Tie(source), ..request.clone() });
                }
                _ => all.push(Request { target, ..request.clone() }),
            }
        }
        Ok(Self(all))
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

fn jump(from: usize, to: usize, labels: &[String]) -> Reference {
    Reference { name: "q".into(), indices: vec![labels[from].clone(), labels[to].clone()] }
}

fn too_few_rates(request: &Request) -> crate::error::Error {
    request.error("q is one number for all jumps in this model", "Use <<rates symmetric>> or <<rates all>>.")
}

/// `None` on the diagonal.
fn numbered(
    request: &Request,
    reference: &Reference,
    states: &[String],
    rates: Rates,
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
        indices if indices.is_empty() || reference.name != "q" => Ok(Some(reference.clone())),
        _ if rates == Rates::Equal => Err(too_few_rates(request)),
        [from, to] => {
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
            let (from, to) =
                if rates == Rates::Symmetric && pair.1 < pair.0 { (pair.1, pair.0) } else { pair };
            Ok((from != to).then(|| jump(from, to, &state_labels(states))))
        }
        _ => Err(request.error("a rate has two indices", "Write q[from,to].")),
    }
}

fn elements(request: &Request, matrix: &Value, labels: &[String], rates: Rates) -> Result<Vec<Request>> {
    let size = labels.len();
    if !matrix.has_size(size) {
        return Err(request.error(
            format_args!("this does not have the size of the {size} states"),
            format_args!("Give {size} lists of {size}."),
        ));
    }
    let matrix = square(request, matrix, size, rates == Rates::Symmetric)?;
    let fix = |target, value| Request {
        target,
        assignment: Assignment::Value(Value::Number(value)),
        ..request.clone()
    };
    let jumps = (0..size * size).map(|at| (at / size, at % size, matrix[at]));
    let mut jumps = jumps.filter(|&(from, to, _)| from < to || from > to && rates != Rates::Symmetric);
    match rates {
        Rates::Equal if jumps.any(|(.., rate)| rate != matrix[1]) => Err(too_few_rates(request)),
        Rates::Equal => Ok(vec![fix(request.target.clone(), matrix[1])]),
        _ => Ok(jumps.map(|(from, to, rate)| fix(jump(from, to, labels), rate)).collect()),
    }
}
