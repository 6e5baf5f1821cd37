//! The same bits on every processor.

use std::process::Command;

use rootward_tests::{Desk, checkout, desk, json_of};

use crate::{cargo_build, on_board, succeed};

fn suite(desk: &Desk) -> impl Iterator<Item = String> {
    ["f32", "f64"].into_iter().flat_map(|precision| desk.suite(precision))
}

fn the_suite_agrees_on(board: &str) {
    let desk = desk!();
    suite(&desk).for_each(|line| _ = on_board(&desk, board, &format!("{line} --all-models"), 3));
}

#[test]
fn the_suite_agrees_on_the_cortex_m4f() {
    the_suite_agrees_on("stm32f405");
}

#[test]
fn regimes_agree_on_the_cortex_m4f() {
    let desk = desk!();
    desk.text("states @anole --columns ecomorph --model mk --maps 1 --out .", 0);
    let data =
        format!("--tree maps.simmap --traits {}", checkout().join("docs/data/anole/traits.csv").display());
    on_board(
        &desk,
        "stm32f405",
        &format!("sample {data} --columns SVL --painted --model ou --chains 1 --burn-in 20 --draws 12"),
        3,
    );
}

#[test]
#[ignore = "builds ten more images"]
fn shifts_histories_and_changed_trees_agree_on_the_cortex_m4f() {
    let desk = desk!();
    desk.text("simulate --tips 8 --regimes habitat --states dry,wet --fix q=1 --out .", 0);
    let models = [
        "--model ou --shifts theta",
        "--shifts sigma2",
        "--model ou --regimes habitat",
        "--model kappa",
        "--model delta",
    ];
    for (model, precision) in models.into_iter().flat_map(|model| [(model, "f32"), (model, "f64")]) {
        let run = format!("--chains 2 --burn-in 60 --draws 12 --precision {precision}");
        on_board(&desk, "stm32f405", &format!("sample @ --columns x {model} {run}"), 3);
    }
}

#[test]
#[ignore = "builds for four more cores"]
fn the_suite_agrees_on_the_cortex_m0_m3_m7_and_m33() {
    ["rp2040", "stm32f205", "stm32h743", "rp2350"].into_iter().for_each(the_suite_agrees_on);
}

#[test]
fn the_suite_agrees_without_vector_instructions() {
    let desk = desk!();
    for line in suite(&desk) {
        let digest = json_of(&mut desk.command(&line), 3)["digest"].take();
        for simd in ["avx2", "none"] {
            let capped = json_of(desk.command(&line).env("ROOTWARD_SIMD", simd), 3);
            assert_eq!(capped["digest"], digest, "{line}");
        }
    }
}

#[test]
#[ignore = "builds for another processor"]
fn the_suite_agrees_on_aarch64() {
    let (desk, target) = (desk!(), "aarch64-unknown-linux-gnu");
    let mut cargo = cargo_build(target, "std");
    cargo.current_dir(checkout()).args([
        "-p",
        "rootward-core",
        "--example",
        "run_job",
        "--features",
        "run-job",
    ]);
    cargo.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc");
    succeed(cargo.args(["--target-dir", "target/aarch64"]));
    let runner = checkout().join("target/aarch64").join(target).join("debug/examples/run_job");
    for (index, line) in suite(&desk).enumerate() {
        let digest =
            json_of(&mut desk.command(&format!("{line} --save-job {index}.bin")), 3)["digest"].take();
        let mut qemu = Command::new("qemu-aarch64");
        qemu.args(["-L", "/usr/aarch64-linux-gnu"]).arg(&runner).arg(desk.path(&format!("{index}.bin")));
        assert_eq!(String::from_utf8(succeed(&mut qemu).stdout).unwrap().trim(), digest, "{line}");
    }
}

#[test]
#[ignore = "builds eight more images"]
fn the_smallest_image_for_each_family_has_what_its_job_needs() {
    let desk = desk!();
    let wanted = [
        "--predictors",
        "HL --model ou",
        "two-locus",
        "--model mk",
        "--model sde",
        "--method guided",
        "kunita",
        "--family poisson",
    ];
    let suite = desk.suite("f32");
    for words in wanted {
        on_board(&desk, "stm32f405", suite.iter().find(|line| line.contains(words)).unwrap(), 3);
    }
}

#[test]
#[ignore = "builds two more images"]
fn switching_and_confinement_agree_in_images_of_their_own() {
    let desk = desk!();
    desk.text(rootward_tests::SIMULATE_TRACKS, 0);
    desk.write("slow.csv", desk.read("sim/tracks.csv"));
    for model in [
        "--exposure 0.5 --switching --sampler nuts --precision f32",
        "slow.csv --exposure 1,0.5 --frame-time 0.1,0.2 --model confined --tie j,tau,noise",
    ] {
        let job = format!("sample --tracks sim/tracks.csv {model} --chains 1 --burn-in 20 --draws 12");
        on_board(&desk, "stm32f405", &format!("{job} --all-models"), 3);
    }
}
