//! Runs the job that lies in flash, and logs its digest.
//!
//! The desktop reads the log: a line `value` with the bits of each number drawn, `chain` as each
//! chain ends, `busy` now and then, and last `done` with the results. Any other line is a failure.

#![no_std]
#![no_main]

use rootward_core::job::Job;
use rootward_firmware::clock::Clock;
use rootward_firmware::{memory, runtime};
use static_cell::ConstStaticCell;

#[cfg(feature = "f32")]
type Real = f32;
#[cfg(feature = "f64")]
type Real = f64;

const ARENA: usize = include!(concat!(env!("OUT_DIR"), "/arena_bytes.rs")) / size_of::<Real>();

/// The ticks between two signs of life, which is about a second at the slowest clock.
const HEARTBEAT: u32 = 1 << 23;

#[cortex_m_rt::entry]
fn main() -> ! {
    static STORAGE: ConstStaticCell<heapless::Vec<Real, ARENA>> = ConstStaticCell::new(heapless::Vec::new());
    let Some(storage) = STORAGE.try_take() else { runtime::fail() };
    while storage.push(0.0).is_ok() {}
    match run(storage, Clock::start()) {
        Ok(()) => runtime::succeed(),
        Err(error) => {
            defmt::println!("refused the job: {}", error);
            runtime::fail()
        }
    }
}

fn run(storage: &mut [Real], mut clock: Clock) -> rootward_core::Result<()> {
    let job = Job::<Real>::decode(memory::job())?;
    let settings = job.settings;
    let (mut warm_up, mut draws, mut steps, mut ticks) = (0, 0, 0_u64, 0_u64);
    let mut quiet = 0_u32;
    let digest = job.run(storage, &mut |chain, draw| {
        let lap = clock.lap();
        quiet = quiet.saturating_add(lap);
        if quiet > HEARTBEAT {
            defmt::println!("busy {=u32}", chain);
            quiet = 0;
        }
        if warm_up < settings.burn_in {
            warm_up += 1;
        } else {
            (steps, ticks, draws) = (steps + 1, ticks + u64::from(lap), draws + u32::from(draw.is_some()));
        }
        for value in draw.unwrap_or_default() {
            defmt::println!("value {:x}", value.to_bits());
        }
        if draws == settings.draws {
            defmt::println!("chain {=u32}", chain);
            (warm_up, draws) = (0, 0);
        }
        // The time of logging is no part of a step.
        clock.lap();
    })?;
    let stack = memory::stack_used();
    defmt::println!(
        "done digest={=u64:x} stack={=usize} steps={=u64} ticks={=u64}",
        digest.0,
        stack,
        steps,
        ticks
    );
    Ok(())
}
