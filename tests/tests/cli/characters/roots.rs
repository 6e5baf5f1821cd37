//! The chances of the states at the root.

use rootward_core::math::Real;
use rootward_tests::{assert_near, desk};

use super::{RATES, joint, with};

#[test]
fn likelihood_states_and_maps_weigh_the_root_as_asked() {
    let desk = with("A,1,red\nC,3,blue\n");
    let given = [0, 1]
        .map(|root| 2.0 * joint(0.3, 0.8).filter(|(own, _)| own[0] == root).map(|own| own.1).sum::<f64>());
    for (root, weights) in [("uniform", [1.0, 1.0]), ("stationary", [0.8, 0.3]), ("fitzjohn", given)] {
        let terms = [0, 1].map(|state| given[state] * weights[state] / (weights[0] + weights[1]));
        let (job, red) = (format!("@ {RATES} --root-states {root}"), terms[1] / (terms[0] + terms[1]));
        assert_near(&desk.json(&format!("loglik {job}"))["loglik"], Real::ln(terms[0] + terms[1]), 1e-12);
        let states = desk.json(&format!("states {job} --maps 4000 --out run --force --no-report"));
        assert_near(&states["nodes"][0]["mean"][1], red, 1e-12);
        // The last piece of the last edge is at the root.
        let maps = desk.read("run/maps.simmap");
        let is_red = |map: &&str| map.rsplit([':', '{']).next().unwrap().starts_with("red");
        assert!((maps.lines().filter(is_red).count() as f64 / 4000.0 - red).abs() < 0.03, "{root}");
    }
}

#[test]
fn a_simulation_begins_in_the_stationary_distribution() {
    let desk = desk!();
    for seed in 1..=12 {
        let job = "--model mk --states a,b --rates all --fix q=[[0,1e-9],[0,0]] --root-states stationary";
        desk.text(&format!("simulate --tips 2 {job} --seed {seed} --out . --force"), 0);
        assert!(desk.read("traits.csv").lines().skip(1).all(|row| row.ends_with(",b")), "{seed}");
    }
}

#[test]
fn the_filter_begins_in_the_stationary_distribution_and_refuses_to_look_ahead() {
    let desk = desk!();
    let job = format!("--series series.csv --time time --states blue,red {RATES} --root-states");
    // The data begin in red, which has the stationary chance 0.3 / 1.1.
    desk.write("series.csv", "time,colour\n0,red\n");
    let first = desk.json(&format!("filter {job} stationary"));
    assert_near(&first["log_predictive"], Real::ln(0.3 / 1.1), 1e-12);
    desk.refuses(&format!("filter {job} fitzjohn"), &["later readings", "--root-states stationary"]);
}

#[test]
fn a_root_that_has_no_meaning_is_refused() {
    let desk = with("A,1,red\nC,3,blue\n");
    let apart = "--states blue,green,red --fix q[1,2]=0 --fix q[2,1]=0 --fix q[2,3]=0 --fix q[3,2]=0";
    desk.refuses(
        &format!("fit @ --model mk --rates all --root-states stationary {apart}"),
        &["no single stationary"],
    );
    desk.refuses("fit @ --columns size --root-states fitzjohn", &["--model mk"]);
}
