//! How a program that runs a job reports to the desktop.
//!
//! The desktop reads the log: a line `value` with the bits of each number of the results, `chain` as each
//! chain ends, `busy` now and then, and last `done`. Any other line is a failure.

use rootward_core::Result;
use rootward_core::job::Digest;
use static_cell::ConstStaticCell;

use crate::clock::Clock;
use crate::{memory, runtime};

/// The precision of this build.
#[cfg(feature = "f32")]
pub type Real = f32;
/// The precision of this build.
#[cfg(feature = "f64")]
pub type Real = f64;

const ARENA: usize = include!(concat!(env!("OUT_DIR"), "/arena_bytes.rs")) / size_of::<Real>();

/// The ticks between two signs of life, which is about a second at the slowest clock.
const HEARTBEAT: u32 = 1 << 23;

/// The log of a job, and the time of its steps.
pub struct Report {
    clock: Clock,
    quiet: u32,
    steps: u64,
    ticks: u64,
    most_ticks: u32,
}

impl Report {
    /// Logs the `values` of the step that has just ended. Its time counts if it `is_timed`.
    #[inline(always)]
    pub fn step(&mut self, values: &[Real], is_timed: bool) {
        let lap = self.clock.lap();
        self.quiet = self.quiet.saturating_add(lap);
        if self.quiet > HEARTBEAT {
            defmt::println!("busy {=u64}", self.steps);
            self.quiet = 0;
        }
        if is_timed {
            (self.steps, self.ticks) = (self.steps + 1, self.ticks + u64::from(lap));
            self.most_ticks = self.most_ticks.max(lap);
        }
        for value in values {
            defmt::println!("value {:x}", value.to_bits());
        }
        // The time of logging is no part of a step.
        self.clock.lap();
    }

    /// Logs the end of the chain with this `number`.
    pub fn chain(&mut self, number: u32) {
        defmt::println!("chain {=u32}", number);
        self.clock.lap();
    }
}

/// Lends `run` the bytes of the job in flash and the arena, logs its digest or its error, and ends the program.
#[inline(always)]
pub fn serve(run: impl FnOnce(&[u8], &mut [Real], &mut Report) -> Result<Digest>) -> ! {
    static STORAGE: ConstStaticCell<heapless::Vec<Real, ARENA>> = ConstStaticCell::new(heapless::Vec::new());
    let Some(storage) = STORAGE.try_take() else { runtime::fail() };
    while storage.push(0.0).is_ok() {}
    let mut report = Report { clock: Clock::start(), quiet: 0, steps: 0, ticks: 0, most_ticks: 0 };
    match run(memory::job(), storage, &mut report) {
        Ok(Digest(digest)) => {
            let (Report { steps, ticks, most_ticks, .. }, stack) = (report, memory::stack_used());
            defmt::println!(
                "done digest={=u64:x} stack={=usize} steps={=u64} ticks={=u64} most={=u32}",
                digest,
                stack,
                steps,
                ticks,
                most_ticks
            );
            runtime::succeed()
        }
        Err(error) => {
            defmt::println!("refused the job: {}", error);
            runtime::fail()
        }
    }
}
