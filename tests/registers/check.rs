//! Every address, field and value in the firmware's list of registers and in the manual's, against the crates
//! that are generated from the makers' SVD files. A field is read off a copy of its peripheral in ordinary memory.

#![cfg(test)]

#[path = "../../firmware/src/registers.rs"]
mod registers;

const MANUAL: &str = include_str!("../../docs/firmware.md");

#[track_caller]
fn assert_in_manual(name: &str, address: usize) {
    assert!(MANUAL.contains(&format!("`{name}` `{address:#x}`")), "{name} is at {address:#x}");
}

/// Asserts that the firmware and the manual have each register at its address.
macro_rules! are_at {
    ($($register:ident: $address:expr),+ $(,)?) => {$(
        assert_eq!($register.address(), $address, stringify!($register));
        assert_in_manual(stringify!($register), $address);
    )+};
}

/// A peripheral's registers, all zero, and the address of the real ones.
struct Mirror<Block>(Box<Block>, usize);

impl<Block> Mirror<Block> {
    fn of(real: *const Block) -> Self {
        // SAFETY: a block of registers is integers in cells.
        Self(unsafe { Box::new_zeroed().assume_init() }, real.addr())
    }

    /// The real address of one of them.
    fn address<Register>(&self, register: &Register) -> usize {
        self.1 + (std::ptr::from_ref(register).addr() - (&raw const *self.0).addr())
    }
}

#[test]
fn nrf51() {
    use registers::nrf51::*;

    let (power, timer) = (Mirror::of(nrf51_pac::POWER::PTR), Mirror::of(nrf51_pac::TIMER0::PTR));
    are_at! {
        POWER_RAMON: power.address(&power.0.ramon),
        POWER_RAMONB: power.address(&power.0.ramonb),
        TIMER0_TASKS_START: timer.address(&timer.0.tasks_start),
        TIMER0_TASKS_CAPTURE0: timer.address(&timer.0.tasks_capture[0]),
        TIMER0_BITMODE: timer.address(&timer.0.bitmode),
        TIMER0_PRESCALER: timer.address(&timer.0.prescaler),
        TIMER0_CC0: timer.address(&timer.0.cc[0]),
    }
    power.0.ramon.modify(|_, w| w.onram0().ram0on().onram1().ram1on());
    power.0.ramonb.modify(|_, w| w.onram2().ram2on().onram3().ram3on());
    assert_eq!([power.0.ramon.read().bits(), power.0.ramonb.read().bits()], [BOTH_BLOCKS_ON; 2]);
    timer.0.bitmode.modify(|_, w| w.bitmode()._32bit());
    assert_eq!(timer.0.bitmode.read().bits(), BITMODE_32);
    // The firmware leaves the mode as it is after reset.
    timer.0.mode.reset();
    assert!(timer.0.mode.read().mode().is_timer());
}

#[test]
fn nrf52840() {
    use nrf_pac::{APPROTECT, FICR, NVMC, UICR, approtect, nvmc, uicr};
    use registers::nrf52840::*;

    are_at! {
        FICR_INFO_VARIANT: FICR.info().variant().as_ptr().addr(),
        UICR_APPROTECT: UICR.approtect().as_ptr().addr(),
        APPROTECT_DISABLE: APPROTECT.disable().as_ptr().addr(),
        NVMC_READY: NVMC.ready().as_ptr().addr(),
        NVMC_CONFIG: NVMC.config().as_ptr().addr(),
    }
    for (ours, theirs) in
        [(PALL, uicr::vals::Pall::Disabled), (PALL_HW_DISABLED, uicr::vals::Pall::HwDisabled)]
    {
        let mut register = uicr::regs::Approtect(0);
        register.set_pall(theirs);
        assert_eq!(register.0, ours);
    }
    let mut disable = approtect::regs::Disable(0);
    disable.set_disable(approtect::vals::Disable::SwDisable);
    assert_eq!(disable.0, SW_DISABLE);
    let mut ready = nvmc::regs::Ready(0);
    ready.set_ready(true);
    assert_eq!(ready.0, READY);
    for (ours, theirs) in [(READ_ONLY, nvmc::vals::Wen::Ren), (WRITE_ENABLED, nvmc::vals::Wen::Wen)] {
        let mut config = nvmc::regs::Config(0);
        config.set_wen(theirs);
        assert_eq!(config.0, ours);
    }
}

#[test]
fn stm32h743() {
    use registers::stm32h743::*;
    use stm32h7::stm32h743::{AXI, DBGMCU, PWR};

    let (pwr, dbgmcu, axi) = (Mirror::of(PWR::PTR), Mirror::of(DBGMCU::PTR), Mirror::of(AXI::PTR));
    let (cr3, csr1, idc, fn_mod) = (pwr.0.cr3(), pwr.0.csr1(), dbgmcu.0.idc(), axi.0.targ7_fn_mod());
    are_at! {
        PWR_CR3: pwr.address(cr3),
        PWR_CSR1: pwr.address(csr1),
        DBGMCU_IDC: dbgmcu.address(idc),
        AXI_TARG7_FN_MOD: axi.address(fn_mod),
    }
    assert_eq!(cr3.modify(|_, w| w.ldoen().set_bit()), LDOEN);
    assert_eq!(fn_mod.modify(|_, w| w.read_iss_override().set_bit()), READ_ISS_OVERRIDE);
    // SAFETY: the two are cells in ordinary memory, which only the chip could write otherwise.
    unsafe {
        csr1.as_ptr().write(ACTVOSRDY);
        idc.as_ptr().write(0x1003 << REV_ID_SHIFT);
    }
    assert!(csr1.read().actvosrdy().bit_is_set());
    assert_eq!(idc.read().rev_id().bits(), 0x1003);
}

/// The cores from the M3 up all have SysTick. On an M0 or an M0+ it is the maker's choice.
#[test]
fn the_cores_own_and_the_rp2040s_systick() {
    use cortex_m::peripheral::{SCB, SYST};

    let (core, ppb, scb) = (Mirror::of(SYST::PTR), Mirror::of(rp2040_pac::PPB::PTR), Mirror::of(SCB::PTR));
    for (name, in_core, in_chip) in [
        ("SYST_CSR", core.address(&core.0.csr), ppb.address(ppb.0.syst_csr())),
        ("SYST_RVR", core.address(&core.0.rvr), ppb.address(ppb.0.syst_rvr())),
        ("SYST_CVR", core.address(&core.0.cvr), ppb.address(ppb.0.syst_cvr())),
    ] {
        assert_eq!(in_core, in_chip);
        assert_in_manual(name, in_chip);
    }
    assert_in_manual("CPACR", scb.address(&scb.0.cpacr));
}

#[test]
fn no_register_is_left_out() {
    let names = include_str!("../../firmware/src/registers.rs")
        .split("const ")
        .filter_map(|rest| rest.split_once(": Register ="));
    for (name, _) in names {
        assert!(include_str!("check.rs").contains(&format!("  {name}: ")), "{name} is not checked");
    }
}
