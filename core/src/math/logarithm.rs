//! Natural logarithms in lanes. They make no call, which also suits the inner loops of small processors.

use super::{Lanes, Real};

/// Well within the normal numbers of either precision.
const MODERATE: [f64; 2] = [1e-37, 1e38];

/// ln x, to within about two units in the last place of 1 or of itself. It takes half the instructions that `libm` does.
#[cfg_attr(optimised, inline(always))]
pub(crate) fn quick_ln<T: Real>(x: T) -> T {
    if x > T::of(MODERATE[0]) && x < T::of(MODERATE[1]) { moderate_ln(x) } else { x.ln() }
}

/// The same in lanes.
#[cfg_attr(optimised, inline(always))]
pub(crate) fn ln<L: Lanes>(x: L) -> L {
    let when_moderate = inlined!(|then: L, otherwise: L| {
        L::select(
            L::of(MODERATE[0]).below(x),
            L::select(x.below(L::of(MODERATE[1])), then, otherwise),
            otherwise,
        )
    });
    match L::any(L::zero().below(when_moderate(L::zero(), L::one()))) {
        true => in_each_lane(x),
        false => moderate_ln(x),
    }
}

#[inline(never)]
fn in_each_lane<L: Lanes>(x: L) -> L {
    L::vectorize(inlined!(|| x.map(quick_ln)))
}

/// ln(1 + x), which keeps the digits of a small x.
#[cfg_attr(optimised, inline(always))]
pub(crate) fn ln_1p<L: Lanes>(x: L) -> L {
    L::select(x.abs().below(L::of(0.29)), twice_artanh(x / (x + L::of(2.0))), ln(L::one() + x))
}

/// ln Γ(a + n) - ln Γ(a) - n ln a, to within 1e-9 or rounding. It tends to 0 as a grows, with no cancellation.
/// It is NaN unless a is positive and n is at least 0.
#[cfg_attr(optimised, inline(always))]
pub(crate) fn ln_rising_ratio<L: Lanes>(a: L, n: L) -> L {
    // Stirling's series holds from 4 on, and the four factors up to there are taken one by one.
    let (start, mut factors) = (a + L::of(4.0), L::one());
    for offset in [L::zero(), L::one(), L::of(2.0), L::of(3.0)] {
        factors *= L::one() + n / (a + offset);
    }
    let leading = (start + n - L::of(0.5)) * ln_1p(n / start) - n + n * ln_1p(L::of(4.0) / a);
    let (all, nan) =
        (leading + (stirling_rest(start + n) - stirling_rest(start)) - ln(factors), L::splat(L::Real::NAN));
    L::select(L::zero().below(a), L::select(n.below(L::zero()), nan, all), nan)
}

#[cfg_attr(optimised, inline(always))]
fn stirling_rest<L: Lanes>(x: L) -> L {
    let inverse = L::one() / x;
    let mut sum = L::of(1.0 / 1188.0);
    for term in [L::of(-1.0 / 1680.0), L::of(1.0 / 1260.0), L::of(-1.0 / 360.0), L::of(1.0 / 12.0)] {
        sum = term + (inverse * inverse) * sum;
    }
    inverse * sum
}

#[cfg_attr(optimised, inline(always))]
fn moderate_ln<L: Lanes>(x: L) -> L {
    let (mut twos, root) = (L::no_exponent(), L::of(core::f64::consts::SQRT_2));
    let mantissa = x.take_exponent(&mut twos);
    (L::from_exponent(twos) + L::of(0.5)) * L::of(core::f64::consts::LN_2)
        + twice_artanh((mantissa - root) / (mantissa + root))
}

/// ln((1 + `ratio`) / (1 - `ratio`)), for one within ±0.172.
#[cfg_attr(optimised, inline(always))]
fn twice_artanh<L: Lanes>(ratio: L) -> L {
    let (square, mut series) = (ratio * ratio, L::of(2.0 / 7.0));
    if size_of::<L::Real>() > 4 {
        series = L::of(2.0 / 19.0);
        for term in [2.0 / 17.0, 2.0 / 15.0, 2.0 / 13.0, 2.0 / 11.0, 2.0 / 9.0, 2.0 / 7.0] {
            series = L::of(term) + square * series;
        }
    }
    ratio * (L::of(2.0) + square * (L::of(2.0 / 3.0) + square * (L::of(0.4) + square * series)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_arguments_and_large_shapes_keep_their_digits() {
        for x in [-0.9, -0.28, -1e-9, 1e-20, 0.28, 0.3, 7.0] {
            assert!((ln_1p(x) / libm::log1p(x) - 1.0).abs() < 2e-15, "{x}");
        }
        for (a, n) in
            [0.01, 0.5, 1.0, 3.7, 250.0].into_iter().flat_map(|a| [0.0, 0.5, 1.0, 9.0, 4e4].map(|n| (a, n)))
        {
            let expected = libm::lgamma(a + n) - libm::lgamma(a) - n * libm::log(a);
            assert!((ln_rising_ratio(a, n) - expected).abs() < 2e-9, "{a} {n}");
        }
        assert!((ln_rising_ratio(1e7_f32, 5.0) - 1e-6).abs() < 2e-6);
        assert!(ln_rising_ratio(1.0_f64, -1.0).is_nan() && ln_rising_ratio(0.0_f64, 1.0).is_nan());
    }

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
