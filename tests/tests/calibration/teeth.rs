//! Calibration must fail on samplers that are wrong. Each runs here on the program's own job, whole and broken.

use rootward_core::Arena;
use rootward_core::bffg::guided::{EdgeDraw, Guided, Layout, ParametricProcess, Passes, TimeGrid};
use rootward_core::infer::{
    Adaptive, Chain, Context, Move, Outcome, Posterior, Proposal, Schedule, Start, Vectorized,
};
use rootward_core::job::{Job, Run};
use rootward_tests::desk;
use zerocopy::IntoBytes;

use crate::cases::{Case, case};
use crate::ranks::{DRAWS, Ranks};
use crate::{priors, simulate};

const REPLICATES: u64 = 300;

/// `sample` draws the one parameter of a job, with a sampler that is whole or not.
fn only_the_whole_one_passes(case: &Case, sample: impl Fn(&Job<'_, f64>, bool) -> Vec<f64>) {
    let (desk, mut ranks) = (desk!(), [Ranks::default(), Ranks::default()]);
    for seed in 1..=REPLICATES {
        let (name, truth) = simulate(&desk, case, seed).remove(0);
        let job = format!(
            "@ {} {} --seed {seed} --chains 1 --burn-in 0 --draws 1",
            case.model,
            priors::options(case.priors)
        );
        desk.text(&format!("sample {job} --save-job {seed}.bin"), 3);
        let bytes = std::fs::read(desk.path(&format!("{seed}.bin"))).unwrap();
        let words: Vec<u64> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        let mut job = Job::decode(words.as_bytes()).unwrap();
        (job.settings.burn_in, job.settings.thin) = (400, 20);
        for (ranks, is_whole) in ranks.iter_mut().zip([true, false]) {
            ranks.add(&name, truth, sample(&job, is_whole).into_iter());
        }
    }
    let [whole, broken] = ranks;
    println!("{}\n  whole: {whole}\n  broken: {broken}", case.name);
    assert!(whole.are_uniform() && !broken.are_uniform());
}

/// Takes every move for a symmetric one, unless it is whole.
struct Hastings<P>(P, bool);

impl<P: Proposal<f64>> Proposal<f64> for Hastings<P> {
    fn propose(&mut self, from: &[f64], to: &mut [f64], context: &mut Context<'_, f64>) -> Move<f64> {
        let proposed = self.0.propose(from, to, context);
        if self.1 || context.warm_up.is_some() { proposed } else { Move::symmetric() }
    }

    fn observe(&mut self, outcome: &Outcome<'_, f64>) {
        self.0.observe(outcome);
    }
}

#[test]
fn a_sampler_without_its_hastings_factor_fails() {
    only_the_whole_one_passes(
        &case("Hastings factor", "--fix root=0", "sigma2=inv_gamma(3,2)"),
        |job, is_whole| {
            let mut storage = vec![0.0; job.room()];
            let arena = &mut Arena::new(&mut storage);
            let likelihood = job.model.likelihood(arena).unwrap();
            let mut target =
                Posterior::new(job.parameters, Vectorized::scalar(&likelihood, arena).unwrap(), arena)
                    .unwrap();
            let start = Start { seed: job.settings.seed, chain: 0, centre: job.centre, spread: job.spread };
            let schedule = Schedule { burn_in: job.settings.burn_in, thin: job.settings.thin };
            let mut chain = Chain::new(&mut target, &start, schedule, arena).unwrap();
            let mut proposal = Hastings(Adaptive::new(&start, 1, arena).unwrap(), is_whole);
            let step = || {
                let draw = chain.step(&mut target, &mut proposal)?;
                job.parameters.free_values(target.values(draw)).next()
            };
            std::iter::repeat_with(step).flatten().take(DRAWS).collect()
        },
    );
}

/// Gives every guided edge the weight 1, unless it is whole.
struct Weights<F>(F, bool);

impl<F: ParametricProcess<f64>> ParametricProcess<f64> for Weights<F> {
    fn values(&self) -> usize {
        self.0.values()
    }

    fn layout(&self) -> Layout {
        self.0.layout()
    }

    fn at(&self, values: &[f64], work: &mut dyn FnMut(&dyn Passes<f64>)) {
        self.0.at(values, &mut |passes| work(&Weights(passes, self.1)));
    }
}

impl Passes<f64> for Weights<&dyn Passes<f64>> {
    fn filter(
        &self,
        course: &TimeGrid<'_, f64>,
        references: &[f64],
        refined: bool,
        messages: &mut [f64],
    ) -> f64 {
        self.0.filter(course, references, refined, messages)
    }

    fn descend(&self, course: &TimeGrid<'_, f64>, leg: EdgeDraw<'_, f64>) -> f64 {
        let is_kept = self.1 || leg.node == 0;
        let log_weight = self.0.descend(course, leg);
        if is_kept || !log_weight.is_finite() { log_weight } else { 0.0 }
    }
}

#[test]
fn a_guided_sampler_without_its_weights_fails() {
    let model = "--model sde --drift 2*sin(3*x) --diffusion s*(1+0.6*sin(2*x)) --steps 2 --fix root=0 --fix noise=0.05";
    only_the_whole_one_passes(
        &Case { source: "--tips 8", ..case("Guided weights", model, "s=lognormal(0,0.5)") },
        |job, is_whole| {
            let (mut model, mut storage) = (*job.model.guided().unwrap(), vec![0.0; job.room()]);
            // A grid of states would leave the weights too little to do.
            model.data.grid_states = &[];
            let arena = &mut Arena::new(&mut storage);
            let likelihood =
                &mut Guided::new(model.grid(arena).unwrap(), Weights(model, is_whole), arena).unwrap();
            let mut run = Run::new(job, 0, likelihood, arena).unwrap();
            std::iter::repeat_with(|| run.step(likelihood).map(|draw| draw[0]))
                .flatten()
                .take(DRAWS)
                .collect()
        },
    );
}
