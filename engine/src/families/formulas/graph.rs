//! Formulas as one graph of operations, in which nothing is computed twice.

use std::f64::consts::{FRAC_PI_2, LN_2, LN_10, PI};

use rootward_core::model::guided::{MOST_STATES, Operation};

use super::syntax::{Expression, Formula, Name};
use crate::error::{Error, Result};
use crate::read::nearest;
use crate::text::quote;

const FUNCTIONS: [&str; 20] = [
    "abs", "sqrt", "exp", "log", "ln", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "sinh",
    "cosh", "tanh", "logistic", "min", "max", "pow",
];

/// The bits of what a value depends on. Below these is one for each coordinate.
pub(super) const TIME: u8 = 1 << MOST_STATES;
pub(super) const COLUMNS: u8 = TIME << 1;
pub(super) const PARAMETERS: u8 = TIME << 2;
pub(super) const STATE: u8 = TIME - 1;

/// The place of a node. Its operands come before it.
pub(super) type Place = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Node {
    Coordinate(usize),
    Time,
    Column(usize),
    Parameter(usize),
    /// By its bits, so that the two zeros stay apart.
    Constant(u64),
    Apply(Operation, [Place; 2]),
}

/// What the names in formulas mean. Any other is a parameter.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub(crate) coordinates: Vec<String>,
    /// The columns with a density of their own, and then the known inputs.
    pub(crate) columns: Vec<String>,
    /// Those of `t`, `pi`, `root` and `noise` that are parameters like any other.
    pub(crate) taken: Vec<&'static str>,
}

/// The values of the leaves of a graph. Those that are left out are NaN.
#[derive(Clone, Copy, Default)]
pub(crate) struct Leaves<'a> {
    pub(crate) state: &'a [f64],
    pub(crate) time: f64,
    pub(crate) columns: &'a [f64],
    pub(crate) parameters: &'a [f64],
}

#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    pub(super) scope: Scope,
    /// Each with the bits of what it depends on.
    pub(super) nodes: Vec<(Node, u8)>,
    /// In the order of their first use, with the formula of that.
    pub(super) parameters: Vec<(Name, Formula)>,
    /// The result and the argument of each logistic function.
    logistics: Vec<[Place; 2]>,
}

/// The place of the first of `items` that is `wanted`, after adding `new` if there is none.
pub(super) fn intern<I>(items: &mut Vec<I>, wanted: impl Fn(&I) -> bool, new: impl FnOnce() -> I) -> usize {
    items.iter().position(wanted).unwrap_or_else(|| {
        items.push(new());
        items.len() - 1
    })
}

impl Graph {
    pub(super) fn new(scope: Scope) -> Self {
        Self { scope, ..Self::default() }
    }

    /// The value of every node.
    pub(super) fn evaluate(&self, leaves: Leaves<'_>) -> Vec<f64> {
        let (mut values, at) =
            (Vec::with_capacity(self.nodes.len()), |all: &[f64], index: usize| all.get(index).copied());
        for &(node, _) in &self.nodes {
            let value = match node {
                Node::Coordinate(index) => at(leaves.state, index),
                Node::Time => Some(leaves.time),
                Node::Column(index) => at(leaves.columns, index),
                Node::Parameter(index) => at(leaves.parameters, index),
                Node::Constant(bits) => Some(f64::from_bits(bits)),
                Node::Apply(operation, [left, right]) => Some(operation.apply(values[left], values[right])),
            };
            values.push(value.unwrap_or(f64::NAN));
        }
        values
    }

    /// Whether the value at `place` may be undefined at some states.
    pub(super) fn is_partial(&self, place: Place) -> bool {
        use Operation::{Abs, Exp, Ln, Max, Multiply, Power, Sqrt};
        let is_positive = |place: Place| self.number(place) >= 0.0;
        let mut partial = Vec::new();
        for &(node, _) in &self.nodes[..=place] {
            let Node::Apply(operation, [left, right]) = node else {
                partial.push(false);
                continue;
            };
            let may_be_negative = match self.nodes[left].0 {
                Node::Apply(Abs | Exp | Sqrt, _) => false,
                Node::Apply(Multiply, [one, other]) => one != other,
                Node::Apply(Max, [one, other]) => !is_positive(one) && !is_positive(other),
                _ => true,
            };
            let is_own = matches!(operation, Sqrt | Ln | Power)
                && self.nodes[left].1 & (STATE | TIME) != 0
                && may_be_negative;
            partial.push(is_own || partial[left] || partial[right]);
        }
        partial[place]
    }

