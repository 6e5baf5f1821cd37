//! Formulas as compact code, so that a job can carry them to a board.

use core::cell::Cell;

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::math::slices::part;
use crate::math::{Lanes, Real, cos, exp_and_growth, ln, ln_1p, ln_rising_ratio, sin};

/// The most coordinates that formulas have.
pub const MOST_STATES: usize = 4;
/// The most Wiener processes that they share.
pub const MOST_WIENERS: usize = 8;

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
    /// ln(1 + x).
    Ln1p = 16,
    /// ln Γ(left + right) - ln Γ(left) - right ln(left).
    LnRisingRatio = 17,
    /// A product in which 0 times minus infinity is 0, as it is for a count times the logarithm of a chance.
    MultiplyLogarithm = 18,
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
    /// diffusion, which may use the results of those. They follow each other.
    pub lengths: [u8; 3],
    /// The register of each coordinate's drift.
    pub drifts: [u8; MOST_STATES],
    /// The register of each coordinate's coefficient of its own dW.
    pub diffusions: [u8; MOST_STATES],
}

/// The code for the log density of one observed column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Density {
    /// Its first instruction.
    pub start: u8,
    /// How many it has.
    pub length: u8,
    /// The register of the result.
    pub result: u8,
    /// One bit for each coordinate that it depends on.
    pub involved: u8,
    /// The inputs that it takes from each row. The first is the value, or NaN if that is missing.
    pub inputs: u8,
    /// Its stand-in is fitted over so many times the paths' spread. Where tails are heavy, a close fit would be too narrow for them.
    pub width: u8,
}

/// A compiled drift, a diffusion, and densities of the data. The first [`MOST_STATES`] registers hold the
/// state, and the next the time. The parameters follow, then the constants, and then known inputs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Formulas<'a, T> {
    /// How the code is divided.
    pub outline: Outline,
    /// The code.
    pub code: &'a [Instruction],
    /// The numbers that it uses.
    pub constants: &'a [T],
    /// The registers of a whole diffusion matrix, row by row, in place of the outline's; or nothing.
    pub matrix: &'a [u8],
    /// One for each column that is not normal. Those of a linear process find their coordinate in register 0.
    pub densities: &'a [Density],
}

/// How an equation depends on the state and the time.
#[derive(Clone, Copy)]
pub(super) struct Dependence {
    pub(super) has_varying_noise: bool,
    /// Whether some coordinate acts on the others by their noise alone, as a volatility does.
    pub(super) acts_by_noise: bool,
    pub(super) has_time: bool,
}

impl Operation {
    /// The result, which is NaN if an operand that it uses is.
    #[cfg_attr(vectorised, inline(always))]
    pub fn apply<L: Lanes>(self, left: L, right: L) -> L {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Power => exp_and_growth(right * ln(left)).0,
            Self::Min => L::select(right.equals(right), left.min(right), right),
            Self::Max => L::select(right.equals(right), left.max(right), right),
            Self::Negate => -left,
            Self::Abs => left.abs(),
            Self::Sqrt => left.sqrt(),
            Self::Exp => exp_and_growth(left).0,
            Self::Ln => ln(left),
            Self::Sin => sin(left),
            Self::Cos => cos(left),
            Self::Atan => left.map(Real::atan),
            Self::Tanh => {
                let growth = exp_and_growth(L::of(-2.0) * left.abs()).1;
                L::select(left.below(L::zero()), growth, -growth) / (growth + L::of(2.0))
            }
            Self::Ln1p => ln_1p(left),
            Self::LnRisingRatio => ln_rising_ratio(left, right),
            Self::MultiplyLogarithm => left * L::select(left.equals(L::zero()), right.max(L::zero()), right),
        }
    }
}

