//! One chain with all that it has kept, and its checkpoint.

use rootward_core::infer::Target;
use rootward_core::job::Run;
use rootward_core::{Persist, Tape};

use super::Keep;
use super::snapshots::{Snapshot, Snapshots};
use crate::context::{Checkpoints, Meter, Throttle};
use crate::error::Result;
use crate::families::Precision;
use crate::parameters::Relabelling;

/// Steps between two looks at the clock, but for the long ones of NUTS.
const TICK: u64 = 64;
/// The first draws of a chain say enough of where it has been, and of what the data tell.
const FEW_POINTS: u32 = 4000;

pub(super) struct Recorded<'a, T: Precision> {
    pub(super) run: Run<'a, T>,
    pub(super) draws: Vec<T>,
    /// Each of the first draws on the sampling scale, and then its log density.
    pub(super) points: Vec<f64>,
    most_points: u32,
    relabelling: &'a Relabelling,
    /// That of each draw, if they are kept.
    pub(super) log_likelihoods: Option<Vec<f64>>,
    pub(super) snapshots: [Snapshots<T>; 2],
    checkpoint: Option<(Checkpoints, Throttle)>,
}

/// How far a chain has come. All of warm-up is before any draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    WarmUp(u32),
    Draws(u32),
}

impl<'a, T: Precision> Recorded<'a, T> {
    /// Goes on from its `checkpoint`, if that has been saved.
    pub(super) fn new(
        run: Run<'a, T>,
        likelihood: &mut dyn Target<T>,
        keep: Keep,
        relabelling: &'a Relabelling,
        checkpoint: Option<Checkpoints>,
    ) -> Self {
        let snapshots =
            [Snapshots::new(keep.snapshots[0], false), Snapshots::new(keep.snapshots[1], keep.paths)];
        let most_points = if keep.points { u32::MAX } else { FEW_POINTS };
        let mut chain = Self {
            run,
            draws: Vec::new(),
            points: Vec::new(),
            most_points,
            relabelling,
            log_likelihoods: keep.log_likelihoods.then(Vec::new),
            snapshots,
            checkpoint: None,
        };
        if let Some(state) = checkpoint.as_ref().and_then(Checkpoints::load) {
            chain.persist(likelihood, &mut Playing(&state));
        }
        Self { checkpoint: checkpoint.map(|checkpoint| (checkpoint, Throttle::new())), ..chain }
    }

    pub(super) fn length(&self) -> u32 {
        self.run.chain().draws()
    }

    pub(super) fn place(&self) -> Place {
        self.run.chain().warm_up().map_or(Place::Draws(self.length()), |warm_up| Place::WarmUp(warm_up.step))
    }

    /// The draw of highest density that it has seen.
    pub(super) fn best(&mut self) -> Vec<T> {
        let mut best = Vec::from_iter(self.run.best());
        self.relabelling.apply(&mut best, &mut []);
        best
    }

    /// It then saves nothing more, since a resumed run would have the time for all of warm-up.
    pub(super) fn end_warm_up(&mut self) {
        self.run.end_warm_up();
        self.checkpoint = None;
    }

    pub(super) fn extend(
        &mut self,
        likelihood: &mut dyn Target<T>,
        to: Place,
        progress: &Meter<'_>,
    ) -> Result<()> {
        let tick = if self.run.divergences().is_some() { 1 } else { TICK };
        if let Place::Draws(draws) = to {
            let width = self.run.chain().state().0.len();
            let more = |most: u32| draws.min(most).saturating_sub(self.run.chain().draws()) as usize;
            self.draws.reserve(more(u32::MAX) * width);
            self.points.reserve(more(self.most_points) * (width + 1));
        }
        while self.place() < to {
            let mut steps = 0;
            while steps < tick && self.place() < to {
                self.step(likelihood);
                steps += 1;
            }
            progress.advance(steps, None)?;
            if let Some((checkpoint, mut throttle)) = self.checkpoint.take() {
                throttle.if_due(|| {
                    let mut tape = Recording(Vec::new());
                    self.persist(likelihood, &mut tape);
                    checkpoint.save(&tape.0)
                })?;
                self.checkpoint = Some((checkpoint, throttle));
            }
        }
        Ok(())
    }

    fn step(&mut self, likelihood: &mut dyn Target<T>) {
        let Some(draw) = self.run.step(likelihood) else { return };
        let (draws, points) = (self.draws.len(), self.points.len());
        self.draws.extend_from_slice(draw);
        if self.length() <= self.most_points {
            let (point, log_density) = self.run.chain().state();
            self.points.extend(point.iter().chain([&log_density]).map(|number| number.to_f64()));
        }
        self.relabelling.apply(&mut self.draws[draws..], &mut self.points[points..]);
        self.log_likelihoods.iter_mut().for_each(|all| all.push(self.run.log_likelihood().to_f64()));
        let number = self.length();
        for snapshots in self.snapshots.iter_mut().filter(|snapshots| snapshots.is_due(number)) {
            snapshots.take(&mut self.run, likelihood);
        }
    }

    fn persist(&mut self, likelihood: &mut dyn Target<T>, tape: &mut dyn Tape) {
        self.run.persist(likelihood, tape);
        persist_length(&mut self.draws, tape).persist(tape);
        persist_length(&mut self.points, tape).persist(tape);
        self.log_likelihoods.iter_mut().for_each(|all| persist_length(all, tape).persist(tape));
        for Snapshots { stride, taken, .. } in &mut self.snapshots {
            stride.persist(tape);
            for Snapshot { values, states } in persist_length(taken, tape) {
                [values, states].into_iter().for_each(|own| persist_length(own, tape).persist(tape));
            }
        }
    }
}

fn persist_length<'v, V: Default>(vector: &'v mut Vec<V>, tape: &mut dyn Tape) -> &'v mut [V] {
    let mut length = vector.len();
    length.persist(tape);
    vector.resize_with(length, V::default);
    vector
}

struct Recording(Vec<u8>);

impl Tape for Recording {
    fn exchange(&mut self, bytes: &mut [u8]) {
        self.0.extend_from_slice(bytes);
    }
}

struct Playing<'a>(&'a [u8]);

impl Tape for Playing<'_> {
    fn exchange(&mut self, bytes: &mut [u8]) {
        bytes.copy_from_slice(self.0.split_off(..bytes.len()).expect("its checksum and its key were right"));
    }
}