    pub(super) fn compile(&mut self, formula: &Formula, expression: &Expression) -> Result<Place> {
        Ok(match expression {
            &Expression::Number(number) => self.constant(number),
            Expression::Name(name) => self.name(formula, name)?,
            Expression::Negated(inner) => {
                let inner = self.compile(formula, inner)?;
                self.unary(Operation::Negate, inner)
            }
            Expression::Binary(operation, sides) => {
                let (left, right) = (self.compile(formula, &sides[0])?, self.compile(formula, &sides[1])?);
                match *operation {
                    Operation::Power => self.power(left, right),
                    operation => self.binary(operation, left, right),
                }
            }
            Expression::Call(name, arguments) => {
                let places = arguments.iter().map(|argument| self.compile(formula, argument));
                let places = places.collect::<Result<Vec<_>>>()?;
                self.call(&name.text, &places).ok_or_else(|| no_such_call(formula, name))?
            }
        })
    }

    fn name(&mut self, formula: &Formula, name: &Name) -> Result<Place> {
        let (text, Scope { coordinates, columns, taken }) = (name.text.as_str(), &self.scope);
        let [coordinate, column] = [coordinates, columns].map(|all| all.iter().position(|own| own == text));
        let node = match (coordinate.map(Node::Coordinate).or(column.map(Node::Column)), text) {
            (Some(_), "t") => {
                return Err(formula.error(
                    name,
                    "t is time, and also the name of a column",
                    "Rename the column.",
                ));
            }
            (Some(node), _) => node,
            (None, "t") if !taken.contains(&text) => Node::Time,
            (None, "pi") if !taken.contains(&text) => Node::Constant(PI.to_bits()),
            (None, "root" | "noise") if !taken.contains(&text) => {
                return Err(formula.error(
                    name,
                    format_args!("{text} is a parameter of every diffusion"),
                    format_args!("Use another name. To make the two equal, add <<fix>> NAME={text}."),
                ));
            }
            (None, _) => {
                let new = || (name.clone(), formula.clone());
                Node::Parameter(intern(&mut self.parameters, |(other, _)| other.text == text, new))
            }
        };
        Ok(self.add(node))
    }

    pub(super) fn add(&mut self, node: Node) -> Place {
        let dependence = match node {
            Node::Coordinate(index) => 1 << index,
            Node::Time => TIME,
            Node::Column(_) => COLUMNS,
            Node::Parameter(_) => PARAMETERS,
            Node::Constant(_) => 0,
            Node::Apply(_, [left, right]) => self.nodes[left].1 | self.nodes[right].1,
        };
        intern(&mut self.nodes, |(other, _)| *other == node, || (node, dependence))
    }

    pub(super) fn constant(&mut self, number: f64) -> Place {
        // Processors differ in the bits of a NaN, which a stored job would show.
        self.add(Node::Constant(if number.is_nan() { f64::NAN } else { number }.to_bits()))
    }

    /// NaN, unless it is a constant.
    fn number(&self, place: Place) -> f64 {
        if let Node::Constant(bits) = self.nodes[place].0 { f64::from_bits(bits) } else { f64::NAN }
    }

    pub(super) fn binary(&mut self, operation: Operation, left: Place, right: Place) -> Place {
        match [left, right].map(|place| self.nodes[place].1) {
            [0, 0] => self.constant(operation.apply(self.number(left), self.number(right))),
            // A product is several times as quick, and the reciprocal is taken once for all steps.
            [varying, fixed]
                if operation == Operation::Divide && varying & STATE != 0 && fixed & !PARAMETERS == 0 =>
            {
                let reciprocal = self.reciprocal(right);
                self.binary(Operation::Multiply, left, reciprocal)
            }
            _ => self.add(Node::Apply(operation, [left, right])),
        }
    }

