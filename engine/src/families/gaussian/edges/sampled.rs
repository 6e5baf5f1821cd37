//! What draws of shifts, or of a history, say of the edges. A draw is the core's values, and the numbers with which the
//! core [describes](rootward_core::model::augmented::Hidden) its places of change.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rootward_core::math::Real;
use rootward_core::model::Span;
use rootward_core::model::augmented::Shifted;

use super::{Edges, Painting};
use crate::families::gaussian::TraitProblem;
use crate::spec::Varying;

/// The most places whose convergence is judged, and the least chance of either answer at such a place.
const WATCHED: (usize, f64) = (64, 0.05);
/// Draws are summed in this many runs, whatever the number of threads.
const RUNS: usize = 16;

/// Means over draws, for the edge above each node.
#[derive(Clone, Debug)]
pub(crate) struct EdgeStates {
    /// What there is, and the label of each of its numbers. `shift` has one number and no label.
    pub(crate) groups: Vec<(&'static str, Vec<String>)>,
    /// For each node in turn, the numbers of all groups.
    pub(crate) cells: Vec<f64>,
}

impl EdgeStates {
    pub(crate) fn width(&self) -> usize {
        self.groups.iter().map(|(_, labels)| labels.len().max(1)).sum()
    }

    /// Each group's name, labels, and numbers at `node`.
    pub(crate) fn at(&self, node: usize) -> impl Iterator<Item = (&'static str, &[String], &[f64])> {
        let mut rest = &self.cells[node * self.width()..];
        self.groups.iter().map(move |(name, labels)| {
            (*name, &labels[..], rest.split_off(..labels.len().max(1)).expect("it has them"))
        })
    }

    /// The numbers of one group at `node`, or none.
    pub(crate) fn of(&self, group: &str, node: usize) -> &[f64] {
        self.at(node).find(|(name, ..)| *name == group).map_or(&[], |(.., numbers)| numbers)
    }

    /// Those of these `nodes` in turn, with NaN for none.
    pub(crate) fn at_nodes(&self, nodes: &[Option<usize>]) -> Self {
        let width = self.width();
        let cells = |&node: &Option<usize>| {
            (0..width).map(move |own| node.map_or(f64::NAN, |node| self.cells[node * width + own]))
        };
        Self { groups: self.groups.clone(), cells: nodes.iter().flat_map(cells).collect() }
    }

    /// Each cell's mean over those of `all` that have it.
    pub(crate) fn mean(all: &[Self]) -> Option<Self> {
        let mean = |cell: usize| {
            let known = all.iter().map(|own| own.cells[cell]).filter(|own| !own.is_nan());
            known.clone().sum::<f64>() / known.count() as f64
        };
        all.first().map(|first| Self {
            groups: first.groups.clone(),
            cells: (0..first.cells.len()).map(mean).collect(),
        })
    }

    /// The name of each number of a node.
    pub(crate) fn names(&self) -> Vec<String> {
        let of_group = |(name, labels): &(&str, Vec<String>)| match labels.len() {
            0 | 1 => vec![(*name).into()],
            _ => labels.iter().map(|label| format!("{name}[{label}]")).collect(),
        };
        self.groups.iter().flat_map(of_group).collect()
    }
}

impl TraitProblem {
    /// One draw as painted regimes: their values, and where they are.
    pub(crate) fn painted<T: Real>(&self, values: &[T], places: &[T]) -> (Vec<T>, Painting) {
        let (model, tree) = (&self.model, &self.observed.tree);
        let (block, theta) = (model.theta().end(), model.theta());
        let Edges::Shifts(of) = self.edges else {
            let (root, count) = (places[0].to_count(), self.edges.spans(model, theta).len());
            // The root's state trades places with the first.
            let regime = |state: usize| {
                if state == root {
                    0
                } else if state == 0 {
                    root
                } else {
                    state
                }
            };
            let mut values = values[..model.regime_start(count)].to_vec();
            (0..block).for_each(|index| values.swap(index, model.regime_start(root) + index));
            if self.starts_at_optimum() {
                values.copy_within(theta.start..theta.end(), model.root().start);
            }
            let (mut jumps, mut ends) = (places[1..].chunks(3).peekable(), vec![0]);
            let edge = |node: usize| {
                let (mut own, mut start, mut pieces) = (ends[tree.parents[node] as usize], 0.0, Vec::new());
                while let Some(jump) = jumps.next_if(|jump| jump[0].to_count() == node) {
                    let end = jump[1].to_f64().clamp(start, tree.lengths[node]);
                    pieces.push((own, end - start));
                    (own, start) = (regime(jump[2].to_count()), end);
                }
                ends.push(own);
                pieces.into_iter().chain([(own, tree.lengths[node] - start)])
            };
            return (values, Painting::new(count, (1..tree.parents.len()).map(edge)));
        };
        let (mut values, mut shifts) =
            (values[..model.values()].to_vec(), places.chunks(1 + of.width(model)).peekable());
        let (mut regimes, mut count) = (vec![0; tree.parents.len()], 1);
        for node in 1..regimes.len() {
            regimes[node] = regimes[tree.parents[node] as usize];
            if let Some(shift) = shifts.next_if(|shift| shift[0].to_count() == node) {
                let (above, start) = (model.regime_start(regimes[node]), values.len());
                values.extend_from_within(above..above + block);
                let (rate, own) = (model.rate(), &mut values[start..]);
                match of {
                    Shifted::Rate => {
                        own[rate.start..rate.end()].iter_mut().for_each(|own| *own *= shift[1].exp())
                    }
                    Shifted::Optimum => {
                        own[theta.start..].iter_mut().zip(&shift[1..]).for_each(|(own, &size)| *own += size)
                    }
                }
                (regimes[node], count) = (count, count + 1);
            }
        }
        (values, Painting::of_nodes(tree, count, |node| regimes[node]))
    }

