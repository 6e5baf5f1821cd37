//! The text of `fix`, `prior` and `step`.

use rootward_core::infer::Scale;
use rootward_core::model::Shape;

use crate::error::{Error, Result};
use crate::text::{quote, significant};

/// The priors that are for a whole matrix.
pub(super) const MATRIX_FAMILIES: [&str; 2] = ["lkj", "inv_wishart"];

/// A parameter, or one element of it: `root`, `root[2]`, `sigma2[SVL,HL]`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reference {
    pub(super) name: String,
    pub(super) indices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Number(f64),
    Vector(Vec<f64>),
    Matrix(Vec<Vec<f64>>),
}

impl Value {
    pub(super) fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// Whether it can stand for a square matrix of this `size`.
    pub(super) fn has_size(&self, size: usize) -> bool {
        match self {
            Self::Number(_) => true,
            Self::Vector(numbers) => numbers.len() == size,
            Self::Matrix(rows) => rows.len() == size && rows.iter().all(|row| row.len() == size),
        }
    }
}

/// A prior whose family and arguments have not been checked yet.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct WrittenPrior {
    pub(super) scale: Scale,
    pub(super) family: String,
    pub(super) arguments: Vec<Value>,
}

/// What an option gives to a parameter.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Assignment {
    Value(Value),
    Tie(Reference),
    /// The value is in this column of the `at` table.
    Column(usize),
    Prior(WrittenPrior),
}

/// One option about a parameter.
#[derive(Clone, Debug)]
pub(super) struct Request {
    /// As the user wrote it, for messages.
    pub(super) source: String,
    pub(super) target: Reference,
    pub(super) assignment: Assignment,
    /// The number of indices as written. An option with more overrides one with fewer.
    pub(super) rank: usize,
}

impl Request {
    fn names(&self) -> impl Iterator<Item = &str> {
        let source = if let Assignment::Tie(source) = &self.assignment { Some(source) } else { None };
        source.into_iter().chain([&self.target]).map(|reference| reference.name.as_str())
    }

    pub(super) fn error(&self, message: impl std::fmt::Display, help: impl std::fmt::Display) -> Error {
        Error::input(format_args!("{}: {message}", self.source), help)
    }
}

/// All that the user has said of the parameters.
#[derive(Clone, Debug, Default)]
pub(crate) struct Requests(pub(super) Vec<Request>);

