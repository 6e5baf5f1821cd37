//! Coordinates without the ridges and tails that a model's posterior is known to have.

use rootward_core::infer::{Bend, MixtureMean, Shear, Warp};
use rootward_core::math::Real;
use rootward_core::model::augmented::AugmentedModel;
use rootward_core::model::gaussian::{ProcessKind, TraitModel};
use rootward_core::model::guided::{GuidedModel, Process};
use rootward_core::model::tracks::TrackModel;
use rootward_core::model::{Model, Quantity};
use rootward_core::tree::MergeTimes;

use crate::families::gaussian::TraitProblem;
use crate::families::observed::Observed;
use crate::families::{Precision, Problem};
use crate::parameters::{JUMP_PRIOR_MEAN, ParameterTable, Space};

/// The length of the tail of a variance whose root has a flat prior at 0, in its logarithm.
const SINH_WIDTH: f64 = 2.0;
/// In sizes of the noise, each of which is half the variance of a step. Data allow no more than one.
const LINEAR_RANGE: f64 = 4.0;

/// The mean length of a branch, the mean depth of its start, and the greatest of its end.
#[derive(Clone, Copy)]
struct Times {
    length: f64,
    start: f64,
    depth: f64,
}

impl Times {
    /// Of `branches`, each a length and a start. The merges that split a polytomy have some of no length.
    fn of(branches: impl Iterator<Item = [f64; 2]> + Clone) -> Self {
        let long = || branches.clone().filter(|&[length, _]| length > 0.0);
        let [length, start] =
            [0, 1].map(|which| long().map(|branch| branch[which]).sum::<f64>() / long().count() as f64);
        Self { length, start, depth: branches.map(|[length, start]| start + length).fold(0.0, f64::max) }
    }

    fn of_merges<T: Precision>(times: &[MergeTimes<T>]) -> Self {
        Self::of(times.iter().flat_map(|times| [0, 1].map(|side| [times[side], times[2]].map(T::to_f64))))
    }

    fn of_tree(Observed { tree, depths, .. }: &Observed) -> Self {
        Self::of(tree.lengths.iter().zip(depths).skip(1).map(|(&length, depth)| [length, depth - length]))
    }
}

/// The ridges are those of the `model`'s likelihood, if that counts.
pub(super) fn straighten<T: Precision>(
    space: &mut Space<T>,
    problem: &dyn Problem,
    model: Option<Model<'_, T>>,
) {
    let traits = match model {
        Some(Model::Traits(model, _, data) | Model::Regimes(model, _, data, _)) => {
            Some((model, Times::of_merges(data.times)))
        }
        Some(
            Model::Guided(GuidedModel { process: Process::Linear(model, _), .. })
            | Model::Augmented(AugmentedModel { traits: model, .. }),
        ) => problem.observed().map(|observed| (model, Times::of_tree(observed))),
        _ => None,
    };
    if let Some((model, times)) = traits {
        space.shear(of_model(space, problem, &model, times));
        let edge = problem.observed().map_or(0.0, Observed::mean_edge);
        space.shear(of_lambda(space, &model, times.depth).unwrap_or_else(|| of_noise(space, &model, edge)));
    }
    let mut cells = None;
    if let Some(Model::Tracks(model, _)) = model {
        of_mixtures(space, &model).into_iter().for_each(|mixture| space.mix(mixture));
        cells = Some(problem.cells());
    }
    shorten_tails(space, problem.parameters(), cells);
}

