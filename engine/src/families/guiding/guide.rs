//! Many guided paths at one parameter point, one in each lane.

use rootward_core::bffg::guided::{EdgeDraw, ParametricProcess, Passes, TimeGrid};
use rootward_core::math::{Lanes, Real};
use rootward_core::model::guided::GuidedModel;

use crate::lanes::WithLanes;

/// Takes any number of states down the edge above a node. They lie end to end, and `normals` writes the innovations
/// of each, given its number. Returns their log weights.
pub(super) type Descend<'d, T> =
    &'d mut dyn FnMut(usize, &mut [T], &mut dyn FnMut(usize, &mut [T])) -> Vec<f64>;

/// An auxiliary that has been learnt, with the room to guide by it.
pub(super) trait Guide<T>: Send {
    /// Filters at `values`, and lends `work` the way down. Returns the log of the factor that the messages leave out.
    fn at(&mut self, values: &[T], work: &mut dyn FnMut(Descend<'_, T>)) -> f64;
}

pub(super) struct NewGuide<'a, T> {
    pub(super) model: GuidedModel<'a, T>,
    pub(super) grid: TimeGrid<'a, T>,
    pub(super) references: &'a [T],
}

struct InLanes<'a, L: Lanes> {
    learnt: NewGuide<'a, L::Real>,
    messages: Vec<L>,
}

impl<'a, T: Real> WithLanes<T> for NewGuide<'a, T> {
    type Output = Box<dyn Guide<T> + 'a>;

    fn run<L: Lanes<Real = T>>(self) -> Self::Output {
        let messages = vec![L::zero(); self.model.layout().messages(self.grid.extent())];
        Box::new(InLanes { learnt: self, messages })
    }
}

impl<T: Real, L: Lanes<Real = T>> Guide<T> for InLanes<'_, L> {
    fn at(&mut self, values: &[T], work: &mut dyn FnMut(Descend<'_, T>)) -> f64 {
        let (Self { learnt: NewGuide { model, grid, references }, messages }, mut filtered) =
            (self, f64::NAN);
        let (size, values) = (model.layout().state, Vec::from_iter(values.iter().map(|&own| L::splat(own))));
        let (mut state, mut innovations, mut own) = (vec![L::zero(); size], Vec::new(), Vec::new());
        model.in_lanes(&values, &mut |passes: &dyn Passes<L>| {
            filtered = passes.filter(grid, references, true, messages).lane(0).to_f64();
            work(&mut |node, states, normals| {
                own.resize(grid.draws(node..node + 1).len() * size, T::zero());
                innovations.resize(own.len(), L::zero());
                let mut log_weights = Vec::with_capacity(states.len() / size);
                for states in states.chunks_mut(L::WIDTH * size) {
                    for (lane, from) in states.chunks(size).enumerate() {
                        normals(log_weights.len() + lane, &mut own);
                        innovations
                            .iter_mut()
                            .zip(&own)
                            .for_each(|(lanes, &normal)| lanes.set_lane(lane, normal));
                        state.iter_mut().zip(from).for_each(|(lanes, &value)| lanes.set_lane(lane, value));
                    }
                    let draw = EdgeDraw {
                        node,
                        messages,
                        innovations: &innovations,
                        state: &mut state,
                        visit: None,
                    };
                    let log_weight = passes.descend(grid, draw);
                    for (lane, to) in states.chunks_mut(size).enumerate() {
                        to.iter_mut().zip(&state).for_each(|(value, lanes)| *value = lanes.lane(lane));
                        log_weights.push(log_weight.lane(lane).to_f64());
                    }
                }
                log_weights
            });
        });
        filtered
    }
}
