//! A job of format 1 for each family, and some with all that format 2 adds, as `rootward sample --save-job` wrote it.

use rootward_core::infer::{FnTarget, Posterior, Target, Vectorized};
use rootward_core::job::{Digest, Job};
use rootward_core::math::Real;
use rootward_core::{Arena, Error, Result};
use zerocopy::IntoBytes;

use crate::job::run_changed;

const JOBS: [(&str, &[u8]); 11] = [
    ("traits", include_bytes!("jobs/traits.job")),
    ("spectrum", include_bytes!("jobs/spectrum.job")),
    ("tracks", include_bytes!("jobs/tracks.job")),
    ("character", include_bytes!("jobs/character.job")),
    ("guided", include_bytes!("jobs/guided.job")),
    ("formulas", include_bytes!("jobs/formulas.job")),
    ("landmarks", include_bytes!("jobs/landmarks.job")),
    ("mixture", include_bytes!("jobs/mixture.job")),
    ("counts", include_bytes!("jobs/counts.job")),
    ("epidemic", include_bytes!("jobs/epidemic.job")),
    ("wells", include_bytes!("jobs/wells.job")),
];

fn aligned(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
}

/// Checks that the job is written back as it was read, and runs. Returns the hash of its likelihood
/// at the centre of its chains.
fn check<T: Real>(bytes: &[u8]) -> Result<Digest> {
    let (job, mut again) = (Job::<T>::decode(bytes)?, Vec::new());
    job.encode(&mut |piece| again.extend_from_slice(piece))?;
    // After the header. Format 1 lacks the last two sections, which are then empty.
    assert_eq!(again[24..], [&bytes[24..], &[0; 16][..if bytes[4] == 1 { 16 } else { 0 }]].concat());
    let (mut storage, mut draws) = (vec![T::NAN; job.room()], 0);
    job.run(&mut storage, &mut |_, draw| draws += u32::from(draw.is_some()))?;
    assert_eq!(draws, 20);

    let (arena, flat) = (&mut Arena::new(&mut storage), |_: &[T]| T::zero());
    let flat = FnTarget::new(job.parameters.elements().len(), flat);
    let values = Posterior::new(job.parameters, flat, arena)?.values(job.centre).to_vec();
    let log_likelihood = match job.model.guided() {
        Some(model) => model.likelihood(arena)?.log_density(&values),
        None => Vectorized::scalar(&job.model.likelihood(arena)?, arena)?.log_density(&values),
    };
    assert!(log_likelihood.is_finite());
    let mut digest = Digest::new();
    digest.add_values(&[log_likelihood]);
    Ok(digest)
}

/// A pin changes only in a commit that says why.
#[test]
fn stored_jobs_keep_their_bytes_and_the_bits_of_their_likelihoods() {
    let line = |(name, bytes): (&str, &[u8])| {
        let words = aligned(bytes);
        let digest = match check::<f32>(words.as_bytes()) {
            Err(Error::Unsupported) => check::<f64>(words.as_bytes()),
            digest => digest,
        };
        format!("{name} {}\n", digest.expect(name))
    };
    let found = JOBS.map(line).concat();
    assert!(found == include_str!("pins/jobs.txt"), "the bits are now\n{found}");
}

#[test]
fn nonsense_of_any_family_indexes_nothing_out_of_range() {
    for (name, bytes) in JOBS.into_iter().filter(|&(name, _)| name != "spectrum") {
        assert!(run_changed(&aligned(bytes), 1000) > 100, "{name}");
    }
}
