//! `filter`, against the verbs that see a whole series at once.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rootward_core::random::{Purpose, Stream};
use rootward_tests::{Desk, assert_near, desk, fails, finish, json_of, number};

const SERIES: &str = "--series s.csv --time t";
const PRIORS: &str = "--prior sigma2=lognormal(0,2) --prior noise=lognormal(0,2)";

/// Three traits with gaps, at uneven and repeated times; standard errors; a year, a category, and a character.
fn awkward(count: usize) -> String {
    let (stream, mut time, mut level) = (&mut Stream::new(1, 0, Purpose::Simulation), 3.0, 10.0);
    let row = |index: usize| {
        let (elapsed, [noise, other]) =
            (f64::from(stream.index(8)) / 4.0, [(); 2].map(|()| stream.normal::<f64>()));
        (time, level) = (time + elapsed, level + elapsed.sqrt() * stream.normal::<f64>());
        let cells = [level + noise, other - level, 2.0 * other]
            .map(|own| if stream.index(5) == 0 { "NA".into() } else { own.to_string() });
        let (year, state) = (2000 + stream.index(5), ["a/b", "a", "c", "", "b"][(time / 3.0) as usize % 5]);
        format!(
            "{time},{},{},{year},{},{state}\n",
            cells.join(","),
            0.1 * f64::from(stream.index(4)),
            ["u", "v", "w"][index % 3]
        )
    };
    (0..count).map(row).fold("t,x,y,z,se,year,kind,state\n".into(), |text, row| text + &row)
}

/// The numbers in one column of the table that `line` prints.
fn column(desk: &Desk, line: &str, name: &str) -> Vec<f64> {
    let text = desk.text(line, 0);
    let place = text.lines().next().unwrap().split(',').position(|own| own == name).unwrap();
    text.lines().skip(1).map(|row| row.split(',').nth(place).unwrap().parse().unwrap()).collect()
}

#[test]
fn with_known_parameters_it_has_the_likelihood_and_the_last_state_of_every_model() {
    let desk = desk!();
    desk.write("s.csv", awkward(60));
    let full = "--fix sigma2=[[1,0.3,0],[0.3,2,-0.4],[0,-0.4,0.5]] --fix noise=[[1,0.2,0.1],[0.2,1,0],[0.1,0,3]] --columns x,y,z";
    let models = [
        "--columns x --fix sigma2=0.7 --fix noise=0.5".into(),
        "--columns x --fix sigma2=0.7 --fix noise=0.5 --fix root=9 --se se".into(),
        "--columns x --model eb --fix sigma2=2 --fix rate_change=-0.05 --fix noise=0.5".into(),
        "--columns x,y --model trend --cov diagonal --fix sigma2=[1,2] --fix noise=0.5 --fix velocity=[0.1,-0.3]".into(),
        "--columns x --model ou --fix sigma2=1 --fix alpha=0.2 --fix theta=-590 --fix noise=1 --predictors year --fix beta=0.3".into(),
        "--columns x --fix sigma2=1 --fix noise=1 --predictors year,kind --fix beta=0.3".into(),
        full.into(),
        format!("{full} --model trend --fix velocity=0.2 --predictors kind --fix beta=-1"),
        format!("{full} --model ou --fix theta=[9,-9,0] --fix alpha=[[0.3,0.1,0],[0.1,0.2,0],[0,0,1]]"),
        format!("{full} --model ou --fix theta=[9,-9,0] --fix alpha=[[0.3,0.5,0],[-0.5,0.2,0],[0,0.1,1]]"),
        "--columns state --model mk --fix q=0.2".into(),
        "--columns state --model mk --rates all --fix q=[[0,0.1,0.5],[0.3,0,0.05],[0.2,0.7,0]]".to_owned(),
    ];
    for model in models {
        let line = |verb| format!("{verb} {SERIES} {model}");
        let sum = column(&desk, &line("filter"), "log_predictive").iter().sum();
        assert_near(&desk.json(&line("loglik"))["loglik"], sum, 1e-8);
        let (filtered, states) = (desk.json(&line("filter")), desk.json(&line("states")));
        let (last, own) =
            (states["nodes"].as_array().unwrap().last().unwrap(), filtered["state"].as_object().unwrap());
        assert_eq!(own.len(), last["mean"].as_array().unwrap().len());
        for (index, state) in own.values().enumerate() {
            assert_near(&state["mean"], number(&last["mean"][index]), 1e-8);
            assert_near(&last["variance"][index], number(&state["sd"]) * number(&state["sd"]), 1e-8);
        }
    }
}

#[test]
fn its_posterior_is_that_of_sample() {
    let desk = desk!();
    desk.write("s.csv", awkward(400));
    for model in [
        "--columns x",
        "--columns x --predictors year",
        "--columns z --model ou --fix sigma2=0.1 --fix alpha=1 --predictors year",
        "--columns state --model mk",
    ] {
        let [filtered, sampled] = ["filter", "sample"]
            .map(|verb| desk.json(&format!("{verb} {SERIES} {model}"))["parameters"].take());
        assert!(filtered.as_object().unwrap().keys().eq(sampled.as_object().unwrap().keys()));
        for (name, expected) in sampled.as_object().unwrap() {
            assert_near(&filtered[name]["mean"], number(&expected["mean"]), 0.25 * number(&expected["sd"]));
            assert_near(&filtered[name]["sd"], number(&expected["sd"]), 0.2 * number(&expected["sd"]));
        }
    }
}

