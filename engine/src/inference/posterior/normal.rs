//! A multivariate normal, fitted to draws.

use rootward_core::math::Real;
use rootward_core::math::slices::{Square, dot};
use rootward_core::random::Stream;

pub(super) struct Normal {
    pub(super) mean: Vec<f64>,
    /// The Cholesky factor of the covariance, row by row.
    factor: Vec<f64>,
    log_constant: f64,
}

impl Normal {
    /// To the first `size` numbers of each of `points`.
    pub(super) fn fit<'a>(points: impl Iterator<Item = &'a [f64]> + Clone, size: usize) -> Self {
        let count = points.clone().count() as f64;
        let mean: Vec<f64> =
            (0..size).map(|i| points.clone().map(|point| point[i]).sum::<f64>() / count).collect();
        let mut factor = vec![0.0; size * size];
        for point in points {
            for (i, j) in (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                factor[i * size + j] += (point[i] - mean[i]) * (point[j] - mean[j]) / count;
            }
        }
        Square::new(&mut factor, size).cholesky();
        let log_constant = factor
            .iter()
            .step_by(size + 1)
            .map(|pivot| -Real::ln(pivot * std::f64::consts::TAU.sqrt()))
            .sum();
        Self { mean, factor, log_constant }
    }

    fn rows(&self) -> impl Iterator<Item = (&[f64], &f64)> {
        self.factor.chunks(self.mean.len()).zip(&self.mean)
    }

    /// From the normal that is `width` times as wide.
    pub(super) fn draw(&self, stream: &mut Stream, width: f64) -> Vec<f64> {
        self.at(&Vec::from_iter(self.mean.iter().map(|_| width * stream.normal::<f64>())))
    }

    /// The point with the standardised coordinates `z`.
    pub(super) fn at(&self, z: &[f64]) -> Vec<f64> {
        self.rows().map(|(row, mean)| mean + dot(row, z)).collect()
    }

    /// The point at this `distance` along one such `axis`.
    pub(super) fn along(&self, axis: usize, distance: f64) -> Vec<f64> {
        self.rows().map(|(row, mean)| mean + distance * row[axis]).collect()
    }

    /// The standard deviation of each coordinate.
    pub(super) fn deviations(&self) -> impl Iterator<Item = f64> {
        self.rows().map(|(row, _)| dot(row, row).sqrt())
    }

    pub(super) fn log_density(&self, point: &[f64], width: f64) -> f64 {
        let mut z = Vec::with_capacity(point.len());
        for ((row, mean), value) in self.rows().zip(point) {
            z.push((value - mean - dot(row, &z)) / row[z.len()]);
        }
        self.log_constant - z.len() as f64 * Real::ln(width) - 0.5 * dot(&z, &z) / (width * width)
    }
}
