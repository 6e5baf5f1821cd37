//! Importance sampling of guided paths, with resampling so that its variance grows only in
//! proportion to the tree.

use rootward_core::bffg::guided::TimeGrid;
use rootward_core::math::{Real, exp_and_growth};
use rootward_core::random::Stream;

use super::guide::Descend;

/// The order in which particles visit the nodes: depth first, and the largest subtree last. So the
/// states of only a few ancestors are needed at a time, however deep the tree is.
#[derive(Clone, Debug)]
pub(super) struct Traversal(Vec<Visit>);

#[derive(Clone, Copy, Debug)]
struct Visit {
    node: usize,
    /// Whether its parent is not needed after it.
    is_last: bool,
    is_tip: bool,
}

/// What one set of particles has found.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome {
    /// The logarithm of an unbiased estimate of the mean weight of a guided path.
    pub(super) log_mean_weight: f64,
    /// The share of the paths that stay in the domain of the process.
    pub(super) survival: f64,
}

impl Traversal {
    pub(super) fn new<T: Real>(grid: &TimeGrid<'_, T>) -> Self {
        let mut sizes = vec![1_usize; grid.tree().nodes()];
        grid.tree().up(&mut sizes, |parent, child, _| *parent += child).expect("one a node");
        let (mut visits, mut waiting) = (Vec::new(), vec![(0, true)]);
        while let Some((node, is_last)) = waiting.pop() {
            let mut children: Vec<usize> = grid.children(node).collect();
            children.sort_by_key(|&child| std::cmp::Reverse(sizes[child]));
            visits.push(Visit { node, is_last, is_tip: children.is_empty() });
            waiting.extend(children.into_iter().enumerate().map(|(place, child)| (child, place == 0)));
        }
        Self(visits)
    }

    /// Sends so many `particles`, each a state of this `size`, down the tree.
    pub(super) fn run<T: Real>(
        &self,
        descend: Descend<'_, T>,
        [particles, size]: [usize; 2],
        stream: &mut Stream,
    ) -> Outcome {
        // For each ancestor that is still needed, the state of every particle.
        let mut ancestors = vec![vec![T::zero(); particles * size]];
        let (mut weights, mut log_mean, mut survival) = (vec![1.0; particles], 0.0, 1.0);
        for &Visit { node, is_last, is_tip } in &self.0 {
            let mut states = if is_last { ancestors.pop() } else { ancestors.last().cloned() }
                .expect("its parent is there");
            let gains = descend(node, &mut states, &mut |_, normals| stream.fill_normal(normals));
            let lost = weights.iter().zip(&gains).filter(|(_, gain)| gain.is_nan()).map(|(weight, _)| weight);
            survival *= 1.0 - lost.sum::<f64>() / particles as f64;
            let top = gains.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            for (weight, gain) in weights.iter_mut().zip(gains) {
                *weight *= exp_and_growth(gain.or_impossible() - top).0;
            }
            let mean = weights.iter().sum::<f64>() / particles as f64;
            if !(mean > 0.0) {
                return Outcome { log_mean_weight: f64::NEG_INFINITY, survival };
            }
            log_mean += top + Real::ln(mean);
            weights.iter_mut().for_each(|weight| *weight /= mean);
            ancestors.extend((!is_tip).then_some(states));
            if weights.iter().map(|weight| weight * weight).sum::<f64>() > 2.0 * particles as f64 {
                let chosen = resample(&weights, stream.uniform());
                for states in &mut ancestors {
                    let offspring = chosen.iter().flat_map(|&particle| &states[particle * size..][..size]);
                    *states = offspring.copied().collect();
                }
                weights.fill(1.0);
            }
        }
        Outcome { log_mean_weight: log_mean, survival }
    }
}

/// Systematic resampling by `weights` of mean 1, from an `offset` in (0, 1].
fn resample(weights: &[f64], offset: f64) -> Vec<usize> {
    let (mut particle, mut reached) = (0, weights[0]);
    let choose = |place: usize| {
        while reached < place as f64 + offset && particle + 1 < weights.len() {
            particle += 1;
            reached += weights[particle];
        }
        particle
    };
    (0..weights.len()).map(choose).collect()
}
