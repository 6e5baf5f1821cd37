//! One file for each verb.

mod inspect;
mod loglik;
mod sample;
mod simulate;
mod states;

use crate::cli::{Cli, PrecisionName, Verb};
use crate::failure::{Failure, Result};

/// How a command that gave a result ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Finish {
    Done,
    NotConverged,
}

pub(crate) fn run(cli: &Cli) -> Result<Finish> {
    macro_rules! in_precision {
        ($verb:ident, $args:expr) => {
            match $args.model.precision {
                PrecisionName::F64 => $verb::run::<f64>($args, cli.json),
                PrecisionName::F32 => $verb::run::<f32>($args, cli.json),
            }
        };
    }
    if let Some(threads) = cli.threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into());
        pool.build_global().map_err(|error| Failure::other(error, "Ask for fewer with --threads."))?;
    }
    match &cli.verb {
        Verb::Inspect(args) => inspect::run(args, cli.json),
        Verb::Simulate(args) => in_precision!(simulate, args),
        Verb::Loglik(args) => in_precision!(loglik, args),
        Verb::Sample(args) => in_precision!(sample, args),
        Verb::States(args) => in_precision!(states, args),
    }
}
