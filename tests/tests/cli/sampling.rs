//! `sample`, against posteriors that are known.

use rootward_core::math::Real;
use rootward_tests::{TUTORIAL, assert_near, desk, json_of, number};
use serde_json::Value;

use crate::TREE;

#[track_caller]
fn assert_mean(parameter: &Value, expected: f64) {
    assert_near(&parameter["mean"], expected, 4.5 * number(&parameter["mcse"]));
}

#[test]
fn the_tutorial_posterior_is_that_of_quadrature_for_every_sampler() {
    for options in [
        "",
        "--precision f32",
        "--sampler nuts",
        "--walk joint --step sigma2=0.24",
        "--walk single --step sigma2=0.24 --thin 3",
    ] {
        let result = desk!().json(&format!("sample {TUTORIAL} --ess 20000 {options}"));
        let sigma2 = &result["parameters"]["sigma2"];
        assert_mean(sigma2, 0.500692);
        assert_near(&sigma2["sd"], 0.050653, 0.0012);
        assert!(
            number(&sigma2["ess_bulk"]) >= 20000.0
                && number(&sigma2["rhat"]) <= 1.01
                && result["converged"] == true
        );
        assert_eq!(result["parameters"].as_object().unwrap().len(), 1);
    }
}

#[test]
fn a_posterior_with_noise_is_that_of_a_grid() {
    let desk = desk!();
    let axis = |lowest: f64, step: f64| (0..60).map(move |index| Real::exp(lowest + step * f64::from(index)));
    let points: Vec<(f64, f64)> =
        axis(-5.2, 0.04).flat_map(|rate| axis(-14.0, 0.18).map(move |noise| (rate, noise))).collect();
    desk.write(
        "at.csv",
        points
            .iter()
            .fold("sigma2,noise\n".to_owned(), |text, (rate, noise)| text + &format!("{rate},{noise}\n")),
    );
    let job = "@anole --columns SVL --fix root=4";
    let logliks = desk.json(&format!("loglik {job} --at at.csv"));
    let (mut total, mut rates, mut noises) = (0.0, 0.0, 0.0);
    for (index, (rate, noise)) in points.into_iter().enumerate() {
        let weight = Real::exp(number(&logliks["loglik"][index]) - 100.0 * noise) * noise;
        (total, rates, noises) = (total + weight, rates + weight * rate, noises + weight * noise);
    }
    let result = desk
        .json(&format!("sample {job} --prior log(sigma2)=flat --prior noise=exponential(100) --ess 20000"));
    assert_mean(&result["parameters"]["sigma2"], rates / total);
    assert_mean(&result["parameters"]["noise"], noises / total);
}

#[test]
fn an_inverse_wishart_prior_gives_its_conjugate_posterior() {
    let desk = desk!();
    desk.write("tree.nwk", "(A:1,B:1,C:1,D:1);")
        .write("traits.csv", "name,x,y\nA,1,2\nB,-1,0\nC,2,1\nD,0,1\n");
    let result = desk.json(
        "sample @ --columns all --fix root=0 --prior sigma2=inv_wishart(9,[[2,-1],[-1,3]]) --ess 20000",
    );
    // The scale plus the scatter, over 9 + 4 - 3.
    for (name, expected) in [("sigma2[1,1]", 0.8), ("sigma2[1,2]", 0.3), ("sigma2[2,2]", 0.9)] {
        assert_mean(&result["parameters"][name], expected);
    }
}

#[test]
fn with_the_likelihood_off_the_priors_come_back() {
    let priors = "--prior sigma2=gamma(3,2) --prior sigma2=lkj(2) --prior root=normal(-7,2) --prior root[2]=gamma(4,1) \
                  --prior sqrt(noise)=uniform(0,3)";
    let result = desk!().json(&format!("sample @anole --columns SVL,HL --prior-only {priors} --ess 10000"));
    for (name, expected) in
        [("sigma2[2,2]", 1.5), ("sigma2[1,2]", 0.0), ("root[1]", -7.0), ("root[2]", 4.0), ("noise", 3.0)]
    {
        assert_mean(&result["parameters"][name], expected);
    }
    // The correlation has the variance 1/5, and each standard deviation the mean square 3/2.
    assert_near(&result["parameters"]["sigma2[1,2]"]["sd"], (1.5 * 1.5 / 5.0_f64).sqrt(), 0.03);
}

