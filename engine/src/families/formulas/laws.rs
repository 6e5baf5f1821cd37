//! The distributions that data may have, given the state.

use std::f64::consts::TAU;

use rootward_core::math::Real;
use rootward_core::model::guided::Operation::{
    Abs, Add, Divide, Exp, Ln1p, LnRisingRatio, Max, Multiply, MultiplyLogarithm, Negate, Subtract,
};
use rootward_core::random::Stream;

use super::graph::{Graph, Place};
use super::syntax::{Expression, Formula, Name};
use super::variates::{binomial, gamma, poisson};
use crate::error::Result;
use crate::read::nearest;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Law {
    Normal,
    Lognormal,
    Student,
    Poisson,
    NegativeBinomial,
    Binomial,
    Bernoulli,
}

const LAWS: [(Law, &str, &[&str]); 7] = [
    (Law::Normal, "normal", &["mean", "sd"]),
    (Law::Lognormal, "lognormal", &["mu", "sigma"]),
    (Law::Student, "student", &["df", "mean", "scale"]),
    (Law::Poisson, "poisson", &["rate"]),
    (Law::NegativeBinomial, "negative_binomial", &["mean", "shape"]),
    (Law::Binomial, "binomial", &["n", "p"]),
    (Law::Bernoulli, "bernoulli", &["p"]),
];

/// Counts beyond this are no longer whole numbers in `f64`, or take no time to draw.
const LARGEST_COUNT: f64 = 1e15;

impl Law {
    /// The one that `formula` calls, for this `column`.
    pub(super) fn of(column: &Name, formula: &Formula) -> Result<Self> {
        let usage = |(_, name, arguments): &(Self, &str, &[&str])| format!("{name}({})", arguments.join(","));
        let all = format!("The laws are {}.", LAWS.each_ref().map(usage).join(", "));
        let Expression::Call(name, arguments) = &formula.expression else {
            return Err(formula.error(column, "the right side is no distribution", all));
        };
        match LAWS.iter().find(|own| own.1 == name.text) {
            Some(own) if own.2.len() == arguments.len() => Ok(own.0),
            Some(own) => Err(formula.error(
                name,
                format!("{} has other arguments", own.1),
                format!("Write {}.", usage(own)),
            )),
            None => {
                let near = nearest(&name.text, LAWS.map(|own| own.1));
                let guess = near.first().map_or(String::new(), |near| format!("Did you mean {near}? "));
                Err(formula.error(name, "there is no such distribution", guess + &all))
            }
        }
    }

    pub(super) fn is_discrete(self) -> bool {
        !matches!(self, Self::Normal | Self::Lognormal | Self::Student)
    }

    /// Why it cannot have this `value`, perhaps out of so many `trials`, and the remedy.
    pub(super) fn fault(self, value: f64, trials: Option<f64>) -> Option<(String, &'static str)> {
        let is_count = |own: f64| (0.0..=LARGEST_COUNT).contains(&own) && own.fract() == 0.0;
        Some(match (self, trials) {
            _ if value.is_nan() => return None,
            (Self::Lognormal, _) if value <= 0.0 => {
                ("is not positive".into(), "Use another law, or mark it as missing.")
            }
            (Self::Bernoulli, _) if value != 0.0 && value != 1.0 => {
                ("is neither 0 nor 1".into(), "For the number of successes in several trials, use binomial.")
            }
            _ if self.is_discrete() && !is_count(value) => (
                "is no count".into(),
                "Write a whole number from 0 on. If it stands for a missing value, name it with <<na>>.",
            ),
            (_, Some(trials)) if !is_count(trials) => (
                format!("has {trials} trials, which is no count"),
                "Give each value a whole number of trials.",
            ),
            (_, Some(trials)) if value > trials => (
                format!("is more than its {trials} trials"),
                "Give the number of all trials, not that of the failures.",
            ),
            _ => return None,
        })
    }

