//! The log-likelihood of a guided problem at one parameter point.

use crate::error::Result;
use crate::families::guiding::{Arranged, Estimate, Grid, Paths, Tolerance, TrialResult};
use crate::families::{Precision, Problem, widen};

/// The Monte Carlo error that is aimed at, and that of a trial of the Euler steps.
const GOAL: f64 = 0.01;
const TRIAL_GOAL: f64 = 0.03;
/// That of the rough estimates which check one under a formula.
const CHECK_GOAL: f64 = 0.1;

impl dyn Problem {
    /// The estimate at the core's `values`, and the Euler steps of a diffusion. It must be guided.
    pub(crate) fn estimate<T: Precision>(&self, values: &[T], seed: u64) -> Result<(Estimate, Option<Grid>)> {
        let estimate = |arranged: &Arranged<T>, seed: u64, goal: f64| -> Result<Estimate> {
            Ok(Paths::new(arranged, values, seed, &mut Vec::new())?.log_likelihood(values, seed, goal))
        };
        let Some(diffusion) = self.diffusion() else {
            return Ok((estimate(self.arranged()?.guided().expect("it is guided"), seed, GOAL)?, None));
        };
        let (tree, tolerance) = (&diffusion.observed.tree, Tolerance::log_likelihood(self.cells()));
        let terrain = diffusion.terrain_if_needed(values, seed)?;
        let trial = |steps| {
            let value = estimate(
                &diffusion.arrange_over(steps, terrain.as_ref())?,
                seed,
                TRIAL_GOAL.max(tolerance.size() / 2.0),
            )?
            .value;
            Ok(vec![TrialResult { value, width: 1.0, noise: 0.0 }])
        };
        let grid = diffusion.steps.map_or_else(
            || Grid::choose(tree, tolerance, &|steps| diffusion.resolves(steps, &widen(values)), trial),
            |steps| Ok(Grid::new(steps, tree)),
        )?;
        let arranged = diffusion.arrange_over(grid.rule, terrain.as_ref())?;
        diffusion.check_domain(grid.rule, &[values], seed)?;
        let of_number = |number: u64, is_fine: bool| {
            let seed = if number == 0 { seed } else { !seed.wrapping_add(number) };
            estimate(&arranged, seed, if is_fine { GOAL } else { CHECK_GOAL })
        };
        // All particles share one auxiliary, so only another can show what a poor one has missed.
        let found =
            if diffusion.has_formulas() { Estimate::checked(of_number)? } else { of_number(0, true)? };
        Ok((found, Some(grid)))
    }
}
