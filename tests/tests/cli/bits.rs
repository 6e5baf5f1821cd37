//! A seeded run has the same bits however it is computed.

use rootward_core::random::{Purpose, Stream};
use rootward_tests::{SIMULATE_TRACKS, SINE, TUTORIAL, desk, json_of};

const CORRELATED: &str = "@anole --columns SVL,HL,HLL";
const SIMULATE_SHAPES: &str =
    "simulate --tips 4 --model kunita --landmarks 3 --fix amplitude=0.1 --fix width=1 --out shapes";
const SHORT: &str = "--chains 2 --draws 60 --burn-in 300";

/// One job for each route of the likelihood, and for each process. A pin changes only in a commit that says why.
fn pinned() -> [(String, [&'static str; 2]); 17] {
    [
        (TUTORIAL.into(), ["cb829d2835540bb9", "d3868cb6e9b5a5ce"]),
        (CORRELATED.into(), ["0e50f864222fb2e7", "2a1b4a08a0436906"]),
        (format!("{CORRELATED} --noise full"), ["04871e614b838e28", "d1ab50f5d93660f4"]),
        (format!("{CORRELATED} --se FLL,LAM,TL"), ["650dd3be415c8c46", "d6be0d55359cb565"]),
        (
            "@anole --columns SVL --model ou --noise isotropic".into(),
            ["36250afdb67d8857", "7b3bed4f7159fb33"],
        ),
        (
            "@anole --columns SVL,HL --model ou --stationary-root".into(),
            ["c8d80f14cfc5bb58", "99470ff014a09f6e"],
        ),
        ("@anole --columns SVL,HL --model eb".into(), ["b54352c825e701cf", "51c01cc3b7612dc4"]),
        (
            "@anole --columns HL --model lambda --predictors SVL".into(),
            ["e4282eb8e3d6ddc0", "755ed1ece875eb91"],
        ),
        (
            "@anole --columns SVL,HL --model ou --sampler nuts".into(),
            ["e05e5287e681d4e9", "97dbf4d3a4be2c00"],
        ),
        (
            "@anole --columns ecomorph --model mk --rates symmetric --sampler nuts".into(),
            ["9dab846b46bcf65d", "354981d3518af6e5"],
        ),
        (
            "--tracks sim/tracks.csv --exposure 0.5 --sampler nuts".into(),
            ["18f923b965dd9c36", "65e9dd4566fd79f0"],
        ),
        (
            "@anole --columns SVL --family student --predictors HL".into(),
            ["917ea47f5132384f", "f6c5661ccce2f72f"],
        ),
        (SINE.into(), ["5b17e80524ed7c37", "dddeb638dcf8de69"]),
        (
            "@anole --columns SVL,HL --model ou --method guided".into(),
            ["ff3160b6a23065c7", "e85175c4cdb792ef"],
        ),
        (
            "@anole --columns ecomorph --model mk --rates symmetric".into(),
            ["0c97a9641de36cd0", "c19f9b948c90da45"],
        ),
        (
            "--tree shapes/tree.nwk --traits shapes/traits.csv --model kunita --align none --steps 2".into(),
            ["aa1185f92654ce9f", "1d1b8019c8dddc15"],
        ),
        (
            "--tracks sim/tracks.csv --exposure 0.5 --velocity".into(),
            ["012813197bc0d0ad", "ecb34f06db827955"],
        ),
    ]
}

#[test]
fn seeded_runs_keep_their_digests() {
    let desk = desk!();
    desk.text(SIMULATE_TRACKS, 0);
    desk.text(SIMULATE_SHAPES, 0);
    let digest = |job: &str, precision| {
        json_of(&mut desk.command(&format!("sample {job} {SHORT} --precision {precision}")), 3)["digest"]
            .take()
    };
    let found = pinned().map(|(job, _)| ["f64", "f32"].map(|precision| digest(&job, precision)));
    assert_eq!(found, pinned().map(|(_, pins)| pins));
}

#[test]
fn lanes_and_threads_change_nothing() {
    let desk = desk!();
    desk.text(SIMULATE_TRACKS, 0);
    desk.text(SIMULATE_SHAPES, 0);
    for (job, _) in pinned() {
        let run = |simd, threads| {
            json_of(
                desk.command(&format!("sample {job} {SHORT} --threads {threads}")).env("ROOTWARD_SIMD", simd),
                3,
            )
        };
        let scalar = run("none", 1);
        assert_eq!(run("avx2", 2), scalar);
        assert_eq!(run("", 3), scalar);
    }
}

#[test]
fn lanes_change_no_gradient_of_tracks() {
    // A lone track; others with many gaps, few and none; and a sparse one.
    let tracks =
        [(100, 0.3), (40, 0.4), (39, 0.4), (38, 0.1), (37, 0.0), (30, 0.85), (9, 0.0), (9, 0.0), (9, 0.0)];
    let (desk, mut dice) = (desk!(), Stream::new(0, 0, Purpose::Simulation));
    let mut table = "particle,frame,x,y\n".to_owned();
    for (track, (last, missing)) in tracks.into_iter().enumerate() {
        let mut place = [0.0; 2];
        for frame in 0..=last {
            place = place.map(|own| 0.9 * own + dice.normal::<f64>());
            if frame % last == 0 || dice.uniform::<f64>() > missing {
                table += &format!("{track},{frame},{},{}\n", place[0], place[1]);
            }
        }
    }
    desk.write("tracks.csv", table);
    let job = "fit --tracks tracks.csv --no-intervals --threads 1";
    for model in [
        "--exposure 0.8 --model powerlaw --velocity",
        "--exposure 0 --model brownian --populations 2",
        "--exposure 0.8 --model two-locus-rouse --offset",
        "--exposure 0 --model two-locus-heuristic",
        "--exposure 0 --model discrete-rouse",
        "--exposure 0.8 --model spline --knots 2",
        "--exposure 0 --model powerlaw-spline --knots 2",
    ] {
        let run = |simd| json_of(desk.command(&format!("{job} {model}")).env("ROOTWARD_SIMD", simd), 0);
        assert_eq!(run(""), run("none"));
    }
}

#[test]
fn a_run_to_an_ess_is_the_run_of_that_many_draws() {
    let desk = desk!();
    let extended = desk.json(&format!("sample {CORRELATED} --ess 3000"));
    assert!(extended["draws"].as_u64() > Some(1125), "it must have been extended");
    assert_eq!(desk.json(&format!("sample {CORRELATED} --draws {}", extended["draws"])), extended);
    assert_ne!(desk.json(&format!("sample {CORRELATED} --ess 3000 --seed 2"))["digest"], extended["digest"]);
}

#[test]
fn each_row_of_a_table_of_points_has_the_bits_that_it_has_alone() {
    let desk = desk!();
    let rows: Vec<[f64; 3]> = (0..75)
        .map(|row| [0.02 + 0.001 * f64::from(row), 0.0002 * f64::from(row % 7), 0.01 * f64::from(row % 3)])
        .collect();
    let lines: String = rows.iter().map(|[a, b, c]| format!("{a},{b},{c}\n")).collect();
    desk.write("at.csv", format!("sigma2,\"sigma2[1,2]\",noise[2]\n{lines}"));
    for errors in ["", "--se FLL,LAM,TL"] {
        let job = format!("loglik {CORRELATED} {errors} --fix root=3 --fix noise=0.004");
        let together = desk.json(&format!("{job} --at at.csv"));
        for row in [0, 1, 7, 8, 14, 63, 64, 74] {
            let [a, b, c] = rows[row];
            let alone =
                desk.json(&format!("{job} --fix sigma2={a} --fix sigma2[2,1]={b} --fix noise[HL]={c}"));
            assert!(alone["loglik"].is_f64());
            assert_eq!(together["loglik"][row], alone["loglik"], "row {row}");
        }
    }
}
