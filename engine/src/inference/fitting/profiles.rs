//! The ends of the profile of each parameter, and of each quantity derived from them.

use rootward_core::Arena;
use rootward_core::infer::{Candidate, Chart, End, Function, Maximum, ProfileQuery, Profiler, Target};
use rootward_core::math::Real;

use super::eliminated::{Elimination, horizon};
use super::objective::Objective;
use super::reach::Reach;
use super::search::optimiser;
use super::singularity::NORMAL_CUT;
use super::student::student_cut;
use crate::error::Result;
use crate::families::{Derived, Precision, Problem, widen};
use crate::lanes::Float;
use crate::parameters::Space;

/// How often ends are sought again from the points of other ends.
const MOST_REVISIONS: usize = 3;
/// The penalty on a maximised parameter costs less than 0.0001 within this share of the horizon.
const UNPENALISED: f64 = 0.01;

/// What a profile is of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Subject {
    Parameter(usize),
    Derived(usize),
}

/// One end of an interval, and where its profile stopped.
pub(super) struct Endpoint<T> {
    pub(super) end: End<T>,
    point: Vec<T>,
    pub(super) values: Vec<f64>,
    /// NaN until it is measured.
    log_likelihood: T,
}

/// One end of each subject's interval after another.
pub(super) type Ends<T> = Vec<Endpoint<T>>;

/// What the search has found, from which the profiles start.
pub(super) struct SearchResult<'a, T: Precision> {
    pub(super) chart: Chart<'a, T>,
    pub(super) maximum: &'a Maximum<'a, T>,
    /// Its other high points.
    pub(super) candidates: &'a [Candidate<'a, T>],
}

/// The profile likelihoods of the parameters and of the derived quantities.
pub(super) struct Profiles<'a, T: Precision> {
    pub(super) problem: &'a dyn Problem,
    pub(super) objective: &'a Objective<'a, T>,
    pub(super) derived: Vec<Derived>,
    pub(super) subjects: Vec<Subject>,
    /// The parameters whose every value fits as well.
    pub(super) confounded: Vec<usize>,
}

impl<'a, T: Precision> Profiles<'a, T> {
    pub(super) fn new(problem: &'a dyn Problem, space: &Space<T>, objective: &'a Objective<'a, T>) -> Self {
        let (derived, confounded) =
            (problem.all_derived(&[]).expect("it needs no data"), problem.confounded().all);
        let maximised = objective.indices.iter().copied().filter(|_| objective.how == Elimination::Maximise);
        let free = space.free.iter().map(|free| free.index);
        let told = free.chain(maximised).filter(|index| !confounded.contains(index));
        let mut subjects: Vec<_> = told.map(Subject::Parameter).collect();
        for (place, derived) in derived.iter().enumerate() {
            if !derived.parameter.is_some_and(|index| subjects.contains(&Subject::Parameter(index))) {
                subjects.push(Subject::Derived(place));
            }
        }
        Self { problem, objective, derived, subjects, confounded }
    }

    /// Takes the derived quantities as they are near the core's `values`.
    pub(super) fn move_to(&mut self, values: &[T]) -> Result<()> {
        self.derived = self.problem.all_derived(&widen(values))?;
        Ok(())
    }

    /// Every end; or else the points, higher than the maximum, that were found on the way.
    pub(super) fn profile(
        &self,
        found: &SearchResult<'_, T>,
    ) -> Result<std::result::Result<Ends<T>, Vec<Vec<T>>>> {
        let tasks = (0..2 * self.subjects.len()).collect();
        let ends =
            self.objective.map(found.chart, tasks, |task, likelihood| self.reach(task, found, likelihood));
        let mut ends: Ends<T> = ends.into_iter().collect::<Result<_>>()?;
        let higher = |ends: &Ends<T>| {
            Vec::from_iter(ends.iter().filter(|own| own.end == End::Higher).map(|own| own.point.clone()))
        };
        for _ in 0..MOST_REVISIONS {
            self.measure(&mut ends);
            let passed =
                (0..ends.len()).filter_map(|task| Some((task, self.passed_by(task, &ends, found.maximum)?)));
            let passed = Vec::from_iter(passed);
            if passed.is_empty() || !higher(&ends).is_empty() {
                break;
            }
            let revised = self.objective.map(found.chart, passed, |(task, other), likelihood| {
                let candidates =
                    &[Candidate { point: &other.point, log_likelihood: other.log_likelihood, held: None }];
                Ok((task, self.reach(task, &SearchResult { candidates, ..*found }, likelihood)?))
            });
            for (task, new) in revised.into_iter().collect::<Result<Vec<_>>>()? {
                if !matches!((ends[task].end, new.end), (End::At(old), End::At(end)) if (end < old) == (task % 2 == 1))
                {
                    ends[task] = new;
                }
            }
        }
        let higher = higher(&ends);
        Ok(if higher.is_empty() { Ok(ends) } else { Err(higher) })
    }

