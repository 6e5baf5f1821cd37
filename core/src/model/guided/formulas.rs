//! A drift and a diffusion as compact code, so that a job can carry them to a board.

use core::cell::Cell;

use nalgebra::{SMatrix, SVector};
use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::{GuidedData, NonlinearModel, Request};
use crate::bffg::guided::{Diffusion, Euler, Layout};
use crate::math::slices::{at, part};
use crate::math::{Real, cos, exp_and_growth, sin, small};

/// The most coordinates that formulas have.
pub const MOST_STATES: usize = 4;

/// What an [`Instruction`] computes. Functions of one number take the left.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
#[expect(missing_docs, reason = "the names say it")]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Operation {
    Add = 0,
    Subtract = 1,
    Multiply = 2,
    Divide = 3,
    /// Of a base that is not negative.
    Power = 4,
    Min = 5,
    Max = 6,
    Negate = 7,
    Abs = 8,
    Sqrt = 9,
    Exp = 10,
    Ln = 11,
    Sin = 12,
    Cos = 13,
    Atan = 14,
    Tanh = 15,
}

/// One step of a formula, on 256 numbered registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Instruction {
    /// What it computes.
    pub operation: Operation,
    /// The registers that it reads.
    pub operands: [u8; 2],
    /// The one that it writes.
    pub result: u8,
}

/// How the code of [`Formulas`] is divided, and where it leaves its results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Outline {
    /// The instructions that are run once for a parameter point, those for a drift, and those for a
    /// diffusion. They follow each other.
    pub lengths: [u8; 3],
    /// The register of each coordinate's drift.
    pub drifts: [u8; MOST_STATES],
    /// The register of each coordinate's coefficient of its own dW.
    pub diffusions: [u8; MOST_STATES],
}

/// A compiled drift and diffusion. The first [`MOST_STATES`] registers hold the state, and the next
/// the time. The parameters follow, and then the constants.
#[derive(Clone, Copy, Debug, Default)]
pub struct Formulas<'a, T> {
    /// How the code is divided.
    pub outline: Outline,
    /// The code.
    pub code: &'a [Instruction],
    /// The numbers that it uses.
    pub constants: &'a [T],
}

impl Operation {
    /// The result, which is NaN if an operand that it uses is.
    #[cfg_attr(optimised, inline(always))]
    pub fn apply<T: Real>(self, left: T, right: T) -> T {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Power => left.power(right),
            Self::Min | Self::Max if right.is_nan() => right,
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::Negate => -left,
            Self::Abs => left.abs(),
            Self::Sqrt => left.sqrt(),
            Self::Exp => exp_and_growth(left).0,
            Self::Ln => left.ln(),
            Self::Sin => sin(left),
            Self::Cos => cos(left),
            Self::Atan => left.atan(),
            Self::Tanh => {
                let growth = exp_and_growth(T::of(-2.0) * left.abs()).1;
                T::select(left < T::zero(), growth, -growth) / (growth + T::of(2.0))
            }
        }
    }
}

/// [`Formulas`] at one parameter point.
struct Machine<'a, T> {
    registers: &'a [Cell<T>; 256],
    outline: Outline,
    drift: &'a [Instruction],
    diffusion: &'a [Instruction],
    origins: &'a [T],
}

#[inline(never)]
fn execute<T: Real>(code: &[Instruction], registers: &[Cell<T>; 256]) {
    for &Instruction { operation, operands: [left, right], result } in code {
        let [left, right] = [registers[usize::from(left)].get(), registers[usize::from(right)].get()];
        registers[usize::from(result)].set(operation.apply(left, right));
    }
}

impl<T: Real> Machine<'_, T> {
    #[cfg_attr(optimised, inline(always))]
    fn evaluate<const D: usize>(
        &self,
        code: &[Instruction],
        results: [u8; MOST_STATES],
        time: T,
        state: &SVector<T, D>,
    ) -> SVector<T, D> {
        (0..D).for_each(|i| self.registers[i].set(state[i] + at(self.origins, i)));
        self.registers[MOST_STATES].set(time + at(self.origins, D));
        execute(code, self.registers);
        small::from_fn(|i, _| self.registers[usize::from(results[i])].get())
    }
}

impl<T: Real, const D: usize> Diffusion<T, D> for Machine<'_, T> {
    #[cfg_attr(optimised, inline(always))]
    fn drift(&self, time: T, state: &SVector<T, D>) -> SVector<T, D> {
        self.evaluate(self.drift, self.outline.drifts, time, state)
    }

    #[cfg_attr(optimised, inline(always))]
    fn diffusion(&self, time: T, state: &SVector<T, D>) -> SMatrix<T, D, D> {
        let own = self.evaluate(self.diffusion, self.outline.diffusions, time, state);
        small::from_fn(|i, j| if i == j { own[i] } else { T::zero() })
    }
}

pub(super) fn run<T: Real>(
    model: &NonlinearModel,
    formulas: &Formulas<'_, T>,
    data: &GuidedData<'_, T>,
    request: Request<'_, T>,
) -> Option<Layout> {
    let run = match (model.axes, model.columns) {
        _ if formulas.outline.lengths.map(usize::from).iter().sum::<usize>() > formulas.code.len() => {
            return None;
        }
        (1, 1) => run_at::<T, 1>,
        (1, 2) if cfg!(feature = "dim-2") => run_at::<T, 2>,
        (1, 3) if cfg!(feature = "dim-4") => run_at::<T, 3>,
        (1, 4) if cfg!(feature = "dim-4") => run_at::<T, 4>,
        _ => return None,
    };
    Some(run(model, formulas, data, request))
}

fn run_at<T: Real, const D: usize>(
    model: &NonlinearModel,
    formulas: &Formulas<'_, T>,
    data: &GuidedData<'_, T>,
    request: Request<'_, T>,
) -> Layout {
    if let Request::Passes(values, work) = request {
        let Formulas { outline, code, constants } = *formulas;
        let registers = &core::array::from_fn(|_| Cell::new(T::NAN));
        let given = part(values, 0, model.own.into()).iter().chain(constants);
        registers.iter().skip(MOST_STATES + 1).zip(given).for_each(|(register, &value)| register.set(value));
        let [setup, drift, diffusion] = outline.lengths.map(usize::from);
        execute(part(code, 0, setup), registers);
        let (drift, diffusion) = (part(code, setup, drift), part(code, setup + drift, diffusion));
        let machine = Machine { registers, outline, drift, diffusion, origins: data.origins };
        work(&model.with_kernel::<T, _, D, 1>(Euler(machine), data, values));
    }
    Layout::of::<D, 1>()
}
