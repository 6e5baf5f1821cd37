//! Draws from priors, written apart from the program's own densities.

use rootward_core::math::Real;
use rootward_core::random::Stream;

use crate::Truth;

pub(crate) fn options(priors: &str) -> String {
    priors.split(' ').map(|prior| format!(" --prior {prior}")).collect()
}

/// `priors` are as `--prior` takes them. `lkj(1)` must follow the two variances of its matrix.
pub(crate) fn draw(priors: &str, stream: &mut Stream) -> Truth {
    let mut truth = Truth::new();
    for (name, law) in priors.split(' ').map(|prior| prior.split_once('=').unwrap()) {
        let (family, numbers) = law.trim_end_matches(')').split_once('(').unwrap();
        let numbers: Vec<f64> = numbers.split(',').map(|number| number.parse().unwrap()).collect();
        let value = match (family, &numbers[..], &truth[..]) {
            ("normal", [mean, sd], _) => mean + sd * stream.normal::<f64>(),
            ("lognormal", [mu, sigma], _) => Real::exp(mu + sigma * stream.normal::<f64>()),
            ("uniform", [low, high], _) => low + (high - low) * stream.uniform::<f64>(),
            ("gamma", [shape, rate], _) => stream.erlang::<f64>(*shape as usize) / rate,
            ("inv_gamma", [shape, scale], _) => scale / stream.erlang::<f64>(*shape as usize),
            ("lkj", [1.0], [.., (_, one), (_, other)]) => {
                (2.0 * stream.uniform::<f64>() - 1.0) * (one * other).sqrt()
            }
            _ => panic!("no draws from {law}"),
        };
        truth.push(match name.strip_prefix("sqrt(") {
            Some(inner) => (inner.trim_end_matches(')').into(), value * value),
            None => (if family == "lkj" { format!("{name}[1,2]") } else { name.into() }, value),
        });
    }
    // Populations and hidden classes are kept in order.
    if ["gamma[1]", "q[1]"].contains(&&*truth[0].0) && truth[0].1 > truth[1].1 {
        (truth[0].1, truth[1].1) = (truth[1].1, truth[0].1);
    }
    truth
}
