//! Characters, against enumeration with a dense matrix exponential.

mod bridges;

use rootward_core::Arena;
use rootward_core::infer::{LaneDensity, Target, Vectorized};
use rootward_core::math::Real;
use rootward_core::model::character::{CharacterData, CharacterLikelihood, CharacterModel, Rates, Root};
use rootward_core::nalgebra::{DMatrix, DVector};
use rootward_core::random::{Purpose, Stream};
use rootward_core::tree::{Merge, Planner, Subtree, Tree};

use crate::{assert_close, assert_gradient};

/// With an observation at every node.
fn with_target<T: Real, R>(
    model: CharacterModel,
    parents: &[u32],
    lengths: &[f64],
    sets: &[u64],
    rates: &[f64],
    work: impl FnOnce(&mut dyn Target<T>, &[T]) -> R,
) -> R {
    let (count, narrow) =
        (parents.len(), |numbers: &[f64]| numbers.iter().map(|&x| T::from_f64(x)).collect::<Vec<T>>());
    let (mut order, mut merges, mut times) =
        (vec![0; count], vec![Merge::default(); count - 1], vec![[T::zero(); 3]; count - 1]);
    let planner = Planner {
        order: &mut order,
        merges: &mut merges,
        times: &mut times,
        indices: &mut vec![0; count],
        subtrees: &mut vec![Subtree::default(); 2 * count - 1],
    };
    let plan = planner
        .plan(&Tree::new(parents, &narrow(lengths)).unwrap(), &(0..count as u32).collect::<Vec<_>>(), 1)
        .unwrap();
    let sets: Vec<u64> = order.iter().map(|&node| sets[node as usize]).collect();
    let likelihood = CharacterLikelihood::new(model, CharacterData { plan, sets: &sets }).unwrap();
    let mut storage = vec![T::NAN; likelihood.scratch() + likelihood.gradient_scratch().unwrap()];
    let arena = &mut Arena::new(&mut storage);
    work(&mut Vectorized::scalar(&likelihood, arena).unwrap().with_gradient(arena).unwrap(), &narrow(rates))
}

fn log_likelihood<T: Real>(
    model: CharacterModel,
    parents: &[u32],
    lengths: &[f64],
    sets: &[u64],
    rates: &[f64],
) -> f64 {
    with_target::<T, _>(model, parents, lengths, sets, rates, |target, rates| {
        target.log_density(rates).to_f64()
    })
}

/// By the Markov chain tree theorem: each state's weight is a minor of -Q. `None` if it is not unique.
fn stationary(q: &DMatrix<f64>) -> Option<DVector<f64>> {
    let minor = |state: usize, _| (-q).remove_row(state).remove_column(state).determinant();
    let weights = DVector::from_fn(q.nrows(), minor);
    (weights.sum() > 1e-13).then(|| &weights / weights.sum())
}

#[test]
fn a_stationary_root_is_in_the_state_that_is_never_left() {
    let model = CharacterModel { rates: Rates::All, states: 3, root: Root::Stationary };
    for last in 0..3 {
        let mut rates = [0.0; 6];
        (0..3).filter(|&from| from != last).for_each(|from| rates[model.index(from, last)] = 0.7);
        let (parents, lengths, sets) = ([0, 0], [0.0, 0.4], [7, 1 << last]);
        assert_close(log_likelihood::<f64>(model, &parents, &lengths, &sets, &rates), 0.0, 1e-14, last);
        with_target(model, &parents, &lengths, &sets, &rates, |target, rates| {
            assert_gradient(target, rates, last)
        });
    }
}

