//! The likelihood that a fit climbs.

use rayon::prelude::*;
use rootward_core::infer::{Chart, LaneDensity, Target};
use rootward_core::model::{Likelihood, Quantity};

use super::eliminated::{Eliminated, Elimination};
use crate::context::{Context, Observer};
use crate::error::{Error, Result};
use crate::families::Precision;
use crate::families::guiding::SmoothLikelihood;
use crate::lanes::{Evaluator, map_in_lanes};
use crate::parameters::ParameterTable;

/// Points that a thread takes at a time. It is a multiple of every lane width.
pub(crate) const SHARE: usize = 64;

#[derive(Clone, Copy)]
enum Source<'a, T: Precision> {
    Exact(&'a Likelihood<'a, T>),
    Simulated(&'a dyn SmoothLikelihood<T>),
}

/// A likelihood to maximise, on any number of threads.
pub(crate) struct Objective<'a, T: Precision> {
    likelihood: Source<'a, T>,
    context: &'a Context<'a>,
    /// The problem's parameters, less those that are redundant or eliminated.
    pub(crate) table: ParameterTable,
    /// Of those that are eliminated.
    pub(super) indices: Vec<usize>,
    pub(super) how: Elimination,
}

impl<'a, T: Precision> Objective<'a, T> {
    /// The likelihood itself, or the restricted one.
    pub(crate) fn new(
        mut table: ParameterTable,
        likelihood: &'a Likelihood<'a, T>,
        context: &'a Context<'a>,
    ) -> Self {
        let indices = if context.reml { table.set_aside_intercepts_and_slopes() } else { Vec::new() };
        Self { likelihood: Source::Exact(likelihood), context, table, indices, how: Elimination::Integrate }
    }

    /// One that has no gradient.
    pub(super) fn of(
        table: ParameterTable,
        likelihood: &'a dyn SmoothLikelihood<T>,
        context: &'a Context<'a>,
    ) -> Self {
        Self {
            likelihood: Source::Simulated(likelihood),
            context,
            table,
            indices: Vec::new(),
            how: Elimination::Maximise,
        }
    }

    /// The same, with a root and a `theta` that lie on a ridge maximised out.
    pub(super) fn to_maximise(
        mut table: ParameterTable,
        likelihood: &'a Likelihood<'a, T>,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let own = Self::new(table.clone(), likelihood, context);
        let separate = table.set_aside_separate_intercepts();
        let pulls =
            (0..table.count()).any(|index| table.quantity(index) == Quantity::Pull && table.is_free(index));
        match pulls && own.indices.iter().any(|index| separate.contains(index)) {
            true => Err(Error::input(
                "a root that is integrated out gains likelihood without end as alpha grows, so <<reml>> has no maximum",
                "Leave out <<reml>> or the option about root, or fix alpha.",
            )),
            false if context.reml => Ok(own),
            false => Ok(Self { table, indices: separate, how: Elimination::Maximise, ..own }),
        }
    }

    pub(crate) fn evaluator(&self) -> Evaluator<'a, T> {
        if self.indices.is_empty() { self.plain() } else { Box::new(self.eliminated()) }
    }

    /// At each of the `points`, which lie end to end.
    pub(crate) fn log_densities(&self, points: &[T]) -> Vec<T> {
        let of_share = |evaluator: &mut Evaluator<'a, T>, points: &[T]| {
            let mut densities = vec![T::zero(); points.len() / self.table.count()];
            evaluator.log_densities(points, &mut densities);
            densities
        };
        self.in_shares(points, of_share).concat()
    }

    /// The results of `work` on each [`SHARE`] of those points. A single one stays on this thread.
    pub(crate) fn in_shares<R: Send>(
        &self,
        points: &[T],
        work: impl Fn(&mut Evaluator<'a, T>, &[T]) -> R + Send + Sync,
    ) -> Vec<R> {
        let length = SHARE * self.table.count();
        if points.len() <= length {
            return vec![work(&mut self.evaluator(), points)];
        }
        points.par_chunks(length).map_init(|| self.evaluator(), work).collect()
    }

    /// Moves the maximised parameters among `values` to their best. Returns how many typical sizes
    /// the furthest is from the data, if there is one.
    pub(super) fn maximised_reach(&self, values: &mut [T]) -> Option<f64> {
        if self.how == Elimination::Integrate || self.indices.is_empty() {
            return None;
        }
        self.eliminated().estimate(values);
        let distance = |&index: &usize| values[index].abs().to_f64() / self.table.size(index);
        self.indices.iter().map(distance).reduce(f64::max)
    }

    fn plain(&self) -> Evaluator<'a, T> {
        let own = match self.likelihood {
            Source::Exact(likelihood) => T::evaluator(likelihood),
            Source::Simulated(likelihood) => likelihood.evaluator(),
        };
        Box::new(Cancellable(own, self.context.observer))
    }

    pub(super) fn eliminated(&self) -> Eliminated<'a, T> {
        let indices = self.indices.iter().map(|&index| self.table.sharing(index)).collect();
        let sizes = self.indices.iter().map(|&index| T::from_f64(self.table.size(index))).collect();
        let has_gradient = matches!(self.likelihood, Source::Exact(own) if own.gradient_scratch().is_some());
        Eliminated { likelihood: self.plain(), has_gradient, how: self.how, indices, sizes }
    }

    /// The results of `work` on each of `items`, in their order, where that climbs on `chart`.
    pub(super) fn map<I: Send, R: Send>(
        &self,
        chart: Chart<'_, T>,
        items: Vec<I>,
        work: impl Fn(I, &mut dyn Target<T>) -> R + Sync,
    ) -> Vec<R> {
        let progress = self.context.meter(items.len());
        let work = |item, likelihood: &mut dyn Target<T>| {
            let result = work(item, likelihood);
            // A cancelled fit fails once its climbs have ended.
            _ = progress.advance(1, None);
            result
        };
        if chart.takes_gradients() && matches!(self.likelihood, Source::Exact(_)) {
            return map_in_lanes(&|| self.evaluator(), items, work);
        }
        // Differences fill the lanes by themselves.
        items.into_par_iter().map_init(|| self.evaluator(), |own, item| work(item, &mut **own)).collect()
    }
}

/// Once the work is cancelled it has no density anywhere, which ends every climb.
struct Cancellable<'a, T>(Evaluator<'a, T>, &'a dyn Observer);

impl<T: Precision> Target<T> for Cancellable<'_, T> {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn log_density(&mut self, values: &[T]) -> T {
        if self.1.is_cancelled() { -T::INFINITY } else { self.0.log_density(values) }
    }

    fn batch(&self) -> usize {
        self.0.batch()
    }

    fn log_densities(&mut self, points: &[T], densities: &mut [T]) {
        if self.1.is_cancelled() {
            densities.fill(-T::INFINITY)
        } else {
            self.0.log_densities(points, densities)
        }
    }

    fn gradient(&mut self, values: &[T], gradient: &mut [T]) -> Option<T> {
        if self.1.is_cancelled() { None } else { self.0.gradient(values, gradient) }
    }

    fn gradients(&mut self, points: &[T], gradients: &mut [T], densities: &mut [T]) -> Option<()> {
        if self.1.is_cancelled() { None } else { self.0.gradients(points, gradients, densities) }
    }
}
