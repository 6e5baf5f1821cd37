//! A noisy sensor of a level that wanders. After every reading it has the posterior of the level and of both
//! variances, given all readings so far, and it leaves out those that it finds far too unlikely.

#![no_std]
#![no_main]

use rootward_core::fixed::{Filter, Prior, brownian};
use rootward_core::random::{Purpose, Stream};
use rootward_firmware::runtime;

/// For noise of about 0.3, the log density of a reading that is five standard deviations off.
const OUTLIER: f32 = -12.5;

fn run(mut read: impl FnMut(u32) -> f32) -> rootward_core::Result<()> {
    let priors = [Prior::lognormal(-3.0, 1.5), Prior::lognormal(-2.0, 1.5)];
    let mut filter = Filter::<f32, 2, 1>::new(priors, |[wander, noise], time| {
        brownian(wander).with_noise(noise).step(time)
    });
    for turn in 1..=3000 {
        let mut reading = read(turn);
        if filter.log_predictive(1.0, [reading])? < OUTLIER {
            defmt::println!("reading {} is an outlier", turn);
            reading = f32::NAN;
        }
        filter.update(1.0, [reading])?;
        if turn % 1000 == 0 {
            let ([wander, noise], [level]) = (filter.parameters()?, filter.state()?);
            defmt::println!(
                "wander {} noise {} level {} degraded {}",
                wander,
                noise,
                level,
                filter.is_degraded()
            );
        }
    }
    Ok(())
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // In place of an ADC: variances of 0.01 and 0.09, and one spike.
    let (mut stream, mut level) = (Stream::new(1, 0, Purpose::Simulation), 20.0_f32);
    runtime::end(run(|turn| {
        level += 0.1 * stream.normal::<f32>();
        level + 0.3 * stream.normal::<f32>() + if turn == 1500 { 10.0 } else { 0.0 }
    }))
}
