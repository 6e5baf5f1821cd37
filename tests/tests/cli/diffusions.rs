//! Users' formulas, and guiding for the linear models.

use rootward_tests::{Desk, SINE, TUTORIAL, assert_near, desk, number};

use crate::TREE;

const TRAITS: &str =
    "species,x,y,z,x_se,y_se\nA,1,2,0.5,0.1,0.3\nB,0.2,NA,1,0.2,NA\nAB,0.4,1,2,0,0.1\nC,-1,0.5,4,0.1,0.1\n";
const BROWNIAN: &str = "--model sde --drift 0 --diffusion sqrt(sigma2)";

fn small() -> Desk {
    let desk = desk!();
    desk.write("tree.nwk", TREE).write("traits.csv", TRAITS);
    desk.write("series.csv", "time,x\n10,1\n10.5,0.4\n12,NA\n13,2\n13,2.2\n");
    desk
}

#[test]
fn guiding_a_linear_model_gives_its_exact_likelihood() {
    let desk = small();
    let (pair, rate) = ("@ --columns x,y --fix root=[0,1]", "--fix sigma2=[[1,0.5],[0.5,2]]");
    for job in [
        format!("{pair} {rate}"),
        format!(
            "{pair} {rate} --se x_se,y_se --fix noise=[[0.2,0.1],[0.1,0.3]] --predictors z --fix beta=[1,-1]"
        ),
        format!("{pair} {rate} --model lambda --fix lambda=0.4"),
        format!("{pair} {rate} --model eb --fix rate_change=-0.7"),
        format!("{pair} {rate} --model trend --fix velocity=[1,-2]"),
        format!(
            "@ --columns x,y {rate} --model ou --stationary-root --fix alpha=[[1,0.3],[-0.2,2]] --fix theta=1"
        ),
        "--series series.csv --time time --fix sigma2=1 --fix noise=0.1".into(),
    ] {
        let (exact, guided) =
            (desk.json(&format!("loglik {job}")), desk.json(&format!("loglik {job} --method guided")));
        assert_near(&guided["loglik"], number(&exact["loglik"]), 1e-9);
        assert_near(&guided["error"], 0.0, 1e-9);
    }
}

#[test]
fn the_guided_sampler_finds_the_posteriors_that_quadrature_gives() {
    // From the checks of the two data sets, which prune on a grid of states.
    let desk = desk!();
    let linear = desk.json(&format!("sample {TUTORIAL} --method guided --ess 4000"));
    let sine = desk.json(&format!("sample {SINE}"));
    for (found, mean, sd) in [
        (&linear["parameters"]["sigma2"], 0.500_692, 0.050_653),
        (&sine["parameters"]["k"], 0.832_572, 0.358_742),
        (&sine["parameters"]["s"], 0.816_585, 0.157_254),
    ] {
        assert_near(&found["mean"], mean, 4.0 * number(&found["mcse"]));
        assert_near(&found["sd"], sd, 0.12 * sd);
    }
}

#[test]
fn an_estimate_of_the_likelihood_lies_within_its_error_and_each_row_is_as_alone() {
    let desk = desk!();
    let job = format!("loglik {}", SINE.split(" --prior").next().unwrap());
    let rows = desk.write("at.csv", "k,s\n0.8,0.8\n0.3,0.6\n").json(&format!("{job} --at at.csv"));
    // By pruning on a grid of 801 states, in NumPy.
    for (row, expected) in [-29.869_76, -30.461_28].into_iter().enumerate() {
        assert!((1e-4..0.02).contains(&number(&rows["error"][row])), "{rows}");
        assert_near(&rows["loglik"][row], expected, 4.0 * number(&rows["error"][row]));
    }
    assert_eq!(desk.json(&format!("{job} --fix k=0.3 --fix s=0.6 --threads 1"))["loglik"], rows["loglik"][1]);
}

#[test]
fn the_chosen_step_brings_a_stiff_formula_close_to_its_exact_process() {
    let (desk, values) = (small(), "@ --columns x --fix alpha=3 --fix theta=0.5 --fix sigma2=4 --fix root=2");
    let formula = "--model sde --drift alpha*(theta-x) --diffusion sigma2^0.5";
    let (exact, chosen) = (
        number(&desk.json(&format!("loglik {values} --model ou"))["loglik"]),
        desk.json(&format!("loglik {values} {formula}")),
    );
    assert!(
        (number(&desk.json(&format!("loglik {values} {formula} --steps 3"))["loglik"]) - exact).abs() > 0.3
    );
    assert_near(&chosen["loglik"], exact, 0.06);
    let again = desk.json(&format!("loglik {values} {formula} --max-step {}", chosen["steps"]["max_step"]));
    assert_eq!(again["loglik"], chosen["loglik"]);
}

