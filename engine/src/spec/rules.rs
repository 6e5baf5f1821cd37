//! Which fields go together.

use serde_json::Value;

use super::{FIELDS, Spec, Verb};
use crate::error::{Error, Result};

/// What can be modelled, or simulated on. There must be one.
const SOURCES: [&str; 7] = ["tree", "series", "tracks", "height", "tips", "times", "frames"];
const EXCLUSIVE: [[&str; 2]; 11] = [
    ["skip_trees", "tree_index"],
    ["draws", "ess"],
    ["sampler", "walk"],
    ["max_step", "steps"],
    ["prior_only", "from_fit"],
    ["residuals", "each"],
    ["landmarks", "columns"],
    ["cells", "each_track"],
    ["cells", "spectrum"],
    ["cells", "tie"],
    ["spectrum", "each_track"],
];

impl Spec {
    /// The fields that differ from their defaults, with their values.
    pub(crate) fn given(&self) -> Vec<(&'static str, Value)> {
        let [mut own, default] =
            [self, &Self::default()].map(|spec| serde_json::to_value(spec).expect("it is JSON"));
        let all = FIELDS.iter().map(|field| (field.name, own[field.name].take()));
        all.filter(|(name, value)| *value != default[name]).collect()
    }

    /// Refuses what `verb` cannot do with it, and with the data of these `kinds`.
    pub(crate) fn check(&self, verb: Verb, kinds: &[&str]) -> Result<()> {
        let given = self.given();
        let has = |name: &str| kinds.contains(&name) || given.iter().any(|(own, _)| *own == name);
        let any_of =
            |names: &[&str]| Vec::from_iter(names.iter().map(|name| format!("<<{name}>>"))).join(" or ");
        let refuse = |message: String, help: &str| Err(Error::input(message, help));
        let sources: Vec<_> = SOURCES.into_iter().filter(|name| has(name)).collect();
        if sources.is_empty() {
            let choices = match verb {
                Verb::Simulate => any_of(&[&SOURCES[..2], &SOURCES[3..]].concat()),
                _ => any_of(&SOURCES[..3]),
            };
            return refuse(format!("`{verb}` has nothing to work on"), &format!("Give {choices}."));
        }
        let mut pairs = sources.first_chunk().into_iter().chain(&EXCLUSIVE);
        if let Some([one, other]) = pairs.find(|pair| pair.iter().all(|name| has(name))) {
            return refuse(format!("<<{one}>> cannot be used with <<{other}>>"), "Leave one of the two out.");
        }
        let of_data = [("series", &["time"][..]), ("traits", &["tree"])];
        for (name, needed) in FIELDS.iter().map(|field| (field.name, field.needs)).chain(of_data) {
            if has(name) && !needed.is_empty() && !needed.iter().any(|name| has(name)) {
                return refuse(format!("<<{name}>> needs {}", any_of(needed)), "Add that, or leave it out.");
            }
        }
        for (name, value) in &given {
            let field = FIELDS.iter().find(|field| field.name == *name).expect("only fields are given");
            if !field.verbs.contains(&verb) {
                let verbs: Vec<_> = field.verbs.iter().map(|verb| format!("`{verb}`")).collect();
                let help = format!("Leave it out, or use {}.", verbs.join(" or "));
                return refuse(format!("`{verb}` does not take <<{name}>>"), &help);
            }
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            if let Some(number) =
                values.iter().filter_map(Value::as_f64).find(|own| !field.range.contains(own))
            {
                return Err(field.refusal(number));
            }
        }
        // JSON has no NaN and no infinity, so they would pass for values that were left out.
        match serde_json::to_value(self).and_then(serde_json::from_value::<Self>) {
            Ok(copy) if copy == *self => Ok(()),
            _ => Err(Error::input("a number of the specification is not finite", "Give finite numbers.")),
        }
    }
}
