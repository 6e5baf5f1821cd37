//! `fit` and `compare` over a sample of trees, and many simulated data sets.

use rootward_core::math::Real;
use rootward_tests::{Desk, SIMULATE_TRACKS, assert_near, desk, number};
use serde_json::Value;

/// Three trees with the same tips, and traits from the last.
fn forest() -> Desk {
    let (desk, mut trees) = (desk!(), String::new());
    for seed in 1..=3 {
        desk.text(&format!("simulate --tips 30 --columns x,y --fix sigma2=[[1,0.6],[0.6,1]] --seed {seed} --out . --force"), 0);
        trees += &desk.read("tree.nwk");
    }
    desk.write("tree.nwk", trees);
    desk
}

fn mean(values: [f64; 3]) -> f64 {
    values.iter().sum::<f64>() / 3.0
}

#[test]
fn fits_are_pooled_by_rubins_rules() {
    let (desk, job) = (forest(), "fit @ --columns y --predictors x");
    let (pooled, alone) = (
        desk.json(&format!("{job} --out run")),
        [1, 2, 3].map(|tree| desk.json(&format!("{job} --tree-index {tree}"))),
    );
    let all = |name: &str, field: &str| alone.each_ref().map(|fit| number(&fit["parameters"][name][field]));
    let (slopes, slope) = (all("beta[x]", "estimate"), &pooled["parameters"]["beta[x]"]);
    let between = 1.5 * mean(slopes.map(|own| (own - mean(slopes)) * (own - mean(slopes))));
    assert_near(&slope["estimate"], mean(slopes), 1e-4);
    assert_near(&slope["between_trees"], between.sqrt(), 1e-4);
    assert_near(
        &slope["se"],
        (mean(all("beta[x]", "se").map(|own| own * own)) + between * 4.0 / 3.0).sqrt(),
        1e-4,
    );
    assert_near(&pooled["r2"], mean(alone.each_ref().map(|fit| number(&fit["r2"]))), 1e-6);
    let rate = &pooled["parameters"]["sigma2"];
    assert!(0.0 < number(&rate["lower"]) && number(&rate["lower"]) < mean(all("sigma2", "lower")));
    assert!(number(&rate["upper"]) > mean(all("sigma2", "upper")) && pooled["trees"] == 3);
    assert_near(&desk.json(&format!("{job} --skip-trees 2"))["loglik"], number(&alone[2]["loglik"]), 1e-6);
    assert_eq!(desk.json(&format!("{job} --each"))["results"][0]["parameters"], pooled["parameters"]);
    assert!(desk.read("run/report.html").contains("Rubin"));
    desk.text("replay run --threads 1", 0);
    desk.refuses(&format!("{job} --residuals"), &["--tree-index"]);
}

#[test]
fn comparisons_average_criteria_and_evidence() {
    let (desk, job) =
        (forest(), "compare @ --columns y --model bm,lambda --fix root=0 --prior sigma2=inv_gamma(3,2)");
    let (pooled, alone) =
        (desk.json(job), [1, 2, 3].map(|tree| desk.json(&format!("{job} --tree-index {tree}"))));
    for row in pooled["models"].as_array().unwrap() {
        let is_own = |other: &&Value| other["model"] == row["model"];
        let all = |field: &str| {
            alone
                .each_ref()
                .map(|own| number(&own["models"].as_array().unwrap().iter().find(is_own).unwrap()[field]))
        };
        assert_near(&row["aicc"], mean(all("aicc")), 1e-4);
        assert_near(&row["log_evidence"], Real::ln(mean(all("log_evidence").map(Real::exp))), 0.05);
        assert_near(
            &row["wins"],
            mean(alone.each_ref().map(|own| f64::from(is_own(&&own["models"][0])))),
            1e-12,
        );
    }
}

#[test]
fn every_family_draws_many_data_sets_and_the_first_is_that_of_the_seed() {
    let desk = desk!();
    for job in [
        "--tips 40 --model ou --fix alpha=1",
        "--times 40",
        "--tips 40 --family poisson",
        "--tips 40 --model mk --states a,b --fix q=1",
        "--tips 40 --model sde --drift -x --diffusion 1 --steps 2",
    ] {
        desk.text(&format!("simulate {job} --columns x --out one --force"), 0);
        desk.text(&format!("simulate {job} --columns x --datasets 3 --out many --force"), 0);
        let file = if job.contains("times") { "series.csv" } else { "traits.csv" };
        let column = |folder: &str, place: usize| {
            Vec::from_iter(
                desk.read(&format!("{folder}/{file}"))
                    .lines()
                    .map(|line| line.split(',').nth(place).unwrap().to_owned()),
            )
        };
        assert!(column("many", 3)[0] == "x_3" && column("many", 1)[1..] == column("one", 1)[1..], "{job}");
        assert!(
            column("many", 2)[1..] != column("many", 1)[1..]
                && column("many", 2)[1..] != column("many", 3)[1..],
            "{job}"
        );
    }
    desk.text(&format!("{SIMULATE_TRACKS} --datasets 2"), 0);
    assert_ne!(desk.read("sim/tracks.csv"), desk.read("sim/tracks_2.csv"));

    // On any other tree than the one that is written, the rates would come out far too high.
    desk.text("simulate --tips 50 --fix sigma2=2 --datasets 200 --out .", 0);
    let fits = desk.json("fit @ --each --reml --no-intervals");
    let rates = fits["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|own| number(&own["parameters"]["sigma2"]["estimate"]));
    assert_near(&(rates.sum::<f64>() / 200.0).into(), 2.0, 0.1);
}
