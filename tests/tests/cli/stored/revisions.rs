//! Runs that an earlier revision of the algorithms made.
//!
//! The folders in `tests/stored` are never changed. A release that cannot open them needs a migration.

use rootward_tests::{Desk, checkout, desk, fails, finish, json_of};

use super::record;

fn with_old_runs(desk: Desk) -> Desk {
    desk.copy(&checkout().join("tests/stored/format-1"), ".");
    desk
}

fn edit(desk: &Desk, file: &str, old: &str, new: &str) {
    let before = desk.read(file);
    assert!(before.contains(old), "{before}");
    desk.write(file, before.replacen(old, new, 1));
}

#[test]
fn a_finished_run_opens_whole_and_stays_as_it_is() {
    let desk = with_old_runs(desk!());
    let (before, summary) = (record(&desk, "finished"), desk.read("finished/summary.json"));
    let summary: serde_json::Value = serde_json::from_str(&summary).unwrap();
    assert_eq!(json_of(&mut desk.command("resume finished"), 3), summary);
    let replayed = finish(&mut desk.command("replay finished"), 0);
    assert!(String::from_utf8_lossy(&replayed.stderr).contains("made under revision 1"));
    assert_eq!(record(&desk, "finished"), before);
    edit(&desk, "finished/draws.csv", "\n1,1,", "\n1,1,1");
    desk.refuses("replay finished", &["draws.csv has changed"]);
}

#[test]
fn an_unfinished_run_starts_anew_whatever_its_checkpoints_hold() {
    let desk = with_old_runs(desk!());
    let checkpoint = desk.copy(&desk.path("cut-off"), "damaged").list("damaged/checkpoints").remove(0);
    desk.write(&format!("damaged/checkpoints/{checkpoint}"), b"RWCP\x01\0\0\0 and then no sense at all");
    let resumed = finish(&mut desk.command("resume cut-off"), 3);
    assert!(String::from_utf8_lossy(&resumed.stderr).contains("start anew"));
    let now = record(&desk, "cut-off");
    assert_eq!((&now["format"], &now["spec"]["thin"]), (&2.into(), &60000.into()));
    assert_eq!(json_of(&mut desk.command("resume damaged"), 3)["digest"], now["ending"]["digest"]);
    assert!(!desk.path("cut-off/checkpoints").exists());
}

#[test]
fn options_keep_the_meaning_that_they_had() {
    let desk = with_old_runs(desk!());
    // Today this tree would be refused as unrooted and its -999 as a code, and `q[1,2]` would name states.
    for folder in ["unrooted", "places"] {
        assert!(desk.text(&format!("replay {folder}"), 0).starts_with("Verified"), "{folder}");
    }
}

#[test]
fn a_correction_is_named() {
    let desk = with_old_runs(desk!());
    fails(&mut desk.command("replay corrected"), 1, &["root: lower was", "Student's intervals", "0.1.0"]);
}

#[test]
fn under_another_revision_results_must_agree_within_their_error() {
    let desk = desk!();
    desk.json("sample @anole --columns SVL --seed 7 --prior root=normal(4,1) --out run");
    // Another seed stands in for another sampler.
    edit(&desk, "run/run.json", "\"seed\": 7", "\"seed\": 8");
    fails(&mut desk.command("replay run"), 1, &["but now gives"]);
    let revision = format!("\"revision\": {}", record(&desk, "run")["revision"]);
    edit(&desk, "run/run.json", &revision, "\"revision\": 1");
    assert!(desk.text("replay run", 0).contains("within its Monte Carlo error"));
    let changed = desk.read("run/run.json").replace("normal(4,1)", "normal(3,0.1)");
    fails(&mut desk.write("run/run.json", changed).command("replay run"), 1, &["other results", "mean was"]);
}

#[test]
fn an_earlier_comparison_of_tracks_keeps_its_two_models() {
    let desk = desk!();
    desk.text(
        "simulate --model brownian --populations 2 --frames 8 --track-count 60 --exposure 1 \
         --fix gamma=[0.02,1] --fix noise=0.03 --fix share=0.4 --out sim",
        0,
    );
    desk.json("compare --tracks sim/tracks.csv --exposure 1 --populations 1 --no-evidence --out run");
    // Revision 6 weighed these models without being told to.
    let mut earlier = record(&desk, "run");
    assert!(earlier["spec"].as_object_mut().unwrap().remove("populations").is_some());
    desk.write("run/run.json", earlier.to_string());
    fails(&mut desk.command("replay run"), 1, &["but now gives"]);
    earlier["revision"] = 6.into();
    desk.write("run/run.json", earlier.to_string());
    assert!(desk.text("replay run", 0).contains("gives its digest"));
}
