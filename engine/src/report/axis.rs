//! The scale of one side of a plot, and its ticks.

use std::f64::consts::LN_10;

use rootward_core::math::Real;

use crate::text::significant;

#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub(super) label: String,
    /// Logarithms, if it is logarithmic.
    ends: [f64; 2],
    is_log: bool,
    /// The value from which its ticks count backward, if they do.
    present: Option<f64>,
}

impl Axis {
    /// With a little room around all finite `values`.
    pub(super) fn linear(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let ends = finite.map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let [low, high] = ends.unwrap_or([0.0; 2]);
        let margins = [0.04 * (high - low), 0.1 * low.abs()];
        let margin = margins.into_iter().find(|&margin| margin > 1e-15 * low.abs()).unwrap_or(1.0);
        Self { label: label.into(), ends: [low - margin, high + margin], is_log: false, present: None }
    }

    pub(super) fn logarithmic(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self { is_log: true, ..Self::linear(label, values.into_iter().map(Real::ln)) }
    }

    /// For times up to the `present`, which it shows as ages.
    pub(super) fn before(present: f64) -> Self {
        Self { present: Some(present), ..Self::linear("time before the present", [0.0, present]) }
    }

    /// Whether the value `low` and those up to `high` are told apart only by their logarithms.
    pub(super) fn needs_logarithms(low: f64, high: f64) -> bool {
        low > 0.0 && high > 100.0 * low
    }

    pub(super) fn length(&self) -> f64 {
        self.ends[1] - self.ends[0]
    }

    /// Widens a linear axis about its middle.
    pub(super) fn stretch(&mut self, length: f64) {
        let added = (length - self.length()).max(0.0) / 2.0;
        self.ends = [self.ends[0] - added, self.ends[1] + added];
    }

    /// How far along `value` lies, from 0 to 1 if it is in range.
    pub(super) fn share(&self, value: f64) -> f64 {
        (if self.is_log { Real::ln(value.max(0.0)) } else { value } - self.ends[0]) / self.length()
    }

    /// About so many round values, each with its share and its text.
    pub(super) fn ticks(&self, count: usize) -> Vec<(f64, String)> {
        if let Some(present) = self.present {
            let ages = Self {
                ends: [present - self.ends[1], present - self.ends[0]],
                present: None,
                ..self.clone()
            };
            return ages.ticks(count).into_iter().map(|(share, text)| (1.0 - share, text)).collect();
        }
        let values = if self.is_log { self.round_powers(count) } else { round_values(self.ends, count) };
        let text = |value: f64| match significant(value, 13).parse().unwrap_or(value) {
            rounded if rounded == 0.0 || (1e-3..1e7).contains(&rounded.abs()) => format!("{rounded}"),
            rounded => format!("{rounded:e}"),
        };
        let ticks = values.into_iter().map(|value| (self.share(value), text(value)));
        ticks.filter(|(share, _)| (0.0..=1.0).contains(share)).collect()
    }

    fn round_powers(&self, count: usize) -> Vec<f64> {
        let [low, high] = self.ends.map(|end| end / LN_10);
        if high - low < 1.0 {
            return round_values(self.ends.map(Real::exp), count);
        }
        let stride = ((high - low) / count as f64).ceil() as i32;
        let factors: &[f64] = if 2.0 * (high - low) <= count as f64 { &[1.0, 3.0] } else { &[1.0] };
        let powers = (low.floor() as i32..=high as i32).filter(|power| power % stride == 0);
        powers.flat_map(|power| factors.iter().map(move |factor| factor * ten_to(power))).collect()
    }
}

fn ten_to(power: i32) -> f64 {
    format!("1e{power}").parse().expect("it is a number")
}

/// The multiples of 1, 2 or 5 times a power of ten, that span these ends in `count` steps.
fn round_values([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    let least = (high - low) / count as f64;
    let unit = ten_to((Real::ln(least) / LN_10).floor() as i32);
    let step = unit * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * unit >= least).unwrap_or(10.0);
    let first = (low / step).ceil();
    (0..=count).map(|index| (first + index as f64) * step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_in_range() {
        let texts = |axis: Axis| {
            assert!(axis.ticks(5).iter().all(|(share, _)| (0.0..=1.0).contains(share)), "{axis:?}");
            axis.ticks(5).into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(texts(Axis::linear("", [-0.13, 0.31])), "-0.1 0 0.1 0.2 0.3");
        assert_eq!(
            texts(Axis::linear("", [1e6 + 0.1, 1e6 + 0.5])),
            "1000000.1 1000000.2 1000000.3 1000000.4 1000000.5"
        );
        assert_eq!(
            texts(Axis::linear("", [2e-9, 2e-9, f64::NAN])).split(' ').filter(|&text| text == "2e-9").count(),
            1
        );
        assert_eq!(texts(Axis::logarithmic("", [1e-6, 50.0])), "1e-6 1e-4 0.01 1 100");
        assert!(Axis::before(7.0).ticks(5).contains(&(Axis::before(7.0).share(7.0), "0".into())));
        assert_eq!(texts(Axis::logarithmic("", [1.0, 40.0])), "1 3 10 30");
    }
}
