//! Summaries of states from the normals that many draws give them, in bounded memory.

use std::ops::Range;

use rayon::prelude::*;

use super::mixture::Mixture;
use crate::error::Result;
use crate::families::Cells;

/// The most normals that are in memory at one time, unless there are more in two parts or one batch.
const ROOM: usize = 1 << 22;
/// A mixture whose means vary by less than this share of its variance, and whose variances have less
/// than this squared relative spread, has the quantiles of a normal to 0.01 standard deviations.
const NEARLY_NORMAL: (f64, f64) = (0.01, 0.004);
const LEVELS: [f64; 2] = [0.025, 0.975];

/// The mean and the variance of every cell at one draw. A mean is NaN where the draw has no such cell.
pub(super) type Part = [Cells; 2];

pub(super) enum Parts<'p> {
    Kept(Vec<Part>),
    Made(Maker<'p>),
}

/// So many parts, of which a batch is made when it is needed.
pub(super) struct Maker<'p> {
    pub(super) count: usize,
    pub(super) batch: usize,
    pub(super) make: Box<dyn Fn(Range<usize>) -> Result<Vec<Part>> + Send + Sync + 'p>,
}

impl Maker<'_> {
    fn parts(&self, Range { start, end }: Range<usize>) -> Result<Vec<Part>> {
        let batches = (start..end).into_par_iter().step_by(self.batch);
        let made: Result<Vec<_>> =
            batches.map(|first| (self.make)(first..end.min(first + self.batch))).collect();
        Ok(made?.into_iter().flatten().collect())
    }
}

/// Sums over the parts of one cell.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    /// The first mean, from which the others are measured.
    origin: f64,
    means: [f64; 2],
    variances: [f64; 2],
}

impl Sums {
    fn add(&mut self, mean: f64, variance: f64) {
        if self.count == 0.0 {
            self.origin = mean;
        }
        self.count += 1.0;
        for (sums, value) in [(&mut self.means, mean - self.origin), (&mut self.variances, variance)] {
            *sums = [sums[0] + value, sums[1] + value * value];
        }
    }

    /// The mean and the variance of the means, and then of the variances.
    fn spreads(&self) -> [(f64, f64); 2] {
        [self.means, self.variances].map(|[sum, squares]| {
            (sum / self.count, (squares / self.count - sum / self.count * (sum / self.count)).max(0.0))
        })
    }

    /// The mixture's mean and variance.
    fn moments(&self) -> (f64, f64) {
        let [(shift, between), (within, _)] = self.spreads();
        (self.origin + shift, within + between)
    }

    /// Whether the mixture may be far from normal, judged by this `share` of its parts.
    fn is_skewed(&self, share: f64) -> bool {
        let ([(_, between), (within, unevenness)], caution) = (self.spreads(), share * share);
        !(between <= caution * NEARLY_NORMAL.0 * within
            && unevenness <= caution * NEARLY_NORMAL.1 * within * within)
    }
}

/// Cells, each with the normals that it has in the parts so far.
struct Gathered(Vec<(usize, Vec<(f64, f64)>)>);

impl Gathered {
    fn of(cells: impl Iterator<Item = usize>) -> Self {
        Self(cells.map(|cell| (cell, Vec::new())).collect())
    }

    fn add(&mut self, parts: &[Part]) {
        self.0.par_iter_mut().for_each(|(cell, normals)| {
            let own = parts.iter().map(|[means, variances]| (means[*cell], variances[*cell]));
            normals.extend(own.filter(|(mean, _)| !mean.is_nan()));
        });
    }

    /// Writes the 2.5% and 97.5% quantiles of its cells that are still `waiting` for them.
    fn finish(self, waiting: &mut [bool], [lower, upper]: &mut [Cells; 2]) {
        let own = self.0.into_par_iter().filter(|(cell, _)| waiting[*cell]);
        let ends: Vec<_> = own
            .map(|(cell, normals)| (cell, LEVELS.map(|level| Mixture(&normals).quantile(level))))
            .collect();
        for (cell, ends) in ends {
            ([lower[cell], upper[cell]], waiting[cell]) = (ends, false);
        }
    }
}

