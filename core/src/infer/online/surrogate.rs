//! The log-likelihood of past readings, and the state that they leave, as polynomials in the parameters.
//!
//! They are fitted to the particles by weighted least squares. The prior is no part of them, so it stays exact.

use super::basis::{Basis, terms};
use super::particles::Particles;
use crate::infer::Parameters;
use crate::math::Real;
use crate::math::slices::{Square, add_scaled, at, dot, part, part_mut, scale};
use crate::{Arena, Result};

/// A fit is spread over so many readings.
pub(super) const STAGES: usize = 2 + PARTS;
/// So many of them sum the normal equations, which is most of its work.
const PARTS: usize = 3;
/// Weights have this power in a fit, which must also hold where the posterior will drift to.
const FLATTENING: f64 = 0.5;
/// In roundings of the normal equations, which it keeps positive definite.
const RIDGE: f64 = 16.0;
/// A log-likelihood that is further above that of every particle is an artefact of the polynomial.
const HEADROOM: f64 = 2.0;
/// Across a posterior that has drifted beyond the fit, the doubt varies by less than this factor.
const UNUSUAL: f64 = 10.0;

#[derive(Debug)]
pub(super) struct Surrogate<'a, T> {
    basis: Basis<'a, T>,
    /// The Cholesky factor of the normal equations. It makes the monomials orthonormal.
    factor: Square<'a, T>,
    /// Of those, for the log-likelihood and then for each number of the state.
    coefficients: &'a mut [T],
    /// For each number of the state: what it is measured from, and the least and the greatest that a particle had.
    ranges: &'a mut [[T; 3]],
}

/// How good a surrogate's log-likelihood is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Accuracy<T> {
    /// The mean square of the residuals.
    residual: T,
    /// The mean error that the particles had already.
    inherited: T,
    /// The share of its errors that still matters, after the readings since.
    pub(super) relevance: T,
}

impl<T: Real> Accuracy<T> {
    /// It is not, if too few particles were left to fit to, or too close together for the precision.
    pub(super) fn is_usable(self) -> bool {
        self.residual.is_finite()
    }
}

/// What a surrogate says of one point.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Evaluation<T> {
    pub(super) log_likelihood: T,
    /// The size of its error.
    pub(super) error: T,
    /// To be taken from its log weight, so that a point far out in a tail cannot get it all on a guess.
    pub(super) penalty: T,
}

/// A state is fitted up to the third degree only, since the readings that follow wash its errors out.
const fn state_terms(free: usize, degree: usize) -> usize {
    terms(free, if degree < 3 { degree } else { 3 })
}

impl<'a, T: Real> Surrogate<'a, T> {
    pub(super) const fn room(free: usize, degree: usize, state: usize) -> usize {
        let terms = terms(free, degree);
        let of_state = state.saturating_mul(state_terms(free, degree).saturating_add(3));
        terms
            .saturating_mul(terms.saturating_add(1))
            .saturating_add(Basis::<T>::room(free, degree))
            .saturating_add(of_state)
    }

    pub(super) fn lent([free, degree, state]: [usize; 3], arena: &mut Arena<'a, T>) -> Result<Self> {
        let terms = terms(free, degree);
        Ok(Self {
            basis: Basis::lent(free, degree, arena)?,
            factor: Square::new(arena.take(terms.saturating_mul(terms))?, terms),
            coefficients: arena
                .take(state.saturating_mul(state_terms(free, degree)).saturating_add(terms))?,
            ranges: arena.take(3 * state)?.as_chunks_mut().0,
        })
    }

    pub(super) fn terms(&self) -> usize {
        self.factor.size()
    }

    /// One of the [`STAGES`] of a fit, during which the particles must stay where they are. Only the last
    /// looks at what readings change, and it returns the accuracy.
    pub(super) fn fit(
        &mut self,
        stage: usize,
        parameters: &Parameters<'_, T>,
        particles: &mut Particles<'_, T>,
    ) -> Option<Accuracy<T>> {
        match stage {
            0 => {
                // However uneven the weights are, there are then two equations for each term.
                particles.temper(&|_| T::zero(), T::of(FLATTENING), 2 * self.factor.size());
                self.basis.adapt(parameters, particles);
                self.factor.clear();
            }
            1..=PARTS => {
                for (index, weight) in particles.tempered().filter(|(index, _)| index % PARTS == stage - 1) {
                    let monomials = self.basis.at(parameters, particles.point(index));
                    for (row, &own) in monomials.iter().enumerate() {
                        add_scaled(part_mut(self.factor.row_mut(row), 0, row + 1), weight * own, monomials);
                    }
                }
            }
            _ => return Some(self.solve(parameters, particles)),
        }
        if stage == PARTS {
            for row in 0..self.terms() {
                self.factor.set(row, row, self.factor.get(row, row) * (T::one() + T::of(RIDGE) * T::EPSILON));
            }
            self.factor.cholesky();
        }
        None
    }

