//! The search for the global maximum.

use super::chart::{Chart, grid, typical};
use super::local::{LocalSearch, SAME_HEIGHT, StoppingRule};
use super::objective::Constraints;
use crate::infer::Target;
use crate::infer::frame::Frame;
use crate::math::Real;
use crate::math::slices::{at, copy};
use crate::random::{Purpose, Stream};
use crate::{Arena, Error, Result};

/// A sweep ends where the likelihood has fallen this far below the best.
const HOPELESS: f64 = 300.0;
/// A free climb ends when less than this is left to gain, which leaves an estimate within 1e-5 of its
/// standard error.
const TOLERANCE: f64 = 1e-10;
/// So climbs that have converged to one maximum differ by less than this.
const TIE: f64 = 10.0 * TOLERANCE;
/// One that has not converged may creep this much higher along a plateau, and be no better for it.
const CREEP: f64 = 1e-7;
/// The Newton iterations of a free climb, and more for each parameter. Only an unbounded likelihood needs them all.
const MOST_ITERATIONS: (usize, usize) = (200, 4);
/// The further starts that are tried while none has had a likelihood, as a chain tries them.
const START_ATTEMPTS: u32 = 100;

/// Where to look for other maxima than the nearest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Search<'a> {
    /// The free parameters, counted among the free ones, in which local maxima are feared. Each is
    /// held at values from bound to bound while the others climb, and released at every peak.
    pub sweeps: &'a [usize],
    /// The number of further starts, at random points.
    pub restarts: u32,
}

/// The highest maximum that an [`Optimiser`] has found.
#[derive(Debug)]
pub struct Maximum<'a, T> {
    pub(super) frame: Frame<'a, T>,
    /// The log-likelihood there.
    pub log_likelihood: T,
    /// False if it was still rising when the climb ended, as an unbounded likelihood does.
    pub converged: bool,
}

impl<T: Real> Maximum<'_, T> {
    /// Its coordinates on the chart.
    pub fn point(&self) -> &[T] {
        self.frame.centre
    }

    /// The height above which a climb takes its place. A tie within rounding goes to a climb that has
    /// `converged`, and otherwise to the first.
    fn to_beat(&self, converged: bool) -> T {
        let margin = match (self.converged, converged) {
            (true, true) => T::of(TIE),
            (true, false) => T::of(CREEP),
            (false, true) => T::of(-CREEP),
            (false, false) => T::zero(),
        };
        self.log_likelihood + margin
    }

    fn consider(&mut self, frame: &Frame<'_, T>, height: T, converged: bool) {
        if height > self.to_beat(converged) {
            self.frame.copy_from(frame);
            (self.log_likelihood, self.converged) = (height, converged);
        }
    }
}

/// Maximises a likelihood within its parameters' bounds.
///
/// ```
/// use rootward_core::Arena;
/// use rootward_core::infer::{Chart, FnTarget, Optimiser, Parameter, Parameters, Prior, Search};
///
/// // The first would like to be -1, but must not be negative.
/// let mut likelihood = FnTarget::new(2, |x: &[f64]| -(x[0] + 1.0) * (x[0] + 1.0) - (x[1] - 7.0) * (x[1] - 7.0));
/// let list = [Parameter::free(Prior::flat()).within(0.0, f64::INFINITY)?; 2];
/// let chart = Chart::new(Parameters::new(&list)?, &[1.0, 1.0])?;
/// let mut storage = [0.0; 80];
/// let mut optimiser = Optimiser::new(chart, 1, &mut Arena::new(&mut storage))?;
/// optimiser.maximise(&mut likelihood, Search::default(), &mut |_| {})?;
/// assert!(optimiser.values()[0] < 1e-12 && (optimiser.values()[1] - 7.0).abs() < 1e-6);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Optimiser<'a, T: Real> {
    local: LocalSearch<'a, T>,
    maximum: Maximum<'a, T>,
    /// A sweep's last point.
    last: &'a mut [T],
}

/// A place where a climb ended. The high ones show a [`Profiler`](super::Profiler) other branches.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'p, T> {
    /// Its coordinates on the chart.
    pub point: &'p [T],
    /// The log-likelihood there.
    pub log_likelihood: T,
    /// The coordinate that a sweep held, if one did.
    pub held: Option<usize>,
}

