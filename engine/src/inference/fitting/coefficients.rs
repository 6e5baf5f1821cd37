//! Generalised least squares at the maximum: the coefficients of the mean, given all other parameters.

use rootward_core::math::Real;
use rootward_core::math::slices::{Square, add_scaled, dot};
use rootward_core::model::Quantity;

use super::eliminated::{Eliminated, Elimination, horizon};
use super::objective::Objective;
use crate::families::{Precision, Problem, widen};

/// Their covariance costs the cube of their number.
const MOST_COEFFICIENTS: usize = 2000;
/// A pivot of fewer roundings than this has lost digits to predictors that are nearly collinear.
const SOUND_PIVOT: f64 = 1e8;
/// An error of this share of the horizon is that of its penalty, and not of the data.
const UNSEEN: f64 = 0.3;

/// Those of one trait, in the user's units.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coefficients {
    pub(crate) column: usize,
    /// Among the problem's parameters.
    pub(crate) indices: Vec<usize>,
    pub(crate) estimates: Vec<f64>,
    pub(crate) covariance: Vec<Vec<f64>>,
    /// The residual sum of squares, in the metric of the fitted covariance, where that is had at no cost.
    pub(crate) residual_sum: Option<f64>,
}

/// Those of each trait, at the core's `values`. An intercept that the data do not see is left out.
pub(super) fn coefficients<T: Precision>(
    problem: &dyn Problem,
    objective: &Objective<'_, T>,
    values: &[T],
) -> Vec<Coefficients> {
    let Some(observed) = problem.observed().filter(|_| problem.diffusion().is_none()) else {
        return Vec::new();
    };
    let (table, confounded) = (problem.parameters(), problem.confounded());
    let mut all = table.coefficients();
    all.retain(|(index, _)| !confounded.redundant.contains(index));
    if !(1..=MOST_COEFFICIENTS).contains(&all.len()) {
        return Vec::new();
    }
    // Of two that the data cannot tell apart, either may be the one that has no effect, so they move together.
    let moved = |&(index, column): &(usize, usize)| {
        let follows = |other: &usize| confounded.all.contains(&index) && confounded.redundant.contains(other);
        table.sharing(index).into_iter().chain(table.of_column(column).filter(follows)).collect()
    };
    let mut quadratic = Eliminated {
        indices: all.iter().map(moved).collect(),
        sizes: all.iter().map(|&(index, _)| T::from_f64(table.size(index))).collect(),
        how: if problem.is_guided() { Elimination::Integrate } else { Elimination::Maximise },
        ..objective.eliminated()
    };
    let mut peak = values.to_vec();
    let axes = match problem.is_guided() {
        true => quadratic.local_axes(values),
        false => quadratic.by_gradients(&mut peak).unwrap_or_else(|| quadratic.estimate(&mut peak).1),
    };
    let axes = Vec::from_iter(axes.iter().map(|axis| widen(axis)));
    let has_scale = !problem.is_guided() && observed.columns.len() == 1 && observed.errors.is_empty();
    let residual_sum = problem.regression(all[0].0).filter(|_| has_scale && !observed.predictors.is_empty());
    let residual_sum = residual_sum.map(|counts| {
        // Twice the covariance halves the sum, and costs ln 2 / 2 for each value.
        let is_variance = |index| matches!(table.quantity(index), Quantity::Rate | Quantity::Variance);
        let doubled =
            peak.iter().enumerate().map(|(index, &own)| if is_variance(index) { own + own } else { own });
        let mut heights = [T::NAN; 2];
        quadratic
            .likelihood
            .log_densities(&Vec::from_iter(peak.iter().copied().chain(doubled)), &mut heights);
        4.0 * (heights[1] - heights[0]).to_f64() + 2.0 * counts.values as f64 * std::f64::consts::LN_2
    });

    let along_axes = |index: usize| {
        let place = |(own, weight)| Some((all.iter().position(|&(other, _)| other == own)?, weight));
        let terms = Vec::from_iter(table.terms(index).filter_map(place));
        Vec::from_iter(
            axes.iter().map(|axis| terms.iter().map(|&(place, weight)| weight * axis[place]).sum::<f64>()),
        )
    };
    let is_seen = |&place: &usize| {
        let variance: f64 = axes.iter().map(|axis| axis[place] * axis[place]).sum();
        let index = all[place].0;
        variance.sqrt() < UNSEEN * horizon::<T>().to_f64() * table.size(index)
            && !confounded.all.contains(&index)
    };
    let of_column = |column: usize| {
        let (seen, unseen): (Vec<_>, Vec<_>) =
            (0..all.len()).filter(|&place| all[place].1 == column).partition(is_seen);
        // Tests of terms need every slope.
        let is_whole =
            unseen.iter().all(|&place| !matches!(table.quantity(all[place].0), Quantity::Slope { .. }));
        let indices = Vec::from_iter(seen.into_iter().filter(|_| is_whole).map(|place| all[place].0));
        let shown = |&index: &usize| {
            table.origin(index)
                + table.terms(index).map(|(own, weight)| weight * peak[own].to_f64()).sum::<f64>()
        };
        let rows = Vec::from_iter(indices.iter().map(|&index| along_axes(index)));
        let covariance = rows.iter().map(|one| rows.iter().map(|other| dot(one, other)).collect()).collect();
        Coefficients {
            column,
            estimates: indices.iter().map(shown).collect(),
            indices,
            covariance,
            residual_sum,
        }
    };
    (0..observed.columns.len()).map(of_column).filter(|own| !own.indices.is_empty()).collect()
}

