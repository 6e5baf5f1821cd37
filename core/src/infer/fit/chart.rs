//! Coordinates in which a bound is an ordinary point.

use crate::infer::parameter::Role;
use crate::infer::{Covariance, Parameter, Parameters};
use crate::math::slices::{Square, add_scaled, at, dot, part, part_mut, put};
use crate::math::{Real, exp_and_growth};
use crate::{Error, Result};

/// Up to this many parameters, central differences fit in one batch of eight lanes, which costs less
/// than a gradient.
const MOST_DIFFERENCED: usize = 3;

/// The coordinates of a fit. They use the parameters' bounds, and ignore their priors.
///
/// A logarithm never reaches a bound, and an optimiser stalls on the way there. Here the value
/// touches its bound like a parabola, so a maximum at the bound is a smooth maximum, and anything
/// else there is a saddle that the optimiser leaves. A covariance is G G' for any triangular G,
/// which reaches singular matrices in the same way. Far out, all but unbounded parameters are on a
/// logarithmic scale, so that a ridge along which they grow in proportion is straight.
#[derive(Clone, Copy, Debug)]
pub struct Chart<'a, T: Real> {
    pub(super) parameters: Parameters<'a, T>,
    sizes: &'a [T],
    has_ties: bool,
}

impl<'a, T: Real> Chart<'a, T> {
    /// `sizes` has a typical size for every parameter: its distance from its bound or from 0, and
    /// off a diagonal the variance of its row. A factor of a hundred does no harm.
    pub fn new(parameters: Parameters<'a, T>, sizes: &'a [T]) -> Result<Self> {
        Error::unless_length(parameters.elements.len(), sizes.len())?;
        Ok(Self { parameters, sizes, has_ties: parameters.elements.iter().any(|own| own.role == Role::Tied) })
    }

    /// The coordinates of a `point` of a `nested` chart. That differs from this one only in free
    /// parameters which it ties to like ones, or fixes at 0 or at a bound.
    pub fn embed(&self, nested: &Chart<'_, T>, point: &[T]) -> impl Iterator<Item = T> {
        let all = nested.parameters.elements;
        let of_free =
            move |index: usize| at(point, all.iter().take(index).filter(|own| own.is_free()).count());
        let free = self.parameters.elements.iter().zip(all).enumerate().filter(|(_, (own, _))| own.is_free());
        free.map(move |(index, (own, other))| match other.role {
            Role::Free | Role::Correlated => of_free(index),
            Role::Tied => of_free(other.source as usize),
            Role::Fixed if bounds_of(*own) == 2 && other.constant() == own.bounds().1 => T::of(2.0),
            Role::Fixed => T::zero(),
        })
    }

    /// Whether climbs on it ask a likelihood for its gradient.
    pub fn takes_gradients(&self) -> bool {
        cfg!(feature = "nuts") && self.parameters.free() > MOST_DIFFERENCED
    }

