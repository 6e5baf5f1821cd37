//! Plain lanes of width 2, to check that no lane's bits depend on another's.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use rootward_core::infer::LaneDensity;
use rootward_core::math::{Lanes, Real};

/// Compares the density and the gradient of two `points` in lanes with those of each alone.
#[track_caller]
pub(crate) fn assert_lanes_match(model: &impl LaneDensity<f64>, points: [&[f64]; 2], context: impl Debug) {
    let both = Vec::from_iter(points[0].iter().zip(points[1]).map(|(&one, &other)| Two([one, other])));
    let together = evaluate(model, &both);
    for (lane, point) in points.into_iter().enumerate() {
        let alone = evaluate(model, point);
        let compared = if alone[0].is_finite() { alone.len() } else { 1 };
        for (index, (own, both)) in alone.iter().zip(&together).enumerate().take(compared) {
            let [found, expected] = [both.lane(lane), *own].map(Real::or_impossible);
            assert_eq!(found.to_bits(), expected.to_bits(), "{context:?}: lane {lane}, number {index}");
        }
    }
}

/// The density, that which comes with the gradient, and the gradient.
fn evaluate<L: Lanes<Real = f64>>(model: &impl LaneDensity<f64>, point: &[L]) -> Vec<L> {
    let unwritten = |length| vec![L::splat(f64::NAN); length];
    let mut all = unwritten(2 + point.len());
    all[0] = model.log_density(point, &mut unwritten(model.scratch()));
    all[1] = model.gradient(point, &mut all[2..], &mut unwritten(model.gradient_scratch().unwrap())).unwrap();
    all
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Two([f64; 2]);

macro_rules! operator {
    ($operator:ident, $method:ident $(, $assign:ident, $assign_method:ident)?) => {
        impl $operator for Two {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self([self.0[0].$method(other.0[0]), self.0[1].$method(other.0[1])])
            }
        }
        $(impl $assign for Two {
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        })?
    };
}

operator!(Add, add, AddAssign, add_assign);
operator!(Sub, sub, SubAssign, sub_assign);
operator!(Mul, mul, MulAssign, mul_assign);
operator!(Div, div);

impl Neg for Two {
    type Output = Self;
    fn neg(self) -> Self {
        Self([-self.0[0], -self.0[1]])
    }
}

impl Lanes for Two {
    type Real = f64;
    type Mask = [bool; 2];
    type Exponent = [i64; 2];
    const WIDTH: usize = 2;

    fn splat(value: f64) -> Self {
        Self([value; 2])
    }
    fn from_fn(mut value: impl FnMut(usize) -> f64) -> Self {
        Self([value(0), value(1)])
    }
    fn lane(self, lane: usize) -> f64 {
        self.0[lane % 2]
    }
    fn set_lane(&mut self, lane: usize, value: f64) {
        self.0[lane % 2] = value;
    }
    fn below(self, other: Self) -> [bool; 2] {
        [self.0[0] < other.0[0], self.0[1] < other.0[1]]
    }
    fn at_most(self, other: Self) -> [bool; 2] {
        [self.0[0] <= other.0[0], self.0[1] <= other.0[1]]
    }
    fn equals(self, other: Self) -> [bool; 2] {
        [self.0[0] == other.0[0], self.0[1] == other.0[1]]
    }
    fn any(mask: [bool; 2]) -> bool {
        mask[0] || mask[1]
    }
    fn select(mask: [bool; 2], then: Self, otherwise: Self) -> Self {
        Self::from_fn(|lane| if mask[lane] { then.0[lane] } else { otherwise.0[lane] })
    }
    fn abs(self) -> Self {
        self.map(f64::abs)
    }
    fn sqrt(self) -> Self {
        self.map(f64::sqrt)
    }
    fn no_exponent() -> [i64; 2] {
        [0; 2]
    }
    fn take_exponent(self, total: &mut [i64; 2]) -> Self {
        Self::from_fn(|lane| self.0[lane].take_exponent(&mut total[lane]))
    }
    fn from_exponent(total: [i64; 2]) -> Self {
        Self::from_fn(|lane| f64::from_exponent(total[lane]))
    }
    fn power_of_two(self) -> Self {
        self.map(Lanes::power_of_two)
    }
}
