//! Generalised Procrustes analysis (Gower 1975), which takes shifts, turns and size out of landmarks.

use rootward_core::math::SymmetricEigen;
use rootward_core::nalgebra::{Matrix3, Matrix4, Quaternion, UnitQuaternion, Vector3};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::observed::Observed;
use crate::spec::Align;

/// Beyond this share of the variance, the specimens have evidently not been aligned.
const MOST_EXPLAINED: f64 = 0.9;
/// Each round gains several digits, where shapes are alike.
const ROUNDS: usize = 20;

/// One point for each landmark that a specimen has. In a plane, z is 0.
type Shape = Vec<Option<Vector3<f64>>>;

/// Aligns the landmarks if that is asked for. If nothing is said, it refuses those that need it.
pub(super) fn apply(observed: &mut Observed, context: &Context<'_>) -> Result<()> {
    if context.align == Some(Align::None) {
        return Ok(());
    }
    let (axes, rows) = (observed.axes, Vec::from_iter(observed.measured().map(|(row, _)| row)));
    let read = |&row: &usize| -> Shape {
        let point =
            |own: &[Vec<f64>]| Vector3::from_fn(|axis, _| own.get(axis).map_or(0.0, |values| values[row]));
        observed.values.chunks(axes).map(point).map(|own| (!own.x.is_nan()).then_some(own)).collect()
    };
    let shapes = Vec::from_iter(rows.iter().map(read));
    let aligned = align(&shapes, axes);
    if context.align.is_none() {
        let size = shapes.iter().map(centroid_size).sum::<f64>() / shapes.len() as f64;
        let explained = aligned.map_or(0.0, |all| {
            1.0 - size * size * scatter(&Vec::from_iter(all.into_iter().map(|own| own.0))) / scatter(&shapes)
        });
        if explained > MOST_EXPLAINED {
            return Err(Error::input(
                format_args!(
                    "{}: shifts, turns and scale explain {:.0}% of the variance of the landmarks, and would count as changes of shape",
                    observed.file,
                    100.0 * explained
                ),
                "Add <<align procrustes>>; or <<align none>>, if position and size are what evolves.",
            ));
        }
        return Ok(());
    }
    let aligned = aligned.map_err(|specimen| {
        let name = observed.name(observed.nodes[rows[specimen]]);
        Error::input(
            format_args!("{}: {name} has too few landmarks apart to be aligned", observed.file),
            "Give it at least three, or leave it out.",
        )
    })?;
    for (&row, (shape, scale)) in rows.iter().zip(aligned) {
        for (column, values) in observed.values.iter_mut().enumerate() {
            values[row] = shape[column / axes].map_or(f64::NAN, |point| point[column % axes]);
        }
        observed.errors.iter_mut().for_each(|errors| errors[row] *= scale * scale);
    }
    Ok(())
}

/// Each shape as close as it can be to their mean, which has the centroid size 1, and the factor by which it
/// was scaled. The error is the place of one that cannot be aligned.
fn align(shapes: &[Shape], axes: usize) -> std::result::Result<Vec<(Shape, f64)>, usize> {
    let fullest = shapes.iter().rev().max_by_key(|own| own.iter().flatten().count());
    let (mut consensus, mut aligned) = (fullest.cloned().unwrap_or_default(), Vec::new());
    for _ in 0..ROUNDS {
        let (middle, size) = (centroid(consensus.iter().flatten().copied()), centroid_size(&consensus));
        consensus.iter_mut().flatten().for_each(|point| *point = (*point - middle) / size);
        let fit = |(place, shape): (usize, &Shape)| superimpose(shape, &consensus, axes).ok_or(place);
        aligned = shapes.iter().enumerate().map(fit).collect::<std::result::Result<_, _>>()?;
        consensus = mean(&Vec::from_iter(aligned.iter().map(|own: &(Shape, f64)| own.0.clone())));
    }
    Ok(aligned)
}

/// `shape` with the centre and the size that `target` has in the landmarks that both have, and turned toward it.
fn superimpose(shape: &Shape, target: &Shape, axes: usize) -> Option<(Shape, f64)> {
    let pairs = Vec::from_iter(shape.iter().zip(target).filter_map(|(own, other)| own.zip(*other)));
    let (from, to) = (centroid(pairs.iter().map(|own| own.0)), centroid(pairs.iter().map(|own| own.1)));
    let (mut products, mut squares) = (Matrix3::zeros(), [0.0; 2]);
    for (own, other) in pairs.iter().map(|(own, other)| (own - from, other - to)) {
        products += own * other.transpose();
        squares = [squares[0] + own.norm_squared(), squares[1] + other.norm_squared()];
    }
    let (scale, turn) = ((squares[1] / squares[0]).sqrt(), best_turn(&products, axes));
    let moved = shape.iter().map(|point| point.map(|own| to + turn * (own - from) * scale)).collect();
    (pairs.len() >= axes && scale.is_normal()).then_some((moved, scale))
}

/// By Horn's method, which never mirrors. In a plane, it must not turn the plane over either.
fn best_turn(products: &Matrix3<f64>, axes: usize) -> UnitQuaternion<f64> {
    let (trace, skew) = (products.trace(), products - products.transpose());
    let twist = [skew.m23, skew.m31, skew.m12];
    let horn = Matrix4::from_fn(|i, j| match (i, j) {
        (0, 0) => trace,
        (0, other) | (other, 0) => twist[other - 1],
        _ if axes == 2 && i.min(j) < 3 => {
            if i == j {
                -2.0 * products.abs().sum()
            } else {
                0.0
            }
        }
        _ => products[(i - 1, j - 1)] + products[(j - 1, i - 1)] - if i == j { trace } else { 0.0 },
    });
    let eigen = SymmetricEigen::new(horn);
    let best = eigen.rotation.row(eigen.values.imax());
    UnitQuaternion::new_unchecked(Quaternion::new(best[0], best[1], best[2], best[3]))
}

fn centroid(points: impl Iterator<Item = Vector3<f64>> + Clone) -> Vector3<f64> {
    points.clone().sum::<Vector3<f64>>() / points.count() as f64
}

fn centroid_size(shape: &Shape) -> f64 {
    let middle = centroid(shape.iter().flatten().copied());
    shape.iter().flatten().map(|own| (own - middle).norm_squared()).sum::<f64>().sqrt()
}

fn mean(shapes: &[Shape]) -> Shape {
    let of_landmark = |landmark: usize| {
        Some(centroid(shapes.iter().filter_map(|own| own[landmark]))).filter(|own| !own.x.is_nan())
    };
    (0..shapes.first().map_or(0, Vec::len)).map(of_landmark).collect()
}

/// The sum of squares about the mean.
fn scatter(shapes: &[Shape]) -> f64 {
    let mean = mean(shapes);
    let gaps = shapes
        .iter()
        .flat_map(|shape| shape.iter().zip(&mean))
        .filter_map(|(own, middle)| Some((*own)? - (*middle)?));
    gaps.map(|gap| gap.norm_squared()).sum()
}