/// Data tell the variance that a typical branch gains far better than they tell `sigma2`, which must
/// rise as a pull strengthens or a rate declines. So chains move on the logarithm of that variance.
fn of_model<T: Precision>(
    space: &Space<T>,
    problem: &dyn Problem,
    model: &TraitModel,
    Times { length, start, .. }: Times,
) -> Vec<Shear<T>> {
    let mut bends = match model.process.parameter() {
        // With so large a factor the second shift is nearly the decline times the depth.
        Some((_, Quantity::Decline)) => vec![(Bend::Decay, length, 1.0), (Bend::Sum, start / 100.0, 100.0)],
        Some((_, Quantity::Pull)) => vec![(Bend::Decay, 2.0 * length, 1.0)],
        _ => Vec::new(),
    };
    bends.retain(|&(_, time, _)| time > 0.0);
    let regimes = problem
        .downcast()
        .and_then(|own: &TraitProblem| own.edges.regimes())
        .map_or(1, |own| own.names.len());
    let of_column = |(regime, column): (usize, usize)| {
        // Later regimes may have the first one's.
        let index = |own: usize| {
            if regime == 0 { own } else { problem.parameters().source(model.regime_start(regime) + own) }
        };
        let [target, source] = [model.rate(), model.process_parameter()]
            .map(|span| Some(space.logarithm(index(span.index(column, column)?))? as u16));
        target.zip(source)
    };
    let all = (0..regimes).flat_map(|regime| (0..model.columns.into()).map(move |column| (regime, column)));
    let mut pairs: Vec<_> = all.filter_map(of_column).collect();
    pairs.sort_by_key(|&(target, _)| target);
    pairs.dedup_by_key(|&mut (target, _)| target);
    let shears = |(target, source)| {
        bends.iter().map(move |&(bend, time, factor)| {
            Shear { target, source, slope: 1.0, offset: Real::ln(time), factor, bend }.cast()
        })
    };
    pairs.into_iter().flat_map(shears).collect()
}

/// Data tell the sum of `noise` and what a tip's own `edge` gains better than either, and on a star
/// they tell nothing else. So chains move on the logarithms of that sum, and of the ratio.
fn of_noise<T: Precision>(space: &Space<T>, model: &TraitModel, edge: f64) -> Vec<Shear<T>> {
    let spans = [model.rate(), model.noise()];
    let is_paired = model.columns == 1 || spans[0].shape == spans[1].shape && !model.is_correlated();
    let of_column = |column: usize| {
        let [ratio, sum] = spans.map(|span| Some(space.logarithm(span.index(column, column)?)? as u16));
        Some([ratio?, sum?])
    };
    let mut pairs: Vec<_> =
        (0..model.columns.into()).filter(|_| is_paired && edge > 0.0).filter_map(of_column).collect();
    pairs.dedup();
    let shear = |target, source, slope, offset, factor| {
        Shear { target, source, slope, offset, factor, bend: Bend::Sum }.cast()
    };
    // The first leaves the logarithm of the noise. The other two together add that to the ratio's.
    let shears = |[ratio, sum]: [u16; 2]| {
        [
            shear(sum, ratio, 1.0, Real::ln(edge), -1.0),
            shear(ratio, sum, 1.0, 0.0, 1.0),
            shear(ratio, sum, -1.0, 0.0, -1.0),
        ]
    };
    pairs.into_iter().flat_map(shears).collect()
}

/// With `lambda` and `noise`, data tell the rate that relatives share, and the sum of the two variances
/// that they do not. So chains move on the logarithms of that rate, of that sum, and of the ratio of the two.
fn of_lambda<T: Precision>(space: &Space<T>, model: &TraitModel, depth: f64) -> Option<Vec<Shear<T>>> {
    (model.process == ProcessKind::Lambda && model.columns == 1 && depth > 0.0).then_some(())?;
    let ratio = space.place(model.process_parameter().start)?;
    let [rate, sum] = [model.rate(), model.noise()].map(|span| space.logarithm(span.index(0, 0)?));
    let (rate, sum) = (rate?, sum?);
    // The first leaves the logarithm of the noise, the next four the logit of lambda, and the last the rate's logarithm.
    let steps = [
        (sum, ratio, -1.0, Real::ln(depth), -1.0),
        (ratio, sum, 1.0, 0.0, -1.0),
        (ratio, sum, -1.0, 0.0, 1.0),
        (ratio, rate, 1.0, 0.0, 1.0),
        (ratio, rate, -1.0, 0.0, -1.0),
        (rate, ratio, -1.0, 0.0, 1.0),
    ];
    let shear = |(target, source, slope, offset, factor): (usize, usize, f64, f64, f64)| {
        Shear { target: target as u16, source: source as u16, slope, offset, factor, bend: Bend::Sum }.cast()
    };
    Some(steps.map(shear).into())
}

