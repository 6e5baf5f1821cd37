//! A likelihood with intercepts and slopes integrated out, or maximised out.
//!
//! The log-likelihood is exactly quadratic in them, so differences of any length give its peak and
//! its curvature, for every model alike. The gradient by the other parameters is that at the peak, or
//! for the integral its mean about the peak.

use rootward_core::infer::Target;
use rootward_core::math::Real;
use rootward_core::math::slices::{Square, add_scaled, dot};

use crate::lanes::Evaluator;

/// A second difference of the log-likelihood may be off by this many roundings.
const DIFFERENCE_ROUNDINGS: f64 = 100.0;
/// A mean that is within this share of 1/√ε typical sizes leaves a digit of its squared distance from the data.
const HORIZON_SHARE: f64 = 0.3;
/// An axis of this share of 1/√ε typical sizes has a curvature that keeps only four digits.
const UNSEEN_SHARE: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Elimination {
    /// Under a flat prior, which gives the restricted likelihood.
    Integrate,
    /// Within the [`horizon`], which gives the concentrated likelihood.
    Maximise,
}

/// A likelihood that ignores the values of the parameters that it eliminates.
pub(super) struct Eliminated<'m, T> {
    pub(super) likelihood: Evaluator<'m, T>,
    pub(super) has_gradient: bool,
    pub(super) how: Elimination,
    /// For each of those, the indices of the values that move with it.
    pub(super) indices: Vec<Vec<usize>>,
    pub(super) sizes: Vec<T>,
}

/// The typical sizes beyond which a mean leaves too few digits for the data. A normal penalty of
/// this width holds a maximised parameter that the data do not see.
pub(super) fn horizon<T: Real>() -> T {
    T::of(HORIZON_SHARE) / T::EPSILON.sqrt()
}

/// The quadratic: at the offset `centre` + Σ z_k `axes`_k it is `height` - z²/2.
struct Peak<T> {
    centre: Vec<T>,
    /// One a row, and 0 after the diagonal.
    axes: Vec<Vec<T>>,
    height: T,
}

impl<T: Real> Eliminated<'_, T> {
    /// Moves the eliminated parameters among `values` to their best. Returns the log-likelihood there,
    /// and the axes of their covariance, which is the sum of the outer products of those.
    pub(super) fn estimate(&mut self, values: &mut [T]) -> (T, Vec<Vec<T>>) {
        let peak = self.peak(values);
        self.displace(values, &peak.centre);
        (peak.height, peak.axes)
    }

    /// The axes of the curvature at `values` themselves, for a log-likelihood that is not quadratic.
    pub(super) fn local_axes(&mut self, values: &[T]) -> Vec<Vec<T>> {
        let mut axes = self.typical_axes();
        // The steps are short: first of the typical sizes, and then of the standard errors.
        for share in [1.0 / 3.0, 1.0 / 8.0].map(|exponent| T::EPSILON.power(T::of(exponent))) {
            axes.iter_mut().flatten().for_each(|length| *length *= share);
            let mut peak = Peak { centre: vec![T::zero(); axes.len()], axes, height: T::NAN };
            self.refine(values, &mut peak);
            axes = peak.axes;
        }
        axes
    }

    /// One along each parameter, as long as its typical size.
    pub(super) fn typical_axes(&self) -> Vec<Vec<T>> {
        let count = self.sizes.len();
        let axis = |k: usize| (0..count).map(|i| if i == k { self.sizes[k] } else { T::zero() }).collect();
        (0..count).map(axis).collect()
    }

    pub(super) fn displace(&self, values: &mut [T], by: &[T]) {
        for (indices, &distance) in self.indices.iter().zip(by) {
            indices.iter().for_each(|&index| values[index] += distance);
        }
    }

    fn density(&self, Peak { axes, height, .. }: &Peak<T>) -> T {
        let root_of_two_pi = T::of(std::f64::consts::TAU).sqrt();
        let integrated = axes.iter().filter(|_| self.how == Elimination::Integrate).enumerate();
        integrated.fold(*height, |sum, (i, axis)| sum + (root_of_two_pi * axis[i]).ln()).or_impossible()
    }

    /// The first round finds the peak roughly. The second, about it and in its own axes, loses no
    /// digits to predictors that are nearly collinear or far from zero.
    fn peak(&mut self, values: &[T]) -> Peak<T> {
        let mut peak =
            Peak { centre: vec![T::zero(); self.sizes.len()], axes: self.typical_axes(), height: T::NAN };
        // A round lengthens an axis by at most what rounding lets it see, and the horizon takes one more.
        (0..if self.how == Elimination::Maximise { 3 } else { 2 })
            .for_each(|_| self.refine(values, &mut peak));
        peak
    }

    fn refine(&mut self, values: &[T], peak: &mut Peak<T>) {
        let count = self.sizes.len();
        let pairs = || (0..count).flat_map(|i| (0..i).map(move |j| (i, j)));
        let (mut points, mut penalties, one) = (Vec::new(), Vec::new(), T::one());
        let mut probe = |steps: &[(usize, T)]| {
            let mut offset = peak.centre.clone();
            steps.iter().for_each(|&(axis, length)| add_scaled(&mut offset, length, &peak.axes[axis]));
            let distances = offset.iter().zip(&self.sizes).map(|(&own, &size)| own / (size * horizon()));
            penalties.push(distances.fold(T::zero(), |sum, distance| sum + T::of(0.5) * distance * distance));
            points.extend_from_slice(values);
            let start = points.len() - values.len();
            self.displace(&mut points[start..], &offset);
        };
        probe(&[]);
        (0..count).for_each(|i| probe(&[(i, one)]));
        (0..count).for_each(|i| probe(&[(i, -one)]));
        pairs().for_each(|(i, j)| probe(&[(i, one), (j, one)]));
        let mut heights = vec![T::zero(); points.len() / values.len()];
        self.likelihood.log_densities(&points, &mut heights);
        let mut rounding = T::zero();
        if self.how == Elimination::Maximise {
            add_scaled(&mut heights, -one, &penalties);
            rounding = T::of(DIFFERENCE_ROUNDINGS) * T::EPSILON * (one + heights[0].abs());
        }

        let (middle, ahead, behind) = (heights[0], &heights[1..=count], &heights[count + 1..=2 * count]);
        let mut storage = vec![T::zero(); count * count];
        let mut curvature = Square::new(&mut storage, count);
        (0..count).for_each(|i| curvature.set(i, i, (middle - ahead[i]) + (middle - behind[i]) + rounding));
        for ((i, j), &height) in pairs().zip(&heights[2 * count + 1..]) {
            curvature.set(i, j, (ahead[i] - middle) + (ahead[j] - height));
        }
        curvature.cholesky();
        let mut slope: Vec<T> = (0..count).map(|i| T::of(0.5) * (ahead[i] - behind[i])).collect();
        curvature.solve_lower(&mut slope);
        for coordinate in 0..count {
            let mut across: Vec<T> = peak.axes.iter().map(|axis| axis[coordinate]).collect();
            curvature.solve_lower(&mut across);
            peak.axes.iter_mut().zip(&across).for_each(|(axis, &value)| axis[coordinate] = value);
            peak.centre[coordinate] += dot(&across, &slope);
        }
        // An axis this long is a direction that the data do not see, in which the integral diverges.
        let seen = self.how == Elimination::Maximise
            || (0..count).all(|i| peak.axes[i][i] < self.sizes[i] * T::of(UNSEEN_SHARE) / T::EPSILON.sqrt());
        peak.height = if seen { middle + T::of(0.5) * dot(&slope, &slope) } else { T::NAN };
    }
}

