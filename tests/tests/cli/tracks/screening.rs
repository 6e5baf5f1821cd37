//! Tracks that would give a wrong answer are set aside or refused.

use std::fmt::Write;

use rootward_tests::{Desk, assert_near, desk, fails, number};

use super::{assert_covers, two_kinds};

const MIXTURE: &str = "--exposure 0 --model brownian --populations 2";

/// A track of so many `points`, at `position(frame)`.
fn rows(id: &str, points: usize, position: impl Fn(usize) -> String) -> String {
    (0..points).fold(String::new(), |rows, frame| rows + &format!("{id},{frame},{}\n", position(frame)))
}

/// The simulated tracks in x and y, each position changed by `change(track, position)`.
fn simulated(desk: &Desk, options: &str, change: impl Fn(f64, f64) -> f64) -> String {
    desk.text(&format!("simulate --exposure 0 {options} --force"), 0);
    let mut table = String::from("particle,frame,x,y\n");
    for row in desk.read("simulated/tracks.csv").lines().skip(1) {
        let cells: Vec<f64> = row.split(',').map(|cell| cell.parse().unwrap()).collect();
        writeln!(
            table,
            "{},{},{},{}",
            cells[0],
            cells[1],
            change(cells[0], cells[2]),
            change(cells[0], cells[3])
        )
        .unwrap();
    }
    table
}

#[test]
fn a_motionless_track_is_set_aside_only_where_it_does_harm() {
    let desk = desk!();
    two_kinds(&desk);
    desk.write("still.csv", desk.read("both.csv") + &rows("stuck", 30, |_| "3".into()));
    for verb in ["fit", "sample"] {
        let [with, without] =
            ["still", "both"].map(|file| desk.json(&format!("{verb} --tracks {file}.csv {MIXTURE}")));
        assert_eq!(with["parameters"], without["parameters"]);
        assert_eq!(with["motionless"]["set_aside"], 1);
        assert_eq!(with["motionless"]["tracks"][0]["track"], "stuck");
    }
    assert!(
        desk.text(&format!("fit --tracks still.csv {MIXTURE}"), 0).contains("1 motionless track set aside")
    );
    assert_eq!(desk.json("inspect --tracks still.csv")["conditions"][0]["motionless_tracks"], 1);

    for bounded in ["--populations 2 --fix noise=0.1", "--populations 2 --fix gamma=[1,20]", ""] {
        let fit = desk.json(&format!("fit --tracks still.csv --exposure 0 --model brownian {bounded}"));
        assert_eq!(fit["motionless"]["set_aside"], 0, "{bounded}");
    }
    let loglik = |file| {
        let values = "--noise none --fix gamma=[1,20] --fix share=0.5";
        desk.json(&format!("loglik --tracks {file}.csv {MIXTURE} {values}"))["loglik"].take()
    };
    // 29 steps of 0, all but surely under the variance 1.
    assert_near(
        &loglik("still"),
        number(&loglik("both")) - 29.0 * 0.918_938_533_2 - std::f64::consts::LN_2,
        1e-6,
    );

    let compare = |file| {
        desk.json(&format!(
            "compare --tracks {file}.csv --exposure 0 --model brownian --populations 1,2 --no-evidence"
        ))
    };
    assert_eq!(compare("still")["models"], compare("both")["models"]);
}

#[test]
fn one_still_axis_matters_if_it_has_a_variance_of_its_own() {
    let desk = desk!();
    let truth = "--model brownian --populations 2 --fix gamma=[1,20] --fix share=0.5 --fix noise=0.2";
    let table = simulated(&desk, &format!("--frames 12 --track-count 60 {truth}"), |_, position| position);
    desk.write("edge.csv", table + &rows("edge", 30, |frame| format!("0,{}", frame * frame % 3)));
    for (options, count) in
        [("", 1), ("--noise isotropic", 0), ("--noise isotropic --per-axis", 1), ("--fix noise=0.2", 0)]
    {
        let fit = desk.json(&format!("fit --tracks edge.csv {MIXTURE} {options} --no-intervals"));
        assert_eq!(fit["motionless"]["set_aside"], count, "{options}");
    }
}

