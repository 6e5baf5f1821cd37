//! The posterior averaged over trees. Each is sampled alone until it has converged, and all weigh the same.

use rayon::prelude::*;
use rootward_core::job::Digest;

use super::hidden::{HiddenStates, Wanted};
use super::inference::{Inference, Trace};
use super::maps::share;
use super::one_tree::on_one_tree;
use super::parts::{Part, Parts};
use super::thinning::spaced;
use crate::error::{Error, Result};
use crate::families::gaussian::EdgeStates;
use crate::families::observed::{MarkedTree, Roles};
use crate::families::{Precision, Problem};
use crate::inference::forest::Forest;
use crate::inference::study::Study;

/// A pooled chain is thinned to about this length, or to that of four trees' chains if that is more.
const POOLED_DRAWS: usize = 25_000;

pub(super) fn run<T: Precision>(
    study: &Study<'_>,
    forest: &Forest,
    roles: &Roles,
    reference: &dyn Problem,
    wanted: Wanted,
) -> Result<(Option<Inference>, Option<HiddenStates>)> {
    if wanted.joint_draws > 0 {
        return Err(Error::input(
            "a joint draw needs one tree, and there are several",
            "Choose one with <<tree_index>>.",
        ));
    }
    let pooled = (wanted.states || wanted.pictures).then(|| HiddenStates::blank(reference));
    let (trees, context) = (forest.trees.len(), study.context);
    context.time_limit.divide(trees, rayon::current_num_threads());
    let of_tree = |index: usize, tree: MarkedTree| {
        let problem = study.problem_on(tree, roles, reference)?;
        let context = context.with(|spec| {
            spec.seed = spec.seed.wrapping_add((index as u64) << 32);
            spec.maps = share(spec.maps, index - forest.trees.start, trees);
        });
        let (inference, mut found) = on_one_tree::<T>(&*problem, &context, wanted, trees, &mut None)?;
        let maps = found.as_mut().map_or(Vec::new(), |(own, _)| std::mem::take(&mut own.maps));
        let edges = found.as_ref().and_then(|(own, _)| Some((own.edges.as_ref()?, &own.graph.tree)));
        let edges = edges
            .map(|(own, tree)| forest.counterparts(tree, index).map(|nodes| own.at_nodes(&nodes)))
            .transpose()?;
        let parts = found.zip(pooled.as_ref()).map_or(Ok(Vec::new()), |((own, parts), pooled)| {
            on_reference(forest, index, [&own, pooled], parts)
        })?;
        Ok((inference.map(|inference| thinned(inference, trees)), parts, maps, edges))
    };
    let (inferences, mut parts, maps, edges): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        forest.map(context, of_tree)?.into_iter().collect();
    // Guided chains of different lengths give different numbers.
    let fewest = parts.iter().map(Vec::len).min().unwrap_or(0);
    let equal = parts
        .iter_mut()
        .flat_map(|own| spaced(own.len(), fewest).map(|index| std::mem::take(&mut own[index])));
    let parts = Parts::Kept(equal.collect());
    let hidden = pooled.filter(|_| fewest > 0).map(|pooled| HiddenStates {
        averaged_draws: parts.len(),
        support: forest.support.clone(),
        maps: maps.into_iter().flatten().collect(),
        edges: EdgeStates::mean(&Vec::from_iter(edges.into_iter().flatten())),
        ..pooled
    });
    let inferences: Option<Vec<_>> = inferences.into_iter().collect();
    let hidden = hidden.map(|hidden| hidden.summarised(&parts)).transpose()?;
    Ok((inferences.map(|all| join(&all, forest)), hidden))
}

/// The `parts` of the tree at `index`, at the nodes of the reference that have the same tips below them.
fn on_reference(
    forest: &Forest,
    index: usize,
    [own, pooled]: [&HiddenStates; 2],
    parts: Parts<'_>,
) -> Result<Vec<Part>> {
    let counterparts = forest.counterparts(&own.graph.tree, index)?;
    let width = own.graph.observed.len() / own.graph.nodes();
    let counterpart = |cell: usize| Some(counterparts[cell / width]? * width + cell % width);
    let imputed = pooled.imputed.iter().map(|&cell| own.imputed_place(counterpart(cell)?));
    let places: Vec<_> = (0..pooled.graph.observed.len()).map(counterpart).chain(imputed).collect();
    let moved =
        |cells: Vec<f64>| places.iter().map(|place| place.map_or(f64::NAN, |place| cells[place])).collect();
    Ok(parts.all()?.into_iter().map(|part| part.map(moved)).collect())
}

/// With as many draws as every one of so many `trees` keeps.
fn thinned(mut inference: Inference, trees: usize) -> Inference {
    let fewest = inference.fewest_draws as usize;
    let kept = POOLED_DRAWS.max(4 * fewest).div_ceil(trees).min(fewest);
    for chain in inference
        .parameters
        .iter_mut()
        .chain(&mut inference.derived)
        .chain(&mut inference.log_likelihood)
        .flat_map(|trace| &mut trace.chains)
    {
        *chain = spaced(chain.len(), kept).map(|draw| chain[draw]).collect();
    }
    Inference { draws: kept as u32, ..inference }
}

/// The trees take turns in each chain, so that any stretch of it is a sample of the whole.
fn join(all: &[Inference], forest: &Forest) -> Inference {
    let reference = &all[forest.reference - forest.trees.start];
    let (draws, chains) = (reference.draws as usize, reference.acceptance.len());
    let pool = |of: fn(&Inference) -> &[Trace]| -> Vec<Trace> {
        let trace = |(place, trace): (usize, &Trace)| {
            let turns = |chain: usize| {
                (0..draws).flat_map(move |draw| all.iter().map(move |own| of(own)[place].chains[chain][draw]))
            };
            let mut pooled =
                Trace::new(trace.name.clone(), (0..chains).map(|chain| turns(chain).collect()).collect());
            pooled.summary.rhat = all.iter().map(|own| of(own)[place].summary.rhat).fold(f64::NAN, f64::max);
            pooled
        };
        of(reference).par_iter().enumerate().map(trace).collect()
    };
    let mut digest = Digest::new();
    all.iter().for_each(|own| digest.add_chain(own.digest));
    let mut unsettled =
        forest.trees.clone().zip(all).filter_map(|(index, own)| Some((index + 1, own.shortfall.as_ref()?)));
    let count = unsettled.clone().count();
    let mean_acceptance =
        |chain: usize| all.iter().map(|own| own.acceptance[chain]).sum::<f64>() / all.len() as f64;
    // Most trees decide, since the test of each is noisy.
    let is_uninformed =
        |name: &String| 2 * all.iter().filter(|own| own.uninformed.contains(name)).count() >= all.len();
    Inference {
        parameters: pool(|own| &own.parameters),
        derived: pool(|own| &own.derived),
        log_likelihood: pool(|own| own.log_likelihood.as_slice()).pop(),
        digest,
        draws: (draws * all.len()) as u32,
        acceptance: (0..chains).map(mean_acceptance).collect(),
        divergences: all.iter().filter_map(|own| own.divergences).reduce(u32::saturating_add),
        uninformed: reference
            .parameters
            .iter()
            .map(|trace| trace.name.clone())
            .filter(is_uninformed)
            .collect(),
        trees: all.len(),
        shortfall: unsettled.next().map(|(first, why)| {
            format!("{why} That holds for {count} of the {} trees, from tree {first} on.", all.len())
        }),
        ..reference.clone()
    }
}
