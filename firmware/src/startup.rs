//! What silicon needs before `main`. Every program that links this library gets it, without a call.

/// `build.rs` has the linker send the reset handler here in place of `main`. RAM is ready by then.
#[unsafe(no_mangle)]
extern "C" fn __wrap_main() -> ! {
    unsafe extern "C" {
        fn __real_main() -> !;
    }
    #[cfg(startup = "nrf52840")]
    keep_access_port_open();
    // The log overwrites itself until a probe has attached and made it block, which can take 100 ms or more.
    #[cfg(feature = "rtt")]
    while !defmt_rtt::in_blocking_mode() {}
    // SAFETY: this is the program's `main`, and it is called once.
    unsafe { __real_main() }
}

/// From build code F, which is revision 3, the chip locks its debug port at each power-up unless both a word of
/// flash and the running firmware say otherwise. On earlier chips that same word would lock it.
#[cfg(startup = "nrf52840")]
fn keep_access_port_open() {
    use crate::registers::nrf52840::*;

    // Four characters, such as AAF0.
    let [_, _, build_code, _] = FICR_INFO_VARIANT.read().to_be_bytes();
    if !(b'F'..=b'Z').contains(&build_code) {
        return;
    }
    // Anything but an erased word is somebody's choice, and stays.
    if UICR_APPROTECT.read() & PALL == PALL {
        let writes =
            [(NVMC_CONFIG, WRITE_ENABLED), (UICR_APPROTECT, PALL_HW_DISABLED), (NVMC_CONFIG, READ_ONLY)];
        for (register, value) in writes {
            register.write(value);
            cortex_m::asm::dsb();
            while NVMC_READY.read() & READY == 0 {}
        }
    }
    APPROTECT_DISABLE.write(SW_DISABLE);
}

/// Powers all of RAM. A reset through the probe leaves off any block that the last program switched off.
///
/// The reset handler calls this before it writes RAM, so it can have no stack.
#[cfg(startup = "nrf51")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn __pre_init() {
    use crate::registers::nrf51::*;

    core::arch::naked_asm!(
        "movs r2, #{on}",
        ".irp register, {ramon}, {ramonb}",
        "ldr r0, =\\register",
        "ldr r1, [r0]",
        "orrs r1, r2",
        "str r1, [r0]",
        ".endr",
        "bx lr",
        ".ltorg",
        on = const BOTH_BLOCKS_ON,
        ramon = const POWER_RAMON.address(),
        ramonb = const POWER_RAMONB.address(),
    )
}

/// Chooses the chip's own regulator as its supply, and waits for it: RAM must not be written until then.
/// On revision Y it then lets the AXI SRAM have only one read under way, since more can return wrong data.
///
/// The reset handler calls this before it writes RAM, so it can have no stack.
#[cfg(startup = "stm32h743")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn __pre_init() {
    use crate::registers::stm32h743::*;

    /// Revision Y is 0x1003, X 0x2001 and V 0x2003.
    const FIRST_SOUND_REVISION: u32 = 0x2000;

    core::arch::naked_asm!(
        "ldr r0, ={cr3}",
        "ldr r1, [r0]",
        "movs r2, #{ldoen}",
        "orrs r1, r2",
        "str r1, [r0]",
        "ldr r0, ={csr1}",
        "ldr r2, ={ready}",
        "2: ldr r1, [r0]",
        "tst r1, r2",
        "beq 2b",
        "ldr r0, ={idc}",
        "ldr r1, [r0]",
        "ldr r2, ={first_sound}",
        "cmp r1, r2",
        "bhs 3f",
        "ldr r0, ={fn_mod}",
        "movs r1, #{one_read}",
        "str r1, [r0]",
        "dsb",
        "3: bx lr",
        ".ltorg",
        cr3 = const PWR_CR3.address(),
        ldoen = const LDOEN,
        csr1 = const PWR_CSR1.address(),
        ready = const ACTVOSRDY,
        idc = const DBGMCU_IDC.address(),
        first_sound = const FIRST_SOUND_REVISION << REV_ID_SHIFT,
        fn_mod = const AXI_TARG7_FN_MOD.address(),
        one_read = const READ_ISS_OVERRIDE,
    )
}
