//! The standard normal distribution function, and its inverse.

use super::Real;

/// A polynomial, lowest power first. A macro, so that each coefficient is rounded at compile time.
macro_rules! polynomial {
    ($x:expr; $last:expr) => { T::of($last) };
    ($x:expr; $first:expr, $($rest:expr),+) => { T::of($first) + $x * polynomial!($x; $($rest),+) };
}

/// The probability that a standard normal lies below `value`.
pub fn normal_probability<T: Real>(value: T) -> T {
    T::of(0.5) * (-value * T::of(core::f64::consts::FRAC_1_SQRT_2)).erfc()
}

/// The value below which a standard normal lies with `probability`, in (0, 1).
///
/// The rational approximations are those of Wichura (1988), Applied Statistics 37:477, whose
/// relative error is about 1e-16.
///
/// ```
/// let z: f64 = rootward_core::math::normal_quantile(0.975);
/// assert!((z - 1.959963984540054).abs() < 1e-14);
/// ```
#[expect(clippy::excessive_precision, reason = "the coefficients are as published")]
pub fn normal_quantile<T: Real>(probability: T) -> T {
    let centred = probability - T::of(0.5);
    if centred.abs() <= T::of(0.425) {
        let r = T::of(0.180625) - centred * centred;
        return centred
            * polynomial!(r; 3.3871328727963666080, 133.14166789178437745, 1971.5909503065514427,
                13731.693765509461125, 45921.953931549871457, 67265.770927008700853,
                33430.575583588128105, 2509.0809287301226727)
            / polynomial!(r; 1.0, 42.313330701600911252, 687.18700749205790830, 5394.1960214247511077,
                21213.794301586595867, 39307.895800092710610, 28729.085735721942674,
                5226.4952788528545610);
    }
    let tail = probability.min(T::one() - probability);
    let r = (-tail.ln()).sqrt();
    let size = if r <= T::of(5.0) {
        let r = r - T::of(1.6);
        polynomial!(r; 1.42343711074968357734, 4.63033784615654529590, 5.76949722146069140550,
            3.64784832476320460504, 1.27045825245236838258, 0.241780725177450611770,
            2.27238449892691845833e-2, 7.74545014278341407640e-4)
            / polynomial!(r; 1.0, 2.05319162663775882187, 1.67638483018380384940, 0.689767334985100004550,
                0.148103976427480074590, 1.51986665636164571966e-2, 5.47593808499534494600e-4,
                1.05075007164441684324e-9)
    } else {
        let r = r - T::of(5.0);
        polynomial!(r; 6.65790464350110377720, 5.46378491116411436990, 1.78482653991729133580,
            0.296560571828504891230, 2.65321895265761230930e-2, 1.24266094738807843860e-3,
            2.71155556874348757815e-5, 2.01033439929228813265e-7)
            / polynomial!(r; 1.0, 0.599832206555887937690, 0.136929880922735805310,
                1.48753612908506148525e-2, 7.86869131145613259100e-4, 1.84631831751005468180e-5,
                1.42151175831644588870e-7, 2.04426310338993978564e-15)
    };
    if centred < T::zero() { -size } else { size }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inverts_the_error_function_in_every_branch() {
        for step in 0..1200 {
            let z = -0.025 * f64::from(step);
            let probability = normal_probability(z);
            assert!((normal_quantile(probability) - z).abs() < 1e-13, "{z}");
            if z > -6.0 {
                assert!((f64::from(normal_quantile(probability as f32)) - z).abs() < 4e-6, "{z}");
            }
        }
        assert_eq!(normal_quantile(0.0625), -normal_quantile(0.9375));
    }
}
