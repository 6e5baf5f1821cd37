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
    let is_bounded = |&index: &usize| {
        <[f64; 2]>::from(table.estimated_bounds(index)).iter().any(|bound| bound.is_finite())
    };
    let bounded = || (0..values.len()).filter(|&index| table.is_free(index)).filter(is_bounded);
    // Each parameter takes the least step from its nearer bound, and then goes halfway to it.
    let trials = [false, true].into_iter().filter(|&halves| maximum || !halves);
    let trials = Vec::from_iter(trials.flat_map(|halves| bounded().map(move |index| (index, halves))));
    let moved = |&(index, halves): &(usize, bool)| {
        let (value, (lower, upper)) = (values[index].to_f64(), table.estimated_bounds(index));
        let (bound, inward) = if value - lower < upper - value { (lower, 1.0) } else { (upper, -1.0) };
        let step = inward * least * (value.abs() + least * table.size(index));
        let (value, mut values) =
            (if halves { 0.5 * (value + bound) } else { value + step }, values.to_vec());
        table.sharing(index).into_iter().for_each(|own| values[own] = T::from_f64(value));
        values
    };
    trials.chunks(likelihood.batch()).find_map(|trials| {
        let mut heights = vec![T::zero(); trials.len()];
        likelihood.log_densities(&Vec::from_iter(trials.iter().flat_map(moved)), &mut heights);
        trials.iter().zip(heights).find_map(|(&(index, halves), height)| {
            let gain = height.to_f64() - top;
            if halves { gain > STILL_GROWING } else { (-f64::MAX..-NORMAL_CUT).contains(&gain) }
                .then_some(index)
        })
    })
}
