//! Data that are not normal on a linear process, against quadrature.

use rootward_core::math::{Real, normal_probability};
use rootward_tests::{Desk, assert_near, desk, finish, json_of, number};
use serde_json::Value;

use crate::quadrature::{Chain, Edge, TREE, normal};

const TRAITS: &str = "species,count,trials,yes,wild,level,word,z\nA,0,4,0,-0.3,2,low,0.5\nB,3,3,1,4,10,high,-1\nC,7,9,1,0.2,9,mid,0\nD,1,6,0,0.5,2,low,2\n";
const COUNTS: [f64; 4] = [0.0, 3.0, 7.0, 1.0];
const PREDICTOR: [f64; 4] = [0.5, -1.0, 0.0, 2.0];

fn small() -> Desk {
    let desk = desk!();
    desk.write("tree.nwk", TREE).write("traits.csv", TRAITS);
    desk
}

/// The product of `first`, `first` + 1 and so on, with so many factors, over their factorial.
fn choices(first: f64, factors: f64) -> f64 {
    (0..factors as u32).map(|own| (first + f64::from(own)) / f64::from(own + 1)).product()
}

fn power(base: f64, exponent: f64) -> f64 {
    Real::exp(exponent * Real::ln(base))
}

fn poisson(tip: usize, log_mean: f64) -> f64 {
    Real::exp(COUNTS[tip] * log_mean - Real::exp(log_mean))
        / (1..=COUNTS[tip] as u32).map(f64::from).product::<f64>()
}

fn binomial(hits: f64, trials: f64, logit: f64) -> f64 {
    choices(trials - hits + 1.0, hits) * Real::exp(hits * logit) / power(1.0 + Real::exp(logit), trials)
}

fn brownian(sigma2: f64, root: f64, observed: &dyn Fn(usize, f64) -> f64) -> f64 {
    let chain = Chain {
        range: [-12.0, 12.0],
        cells: 240,
        edge: Edge::Lost,
        steps: 1,
        equation: &|_| (0.0, sigma2.sqrt()),
    };
    chain.log_likelihood(root, observed)
}

/// The mean of `density` under normal noise.
fn blurred(density: impl Fn(f64) -> f64, centre: f64, variance: f64) -> f64 {
    (-40..=40)
        .map(|own| 0.1 * f64::from(own))
        .map(|own| 0.1 * normal(own, variance) * density(centre + own))
        .sum()
}

#[test]
fn every_family_has_the_likelihood_of_quadrature_with_a_predictor_and_noise_too() {
    type Density = fn(usize, f64) -> f64;
    let families: [(&str, Density); 6] = [
        ("poisson --columns count", poisson),
        ("binomial --columns count --trials trials", |tip, own| {
            binomial(COUNTS[tip], [4.0, 3.0, 9.0, 6.0][tip], own)
        }),
        ("bernoulli --columns yes", |tip, own| binomial([0.0, 1.0, 1.0, 0.0][tip], 1.0, own)),
        ("negative-binomial --columns count --fix shape=2.5", |tip, own| {
            let chance = 2.5 / (2.5 + Real::exp(own));
            choices(2.5, COUNTS[tip]) * power(chance, 2.5) * power(1.0 - chance, COUNTS[tip])
        }),
        ("student --columns wild --fix df=2 --fix scale=0.4", |tip, own| {
            let residual = ([-0.3, 4.0, 0.2, 0.5][tip] - own) / 0.4;
            power(2.0 + residual * residual, -1.5) / 0.4
        }),
        // 2, 9 and 10 go in the order of their numbers, and not of their bytes.
        ("threshold --columns level --fix cut=1.2", |tip, own| {
            f64::from([own < 0.0, own > 1.2, (0.0..1.2).contains(&own), own < 0.0][tip])
        }),
    ];
    let desk = small();
    for (family, density) in families {
        let noisy = |tip: usize, state: f64| match family.starts_with("threshold") {
            true => {
                let below =
                    |cut: f64| normal_probability((cut - state + 0.4 * PREDICTOR[tip]) / 0.3_f64.sqrt());
                [below(0.0), 1.0 - below(1.2), below(1.2) - below(0.0), below(0.0)][tip]
            }
            false => blurred(|own| density(tip, own), state - 0.4 * PREDICTOR[tip], 0.3),
        };
        for (more, expected) in [
            ("", brownian(1.0, 0.5, &density)),
            ("--predictors z --fix beta=-0.4 --fix noise=0.3", brownian(1.0, 0.5, &noisy)),
        ] {
            let found =
                desk.json(&format!("loglik @ --family {family} --fix sigma2=1 --fix root=0.5 {more}"));
            assert!(number(&found["error"]) < 0.02, "{family}: {found}");
            assert_near(&found["loglik"], expected, 4.0 * number(&found["error"]) + 0.003);
        }
    }
    let by_words = "loglik @ --family threshold --columns word --fix cut=1.2 --fix root=0.5";
    desk.refuses(by_words, &["--states"]);
    assert_eq!(
        desk.json(&format!("{by_words} --states low,mid,high"))["loglik"],
        desk.json(&by_words.replace("word", "level"))["loglik"]
    );
}

