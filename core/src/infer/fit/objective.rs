//! A likelihood on a chart, under constraints, and its derivatives along the axes of a frame.

use super::chart::Chart;
use crate::infer::batch::Batch;
use crate::infer::frame::Frame;
use crate::infer::newton::reach;
use crate::infer::probe::Probe;
use crate::infer::target::batch_of_one;
use crate::infer::{FnTarget, Target};
use crate::math::Real;
use crate::math::slices::{Square, add_scaled, at, copy, part, part_mut, put};
use crate::{Arena, Result};

/// A function of the values of all parameters.
#[derive(Clone, Copy)]
pub struct Function<'f, T> {
    /// The function.
    pub value: &'f dyn Fn(&[T]) -> T,
    /// Adds its derivatives at the values to the second slice. Without this, differences are taken.
    pub gradient: Option<Gradient<'f, T>>,
}

type Gradient<'f, T> = &'f dyn Fn(&[T], &mut [T]);

/// Half of `weight` times the squared distance of a function from `target`.
#[derive(Clone, Copy)]
pub(super) struct Penalty<'f, T> {
    pub(super) function: Function<'f, T>,
    pub(super) target: T,
    pub(super) weight: T,
}

impl<T: Real> Penalty<'_, T> {
    pub(super) fn cost(&self, value: T) -> T {
        T::of(0.5) * self.weight * (self.target - value) * (self.target - value)
    }
}

/// What a local search must respect.
#[derive(Clone, Copy, Default)]
pub(super) struct Constraints<'f, T> {
    /// A coordinate, and the value that it keeps.
    pub(super) pin: Option<(usize, T)>,
    pub(super) penalty: Option<Penalty<'f, T>>,
}

/// A function at one point.
#[derive(Debug)]
pub(super) struct Derivatives<'a, T> {
    pub(super) value: T,
    /// Along each axis of the frame.
    pub(super) slopes: &'a mut [T],
    /// If it `is_exact`, the second derivative that the chart alone gives each coordinate. Otherwise
    /// the whole one along each axis.
    pub(super) bends: &'a mut [T],
    pub(super) is_exact: bool,
}

impl<'a, T: Real> Derivatives<'a, T> {
    pub(super) fn new(free: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        Ok(Self { value: T::NAN, slopes: arena.take(free)?, bends: arena.take(free)?, is_exact: false })
    }

    /// Those of a constant.
    pub(super) fn clear(&mut self, value: T) {
        self.slopes.fill(T::zero());
        self.bends.fill(T::zero());
        (self.value, self.is_exact) = (value, true);
    }
}

/// Evaluates functions of the values at points of a chart.
#[derive(Debug)]
pub(super) struct Charted<'a, T: Real> {
    pub(super) chart: Chart<'a, T>,
    batch: Batch<'a, T>,
    /// For each point of a batch of gradients: its values, the derivatives by them, and its density.
    values: &'a mut [T],
    by_values: &'a mut [T],
    densities: &'a mut [T],
    /// What the chart keeps of each for the way back.
    factors: &'a mut [T],
    scratch: &'a mut [T],
    point: &'a mut [T],
    gradient: &'a mut [T],
}

impl<'a, T: Real> Charted<'a, T> {
    pub(super) fn room(chart: &Chart<'_, T>, batch: usize) -> usize {
        Batch::room(&chart.parameters, batch) + Self::lengths(chart, batch).iter().sum::<usize>()
    }

    fn lengths(chart: &Chart<'_, T>, batch: usize) -> [usize; 7] {
        let (all, free) = (chart.parameters.elements.len(), chart.parameters.free());
        [batch * all, batch * all, batch, batch * chart.factors(), chart.factors(), free, free]
    }

    pub(super) fn new(chart: Chart<'a, T>, size: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        let batch = Batch::new(&chart.parameters, size, arena)?;
        let [values, by_values, densities, factors, scratch, point, gradient] =
            Self::lengths(&chart, size).map(|length| arena.take(length));
        Ok(Self {
            chart,
            batch,
            values: values?,
            by_values: by_values?,
            densities: densities?,
            factors: factors?,
            scratch: scratch?,
            point: point?,
            gradient: gradient?,
        })
    }

    pub(super) fn values(&mut self, point: &[T]) -> &[T] {
        self.place(0, point, None)
    }