    pub(super) fn free(&self) -> impl Iterator<Item = Parameter<T>> + use<'a, T> {
        self.parameters.elements.iter().copied().filter(|element| element.is_free())
    }

    /// The elements of the G of all matrices.
    pub(super) fn factors(&self) -> usize {
        self.parameters.covariances.iter().map(|matrix| matrix.size() * matrix.size()).sum()
    }

    /// Writes the values at the point with these coordinates; NaN where the fixed elements of a
    /// matrix leave none. If `scratch` has room for all [`factors`](Self::factors), it keeps them.
    pub(super) fn values(&self, mut point: impl Iterator<Item = T>, values: &mut [T], mut scratch: &mut [T]) {
        for (index, element) in self.parameters.elements.iter().enumerate() {
            let value = if element.is_free() {
                self.value_and_derivatives(index, *element, point.next().unwrap_or(T::NAN))[0]
                    + element.floor(values)
            } else {
                element.constant()
            };
            put(values, index, value);
        }
        let keeps = scratch.len() >= self.factors();
        for matrix in self.parameters.covariances {
            self.copy_ties(values);
            self.multiply_out(*matrix, values, scratch);
            scratch =
                scratch.get_mut(if keeps { matrix.size() * matrix.size() } else { 0 }..).unwrap_or_default();
        }
        self.copy_ties(values);
    }

    /// Goes back through [`values`](Self::values), which has kept its `factors`. From the derivatives
    /// `by_values`, which it uses up, it writes the `gradient` by the coordinates, and the second
    /// derivatives, or `bends`, that they would have if the function were linear in the values.
    pub(super) fn pull_back(
        &self,
        point: &[T],
        by_values: &mut [T],
        [mut factors, scratch]: [&mut [T]; 2],
        [gradient, bends]: [&mut [T]; 2],
    ) {
        let elements = self.parameters.elements;
        let untie = |by_values: &mut [T]| {
            let tied = elements.iter().enumerate().take_while(|_| self.has_ties);
            tied.for_each(|(index, own)| own.pass_to_source(index, by_values));
        };
        untie(by_values);
        bends.fill(T::zero());
        for matrix in self.parameters.covariances.iter().rev() {
            // A variance is the sum of the squares of its row of G. The diagonal ones speak for their rows.
            let mut place = elements.iter().take(matrix.index(0, 0)).filter(|own| own.is_free()).count();
            for index in (0..matrix.size()).map(|row| matrix.index(row, row)) {
                if elements.get(index).is_some_and(|own| own.is_free()) {
                    put(bends, place, T::of(2.0) * at(self.sizes, index) * at(by_values, index));
                    place += 1;
                }
            }
            let start = factors.len().saturating_sub(matrix.size() * matrix.size());
            let factor = Square::new(factors.split_off_mut(start..).unwrap_or_default(), matrix.size());
            self.undo_multiply_out(*matrix, &factor, by_values, scratch);
            untie(by_values);
        }
        let free = elements.iter().enumerate().rev().filter(|(_, own)| own.is_free());
        let outputs = gradient.iter_mut().zip(bends).zip(point).rev();
        for ((index, own), ((derivative, bend), &coordinate)) in free.zip(outputs) {
            let by_value = at(by_values, index);
            if own.is_above {
                put(by_values, own.source as usize, at(by_values, own.source as usize) + by_value);
            }
            *derivative = by_value;
            if by_value != T::zero() {
                let [_, slope, second] = self.value_and_derivatives(index, *own, coordinate);
                *derivative *= slope;
                *bend = if self.is_in_factor(index, *own) { *bend } else { by_value * second };
            }
        }
    }

    /// The value of a free element, or its entry of G, and the first two derivatives by its `coordinate`.
    #[cfg_attr(optimised, inline(always))]
    fn value_and_derivatives(&self, index: usize, element: Parameter<T>, coordinate: T) -> [T; 3] {
        let ((lower, upper), size, two) = (element.bounds(), at(self.sizes, index), T::of(2.0));
        let from = |origin: T, unit: T, [value, slope, second]: [T; 3]| {
            [origin + unit * value, unit * slope, unit * second]
        };
        let square =
            |[sinh, cosh, _]: [T; 3]| [sinh * sinh, two * sinh * cosh, two * (sinh * sinh + cosh * cosh)];
        match (lower.is_finite(), upper.is_finite()) {
            _ if self.is_in_factor(index, element) => from(T::zero(), size.sqrt(), sinh(coordinate)),
            (false, false) => [size * coordinate, size, T::zero()],
            (true, false) => from(lower, size, square(sinh(coordinate))),
            (false, true) => from(upper, -size, square(sinh(coordinate))),
            (true, true) => from(lower, upper - lower, wave(coordinate)),
        }
    }

    /// Whether the coordinate of a free element stands for an entry of G. A variance that some element
    /// is tied to cannot wait for its row.
    #[cfg_attr(optimised, inline(always))]
    fn is_in_factor(&self, index: usize, element: Parameter<T>) -> bool {
        let follows = |other: &Parameter<T>| other.role == Role::Tied && other.source as usize == index;
        element.role == Role::Correlated
            || element.role == Role::Free
                && self.parameters.covariances.iter().any(|matrix| matrix.contains(index))
                && !(self.has_ties && self.parameters.elements.iter().any(follows))
    }

    fn copy_ties(&self, values: &mut [T]) {
        if self.has_ties {
            self.parameters.copy_ties(values);
        }
    }

    /// Replaces the elements of G that stand in the free places of `matrix` by those of G G'.
    fn multiply_out(&self, matrix: Covariance<T>, values: &mut [T], scratch: &mut [T]) {
        let mut factor = Square::new(scratch, matrix.size());
        for i in 0..matrix.size() {
            for j in 0..=i {
                let index = matrix.index(i, j);
                let Some(element) = self.parameters.elements.get(index) else { return };
                let explained = dot(part(factor.row(i), 0, j), factor.row(j));
                let value = match element.role {
                    Role::Tied => at(values, element.source as usize) + element.constant(),
                    _ => at(values, index),
                };
                let is_entry = self.is_in_factor(index, *element);
                let entry = match value - explained {
                    _ if is_entry => value,
                    rest if i == j => rest.sqrt(),
                    rest if rest == T::zero() => rest,
                    rest => rest / factor.get(j, j),
                };
                factor.set(i, j, entry);
                let known = if entry.is_finite() { value } else { T::NAN };
                put(values, index, if is_entry { explained + entry * factor.get(j, j) } else { known });
            }
        }
    }

    /// Goes back through [`multiply_out`](Self::multiply_out), which has made `factor`.
    fn undo_multiply_out(
        &self,
        matrix: Covariance<T>,
        factor: &Square<'_, T>,
        by_values: &mut [T],
        scratch: &mut [T],
    ) {
        let mut by_factor = Square::new(scratch, matrix.size());
        by_factor.clear();
        for i in (0..matrix.size()).rev() {
            for j in (0..=i).rev() {
                let (index, entry, pivot) = (matrix.index(i, j), factor.get(i, j), factor.get(j, j));
                let Some(element) = self.parameters.elements.get(index) else { return };
                let (by_value, by_entry) = (at(by_values, index), by_factor.get(i, j));
                let slope = if i == j { pivot + pivot } else { pivot };
                let by_explained = if self.is_in_factor(index, *element) {
                    put(by_values, index, by_entry + by_value * slope);
                    by_value
                } else {
                    // A variance that is fixed at 0 has covariances of 0.
                    let by_rest = if pivot == T::zero() { pivot } else { by_entry / slope };
                    put(by_values, index, by_value + by_rest);
                    element.pass_to_source(index, by_values);
                    -by_rest
                };
                if by_explained != T::zero() {
                    by_factor.set(j, j, by_factor.get(j, j) + by_explained * entry);
                    for (one, other) in [(i, j), (j, i)] {
                        add_scaled(part_mut(by_factor.row_mut(one), 0, j), by_explained, factor.row(other));
                    }
                }
            }
        }
    }
}

