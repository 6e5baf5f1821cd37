//! The optimiser and the profiler, on likelihoods whose answers are known.

use rootward_core::Arena;
use rootward_core::infer::{
    Candidate, Chart, Covariance, End, FnTarget, Function, Optimiser, Parameter, Parameters, Prior,
    ProfileQuery, Profiler, Search,
};
use rootward_core::math::Real;

use crate::assert_close;

const INFINITY: f64 = f64::INFINITY;
const CUT: f64 = 1.920_729_410_347_062;

fn within(lower: f64, upper: f64) -> Parameter<f64> {
    Parameter::free(Prior::flat()).within(lower, upper).unwrap()
}

struct Case<'a> {
    parameters: Parameters<'a, f64>,
    likelihood: &'a dyn Fn(&[f64]) -> f64,
    search: Search<'a>,
}

impl<'a> Case<'a> {
    fn new(elements: &'a [Parameter<f64>], likelihood: &'a dyn Fn(&[f64]) -> f64) -> Self {
        Self { parameters: Parameters::new(elements).unwrap(), likelihood, search: Search::default() }
    }

    /// The values at the maximum, and both ends for `function`, which lies within `bounds`.
    fn solve(&self, function: &dyn Fn(&[f64]) -> f64, bounds: [f64; 2]) -> (Vec<f64>, [End<f64>; 2]) {
        let sizes = vec![1.0; self.parameters.elements().len()];
        let (chart, mut likelihood) =
            (Chart::new(self.parameters, &sizes).unwrap(), FnTarget::new(sizes.len(), self.likelihood));
        let mut storage = vec![f64::NAN; Optimiser::room(&chart, 3) + Profiler::room(&chart, 3)];
        let (mut arena, mut seen) = (Arena::new(&mut storage), Vec::new());
        let (mut optimiser, mut profiler) =
            (Optimiser::new(chart, 3, &mut arena).unwrap(), Profiler::new(chart, 3, &mut arena).unwrap());
        assert!(arena.rest().is_empty());
        optimiser
            .maximise(&mut likelihood, self.search, &mut |own| {
                seen.push((own.point.to_vec(), own.log_likelihood, own.held))
            })
            .unwrap();
        let maximum = optimiser.maximum();
        assert!(maximum.converged);
        let ends = [false, true].map(|upper| {
            let candidates: Vec<_> = seen
                .iter()
                .map(|&(ref point, log_likelihood, held)| Candidate { point, log_likelihood, held })
                .collect();
            profiler.end(
                &mut likelihood,
                maximum,
                &candidates,
                ProfileQuery {
                    function: Function { value: function, gradient: None },
                    upper,
                    bound: bounds[usize::from(upper)],
                    size: 1.0,
                },
            )
        });
        (optimiser.values().to_vec(), ends)
    }
}

#[track_caller]
fn at(end: End<f64>) -> f64 {
    if let End::At(value) = end { value } else { panic!("{end:?}") }
}

/// Of `count` normal values whose mean is 3 `unit`s and whose mean square about it is 2 `unit`s squared.
fn normal(count: f64, unit: f64) -> impl Fn(&[f64]) -> f64 {
    move |x| {
        -0.5 * count
            * (Real::ln(x[1]) + (2.0 * unit * unit + (x[0] - 3.0 * unit) * (x[0] - 3.0 * unit)) / x[1])
    }
}

#[test]
fn a_normal_sample_has_its_closed_form_intervals_in_any_units() {
    let elements = [Parameter::free(Prior::flat()), within(0.0, INFINITY)];
    for (count, unit) in [(4.0, 1.0), (50.0, 1e-2), (1e6, 30.0)] {
        let likelihood = normal(count, unit);
        let case = Case::new(&elements, &likelihood);
        let (values, [lower, upper]) = case.solve(&|x| x[0], [-INFINITY, INFINITY]);
        assert_close(values[1] / (unit * unit), 2.0, 1e-6, count);
        let reach = unit * (2.0 * (Real::exp(2.0 * CUT / count) - 1.0)).sqrt();
        assert_close(at(lower), 3.0 * unit - reach, 1e-3 * reach, count);
        assert_close(at(upper), 3.0 * unit + reach, 1e-3 * reach, count);
        // A function of a parameter has that function of its interval.
        for sd in case.solve(&|x| x[1].sqrt(), [0.0, INFINITY]).1.map(at) {
            assert_close(likelihood(&values) - likelihood(&[3.0 * unit, sd * sd]), CUT, 2e-3, count);
        }
    }
}

