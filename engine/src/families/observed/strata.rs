//! Predictors that vary within species, as a part between species and a part within (van de Pol and Wright 2009).
//!
//! Rows of one species differ only by noise, so they would otherwise all but decide the one slope.

use super::dependence::{Basis, COLLINEAR};
use super::predictors::{Makeup, Predictor, Stratum};
use crate::context::Context;
use crate::text::printable;

/// What the label of a slope within species ends in.
pub(crate) const WITHIN: &str = ":within";

/// Splits those of `all` predictors whose rows differ at one of the `nodes`, among the rows that are `used`.
/// A part that follows from others has no slope of its own, as when all species have both sexes equally often.
pub(super) fn split(all: Vec<(Predictor, Makeup)>, nodes: &[u32], used: &[bool]) -> Vec<(Predictor, Makeup)> {
    let rows = Vec::from_iter((0..nodes.len()).filter(|&row| used[row]));
    let varies = |own: &Predictor| {
        rows.windows(2)
            .any(|pair| nodes[pair[0]] == nodes[pair[1]] && own.values[pair[0]] != own.values[pair[1]])
    };
    if !all.iter().any(|(own, _)| varies(own)) {
        return all;
    }
    let is_new = |basis: &mut Basis, values: &[f64]| {
        basis.add(rows.iter().map(|&row| values[row]).collect(), COLLINEAR).is_none()
    };
    let [between, within] = &mut [Basis::default(), Basis::default()];
    is_new(between, &vec![1.0; nodes.len()]);
    all.iter().filter(|(own, _)| !varies(own)).for_each(|(own, _)| _ = is_new(between, &own.values));
    let (mut first, mut last) = (Vec::new(), Vec::new());
    for (own, makeup) in all {
        if !varies(&own) {
            first.push((own, makeup));
            continue;
        }
        let means = species_means(&own.values, nodes, used);
        let distances = Vec::from_iter(own.values.iter().zip(&means).map(|(value, mean)| value - mean));
        let has_within = is_new(within, &distances);
        if !is_new(between, &means) {
            first.push((own, makeup));
            continue;
        }
        if has_within {
            let predictor = Predictor { label: own.label.clone() + WITHIN, values: distances };
            last.push((predictor, Makeup { stratum: Stratum::Within, ..makeup.clone() }));
        }
        first.push((Predictor { values: means, ..own }, Makeup { stratum: Stratum::Between, ..makeup }));
    }
    first.into_iter().chain(last).collect()
}

/// Tells the user what the slopes of a `design` that has been split mean.
pub(super) fn announce(design: &[(Predictor, Makeup)], context: &Context<'_>) {
    let within = design.iter().filter(|(_, own)| own.stratum == Stratum::Within);
    for name in
        within.filter(|(_, own)| own.factors.len() == 1).filter_map(|(own, _)| own.label.strip_suffix(WITHIN))
    {
        let name = printable(name);
        context.note(format_args!(
            "{name} varies within species, so beta[{name}] is its slope between species and beta[{name}{WITHIN}] that within. <<one_slope>> makes them one."
        ));
    }
}

/// For each row that has a value, the mean of the `used` rows of its node; or if there is none, of all.
fn species_means(values: &[f64], nodes: &[u32], used: &[bool]) -> Vec<f64> {
    let mut means = Vec::with_capacity(values.len());
    for species in nodes.chunk_by(|one, other| one == other) {
        let rows = means.len()..means.len() + species.len();
        let counts = |&row: &usize| used[row] || !values[row].is_nan() && !used[rows.clone()].contains(&true);
        let own = Vec::from_iter(rows.clone().filter(counts).map(|row| values[row]));
        // Summed from the first value, so that equal values are exactly their mean.
        let first = own.first().copied().unwrap_or(f64::NAN);
        let mean = first + own.iter().map(|value| value - first).sum::<f64>() / own.len() as f64;
        means.extend(rows.map(|row| if values[row].is_nan() { f64::NAN } else { mean }));
    }
    means
}
