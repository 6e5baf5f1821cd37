//! `filter` on a board. With `--nocapture` this prints the manual's figures.

use rootward_tests::{desk, number};

use crate::on_board;

const FILTER: &str = "filter --series series.csv --time time";

#[test]
fn a_level_keeps_its_budgets_on_the_cortex_m4f() {
    let desk = desk!();
    for (seed, truth) in
        ["sigma2=0.01 --fix noise=0.09", "sigma2=1 --fix noise=0.01", "sigma2=0.0001 --fix noise=1"]
            .iter()
            .enumerate()
    {
        desk.text(&format!("simulate --times 1000 --fix {truth} --seed {seed} --out . --force"), 0);
        let device = on_board(&desk, "stm32f405", &format!("{FILTER} --precision f32"), 0);
        let [flash, job, ram, stack, mean, most] = [
            "flash_bytes",
            "job_bytes",
            "ram_bytes",
            "stack_bytes",
            "instructions_per_step",
            "most_instructions",
        ]
        .map(|name| number(&device[name]));
        println!("{truth}: {device}");
        assert!(mean > 10_000.0 && most > mean && flash > job, "a measurement has failed: {device}");
        assert!(
            flash <= 49_152.0 && ram + stack <= 16_384.0 && mean <= 50_000.0 && most <= 250_000.0,
            "{device}"
        );
    }
}

#[test]
#[ignore = "builds for several models and cores"]
fn every_model_of_a_series_has_the_desktops_digest() {
    let desk = desk!();
    let cases = [
        ("nrf51822", "f32", "", "--fix noise=0.1"),
        ("stm32f405", "f64", "--model trend --fix noise=0.1", "--fix velocity=0.1"),
        ("stm32h743", "f64", "--model ou", "--fix alpha=0.2 --fix noise=0.1"),
        (
            "stm32f405",
            "f32",
            "--columns a,b,c --fix noise=0.1 --fix sigma2=[[1,0.5,0],[0.5,1,0],[0,0,1]]",
            "",
        ),
        ("rp2350", "f32", "--model mk --rates all --states a,b", "--fix q=0.2"),
    ];
    for (board, precision, model, truth) in cases {
        desk.text(&format!("simulate --times 600 {model} {truth} --out . --force"), 0);
        on_board(&desk, board, &format!("{FILTER} {model} --precision {precision} --memory 400"), 0);
    }
    desk.text("simulate --times 12 --family poisson --fix sigma2=0.05 --fix root=2 --out . --force", 0);
    on_board(&desk, "stm32f405", &format!("{FILTER} --family poisson --precision f32"), 0);
}
