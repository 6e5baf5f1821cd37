//! Links only if no job can make the core panic, and if nothing allocates. It is not meant to run.

#![no_std]
#![no_main]

use core::hint::black_box;

use rootward_core::job::{FilterJob, Job};
use rootward_firmware::report::Real;
use rootward_firmware::runtime;

#[cortex_m_rt::entry]
fn main() -> ! {
    let (bytes, storage) = (black_box(&[][..]), black_box(&mut [][..]));
    let stepped = &mut |chain, draw: Option<&[Real]>| _ = black_box((chain, draw));
    _ = black_box(Job::<Real>::decode(bytes).and_then(|job| job.run(storage, stepped)));
    let updated = &mut |results: &[Real]| _ = black_box(results);
    _ = black_box(FilterJob::<Real>::decode(bytes).and_then(|job| job.run(storage, updated)));
    runtime::succeed()
}
