//! Chains and proposals, on targets whose answers are known.

use rootward_core::infer::{
    Adaptive, Chain, Context, FnTarget, Move, Proposal, RandomWalk, Schedule, Start, Target,
};
use rootward_core::math::Real;
use rootward_core::{Arena, Error};

use crate::assert_close;

pub(crate) struct Plan {
    pub(crate) seed: u64,
    pub(crate) chain: u32,
    pub(crate) draws: usize,
    pub(crate) thin: u32,
    pub(crate) batch: usize,
}

impl Plan {
    pub(crate) fn of(draws: usize) -> Self {
        Self { seed: 1, chain: 0, draws, thin: 1, batch: 1 }
    }

    /// Draws with `proposal`, or else with the default, on exactly the storage that `room` names.
    pub(crate) fn run<T: Real>(
        &self,
        target: &mut dyn Target<T>,
        proposal: Option<&mut dyn Proposal<T>>,
    ) -> Vec<Vec<T>> {
        let dimension = target.dimension();
        let mut storage =
            vec![T::NAN; Chain::<T>::room(dimension) + Adaptive::<T>::room(dimension, self.batch)];
        let mut arena = Arena::new(&mut storage);
        let (centre, spread) = (vec![T::zero(); dimension], vec![T::of(2.0); dimension]);
        let start = Start { seed: self.seed, chain: self.chain, centre: &centre, spread: &spread };
        let schedule = Schedule { burn_in: Adaptive::<T>::burn_in(dimension), thin: self.thin };
        let mut chain = Chain::new(target, &start, schedule, &mut arena).unwrap();
        let mut adaptive = Adaptive::new(&start, self.batch, &mut arena).unwrap();
        assert!(arena.rest().is_empty());
        let proposal = proposal.map_or(&mut adaptive as &mut dyn Proposal<T>, |proposal| proposal);
        std::iter::repeat_with(|| chain.step(target, proposal).map(<[T]>::to_vec))
            .flatten()
            .take(self.draws)
            .collect()
    }
}

pub(crate) fn mean<T>(draws: &[Vec<T>], of: impl Fn(&[T]) -> f64) -> f64 {
    draws.iter().map(|draw| of(draw)).sum::<f64>() / draws.len() as f64
}

/// Gamma with shape 3, whose mean is 3.
fn gamma(x: &[f64]) -> f64 {
    2.0 * Real::ln(x[0]) - x[0]
}

/// x is standard normal, and y is normal about x² with a standard deviation of 1/2.
fn banana(x: &[f64]) -> f64 {
    -0.5 * x[0] * x[0] - 2.0 * (x[1] - x[0] * x[0]) * (x[1] - x[0] * x[0])
}

/// Logarithms of 30 unit exponentials, which no t distribution fits.
fn skewed(x: &[f64]) -> f64 {
    x.iter().map(|&x| x - Real::exp(x)).sum()
}

struct Stretch {
    honest: bool,
}

impl Proposal<f64> for Stretch {
    fn propose(&mut self, from: &[f64], to: &mut [f64], context: &mut Context<f64>) -> Move<f64> {
        to[0] = from[0] * Real::exp(context.stream.normal::<f64>());
        if self.honest { Move::new(-Real::ln(to[0]), -Real::ln(from[0])) } else { Move::symmetric() }
    }
}

#[test]
fn a_proposal_needs_its_forward_and_backward_densities() {
    for (honest, expected) in [(true, 3.0), (false, 2.0)] {
        let draws = Plan::of(60_000).run(&mut FnTarget::new(1, gamma), Some(&mut Stretch { honest }));
        assert_close(mean(&draws, |x| x[0]), expected, 0.06, honest);
    }
}

#[test]
fn both_walks_and_the_default_sample_a_banana() {
    let (mut joint, mut single) = (RandomWalk::joint(&[1.0, 1.5]), RandomWalk::one_at_a_time(&[1.0, 1.5]));
    for (name, proposal) in
        [("joint", Some(&mut joint as _)), ("single", Some(&mut single as _)), ("default", None)]
    {
        let draws = Plan { thin: 10, ..Plan::of(60_000) }.run(&mut FnTarget::new(2, banana), proposal);
        assert_close(mean(&draws, |x| x[0]), 0.0, 0.06, name);
        assert_close(mean(&draws, |x| x[1]), 1.0, 0.1, name);
        assert_close(mean(&draws, |x| (x[1] - x[0] * x[0]) * (x[1] - x[0] * x[0])), 0.25, 0.01, name);
    }
}

#[test]
fn a_one_parameter_walk_moves_one_coordinate_a_step() {
    let draws =
        Plan::of(200).run(&mut FnTarget::new(2, banana), Some(&mut RandomWalk::one_at_a_time(&[1.0, 1.0])));
    assert!(draws.windows(2).all(|pair| pair[0][0] == pair[1][0] || pair[0][1] == pair[1][1]));
    assert!(draws[0][0] != draws[199][0] && draws[0][1] != draws[199][1]);
}

