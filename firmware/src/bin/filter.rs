//! Filters the series that lies in flash, and logs the results of each reading and their digest.

#![no_std]
#![no_main]

use rootward_core::job::FilterJob;
use rootward_firmware::report::{Real, serve};

#[cortex_m_rt::entry]
fn main() -> ! {
    serve(|bytes, storage, report| {
        // The first reading's time would hold that of reading the job and placing the particles.
        let mut is_timed = false;
        let digest = FilterJob::<Real>::decode(bytes)?
            .run(storage, &mut |results| report.step(results, core::mem::replace(&mut is_timed, true)))?;
        report.chain(0);
        Ok(digest)
    })
}
