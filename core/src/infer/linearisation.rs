//! The first steps of warm-up for a latent target, which find where its paths lie.
//!
//! The chain climbs on the rough target, which adapts in rounds to paths that no weight has
//! corrected. That fits a path to the data even where the drift is strong. But with noise that
//! depends much on the state, the rough target can lead away from the true one. The true density of a
//! round's best path is about a lower bound on the likelihood, and shows that. The chain then goes back
//! to its best round, and climbs on the true density of the last path.

use super::{Chain, Target, WarmUp};
use crate::math::slices::copy;
use crate::math::{Real, Running};
use crate::persist::persist_fields;
use crate::random::Stream;

/// Those of a round.
const PATHS: usize = 6;
/// A round whose bound has fallen this far below the best has gone astray.
const ASTRAY: f64 = 20.0;

#[derive(Debug)]
pub(super) struct IteratedLinearisation<'a, T> {
    best: &'a mut [T],
    best_bound: T,
    rough: bool,
}

persist_fields!(IteratedLinearisation<'_, T>: best, best_bound, rough;);

impl<'a, T: Real> IteratedLinearisation<'a, T> {
    /// `best` is storage for one point.
    pub(super) fn new(best: &'a mut [T]) -> Self {
        Self { best, best_bound: -T::INFINITY, rough: true }
    }

    pub(super) fn forget(&mut self) {
        (self.best_bound, self.rough) = (-T::INFINITY, true);
    }

    /// Readies chain and target for a step up to [`WarmUp::rough_steps`], after which the target is true.
    /// After a round, returns the variance of the log density among new paths.
    pub(super) fn prepare(
        &mut self,
        chain: &mut Chain<'_, T>,
        target: &mut dyn Target<T>,
        warm_up: WarmUp,
        stream: &mut Stream,
    ) -> Option<T> {
        let (step, last) = (warm_up.step, warm_up.rough_steps());
        let mut variance = None;
        target.latent()?.set_rough(self.rough);
        if warm_up.begins_round() {
            round(chain, target, stream)?;
            // The first round has only caught up with the chain.
            let (bound, scatter) = round(chain, target, stream)?;
            variance = Some(scatter).filter(|own| own.is_finite());
            if bound > self.best_bound {
                self.best_bound = bound;
                copy(self.best, chain.state().0);
            } else if self.rough && 2 * step >= last && bound < self.best_bound - T::of(ASTRAY) {
                self.rough = false;
                chain.put_at(self.best);
                target.latent()?.forget();
                round(chain, target, stream)?;
                round(chain, target, stream)?;
            }
        }
        target.latent()?.set_rough(self.rough && step < last);
        chain.reassess(target);
        variance
    }
}

/// Adapts `target` to new paths at the chain's state. Returns the greatest log density among them, and their variance.
fn round<T: Real>(
    chain: &mut Chain<'_, T>,
    target: &mut dyn Target<T>,
    stream: &mut Stream,
) -> Option<(T, T)> {
    chain.reassess(target);
    let (latent, mut greatest, mut seen) = (target.latent()?, -T::INFINITY, Running::default());
    for _ in 0..PATHS {
        let all = 0..latent.parts();
        stream.fill_normal(latent.innovations(all));
        let log_density = latent.watch();
        greatest = greatest.max(log_density);
        seen.add(log_density);
    }
    latent.adapt();
    Some((greatest, seen.sd() * seen.sd()))
}
