//! Particles that switch between populations.

use rootward_tests::{Desk, assert_near, desk, number};
use serde_json::Value;

use super::assert_covers;

const VALUES: &str = "--fix gamma=[0.02,1] --fix switch=[0.08,0.12] --fix noise=0.03";
const JOB: &str = "--tracks simulated/tracks.csv --exposure 1 --switching --noise isotropic";

fn simulate(desk: &Desk, tracks: usize) {
    desk.text(
        &format!(
            "simulate --switching --frames 20 --track-count {tracks} --exposure 1 --missing 0.1 {VALUES}"
        ),
        0,
    );
}

#[test]
fn a_fit_recovers_rates_and_dwell_times_in_seconds() {
    let desk = desk!();
    simulate(&desk, 300);
    let fit = desk.json(&format!("fit {JOB} --frame-time 0.01 --pixel-size 0.1"));
    assert_covers(&fit["parameters"]["noise"], 0.03);
    let truths = [
        ("D[2]", 0.5),
        ("rate[1,2]", 8.0),
        ("rate[2,1]", 12.0),
        ("dwell_time[1]", 0.125),
        ("fraction[1]", 0.6),
    ];
    truths.into_iter().for_each(|(name, truth)| assert_covers(&fit["derived"][name], truth));
    assert_eq!([&fit["units"]["rate[1,2]"], &fit["units"]["dwell_time[2]"]], ["1/s", "s"]);
    assert_eq!(fit["msd_check"]["misfits"], false);
}

#[test]
fn the_error_of_a_short_history_is_measured() {
    let desk = desk!();
    simulate(&desk, 300);
    let [short, long] = [1, 3].map(|history| desk.json(&format!("fit {JOB} --history {history}")));
    let moved = |(name, own): (&String, &Value)| {
        let error = (number(&own["upper"]) - number(&own["lower"])) / 3.92;
        (number(&own["estimate"]) - number(&long["parameters"][name]["estimate"])).abs() / error
    };
    let most = short["parameters"].as_object().unwrap().iter().map(moved).fold(0.0, f64::max);
    let shift = number(&short["approximation"]["shift"]);
    assert!((0.9 * most..2.5 * most).contains(&shift), "{shift} for {most}");
    assert_near(
        &short["approximation"]["loglik_error"],
        number(&long["loglik"]) - number(&short["loglik"]),
        shift * shift,
    );
    assert_eq!(desk.json(&format!("loglik {JOB} {VALUES}"))["approximation"]["is_too_coarse"], false);
    assert!(desk.text(&format!("fit {JOB} {VALUES} --history 1"), 0).contains("raise the history"));
}

#[test]
fn the_chances_of_states_are_calibrated() {
    let desk = desk!();
    simulate(&desk, 300);
    let states = desk.json(&format!("states {JOB} {VALUES}"));
    let nodes = states["nodes"].as_array().unwrap().iter();
    let chances = std::collections::HashMap::<_, _>::from_iter(
        nodes.map(|node| (node["name"].as_str().unwrap(), number(&node["mean"][1]))),
    );
    // In each third of the chances: the frames, and how many more were fast than expected.
    let mut thirds = [[0.0; 2]; 3];
    for row in desk.read("simulated/tracks.csv").lines().skip(1) {
        let cells = Vec::from_iter(row.split(','));
        let chance = chances[&*format!("{}@{}", cells[0], cells[1])];
        let [frames, excess] = &mut thirds[(chance * 2.999) as usize];
        (*frames, *excess) = (*frames + 1.0, *excess + f64::from(cells[4] == "2") - chance);
    }
    assert!(
        thirds[1][0] < 700.0 && thirds.iter().all(|[frames, excess]| excess.abs() < 2.0 * frames.sqrt()),
        "{thirds:?}"
    );
}

#[test]
fn switching_is_advised_and_wins_the_default_comparison() {
    let desk = desk!();
    simulate(&desk, 150);
    let job = "--tracks simulated/tracks.csv --exposure 1 --noise isotropic";
    assert_eq!(desk.json(&format!("fit {job} --model brownian"))["heterogeneity"]["cause"], "switching");
    let models = desk.json(&format!("compare {job} --no-evidence"))["models"].take();
    assert_eq!(
        (models[0]["model"].as_str(), models.as_array().unwrap().len()),
        (Some("brownian x2 switching"), 5)
    );
}

#[test]
fn a_run_is_stored_and_replayed_in_both_precisions() {
    let desk = desk!();
    simulate(&desk, 30);
    let [double, single] =
        ["f64", "f32"].map(|own| desk.json(&format!("sample {JOB} --ess 300 --precision {own} --out {own}")));
    let [rate, other] = [&double, &single].map(|own| &own["parameters"]["switch[1,2]"]);
    assert_near(&other["mean"], number(&rate["mean"]), 0.4 * number(&rate["sd"]));
    assert_eq!(desk.json("replay f32")["digest"], single["digest"]);
}

#[test]
fn what_cannot_switch_is_refused() {
    let desk = desk!();
    simulate(&desk, 3);
    for (options, words) in [
        ("--model powerlaw", ["--switching", "brownian"]),
        ("--populations 5", ["2 to 4", "--populations"]),
        ("--populations 4 --history 5", ["256 sequences", "at most 4"]),
        ("--each-track", ["single track", "--switching"]),
    ] {
        desk.refuses(&format!("fit {JOB} {options}"), &words);
    }
    let three = "--switching --populations 3 --exposure 0 --fix gamma=1 --fix switch=0.6";
    desk.refuses(&format!("simulate --frames 5 {three} --out other"), &["add up to at most 1"]);
}