impl Requests {
    pub(crate) fn parse(fixes: &[String], priors: &[String]) -> Result<Self> {
        let fixes = fixes
            .iter()
            .map(|text| request("<<fix>>", text, "sigma2=0.5, 'root=[0,1]' or 'sigma2[1,2]=0'", fix));
        let priors = priors
            .iter()
            .map(|text| request("<<prior>>", text, "'sigma2=inv_gamma(3,2)' or 'log(sigma2)=flat'", prior));
        fixes.chain(priors).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn parse_steps(steps: &[String]) -> Result<Self> {
        let step = |text: &String| request("<<step>>", text, "sigma2=0.2 or 'root=[0.1,0.3]'", fix);
        steps.iter().map(step).collect::<Result<_>>().map(Self)
    }

    /// Adds the parameters that the `headers` of the table `file` name.
    pub(crate) fn add_columns(&mut self, file: &str, headers: &[String]) -> Result<()> {
        for (column, header) in headers.iter().enumerate() {
            let source = format!("{file}, column {}", quote(header));
            let Some(target) = reference(header) else {
                let message = format_args!("{source}: this is no parameter's name");
                return Err(Error::input(message, "Write names such as sigma2 or root[2]."));
            };
            self.0.push(Request {
                source,
                rank: target.indices.len(),
                target,
                assignment: Assignment::Column(column),
            });
        }
        Ok(())
    }

    /// Fixes the parameter `name` at one number or a list, unless something is said of it.
    pub(crate) fn default_to(&mut self, name: &str, numbers: &[f64]) {
        let value =
            if let &[number] = numbers { Value::Number(number) } else { Value::Vector(numbers.into()) };
        let (target, assignment) =
            (Reference { name: name.into(), indices: vec![] }, Assignment::Value(value));
        if !self.mentions(name) {
            self.0.push(Request { source: format!("the default of {name}"), target, assignment, rank: 0 });
        }
    }

    /// Gives the square root of the parameter `name` a half-normal prior of this `width`, unless something is said of it.
    pub(crate) fn default_half_normal(&mut self, name: &str, width: f64) {
        if !self.mentions(name) {
            let text = format!("sqrt({name})=half_normal({})", significant(width, 4));
            self.add_priors(&[text]);
        }
    }

    /// Adds defaults, written as the option would be.
    pub(crate) fn add_priors(&mut self, priors: &[String]) {
        self.0.extend(Self::parse(&[], priors).expect("they are well formed").0);
    }

    /// The same, and each of `names` tied in all `conditions` to its value in the first.
    pub(crate) fn with_ties(&self, names: &[String], conditions: &[&str]) -> Result<Self> {
        if !names.is_empty() && conditions.len() < 2 {
            return Err(Error::input(
                "<<tie>> makes conditions alike, and there is only one",
                "Give <<tracks>> once for each file.",
            ));
        }
        let mut all = self.clone();
        for name in names {
            let of = |condition: &str| Reference { name: name.clone(), indices: vec![condition.into()] };
            for condition in &conditions[1..] {
                let (source, assignment) =
                    (format!("<<tie>> {}", quote(name)), Assignment::Tie(of(conditions[0])));
                all.0.push(Request { source, target: of(condition), assignment, rank: 1 });
            }
        }
        Ok(all)
    }

    /// Those that mention no parameter that is `unwanted`.
    pub(crate) fn without(&self, unwanted: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|request| !request.names().any(&unwanted)).cloned().collect())
    }

    /// Those that are about no element whose first index is `unwanted`.
    pub(crate) fn without_indices(&self, unwanted: impl Fn(&str) -> bool) -> Self {
        let is_kept = |request: &&Request| !request.target.indices.first().is_some_and(|own| unwanted(own));
        Self(self.0.iter().filter(is_kept).cloned().collect())
    }

    /// Whether one is about an element that has an index which `is_meant`.
    pub(crate) fn mentions_index(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        self.0.iter().flat_map(|request| &request.target.indices).any(|own| is_meant(own))
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.0.iter().flat_map(Request::names).any(|own| own == name)
    }

    /// The same for its element of this `column`, which has this `label`.
    pub(crate) fn mentions_element(&self, name: &str, column: usize, label: &str) -> bool {
        let is_meant = |own: &Reference| {
            own.name == name
                && own.indices.first().is_none_or(|index| index == label || index.parse() == Ok(column + 1))
        };
        self.0.iter().any(|own| {
            is_meant(&own.target) || matches!(&own.assignment, Assignment::Tie(source) if is_meant(source))
        })
    }

    /// Whether the whole of the parameter `name` is given a value.
    pub(crate) fn gives_whole(&self, name: &str) -> bool {
        self.assignments_to_whole(name)
            .any(|assignment| matches!(assignment, Assignment::Value(_) | Assignment::Column(_)))
    }

    pub(super) fn assignments_to_whole(&self, name: &str) -> impl Iterator<Item = &Assignment> {
        let whole = self.0.iter().filter(move |request| request.target.name == name && request.rank == 0);
        whole.map(|request| &request.assignment)
    }

    /// The least shape of the parameter `name` that all mentions of it fit.
    pub(crate) fn implied_shape(&self, name: &str) -> Shape {
        let of_indices = |indices: &[String]| match indices {
            [] => Shape::Shared,
            [row, column] if row != column => Shape::Symmetric,
            _ => Shape::PerColumn,
        };
        let shapes = self.0.iter().map(|Request { target, assignment, .. }| match assignment {
            Assignment::Tie(source) if source.name == name && target.name != name => {
                of_indices(&source.indices)
            }
            _ if target.name != name => Shape::Absent,
            Assignment::Value(Value::Vector(_)) => Shape::PerColumn,
            Assignment::Value(Value::Matrix(_)) => Shape::Symmetric,
            Assignment::Prior(prior) if MATRIX_FAMILIES.contains(&&*prior.family) => Shape::Symmetric,
            _ => of_indices(&target.indices),
        });
        shapes.max().unwrap_or(Shape::Absent)
    }

    /// The least number of columns that the values and indices call for.
    pub(crate) fn implied_columns(&self) -> usize {
        let size = |Request { target, assignment, .. }: &Request| match assignment {
            Assignment::Value(Value::Vector(numbers)) => numbers.len(),
            Assignment::Value(Value::Matrix(rows)) => rows.len(),
            _ => target.indices.iter().filter_map(|index| index.parse().ok()).max().unwrap_or(1),
        };
        self.0.iter().filter(|request| request.target.name != "beta").map(size).fold(1, usize::max)
    }
}

