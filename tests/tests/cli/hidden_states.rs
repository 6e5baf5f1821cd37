//! Formulas with bounds, hidden coordinates, known inputs and several wells.

use rootward_core::math::Real;
use rootward_tests::{EPIDEMIC, assert_near, checkout, desk, fails, number};
use serde_json::Value;

use crate::quadrature::{Chain, Edge, TREE, normal};

#[track_caller]
fn assert_estimates(found: &Value, expected: f64) {
    assert!(number(&found["error"]) < 0.05, "{found}");
    assert_near(&found["loglik"], expected, 4.0 * number(&found["error"]) + 0.01);
}

#[test]
fn paths_that_stick_or_turn_at_a_bound_have_the_likelihood_of_quadrature() {
    const VALUES: [f64; 4] = [0.0, 0.02, 0.6, 1.0];
    let desk = desk!();
    desk.write("tree.nwk", TREE).write("traits.csv", "species,p,q\nA,0,0\nB,0.02,0\nC,0.6,0\nD,1,0\n");
    let job = "loglik @ --model sde --steps 4 --fix noise=0.0025 --drift 0.2*(0.5-p)";
    type Noise = fn(f64) -> f64;
    let cases: [(_, _, _, Noise); 3] = [
        ("absorb", Edge::Absorbed, "sqrt(0.4*p*(1-p))", |p| (0.4 * p * (1.0 - p)).sqrt()),
        ("absorb", Edge::Absorbed, "0.4", |_| 0.4),
        ("reflect", Edge::Mirrored, "0.3+0.2*p", |p| 0.3 + 0.2 * p),
    ];
    for (rule, edge, diffusion, noise) in cases {
        let chain = Chain {
            range: [0.0, 1.0],
            cells: 500,
            edge,
            steps: 4,
            equation: &|p| (0.2 * (0.5 - p), noise(p)),
        };
        let expected = chain.log_likelihood(0.3, &|tip, state| normal(VALUES[tip] - state, 0.0025));
        let line = format!("{job} --diffusion {diffusion} --bounds p={rule}(0,1)");
        assert_estimates(&desk.json(&format!("{line} --columns p --fix root=0.3")), expected);
        // Beside a second coordinate, steps are clamped or mirrored after they are guided.
        if diffusion != cases[0].2 {
            let both = desk.json(&format!("{line} --columns p,q --drift 0 --diffusion 0 --fix root=[0.3,0]"));
            assert_estimates(&both, expected + 4.0 * Real::ln(normal(0.0, 0.0025)));
        }
    }
    // A hidden coordinate may be absorbed in a step that ends at an exact value of another.
    let hidden = "loglik @ --model sde --columns q --hidden h --steps 1 --drift 0 --drift -1 --diffusion 1 --diffusion 1 --fix root=[0,0.3]";
    assert_estimates(
        &desk.json(&format!("{hidden} --bounds h=absorb(0,1)")),
        number(&desk.json(hidden)["loglik"]),
    );
    desk.refuses(
        &format!("{job} --columns p --diffusion 1 --fix root=0.3 --bounds x=absorb(0,1)"),
        &["no coordinate"],
    );
    desk.refuses(
        &format!("{job} --columns p --diffusion 1 --fix root=0.3 --bounds p=stop(0,1)"),
        &["absorb(LOWER,UPPER)"],
    );
}

#[test]
fn hidden_coordinates_with_shared_noise_and_inputs_have_the_exact_likelihood() {
    let desk = desk!();
    // u holds from its row on, so its integral is the column `pushed`.
    desk.write("s.csv", "t,a,b,u,pushed\n0,0.1,1,1,0\n1,1.4,0.7,-2,1\n1.5,NA,0.2,0,0\n3,0.3,2,5,0\n");
    let exact = "--series s.csv --time t --columns a,b --fix sigma2=[[1.25,0.5],[0.5,2]] --fix root=[0,1] --fix noise=0.25 \
                 --predictors pushed --fix beta=[0.7,0]";
    let written = "--series s.csv --time t --model sde --hidden x,y --drift 0.7*u --drift 0 --diffusion [1,0.5,0] --diffusion [0,1,1] \
                   --observe a=normal(x,0.5) --observe b=normal(y,0.5) --fix root=[0,1] --steps 2";
    let expected = number(&desk.json(&format!("loglik {exact}"))["loglik"]);
    assert_estimates(&desk.json(&format!("loglik {written}")), expected);
    let rows = desk.text(&format!("filter {written}"), 0);
    let sum: f64 =
        rows.lines().skip(1).map(|row| row.rsplit(',').nth(1).unwrap().parse::<f64>().unwrap()).sum();
    assert!((sum - expected).abs() < 1e-3, "{sum} {expected}");
}

#[test]
fn a_hidden_coordinate_needs_a_root_of_its_own_and_an_exact_first_value_does_not() {
    let desk = desk!();
    desk.write("s.csv", "t,x\n0,1\n1,2.5\n");
    let job = "--series s.csv --time t --model sde --hidden v --drift v --drift 0 --diffusion 2 --diffusion 1 --noise none --steps 1";
    desk.refuses(&format!("loglik {job}"), &["\"v\" is never observed", "root[2]=normal(0,1)"]);
    assert_near(
        &desk.json(&format!("loglik {job} --fix root[2]=0.5"))["loglik"],
        Real::ln(normal(1.0, 4.0)),
        1e-9,
    );
    let found = &desk.json(&format!("sample {job} --prior root[2]=normal(0,2)"))["parameters"]["root[2]"];
    assert_near(&found["mean"], 0.75, 4.0 * number(&found["mcse"]));
    // A root that only repeats the first value counts once.
    fails(&mut desk.command(&format!("loglik {job} --fix root=[1,0.5]")), 0, &["counts once"]);
    assert_near(
        &desk.json(&format!("loglik {job} --fix root=[1,0.5]"))["loglik"],
        Real::ln(normal(1.0, 4.0)),
        1e-9,
    );
}

