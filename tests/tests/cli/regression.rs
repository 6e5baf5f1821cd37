//! Regressions as they are reported, against generalised least squares with dense matrices.

use nalgebra::{DMatrix, DVector};
use rootward_core::math::Real;
use rootward_core::random::{Purpose, Stream};
use rootward_tests::{Desk, assert_near, desk, number};
use serde_json::Value;

const TIPS: usize = 24;

/// A ladder with uneven edges, in which tip i forks off at the depth `i / 4`; and its shared times.
fn ladder(desk: &Desk) -> DMatrix<f64> {
    let length = |tip: usize| 1.0 + (tip * 7 % 5) as f64;
    let last = format!("t{}:{}", TIPS - 1, length(TIPS - 1) + 0.25);
    let fork = |below: String, tip: usize| format!("(t{tip}:{},{below}):0.25", length(tip));
    desk.write("tree.nwk", (0..TIPS - 1).rev().fold(last, fork) + ";");
    DMatrix::from_fn(TIPS, TIPS, |i, j| i.min(j) as f64 / 4.0 + if i == j { length(i) } else { 0.0 })
}

/// Traits y and z with standard errors e, a number x, and a category g of a, b and c.
struct Case {
    desk: Desk,
    shared: DMatrix<f64>,
    x: DVector<f64>,
    y: DVector<f64>,
}

fn error(tip: usize) -> f64 {
    0.2 + (tip % 4) as f64 / 4.0
}

impl Case {
    fn new() -> Self {
        let (desk, mut stream) = (desk!(), Stream::new(5, 0, Purpose::Simulation));
        let shared = ladder(&desk);
        let [x, first, second] = [(); 3].map(|()| DVector::from_fn(TIPS, |_, _| stream.normal::<f64>()));
        let root = shared.clone().cholesky().unwrap().unpack();
        let y = &root * first + DVector::from_fn(TIPS, |i, _| 1.0 + x[i] * (0.5 + (i % 3) as f64));
        let z = &y * 0.5 + root * second;
        let row =
            |i: usize| format!("t{i},{},{},{},{},{}\n", y[i], z[i], x[i], ["a", "b", "c"][i % 3], error(i));
        desk.write("traits.csv", "tip,y,z,x,g,e\n".to_owned() + &String::from_iter((0..TIPS).map(row)));
        Self { desk, shared, x, y }
    }

    /// Some of the columns of `x*g`: 1, x, b, c, xb and xc.
    fn design(&self, columns: &[usize]) -> DMatrix<f64> {
        DMatrix::from_fn(TIPS, columns.len(), |i, j| {
            let (x, [b, c]) = (self.x[i], [1, 2].map(|level| f64::from(i % 3 == level)));
            [1.0, x, b, c, x * b, x * c][columns[j]]
        })
    }

    /// The estimates, their covariance, and the residual sum.
    fn solve(&self, columns: &[usize], covariance: &DMatrix<f64>) -> (DVector<f64>, DMatrix<f64>, f64) {
        let (design, precision) = (self.design(columns), covariance.clone().try_inverse().unwrap());
        let inverse = (design.transpose() * &precision * &design).try_inverse().unwrap();
        let estimates = &inverse * design.transpose() * &precision * &self.y;
        let rest = &self.y - design * &estimates;
        (estimates, inverse, rest.dot(&(precision * &rest)))
    }

    /// The covariance of y at the estimates of a `fit`.
    fn covariance(&self, fit: &Value, has_errors: bool) -> DMatrix<f64> {
        let of = |name: &str| fit["parameters"][name]["estimate"].as_f64().or(fit["fixed"][name].as_f64());
        let (rate, shared) = (of("sigma2").unwrap(), &self.shared);
        DMatrix::from_fn(TIPS, TIPS, |i, j| {
            let own = match of("alpha") {
                Some(alpha) => {
                    let apart = shared[(i, i)] + shared[(j, j)] - 2.0 * shared[(i, j)];
                    Real::exp(-alpha * apart) * (1.0 - Real::exp(-2.0 * alpha * shared[(i, j)]))
                        / (2.0 * alpha)
                }
                None => shared[(i, j)] * if i == j { 1.0 } else { of("lambda").unwrap_or(1.0) },
            };
            rate * own + if i == j && has_errors { error(i) * error(i) } else { 0.0 }
        })
    }
}

