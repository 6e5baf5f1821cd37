//! Confinement, the spots' own errors, several frame rates, and what is advised where a model fails.

use rootward_core::random::{Purpose, Stream};
use rootward_tests::{Desk, assert_near, desk, number};

use super::assert_covers;

/// Writes `spots.csv`: Brownian tracks, each with its `gamma`, whose spots have the `error` of their track and frame.
pub(super) fn write_spots(
    desk: &Desk,
    [tracks, frames]: [usize; 2],
    gamma: fn(usize) -> f64,
    error: fn(usize, usize) -> f64,
) {
    let (mut dice, mut table) =
        (Stream::new(1, 0, Purpose::Simulation), String::from("particle,frame,x,y,ep\n"));
    for track in 0..tracks {
        let mut place = [0.0; 2];
        for frame in 0..frames {
            place = place.map(|own| own + gamma(track).sqrt() * dice.normal::<f64>());
            let [x, y] = place.map(|own| own + error(track, frame) * dice.normal::<f64>());
            table += &format!("{track},{frame},{x},{y},{}\n", error(track, frame));
        }
    }
    desk.write("spots.csv", table);
}

#[test]
fn a_trap_is_noticed_and_has_a_radius() {
    let desk = desk!();
    desk.text("simulate --model confined --frames 30 --track-count 200 --exposure 1 --fix j=4 --fix tau=5 --fix noise=0.1", 0);
    let job =
        "fit --tracks simulated/tracks.csv --exposure 1 --noise isotropic --pixel-size 0.1 --frame-time 0.02";
    let fit = desk.json(&format!("{job} --model confined"));
    for (name, truth) in [("radius", 0.4), ("D", 0.4), ("physical_tau", 0.1)] {
        assert_covers(&fit["derived"][name], truth);
    }
    assert_eq!(
        (fit["units"]["radius"].as_str(), fit["msd_check"]["misfits"].as_bool()),
        (Some("µm"), Some(false))
    );
    assert!(desk.text(&format!("{job} --model brownian"), 0).contains("they may be confined"));
}

#[test]
fn uneven_precision_is_told_from_populations_and_se_mends_it() {
    let desk = desk!();
    let job = "fit --tracks spots.csv --exposure 0 --model brownian --noise isotropic";
    write_spots(&desk, [300, 20], |track| [0.3, 1.0][track % 2], |_, _| 0.4);
    assert_eq!(desk.json(job)["heterogeneity"]["cause"], "populations");
    write_spots(
        &desk,
        [300, 20],
        |_| 0.3,
        |track, frame| if (track + frame * frame) % 7 == 0 { 1.5 } else { 0.2 },
    );
    assert_eq!(desk.json(job)["heterogeneity"]["cause"], "precision");
    let fit = desk.json(&format!("{job} --se ep"));
    assert_covers(&fit["parameters"]["gamma"], 0.3);
    assert_near(&fit["parameters"]["noise"]["estimate"], 0.0, 0.01);
    assert_eq!([&fit["heterogeneity"]["tracks_differ"], &fit["msd_check"]["misfits"]], [false; 2]);
}

#[test]
fn states_weigh_each_spot_by_its_error() {
    let desk = desk!();
    desk.write("spots.csv", "particle,frame,x,x_err\n1,0,0,1\n1,2,8,2\n");
    let states = desk.json(
        "states --tracks spots.csv --exposure 0 --model brownian --se x_err --fix gamma=1.5 --noise none",
    );
    // The step of 8 has the variance 1 + 1.5 + 1.5 + 4, and each part takes its share.
    for (node, before) in states["nodes"].as_array().unwrap().iter().zip([1.0, 2.5, 4.0]) {
        assert_near(&node["mean"][0], before, 1e-12);
        assert_near(&node["variance"][0], before * (8.0 - before) / 8.0, 1e-12);
    }
}

