//! Hidden classes that nothing tells apart, and so could trade their names.
//!
//! A bound that kept them in order would cut modes in two, and chains could not pass between the halves.
//! So chains move freely, and each draw is relabelled afterwards, with the slowest class first.

use rootward_core::math::Real;

use super::table::Setting;
use super::{ParameterTable, Space};
use crate::error::Result;

/// The neighbouring classes that can trade their names.
#[derive(Clone, Debug, Default)]
pub(crate) struct Relabelling(Vec<Exchange>);

/// Each pair is of two free parameters, that of the earlier class first.
#[derive(Clone, Debug)]
struct Exchange {
    traded: Vec<[usize; 2]>,
    /// The rates whose logarithms are summed. The plain sum would follow one rate that the data leave large.
    summed: Vec<[usize; 2]>,
}

impl Exchange {
    fn is_due<T: Real>(&self, numbers: &[T]) -> bool {
        let sum =
            |side: usize| self.summed.iter().map(|pair| Real::ln(numbers[pair[side]].to_f64())).sum::<f64>();
        sum(0) > sum(1)
    }
}

impl Relabelling {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts the classes of a `draw` in order. Its `point` on the sampling scale follows, unless that is empty.
    pub(crate) fn apply<T: Real>(&self, draw: &mut [T], point: &mut [f64]) {
        for exchange in self.0.iter().cycle().take(self.0.len() * self.0.len()) {
            if exchange.is_due(draw) {
                for &[one, other] in &exchange.traded {
                    draw.swap(one, other);
                    if !point.is_empty() {
                        point.swap(one, other);
                    }
                }
            }
        }
    }
}

impl ParameterTable {
    /// Keeps two classes in order, if all that is settled stays so when each element is `swapped` for its
    /// counterpart. The later class has these `rates`. A fit, which has no draws, orders the first that is free.
    pub(super) fn order_classes(
        &mut self,
        swapped: impl Fn(usize) -> usize,
        rates: impl Iterator<Item = usize>,
    ) {
        let pair = |index: usize| [swapped(index), index].map(|own| self.source(own));
        let is_traded = |&[one, other]: &[usize; 2]| one != other && self.is_free(other);
        let summed = Vec::from_iter(rates.map(pair).filter(is_traded));
        let first = summed.iter().find(|[earlier, later]| earlier < later);
        let Some(&[earlier, later]) = first.filter(|_| self.is_symmetric(&swapped)) else { return };
        let all = (0..self.count()).filter(|&index| self.is_free(index)).map(pair);
        let traded = all.filter(|[one, other]| one < other).collect();
        self.keep_above(later, earlier);
        self.relabelling.0.push(Exchange { traded, summed });
    }

    /// Whether the classes are in order at the core's `values`.
    pub(crate) fn is_in_order<T: Real>(&self, values: &[T]) -> bool {
        !self.relabelling.0.iter().any(|exchange| exchange.is_due(values))
    }

    /// The space of chains, with no bound between classes.
    pub(crate) fn sampling_space<T: Real>(&self) -> Result<Space<T>> {
        let (mut table, mut relabelling) = (self.clone(), (*self.relabelling).clone());
        for &index in relabelling.0.iter().flat_map(|exchange| exchange.summed.as_flattened()) {
            table.elements[index].above = None;
        }
        let mut space = table.space::<T>()?;
        for pair in relabelling.0.iter_mut().flat_map(|own| own.traded.iter_mut().chain(&mut own.summed)) {
            *pair = pair.map(|index| space.place(index).expect("it is free"));
        }
        space.relabelling = relabelling;
        Ok(space)
    }

    /// Whether all that is settled stays so when each element trades places with the one that it is `swapped` for.
    fn is_symmetric(&self, swapped: impl Fn(usize) -> usize) -> bool {
        (0..self.count()).all(|index| {
            let [own, other] = [index, swapped(index)].map(|index| self.source(index));
            let is_alike = match [own, other].map(|index| &self.elements[index].setting) {
                [Setting::Open, Setting::Open] => true,
                [Setting::Prior(own), Setting::Prior(other)] => own.describe("") == other.describe(""),
                [Setting::Fixed(own), Setting::Fixed(other)] => own == other,
                _ => false,
            };
            is_alike && self.source(swapped(own)) == other
        })
    }
}
