//! All that one call of the engine carries along: what is asked, of which data, and who listens.

mod checkpoints;
mod observer;
mod time_limit;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

pub(crate) use checkpoints::{Checkpoints, REVISION, Throttle};
pub use observer::{AnyFilterJob, AnyJob, Board, Device, Observer, Progress};
pub(crate) use time_limit::{Cuts, TimeLimit, Timer};

use crate::data::Data;
use crate::error::{Error, Result, word_fields};
use crate::spec::{Spec, Verb};

/// It reads as its [`Spec`].
#[derive(Clone)]
pub(crate) struct Context<'a> {
    pub(crate) verb: Verb,
    pub(crate) spec: Spec,
    pub(crate) data: &'a Data,
    pub(crate) observer: &'a dyn Observer,
    /// Where chains keep their state, if the run is stored.
    pub(crate) checkpoints: Option<Checkpoints>,
    /// Whether the run is in memory, and may be stored later.
    pub(crate) is_held: bool,
    /// Whether the result is to have a report, which needs some states.
    pub(crate) has_report: bool,
    /// If typical sizes are to come from the beginning of a series: how many values of each trait that has.
    pub(crate) beginning: Option<usize>,
    /// That of a generated tree, which stays as it is when the seed of the data changes.
    pub(crate) tree_seed: u64,
    pub(crate) time_limit: Arc<TimeLimit>,
    said: Arc<Mutex<BTreeSet<String>>>,
    is_metered: Arc<AtomicBool>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(verb: Verb, spec: Spec, data: &'a Data, observer: &'a dyn Observer) -> Self {
        let (said, is_metered) = Default::default();
        let time_limit = TimeLimit::starting_now(spec.max_time).into();
        Self {
            verb,
            tree_seed: spec.seed,
            spec,
            data,
            observer,
            checkpoints: None,
            is_held: false,
            has_report: false,
            beginning: None,
            time_limit,
            said,
            is_metered,
        }
    }

    /// The same, with a `change` of its specification.
    pub(crate) fn with(&self, change: impl FnOnce(&mut Spec)) -> Self {
        let mut context = self.clone();
        change(&mut context.spec);
        context
    }

    /// The same, on other `data`.
    pub(crate) fn on<'b>(&self, data: &'b Data) -> Context<'b>
    where
        'a: 'b,
    {
        Context { data, ..self.clone() }
    }

    /// The one model that it names.
    pub(crate) fn model_name(&self) -> &str {
        &self.model[0]
    }

    pub(crate) fn is_series(&self) -> bool {
        self.data.series.is_some() || self.times.is_some()
    }

    /// `text`, with its fields as the front end calls them.
    pub(crate) fn word(&self, text: impl Display) -> String {
        word_fields(&text.to_string(), &mut |field, value| self.observer.word(field, value))
    }

    pub(crate) fn note(&self, text: impl Display) {
        let text = self.word(text);
        if self.said.lock().is_ok_and(|mut said| said.insert(text.clone())) {
            self.observer.note(&text);
        }
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        check_cancelled(self.observer)
    }

    /// For work of this `total` size.
    pub(crate) fn meter(&self, total: usize) -> Meter<'_> {
        let is_outermost = !self.is_metered.swap(true, Relaxed);
        Meter { context: self, is_outermost, done: 0.into(), total: (total as u64).into() }
    }
}

pub(crate) fn check_cancelled(observer: &dyn Observer) -> Result<()> {
    if observer.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
}

impl std::ops::Deref for Context<'_> {
    type Target = Spec;

    fn deref(&self) -> &Spec {
        &self.spec
    }
}

/// Counts work. Only the outermost is heard, so the chains of many trees or columns do not drown it.
pub(crate) struct Meter<'c> {
    context: &'c Context<'c>,
    is_outermost: bool,
    done: AtomicU64,
    total: AtomicU64,
}

impl Meter<'_> {
    pub(crate) fn reset(&self, done: u64, total: u64) {
        self.done.store(done, Relaxed);
        self.total.store(total, Relaxed);
    }

    /// Fails if the work has been cancelled.
    pub(crate) fn advance(&self, by: u64, status: Option<&str>) -> Result<()> {
        if self.is_outermost {
            let (done, total) = (self.done.fetch_add(by, Relaxed) + by, self.total.load(Relaxed));
            self.context.observer.progress(Some(Progress { done, total, status }));
        }
        self.context.check_cancelled()
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        if self.is_outermost {
            self.context.observer.progress(None);
            self.context.is_metered.store(false, Relaxed);
        }
    }
}
