//! Sine and cosine without branches. Those of `libm` are slower, and use `f64` inside for `f32`.

use super::{Lanes, Real};

/// The sine, to within about two units in the last place of 1, and one of `x`.
///
/// ```
/// assert!((rootward_core::math::sin(0.5_f64) - 0.479_425_538_604_203).abs() < 1e-16);
/// ```
#[cfg_attr(optimised, inline(always))]
pub fn sin<L: Lanes>(x: L) -> L {
    let half_turns = rounded(x * L::of(core::f64::consts::FRAC_1_PI));
    near_zero(x, half_turns, sign(half_turns))
}

/// The cosine, as accurate as [`sin`].
#[cfg_attr(optimised, inline(always))]
pub fn cos<L: Lanes>(x: L) -> L {
    let half_turns = rounded(x * L::of(core::f64::consts::FRAC_1_PI) + L::of(0.5));
    near_zero(x, half_turns - L::of(0.5), sign(half_turns))
}

/// The nearest whole number.
#[cfg_attr(optimised, inline(always))]
fn rounded<L: Lanes>(x: L) -> L {
    let rounder = L::of(1.5) / L::splat(L::Real::EPSILON);
    (x + rounder) - rounder
}

/// -1 to the power `whole`. It is NaN where numbers lie too far apart to tell one turn from the next.
#[cfg_attr(optimised, inline(always))]
fn sign<L: Lanes>(whole: L) -> L {
    let odd = (whole - L::of(2.0) * rounded(L::of(0.5) * whole)).abs();
    L::select(
        whole.abs().below(L::of(0.25) / L::splat(L::Real::EPSILON)),
        L::one() - L::of(2.0) * odd,
        L::splat(L::Real::NAN),
    )
}

/// `sign` times the sine of `x` - `half_turns` π, which lies within π/2 of 0.
#[cfg_attr(optimised, inline(always))]
fn near_zero<L: Lanes>(x: L, half_turns: L, sign: L) -> L {
    // π in two parts, of which the first times a small whole number is exact.
    let r = (x - half_turns * L::of(3.140_625)) - half_turns * L::of(9.676_535_897_932_385e-4);
    let (square, fourth) = (r * r, (r * r) * (r * r));
    // Two terms of Taylor's series, given the factorial of the first and the ratio of the next to it.
    let pair = inlined!(
        |factorial: f64, ratio: f64| L::of(1.0 / (factorial * ratio)) * square - L::of(1.0 / factorial)
    );
    let mut rest = pair(39_916_800.0, 156.0);
    if size_of::<L::Real>() > 4 {
        rest += fourth * pair(1_307_674_368_000.0, 272.0)
            + (fourth * fourth) * pair(121_645_100_408_832_000.0, 420.0);
    }
    // In parts that do not wait for each other.
    let cube = (sign * r) * square;
    sign * r + (cube * (pair(6.0, 20.0) + fourth * pair(5040.0, 72.0)) + (cube * (fourth * fourth)) * rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_libm() {
        for step in -20_000..20_000 {
            let unit = f64::from(step) / 20_000.0;
            let x = unit * unit * unit * unit * unit * 1000.0;
            assert!((sin(x) - libm::sin(x)).abs() <= 5e-16 * x.abs().min(1.0), "{x}");
            assert!((cos(x) - libm::cos(x)).abs() <= 5e-16, "{x}");
            let x = x as f32;
            assert!((sin(x) - libm::sinf(x)).abs() <= 3e-7 * x.abs().min(1.0), "{x}");
            assert!((cos(x) - libm::cosf(x)).abs() <= 3e-7, "{x}");
        }
        assert!(sin(1e20_f64).is_nan() && cos(f32::INFINITY).is_nan());
    }
}
