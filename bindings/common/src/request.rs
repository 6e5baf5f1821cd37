//! Keywords and their values, as the options of the command line.

use std::path::PathBuf;

use ciborium::Value;
use rootward_engine::read::nearest;
use rootward_engine::spec::{FIELDS, Field};
use rootward_engine::store::Destination;
use rootward_engine::text::quote;
use rootward_engine::{Error, Result, Spec};

const STORING: &str = "simulate fit sample states compare";
/// The keywords that are no fields of a [`Spec`], as [`keywords`] lists them.
const OWN: [[&str; 4]; 4] = [
    ["out", "Store the run in this folder as it goes, so that it can be resumed", "DIR", STORING],
    ["force", "Replace results that are already there", "", STORING],
    ["no_report", "Leave the report and its plots out of that folder", "", STORING],
    [
        "threads",
        "Use this many threads; results do not depend on it. By default one a core",
        "N",
        "simulate fit sample states compare inspect loglik filter",
    ],
];
const PLURALS: [(&str, &str); 2] = [("priors", "prior"), ("models", "model")];
/// The fields whose one text holds a list.
const JOINED: [&str; 2] = ["root_at", "particle"];
const MOST_THREADS: usize = 1024;

/// All that keywords say.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// What is asked of the data.
    pub spec: Spec,
    /// Where the results go, if they are stored.
    pub out: Option<PathBuf>,
    force: bool,
    no_report: bool,
    /// 0 is one a core.
    pub threads: usize,
}

impl Request {
    /// A null or an empty list leaves a default as it is. A map is a list of `NAME=VALUE`.
    pub fn new(keywords: Vec<(String, Value)>) -> Result<Self> {
        let (mut request, mut seen) = (Self::default(), Vec::new());
        for (given, value) in keywords.iter().filter(|(_, value)| !value.is_null()) {
            let name = PLURALS.iter().find(|(plural, _)| plural == given).map_or(given.as_str(), |own| own.1);
            if seen.contains(&name) {
                return Err(Error::input(format_args!("<<{name}>> is given twice"), "Give it once."));
            }
            seen.push(name);
            request.set(name, value)?;
        }
        Ok(request)
    }

    pub(crate) fn destination(&self) -> Option<Destination<'_>> {
        let path = self.out.as_deref()?;
        Some(Destination { force: self.force, report: !self.no_report, ..Destination::new(path) })
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let refusal = |wanted: &str| {
            Error::input(
                format_args!("<<{name}>> cannot be {}", quote(&text(value))),
                format_args!("Give {wanted}."),
            )
        };
        let switch = || value.as_bool().ok_or_else(|| refusal("true or false"));
        match name {
            "out" => self.out = Some(value.as_text().ok_or_else(|| refusal("the path of a folder"))?.into()),
            "force" => self.force = switch()?,
            "no_report" => self.no_report = switch()?,
            "threads" => {
                let count = text(value).parse().ok().filter(|own| (1..=MOST_THREADS).contains(own));
                self.threads = count.ok_or_else(|| refusal(&format!("a number from 1 to {MOST_THREADS}")))?;
            }
            _ => {
                let field = FIELDS.iter().find(|field| field.name == name).ok_or_else(|| unknown(name))?;
                if field.value.is_empty() {
                    return if switch()? { field.set(&mut self.spec, &[]) } else { Ok(()) };
                }
                let texts = texts(field, value);
                if !texts.is_empty() {
                    field.set(&mut self.spec, &Vec::from_iter(texts.iter().map(String::as_str)))?;
                }
            }
        }
        Ok(())
    }
}

/// Every keyword, with its help, the form of its value, and the verbs that take it.
pub fn keywords() -> impl Iterator<Item = [String; 4]> {
    let of_field = |field: &Field| {
        let verbs = Vec::from_iter(field.verbs.iter().map(ToString::to_string)).join(" ");
        [field.name, field.help.trim(), field.value, &verbs].map(String::from)
    };
    FIELDS.iter().map(of_field).chain(OWN.map(|own| own.map(String::from)))
}

/// The message of `error` with its remedy, in which options are keywords.
pub fn describe(error: Error) -> String {
    let error = error.worded(as_keyword);
    format!("{error}\n{}", error.remedy()).trim_end().into()
}

/// As both languages would write it.
pub(crate) fn as_keyword(field: &str, value: Option<&str>) -> String {
    match value {
        None => format!("`{field}`"),
        Some(number) if number.parse::<f64>().is_ok() => format!("`{field}={number}`"),
        Some(text) => format!("`{field}=\"{text}\"`"),
    }
}

fn unknown(name: &str) -> Error {
    let known = FIELDS.iter().map(|field| field.name).chain(OWN.map(|[name, ..]| name));
    let remedy = match nearest(name, known).first() {
        _ if ["board", "emulate", "firmware", "save_job"].contains(&name) => {
            "Boards are run by the `rootward` command.".into()
        }
        Some(guess) => format!("Did you mean `{guess}`?"),
        None => "The keywords are the options of the command line, with _ for -.".into(),
    };
    Error::input(format_args!("there is no keyword {}", quote(name)), remedy)
}

/// What would follow each use of the option.
fn texts(field: &Field, value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) if JOINED.contains(&field.name) && !items.is_empty() => vec![joined(items)],
        Value::Array(items) if field.name == "versus" => {
            let set = |own: &Value| match own.as_array() {
                Some(terms) if terms.is_empty() => "none".into(),
                Some(terms) => joined(terms),
                None => text(own),
            };
            items.iter().map(set).collect()
        }
        Value::Array(items) => items.iter().map(text).collect(),
        Value::Map(pairs) => pairs.iter().map(assignment).collect(),
        _ => vec![text(value)],
    }
}

fn assignment((name, value): &(Value, Value)) -> String {
    format!("{}={}", text(name), text(value))
}

fn joined(items: &[Value]) -> String {
    Vec::from_iter(items.iter().map(text)).join(",")
}

/// A number keeps all its bits, and a whole one has no point.
fn text(value: &Value) -> String {
    match value {
        Value::Text(text) => text.clone(),
        Value::Integer(whole) => i128::from(*whole).to_string(),
        Value::Float(number) => number.to_string(),
        Value::Bool(flag) => flag.to_string(),
        Value::Array(items) => format!("[{}]", joined(items)),
        Value::Map(pairs) => Vec::from_iter(pairs.iter().map(assignment)).join(","),
        _ => String::new(),
    }
}
