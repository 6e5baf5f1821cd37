//! The likelihood of a process of one coordinate on a small tree, by pruning on a grid of states.

use rootward_core::math::{Real, normal_probability};

pub(crate) const TREE: &str = "((A:1,B:0.5)AB:0.5,(C:0.7,D:1.2)CD:0.3);";
/// The length above each inner node, and those above its tips, which are A to D in turn.
const CLADES: [(f64, [f64; 2]); 2] = [(0.5, [1.0, 0.5]), (0.3, [0.7, 1.2])];

pub(crate) fn normal(residual: f64, variance: f64) -> f64 {
    Real::exp(-0.5 * residual * residual / variance) / (std::f64::consts::TAU * variance).sqrt()
}

/// What becomes of a step that leaves the range.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Edge {
    Lost,
    Absorbed,
    Mirrored,
}

/// An Euler chain on the middles of so many cells of a range, and on its two ends.
pub(crate) struct Chain<'a> {
    pub(crate) range: [f64; 2],
    pub(crate) cells: usize,
    pub(crate) edge: Edge,
    pub(crate) steps: usize,
    /// The drift and the diffusion.
    pub(crate) equation: &'a dyn Fn(f64) -> (f64, f64),
}

impl Chain<'_> {
    fn width(&self) -> f64 {
        (self.range[1] - self.range[0]) / self.cells as f64
    }

    pub(crate) fn states(&self) -> Vec<f64> {
        (0..self.cells)
            .map(|cell| self.range[0] + (cell as f64 + 0.5) * self.width())
            .chain(self.range)
            .collect()
    }

    /// Those of each of the states, after a step of this `length`.
    pub(crate) fn chances(&self, from: f64, length: f64) -> Vec<f64> {
        let (Self { range: [lower, upper], edge, .. }, (drift, diffusion)) = (self, (self.equation)(from));
        let (mean, variance, mut chances) =
            (from + length * drift, length * diffusion * diffusion, self.states());
        let is_stuck = *edge == Edge::Absorbed && self.range.contains(&from);
        for (place, own) in chances.iter_mut().enumerate() {
            let beyond = if *own == *lower { lower - mean } else { mean - upper };
            *own = match edge {
                _ if is_stuck => f64::from(*own == from),
                Edge::Absorbed if place >= self.cells => normal_probability(beyond / variance.sqrt()),
                _ if place >= self.cells => 0.0,
                Edge::Mirrored => {
                    [*own, 2.0 * lower - *own, 2.0 * upper - *own]
                        .map(|image| normal(image - mean, variance))
                        .iter()
                        .sum::<f64>()
                        * self.width()
                }
                _ => normal(*own - mean, variance) * self.width(),
            };
        }
        chances
    }

    /// The mean of `below` at the end of an edge of this `length`, from each of the `starts`.
    pub(crate) fn pull_back(&self, mut below: Vec<f64>, length: f64, starts: &[f64]) -> Vec<f64> {
        let rows = |from: &[f64]| {
            Vec::from_iter(from.iter().map(|&own| self.chances(own, length / self.steps as f64)))
        };
        let times = |rows: &[Vec<f64>], below: &[f64]| {
            rows.iter().map(|row| row.iter().zip(below).map(|(a, b)| a * b).sum()).collect()
        };
        let within = if self.steps > 1 { rows(&self.states()) } else { Vec::new() };
        for _ in 1..self.steps {
            below = times(&within, &below);
        }
        times(&rows(starts), &below)
    }

    /// On [`TREE`], where `observed` is the density of the data at a tip, given its state.
    pub(crate) fn log_likelihood(&self, root: f64, observed: &dyn Fn(usize, f64) -> f64) -> f64 {
        let states = self.states();
        let of_clade = |(clade, (length, tips)): (usize, (f64, [f64; 2]))| {
            let [left, right] = [0, 1].map(|side| {
                self.pull_back(
                    states.iter().map(|&state| observed(2 * clade + side, state)).collect(),
                    tips[side],
                    &states,
                )
            });
            Real::ln(self.pull_back(left.iter().zip(right).map(|(a, b)| a * b).collect(), length, &[root])[0])
        };
        CLADES.into_iter().enumerate().map(of_clade).sum()
    }
}