const NAMES: [&str; 6] = ["root", "beta[x]", "beta[g:b]", "beta[g:c]", "beta[x*g:b]", "beta[x*g:c]"];
const ALL: [usize; 6] = [0, 1, 2, 3, 4, 5];

#[test]
fn errors_shares_terms_and_residuals_are_those_of_dense_least_squares() {
    let case = Case::new();
    for (options, tolerance) in [
        ("", 1e-4),
        ("--reml", 1e-4),
        ("--no-intervals --model lambda", 1e-4),
        ("--no-intervals --model ou --fix alpha=0.3", 1e-4),
        ("--no-intervals --se e", 1e-4),
        ("--no-intervals --precision f32", 1e-2),
    ] {
        let fit = case.desk.json(&format!("fit @ --columns y --predictors x*g --residuals {options}"));
        let covariance = case.covariance(&fit, options.contains("--se"));
        let sum = |columns: &[usize]| case.solve(columns, &covariance).2;
        let (estimates, inverse, rest) = case.solve(&ALL, &covariance);
        let scale = if options == "--reml" { 1.0 } else { 24.0 / 18.0 };
        for (place, name) in NAMES.iter().enumerate() {
            let name = if place == 0 && options.contains("ou") { "theta" } else { name };
            assert_near(&fit["parameters"][name]["se"], (scale * inverse[(place, place)]).sqrt(), tolerance);
            assert_eq!(fit["parameters"][name]["df"], 18);
        }
        assert_near(&fit["r2"], 1.0 - rest / sum(&[0]), tolerance);
        assert_near(&fit["r2_adjusted"], 1.0 - rest / 18.0 / (sum(&[0]) / 23.0), tolerance);
        let main = sum(&[0, 1, 2, 3]);
        let rises =
            [("x", sum(&[0, 2, 3]) - main, 1.0), ("g", sum(&[0, 1]) - main, 2.0), ("x*g", main - rest, 2.0)];
        for (term, (name, rise, freedom)) in fit["terms"].as_array().unwrap().iter().zip(rises) {
            assert_eq!(term["term"], name);
            assert_near(&term["f"], rise / freedom / scale, 10.0 * tolerance);
        }
        // With two degrees of freedom, the tail of F has a closed form.
        let last = &fit["terms"][2];
        assert_near(&last["p"], (1.0 + number(&last["f"]) / 9.0).power(-9.0), 1e-9);

        let raw = &case.y - case.design(&ALL) * estimates;
        let whitened = covariance.cholesky().unwrap().l().solve_lower_triangular(&raw).unwrap();
        for tip in 0..TIPS {
            let own = &fit["residuals"][tip];
            assert_eq!(own["name"], format!("t{tip}"));
            assert_near(&own["fitted"], case.y[tip] - raw[tip], 10.0 * tolerance);
            assert_near(&own["standardised"], whitened[tip], 10.0 * tolerance);
        }
    }
}

#[test]
fn each_of_several_traits_has_the_regression_that_it_has_alone() {
    let Case { desk, .. } = Case::new();
    let fit =
        |options: &str| desk.json(&format!("fit @ --predictors x,g --no-intervals --columns {options}"));
    let (alone, each) = (fit("z --residuals"), fit("y,z --each"));
    assert_eq!(
        (&each["results"][1]["parameters"], &each["results"][1]["r2"]),
        (&alone["parameters"], &alone["r2"])
    );
    // A full pull that is next to nothing takes all traits through one filter.
    for options in ["", "--cov diagonal", "--model ou --fix alpha=[[1e-9,1e-10],[1e-10,1e-9]]"] {
        let both = fit(&format!("y,z --residuals {options}"));
        assert_near(
            &both["parameters"]["beta[x,2]"]["se"],
            number(&alone["parameters"]["beta[x]"]["se"]),
            1e-3,
        );
        assert_near(&both["r2"][1], number(&alone["r2"]), 1e-3);
        assert_near(&both["terms"][3]["p"], number(&alone["terms"][1]["p"]), 1e-3);
        for tip in 0..TIPS {
            let expected = number(&alone["residuals"][tip]["standardised"]);
            assert_near(&both["residuals"][TIPS + tip]["standardised"], expected, 1e-3);
        }
    }
}

