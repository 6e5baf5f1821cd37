//! A sensor of position, read at uneven times. It infers the velocity, how much that wanders, and its own noise.

#![no_std]
#![no_main]

use rootward_core::bffg::Gaussian;
use rootward_core::fixed::{Filter, Prior, Step, integrated_brownian};
use rootward_core::nalgebra::{Matrix2, Vector2};
use rootward_core::random::{Purpose, Stream};
use rootward_firmware::runtime;
use static_cell::ConstStaticCell;

/// Two parameters, a state of two coordinates, and readings of one value.
static FILTER: ConstStaticCell<Filter<f32, 2, 2, 1>> =
    ConstStaticCell::new(Filter::new([Prior::lognormal(-2.0, 2.0); 2], model));

fn model([wander, noise]: [f32; 2], time: f32) -> Step<f32, 2, 1> {
    let start = Gaussian { mean: Vector2::new(0.0, 0.0), covariance: Matrix2::new(100.0, 0.0, 0.0, 4.0) };
    integrated_brownian(wander).starting_from(start).observed_through([[1.0, 0.0]], [[noise]]).step(time)
}

fn run(filter: &mut Filter<f32, 2, 2, 1>) -> rootward_core::Result<()> {
    // In place of a sensor: a velocity that gains the variance 0.05 a second, and noise of variance 0.25.
    let (stream, mut truth) = (&mut Stream::new(1, 0, Purpose::Simulation), Vector2::new(0.0, 1.0));
    for turn in 1..=1000 {
        let time = 0.5 + stream.uniform::<f32>();
        truth = integrated_brownian(0.05).step(time).transition.given(&truth).draw(stream);
        filter.update(time, [truth.x + 0.5 * stream.normal::<f32>()])?;
        if turn % 500 == 0 {
            let ([wander, noise], [_, velocity]) = (filter.parameters()?, filter.state()?);
            defmt::println!("wander {} noise {} velocity {} truly {}", wander, noise, velocity, truth.y);
        }
    }
    Ok(())
}

#[cortex_m_rt::entry]
fn main() -> ! {
    FILTER.try_take().map_or_else(|| runtime::fail(), |filter| runtime::end(run(filter)))
}
