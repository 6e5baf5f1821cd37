//! Characters with a few states.

mod maps;
mod patterns;
mod roots;

use rootward_core::math::Real;
use rootward_tests::{Desk, assert_near, desk, number};

use crate::TREE;

const RATES: &str = "--model mk --rates all --fix q=[[9,0.3],[0.8,9]]";

fn with(rows: &str) -> Desk {
    let desk = desk!();
    desk.write("tree.nwk", TREE).write("traits.csv", format!("species,size,colour\n{rows}"));
    desk
}

/// The chance of each state of the root, of AB and of B together with A red and C blue, by the closed
/// form for two states. Blue comes first.
fn joint(to_red: f64, to_blue: f64) -> impl Iterator<Item = ([usize; 3], f64)> {
    let chance = move |from: usize, to: usize, time: f64| {
        let (settled, kept) =
            ([to_blue, to_red][to] / (to_red + to_blue), Real::exp(-(to_red + to_blue) * time));
        settled * (1.0 - kept) + if from == to { kept } else { 0.0 }
    };
    (0..8).map(|code| [code & 1, code >> 1 & 1, code >> 2]).map(move |[root, ab, b]| {
        (
            [root, ab, b],
            0.5 * chance(root, ab, 1.0) * chance(ab, 1, 1.0) * chance(ab, b, 1.0) * chance(root, 0, 2.0),
        )
    })
}

#[test]
fn likelihood_states_and_draws_are_those_of_enumeration_however_doubt_is_written() {
    let total: f64 = joint(0.3, 0.8).map(|(_, chance)| chance).sum();
    for doubt in ["NA", "?", "red/blue", "blue | red", "{red blue}", "red&blue"] {
        let found = with(&format!("A,1,red\nB,2,{doubt}\nC,3,blue\n")).json(&format!("loglik @ {RATES}"));
        assert_near(&found["loglik"], Real::ln(total), 1e-12);
    }
    let states = with("A,1,red\nC,3,blue\n").json(&format!("states @ {RATES} --joint-draws 4000"));
    assert_eq!(states["states"], serde_json::json!(["blue", "red"]));
    let nodes = [0, 1, 3].map(|node| &states["nodes"][node]);
    for (place, node) in nodes.iter().enumerate() {
        assert_near(
            &node["mean"][1],
            joint(0.3, 0.8).filter(|(own, _)| own[place] == 1).map(|(_, chance)| chance / total).sum(),
            1e-12,
        );
    }
    for (own, chance) in joint(0.3, 0.8) {
        let count = (0..4000)
            .filter(|&draw| (0..3).all(|place| nodes[place]["draws"][draw] == ["blue", "red"][own[place]]))
            .count();
        assert!(
            (count as f64 - 4000.0 * chance / total).abs() < 4.0 * (4000.0 * chance / total).sqrt(),
            "{own:?}: {count}"
        );
    }
}

#[test]
fn the_posterior_and_the_evidence_are_those_of_quadrature() {
    let (desk, job) = (with("A,1,red\nC,3,blue\n"), "@ --model mk --rates equal --prior q=exponential(1)");
    let mass = |of: fn(f64) -> f64| -> f64 {
        let rates = (0..3000).map(|place| 0.005 + 0.01 * f64::from(place));
        rates.map(|q| 0.01 * of(q) * Real::exp(-q) * joint(q, q).map(|(_, chance)| chance).sum::<f64>()).sum()
    };
    let found = desk.json(&format!("sample {job}"))["parameters"]["q"].take();
    assert_near(&found["mean"], mass(|q| q) / mass(|_| 1.0), 4.0 * number(&found["mcse"]));
    let found = desk.json(&format!("compare {job}"))["models"][0].take();
    assert_near(&found["log_evidence"], Real::ln(mass(|_| 1.0)), 4.0 * number(&found["log_evidence_error"]));
}

