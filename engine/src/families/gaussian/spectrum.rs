//! Turning the observations of a small tree to the eigenvectors of their shared times.

use rootward_core::math::diagonalise;
use rootward_core::model::Shape;
use rootward_core::model::gaussian::Route;

use super::{Edges, TraitProblem};
use crate::families::observed::{Observed, topology};
use crate::lanes::Float;

/// With more observations, finding the eigenvectors takes longer than a whole run.
const MOST_ROWS: usize = 128;

impl TraitProblem {
    /// The rows of a `SpectrumLikelihood`, where that is the best route. It is only for `f32`: the
    /// eigenvalues are found in `f64`, and small ones lose digits that pruning in `f64` would keep.
    pub(crate) fn spectrum<T: Float>(&self) -> Option<Vec<T>> {
        let Self { model, observed, units, .. } = self;
        let noisy = model.noise_shape != Shape::Absent
            && observed.errors.is_empty()
            && matches!(self.edges, Edges::Uniform);
        if T::NAME != "f32" || !noisy || !Route::spectrum_suits(model) {
            return None;
        }
        let rows: Vec<usize> = observed.measured().map(|(row, _)| row).collect();
        if rows.len() > MOST_ROWS || observed.cells() < rows.len() * observed.columns.len() {
            return None;
        }
        let cells = |&row: &usize| {
            let centred =
                observed.values.iter().zip(&units.origins).map(|(values, origin)| values[row] - origin);
            [1.0].into_iter().chain(centred).collect()
        };
        let (mut times, mut cells): (_, Vec<Vec<f64>>) =
            (shared_times(observed, &rows), rows.iter().map(cells).collect());
        // Equal edges give equal eigenvalues, whose vectors rounding would otherwise keep turning.
        let negligible = 1e-14 * (0..rows.len()).map(|i| times[i][i]).fold(0.0, f64::max);
        diagonalise(&mut times, &mut cells, negligible);
        let row = |(index, cells): (usize, Vec<f64>)| [times[index][index].max(0.0)].into_iter().chain(cells);
        Some(cells.into_iter().enumerate().flat_map(row).map(T::from_f64).collect())
    }
}

/// For each pair of `rows`, the depth of their last common ancestor.
fn shared_times(observed: &Observed, rows: &[usize]) -> Vec<Vec<f64>> {
    let (mut times, mut below) =
        (vec![vec![0.0; rows.len()]; rows.len()], vec![0_u128; observed.depths.len()]);
    rows.iter().enumerate().for_each(|(index, &row)| below[observed.nodes[row] as usize] |= 1 << index);
    topology(&observed.tree).up(&mut below, |parent, child, _| *parent |= child).expect("one a node");
    // Ancestors come first, so the last node to hold both rows is their last common one.
    for (&set, &depth) in below.iter().zip(&observed.depths).filter(|(set, _)| **set != 0) {
        let members = || (0..rows.len()).filter(move |index| set >> index & 1 == 1);
        members().for_each(|one| members().for_each(|other| times[one][other] = depth));
    }
    times
}
