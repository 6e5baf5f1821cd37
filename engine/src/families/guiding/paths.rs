//! Paths given the data, at parameter values that are held.

use rootward_core::Arena;
use rootward_core::bffg::guided::{ParametricProcess, TimeGrid};
use rootward_core::infer::{Chain, Latent, Pcn, RandomWalk, Schedule, Start, Target};
use rootward_core::math::Real;

use super::Arranged;
use super::evaluator::Likelihood;
use super::guide::{Guide, NewGuide};
use crate::error::Result;
use crate::families::widen;
use crate::lanes::Float;

/// A warm-up that is long enough to adapt twice, and the steps of it which that takes.
const WARM_UP: (u32, u32) = (100, 60);
/// So many paths go down the tree together. Their states then stay in the cache.
const MOST_AT_ONCE: usize = 64;

/// A chain of innovations, whose auxiliary suits the paths near one parameter point.
pub(crate) struct Paths<'a, T: Real> {
    pub(super) arranged: &'a Arranged<T>,
    held: Held<'a, T>,
    /// Unless the first path was impossible. There is then nothing to learn from, though others may be possible.
    moves: Option<(Chain<'a, T>, Pcn<'a, T>)>,
}

/// A likelihood with no free parameter.
struct Held<'a, T: Real> {
    likelihood: Box<dyn Likelihood<'a, T> + 'a>,
    values: Vec<T>,
}

impl<T: Real> Target<T> for Held<'_, T> {
    fn dimension(&self) -> usize {
        0
    }

    fn log_density(&mut self, _: &[T]) -> T {
        self.likelihood.log_density(&self.values)
    }

    fn latent(&mut self) -> Option<&mut dyn Latent<T>> {
        self.likelihood.latent()
    }
}

impl<'a, T: Float> Paths<'a, T> {
    /// Learns the auxiliary at the core's `values`, as a chain does in warm-up.
    pub(crate) fn new(
        arranged: &'a Arranged<T>,
        values: &[T],
        seed: u64,
        storage: &'a mut Vec<T>,
    ) -> Result<Self> {
        arranged.make_room(storage)?;
        storage.resize(storage.len() + Pcn::<T>::room(0, arranged.steps().len()), T::zero());
        let (arena, start) = (&mut Arena::new(storage), Start { seed, chain: 0, centre: &[], spread: &[] });
        let mut held = Held { likelihood: arranged.likelihood(arena)?, values: values.into() };
        let pcn = Pcn::new(&mut held, &start, arena)?;
        let chain = Chain::new(&mut held, &start, Schedule { burn_in: WARM_UP.0, thin: 1 }, arena);
        let mut paths = Self { arranged, held, moves: chain.ok().map(|chain| (chain, pcn)) };
        paths.sweep(values, WARM_UP.1);
        paths.moves.iter_mut().for_each(|(chain, _)| chain.end_warm_up());
        Ok(paths)
    }

    /// Moves all innovations so many `times` at these `values`. Returns Ψ, which is not finite if there is no path.
    pub(crate) fn sweep(&mut self, values: &[T], times: u32) -> f64 {
        self.held.values.copy_from_slice(values);
        for _ in 0..times {
            self.moves
                .iter_mut()
                .for_each(|(chain, pcn)| _ = pcn.step(chain, &mut self.held, &mut RandomWalk::joint(&[])));
        }
        self.held.log_density(&[]).to_f64()
    }

    /// Those of the present path.
    pub(crate) fn innovations(&self) -> &[T] {
        self.held.likelihood.all_innovations()
    }

    /// The same as states.
    pub(crate) fn latent(&mut self) -> &mut dyn Latent<T> {
        self.held.likelihood.latent().expect("it is guided")
    }

    /// Ψ of those innovations at each of some `points`, which lie end to end.
    pub(crate) fn probe(&mut self, points: &[T]) -> Vec<f64> {
        let mut densities = vec![T::zero(); points.len() / self.held.values.len()];
        self.held.likelihood.log_densities(points, &mut densities);
        widen(&densities)
    }

    pub(super) fn grid(&self) -> &TimeGrid<'a, T> {
        self.held.likelihood.grid()
    }

    /// One for one thread.
    pub(super) fn guide(&self) -> Box<dyn Guide<T> + '_> {
        let (model, likelihood) = (self.arranged.model(), &self.held.likelihood);
        self.arranged.in_lanes(NewGuide {
            model,
            grid: *likelihood.grid(),
            references: likelihood.references(),
        })
    }

    /// What gives Ψ of any innovations at any values, on one thread.
    pub(crate) fn weigher(&self) -> impl FnMut(&[T], &[Vec<T>]) -> Vec<f64> + Send + '_ {
        let (mut guide, grid, mut states) = (self.guide(), self.grid(), Vec::new());
        let size = self.arranged.model().layout().state;
        move |values, draws| {
            let mut sums = Vec::with_capacity(draws.len());
            let filtered = guide.at(values, &mut |descend| {
                for draws in draws.chunks(MOST_AT_ONCE) {
                    let (width, first) = (draws.len() * size, sums.len());
                    sums.resize(first + draws.len(), 0.0);
                    states.resize(grid.tree().nodes() * width, T::zero());
                    for node in 0..grid.tree().nodes() {
                        let parent = grid.tree().edge(node).map_or(0, |edge| edge.parent.index());
                        states.copy_within(parent * width..(parent + 1) * width, node * width);
                        let start = grid.draws(node..node + 1).start * size;
                        let normals = &mut |draw: usize, own: &mut [T]| {
                            own.copy_from_slice(&draws[draw][start..][..own.len()])
                        };
                        let log_weights = descend(node, &mut states[node * width..][..width], normals);
                        sums[first..].iter_mut().zip(log_weights).for_each(|(sum, own)| *sum += own);
                    }
                }
            });
            sums.into_iter().map(|sum| (sum + filtered).or_impossible()).collect()
        }
    }
}
