//! The joint normal of all nodes, and conditioning by textbook formulas.

use nalgebra::{DMatrix, DVector};
use rootward_core::math::Real;

/// The state of node n is at n * dimension and on.
#[derive(Clone)]
pub(crate) struct Joint {
    pub(crate) dimension: usize,
    pub(crate) mean: DVector<f64>,
    pub(crate) covariance: DMatrix<f64>,
}

/// NaN marks a missing coordinate.
#[derive(Clone)]
pub(crate) struct Reading {
    pub(crate) node: usize,
    pub(crate) values: DVector<f64>,
    pub(crate) noise: DMatrix<f64>,
}

/// A node is `map` times its parent, plus `shift`, plus noise. The root's map is ignored.
#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) map: DMatrix<f64>,
    pub(crate) shift: DVector<f64>,
    pub(crate) covariance: DMatrix<f64>,
}

impl Joint {
    /// From x = A x + shift + noise, solved for x.
    pub(crate) fn new(parents: &[u32], steps: &[Step]) -> Self {
        let (d, size) = (steps[0].shift.len(), steps.len() * steps[0].shift.len());
        let (mut system, mut noise, mut shift) =
            (DMatrix::identity(size, size), DMatrix::zeros(size, size), DVector::zeros(size));
        for (node, step) in steps.iter().enumerate() {
            if node > 0 {
                system.view_mut((node * d, parents[node] as usize * d), (d, d)).copy_from(&-&step.map);
            }
            noise.view_mut((node * d, node * d), (d, d)).copy_from(&step.covariance);
            shift.rows_mut(node * d, d).copy_from(&step.shift);
        }
        let solved = system.solve_lower_triangular(&DMatrix::identity(size, size)).unwrap();
        Self { dimension: d, mean: &solved * shift, covariance: &solved * noise * solved.transpose() }
    }

    /// The log density of `readings`, and the joint given them.
    pub(crate) fn given(&self, readings: &[Reading]) -> (f64, Self) {
        self.given_with_flat(readings, &DMatrix::zeros(self.mean.len(), 0))
    }

    /// The same, if any multiple of each column of `flat` may be added to the mean: generalised
    /// least squares.
    pub(crate) fn given_with_flat(&self, readings: &[Reading], flat: &DMatrix<f64>) -> (f64, Self) {
        let cells: Vec<(usize, usize)> = (0..readings.len())
            .flat_map(|reading| (0..self.dimension).map(move |i| (reading, i)))
            .filter(|&(reading, i)| !readings[reading].values[i].is_nan())
            .collect();
        let places: Vec<usize> =
            cells.iter().map(|&(reading, i)| readings[reading].node * self.dimension + i).collect();
        let count = cells.len();
        let noise = DMatrix::from_fn(count, count, |a, b| match (cells[a], cells[b]) {
            ((one, i), (other, j)) if one == other => readings[one].noise[(i, j)],
            _ => 0.0,
        });
        let cross = self.covariance.select_rows(&places);
        let factor = (cross.select_columns(&places) + noise).cholesky().unwrap();
        let residual =
            DVector::from_fn(count, |a, _| readings[cells[a].0].values[cells[a].1] - self.mean[places[a]]);
        let design = flat.select_rows(&places);
        let information = (design.transpose() * factor.solve(&design)).cholesky().unwrap();
        let coefficients = information.solve(&(design.transpose() * factor.solve(&residual)));
        let (residual, unexplained) =
            (residual - &design * &coefficients, flat - cross.transpose() * factor.solve(&design));
        let weights = factor.solve(&residual);
        let constant = (count - flat.ncols()) as f64 * Real::ln(std::f64::consts::TAU);
        let log_density = -0.5
            * (constant + factor.ln_determinant() + information.ln_determinant() + residual.dot(&weights));
        let mean = &self.mean + flat * coefficients + cross.transpose() * weights;
        let covariance = &self.covariance - cross.transpose() * factor.solve(&cross)
            + &unexplained * information.solve(&unexplained.transpose());
        (log_density, Self { dimension: self.dimension, mean, covariance })
    }
}