#[test]
fn the_default_samples_many_skewed_coordinates() {
    let draws = Plan { thin: 20, ..Plan::of(20_000) }.run(&mut FnTarget::new(30, skewed), None);
    let euler = 0.577_215_664_9;
    assert_close(mean(&draws, |x| x.iter().sum::<f64>() / 30.0), -euler, 0.02, "mean");
    assert_close(
        mean(&draws, |x| x.iter().map(|&x| Real::exp(x)).sum::<f64>() / 30.0),
        1.0,
        0.015,
        "exponential",
    );
}

#[test]
fn a_few_steps_of_the_walk_do_not_spoil_the_shape_of_a_wide_target() {
    // Logarithms of 60 gammas of shape 10, whose mean is ψ(10) and whose variance is ψ'(10).
    let mut target = FnTarget::new(60, |x: &[f64]| x.iter().map(|&x| 10.0 * x - Real::exp(x)).sum());
    let draws = Plan::of(20_000).run(&mut target, None);
    let errors = (0..60).map(|axis| mean(&draws, |x| x[axis]) - 2.251_752_589);
    let effective = 60.0 * 0.105_166_336 / errors.map(|error| error * error).sum::<f64>();
    assert!(effective > 400.0, "{effective}");
}

#[test]
fn the_default_finds_a_narrow_correlated_target_far_from_its_start() {
    let standardised = |x: &[f64]| [(x[0] - 300.0) / 1e-4, (x[1] + 5e4 - 1e6 * (x[0] - 300.0)) / 3.0];
    let mut target = FnTarget::new(2, |x: &[f64]| standardised(x).iter().map(|z| -0.5 * z * z).sum());
    let draws = Plan::of(10_000).run(&mut target, None);
    for axis in 0..2 {
        assert_close(mean(&draws, |x| standardised(x)[axis]), 0.0, 0.06, axis);
        assert_close(mean(&draws, |x| standardised(x)[axis] * standardised(x)[axis]), 1.0, 0.08, axis);
    }
}

#[test]
fn batches_change_no_draw_but_seeds_and_chains_do() {
    for (dimension, density) in [(2, banana as fn(&[f64]) -> f64), (30, skewed)] {
        let run = |plan: Plan| plan.run(&mut FnTarget::new(dimension, density), None);
        let reference = run(Plan::of(300));
        assert_eq!(run(Plan { batch: 4, ..Plan::of(300) }), reference);
        assert_eq!(run(Plan { batch: 7, ..Plan::of(300) }), reference);
        assert_eq!(
            run(Plan { thin: 3, ..Plan::of(100) }),
            reference.iter().skip(2).step_by(3).cloned().collect::<Vec<_>>()
        );
        assert_ne!(run(Plan { seed: 2, ..Plan::of(300) }), reference);
        assert_ne!(run(Plan { chain: 1, ..Plan::of(300) }), reference);
    }
}

#[test]
fn a_chain_counts_its_moves_and_remembers_its_best_state() {
    let (mut target, mut storage) = (FnTarget::new(1, gamma), [0.0; 3]);
    let start = Start { seed: 1, chain: 0, centre: &[9.0], spread: &[0.0] };
    let mut chain =
        Chain::new(&mut target, &start, Schedule { burn_in: 10, thin: 1 }, &mut Arena::new(&mut storage))
            .unwrap();
    let (mut walk, mut moves) = (RandomWalk::joint(&[3.0]), 0);
    for step in 0..2010 {
        let before = chain.state().0[0];
        let draw = chain.step(&mut target, &mut walk).map(|draw| draw[0]);
        assert_eq!(draw.is_some(), step >= 10);
        moves += u32::from(draw.is_some_and(|draw| draw != before));
    }
    assert_eq!((chain.tally().proposed, chain.tally().accepted), (2000, moves));
    assert_close(chain.best().0[0], 2.0, 0.02, "the mode");
    assert_eq!(chain.best().1, gamma(chain.best().0));
}

#[test]
fn a_chain_says_why_it_cannot_start() {
    let (start, schedule) =
        (Start { seed: 1, chain: 0, centre: &[-9.0], spread: &[1.0] }, Schedule { burn_in: 0, thin: 1 });
    let attempt = |storage: &mut [f64]| {
        Chain::new(&mut FnTarget::new(1, gamma), &start, schedule, &mut Arena::new(storage)).err()
    };
    assert_eq!(attempt(&mut [0.0; 2]), Some(Error::Room { needed: 3, available: 2 }));
    assert_eq!(attempt(&mut [0.0; 3]), Some(Error::NoStart));
}
