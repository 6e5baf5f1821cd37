//! Priors by name, and the default ones.

use rootward_core::infer::{Prior, Scale};
use rootward_core::math::Real;
use rootward_core::math::slices::Square;
use rootward_core::model::Quantity;

use super::syntax::{MATRIX_FAMILIES, Request, Value, WrittenPrior};
use super::table::MOST_POWER;
use crate::error::Result;
use crate::read::nearest;
use crate::text::{quote, significant, to_precision_of};

/// The mean of the default prior of a rate of jumps, in typical rates.
pub(crate) const JUMP_PRIOR_MEAN: f64 = 10.0;

type Constructor = fn(&[f64]) -> rootward_core::Result<Prior<f64>>;

const FAMILIES: [(&str, &[&str], Constructor); 10] = [
    ("flat", &[], |_| Ok(Prior::flat())),
    ("uniform", &["lo", "hi"], |a| Prior::uniform(a[0], a[1])),
    ("normal", &["mean", "sd"], |a| Prior::normal(a[0], a[1])),
    ("lognormal", &["mu", "sigma"], |a| Prior::lognormal(a[0], a[1])),
    ("half_normal", &["sd"], |a| Prior::half_normal(a[0])),
    ("half_cauchy", &["scale"], |a| Prior::half_cauchy(a[0])),
    ("exponential", &["rate"], |a| Prior::exponential(a[0])),
    ("gamma", &["shape", "rate"], |a| Prior::gamma(a[0], a[1])),
    ("inv_gamma", &["shape", "scale"], |a| Prior::inv_gamma(a[0], a[1])),
    ("beta", &["a", "b"], |a| Prior::beta(a[0], a[1])),
];

/// The prior of one number, and how to write it.
#[derive(Clone, Debug)]
pub(super) struct NamedPrior {
    pub(super) prior: Prior<f64>,
    pub(super) scale: Scale,
    pub(super) text: String,
    /// A typical value under it and a typical distance from that, if the user chose it.
    pub(super) bulk: Option<(f64, f64)>,
    /// The power of ε that the family's mass is within ε of 0, and of 1.
    orders: [f64; 2],
}

/// The prior that binds the elements of a matrix.
#[derive(Clone, Debug)]
pub(super) enum MatrixPrior {
    Lkj {
        eta: f64,
    },
    /// `factor` is the Cholesky factor of the scale matrix, row by row.
    InverseWishart {
        freedom: f64,
        factor: Vec<f64>,
        text: String,
    },
}

impl NamedPrior {
    pub(super) fn parse(request: &Request, written: &WrittenPrior) -> Result<Self> {
        let (scale, family, arguments) = (written.scale, written.family.as_str(), &written.arguments);
        let Some((_, names, construct)) = FAMILIES.iter().find(|(name, ..)| *name == family) else {
            let all = || FAMILIES.iter().map(|&(name, ..)| name).chain(MATRIX_FAMILIES);
            let guess =
                nearest(family, all()).first().map_or(String::new(), |name| format!("Did you mean {name}? "));
            return Err(request.error(
                format_args!("there is no prior called {}", quote(family)),
                format_args!("{guess}The priors are {}.", all().collect::<Vec<_>>().join(", ")),
            ));
        };
        let numbers: Vec<f64> = arguments.iter().filter_map(Value::number).collect();
        let usage = format!("Write {}", call(family, names));
        if numbers.len() != names.len() || arguments.len() != names.len() {
            return Err(request
                .error(format_args!("{family} takes {} numbers", names.len()), format_args!("{usage}.")));
        }
        let prior = construct(&numbers).map_err(|_| {
            request.error(
                "an argument is out of range",
                format_args!("{usage}. Spreads, shapes and rates are positive, and lo is below hi."),
            )
        })?;
        Ok(Self {
            prior: prior.on(scale),
            scale,
            text: call(family, &numbers),
            bulk: Some(bulk(prior, scale)),
            orders: match (family, scale, &numbers[..]) {
                ("flat", Scale::Log, _) => [0.0, 1.0],
                ("lognormal" | "inv_gamma", ..) | (_, Scale::Log, _) => [f64::INFINITY, 1.0],
                ("gamma", _, &[shape, _]) => [shape, 1.0],
                ("beta", _, &[a, b]) => [a, b],
                _ => [1.0; 2],
            },
        })
    }

