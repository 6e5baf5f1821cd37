//! Files that are fitted apart, and tracks that are smoothed together.

use rootward_tests::{assert_near, desk, number};

const CURVE: &str = "--fix gamma=1 --fix alpha=0.6 --fix noise=0.1";

#[test]
fn untied_files_have_the_estimates_of_each_alone() {
    let desk = desk!();
    for seed in 1..=3 {
        desk.text(
            &format!("simulate --frames 12 --track-count 30 --exposure 0 {CURVE} --seed {seed} --out {seed}"),
            0,
        );
    }
    let options = "--exposure 0 --noise isotropic --velocity --frame-time 0.1";
    let all = desk
        .json(&format!("fit --tracks 1/tracks.csv 2/tracks.csv 3/tracks.csv {options} --fix alpha[2]=0.5"));
    for (file, fixed) in [(1, ""), (2, "--fix alpha=0.5"), (3, "")] {
        let alone = desk.json(&format!("fit --tracks {file}/tracks.csv {options} {fixed}"));
        for (kind, name, among_all) in [
            ("parameters", "gamma", format!("gamma[{file}]")),
            ("parameters", "velocity[2]", format!("velocity[{file},2]")),
            ("derived", "physical_gamma", format!("physical_gamma[{file}]")),
        ] {
            for end in ["estimate", "lower", "upper"] {
                let expected = number(&alone[kind][name][end]);
                assert_near(&all[kind][&among_all][end], expected, 1e-3 * (0.1 + expected.abs()));
            }
        }
    }
}

/// The two models take different routes, and so do tracks with few gaps and with many.
#[test]
fn brownian_states_are_those_of_a_power_law_with_the_exponent_one() {
    let desk = desk!();
    for (folder, frames, missing) in [("few", 40, 0.15), ("many", 40, 0.85), ("short", 3, 0.4)] {
        desk.text(&format!("simulate --frames {frames} --track-count 6 --missing {missing} --exposure 0 {CURVE} --out {folder}"), 0);
    }
    for noise in ["--noise isotropic --fix noise=0.3", "--fix noise=0.01"] {
        let files = "--tracks few/tracks.csv many/tracks.csv short/tracks.csv --exposure 0.8";
        let [brownian, general] = ["--model brownian", "--fix alpha=1"].map(|model| {
            desk.json(&format!("states {files} {model} {noise} --fix gamma=2 --velocity --fix velocity=0.4"))
        });
        let nodes = general["nodes"].as_array().unwrap();
        assert!(nodes.len() > 300);
        for (index, node) in nodes.iter().enumerate() {
            for (moment, axis) in [("mean", 0), ("mean", 1), ("variance", 0), ("variance", 1)] {
                assert_near(&brownian["nodes"][index][moment][axis], number(&node[moment][axis]), 1e-9);
            }
        }
    }
}
