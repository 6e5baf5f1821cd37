//! How often the online filter has the posterior that `sample` has.

use rootward_tests::{desk, number};

const SERIES: usize = 100;

/// A model, and the values to simulate it with.
const CASES: [(&str, &str); 7] = [
    ("", "--fix sigma2=0.01 --fix noise=0.09"),
    ("", "--fix sigma2=1 --fix noise=0.01"),
    ("--model trend", "--fix sigma2=0.05 --fix noise=0.5 --fix velocity=0.1"),
    ("--model ou", "--fix sigma2=0.5 --fix alpha=0.2 --fix theta=3 --fix noise=0.1"),
    ("--model ou", "--fix sigma2=0.1 --fix alpha=0.03 --fix theta=-1 --fix noise=0.3"),
    ("--columns x,y", "--fix sigma2=[[1,0.5],[0.5,2]] --fix noise=0.5"),
    ("--model mk --rates all --states a,b", "--fix q=[[0,0.05],[0.2,0]]"),
];

#[test]
#[ignore = "takes minutes"]
fn after_a_thousand_readings_the_filter_agrees_with_sample() {
    let (desk, mut failed) = (desk!(), Vec::new());
    for (model, truth) in CASES {
        // For each precision, each series' greatest distance between the two means, in standard deviations.
        let mut distances = [Vec::new(), Vec::new()];
        for seed in 1..=SERIES {
            desk.text(&format!("simulate --times 1000 {model} {truth} --seed {seed} --out . --force"), 0);
            let parameters = |command: &str| {
                let line = format!("{command} --series series.csv --time time {model} --threads 1 --json");
                let result: serde_json::Value =
                    serde_json::from_slice(&desk.command(&line).output().unwrap().stdout).unwrap();
                result["parameters"].as_object().unwrap().clone()
            };
            let sampled = parameters("sample --ess 4000");
            for (precision, distances) in ["f64", "f32"].into_iter().zip(&mut distances) {
                let filtered = parameters(&format!("filter --precision {precision}"));
                let distance = |(name, own): (&String, &serde_json::Value)| {
                    (number(&filtered[name]["mean"]) - number(&own["mean"])).abs() / number(&own["sd"])
                };
                distances.push(sampled.iter().map(distance).fold(0.0, f64::max));
            }
        }
        // With two parameters `f32` has only the particles that a microcontroller can afford.
        for (mut distances, least) in distances.into_iter().zip([95, 90]) {
            distances.sort_by(f64::total_cmp);
            let near = distances.partition_point(|&own| own <= 0.25);
            println!("{model} {truth}: {near} of {SERIES} within 0.25, median {:.3}", distances[SERIES / 2]);
            failed.extend((100 * near < least * SERIES).then_some((model, truth)));
        }
    }
    assert!(failed.is_empty(), "{failed:?}");
}