/// Data tell each parameter's mean over the populations better than they tell its parts.
fn of_mixtures<T: Precision>(space: &Space<T>, model: &TrackModel) -> Vec<MixtureMean> {
    let later = model.populations - 1;
    // The places of values that are all free, and evenly spaced.
    let run = |first: usize, step: usize, count: u8| {
        let places: Vec<_> =
            (0..count.into()).map(|own: usize| space.place(first + own * step)).collect::<Option<_>>()?;
        let stride = places.get(1).map_or(1, |second| second - places[0]);
        places.windows(2).all(|pair| pair[1] - pair[0] == stride).then(|| (places[0] as u16, stride as u16))
    };
    let of_condition = |condition: usize| {
        let [start, next] = [0, 1].map(|population| model.curve(condition, population, 0).start);
        (start..next).filter_map(move |index| {
            let ((first, stride), step) = (run(index, next - start, later + 1)?, next - start);
            let is_above =
                |earlier: usize| space.is_above(index + (earlier + 1) * step, index + earlier * step);
            let (shares, is_ordered) = (run(model.share(condition, 0), 1, later)?.0, is_above(0));
            (1..later.into()).all(|earlier| is_above(earlier) == is_ordered).then_some(())?;
            Some(MixtureMean { first, stride, shares, later, is_ordered: is_ordered.into() })
        })
    };
    (0..model.conditions.into()).filter(|_| later > 0 && !model.switches()).flat_map(of_condition).collect()
}

/// Warps each parameter that data may allow to be at its bound; but no share of a mixture, whose two ends
/// are arms that chains must pass between. The noise of tracks with so many `cells`
/// acts linearly on their other parameters, down to where it is lost in the sampling error of a variance.
fn shorten_tails<T: Precision>(space: &mut Space<T>, table: &ParameterTable, cells: Option<usize>) {
    let has_noise = space.free.iter().any(|free| table.quantity(free.index) == Quantity::Variance);
    let bounded = space.free.iter().filter(|free| space.is_bounded(free.index));
    for (index, place) in Vec::from_iter(bounded.map(|free| (free.index, free.place))) {
        let sinh = |times_typical: f64| {
            let centre = space.centre[place] + T::from_f64(Real::ln(times_typical));
            Warp::sinh(place as u16, centre, T::of(SINH_WIDTH))
        };
        match (table.quantity(index), cells) {
            (Quantity::Variance, Some(cells)) if space.logarithm(index).is_some() => {
                let width = T::from_f64(1.0 / (LINEAR_RANGE * (cells as f64).sqrt()));
                let top = T::from_f64(Real::ln(LINEAR_RANGE * table.size(index)));
                space.warp(Warp::softplus(place as u16, top, width));
                // Up to about the size of the noise, and no further down than its tail goes.
                (space.centre[place], space.spread[place]) =
                    (T::of(0.5 / LINEAR_RANGE), T::of(0.5 / LINEAR_RANGE));
            }
            (Quantity::Variance | Quantity::Pull | Quantity::Decline | Quantity::Fraction, _) => {
                space.warp(sinh(1.0))
            }
            (Quantity::Rate, _) if has_noise => space.warp(sinh(1.0)),
            // Rates are mostly above the typical one, about which their steep side would get steeper.
            (Quantity::Jump, _) => space.warp(sinh(JUMP_PRIOR_MEAN)),
            _ => {}
        }
    }
}
