//! Particle tracks, with their model.

pub(crate) mod empirical;
mod family;
mod findings;
mod fractions;
mod motionless;
mod occupancy;
mod packed;
mod physical;
mod rounding;
mod simulation;
mod smoothing;
mod specification;
mod suitability;

use empirical::Sizes;
pub(crate) use family::Tracks;
pub use findings::{Findings, Heterogeneity};
pub(crate) use motionless::Motionless;
pub(crate) use packed::{LONGEST_FILLED, Packed};
use rootward_core::model::Model;
use rootward_core::model::tracks::{CurveKind, TrackModel};
use smoothing::TrackSmoother;
pub(crate) use specification::track_model;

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
    pub(crate) exposure: f64,
    pub(crate) parameters: ParameterTable,
    sizes: Sizes,
    packed: Packed<f64>,
    motionless: Motionless,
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
        problem.check_ties()?;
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
        let exposure = conditions.exposure.ok_or_else(|| {
            Error::input(
                "tracks need <<exposure>>, the fraction of a frame for which the camera was exposed",
                "Give 1 for continuous light, or 0 for a short flash. It has no default, since blur that is left out makes Brownian motion look superdiffusive.",
            )
        })?;
        let model = track_model(populations, context, &conditions)?;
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
        let packed = pack(&model, &conditions, exposure, &sizes)?;
        let (name, motionless) = (context.model_name().into(), Motionless::default());
        Ok(Self { name, model, conditions, exposure, parameters, sizes, packed, motionless })
    }

    fn of_condition(&self, index: usize) -> Option<Part> {
        let (model, condition) = (TrackModel { conditions: 1, ..self.model }, &self.conditions.all[index]);
        let indices = Vec::from_iter(index * model.values()..(index + 1) * model.values());
        let (conditions, sizes) = (self.conditions.only(condition, &condition.tracks), self.sizes.clone());
        let declared = specification::declare(&model, &conditions, &sizes);
        let parameters = self.parameters.part(&indices, declared, &conditions.axes)?;
        let (name, exposure, motionless) = (self.name.clone(), self.exposure, Motionless::default());
        let packed = pack(&model, &conditions, exposure, &sizes).ok()?;
        let problem = Self { name, model, conditions, exposure, parameters, sizes, packed, motionless };
        Some(Part { problem: Box::new(problem), indices })
    }

    /// The MSD that the camera records of one population at the core's `values`, summed over the axes.
    pub(crate) fn recorded_msd(
        &self,
        values: &[f64],
        [condition, population]: [usize; 2],
        lag: usize,
    ) -> f64 {
        let of_axis = |axis: usize| {
            let drift = match self.model.has_stationary_positions() {
                true => 0.0,
                false => self.model.mean(condition).of_column(values, axis) * lag as f64,
            };
            let place = [condition, population, axis];
            self.model.with_recorded(&|index| values[index], self.exposure, place, |own| own.msd(lag))
                + drift * drift
        };
        (0..self.conditions.axes.len()).map(of_axis).sum()
    }

    fn has_plain_curve(&self) -> bool {
        matches!(self.model.curve, CurveKind::PowerLaw | CurveKind::Brownian)
    }
}

fn pack(model: &TrackModel, conditions: &Conditions, exposure: f64, sizes: &Sizes) -> Result<Packed<f64>> {
    let origins = if model.has_mean { sizes.centres.clone() } else { vec![0.0; conditions.axes.len()] };
    Packed::new(conditions, exposure, model.has_stationary_positions().then_some(&origins))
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
        Ok(Box::new(TrackSmoother::new(self)))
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
        format!("{name} for {tracks} with {points} points in {axes}, exposure {}{aside}", self.exposure)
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

    fn cells(&self) -> usize {
        let lost = usize::from(!self.model.has_stationary_positions());
        self.conditions.tracks().map(|track| track.frames.len() - lost).sum::<usize>() * self.columns().len()
    }

    fn derived(&self) -> Vec<Derived> {
        let unweighted = vec![None; self.conditions.all.len()];
        self.fractions(&unweighted, &[]).into_iter().chain(self.physical()).collect()
    }

    fn derived_near(&self, points: &[f64]) -> Result<Vec<Derived>> {
        if self.model.populations == 1 {
            return Ok(self.derived());
        }
        let weights = (0..self.conditions.all.len()).map(|condition| self.weights(points, condition));
        let fractions = self.fractions(&weights.collect::<Result<Vec<_>>>()?, points);
        Ok(fractions.into_iter().chain(self.physical()).collect())
    }

    fn parts(&self) -> Option<Vec<Part>> {
        let count = self.conditions.all.len();
        (count > 1).then(|| (0..count).map(|index| self.of_condition(index)).collect())?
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
        let (mixed, work) = (self.model.populations > 1, self.cells() + self.packed.work() / WORK_OF_A_VALUE);
        Surface { work, scales_compete: mixed || !plain, multimodal: mixed }
    }

    fn graph(&self) -> StateGraph {
        let (mut frames, mut observed) = (Phylogeny::default(), Vec::new());
        for (condition, track) in self.conditions.tracks_by_condition() {
            let prefix =
                if self.model.conditions > 1 { format!("{}/", condition.label) } else { String::new() };
            for frame in track.frames[0]..=track.frames[track.frames.len() - 1] {
                let follows = frame > track.frames[0];
                frames.parents.push(frames.names.len() as u32 - u32::from(follows));
                frames.lengths.push(follows.into());
                frames.names.push(format!("{prefix}{}@{frame}", track.id));
                observed.extend(self.columns().iter().map(|_| track.frames.binary_search(&frame).is_ok()));
            }
        }
        let work = self.packed.work() * usize::from(self.model.populations) + 20 * observed.len();
        StateGraph { work, ..StateGraph::new(frames.into(), Layout::Tracks, observed) }
    }
}
