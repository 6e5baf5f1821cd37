//! Ends that are open, ends with few tips, and predictors far from 0.

use rootward_tests::{Desk, assert_near, desk, json_of, number};
use serde_json::Value;

/// Its depths are 2.9995 to 3.0004.
const NEARLY_LEVEL: &str =
    "(((A:1.0004,B:1):1,(C:0.5,D:0.4995):1.5):1,((E:1,F:1.0002):0.5,(G:1.2,H:1.2):0.3):1.5);";
const Y: [f64; 8] = [4.2, 3.7, 5.9, 5.1, 2.2, 3.3, 1.3, 2.9];
const X: [f64; 8] = [1.0, 3.0, 2.0, 9.0, 4.0, 11.0, 5.0, 7.0];

fn on(tree: &str, offset: f64) -> Desk {
    let desk = desk!();
    let rows =
        ('A'..='H').zip(Y).zip(X).map(|((name, y), x)| format!("{name},{y},{},{}\n", x + offset, y * x));
    desk.write("tree.nwk", tree).write("traits.csv", format!("name,y,x,z\n{}", rows.collect::<String>()));
    desk
}

fn is_open(found: &Value) -> bool {
    found["lower"].is_null() && found["upper"].is_null()
}

#[test]
fn on_nearly_level_tips_only_the_mean_there_is_told() {
    let desk = on(NEARLY_LEVEL, 0.0);
    for (model, plain, other) in [("trend", "bm", "velocity"), ("ou --prior root=flat", "ou", "theta")] {
        let [fit, plain] =
            [model, plain].map(|model| desk.json(&format!("fit @ --columns y --model {model}")));
        assert!(is_open(&fit["parameters"]["root"]) && is_open(&fit["parameters"][other]), "{fit}");
        assert_near(&fit["parameters"]["root"]["estimate"], 3.6, 0.5);
        assert_near(&fit["loglik"], number(&plain["loglik"]), 1e-6);
    }
    let models = desk.json("compare @ --columns y --no-evidence")["models"].take();
    assert!(models.as_array().unwrap().iter().all(|row| row["model"] != "trend"));
}

#[test]
fn a_root_apart_from_theta_has_ends_where_a_refit_has_fallen_by_the_cut() {
    let desk = desk!();
    let times: String = (0..14).map(|time| format!("{}\n", f64::from(time) / 2.0)).collect();
    desk.write("times.csv", format!("t\n{times}"));
    desk.text("simulate --series times.csv --time t --model ou --fix alpha=1 --fix root=9 --fix theta=2 --fix noise=0.1 --out .", 0);
    let job = "fit --series series.csv --time t --model ou --fix noise=0.1";
    let fit = desk.json(&format!("{job} --prior root=flat"));
    for (name, prior) in [("theta", "--prior root=flat"), ("root", "")] {
        for end in ["lower", "upper"] {
            let held = desk.json(&format!(
                "{job} {prior} --no-intervals --fix {name}={}",
                number(&fit["parameters"][name][end])
            ));
            // 14 values and 2 coefficients: 7 ln(1 + 2.178813² / 12).
            assert_near(&fit["loglik"], number(&held["loglik"]) + 2.333_30, 5e-3);
        }
    }
    // Here the likelihood grows for ever, as a mean runs off to infinity.
    let desk = on(&NEARLY_LEVEL.replace("A:1.0004", "A:0.3").replace("G:1.2", "G:2"), 0.0);
    let fit = json_of(&mut desk.command("fit @ --columns y --model ou --prior root=flat"), 3);
    assert!(is_open(&fit["parameters"]["theta"]), "{fit}");
    desk.refuses("fit @ --columns y --model ou --prior root=flat --reml", &["--reml has no maximum"]);
}

#[test]
fn a_burst_that_may_be_over_at_once_may_have_had_any_rate() {
    let desk = desk!();
    desk.write("tree.nwk", "((A:0.4626,B:0.4626):0.4313,(C:0.012,D:0.012):0.8819);");
    let job = "fit @ --model eb --noise isotropic";
    let fit = desk.write("traits.csv", "name,x\nA,0.3713\nB,1.0086\nC,0.4308\nD,0.4643\n").json(job);
    assert!(number(&fit["loglik"]) - number(&desk.json(&format!("{job} --fix sigma2=1000"))["loglik"]) < 1.0);
    assert!(fit["parameters"]["sigma2"]["upper"].is_null(), "{fit}");
}

