//! Random counts that are the same on every machine. Those of `rand_distr` change with Cargo's features.

use rootward_core::math::Real;
use rootward_core::random::Stream;

/// Up to this mean, or this many trials, events are counted one by one.
const FEW: f64 = 16.0;

/// A gamma variable of this `shape` and the rate 1, by the method of Marsaglia and Tsang.
pub(super) fn gamma(shape: f64, stream: &mut Stream) -> f64 {
    if shape < 1.0 {
        return gamma(shape + 1.0, stream) * stream.uniform::<f64>().power(1.0 / shape);
    }
    let centre = shape - 1.0 / 3.0;
    loop {
        let normal: f64 = stream.normal();
        let root = 1.0 + normal / (9.0 * centre).sqrt();
        let cube = root * root * root;
        if root > 0.0
            && Real::ln(stream.uniform::<f64>())
                < 0.5 * normal * normal + centre * (1.0 - cube + Real::ln(cube))
        {
            return centre * cube;
        }
    }
}

/// The events of a Poisson process up to the time `rate`. It leaps to one that comes most of the way.
pub(super) fn poisson(mut rate: f64, stream: &mut Stream) -> f64 {
    let mut count = 0.0;
    loop {
        let events = if rate > FEW { (0.875 * rate).floor() } else { 1.0 };
        let time = gamma(events, stream);
        if time >= rate {
            return count + binomial(events - 1.0, rate / time, stream);
        }
        (count, rate) = (count + events, rate - time);
    }
}

/// How many of so many uniform numbers lie below `chance`. Their median settles half of them.
pub(super) fn binomial(mut trials: f64, mut chance: f64, stream: &mut Stream) -> f64 {
    let mut count = 0.0;
    while trials > FEW {
        let rank = (trials / 2.0).ceil();
        let below = gamma(rank, stream);
        let median = below / (below + gamma(trials + 1.0 - rank, stream));
        (count, trials, chance) = match median < chance {
            true => (count + rank, trials - rank, (chance - median) / (1.0 - median)),
            false => (count, rank - 1.0, chance / median),
        };
    }
    count + (0..trials as usize).filter(|_| stream.uniform::<f64>() <= chance).count() as f64
}
