//! Two traits on a tree of height 2 and degree 10: simulate them, filter, guide, and infer their rate.

#![no_std]
#![no_main]

use rootward_core::fixed::{Prior, Sampler, Tree, brownian};
use rootward_core::rand_core::SeedableRng;
use rootward_core::random::Stream;
use rootward_firmware::runtime;

const SEED: u64 = 1;
static TREE: Tree<f32, 111> = Tree::balanced(2, 10, 1.0);

fn run() -> rootward_core::Result<()> {
    let model = |sigma2| brownian::<f32, 2>(sigma2).starting_at([0.0; 2]).with_noise(0.01);
    let (truth, generator) = (model(0.5), &mut Stream::seed_from_u64(SEED));
    let simulated = truth.simulate(&TREE, generator)?;

    let filtered = truth.filter(&TREE, &simulated.readings)?;
    defmt::println!("log-likelihood {}", filtered.log_likelihood());
    for (state, guided) in simulated.states.iter().zip(&filtered.guide(generator)?).skip(1).take(3) {
        defmt::println!("inner node at {} is drawn at {}", state.as_slice(), guided.as_slice());
    }

    let mut sampler = Sampler::<f32, 1>::new([Prior::inv_gamma(3.0, 2.0)], SEED);
    while sampler.summary().draws < 2000 {
        // Other work goes here too.
        sampler.run(10, |[sigma2]| model(sigma2).log_likelihood(&TREE, &simulated.readings))?;
    }
    defmt::println!("{}", sampler.summary());
    Ok(())
}

#[cortex_m_rt::entry]
fn main() -> ! {
    runtime::end(run())
}
