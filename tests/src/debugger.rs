//! QEMU under a debugger, which does to it what a probe does to a chip, and plays the registers that it lacks.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

/// The starts and lengths of all addresses but flash, the RAM at [`SCRATCH`], and the core's own registers.
const FOREIGN: [(u32, u32); 2] = [(0x1000_0000, 0x0f00_0000), (0x2400_0000, 0xbc00_0000)];
/// A word of RAM that stands in for a register during one instruction.
const SCRATCH: u32 = 0x2000_0000;
/// Where RTT's control block has the first channel's buffer, size, write cursor, read cursor and mode.
pub const RTT_CHANNEL: [u32; 5] = [28, 32, 36, 40, 44];
/// The number of the stack pointer among the core's registers.
pub const SP: usize = 13;
/// That of the program counter.
pub const PC: usize = 15;

/// What the firmware did to a register.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// It read this address.
    Read(u32),
    /// It wrote to this address, this value.
    Write(u32, u32),
}

/// Why the core has halted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// Its time was up.
    Time,
    /// It is at a breakpoint.
    Breakpoint,
    /// It is about to touch an address that is neither its memory nor one of the registers.
    Stray,
}

/// A halted core.
#[derive(Debug)]
pub struct Debugger {
    qemu: Child,
    replies: Receiver<String>,
    /// For each address, what reads of it give in turn. The last repeats.
    registers: BTreeMap<u32, Vec<u32>>,
    /// All accesses to them so far.
    pub accesses: Vec<Access>,
}

impl Debugger {
    /// Holds `machine` at its reset, with `image` in flash, more `options` of QEMU, and these `registers`.
    pub fn start(machine: &str, image: &Path, options: &[&str], registers: &[(u32, &[u32])]) -> Self {
        let mut qemu = Command::new("qemu-system-arm");
        qemu.args(["-M", machine, "-display", "none", "-monitor", "none", "-serial", "none"]);
        qemu.args(["-S", "-gdb", "stdio", "-kernel"]).arg(image).args(options);
        let mut qemu =
            qemu.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (output, (sender, replies)) = (BufReader::new(qemu.stdout.take().unwrap()), channel());
        // A packet of GDB's protocol is `$text#checksum`.
        std::thread::spawn(move || {
            let texts = output.split(b'#').map_while(|bytes| String::from_utf8(bytes.ok()?).ok());
            texts
                .filter_map(|text| Some(text.split_once('$')?.1.to_owned()))
                .try_for_each(|text| sender.send(text))
        });
        let registers = registers.iter().map(|&(address, values)| (address, values.to_vec())).collect();
        let mut debugger = Self { qemu, replies, registers, accesses: Vec::new() };
        FOREIGN.iter().for_each(|(start, length)| debugger.order(&format!("Z4,{start:x},{length:x}")));
        debugger
    }

    /// Sets a breakpoint.
    pub fn break_at(&mut self, address: u32) {
        self.order(&format!("Z1,{:x},2", address & !1));
    }

    /// Makes a read of this word of RAM count as stray.
    pub fn forbid_reading(&mut self, address: u32) {
        self.order(&format!("Z3,{address:x},4"));
    }

    /// Reads memory.
    pub fn read(&mut self, address: u32, length: u32) -> Vec<u8> {
        let hex = if length == 0 { String::new() } else { self.ask(&format!("m{address:x},{length:x}")) };
        (0..2 * length as usize)
            .step_by(2)
            .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
            .collect()
    }

    /// Reads a word of memory.
    pub fn word(&mut self, address: u32) -> u32 {
        u32::from_le_bytes(self.read(address, 4).try_into().unwrap())
    }

    /// Writes one.
    pub fn set_word(&mut self, address: u32, value: u32) {
        self.order(&format!("M{address:x},4:{:08x}", value.swap_bytes()));
    }

    /// Reads one of the core's registers.
    pub fn core_register(&mut self, number: usize) -> u32 {
        u32::from_str_radix(&self.ask("g")[8 * number..][..8], 16).unwrap().swap_bytes()
    }

    fn set_core_register(&mut self, number: usize, value: u32) {
        let mut all = self.ask("g");
        all.replace_range(8 * number..8 * number + 8, &format!("{:08x}", value.swap_bytes()));
        self.order(&format!("G{all}"));
    }

