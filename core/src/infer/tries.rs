//! Several Crank-Nicolson moves at once.
//!
//! A centre is one move from the innovations, and each try is one move from that centre. Given the centre, the old
//! innovations are then just like a try, but for their weight (Tjelmeland 2004).

use super::{TRIES, Tries};
use crate::math::Real;
use crate::math::slices::{at, copy};
use crate::random::Stream;

/// Moves `innovations`, with ρ = 1 - `novelty`.
pub(super) fn shake<T: Real>(innovations: &mut [T], novelty: T, stream: &mut Stream) {
    let (kept, fresh) = (T::one() - novelty, (novelty * (T::of(2.0) - novelty)).sqrt());
    for innovation in innovations {
        *innovation = kept * *innovation + fresh * stream.normal();
    }
}

pub(super) struct AroundCentre<'a, T> {
    stream: &'a mut Stream,
    /// Of each of the two moves.
    novelty: T,
    uniforms: [T; 2],
    offered: usize,
    /// What each try adds to the log density.
    pub(super) changes: [T; TRIES],
    /// That of leaving the old innovations.
    pub(super) chance: T,
}

impl<'a, T: Real> AroundCentre<'a, T> {
    /// Each try has the correlation 1 - `novelty` with the old innovations.
    pub(super) fn new(stream: &'a mut Stream, novelty: T) -> Self {
        let (uniforms, novelty) =
            ([stream.uniform(), stream.uniform()], T::one() - (T::one() - novelty).sqrt());
        Self { stream, novelty, uniforms, offered: 0, changes: [-T::INFINITY; TRIES], chance: T::zero() }
    }
}

impl<T: Real> Tries<T> for AroundCentre<'_, T> {
    fn offer(&mut self, number: usize, innovations: &mut [T], centre: &mut [T]) {
        if self.offered == 0 {
            copy(centre, innovations);
            if self.novelty < T::one() {
                shake(centre, self.novelty, self.stream);
            }
        }
        copy(innovations, centre);
        if number < self.offered {
            let mut again = self.stream.clone();
            again.give_back::<T>((self.offered - number) * innovations.len());
            return shake(innovations, self.novelty, &mut again);
        }
        shake(innovations, self.novelty, self.stream);
        self.offered += 1;
    }

    /// One is picked by its weight, and accepted as in the Metropolised Gibbs sampler of Liu (1996).
    fn choose(&mut self, changes: [T; TRIES]) -> Option<usize> {
        self.changes = changes.map(|own| if own.is_finite() { own } else { -T::INFINITY });
        let top = self.changes.iter().fold(T::zero(), |top, &own| top.max(own));
        let (weights, old) = (self.changes.map(|own| (own - top).exp()), (-top).exp());
        let (all, mut sum) = (weights.iter().fold(T::zero(), |sum, &own| sum + own), T::zero());
        let picked = weights.iter().position(|&own| {
            sum += own;
            own > T::zero() && sum >= self.uniforms[0] * all
        })?;
        self.chance = (all / ((all - at(&weights, picked)) + old)).min(T::one());
        (self.uniforms[1] <= self.chance).then_some(picked)
    }
}
