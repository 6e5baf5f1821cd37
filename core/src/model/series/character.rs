//! The forward algorithm for a character, whose state is the chance of each of its states.

use crate::math::Real;
use crate::math::slices::{scale, total};
use crate::model::character::CharacterModel;

pub(super) fn update<T: Real>(
    model: CharacterModel,
    rates: &[T],
    chances: &mut [T],
    reading: &[T],
    scratch: &mut [T],
) -> Option<T> {
    let (&elapsed, allowed) = reading.split_first()?;
    if elapsed > T::zero() {
        model.jumps(rates, elapsed, scratch)?.push_forward(chances, elapsed);
    }
    // Interpolated chances need not sum to 1.
    let before = total(chances);
    chances.iter_mut().zip(allowed).for_each(|(chance, &allowed)| *chance *= allowed);
    let after = total(chances);
    scale(chances, T::one() / after);
    Some((after / before).ln())
}
