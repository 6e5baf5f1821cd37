//! A recorded curve at the lags that some tracks need.

use super::blur::each_node;
use super::curve::valid_noise;
use super::{Curve, Derivatives, Differentiable, Recorded, Storage, Tracks, brownian};
use crate::math::slices::total;
use crate::math::{Lanes, Real};

/// What a table holds: the plateau, the autocovariances that filled tracks need, and the MSDs that
/// sparse ones do. The derivatives by those lie in the same order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout<'a> {
    autocovariances: usize,
    lags: &'a [u32],
    /// Whether positions are stationary, and not increments.
    pub(super) positions: bool,
    pub(super) is_brownian: bool,
}

impl<'a> Layout<'a> {
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn new<T>(tracks: &Tracks<'a, T>, positions: bool, is_brownian: bool) -> Self {
        let filled = tracks.heads.iter().filter(|head| head.storage == Storage::Filled);
        let longest = filled.fold(0, |longest, head| longest.max(head.length as usize));
        let (autocovariances, lags) = if is_brownian {
            (longest.clamp(2, brownian::MOST_SHARED), &[][..])
        } else {
            (longest, tracks.lags)
        };
        Self { autocovariances, lags, positions, is_brownian }
    }

    /// The elements of a table.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn size(&self) -> usize {
        1 + self.autocovariances + self.lags.len()
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn parts<'t, L: Lanes>(&self, table: &'t [L]) -> Option<(L, &'t [L], &'t [L])> {
        let (&plateau, rest) = table.split_first()?;
        let (autocovariances, msds) = rest.split_at_checked(self.autocovariances)?;
        Some((plateau, autocovariances, msds))
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn parts_mut<'t, L>(
        &self,
        table: &'t mut [L],
    ) -> Option<(&'t mut L, &'t mut [L], &'t mut [L])> {
        let (plateau, rest) = table.split_first_mut()?;
        let (autocovariances, msds) = rest.split_at_mut_checked(self.autocovariances)?;
        Some((plateau, autocovariances, msds))
    }

    /// Where the MSD between two frames is among the MSDs.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn place(&self, early: u32, late: u32) -> Option<usize> {
        // Short lags are nearly always all there.
        let lag = late.wrapping_sub(early);
        let guess = lag.wrapping_sub(1) as usize;
        if self.lags.get(guess) == Some(&lag) { Some(guess) } else { self.lags.binary_search(&lag).ok() }
    }

    /// Writes the `table` of a `curve`, without noise.
    #[inline(never)]
    pub(crate) fn fill<L: Lanes>(
        &self,
        curve: &dyn Curve<L>,
        exposure: L::Real,
        table: &mut [L],
    ) -> Option<()> {
        L::vectorize(inlined!(|| {
            let (recorded, (plateau, autocovariances, msds)) =
                (Recorded::noiseless(curve, exposure), self.parts_mut(table)?);
            let mut all = recorded.autocovariances();
            *plateau = recorded.plateau().unwrap_or(L::zero());
            for autocovariance in autocovariances {
                *autocovariance = all.next()?;
            }
            for (msd, &lag) in msds.iter_mut().zip(self.lags) {
                *msd = recorded.msd(lag as usize);
            }
            Some(())
        }))
    }

    /// What a unit of noise adds to the first autocovariances.
    #[cfg_attr(optimised, inline(always))]
    fn of_noise<L: Lanes>(&self) -> [L; 2] {
        if self.positions { [L::one(), L::zero()] } else { [L::of(2.0), L::of(-1.0)] }
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn add_noise<L: Lanes>(&self, noise: L, table: &mut [L]) -> Option<()> {
        let (noise, (plateau, autocovariances, msds)) = (valid_noise(noise), self.parts_mut(table)?);
        crate::math::slices::add_scaled(autocovariances, noise, &self.of_noise());
        *plateau += noise + noise;
        for msd in msds {
            *msd += noise + noise;
        }
        Some(())
    }

    /// The derivative by the noise, from those `by_table`.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn by_noise<L: Lanes>(&self, by_table: &[L]) -> Option<L> {
        let (plateau, autocovariances, msds) = self.parts(by_table)?;
        Some(
            crate::math::slices::dot(autocovariances, &self.of_noise())
                + L::of(2.0) * (plateau + total(msds)),
        )
    }

    /// The adjoint of [`fill`](Self::fill).
    #[inline(never)]
    pub(crate) fn pull_back<L: Lanes>(
        &self,
        curve: &dyn Differentiable<L>,
        exposure: L::Real,
        by_table: &[L],
        by: &mut Derivatives<L>,
    ) -> Option<()> {
        L::vectorize(inlined!(|| {
            let ((plateau, autocovariances, msds), half) = (self.parts(by_table)?, L::of(0.5));
            if exposure > L::Real::zero() {
                // What blur takes at the lag 0 acts as a negative noise.
                pull_back_blurred(curve, exposure, 0, -half * self.by_noise(by_table)?, by);
            }
            for (&weight, &lag) in msds.iter().zip(self.lags) {
                pull_back_blurred(curve, exposure, lag as usize, weight, by);
            }
            if self.positions {
                curve.pull_back_plateau(plateau + half * total(autocovariances), by);
                for (lag, &weight) in autocovariances.iter().enumerate().skip(1) {
                    pull_back_blurred(curve, exposure, lag, -half * weight, by);
                }
                return Some(());
            }
            // The MSD at a lag is in three second differences, unless they have closed forms.
            let (mut before, mut here) = (None, autocovariances.first().map(inlined!(|&own| own + own)));
            for lag in 1..autocovariances.len() + 2 {
                let mut after = autocovariances.get(lag).copied();
                if let Some(weight) = after
                    && lag >= 2
                    && curve
                        .pull_back_increment_covariance(L::Real::from_count(lag), exposure, weight, by)
                        .is_some()
                {
                    after = None;
                }
                if lag > 1 && before.or(here).or(after).is_some() {
                    let zero = L::zero();
                    let weight =
                        half * (before.unwrap_or(zero) + after.unwrap_or(zero)) - here.unwrap_or(zero);
                    pull_back_blurred(curve, exposure, lag - 1, weight, by);
                }
                (before, here) = (here, after);
            }
            Some(())
        }))
    }
}

#[inline(never)]
fn pull_back_blurred<L: Lanes>(
    curve: &dyn Differentiable<L>,
    exposure: L::Real,
    lag: usize,
    weight: L,
    by: &mut Derivatives<L>,
) {
    let lag = L::Real::from_count(lag);
    if !(exposure > L::Real::zero()) {
        curve.pull_back_msd(lag, weight, by);
    } else if curve.pull_back_blurred_msd(lag, exposure, weight, by).is_none() {
        each_node(curve, lag, exposure, &mut |node, share| {
            L::vectorize(inlined!(|| curve.pull_back_msd(node, weight * L::splat(share), by)));
        });
    }
}