type Report<'w, T> = &'w mut dyn FnMut(Candidate<'_, T>);

impl<'a, T: Real> Optimiser<'a, T> {
    /// Heights that differ by less than this are those of one maximum.
    pub const SAME_HEIGHT: f64 = SAME_HEIGHT;

    /// The elements that it takes, for a likelihood with this [`Target::batch`].
    pub fn room(chart: &Chart<'_, T>, batch: usize) -> usize {
        let free = chart.parameters.free();
        LocalSearch::room(chart, batch) + Frame::<T>::room(free) + free
    }

    /// An optimiser that has found nothing yet.
    pub fn new(chart: Chart<'a, T>, batch: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        let (free, batch) = (chart.parameters.free(), batch.max(1));
        arena.require(Self::room(&chart, batch))?;
        let local = LocalSearch::new(chart, batch, arena)?;
        let frame = Frame::new(local.frame.centre, &[], arena)?;
        let maximum = Maximum { frame, log_likelihood: -T::INFINITY, converged: false };
        Ok(Self { local, maximum, last: arena.take(free)? })
    }

    /// Climbs from typical values, and then makes the `search`. `report` hears of every climb.
    pub fn maximise(
        &mut self,
        likelihood: &mut dyn Target<T>,
        search: Search<'_>,
        report: &mut dyn FnMut(Candidate<'_, T>),
    ) -> Result<()> {
        Error::unless_length(self.local.charted.chart.parameters.elements.len(), likelihood.dimension())?;
        // Typical values may have no likelihood, if fixed ones rule them out.
        for start in 0..search.restarts.saturating_add(START_ATTEMPTS) {
            if start > search.restarts && self.maximum.log_likelihood.is_finite() {
                break;
            }
            self.start(likelihood, start, report);
        }
        if !self.maximum.log_likelihood.is_finite() {
            return Err(Error::NoStart);
        }
        for &coordinate in search.sweeps {
            self.sweep(likelihood, coordinate, true, report);
            self.sweep(likelihood, coordinate, false, report);
        }
        Ok(())
    }

    /// Climbs from the start with this `number`: typical values for 0, and else a random point near them.
    pub fn start(
        &mut self,
        likelihood: &mut dyn Target<T>,
        number: u32,
        report: &mut dyn FnMut(Candidate<'_, T>),
    ) {
        let mut stream = Stream::new(0, 0, Purpose::Proposal);
        for start in 0..=number {
            for (coordinate, element) in
                self.local.frame.centre.iter_mut().zip(self.local.charted.chart.free())
            {
                *coordinate = typical(element) + if start == 0 { T::zero() } else { stream.normal() };
            }
        }
        self.local.forget_axes();
        self.climb_freely(likelihood, report);
    }

    /// Climbs from `point`, and keeps the result if it is the highest so far.
    pub fn climb_from(&mut self, likelihood: &mut dyn Target<T>, point: &[T]) {
        copy(self.local.frame.centre, point);
        self.local.forget_axes();
        self.climb_freely(likelihood, &mut |_| {});
    }

    /// Keeps the `maximum` that another optimiser has found on the same chart, if it is the highest so
    /// far. So starts and sweeps can be shared out.
    pub fn adopt(&mut self, maximum: &Maximum<'_, T>) {
        self.maximum.consider(&maximum.frame, maximum.log_likelihood, maximum.converged);
    }

    /// The highest maximum so far.
    pub fn maximum(&self) -> &Maximum<'a, T> {
        &self.maximum
    }

    /// The values of all parameters there.
    pub fn values(&mut self) -> &[T] {
        self.local.values(Some(self.maximum.frame.centre))
    }

    /// Climbs freely from the current point.
    fn climb_freely(&mut self, likelihood: &mut dyn Target<T>, report: Report<'_, T>) {
        let confirmed_above = self.maximum.to_beat(true);
        let iterations = MOST_ITERATIONS.0 + MOST_ITERATIONS.1 * self.last.len();
        let rule = StoppingRule { confirmed_above, ..StoppingRule::new(TOLERANCE, iterations) };
        let top = self.local.climb(likelihood, Constraints::default(), rule);
        report(Candidate { point: self.local.frame.centre, log_likelihood: top.height, held: None });
        self.maximum.consider(&self.local.frame, top.height, top.converged);
    }

    /// Holds `coordinate` at values from the maximum's on, `outward` from its first bound or else toward
    /// it, and releases it wherever the height has peaked.
    pub fn sweep(
        &mut self,
        likelihood: &mut dyn Target<T>,
        coordinate: usize,
        outward: bool,
        report: &mut dyn FnMut(Candidate<'_, T>),
    ) {
        let Some(mut grid) = self.local.charted.chart.free().nth(coordinate).and_then(grid) else { return };
        if !outward {
            grid.reverse();
        }
        // In a matrix the sign matters, since it multiplies the rest of its column.
        let here = at(self.maximum.point(), coordinate);
        let sign = if here < T::zero() { -T::one() } else { T::one() };
        let values =
            grid.into_iter().filter(|&value| if outward { value > here.abs() } else { value < here.abs() });
        let (mut previous, mut rising) = (self.maximum.log_likelihood, false);
        self.local.start(self.maximum.point(), &self.maximum.frame);
        for value in values {
            let held = Constraints { pin: Some((coordinate, sign * value)), penalty: None };
            let rule = StoppingRule::rough(self.maximum.log_likelihood - T::of(HOPELESS));
            let height = self.local.climb(likelihood, held, rule).height;
            report(Candidate {
                point: self.local.frame.centre,
                log_likelihood: height,
                held: Some(coordinate),
            });
            if rising && !(height > previous) {
                // That uses the local search, so the sweep's place waits where the peak was kept.
                self.local
                    .frame
                    .centre
                    .iter_mut()
                    .zip(self.last.iter_mut())
                    .for_each(|(here, peak)| core::mem::swap(here, peak));
                self.local.forget_axes();
                self.climb_freely(likelihood, report);
                self.local.start(self.last, &self.maximum.frame);
            }
            (rising, previous) = (height > previous, height);
            copy(self.last, self.local.frame.centre);
            if !(height > self.maximum.log_likelihood - T::of(HOPELESS)) {
                break;
            }
        }
        if rising {
            self.local.forget_axes();
            self.climb_freely(likelihood, report);
        }
    }
}
