//! How edges are cut into Euler steps, and how fine they must be.

use std::fmt;

use serde::Serialize;

use crate::error::Result;
use crate::read::Phylogeny;
use crate::text::significant;

/// The steps on an edge of mean length: in the first trial, and the fewest and the most to choose.
const FIRST: f64 = 2.0;
const FEWEST: f64 = 4.0;
const FINEST: f64 = 512.0;
/// Each trial has this many times the steps of the last. A large ratio shows the error above the noise.
const RATIO: f64 = 4.0;
/// The noise that a trial aims at, and that at which it tells nothing.
pub(crate) const NOISE: (f64, f64) = (0.1, 0.25);
/// A simulation is cheap, so it needs no trial.
const SIMULATED: f64 = 256.0;
/// No more steps than this are chosen in all.
const MOST_CHOSEN: f64 = 4e6;

/// The rule for one edge.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Steps {
    EachEdge(u32),
    MaxStep(f64),
}

/// The steps that were used.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Grid {
    #[serde(flatten)]
    pub(crate) rule: Steps,
    pub(crate) total: u64,
    /// If they were chosen by trials: their error, or NaN if those could not tell it, in the unit of the tolerance.
    error: Option<f64>,
    #[serde(skip)]
    tolerance: Tolerance,
}

/// The error that is small, in widths of a [`TrialResult`], and what those are called.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tolerance(f64, &'static str);

impl Tolerance {
    pub(crate) const POSTERIOR: Self = Self(0.2, "posterior standard deviations");

    /// For a log-likelihood of so many `values`, whose own scatter grows as their square root.
    pub(crate) fn log_likelihood(values: usize) -> Self {
        Self(0.01 * (values.max(9) as f64).sqrt(), "in the log-likelihood")
    }

    pub(crate) fn size(self) -> f64 {
        self.0
    }
}

/// A result of a trial, the width against which its error counts, and its own Monte Carlo error in such widths.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TrialResult {
    pub(crate) value: f64,
    pub(crate) width: f64,
    pub(crate) noise: f64,
}

impl Steps {
    /// The number on the edge above each node.
    pub(crate) fn on(self, tree: &Phylogeny) -> Vec<u32> {
        tree.lengths
            .iter()
            .enumerate()
            .map(|(node, &length)| if node == 0 { 0 } else { self.over(length) })
            .collect()
    }

    /// The number on an edge of this `length`.
    pub(super) fn over(self, length: f64) -> u32 {
        match self {
            _ if length == 0.0 => 0,
            Self::EachEdge(steps) => steps,
            // An edge of a whole number of steps gains none by rounding.
            Self::MaxStep(step) => ((length / step * (1.0 - 1e-9)).ceil() as u32).max(1),
        }
    }

    /// About so many on an edge of mean length. The length has few digits, so a user can repeat it.
    pub(crate) fn about(count: f64, tree: &Phylogeny) -> Self {
        let mean = Some(tree.total_length() / edges(tree)).filter(|&mean| mean > 0.0).unwrap_or(1.0);
        Self::MaxStep(format!("{:.2e}", mean / count).parse().expect("it was a number"))
    }
}

fn edges(tree: &Phylogeny) -> f64 {
    (tree.lengths.len() as f64 - 1.0).max(1.0)
}

/// The nearest to `count` of 4, 6, 8, 12 and so on, so that the noise of the trials seldom changes the choice. The
/// first trial's own steps are taken only where they are plainly enough.
fn on_ladder(count: f64) -> f64 {
    if count < FIRST / 2.0 {
        return FIRST;
    }
    let mut rungs =
        std::iter::successors(Some(FEWEST), |own| Some(2.0 * own)).flat_map(|own| [own, 1.5 * own]);
    rungs.find(|rung| !(count > 1.2 * rung)).expect("they have no end")
}

impl Grid {
    pub(crate) fn new(rule: Steps, tree: &Phylogeny) -> Self {
        let total = rule.on(tree).into_iter().map(u64::from).sum();
        Self { rule, total, error: None, tolerance: Tolerance::POSTERIOR }
    }

    pub(crate) fn for_simulation(tree: &Phylogeny) -> Self {
        Self::new(Steps::about(SIMULATED.min(MOST_CHOSEN / edges(tree)), tree), tree)
    }

    /// The most steps that are chosen for an edge of mean length.
    pub(crate) fn finest(tree: &Phylogeny) -> f64 {
        FINEST.min(MOST_CHOSEN / edges(tree))
    }

    /// Few steps, for a diffusion whose error no trial can tell.
    fn untold(tree: &Phylogeny) -> Self {
        Self { error: Some(f64::NAN), ..Self::new(Steps::about(FIRST * RATIO, tree), tree) }
    }

