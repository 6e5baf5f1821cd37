//! A process on a tree: simulation, the backward filter, and forward guiding.

use heapless::Vec;
use nalgebra::SVector;
use rand_core::Rng;

use super::process::check;
use super::tree::filled;
use super::{Process, Tree};
use crate::bffg::{Evidence, Gaussian, LinearTree, Message, Transition};
use crate::math::{Real, small};
use crate::tree::{self, Edge};
use crate::{Error, Result};

/// One draw of a [`Process`] on a [`Tree`], node by node.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Simulation<T: Real, const D: usize, const M: usize, const N: usize> {
    /// The hidden states.
    pub states: Vec<SVector<T, D>, N>,
    /// A reading of each tip, and NaN at the other nodes.
    pub readings: Vec<[T; M], N>,
}

/// Data that [`Process::filter`] has taken up a tree. Only this can be smoothed, and it cannot be filtered again:
///
/// ```compile_fail,E0599
/// # use rootward_core::fixed::{Tree, brownian};
/// # let (tree, process) = (Tree::<f32, 1>::new(), brownian::<f32, 1>(1.0));
/// process.smooth();
/// ```
/// ```compile_fail,E0308
/// # use rootward_core::fixed::{Tree, brownian};
/// # let (tree, process) = (Tree::<f32, 1>::new(), brownian::<f32, 1>(1.0));
/// let filtered = process.filter(&tree, &[[1.0]]).unwrap();
/// process.filter(&tree, &filtered);
/// ```
#[derive(Clone, Debug)]
pub struct Filtered<'a, T: Real, F, const D: usize, const N: usize> {
    topology: tree::Tree<'a, T>,
    root: Option<Gaussian<T, D>>,
    transition: &'a F,
    messages: Vec<Message<T, D>, N>,
    log_likelihood: T,
}

fn on<'a, T: Real, const D: usize>(
    tree: tree::Tree<'a, T>,
    root: Option<Gaussian<T, D>>,
    transition: &'a impl Fn(T) -> Transition<T, D>,
) -> LinearTree<'a, T, impl Fn(Edge<T>) -> Transition<T, D>, D> {
    LinearTree { tree, root, transition: |edge: Edge<T>| transition(edge.length) }
}

impl<T: Real, F: Fn(T) -> Transition<T, D>, const D: usize, const M: usize> Process<T, F, D, M> {
    /// Draws the states and the readings from any `generator`. The process must have a start.
    pub fn simulate<const N: usize>(
        &self,
        tree: &Tree<T, N>,
        generator: &mut (impl Rng + ?Sized),
    ) -> Result<Simulation<T, D, M, N>> {
        let (topology, mut states) = (tree.topology()?, filled(small::zeros(), tree.nodes())?);
        on(topology, self.root, &self.transition).simulate(&mut states, generator)?;
        let mut readings = filled([T::zero(); M], tree.nodes())?;
        for (reading, state) in readings.iter_mut().zip(&states) {
            *reading = self.observation.given(state).draw(generator).into();
        }
        if !readings.as_flattened().iter().all(|value| value.is_finite()) {
            return Err(Error::Reading);
        }
        topology.up(&mut readings, |parent, _, _| *parent = [T::NAN; M])?;
        Ok(Simulation { states, readings })
    }

    /// The log density of the `readings`, of which each node has one. It takes `N` messages of stack.
    pub fn log_likelihood<const N: usize>(&self, tree: &Tree<T, N>, readings: &[[T; M]]) -> Result<T> {
        self.ascend::<N>(tree.topology()?, readings, &mut Vec::new())
    }

    /// The backward filter. Readings that have no density are an error.
    pub fn filter<'a, const N: usize>(
        &'a self,
        tree: &'a Tree<T, N>,
        readings: &[[T; M]],
    ) -> Result<Filtered<'a, T, F, D, N>> {
        let (topology, mut messages) = (tree.topology()?, Vec::new());
        let log_likelihood = self.ascend(topology, readings, &mut messages)?;
        log_likelihood.is_finite().then_some(()).ok_or(Error::Reading)?;
        Ok(Filtered { topology, root: self.root, transition: &self.transition, messages, log_likelihood })
    }

    /// Fills the empty `messages`, and returns the log-likelihood.
    fn ascend<const N: usize>(
        &self,
        topology: tree::Tree<'_, T>,
        readings: &[[T; M]],
        messages: &mut Vec<Message<T, D>, N>,
    ) -> Result<T> {
        Error::unless_length(topology.nodes(), readings.len())?;
        check(T::zero(), readings.as_flattened())?;
        let mut evidence = Evidence::new();
        // The tree has as many nodes, so there is room.
        readings
            .iter()
            .for_each(|reading| _ = messages.push(self.observation.message(reading, &mut evidence)));
        let rest = on(topology, self.root, &self.transition).filter(messages)?;
        Ok((evidence.log_density() + rest).or_impossible())
    }
}

impl<T: Real, F: Fn(T) -> Transition<T, D>, const D: usize, const N: usize> Filtered<'_, T, F, D, N> {
    /// The log density of the readings.
    pub fn log_likelihood(&self) -> T {
        self.log_likelihood
    }

    /// Forward guiding: draws the states of all nodes jointly, given the readings.
    pub fn guide(&self, generator: &mut (impl Rng + ?Sized)) -> Result<Vec<SVector<T, D>, N>> {
        let mut states = filled(small::zeros(), self.messages.len())?;
        self.process()?.draw(&self.messages, &mut states, generator).map(|()| states)
    }

    /// The mean and the covariance of every node's state, given the readings.
    pub fn smooth(&self) -> Result<Vec<Gaussian<T, D>, N>> {
        let mut states = filled(Gaussian::point(small::zeros()), self.messages.len())?;
        self.process()?.smooth(&self.messages, &mut states).map(|()| states)
    }

    /// Unless the readings leave a flat root undetermined.
    fn process(&self) -> Result<LinearTree<'_, T, impl Fn(Edge<T>) -> Transition<T, D>, D>> {
        let is_known = self.root.is_some() || self.messages.first().is_some_and(Message::is_complete);
        is_known.then(|| on(self.topology, self.root, self.transition)).ok_or(Error::Prior)
    }
}
