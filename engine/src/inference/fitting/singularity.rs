//! A point that only rounding makes a maximum.

use rootward_core::infer::Target;
use rootward_core::math::Real;

use crate::parameters::ParameterTable;

/// How far the log-likelihood has fallen at an end of a 95% interval, with many data.
pub(super) const NORMAL_CUT: f64 = 1.920_729;
/// A change by this many roundings is the least that a likelihood can be trusted to follow.
const ROUNDINGS: f64 = 1e3;
/// Halving a variance gains ln(2)/2 for each value that is matched exactly. This is half of that.
const STILL_GROWING: f64 = 0.17;

/// The least relative change that is more than rounding.
pub(super) fn resolution<T: Real>() -> f64 {
    ROUNDINGS * T::EPSILON.to_f64()
}

/// The free parameter, if any, whose interval at `values` would be no wider than rounding; or, at a
/// `maximum`, toward whose bound the likelihood still grows.
pub(crate) fn find_singularity<T: Real>(
    table: &ParameterTable,
    likelihood: &mut dyn Target<T>,
    values: &[T],
    maximum: bool,
) -> Option<usize> {
    let (top, least) = (likelihood.log_density(values).to_f64(), resolution::<T>());
    // What the likelihood gains as a parameter moves, given its value, its nearer bound and the way from that.
    let mut gain = |index: usize, moved: &dyn Fn(f64, f64, f64) -> f64| {
        let (value, (lower, upper)) = (values[index].to_f64(), table.estimated_bounds(index));
        let bound = if value - lower < upper - value { lower } else { upper };
        let (value, mut values) =
            (moved(value, bound, if bound == lower { 1.0 } else { -1.0 }), values.to_vec());
        table.sharing(index).into_iter().for_each(|own| values[own] = T::from_f64(value));
        likelihood.log_density(&values).to_f64() - top
    };
    let is_bounded = |&index: &usize| {
        <[f64; 2]>::from(table.estimated_bounds(index)).iter().any(|bound| bound.is_finite())
    };
    let bounded = || (0..values.len()).filter(|&index| table.is_free(index)).filter(is_bounded);
    let narrow = bounded().find(|&index| {
        let step =
            |value: f64, _, inward: f64| value + inward * least * (value.abs() + least * table.size(index));
        (-f64::MAX..-NORMAL_CUT).contains(&gain(index, &step))
    });
    let halfway = |value: f64, bound: f64, _: f64| 0.5 * (value + bound);
    narrow.or_else(|| bounded().find(|&index| maximum && gain(index, &halfway) > STILL_GROWING))
}
