//! Shifts and histories, against draws from their priors that are weighted by the dense density.

use rootward_core::math::Real;
use rootward_core::random::{Purpose, Stream};
use rootward_tests::{assert_near, desk, number};
use serde_json::Value;

use super::dense::{LENGTHS, PARENTS, Regime, TIPS, TREE, log_density, weighted_means};
use super::{DRY, VALUES, WET, desk_with};

/// Asserts that the mean of each of the `parameters`, and then the number at each node, is as `expected`.
fn assert_means(states: &Value, parameters: &[&str], of_node: impl Fn(&Value) -> &Value, expected: &[f64]) {
    for (name, &expected) in parameters.iter().zip(expected) {
        assert_near(
            &states["parameters"][name]["mean"],
            expected,
            0.06 * number(&states["parameters"][name]["sd"]),
        );
    }
    for (node, &expected) in states["nodes"].as_array().unwrap().iter().zip(&expected[parameters.len()..]) {
        assert_near(of_node(node), expected, 0.025 * expected.abs().max(1.0));
    }
}

#[test]
fn shifts_in_the_optimum_and_in_the_rate_have_their_posterior() {
    let priors = "--prior shift_chance=uniform(0,0.6) --prior shift_sd=uniform(0.5,2) --ess 8000";
    for in_rate in [false, true] {
        let stream = &mut Stream::new(1, 0, Purpose::Simulation);
        let expected = weighted_means(|| {
            let (chance, spread) = (0.6 * stream.uniform::<f64>(), 0.5 + 1.5 * stream.uniform::<f64>());
            let (mut levels, mut shifts) = ([stream.normal::<f64>(); 7], [0.0; 7]);
            for node in 1..7 {
                shifts[node] = f64::from(stream.uniform::<f64>() < chance);
                levels[node] = levels[PARENTS[node]] + shifts[node] * spread * stream.normal::<f64>();
            }
            let regime = |level: f64| match in_rate {
                true => Regime { sigma2: Real::exp(level), alpha: 0.0, theta: 0.0 },
                false => Regime { sigma2: 0.8, alpha: 1.5, theta: level },
            };
            let first = if in_rate { Real::exp(levels[0]) } else { levels[0] };
            let log_weight = log_density(VALUES, if in_rate { 0.0 } else { levels[0] }, |node| {
                vec![(regime(levels[node]), LENGTHS[node])]
            });
            (log_weight, [&[chance, spread, first][..], &shifts, &levels].concat())
        });
        let (first, model) = match in_rate {
            true => ("sigma2", "--fix root=0 --prior sigma2=lognormal(0,1)"),
            false => ("theta", "--model ou --fix sigma2=0.8 --fix alpha=1.5 --prior theta=normal(0,1)"),
        };
        let states = desk_with(TREE).json(&format!("states @ --columns x --shifts {first} {model} {priors}"));
        assert_means(&states, &["shift_chance", "shift_sd", first], |node| &node["shift"], &expected);
        if !in_rate {
            assert_means(&states, &[], |node| &node["theta"][0], &expected[10..]);
        }
    }
}

#[test]
fn a_history_has_its_posterior_given_the_character_and_the_trait() {
    let stream = &mut Stream::new(1, 0, Purpose::Simulation);
    let expected = weighted_means(|| {
        let (rates, optimum) = ([0, 1].map(|_| 0.2 + stream.uniform::<f64>()), 2.0 + stream.normal::<f64>());
        let regimes = [DRY, Regime { theta: optimum, ..WET }];
        let (mut states, mut pieces) = ([stream.index(2) as usize; 7], vec![Vec::new(); 7]);
        for node in 1..7 {
            let (mut state, mut left) = (states[PARENTS[node]], LENGTHS[node]);
            loop {
                let wait = stream.erlang::<f64>(1) / rates[state];
                pieces[node].push((regimes[state], wait.min(left)));
                if wait >= left {
                    break;
                }
                (state, left) = (1 - state, left - wait);
            }
            states[node] = state;
        }
        let log_weight = match TIPS.map(|tip| states[tip]) {
            [0, 1, 0, _] => log_density(VALUES, regimes[states[0]].theta, |node| pieces[node].clone()),
            _ => f64::NEG_INFINITY,
        };
        (log_weight, [&rates[..], &[optimum], &states.map(|state| state as f64)].concat())
    });
    let desk = desk_with(TREE);
    desk.write("traits.csv", super::TRAITS.replace("2,dry", "2,"));
    let states = desk.json(
        "states @ --columns x --regimes habitat --states wet,dry --rates all --model ou --vary theta,sigma2,alpha --fix sigma2=[0.5,2] \
         --fix alpha=[0.3,1.1] --fix theta[dry]=-1 --prior theta[wet]=normal(2,1) --prior q=uniform(0.2,1.2) --ess 8000",
    );
    assert_eq!(states["regimes"], serde_json::json!(["dry", "wet"]));
    assert_means(&states, &["q[1,2]", "q[2,1]", "theta[wet]"], |node| &node["regime"][1], &expected);
}

#[test]
fn a_planted_shift_is_found_and_none_where_there_is_none() {
    let desk = desk!();
    desk.text("simulate --height 6 --model ou --fix alpha=1 --out .", 0);
    let likeliest = || {
        let nodes = desk.json("states @ --model ou --shifts theta --ess 400")["nodes"].take();
        let chances = nodes.as_array().unwrap().iter().map(|node| number(&node["shift"]));
        chances.enumerate().max_by(|one, other| one.1.total_cmp(&other.1)).unwrap()
    };
    assert!(likeliest().1 < 0.3);
    // The first 16 tips are those below the second node after the root.
    let raised = |(row, line): (usize, &str)| match line.split_once(',') {
        Some((name, value)) if (1..=16).contains(&row) => {
            format!("{name},{}\n", value.parse::<f64>().unwrap() + 4.0)
        }
        _ => format!("{line}\n"),
    };
    desk.write("traits.csv", desk.read("traits.csv").lines().enumerate().map(raised).collect::<String>());
    assert!(matches!(likeliest(), (2, 0.9..)));
}

#[test]
fn several_traits_with_gaps_are_stored_pooled_and_replayed() {
    let desk = desk_with(TREE);
    desk.write("two.nwk", format!("{TREE}((A:1,C:1):1,(B:1.5,D:0.5):0.5);"));
    for (number, options) in
        ["--shifts sigma2", "--model ou --shifts theta --fix alpha=1", "--regimes habitat --cov diagonal"]
            .iter()
            .enumerate()
    {
        let job =
            format!("states --traits traits.csv --columns x,y {options} --prior sigma2=gamma(4,4) --ess 200");
        let run = desk.json(&format!("{job} --tree tree.nwk --joint-draws 3 --out run{number}"));
        assert_eq!(run["nodes"][3]["draws"].as_array().unwrap().len(), 3);
        assert_eq!(desk.read(&format!("run{number}/edges.csv")).lines().count(), 8);
        desk.text(&format!("replay run{number} --threads 1"), 0);
        let pooled = desk.json(&format!("{job} --tree two.nwk"));
        assert!(number_of(&pooled["nodes"][1]).is_finite(), "{options}");
    }

    fn number_of(node: &Value) -> f64 {
        number(if node["theta"].is_null() { &node["sigma2"][1] } else { &node["theta"][1] })
    }
}