#[test]
fn tied_and_fixed_elements_are_not_sampled() {
    let desk = desk!();
    desk.write("tree.nwk", TREE).write("traits.csv", "name,x,y\nA,1,101\nB,2.5,99\nC,-0.5,103\n");
    let options = "--fix sigma2=1 --fix sigma2[1,2]=0 --fix root[2]=root[1] --prior root[1]=flat --ess 10000";
    let result = desk.json(&format!("sample @ --columns all {options}"));
    // Each column weighs its tips by 2, 2 and 3.
    assert_mean(&result["parameters"]["root[1]"], (5.5 + 709.0) / 14.0);
    assert_eq!(result["parameters"].as_object().unwrap().len(), 1);
}

#[test]
fn default_priors_follow_a_change_of_units() {
    let desk = desk!();
    let run = |tree: &str, rows: &str| {
        desk.write("tree.nwk", tree)
            .write("traits.csv", format!("name,x\n{rows}"))
            .json("sample @ --noise isotropic --ess 20000")
    };
    let plain = run(TREE, "A,1\nB,2.5\nC,-0.5\n");
    let scaled = run("((A:1e6,B:1e6):1e6,C:2e6);", "A,5.000001\nB,5.0000025\nC,4.9999995\n");
    for (name, origin, unit) in [("sigma2", 0.0, 1e-18), ("noise", 0.0, 1e-12), ("root", 5.0, 1e-6)] {
        let [plain, scaled] = [&plain, &scaled].map(|result| number(&result["parameters"][name]["median"]));
        assert!(((scaled - origin) / unit / plain - 1.0).abs() < 0.1, "{name}: {plain} and {scaled}");
    }
}

#[test]
fn six_correlated_traits_converge_by_default() {
    let result = desk!().json("sample @anole --columns all");
    assert_eq!(result["parameters"].as_object().unwrap().len(), 27);
    assert!(result["priors"].as_array().unwrap().contains(&"sigma2=lkj(1)".into()));
}

#[test]
fn too_few_draws_are_written_marked_and_given_status_3() {
    let desk = desk!();
    for draws in [1, 30] {
        let result =
            json_of(&mut desk.command(&format!("sample {TUTORIAL} --draws {draws} --out run --force")), 3);
        assert_eq!(result["converged"], false);
        assert_eq!(desk.read("run/draws.csv").lines().count(), 1 + 4 * draws);
    }
    assert!(desk.text(&format!("sample {TUTORIAL} --draws 30"), 3).contains("NOT CONVERGED"));
}

#[test]
fn the_ridge_of_lambda_and_noise_is_straightened() {
    let desk = desk!();
    desk.text("simulate --tips 500 --fix noise=0.5 --out .", 0);
    let job = "sample @ --model lambda --noise isotropic";
    let (sheared, steps) =
        (desk.json(job), "--step sigma2=0.1 --step lambda=0.3 --step noise=0.6 --step root=1.5");
    assert!(number(&sheared["draws"]) < 4000.0, "{}", sheared["draws"]);
    // A walk keeps the plain coordinates.
    let plain = desk.json(&format!("{job} --walk joint {steps} --ess 400 --thin 10"));
    for name in ["sigma2", "lambda", "noise"] {
        let [one, other] = [&sheared, &plain].map(|run| &run["parameters"][name]);
        assert_near(
            &one["mean"],
            number(&other["mean"]),
            4.0 * (number(&one["mcse"]) + number(&other["mcse"])),
        );
    }
}
