//! The units of length and time that files state.

/// A time may stray from the regular grid by this share of a frame, through rounding or jitter.
const TIME_TOLERANCE: f64 = 0.25;

pub(super) const MICROMETRE: &str = "µm";
pub(super) const PIXEL: &str = "pixel";

/// Lower case, without brackets, and with `u` for every form of µ, garbled ones too.
fn plain(unit: &str) -> String {
    let unit = unit.trim_matches(['(', ')', '[', ']', ' ']).to_lowercase();
    ["âµ", "¬µ", "µ", "μ", "\u{fffd}", "\\u00b5"].iter().fold(unit, |unit, micro| unit.replace(micro, "u"))
}

/// The usual spelling of a unit of length, or [`PIXEL`].
pub(super) fn length(unit: &str) -> Option<&'static str> {
    Some(match plain(unit).replace("metre", "meter").trim_end_matches('s') {
        "um" | "micron" | "micrometer" => MICROMETRE,
        "nm" | "nanometer" => "nm",
        "mm" | "millimeter" => "mm",
        "cm" | "centimeter" => "cm",
        "meter" => "m",
        "m" if !unit.contains(['s', 'S']) => "m",
        "px" | "pixel" => PIXEL,
        _ => return None,
    })
}

/// The seconds in a unit of time.
pub(super) fn seconds(unit: &str) -> Option<f64> {
    Some(match plain(unit).as_str() {
        "us" | "usec" | "microsecond" | "microseconds" => 1e-6,
        "ms" | "msec" | "millisecond" | "milliseconds" => 1e-3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hour" | "hours" => 3600.0,
        _ => return None,
    })
}

/// A positive time to 12 digits, which takes off the rounding error of a division.
pub(super) fn tidy(seconds: f64) -> Option<f64> {
    format!("{seconds:.11e}").parse().ok().filter(|&seconds: &f64| seconds > 0.0 && seconds.is_finite())
}

/// The time between frames, if pairs of a frame and its time lie on one regular grid.
pub(super) fn interval(stamps: impl Iterator<Item = (i64, f64)> + Clone) -> Option<f64> {
    let mut stamps = stamps.filter(|(_, time)| !time.is_nan());
    let order = |a: &(i64, f64), b: &(i64, f64)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1));
    let (first, last) = (stamps.clone().min_by(order)?, stamps.clone().max_by(order)?);
    let interval = (last.1 - first.1) / (last.0 - first.0) as f64;
    let stray = |(frame, time): (i64, f64)| (time - first.1 - (frame - first.0) as f64 * interval).abs();
    stamps.all(|stamp| stray(stamp) <= TIME_TOLERANCE * interval).then_some(interval)
}
