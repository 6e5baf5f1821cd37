//! Simulation-based calibration (Talts et al. 2018), and the coverage of profile intervals.
//!
//! A few replicates could reject nothing, so the tests of all cases are long, and `.ci/release` runs them.

mod cases;
mod cells;
mod coverage;
mod online;
mod priors;
mod ranks;
mod teeth;

use cases::{CASES, Case};
use ranks::{DRAWS, Ranks};
use rootward_core::random::{Purpose, Stream};
use rootward_tests::{Desk, desk};

fn replicates() -> u64 {
    std::env::var("ROOTWARD_REPLICATES").map_or(1000, |count| count.parse().unwrap())
}

/// The values that one replicate is simulated with, by name.
type Truth = Vec<(String, f64)>;

/// Draws the parameters of `case` from its priors, and simulates into `desk`.
fn simulate(desk: &Desk, case: &Case, seed: u64) -> Truth {
    let truth = priors::draw(case.priors, &mut Stream::new(seed, 1, Purpose::Topology));
    desk.write("painted.nwk", cases::PAINTED);
    let values: String = truth.iter().map(|(name, value)| format!(" --fix {name}={value:e}")).collect();
    desk.text(&format!("simulate {} {}{values} --seed {seed} --out . --force", case.source, case.model), 0);
    truth
}

/// Every draw that `line` stores, with its parameters in the order of `truth`; and whether it converged.
fn sample(desk: &Desk, line: &str, truth: &Truth) -> (Vec<Vec<f64>>, bool) {
    let output = desk.command(&format!("{line} --threads 1 --out run --force --no-report")).output().unwrap();
    assert!(
        matches!(output.status.code(), Some(0 | 3)),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let stored: serde_json::Value = serde_json::from_str(&desk.read("run/draws.json")).unwrap();
    assert_eq!(stored["posterior"].as_object().unwrap().len(), truth.len(), "{line}");
    let column = |(name, _): &(String, f64)| {
        serde_json::from_value::<Vec<Vec<f64>>>(stored["posterior"][name].clone()).unwrap().concat()
    };
    let columns: Vec<_> = truth.iter().map(column).collect();
    (
        (0..columns[0].len()).map(|draw| columns.iter().map(|column| column[draw]).collect()).collect(),
        output.status.success(),
    )
}

/// Also ranks the log-likelihood, where that is exact: a sampler that ignored the data would pass otherwise.
fn calibrate(case: &Case, precision: &str) -> Ranks {
    let (desk, mut ranks) = (desk!(), Ranks::default());
    let job = format!("{} {}", case.data(), case.model);
    for seed in 1..=replicates() {
        let truth = simulate(&desk, case, seed);
        let line = format!(
            "sample {job} {} {} --precision {precision} --seed {seed}",
            priors::options(case.priors),
            case.run
        );
        let (all, converged) = sample(&desk, &line, &truth);
        ranks.converged += usize::from(converged);
        let draws: Vec<_> = (0..DRAWS).map(|draw| &all[(2 * draw + 1) * all.len() / (2 * DRAWS)]).collect();
        for (place, (name, value)) in truth.iter().enumerate() {
            ranks.add(name, *value, draws.iter().map(|draw| draw[place]));
        }
        if case.has_exact_likelihood() {
            let (names, values): (Vec<_>, Vec<_>) =
                truth.into_iter().map(|(name, value)| (format!("\"{name}\""), value)).unzip();
            let rows = [&values]
                .into_iter()
                .chain(draws)
                .map(|row| Vec::from_iter(row.iter().map(|value| format!("{value:e}"))).join(",") + "\n");
            desk.write("at.csv", format!("{}\n{}", names.join(","), rows.collect::<String>()));
            let logliks: Vec<f64> = desk
                .text(&format!("loglik {job} --at at.csv --threads 1"), 0)
                .lines()
                .map(|line| line.parse().unwrap())
                .collect();
            ranks.add("loglik", logliks[0], logliks[1..].iter().copied());
        }
    }
    ranks
}

/// `ROOTWARD_CASE` keeps the cases whose name has that text.
fn calibrate_all(precision: &str) {
    let (wanted, mut failed) = (std::env::var("ROOTWARD_CASE").unwrap_or_default(), Vec::new());
    let cases: Vec<_> = CASES.iter().filter(|case| case.name.contains(&wanted)).collect();
    assert!(!cases.is_empty(), "no case is called {wanted}");
    for case in cases {
        let (start, ranks) = (std::time::Instant::now(), calibrate(case, precision));
        println!(
            "{precision} {}: {ranks}; {} converged; {:.0?}",
            case.name,
            ranks.converged,
            start.elapsed()
        );
        failed.extend((!ranks.are_uniform()).then_some(case.name));
    }
    assert!(failed.is_empty(), "{failed:?}");
}

#[test]
#[ignore = "takes minutes"]
fn every_sampler_is_calibrated_in_f64() {
    calibrate_all("f64");
}

#[test]
#[ignore = "takes minutes"]
fn every_sampler_is_calibrated_in_f32() {
    calibrate_all("f32");
}
