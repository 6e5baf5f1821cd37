//! The path through a debug probe, against a stand-in for probe-rs that runs the real image.

use std::process::Command;
use std::sync::LazyLock;

use object::{Object, ObjectSection, ObjectSymbol};
use rootward_tests::{Desk, TUTORIAL, desk, fails, number};

use crate::footprint::BUDGETS;
use crate::{build, device_of, with_own_tools};

/// What goes onto a real nRF52840.
pub(crate) static IMAGE: LazyLock<Vec<u8>> =
    LazyLock::new(|| build("nrf52840", "rootward-firmware", "f32,spectrum,rtt"));

/// A desk with the stand-in, and with `image`.
fn bench(image: &[u8]) -> Desk {
    let desk = desk!();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_stand-in-probe"), desk.path("probe-rs")).unwrap();
    desk.write("image.elf", image);
    desk
}

fn sample(desk: &Desk, options: &str) -> Command {
    let line = format!("sample {TUTORIAL} --precision f32 --board nrf52840 --firmware image.elf {options}");
    let mut command = with_own_tools(desk, &line);
    command.env("STAND_IN_CHIP", desk.path(""));
    command
}

/// The image with `instruction` at the start of the program's own `main`, and the address of that.
fn patched(instruction: u16) -> (Vec<u8>, u64) {
    let file = object::File::parse(&**IMAGE).unwrap();
    let main = file.symbols().find(|symbol| symbol.name().unwrap().contains("__cortex_m_rt_main")).unwrap();
    let (text, address) = (file.section_by_name(".text").unwrap(), main.address() & !1);
    let (mut image, at) = (IMAGE.clone(), (text.file_range().unwrap().0 + address - text.address()) as usize);
    image[at..at + 2].copy_from_slice(&instruction.to_le_bytes());
    (image, address)
}

#[track_caller]
fn assert_released(desk: &Desk) {
    assert!(!desk.path("reset-catch").exists(), "probe-rs must have the time to clear its reset catch");
}

#[test]
fn no_draw_is_lost_though_the_probe_attaches_late() {
    let desk = bench(&IMAGE);
    let device = device_of(&mut sample(&desk, ""), 0);
    assert!(device["emulated"] == false && device["instructions_per_step"].is_null(), "{device}");
    assert_released(&desk);

    // With RTT, and with more of an arena than it needs, the image still keeps the budgets.
    let (_, most_flash, most_ram, _) = BUDGETS[0];
    let [flash, ram, stack] = ["flash_bytes", "ram_bytes", "stack_bytes"].map(|name| number(&device[name]));
    let (default_arena, arena_needed) = (2048.0, 512.0);
    assert!(flash <= most_flash && ram - default_arena + arena_needed + stack <= most_ram, "{device}");
    // The fit check allows this much beside the arena.
    assert!((1024.0..=1152.0).contains(&(ram - default_arena)), "{device}");
}

#[test]
fn a_locked_chip_is_erased_only_with_consent() {
    let desk = bench(&IMAGE);
    desk.write("locked", "").write("flash", "somebody's program");
    let words = ["nrf52840 is locked", "--allow-erase-all", "lost"];
    fails(sample(&desk, "").env("PROBE_RS_ALLOW_ERASE_ALL", "true"), 1, &words);
    assert_eq!(desk.read("flash"), "somebody's program");
    device_of(&mut sample(&desk, "--allow-erase-all --chains 1 --draws 10"), 3);
    fails(&mut sample(&desk, "--allow-erase-all --emulate"), 2, &["cannot be used with"]);
}

#[test]
fn a_hard_fault_is_shown_with_its_backtrace() {
    let (image, address) = patched(0xde00); // udf
    let desk = bench(&image);
    let words = [
        "nrf52840 reports: Firmware exited unexpectedly: Exception",
        "Frame 0: HardFault",
        &format!("@ {address:#x}"),
    ];
    fails(&mut sample(&desk, ""), 1, &words);
    assert_released(&desk);
}

#[test]
fn a_hang_is_interrupted_and_shown_with_its_backtrace() {
    let desk = bench(&patched(0xe7fe).0); // A branch to itself.
    fails(
        &mut sample(&desk, "--patience 1"),
        1,
        &["silent", "--patience", "Exited by user request", "Frame 0"],
    );
    assert_released(&desk);
}

#[test]
fn a_refusal_comes_through_the_probe() {
    let desk = bench(&IMAGE);
    fails(&mut sample(&desk, "--model eb"), 2, &["refused", "f32,rtt,traits,eb"]);
    assert_released(&desk);
}

#[test]
fn too_old_a_probe_rs_is_refused_before_anything_is_flashed() {
    let desk = bench(b"no image");
    fails(sample(&desk, "").env("STAND_IN_VERSION", "0.27.0"), 1, &["probe-rs 0.27.0", "0.28 or later"]);
    for version in ["0.28.0", "0.100.1", "1.0.0"] {
        fails(sample(&desk, "").env("STAND_IN_VERSION", version), 2, &["no firmware image"]);
    }
}
