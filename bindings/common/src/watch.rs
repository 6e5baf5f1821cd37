//! Work on other threads, while the interpreter's own hears of it and may stop it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, mem, process};

use rayon::{ThreadPool, ThreadPoolBuilder};
use rootward_engine::{Error, Observer, Progress, Result};

use crate::request::as_keyword;

/// Between two looks for an interrupt.
const PAUSE: Duration = Duration::from_millis(100);
/// The wait for cancelled work to end.
const PATIENCE: Duration = Duration::from_millis(500);
/// Work that ends sooner shows no progress.
const QUIET: Duration = Duration::from_secs(1);
/// That of a main thread, on which the command line works.
const STACK_BYTES: usize = 8 << 20;

/// Pools that no call is using, each with its process and the threads that were asked for. A child of `fork`
/// has none of its parent's threads, and calls that shared a pool would wait for each other.
static IDLE: Mutex<Vec<((u32, usize), ThreadPool)>> = Mutex::new(Vec::new());

/// What has happened since the listener last heard.
#[derive(Clone, Debug, Default)]
pub struct News {
    /// What to know beside the result.
    pub notes: Vec<String>,
    /// Once the work has taken a second.
    pub step: Option<Step>,
}

/// How far the work is. As text it is one line.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// From 0 to 1, of the work that is planned so far.
    pub share: f64,
    /// How near the chains are to their goal, or nothing.
    pub status: String,
    /// Since the work began.
    pub seconds: u64,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:3.0}%  {} s  {}", 100.0 * self.share, self.seconds, self.status)
    }
}

/// An observer that only words options as keywords.
#[derive(Debug)]
pub struct Mute;

impl Observer for Mute {
    fn word(&self, field: &str, value: Option<&str>) -> String {
        as_keyword(field, value)
    }
}

#[derive(Default)]
struct Relay {
    notes: Mutex<Vec<String>>,
    step: Mutex<Step>,
    is_cancelled: AtomicBool,
}

impl Observer for Relay {
    fn note(&self, text: &str) {
        lock(&self.notes).push(text.into());
    }

    fn progress(&self, progress: Option<Progress<'_>>) {
        let Some(Progress { done, total, status }) = progress else { return };
        let mut step = lock(&self.step);
        step.share = (done as f64 / total.max(1) as f64).min(1.0);
        status.into_iter().for_each(|status| status.clone_into(&mut step.status));
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    fn word(&self, field: &str, value: Option<&str>) -> String {
        as_keyword(field, value)
    }
}

/// Does `work` on so many `threads`, or with 0 on one a core. Meanwhile this thread calls `listen` ten times
/// a second. If that fails, the work is cancelled. Work that is slow to notice is left to end by itself.
pub fn watch<R: Send + 'static, E>(
    threads: usize,
    work: impl FnOnce(&dyn Observer) -> Result<R> + Send + 'static,
    mut listen: impl FnMut(News) -> std::result::Result<(), E>,
) -> std::result::Result<Result<R>, E> {
    let key = (process::id(), threads);
    let pool = match take_pool(key) {
        Ok(pool) => pool,
        Err(error) => return Ok(Err(error)),
    };
    let (relay, start, (sender, receiver)) = (Arc::new(Relay::default()), Instant::now(), channel());
    let observer = relay.clone();
    pool.spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(|| work(&*observer)))));
    loop {
        let (result, elapsed) = (receiver.recv_timeout(PAUSE).ok(), start.elapsed());
        let notes = mem::take(&mut *lock(&relay.notes));
        if result.is_none() || !notes.is_empty() {
            let step = || Step { seconds: elapsed.as_secs(), ..lock(&relay.step).clone() };
            listen(News { notes, step: (result.is_none() && elapsed >= QUIET).then(step) }).inspect_err(
                |_| {
                    relay.is_cancelled.store(true, Relaxed);
                    _ = receiver.recv_timeout(PATIENCE);
                },
            )?;
        }
        if let Some(result) = result {
            lock(&IDLE).push((key, pool));
            return Ok(result.unwrap_or_else(|panic| resume_unwind(panic)));
        }
    }
}

fn take_pool(key: (u32, usize)) -> Result<ThreadPool> {
    let mut idle = lock(&IDLE);
    if let Some(place) = idle.iter().position(|(own, _)| *own == key) {
        return Ok(idle.swap_remove(place).1);
    }
    drop(idle);
    let pool = ThreadPoolBuilder::new().num_threads(key.1).stack_size(STACK_BYTES).build();
    pool.map_err(|error| Error::other(error, "Ask for fewer with <<threads>>."))
}

fn lock<V>(mutex: &Mutex<V>) -> MutexGuard<'_, V> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