    /// Whether the trials can tell the error, given which steps are in the range where it is `of_first_order`.
    pub(crate) fn can_tell(tree: &Phylogeny, of_first_order: &dyn Fn(Steps) -> bool) -> bool {
        of_first_order(Steps::about(FIRST * RATIO * RATIO, tree))
    }

    /// Steps under which the results of `trial` are nearly those of the diffusion itself.
    ///
    /// Euler's error is in proportion to the step, where it is `of_first_order`. So two trials give its size, and once that is
    /// moderate, the step that makes it small. A trial with no result counts as far off.
    pub(crate) fn choose(
        tree: &Phylogeny,
        tolerance: Tolerance,
        of_first_order: &dyn Fn(Steps) -> bool,
        mut trial: impl FnMut(Steps) -> Result<Vec<TrialResult>>,
    ) -> Result<Self> {
        if !Self::can_tell(tree, of_first_order) {
            return Ok(Self::untold(tree));
        }
        let finest = Self::finest(tree);
        let (mut count, mut coarse) = (FIRST, trial(Steps::about(FIRST, tree)).unwrap_or_default());
        loop {
            count *= RATIO;
            let fine = trial(Steps::about(count, tree))?;
            // The first steps may be unstable, which is noisy too.
            let is_noisy = |results: &[TrialResult]| results.iter().any(|own| !(own.noise < NOISE.1));
            if is_noisy(&fine) && count > FIRST * RATIO {
                return Ok(Self::untold(tree));
            }
            // Less what the usual noise would give, so that exact steps are seldom made finer.
            let shifts = coarse.iter().zip(&fine).map(|(coarse, fine)| {
                let (shift, noise) =
                    ((fine.value - coarse.value) / fine.width, coarse.noise.min(fine.noise).min(NOISE.0));
                (shift * shift - (2.0 * noise * noise).min(shift * shift)).sqrt()
            });
            let shift =
                shifts.map(|shift| if shift.is_nan() { f64::INFINITY } else { shift }).reduce(f64::max);
            let error = shift.unwrap_or(f64::INFINITY) / (RATIO - 1.0);
            if !is_noisy(&coarse) && !is_noisy(&fine) && error < 3.0 * tolerance.0 || count * RATIO > finest {
                let mut needed = on_ladder((count * error / tolerance.0).min(FINEST)).min(finest);
                while needed < finest && !of_first_order(Steps::about(needed, tree)) {
                    needed *= 2.0;
                }
                let grid = Self::new(Steps::about(needed, tree), tree);
                return Ok(Self { error: Some(error * count / needed), tolerance, ..grid });
            }
            coarse = fine;
        }
    }

    /// What to tell the user, if the finest steps allowed are still too coarse.
    pub(crate) fn shortfall(&self) -> Option<String> {
        let remedy = match self.error? {
            error if error.is_nan() => {
                "Paths are too rough, as where their noise vanishes. Try several <<max_step>>, add <<noise isotropic>>, or model a function of the trait that has even noise."
            }
            error if error > 2.0 * self.tolerance.0 => "Choose finer ones with <<max_step>>.",
            _ => return None,
        };
        Some(format!("Not converged: the Euler steps are {self}. {remedy}"))
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rule {
            Steps::EachEdge(steps) => write!(f, "{} in all ({steps} on each edge)", self.total)?,
            Steps::MaxStep(step) => write!(f, "{} in all (each at most {step})", self.total)?,
        }
        self.error.map_or(Ok(()), |error| match error.is_nan() {
            true => write!(f, ", with an error that trials could not tell"),
            false => write!(f, ", with an error of about {} {}", significant(error, 1), self.tolerance.1),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_step_makes_a_first_order_error_small_or_says_that_it_cannot() {
        let tree = crate::synthetic::balanced(2, 2).unwrap();
        let choose = |slope: f64| {
            let step = |steps| if let Steps::MaxStep(step) = steps { step } else { f64::NAN };
            let grid = Grid::choose(&tree, Tolerance::POSTERIOR, &|_| true, |steps| {
                Ok(vec![TrialResult { value: 3.0 + slope * step(steps), width: 0.5, noise: 0.0 }])
            })
            .unwrap();
            (slope * step(grid.rule) / 0.5, grid.shortfall())
        };
        for slope in [1.0, 3.0, 30.0] {
            let (error, shortfall) = choose(slope);
            assert!((0.15..0.241).contains(&error) && shortfall.is_none(), "{slope}: {error}");
        }
        assert!(choose(1e4).1.is_some());
    }
}
