//! Changes of coordinates leave the posterior as it is.

use nalgebra::DMatrix;
use rootward_core::infer::{Bend, Coordinates, MixtureMean, Parameter, Parameters, Prior, Shear, Warp};
use rootward_core::math::Real;

use crate::assert_close;
use crate::cases::Dice;

/// Three populations of two parameters each, their two shares, and one more.
const SIZE: usize = 9;
const MIXTURES: [MixtureMean; 2] = [
    MixtureMean { first: 0, stride: 2, shares: 6, later: 2, is_ordered: 1 },
    MixtureMean { first: 1, stride: 2, shares: 6, later: 2, is_ordered: 0 },
];

fn elements() -> [Parameter<f64>; SIZE] {
    let free = Parameter::free(Prior::flat());
    let (positive, share) = (free.within(0.0, f64::INFINITY).unwrap(), free.within(0.0, 1.0).unwrap());
    [positive, free, positive.above(0), free, positive.above(2), free, share, share, positive]
}

fn with_all(work: impl FnOnce(Parameters<'_, f64>)) {
    let (elements, warps) = (elements(), [Warp::sinh(6, 0.3, 2.0), Warp::softplus(8, -1.0, 0.3)]);
    let shears = [Shear { target: 3, source: 8, slope: 1.0, offset: 0.3, factor: -0.6, bend: Bend::Sum }];
    let coordinates = Coordinates { warps: &warps, shears: &shears, mixtures: &MIXTURES };
    work(Parameters::new(&elements).unwrap().with_coordinates(coordinates).unwrap());
}

#[test]
fn the_prior_gains_the_jacobian_and_a_point_comes_back() {
    with_all(|parameters| {
        let at = |point: &[f64]| {
            let mut values = [0.0; SIZE];
            (parameters.constrain(point, &mut values, &mut [0.0; SIZE]), values)
        };
        for seed in 0..20 {
            let point = Dice::new(seed).matrix(SIZE, 1);
            let moved = |axis: usize, by: f64| {
                let mut point = point.clone();
                point[axis] += by;
                at(point.as_slice()).1
            };
            let jacobian =
                DMatrix::from_fn(SIZE, SIZE, |i, j| (moved(j, 1e-5)[i] - moved(j, -1e-5)[i]) / 2e-5);
            let ((log_prior, mut values), mut back) = (at(point.as_slice()), [0.0; SIZE]);
            assert_close(log_prior, Real::ln(jacobian.determinant()), 1e-5, seed);
            parameters.unconstrain(&mut values, &mut back, &mut []);
            (0..SIZE).for_each(|axis| assert_close(back[axis], point[axis], 1e-9, (seed, axis)));
        }
    });
}

#[test]
fn all_have_their_gradients() {
    with_all(|parameters| crate::gradients::check(parameters, "coordinates").unwrap());
}

#[test]
fn the_first_coordinate_of_a_mixture_is_its_mean() {
    let (elements, point, mut values) = (elements(), Dice::new(1).matrix(SIZE, 1), [0.0; SIZE]);
    let coordinates = Coordinates { mixtures: &MIXTURES, ..Coordinates::default() };
    let parameters = Parameters::new(&elements).unwrap().with_coordinates(coordinates).unwrap();
    parameters.constrain(point.as_slice(), &mut values, &mut [0.0; SIZE]);
    let weights = [values[6], (1.0 - values[6]) * values[7], (1.0 - values[6]) * (1.0 - values[7])];
    assert_close((0..3).map(|k| weights[k] * Real::ln(values[2 * k])).sum(), point[0], 1e-12, "ordered");
    assert_close((0..3).map(|k| weights[k] * values[2 * k + 1]).sum(), point[1], 1e-12, "unordered");
}