impl<T> Formulas<'_, T> {
    /// Whether every part of the code is there.
    pub(super) fn is_sound(&self) -> bool {
        let end = |own: &Density| usize::from(own.start) + usize::from(own.length);
        self.outline.lengths.map(usize::from).iter().sum::<usize>() <= self.code.len()
            && self.densities.iter().all(|own| end(own) <= self.code.len() && own.inputs > 0)
    }

    /// How the equation of so many `coordinates` depends on the state and the time.
    pub(super) fn dependence(&self, coordinates: usize) -> Dependence {
        // For each register, the bits of the coordinates that it depends on, and that of the time.
        const TIME: u8 = 1 << MOST_STATES;
        let mut bits = [0; 256];
        bits.iter_mut().take(MOST_STATES + 1).enumerate().for_each(|(register, own)| *own = 1 << register);
        let [setup, drift, diffusion] = self.outline.lengths.map(usize::from);
        for &Instruction { operands: [left, right], result, .. } in part(self.code, setup, drift + diffusion)
        {
            bits[usize::from(result)] = bits[usize::from(left)] | bits[usize::from(right)];
        }
        // Those of all formulas, and those of other coordinates than their own.
        let of = |registers: &[u8]| {
            let rows = registers
                .chunks(registers.len().checked_div(coordinates).unwrap_or(1).max(1))
                .zip(0..MOST_STATES);
            let of_row = |(row, i): (&[u8], usize)| {
                (row.iter().fold(0, |all, &own| all | bits[usize::from(own)]), 1 << i)
            };
            rows.map(of_row).fold([0, 0], |[all, others], (found, own): (u8, u8)| {
                [all | found, others | found & !own & !TIME]
            })
        };
        let noise = of(if self.matrix.is_empty() {
            part(&self.outline.diffusions, 0, coordinates)
        } else {
            self.matrix
        });
        let drift = of(part(&self.outline.drifts, 0, coordinates));
        Dependence {
            has_time: (drift[0] | noise[0]) & TIME > 0,
            has_varying_noise: noise[0] & !TIME > 0,
            acts_by_noise: noise[1] & !drift[1] > 0,
        }
    }

    /// The inputs of all densities in one row.
    pub(super) fn row_inputs(&self) -> usize {
        self.densities.iter().map(|own| usize::from(own.inputs)).sum()
    }
}

/// The registers of [`Formulas`] at one parameter point in each lane.
pub(super) struct Machine<'a, L: Lanes> {
    registers: [Cell<L>; 256],
    pub(super) formulas: &'a Formulas<'a, L::Real>,
    first_input: usize,
}

impl<'a, L: Lanes> Machine<'a, L> {
    /// Lends `work` one that has run what depends on the `parameters` alone.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn with(formulas: &'a Formulas<'a, L::Real>, parameters: &[L], work: impl FnOnce(&Self)) {
        let first_constant = MOST_STATES + 1 + parameters.len();
        let registers = core::array::from_fn(inlined!(|_| Cell::new(L::splat(L::Real::NAN))));
        let machine = Self { registers, formulas, first_input: first_constant + formulas.constants.len() };
        for (index, &value) in parameters.iter().enumerate() {
            machine.set(MOST_STATES + 1 + index, value);
        }
        for (index, &value) in formulas.constants.iter().enumerate() {
            machine.set(first_constant + index, L::splat(value));
        }
        machine.run(0, formulas.outline.lengths[0].into());
        work(&machine);
    }

    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn get(&self, register: u8) -> L {
        self.registers[usize::from(register)].get()
    }

    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn set(&self, register: usize, value: L) {
        self.registers[register % 256].set(value);
    }

    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn set_inputs(&self, inputs: &[L::Real]) {
        for (index, &input) in inputs.iter().enumerate() {
            self.set(self.first_input + index, L::splat(input));
        }
    }

    /// Runs so many instructions from `start` on.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn run(&self, start: usize, length: usize) {
        if length > 0 {
            execute(part(self.formulas.code, start, length), &self.registers);
        }
    }
}

#[inline(never)]
fn execute<L: Lanes>(code: &[Instruction], registers: &[Cell<L>; 256]) {
    L::vectorize(inlined!(|| {
        for &Instruction { operation, operands: [left, right], result } in code {
            let (left, right) = (registers[usize::from(left)].get(), registers[usize::from(right)].get());
            registers[usize::from(result)].set(operation.apply(left, right));
        }
    }));
}