#[test]
fn each_trait_has_the_interval_of_its_own_least_squares() {
    let desk = on("(A:1,B:1,C:1,D:1,E:1,F:1,G:1,H:1);", 0.0);
    let mean = Y.iter().sum::<f64>() / 8.0;
    let error = (Y.iter().map(|y| (y - mean) * (y - mean)).sum::<f64>() / 56.0).sqrt();
    for (job, name) in
        [("y", "root"), ("y,z", "root[1]"), ("y,z --cov diagonal", "root[1]"), ("y,z --reml", "root[1]")]
    {
        let fit = desk.json(&format!("fit @ --columns {job}"));
        assert_near(&fit["parameters"][name]["upper"], mean + 2.364_624 * error, 2e-4);
    }
}

#[test]
fn moving_a_predictor_moves_only_the_intercept() {
    const FAR: f64 = 1.7e9;
    let (near, far) = (on(NEARLY_LEVEL, 0.0), on(NEARLY_LEVEL, FAR));
    for (precision, tolerance) in [("f64", 1e-5), ("f32", 2e-3)] {
        for model in ["", "--reml", "--model ou", "--fix beta=0.25"] {
            let job = format!("fit @ --columns y --predictors x {model}");
            let (expected, found) = (near.json(&job), far.json(&format!("{job} --precision {precision}")));
            assert_near(&found["loglik"], number(&expected["loglik"]), tolerance);
            let intercept = if model.ends_with("ou") { "theta" } else { "root" };
            let at_zero = |key: &str| number(&found["parameters"][intercept][key]);
            if model.contains("beta") {
                assert_near(
                    &expected["parameters"]["root"]["upper"],
                    at_zero("upper") + 0.25 * FAR,
                    10.0 * tolerance,
                );
                continue;
            }
            // So far away, the intercept is all slope.
            for (key, opposite) in [("estimate", "estimate"), ("lower", "upper"), ("upper", "lower")] {
                let slope = &expected["parameters"]["beta[x]"][key];
                assert_near(slope, number(&found["parameters"]["beta[x]"][key]), 10.0 * tolerance);
                assert_near(slope, -at_zero(opposite) / FAR, 10.0 * tolerance);
            }
        }
        let job = format!("@ --columns y --predictors x --precision {precision} --fix sigma2=0.7");
        let [expected, found] =
            [&near, &far].map(|desk| desk.json(&format!("sample {job} --ess 4000"))["parameters"].take());
        assert_near(&found["beta[x]"]["mean"], number(&expected["beta[x]"]["mean"]), 0.01);
        assert_near(&found["beta[x]"]["sd"], number(&found["root"]["sd"]) / FAR, 1e-6);

        let expected = near.json(&format!("loglik {job} --fix beta=0.25 --fix root=3"));
        far.write("at.csv", format!("beta,root\n0.25,{}\n", 3.0 - 0.25 * FAR));
        assert_near(
            &far.json(&format!("loglik {job} --at at.csv"))["loglik"][0],
            number(&expected["loglik"]),
            tolerance,
        );
        let moved = format!("{job} --fix beta=0.25 --fix root={}", 3.0 - 0.25 * FAR);
        assert_near(&far.json(&format!("loglik {moved}"))["loglik"], number(&expected["loglik"]), tolerance);
        let [expected, found] = [
            near.json(&format!("states {job} --fix beta=0.25 --fix root=3")),
            far.json(&format!("states {moved}")),
        ];
        assert_near(
            &expected["nodes"][1]["mean"][0],
            number(&found["nodes"][1]["mean"][0]) + 0.25 * FAR,
            tolerance,
        );
    }
    far.refuses(
        "fit @ --columns y --predictors x --fix root=0 --precision f32",
        &["traits.csv", "\"x\"", "too far from 0"],
    );
}

#[test]
fn lanes_and_threads_change_no_end() {
    let desk = desk!();
    desk.text("simulate --tips 30 --model mk --states a,b,c --fix q=0.7 --seed 1 --out .", 0);
    for job in ["@ --model mk --rates all", "@anole --columns SVL,HL --noise diagonal --reml"] {
        let run = |simd, threads| {
            json_of(desk.command(&format!("fit {job} --threads {threads}")).env("ROOTWARD_SIMD", simd), 0)
        };
        let scalar = run("none", 1);
        assert_eq!(run("avx2", 3), scalar);
        assert_eq!(run("", 1), scalar);
    }
}