    /// Gives the `ends` their log-likelihoods, together so that they share lanes.
    fn measure(&self, ends: &mut Ends<T>) {
        let new = Vec::from_iter(ends.iter_mut().filter(|own| own.log_likelihood.is_nan()));
        let points = Vec::from_iter(new.iter().flat_map(|own| &own.values).map(|&value| T::from_f64(value)));
        let mut heights = vec![T::zero(); new.len()];
        self.objective.evaluator().log_densities(&points, &mut heights);
        new.into_iter().zip(heights).for_each(|(own, height)| own.log_likelihood = height);
    }

    /// Every profile stops within the region that the data allow, so its point belongs in all intervals.
    /// This is the one that lies furthest beyond the end with the number `task`, on a branch which that has missed.
    fn passed_by<'e>(
        &self,
        task: usize,
        ends: &'e Ends<T>,
        maximum: &Maximum<'_, T>,
    ) -> Option<&'e Endpoint<T>> {
        let End::At(end) = ends[task].end else { return None };
        let (subject, sign) = (self.subjects[task / 2], if task % 2 == 1 { 1.0 } else { -1.0 });
        let width = match ends[task ^ 1].end {
            End::At(other) => (end - other).abs().to_f64(),
            _ => end.abs().to_f64(),
        };
        let allowed = ends.iter().filter(|own| {
            (maximum.log_likelihood - own.log_likelihood).to_f64() < NORMAL_CUT + Profiler::<T>::SLACK
        });
        let beyond = allowed.map(|own| (sign * (self.wide_value(subject, &own.values) - end.to_f64()), own));
        beyond
            .filter(|(excess, _)| *excess > Profiler::<T>::SLACK * width)
            .max_by(|one, other| one.0.total_cmp(&other.0))
            .map(|(_, own)| own)
    }

    /// The end with the number `task`.
    fn reach(
        &self,
        task: usize,
        found: &SearchResult<'_, T>,
        likelihood: &mut dyn Target<T>,
    ) -> Result<Endpoint<T>> {
        let SearchResult { chart, maximum, candidates } = *found;
        let (subject, upper) = (self.subjects[task / 2], task % 2 == 1);
        let mut storage = vec![T::zero(); Profiler::room(&chart, likelihood.batch())];
        let mut profiler = Profiler::new(chart, likelihood.batch(), &mut Arena::new(&mut storage))?;
        if let Subject::Parameter(index) = subject
            && let Some(regression) = self.problem.regression(index)
        {
            let bare =
                |end| Endpoint { end, point: Vec::new(), values: Vec::new(), log_likelihood: -T::INFINITY };
            let Some(cut) = student_cut(regression).map(T::from_f64) else { return Ok(bare(End::Open)) };
            if self.objective.indices.contains(&index) {
                return self.reach_maximised(index, upper, maximum.log_likelihood - cut, found).map(bare);
            }
            profiler = profiler.with_cut(cut);
        }
        let gradient = |values: &[T], derivatives: &mut [T]| {
            let add = &mut |index: usize, derivative| derivatives[index] += T::from_f64(derivative);
            match subject {
                Subject::Parameter(index) => {
                    self.problem.parameters().terms(index).for_each(|(index, weight)| add(index, weight))
                }
                Subject::Derived(place) => self.derived[place].differentiate(&widen(values), add),
            }
        };
        let has_gradient = !matches!(subject, Subject::Derived(place) if !self.derived[place].has_gradient());
        let query = ProfileQuery {
            function: Function {
                value: &|values| T::from_f64(self.value(subject, values)),
                gradient: has_gradient.then_some(&gradient),
            },
            upper,
            bound: T::from_f64(self.bound(task)),
            size: T::from_f64(self.range(subject).1),
        };
        let (mut end, mut values) =
            (profiler.end(likelihood, maximum, candidates, query), profiler.values().to_vec());
        // A mean that has gone beyond the horizon, or has just come back from there, ends no profile.
        if let Some(reach) = self.objective.maximised_reach(&mut values)
            && let End::At(value) = end
        {
            let gap = (value.to_f64() - self.bound(task)).abs() / self.range(subject).1;
            if reach.max(1.0 / gap) > held::<T>() {
                end = End::Open;
            }
        }
        Ok(Endpoint { end, point: profiler.point().to_vec(), values: widen(&values), log_likelihood: T::NAN })
    }

    /// An end of a parameter that is maximised out. Given all others its profile is a parabola, so the
    /// end is the furthest that any of those reaches above `level`.
    fn reach_maximised(
        &self,
        index: usize,
        upper: bool,
        level: T,
        found: &SearchResult<'_, T>,
    ) -> Result<End<T>> {
        let SearchResult { chart, maximum, candidates } = *found;
        let unit = self.range(Subject::Parameter(index)).1 * if upper { 1.0 } else { -1.0 };
        let (likelihood, furthest) = (self.objective.eliminated(), f64::NEG_INFINITY);
        let mut reach = Reach {
            likelihood,
            weights: self.weights(index, unit),
            level,
            furthest,
            terms: self
                .problem
                .parameters()
                .terms(index)
                .map(|(index, weight)| (index, T::from_f64(weight / unit)))
                .collect(),
        };
        let mut storage = Vec::new();
        let mut optimiser = optimiser(chart, 1, &mut storage)?;
        let others = candidates.iter().filter(|own| own.log_likelihood > level).map(|own| own.point);
        others.chain([maximum.point()]).for_each(|point| optimiser.climb_from(&mut reach, point));
        Ok(if reach.furthest > held::<T>() { End::Open } else { End::At(T::from_f64(reach.furthest * unit)) })
    }

    /// The furthest that the end with the number `task` could be.
    fn bound(&self, task: usize) -> f64 {
        <[f64; 2]>::from(self.range(self.subjects[task / 2]).0)[task % 2]
    }

    /// The weight of each eliminated value in the parameter at `index`, in this `unit`.
    pub(super) fn weights(&self, index: usize, unit: f64) -> Vec<T> {
        let weight = |&own: &usize| {
            let terms = self.problem.parameters().terms(index).filter(|term| term.0 == own);
            T::from_f64(terms.map(|(_, weight)| weight / unit).sum())
        };
        self.objective.indices.iter().map(weight).collect()
    }

    fn wide_value(&self, subject: Subject, values: &[f64]) -> f64 {
        match subject {
            Subject::Parameter(_) => self.value(subject, values),
            Subject::Derived(place) => self.derived[place].source(values),
        }
    }

    pub(super) fn value(&self, subject: Subject, values: &[impl Float]) -> f64 {
        match subject {
            Subject::Parameter(index) => {
                let terms = self.problem.parameters().terms(index);
                terms.map(|(index, weight)| weight * values[index].to_f64()).sum()
            }
            Subject::Derived(place) => self.derived[place].source(&widen(values)),
        }
    }

    pub(super) fn range(&self, subject: Subject) -> ((f64, f64), f64) {
        match subject {
            Subject::Parameter(index) => {
                let table = self.problem.parameters();
                let size = table.terms(index).map(|(index, weight)| weight.abs() * table.size(index)).sum();
                (table.estimated_bounds(index), size)
            }
            Subject::Derived(place) => (self.derived[place].bounds, self.derived[place].size),
        }
    }
}

/// The typical sizes beyond which it is the penalty on a maximised parameter that ends a profile.
fn held<T: Real>() -> f64 {
    UNPENALISED * horizon::<T>().to_f64()
}
