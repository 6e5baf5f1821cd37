//! Random streams: their distributions, and their bits far down the stream.

use rootward_core::job::Digest;
use rootward_core::math::Real;
use rootward_core::random::{Purpose, Stream};
use statrs::distribution::{ContinuousCDF, Gamma, Normal};

const DRAWS: usize = 2_000_000;

/// The counts in a few bins, the far tails among them, to five standard errors.
fn assert_levels(mut level: impl FnMut() -> f64) {
    let edges = [1e-5, 1e-3, 0.05, 0.3, 0.5, 0.7, 0.95, 0.999, 0.99999];
    let levels: Vec<f64> = (0..DRAWS / 4).map(|_| level()).collect();
    for edge in edges {
        let (count, expected) =
            (levels.iter().filter(|&&level| level <= edge).count() as f64, edge * levels.len() as f64);
        crate::assert_close(count, expected, 5.0 * (expected * (1.0 - edge)).sqrt(), edge);
    }
}

fn has_its_distributions<T: Real>() {
    let (mut stream, gamma) = (Stream::new(1, 0, Purpose::Simulation), Gamma::new(16.0, 1.0).unwrap());
    assert_levels(|| stream.uniform::<T>().to_f64());
    assert_levels(|| Normal::standard().cdf(stream.normal::<T>().to_f64()));
    assert_levels(|| gamma.cdf(stream.erlang::<T>(16).to_f64()));
}

#[test]
fn draws_have_their_distributions() {
    has_its_distributions::<f32>();
    has_its_distributions::<f64>();
}

fn digest_of_normals<T: Real>() -> String {
    let (mut stream, mut digest) = (Stream::new(7, 3, Purpose::Proposal), Digest::new());
    (0..DRAWS).for_each(|_| digest.add_values(&[stream.normal::<T>()]));
    digest.to_string()
}

#[test]
fn long_streams_keep_their_bits() {
    assert_eq!(
        [digest_of_normals::<f32>(), digest_of_normals::<f64>()],
        ["b6ed8ecba8580a2d", "b9ecd619cd50e3e9"]
    );
}
