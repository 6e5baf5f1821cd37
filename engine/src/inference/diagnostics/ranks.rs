//! Quantiles and normal scores, from one sort.

use std::iter::from_fn;

use rootward_core::math::{Real, normal_quantile};

/// The draws for each bucket of the sort, so that a bell's fullest buckets are still small.
const DRAWS_A_BUCKET: usize = 4;
/// Within this distance of a known normal score, four terms of Taylor's series give twelve decimals.
const TAYLOR_REACH: f64 = 2e-3;

/// Equal neighbouring draws, as rejections leave them. They are sorted as one.
#[derive(Clone, Copy, Default)]
struct Repeat {
    value: f64,
    start: u32,
    count: u32,
}

/// Draws in order of size. Only the first `scored` of them get scores.
pub(super) struct Sorted {
    repeats: Vec<Repeat>,
    count: usize,
    scored: usize,
}

impl Sorted {
    /// The draws are those of all `parts` in turn, and none of these straddles the end of the `scored`.
    ///
    /// They go into buckets of one width first. At worst all share one, which leaves an ordinary sort.
    pub(super) fn new(parts: &[&[f64]], scored: usize) -> Self {
        let count = parts.iter().map(|part| part.len()).sum::<usize>();
        let widen = |(low, high): (f64, f64), &own: &f64| {
            (if own < low { own } else { low }, if own > high { own } else { high })
        };
        let (low, high) = parts.iter().copied().flatten().fold((f64::INFINITY, -f64::INFINITY), widen);
        let last = (count / DRAWS_A_BUCKET) as u32;
        let density = f64::from(last) / (high - low);
        // NaN goes last.
        let bucket = |value: f64| ((value - low) * density).min(f64::from(last)) as u32 as usize;

        let mut ends = vec![0_u32; last as usize + 1];
        for part in parts {
            let mut before = f64::NAN;
            for &value in *part {
                (ends[bucket(value)], before) = (ends[bucket(value)] + u32::from(value != before), value);
            }
        }
        let total = ends.iter_mut().fold(0, |start, own| start + std::mem::replace(own, start));
        let (mut repeats, mut start) = (vec![Repeat::default(); total as usize], 0);
        for equal in parts.iter().flat_map(|part| part.chunk_by(|one, next| one == next)) {
            let end = &mut ends[bucket(equal[0])];
            repeats[*end as usize] = Repeat { value: equal[0], start, count: equal.len() as u32 };
            (*end, start) = (*end + 1, start + equal.len() as u32);
        }
        ends.into_iter().fold(0, |start, end| {
            repeats[start..end as usize].sort_unstable_by(|one, other| one.value.total_cmp(&other.value));
            end as usize
        });
        Self { repeats, count, scored }
    }

    /// The quantile of all draws, interpolated linearly.
    pub(super) fn quantile(&self, probability: f64) -> f64 {
        quantile(self.repeats.iter().copied(), self.count, probability)
    }

    /// Writes the normal score of each draw's rank.
    pub(super) fn scores(&self, scores: &mut [f64]) {
        write_scores(self.with_scores(self.repeats.iter().copied()), scores);
    }

    /// Writes the normal score of the rank of each draw's distance from the median.
    pub(super) fn folded_scores(&self, scores: &mut [f64]) {
        let median = quantile(self.with_scores(self.repeats.iter().copied()), self.scored, 0.5);
        // Outward from the median, the nearer of the two sides comes next.
        let middle = self.repeats.partition_point(|repeat| repeat.value < median);
        let (mut below, mut above) = (middle.wrapping_sub(1), middle);
        let distance = |place: usize| self.repeats.get(place).map(|own| (own.value - median).abs());
        let folded = from_fn(|| {
            let is_below = distance(below).is_some_and(|own| distance(above).is_none_or(|other| own < other));
            let place = std::hint::select_unpredictable(is_below, below, above);
            (below, above) = (below.wrapping_sub(is_below.into()), above + usize::from(!is_below));
            Some(Repeat { value: distance(place)?, ..self.repeats[place] })
        });
        write_scores(self.with_scores(folded), scores);
    }

