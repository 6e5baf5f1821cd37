//! A character with a few states, on a tree or a series, with its model.

mod family;
mod maps;
mod nodes;
mod observed;
mod pair;
mod sequential;
mod specification;

pub(crate) use family::Characters;
pub(crate) use maps::Map;
pub(crate) use nodes::likeliest;
pub(crate) use observed::Character;
use rootward_core::model::Model;
use rootward_core::model::character::{CharacterData, CharacterModel, Rates};
use rootward_core::tree::Plan;

use crate::context::Context;
use crate::error::Result;
use crate::families::gaussian::Planned;
use crate::families::observed::places;
use crate::families::{
    Arranged, Arrangement, Computed, Layout, NullModel, Problem, Sequential, Smoother, StateGraph, Surface,
};
use crate::lanes::Float;
use crate::parameters::{ParameterTable, RatePattern, Requests, state_labels};
use crate::spec::{self, RootStates};
use crate::text::printable;

#[derive(Debug)]
pub(crate) struct CharacterProblem {
    pattern: RatePattern,
    root: RootStates,
    pub(crate) model: CharacterModel,
    pub(crate) character: Character,
    pub(crate) parameters: ParameterTable,
    /// Which its null model follows too.
    requests: Requests,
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
        let (pattern, root) =
            (specification::pattern(&character, context)?, context.root_states.unwrap_or_default());
        let model = pattern.model(root.into());
        // The equal rate at which the tree would have as many jumps as the data need.
        let (beginning, has_beginning) = context.beginning.map(|values| character.beginning(values)).unzip();
        let sample = beginning.as_ref().unwrap_or(&character);
        let length = Some(sample.tree.total_length()).filter(|&length| length > 0.0).unwrap_or(1.0);
        let size = sample.changes().max(1) as f64 / (length * pattern.exits());
        let parameters = pattern.table(&character.states, size, requests)?;
        specification::check_root(model, &parameters)?;
        Ok(Self {
            pattern,
            root,
            model,
            character,
            parameters,
            requests: requests.clone(),
            has_beginning: has_beginning == Some(true),
        })
    }

    /// The core's states that a `node` may be in: its own, in every hidden class.
    fn set(&self, node: usize) -> u64 {
        let (own, states) = (self.character.sets[node], self.character.states.len());
        (0..self.pattern.classes).fold(0, |set, class| set | own << (class * states))
    }
}

impl<T: Float> Computed<T> for CharacterProblem {
    fn arrangement(&self) -> Result<Arranged<T>> {
        let times = Some(self.character.tree.total_length()).filter(|&length| length > 0.0);
        T::check_sizes("the tree", times.as_slice(), self.cells())?;
        let nodes: Vec<u32> = self.character.observed().map(|node| node as u32).collect();
        let planned = Planned::new(&self.character.tree, &nodes, 1)?.unwrap_or_default();
        let sets = planned.order.iter().map(|&index| self.set(nodes[index as usize] as usize)).collect();
        Ok(Box::new(Pruned { model: self.model, planned, sets }))
    }

    fn smoother(&self) -> Result<Box<dyn Smoother<T> + '_>> {
        Ok(Box::new(self))
    }
}

impl Problem for CharacterProblem {
    fn name(&self) -> String {
        let RatePattern { rates, classes, .. } = self.pattern;
        let classes = if classes > 1 { format!(", {classes} hidden rates") } else { String::new() };
        let root =
            if self.root == RootStates::Uniform { String::new() } else { format!(", {} root", self.root) };
        format!("mk ({rates}{classes}{root})")
    }

    fn title(&self) -> String {
        let Character { tree, is_series, names, states, .. } = &self.character;
        let labelled = |(label, state): (String, &String)| {
            if label == *state { label } else { format!("{label} = {state}") }
        };
        let states: Vec<String> = state_labels(states).into_iter().zip(states).map(labelled).collect();
        let (model, name, places, cells) =
            (self.name(), names.join(" and "), places(tree, *is_series), self.cells());
        printable(&format!("{model} for {name} {places}, {cells} values; states {}", states.join(", ")))
    }

    fn parameters(&self) -> &ParameterTable {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut ParameterTable {
        &mut self.parameters
    }

    fn columns(&self) -> &[String] {
        &self.character.names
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

    /// Pagel's test. There is none if what is fixed rules independence out.
    fn null_models(&self, context: &Context<'_>) -> Result<Vec<NullModel>> {
        if self.pattern.rates != spec::Rates::Dependent {
            return Ok(Vec::new());
        }
        let apart = context.with(|spec| spec.rates = vec![spec::Rates::Independent]);
        let Ok(null) = Self::new(self.character.clone(), &apart, &self.requests) else {
            context.note("There is no test of independence, which the rates that are given rule out.");
            return Ok(Vec::new());
        };
        Ok(vec![NullModel { name: null.pattern.rates.to_string(), problem: Box::new(null), on_bound: false }])
    }

    fn surface(&self) -> Surface {
        let work = self.cells() * usize::from(self.model.states);
        Surface { work, scales_compete: true, multimodal: self.model.rates != Rates::Equal }
    }

    fn graph(&self) -> StateGraph {
        let Character { tree, sets, states, is_series, start, .. } = &self.character;
        let observed =
            Vec::from_iter(sets.iter().flat_map(|set| states.iter().map(|_| set.count_ones() == 1)));
        let classes = self.pattern.classes;
        let work = observed.len()
            * if self.model.rates == Rates::Equal { 1 } else { states.len() * classes * classes };
        StateGraph {
            tree: tree.clone(),
            layout: Layout::of(*is_series, *start),
            is_character: true,
            observed,
            work,
        }
    }
}
