//! Time, in ticks of the processor's clock.

/// A stopwatch that counts processor clock ticks.
pub struct Clock {
    last: u32,
}

impl Clock {
    /// Takes over SysTick, or on the nRF51, which has none, TIMER0.
    pub fn start() -> Self {
        counter::start();
        Self { last: counter::now() }
    }

    /// The ticks since the last lap.
    pub fn lap(&mut self) -> u32 {
        let last = core::mem::replace(&mut self.last, counter::now());
        self.last.wrapping_sub(last)
    }
}

#[cfg(not(startup = "nrf51"))]
mod counter {
    use core::sync::atomic::{AtomicU32, Ordering};

    use cortex_m::peripheral::SYST;
    use cortex_m::peripheral::syst::SystClkSource;

    const BITS: u32 = 24;
    const RELOAD: u32 = (1 << BITS) - 1;

    /// How often the counter has run down. One step of a large job can outlast it.
    static WRAPS: AtomicU32 = AtomicU32::new(0);

    #[cortex_m_rt::exception]
    fn SysTick() {
        WRAPS.store(WRAPS.load(Ordering::Relaxed).wrapping_add(1), Ordering::Relaxed);
    }

    pub(super) fn start() {
        // SAFETY: SysTick is this module's, as its handler is, and nothing else is kept.
        let mut timer = unsafe { cortex_m::Peripherals::steal() }.SYST;
        if !timer.is_counter_enabled() {
            timer.set_clock_source(SystClkSource::Core);
            timer.set_reload(RELOAD);
            timer.clear_current();
            timer.enable_interrupt();
            timer.enable_counter();
        }
    }

    pub(super) fn now() -> u32 {
        loop {
            let (wraps, left) = (WRAPS.load(Ordering::Acquire), SYST::get_current());
            // The interrupt comes as the counter reaches 0, which so begins the next round.
            if left != 0 && wraps == WRAPS.load(Ordering::Acquire) {
                return wraps << BITS | (RELOAD - left) & RELOAD;
            }
        }
    }
}

/// TIMER0 is the only one with 32 bits. Undivided, it runs at the processor's 16 MHz.
#[cfg(startup = "nrf51")]
mod counter {
    use core::sync::atomic::{AtomicBool, Ordering};

    use crate::registers::nrf51::*;

    /// A timer must not be set up while it runs, and cannot be asked whether it does.
    static IS_RUNNING: AtomicBool = AtomicBool::new(false);

    pub(super) fn start() {
        if !IS_RUNNING.load(Ordering::Relaxed) {
            IS_RUNNING.store(true, Ordering::Relaxed);
            TIMER0_BITMODE.write(BITMODE_32);
            TIMER0_PRESCALER.write(0);
            TIMER0_TASKS_START.write(TRIGGER);
        }
    }

    pub(super) fn now() -> u32 {
        TIMER0_TASKS_CAPTURE0.write(TRIGGER);
        TIMER0_CC0.read()
    }
}
