//! Moves of the parameters along ridges, which the hidden state must follow.

use crate::math::Real;
use crate::math::slices::{at, put};
use crate::model::Span;
use crate::random::Stream;

/// A weak pull toward far optima gives much the same as a strong one toward near ones. This is a step in the
/// coordinate of `alpha`, and the logarithm of a factor for the distances between optima that may make up for it.
pub(super) fn along_pull<T: Real>(stream: &mut Stream) -> (T, T) {
    let step = (T::of(-2.0) * stream.uniform()).exp() * stream.normal();
    (step, T::of(-1.25) * step * stream.uniform())
}

/// Adds `steps` in turn to the coordinates of each column's number in `span`, if all are free.
pub(super) fn translate<T: Real>(
    point: &mut [T],
    place: &dyn Fn(usize) -> Option<usize>,
    span: Span,
    steps: &[T],
) -> Option<()> {
    let indices =
        (0..span.columns).filter_map(|column| span.index(column, column)).take(span.end() - span.start);
    for (index, &step) in indices.zip(steps.iter().cycle()) {
        let place = place(index)?;
        put(point, place, at(point, place) + step);
    }
    Some(())
}
