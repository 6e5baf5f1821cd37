//! Cells as replicates, and the names of tracks and files.

use rootward_tests::{Desk, assert_near, desk, number};

const JOB: &str = "--exposure 0 --model brownian --noise none";

/// Each cell has one track of two steps, whose mean square is its `gamma`: 1, 4 and 16; and 9 and 25.
fn write_cells(desk: &Desk) {
    for (condition, steps) in [("control", &[1, 2, 4][..]), ("treated", &[3, 5])] {
        std::fs::create_dir(desk.path(condition)).unwrap();
        let rows = |step: &i32| format!("c{step},1,0,0\nc{step},1,1,{step}\nc{step},1,2,0\n");
        let table = |rows: String| format!("cell,particle,frame,x\n{rows}");
        for (cell, step) in steps.iter().enumerate() {
            desk.write(&format!("{condition}/{cell}.csv"), table(rows(step)));
        }
        desk.write(&format!("{condition}.csv"), table(steps.iter().map(rows).collect()));
    }
}

#[test]
fn conditions_have_students_intervals_and_contrasts_welchs() {
    let desk = desk!();
    write_cells(&desk);
    let files = "control/0.csv control/1.csv control/2.csv treated/0.csv treated/1.csv --cells files";
    for tracks in [files, "control.csv treated.csv --cells cell"] {
        let fit = desk.json(&format!("fit {JOB} --tracks {tracks} --out run --force"));
        let (control, contrast) = (&fit["conditions"][0], &fit["contrasts"][0]);
        assert_eq!(
            [&control["condition"], &contrast["less"], &contrast["condition"]],
            ["control", "control", "treated"]
        );
        // By hand, and by quadrature of Student's density.
        assert_near(&control["means"]["gamma"]["upper"], 26.7172, 1e-3);
        assert_near(&contrast["differences"]["gamma"]["estimate"], 10.0, 1e-3);
        assert_near(&contrast["differences"]["gamma"]["p"], 0.40965, 1e-4);
        assert_eq!(desk.read("run/cells.csv").lines().count(), 1 + 5 * 2);
        assert_eq!(desk.json("replay run")["digest"], fit["digest"]);
    }
    desk.refuses(
        &format!("fit {JOB} --tracks control/0.csv control/1.csv treated/0.csv --cells files"),
        &["treated", "one cell"],
    );
    desk.refuses(&format!("sample {JOB} --tracks control.csv --cells cell"), &["--cells", "`fit`"]);
}

#[test]
fn two_columns_name_a_track_and_each_has_its_rows() {
    let desk = desk!();
    write_cells(&desk);
    desk.refuses(&format!("fit {JOB} --tracks control.csv"), &["occurs twice"]);
    desk.json(&format!("fit {JOB} --tracks control.csv --particle cell,particle --each-track --pixel-size 1 --frame-time 0.5 --out run"));
    let table = desk.read("run/each_track.csv");
    let row = table.lines().find_map(|row| row.strip_prefix("control,c4/1,3,D,µm²/s,")).unwrap();
    assert_near(&row.split(',').next().unwrap().parse::<f64>().unwrap().into(), 16.0, 1e-3);
}

#[test]
fn files_of_one_name_are_told_apart_by_their_folders() {
    let desk = desk!();
    write_cells(&desk);
    let gamma = |tracks: &str, name: &str| {
        number(&desk.json(&format!("fit {JOB} --tracks {tracks}"))["parameters"][name]["estimate"]).round()
    };
    assert_eq!(gamma("control/0.csv treated/0.csv", "gamma[treated]"), 9.0);
    assert_eq!(gamma("control/0.csv control/1.csv treated/1.csv", "gamma[treated/1]"), 25.0);
    assert_eq!(gamma("control/0.csv treated/0.csv --fix gamma[1]=2", "gamma[2]"), 9.0);
}
