//! `--max-time`. Each run that it stops here could not have finished in any time that a test has.

use rootward_tests::{SINE, TUTORIAL, desk, finish, json_of, number};

#[test]
fn a_run_that_is_out_of_time_stores_its_draws_and_replays() {
    let desk = desk!();
    for job in [TUTORIAL, SINE, "@anole --columns SVL,HL --sampler nuts"] {
        let line = format!(
            "sample {job} --ess 10000000 --thin 50 --max-time 0.3 --out run --force --no-report --json"
        );
        let output = finish(&mut desk.command(&line), 3);
        assert!(String::from_utf8_lossy(&output.stderr).contains("raise --max-time"));
        let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(result["converged"], false);
        assert_eq!(desk.read("run/draws.csv").lines().count() as f64, 1.0 + 4.0 * number(&result["draws"]));
        assert!(desk.text("replay run --threads 1", 0).starts_with("Verified: the run gives its digest"));
    }
}

#[test]
fn a_warm_up_that_would_take_all_the_time_is_cut_short() {
    let desk = desk!();
    for seconds in [1e-9, 0.2] {
        let line =
            format!("sample {TUTORIAL} --burn-in 4000000000 --ess 10000000 --thin 50 --max-time {seconds}");
        let result = json_of(&mut desk.command(&format!("{line} --out run --force")), 3);
        assert!(number(&result["burn_in"]) < 4e9 && number(&result["draws"]) >= 1.0);
        desk.text("replay run", 0);
    }
}

#[test]
fn every_model_and_every_column_gets_some_of_the_time() {
    let desk = desk!();
    let endless = "--ess 10000000 --thin 50 --max-time 0.3 --out run --force";
    for job in ["compare @anole --columns SVL --model bm,ou", "sample @anole --columns SVL,HL,LAM --each"] {
        desk.text(&format!("{job} {endless}"), 3);
        desk.text("replay run", 0);
    }
}

#[test]
fn time_to_spare_changes_no_draw() {
    let desk = desk!();
    for job in [TUTORIAL, "@anole --columns SVL,HL --sampler nuts"] {
        assert_eq!(desk.json(&format!("sample {job} --max-time 1e6")), desk.json(&format!("sample {job}")));
    }
}
