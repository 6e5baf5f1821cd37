//! What goes wrong on a board ends in an error that says what to do.

use object::{Object, ObjectSection, ObjectSymbol};
use rootward_tests::{TUTORIAL, desk, fails};

use crate::{build, on_board, with_tool};

#[test]
fn a_named_image_runs_what_it_can_and_refuses_the_rest() {
    let (desk, image) = (desk!(), build("stm32f405", "rootward-firmware", "f32,spectrum,semihosting"));
    let job = format!("sample {TUTORIAL} --precision f32 --firmware image.elf");
    on_board(desk.write("image.elf", &image), "stm32f405", &job, 0);
    let line = format!("{job} --board stm32f405 --emulate");
    desk.refuses(&format!("{line} --model eb"), &["refused", "f32,semihosting,traits,eb"]);
    desk.refuses(&format!("{job} --board nrf51822 --emulate"), &["image.elf", "not built for nrf51822"]);
    fails(
        &mut with_tool(&desk, "probe-rs", "exit 1", &format!("{job} --board stm32f405")),
        2,
        &["--emulate"],
    );
    desk.write("notes.txt", "no image")
        .refuses(&line.replace("image.elf", "notes.txt"), &["no firmware image"]);
    desk.refuses(&line.replace("image.elf", "nowhere"), &["no firmware at nowhere", "--firmware"]);

    let cut = "truncate -s -64 job.bin; exec qemu-system-arm \"$@\"";
    fails(&mut with_tool(&desk, "qemu-system-arm", cut, &line), 2, &["CorruptJob"]);
    fails(
        &mut with_tool(&desk, "qemu-system-arm", "exec sleep 600", &format!("{line} --patience 1")),
        1,
        &["silent", "--patience"],
    );
    fails(desk.command(&line).env("PATH", ""), 1, &["apt install qemu-system-arm"]);

    // The stack lies below the static data, so one that is too small faults and overwrites nothing.
    let file = object::File::parse(&*image).unwrap();
    let top = file.symbol_by_name("_stack_start").unwrap().address();
    assert!(top <= file.section_by_name(".bss").unwrap().address());
    let vectors = file.section_by_name(".vector_table").unwrap().file_range().unwrap().0 as usize;
    let mut cramped = image.clone();
    cramped[vectors..vectors + 4].copy_from_slice(&0x2000_0400_u32.to_le_bytes());
    fails(&mut desk.write("image.elf", cramped).command(&line), 1, &["stm32f405", "stack"]);
}

#[test]
fn a_job_that_cannot_fit_is_refused_with_both_sizes() {
    let line = format!("sample {} --board nrf51822 --emulate", rootward_tests::SINE);
    desk!().refuses(&line, &["bytes of RAM", "16384", "--precision f32"]);
}
