//! Jobs as bytes, and runs on lent storage.

use rootward_core::infer::{Covariance, Parameter, Parameters, Prior};
use rootward_core::job::{Digest, Job, Moves, Settings};
use rootward_core::model::gaussian::{Block, ProcessKind, Route, TraitData, TraitModel};
use rootward_core::model::{Model, Shape};
use rootward_core::{Error, Result};
use zerocopy::IntoBytes;

use crate::cases::{Dice, OwnedTree};

const HEADER: usize = 24;

/// A small job with every kind of section, in words, so that it is aligned.
fn encoded() -> Result<Vec<u64>> {
    let plan = OwnedTree { parents: vec![0, 0, 1, 1, 0], lengths: vec![0.0, 1.0, 1.0, 1.0, 2.0] }
        .plan(&[2, 3, 4], 1);
    let variance = Parameter::free(Prior::flat()).within(0.0, f64::INFINITY)?;
    let elements =
        [variance, variance, Parameter::correlated(), Parameter::fixed(0.0), Parameter::tied(3, 1.0)];
    let covariances = [Covariance::inverse_wishart(0, 2, 4.0)?];
    let job = Job {
        settings: Settings { seed: 1, chains: 2, draws: 20, burn_in: 40, thin: 1, moves: Moves::Adaptive },
        parameters: Parameters::with_covariances(&elements, &covariances, &[1.0, 0.0, 0.0, 1.0])?,
        centre: &[0.0; 3],
        spread: &[1.0; 3],
        steps: &[],
        model: Model::Traits(
            TraitModel { rate_shape: Shape::Symmetric, ..TraitModel::new(ProcessKind::Brownian, 2) },
            Route::Matrix,
            TraitData {
                blocks: &[Block { first_column: 0, columns: 2, observations: 3, stem: plan.stem }],
                merges: &plan.merges,
                times: &plan.times,
                values: &[1.0, 2.0, f64::NAN, 0.5, -1.0, 0.0],
                errors: &[0.1; 6],
            },
        ),
    };
    let mut bytes = Vec::new();
    job.encode(&mut |piece| bytes.extend_from_slice(piece))?;
    let words: Vec<u64> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    assert_eq!(run(Job::decode(words.as_bytes())?), run(job));
    Ok(words)
}

fn run(job: Job<'_, f64>) -> Result<Digest> {
    job.run(&mut vec![f64::NAN; job.room()], &mut |_, _| {})
}

#[test]
fn the_digest_is_the_hash_of_each_chain_in_order() -> Result<()> {
    let words = encoded()?;
    let (job, mut chains, mut expected) =
        (Job::<f64>::decode(words.as_bytes())?, [Digest::new(); 2], Digest::new());
    let digest = job.run(&mut vec![0.0; job.room()], &mut |chain, draw| {
        chains[chain as usize].add_values(draw.unwrap_or_default())
    })?;
    chains.into_iter().for_each(|chain| expected.add_chain(chain));
    assert_eq!(digest, expected);
    assert_ne!(chains[0], chains[1]);
    Ok(())
}

#[test]
fn too_little_room_gives_both_numbers() -> Result<()> {
    let words = encoded()?;
    let job = Job::<f64>::decode(words.as_bytes())?;
    assert_eq!(job.run(&mut [0.0; 5], &mut |_, _| {}), Err(Error::Room { needed: job.room(), available: 5 }));
    Ok(())
}

#[test]
fn a_cut_or_changed_job_is_refused() -> Result<()> {
    let mut words = encoded()?;
    let bytes = words.as_mut_bytes();
    assert_eq!(Job::<f32>::decode(bytes).err(), Some(Error::Unsupported));
    for index in 0..bytes.len() {
        assert!(Job::<f64>::decode(&bytes[..index]).is_err(), "cut at {index}");
        bytes[index] ^= 4;
        assert!(Job::<f64>::decode(bytes).is_err(), "changed at {index}");
        bytes[index] ^= 4;
    }
    bytes[4] = 9;
    assert_eq!(Job::<f64>::decode(bytes).err(), Some(Error::JobVersion { found: 9 }));
    Ok(())
}

/// Changes a few bytes of a job, so many `times`, and mends the checksum. Returns how often it then ran.
pub(crate) fn run_changed(sound: &[u64], times: usize) -> usize {
    let (mut dice, mut ran) = (Dice::new(1), 0);
    for _ in 0..times {
        let mut words = sound.to_vec();
        let sections = &mut words.as_mut_bytes()[HEADER..];
        for _ in 0..=dice.0.index(3) {
            let byte = [0, 1, 2, 3, 255, dice.0.index(256) as u8][dice.0.index(6) as usize];
            sections[dice.0.index(sections.len() as u32) as usize] = byte;
        }
        let mut checksum = Digest::new();
        checksum
            .add_values(&words[HEADER / 8..].iter().map(|&word| f64::from_bits(word)).collect::<Vec<_>>());
        words[1] = checksum.0;
        if let Ok(mut job) = Job::<f64>::decode(words.as_bytes()) {
            job.settings = Settings { chains: 1, draws: 5, burn_in: 20, thin: 1, ..job.settings };
            ran += usize::from(job.run(&mut [0.0; 6000], &mut |_, _| {}).is_ok());
        }
    }
    ran
}

#[test]
fn nonsense_with_a_right_checksum_never_panics() -> Result<()> {
    let ran = run_changed(&encoded()?, 5000);
    assert!(ran > 1000, "only {ran} of the changed jobs got as far as running");
    Ok(())
}
