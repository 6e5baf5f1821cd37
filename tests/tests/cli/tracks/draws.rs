//! Joint draws of the states of tracks.

use rootward_tests::{assert_near, desk, number};
use serde_json::Value;

const DRAWS: usize = 4000;

fn mean(values: impl Iterator<Item = f64>) -> Value {
    (values.sum::<f64>() / DRAWS as f64).into()
}

#[test]
fn positions_have_their_moments_and_move_together() {
    let desk = desk!();
    desk.write("spots.csv", "particle,frame,x,e\n1,0,0,1\n1,1,1,0.5\n1,4,5,1\n");
    let job = format!("states --tracks spots.csv --fix noise=0.5 --joint-draws {DRAWS}");
    for model in [
        "--exposure 1 --fix gamma=1 --fix alpha=0.6 --se e --velocity --fix velocity=0.3",
        "--exposure 0.5 --model two-locus-rouse --fix gamma=1 --fix j=3",
        "--exposure 0 --model brownian --populations 2 --fix gamma=[0.5,4] --fix share=0.5",
        "--exposure 0 --model brownian --fix gamma=1",
    ] {
        let nodes = desk.json(&format!("{job} {model}"))["nodes"].take();
        let at = |frame: usize, draw: usize| {
            number(&nodes[frame]["draws"][draw][0]) - number(&nodes[frame]["mean"][0])
        };
        for frame in 0..5 {
            let variance = number(&nodes[frame]["variance"][0]);
            assert_near(&mean((0..DRAWS).map(|draw| at(frame, draw))), 0.0, 0.06 * variance.sqrt());
            assert_near(
                &mean((0..DRAWS).map(|draw| at(frame, draw) * at(frame, draw))),
                variance,
                0.1 * variance,
            );
        }
        if model.ends_with("gamma=1") {
            // Within a Brownian bridge, a frame less the mean of its neighbours has half the variance of a step.
            let bends = (0..DRAWS).map(|draw| at(2, draw) - (at(1, draw) + at(3, draw)) / 2.0);
            assert_near(&mean(bends.map(|own| own * own)), 0.5, 0.05);
        }
    }
}

#[test]
fn switching_states_have_their_chances_and_come_in_runs() {
    let desk = desk!();
    desk.write(
        "spots.csv",
        "particle,frame,x\n1,0,0\n1,1,0.1\n1,2,0.9\n1,4,1\n1,5,3\n1,6,3.2\n1,7,3.1\n2,0,0\n",
    );
    let values = "--fix gamma=[0.05,1] --fix switch=[0.1,0.2] --fix noise=0.05";
    let nodes = desk
        .json(&format!("states --tracks spots.csv --exposure 0 --switching {values} --joint-draws {DRAWS}"))
        ["nodes"]
        .take();
    let is_fast = |frame: usize, draw: usize| f64::from(nodes[frame]["draws"][draw] == "2");
    for frame in 0..9 {
        assert_near(
            &mean((0..DRAWS).map(|draw| is_fast(frame, draw))),
            number(&nodes[frame]["mean"][1]),
            0.03,
        );
    }
    // A flash shows nothing of the last frame, whose state so follows from the one before alone.
    let stays = mean((0..DRAWS).map(|draw| is_fast(6, draw) * is_fast(7, draw)));
    assert_near(&stays, 0.8 * number(&nodes[6]["mean"][1]), 0.03);
}
