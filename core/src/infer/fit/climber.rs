//! Climbing a likelihood to the nearest maximum.

use super::Chart;
use crate::infer::Target;
use crate::infer::batch::Batch;
use crate::infer::frame::Frame;
use crate::infer::newton::{Newton, cross_period};
use crate::infer::probe::Probe;
use crate::infer::target::batch_of_one;
use crate::math::Real;
use crate::math::slices::{Square, at, copy, put};
use crate::{Arena, Result};

/// What holds a climb back.
#[derive(Clone, Copy, Default)]
pub(super) struct Tether<'f, T> {
    /// A coordinate that keeps the value that it starts with.
    pub(super) pin: Option<usize>,
    pub(super) spring: Option<Spring<'f, T>>,
}

/// It pulls a function of the values toward `anchor`.
#[derive(Clone, Copy)]
pub(super) struct Spring<'f, T> {
    pub(super) function: &'f dyn Fn(&[T]) -> T,
    pub(super) anchor: T,
    pub(super) stiffness: T,
}

/// How hard to try.
#[derive(Clone, Copy, Debug)]
pub(super) struct Effort<T> {
    /// The gain that is no longer worth a step.
    pub(super) tolerance: T,
    pub(super) iterations: u32,
}

impl<T: Real> Effort<T> {
    /// Enough to tell whether a place is worth a better look.
    pub(super) fn rough() -> Self {
        Self { tolerance: T::of(0.1), iterations: 15 }
    }
}

/// Where a climb ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Top<T> {
    /// The log-likelihood, less the energy of any spring.
    pub(super) height: T,
    pub(super) converged: bool,
}

#[derive(Debug)]
pub(super) struct Climber<'a, T: Real> {
    pub(super) chart: Chart<'a, T>,
    pub(super) frame: Frame<'a, T>,
    batch: Batch<'a, T>,
    probe: Probe<'a, T>,
    curvature: Square<'a, T>,
    slope: &'a mut [T],
    along: &'a mut [T],
    /// A chart's coordinates all have a spread of 1.
    ones: &'a [T],
    /// The iterations since the frame was set.
    age: u32,
}

impl<'a, T: Real> Climber<'a, T> {
    /// A climb that gains nothing this often in a row is as high as rounding lets it go.
    const MOST_STALLS: u32 = 5;

    pub(super) fn room(chart: &Chart<'_, T>, batch: usize) -> usize {
        let free = chart.parameters.free();
        Frame::<T>::room(free)
            + Batch::room(&chart.parameters, batch)
            + Probe::<T>::room(free, batch)
            + free * (free + 3)
    }

    pub(super) fn new(chart: Chart<'a, T>, batch: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        let free = chart.parameters.free();
        let ones = arena.take(free)?;
        ones.fill(T::one());
        Ok(Self {
            frame: Frame::new(ones, ones, arena)?,
            batch: Batch::new(&chart.parameters, batch, arena)?,
            probe: Probe::new(free, batch, arena)?,
            curvature: Square::new(arena.take(free * free)?, free),
            slope: arena.take(free)?,
            along: arena.take(free)?,
            ones,
            chart,
            age: 0,
        })
    }

    /// Goes to `point`, with the axes of `shape`.
    pub(super) fn start(&mut self, point: &[T], shape: &Frame<'_, T>) {
        self.frame.copy_from(shape);
        copy(self.frame.centre, point);
        self.age = 0;
    }

    pub(super) fn forget_axes(&mut self) {
        self.frame.align(self.ones);
        self.age = 0;
    }

    /// The values at `point`, or else where the climber is.
    pub(super) fn values(&mut self, point: Option<&[T]>) -> &[T] {
        let chart = self.chart;
        self.batch.values(point.unwrap_or(self.frame.centre), &|point, values, scratch| {
            chart.values(point.iter().copied(), values, scratch);
            T::zero()
        })
    }

    pub(super) fn climb(
        &mut self,
        likelihood: &mut dyn Target<T>,
        tether: Tether<'_, T>,
        effort: Effort<T>,
    ) -> Top<T> {
        let Self { chart, frame, batch, probe, curvature, slope, along, ones, age } = self;
        let pin = tether.pin.map(|coordinate| (coordinate, at(frame.centre, coordinate)));
        let mut objective = Objective { chart, batch, likelihood, pin, spring: tether.spring };
        let (mut height, mut damping, mut stalls) = (objective.log_density(frame.centre), T::NAN, 0);
        let (mut converged, mut halfway) = (false, -T::INFINITY);
        for iteration in 0..effort.iterations {
            if converged || !height.is_finite() {
                break;
            }
            let mut newton =
                Newton { frame, probe, curvature, slope, along, spread: ones, damping: &mut damping };
            let ascent = newton.iterate(&mut objective, height, age.is_multiple_of(cross_period(ones.len())));
            *age += 1;
            let rounding = (T::one() + height.abs()) * T::EPSILON * T::of(16.0);
            stalls = if ascent.log_density - height > rounding { 0 } else { stalls + 1 };
            converged = ascent.promise < effort.tolerance.raised_to(rounding) || stalls == Self::MOST_STALLS;
            height = ascent.log_density;
            // A plateau can be climbed for ever, for a gain that rounding hides.
            halfway = if iteration == effort.iterations / 2 { height } else { halfway };
            converged |= iteration + 1 == effort.iterations
                && height - halfway < T::of(1e-6) + T::of(100.0) * rounding;
        }
        if let Some((coordinate, value)) = pin {
            put(frame.centre, coordinate, value);
        }
        Top { height, converged }
    }
}

/// The tethered likelihood, on the chart's coordinates.
struct Objective<'s, 'a, T: Real> {
    chart: &'s Chart<'a, T>,
    batch: &'s mut Batch<'a, T>,
    likelihood: &'s mut dyn Target<T>,
    pin: Option<(usize, T)>,
    spring: Option<Spring<'s, T>>,
}

impl<T: Real> Target<T> for Objective<'_, '_, T> {
    fn dimension(&self) -> usize {
        self.chart.parameters.free()
    }

    fn log_density(&mut self, point: &[T]) -> T {
        batch_of_one(self, point)
    }

    fn log_densities(&mut self, points: &[T], densities: &mut [T]) {
        let (chart, pin, spring) = (self.chart, self.pin, self.spring);
        let to_values = |point: &[T], values: &mut [T], scratch: &mut [T]| {
            let held = |(index, &own): (usize, &T)| {
                pin.filter(|&(pinned, _)| pinned == index).map_or(own, |(_, value)| value)
            };
            chart.values(point.iter().enumerate().map(held), values, scratch);
            if !values.iter().all(|value| value.is_finite()) {
                return T::NAN;
            }
            let energy = |stretch: T, stiffness: T| T::of(0.5) * stiffness * stretch * stretch;
            // A pinned coordinate moves nothing, and a spring of its own keeps its axis from growing.
            -pin.map_or(T::zero(), |(coordinate, value)| energy(at(point, coordinate) - value, T::one()))
                - spring.map_or(T::zero(), |spring| {
                    energy((spring.function)(values) - spring.anchor, spring.stiffness)
                })
        };
        self.batch.evaluate(self.likelihood, &to_values, points, densities);
    }
}
