//! Which jumps of a character there are, and which of them share a rate.
//!
//! The core knows equal, symmetric and all rates. Any other pattern is all rates, with ties and zeros.

use rootward_core::model::character::{self, CharacterModel, Root};
use rootward_core::model::{Declaration, Quantity, Shape, Span};

use super::rates::{RATE, SWITCH, state_labels};
use super::{Declared, ParameterTable, Requests};
use crate::error::Result;
use crate::spec::Rates;

/// The core's states are all of the character's in the first hidden class, then in the second, and so on.
#[derive(Clone, Debug)]
pub(crate) struct RatePattern {
    pub(crate) rates: Rates,
    /// The states, in the order in which ordered rates join them.
    pub(crate) order: Vec<usize>,
    pub(crate) classes: usize,
}

/// A rate that the user sees. Results list them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rate {
    /// Within a class, between two states.
    Jump(usize, [usize; 2]),
    /// Between two classes.
    Switch([usize; 2]),
}

/// All ordered pairs of different ones among so many, row by row.
pub(super) fn pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |from| (0..count).filter(move |&to| to != from).map(move |to| [from, to]))
}

impl RatePattern {
    /// The first jump that has the same rate as this one, unless there is no such jump.
    pub(super) fn source(&self, [from, to]: [usize; 2]) -> Option<[usize; 2]> {
        // Each of two characters is a bit of their joint state.
        let changed = from ^ to;
        let place = |state| self.order.iter().position(|&own| own == state);
        match self.rates {
            Rates::Equal => Some([0, 1]),
            Rates::Symmetric => Some([from.min(to), from.max(to)]),
            Rates::All => Some([from, to]),
            Rates::Ordered => (place(from)?.abs_diff(place(to)?) == 1).then_some([from, to]),
            Rates::Independent => changed.is_power_of_two().then_some([from & changed, to & changed]),
            Rates::Dependent => changed.is_power_of_two().then_some([from, to]),
        }
    }

    /// The number of states that one can jump to, on average.
    pub(crate) fn exits(&self) -> f64 {
        pairs(self.order.len()).filter_map(|jump| self.source(jump)).count() as f64 / self.order.len() as f64
    }

    pub(crate) fn model(&self, root: Root) -> CharacterModel {
        let rates = match (self.rates, self.classes) {
            (Rates::Equal, 1) => character::Rates::Equal,
            (Rates::Symmetric, 1) => character::Rates::Symmetric,
            _ => character::Rates::All,
        };
        CharacterModel { rates, states: (self.order.len() * self.classes) as u8, root }
    }

    /// The rates among these `states`, whose typical `size` is given, as the `requests` settle them.
    pub(crate) fn table(&self, states: &[String], size: f64, requests: &Requests) -> Result<ParameterTable> {
        let (rates, labels) = (self.of_values(), state_labels(states));
        let mut shown =
            Vec::from_iter(rates.iter().zip(0..).filter_map(|(rate, index)| Some(((*rate)?, index))));
        shown.sort();
        shown.dedup_by_key(|(rate, _)| *rate);
        let index_of = |rate: Rate| shown[shown.partition_point(|(own, _)| *own < rate)].1;
        let implied = (0..rates.len()).filter(|&index| rates[index].map(index_of) != Some(index));
        let declare = |start: usize, (name, indices)| {
            let span = Span { start, shape: Shape::Shared, columns: 1 };
            Declared::new(Declaration { name, quantity: Quantity::Jump, span }, indices, |_| (0.0, size))
        };
        let named = shown.iter().map(|&(rate, index)| declare(index, self.name(rate, &labels)));
        // Without a name, no option can reach them.
        let declared = named.chain(implied.clone().map(|index| declare(index, ("", Vec::new())))).collect();
        let mut table = ParameterTable::new(declared, &[String::new()], &requests.for_rates(states, self)?)?;
        for index in implied {
            match rates[index] {
                Some(rate) => table.imply(index, table.source(index_of(rate))),
                None => table.leave_unused(index),
            }
        }
        let apart = if self.rates.is_of_pair() { Rates::Independent } else { Rates::All };
        // First with one class, and then with fewer rates within that.
        for simpler in
            [Rates::All, apart, Rates::Symmetric, Rates::Equal].map(|rates| Self { rates, ..self.clone() })
        {
            let group = |&(rate, index): &(Rate, usize)| match rate {
                Rate::Jump(_, ends) => Some((index, simpler.source(ends)?)),
                Rate::Switch(_) => None,
            };
            table.simpler.push(shown.iter().filter_map(group).collect());
        }
        for class in 1..self.classes {
            let other = |own: usize| {
                if own == class {
                    class - 1
                } else if own == class - 1 {
                    class
                } else {
                    own
                }
            };
            let swapped = |index: usize| match rates[index] {
                Some(Rate::Jump(own, ends)) => index_of(Rate::Jump(other(own), ends)),
                Some(Rate::Switch(ends)) => index_of(Rate::Switch(ends.map(other))),
                None => index,
            };
            let own = shown.iter().filter(|(rate, _)| matches!(rate, Rate::Jump(own, _) if *own == class));
            table.order_classes(swapped, own.map(|&(_, index)| index));
        }
        Ok(table)
    }

    /// The rate that each of the core's values is, unless that is 0.
    fn of_values(&self) -> Vec<Option<Rate>> {
        let (model, states) = (self.model(Root::Uniform), self.order.len());
        let mut rates = vec![None; model.values()];
        for ends in pairs(model.states.into()) {
            let (classes, [from, to]) = (ends.map(|end| end / states), ends.map(|end| end % states));
            rates[model.index(ends[0], ends[1])] = match classes[0] == classes[1] {
                true => self.source([from, to]).map(|jump| Rate::Jump(classes[0], jump)),
                false => (from == to).then_some(Rate::Switch(classes)),
            };
        }
        rates
    }

    /// With its indices, where the states have these `labels`.
    fn name(&self, rate: Rate, labels: &[String]) -> (&'static str, Vec<String>) {
        let number = |class: usize| (class + 1).to_string();
        match rate {
            Rate::Jump(class, ends) => {
                let ends = ends.iter().filter(|_| self.rates != Rates::Equal).map(|&end| labels[end].clone());
                (RATE, ends.chain((self.classes > 1).then(|| number(class))).collect())
            }
            Rate::Switch(classes) => (SWITCH, classes.map(number).into()),
        }
    }
}