    /// Lets the core run, for at most this `time`.
    pub fn run(&mut self, time: Duration) -> Stop {
        let deadline = Instant::now() + time;
        loop {
            self.send("c");
            let reply = self.replies.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let reply = reply.unwrap_or_else(|_| {
                // Ctrl-C.
                self.qemu.stdin.as_ref().unwrap().write_all(&[3]).unwrap();
                self.replies.recv().unwrap()
            });
            // The reply begins with the number of a signal, and 5 is a trap.
            match (reply.starts_with("T05"), reply.contains("watch")) {
                (false, _) => return Stop::Time,
                (true, false) => return Stop::Breakpoint,
                (true, true) if self.play_register().is_none() => return Stop::Stray,
                (true, true) => {}
            }
        }
    }

    /// Carries out the next instruction, if it loads or stores one of the registers, by aiming it at RAM.
    fn play_register(&mut self) -> Option<()> {
        let pc = self.core_register(PC);
        let code = self.word(pc);
        let (first, second) = (code & 0xffff, code >> 16);
        // The forms of LDR and STR that leave their base as it is.
        let (is_load, base, target, offset) = match (first & 0xffe0, second & 0xf00) {
            (0x6000..0x7000, _) => (first >> 11, first >> 3 & 7, first & 7, (first >> 6 & 31) * 4),
            (0x5000..0x5200 | 0x5800..0x5a00, _) => {
                (first >> 11, first >> 3 & 7, first & 7, self.core_register(first as usize >> 6 & 7))
            }
            (0xf840, 0) => (
                first >> 4,
                first & 15,
                second >> 12,
                self.core_register(second as usize & 15) << (second >> 4 & 3),
            ),
            (0xf8c0, _) => (first >> 4, first & 15, second >> 12, second & 0xfff),
            (0xf840, 0xc00) => (first >> 4, first & 15, second >> 12, (second & 0xff).wrapping_neg()),
            _ => return None,
        };
        let (is_load, origin) = (is_load & 1 == 1, self.core_register(base as usize));
        let (address, stored) = (origin.wrapping_add(offset), self.core_register(target as usize));
        let values = self.registers.get_mut(&address)?;
        let value = if is_load && values.len() > 1 { values.remove(0) } else { values[0] };
        self.accesses.push(if is_load { Access::Read(address) } else { Access::Write(address, stored) });

        let kept = self.word(SCRATCH);
        self.set_word(SCRATCH, value);
        self.set_core_register(base as usize, SCRATCH.wrapping_sub(offset));
        self.ask("s");
        if !(is_load && base == target) {
            self.set_core_register(base as usize, origin);
        }
        self.set_word(SCRATCH, kept);
        Some(())
    }

    fn send(&mut self, text: &str) {
        let packet = format!("${text}#{:02x}", text.bytes().fold(0, u8::wrapping_add));
        self.qemu.stdin.as_ref().unwrap().write_all(packet.as_bytes()).unwrap();
    }

    fn ask(&mut self, text: &str) -> String {
        self.send(text);
        self.replies.recv().unwrap()
    }

    fn order(&mut self, text: &str) {
        assert_eq!(self.ask(text), "OK", "{text}");
    }
}

impl Drop for Debugger {
    fn drop(&mut self) {
        _ = self.qemu.kill();
        _ = self.qemu.wait();
    }
}

/// The addresses of the nRF52840's `FICR.INFO.VARIANT`, `UICR.APPROTECT`, `APPROTECT.DISABLE`, `NVMC.READY` and
/// `NVMC.CONFIG`.
pub const NRF52840: [u32; 5] = [0x1000_0104, 0x1000_1208, 0x4000_0558, 0x4001_e400, 0x4001_e504];

/// An nRF52840 of this `variant`, such as `AAF0`, with `protection` in its `UICR.APPROTECT`.
/// Its flash is busy when first asked.
pub fn nrf52840(image: &Path, options: &[&str], variant: &[u8; 4], protection: u32) -> Debugger {
    let values: [&[u32]; 5] = [&[u32::from_be_bytes(*variant)], &[protection], &[0], &[0, 1], &[0]];
    Debugger::start("mps2-an386", image, options, &Vec::from_iter(NRF52840.into_iter().zip(values)))
}
