//! What the smallest image takes on each board. With `--nocapture` this prints the manual's tables.

use std::collections::BTreeMap;

use rootward_tests::{SIMULATE_TRACKS, TUTORIAL, desk, number};
use serde_json::Value;

use crate::{boards, on_board};

/// For each precision: bytes of flash, bytes of RAM with the stack, and instructions a step on the Cortex-M4F.
pub(crate) const BUDGETS: [(&str, f64, f64, f64); 2] =
    [("f32", 32_768.0, 8192.0, 6000.0), ("f64", 49_152.0, 12_288.0, 260_000.0)];

const HEADER: &str = "| Board | Precision | Flash, with the job | Static RAM | Stack | Instructions a step |";

#[test]
#[ignore = "builds for every core"]
fn every_board_keeps_its_budgets() {
    let instructions = keep_their_budgets(boards().keys().map(String::as_str));
    // The two run the same code in the same machine, and count it with different timers.
    let ratio = instructions[&("nrf51822".into(), "f32")] / instructions[&("rp2040".into(), "f32")];
    assert!((ratio - 1.0).abs() < 0.001, "{instructions:?}");
}

#[test]
fn the_smallest_board_and_the_cortex_m4f_keep_their_budgets() {
    keep_their_budgets(["nrf51822", "stm32f405"]);
}

/// Returns the instructions a step for each board and precision.
fn keep_their_budgets<'a>(
    boards: impl IntoIterator<Item = &'a str>,
) -> BTreeMap<(String, &'static str), f64> {
    let (desk, mut excesses, mut counts) = (desk!(), Vec::new(), BTreeMap::new());
    println!("{HEADER}");
    for board in boards {
        for (precision, most_flash, most_ram, most_instructions) in BUDGETS {
            let device = on_board(&desk, board, &format!("sample {TUTORIAL} --precision {precision}"), 0);
            let [flash, ram, stack, instructions] =
                print_row(&format!("| `{board}` | `{precision}`"), &device);
            counts.insert((board.into(), precision), instructions);
            let is_m4f = ["stm32f405", "nrf52840"].contains(&board);
            if flash > most_flash || ram + stack > most_ram || is_m4f && instructions > most_instructions {
                excesses.push(device);
            }
        }
    }
    assert!(excesses.is_empty(), "{excesses:#?}");
    counts
}

#[test]
fn the_instructions_do_not_depend_on_equal_edges() {
    let desk = desk!();
    desk.text("simulate --tips 100 --columns x,y --fix sigma2=0.5 --fix noise=0.01 --out .", 0);
    for (precision, .., most) in BUDGETS {
        let line = format!("sample {} --precision {precision}", TUTORIAL.replace("@gaussian_tree", "@"));
        let device = on_board(&desk, "stm32f405", &line, 0);
        assert!(number(&device["instructions_per_step"]) <= most, "{device}");
    }
}

#[test]
#[ignore = "builds six more images"]
fn jobs_that_take_no_shortcut_keep_their_budgets() {
    let desk = desk!();
    desk.text("simulate --tips 1000 --columns x,y --fix sigma2=0.5 --fix noise=0.01 --out .", 0);
    let (large, guided) = (TUTORIAL.replace("@gaussian_tree", "@"), format!("{TUTORIAL} --method guided"));
    // The most instructions a step are a tenth above what was measured.
    let jobs = [
        ("1,000 tips", &large, "stm32f405", "f32", 90_000.0),
        ("1,000 tips", &large, "stm32f405", "f64", 2_400_000.0),
        ("1,000 tips", &large, "nrf51822", "f32", 2_900_000.0),
        ("Guided", &guided, "stm32f405", "f32", 520_000.0),
        ("Guided", &guided, "stm32f405", "f64", 4_000_000.0),
        ("Guided", &guided, "rp2040", "f32", 4_900_000.0),
    ];
    println!("| Job {HEADER}");
    for (name, job, board, precision, most_instructions) in jobs {
        let line = format!("sample {job} --precision {precision} --chains 1 --burn-in 100 --draws 50");
        let device = on_board(&desk, board, &line, 3);
        let [.., instructions] = print_row(&format!("| {name} | `{board}` | `{precision}`"), &device);
        assert!(instructions <= most_instructions, "{device}");
    }
}

/// Prints and returns the four measurements.
fn print_row(start: &str, device: &Value) -> [f64; 4] {
    let measured @ [flash, ram, stack, instructions] =
        ["flash_bytes", "ram_bytes", "stack_bytes", "instructions_per_step"]
            .map(|name| number(&device[name]));
    println!("{start} | {flash} | {ram} | {stack} | {instructions} |");
    assert!(stack > 1000.0 && instructions > 1000.0, "a measurement has failed: {device}");
    measured
}

/// `on_board` checks the stack. These come nearest to their allowances, on the core with the largest frames.
#[test]
#[ignore = "builds four more images"]
fn the_deepest_stacks_are_within_what_the_fit_check_allows_for() {
    let desk = desk!();
    desk.text(SIMULATE_TRACKS, 0);
    desk.text("simulate --tips 8 --columns a,b,c,d,e --fix sigma2=0.5 --fix noise=0.01 --out .", 0);
    let attracted = "--model ou --cov isotropic --noise isotropic";
    for job in [
        "--tracks sim/tracks.csv --exposure 0.5 --model two-locus-rouse --sampler nuts --precision f32",
        &format!("@ --columns a,b {attracted} --precision f32"),
        &format!("@ --columns a,b,c,d,e {attracted} --sampler nuts --precision f64"),
        &format!("@ --columns a,b,c,d,e {attracted} --fix theta=0 --method guided --precision f64"),
    ] {
        on_board(&desk, "rp2040", &format!("sample {job} --chains 1 --burn-in 20 --draws 12"), 3);
    }
}
