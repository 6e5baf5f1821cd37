//! The logger, and every way for the program to end.

// It has the critical section that the logger needs.
use cortex_m as _;
#[cfg(feature = "rtt")]
use defmt_rtt as _;
#[cfg(feature = "semihosting")]
use defmt_semihosting as _;

/// Tells QEMU or probe-rs that all went well.
pub fn succeed() -> ! {
    semihosting::process::exit(0)
}

/// Tells QEMU or probe-rs that it did not.
pub fn fail() -> ! {
    semihosting::process::exit(1)
}

/// One or the other, with any error in the log.
pub fn end(outcome: rootward_core::Result<()>) -> ! {
    let Err(error) = outcome else { succeed() };
    defmt::println!("failed: {}", error);
    fail()
}

/// The message is left out, since formatting it would cost kilobytes of flash.
#[cfg(not(feature = "proof"))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    defmt::println!("a panic");
    fail()
}

#[cortex_m_rt::exception]
unsafe fn HardFault(frame: &cortex_m_rt::ExceptionFrame) -> ! {
    defmt::println!("a hard fault at {=u32:#x}", frame.pc());
    fail()
}