#[test]
fn a_nearly_normal_likelihood_is_profiled_in_a_few_steps() {
    let (elements, calls) =
        ([Parameter::free(Prior::flat()), within(0.0, INFINITY)], std::cell::Cell::new(0));
    let likelihood = |x: &[f64]| {
        calls.set(calls.get() + 1);
        normal(1e4, 1.0)(x)
    };
    let case = Case::new(&elements, &likelihood);
    // No parameter moves a constant, so its ends cost nothing.
    case.solve(&|_| 0.0, [-INFINITY, INFINITY]);
    let of_search = calls.take();
    case.solve(&|x| x[1], [0.0, INFINITY]);
    assert!(calls.get() - of_search <= 2 * 4 * 5, "four steps an end, of five points each");
}

#[test]
fn bounds_are_reached_and_left() {
    for (lower, upper) in [(0.0, 1.0), (0.0, INFINITY), (-INFINITY, 1.0)] {
        for peak in [-0.05, 0.0, 1e-5, 0.3, 0.9999, 1.05] {
            let (elements, likelihood) =
                ([within(lower, upper)], |x: &[f64]| -200.0 * (x[0] - peak) * (x[0] - peak));
            let (values, ends) = Case::new(&elements, &likelihood).solve(&|x| x[0], [lower, upper]);
            assert_close(
                likelihood(&values),
                likelihood(&[peak.clamp(lower, upper)]),
                1e-8,
                (lower, upper, peak),
            );
            let reach = ((CUT - likelihood(&values)) / 200.0).sqrt();
            for (end, expected) in ends.into_iter().zip([peak - reach, peak + reach]) {
                match end {
                    End::At(value) => assert_close(value, expected, 1e-4, (lower, upper, peak)),
                    _ => assert!(
                        end == End::Open && (expected < lower || expected > upper),
                        "{lower} {upper} {peak}"
                    ),
                }
            }
        }
    }
}

#[test]
fn what_the_data_cannot_tell_is_open() {
    let elements = [Parameter::free(Prior::flat()); 2];
    let case = Case::new(&elements, &|x| -0.5 * (x[0] + 2.0 * x[1] - 1.0) * (x[0] + 2.0 * x[1] - 1.0));
    assert_eq!(case.solve(&|x| x[0], [-INFINITY, INFINITY]).1, [End::Open; 2]);
    assert_close(
        at(case.solve(&|x| x[0] + 2.0 * x[1], [-INFINITY, INFINITY]).1[1]),
        2.959964,
        1e-4,
        "the sum",
    );

    // It peaks at 1, and levels off less than the cut below that.
    let elements = [within(0.0, INFINITY)];
    let ends = Case::new(&elements, &|x| -(1.0 / x[0] - 1.0) * (1.0 / x[0] - 1.0))
        .solve(&|x| x[0], [0.0, INFINITY])
        .1;
    assert_close(at(ends[0]), 1.0 / (1.0 + CUT.sqrt()), 1e-4, "the lower end");
    assert_eq!(ends[1], End::Open);
}

#[test]
fn a_sweep_finds_a_higher_peak_and_the_interval_spans_both() {
    let bump = |x: f64, centre: f64, height: f64| Real::exp(height - 200.0 * (x - centre) * (x - centre));
    let likelihood = |x: &[f64]| {
        Real::ln(bump(x[0], 0.45, 0.0) + bump(x[0], 0.9, 1.0)) - (x[1] - 5.0 * x[0]) * (x[1] - 5.0 * x[0])
    };
    let elements = [within(0.0, 1.0), Parameter::free(Prior::flat())];
    let near = Case::new(&elements, &likelihood);
    assert_close(near.solve(&|x| x[0], [0.0, 1.0]).0[0], 0.45, 1e-4, "without a sweep");
    let (values, ends) =
        Case { search: Search { sweeps: &[0], restarts: 0 }, ..near }.solve(&|x| x[0], [0.0, 1.0]);
    assert_close(values[0], 0.9, 1e-4, "with one");
    assert_close(at(ends[0]), 0.45 - ((CUT - 1.0) / 200.0).sqrt(), 1e-3, "the lower end");
}