impl<T: Real> Eliminated<'_, T> {
    /// The axes that [`estimate`](Self::estimate) gives, from one gradient for each where that takes a
    /// likelihood for each pair.
    fn by_gradients(&mut self, values: &mut [T]) -> Option<Vec<Vec<T>>> {
        self.has_gradient.then_some(())?;
        let mut axes = self.typical_axes();
        if !self.newton_step(values, &mut axes)? {
            self.newton_step(values, &mut axes)?;
        }
        Some(axes)
    }

    /// Moves `values` to the peak, and makes `axes` those of the covariance. Returns whether they have all their digits.
    fn newton_step(&mut self, values: &mut [T], axes: &mut [Vec<T>]) -> Option<bool> {
        let (count, width, mut points) = (axes.len(), values.len(), values.repeat(axes.len() + 1));
        points.chunks_mut(width).zip(&*axes).for_each(|(point, axis)| self.displace(point, axis));
        let mut gradients = vec![T::zero(); points.len()];
        self.likelihood.gradients(&points, &mut gradients, &mut vec![T::zero(); count + 1])?;
        let in_axes = |gradient: &[T]| {
            let shared =
                |indices: &Vec<usize>| indices.iter().fold(T::zero(), |sum, &own| sum + gradient[own]);
            let own = Vec::from_iter(self.indices.iter().map(shared));
            Vec::from_iter(axes.iter().map(|axis| dot(axis, &own)))
        };
        let mut slopes = Vec::from_iter(gradients.chunks(width).map(in_axes));
        let mut slope = slopes.pop()?;
        let penalised = |axis: &Vec<T>| {
            Vec::from_iter(axis.iter().zip(&self.sizes).map(|(&own, &size)| own / (size * horizon())))
        };
        let (penalties, mut storage) =
            (Vec::from_iter(axes.iter().map(penalised)), vec![T::zero(); count * count]);
        let mut curvature = Square::new(&mut storage, count);
        for (i, j) in (0..count).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let fall = T::of(0.5) * ((slope[i] - slopes[j][i]) + (slope[j] - slopes[i][j]));
            curvature.set(i, j, fall + dot(&penalties[i], &penalties[j]));
        }
        let diagonal = Vec::from_iter((0..count).map(|i| curvature.get(i, i)));
        curvature.cholesky();
        let pivots = || (0..count).map(|i| curvature.get(i, i) * curvature.get(i, i) / diagonal[i]);
        pivots().all(|pivot| pivot > T::zero()).then_some(())?;
        curvature.solve_lower(&mut slope);
        for coordinate in 0..count {
            let mut across = Vec::from_iter(axes.iter().map(|axis| axis[coordinate]));
            curvature.solve_lower(&mut across);
            axes.iter_mut().zip(across).for_each(|(axis, value)| axis[coordinate] = value);
        }
        let mut step = vec![T::zero(); count];
        axes.iter().zip(slope).for_each(|(axis, length)| add_scaled(&mut step, length, axis));
        self.displace(values, &step);
        Some(pivots().all(|pivot| pivot > T::of(SOUND_PIVOT) * T::EPSILON))
    }
}
