//! Every trait model, by every route and by the whole-tree sweeps, against its dense joint normal.

use std::collections::BTreeMap;

use rootward_core::job::Digest;
use rootward_core::model::Shape;
use rootward_core::model::gaussian::{ProcessKind, RootKind, Route, TraitModel};

use crate::assert_close;
use crate::cases::{Dice, OwnedTree};
use crate::trait_cases::{Case, Row};

#[test]
fn every_route_agrees_with_the_dense_density_in_both_precisions() {
    let mut uses = [0; 4];
    for seed in 0..1500 {
        let case = Case::new(seed);
        let expected = case.dense().0;
        for route in case.routes() {
            uses[route as usize] += 1;
            assert_close(case.by::<f64>(route), expected, 1e-10 * (1.0 + expected.abs()), (seed, route));
            assert_close(case.by::<f32>(route), expected, 1e-4 * (1.0 + expected.abs()), (seed, route));
        }
    }
    assert!(uses.iter().all(|&uses| uses > 100), "{uses:?}");
}

#[test]
fn tips_that_are_level_or_nearly_so_have_their_dense_density() {
    let forks =
        |case: &Case| matches!(case.model.process, ProcessKind::OrnsteinUhlenbeck | ProcessKind::EarlyBurst);
    for (seed, original) in (0..600).map(|seed| (seed, Case::new(seed))).filter(|(_, case)| forks(case)) {
        for (unevenness, strength) in
            [(0.0, 1.0), (4e-6, 1.0), (4e-6, 8.0), (2e-3, 1.0), (4e-6, 1e-9), (4e-6, 1e200)]
        {
            let (mut case, mut dice, depths) = (original.clone(), Dice::new(seed), original.tree.depths());
            if case.model.pull_shape > Shape::PerColumn || strength > 1.0 && !case.model.process.pulls() {
                continue;
            }
            let (end, template) =
                (0.1 + depths.iter().fold(0.0, |most, depth| depth.max(most)), case.rows[0].clone());
            case.rows.clear();
            for node in (1..depths.len()).filter(|&node| original.tree.is_tip(node)) {
                case.tree.lengths[node] += end * (1.0 + unevenness * dice.0.uniform::<f64>()) - depths[node];
                let values = dice.matrix(template.values.len(), 1).as_slice().into();
                case.rows.push(Row { node: node as u32, values, ..template.clone() });
            }
            let span = case.model.process_parameter();
            case.values[span.start..span.end()].iter_mut().for_each(|value| *value *= strength);
            let expected = if (1.0..10.0).contains(&strength) { case.dense().0 } else { case.swept().0 };
            for route in case.routes().filter(|_| strength < 10.0 || case.model.noise_shape != Shape::Absent)
            {
                let (size, context) = (1.0 + expected.abs(), (seed, route, unevenness, strength));
                let condition =
                    if case.model.root_kind == RootKind::Stationary { strength.min(1.0) } else { 1.0 };
                assert_close(case.by::<f64>(route), expected, 1e-11 * size / condition.sqrt(), context);
                if strength == 1.0 {
                    assert_close(case.by::<f32>(route), expected, 1e-4 * size, context);
                }
            }
        }
    }
}

#[test]
fn the_sweeps_give_every_model_its_dense_states() {
    for seed in 0..600 {
        let case = Case::new(seed);
        let ((expected, posterior), (log_likelihood, states), d) =
            (case.dense(), case.swept(), usize::from(case.model.columns));
        assert_close(log_likelihood, expected, 1e-9 * (1.0 + expected.abs()), seed);
        for (node, state) in states.iter().enumerate() {
            for (i, j) in (0..d).flat_map(|i| (0..d).map(move |j| (i, j))) {
                assert_close(state.mean[i], posterior.mean[node * d + i], 1e-8, (seed, node, i));
                assert_close(
                    state.covariance[(i, j)],
                    posterior.covariance[(node * d + i, node * d + j)],
                    1e-8,
                    (seed, node, i, j),
                );
            }
        }
    }
}

