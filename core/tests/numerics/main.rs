//! The core against independent answers. Every random case comes from a numbered seed.

mod cases;
mod character;
mod coordinates;
mod definitions;
mod dense;
mod fit;
mod fit_gradients;
mod fixed;
mod gradients;
mod guided;
mod job;
mod linear_tree;
mod nuts;
mod online;
mod planner;
mod priors;
mod regimes;
mod routes;
mod sampler;
mod stored_jobs;
mod streams;
mod tracks;
mod trait_cases;
mod two_lanes;

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64, context: impl std::fmt::Debug) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{context:?}: {found} is not {expected} within {tolerance:e}"
    );
}

/// The derivative at 0, by central differences of the fourth order.
fn derivative(step: f64, mut function: impl FnMut(f64) -> f64) -> f64 {
    let mut difference = |step: f64| (function(step) - function(-step)) / (2.0 * step);
    (4.0 * difference(step) - difference(2.0 * step)) / 3.0
}

/// Compares the gradient with differences in each coordinate that is not 0.
#[track_caller]
fn assert_gradient(
    target: &mut dyn rootward_core::infer::Target<f64>,
    point: &[f64],
    context: impl std::fmt::Debug,
) {
    let mut gradient = vec![f64::NAN; point.len()];
    let (found, density) = (target.gradient(point, &mut gradient).unwrap(), target.log_density(point));
    assert_close(found, density, 1e-12 * (1.0 + density.abs()), &context);
    for (index, own) in gradient.iter().enumerate().filter(|&(index, _)| point[index] != 0.0) {
        let expected = derivative(1e-4, |step| {
            let mut moved = point.to_vec();
            moved[index] *= 1.0 + step;
            target.log_density(&moved)
        });
        assert_close(
            own * point[index],
            expected,
            1e-7 * (1.0 + density.abs() + expected.abs()),
            (&context, index),
        );
    }
}
