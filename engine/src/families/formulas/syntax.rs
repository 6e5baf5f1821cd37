//! The text of a formula.

use std::fmt::Display;
use std::ops::Range;

use rootward_core::model::guided::Operation;
use winnow::ascii::{float, multispace0};
use winnow::combinator::{
    alt, cut_err, delimited, eof, fail, opt, peek, preceded, separated, separated_foldl1, terminated,
};
use winnow::error::{ContextError, ErrMode};
use winnow::token::{one_of, take_till, take_while};
use winnow::{LocatingSlice, Parser};

use crate::error::{Error, Result};

/// The most bytes in a formula, which also bounds how deep its parts nest.
const LONGEST: usize = 1000;

type Input<'t> = LocatingSlice<&'t str>;
/// An error carries what was expected.
type Parsed<O> = std::result::Result<O, ErrMode<ContextError<&'static str>>>;

/// A formula as the user wrote it.
#[derive(Clone, Debug)]
pub(crate) struct Formula {
    option: &'static str,
    text: String,
    pub(crate) expression: Expression,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expression {
    Number(f64),
    Name(Name),
    Call(Name, Vec<Expression>),
    Negated(Box<Expression>),
    Binary(Operation, Box<[Expression; 2]>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Name {
    pub(crate) text: String,
    span: Range<usize>,
}

impl Formula {
    pub(crate) fn parse(option: &'static str, text: &str) -> Result<Self> {
        let expression = read(option, text, sum, "-k*sin(x) + 2.5*x^2")?;
        Ok(Self { option, text: text.into(), expression })
    }

    /// The formulas of a list in square brackets, or `None` if it is none.
    pub(crate) fn parse_list(option: &'static str, text: &str) -> Option<Result<Vec<Self>>> {
        let close = cut_err(']').context("an operator, a comma or the closing bracket is missing here");
        let list = delimited((multispace0, '['), separated(1.., sum, ','), (close, multispace0));
        let formula = |expression| Self { option, text: text.into(), expression };
        let all =
            text.trim_start().starts_with('[').then(|| read::<Vec<_>>(option, text, list, "[s*x,0]"))?;
        Some(all.map(|all| all.into_iter().map(formula).collect()))
    }

    /// A name, an equals sign and a formula, as in the `example`.
    pub(crate) fn parse_named(option: &'static str, text: &str, example: &str) -> Result<(Name, Self)> {
        let left = delimited(multispace0, name, (multispace0, '='));
        let named = (cut_err(left).context("a name and = are missing here"), sum);
        let (name, expression) = read(option, text, named, example)?;
        Ok((name, Self { option, text: text.into(), expression }))
    }

    /// The names that it uses, but for those of functions.
    pub(crate) fn names(&self) -> Vec<&str> {
        let (mut names, mut waiting) = (Vec::new(), vec![&self.expression]);
        while let Some(expression) = waiting.pop() {
            match expression {
                Expression::Number(_) => {}
                Expression::Name(name) => names.push(name.text.as_str()),
                Expression::Call(_, arguments) => waiting.extend(arguments.iter().rev()),
                Expression::Negated(inner) => waiting.push(inner),
                Expression::Binary(_, sides) => waiting.extend(sides.iter().rev()),
            }
        }
        names
    }

    /// An error that points at `name`.
    pub(crate) fn error(&self, name: &Name, message: impl Display, help: impl Display) -> Error {
        Error::at(self.option, 0, &self.text, name.span.clone(), message, help)
    }
}

impl Display for Formula {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} '{}'", self.option, self.text)
    }
}

/// All of `text`, by `parser`.
fn read<'t, O>(
    option: &'static str,
    text: &'t str,
    parser: impl Parser<Input<'t>, O, ErrMode<ContextError<&'static str>>>,
    example: &str,
) -> Result<O> {
    if text.len() > LONGEST {
        let message = format_args!("{option} is longer than the limit of {LONGEST} bytes");
        return Err(Error::input(message, "Shorten it, or write the model with the library."));
    }
    let end = cut_err(eof).context("an operator is missing here, or a bracket closes that never opened");
    terminated(parser, end).parse(LocatingSlice::new(text)).map_err(|error| {
        let message = error.inner().context().next().copied().unwrap_or("this cannot be read");
        let help = format_args!("Write a formula like {example}, with every * and a decimal point.");
        Error::at(option, 0, text, error.char_span(), message, help)
    })
}

fn binary(left: Expression, operation: Operation, right: Expression) -> Expression {
    Expression::Binary(operation, Box::new([left, right]))
}

fn sum(input: &mut Input<'_>) -> Parsed<Expression> {
    let operator = alt(('+'.value(Operation::Add), one_of(['-', '−']).value(Operation::Subtract)));
    separated_foldl1(product, operator, binary).parse_next(input)
}

fn product(input: &mut Input<'_>) -> Parsed<Expression> {
    let operator = alt(('*'.value(Operation::Multiply), '/'.value(Operation::Divide)));
    separated_foldl1(signed, operator, binary).parse_next(input)
}

/// As in mathematics, -x^2 is -(x^2), and a^b^c is a^(b^c).
fn signed(input: &mut Input<'_>) -> Parsed<Expression> {
    match preceded(multispace0, opt(one_of(['+', '-', '−']))).parse_next(input)? {
        Some('+') => return signed(input),
        Some(_) => return Ok(Expression::Negated(Box::new(signed(input)?))),
        None => {}
    }
    let base = terminated(atom, multispace0).parse_next(input)?;
    Ok(match opt(preceded(alt(("^", "**")), signed)).parse_next(input)? {
        Some(exponent) => binary(base, Operation::Power, exponent),
        None => base,
    })
}

fn atom(input: &mut Input<'_>) -> Parsed<Expression> {
    let close = || cut_err(')').context("an operator or a closing bracket is missing here");
    let finite = cut_err(float.verify(|number: &f64| number.is_finite())).context("this is no finite number");
    let number = preceded(peek(one_of(('0'..='9', '.'))), finite).map(Expression::Number);
    let arguments = delimited((multispace0, '('), separated(1.., sum, ','), close());
    let named = (name, opt(arguments)).map(|(name, arguments)| match arguments {
        Some(arguments) => Expression::Call(name, arguments),
        None => Expression::Name(name),
    });
    let nothing = cut_err(fail).context("a number, a name or an opening bracket is missing here");
    alt((number, named, delimited('(', sum, close()), nothing)).parse_next(input)
}

/// A word, perhaps with indices; or, in braces, any text, as a column's name may be.
fn name(input: &mut Input<'_>) -> Parsed<Name> {
    let rest = take_while(0.., |c: char| c.is_alphanumeric() || c == '_' || c == '.');
    let word = (one_of(char::is_alphabetic), rest, opt(('[', take_till(1.., ']'), ']'))).take();
    let braced = delimited('{', take_till(1.., '}'), cut_err('}').context("a closing brace is missing here"));
    let (text, span): (&str, _) = alt((word, braced)).with_span().parse_next(input)?;
    Ok(Name { text: text.into(), span })
}