#[test]
fn bad_errors_and_counts_are_refused() {
    let desk = desk!();
    desk.write("spots.csv", "particle,frame,x,y,a,b\n1,0,0,1,1,1\n1,1,,,1,\n1,2,8,2,1,-0.1\n2,0,1,1,1,1\n");
    for (options, words) in [
        ("--exposure 0 --se a,b", ["spots.csv, line 4", "-0.1"]),
        ("--exposure 0 --se a,a,a", ["3 columns", "x, y"]),
        ("--exposure 0 --se x", ["two roles", "spots.csv"]),
        ("--exposure 0,1", ["--exposure has 2 values", "1 file"]),
        ("--exposure 0 --min-spots 3", ["no track has 3 spots", "spots.csv"]),
    ] {
        desk.refuses(&format!("fit --tracks spots.csv {options}"), &words);
    }
    assert_eq!(desk.json("inspect --tracks spots.csv --min-spots 2")["tracks"], 1);
}

#[test]
fn a_tie_across_frame_times_is_one_of_physical_values() {
    let desk = desk!();
    write_spots(&desk, [5, 8], |_| 1.0, |_, _| 0.3);
    desk.write("slow.csv", desk.read("spots.csv"));
    let loglik =
        |job: String| number(&desk.json(&format!("loglik --fix noise=0.1 --tracks {job}"))["loglik"]);
    for (model, tie, values, in_slow_frames) in [
        ("--fix alpha=0.5", "gamma", "gamma[spots]=1", "gamma=2"),
        (
            "--model brownian --velocity",
            "gamma,velocity",
            "gamma[spots]=1 velocity[spots]=0.1",
            "gamma=4 velocity=0.4",
        ),
        ("--model discrete-rouse", "gamma,d", "gamma[spots]=1 d[spots]=2", "gamma=2 d=8"),
        ("--model confined --fix j=2", "tau", "tau[spots]=6", "tau=1.5"),
        ("--switching --fix gamma=[0.2,2]", "switch", "switch[spots]=0.05", "switch=0.2"),
    ] {
        let fixed = |values: &str| String::from_iter(values.split(' ').map(|own| format!(" --fix {own}")));
        let of_both = fixed(values);
        let model_of_both = model.replace("[0.2,2]", "[0.2,2,0.2,2]");
        let both = loglik(format!(
            "spots.csv slow.csv --exposure 1,0.25 --frame-time 0.1,0.4 --tie {tie} {model_of_both}{of_both}"
        ));
        let fast = loglik(format!("spots.csv --exposure 1 {model}{}", fixed(values).replace("[spots]", "")));
        let slow = loglik(format!("slow.csv --exposure 0.25 {model}{}", fixed(in_slow_frames)));
        assert_near(&both.into(), fast + slow, 1e-9);
    }
}

#[test]
fn what_all_files_share_is_listed_once() {
    let desk = desk!();
    for (name, gamma, exposure) in [("fast", 1, 1.0), ("slow", 4, 0.1)] {
        let values = format!("--fix gamma={gamma} --fix alpha=0.5 --fix noise=0.1 --seed {gamma}");
        desk.text(
            &format!("simulate --frames 30 --track-count 50 --exposure {exposure} {values} --out {name}"),
            0,
        );
        desk.write(&format!("{name}.csv"), desk.read(&format!("{name}/tracks.csv")));
    }
    let job = "--tracks fast.csv slow.csv --exposure 1,0.1 --frame-time 0.01,0.16 --noise isotropic --tie gamma,alpha";
    let fit = desk.json(&format!("fit {job} --out run"));
    let names = |kind: &str| Vec::from_iter(fit[kind].as_object().unwrap().keys().map(String::as_str));
    assert_eq!(names("parameters"), ["gamma", "alpha", "noise[fast]", "noise[slow]"]);
    assert_eq!(names("derived"), ["physical_gamma", "localisation_error[fast]", "localisation_error[slow]"]);
    assert_covers(&fit["derived"]["physical_gamma"], 10.0);
    assert_eq!(desk.json("replay run")["digest"], fit["digest"]);
}
