//! The normalising constant of a filter.

use crate::math::{Lanes, Product, Real, Sum};

/// ln 2π.
pub(crate) const LN_TWO_PI: f64 = 1.837_877_066_409_345_6;

/// The log density of independent normal residuals, with one logarithm for all of them.
#[derive(Clone, Copy)]
pub struct Evidence<L: Lanes> {
    variances: Product<L>,
    /// Squares are summed plainly in short runs, which is fast, and the runs with care.
    run: L,
    squares: Sum<L>,
}

impl<L: Lanes> Evidence<L> {
    /// No residual yet.
    #[cfg_attr(optimised, inline(always))]
    pub fn new() -> Self {
        Self { variances: Product::new(), run: L::zero(), squares: Sum::new() }
    }

    /// Adds a residual, given its variance and its square divided by that variance.
    #[cfg_attr(optimised, inline(always))]
    pub fn add(&mut self, variance: L, standardised_square: L) {
        self.run += standardised_square;
        if self.variances.times(variance) {
            self.squares.add(core::mem::replace(&mut self.run, L::zero()));
        }
    }

    /// The log density. It is not finite if some residual had no variance.
    #[cfg_attr(optimised, inline(always))]
    pub fn log_density(&self) -> L {
        self.log_density_of_columns(1)
    }

    /// The sum of the standardised squares.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn squares(&self) -> L {
        self.squares.plus(self.run)
    }

    /// The log density less that of `other`, with one logarithm for both.
    #[cfg_attr(optimised, inline(always))]
    pub fn log_ratio(&self, other: &Self) -> L {
        let [own, others] = [self, other].map(|one| L::splat(L::Real::from_count(one.variances.factors())));
        let normaliser = self.variances.ln_over(&other.variances) + (own - others) * L::of(LN_TWO_PI);
        L::of(-0.5) * (normaliser + (self.squares() - other.squares()))
    }

    /// The log density, if each addition stood for `columns` residuals of one variance.
    #[cfg_attr(optimised, inline(always))]
    pub fn log_density_of_columns(&self, columns: usize) -> L {
        let count = |count| L::splat(L::Real::from_count(count));
        let normaliser = self.variances.ln() + count(self.variances.factors()) * L::of(LN_TWO_PI);
        L::of(-0.5) * (count(columns) * normaliser + self.squares())
    }
}

impl<L: Lanes> Default for Evidence<L> {
    #[cfg_attr(optimised, inline(always))]
    fn default() -> Self {
        Self::new()
    }
}
