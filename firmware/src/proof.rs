//! With the feature `proof`, a program links only if it cannot panic. It is not meant to run.
//!
//! The panic handler calls a function that does not exist, so the linker fails unless the compiler
//! has removed every path to it. And with no `#[global_allocator]`, a use of `alloc` does not compile.

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn the_program_can_panic() -> !;
    }
    the_program_can_panic()
}

/// The real loggers panic if they are entered twice. This one keeps all that is logged from being optimised away.
#[defmt::global_logger]
struct Sink;

// SAFETY: it has no state that two users could share.
unsafe impl defmt::Logger for Sink {
    fn acquire() {}

    unsafe fn flush() {}

    unsafe fn release() {}

    unsafe fn write(bytes: &[u8]) {
        core::hint::black_box(bytes);
    }
}