    fn with_scores(&self, repeats: impl Iterator<Item = Repeat>) -> impl Iterator<Item = Repeat> {
        repeats.filter(|repeat| (repeat.start as usize) < self.scored)
    }
}

fn quantile(sorted: impl Iterator<Item = Repeat>, count: usize, probability: f64) -> f64 {
    let place = (count - 1) as f64 * probability;
    let (below, mut passed, mut low) = (place as usize, 0, None);
    for repeat in sorted {
        passed += repeat.count as usize;
        if passed > below {
            let low = *low.get_or_insert(repeat.value);
            if passed > below + 1 {
                return low + (repeat.value - low) * (place - below as f64);
            }
        }
    }
    low.unwrap_or(f64::NAN)
}

/// Ties share their mean rank, and ranks become probabilities by Blom's offset of 3/8.
fn write_scores(sorted: impl Iterator<Item = Repeat>, scores: &mut [f64]) {
    let (mut passed, per_rank) = (0, 1.0 / (scores.len() as f64 + 0.25));
    let (mut sorted, mut ties, mut known) = (sorted.peekable(), Vec::new(), Tangent::at(0.5));
    while let Some(first) = sorted.next() {
        let mut count = first.count;
        while let Some(tie) = sorted.next_if(|next| next.value == first.value) {
            count += tie.count;
            ties.push(tie);
        }
        let score = known.score((f64::from(passed) + (f64::from(count) + 1.0) / 2.0 - 0.375) * per_rank);
        passed += count;
        let mut write = |repeat: Repeat| scores[repeat.start as usize..][..repeat.count as usize].fill(score);
        write(first);
        ties.drain(..).for_each(write);
    }
}

/// A point of the normal quantile function, and its slope there. Among many draws the next rank is so
/// near that a short series gives its score.
struct Tangent {
    probability: f64,
    score: f64,
    slope: f64,
}

impl Tangent {
    fn at(probability: f64) -> Self {
        let score = normal_quantile(probability);
        Self { probability, score, slope: std::f64::consts::TAU.sqrt() * Real::exp(0.5 * score * score) }
    }

    /// The score of `probability`. It moves there if that is out of reach.
    #[inline]
    fn score(&mut self, probability: f64) -> f64 {
        let (z, step) = (self.score, (probability - self.probability) * self.slope);
        if step.abs() > TAYLOR_REACH {
            *self = Self::at(probability);
            return self.score;
        }
        let (third, fourth) = ((1.0 + 2.0 * z * z) * (1.0 / 6.0), z * (7.0 + 6.0 * z * z) * (1.0 / 24.0));
        z + step * (1.0 + step * (0.5 * z + step * (third + step * fourth)))
    }
}

#[cfg(test)]
mod tests {
    use rootward_core::random::{Purpose, Stream};

    use super::*;

    #[test]
    fn scores_are_those_of_the_ranks_whatever_the_spread_of_the_draws() {
        let shapes: [fn(f64) -> f64; 4] = [
            |z| z,
            |z| Real::exp(30.0 * z),
            |z| (300.0 * z).round(),
            |z| if z > 3.0 { f64::INFINITY } else { z },
        ];
        for (shape, seed) in shapes.into_iter().zip(0..) {
            let mut stream = Stream::new(seed, 0, Purpose::Simulation);
            let draws = Vec::from_iter((0..30_001).map(|_| shape(stream.normal())));
            let (sorted, mut scores) =
                (Sorted::new(&[&draws[..99], &draws[99..]], draws.len()), draws.clone());
            let check = |values: &[f64], scores: &[f64]| {
                let mut order = values.to_vec();
                order.sort_by(f64::total_cmp);
                for (value, score) in values.iter().zip(scores) {
                    let twice =
                        order.partition_point(|own| own < value) + order.partition_point(|own| own <= value);
                    let expected = normal_quantile(((twice + 1) as f64 / 2.0 - 0.375) / 30_001.25);
                    assert!((score - expected).abs() < 1e-11, "{seed}: {score} is not {expected}");
                }
                order[15_000]
            };
            sorted.scores(&mut scores);
            let median = check(&draws, &scores);
            sorted.folded_scores(&mut scores);
            check(&Vec::from_iter(draws.iter().map(|draw| (draw - median).abs())), &scores);
        }
    }
}
