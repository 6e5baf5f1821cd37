//! The proofs that nothing can panic, and the examples.

use std::process::Command;

use object::{Object, ObjectSymbol};
use rootward_tests::{checkout, desk};

use crate::{build, succeed};

/// Links `program` so that it must have no path to a panic. The `parts` show that its work was not optimised away.
fn prove(board: &str, program: &str, features: &str, parts: &[&str]) {
    let image = build(board, program, features);
    let file = object::File::parse(&*image).unwrap();
    let has = |part: &str| file.symbols().any(|symbol| symbol.name().is_ok_and(|name| name.contains(part)));
    assert!(parts.iter().all(|part| has(part)), "{program} lacks one of {parts:?}");
    assert!(!has("panic_fmt") && !has("__rust_alloc"), "{program}");
}

fn prove_for_every_job(precision: &str) {
    let features = format!(
        "{precision},all-models,dim-8,landmarks-32,nuts,transforms,regimes,augmented,switching,proof"
    );
    prove("stm32h743", "no_panic", &features, &["Adaptive", "Trajectory", "GuidedTree", "Online"]);
}

#[test]
fn no_job_can_make_the_core_panic_or_allocate() {
    prove_for_every_job("f32");
}

#[test]
#[ignore = "builds the same code again"]
fn nor_can_a_job_in_f64() {
    prove_for_every_job("f64");
}

/// The lines that the example `program` logs in QEMU, each as its numbers. It must be short, unable to panic, and in the manual.
fn example(program: &str, part: &str) -> Vec<Vec<f64>> {
    let read = |path: &str| std::fs::read_to_string(checkout().join(path)).unwrap();
    assert!(read(&format!("firmware/src/bin/{program}.rs")).lines().count() <= 60);
    prove("stm32f405", program, "f32,proof", &[part]);

    let (desk, image) = (desk!(), build("stm32f405", program, "f32,semihosting"));
    let mut qemu = Command::new("qemu-system-arm");
    qemu.args("-M netduinoplus2 -nographic -monitor none -serial none -semihosting -kernel".split(' '));
    let log = succeed(qemu.arg(desk.write("image.elf", &image).path("image.elf"))).stdout;
    let table = defmt_decoder::Table::parse(&image).unwrap().unwrap();
    let mut decoder = table.new_stream_decoder();
    decoder.received(&log);
    let lines =
        Vec::from_iter(std::iter::from_fn(|| Some(decoder.decode().ok()?.display_message().to_string())));
    let last = lines.last().unwrap();
    assert!(read("docs/embedding.md").contains(last), "the manual does not show {last}");
    let numbers =
        |line: &String| line.split([' ', ',', '[', ']']).filter_map(|word| word.parse().ok()).collect();
    lines.iter().map(numbers).collect()
}

/// Asserts that a mean and a standard deviation hold the `truth`, and that the second is about as `expected`.
#[track_caller]
fn assert_holds(found: &[f64], truth: f64, expected: f64) {
    assert!(
        (found[0] - truth).abs() < 3.0 * found[1] && (found[1] / expected - 1.0).abs() < 0.3,
        "{found:?}"
    );
}

#[test]
fn the_tree_example_finds_its_rate() {
    let lines = example("tree", "Adaptive");
    // Given its ten tips, a draw of an inner node is about 0.3 from the truth.
    assert!(
        lines[1..4].iter().all(|own| (own[0] - own[2]).abs().max((own[1] - own[3]).abs()) < 1.0),
        "{lines:?}"
    );
    // 200 values tell a variance to a tenth.
    assert_holds(&lines[4][2..], 0.5, 0.05);
}

#[test]
fn the_sensor_example_finds_its_variances_and_its_spike() {
    let lines = example("sensor", "Online");
    assert_eq!((lines.len(), &lines[1][..]), (4, &[1500.0][..]));
    assert_holds(&lines[3], 0.01, 0.001);
    assert_holds(&lines[3][2..], 0.09, 0.003);
}

#[test]
fn the_motion_example_finds_its_velocity() {
    let last = &example("motion", "Online")[1];
    assert_holds(last, 0.05, 0.005);
    assert_holds(&last[2..], 0.25, 0.014);
    assert_holds(&last[4..], last[6], 0.28);
}