#[test]
fn short_tracks_that_repeat_a_rounded_position_are_kept() {
    let desk = desk!();
    let truth = "--model brownian --populations 2 --fix gamma=[4,400] --fix share=0.4 --noise none";
    let options = format!("--frames 2 --track-count 3000 {truth}");
    desk.write("exact.csv", simulated(&desk, &options, |_, position| position));
    desk.write("rounded.csv", simulated(&desk, &options, |_, position| position.round()));
    desk.write("copied.csv", desk.read("exact.csv") + &rows("copy", 2, |_| "0.123,0.456".into()));
    let copied = desk.json(&format!("fit --tracks copied.csv {MIXTURE} --noise none --no-intervals"));
    assert_eq!(copied["motionless"]["set_aside"], 1);
    let [exact, rounded] = ["exact", "rounded"]
        .map(|file| desk.json(&format!("fit --tracks {file}.csv {MIXTURE} --noise none --per-axis")));
    // A third of the slow tracks have a step of 0 on some axis.
    assert!(number(&rounded["motionless"]["rounded"]) > 400.0 && rounded["motionless"]["set_aside"] == 0);
    for (name, tolerance) in [("share[1]", 0.005), ("gamma[1,1]", 0.25)] {
        assert_near(
            &rounded["parameters"][name]["estimate"],
            number(&exact["parameters"][name]["estimate"]),
            tolerance,
        );
    }
}

#[test]
fn a_file_in_which_nothing_moves_is_refused() {
    let desk = desk!();
    desk.write("still.csv", format!("particle,frame,x\n{}", rows("p7", 5, |_| "1".into())));
    for job in [
        "fit",
        "sample",
        "fit --model brownian --noise none",
        "fit --populations 2",
        "fit --model discrete-rouse",
    ] {
        desk.refuses(&format!("{job} --tracks still.csv --exposure 1"), &["still", "\"p7\"", "--fix noise"]);
    }
    assert_eq!(
        desk.json("fit --tracks still.csv --exposure 1 --model brownian --fix noise=0.1")["converged"],
        true
    );

    let slices = rows("a", 9, |frame| format!("{},1", frame * frame % 7))
        + &rows("b", 9, |frame| format!("{},2", frame % 4));
    desk.write("slices.csv", format!("particle,frame,x,z\n{slices}"));
    desk.refuses("fit --tracks slices.csv --exposure 0", &["slices", "in z", "--columns"]);
}

#[test]
fn a_motionless_track_has_no_fit_of_its_own() {
    let desk = desk!();
    desk.write("two.csv", format!("particle,frame,x\na,0,0\na,1,1\na,2,4\n{}", rows("b", 5, |_| "1".into())));
    let each = desk.json("fit --exposure 0 --model brownian --noise none --tracks two.csv --each-track");
    assert_near(&each["tracks"][0]["parameters"]["gamma"]["estimate"], 5.0, 1e-4);
    assert_eq!(each["tracks"][1]["error"], "motionless");
    assert_eq!(each["motionless"]["set_aside"], 1);
}

