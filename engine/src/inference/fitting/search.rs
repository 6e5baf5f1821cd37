//! The search for the highest maximum, whose climbs share threads and lanes.

use rootward_core::Arena;
use rootward_core::infer::{Candidate, Chart, Optimiser, Search, Target};
use rootward_core::model::Quantity;

use super::objective::Objective;
use crate::error::Result;
use crate::families::{Precision, Problem, Surface};
use crate::parameters::{ParameterTable, Space};

/// With this many parameters, one climb costs as much as a whole search with few.
const COSTLY: usize = 40;
/// A multimodal likelihood always gets so many restarts.
const FEWEST_RESTARTS: u32 = 2;
/// Restarts are made until parameters squared, times values, times restarts, reach this.
const RESTART_BUDGET: usize = 60_000;
/// Beyond so many, further starts seldom find anything new.
const MOST_RESTARTS: u32 = 12;
/// Where restarts are dear, no more are made if so many have all ended at one height.
const TELLING_RESTARTS: u32 = 6;
/// How often sweeps may find a higher maximum, and begin again from there.
const MOST_ROUNDS: usize = 3;
/// Climbs to one maximum end nearer than this in every coordinate, whose spread is 1.
const SAME_PLACE: f64 = 0.01;

/// An owned [`Candidate`].
pub(super) struct Place<T> {
    pub(super) point: Vec<T>,
    pub(super) log_likelihood: T,
    pub(super) held: Option<usize>,
}

impl<T: Copy> Place<T> {
    pub(super) fn candidate(&self) -> Candidate<'_, T> {
        Candidate { point: &self.point, log_likelihood: self.log_likelihood, held: self.held }
    }
}

/// A part of the search that depends on no other.
enum Task {
    Start(u32),
    /// From the maximum of a nested model, which keeps a model from fitting worse than that does.
    Nested(ParameterTable),
    /// Of a coordinate, outward or inward.
    Sweep(usize, bool),
}

/// A search on one chart, and the places where its climbs have ended.
pub(super) struct Searcher<'a, T: Precision> {
    objective: &'a Objective<'a, T>,
    chart: Chart<'a, T>,
    batch: usize,
    pub(super) best: Optimiser<'a, T>,
    pub(super) seen: Vec<Place<T>>,
}

impl<'a, T: Precision> Searcher<'a, T> {
    pub(super) fn new(
        objective: &'a Objective<'a, T>,
        chart: Chart<'a, T>,
        batch: usize,
        storage: &'a mut Vec<T>,
    ) -> Result<Self> {
        Ok(Self { objective, chart, batch, best: optimiser(chart, batch, storage)?, seen: Vec::new() })
    }

    /// Finds the maximum of the model of `table`. Returns false if no start had a likelihood.
    pub(super) fn search(
        &mut self,
        problem: &dyn Problem,
        surface: Surface,
        table: &ParameterTable,
        space: &Space<T>,
    ) -> Result<bool> {
        let free = space.free.len();
        // Elsewhere the sweeps go to the nested models.
        let nested = if surface.multimodal || effort(free) < 1.0 { table.nested() } else { Vec::new() };
        let (all, is_dear) = (restarts(surface, free), affordable(surface, free) == 0);
        let first = if is_dear { all.min(TELLING_RESTARTS) } else { all };
        self.run(nested.into_iter().map(Task::Nested).rev().chain((0..=first).map(Task::Start)).collect())?;
        let top = self.best.maximum().log_likelihood - T::of(Optimiser::<T>::SAME_HEIGHT);
        if first < all && !self.seen.iter().all(|own| own.log_likelihood > top) {
            self.run((first + 1..=all).map(Task::Start).collect())?;
        }
        let is_lost = !self.best.maximum().log_likelihood.is_finite();
        if is_lost
            && self.best.maximise(&mut *self.objective.evaluator(), Search::default(), &mut |_| {}).is_err()
        {
            return Ok(false);
        }
        for _ in 0..MOST_ROUNDS {
            let before = self.best.maximum().log_likelihood;
            self.seen.retain(|own| own.held.is_none());
            let both_ways = |coordinate| [true, false].map(|outward| Task::Sweep(coordinate, outward));
            self.run(sweeps(problem, surface, space).into_iter().flat_map(both_ways).collect())?;
            if !(self.best.maximum().converged
                && self.best.maximum().log_likelihood > before + T::of(Optimiser::<T>::SAME_HEIGHT))
            {
                break;
            }
        }
        Ok(true)
    }

    /// Climbs from each of `points`, which are higher than the maximum.
    pub(super) fn climb_from(&mut self, likelihood: &mut dyn Target<T>, points: &[Vec<T>]) {
        points.iter().for_each(|point| self.best.climb_from(likelihood, point));
        self.note_maximum();
    }

    fn note_maximum(&mut self) {
        let maximum = self.best.maximum();
        self.note(Place {
            point: maximum.point().to_vec(),
            log_likelihood: maximum.log_likelihood,
            held: None,
        });
    }

