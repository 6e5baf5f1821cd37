//! Stochastic maps.

use rootward_core::math::Real;
use rootward_tests::{assert_near, desk, number};
use serde_json::Value;

use super::{RATES, joint, with};

/// The mean numbers of jumps to red and to blue, each less its rate times the time in the state that it leaves,
/// are the derivatives of the log-likelihood by the logarithms of the rates.
#[test]
fn jumps_and_dwell_times_give_the_score_of_the_likelihood() {
    let loglik = |to_red, to_blue| Real::ln(joint(to_red, to_blue).map(|own| own.1).sum::<f64>());
    let (desk, more) = (with("A,1,red\nC,3,blue\n"), 1.000_001);
    for precision in ["f64", "f32"] {
        let found = desk.json(&format!("states @ {RATES} --maps 40000 --precision {precision}"));
        let dwell = ["blue", "red"].map(|state| number(&found["dwell"][state]));
        assert!((dwell[0] + dwell[1] - 5.0).abs() < 1e-5);
        let scores =
            [loglik(0.3 * more, 0.8), loglik(0.3, 0.8 * more)].map(|own| 1e6 * (own - loglik(0.3, 0.8)));
        assert_near(&found["jumps"]["blue"]["red"], scores[0] + 0.3 * dwell[0], 0.02);
        assert_near(&found["jumps"]["red"]["blue"], scores[1] + 0.8 * dwell[1], 0.02);
    }
}

#[test]
fn maps_follow_the_posterior_of_the_rates() {
    // With one rate q, the jumps less q times the tree's length are the score of log q. Under an exponential prior
    // of rate 1, the posterior mean of that is the mean of q, less 1.
    let found = with("A,1,red\nC,3,blue\n")
        .json("states @ --model mk --prior q=exponential(1) --maps 20000 --ess 8000");
    let jumps = number(&found["jumps"]["blue"]["red"]) + number(&found["jumps"]["red"]["blue"]);
    assert!((jumps - (6.0 * number(&found["parameters"]["q"]["mean"]) - 1.0)).abs() < 0.15, "{found}");
    // At the mean rate alone, no map would have so many.
    assert!(number(&found["map_intervals"]["jumps"]["red"]["blue"][1]) > 8.5, "{found}");
}

#[test]
fn the_files_agree_with_each_other_with_the_data_and_on_any_threads() {
    let desk = desk!();
    desk.write("tree.nwk", "(('A a':1,B:1)inner:1,C:2);")
        .write("traits.csv", "species,colour\nA a,\"r:e,d\"\nC,blue\n");
    let job = format!("states @ {RATES} --maps 200 --no-report");
    let found = desk.json(&format!("{job} --threads 1 --out one"));
    assert!(desk.text(&format!("{job} --threads 3 --out run"), 0).contains("jumps from blue to r:e,d"));
    let (maps, table) = (desk.read("run/maps.simmap"), desk.read("run/maps.csv"));
    assert_eq!(maps, desk.read("one/maps.simmap"));
    assert_eq!((maps.lines().count(), table.lines().count()), (200, 201));
    let mut in_blue = 0.0;
    for (map, row) in maps.lines().zip(table.lines().skip(1)) {
        assert!(
            map.starts_with("(('A a':{r_e_d,") && map.contains("}):{") && map.contains(",C:{blue,"),
            "{map}"
        );
        let edges = || map.split('{').skip(1).map(|edge| edge.split_once('}').unwrap().0.split(':'));
        let row: Vec<f64> = row.split(',').map(|cell| cell.parse().unwrap()).collect();
        assert_eq!(edges().map(|edge| edge.count() - 1).sum::<usize>() as f64, row[1] + row[2]);
        let blue = edges().flatten().filter_map(|piece| piece.strip_prefix("blue,")?.parse::<f64>().ok());
        assert!((blue.sum::<f64>() - row[3]).abs() < 1e-12);
        in_blue += row[3] / 200.0;
    }
    assert_near(&found["dwell"]["blue"], in_blue, 1e-12);
    let loglik = |tree: &str| {
        number(&desk.json(&format!("loglik --tree {tree} --traits traits.csv {RATES}"))["loglik"])
    };
    assert!((loglik("run/maps.simmap --tree-index 7") - loglik("tree.nwk")).abs() < 1e-12);
    desk.text("replay run", 0);
}

#[test]
fn maps_are_shared_among_trees_and_a_series_has_paths() {
    let desk = with("A,1,red\nB,2,red\nC,3,blue\n");
    desk.write("tree.nwk", "((A:1,B:1):1,C:2);\n((A:2,C:2):2,B:4);\n");
    let found = desk.json(&format!("states @ {RATES} --maps 5 --out run"));
    assert_eq!(desk.read("run/maps.simmap").lines().filter(|map| map.contains("},B:{red")).count(), 5);
    let length = |found: &Value| number(&found["dwell"]["red"]) + number(&found["dwell"]["blue"]);
    assert!((length(&found) - (3.0 * 5.0 + 2.0 * 10.0) / 5.0).abs() < 1e-12);

    desk.write("series.csv", "time,colour\n10,red\n11,blue\n13,blue\n");
    let found = desk.json(&format!("states --series series.csv --time time {RATES} --maps 1 --out series"));
    let paths = desk.read("series/map_paths.csv");
    let first_jump: f64 = paths.lines().nth(2).unwrap().split(',').nth(1).unwrap().parse().unwrap();
    assert!(paths.starts_with("map,time,state\n1,10.0,red\n") && paths.ends_with("blue\n"), "{paths}");
    assert!(10.0 < first_jump && first_jump < 11.0 && (length(&found) - 3.0).abs() < 1e-12);
}

#[test]
fn maps_that_cannot_be_had_are_refused() {
    let desk = with("A,1,red\nB,2,red\nC,3,blue\n");
    desk.refuses("states @ --columns size --maps 10", &["--maps", "--model mk"]);
    desk.refuses("states @ --model mk --fix q=1e8 --maps 10", &["limit", "--maps"]);
    desk.refuses("states @ --model mk --fix q=1 --maps 4000000000", &["limit", "--maps"]);
}
