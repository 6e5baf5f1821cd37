//! Parameters that differ between parts of a tree, and changes to the whole tree.

mod dense;
mod unknown;

use dense::{LENGTHS, Regime, TREE, log_density};
use rootward_core::math::Real;
use rootward_tests::{Desk, assert_near, desk, number};

const VALUES: [f64; 4] = [0.3, 1.9, -1.2, -0.4];
const TRAITS: &str = "name,x,y,habitat\nA,0.3,1,dry\nB,1.9,NA,wet\nC,-1.2,0.5,dry\nD,-0.4,2,dry\n";
const SIMMAP: &str = "((A:{dry,0.25:wet,0.75},B:{wet,1}):{wet,1},(C:{dry,1.5},D:{dry,0.5}):{dry,0.1:wet,0.2:dry,0.1:wet,0.1});";
const DRY: Regime = Regime { sigma2: 0.5, alpha: 0.3, theta: -1.0 };
const WET: Regime = Regime { sigma2: 2.0, alpha: 1.1, theta: 2.0 };
const RATES: &str = "--fix root=0.2 --fix sigma2[dry]=0.5 --fix sigma2[wet]=2";

fn desk_with(tree: &str) -> Desk {
    let desk = desk!();
    desk.write("tree.nwk", tree).write("traits.csv", TRAITS);
    desk
}

fn simmap(node: usize) -> Vec<(Regime, f64)> {
    match node {
        2 => vec![(WET, 0.75), (DRY, 0.25)],
        4 => vec![(WET, 0.1), (DRY, 0.1), (WET, 0.2), (DRY, 0.1)],
        _ => vec![(if node < 4 { WET } else { DRY }, LENGTHS[node])],
    }
}

#[test]
fn painted_regimes_have_their_dense_density() {
    let desk = desk_with(SIMMAP);
    let check = |options: &str, root: f64, change: fn(Regime) -> Regime| {
        let expected = log_density(VALUES, root, |node| {
            simmap(node).into_iter().map(|(own, length)| (change(own), length)).collect()
        });
        assert_near(
            &desk.json(&format!("loglik @ --columns x --painted {options}"))["loglik"],
            expected,
            1e-10,
        );
    };
    let optima = "--model ou --fix theta[dry]=-1 --fix theta[wet]=2";
    check(RATES, 0.2, |own| Regime { alpha: 0.0, ..own });
    check(&format!("{optima} --fix sigma2=0.7 --fix alpha=0.4"), 2.0, |own| Regime {
        sigma2: 0.7,
        alpha: 0.4,
        ..own
    });
    check(&format!("{optima} {RATES} --vary alpha,theta,sigma2 --fix alpha=[0.3,1.1]"), 0.2, |own| own);
}

#[test]
fn several_traits_with_gaps_add_up_by_either_filter() {
    let desk = desk_with(SIMMAP);
    let loglik =
        |options: &str| number(&desk.json(&format!("loglik @ --painted {RATES} {options}"))["loglik"]);
    let sum = loglik("--columns x") + loglik("--columns y");
    for shape in ["diagonal", "full"] {
        assert!((loglik(&format!("--columns x,y --cov {shape}")) - sum).abs() < 1e-10, "{shape}");
    }
}

#[test]
fn annotations_labels_and_tables_paint_as_simmap_does() {
    let expected = log_density(VALUES, 0.2, |node| {
        vec![(Regime { alpha: 0.0, ..if [1, 3].contains(&node) { WET } else { DRY } }, LENGTHS[node])]
    });
    for (tree, options) in [
        ("((A[&regime=dry]:1,B:1)[&regime=wet,rate={1,2}]:1,(C:1.5,D:0.5):0.5)[&regime=dry];", "--painted"),
        ("((A:1[&&NHX:B=9:h=dry],B:1):1[&&NHX:h=wet],(C:1.5,D:0.5):0.5[&&NHX:h=dry]);", "--painted"),
        (
            "(('A'[&h=\"dry\",c=u]:1,B:1)[&c=v,h=\"wet\"]:1,(C:1.5,D:0.5)[&h=\"dry\"]:0.5);",
            "--painted --regimes h",
        ),
        ("((A:1,B:1)wet:1,(C:1.5,D:0.5):0.5)dry;", "--painted --regimes habitat"),
    ] {
        // A root that has no regime is in one of its own, which no edge has.
        let rest = if tree.ends_with(");") { "--fix sigma2[background]=9" } else { "" };
        assert_near(
            &desk_with(tree).json(&format!("loglik @ --columns x {options} {RATES} {rest}"))["loglik"],
            expected,
            1e-10,
        );
    }
    let desk = desk_with(TREE);
    desk.write("traits.csv", format!("{TRAITS}R,,,dry\nAB,,,wet\nCD,,,dry\n"));
    assert_near(
        &desk.json(&format!("loglik @ --columns x --regimes habitat {RATES}"))["loglik"],
        expected,
        1e-10,
    );
}