#[test]
fn a_level_at_the_root_cuts_its_law() {
    let desk = desk!();
    desk.write("s.csv", "t,level\n0,low\n1,high\n");
    let job = "loglik --series s.csv --time t --family threshold --states low,high";
    // Under a flat root, the mean of the positive part of a standard normal step.
    let flat = desk.json(job);
    assert_near(&flat["loglik"], Real::ln(normal(0.0, 1.0)), 0.01 + 4.0 * number(&flat["error"]));
    // After so long the two are independent, each with the standard deviation 0.1.
    let stationary = desk.json(&format!("{job} --model ou --fix alpha=50 --fix theta=0.3"));
    assert_near(&stationary["loglik"], Real::ln(normal_probability(-3.0) * normal_probability(3.0)), 0.01);
}

#[test]
fn the_posterior_the_evidence_and_the_fit_of_counts_are_those_of_quadrature() {
    let (desk, job) = (small(), "@ --family poisson --columns count --fix sigma2=0.6");
    let log_likelihood = |root: f64| brownian(0.6, root, &poisson);
    let masses = Vec::from_iter(
        (-12..20)
            .map(|own| 0.2 * f64::from(own))
            .map(|root| (root, 0.2 * normal(root, 1.0) * Real::exp(log_likelihood(root)))),
    );
    let moment = |degree: i32| {
        masses.iter().map(|&(root, mass)| (0..degree).fold(mass, |own, _| own * root)).sum::<f64>()
    };
    let (mean, prior) = (moment(1) / moment(0), "--prior root=normal(0,1)");

    let sampled = desk.json(&format!("sample {job} {prior} --ess 4000 --derive typical=exp(root)"));
    let root = &sampled["parameters"]["root"];
    assert_near(&root["mean"], mean, 4.0 * number(&root["mcse"]));
    assert_near(&root["sd"], (moment(2) / moment(0) - mean * mean).sqrt(), 0.02);
    assert_near(&sampled["derived"]["typical"]["median"], Real::exp(number(&root["median"])), 1e-3);
    assert_near(&desk.json(&format!("states {job} {prior}"))["nodes"][0]["mean"][0], mean, 0.06);

    let compared = desk.json(&format!(
        "compare {} {prior} --fix shape=1",
        job.replace("poisson", "poisson,negative-binomial")
    ));
    let own =
        compared["models"].as_array().unwrap().iter().find(|own| own["model"] == "bm (poisson)").unwrap();
    assert_near(&own["log_evidence"], Real::ln(moment(0)), 0.01 + 4.0 * number(&own["log_evidence_error"]));

    let fitted = desk.json("fit @ --family poisson --columns count --fix root=0.5");
    let at = |name: &str| brownian(number(&fitted["parameters"]["sigma2"][name]), 0.5, &poisson);
    let top = (5..30).map(|own| brownian(0.1 * f64::from(own), 0.5, &poisson)).fold(f64::MIN, f64::max);
    assert!(at("estimate") > top - 0.02 && (top - at("upper") - 1.92).abs() < 0.2, "{fitted}");
    assert_near(&fitted["loglik"], top, 0.02 + 4.0 * number(&fitted["error"]));
    assert_near(&fitted["aic"], 2.0 - 2.0 * number(&fitted["loglik"]), 1e-9);
}

