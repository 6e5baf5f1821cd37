//! What a report holds. The tests in `tools` open it in a browser.

mod checks;
mod states;

use rootward_tests::{SIMULATE_TRACKS, SINE, desk, json_of};

#[test]
fn each_model_has_its_plots_and_they_change_no_draw() {
    let desk = desk!();
    desk.text(SIMULATE_TRACKS, 0);
    desk.text(
        "simulate --tips 4 --model kunita --landmarks 3 --axes 3 --fix amplitude=0.1 --fix width=1 --out .",
        0,
    );
    desk.text("simulate --times 30 --fix noise=0.1 --out series", 0);
    let cases: [(&str, &[&str]); 7] = [
        (
            "@anole --columns SVL,HL",
            &[
                "trace-2-sigma2_1_2",
                "histogram-6-correlation_1_2",
                "pairs",
                "tree-2-HL",
                "traitgram-2-HL",
                "scatter",
            ],
        ),
        ("@anole --columns SVL --prior-only", &["histogram-2-root"]),
        ("@anole --columns ecomorph --model mk", &["tree-1-ecomorph"]),
        ("--series series/series.csv --time time", &["series-1-x"]),
        (SINE, &["tree-1-x", "paths-1-x"]),
        ("@ --model kunita --steps 2", &["shapes-xy", "shapes-xz"]),
        ("--tracks sim/tracks.csv --exposure 0.5", &["msd-1-tracks", "jumps-1-tracks", "tracks-1-tracks"]),
    ];
    for (job, plots) in cases {
        let run = |out: &str| {
            json_of(&mut desk.command(&format!("sample {job} --chains 2 --burn-in 100 --draws 40 {out}")), 3)
        };
        assert_eq!(run("--out run --force"), run(""), "{job}");
        let page = desk.read("run/report.html");
        assert!(
            page.find("Do not rely").unwrap() < page.find("<table").unwrap() && !page.contains("NaN"),
            "{job}"
        );
        for plot in plots {
            assert!(page.contains(desk.read(&format!("run/plots/{plot}.svg")).trim_end()), "{job}: {plot}");
        }
    }
}

#[test]
fn true_values_are_shown_only_for_the_very_data_that_were_simulated() {
    let desk = desk!();
    desk.text("simulate --tips 30 --columns x,y --fix sigma2=[0.5,3] --out .", 0);
    let plot = |options: &str, name: &str| {
        desk.text(&format!("sample @ {options} --out run --force"), 0);
        desk.read(&format!("run/plots/histogram-1-{name}.svg"))
    };
    let whole = plot("--columns x,y", "sigma2_1_1");
    assert!(whole.contains("true value") && whole.contains("estimate, profile"));
    assert!(!plot("--columns y,x", "sigma2_1_1").contains("true value"));
    desk.write("traits.csv", desk.read("traits.csv") + "\n");
    assert!(!plot("--columns x,y", "sigma2_1_1").contains("true value"));
}

#[test]
fn plots_stay_light_on_large_trees() {
    let desk = desk!();
    let ladder =
        (1..10_000).fold("(".repeat(9_999) + "t0:1", |tree, tip| tree + &format!(",t{tip}:1):1")) + ";";
    desk.write("ladder.nwk", ladder);
    for source in ["--tips 10000", "--height 1 --degree 10000", "--tree ladder.nwk"] {
        desk.text(&format!("simulate {source} --columns x,y --out . --force"), 0);
        desk.text("fit @ --columns x,y --no-intervals --out run --force", 0);
        assert!(desk.read("run/report.html").contains("800 of the 10000 tips"));
        assert!(
            desk.list("run/plots").iter().all(|plot| desk.read(&format!("run/plots/{plot}")).len() < 100_000),
            "{source}"
        );
    }
}
