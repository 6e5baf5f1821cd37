//! Brownian motion with noise, in the eigenvectors of the tree.

use super::Route;
use crate::bffg::Evidence;
use crate::infer::LaneDensity;
use crate::math::{Lanes, Real};
use crate::model::Shape;
use crate::model::gaussian::TraitModel;
use crate::{Error, Result};

/// The log-likelihood of a [`TraitModel`] from data that have been made independent beforehand.
///
/// The matrix of the observations' shared times is U Λ U', so U'y has independent elements of
/// variance `sigma2` λ + `noise`. Finding U takes the cube of their number, which suits small trees
/// only. An evaluation then takes under half of the instructions that pruning does on a microcontroller.
#[derive(Clone, Copy, Debug)]
pub struct SpectrumLikelihood<'a, T> {
    model: TraitModel,
    rows: &'a [T],
}

impl<'a, T: Real> SpectrumLikelihood<'a, T> {
    /// For each eigenvector, `rows` has its eigenvalue, the sum of its elements, and its product
    /// with each column.
    pub fn new(model: TraitModel, rows: &'a [T]) -> Result<Self> {
        Error::unless_length(0, rows.len() % (usize::from(model.columns) + 2))?;
        if Route::spectrum_suits(&model) { Ok(Self { model, rows }) } else { Err(Error::Unsupported) }
    }
}

impl<T: Real> LaneDensity<T> for SpectrumLikelihood<'_, T> {
    fn dimension(&self) -> usize {
        self.model.values()
    }

    fn scratch(&self) -> usize {
        0
    }

    #[cfg_attr(optimised, inline(always))]
    fn log_density<L: Lanes<Real = T>>(&self, values: &[L], _: &mut [L]) -> L {
        let (model, mut total, mut column) = (&self.model, L::zero(), 0);
        let alike = model.rate_shape.max(model.noise_shape) == Shape::Shared;
        while column < usize::from(model.columns) {
            // Columns with one variance share its division, two at a time.
            let paired = alike && column + 1 < usize::from(model.columns);
            total +=
                if paired { self.pass::<L, 2>(values, column) } else { self.pass::<L, 1>(values, column) };
            column += 1 + usize::from(paired);
        }
        total
    }

    fn gradient_scratch(&self) -> Option<usize> {
        Some(0)
    }

    #[cfg_attr(optimised, inline(always))]
    fn gradient<L: Lanes<Real = T>>(&self, values: &[L], gradient: &mut [L], _: &mut [L]) -> Option<L> {
        let (model, columns) = (&self.model, usize::from(self.model.columns));
        gradient.fill(L::zero());
        for column in 0..columns {
            let (rate, noise) =
                (model.rate().of_column(values, column), model.noise().of_column(values, column));
            let (root, mut rows) = (model.root().of_column(values, column), self.rows);
            let [mut by_rate, mut by_noise, mut by_root] = [L::zero(); 3];
            while let Some(&[time, reach, ref cells @ ..]) = rows.split_off(..columns + 2) {
                let (time, reach) = (L::splat(time), L::splat(reach));
                let precision = L::one() / (rate * time + noise);
                let score = (L::splat(*cells.get(column)?) - reach * root) * precision;
                let twice = score * score - precision;
                (by_rate, by_noise, by_root) =
                    (by_rate + twice * time, by_noise + twice, by_root + score * reach);
            }
            model.rate().add(gradient, column, column, L::of(0.5) * by_rate);
            model.noise().add(gradient, column, column, L::of(0.5) * by_noise);
            model.root().add(gradient, column, column, by_root);
        }
        Some(self.log_density(values, &mut []))
    }
}

impl<T: Real> SpectrumLikelihood<'_, T> {
    /// The likelihood of one or two columns, from `first` on.
    #[cfg_attr(optimised, inline(always))]
    fn pass<L: Lanes<Real = T>, const C: usize>(&self, values: &[L], first: usize) -> L {
        let (model, mut rows, mut evidence) = (&self.model, self.rows, Evidence::new());
        let (rate, noise) = (model.rate().of_column(values, first), model.noise().of_column(values, first));
        let (roots, width) = (model.root().vector::<L, C>(values, first), usize::from(model.columns) + 2);
        while let Some([time, reach, cells @ ..]) = rows.split_off(..width)
            && let Some(cells) = cells.get(first..).and_then(<[T]>::first_chunk::<C>)
        {
            // Written out, because a build for size would keep a loop.
            let one = L::splat(cells[0]) - L::splat(*reach) * roots[0];
            let other = L::splat(cells[C - 1]) - L::splat(*reach) * roots[C - 1];
            let variance = rate * L::splat(*time) + noise;
            evidence.add(variance, if C == 2 { one * one + other * other } else { one * one } / variance);
        }
        L::select(rate.min(noise).below(L::zero()), L::splat(T::NAN), evidence.log_density_of_columns(C))
    }
}