#[test]
fn paths_cross_between_wells() {
    let (desk, well) = (desk!(), "--model sde --drift a*x*(1-x^2) --diffusion 1 --steps 16");
    desk.text(
        &format!("simulate --times 40 {well} --fix a=2.5 --fix noise=0.04 --fix root=1 --seed 3 --out ."),
        0,
    );
    let values = Vec::from_iter(
        desk.read("series.csv")
            .lines()
            .skip(1)
            .map(|row| row.split(',').nth(1).unwrap().parse::<f64>().unwrap()),
    );
    assert!(values.windows(2).filter(|pair| pair[0] * pair[1] < 0.0).count() > 3);
    let log_likelihood = |a: f64| {
        let chain = Chain {
            range: [-2.5, 2.5],
            cells: 50,
            edge: Edge::Lost,
            steps: 16,
            equation: &|x| (a * x * (1.0 - x * x), 1.0),
        };
        let (states, mut below) = (chain.states(), vec![1.0; 52]);
        for (time, value) in values.iter().enumerate().skip(1).rev() {
            let seen =
                below.iter().zip(&states).map(|(own, state)| own * normal(value - state, 0.04)).collect();
            below = chain.pull_back(seen, 1.0, if time > 1 { &states } else { &[1.0] });
        }
        Real::ln(below[0] * normal(values[0] - 1.0, 0.04))
    };
    let job = format!("--series series.csv --time time {well} --fix noise=0.04 --fix root=1");
    assert_estimates(&desk.json(&format!("loglik {job} --fix a=6")), log_likelihood(6.0));
    let masses = Vec::from_iter(
        (0..20).map(|own| 1.175 + 0.35 * f64::from(own)).map(|a| (a, Real::exp(log_likelihood(a)))),
    );
    let mean =
        masses.iter().map(|(a, mass)| a * mass).sum::<f64>() / masses.iter().map(|own| own.1).sum::<f64>();
    let found = &desk.json(&format!("sample {job} --prior a=uniform(1,8) --ess 400"))["parameters"]["a"];
    assert_near(&found["mean"], mean, 4.0 * number(&found["mcse"]));
}

#[test]
fn the_epidemic_has_one_posterior_from_every_seed_and_like_steps() {
    let desk = desk!();
    desk.copy(&checkout().join("docs/data/influenza"), ".");
    // From 8 bootstrap filters of 200,000 particles.
    assert_estimates(&desk.json(&format!("loglik {EPIDEMIC} --fix b=1.8 --fix g=0.48 --steps 8")), -59.1607);
    let job = format!(
        "sample {EPIDEMIC} --prior b=lognormal(0.5,0.5) --prior g=lognormal(-0.7,0.5) --derive R0=b/g"
    );
    let runs = [1, 2, 3, 4].map(|seed| desk.json(&format!("{job} --seed {seed}")));
    for run in &runs {
        assert_near(&run["derived"]["R0"]["mean"], number(&runs[0]["derived"]["R0"]["mean"]), 0.1);
        assert!(
            (0.49..2.1).contains(&(number(&run["steps"]["total"]) / number(&runs[0]["steps"]["total"]))),
            "{run}"
        );
    }
}

#[test]
fn several_formulas_are_fitted_and_compared() {
    let desk = desk!();
    desk.text("simulate --times 30 --model ou --fix alpha=1 --fix noise=0.1 --out .", 0);
    let data = "--series series.csv --time time --fix root=0 --fix noise=0.1 --prior sigma2=lognormal(0,1)";
    let compared = desk.json(&format!(
        "compare {data} --model sde --drift 0 --drift -0.6*x --diffusion sqrt(sigma2) --steps 1"
    ));
    let exact = desk.json(&format!("compare {data} --model bm"));
    let (brownian, exact) = (&compared["models"][1], &exact["models"][0]);
    assert!(compared["models"][0]["model"].as_str().unwrap().contains("-0.6*x"), "{compared}");
    assert_near(&brownian["aic"], number(&exact["aic"]), 1e-3);
    assert_near(&brownian["log_evidence"], number(&exact["log_evidence"]), 0.1);
}

#[test]
fn exact_data_where_the_noise_vanishes_are_not_called_converged() {
    let desk = desk!();
    // A few steps agree with each other, and are all far from the diffusion.
    desk.write("s.csv", "t,r\n0,0.05\n1,2e-6\n2,0.02\n3,4e-5\n4,0.1\n5,0.03\n");
    let job = "--series s.csv --time t --noise none --model sde --drift 0.04-r --diffusion s*sqrt(abs(r))";
    for verb in ["sample --prior s=lognormal(-1,0.3)", "loglik --fix s=0.4"] {
        fails(&mut desk.command(&format!("{verb} {job}")), 3, &["could not tell", "noise vanishes"]);
    }
}
