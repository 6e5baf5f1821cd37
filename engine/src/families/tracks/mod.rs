//! Particle tracks, with their model.

mod causes;
pub(crate) mod empirical;
mod family;
mod findings;
mod fractions;
mod motionless;
mod msd_check;
mod occupancy;
mod packed;
mod physical;
mod predicted;
mod rounding;
mod simulation;
mod smoothing;
mod specification;
mod spectrum;
mod suitability;
mod switching;
mod ties;

use empirical::Sizes;
pub(crate) use family::Tracks;
pub use findings::{Findings, Heterogeneity};
pub(crate) use motionless::Motionless;
pub use msd_check::MsdCheck;
pub(crate) use packed::{LONGEST_FILLED, Packed};
use rootward_core::model::Model;
use rootward_core::model::tracks::{CurveKind, TrackModel};
use smoothing::TrackSmoother;
pub(crate) use specification::track_model;
pub use spectrum::{FileSpectrum, SpectrumPoint};
pub use switching::Approximation;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::conditions::{Condition, Conditions};
use crate::families::{
    Arranged, Arrangement, Computed, Derived, Layout, Part, Problem, Smoother, StateGraph, Surface,
};
use crate::lanes::Float;
use crate::parameters::{ParameterTable, Requests};
use crate::read::Phylogeny;
use crate::text::{counted, printable, quote};

/// About how many multiplications take as long as one value of a trait.
const WORK_OF_A_VALUE: usize = 4;

#[derive(Debug)]
pub(crate) struct TrackProblem {
    name: String,
    pub(crate) model: TrackModel,
    pub(crate) conditions: Conditions,
    pub(crate) parameters: ParameterTable,
    sizes: Sizes,
    packed: Packed<f64>,
    motionless: Motionless,
    /// The names of the populations, if particles switch between them.
    states: Vec<String>,
}

impl TrackProblem {
    /// The problem to infer parameters from. Data that would mislead are set aside or refused.
    pub(crate) fn screened(
        conditions: Conditions,
        context: &Context<'_>,
        requests: &Requests,
    ) -> Result<Self> {
        let populations = context.populations[0];
        let pose = |conditions, populations| Self::new(conditions, populations, context, requests);
        let mut problem = pose(conditions, populations)?;
        if problem.conditions.have_a_still_axis() {
            // Models that are compared must see the same tracks, so the largest mixture decides.
            let (conditions, motionless) = match context.populations.iter().max() {
                Some(&most) if most > populations => {
                    pose(problem.conditions.clone(), most)?.without_motionless()?
                }
                _ => problem.without_motionless()?,
            };
            if motionless.set_aside + motionless.rounded > 0 {
                motionless.remarks().for_each(|remark| context.note(remark));
                problem = Self { motionless, ..pose(conditions, populations)? };
            }
        }
        if problem.parameters.has_free() {
            problem.check_centres()?;
        }
        Ok(problem)
    }

    /// The problem of the data as they are.
    pub(crate) fn new(
        conditions: Conditions,
        populations: u8,
        context: &Context<'_>,
        requests: &Requests,
    ) -> Result<Self> {
        let mut model = track_model(populations, context, &conditions)?;
        let sizes = Sizes::of(conditions.tracks(), conditions.axes.len());
        let labels: Vec<&str> = conditions.all.iter().map(|condition| condition.label.as_str()).collect();
        let requests = requests.with_ties(&context.tie, &labels)?;
        let declared = specification::declare(&model, &conditions, &sizes);
        let mut parameters = ParameterTable::new(declared, &conditions.axes, &requests)?;
        // Populations that are alike but for their names would swap them, unless they are in order.
        for condition in 0..conditions.all.len() {
            let first = |population| model.curve(condition, population, 0).start;
            (1..populations.into()).for_each(|next| parameters.keep_above(first(next), first(next - 1)));
        }
        // One likelihood can afford what a search cannot, and estimates need less than the likelihood itself.
        if model.switches() && context.history.is_none() && !parameters.has_free() {
            model.history = switching::longest_history(populations);
        }
        switching::bound_chances(&model, &mut parameters)?;
        let mut packed = pack(&model, &conditions, &sizes)?;
        packed.conversions = ties::conversions(&model, &conditions, &mut parameters)?;
        let (name, motionless) = (context.model_name().into(), Motionless::default());
        let states = (1..=populations).filter(|_| model.switches()).map(|own| own.to_string()).collect();
        let mut problem = Self { name, model, conditions, parameters, sizes, packed, motionless, states };
        problem.name_common_values();
        Ok(problem)
    }

