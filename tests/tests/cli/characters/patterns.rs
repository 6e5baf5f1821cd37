//! Ordered rates, two characters and hidden rates, against the same models written out with all rates.

use rootward_core::math::Real;
use rootward_tests::{Desk, assert_near, desk, number};
use serde_json::Value;

/// A tree of five tips, with these `columns` of one word for each.
fn with(columns: &[(&str, &str)]) -> Desk {
    let (desk, mut rows) = (desk!(), ["species", "A", "B", "C", "D", "E"].map(String::from));
    for (name, cells) in columns {
        rows.iter_mut()
            .zip([*name].into_iter().chain(cells.split(' ')))
            .for_each(|(row, cell)| *row += &format!(",{cell}"));
    }
    desk.write("tree.nwk", "((A:1,B:0.5):1,(C:2,(D:0.3,E:1):0.4):0.2);").write("traits.csv", rows.join("\n"));
    desk
}

fn loglik(desk: &Desk, options: &str) -> f64 {
    number(&desk.json(&format!("loglik @ --model mk {options}"))["loglik"])
}

fn names(parameters: &Value) -> String {
    Vec::from_iter(parameters.as_object().unwrap().keys().map(String::as_str)).join(" ")
}

#[test]
fn ordered_rates_join_neighbours_by_number_or_as_the_states_are_given() {
    let desk = with(&[("n", "2 10 9 9 2"), ("w", "low high mid mid low")]);
    // In byte order the numbers are 10, 2, 9, and the words high, low, mid.
    let expected = loglik(&desk, "--columns n --rates all --fix q=[[0,0,0.4],[0,0,0.1],[0.3,0.2,0]]");
    for options in [
        "--columns n --fix q[2,9]=0.1 --fix q[9,2]=0.2 --fix q[9,10]=0.3 --fix q[10,9]=0.4",
        "--columns w --states low,mid,high --fix q=[[0,0,0.4],[0,0,0.1],[0.3,0.2,0]]",
    ] {
        assert_eq!(loglik(&desk, &format!("--rates ordered {options}")), expected);
    }
    let job = "@ --model mk --columns n --rates ordered";
    assert_eq!(desk.json(&format!("fit {job}"))["parameters"].as_object().unwrap().len(), 4);
    desk.refuses(
        &format!("fit {job} --fix q[2,10]=1"),
        &["no jump from \"2\" to \"10\"", "\"2\", \"9\", \"10\""],
    );
    // Neither is nested in the other, so it is no fault that ordered rates fit worse.
    desk.text("simulate --tips 200 --model mk --states a,b,c --fix q=0.1 --out . --force", 0);
    let compared = desk.json("compare @ --model mk --rates equal,ordered --no-evidence")["models"].take();
    assert!(
        number(&compared[0]["loglik"]) > number(&compared[1]["loglik"])
            && compared[1]["model"] == "mk (ordered)"
    );
}

#[test]
fn two_characters_are_one_with_four_states_and_independent_ones_multiply() {
    let desk = with(&[("a", "x y y NA x"), ("b", "u u v v NA"), ("ab", "p r s q/s p/q"), ("c", "k l m k l")]);
    let rates = "--fix q=[[0,0.1,0.2,0],[0.3,0,0,0.4],[0.5,0,0,0.6],[0,0.7,0.8,0]]";
    assert_eq!(
        loglik(&desk, &format!("--columns a,b --rates dependent {rates}")),
        loglik(&desk, &format!("--columns ab --rates all --states p,q,r,s {rates}"))
    );
    let alone = loglik(&desk, "--columns a --rates all --fix q=[[0,0.2],[0.5,0]]")
        + loglik(&desk, "--columns b --rates all --fix q=[[0,0.1],[0.3,0]]");
    let job = "--columns a,b --rates independent";
    let both = loglik(
        &desk,
        &format!("{job} --fix q[1,2]=0.1 --fix q[4,3]=0.3 --fix q[x|u,y|u]=0.2 --fix q[3,1]=0.5"),
    );
    assert!((both - alone).abs() < 1e-12);
    for (options, words) in [
        (&*format!("{job} {rates}"), &["depends on the state of the other"][..]),
        ("--columns a,b --rates dependent --fix q[1,4]=1", &["never jump at once"]),
        ("--columns a,c --rates dependent", &["binary", "\"c\""]),
        ("--columns a --rates dependent", &["two columns"]),
        ("--columns a,b", &["one column", "--rates dependent"]),
        ("--rates dependent --each", &["--each"]),
    ] {
        desk.refuses(&format!("fit @ --model mk {options}"), words);
    }
    desk.refuses("compare @ --model mk --columns a,b --rates all,dependent", &["same columns"]);
}