#[test]
fn intercepts_that_cannot_be_told_apart_leave_the_errors_of_slopes_alone() {
    let fit = |model: &str| {
        desk!().json(&format!("fit @anole --columns TL --predictors SVL --no-intervals {model}"))
    };
    let expected = number(&fit("")["parameters"]["beta[SVL]"]["se"]);
    // The tips are level, and the estimate of alpha is 0.
    for model in ["--model trend", "--model ou --prior root=flat"] {
        let parameters = &fit(model)["parameters"];
        assert_near(&parameters["beta[SVL]"]["se"], expected, 1e-4);
        assert!(parameters["root"].get("se").is_none());
    }
}

#[test]
fn a_random_walk_has_the_regression_of_its_steps() {
    let desk = desk!();
    desk.write("series.csv", "t,y,x\n0,1,0\n1,3,1\n2,2,1\n3,7,3\n4,4,2\n");
    let fit = desk.json("fit --series series.csv --time t --predictors x --noise none --residuals");
    // The steps of y are 2, -1, 5 and -3, and those of x are 1, 0, 2 and -1.
    let (slope, rest) = (15.0 / 6.0, 39.0 - 15.0 * 15.0 / 6.0);
    assert_near(&fit["parameters"]["beta[x]"]["se"], f64::sqrt(rest / 3.0 / 6.0), 1e-4);
    assert_near(&fit["r2"], 1.0 - rest / 39.0, 1e-6);
    assert!(fit["residuals"][0]["standardised"].is_null());
    assert_near(&fit["residuals"][1]["standardised"], (2.0 - slope) / f64::sqrt(rest / 4.0), 1e-3);
}

#[test]
fn a_reference_level_moves_the_coefficients_and_not_the_fit() {
    let Case { desk, .. } = Case::new();
    let fit =
        |options: &str| desk.json(&format!("fit @ --columns y --predictors x*g --no-intervals {options}"));
    let (first, last) = (fit(""), fit("--reference g=c --out run"));
    let opposite = -number(&first["parameters"]["beta[x*g:c]"]["estimate"]);
    assert_near(&last["parameters"]["beta[x*g:a]"]["estimate"], opposite, 1e-3);
    assert_near(&last["terms"][1]["f"], number(&first["terms"][1]["f"]), 1e-4);
    assert_eq!(desk.read("run/residuals.csv").lines().count(), TIPS + 1);
    desk.text("replay run", 0);
    for (options, words) in [
        ("x,g --reference g=d", "has no level"),
        ("x --reference g=a", "names no predictor"),
        ("g --reference g", "cannot be read"),
        ("x*w", "there is no column"),
        ("x*x", "has one column twice"),
        ("x,x", "is named twice"),
    ] {
        desk.refuses(&format!("fit @ --columns y --predictors {options}"), &[words]);
    }
}

#[test]
fn sets_of_predictors_are_compared_on_the_same_rows() {
    let Case { desk, .. } = Case::new();
    let table = desk.read("traits.csv");
    desk.write("traits.csv", table.replacen(",a,", ",NA,", 1));
    let compared = desk.json("compare @ --columns y --model bm --predictors x*g --versus x --versus none --prior beta[g:b]=normal(0,3)");
    desk.write(
        "traits.csv",
        String::from_iter(
            table.lines().filter(|line| !line.starts_with("t0,")).map(|line| format!("{line}\n")),
        ),
    );
    for (name, options) in
        [("bm ~ x + g + x*g", "--predictors x*g"), ("bm ~ x", "--predictors x"), ("bm ~ 1", "")]
    {
        let row = compared["models"].as_array().unwrap().iter().find(|row| row["model"] == name).unwrap();
        assert_near(&row["aic"], number(&desk.json(&format!("fit @ --columns y {options}"))["aic"]), 1e-5);
        assert!(row["log_evidence"].is_f64());
    }
    desk.refuses("compare @ --columns g --model mk --versus x", &["takes no predictors"]);
}