#[test]
fn pruning_is_the_sum_over_all_states_of_all_nodes() {
    let mut impossible = 0;
    for seed in 0..900 {
        let mut stream = Stream::new(seed, 0, Purpose::Simulation);
        let (states, count) = (2 + stream.index(3) as usize, 1 + stream.index(6) as usize);
        let model = CharacterModel {
            rates: [Rates::Equal, Rates::Symmetric, Rates::All][seed as usize % 3],
            states: states as u8,
            root: [Root::Uniform, Root::Stationary, Root::FitzJohn][seed as usize / 300],
        };
        let mut size =
            |spread: f64| if stream.index(6) == 0 { 0.0 } else { Real::exp(spread * stream.normal::<f64>()) };
        let (rates, lengths): (Vec<_>, Vec<_>) =
            ((0..model.values()).map(|_| size(2.0)).collect(), (0..count).map(|_| size(1.5)).collect());
        let parents: Vec<u32> = (0..count as u32).map(|node| stream.index(node)).collect();
        let sets: Vec<u64> = (0..count).map(|_| u64::from(1 + stream.index((1 << states) - 1))).collect();

        // The rates lie row by row, and a symmetric model has those above the diagonal.
        let (mut q, mut next) = (DMatrix::<f64>::zeros(states, states), rates.iter().cycle());
        for (from, to) in
            (0..states * states).map(|at| (at / states, at % states)).filter(|(from, to)| from != to)
        {
            q[(from, to)] = if model.rates == Rates::Symmetric && to < from {
                q[(to, from)]
            } else {
                *next.next().unwrap()
            };
            q[(from, from)] -= q[(from, to)];
        }
        let chances: Vec<_> = lengths.iter().map(|&length| (&q * length).exp()).collect();
        let chance = |mut code: usize| {
            let assigned: Vec<usize> = (0..count).map(|_| (code % states, code /= states).0).collect();
            let of_node = |node: usize| {
                let arrival = if node == 0 {
                    1.0
                } else {
                    chances[node][(assigned[parents[node] as usize], assigned[node])]
                };
                arrival * (sets[node] >> assigned[node] & 1) as f64
            };
            (0..count).map(of_node).product::<f64>()
        };
        let given_root = |root: usize| (root..states.pow(count as u32)).step_by(states).map(chance).sum();
        let message = DVector::<f64>::from_fn(states, |root, _| given_root(root));
        let found = log_likelihood::<f64>(model, &parents, &lengths, &sets, &rates);
        let expected = match model.root {
            Root::FitzJohn => message.norm_squared() / message.sum().max(f64::MIN_POSITIVE),
            Root::Stationary if model.rates == Rates::All => match stationary(&q) {
                Some(chances) => chances.dot(&message),
                None => {
                    assert!(!found.is_finite(), "{seed}");
                    continue;
                }
            },
            _ => message.mean(),
        };
        if found.is_finite() {
            with_target(model, &parents, &lengths, &sets, &rates, |target, rates| {
                assert_gradient(target, rates, seed)
            });
        }
        impossible += usize::from(found == f64::NEG_INFINITY);
        assert_close(Real::exp(found), expected, 1e-10 * expected.abs() + 1e-15, seed);
        assert_close(
            Real::exp(log_likelihood::<f32>(model, &parents, &lengths, &sets, &rates)),
            expected,
            1e-4 * expected.abs() + 1e-15,
            seed,
        );
    }
    assert!((1..300).contains(&impossible), "{impossible}");
}

#[test]
fn a_star_whose_tips_come_sorted_by_state_loses_none_to_underflow() {
    let (parents, lengths) = (vec![0; 2001], vec![0.01; 2001]);
    let sets: Vec<u64> = (0..2001).map(|node| [3, 1, 2][usize::div_ceil(node, 1000)]).collect();
    let change = 0.5 - 0.5 * Real::exp(-0.02);
    let expected = 1000.0 * Real::ln(change * (1.0 - change));
    for rates in [Rates::Equal, Rates::All] {
        let (model, values) =
            (CharacterModel { rates, states: 2, root: Root::Uniform }, &[1.0; 2][..rates as usize / 2 + 1]);
        assert_close(log_likelihood::<f64>(model, &parents, &lengths, &sets, values), expected, 1e-8, rates);
        assert_close(log_likelihood::<f32>(model, &parents, &lengths, &sets, values), expected, 1e-2, rates);
        with_target(model, &parents, &lengths, &sets, values, |target, values| {
            assert_gradient(target, values, rates)
        });
    }
}

#[test]
fn a_long_chain_of_jumps_keeps_its_digits_however_unlikely() {
    // Each state leads only to the next, so the number of jumps is Poisson until the last state.
    for (states, rate) in [(6, 1e-6), (7, 0.9), (12, 1e-3), (12, 30.0), (20, 2.0)] {
        let (model, jumps) =
            (CharacterModel { rates: Rates::All, states: states as u8, root: Root::Uniform }, states - 2);
        let mut rates = vec![0.0; model.values()];
        (1..states).for_each(|to| rates[model.index(to - 1, to)] = rate);
        let (parents, lengths, sets) = ([0, 0, 0], [0.0, 0.7, 1.0], [1, 1 << jumps, (1 << states) - 1]);
        let mean = 0.7 * rate;
        let expected = (1..=jumps).map(|count| Real::ln(mean / count as f64)).sum::<f64>() - mean;
        let found = log_likelihood::<f64>(model, &parents, &lengths, &sets, &rates);
        assert_close(found + Real::ln(states as f64), expected, 1e-9, (states, rate));
        with_target(model, &parents, &lengths, &sets, &rates, |target, rates| {
            assert_gradient(target, rates, states)
        });
    }
}