    /// Shows `mark` each node that has a shift in one draw, with 0; or each node that is not in the first state, with its state.
    fn visit_marks<T: Real>(&self, places: &[T], mut mark: impl FnMut(usize, usize)) {
        if let Edges::Shifts(of) = self.edges {
            return places.chunks(1 + of.width(&self.model)).for_each(|shift| mark(shift[0].to_count(), 0));
        }
        let (parents, mut jumps) = (&self.observed.tree.parents, places[1..].chunks(3).peekable());
        let mut states = vec![places[0].to_count(); parents.len()];
        for node in 0..parents.len() {
            states[node] = states[parents[node] as usize];
            while let Some(jump) = jumps.next_if(|jump| jump[0].to_count() == node) {
                states[node] = jump[2].to_count();
            }
            if states[node] > 0 {
                mark(node, states[node]);
            }
        }
    }

    /// For the places that are most in doubt, 0 or 1 in each draw of each of the `chains`.
    pub(crate) fn doubtful_places<T: Real>(&self, chains: &[Vec<&[T]>]) -> Vec<Vec<Vec<f64>>> {
        let kinds = self.edges.regimes().map_or(1, |own| own.names.len());
        let mut counts = vec![0; self.observed.depths.len() * kinds];
        chains
            .iter()
            .flatten()
            .for_each(|places| self.visit_marks(places, |node, kind| counts[node * kinds + kind] += 1));
        let all: usize = chains.iter().map(Vec::len).sum();
        let doubt = |&cell: &usize| counts[cell].min(all - counts[cell]);
        let mut cells =
            Vec::from_iter((0..counts.len()).filter(|cell| doubt(cell) as f64 > WATCHED.1 * all as f64));
        cells.sort_by_key(|cell| std::cmp::Reverse(doubt(cell)));
        let chosen = BTreeMap::from_iter(cells.into_iter().zip(0..WATCHED.0));
        let mut traces =
            vec![Vec::from_iter(chains.iter().map(|chain| vec![0.0; chain.len()])); chosen.len()];
        let mut numbers = vec![None; counts.len()];
        chosen.into_iter().for_each(|(cell, number)| numbers[cell] = Some(number));
        for (chain, draws) in chains.iter().enumerate() {
            for (draw, places) in draws.iter().enumerate() {
                self.visit_marks(places, |node, kind| {
                    numbers[node * kinds + kind]
                        .into_iter()
                        .for_each(|number: usize| traces[number][chain][draw] = 1.0);
                });
            }
        }
        traces
    }

    /// The chance of a shift on each edge or of each regime at its end, and the mean along it of what varies.
    pub(crate) fn edge_states<T: Real>(&self, draws: &[[&[T]; 2]]) -> EdgeStates {
        let (Self { model, observed, edges, .. }, nodes) = (self, self.observed.depths.len());
        let own = [
            (Varying::Sigma2, "sigma2", model.rate()),
            (Varying::Alpha, "alpha", model.process_parameter()),
            (Varying::Theta, "theta", model.theta()),
        ];
        let varying: Vec<(_, Span)> =
            own.into_iter().filter(|own| edges.vary(own.0)).map(|(_, name, span)| (name, span)).collect();
        let first = edges.regimes().map_or(("shift", Vec::new()), |own| ("regime", own.names.clone()));
        let kinds = first.1.len().max(1);
        let groups = [first]
            .into_iter()
            .chain(varying.iter().map(|&(name, _)| (name, observed.columns.clone())))
            .collect();
        let mut states = EdgeStates { groups, cells: Vec::new() };
        let indices = Vec::from_iter(
            varying.iter().flat_map(|(_, span)| (0..span.columns).filter_map(|own| span.index(own, own))),
        );
        let width = states.width();
        let sum = |draws: &[[&[T]; 2]]| {
            let mut sums = vec![0.0; nodes * width];
            for [values, places] in draws {
                self.visit_marks(places, |node, kind| sums[node * width + kind] += 1.0);
                let (values, painting) = self.painted(values, places);
                for (node, sums) in sums.chunks_mut(width).enumerate() {
                    let (length, whole) = (observed.tree.lengths[node], [(painting.at(node), 1.0)]);
                    let (pieces, length) =
                        if length > 0.0 { (painting.edge(node), length) } else { (&whole[..], 1.0) };
                    for &(regime, time) in pieces {
                        let values = &values[model.regime_start(regime)..];
                        sums[kinds..]
                            .iter_mut()
                            .zip(&indices)
                            .for_each(|(sum, &index)| *sum += values[index].to_f64() * (time / length));
                    }
                }
            }
            sums
        };
        let runs: Vec<_> = draws.par_chunks(draws.len().div_ceil(RUNS)).map(sum).collect();
        states.cells = (0..nodes * width)
            .map(|cell| runs.iter().map(|run| run[cell]).sum::<f64>() / draws.len() as f64)
            .collect();
        let mean = |index: usize| {
            draws.iter().map(|[values, _]| values[index].to_f64()).sum::<f64>() / draws.len() as f64
        };
        let origin = |&index: &usize| {
            let effects = self.parameters.terms(index).skip(1).map(|(slope, weight)| weight * mean(slope));
            self.parameters.origin(index) + effects.sum::<f64>()
        };
        let origins = Vec::from_iter(indices.iter().map(origin));
        for cells in states.cells.chunks_mut(width) {
            cells[kinds..].iter_mut().zip(&origins).for_each(|(cell, origin)| *cell += origin);
            if kinds > 1 {
                cells[0] = (1.0 - cells[1..kinds].iter().sum::<f64>()).max(0.0);
            }
        }
        states
    }
}
