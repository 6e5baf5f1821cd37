//! Particle tracks, from files to results.

mod cells;
mod draws;
mod fractions;
mod motion;
mod parts;
mod plateaus;
mod screening;
mod spectrum;
mod switching;

use nalgebra::{DMatrix, DVector};
use rootward_core::math::Real;
use rootward_tests::{Desk, SIMULATE_TRACKS, assert_near, desk, json_of, number};
use serde_json::Value;

#[track_caller]
fn assert_covers(estimate: &Value, truth: f64) {
    // Twice the 95% interval, so that a sound fit does not fail by chance.
    let half = number(&estimate["upper"]) - number(&estimate["lower"]);
    assert_near(&estimate["estimate"], truth, half.min(0.4 * truth));
}

/// Writes `slow.csv`, `fast.csv` and their union `both.csv`, of 60 and 30 Brownian tracks.
fn two_kinds(desk: &Desk) {
    let mut both = String::from("particle,frame,x\n");
    for (name, count, gamma) in [("slow", 60, 1), ("fast", 30, 20)] {
        let values = format!("--fix gamma={gamma} --noise none --seed {gamma} --out {name}");
        desk.text(&format!("simulate --model brownian --columns x --frames 12 --track-count {count} --exposure 0 {values}"), 0);
        let table = desk.read(&format!("{name}/tracks.csv"));
        both.extend(table.lines().skip(1).map(|row| format!("{name}{row}\n")));
        desk.write(&format!("{name}.csv"), table);
    }
    desk.write("both.csv", both);
}

#[test]
fn a_fit_recovers_what_was_simulated() {
    let desk = desk!();
    let values = "--fix gamma=2 --fix alpha=0.7 --fix noise=0.3";
    desk.text(&format!("simulate --frames 30 --track-count 300 --exposure 0.8 --missing 0.05 {values}"), 0);
    let fit = desk.json("fit --tracks simulated/tracks.csv --exposure 0.8 --noise isotropic");
    for (name, truth) in [("gamma", 2.0), ("alpha", 0.7), ("noise", 0.3)] {
        assert_covers(&fit["parameters"][name], truth);
    }
    assert_eq!(fit["heterogeneity"]["tracks_differ"], false);
}

#[test]
fn a_mixture_is_noticed_and_resolved() {
    let desk = desk!();
    two_kinds(&desk);
    let job = "--tracks both.csv --exposure 0 --model brownian --noise none";
    assert_eq!(desk.json(&format!("fit {job}"))["heterogeneity"]["tracks_differ"], true);
    let fit = desk.json(&format!("fit {job} --populations 2"));
    assert_eq!(fit["heterogeneity"]["tracks_differ"], false);
    assert_covers(&fit["parameters"]["gamma[1]"], 1.0);
    assert_covers(&fit["parameters"]["gamma[2]"], 20.0);
    assert_near(&fit["derived"]["fraction[1]"]["estimate"], 2.0 / 3.0, 0.02);
    let members = fit["membership"].as_array().unwrap();
    let right = |member: &&Value| {
        member["track"].as_str().unwrap().starts_with("slow") == (number(&member["probabilities"][0]) > 0.5)
    };
    assert!(members.len() == 90 && members.iter().filter(right).count() >= 88);
    assert_near(
        &desk.json(&format!("sample {job} --populations 2"))["derived"]["fraction[1]"]["mean"],
        2.0 / 3.0,
        0.03,
    );
}

#[test]
fn conditions_and_single_tracks_are_fitted_apart_unless_tied() {
    let desk = desk!();
    two_kinds(&desk);
    let loglik = |job: &str| {
        desk.json(&format!("fit --exposure 0 --model brownian --noise none --tracks {job}"))["loglik"].take()
    };
    assert_near(
        &loglik("slow.csv fast.csv"),
        number(&loglik("slow.csv")) + number(&loglik("fast.csv")),
        1e-6,
    );
    assert_near(&loglik("slow.csv fast.csv --tie gamma"), number(&loglik("both.csv")), 1e-6);

    desk.write("two.csv", "particle,frame,x\na,0,0\na,1,1\na,2,4\nb,0,0\nb,1,2\nb,3,6\n");
    let each = desk.json("fit --exposure 0 --model brownian --noise none --tracks two.csv --each-track");
    // The mean of each squared step over its length.
    assert_near(&each["tracks"][0]["parameters"]["gamma"]["estimate"], 5.0, 1e-4);
    assert_near(&each["tracks"][1]["parameters"]["gamma"]["estimate"], 6.0, 1e-4);
}

#[test]
fn lengths_are_scaled_once() {
    let desk = desk!();
    let rows = "0,0,0\n0,1,1\n0,2,4\n";
    desk.write("pixels.csv", format!("particle,frame,x\n{rows}"));
    desk.write(
        "microns.csv",
        format!("TRACK_ID,FRAME,POSITION_X\nTrack ID,Frame,X\nTrack ID,Frame,X\n,,(micron)\n{rows}"),
    );
    let options = "--exposure 0 --model brownian --noise none --frame-time 0.5 --pixel-size 0.1";
    for (file, expected) in [("pixels.csv", 0.05), ("microns.csv", 5.0)] {
        let fit = desk.json(&format!("fit --tracks {file} {options}"));
        assert_near(&fit["derived"]["D"]["estimate"], expected, 1e-4 * expected);
    }
}

