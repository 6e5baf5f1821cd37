//! Fitting a frame to the states that a chain visits.

use crate::infer::frame::Frame;
use crate::math::Real;
use crate::math::slices::{Square, add_scaled, at, copy, dot, part_mut, scale};
use crate::persist::persist_fields;
use crate::{Arena, Result};

/// Sums of states and of their products, in the coordinates of the current frame. There they are
/// near 0 and 1, so plain sums lose nothing, even in `f32`.
#[derive(Debug)]
pub(super) struct Moments<'a, T> {
    sums: &'a mut [T],
    /// The lower triangle.
    products: Square<'a, T>,
    states: usize,
    /// The steps spent in the current state, and the sum of the squares of all such stays. A move that
    /// renews only a share of the state ends only that share of its stay.
    stay: T,
    squared_stays: T,
}

persist_fields!(Moments<'_, T>: sums, products, states, stay, squared_stays;);

impl<'a, T: Real> Moments<'a, T> {
    /// About how many independent states a new state is worth.
    const WORTH_OF_A_STATE: f64 = 0.7;

    pub(super) const fn room(dimension: usize) -> usize {
        dimension * (dimension + 1)
    }

    pub(super) fn new(dimension: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        let (sums, products) = (arena.take(dimension)?, arena.take(dimension * dimension)?);
        let products = Square::new(products, dimension);
        Ok(Self { sums, products, states: 0, stay: T::zero(), squared_stays: T::zero() })
    }

    pub(super) fn lent<'b>(self, dimension: usize, arena: &mut Arena<'b, T>) -> Result<Moments<'b, T>> {
        let Moments { sums, products, .. } = Moments::new(dimension, arena)?;
        let Self { states, stay, squared_stays, .. } = self;
        Ok(Moments { sums, products, states, stay, squared_stays })
    }

    /// The storage, for use before the first [`clear`](Self::clear).
    pub(super) fn lend(&mut self) -> (&mut Square<'a, T>, &mut [T]) {
        (&mut self.products, self.sums)
    }

    pub(super) fn clear(&mut self) {
        self.sums.fill(T::zero());
        self.products.clear();
        (self.states, self.stay, self.squared_stays) = (0, T::zero(), T::zero());
    }

    /// The steps that the current state has been counted for.
    pub(super) fn stay(&self) -> T {
        self.stay
    }

    /// Adds a state, of which the last step has made this share anew.
    pub(super) fn add(&mut self, z: &[T], renewed: T) {
        add_scaled(self.sums, T::one(), z);
        for (i, &along) in z.iter().enumerate() {
            add_scaled(part_mut(self.products.row_mut(i), 0, i + 1), along, z);
        }
        self.states += 1;
        let stayed = (T::one() - renewed) * self.stay;
        self.stay = stayed + T::one();
        self.squared_stays += stayed + self.stay;
    }

    /// Moves and reshapes `frame` toward the moments, and starts afresh. As in James-Stein
    /// shrinkage, it follows only the part of their departure that chance does not explain.
    pub(super) fn refit(&mut self, frame: &mut Frame<'_, T>, scratch: &mut [T]) {
        let (size, per_state) = (self.sums.len(), T::one() / T::from_count(self.states));
        // Kish's effective count, so that one long stay in a tail cannot pass for a wider target.
        let evidence = T::of(Self::WORTH_OF_A_STATE) / (per_state * per_state * self.squared_stays);
        let trust = |departure: T, terms: usize| {
            let beyond_chance = T::one() - T::from_count(terms) / (evidence * departure);
            beyond_chance.max(T::zero()).min(evidence / (evidence + T::from_count(size + 2)))
        };
        scale(self.sums, per_state);
        let mut departure = T::zero();
        for i in 0..size {
            for j in 0..=i {
                let covariance = self.products.get(i, j) * per_state - at(self.sums, i) * at(self.sums, j);
                let excess = if i == j { covariance - T::one() } else { covariance };
                self.products.set(i, j, excess);
                departure += excess * excess * if i == j { T::one() } else { T::of(2.0) };
            }
        }
        let weight = trust(departure, size * (size + 1));
        for i in 0..size {
            scale(self.products.row_mut(i), weight);
            self.products.set(i, i, self.products.get(i, i) + T::one());
        }
        self.products.cholesky();
        if (0..size).all(|i| self.products.get(i, i) > T::zero()) {
            copy(scratch, frame.centre);
            frame.shift(scratch, trust(dot(self.sums, self.sums), size), self.sums);
            copy(frame.centre, scratch);
            for i in 0..size {
                scale(frame.axes.row_mut(i), self.products.get(i, i));
                for later in i + 1..size {
                    frame.axes.add_later_row(i, self.products.get(later, i), later);
                }
            }
        }
        self.clear();
    }
}