    /// The log-likelihood less any penalty, as a target on the chart.
    pub(super) fn objective<'s>(
        &'s mut self,
        likelihood: &'s mut dyn Target<T>,
        constraints: Constraints<'s, T>,
    ) -> Objective<'s, 'a, T> {
        Objective { charted: self, likelihood, constraints }
    }

    /// Measures the `likelihood` at the centre of `frame`, and the penalty's function if there is one.
    pub(super) fn measure(
        &mut self,
        likelihood: &mut dyn Target<T>,
        Constraints { pin, penalty }: Constraints<'_, T>,
        (frame, probe): (&Frame<'_, T>, &mut Probe<'_, T>),
        [of_likelihood, of_function]: &mut [Derivatives<'_, T>; 2],
    ) {
        self.place(0, frame.centre, pin);
        let all = self.chart.parameters.elements.len();
        let density = self
            .chart
            .takes_gradients()
            .then(|| likelihood.gradient(part(self.values, 0, all), part_mut(self.by_values, 0, all)));
        if let Some(density) = density.flatten() {
            self.pull_back(0, frame.centre, pin, frame, of_likelihood);
            let is_possible = part(self.values, 0, all).iter().all(|value| value.is_finite());
            of_likelihood.value = if is_possible { density.or_impossible() } else { -T::INFINITY };
        } else {
            self.differences(likelihood, pin, (frame, probe), frame.centre, of_likelihood);
        }
        match penalty {
            Some(Penalty { function, .. }) => {
                let function =
                    Function { gradient: function.gradient.filter(|_| of_likelihood.is_exact), ..function };
                self.differentiate(0, function, pin, (frame, probe), frame.centre, of_function);
            }
            None => of_function.clear(T::zero()),
        }
    }

    /// Measures `function` at `point`.
    pub(super) fn measure_function(
        &mut self,
        function: Function<'_, T>,
        pin: Option<(usize, T)>,
        along: (&Frame<'_, T>, &mut Probe<'_, T>),
        point: &[T],
        found: &mut Derivatives<'_, T>,
    ) {
        self.place(0, point, pin);
        self.differentiate(0, function, pin, along, point, found);
    }

    /// Writes the slope of the objective at the centre of `frame`, and minus its second derivatives
    /// below the diagonal, from one gradient along each axis. `None` if there are no gradients.
    pub(super) fn measure_curvature(
        &mut self,
        likelihood: &mut dyn Target<T>,
        Constraints { pin, penalty }: Constraints<'_, T>,
        (frame, probe): (&Frame<'_, T>, &mut Probe<'_, T>),
        ([own, normal], point, span): (&mut [Derivatives<'_, T>; 2], &mut [T], T),
        (slope, curvature): (&mut [T], &mut Square<'_, T>),
    ) -> Option<()> {
        let (all, free, size) =
            (self.chart.parameters.elements.len(), frame.dimension(), self.densities.len());
        self.chart.takes_gradients().then_some(())?;
        // The centre comes last, so that its derivatives are those that are left.
        let displace = |point: &mut [T], axis: usize| {
            copy(point, frame.centre);
            (axis < free).then(|| frame.slide(point, axis, span));
        };
        let multiplier = penalty.map_or(T::zero(), |penalty| {
            penalty.weight * (penalty.target - (penalty.function.value)(self.place(0, frame.centre, pin)))
        });
        let mut first = 0;
        while first <= free {
            let count = size.max(1).min(free + 1 - first);
            for slot in 0..count {
                displace(point, first + slot);
                self.place(slot, point, pin);
            }
            let (values, by_values) =
                (part(self.values, 0, count * all), part_mut(self.by_values, 0, count * all));
            likelihood.gradients(values, by_values, part_mut(self.densities, 0, count))?;
            for slot in 0..count {
                displace(point, first + slot);
                self.pull_back(slot, point, pin, frame, own);
                if !at(self.densities, slot).is_finite() {
                    own.slopes.fill(T::NAN);
                }
                if let Some(penalty) = penalty {
                    self.differentiate(slot, penalty.function, pin, (frame, probe), point, normal);
                    add_scaled(own.slopes, multiplier, normal.slopes);
                }
                copy(if first + slot < free { curvature.row_mut(first + slot) } else { slope }, own.slopes);
            }
            first += count;
        }
        for i in 0..free {
            for j in 0..=i {
                let change = (at(slope, j) - curvature.get(i, j)) + (at(slope, i) - curvature.get(j, i));
                let mut sum = change / (span + span);
                sum +=
                    penalty.map_or(T::zero(), |own| own.weight * at(normal.slopes, i) * at(normal.slopes, j));
                sum += pin
                    .map_or(T::zero(), |(pinned, _)| frame.axes.get(i, pinned) * frame.axes.get(j, pinned));
                curvature.set(i, j, if i == j || sum.is_finite() { sum } else { T::zero() });
            }
        }
        Some(())
    }

    /// Puts the values at `point` in one `slot` of the batch.
    fn place(&mut self, slot: usize, point: &[T], pin: Option<(usize, T)>) -> &[T] {
        let (all, kept) = (self.chart.parameters.elements.len(), self.scratch.len());
        let values = part_mut(self.values, slot * all, all);
        self.chart.values(pinned(point, pin), values, part_mut(self.factors, slot * kept, kept));
        values
    }

    /// Measures `function` at a `point` that has been placed in `slot`.
    fn differentiate(
        &mut self,
        slot: usize,
        function: Function<'_, T>,
        pin: Option<(usize, T)>,
        along: (&Frame<'_, T>, &mut Probe<'_, T>),
        point: &[T],
        found: &mut Derivatives<'_, T>,
    ) {
        let all = self.chart.parameters.elements.len();
        let Some(gradient) = function.gradient.filter(|_| cfg!(feature = "nuts")) else {
            return self.differences(&mut FnTarget::new(all, function.value), pin, along, point, found);
        };
        let (values, by_values) =
            (part(self.values, slot * all, all), part_mut(self.by_values, slot * all, all));
        by_values.fill(T::zero());
        gradient(values, by_values);
        found.value = (function.value)(values);
        self.pull_back(slot, point, pin, along.0, found);
    }

    /// Turns the derivatives by the values in `slot` into those along the axes of `frame`.
    fn pull_back(
        &mut self,
        slot: usize,
        point: &[T],
        pin: Option<(usize, T)>,
        frame: &Frame<'_, T>,
        found: &mut Derivatives<'_, T>,
    ) {
        let (all, kept) = (self.chart.parameters.elements.len(), self.scratch.len());
        self.point.iter_mut().zip(pinned(point, pin)).for_each(|(own, coordinate)| *own = coordinate);
        let (by_values, factors) =
            (part_mut(self.by_values, slot * all, all), part_mut(self.factors, slot * kept, kept));
        self.chart.pull_back(self.point, by_values, [factors, self.scratch], [self.gradient, found.bends]);
        if let Some((coordinate, _)) = pin {
            put(self.gradient, coordinate, T::zero());
            put(found.bends, coordinate, T::zero());
        }
        frame.project(self.gradient, found.slopes);
        found.is_exact = true;
    }

    fn differences(
        &mut self,
        function: &mut dyn Target<T>,
        pin: Option<(usize, T)>,
        (frame, probe): (&Frame<'_, T>, &mut Probe<'_, T>),
        point: &[T],
        found: &mut Derivatives<'_, T>,
    ) {
        // The value that was last found tells how much rounding there is.
        let span = reach(if found.value.is_finite() { found.value } else { T::zero() });
        let objective = &mut self.objective(function, Constraints { pin, penalty: None });
        let bends = &mut *found.bends;
        let receive = &mut |axis, curvature: T, _| put(bends, axis, -curvature);
        found.value = probe.along_axes(objective, (frame, point), (None, span), found.slopes, receive);
        found.is_exact = false;
    }
}

fn pinned<T: Real>(point: &[T], pin: Option<(usize, T)>) -> impl Iterator<Item = T> {
    let held = move |(index, &own): (usize, &T)| {
        pin.filter(|&(pinned, _)| pinned == index).map_or(own, |(_, value)| value)
    };
    point.iter().enumerate().map(held)
}

pub(super) struct Objective<'s, 'a, T: Real> {
    charted: &'s mut Charted<'a, T>,
    likelihood: &'s mut dyn Target<T>,
    constraints: Constraints<'s, T>,
}

impl<T: Real> Target<T> for Objective<'_, '_, T> {
    fn dimension(&self) -> usize {
        self.charted.point.len()
    }

    fn log_density(&mut self, point: &[T]) -> T {
        batch_of_one(self, point)
    }

    fn log_densities(&mut self, points: &[T], densities: &mut [T]) {
        let (chart, Constraints { pin, penalty }) = (self.charted.chart, self.constraints);
        let to_values = |point: &[T], values: &mut [T], scratch: &mut [T]| {
            chart.values(pinned(point, pin), values, scratch);
            if !values.iter().all(|value| value.is_finite()) {
                return T::NAN;
            }
            // A pinned coordinate moves nothing, and a penalty of its own keeps its axis from growing.
            let drift = pin.map_or(T::zero(), |(coordinate, value)| at(point, coordinate) - value);
            -T::of(0.5) * drift * drift
                - penalty.map_or(T::zero(), |own| own.cost((own.function.value)(values)))
        };
        self.charted.batch.evaluate(self.likelihood, &to_values, points, densities);
    }
}
