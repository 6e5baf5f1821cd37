//! The grid of states on which a chain guides one coordinate, where no linear process can.

use rootward_core::model::gaussian::RootKind;
use rootward_core::model::guided::GRID_STATES;

use super::DiffusionProblem;
use crate::error::{Error, Result};
use crate::families::guiding::{Arranged, Paths, Steps};
use crate::families::widen;
use crate::lanes::Float;

/// The distance between two states, in standard deviations of a step. Sums over them are then right to 1e-4 or so,
/// even if the noise is a third less than was thought.
const SPACING: f64 = 1.0;
/// The grid goes beyond the states of the nodes by so many standard deviations of an edge of mean length.
const MARGIN: f64 = 1.5;

/// Paths with so many steps on an edge of mean length need a grid, if a rough likelihood takes more particles than this.
const TRIAL_COUNT: f64 = 8.0;
const MOST_PARTICLES: usize = 16;

/// Where the paths of one coordinate lie, at some parameter values.
#[derive(Clone, Debug)]
pub(crate) struct Terrain {
    values: Vec<f64>,
    range: [f64; 2],
}

impl Terrain {
    /// The same with the noise at other `values` of the core.
    pub(crate) fn at<T: Float>(self, values: &[T]) -> Self {
        Self { values: widen(values), ..self }
    }
}

impl DiffusionProblem {
    fn can_have_grid(&self) -> bool {
        let observed = &self.observed;
        let starts_known = self.model.root_kind == RootKind::Parameter
            || observed.nodes.iter().zip(&observed.values[0]).any(|(&node, own)| node == 0 && !own.is_nan());
        let is_plain = self.has_formulas() && observed.columns.len() == 1 && self.bounds.is_empty();
        is_plain && starts_known && observed.tree.lengths.iter().skip(1).all(|&length| length > 0.0)
    }

    /// The [`terrain`](Self::terrain), if without a grid the paths at `values` have very uneven weights; or may
    /// have, since their noise varies. Rare heavy paths would then be missed, and leave no trace in the error.
    pub(crate) fn terrain_if_needed<T: Float>(&self, values: &[T], seed: u64) -> Result<Option<Terrain>> {
        if !self.can_have_grid() {
            return Ok(None);
        }
        let steps = self.steps.unwrap_or(Steps::about(TRIAL_COUNT, &self.observed.tree));
        let particles = || {
            Ok::<_, Error>(
                Paths::new(&self.arrange(steps)?, values, seed, &mut Vec::new())?.plan(values, seed).0,
            )
        };
        if self.compiled.has_varying_noise() || particles()? > MOST_PARTICLES {
            self.terrain(steps, values, seed)
        } else {
            Ok(None)
        }
    }

    /// That at the core's `values`, by paths with these `steps`; unless the problem cannot have a grid.
    pub(crate) fn terrain<T: Float>(&self, steps: Steps, values: &[T], seed: u64) -> Result<Option<Terrain>> {
        if !self.can_have_grid() {
            return Ok(None);
        }
        let (arranged, observed) = (self.arrange(steps)?, &self.observed);
        let states = arranged.cells(Paths::new(&arranged, values, seed, &mut Vec::new())?.latent().states());
        let known = || states.iter().chain(&observed.values[0]).copied().filter(|own| own.is_finite());
        let range = [known().fold(f64::INFINITY, f64::min), known().fold(f64::NEG_INFINITY, f64::max)];
        Ok((range[0] < range[1]).then(|| Terrain { values: widen(values), range }))
    }

    /// As [`arrange`](Self::arrange), on a grid over any `terrain`.
    pub(crate) fn arrange_over<T: Float>(
        &self,
        steps: Steps,
        terrain: Option<&Terrain>,
    ) -> Result<Arranged<T>> {
        let (arranged, tree) = (self.arrange(steps)?, &self.observed.tree);
        let Some(terrain) = terrain else { return Ok(arranged) };
        let count = f64::from(arranged.steps().iter().sum::<u32>());
        let edge = (tree.total_length() / (tree.lengths.len() - 1) as f64).sqrt();
        // A coarser grid guides less well, but still better than none.
        let spacings = std::iter::successors(Some(SPACING * (tree.total_length() / count).sqrt()), |own| {
            Some(1.25 * own)
        });
        let mut grids = spacings
            .take(40)
            .map(|spacing| self.states(terrain, spacing, (MARGIN * edge / spacing).ceil() as usize));
        Ok(match grids.find(|own| GRID_STATES.contains(&own.len())) {
            Some(states) => arranged.on_grid(&states),
            None => arranged,
        })
    }

    /// Those that are `spacing` times the noise apart, as in Lamperti's transform, with a `margin` of so many on each side.
    fn states(
        &self,
        Terrain { values, range: [least, most] }: &Terrain,
        spacing: f64,
        margin: usize,
    ) -> Vec<f64> {
        let noise = |state: f64| self.noise_at(values, 0, state);
        let next = |from: f64, sign: f64| {
            // Where the noise vanishes, that at the far end of the gap decides.
            let shortest = (most - least) / *GRID_STATES.end() as f64;
            let longer = |gap: f64, _| (spacing * noise(from).max(noise(from + sign * gap))).max(shortest);
            Some(from + sign * (0..4).fold(shortest, longer)).filter(|own| own.is_finite())
        };
        let mut states =
            Vec::from_iter(std::iter::successors(Some(*least), |&own| next(own, -1.0)).take(margin + 1));
        states.reverse();
        let mut beyond = 0;
        let above = std::iter::successors(next(*least, 1.0), |&own| next(own, 1.0)).take(*GRID_STATES.end());
        states.extend(above.take_while(|own| {
            beyond += usize::from(own > most);
            beyond <= margin
        }));
        states
    }
}