#[test]
fn simulated_data_have_the_moments_of_their_family() {
    let desk = desk!();
    // All tips are at the root, which is ln 3.
    for (family, mean, variance) in [
        ("poisson", 3.0, 3.0),
        ("negative-binomial --fix shape=2", 3.0, 7.5),
        ("bernoulli", 0.75, 0.1875),
        ("binomial --trials 80", 60.0, 15.0),
        ("student --fix df=10 --fix scale=2", Real::ln(3.0), 5.0),
    ] {
        desk.text(&format!("simulate --height 1 --degree 8000 --family {family} --fix sigma2=0 --fix root=1.0986123 --out . --force"), 0);
        let values = Vec::from_iter(
            desk.read("traits.csv")
                .lines()
                .skip(1)
                .map(|line| line.split(',').nth(1).unwrap().parse::<f64>().unwrap() - mean),
        );
        assert!((values.iter().sum::<f64>() / 8000.0).abs() < 0.045 * f64::sqrt(variance), "{family}");
        assert!(
            (values.iter().map(|own| own * own).sum::<f64>() / 8000.0 / variance - 1.0).abs() < 0.1,
            "{family}"
        );
    }
}

#[test]
fn the_filter_of_counts_agrees_with_the_whole_series_and_with_a_stream() {
    let desk = desk!();
    desk.text("simulate --times 60 --family poisson --fix sigma2=0.05 --fix root=1.5 --out .", 0);
    let (model, series) = ("--time time --family poisson --fix root=1.5", "--series series.csv");
    let rows = desk.text(&format!("filter {series} {model} --fix sigma2=0.05"), 0);
    let sum = rows.lines().skip(1).map(|row| row.rsplit(',').nth(1).unwrap().parse::<f64>().unwrap()).sum();
    assert_near(&desk.json(&format!("loglik {series} {model} --fix sigma2=0.05"))["loglik"], sum, 0.15);

    let (filtered, sampled) = (
        desk.json(&format!("filter {series} {model}")),
        desk.json(&format!("states {series} {model} --prior sqrt(sigma2)=half_cauchy(0.2)")),
    );
    let (state, last): (_, &Value) = (&filtered["state"]["x"], &sampled["nodes"][59]);
    assert_near(&state["mean"], number(&last["mean"][0]), 0.25 * number(&state["sd"]));
    assert_near(&state["sd"], number(&last["variance"][0]).sqrt(), 0.15 * number(&state["sd"]));
    let stream = std::fs::File::open(desk.path("series.csv")).unwrap();
    assert_eq!(
        json_of(desk.command(&format!("filter --series - {model}")).stdin(stream), 0)["digest"],
        filtered["digest"]
    );
}

#[test]
fn a_run_stores_each_draws_log_likelihood_and_shows_its_predictions() {
    let desk = small();
    for (model, tolerance) in [
        ("--columns wild --fix sigma2=2", 1e-9),
        ("--columns wild --fix sigma2=2 --method guided --pcn 0.5", 1e-9),
        ("--columns count --family poisson --fix sigma2=0.6", 3.0),
    ] {
        finish(&mut desk.command(&format!("sample @ {model} --out run --force")), 0);
        let last =
            |file: &str| desk.read(file).lines().last().unwrap().rsplit(',').next().unwrap().to_owned();
        assert_eq!(desk.read("run/loglik.csv").lines().count(), desk.read("run/draws.csv").lines().count());
        let line =
            format!("loglik @ {} --fix root={}", model.replace("--pcn 0.5", ""), last("run/draws.csv"));
        assert_near(&desk.json(&line)["loglik"], last("run/loglik.csv").parse().unwrap(), tolerance);
        let page = desk.read("run/report.html");
        assert!(
            page.contains("loglik") && page.contains("Data and predictions") == model.contains("poisson")
        );
        desk.text("replay run", 0);
    }
}

#[test]
fn data_that_a_family_cannot_have_are_named() {
    let desk = small();
    for (options, words) in [
        ("--columns yes", &["nothing but 0 and 1", "--family bernoulli"][..]),
        ("--columns wild --family poisson", &["traits.csv", "\"-0.3\""]),
        ("--columns count --family binomial", &["--trials"]),
        ("--columns count --family binomial --trials 5", &["\"7\""]),
        ("--columns count --family bernoulli", &["\"3\""]),
        ("--columns count --family poisson --se trials", &["--se", "--noise"]),
        ("--columns count --family poisson --method exact", &["no exact likelihood"]),
        ("--columns count --family poisson,student", &["`compare`"]),
        ("--columns count --family poisson --derive r=sigma/2", &["no such parameter", "sigma2"]),
    ] {
        desk.refuses(&format!("sample @ {options}"), words);
    }
    desk.json("fit @ --columns yes --family gaussian");
}
