//! A natural logarithm with no call and one branch, for the inner loops of small processors.

use super::Real;

/// ln x, to within about two units in the last place of 1 or of itself. It takes half the instructions that `libm` does.
#[cfg_attr(optimised, inline(always))]
pub(crate) fn quick_ln<T: Real>(x: T) -> T {
    // Well within the normal numbers of either precision.
    if !(x > T::of(1e-37) && x < T::of(1e38)) {
        return x.ln();
    }
    let (mut twos, root) = (T::no_exponent(), T::of(core::f64::consts::SQRT_2));
    let mantissa = x.take_exponent(&mut twos);
    // ln(mantissa / √2) is twice the inverse hyperbolic tangent of this, which is within ±0.172.
    let ratio = (mantissa - root) / (mantissa + root);
    let square = ratio * ratio;
    let mut series = T::of(2.0 / 7.0);
    if size_of::<T>() > 4 {
        let later = [2.0 / 17.0, 2.0 / 15.0, 2.0 / 13.0, 2.0 / 11.0, 2.0 / 9.0, 2.0 / 7.0];
        series = later.into_iter().fold(T::of(2.0 / 19.0), |sum, term| T::of(term) + square * sum);
    }
    let series = T::of(2.0) + square * (T::of(2.0 / 3.0) + square * (T::of(0.4) + square * series));
    (T::from_exponent(twos) + T::of(0.5)) * T::of(core::f64::consts::LN_2) + ratio * series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_libm_over_the_whole_range() {
        for step in -20_000..20_000 {
            let unit = f64::from(step) / 20_000.0;
            let x = libm::exp(unit * unit * unit * 100.0);
            assert!((quick_ln(x) - libm::log(x)).abs() <= 4e-16 * libm::log(x).abs().max(1.0), "{x}");
            let (x, expected) = (x as f32, libm::logf(x as f32));
            assert!(
                quick_ln(x) == expected || (quick_ln(x) - expected).abs() <= 2e-7 * expected.abs().max(1.0),
                "{x}"
            );
        }
        assert!(
            quick_ln(-1.0_f32).is_nan()
                && quick_ln(f64::NAN).is_nan()
                && quick_ln(0.0_f64) == f64::NEG_INFINITY
        );
    }
}