/// How far a `coordinate` is from the nearest one at which its element is on a bound, if it has any.
pub(super) fn from_bound<T: Real>(element: Parameter<T>, coordinate: T) -> T {
    let turns = T::of(2.0) * T::from_count((T::of(0.5) * coordinate.abs() + T::of(0.5)).to_count());
    match bounds_of(element) {
        2 if coordinate < T::zero() => coordinate + turns,
        2 => coordinate - turns,
        _ => coordinate,
    }
}

/// The coordinate at which a free parameter has its typical size, or is midway between its bounds.
pub(super) fn typical<T: Real>(element: Parameter<T>) -> T {
    match bounds_of(element) {
        0 => T::zero(),
        1 => T::of(0.88),
        _ => T::one(),
    }
}

/// Coordinates that span all that a bounded parameter might be, from one bound on.
pub(super) fn grid<T: Real>(element: Parameter<T>) -> Option<[T; 9]> {
    let coordinates: [f32; 9] = match bounds_of(element) {
        0 => return None,
        1 => [0.0, 0.03, 0.15, 0.45, 0.9, 1.6, 2.5, 3.6, 5.0],
        _ => [0.0, 0.25, 0.6, 1.0, 1.35, 1.65, 1.85, 1.96, 2.0],
    };
    Some(coordinates.map(|coordinate| coordinate.cast()))
}