#[test]
fn t_is_the_time_in_the_file_and_a_column_may_be_hidden() {
    let desk = desk!();
    desk.write("series.csv", "time,x,v\n10,1,NA\n12,25,NA\n");
    let job = "loglik --series series.csv --time time --columns x,v --model sde --steps 2 --fix noise=1 --fix root=[1,3]";
    let found = desk.json(&format!("{job} --drift v --drift t-x*0 --diffusion 0 --diffusion 2"));
    // x goes from 1 to 4, and v to 13 with the variance 4. So x ends at 17, with the variance 4 + 1.
    assert_near(&found["loglik"], -1.837_877_066_4 - 0.804_718_956_2 - 0.5 * 64.0 / 5.0, 1e-8);
}

#[test]
fn states_and_evidence_of_a_brownian_formula_are_those_of_bm() {
    let desk = small();
    for values in ["--fix sigma2=0.7 --fix root=0", "--prior sigma2=inv_gamma(4,3)"] {
        let job = format!("states @ --columns y --fix noise=0.2 {values}");
        let (exact, guided) = (
            desk.json(&job),
            desk.json(&format!("{job} {BROWNIAN} --steps 3 --joint-draws 5 --paths --out found --force")),
        );
        for (exact, guided) in
            exact["nodes"].as_array().unwrap().iter().zip(guided["nodes"].as_array().unwrap())
        {
            let variance = number(&exact["variance"][0]);
            assert_near(&guided["mean"][0], number(&exact["mean"][0]), 0.15 * variance.sqrt());
            assert_near(&guided["variance"][0], variance, 0.25 * variance);
        }
        let tip = &guided["nodes"][4];
        assert_eq!((&tip["paths"][4][2], number(&tip["times"][2])), (&tip["draws"][4], 2.0));
        assert_eq!(desk.read("found/paths.csv").lines().count(), 1 + 5 * 4 * 3);
    }
    let compared = desk.json("compare @ --columns x --prior sigma2=inv_gamma(4,3) --model bm,sde --drift 0 --diffusion sqrt(sigma2) --steps 2");
    let [one, other] = [0, 1].map(|row| &compared["models"][row]);
    let error = number(&one["log_evidence_error"]) + number(&other["log_evidence_error"]);
    assert!(error < 0.1, "{compared}");
    assert_near(&one["log_evidence"], number(&other["log_evidence"]), 3.0 * error);
}

#[test]
fn simulated_tips_have_the_moments_of_geometric_brownian_motion() {
    let desk = desk!();
    desk.text("simulate --height 1 --degree 4000 --model sde --drift 0.5*x --diffusion 0.4*x --fix root=2 --steps 100 --out .", 0);
    let logs: Vec<f64> = desk
        .read("traits.csv")
        .lines()
        .skip(1)
        .map(|line| {
            rootward_core::math::Real::ln(line.split_once(',').unwrap().1.parse::<f64>().unwrap() / 2.0)
        })
        .collect();
    let mean = logs.iter().sum::<f64>() / 4000.0;
    assert!((mean - 0.42).abs() < 0.025, "{mean}");
    assert!((logs.iter().map(|log| (log - mean) * (log - mean)).sum::<f64>() / 4000.0 - 0.16).abs() < 0.015);
}

