//! What a chain does between its steps if its target has an [`Augmentation`](crate::infer::Augmentation).

use super::Chain;
use crate::infer::{Parameters, Position, Posterior, Proposal, Target};
use crate::math::Real;
use crate::math::slices::{at, copy, put};

/// From a blind start the hidden state would grow to make up for the parameters, so for this share of warm-up they move alone.
const CLIMBING_SHARE: u32 = 50;
/// The longest step in a parameter of the hidden state, and the logarithm of its ratio to the shortest.
const OWN_STEPS: (f64, f64) = (3.0, 3.0);

impl<T: Real> Chain<'_, T> {
    /// Moves the hidden state of `likelihood`, if it has one, and lets the `parameters` catch up.
    pub(crate) fn augment(
        &mut self,
        parameters: &Parameters<'_, T>,
        posterior: &mut Posterior<'_, T, ()>,
        likelihood: &mut dyn Target<T>,
        proposal: &mut dyn Proposal<T>,
    ) -> Option<()> {
        let hidden = likelihood
            .augmentation()
            .filter(|_| self.warm_up_steps >= self.schedule.burn_in / CLIMBING_SHARE)?;
        hidden.sweep(posterior.values(self.state), self.warm_up().is_some());
        let (first_own, moves) = (hidden.first_own_value(), hidden.moves_for_each_sweep());
        self.reassess(&mut posterior.lend(&mut *likelihood));

        let free_before =
            |index: usize| parameters.elements().iter().take(index).filter(|own| own.is_free()).count();
        for place in (free_before(first_own)..self.state.len()).flat_map(|place| [place; 2]) {
            let length = T::of(OWN_STEPS.0) * (T::of(-OWN_STEPS.1) * self.proposals.uniform()).exp();
            copy(self.candidate, self.state);
            put(self.candidate, place, at(self.state, place) + length * self.proposals.normal());
            self.try_candidate(&mut posterior.lend(&mut *likelihood), T::zero());
        }

        copy(self.candidate, self.state);
        let place = &|index: usize| parameters.elements().get(index)?.is_free().then(|| free_before(index));
        let position = Position { values: posterior.values(self.state), point: self.candidate, place };
        if let Some(log_jacobian) = likelihood.augmentation()?.offer(position)
            && !self.try_candidate(&mut posterior.lend(&mut *likelihood), log_jacobian)
        {
            likelihood.augmentation()?.revert();
        }
        proposal.displaced();
        for _ in (1..moves).take_while(|_| free_before(first_own) > 0) {
            self.make_move(&mut posterior.lend(&mut *likelihood), proposal, None);
        }
        Some(())
    }

    fn try_candidate(&mut self, target: &mut dyn Target<T>, log_jacobian: T) -> bool {
        let log_density = target.log_density(self.candidate);
        let is_accepted = self.acceptance.uniform::<T>().ln() < log_density - self.log_density + log_jacobian;
        if is_accepted {
            copy(self.state, self.candidate);
            self.arrive(log_density);
        }
        is_accepted
    }
}
