//! Starting chains from a fit.

use crate::error::Result;
use crate::families::{Arranged, Precision};
use crate::inference::fitting::Fitted;
use crate::parameters::Space;

/// An end of a 95% interval is this many standard deviations from its middle.
const DEVIATE: f64 = 1.96;
/// The share of the way from a bound to the other end where chains start: on a logarithm, about a [`DEVIATE`] short.
const INSIDE: f64 = 0.125;

/// Centres the starts on the estimate, and spreads them over twice its interval. Returns for each
/// coordinate the standard deviation that the interval implies. A coordinate that has no interval
/// on the sampling scale, because that is open or outside the prior, keeps its usual start.
/// All do, if there is no density between such starts.
pub(super) fn from_fit<T: Precision>(
    space: &mut Space<T>,
    fitted: &Fitted,
    arranged: &Arranged<T>,
) -> Result<Vec<f64>> {
    let usual = space.clone();
    let (parameters, free) = (space.parameters()?, space.free.len());
    let point = |values: &[f64]| {
        let mut point = vec![T::zero(); free];
        parameters.unconstrain(
            &mut Vec::from_iter(values.iter().map(|&value| T::from_f64(value))),
            &mut point,
            &mut vec![T::zero(); parameters.scratch()],
        );
        point.into_iter().map(T::to_f64).collect::<Vec<_>>()
    };
    let (best, mut starts) = (point(&fitted.values), vec![None; free]);
    for (free, (_, estimate)) in space.free.iter().zip(&fitted.parameters.0) {
        let ends = estimate.interval.iter().flat_map(|interval| &interval.ends);
        let at = |values: &[f64]| point(values)[free.place];
        let ends: Vec<_> =
            ends.map(|values| (values, at(values))).filter(|(_, end)| end.is_finite()).collect();
        let middle = match ends[..] {
            // The estimate is on its bound, which is infinitely far away.
            [(end, _)] if best[free.place].is_infinite() => at(&Vec::from_iter(
                fitted.values.iter().zip(end).map(|(own, end)| own + INSIDE * (end - own)),
            )),
            _ => best[free.place],
        };
        let reach = ends.iter().map(|(_, end)| (end - middle).abs()).sum::<f64>() / ends.len() as f64;
        starts[free.place] = (reach.is_finite() && reach > 0.0).then_some((middle, reach));
    }
    let apply = |((centre, spread), start): ((&mut T, &mut T), Option<(f64, f64)>)| {
        if let Some((middle, reach)) = start {
            (*centre, *spread) = (T::from_f64(middle), T::from_f64(2.0 * reach));
        }
        spread.to_f64() / (2.0 * DEVIATE)
    };
    let widths = space.centre.iter_mut().zip(&mut space.spread).zip(starts).map(apply).collect();
    let at_centre =
        arranged.evaluators(&mut Vec::new())?.log_posteriors(space.parameters()?, &space.centre)?;
    if !at_centre[0].is_finite() {
        *space = usual;
    }
    Ok(widths)
}