#[test]
fn an_end_is_that_of_the_highest_branch() {
    // At the lower of two peaks in x, y is known five times less well.
    let bump = |x: &[f64], centre: f64, height: f64, sd: f64| {
        Real::exp(height - 200.0 * (x[0] - centre) * (x[0] - centre) - 0.5 * x[1] * x[1] / (sd * sd))
    };
    let likelihood = |x: &[f64]| Real::ln(bump(x, 0.45, 0.0, 1.0) + bump(x, 0.9, -1.0, 5.0));
    let elements = [within(0.0, 1.0), Parameter::free(Prior::flat())];
    let case = Case { search: Search { sweeps: &[0], restarts: 0 }, ..Case::new(&elements, &likelihood) };
    assert_close(
        at(case.solve(&|x| x[1], [-INFINITY, INFINITY]).1[1]),
        5.0 * (2.0 * (CUT - 1.0)).sqrt(),
        1e-3,
        "y",
    );
}

#[test]
fn a_profile_that_rises_above_the_summit_says_so() {
    let likelihood =
        |x: &[f64]| 0.3 * x[0] * x[0] * x[0] - 0.5 * x[0] * x[0] - 0.035 * x[0] * x[0] * x[0] * x[0];
    let (values, ends) =
        Case::new(&[Parameter::free(Prior::flat())], &likelihood).solve(&|x| x[0], [-INFINITY, INFINITY]);
    assert!(values[0].abs() < 1e-4 && ends[1] == End::Higher, "{values:?} {ends:?}");
}

#[test]
fn a_covariance_reaches_a_singular_matrix_and_respects_a_fixed_element() {
    // The nearest positive semidefinite matrix to [[1, 2], [2, 1]] is 1.5 everywhere.
    let likelihood = |x: &[f64]| {
        -(x[0] - 1.0) * (x[0] - 1.0) - (x[1] - 1.0) * (x[1] - 1.0) - 2.0 * (x[2] - 2.0) * (x[2] - 2.0)
    };
    let (variance, matrices) = (within(0.0, INFINITY), [Covariance::lkj(0, 2, 1.0).unwrap()]);
    for (third, expected) in [(Parameter::correlated(), [1.5; 3]), (Parameter::fixed(-3.0), [3.0, 3.0, -3.0])]
    {
        let elements = [variance, variance, third];
        let case = Case {
            parameters: Parameters::with_covariances(&elements, &matrices, &[]).unwrap(),
            likelihood: &likelihood,
            search: Search::default(),
        };
        let values = case.solve(&|x| x[0], [0.0, INFINITY]).0;
        (0..3).for_each(|index| assert_close(values[index], expected[index], 1e-5, (index, expected)));
    }
}

#[test]
fn a_covariance_in_a_matrix_of_zeros_has_both_ends() {
    // At a covariance c the cheapest variances are both |c|, so the fall is 6 |c| + 2 slope c.
    for slope in [-2.7, -2.0, -0.3, 0.0, 1.0, 2.7] {
        let likelihood = |x: &[f64]| -3.0 * (x[0] + x[1]) - 2.0 * slope * x[2];
        let elements = [within(0.0, INFINITY), within(0.0, INFINITY), Parameter::correlated()];
        let matrices = [Covariance::lkj(0, 2, 1.0).unwrap()];
        let parameters = Parameters::with_covariances(&elements, &matrices, &[]).unwrap();
        let case = Case { parameters, likelihood: &likelihood, search: Search::default() };
        let [lower, upper] = case.solve(&|x| x[2], [-INFINITY, INFINITY]).1.map(at);
        assert_close(lower * (2.0 * slope - 6.0), CUT, 2e-3, slope);
        assert_close(upper * (2.0 * slope + 6.0), CUT, 2e-3, slope);
    }
}