    fn of_condition(&self, index: usize) -> Option<Part> {
        let (model, condition) = (TrackModel { conditions: 1, ..self.model }, &self.conditions.all[index]);
        let indices = Vec::from_iter(index * model.values()..(index + 1) * model.values());
        let (conditions, sizes) = (self.conditions.only(condition, &condition.tracks), self.sizes.clone());
        let declared = specification::declare(&model, &conditions, &sizes);
        let parameters = self.parameters.part(&indices, declared, &conditions.axes)?;
        let (name, states, motionless) = (self.name.clone(), self.states.clone(), Motionless::default());
        let packed = pack(&model, &conditions, &sizes).ok()?;
        let problem = Self { name, model, conditions, parameters, sizes, packed, motionless, states };
        Some(Part { problem: Box::new(problem), indices })
    }

    /// The MSD that the camera records of one population at the core's `values`, summed over the axes. It
    /// leaves out the spots' own errors.
    pub(crate) fn recorded_msd(
        &self,
        values: &[f64],
        [condition, population]: [usize; 2],
        lag: usize,
    ) -> f64 {
        let (values, exposure) = (&*self.in_own_frames(values), self.packed.exposures[condition]);
        let of_axis = |axis: usize| {
            let drift = match self.model.has_stationary_positions() {
                true => 0.0,
                false => self.model.mean(condition).of_column(values, axis) * lag as f64,
            };
            let place = [condition, population, axis];
            self.model.with_recorded(&|index| values[index], exposure, place, |own| own.msd(lag))
                + drift * drift
        };
        (0..self.conditions.axes.len()).map(of_axis).sum()
    }

    /// Each population's share of the time at the core's `values`, where particles switch.
    pub(crate) fn occupancies(&self, values: &[f64], condition: usize) -> Vec<f64> {
        self.model.occupancies(&self.in_own_frames(values), condition)[..self.states.len()].to_vec()
    }

    /// About the number of multiplications in one likelihood.
    fn work(&self) -> usize {
        self.packed.work(&self.model)
    }

    fn has_plain_curve(&self) -> bool {
        matches!(self.model.curve, CurveKind::PowerLaw | CurveKind::Brownian)
    }
}

fn pack(model: &TrackModel, conditions: &Conditions, sizes: &Sizes) -> Result<Packed<f64>> {
    let origins = if model.has_mean { sizes.centres.clone() } else { vec![0.0; conditions.axes.len()] };
    Packed::new(model, conditions, model.has_stationary_positions().then_some(&origins))
}

impl<T: Float> Computed<T> for TrackProblem {
    fn arrangement(&self) -> Result<Arranged<T>> {
        if let Some(empty) = self.packed.sources.iter().position(Vec::is_empty) {
            return Err(Error::input(
                format_args!("no track of {} has two points", quote(&self.conditions.all[empty].label)),
                "Link the spots into tracks, or name the right column with <<particle>>.",
            ));
        }
        T::check_sizes("a step", &[self.sizes.step], self.cells())?;
        Ok(Box::new((self.model, self.packed.cast::<T>())))
    }

    fn smoother(&self) -> Result<Box<dyn Smoother<T> + '_>> {
        Ok(if self.model.switches() { Box::new(self) } else { Box::new(TrackSmoother::new(self)) })
    }
}

impl<T: Float> Arrangement<T> for (TrackModel, Packed<T>) {
    fn model(&self) -> Model<'_, T> {
        Model::Tracks(self.0, self.1.data())
    }

    fn forget_data(&mut self) {
        self.1 = Packed::empty(self.0.axes.into());
    }
}

impl Problem for TrackProblem {
    fn name(&self) -> String {
        match self.model.populations {
            1 => self.name.clone(),
            populations if self.model.switches() => format!("{} x{populations} switching", self.name),
            populations => format!("{} x{populations}", self.name),
        }
    }

