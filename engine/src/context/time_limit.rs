//! `max_time`: the clock says where chains stop, and that is noted, so that a replay needs no clock.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// The clock is read about this often in the time allowed, so chains overrun it by a few percent at most.
const LOOKS: u32 = 64;

/// Where the clock has cut one set of chains short.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cut {
    /// The steps of warm-up that they made.
    warm_up: Option<u32>,
    /// The draws that each kept.
    draws: Option<u32>,
}

/// By the name of each set of chains.
pub(crate) type Cuts = BTreeMap<String, Cut>;

/// The time that one call of the engine has.
#[derive(Debug, Default)]
pub(crate) struct TimeLimit {
    deadline: Option<Instant>,
    /// The posteriors that are still to begin, and how many are sampled at a time.
    waiting: AtomicUsize,
    at_once: AtomicUsize,
    cuts: Mutex<Cuts>,
}

impl TimeLimit {
    pub(super) fn starting_now(seconds: Option<f64>) -> Self {
        let allowed = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Self { deadline: allowed.and_then(|allowed| Instant::now().checked_add(allowed)), ..Self::default() }
    }

    /// One that makes these `cuts` again, however long that takes.
    pub(crate) fn replaying(cuts: Cuts) -> Self {
        Self { cuts: cuts.into(), ..Self::default() }
    }

    pub(crate) fn cuts(&self) -> MutexGuard<'_, Cuts> {
        self.cuts.lock().expect("noting a cut cannot panic")
    }

    /// Says that so many `posteriors` are to share the time.
    pub(crate) fn divide(&self, posteriors: usize, at_once: usize) {
        self.waiting.store(posteriors, Relaxed);
        self.at_once.store(at_once, Relaxed);
    }

    /// The deadline of a posterior that begins now.
    pub(crate) fn claim(&self) -> Option<Instant> {
        let (now, deadline) = (Instant::now(), self.deadline?);
        let waiting = self.waiting.try_update(Relaxed, Relaxed, |count| count.checked_sub(1)).unwrap_or(1);
        let turns = waiting.div_ceil(self.at_once.load(Relaxed).max(1));
        Some(now + deadline.saturating_duration_since(now).div_f64(turns as f64))
    }

    /// For the chains of this `name`.
    pub(crate) fn timer(&self, name: String, deadline: Option<Instant>) -> Timer<'_> {
        let (now, cut) = (Instant::now(), self.cuts().get(&name).copied().filter(|_| deadline.is_none()));
        let clock = deadline.map(|deadline| Clock {
            began: now,
            allowed: deadline.saturating_duration_since(now),
            looked: now,
            stride: 1,
        });
        Timer { limit: self, name, cut: cut.unwrap_or_default(), clock }
    }
}

/// Tells chains, whenever all have come equally far, how far to go next.
pub(crate) struct Timer<'l> {
    limit: &'l TimeLimit,
    name: String,
    cut: Cut,
    clock: Option<Clock>,
}

struct Clock {
    began: Instant,
    allowed: Duration,
    looked: Instant,
    /// The steps or draws between two looks.
    stride: u32,
}

impl Timer<'_> {
    /// The steps of warm-up to make after `done`; none if it must end. It has half of the time.
    pub(crate) fn warm_up_steps(&mut self, done: u32) -> u32 {
        self.stride(done, 2, |cut| &mut cut.warm_up)
    }

    /// The draws to make after `done`; none if the time is up. There is always one.
    pub(crate) fn draws(&mut self, done: u32) -> u32 {
        if done == 0 { 1 } else { self.stride(done, 1, |cut| &mut cut.draws) }
    }

    /// Whether the time was up before the draws were made.
    pub(crate) fn is_up(&self, done: u32) -> bool {
        self.cut.draws == Some(done)
    }

    /// Whether it never stops the chains.
    pub(crate) fn is_idle(&self) -> bool {
        self.clock.is_none() && self.cut.warm_up.or(self.cut.draws).is_none()
    }

    fn stride(&mut self, done: u32, parts: u32, of: fn(&mut Cut) -> &mut Option<u32>) -> u32 {
        let Some(clock) = &mut self.clock else {
            return of(&mut self.cut).map_or(u32::MAX, |cut| cut.saturating_sub(done));
        };
        if clock.began.elapsed() >= clock.allowed / parts {
            *of(&mut self.cut) = Some(done);
            self.limit.cuts().insert(self.name.clone(), self.cut);
            return 0;
        }
        let is_soon = std::mem::replace(&mut clock.looked, Instant::now()).elapsed() < clock.allowed / LOOKS;
        clock.stride = if is_soon { clock.stride.saturating_mul(2) } else { clock.stride.div_ceil(2) };
        clock.stride
    }
}
