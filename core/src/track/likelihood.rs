//! The likelihood of tracks.

use super::{Batch, Camera, Curve, Law, Layout, Tracks};
use crate::math::{Lanes, Real, Sum};
use crate::{Arena, Error, Result};

/// One track's share of the likelihood.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Term<L> {
    /// With all constants. NaN if the curve gives no valid covariance.
    pub log_density: L,
    /// The sum of its squared standardised residuals, which the model makes chi-squared.
    pub squares: L,
    /// The degrees of freedom of that.
    pub freedom: usize,
}

impl<T: Real> Tracks<'_, T> {
    /// The elements of scratch that the likelihood takes. For complete tracks that is at most six times the
    /// longest, 13 more, and up to 14 for each of the first 64 tracks.
    pub fn scratch(&self) -> usize {
        let layout = Layout::new(self, false, false);
        layout.size() + Batch::most_room(*self, &layout, self.axes, None)
    }

    /// The log-likelihood, where all axes have one `curve` and one `camera`. `means` has each
    /// axis's drift in a frame, or its mean if positions are stationary.
    pub fn log_likelihood(
        &self,
        curve: &dyn Curve<T>,
        camera: Camera<T>,
        means: [T; 3],
        scratch: &mut [T],
    ) -> Result<T> {
        self.check()?;
        (self.axes == 1 || self.errors.is_empty()).then_some(()).ok_or(Error::Unsupported)?;
        let (layout, mut arena) = (Layout::new(self, curve.plateau().is_some(), false), Arena::new(scratch));
        arena.require(self.scratch())?;
        let (table, scratch, mut total) = (arena.take(layout.size())?, arena.rest(), Sum::new());
        let mut add_terms = || {
            layout.fill(curve, camera.exposure, table)?;
            layout.add_noise(camera.noise, table)?;
            let law = Law { layout, table, axes: 0..self.axes, means: &means };
            self.each_term(&law, scratch, &mut |_, term| total.add(term.log_density))
        };
        // The scratch is enough, so what can still be wrong is a track's marks or lags.
        add_terms().map(|()| total.value().or_impossible()).ok_or(Error::Unsupported)
    }

    /// Hands `receive` each track's index and term.
    pub(crate) fn each_term(
        mut self,
        law: &Law<'_, T>,
        scratch: &mut [T],
        receive: &mut dyn FnMut(usize, &Term<T>),
    ) -> Option<()> {
        let mut index = 0;
        while !self.heads.is_empty() {
            let batch = Batch::split_off(&mut self, &law.layout, law.axes.len(), false)?;
            let (state, work) = scratch.split_at_mut_checked(batch.state())?;
            batch.evaluate(law, state, work)?;
            for place in 0..batch.count() {
                receive(index + place, &batch.term(state, place)?);
            }
            index += batch.count();
        }
        Some(())
    }
}

impl<L: Lanes> Term<L> {
    /// Of `axes` alike, each with `count` residuals whose variances have this `log_determinant`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new(log_determinant: L, squares: L, count: usize, axes: usize) -> Self {
        let constant = L::splat(L::Real::from_count(count) * L::Real::of(crate::bffg::LN_TWO_PI));
        let log_density =
            L::of(-0.5) * (L::splat(L::Real::from_count(axes)) * (log_determinant + constant) + squares);
        Self { log_density, squares, freedom: count * axes }
    }
}
