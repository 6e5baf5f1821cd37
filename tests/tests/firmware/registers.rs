//! The registers that the firmware touches: only those that the manual lists, and in the order that a chip needs.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use object::{Object, ObjectSymbol};
use rootward_tests::debugger::Access::{self, Read, Write};
use rootward_tests::debugger::{Debugger, NRF52840, PC, RTT_CHANNEL, Stop, nrf52840};
use rootward_tests::{checkout, desk};

use crate::{build, probe, succeed};

/// Far more than a start takes. Only a failing test waits for it.
const LONG: Duration = Duration::from_secs(60);

/// Asserts that the manual's table has each of these addresses for `board`.
pub(crate) fn assert_listed(board: &str, touched: BTreeSet<u32>) {
    let manual = std::fs::read_to_string(checkout().join("docs/firmware.md")).unwrap();
    let is_for_board = |row: &&str| {
        row.split('|').nth(1).is_some_and(|boards| boards.contains(board) != boards.contains("All but"))
    };
    let listed: String = manual.lines().filter(is_for_board).collect();
    assert!(!touched.is_empty(), "every job reads a clock");
    for address in touched {
        assert!(listed.contains(&format!("`{address:#x}`")), "{address:#x} is not listed for {board}");
    }
}

/// The addresses in QEMU's trace of all accesses to devices. One to any other address faults.
pub(crate) fn in_trace(trace: &str) -> BTreeSet<u32> {
    let address = |line: &str| {
        let (_, rest) = line.split_once(" addr 0x").unwrap();
        u32::from_str_radix(rest.split(' ').next().unwrap(), 16).unwrap()
    };
    // QEMU passes an access to SysTick on to an inner device, and traces it again there.
    trace.lines().filter(|line| !line.ends_with("'systick'")).map(address).collect()
}

fn addresses(accesses: &[Access]) -> BTreeSet<u32> {
    accesses.iter().map(|&(Read(address) | Write(address, _))| address).collect()
}

/// What `core` does to its registers before `image` first asks whether RTT blocks.
fn until_it_looks_for_a_probe(mut core: Debugger, image: &[u8]) -> Vec<Access> {
    let file = object::File::parse(image).unwrap();
    let [.., mode] = RTT_CHANNEL;
    core.forbid_reading(file.symbol_by_name("_SEGGER_RTT").unwrap().address() as u32 + mode);
    assert_eq!(core.run(LONG), Stop::Stray);
    std::mem::take(&mut core.accesses)
}

#[test]
#[ignore = "builds another image"]
fn an_example_on_the_nrf51822_powers_all_of_its_ram() {
    let (desk, image) = (desk!(), build("nrf51822", "sensor", "f32,rtt"));
    let [ramon, ramonb] = [0x4000_0524, 0x4000_0554];
    // The upper half says what stays on in System OFF.
    let registers = [(ramon, &[0x1_0001][..]), (ramonb, &[0])];
    let core =
        Debugger::start("microbit", &desk.write("image.elf", &image).path("image.elf"), &[], &registers);
    assert_eq!(
        until_it_looks_for_a_probe(core, &image),
        [Read(ramon), Write(ramon, 0x1_0003), Read(ramonb), Write(ramonb, 3)]
    );
}

#[test]
fn the_nrf52840_opens_its_port_from_revision_3_and_leaves_earlier_chips_alone() {
    let desk = desk!();
    let path = desk.write("image.elf", &*probe::IMAGE).path("image.elf");
    let start = |variant, protection| {
        // All this must come first, since a locked port lets no probe in.
        let accesses = until_it_looks_for_a_probe(nrf52840(&path, &[], variant, protection), &probe::IMAGE);
        assert_listed("nrf52840", addresses(&accesses));
        accesses
    };
    let [variant, uicr, disable, ready, config] = NRF52840;
    let (busy, done) = (Read(ready), Read(ready));
    let programmed = [Write(config, 1), busy, done, Write(uicr, 0x5a), done, Write(config, 0), done];
    let (look, open) = ([Read(variant), Read(uicr)], [Write(disable, 0x5a)]);
    assert_eq!(start(b"AAF0", u32::MAX), [&look[..], &programmed, &open].concat());
    // Flash is written once, and never against the owner's wish.
    for protection in [0x5a, 0] {
        assert_eq!(start(b"AAF0", protection), [&look[..], &open].concat());
    }
    for earlier in [b"AAD0", b"CAAA", &[0xff; 4]] {
        assert_eq!(start(earlier, u32::MAX), [Read(variant)]);
    }
}

#[test]
fn an_example_on_the_stm32h743_has_its_supply_before_it_writes_ram() {
    let (desk, image) = (desk!(), build("stm32h743", "sensor", "f32,rtt"));
    let path = desk.write("image.elf", &image).path("image.elf");
    let file = object::File::parse(&*image).unwrap();
    let [csr1, cr3, idc, fn_mod] = [0x5802_4804, 0x5802_480c, 0x5c00_1000, 0x5100_8108];
    // CR3 as after reset, and CSR1 ready at the third read.
    let supply = [Read(cr3), Write(cr3, 6), Read(csr1), Read(csr1), Read(csr1), Read(idc)];
    let (revision_y, revision_v) = (0x1003_6450, 0x2003_6450);
    for (id, fix) in [(revision_y, &[Write(fn_mod, 1)][..]), (revision_v, &[])] {
        let registers = [(cr3, &[6][..]), (csr1, &[0x4000, 0x4000, 0x6000]), (idc, &[id]), (fn_mod, &[0])];
        // This machine has its flash in the same place, and nothing where the chip has its RAM.
        let mut core = Debugger::start("netduinoplus2", &path, &[], &registers);
        assert_eq!(core.run(LONG), Stop::Stray);
        assert_eq!(file.symbol_map().get(u64::from(core.core_register(PC))).unwrap().name(), "Reset");
        assert_eq!(core.accesses, [&supply, fix].concat());
        assert_listed("stm32h743", addresses(&core.accesses));
    }
}

#[test]
#[ignore = "builds the descriptions of four chips"]
fn every_register_is_as_its_maker_describes_it() {
    succeed(Command::new("cargo").current_dir(checkout().join("tests/registers")).args([
        "test",
        "--locked",
        "--target-dir",
        "../../target/registers",
    ]));
}