#[test]
fn dependence_that_was_simulated_is_found() {
    let (desk, job) = (desk!(), "--model mk --columns a,b");
    let rates = "--fix q=0.3 --fix q[1,2]=0.02 --fix q[3,4]=1.5";
    desk.text(
        &format!("simulate --tips 300 {job} --rates dependent --states no,yes,few,many {rates} --out ."),
        0,
    );
    assert!(desk.read("traits.csv").contains(",yes,many\n"));
    let compared = desk.json(&format!("compare @ {job} --no-evidence"))["models"].take();
    assert!(compared[0]["model"] == "mk (dependent)" && compared[0]["parameters"] == 8, "{compared}");
    assert!(compared[1]["model"] == "mk (independent)" && compared[1]["parameters"] == 4, "{compared}");
    let test = desk.json(&format!("fit @ {job} --rates dependent"))["tests"][0].take();
    let gain = number(&compared[0]["loglik"]) - number(&compared[1]["loglik"]);
    assert!(test["name"] == "independent" && test["df"] == 4 && gain > 10.0, "{test}");
    assert_near(&test["statistic"], 2.0 * gain, 1e-4);
    // The tail of χ² with four degrees of freedom.
    assert!((number(&test["p"]) / (Real::exp(-gain) * (1.0 + gain)) - 1.0).abs() < 1e-3, "{test}");
}

#[test]
fn hidden_rates_are_states_that_the_data_do_not_tell_apart() {
    let desk = with(&[("seen", "a b b NA a"), ("all", "p/r q/s q/s NA p/r")]);
    let hidden = "@ --model mk --columns seen --rates all --hidden-rates 2 --fix switch=[[0,0.5],[0.6,0]] \
        --fix q[a,b]=[0.1,3] --fix q[b,a,1]=0.2 --fix q[2,1,2]=4";
    let whole = "@ --model mk --columns all --states p,q,r,s --rates all \
        --fix q=[[0,0.1,0.5,0],[0.2,0,0,0.5],[0.6,0,0,3],[0,0.6,4,0]]";
    for root in ["uniform", "stationary", "fitzjohn"] {
        let both =
            |verb: &str| [hidden, whole].map(|job| desk.json(&format!("{verb} {job} --root-states {root}")));
        let [own, other] = both("loglik");
        assert_eq!(own["loglik"], other["loglik"]);
        let [own, other] = both("states --maps 50");
        assert_eq!(own["states"], serde_json::json!(["a", "b"]));
        let sum = |one: &Value, other: &Value| number(one) + number(other);
        for node in 0..9 {
            let mean = &other["nodes"][node]["mean"];
            assert_near(&own["nodes"][node]["mean"][1], sum(&mean[1], &mean[3]), 1e-12);
        }
        assert_near(&own["dwell"]["a"], sum(&other["dwell"]["p"], &other["dwell"]["r"]), 1e-12);
        assert_near(
            &own["jumps"]["a"]["b"],
            sum(&other["jumps"]["p"]["q"], &other["jumps"]["r"]["s"]),
            1e-12,
        );
    }
    desk.refuses("fit @ --model mk --columns seen --hidden-rates 1,2", &["one model"]);
    desk.refuses(
        "fit @ --model mk --columns seen --hidden-rates 8 --states a,b,c,d,e,f,g,h,i",
        &["limit of 64"],
    );
}

#[test]
fn hidden_classes_are_kept_in_order_unless_something_tells_them_apart() {
    let (desk, job) = (desk!(), "--model mk --hidden-rates 2");
    desk.text(&format!("simulate --tips 400 {job} --fix q=[2,0.03] --fix switch=0.1 --out ."), 0);
    let sampled = desk.json(&format!("sample @ {job} --ess 400"))["parameters"].take();
    assert_eq!(names(&sampled), "q[1] q[2] switch[1,2] switch[2,1]");
    assert!(number(&sampled["q[1]"]["upper"]) < number(&sampled["q[2]"]["lower"]), "{sampled}");
    let fitted = desk.json(&format!("fit @ {job} --fix q[1]=2 --no-intervals"))["parameters"].take();
    assert!(number(&fitted["q[2]"]["estimate"]) < 0.3, "{fitted}");
    let compared = desk.json("compare @ --model mk --rates equal --hidden-rates 1,2 --no-evidence");
    assert_eq!(compared["models"][0]["model"], "mk (equal, 2 hidden rates)");
}

#[test]
fn chains_converge_where_classes_differ_in_a_later_rate_only() {
    let (desk, job) = (desk!(), "--model mk --rates all --hidden-rates 2");
    let rates = "--fix q[1,2]=0.2 --fix q[2,1]=[0.02,2] --fix switch=0.03";
    desk.text(&format!("simulate --tips 1000 {job} {rates} --seed 4 --out ."), 0);
    let sampled = desk.json(&format!("sample @ {job}"))["parameters"].take();
    assert!(
        10.0 * number(&sampled["q[2,1,1]"]["median"]) < number(&sampled["q[2,1,2]"]["median"]),
        "{sampled}"
    );
}

#[test]
fn the_evidence_of_hidden_rates_does_not_depend_on_their_being_relabelled() {
    let desk = desk!();
    desk.text("simulate --tips 30 --model mk --fix q=0.4 --out .", 0);
    // The second prior differs in its spelling only, which is enough to tell the classes apart.
    let [relabelled, free] = ["exponential(1)", "gamma(1,1)"].map(|prior| {
        let priors = format!("--prior q[1]=exponential(1) --prior q[2]={prior} --fix switch=0.1");
        let job = format!("compare @ --model mk --rates equal --hidden-rates 2 {priors}");
        number(&desk.json(&job)["models"][0]["log_evidence"])
    });
    assert!((relabelled - free).abs() < 0.06, "{relabelled} {free}");
}