    pub(super) fn unary(&mut self, operation: Operation, place: Place) -> Place {
        self.binary(operation, place, place)
    }

    /// The logarithm, which undoes an exponential.
    pub(super) fn ln(&mut self, place: Place) -> Place {
        match self.nodes[place].0 {
            Node::Apply(Operation::Exp, [exponent, _]) => exponent,
            _ => self.unary(Operation::Ln, place),
        }
    }

    /// The argument of a logistic function, if the value at `place` is one.
    pub(super) fn logit(&self, place: Place) -> Option<Place> {
        self.logistics.iter().find(|own| own[0] == place).map(|own| own[1])
    }

    pub(super) fn with_number(&mut self, operation: Operation, place: Place, number: f64) -> Place {
        let number = self.constant(number);
        self.binary(operation, place, number)
    }

    fn reciprocal(&mut self, place: Place) -> Place {
        let one = self.constant(1.0);
        self.binary(Operation::Divide, one, place)
    }

    fn power(&mut self, base: Place, exponent: Place) -> Place {
        match self.number(exponent) {
            0.5 => self.unary(Operation::Sqrt, base),
            whole if whole.fract() == 0.0 && whole.abs() <= 1024.0 => self.whole_power(base, whole as i32),
            _ => self.binary(Operation::Power, base, exponent),
        }
    }

    /// By multiplying, which is faster and also takes a negative base.
    fn whole_power(&mut self, base: Place, exponent: i32) -> Place {
        match exponent {
            0 => self.constant(1.0),
            1 => base,
            ..0 => {
                let positive = self.whole_power(base, -exponent);
                self.reciprocal(positive)
            }
            _ => {
                let (lower, upper) =
                    (self.whole_power(base, exponent / 2), self.whole_power(base, exponent - exponent / 2));
                self.binary(Operation::Multiply, lower, upper)
            }
        }
    }

    fn call(&mut self, function: &str, arguments: &[Place]) -> Option<Place> {
        use Operation::*;
        Some(match (function, arguments) {
            ("min", &[left, right]) => self.binary(Min, left, right),
            ("max", &[left, right]) => self.binary(Max, left, right),
            ("pow", &[base, exponent]) => self.power(base, exponent),
            ("abs", &[x]) => self.unary(Abs, x),
            ("sqrt", &[x]) => self.unary(Sqrt, x),
            ("exp", &[x]) => self.unary(Exp, x),
            ("log" | "ln", &[x]) => self.ln(x),
            ("sin", &[x]) => self.unary(Sin, x),
            ("cos", &[x]) => self.unary(Cos, x),
            ("atan", &[x]) => self.unary(Atan, x),
            ("tanh", &[x]) => self.unary(Tanh, x),
            ("log2" | "log10", &[x]) => {
                let natural = self.unary(Ln, x);
                self.with_number(Divide, natural, if function == "log2" { LN_2 } else { LN_10 })
            }
            ("tan", &[x]) => {
                let (sine, cosine) = (self.unary(Sin, x), self.unary(Cos, x));
                self.binary(Divide, sine, cosine)
            }
            ("asin", &[x]) => {
                let (one, square) = (self.constant(1.0), self.unary(Multiply, x));
                let rest = self.binary(Subtract, one, square);
                let cosine = self.unary(Sqrt, rest);
                let tangent = self.binary(Divide, x, cosine);
                self.unary(Atan, tangent)
            }
            ("acos", _) => {
                let (right_angle, other) = (self.constant(FRAC_PI_2), self.call("asin", arguments)?);
                self.binary(Subtract, right_angle, other)
            }
            ("cosh", &[x]) => {
                let rising = self.unary(Exp, x);
                let falling = self.reciprocal(rising);
                let both = self.binary(Add, rising, falling);
                self.with_number(Multiply, both, 0.5)
            }
            ("sinh", &[x]) => {
                let (ratio, other) = (self.unary(Tanh, x), self.call("cosh", arguments)?);
                self.binary(Multiply, ratio, other)
            }
            ("logistic", &[x]) => {
                let negated = self.unary(Negate, x);
                let odds = self.unary(Exp, negated);
                let whole = self.with_number(Add, odds, 1.0);
                let chance = self.reciprocal(whole);
                self.logistics.push([chance, x]);
                chance
            }
            _ => return None,
        })
    }
}