    /// The log-likelihoods must be at most 0.
    fn solve(&mut self, parameters: &Parameters<'_, T>, particles: &Particles<'_, T>) -> Accuracy<T> {
        let few = state_terms(particles.free, self.basis.degree);
        let (of_likelihood, of_state) =
            self.coefficients.split_at_mut_checked(self.factor.size()).unwrap_or_default();
        let (mut squares, mut is_first) = (T::zero(), true);
        of_likelihood.fill(T::zero());
        of_state.fill(T::zero());
        for (index, weight) in particles.tempered() {
            let (height, state) = (at(particles.log_likelihoods, index), particles.values_and_state(index).1);
            if !height.is_finite() {
                continue;
            }
            let monomials = self.basis.at(parameters, particles.point(index));
            add_scaled(of_likelihood, weight * height, monomials);
            squares += weight * height * height;
            for (number, (&own, range)) in state.iter().zip(&mut *self.ranges).enumerate() {
                let [origin, least, most] = if is_first { [own; 3] } else { *range };
                *range = [origin, least.min(own), most.max(own)];
                add_scaled(part_mut(of_state, number * few, few), weight * (own - origin), monomials);
            }
            is_first = false;
        }
        self.factor.solve_lower(of_likelihood);
        for number in 0..self.ranges.len() {
            self.factor.solve_lower(part_mut(of_state, number * few, few));
        }
        Accuracy {
            residual: (squares - dot(of_likelihood, of_likelihood)).abs(),
            inherited: dot(particles.weights, particles.errors),
            relevance: T::one(),
        }
    }

    /// How far its log-likelihood at `point` may be off, by the fit alone.
    pub(super) fn doubt(&mut self, accuracy: Accuracy<T>, parameters: &Parameters<'_, T>, point: &[T]) -> T {
        expand(&mut self.basis, &self.factor, accuracy.residual, parameters, point).1
    }

    /// Writes the `state` at `point`. `usual` is the [`doubt`](Self::doubt) in the middle of the posterior.
    pub(super) fn evaluate(
        &mut self,
        (Accuracy { residual, inherited, relevance }, usual): (Accuracy<T>, T),
        parameters: &Parameters<'_, T>,
        point: &[T],
        state: &mut [T],
    ) -> Evaluation<T> {
        let (all, few) = (self.terms(), state_terms(point.len(), self.basis.degree));
        let (own, doubt) = expand(&mut self.basis, &self.factor, residual, parameters, point);
        for (index, (number, &[origin, least, most])) in state.iter_mut().zip(&*self.ranges).enumerate() {
            *number =
                (origin + dot(part(self.coefficients, all + index * few, few), own)).max(least).min(most);
        }
        let log_likelihood = dot(self.coefficients, own).min(T::of(HEADROOM));
        let excess = doubt / (T::one() + T::of(UNUSUAL) * usual);
        let error = relevance * (inherited + doubt.min(T::one() + log_likelihood.abs()));
        Evaluation { log_likelihood, error, penalty: (T::one() + excess * excess).ln() }
    }
}

/// The orthonormal polynomials at `point`, and the doubt there.
fn expand<'b, T: Real>(
    basis: &'b mut Basis<'_, T>,
    factor: &Square<'_, T>,
    residual: T,
    parameters: &Parameters<'_, T>,
    point: &[T],
) -> (&'b [T], T) {
    let (highest, own) = (basis.degree, basis.at(parameters, point));
    factor.solve_lower(own);
    // The leverage, which is 1 on average, tells how far the fit is stretched to reach this point. Where
    // the residual would so have grown large, the terms of that degree are mere guesses, and fade out.
    let (mut leverage, mut first) = (T::zero(), 0);
    for degree in 2..highest + 1 {
        let block = part_mut(own, first, terms(point.len(), degree) - first);
        leverage += dot(block, block) / T::from_count(factor.size());
        if degree > 2 {
            scale(block, T::one() / (T::one() + residual * leverage));
        }
        first += block.len();
    }
    // The terms that are missing grow faster than those that there are.
    (own, (residual * leverage * leverage.max(T::one()).sqrt()).sqrt())
}