impl<T: Real> Target<T> for Eliminated<'_, T> {
    fn dimension(&self) -> usize {
        self.likelihood.dimension()
    }

    fn log_density(&mut self, values: &[T]) -> T {
        let peak = self.peak(values);
        self.density(&peak)
    }

    fn batch(&self) -> usize {
        self.likelihood.batch()
    }

    fn gradient(&mut self, values: &[T], gradient: &mut [T]) -> Option<T> {
        let mut density = [T::NAN];
        self.gradients(values, gradient, &mut density).map(|()| density[0])
    }

    fn gradients(&mut self, points: &[T], gradients: &mut [T], densities: &mut [T]) -> Option<()> {
        self.has_gradient.then_some(())?;
        // The gradient is quadratic too, so two points on each axis give its mean exactly.
        let (dimension, count) =
            (self.dimension(), if self.how == Elimination::Maximise { 1 } else { 2 * self.sizes.len() });
        let (reach, mut nodes) = (T::from_count(count / 2).sqrt(), Vec::new());
        for (values, density) in points.chunks(dimension).zip(densities) {
            let peak = self.peak(values);
            *density = self.density(&peak);
            for node in 0..count {
                let (mut offset, start) = (peak.centre.clone(), nodes.len());
                add_scaled(&mut offset, if node % 2 == 0 { reach } else { -reach }, &peak.axes[node / 2]);
                nodes.extend_from_slice(values);
                self.displace(&mut nodes[start..], &offset);
            }
        }
        let mut at_nodes = vec![T::zero(); nodes.len()];
        self.likelihood.gradients(&nodes, &mut at_nodes, &mut vec![T::zero(); nodes.len() / dimension])?;
        for (mean, all) in gradients.chunks_mut(dimension).zip(at_nodes.chunks(count * dimension)) {
            mean.fill(T::zero());
            all.chunks(dimension).for_each(|own| add_scaled(mean, T::one() / T::from_count(count), own));
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two means, whose precision and correlation depend on a third value.
    struct Means;

    impl Target<f64> for Means {
        fn dimension(&self) -> usize {
            3
        }

        fn log_density(&mut self, x: &[f64]) -> f64 {
            -0.5 * (x[2] * (x[0] - 1.0) * (x[0] - 1.0)
                + (x[2] * x[1] - x[0]) * (x[2] * x[1] - x[0])
                + x[1] * x[1])
        }

        fn gradient(&mut self, x: &[f64], gradient: &mut [f64]) -> Option<f64> {
            gradient[2] = -0.5 * (x[0] - 1.0) * (x[0] - 1.0) - (x[2] * x[1] - x[0]) * x[1];
            Some(self.log_density(x))
        }
    }

    #[test]
    fn the_gradient_is_that_of_the_integral_and_of_the_maximum() {
        for how in [Elimination::Integrate, Elimination::Maximise] {
            let (indices, sizes) = (vec![vec![0], vec![1]], vec![1.0; 2]);
            let mut own = Eliminated { likelihood: Box::new(Means), has_gradient: true, how, indices, sizes };
            let mut gradient = [0.0; 3];
            assert_eq!(
                own.gradient(&[0.0, 0.0, 1.7], &mut gradient),
                Some(own.log_density(&[0.0, 0.0, 1.7]))
            );
            let slope = (own.log_density(&[0.0, 0.0, 1.7001]) - own.log_density(&[0.0, 0.0, 1.6999])) / 2e-4;
            assert!((gradient[2] - slope).abs() < 1e-7, "{how:?}");
        }
    }
}