    fn title(&self) -> String {
        let tracks = counted(self.conditions.tracks().count(), "track");
        let points: usize = self.conditions.tracks().map(|track| track.frames.len()).sum();
        let aside = match self.motionless.set_aside {
            0 => String::new(),
            count => format!("; {} set aside", counted(count, "motionless track")),
        };
        let (name, axes) = (self.name(), printable(&self.columns().join(", ")));
        let mut exposures = Vec::from_iter(self.packed.exposures.iter().map(f64::to_string));
        exposures.truncate(self.packed.data().exposures.len().max(1));
        format!(
            "{name} for {tracks} with {points} points in {axes}, exposure {}{aside}",
            exposures.join(", ")
        )
    }

    fn parameters(&self) -> &ParameterTable {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut ParameterTable {
        &mut self.parameters
    }

    fn columns(&self) -> &[String] {
        &self.conditions.axes
    }

    fn states(&self) -> &[String] {
        &self.states
    }

    fn cells(&self) -> usize {
        let lost = usize::from(!self.model.has_stationary_positions());
        self.conditions.tracks().map(|track| track.frames.len() - lost).sum::<usize>() * self.columns().len()
    }

    fn derived(&self) -> Vec<Derived> {
        if self.model.switches() {
            return self.kinetics().into_iter().chain(self.physical()).collect();
        }
        let unweighted = vec![None; self.conditions.all.len()];
        self.fractions(&unweighted, &[]).into_iter().chain(self.physical()).collect()
    }

    fn derived_near(&self, points: &[f64]) -> Result<Vec<Derived>> {
        if self.model.populations == 1 || self.model.switches() {
            return Ok(self.derived());
        }
        let weights = (0..self.conditions.all.len()).map(|condition| self.weights(points, condition));
        let fractions = self.fractions(&weights.collect::<Result<Vec<_>>>()?, points);
        Ok(fractions.into_iter().chain(self.physical()).collect())
    }

    fn parts(&self) -> Option<Vec<Part>> {
        let count = self.conditions.all.len();
        (count > 1 && self.packed.conversions.is_empty())
            .then(|| (0..count).map(|index| self.of_condition(index)).collect())?
    }

    fn traps_chains(&self) -> bool {
        self.model.populations > 1 || !self.has_plain_curve()
    }

    /// A bead that is held back within a frame looks much like one that always was.
    fn may_hide_modes(&self) -> bool {
        self.model.curve == CurveKind::DiscreteRouse || self.surface().has_few_data()
    }

    fn surface(&self) -> Surface {
        let plain = self.has_plain_curve();
        // Two states that switch can trade their frames one by one, so they have no maxima far apart.
        let mixed = self.model.populations > if self.model.switches() { 2 } else { 1 };
        let work = self.cells() + self.work() / WORK_OF_A_VALUE;
        // A sweep of each state's `gamma` would take several times as long as all restarts.
        Surface { work, scales_compete: mixed && !self.model.switches() || !plain, multimodal: mixed }
    }

    fn graph(&self) -> StateGraph {
        let (mut frames, mut observed) = (Phylogeny::default(), Vec::new());
        let (is_character, columns) = (self.model.switches(), self.columns());
        let columns = if is_character { &self.states } else { columns };
        for (condition, track) in self.conditions.tracks_by_condition() {
            let prefix =
                if self.model.conditions > 1 { format!("{}/", condition.label) } else { String::new() };
            for frame in track.frames[0]..=track.frames[track.frames.len() - 1] {
                let follows = frame > track.frames[0];
                frames.parents.push(frames.names.len() as u32 - u32::from(follows));
                frames.lengths.push(follows.into());
                frames.names.push(format!("{prefix}{}@{frame}", track.id));
                observed.extend(columns.iter().map(|_| track.frames.binary_search(&frame).is_ok()));
            }
        }
        let work = self.work() * usize::from(self.model.populations) + 20 * observed.len();
        StateGraph { work, is_character, ..StateGraph::new(frames.into(), Layout::Tracks, observed) }
    }
}
