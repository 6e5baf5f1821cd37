//! The gradient in this machine's vector lanes, against scalars.

use rootward_core::model::Shape;
use rootward_core::model::tracks::{CurveKind, TrackLikelihood, TrackModel};
use rootward_core::random::{Purpose, Stream};

use super::Packed;
use crate::families::conditions::{Condition, Conditions};
use crate::lanes::Float;
use crate::read::Track;

/// A lone track; others with many gaps, few and none; and a sparse one.
fn conditions(dice: &mut Stream) -> Conditions {
    let track = |(last, missing): (i64, f64)| {
        let frames =
            Vec::from_iter((0..=last).filter(|frame| frame % last == 0 || dice.uniform::<f64>() > missing));
        Track { id: String::new(), positions: (0..2 * frames.len()).map(|_| dice.normal()).collect(), frames }
    };
    let tracks =
        [(150, 0.3), (70, 0.4), (69, 0.4), (68, 0.1), (67, 0.0), (60, 0.85), (9, 0.0), (9, 0.0), (9, 0.0)]
            .map(track)
            .into();
    let all = vec![Condition { tracks, ..Condition::default() }];
    Conditions { axes: vec!["x".into(), "y".into()], two_loci: false, exposure: None, all }
}

#[test]
fn lanes_have_the_bits_of_scalars() {
    use CurveKind::*;
    let mut dice = Stream::new(0, 0, Purpose::Simulation);
    let curves =
        [PowerLaw, Brownian, TwoLocusRouse, TwoLocusHeuristic, DiscreteRouse, Spline, PowerLawSpline];
    for (curve, exposure) in curves.into_iter().flat_map(|curve| [(curve, 0.0), (curve, 0.8)]) {
        let model = TrackModel {
            noise_shape: Shape::PerColumn,
            has_mean: true,
            knots: if curve.is_spline() { 3 } else { 0 },
            populations: if exposure > 0.0 { 2 } else { 1 },
            longest_lag: 150,
            ..TrackModel::new(curve, 2)
        };
        let origins = model.has_stationary_positions().then_some(&[0.0; 2][..]);
        let packed = Packed::new(&conditions(&mut dice), exposure, origins).unwrap();
        let likelihood = TrackLikelihood::new(model, packed.data()).unwrap();
        let (mut evaluator, size, mut points) = (f64::evaluator(&likelihood), model.values(), Vec::new());
        for (declaration, scope) in (0..8).flat_map(|_| model.declarations()) {
            let typical = scope.knot.map_or(0.5, |knot| 0.5 * model.knot_lag::<f64>(knot).sqrt());
            let spread = if curve.is_spline() { 0.03 } else { 0.9 };
            let span = declaration.span.start..declaration.span.end();
            points.extend(span.map(|_| typical * (1.0 + spread * dice.uniform::<f64>())));
        }
        let (mut gradients, mut densities, mut plain) = (points.clone(), [0.0; 8], [0.0; 8]);
        evaluator.gradients(&points, &mut gradients, &mut densities).unwrap();
        evaluator.log_densities(&points, &mut plain);
        assert!(densities.iter().all(|density| density.is_finite()) && densities == plain, "{curve:?}");
        for ((point, in_lanes), density) in points.chunks(size).zip(gradients.chunks(size)).zip(densities) {
            let mut gradient = vec![0.0; size];
            assert_eq!(
                (evaluator.gradient(point, &mut gradient), &gradient[..]),
                (Some(density), in_lanes),
                "{curve:?}"
            );
        }
    }
}
