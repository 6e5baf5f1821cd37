//! How large an online filter is, and how hard it works.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::MOST_ONLINE;
use super::basis::terms;
use super::surrogate::STAGES;
use crate::math::Real;
use crate::{Error, Result};

/// Each degree up to this about halves the errors. Beyond, `f32` has too few digits for the normal equations.
const HIGHEST_DEGREE: u32 = 5;
/// The particles for each term of a surrogate.
const PARTICLES_A_TERM: usize = 5;

/// With more terms than this, a move would take seconds.
const MOST_TERMS: usize = 400;
/// The readings that are kept for one or two parameters. Half as many give twice the errors.
const WINDOW: u32 = 128;

/// The numbers that steer an [`Online`](super::Online) filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct OnlineSettings {
    /// The points of the parameters, each with its own exact filter.
    pub particles: u32,
    /// The most readings that are kept. Nothing is approximated until there have been so many.
    pub window: u32,
    /// That of the polynomials which stand for earlier readings.
    pub degree: u32,
    /// While the particles move, a reading takes so many more updates of each, at most.
    pub effort: u32,
    /// A reading's weight falls by one part in this many with each reading. 0 forgets nothing.
    pub memory: u32,
}

impl OnlineSettings {
    /// Those that suit so many `free` parameters.
    pub const fn new(free: usize) -> Self {
        // Enough for the highest degree, and for a funnel; but no more than take about a millisecond a reading.
        let particles = match free {
            0 => 1,
            1 | 2 => 112,
            3 => 512,
            4 => 2048,
            _ => 4096,
        };
        Self::with_particles(free, particles)
    }

    /// The same with so many `particles`.
    pub const fn with_particles(free: usize, particles: u32) -> Self {
        let (mut degree, affordable) = (HIGHEST_DEGREE, particles as usize / PARTICLES_A_TERM);
        let most = if affordable < MOST_TERMS { affordable } else { MOST_TERMS };
        while degree > 2 && terms(free, degree as usize) > most {
            degree -= 1;
        }
        // Each parameter needs readings and moves of its own before the posterior is smooth enough to be fitted.
        let size = if free < 2 { 2 } else { free as u32 };
        let window = if free < 4 { (size - 1) * WINDOW } else { 4 * WINDOW };
        Self { particles, window, degree, effort: size.saturating_mul(3), memory: 0 }
    }

    /// The same with this [`memory`](Self::memory). The particles must then move often, which a shorter
    /// window makes cheaper.
    pub const fn forgetting(self, memory: u32) -> Self {
        let shorter = if memory < WINDOW / 4 { WINDOW / 8 } else { memory / 2 };
        Self {
            memory,
            window: if memory > 0 && shorter < self.window { shorter } else { self.window },
            ..self
        }
    }

    /// The fewest particles for so many `free` parameters: enough to fit a parabola.
    pub const fn fewest_particles(free: usize) -> usize {
        if free == 0 { 1 } else { terms(free, 2).saturating_mul(PARTICLES_A_TERM) }
    }

    pub(crate) const fn is_sound(self, free: usize) -> bool {
        let is_bounded =
            free <= MOST_ONLINE && self.degree >= 2 && self.degree <= HIGHEST_DEGREE && self.memory != 1;
        is_bounded
            && self.particles as usize >= Self::fewest_particles(free)
            && self.window as usize > 2 * STAGES
    }

    pub(crate) fn check(self, free: usize) -> Result<()> {
        if self.is_sound(free) { Ok(()) } else { Err(Error::Settings) }
    }

    /// The share of its weight that a reading keeps when another comes.
    pub(super) fn retained<T: Real>(self) -> T {
        T::one() - T::from_count(self.memory as usize).pseudo_inverse()
    }
}
