//! The density of four tips, from their covariance matrix.

use rootward_core::math::Real;
use rootward_core::nalgebra::{Matrix4, Vector4};

pub(super) const TREE: &str = "((A:1,B:1)AB:1,(C:1.5,D:0.5)CD:0.5)R;";
pub(super) const PARENTS: [usize; 7] = [0, 0, 1, 1, 0, 4, 4];
pub(super) const LENGTHS: [f64; 7] = [0.0, 1.0, 1.0, 1.0, 0.5, 1.5, 0.5];
pub(super) const TIPS: [usize; 4] = [2, 3, 5, 6];

/// The parameters on one piece of an edge.
#[derive(Clone, Copy)]
pub(super) struct Regime {
    pub(super) sigma2: f64,
    pub(super) alpha: f64,
    pub(super) theta: f64,
}

/// Of these `values`, where `pieces` gives those above a node in the order of time.
pub(super) fn log_density(values: [f64; 4], root: f64, pieces: impl Fn(usize) -> Vec<(Regime, f64)>) -> f64 {
    let (mut means, mut variances, mut decays) = ([root; 7], [0.0; 7], [1.0; 7]);
    for node in 1..7 {
        let (mut mean, mut variance) = (means[PARENTS[node]], variances[PARENTS[node]]);
        for (Regime { sigma2, alpha, theta }, length) in pieces(node) {
            let decay = Real::exp(-alpha * length);
            let time = if alpha == 0.0 { length } else { (1.0 - decay * decay) / (2.0 * alpha) };
            (mean, variance) = (theta + decay * (mean - theta), decay * decay * variance + sigma2 * time);
            decays[node] *= decay;
        }
        (means[node], variances[node]) = (mean, variance);
    }
    let covariance = Matrix4::from_fn(|i, j| match [TIPS[i], TIPS[j]] {
        [one, other] if one == other => variances[one],
        [one, other] if PARENTS[one] == PARENTS[other] => {
            variances[PARENTS[one]] * decays[one] * decays[other]
        }
        _ => 0.0,
    });
    let (factor, residuals) =
        (covariance.cholesky().unwrap(), Vector4::from_fn(|i, _| values[i] - means[TIPS[i]]));
    -0.5 * (residuals.dot(&factor.solve(&residuals))
        + Real::ln(factor.determinant())
        + 4.0 * Real::ln(std::f64::consts::TAU))
}

/// The means of what `draw` gives after a log weight.
pub(super) fn weighted_means(mut draw: impl FnMut() -> (f64, Vec<f64>)) -> Vec<f64> {
    let (mut total, mut sums) = (0.0, Vec::new());
    for _ in 0..300_000 {
        let (log_weight, numbers) = draw();
        let weight = Real::exp(log_weight);
        sums.resize(numbers.len(), 0.0);
        sums.iter_mut().zip(numbers).for_each(|(sum, number)| *sum += weight * number);
        total += weight;
    }
    sums.into_iter().map(|sum| sum / total).collect()
}
