//! A result as text, plain values, tables and arrays.

use std::fmt;

use ciborium::Value;
use rootward_engine::inference::{Fit, Residual};
use rootward_engine::{Column, Outcome, Phylogeny, Simulated, Spec};
use serde::Serialize;
use serde_json::Value as Json;

use super::{Answer, Content};
use crate::frame::{Cells, Frame, frame_of};
use crate::tables::{field, flatten, layouts};

/// Numbers with several indices, of which the last runs fastest.
#[derive(Clone, Debug)]
pub struct Array {
    /// The range of each index.
    pub shape: Vec<usize>,
    /// As many as the product of those.
    pub values: Vec<f64>,
}

impl Answer {
    /// What the command line prints as JSON. A fit has its number of `observations` too.
    pub fn fields(&self) -> &Value {
        self.fields.get_or_init(|| match (&self.content, self.outcome()) {
            (_, Some(outcome @ Outcome::Fit(fit))) => {
                let mut all = value_of(outcome).into_map().expect("it is an object");
                all.push(("observations".into(), value_of(&fit.observations())));
                Value::Map(all)
            }
            (Content::Verdict(verdict), _) => of_json(verdict.summary.clone().into()),
            (_, Some(outcome @ Outcome::Each(_))) => {
                of_json(serde_json::to_value(outcome).expect("it is JSON"))
            }
            (Content::Simulation(own), _) => {
                let Simulated { model, columns, parameters, steps, .. } = &own.0;
                let values = [value_of(model), value_of(columns), value_of(parameters), value_of(steps)];
                Value::Map(
                    ["model", "columns", "parameters", "steps"]
                        .map(Value::from)
                        .into_iter()
                        .zip(values)
                        .collect(),
                )
            }
            (_, outcome) => value_of(&outcome),
        })
    }

    /// The tables that its kind of result may have. The first is its summary.
    pub fn table_names(&self) -> Vec<String> {
        let nested = self.outcome().map_or(&[][..], layouts).iter().map(|(name, _)| *name);
        let others: &[&str] = match (&self.content, self.outcome()) {
            (Content::Simulation(own), _) => return simulated_names(&own.0, &own.1),
            (Content::Plain(_, Some(_)), _) => &["readings"],
            (_, Some(Outcome::Fit(_))) => &["residuals"],
            (_, Some(Outcome::States(_))) => &["tree"],
            _ => &[],
        };
        nested.chain(others.iter().copied()).map(String::from).collect()
    }

    /// One of those, which has no columns if this result has no rows for it.
    pub fn table(&self, name: &str) -> Option<Frame> {
        let place = self.table_names().iter().position(|own| own == name)?;
        Some(match (&self.content, self.outcome(), name) {
            (Content::Simulation(own), ..) => simulated_table(&own.0, name, place),
            (Content::Plain(_, Some(readings)), _, "readings") => readings.clone(),
            (_, Some(Outcome::Fit(fit)), "residuals") => residuals(fit),
            (_, Some(Outcome::States(states)), "tree") => tree_table(states.tree()),
            (_, Some(outcome @ Outcome::States(states)), "nodes") => {
                let nodes = states.tree().parents.len();
                let repeated =
                    (0..states.means().len()).map(|row| Some(row / (states.means().len() / nodes)));
                let numbers = ("node".into(), Column::Whole(repeated.collect()).into());
                [numbers].into_iter().chain(flatten(self.fields(), layouts(outcome)[place].1)).collect()
            }
            (_, outcome, _) => flatten(self.fields(), layouts(outcome?)[place].1),
        })
    }

    /// For each parameter and derived quantity, its draws by chain and draw.
    pub fn draws(&self) -> Vec<(String, Array)> {
        let Some(sample) = self.outcome().and_then(Outcome::posterior) else { return Vec::new() };
        let of_name = |name: &String| {
            let chains = sample.chains_of(name)?;
            Some((
                name.clone(),
                Array { shape: vec![chains.len(), chains[0].len()], values: chains.concat() },
            ))
        };
        sample.parameters.0.iter().chain(&sample.derived.0).filter_map(|(name, _)| of_name(name)).collect()
    }