#[test]
fn a_pull_is_right_from_none_to_overwhelming() {
    let pulled = |case: &Case| case.model.process.pulls() && case.model.root_kind == RootKind::Parameter;
    for (seed, mut case) in (0..300).map(|seed| (seed, Case::new(seed))).filter(|(_, case)| pulled(case)) {
        let (parameter, alpha) = (case.model.process_parameter(), case.values.clone());
        let scale = |case: &mut Case, factor: f64| {
            (parameter.start..parameter.end()).for_each(|index| case.values[index] = alpha[index] * factor)
        };
        let rest = [case.model.rate().start..case.model.rate().end(), case.model.root().start..alpha.len()];
        let model = TraitModel { process: ProcessKind::Brownian, ..case.model };
        let brownian = Case {
            model,
            tree: case.tree.clone(),
            rows: case.rows.clone(),
            values: rest.map(|range| &alpha[range]).concat(),
        }
        .dense()
        .0;
        for factor in [0.0, 1e-320, 1e-14, 300.0, 1e7] {
            scale(&mut case, factor);
            let expected = if factor < 1.0 { brownian } else { case.dense().0 };
            for route in case.routes() {
                assert_close(
                    case.by::<f64>(route),
                    expected,
                    1e-8 * (1.0 + expected.abs()),
                    (seed, route, factor),
                );
            }
        }
    }
}

#[test]
fn origins_and_units_cost_no_accuracy() {
    for seed in 0..100 {
        let expected = Case::new(seed).dense().0;
        for (origin, unit, tick, in_f64, in_f32) in [
            (-1e3, 1.0, 1.0, 1e-10, 1e-2),
            (1e7, 1.0, 1.0, 1e-6, f64::INFINITY),
            (0.0, 1e9, 1e-6, 1e-10, 2e-4),
            (0.0, 1e-9, 1e6, 1e-10, 2e-4),
            (0.0, 1e50, 1e-30, 1e-10, f64::INFINITY),
        ] {
            let mut case = Case::new(seed);
            let (change, size) = (case.convert(origin, unit, tick), 1.0 + expected.abs());
            for route in case.routes() {
                assert_close(
                    case.by::<f64>(route) - change,
                    expected,
                    in_f64 * size,
                    (seed, route, origin, unit),
                );
                assert_close(
                    case.by::<f32>(route) - change,
                    expected,
                    in_f32 * size,
                    (seed, route, origin, unit),
                );
            }
        }
    }
}

#[test]
fn what_is_no_covariance_has_no_density() {
    for seed in 0..100 {
        let mut case = Case::new(seed);
        let rate = case.model.rate();
        case.values[rate.end() - 1] =
            if rate.shape == Shape::Symmetric && rate.columns > 1 { 100.0 } else { -1e-3 };
        for route in case.routes() {
            assert_eq!(case.by::<f64>(route), f64::NEG_INFINITY, "{seed} {route:?}");
        }
    }
}

#[test]
fn f32_stays_fine_enough_for_a_sampler_on_a_large_tree() {
    let (mut dice, nodes) = (Dice::new(1), 100_000);
    let model = TraitModel { noise_shape: Shape::Shared, ..TraitModel::new(ProcessKind::Brownian, 1) };
    let tree = OwnedTree {
        parents: (0..nodes).map(|node| dice.0.index(node.max(1))).collect(),
        lengths: vec![0.1; nodes as usize],
    };
    let rows = (0..nodes)
        .map(|node| Row { node, values: vec![dice.0.normal()], errors: vec![], predictors: vec![] })
        .collect();
    let case = Case { model, tree, rows, values: vec![0.5, 0.0, 1.0] };
    assert_close(case.by::<f32>(Route::Columns), case.by::<f64>(Route::Columns), 0.05, "large");
}

/// A pin changes only in a commit that says why.
#[test]
fn every_route_and_process_keeps_its_bits() {
    let mut digests = BTreeMap::<_, [Digest; 2]>::new();
    for seed in 0..800 {
        let mut case = Case::new(seed);
        // The values come from nalgebra's products, whose last bits depend on the processor.
        case.values.iter_mut().for_each(|value| *value = (*value * 4096.0).round() / 4096.0);
        for route in case.routes() {
            let [double, single] = digests.entry(format!("{route:?} {:?}", case.model.process)).or_default();
            double.add_values(&[case.by::<f64>(route)]);
            single.add_values(&[case.by::<f32>(route)]);
        }
    }
    let found: String =
        digests.iter().map(|(name, [double, single])| format!("{name} {double} {single}\n")).collect();
    assert!(found == include_str!("pins/routes.txt"), "the bits are now\n{found}");
}