#[test]
fn stationary_models_refuse_the_coordinates_of_a_camera() {
    let desk = desk!();
    let loci = |j| format!("--frames 30 --track-count 25 --model two-locus-rouse --fix gamma=1 --fix j={j}");
    desk.write("camera.csv", simulated(&desk, &loci(2), |track, position| position + 8.0 * track));
    desk.write("stage.csv", simulated(&desk, &loci(2), |track, position| position + 8.0 * (track - 12.0)));
    desk.write("near.csv", simulated(&desk, &loci(2), |track, position| position + 7.0 + 0.2 * track));
    desk.write("shifted.csv", simulated(&desk, &loci(2), |_, position| position + 100.0));
    desk.write("slow.csv", simulated(&desk, &loci(150), |_, position| position));
    let job = |file: &str, options: &str| format!("{options} --tracks {file}.csv --exposure 0 --noise none");
    for options in [
        "fit --model two-locus-rouse",
        "fit --model two-locus-rouse --each-track",
        "sample --model two-locus-heuristic --offset",
        "fit --model spline --levels-off",
    ] {
        ["camera", "stage"]
            .iter()
            .for_each(|file| desk.refuses(&job(file, options), &[file, "centres of their own"]));
    }
    desk.refuses(&job("near", "fit --model two-locus-rouse"), &["near", "negative"]);
    desk.refuses(&job("shifted", "fit --model two-locus-rouse"), &["shifted", "--offset"]);
    assert_covers(
        &desk.json(&job("shifted", "fit --model two-locus-rouse --offset"))["parameters"]["j"],
        2.0,
    );
    assert_covers(&desk.json(&job("slow", "fit --model two-locus-rouse"))["parameters"]["j"], 150.0);
    desk.json(&job("camera", "loglik --model two-locus-rouse --fix gamma=1 --fix j=2"));
}

/// Writes a TrackMate table with this time between frames.
fn trackmate(desk: &Desk, name: &str, seconds: f64) {
    let spots = rows("0", 9, |frame| format!("{},{}", frame * frame % 7, frame as f64 * seconds));
    desk.write(
        name,
        format!("TRACK_ID,FRAME,POSITION_X,POSITION_T\nTrack ID,Frame,X,T\n,,(micron),(sec)\n{spots}"),
    );
}

#[test]
fn values_with_no_common_physical_unit_are_not_tied() {
    let desk = desk!();
    [("fast.csv", 0.1), ("slow.csv", 2.0), ("again.csv", 0.1), ("unknown.csv", 1.0)]
        .into_iter()
        .for_each(|(name, seconds)| trackmate(&desk, name, seconds));
    let job =
        |other: &str, options: &str| format!("fit --tracks fast.csv {other}.csv --exposure 0 {options}");
    for tie in
        ["--tie gamma", "--fix gamma[slow]=gamma[fast]", "--model discrete-rouse --fix d[slow]=gamma[fast]"]
    {
        desk.refuses(&job("slow", tie), &["cannot be tied", "fast", "0.1 s", "slow", "2 s"]);
    }
    desk.refuses(&job("unknown", "--tie gamma"), &["states no frame time", "--frame-time"]);
    desk.json(&job("slow", "--tie alpha,noise"));
    desk.json(&job("again", "--tie gamma"));
    desk.json(&job("unknown", "--tie gamma --frame-time 0.1"));
}

#[test]
fn a_movie_that_was_never_calibrated_is_in_frames() {
    let desk = desk!();
    trackmate(&desk, "spots.csv", 1.0);
    let job = "fit --tracks spots.csv --exposure 0 --model brownian --noise none";
    assert_eq!(desk.json(job)["units"]["D"], "µm²/frame");
    fails(&mut desk.command(job), 0, &["never calibrated", "--frame-time"]);
    assert_eq!(desk.json(&format!("{job} --frame-time 1"))["units"]["D"], "µm²/s");
}

#[test]
fn a_code_for_a_missing_position_is_no_jump() {
    let desk = desk!();
    desk.write("spots.csv", "particle,frame,x\n1,0,1\n1,1,2\n1,2,-999\n1,3,4\n");
    let job = "fit --tracks spots.csv --exposure 0 --model brownian --noise none";
    desk.refuses(job, &["spots.csv", "line 4", "--na -999"]);
    // The mean of each squared step over its length.
    assert_near(&desk.json(&format!("{job} --na -999"))["parameters"]["gamma"]["estimate"], 1.5, 1e-4);
}