fn bounds_of<T: Real>(element: Parameter<T>) -> u8 {
    u8::from(element.bounds().0.is_finite()) + u8::from(element.bounds().1.is_finite())
}

/// Linear near 0 and exponential far from it, so that no size of a value is out of reach. With two derivatives.
#[cfg_attr(optimised, inline(always))]
fn sinh<T: Real>(x: T) -> [T; 3] {
    let (power, growth) = exp_and_growth(x);
    let sinh = T::of(0.5) * (growth + growth / power);
    [sinh, T::of(0.5) * (power + T::one() / power), sinh]
}

/// Rises smoothly from 0 at 0 to 1 at 2, falls back by 4, and so on. With two derivatives.
fn wave<T: Real>(x: T) -> [T; 3] {
    let periods = x.abs() * T::of(0.25);
    let phase = T::of(2.0) * (periods - T::from_count(periods.to_count())) - T::one();
    let (rise, pace) =
        (T::one() - phase.abs(), T::of(if (phase < T::zero()) == (x < T::zero()) { -3.0 } else { 3.0 }));
    [
        rise * rise * (T::of(3.0) - T::of(2.0) * rise),
        pace * rise * phase.abs(),
        T::of(1.5) - T::of(3.0) * rise,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::infer::Prior;
    use crate::random::{Purpose, Stream};

    #[test]
    fn the_way_back_gives_the_derivatives_whatever_is_bounded_fixed_or_tied() {
        let (free, correlated) = (Parameter::free(Prior::flat()), Parameter::correlated());
        let within = |lower, upper| free.within(lower, upper).unwrap();
        let (variance, fixed, tied) = (within(0.0, f64::INFINITY), Parameter::fixed, Parameter::tied);
        #[rustfmt::skip]
        let elements = [
            free, within(-1.0, 3.0), within(f64::NEG_INFINITY, 2.0), variance, variance.above(3), tied(1, 0.5),
            variance, tied(6, 9.0), fixed(30.0), variance, correlated, fixed(0.1), tied(10, 0.0), correlated, fixed(0.0), correlated,
            variance, variance, correlated,
        ];
        let matrices = [Covariance::lkj(6, 4, 1.0).unwrap(), Covariance::lkj(16, 2, 1.0).unwrap()];
        let chart =
            Chart::new(Parameters::with_covariances(&elements, &matrices, &[]).unwrap(), &[0.7; 19]).unwrap();
        let (mut stream, mut checked) = (Stream::new(1, 0, Purpose::Simulation), 0);
        for _ in 0..30 {
            let weights: [f64; 19] = core::array::from_fn(|_| stream.normal());
            let point: [f64; 13] = core::array::from_fn(|_| stream.normal());
            let moved = |coordinate: usize, step: f64, factors: &mut [f64]| {
                let (mut point, mut values) = (point, [0.0; 19]);
                point[coordinate] += step;
                chart.values(point.into_iter(), &mut values, factors);
                dot(&values, &weights)
            };
            let (mut factors, mut gradient, mut bends) = ([0.0; 20], [0.0; 13], [0.0; 13]);
            let middle = moved(0, 0.0, &mut factors);
            if !middle.is_finite() {
                continue;
            }
            chart.pull_back(
                &point,
                &mut { weights },
                [&mut factors, &mut [0.0; 20]],
                [&mut gradient, &mut bends],
            );
            for (coordinate, (&slope, &bend)) in gradient.iter().zip(&bends).enumerate() {
                let [ahead, behind] = [1e-5, -1e-5].map(|step| moved(coordinate, step, &mut [0.0; 16]));
                assert!(((ahead - behind) / 2e-5 - slope).abs() < 1e-5 * (1.0 + slope.abs()), "{coordinate}");
                let second = (ahead + behind - 2.0 * middle) / 1e-10;
                assert!(coordinate > 4 || (second - bend).abs() < 0.01 * (1.0 + bend.abs()), "{coordinate}");
            }
            checked += 1;
        }
        assert!(checked > 15);
    }
}