#[test]
fn a_stream_gives_the_bits_of_a_file_however_it_is_saved() {
    let (desk, text) = (desk!(), awkward(2500));
    let regional =
        format!("\u{feff}Logger 7\r\n\r\n{}", text.replace(',', ";").replace('.', ",").replace('\n', "\r\n"));
    let wide = Vec::from_iter(regional.encode_utf16().flat_map(u16::to_le_bytes));
    desk.write("s.csv", &text)
        .write("unended.csv", text.trim_end().replace('\n', "\r"))
        .write("regional.csv", regional)
        .write("wide.csv", wide);
    for model in [
        format!("--columns x {PRIORS}"),
        "--columns x --se se --predictors kind --fix beta=0.1".into(),
        "--columns state --model mk --states a,b,c".into(),
    ] {
        let expected = desk.json(&format!("filter {SERIES} {model}"));
        assert_eq!(expected["readings"], 2500);
        for name in ["s.csv", "unended.csv", "regional.csv", "wide.csv"] {
            let mut command = desk.command(&format!("filter --series - --time t {model}"));
            let found = json_of(command.stdin(std::fs::File::open(desk.path(name)).unwrap()), 0);
            assert_eq!(
                [&found["digest"], &found["state"]],
                [&expected["digest"], &expected["state"]],
                "{name}: {model}"
            );
        }
    }
}

#[test]
fn no_row_depends_on_a_later_one_and_a_file_may_be_in_any_order() {
    let desk = desk!();
    let rows =
        Vec::from_iter((0..300).map(|index| {
            format!("2024-{:02}-{:02},{}\n", index / 25 + 1, index % 25 + 1, index * index % 17)
        }));
    let table =
        |rows: String| desk.write("s.csv", format!("t,x\n{rows}")).text(&format!("filter {SERIES}"), 0);
    let whole = table(rows.concat());
    assert!(whole.starts_with(
        "t,sigma2_mean,sigma2_sd,noise_mean,noise_sd,x_mean,x_sd,log_predictive,degraded\n2024-01-01,"
    ));
    assert!(whole.starts_with(&table(rows[..200].concat())));
    assert_eq!(table(rows.iter().rev().cloned().collect()), whole);
}

#[test]
fn a_stream_is_answered_row_by_row_and_left_when_nobody_reads() {
    let (desk, line) = (desk!(), format!("filter --series - --time t {PRIORS}"));
    let mut child = desk
        .command(&line)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    writeln!(input, "t,=x").unwrap();
    for time in 0..50 {
        writeln!(input, "{time},{}", time % 3).unwrap();
        if time == 0 {
            assert!(output.next().unwrap().unwrap().contains(",'=x_mean,"));
        }
        assert!(output.next().unwrap().unwrap().starts_with(&format!("{time},")));
    }
    drop(output);
    assert!((50..10_000_000).any(|time| writeln!(input, "{time},{}", time % 3).is_err()));
    child.wait().unwrap();
}

#[test]
fn a_bad_line_of_a_stream_is_named_and_the_rows_before_it_are_kept() {
    let desk = desk!();
    let rows: String = (0..9000).map(|time| format!("{time},{}\n", time % 3)).collect();
    for (bad, words) in [
        ("9000,abc", "not a plain number"),
        ("17,1", "earlier than"),
        ("9000", "1 cell"),
        ("9000,-999", "--na -999"),
        ("8999,5", "no density"),
    ] {
        desk.write("s.csv", format!("t,x\n{rows}{bad}\n9001,1\n"));
        let mut command = desk.command("filter --series - --time t --noise none --fix sigma2=1");
        let output = finish(command.stdin(std::fs::File::open(desk.path("s.csv")).unwrap()), 2);
        let (said, table) =
            (String::from_utf8(output.stderr).unwrap(), String::from_utf8(output.stdout).unwrap());
        assert!(said.contains("standard input, line 9002") && said.contains(words), "{said}");
        assert_eq!(table.lines().count(), 9001, "{bad}");
    }
}

#[test]
fn it_says_when_it_has_degraded_and_a_memory_is_the_remedy() {
    let (desk, stream) = (desk!(), &mut Stream::new(1, 0, Purpose::Simulation));
    let row = |time| format!("{time},{}\n", stream.normal::<f64>() * if time < 500 { 1.0 } else { 20.0 });
    desk.write("s.csv", format!("t,x\n{}", String::from_iter((0..3000).map(row))));
    fails(&mut desk.command(&format!("filter {SERIES} {PRIORS}")), 3, &["degraded", "--memory"]);
    let noise = &desk.json(&format!("filter {SERIES} {PRIORS} --memory 100"))["parameters"]["noise"];
    assert_near(&noise["mean"], 400.0, 3.0 * number(&noise["sd"]));
    assert_near(&noise["sd"], 400.0 * 0.02_f64.sqrt(), 20.0);
}

#[test]
fn what_it_cannot_do_is_refused_with_the_verb_that_can() {
    let desk = desk!();
    desk.write("s.csv", awkward(30));
    desk.refuses("filter @anole --columns SVL", &["--series", "`sample`"]);
    for (options, words) in [
        ("--columns se --family threshold", &["--states"][..]),
        ("--columns x --model lambda", &["lambda", "series"]),
        ("--columns x --particles 10", &["--particles", "at least 30"]),
        ("--columns x --memory 1", &["--memory"]),
        ("--columns x,y,z --model ou --noise full --predictors kind", &["free parameters", "24"]),
        ("--columns x --noise none", &["exact value", "--noise"]),
    ] {
        desk.refuses(&format!("filter {SERIES} {options}"), words);
    }
    desk.refuses(&format!("sample {SERIES} --columns x --memory 100"), &["--memory", "`filter`"]);
}