impl<'p> Parts<'p> {
    /// Makes them now if they fit in memory, since they may be needed twice.
    pub(super) fn new(maker: Maker<'p>, cells: usize) -> Result<Self> {
        let fit = maker.count <= maker.batch || maker.count * cells <= 2 * ROOM;
        Ok(if fit { Self::Kept(maker.parts(0..maker.count)?) } else { Self::Made(maker) })
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Kept(parts) => parts.len(),
            Self::Made(maker) => maker.count,
        }
    }

    pub(super) fn all(self) -> Result<Vec<Part>> {
        match self {
            Self::Kept(parts) => Ok(parts),
            Self::Made(maker) => maker.parts(0..maker.count),
        }
    }

    /// Shows `visit` all parts in order, some at a time.
    fn visit(&self, cells: usize, mut visit: impl FnMut(&[Part])) -> Result<()> {
        match self {
            Self::Kept(parts) => visit(parts),
            Self::Made(maker) => {
                let wave = (ROOM / cells).max(2).next_multiple_of(maker.batch);
                for first in (0..maker.count).step_by(wave) {
                    visit(&maker.parts(first..maker.count.min(first + wave))?);
                }
            }
        }
        Ok(())
    }

    /// The mean and the variance of each of so many `cells`, and if `with_ends` its 2.5% and 97.5% quantiles.
    pub(super) fn summarise(&self, cells: usize, with_ends: bool) -> Result<[Cells; 4]> {
        let (mut sums, most_gathered) = (vec![Sums::default(); cells], (2 * ROOM / self.len()).max(1));
        // Gathering the cells that look skewed in the first parts usually saves making all parts again.
        let mut suspects = (!with_ends).then(|| Gathered(Vec::new()));
        self.visit(cells, |parts| {
            sums.par_chunks_mut(256).enumerate().for_each(|(chunk, sums)| {
                for [means, variances] in parts {
                    let normals = means[256 * chunk..].iter().zip(&variances[256 * chunk..]);
                    let present = sums.iter_mut().zip(normals).filter(|(_, (mean, _))| !mean.is_nan());
                    present.for_each(|(sums, (&mean, &variance))| sums.add(mean, variance));
                }
            });
            let share = parts.len() as f64 / self.len() as f64;
            let skewed = (0..cells).filter(|&cell| sums[cell].is_skewed(share));
            suspects.get_or_insert_with(|| Gathered::of(skewed.take(most_gathered))).add(parts);
        })?;
        let (means, variances): (Cells, Cells) = sums.iter().map(Sums::moments).unzip();
        let Some(suspects) = suspects.filter(|_| with_ends) else {
            return Ok([means, variances, Vec::new(), Vec::new()]);
        };
        let mut waiting: Vec<bool> = sums.iter().map(|sums| sums.is_skewed(1.0)).collect();
        drop(sums);
        let mut ends: [Cells; 2] = LEVELS.map(rootward_core::math::normal_quantile).map(|z: f64| {
            means.iter().zip(&variances).map(|(mean, variance)| mean + z * variance.sqrt()).collect()
        });
        suspects.finish(&mut waiting, &mut ends);
        while waiting.contains(&true) {
            let mut gathered = Gathered::of((0..cells).filter(|&cell| waiting[cell]).take(most_gathered));
            self.visit(cells, |parts| gathered.add(parts))?;
            gathered.finish(&mut waiting, &mut ends);
        }
        let [lower, upper] = ends;
        Ok([means, variances, lower, upper])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn made(
        count: usize,
        batch: usize,
        part: impl Fn(usize) -> Result<Part> + Send + Sync + 'static,
    ) -> Parts<'static> {
        Parts::Made(Maker { count, batch, make: Box::new(move |indices| indices.map(&part).collect()) })
    }

    #[test]
    fn parts_that_are_made_twice_give_the_whole_mixture() {
        // Cells that are alike in all parts, far apart, absent from half of them, and only just nearly normal.
        let part = |index: usize| {
            let odd = (index % 2) as f64;
            let means = vec![1e9, 100.0 * odd, if odd > 0.0 { 3.0 } else { f64::NAN }, 0.19 * odd];
            Ok([means, vec![4.0, 1.0, 0.0, 0.94 + 0.12 * odd]])
        };
        let [means, variances, lower, upper] = made(10, 4, part).summarise(4, true).unwrap();
        assert_eq!((&means[..3], &variances[..3]), (&[1e9, 50.0, 3.0][..], &[4.0, 2501.0, 0.0][..]));
        let edge = Mixture(&[(0.0, 0.94), (0.19, 1.06)]);
        let expected = [
            [1e9 - 3.92, -1.645, 3.0, edge.quantile(0.025)],
            [1e9 + 3.92, 101.645, 3.0, edge.quantile(0.975)],
        ];
        for (found, expected) in [lower, upper].iter().flatten().zip(expected.as_flattened()) {
            assert!((found - expected).abs() < 0.01, "{found} is not {expected}");
        }
    }

    #[test]
    fn a_cell_that_looks_normal_in_the_first_parts_still_gets_its_own_quantiles() {
        // So many cells that the parts come two at a time.
        let cells = ROOM / 3 + 1;
        let part = move |index: usize| {
            let mut means = vec![0.0; cells];
            (means[0], means[1]) = (100.0 * (index % 2) as f64, 100.0 * (index / 2) as f64);
            Ok([means, vec![1.0; cells]])
        };
        let [.., lower, _] = made(4, 1, part).summarise(cells, true).unwrap();
        for (found, expected) in lower.iter().zip([-1.645, -1.645, -1.96]) {
            assert!((found - expected).abs() < 0.01, "{found} is not {expected}");
        }
    }
}
