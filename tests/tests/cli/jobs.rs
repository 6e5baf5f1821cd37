//! Saved jobs, as firmware reads them.

use std::io::Read;

use rootward_core::infer::{Target, Vectorized};
use rootward_core::job::{Digest, Job, Run, Settings};
use rootward_core::math::Real;
use rootward_core::random::{Purpose, Stream};
use rootward_core::{Arena, Tape};
use rootward_tests::{desk, json_of, number};
use zerocopy::IntoBytes;

/// The words of the header, and which of them is the checksum.
const HEADER: usize = 3;
const CHECKSUM: usize = 1;

fn run<T: Real>(job: Job<'_, T>) -> rootward_core::Result<Digest> {
    job.run(&mut vec![T::NAN; job.room().min(100_000)], &mut |_, _| {})
}

struct Reel {
    bytes: std::collections::VecDeque<u8>,
    is_playing: bool,
}

impl Tape for Reel {
    fn exchange(&mut self, bytes: &mut [u8]) {
        if self.is_playing { self.bytes.read_exact(bytes).unwrap() } else { self.bytes.extend(&*bytes) }
    }
}

/// A likelihood that takes so many points at a time.
struct Batched<M>(M, usize);

impl<T: Real, M: Target<T>> Target<T> for Batched<M> {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn log_density(&mut self, point: &[T]) -> T {
        self.0.log_density(point)
    }

    fn gradient(&mut self, point: &[T], gradient: &mut [T]) -> Option<T> {
        self.0.gradient(point, gradient)
    }

    fn batch(&self) -> usize {
        self.1
    }
}

/// The digest of the first chain, if after every `period` steps it is saved and made anew in other storage.
fn with_checkpoints<T: Real>(job: &Job<'_, T>, period: usize) -> Digest {
    fn stretch<T: Real>(
        job: &Job<'_, T>,
        mut likelihood: impl Target<T>,
        reel: &mut Reel,
        steps: usize,
    ) -> Option<Digest> {
        let mut storage = vec![T::NAN; job.chain_room(likelihood.batch())];
        let mut run = Run::new(job, 0, &mut likelihood, &mut Arena::new(&mut storage)).unwrap();
        if std::mem::take(&mut reel.is_playing) {
            run.persist(
                &mut likelihood,
                &mut Reel { bytes: std::mem::take(&mut reel.bytes), is_playing: true },
            );
        }
        for _ in 0..steps {
            if run.step(&mut likelihood).is_some() && run.chain().draws() == job.settings.draws {
                return Some(run.digest());
            }
        }
        run.persist(&mut likelihood, reel);
        reel.is_playing = true;
        None
    }
    let mut reel = Reel { bytes: [].into(), is_playing: false };
    let anew = |batch: usize| {
        let mut storage = vec![T::NAN; job.room()];
        let mut arena = Arena::new(&mut storage);
        if let Some(model) = job.model.guided() {
            return stretch(job, model.likelihood(&mut arena).unwrap(), &mut reel, period);
        }
        let likelihood = job.model.likelihood(&mut arena).unwrap();
        let mut more = vec![T::NAN; job.model.gradient_room().unwrap_or(0)];
        let target =
            Vectorized::scalar(&likelihood, &mut arena).unwrap().with_gradient(&mut Arena::new(&mut more));
        stretch(job, Batched(target.unwrap(), batch), &mut reel, period)
    };
    [1, 7, 4].into_iter().cycle().find_map(anew).unwrap()
}

/// Each saved job has its run's digest, also through a checkpoint at every step. Changed at random, with its checksum made right again, it
/// may be refused or run, but must not panic.
fn fuzz<T: Real>(precision: &str) {
    let (desk, mut stream) = (desk!(), Stream::new(1, 0, Purpose::Simulation));
    let rounds = std::env::var("ROOTWARD_FUZZ_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    for (index, line) in desk.suite(precision).iter().enumerate() {
        let digest =
            json_of(&mut desk.command(&format!("{line} --save-job {index}.bin")), 3)["digest"].take();
        let bytes = std::fs::read(desk.path(&format!("{index}.bin"))).unwrap();
        let sound: Vec<u64> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        assert_eq!(run(Job::<T>::decode(sound.as_bytes()).unwrap()).unwrap().to_string(), digest, "{line}");
        let job = Job::<T>::decode(sound.as_bytes()).unwrap();
        let job = Job { settings: Settings { burn_in: 200, draws: 30, thin: 2, ..job.settings }, ..job };
        assert_eq!(with_checkpoints(&job, 1), with_checkpoints(&job, usize::MAX), "{line}");
        let mut ran = 0;
        for _ in 0..rounds {
            let mut words = sound.clone();
            let sections = words[HEADER..].as_mut_bytes();
            for _ in 0..=stream.index(3) {
                // Most of the structure lies near the start, and most of the rest is numbers.
                let reach = sections.len().min([600, usize::MAX][stream.index(2) as usize]);
                let place = stream.index(reach as u32);
                sections[place as usize] =
                    [0, 1, 2, 3, 255, stream.index(256) as u8][stream.index(6) as usize];
            }
            let mut checksum = Digest::new();
            checksum.add_bytes(sections);
            words[CHECKSUM] = checksum.0;
            if let Ok(job) = Job::<T>::decode(words.as_bytes()) {
                let settings = Settings { chains: 1, draws: 2, burn_in: 1, thin: 1, ..job.settings };
                ran += usize::from(run(Job { settings, ..job }).is_ok());
            }
        }
        assert!(ran > rounds / 20, "{line}: only {ran} of the changed jobs got as far as running");
    }
}

#[test]
fn saved_jobs_run_alike_and_nonsense_never_panics_in_f32() {
    fuzz::<f32>("f32");
}

#[test]
fn saved_jobs_run_alike_and_nonsense_never_panics_in_f64() {
    fuzz::<f64>("f64");
}

#[test]
fn the_suite_reaches_subnormal_and_huge_numbers() {
    let desk = desk!();
    for (precision, least, most) in
        [("f32", f32::MIN_POSITIVE.into(), f32::MAX.into()), ("f64", f64::MIN_POSITIVE, f64::MAX)]
    {
        let lines = desk.suite(precision).into_iter().filter(|line| line.contains("log(sigma2)"));
        let best: Vec<f64> =
            lines.map(|line| number(&json_of(&mut desk.command(&line), 3)["best"]["sigma2"])).collect();
        assert!(0.0 < best[0] && best[0] < least && best[1] > most / 1e3, "{precision}: {best:?}");
    }
}

#[test]
fn a_saved_job_replaces_no_file() {
    desk!()
        .write("job.bin", "mine")
        .refuses("sample @anole --columns SVL --save-job job.bin", &["already exists"]);
}