    /// For `states`: the `means` and `variances` by node and trait, and the `joint_draws` of those.
    pub fn array(&self, name: &str) -> Option<Array> {
        let Outcome::States(states) = self.outcome()? else { return None };
        let nodes = states.tree().parents.len();
        let shape = vec![nodes, states.means().len() / nodes];
        match name {
            "means" => Some(Array { shape, values: states.means().into() }),
            "variances" => Some(Array { shape, values: states.variances().into() }),
            "joint_draws" => Some(Array {
                shape: [vec![states.joint_draws().len()], shape].concat(),
                values: states.joint_draws().flatten().copied().collect(),
            }),
            _ => None,
        }
    }

    /// The tree that data were simulated on, in Newick.
    pub fn newick(&self) -> Option<String> {
        let Content::Simulation(own) = &self.content else { return None };
        own.0.tree.as_ref().filter(|_| !is_series(&own.1)).map(|tree| tree.to_newick())
    }
}

/// As the command line prints it.
impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.content, self.outcome()) {
            (Content::Verdict(verdict), _) => writeln!(f, "{}", verdict.text),
            (_, Some(Outcome::Loglik(own))) => {
                write!(f, "{own}")?;
                own.remarks().iter().try_for_each(|remark| writeln!(f, "{remark}"))
            }
            (_, Some(outcome)) => write!(f, "{outcome}"),
            (_, None) => {
                let model = field(self.fields(), "model").and_then(Value::as_text).unwrap_or_default();
                writeln!(f, "Simulated from {model}: {}", self.table_names().join(", "))
            }
        }
    }
}

fn value_of(result: &impl Serialize) -> Value {
    Value::serialized(result).expect("what JSON holds, it holds")
}

/// For a result that keeps JSON within it, whose numbers only `serde_json` can serialise.
fn of_json(json: Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => flag.into(),
        Json::Number(number) => {
            number.as_u64().map_or(number.as_f64().unwrap_or(f64::NAN).into(), Value::from)
        }
        Json::String(text) => text.into(),
        Json::Array(items) => Value::Array(items.into_iter().map(of_json).collect()),
        Json::Object(pairs) => {
            Value::Map(pairs.into_iter().map(|(key, own)| (key.into(), of_json(own))).collect())
        }
    }
}

fn is_series(spec: &Spec) -> bool {
    spec.time.is_some() || spec.times.is_some()
}

fn simulated_names(simulated: &Simulated, spec: &Spec) -> Vec<String> {
    let names: &[&str] = match simulated.tree {
        None => &["tracks"],
        Some(_) if is_series(spec) => &["series", "states"],
        Some(_) => &["traits", "states", "tree"],
    };
    let further = (2..simulated.further.len() + 2).map(|number| format!("tracks_{number}"));
    names.iter().map(|&name| name.into()).chain(further).collect()
}

/// The one of this `name`, which has this `place` among them.
fn simulated_table(simulated: &Simulated, name: &str, place: usize) -> Frame {
    let mut table = match (name, &simulated.tree) {
        ("tree", Some(tree)) => return tree_table(tree),
        ("states", _) => frame_of(simulated.state_table().unwrap_or_default()),
        _ => frame_of(if place == 0 { &simulated.table } else { &simulated.further[place - 1] }.clone()),
    };
    if let ("series", Some((_, Column::Text(times)))) = (name, simulated.table.first()) {
        table[0].1 = Cells::of_times(times.clone());
    }
    table
}

/// Its nodes in preorder. A root has no parent.
fn tree_table(Phylogeny { parents, lengths, names }: &Phylogeny) -> Frame {
    let parents =
        parents.iter().enumerate().map(|(node, &parent)| Some(parent as usize).filter(|&own| own != node));
    frame_of(vec![
        ("node".into(), Column::Whole((0..names.len()).map(Some).collect())),
        ("parent".into(), Column::Whole(parents.collect())),
        ("name".into(), Column::Text(names.clone())),
        ("length".into(), Column::Numbers(lengths.clone())),
    ])
}

fn residuals(fit: &Fit) -> Frame {
    let Some(all) = fit.find_residuals() else { return Vec::new() };
    let texts = |of: fn(&Residual) -> &String| Column::Text(all.iter().map(of).cloned().collect());
    let numbers = |of: fn(&Residual) -> f64| Column::Numbers(all.iter().map(of).collect());
    let columns = [
        texts(|own| &own.name),
        texts(|own| &own.column),
        numbers(|own| own.value),
        numbers(|own| own.fitted),
        numbers(|own| own.residual),
        numbers(|own| own.standardised),
    ];
    frame_of(Residual::FIELDS.iter().map(|&name| name.into()).zip(columns).collect())
}
