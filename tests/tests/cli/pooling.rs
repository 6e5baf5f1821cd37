//! Files of several trees.

use rootward_tests::{assert_near, desk, json_of, number};
use serde_json::Value;

const TABLE: &str = "name,x,kind\nA,1,p\nB,2.5,p\nC,-0.5,q\nD,0.3,q\n";
/// The last two have the clade of C and D. The first is far shorter, and has that of A and C.
const TREES: &str =
    "(((A:0.1,C:0.1):0.1,B:0.2):0.1,D:0.3);\n((A:1,B:1):1,(C:1.5,D:1.5):0.5);\n((D:1,C:1):2,(B:2,A:2):1);\n";

#[test]
fn the_posterior_is_the_equal_mixture_of_those_of_the_trees() {
    let desk = desk!();
    desk.write("tree.nwk", TREES).write("traits.csv", TABLE);
    let model = "@ --columns x --fix root=0";
    // With n values whose quadratic form is q, the prior inv_gamma(5,2) becomes inv_gamma(5 + n/2, 2 + q/2).
    let loglik = |tree: usize, rate: f64| {
        number(&desk.json(&format!("loglik {model} --fix sigma2={rate} --tree-index {tree}"))["loglik"])
    };
    let means = [1, 2, 3].map(|tree| {
        (2.0 + 2.0 * (loglik(tree, 2.0) - loglik(tree, 1.0) + 2.0 * std::f64::consts::LN_2)) / 6.0
    });
    assert!(means[0] > 4.0 * means[1]);
    for (skip, means) in
        [("", &means[..]), ("--skip-trees 34%", &means[1..]), ("--skip-trees 2", &means[2..])]
    {
        let line = format!("sample {model} --prior sigma2=inv_gamma(5,2) --ess 10000 {skip}");
        let (result, mean) = (desk.json(&line), means.iter().sum::<f64>() / means.len() as f64);
        let variance =
            means.iter().map(|own| own * own * 1.2).sum::<f64>() / means.len() as f64 - mean * mean;
        assert_near(&result["parameters"]["sigma2"]["mean"], mean, 0.015 * mean);
        assert_near(&result["parameters"]["sigma2"]["sd"], variance.sqrt(), 0.06 * variance.sqrt());
        assert_eq!(result["trees"], means.len());
        assert_eq!(desk.json(&format!("{line} --threads 1")), result);
    }
    // All trees have the default priors of the one that is shown.
    assert_eq!(
        desk.json("sample @ --columns x")["priors"],
        desk.json("sample @ --columns x --tree-index 2")["priors"]
    );
    assert_eq!(json_of(&mut desk.command("sample @ --columns x --draws 20 --out run"), 3)["draws"], 60);
    assert_eq!(desk.read("run/draws.csv").lines().count(), 1 + 4 * 60);
}

#[test]
fn a_state_is_averaged_over_the_trees_that_have_its_clade() {
    let desk = desk!();
    desk.write("tree.nwk", TREES).write("traits.csv", TABLE);
    for model in ["--columns x --fix sigma2=1 --fix root=0", "--columns kind --model mk --fix q=0.4"] {
        let nodes = |option: &str| desk.json(&format!("states @ {model} {option}"))["nodes"].take();
        let (pooled, [first, second, third]) =
            (nodes(""), [1, 2, 3].map(|tree| nodes(&format!("--tree-index {tree}"))));
        let expect = |node: usize, parts: &[&Value]| {
            let mean_of = |of: &dyn Fn(f64, f64) -> f64| {
                parts
                    .iter()
                    .map(|part| of(number(&part["mean"][0]), number(&part["variance"][0])))
                    .sum::<f64>()
                    / parts.len() as f64
            };
            let mean = mean_of(&|mean, _| mean);
            assert_near(&pooled[node]["mean"][0], mean, 1e-12);
            assert_near(
                &pooled[node]["variance"][0],
                mean_of(&|own, variance| variance + own * own) - mean * mean,
                1e-12,
            );
            assert_near(&pooled[node]["support"], parts.len() as f64 / 3.0, 1e-12);
        };
        expect(0, &[&first[0], &second[0], &third[0]]);
        expect(1, &[&second[1], &third[4]]);
        expect(4, &[&second[4], &third[1]]);
        assert_eq!(pooled[2]["name"], "A");
    }
}

#[test]
fn no_verb_takes_the_first_tree_in_silence() {
    let desk = desk!();
    desk.write("tree.nwk", TREES).write("traits.csv", TABLE);
    for line in ["loglik @ --fix sigma2=1 --fix root=0", "simulate --tree tree.nwk"] {
        desk.refuses(line, &["3 trees", "--tree-index"]);
    }
    desk.refuses("sample @ --save-job job.bin", &["one tree", "--tree-index"]);
    desk.refuses("states @ --joint-draws 2 --json", &["one tree", "--tree-index"]);
    desk.refuses("sample @ --skip-trees 3", &["none of the 3 trees"]);
    let with = |tree: &str| desk.write("tree.nwk", format!("{TREES}{tree}"));
    with("(A:1,B:1,C:1);").refuses("sample @", &["tree 4 lacks the tip \"D\""]);
    with("(A:1,B:1,C:1,E:1);").refuses("sample @", &["tree 4 has a new tip \"E\""]);
    for line in ["sample @", "fit @", "compare @ --model bm --no-evidence"] {
        with("((A:0,B:0):1,C:1,D:1);").refuses(line, &["on tree 4", "distance 0"]);
    }
}