    /// A proper, weak prior for a `quantity` of this typical `size`, measured from `origin`. It is
    /// `alone` if no other of its quantity has the default.
    pub(super) fn weak(quantity: Quantity, origin: f64, size: f64, alone: bool) -> Result<Self> {
        let shown = |number| significant(number, 4);
        let half_cauchy =
            |width, scale| (Prior::half_cauchy(width), scale, format!("half_cauchy({})", shown(width)));
        let (prior, scale, text) = match quantity {
            Quantity::Location | Quantity::Velocity | Quantity::Slope { .. } | Quantity::Unknown => {
                let text = format!("normal({},{})", to_precision_of(origin, size), shown(10.0 * size));
                (Prior::normal(origin, 10.0 * size), Scale::Identity, text)
            }
            Quantity::Variance => half_cauchy(size.sqrt(), Scale::Sqrt),
            Quantity::Rate => half_cauchy(2.5 * size.sqrt(), Scale::Sqrt),
            Quantity::Pull => half_cauchy(2.5 * size, Scale::Identity),
            Quantity::Jump => (
                Prior::exponential(1.0 / JUMP_PRIOR_MEAN / size),
                // So that the prior of the total does not depend on how many rates share it.
                if alone { Scale::Identity } else { Scale::Mean },
                format!("exponential({})", shown(1.0 / JUMP_PRIOR_MEAN / size)),
            ),
            Quantity::Decline => {
                (Prior::normal(0.0, 5.0 * size), Scale::Identity, format!("normal(0,{})", shown(5.0 * size)))
            }
            Quantity::Fraction => (Prior::uniform(0.0, 1.0), Scale::Identity, "uniform(0,1)".into()),
            Quantity::Power => {
                (Prior::uniform(0.0, MOST_POWER), Scale::Identity, format!("uniform(0,{MOST_POWER})"))
            }
            Quantity::Magnitude => (
                Prior::lognormal(Real::ln(size), 3.0),
                Scale::Identity,
                format!("lognormal({},3)", shown(Real::ln(size))),
            ),
            Quantity::Exponent => (Prior::uniform(0.01, 1.99), Scale::Identity, "uniform(0.01,1.99)".into()),
            Quantity::Chance => (Prior::beta(1.0, 3.0), Scale::Identity, "beta(1,3)".into()),
            // Together these make all sets of fractions equally likely.
            Quantity::Share { later } => {
                (Prior::beta(1.0, later.into()), Scale::Identity, format!("beta(1,{later})"))
            }
        };
        Ok(Self { prior: prior?.on(scale), scale, text, bulk: None, orders: [1.0; 2] })
    }

    /// The power of ε that its mass is within ε of a `bound` of 0 or 1.
    pub(super) fn order_at(&self, bound: f64) -> f64 {
        let (lower, upper) = self.prior.support();
        match self.scale {
            _ if bound < lower || bound > upper => f64::INFINITY,
            _ if bound > 0.0 => self.orders[1],
            Scale::Sqrt => self.orders[0] / 2.0,
            _ => self.orders[0],
        }
    }

    /// Whether its mass between these bounds of the parameter is infinite.
    pub(super) fn is_improper(&self, (lower, upper): (f64, f64)) -> bool {
        self.text == "flat"
            && (!lower.is_finite() || !upper.is_finite() || self.scale == Scale::Log && lower <= 0.0)
    }

    /// As `prior` would be told it.
    pub(super) fn describe(&self, name: &str) -> String {
        match self.scale {
            Scale::Identity => format!("{name}={}", self.text),
            Scale::Sqrt => format!("sqrt({name})={}", self.text),
            Scale::Log => format!("log({name})={}", self.text),
            Scale::Mean => format!("mean(q)={}", self.text),
        }
    }
}

impl MatrixPrior {
    pub(super) fn parse(request: &Request, family: &str, arguments: &[Value], size: usize) -> Result<Self> {
        match (family, arguments) {
            ("lkj", &[Value::Number(eta)]) if eta > 0.0 => Ok(Self::Lkj { eta }),
            ("lkj", _) => Err(request.error(
                "lkj takes one positive number",
                "Write lkj(eta); 1 is uniform over correlation matrices.",
            )),
            (_, [Value::Number(freedom), scale]) if *freedom > size as f64 - 1.0 => {
                let mut factor = super::lookup::square(request, scale, size, true)?;
                let mut square = Square::new(&mut factor, size);
                square.cholesky();
                if !(0..size).all(|i| square.get(i, i) > 0.0) {
                    return Err(request.error(
                        "the scale matrix is not positive definite",
                        "Give it larger variances, or smaller covariances.",
                    ));
                }
                (0..size).for_each(|i| square.row_mut(i)[i + 1..].fill(0.0));
                let scale = match scale {
                    Value::Number(number) => number.to_string(),
                    Value::Vector(numbers) => format!("{numbers:?}"),
                    Value::Matrix(rows) => format!("{rows:?}"),
                };
                let text = call(family, &[freedom.to_string(), scale.replace(' ', "")]);
                Ok(Self::InverseWishart { freedom: *freedom, factor, text })
            }
            _ => Err(request.error(
                format_args!("inv_wishart takes more than {} degrees of freedom, and a scale", size - 1),
                "Write inv_wishart(df,scale), where the scale is a matrix, its diagonal, or one number.",
            )),
        }
    }

    pub(super) fn describe(&self, name: &str) -> String {
        match self {
            Self::Lkj { eta } => format!("{name}=lkj({eta})"),
            Self::InverseWishart { text, .. } => format!("{name}={text}"),
        }
    }
}

fn bulk(prior: Prior<f64>, scale: Scale) -> (f64, f64) {
    // A flat prior starts at 0 on its own scale.
    let (typical, sd) = prior.on(scale).bulk();
    (if typical.is_nan() { f64::from(scale == Scale::Log) } else { typical }, sd.map_or(1.0, |sd| sd / 2.0))
}

fn call(family: &str, arguments: &[impl ToString]) -> String {
    let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
    if arguments.is_empty() { family.into() } else { format!("{family}({})", arguments.join(",")) }
}
