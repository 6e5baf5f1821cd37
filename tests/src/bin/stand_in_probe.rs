//! Stands in for probe-rs 0.32 with an nRF52840 of revision 3 attached, in that tool's words and exit statuses.
//!
//! It runs the real image in QEMU, and reads its RTT buffer as a probe does. The chip's state is files in the
//! folder `STAND_IN_CHIP`: `locked`, `flash` with its `address`, and `reset-catch` while that is set.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use object::{Object, ObjectSection, ObjectSymbol};
use rootward_tests::debugger::{Debugger, PC, RTT_CHANNEL, SP, Stop, nrf52840};

/// How long the core runs before RTT is attached. It could fill its buffer many times over.
const LATE: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(2);
const BLOCK_IF_FULL: u32 = 2;
/// `bkpt 0xab`, by which firmware ends.
const SEMIHOSTING_CALL: [u8; 2] = [0xab, 0xbe];
const HARD_FAULT_VECTOR: u32 = 0xc;
/// Where an exception's frame has the address of the instruction that caused it.
const STACKED_PC: u32 = 24;

const LOCKED: &str = "Connecting to the chip was unsuccessful.

Caused by:
    0: An ARM specific error occurred.
    1: An operation could not be performed because it lacked the permission to do so: erase_all";

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

extern "C" fn interrupt(_: libc::c_int) {
    IS_INTERRUPTED.store(true, Ordering::Relaxed);
}

fn main() -> ExitCode {
    // SAFETY: the handler only stores to an atomic.
    unsafe { libc::signal(libc::SIGINT, interrupt as *const () as libc::sighandler_t) };
    match obey(std::env::args().skip(1)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn obey(mut words: impl Iterator<Item = String>) -> Result<(), &'static str> {
    let verb = words.next().unwrap();
    if verb == "--version" {
        let version = std::env::var("STAND_IN_VERSION").unwrap_or("0.32.0".into());
        println!("probe-rs {version} (git commit: crates.io)");
        return Ok(());
    }
    let mut options = BTreeMap::new();
    while let Some(word) = words.next() {
        match &*word {
            "--chip" | "--binary-format" | "--base-address" | "--log-format" => {
                options.insert(word, words.next().unwrap())
            }
            "--allow-erase-all" | "--always-print-stacktrace" => options.insert(word, String::new()),
            _ if word.starts_with('-') => return Err("unexpected argument"),
            _ => options.insert("file".into(), word),
        };
    }
    assert_eq!(options["--chip"], "nRF52840_xxAA");

    let chip = PathBuf::from(std::env::var_os("STAND_IN_CHIP").unwrap());
    if chip.join("locked").exists() {
        eprintln!(
            " WARN probe_rs::vendor::nordicsemi::sequences::nrf52: Core is locked. Erase procedure will be started to unlock it."
        );
        if !options.contains_key("--allow-erase-all")
            && std::env::var_os("PROBE_RS_ALLOW_ERASE_ALL").is_none()
        {
            return Err(LOCKED);
        }
        _ = fs::remove_file(chip.join("flash"));
        fs::remove_file(chip.join("locked")).unwrap();
    }
    eprintln!("     Finished in 0.50s");
    if verb == "download" {
        assert_eq!(options["--binary-format"], "bin");
        fs::copy(&options["file"], chip.join("flash")).unwrap();
        fs::write(chip.join("address"), &options["--base-address"]).unwrap();
        return Ok(());
    }
    assert_eq!((&*verb, &*options["--log-format"]), ("run", "{s}"));
    fs::write(chip.join("reset-catch"), "").unwrap();
    let result = run(&chip, Path::new(&options["file"]), options.contains_key("--always-print-stacktrace"));
    // Letting go of a chip takes time, in which an impatient caller would kill it.
    std::thread::sleep(Duration::from_millis(50));
    fs::remove_file(chip.join("reset-catch")).unwrap();
    result
}

fn run(chip: &Path, path: &Path, always_trace: bool) -> Result<(), &'static str> {
    let image = fs::read(path).unwrap();
    let file = object::File::parse(&*image).unwrap();
    let address = fs::read_to_string(chip.join("address")).unwrap();
    let job = format!("loader,file={},addr={address},force-raw=on", chip.join("flash").display());
    let mut core = nrf52840(path, &["-device", &job], b"AAF0", u32::MAX);
    let hard_fault = core.word(HARD_FAULT_VECTOR) & !1;
    core.break_at(hard_fault);
    let text = file.section_by_name(".text").unwrap();
    for (address, code) in (text.address() as u32..).step_by(2).zip(text.data().unwrap().chunks(2)) {
        if code == SEMIHOSTING_CALL {
            core.break_at(address);
        }
    }

    let stop = print_log(&mut core, &image, file.symbol_by_name("_SEGGER_RTT").unwrap().address() as u32);
    let mut frames = vec![core.core_register(PC)];
    let result = match stop {
        Stop::Time => {
            eprintln!("Received Ctrl+C, exiting");
            println!("Exited by user request");
            Ok(())
        }
        Stop::Stray => panic!("the firmware touched an unknown address at {frames:#x?}"),
        Stop::Breakpoint if frames[0] == hard_fault => {
            let stack = core.core_register(SP);
            frames.push(core.word(stack + STACKED_PC));
            println!("Firmware exited unexpectedly: Exception");
            Err("Exception")
        }
        Stop::Breakpoint => {
            // The call's second argument points to a reason, and to a status.
            let arguments = core.core_register(1);
            match core.word(arguments + 4) {
                0 => {
                    println!("Firmware exited successfully");
                    Ok(())
                }
                status => {
                    println!("Firmware exited with: Application exit (Unknown exit code {status})");
                    Err("Application exit")
                }
            }
        }
    };
    if always_trace || result.is_err() {
        println!("Core 0");
        let symbols = file.symbol_map();
        for (depth, pc) in frames.into_iter().enumerate() {
            // The symbol of a Thumb function is odd.
            println!("    Frame {depth}: {} @ {pc:#x}", symbols.get(u64::from(pc | 1)).unwrap().name());
        }
    }
    result
}

/// Attaches late to RTT's `control_block`, and prints the log until the core stops or the user interrupts.
fn print_log(core: &mut Debugger, image: &[u8], control_block: u32) -> Stop {
    let table = defmt_decoder::Table::parse(image).unwrap().unwrap();
    let mut decoder = table.new_stream_decoder();
    let [buffer, size, written, read, mode] = RTT_CHANNEL.map(|offset| control_block + offset);
    let mut stop = core.run(LATE);
    while core.read(control_block, 10) != b"SEGGER RTT" || core.word(mode) == 0 {
        assert_eq!(stop, Stop::Time, "the firmware must set up RTT");
        stop = core.run(POLL);
    }
    core.set_word(mode, BLOCK_IF_FULL);
    let (buffer, size) = (core.word(buffer), core.word(size));
    loop {
        let (from, to) = (core.word(read), core.word(written));
        let ring = core.read(buffer, size).repeat(2);
        decoder.received(&ring[from as usize..(if to < from { to + size } else { to }) as usize]);
        core.set_word(read, to);
        loop {
            match decoder.decode() {
                Ok(frame) => println!("{}", frame.display_message()),
                Err(defmt_decoder::DecodeError::Malformed) => {}
                Err(defmt_decoder::DecodeError::UnexpectedEof) => break,
            }
        }
        if stop != Stop::Time || IS_INTERRUPTED.load(Ordering::Relaxed) {
            return stop;
        }
        stop = core.run(POLL);
    }
}