#[test]
fn a_formula_whose_domain_the_paths_often_leave_is_refused() {
    let desk = desk!();
    let job = "@ --model sde --drift 0.1*cos(x) --diffusion sqrt(c*x) --fix noise=0.001";
    desk.write("tree.nwk", "((A:1,B:1):1);").write("traits.csv", "species,x\nA,0.02\nB,0.5\n");
    for verb in [
        "loglik --fix c=1",
        "states --fix c=1 --steps 4",
        "sample --prior c=lognormal(0,0.5)",
        "compare --fix c=1",
    ] {
        desk.refuses(&format!("{verb} {job} --fix root=0.3"), &["% of the paths", "--diffusion 'sqrt(c*x)'"]);
    }
    desk.refuses(&format!("loglik {job} --fix c=1 --fix root=-1 --steps 4"), &["100% of the paths"]);
    desk.refuses(
        "simulate --tips 50 --model sde --drift 0 --diffusion sqrt(x) --fix root=0.1",
        &["domain", "'sqrt(x)'"],
    );

    // Far from 0 the same formula loses nothing.
    desk.write("traits.csv", "species,x\nA,52\nB,47\n");
    let guarded =
        desk.json(&format!("loglik {} --fix c=1 --fix root=50 --steps 4", job.replace("c*x", "max(c*x,0)")));
    assert_eq!(desk.json(&format!("loglik {job} --fix c=1 --fix root=50 --steps 4")), guarded);
    desk.json(&format!("sample {job} --prior c=lognormal(0,0.5) --fix root=50 --steps 4"));
}

#[test]
fn an_estimate_holds_where_no_normal_auxiliary_does() {
    let desk = desk!();
    // Paths stick where they cross 0, which no normal auxiliary foresees.
    desk.write("tree.nwk", "(((A:1,B:1):1,(C:1,D:1):1):1,(E:2,F:2):1);");
    desk.write("traits.csv", "species,p\nA,0\nB,0\nC,0\nD,0.12\nE,0.7\nF,0\n");
    let job = "loglik @ --model sde --drift 0 --diffusion sqrt(max(0.2*p*(1-p),0)) --fix root=0.3 --fix noise=0.001 --steps 4";
    for seed in 1..4 {
        let found = desk.json(&format!("{job} --seed {seed}"));
        // By pruning on a grid of 4,000 cells, in NumPy.
        assert_near(&found["loglik"], 3.7497, 4.0 * number(&found["error"]));
    }
}

#[test]
fn a_logged_column_is_said_to_be_the_logarithm_in_formulas() {
    let desk = desk!();
    desk.write("series.csv", "day,P\n1,4\n2,9\n3,7\n");
    let job = "loglik --series series.csv --time day --log P --model sde --drift -P --diffusion 1 --fix noise=0.1 --steps 2";
    rootward_tests::fails(&mut desk.command(job), 0, &["In the formulas, \"P\" is the logarithm"]);
}

#[test]
fn mistakes_are_named_with_their_place() {
    let desk = small();
    for (options, words) in [
        ("--drift -k*sin(x --diffusion 1", &["--drift", "column 9", "closing bracket", "^"][..]),
        ("--drift 2x --diffusion 1", &["column 2", "operator"]),
        ("--drift 1 --diffusion x+*2", &["--diffusion", "column 3", "missing"]),
        ("--drift sine(x) --diffusion 1", &["no function", "Did you mean sin"]),
        ("--drift min(x) --diffusion 1", &["two arguments"]),
        ("--drift -k*x --diffusion 1", &["parameter k", "no prior", "column 2"]),
        ("--drift -X --diffusion 1", &["Did you mean the column"]),
        ("--drift 1e999 --diffusion 1", &["finite"]),
        ("--drift 0 --diffusion noise", &["another name"]),
        ("--drift 0", &["--diffusion once for each"]),
        ("--drift 1 --diffusion 0", &["no density", "--noise"]),
        ("--drift 0 --diffusion 1 --method exact", &["--method exact"]),
        ("--drift 0 --diffusion 1 --steps 4000000000", &["limit"]),
    ] {
        desk.refuses(&format!("sample @ --columns x --model sde {options}"), words);
    }
    desk.refuses("sample @ --columns x --drift 0", &["--model sde"]);
}

#[test]
fn paths_between_exact_values_are_bridges() {
    let desk = small();
    desk.write("series.csv", "time,x\n0,0\n1,2\n");
    let job = "states --series series.csv --time time --model sde --drift 0 --diffusion 1 --noise none";
    let node = &desk.json(&format!("{job} --joint-draws 400 --paths"))["nodes"][1];
    let middle = node["times"].as_array().unwrap().len() / 2 - 1;
    let values = node["paths"].as_array().unwrap().iter().map(|path| number(&path[middle][0]) - 1.0);
    assert_near(&node["times"][middle], 0.5, 0.01);
    assert_near(&(values.map(|own| own * own).sum::<f64>() / 400.0).into(), 0.25, 0.07);
}