#[test]
fn states_under_regimes_are_those_of_the_stretched_tree() {
    let painted = desk_with(SIMMAP).json(&format!("states @ --columns y --painted {RATES}"));
    let stretched = desk_with("((A:1.625,B:2):2,(C:0.75,D:0.25):0.7);")
        .json("states @ --columns y --fix root=0.2 --fix sigma2=1");
    for (node, key) in (0..7).flat_map(|node| ["mean", "variance"].map(|key| (node, key))) {
        assert_near(&painted["nodes"][node][key][0], number(&stretched["nodes"][node][key][0]), 1e-10);
    }
}

#[test]
fn white_kappa_and_delta_are_brownian_motion_on_other_trees() {
    let delta = |depth: f64| 2.0 * (depth / 2.0).power(1.7);
    let depths = [0.0, 1.0, 2.0, 2.0, 0.5, 2.0, 1.0];
    let cases: [(&str, [f64; 7]); 3] = [
        ("white", [0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0]),
        ("kappa --fix kappa=0.4", LENGTHS.map(|length| if length > 0.0 { length.power(0.4) } else { 0.0 })),
        (
            "delta --fix delta=1.7",
            std::array::from_fn(|node| {
                if node == 0 { 0.0 } else { delta(depths[node]) - delta(depths[dense::PARENTS[node]]) }
            }),
        ),
    ];
    for (model, [_, ab, a, b, cd, c, d]) in cases {
        let other = desk_with(&format!("((A:{a},B:{b}):{ab},(C:{c},D:{d}):{cd});"));
        // B has no y, so that two edges make one branch.
        for columns in ["x", "y", "x,y", "x,y --cov diagonal"] {
            let job = format!("@ --columns {columns} --fix root=0.2 --fix sigma2=0.7");
            let [own, expected] = [
                desk_with(TREE).json(&format!("loglik {job} --model {model}")),
                other.json(&format!("loglik {job}")),
            ];
            assert_near(&own["loglik"], number(&expected["loglik"]), 1e-10);
            let [own, expected] = [
                desk_with(TREE).json(&format!("states {job} --model {model}")),
                other.json(&format!("states {job}")),
            ];
            assert_near(&own["nodes"][3]["variance"][0], number(&expected["nodes"][3]["variance"][0]), 1e-10);
        }
    }
}

#[test]
fn fits_test_and_compare_painted_regimes() {
    let desk = desk!();
    desk.text("simulate --tips 150 --regimes habitat --states dry,wet --model ou --fix q=0.2 --fix alpha=2 --fix theta=[0,2] --out .", 0);
    desk.text("states @ --columns habitat --model mk --maps 3 --out maps", 0);
    let data = "--tree maps/maps.simmap --traits traits.csv --columns x --painted";
    let fit = desk.json(&format!("fit {data} --tree-index 1 --model ou"));
    assert_near(&fit["parameters"]["theta[wet]"]["estimate"], 2.0, 0.4);
    let models = desk.json(&format!("compare {data} --tree-index 1 --no-evidence"))["models"].take();
    let loglik = |name: &str| {
        number(&models.as_array().unwrap().iter().find(|own| own["model"] == name).unwrap()["loglik"])
    };
    assert_eq!((&models[0]["model"], models.as_array().unwrap().len()), (&"ou (theta by regime)".into(), 4));
    assert_near(&fit["tests"][0]["statistic"], 2.0 * (loglik("ou (theta by regime)") - loglik("ou")), 1e-3);
    assert_eq!(desk.json(&format!("sample {data} --model ou"))["trees"], 3);
}

#[test]
fn what_cannot_be_done_with_regimes_is_refused() {
    let desk = desk_with("((A:1,B:1):1,(C:1.5,D:0.5):0.5);");
    for (line, words) in [
        ("fit --painted", &["tree.nwk", "not painted", "SIMMAP"][..]),
        ("fit --regimes habitat", &["histories", "sample"]),
        ("compare --shifts sigma2", &["shifts", "sample"]),
        ("sample --regimes habitta", &["habitat"]),
        ("sample --regimes habitat --vary theta", &["theta", "--model ou"]),
        ("sample --regimes habitat --model lambda", &["whole tree"]),
        ("sample --regimes habitat --shifts sigma2", &["not both"]),
        ("sample --regimes habitat --family poisson", &["normal data"]),
        ("sample --shifts theta", &["--model ou"]),
        ("sample --shifts sigma2 --sampler nuts", &["gradient"]),
        ("sample --rates all", &["--regimes"]),
    ] {
        desk.refuses(&format!("{line} @ --columns x"), words);
    }
    desk_with("((A:{a,1},B:1):{b,1},C:{a,2},D:{a,2});")
        .refuses("fit @ --columns x --painted", &["\"B\"", "SIMMAP"]);
}
