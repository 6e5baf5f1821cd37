//! The stationary distribution of a small Markov chain, by the Markov chain tree theorem.
//!
//! A state's chance is in proportion to the sum, over the spanning trees that lead to it, of the product of
//! their edges' chances. Nothing is subtracted, so the rarest switch keeps its digits.

use super::MOST_STATES;
use crate::math::Lanes;
use crate::math::slices::{at, dot, put, scale, total};

/// From each state to each.
pub(crate) type Chances<L> = [[L; MOST_STATES]; MOST_STATES];

/// Each state's parent. The root is its own.
type Tree = [usize; MOST_STATES];

/// Every spanning tree, with its root.
fn trees(states: usize) -> impl Iterator<Item = (usize, Tree)> {
    (0..1_usize << (2 * states.min(MOST_STATES))).filter_map(move |code| {
        let parent = |state: usize| code >> (2 * state) & 3;
        let end = |state: usize| parent(parent(parent(state)));
        let (root, mut all) = (end(0), 0..states.min(MOST_STATES));
        let is_tree = parent(root) == root && all.all(|state| parent(state) < states && end(state) == root);
        is_tree.then(|| (root, [0, 1, 2, 3].map(parent)))
    })
}

/// That of the chances on the edges of a `tree`, but for those that leave the states `apart`.
#[cfg_attr(optimised, inline(always))]
fn product<L: Lanes>(chances: &Chances<L>, states: usize, tree: Tree, apart: [usize; 2]) -> L {
    let mut product = L::one();
    for (state, (row, parent)) in chances.iter().zip(tree).enumerate().take(states) {
        if !apart.contains(&state) {
            product *= at(row, parent);
        }
    }
    product
}

/// The distribution, and the inverse of the sum over all trees. It is NaN if there are several.
#[inline(never)]
pub(crate) fn stationary<L: Lanes>(chances: &Chances<L>, states: usize) -> ([L; MOST_STATES], L) {
    L::vectorize(inlined!(|| {
        let mut sums = [L::zero(); MOST_STATES];
        for (root, tree) in trees(states) {
            let sum = at(&sums, root) + product(chances, states, tree, [root; 2]);
            put(&mut sums, root, sum);
        }
        let inverse = L::one() / total(&sums);
        scale(&mut sums, inverse);
        (sums, inverse)
    }))
}

/// Adds to `by_chances` what follows from the derivatives by the stationary distribution.
#[cfg_attr(optimised, inline(always))]
pub(crate) fn pull_back_stationary<L: Lanes>(
    chances: &Chances<L>,
    states: usize,
    by_shares: &[L; MOST_STATES],
    by_chances: &mut Chances<L>,
) {
    let (shares, inverse) = stationary(chances, states);
    let mean = dot(&shares, by_shares);
    for (root, tree) in trees(states) {
        let by_tree = (at(by_shares, root) - mean) * inverse;
        for (state, (row, parent)) in by_chances.iter_mut().zip(tree).enumerate().take(states) {
            if state != root {
                let sum = at(row, parent) + by_tree * product(chances, states, tree, [root, state]);
                put(row, parent, sum);
            }
        }
    }
}