#[test]
fn simulated_rates_are_recovered_and_their_model_is_chosen() {
    let desk = desk!();
    desk.text(
        "simulate --tips 1500 --model mk --rates all --states b,a --fix q[a,b]=0.1 --fix q[2,1]=0.5 --out .",
        0,
    );
    let fitted = desk.json("fit @ --model mk --rates all");
    for (name, truth) in [("q[1,2]", 0.1), ("q[2,1]", 0.5)] {
        let [lower, upper] = ["lower", "upper"].map(|end| number(&fitted["parameters"][name][end]));
        assert!(lower < truth && truth < upper && upper < 2.0 * lower, "{fitted}");
    }
    let compared = desk.json("compare @ --model mk --no-evidence");
    assert_eq!(compared["models"][0]["model"], "mk (all)");
    // With two states, symmetric rates are no third model.
    assert_eq!(compared["models"].as_array().unwrap().len(), 2);
}

#[test]
fn states_that_are_numbers_go_by_their_names() {
    let (desk, job) = (with("A,1,1\nC,3,0\n"), "@ --columns colour --model mk --rates all");
    let total = Real::ln(joint(0.3, 0.8).map(|(_, chance)| chance).sum::<f64>());
    for rates in ["--fix q[0,1]=0.3 --fix q[1,0]=0.8", "--fix q[1,2]=0.3 --fix q[2,1]=0.8"] {
        assert_near(&desk.json(&format!("loglik {job} {rates}"))["loglik"], total, 1e-12);
    }
    let fixed = desk.json(&format!(
        "fit {job} --states 0,1,2 --fix q=0 --fix q[0,1]=0.3 --fix q[1,0]=0.8 --fix q[2,1]=5"
    ))["fixed"]
        .take();
    assert!(fixed["q[2,1]"] == 5.0 && fixed["q[1,0]"] == 0.8, "{fixed}");
    desk.refuses(&format!("fit {job} --states 0,1,2 --fix q[3,1]=0"), &["only a place"]);
}

#[test]
fn the_default_prior_gives_the_same_total_however_many_rates_share_it() {
    let desk = desk!();
    let mean_rate = |options: &str| {
        let result = desk.json(&format!("sample @anole --columns ecomorph --model mk {options}"));
        let rates = result["parameters"].as_object().unwrap();
        rates.values().map(|rate| number(&rate["mean"])).sum::<f64>() / rates.len() as f64
    };
    for (options, tolerance) in [("--prior-only --ess 4000", 0.08), ("--ess 400", 0.25)] {
        let ratio = mean_rate(&format!("--rates symmetric {options}")) / mean_rate(options);
        assert!((ratio - 1.0).abs() < tolerance, "{options}: {ratio}");
    }
    // A mean that is uniform up to 2, shared at random by two rates: each has the variance 7/9.
    let job = "sample @ --model mk --rates all --prior mean(q)=uniform(0,2) --prior-only --ess 4000";
    assert_near(
        &with("A,1,red\nC,3,blue\n").json(job)["parameters"]["q[1,2]"]["sd"],
        (7.0_f64 / 9.0).sqrt(),
        0.04,
    );
    desk.refuses("sample @anole --columns SVL --prior mean(sigma2)=exponential(1)", &["mean(q)"]);
}

#[test]
fn what_is_in_doubt_is_refused() {
    for (rows, options, words) in [
        ("A,1,red\nB,2,red/bleu\nC,3,blue\n", "", &["line 3", "bleu", "Did you mean"][..]),
        ("A,1,red\nB,2,blue\nA,3,blue\n", "", &["line 4", "another state"]),
        ("A,1,red\nB,2,red\n", "", &["has 1", "--states"]),
        ("A,1,red\nB,2,blue\n", "--fix q[1,2]=1", &["--rates"]),
        ("A,1,red\nB,2,blue\n", "--rates symmetric --fix q=[[0,1],[2,0]]", &["not symmetric"]),
        ("A,1,0\nB,2,1\n", "--columns colour --rates all --fix q[0,3]=1", &["no state", "from 1"]),
        ("A,1,0\nB,2,1\n", "", &["one column", "--columns"]),
    ] {
        with(rows).refuses(&format!("sample @ --model mk {options}"), words);
    }
    let desk = with("A,1,red\nB,2,blue\n");
    desk.refuses("loglik @ --model mk --fix q=0", &["no density"]);
    desk.write("tree.nwk", "((A:0,B:0):1,C:1);")
        .refuses("sample @ --model mk", &["\"A\"", "\"B\"", "distance 0"]);
}