#[test]
fn slopes_between_and_within_species_are_told_apart() {
    let Case { desk, shared, x, y } = Case::new();
    // Each species has two rows about its mean, on the slope -1 but for 0.1 up or down.
    let rows = (0..2 * TIPS).map(|row| {
        let (tip, sign) = (row / 2, [1.0, -1.0][row % 2]);
        let shift = sign * if tip % 2 == 0 { 0.1 } else { -0.1 };
        format!("t{tip},{},{},{}\n", y[tip] - sign + shift, x[tip] + sign, ["f", "m"][(row + tip / 12) % 2])
    });
    desk.write("traits.csv", "tip,y,x,sex\n".to_owned() + &String::from_iter(rows));
    let job = "@ --columns y --fix sigma2=1 --fix noise=0.02 --predictors x";
    let (apart, joined) = (desk.json(&format!("fit {job}")), desk.json(&format!("fit {job} --one-slope")));
    let covariance = &shared + DMatrix::identity(TIPS, TIPS) * 0.01;
    let case = Case { desk, shared, x, y };
    assert_near(&apart["parameters"]["beta[x]"]["estimate"], case.solve(&[0, 1], &covariance).0[1], 1e-4);
    assert_near(&apart["parameters"]["beta[x:within]"]["estimate"], -1.0, 1e-4);
    assert_near(&joined["parameters"]["beta[x]"]["estimate"], -1.0, 0.05);
    let at = |slopes: &str| {
        case.desk.json(&format!("loglik {job} --fix root=0 --fix beta[x]=2 {slopes}"))["loglik"].take()
    };
    assert_near(&at(""), number(&at("--fix beta[x:within]=2")), 1e-6);
    assert_ne!(at(""), at("--fix beta[x:within]=1"));
    // All species have both sexes, so there is nothing to tell between them.
    let balanced = case.desk.json(&format!("fit {job},sex"));
    assert!(
        balanced["parameters"].get("beta[sex:m]").is_some()
            && balanced["parameters"].get("beta[sex:m:within]").is_none()
    );
}

#[test]
fn signal_is_measured_and_tested() {
    let case = Case::new();
    let fit = case.desk.json("fit @ --columns y --model lambda");
    let (mean, inverse, rest) = case.solve(&[0], &case.shared);
    let expected = (case.shared.trace() - TIPS as f64 * inverse[0]) / (TIPS - 1) as f64;
    assert_near(&fit["signal"]["k"], case.y.add_scalar(-mean[0]).norm_squared() / rest / expected, 1e-9);

    let fit = case.desk.json("fit @anole --columns TL --predictors SVL --model lambda");
    let null = case.desk.json("fit @anole --columns TL --predictors SVL --model lambda --fix lambda=0");
    let (test, gain) = (&fit["tests"][0], number(&fit["loglik"]) - number(&null["loglik"]));
    assert_near(&test["statistic"], 2.0 * gain, 1e-5);
    assert_near(&(number(&test["p"]) / Real::erfc(gain.sqrt())).into(), 0.5, 1e-4);
    assert!(test["df"] == 1 && null.get("tests").is_none());
}

#[test]
fn counts_have_the_errors_of_a_linear_model_where_the_tree_adds_nothing() {
    let desk = desk!();
    ladder(&desk);
    let rows = (0..TIPS).map(|tip| format!("t{tip},{},{}\n", 3 + tip % 5 + 6 * (tip % 2), 10 + tip % 2));
    desk.write("traits.csv", "tip,n,x\n".to_owned() + &String::from_iter(rows));
    let fit = desk.json("fit @ --columns n --predictors x --family poisson --fix sigma2=1e-6 --no-intervals");
    // The variance of a log ratio of totals is the sum of their inverses.
    let total =
        |group: usize| (group..TIPS).step_by(2).map(|tip| 3 + tip % 5 + 6 * group).sum::<usize>() as f64;
    assert_near(&fit["parameters"]["beta[x]"]["se"], (1.0 / total(0) + 1.0 / total(1)).sqrt(), 2e-4);
    desk.refuses("fit @ --columns n --family poisson --residuals", &["only normal data"]);
}
