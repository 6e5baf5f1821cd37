//! The interval of a contrast between conditions, where cells differ and the conditions do not.

use rootward_core::random::{Purpose, Stream};
use rootward_tests::{desk, number};

/// Six cells of 60 tracks. Each has a bound fraction from 0.2 to 0.6.
fn condition(dice: &mut Stream) -> String {
    let mut table = String::from("cell,particle,frame,x\n");
    for cell in 0..6 {
        let bound = 0.2 + 0.4 * dice.uniform::<f64>();
        for track in 0..60 {
            let (step, mut place) = (if dice.uniform::<f64>() < bound { 0.2 } else { 1.0 }, 0.0);
            for frame in 0..8 {
                place += step * dice.normal::<f64>();
                table += &format!("{cell},{track},{frame},{place}\n");
            }
        }
    }
    table
}

#[test]
#[ignore = "takes minutes"]
fn a_contrast_of_like_conditions_holds_zero() {
    let (desk, mut dice) = (desk!(), Stream::new(1, 0, Purpose::Simulation));
    let holds = |_: &u64| {
        desk.write("one.csv", condition(&mut dice)).write("other.csv", condition(&mut dice));
        let model =
            "--exposure 0 --model brownian --populations 2 --noise none --fix gamma=[0.04,1] --no-intervals";
        let fit = desk.json(&format!("fit --tracks one.csv other.csv --cells cell {model}"));
        let difference = &fit["contrasts"][0]["differences"]["fraction[1]"];
        number(&difference["lower"]) * number(&difference["upper"]) < 0.0
    };
    let share = (0..super::replicates()).filter(holds).count() as f64 / super::replicates() as f64;
    println!("the contrast holds 0 in {share}");
    assert!((0.93..=0.97).contains(&share));
}