/// Reads the two sides of an `=`.
type Parser = fn(&str, &str) -> Option<(Reference, Assignment)>;

fn request(option: &str, text: &str, examples: &str, parse: Parser) -> Result<Request> {
    let source = format!("{option} {}", quote(text));
    match text.split_once('=').and_then(|(left, right)| parse(left.trim(), right.trim())) {
        Some((target, assignment)) => Ok(Request { source, rank: target.indices.len(), target, assignment }),
        None => Err(Error::input(
            format_args!("{source} cannot be read"),
            format_args!("Write it like {examples}, with finite numbers and a decimal point."),
        )),
    }
}

fn fix(left: &str, right: &str) -> Option<(Reference, Assignment)> {
    // `inf` and `nan` look like names, but are meant as numbers.
    let tie = || reference(right).filter(|_| right.parse::<f64>().is_err()).map(Assignment::Tie);
    Some((reference(left)?, value(right).map(Assignment::Value).or_else(tie)?))
}

fn prior(left: &str, right: &str) -> Option<(Reference, Assignment)> {
    let (scale, target) = match enclosed(left, '(', ')') {
        Some(("sqrt", inner)) => (Scale::Sqrt, inner),
        Some(("log" | "ln", inner)) => (Scale::Log, inner),
        Some(("mean", inner)) => (Scale::Mean, inner),
        _ => (Scale::Identity, left),
    };
    let (family, arguments) = enclosed(right, '(', ')').unwrap_or((right, ""));
    let arguments = items(arguments).map(value).collect::<Option<_>>()?;
    let prior = WrittenPrior { scale, family: family.into(), arguments };
    is_name(family).then_some((reference(target)?, Assignment::Prior(prior)))
}

fn reference(text: &str) -> Option<Reference> {
    let (name, indices) = enclosed(text, '[', ']').unwrap_or((text.trim(), ""));
    is_name(name)
        .then(|| Reference { name: name.into(), indices: items(indices).map(String::from).collect() })
}

fn value(text: &str) -> Option<Value> {
    let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
    let list = |text| {
        enclosed(text, '[', ']').filter(|(before, _)| before.is_empty()).map(|(_, inner)| items(inner))
    };
    let vector = |text| list(text)?.map(number).collect::<Option<Vec<_>>>();
    number(text)
        .map(Value::Number)
        .or_else(|| vector(text).map(Value::Vector))
        .or_else(|| list(text)?.map(vector).collect::<Option<_>>().map(Value::Matrix))
}

fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Splits `before(inner)`.
fn enclosed(text: &str, open: char, close: char) -> Option<(&str, &str)> {
    let (before, inner) = text.trim().strip_suffix(close)?.split_once(open)?;
    Some((before.trim(), inner.trim()))
}

/// Splits at the commas that no bracket encloses.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(move |_| !text.is_empty())
}
