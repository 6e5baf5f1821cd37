//! Numbers with as many digits as they are worth.

/// `value` to this many significant digits, with an exponent only where it is far from 1.
pub(crate) fn significant(value: f64, digits: usize) -> String {
    if value.is_nan() {
        return "-".into();
    }
    let scientific = format!("{value:.*e}", digits - 1);
    match exponent(&scientific) {
        _ if value == 0.0 => "0".into(),
        Some(exponent) if (-4..digits.max(6) as i32).contains(&exponent) => {
            format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize)
        }
        _ => scientific,
    }
}

/// `value` to the place of the third digit of its uncertainty `spread`, and to at least 3 digits.
pub(crate) fn to_precision_of(value: f64, spread: f64) -> String {
    let [of_value, of_spread] =
        [value, spread].map(|number| exponent(&format!("{number:e}")).filter(|_| number != 0.0));
    let digits = of_value.zip(of_spread).map_or(6, |(value, spread)| (value - spread + 3).clamp(3, 17));
    significant(value, digits as usize)
}

fn exponent(scientific: &str) -> Option<i32> {
    scientific.split_once('e')?.1.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_follow_the_uncertainty() {
        assert_eq!(to_precision_of(0.500692, 0.0507), "0.5007");
        assert_eq!(to_precision_of(1_000_000.123_4, 0.21), "1000000.123");
        assert_eq!(to_precision_of(1.23456e-12, 4e-13), "1.235e-12");
        assert_eq!(to_precision_of(4.03913, 0.0), "4.03913");
        assert_eq!([0.0, 9.9996, 12345.6, f64::NAN].map(|x| significant(x, 3)), ["0", "10.0", "12346", "-"]);
    }
}
