//! A character with a few states, on a tree or a series, with its model.

mod family;
mod nodes;
mod observed;
mod sequential;

pub(crate) use family::Characters;
pub(crate) use nodes::likeliest;
pub(crate) use observed::Character;
use rootward_core::model::character::{CharacterData, CharacterModel, Rates};
use rootward_core::model::{Declaration, Model, Quantity, Shape, Span};
use rootward_core::tree::Plan;

use crate::context::Context;
use crate::error::Result;
use crate::families::gaussian::Planned;
use crate::families::observed::places;
use crate::families::{
    Arranged, Arrangement, Computed, Layout, Problem, Sequential, Smoother, StateGraph, Surface,
};
use crate::lanes::Float;
use crate::parameters::{Declared, ParameterTable, Requests, state_labels};
use crate::spec::Rates as RatesName;
use crate::text::printable;

#[derive(Debug)]
pub(crate) struct CharacterProblem {
    rates: RatesName,
    pub(crate) model: CharacterModel,
    pub(crate) character: Character,
    pub(crate) parameters: ParameterTable,
    /// As in [`Sequential`].
    has_beginning: bool,
}

/// An owned [`CharacterData`].
struct Pruned<T> {
    model: CharacterModel,
    planned: Planned<T>,
    sets: Vec<u64>,
}

impl<T: Float> Arrangement<T> for Pruned<T> {
    fn model(&self) -> Model<'_, T> {
        let Planned { merges, times, stem, .. } = &self.planned;
        let plan = Plan { merges, times, stem: *stem };
        Model::Character(self.model, CharacterData { plan, sets: &self.sets })
    }

    fn forget_data(&mut self) {
        (self.planned, self.sets) = Default::default();
    }
}

impl CharacterProblem {
    pub(crate) fn new(character: Character, context: &Context<'_>, requests: &Requests) -> Result<Self> {
        let (name, states) = (context.rates[0], character.states.len());
        let rates = match name {
            RatesName::Equal => Rates::Equal,
            RatesName::Symmetric => Rates::Symmetric,
            _ => Rates::All,
        };
        let model = CharacterModel { rates, states: states as u8, root: Default::default() };
        // The equal rate at which the tree would have as many jumps as the data need.
        let (beginning, has_beginning) = context.beginning.map(|values| character.beginning(values)).unzip();
        let sample = beginning.as_ref().unwrap_or(&character);
        let length = Some(sample.tree.total_length()).filter(|&length| length > 0.0).unwrap_or(1.0);
        let size = sample.changes().max(1) as f64 / (length * (states - 1) as f64);
        let (mut declared, labels) = (Vec::new(), state_labels(&character.states));
        let pairs = (0..states).flat_map(|from| (0..states).map(move |to| (from, to)));
        for (from, to) in pairs.filter(|(from, to)| from != to) {
            if model.index(from, to) == declared.len() {
                let span = Span { start: declared.len(), shape: Shape::Shared, columns: 1 };
                let declaration = Declaration { name: "q", quantity: Quantity::Jump, span };
                let ends = [from, to].map(|state| labels[state].clone());
                let indices = if rates == Rates::Equal { Vec::new() } else { ends.into() };
                declared.push(Declared::new(declaration, indices, |_| (0.0, size)));
            }
        }
        let requests = requests.for_rates(&character.states, rates)?;
        let parameters = ParameterTable::new(declared, std::slice::from_ref(&character.name), &requests)?;
        Ok(Self { rates: name, model, character, parameters, has_beginning: has_beginning == Some(true) })
    }
}

impl<T: Float> Computed<T> for CharacterProblem {
    fn arrangement(&self) -> Result<Arranged<T>> {
        let times = Some(self.character.tree.total_length()).filter(|&length| length > 0.0);
        T::check_sizes("the tree", times.as_slice(), self.cells())?;
        let nodes: Vec<u32> = self.character.observed().map(|node| node as u32).collect();
        let planned = Planned::new(&self.character.tree, &nodes, 1)?.unwrap_or_default();
        let sets =
            planned.order.iter().map(|&index| self.character.sets[nodes[index as usize] as usize]).collect();
        Ok(Box::new(Pruned { model: self.model, planned, sets }))
    }

    fn smoother(&self) -> Result<Box<dyn Smoother<T> + '_>> {
        Ok(Box::new(self))
    }
}

impl Problem for CharacterProblem {
    fn name(&self) -> String {
        format!("mk ({})", self.rates)
    }

    fn title(&self) -> String {
        let Character { tree, is_series, name, states, .. } = &self.character;
        let labelled = |(label, state): (String, &String)| {
            if label == *state { label } else { format!("{label} = {state}") }
        };
        let states: Vec<String> = state_labels(states).into_iter().zip(states).map(labelled).collect();
        let (model, places, cells) = (self.name(), places(tree, *is_series), self.cells());
        printable(&format!("{model} for {name} {places}, {cells} values; states {}", states.join(", ")))
    }

    fn parameters(&self) -> &ParameterTable {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut ParameterTable {
        &mut self.parameters
    }

    fn columns(&self) -> &[String] {
        std::slice::from_ref(&self.character.name)
    }

    fn states(&self) -> &[String] {
        &self.character.states
    }

    fn cells(&self) -> usize {
        self.character.observed().count()
    }

    fn sequential(&self) -> Option<&dyn Sequential> {
        Some(self)
    }

    fn surface(&self) -> Surface {
        let work = self.cells() * self.states().len();
        Surface { work, scales_compete: true, multimodal: self.model.rates != Rates::Equal }
    }

    fn graph(&self) -> StateGraph {
        let Character { tree, sets, states, is_series, start, .. } = &self.character;
        let observed =
            Vec::from_iter(sets.iter().flat_map(|set| states.iter().map(|_| set.count_ones() == 1)));
        let work = observed.len() * if self.model.rates == Rates::Equal { 1 } else { states.len() };
        StateGraph {
            tree: tree.clone(),
            layout: Layout::of(*is_series, *start),
            is_character: true,
            observed,
            work,
        }
    }
}