#[test]
fn states_are_the_dense_conditional() {
    let desk = desk!();
    let (frames, seen) = ([0.0, 1.0, 4.0, 5.0], DVector::from_vec(vec![0.3, 1.0, -0.5, 0.2]));
    desk.write("one.csv", "particle,frame,x\np,0,0.3\np,1,1\np,4,-0.5\np,5,0.2\n");
    let states =
        desk.json("states --tracks one.csv --exposure 0 --fix gamma=2 --fix alpha=0.6 --fix noise=0.25");
    // Fractional Brownian motion, from a start that is all but flat.
    let msd = |lag: f64| if lag == 0.0 { 0.0 } else { 2.0 * lag.abs().power(0.6) };
    let covariance = |s: f64, t: f64| 1e7 + (msd(s) + msd(t) - msd(s - t)) / 2.0;
    let factor = (DMatrix::from_fn(4, 4, |i, j| covariance(frames[i], frames[j]))
        + DMatrix::identity(4, 4) * 0.25)
        .cholesky()
        .unwrap();
    for frame in 0..6_u8 {
        let (node, t) = (&states["nodes"][usize::from(frame)], f64::from(frame));
        let cross = DVector::from_fn(4, |i, _| covariance(t, frames[i]));
        assert_eq!(node["name"], format!("p@{frame}"));
        assert_near(&node["mean"][0], cross.dot(&factor.solve(&seen)), 1e-6);
        assert_near(&node["variance"][0], covariance(t, t) - cross.dot(&factor.solve(&cross)), 1e-6);
    }
}

#[test]
fn axes_with_curves_of_their_own_add_up() {
    let desk = desk!();
    desk.text(SIMULATE_TRACKS, 0);
    let loglik = |job: &str| {
        desk.json(&format!("loglik --tracks sim/tracks.csv --exposure 0.5 --velocity {job}"))["loglik"].take()
    };
    let x = loglik("--columns x --fix gamma=1 --fix alpha=0.5 --fix noise=0.1 --fix velocity=0.2");
    let y = loglik("--columns y --fix gamma=2 --fix alpha=1.5 --fix noise=0.3 --fix velocity=-1");
    let both = loglik(
        "--per-axis --fix gamma=[1,2] --fix alpha=[0.5,1.5] --fix noise=[0.1,0.3] --fix velocity=[0.2,-1]",
    );
    assert_near(&both, number(&x) + number(&y), 1e-9);
}

#[test]
fn a_frame_that_occurs_twice_is_refused() {
    let desk = desk!();
    desk.write("twice.csv", "particle,frame,x\n7,0,0\n7,1,1\n7,1,2\n");
    desk.refuses("fit --tracks twice.csv --exposure 0", &["twice.csv", "frame 1"]);
}

#[test]
fn no_chain_is_trapped_on_a_false_summit_of_a_spline() {
    let desk = desk!();
    desk.text(
        "simulate --frames 40 --track-count 12 --exposure 0.8 --fix gamma=1 --fix alpha=0.7 --fix noise=0.2",
        0,
    );
    let job = "sample --tracks simulated/tracks.csv --exposure 0.8 --model spline --sampler nuts --chains 8 --draws 40";
    let msd = json_of(&mut desk.command(job), 3)["parameters"]["msd[2]"].take();
    // The second knot is at lag 3.4. A spline that sets out falling would have a summit near 0.07.
    let (lower, truth) = (number(&msd["lower"]), 3.39.power(0.7));
    assert!(1.5 < lower && lower < truth && truth < number(&msd["upper"]), "{msd}");
}

#[test]
fn a_mixture_of_two_like_populations_converges() {
    let (desk, model) = (desk!(), "--exposure 0 --fix alpha=1 --populations 2 --fix noise=0.05 --seed 573");
    let truth =
        "--fix gamma[1]=6.606573692295582 --fix gamma[2]=6.72000443851059 --fix share[1]=0.3238233309726173";
    desk.text(&format!("simulate --frames 10 --track-count 5 --missing 0.1 {model} {truth} --out ."), 0);
    let priors = "--prior gamma=lognormal(0,1) --prior share=uniform(0,1)";
    desk.json(&format!("sample --tracks tracks.csv {model} {priors} --chains 2 --draws 15000"));
}

#[test]
fn chains_start_even_where_the_fit_of_a_spline_is_degenerate() {
    let desk = desk!();
    desk.text("simulate --frames 20 --track-count 5 --exposure 0 --fix gamma=1e-9 --fix alpha=1 --fix noise=1 --seed 2 --out .", 0);
    let job = "sample --tracks tracks.csv --exposure 0 --model powerlaw-spline --knots 2 --draws 2";
    assert!(json_of(&mut desk.command(job), 3)["parameters"]["noise[1]"]["mean"].is_f64());
}
