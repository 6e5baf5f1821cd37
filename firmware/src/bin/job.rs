//! Samples the job that lies in flash, and logs its draws and their digest.

#![no_std]
#![no_main]

use rootward_core::job::Job;
use rootward_firmware::report::{Real, serve};

#[cortex_m_rt::entry]
fn main() -> ! {
    serve(|bytes, storage, report| {
        let job = Job::<Real>::decode(bytes)?;
        let (settings, mut warm_up, mut draws) = (job.settings, 0, 0);
        job.run(storage, &mut |chain, draw| {
            report.step(draw.unwrap_or_default(), warm_up == settings.burn_in);
            warm_up += u32::from(warm_up < settings.burn_in);
            draws += u32::from(draw.is_some());
            if draws == settings.draws {
                report.chain(chain);
                (warm_up, draws) = (0, 0);
            }
        })
    })
}
