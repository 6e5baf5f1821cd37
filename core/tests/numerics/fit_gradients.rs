//! Fits and profiles of likelihoods that have gradients.

use std::cell::Cell;

use rootward_core::Arena;
use rootward_core::infer::{
    Chart, Covariance, End, Function, Optimiser, Parameter, Parameters, Prior, ProfileQuery, Profiler,
    Search, Target,
};
use rootward_core::math::Real;
use rootward_core::nalgebra::{DMatrix, DVector};

use crate::assert_close;
use crate::cases::Dice;

const CUT: f64 = 1.920_729_410_347_062;

/// A closure that writes the gradient and returns the log-likelihood, and the count of its calls.
struct Exact<'a>(usize, &'a dyn Fn(&[f64], &mut [f64]) -> f64, &'a Cell<usize>);

impl Target<f64> for Exact<'_> {
    fn dimension(&self) -> usize {
        self.0
    }

    fn log_density(&mut self, values: &[f64]) -> f64 {
        self.gradient(values, &mut vec![0.0; self.0]).unwrap()
    }

    fn gradient(&mut self, values: &[f64], gradient: &mut [f64]) -> Option<f64> {
        self.2.set(self.2.get() + 1);
        Some(self.1(values, gradient))
    }
}

/// The values at the maximum, the upper ends of the first so many, and the calls that those took.
fn solve(
    parameters: Parameters<'_, f64>,
    likelihood: &dyn Fn(&[f64], &mut [f64]) -> f64,
    count: usize,
) -> (Vec<f64>, Vec<End<f64>>, usize) {
    let (sizes, calls) = (vec![1.0; parameters.elements().len()], Cell::new(0));
    let (chart, target) =
        (Chart::new(parameters, &sizes).unwrap(), &mut Exact(sizes.len(), likelihood, &calls));
    let mut storage = vec![f64::NAN; Optimiser::room(&chart, 3) + Profiler::room(&chart, 3)];
    let arena = &mut Arena::new(&mut storage);
    let (mut optimiser, mut profiler) =
        (Optimiser::new(chart, 3, arena).unwrap(), Profiler::new(chart, 3, arena).unwrap());
    optimiser.maximise(target, Search::default(), &mut |_| {}).unwrap();
    assert!(optimiser.maximum().converged);
    calls.set(0);
    let end = |index: usize| {
        let function = Function {
            value: &|values| values[index],
            gradient: Some(&|_, gradient| gradient[index] += 1.0),
        };
        profiler.end(
            target,
            optimiser.maximum(),
            &[],
            ProfileQuery { function, upper: true, bound: f64::INFINITY, size: 1.0 },
        )
    };
    let ends = (0..count).map(end).collect();
    (optimiser.values().to_vec(), ends, calls.get())
}

#[track_caller]
fn at(end: End<f64>) -> f64 {
    if let End::At(value) = end { value } else { panic!("{end:?}") }
}

fn positive() -> Parameter<f64> {
    Parameter::free(Prior::flat()).within(0.0, f64::INFINITY).unwrap()
}

/// The elements of a free covariance of this `size`.
fn covariance(size: usize) -> Vec<Parameter<f64>> {
    [vec![positive(); size], vec![Parameter::correlated(); size * (size - 1) / 2]].concat()
}

#[test]
fn the_variances_of_a_normal_sample_have_their_closed_form_ends_in_a_few_gradients() {
    let (size, count) = (9, 60.0);
    let (data, matrices) = (Dice::new(1).matrix(size, 60), [Covariance::lkj(0, size as u16, 1.0).unwrap()]);
    let scatter = &data * data.transpose() / count;
    let likelihood = |values: &[f64], gradient: &mut [f64]| {
        let Some(factor) = DMatrix::from_fn(size, size, |i, j| values[matrices[0].index(i, j)]).cholesky()
        else {
            return f64::NAN;
        };
        let inverse = factor.inverse();
        let by_matrix = (&inverse * &scatter * &inverse - &inverse) * (0.5 * count);
        gradient.fill(0.0);
        (0..size * size).for_each(|at| gradient[matrices[0].index(at / size, at % size)] += by_matrix[at]);
        -0.5 * count * (Real::ln(factor.determinant()) + (inverse * &scatter).trace())
    };
    let elements = covariance(size);
    let (values, ends, calls) =
        solve(Parameters::with_covariances(&elements, &matrices, &[]).unwrap(), &likelihood, size);
    for (index, end) in ends.into_iter().enumerate() {
        assert_close(values[matrices[0].index(index, 0)], scatter[(index, 0)], 1e-6, index);
        // The profile of one variance is the likelihood of its trait alone.
        let ratio = scatter[(index, index)] / at(end);
        assert_close(0.5 * count * (ratio - 1.0 - Real::ln(ratio)), CUT, 1e-3, index);
    }
    assert!(calls <= 10 * size, "{calls} gradients, for 45 parameters");
}

#[test]
fn a_profile_takes_other_parameters_off_their_bounds() {
    // Each of the others rests at 0 until the first has passed 1, and then follows it.
    let likelihood = |x: &[f64], gradient: &mut [f64]| {
        let gaps =
            DVector::from_fn(5, |index, _| if index == 0 { 0.5 * x[0] } else { x[index] - x[0] + 1.0 });
        gradient.copy_from_slice((-&gaps).as_slice());
        gradient[0] = gaps.sum() - 1.5 * gaps[0];
        -0.5 * gaps.norm_squared()
    };
    let (values, ends, _) = solve(Parameters::new(&[positive(); 5]).unwrap(), &likelihood, 1);
    let first = 4.0 / 4.25;
    assert_close(values[0], first, 1e-6, "the estimate");
    assert!(values[1..].iter().all(|&value| value < 1e-9), "{values:?}");
    let lost = first * first / 8.0 + 2.0 * (1.0 - first) * (1.0 - first);
    assert_close(at(ends[0]), (8.0 * (CUT + lost)).sqrt(), 1e-3, "the end");
}

#[test]
fn an_end_of_a_matrix_is_found_however_far_and_is_open_only_if_there_is_none() {
    // The whole matrix must grow in proportion, and its size is known only vaguely.
    let (elements, matrices) = (covariance(3), [Covariance::lkj(0, 3, 1.0).unwrap()]);
    let solve_for = |fall: &dyn Fn(f64) -> [f64; 2]| {
        let likelihood = |x: &[f64], gradient: &mut [f64]| {
            let [mut lost, slope] = fall(Real::ln(x[0]));
            gradient[0] = -slope / x[0];
            for (index, ratio) in [2.0, 3.0, 0.5, -1.0, 1.0].into_iter().enumerate() {
                let error = x[index + 1] / x[0] - ratio;
                (lost, gradient[index + 1]) = (lost + 50.0 * error * error, -100.0 * error / x[0]);
                gradient[0] += 100.0 * error * x[index + 1] / (x[0] * x[0]);
            }
            -lost
        };
        solve(Parameters::with_covariances(&elements, &matrices, &[]).unwrap(), &likelihood, 1).1[0]
    };
    for far in [1e3, 1e5, 1e9] {
        let weight = CUT / (Real::ln(far) * Real::ln(far));
        assert_close(at(solve_for(&|log| [weight * log * log, 2.0 * weight * log])) / far, 1.0, 0.01, far);
    }
    let level = |log: f64| 1.0 - Real::exp(-log);
    assert_eq!(
        solve_for(&|log| [1.9 * level(log) * level(log), 3.8 * level(log) * Real::exp(-log)]),
        End::Open
    );
}
