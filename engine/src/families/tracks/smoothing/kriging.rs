//! Mostly empty tracks, and those whose spots have errors of their own, from the covariance of the frames that were seen.

use rootward_core::math::slices::{Square, add_scaled};

use super::{Frames, Law, Moments};

/// Frames are solved for side by side, as many as the narrowest registers hold.
const STRIP: usize = 16;

pub(super) fn smooth(law: &Law<'_>, tracks: &[Frames], moments: &mut Moments) {
    let Some(longest) = tracks.last() else { return };
    let (plateau, noise) = (law.recorded.plateau(), law.noise);
    let halves: Vec<f64> = (0..longest.count()).map(|lag| law.recorded.msd(lag) / 2.0).collect();
    for track in tracks {
        // Where spots have errors of their own, a law has one axis.
        let half_error = |frame: usize| track.errors.get(law.axes.start).map_or(0.0, |own| own[frame] / 2.0);
        // Half the mean square between a hidden position and a recorded one; between two recorded ones; and
        // between each kind and the reference, which is the mean if there is one, and otherwise the first record.
        let hidden_to = |frame: usize, other: usize| {
            half_error(other)
                + if frame == other { noise / 2.0 } else { halves[frame.abs_diff(other)] - noise / 2.0 }
        };
        let between = |one: usize, other: usize| {
            if one == other { 0.0 } else { halves[one.abs_diff(other)] + half_error(one) + half_error(other) }
        };
        let recorded_to_reference =
            |frame: usize| plateau.map_or(between(frame, 0), |plateau| plateau / 4.0 + half_error(frame));
        let hidden_to_reference =
            |frame: usize| plateau.map_or(hidden_to(frame, 0), |plateau| plateau / 4.0 - noise / 2.0);
        let seen = &track.seen[usize::from(!law.is_stationary)..];
        let covariance = |one: usize, other: usize| {
            recorded_to_reference(one) + recorded_to_reference(other) - between(one, other)
        };
        let matrix = seen.iter().flat_map(|&one| seen.iter().map(move |&other| covariance(one, other)));
        let residuals =
            law.axes.clone().flat_map(|axis| seen.iter().map(move |&frame| law.residual(track, frame, axis)));
        let column = |frame: usize, row: usize| {
            hidden_to_reference(frame) + recorded_to_reference(seen[row]) - hidden_to(frame, seen[row])
        };
        each_product(
            matrix.collect(),
            residuals.collect(),
            track.count(),
            column,
            |frame, square, products| {
                for (axis, product) in law.axes.clone().zip(products) {
                    moments[track.cell(frame, axis)] =
                        (law.centre(track, frame, axis) + product, 2.0 * hidden_to_reference(frame) - square);
                }
            },
        );
    }
}

/// For each of so many `frames`, hands `receive` the inner products that the inverse of a positive
/// definite `matrix` gives the frame's `column`: with itself, and with up to three `vectors`.
pub(super) fn each_product(
    mut matrix: Vec<f64>,
    mut vectors: Vec<f64>,
    frames: usize,
    column: impl Fn(usize, usize) -> f64,
    mut receive: impl FnMut(usize, f64, [f64; 3]),
) {
    let size = matrix.len().isqrt();
    let (mut factor, mut solved) = (Square::new(&mut matrix, size), vec![[0.0; STRIP]; size]);
    factor.cholesky();
    vectors.chunks_mut(size.max(1)).for_each(|vector| factor.solve_lower(vector));
    for first in (0..frames).step_by(STRIP) {
        let (mut squares, mut products) = ([0.0; STRIP], [[0.0; STRIP]; 3]);
        for row in 0..size {
            let mut own: [f64; STRIP] =
                std::array::from_fn(|offset| column((first + offset).min(frames - 1), row));
            for (&entry, earlier) in factor.row(row).iter().zip(&solved[..row]) {
                add_scaled(&mut own, -entry, earlier);
            }
            let inverse = 1.0 / factor.get(row, row);
            solved[row] = own.map(|own| own * inverse);
            squares.iter_mut().zip(solved[row]).for_each(|(sum, own)| *sum += own * own);
            for (sums, vector) in products.iter_mut().zip(vectors.chunks(size)) {
                add_scaled(sums, vector[row], &solved[row]);
            }
        }
        for offset in 0..STRIP.min(frames - first) {
            receive(
                first + offset,
                squares[offset],
                [products[0][offset], products[1][offset], products[2][offset]],
            );
        }
    }
}
