//! The places that the linker script names.

unsafe extern "C" {
    static __job_start: u8;
    static __job_end: u8;
    static _stack_start: u32;
    static _stack_end: u32;
}

/// The region of flash that begins with the job.
pub fn job() -> &'static [u8] {
    let (start, end) = ((&raw const __job_start).addr(), (&raw const __job_end).addr());
    // SAFETY: the region is flash, which is always readable, and which this program never writes.
    unsafe { core::slice::from_raw_parts(core::ptr::with_exposed_provenance(start), end - start) }
}

/// The most bytes of stack in use so far. It was painted at reset, and use wears the paint off.
pub fn stack_used() -> usize {
    let (bottom, top) = ((&raw const _stack_end).addr(), (&raw const _stack_start).addr());
    // SAFETY: these words are RAM, and the search ends at the first that was ever used.
    let read = |address| unsafe { core::ptr::with_exposed_provenance::<u32>(address).read_volatile() };
    (bottom..top)
        .step_by(4)
        .find(|&address| read(address) != cortex_m_rt::STACK_PAINT_VALUE)
        .map_or(0, |used| top - used)
}