    /// Adds the log density of `value` to `graph`.
    pub(super) fn log_density(self, graph: &mut Graph, value: Place, arguments: &[Place]) -> Place {
        let one = graph.constant(1.0);
        let (added, taken) = match (self, arguments) {
            (Self::Normal, &[mean, sd]) => (vec![], normal_terms(graph, value, mean, sd)),
            (Self::Lognormal, &[mu, sigma]) => {
                let log = graph.ln(value);
                (vec![], [vec![log], normal_terms(graph, log, mu, sigma)].concat())
            }
            (Self::Student, &[df, mean, scale]) => {
                let ([square, normaliser], half) =
                    (standardised(graph, value, mean, scale), graph.constant(0.5));
                let (share, half_df) = (graph.binary(Divide, square, df), graph.binary(Multiply, df, half));
                let (log, power) = (graph.unary(Ln1p, share), graph.binary(Add, half_df, half));
                (
                    vec![graph.binary(LnRisingRatio, half_df, half)],
                    vec![normaliser, graph.binary(Multiply, power, log)],
                )
            }
            // About the rate that the value suggests, so that a large count loses no digits.
            (Self::Poisson, &[rate]) => {
                let usual = graph.binary(Max, value, one);
                let (log_usual, log_rate) = (graph.ln(usual), graph.ln(rate));
                let (log_ratio, excess) =
                    (graph.binary(Subtract, log_rate, log_usual), graph.binary(Subtract, rate, value));
                let (at_usual, log_factorial) =
                    (graph.binary(Multiply, value, log_usual), graph.binary(LnRisingRatio, one, value));
                let constant = sum(graph, &[at_usual], &[value, log_factorial]);
                (vec![graph.binary(MultiplyLogarithm, value, log_ratio), constant], vec![excess])
            }
            (Self::NegativeBinomial, &[mean, shape]) => {
                let (log_mean, share, power) =
                    (graph.ln(mean), graph.binary(Divide, mean, shape), graph.binary(Add, shape, value));
                let log = graph.unary(Ln1p, share);
                let added = vec![
                    graph.binary(LnRisingRatio, shape, value),
                    graph.binary(MultiplyLogarithm, value, log_mean),
                ];
                (added, vec![graph.binary(LnRisingRatio, one, value), graph.binary(Multiply, power, log)])
            }
            (Self::Binomial, &[trials, chance]) => binomial_terms(graph, value, trials, chance),
            (Self::Bernoulli, &[chance]) => binomial_terms(graph, value, one, chance),
            _ => unreachable!("its arguments were counted"),
        };
        sum(graph, &added, &taken)
    }

    /// NaN, if one of the `arguments` is out of range.
    pub(super) fn draw(self, arguments: &[f64], stream: &mut Stream) -> f64 {
        let is_chance = |own: f64| (0.0..=1.0).contains(&own);
        let count = |rate: f64, stream: &mut Stream| {
            if (0.0..LARGEST_COUNT).contains(&rate) { poisson(rate, stream) } else { f64::NAN }
        };
        match (self, arguments) {
            (Self::Normal, &[mean, sd]) if sd >= 0.0 => mean + sd * stream.normal::<f64>(),
            (Self::Lognormal, _) => Real::exp(Self::Normal.draw(arguments, stream)),
            (Self::Student, &[df, mean, scale]) if df > 0.0 && df.is_finite() && scale >= 0.0 => {
                mean + scale * stream.normal::<f64>() / (gamma(df / 2.0, stream) / (df / 2.0)).sqrt()
            }
            (Self::Poisson, &[rate]) => count(rate, stream),
            (Self::NegativeBinomial, &[mean, shape]) if shape > 0.0 && shape.is_finite() => {
                count(mean * gamma(shape, stream) / shape, stream)
            }
            (Self::Binomial, &[trials, chance])
                if (0.0..LARGEST_COUNT).contains(&trials) && is_chance(chance) =>
            {
                binomial(trials.round(), chance, stream)
            }
            (Self::Bernoulli, &[chance]) if is_chance(chance) => binomial(1.0, chance, stream),
            _ => f64::NAN,
        }
    }
}

fn sum(graph: &mut Graph, added: &[Place], taken: &[Place]) -> Place {
    let [added, taken] =
        [added, taken].map(|terms| terms.iter().copied().reduce(|sum, term| graph.binary(Add, sum, term)));
    match (added, taken) {
        (Some(added), Some(taken)) => graph.binary(Subtract, added, taken),
        (None, Some(taken)) => graph.unary(Negate, taken),
        _ => added.expect("there is a term"),
    }
}

/// The square of the residual in units of the `scale`, and the logarithm of that scale times √2π.
fn standardised(graph: &mut Graph, value: Place, mean: Place, scale: Place) -> [Place; 2] {
    let (residual, log_scale) = (graph.binary(Subtract, value, mean), graph.ln(scale));
    let deviate = graph.binary(Divide, residual, scale);
    [graph.unary(Multiply, deviate), graph.with_number(Add, log_scale, 0.5 * Real::ln(TAU))]
}

fn normal_terms(graph: &mut Graph, value: Place, mean: Place, sd: Place) -> Vec<Place> {
    let [square, normaliser] = standardised(graph, value, mean, sd);
    vec![normaliser, graph.with_number(Multiply, square, 0.5)]
}