    /// Many climbs end at one maximum, which a profile need try only once.
    fn note(&mut self, place: Place<T>) {
        let is_near = |(one, other): (&T, &T)| (one.abs() - other.abs()).abs() < T::of(SAME_PLACE);
        let is_same = |own: &Place<T>| {
            own.held == place.held
                && (own.log_likelihood - place.log_likelihood).abs() < T::of(Optimiser::<T>::SAME_HEIGHT)
                && own.point.iter().zip(&place.point).all(is_near)
        };
        if !self.seen.iter().any(is_same) {
            self.seen.push(place);
        }
    }

    /// Each task begins from the same maximum, and their results are taken in order.
    fn run(&mut self, tasks: Vec<Task>) -> Result<()> {
        let (chart, batch, maximum) = (self.chart, self.batch, self.best.maximum());
        let mut storage = vec![Vec::new(); tasks.len()];
        let done = self.objective.map(
            chart,
            tasks.into_iter().zip(&mut storage).collect(),
            |(task, storage), likelihood| {
                let (mut own, mut seen) = (optimiser(chart, batch, storage)?, Vec::new());
                let report = &mut |Candidate { point, log_likelihood, held }: Candidate<'_, T>| {
                    seen.push(Place { point: point.to_vec(), log_likelihood, held });
                };
                own.adopt(maximum);
                match task {
                    Task::Start(number) => own.start(likelihood, number, report),
                    Task::Sweep(coordinate, outward) => own.sweep(likelihood, coordinate, outward, report),
                    Task::Nested(table) => {
                        climb_from_nested(&mut own, &chart, &table, likelihood)?;
                        let (point, log_likelihood) = (own.maximum().point(), own.maximum().log_likelihood);
                        report(Candidate { point, log_likelihood, held: None });
                    }
                }
                Ok((own, seen))
            },
        );
        for (own, seen) in done.into_iter().collect::<Result<Vec<_>>>()? {
            self.best.adopt(own.maximum());
            seen.into_iter().for_each(|place| self.note(place));
        }
        Ok(())
    }
}

pub(super) fn optimiser<'a, T: Precision>(
    chart: Chart<'a, T>,
    batch: usize,
    storage: &'a mut Vec<T>,
) -> Result<Optimiser<'a, T>> {
    storage.resize(Optimiser::room(&chart, batch), T::zero());
    Ok(Optimiser::new(chart, batch, &mut Arena::new(storage))?)
}

/// Lets `outer`, on its `chart`, climb from the maximum of the `nested` model.
fn climb_from_nested<T: Precision>(
    outer: &mut Optimiser<'_, T>,
    chart: &Chart<'_, T>,
    nested: &ParameterTable,
    likelihood: &mut dyn Target<T>,
) -> Result<()> {
    let (space, sizes, mut storage) = (nested.space::<T>()?, nested.sizes(), Vec::new());
    let own_chart = Chart::new(space.parameters()?, &sizes)?;
    let mut own = optimiser(own_chart, likelihood.batch(), &mut storage)?;
    // Replicates have no likelihood without noise, nor a stationary root without a pull.
    if own.maximise(likelihood, Search::default(), &mut |_| {}).is_ok() {
        for inner in nested.nested() {
            climb_from_nested(&mut own, &own_chart, &inner, likelihood)?;
        }
        outer.climb_from(likelihood, &Vec::from_iter(chart.embed(&own_chart, own.maximum().point())));
    }
    Ok(())
}

/// The free parameters that are known to have local maxima.
fn sweeps<T: Precision>(problem: &dyn Problem, surface: Surface, space: &Space<T>) -> Vec<usize> {
    let feared = |quantity| match quantity {
        Quantity::Pull
        | Quantity::Decline
        | Quantity::Fraction
        | Quantity::Power
        | Quantity::Jump
        | Quantity::Variance
        | Quantity::Share { .. } => true,
        Quantity::Rate | Quantity::Magnitude => surface.scales_compete,
        // With a handful of points, straight motion under noise fits about as well as any other.
        Quantity::Exponent => affordable(surface, space.free.len()) == MOST_RESTARTS,
        _ => false,
    };
    let swept = space.free.iter().filter(|free| feared(problem.parameters().quantity(free.index)));
    let count = (swept.clone().count() as f64 * effort(space.free.len())).round() as usize;
    swept.take(count).map(|free| free.place).collect()
}

/// The share of a whole search that is made. A climb costs about the cube of the number of parameters,
/// so the search's time levels off from where it is [`COSTLY`].
fn effort(free: usize) -> f64 {
    let ratio = COSTLY as f64 / free.max(COSTLY) as f64;
    ratio * ratio * ratio
}

/// The restarts that take no time worth noticing.
pub(super) fn affordable(surface: Surface, free: usize) -> u32 {
    (RESTART_BUDGET / (free * free * surface.work).max(1)).min(MOST_RESTARTS as usize) as u32
}

fn restarts(surface: Surface, free: usize) -> u32 {
    if !surface.multimodal {
        return affordable(surface, free);
    }
    // Here no sweep can stand in for them, so they are made even where they are dear, and twice over where they are cheap.
    let whole = MOST_RESTARTS + 2 * affordable(surface, free);
    ((f64::from(whole) * effort(free)).round() as u32).max(FEWEST_RESTARTS)
}
