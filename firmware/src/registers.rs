//! Every register that this crate touches by its address, with the fields and values that it uses.
//!
//! `tests/registers` includes this file, and holds each against its maker's description of the chip.

#![allow(dead_code, reason = "an image uses those of one chip")]

/// A 32-bit register.
#[derive(Clone, Copy)]
pub(crate) struct Register(usize);

impl Register {
    pub(crate) const fn address(self) -> usize {
        self.0
    }

    pub(crate) fn read(self) -> u32 {
        // SAFETY: only this file makes registers, and each chip's are used only on that chip.
        unsafe { core::ptr::with_exposed_provenance::<u32>(self.0).read_volatile() }
    }

    pub(crate) fn write(self, value: u32) {
        // SAFETY: as for `read`. None of them moves or changes memory that the program uses.
        unsafe { core::ptr::with_exposed_provenance_mut::<u32>(self.0).write_volatile(value) }
    }
}

pub(crate) mod nrf51 {
    use super::Register;

    pub(crate) const POWER_RAMON: Register = Register(0x4000_0524);
    pub(crate) const POWER_RAMONB: Register = Register(0x4000_0554);
    /// Each of the two has two blocks of RAM.
    pub(crate) const BOTH_BLOCKS_ON: u32 = 0b11;

    pub(crate) const TIMER0_TASKS_START: Register = Register(0x4000_8000);
    pub(crate) const TIMER0_TASKS_CAPTURE0: Register = Register(0x4000_8040);
    /// What starts a task.
    pub(crate) const TRIGGER: u32 = 1;
    pub(crate) const TIMER0_BITMODE: Register = Register(0x4000_8508);
    pub(crate) const BITMODE_32: u32 = 3;
    pub(crate) const TIMER0_PRESCALER: Register = Register(0x4000_8510);
    pub(crate) const TIMER0_CC0: Register = Register(0x4000_8540);
}

pub(crate) mod nrf52840 {
    use super::Register;

    pub(crate) const FICR_INFO_VARIANT: Register = Register(0x1000_0104);
    pub(crate) const UICR_APPROTECT: Register = Register(0x1000_1208);
    /// Its only field, all of whose bits are set once it has been erased.
    pub(crate) const PALL: u32 = 0xff;
    pub(crate) const PALL_HW_DISABLED: u32 = 0x5a;
    pub(crate) const APPROTECT_DISABLE: Register = Register(0x4000_0558);
    pub(crate) const SW_DISABLE: u32 = 0x5a;

    pub(crate) const NVMC_READY: Register = Register(0x4001_e400);
    pub(crate) const READY: u32 = 1;
    pub(crate) const NVMC_CONFIG: Register = Register(0x4001_e504);
    pub(crate) const READ_ONLY: u32 = 0;
    pub(crate) const WRITE_ENABLED: u32 = 1;
}

pub(crate) mod stm32h743 {
    use super::Register;

    pub(crate) const PWR_CSR1: Register = Register(0x5802_4804);
    pub(crate) const ACTVOSRDY: u32 = 1 << 13;
    pub(crate) const PWR_CR3: Register = Register(0x5802_480c);
    pub(crate) const LDOEN: u32 = 1 << 1;

    pub(crate) const DBGMCU_IDC: Register = Register(0x5c00_1000);
    pub(crate) const REV_ID_SHIFT: u32 = 16;
    pub(crate) const AXI_TARG7_FN_MOD: Register = Register(0x5100_8108);
    pub(crate) const READ_ISS_OVERRIDE: u32 = 1;
}