/// The terms that are added, and those that are taken away.
fn binomial_terms(graph: &mut Graph, value: Place, trials: Place, chance: Place) -> (Vec<Place>, Vec<Place>) {
    let (one, failures) = (graph.constant(1.0), graph.binary(Subtract, trials, value));
    let [all, first, second] = [trials, value, failures].map(|count| graph.binary(LnRisingRatio, one, count));
    let ways = sum(graph, &[all], &[first, second]);
    let Some(logit) = graph.logit(chance) else {
        let (log, negated) = (graph.ln(chance), graph.unary(Negate, chance));
        let log_rest = graph.unary(Ln1p, negated);
        return (
            vec![
                ways,
                graph.binary(MultiplyLogarithm, value, log),
                graph.binary(MultiplyLogarithm, failures, log_rest),
            ],
            vec![],
        );
    };
    // ln(1 + e^logit), in a form that cannot overflow.
    let size = graph.unary(Abs, logit);
    let negated = graph.unary(Negate, size);
    let odds = graph.unary(Exp, negated);
    let (rest, lead) = (graph.unary(Ln1p, odds), graph.with_number(Max, logit, 0.0));
    let softplus = graph.binary(Add, lead, rest);
    (vec![ways, graph.binary(Multiply, value, logit)], vec![graph.binary(Multiply, trials, softplus)])
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "the platform's functions are the independent answer")]
mod tests {
    use rootward_core::random::Purpose;
    use statrs::distribution::{
        Binomial, Continuous, Discrete, LogNormal, NegativeBinomial, Normal, Poisson, StudentsT,
    };

    use super::super::{Compiled, Equation, Leaves, Observation, Scope};
    use super::*;

    fn compiled(text: &str) -> Compiled {
        let (name, formula) = Formula::parse_named("<<observe>>", &format!("y={text}"), "").unwrap();
        let scope = Scope { coordinates: vec!["x".into()], columns: vec!["y".into()], ..Scope::default() };
        Compiled::new(scope, &Equation::default(), &[Observation::new(&name, formula).unwrap()]).unwrap()
    }

    /// At x = 0.4.
    fn log_density(text: &str, value: f64) -> f64 {
        *compiled(text)
            .graph
            .evaluate(Leaves { state: &[0.4], columns: &[value], ..Leaves::default() })
            .last()
            .unwrap()
    }

    #[test]
    fn densities_are_those_of_statrs() {
        let logistic = 1.0 / (1.0 + (-0.4_f64).exp());
        let cases = [
            ("normal(x,exp(x))", -1.0, Normal::new(0.4, 0.4_f64.exp()).unwrap().ln_pdf(-1.0)),
            ("lognormal(x,2)", 3.0, LogNormal::new(0.4, 2.0).unwrap().ln_pdf(3.0)),
            ("student(3,x,0.5)", 4.0, StudentsT::new(0.4, 0.5, 3.0).unwrap().ln_pdf(4.0)),
            ("poisson(x)", 0.0, -0.4),
            ("poisson(0*x)", 0.0, 0.0),
            ("poisson(exp(20*x))", 3000.0, Poisson::new(8_f64.exp()).unwrap().ln_pmf(3000)),
            ("negative_binomial(10*x,0.7)", 9.0, NegativeBinomial::new(0.7, 0.7 / 4.7).unwrap().ln_pmf(9)),
            ("binomial(11,x)", 8.0, Binomial::new(0.4, 11).unwrap().ln_pmf(8)),
            ("binomial(11,logistic(x))", 8.0, Binomial::new(logistic, 11).unwrap().ln_pmf(8)),
            ("bernoulli(logistic(-5000*x))", 1.0, -2000.0),
            ("bernoulli(x/x)", 1.0, 0.0),
        ];
        for (text, value, expected) in cases {
            assert!(
                (log_density(text, value) - expected).abs() < 1e-8,
                "{text}: {}",
                log_density(text, value)
            );
        }
        for text in ["poisson(-x)", "bernoulli(3*x)", "normal(0,-x)", "negative_binomial(x,-1)"] {
            assert!(!log_density(text, 0.0).is_finite(), "{text}");
        }
    }

    #[test]
    fn draws_have_the_moments_of_their_laws() {
        let cases = [
            ("poisson(3)", 3.0, 3.0),
            ("poisson(1e6)", 1e6, 1e6),
            ("negative_binomial(40,0.5)", 40.0, 3240.0),
            ("binomial(7,0.2)", 1.4, 1.12),
            ("binomial(5000,0.9)", 4500.0, 450.0),
            ("student(10,1,2)", 1.0, 5.0),
        ];
        for (text, mean, variance) in cases {
            let (own, stream) = (compiled(text), &mut Stream::new(1, 0, Purpose::Simulation));
            let deviates = Vec::from_iter(
                (0..40_000).map(|_| (own.draw(0, Leaves::default(), stream) - mean) / f64::sqrt(variance)),
            );
            let moment = |power| deviates.iter().map(|own| own.powi(power)).sum::<f64>() / 40_000.0;
            assert!(
                moment(1).abs() < 0.02 && (moment(2) - 1.0).abs() < 0.06,
                "{text}: {} {}",
                moment(1),
                moment(2)
            );
        }
    }
}