fn no_such_call(formula: &Formula, name: &Name) -> Error {
    let text = name.text.as_str();
    if FUNCTIONS.contains(&text) {
        let is_binary = ["min", "max", "pow"].contains(&text);
        let (count, example) = if is_binary { ("two arguments", "x, 2") } else { ("one argument", "x") };
        let help = format_args!("Write it like {text}({example}).");
        return formula.error(name, format_args!("{text} takes {count}"), help);
    }
    let guess =
        nearest(text, FUNCTIONS).first().map_or(String::new(), |near| format!("Did you mean {near}? "));
    let help = format_args!("{guess}A product needs its *. The functions are {}.", FUNCTIONS.join(", "));
    formula.error(name, format_args!("there is no function {}", quote(text)), help)
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "the platform's functions are the independent answer")]
mod tests {
    use super::*;

    /// The drift at x = 0.3, y = -2 and t = 5, with the parameters 7, 8 and so on.
    fn value(text: &str) -> f64 {
        let formula = Formula::parse("<<drift>>", text).unwrap();
        let mut graph =
            Graph::new(Scope { coordinates: vec!["x".into(), "body y".into()], ..Scope::default() });
        let place = graph.compile(&formula, &formula.expression).unwrap();
        graph.evaluate(Leaves { state: &[0.3, -2.0], time: 5.0, columns: &[], parameters: &[7.0, 8.0] })
            [place]
    }

    #[test]
    fn formulas_mean_what_they_do_in_mathematics() {
        let x = 0.3_f64;
        let cases = [
            ("-x^2", -0.09),
            ("2^3^2", 512.0),
            ("-2**2", -4.0),
            ("{body y}^3", -8.0),
            ("{body y} ^ -2", 0.25),
            ("1 - 2 - 3", -4.0),
            ("8/4/2", 1.0),
            ("2*-x", -0.6),
            ("1e-1 + .5*t", 2.6),
            ("a*b - a/(b + 2)", 55.3),
            ("x^1.5", x.powf(1.5)),
            ("x^0.5", x.sqrt()),
            ("cos(pi)", -1.0),
            ("tan(x)", x.tan()),
            ("asin(x)", x.asin()),
            ("acos(-x)", (-x).acos()),
            ("atan(t)", 5_f64.atan()),
            ("sinh(-x)", -x.sinh()),
            ("cosh(x)", x.cosh()),
            ("tanh(-x) + tanh(999)", 1.0 - x.tanh()),
            ("log(x) + exp(x)", x.ln() + x.exp()),
            ("log2(8) * log10(100)", 6.0),
            ("logistic(x)", 1.0 / (1.0 + (-x).exp())),
            ("min(x, 0) + max(abs(-t), 1) + pow(2, x)", 5.0 + x.exp2()),
        ];
        for (text, expected) in cases {
            assert!(
                (value(text) / expected - 1.0).abs() < 1e-14,
                "{text} is {}, not {expected}",
                value(text)
            );
        }
        for text in
            ["sqrt(-x)", "log({body y})", "max(0, sqrt(-x))", "min(sqrt(-x), 0)", "asin(t)", "{body y}^x"]
        {
            assert!(value(text).is_nan(), "{text}");
        }
    }

    #[test]
    fn the_deepest_formula_fits_the_stack() {
        assert_eq!(value(&format!("{}x{}", "(".repeat(199), ")".repeat(199))), 0.3);
        assert!(Formula::parse("<<drift>>", &"(".repeat(500)).is_err());
    }
}
