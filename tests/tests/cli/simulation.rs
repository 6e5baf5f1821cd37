//! `simulate`, read back by the other verbs.

use rootward_tests::{assert_near, desk, number};

#[test]
fn sampling_recovers_what_was_simulated() {
    let desk = desk!();
    let files = desk.json(
        "simulate --tips 1500 --fix sigma2=[[2,-0.9],[-0.9,1]] --fix noise=0.3 --fix root=[10,-4] --out .",
    );
    assert_eq!(files["files"].as_array().unwrap().len(), 4);
    assert_eq!(desk.json("inspect @")["ultrametric"], true);
    let result = desk.json("sample @ --columns x1,x2 --noise isotropic");
    for (name, parameter) in result["parameters"].as_object().unwrap() {
        assert_near(&parameter["mean"], number(&files["parameters"][name]), 4.0 * number(&parameter["sd"]));
    }
}

#[test]
fn trees_are_balanced_random_or_given() {
    let desk = desk!();
    desk.json("simulate --height 2 --degree 10 --columns a,b --cov isotropic");
    let tree = desk.json("inspect --tree simulated/tree.nwk");
    assert!(tree["tips"] == 100 && tree["total_length"] == 110.0 && tree["polytomies"] == 11);
    assert!(desk.read("simulated/traits.csv").starts_with("species,a,b\nt1,"));

    desk.write("given.nwk", "(('a, b':1,'O''Neil':0):1,c:2);");
    let traits = |seed| {
        desk.json(&format!("simulate --tree given.nwk --seed {seed} --out . --force"));
        desk.read("traits.csv")
    };
    assert_eq!(traits(1), traits(1));
    assert_ne!(traits(1), traits(2));
    assert_eq!(desk.json("inspect @")["traits"]["tips_without_a_row"], 0);
}

#[test]
fn true_states_are_numbered_as_the_written_tree_is_read() {
    let desk = desk!();
    desk.json("simulate --tips 20 --out .");
    let states = desk.json("states @ --fix sigma2=1 --fix root=0");
    for (node, line) in desk.read("states.csv").lines().skip(1).enumerate() {
        let (cells, state): (Vec<_>, _) = (line.split(',').collect(), &states["nodes"][node]);
        assert_eq!(
            (cells[1].parse().ok(), cells[2]),
            (state["parent"].as_u64(), state["name"].as_str().unwrap_or(""))
        );
        assert_near(
            &state["mean"][0],
            cells[3].parse().unwrap(),
            5.0 * number(&state["variance"][0]).sqrt() + 1e-12,
        );
    }
}

#[test]
fn a_very_deep_tree_needs_no_stack() {
    let desk = desk!();
    desk.json("simulate --height 100000 --degree 1 --out .");
    let states = desk.json("states @ --fix sigma2=1 --fix root=0");
    assert_near(&states["nodes"][50_000]["variance"][0], 25_000.0, 1e-4);
}
