//! Proposals from a Student t that ignore the current state, and so can be evaluated ahead.

use crate::infer::frame::Frame;
use crate::infer::{Move, Start, Target};
use crate::math::Real;
use crate::math::slices::{at, copy, dot, part, part_mut, put, scale};
use crate::random::{Purpose, Stream};
use crate::{Arena, Persist, Result, Tape};

/// The steps of a local group.
#[derive(Clone, Copy)]
pub(super) enum Reach<T> {
    /// So many times the frame.
    Frame(T),
    /// So long, in one coordinate.
    Along(usize, T),
}

/// A queue of one batch of proposals.
#[derive(Debug)]
pub(super) struct Independent<'a, T> {
    stream: Stream,
    /// The draws in the frame's coordinates. They are kept so that a new frame can reuse those not
    /// yet proposed; otherwise the size of a batch would show in the stream.
    draws: &'a mut [T],
    points: &'a mut [T],
    densities: &'a mut [T],
    /// The log density of proposing each. Side by side, their logarithms do not wait for one another.
    forwards: &'a mut [T],
    next: usize,
    evaluated: bool,
    /// The log density of proposing the current state, where that is known.
    backward: Option<T>,
    /// The same for the last candidate.
    forward: T,
    /// The centre of a local group of proposals, and the size of their steps, which is 0 in any other.
    centre: &'a mut [T],
    size: T,
    /// One more than the only coordinate that they move, or 0.
    only: usize,
}

impl<'a, T: Real> Independent<'a, T> {
    pub(super) const fn room(dimension: usize, batch: usize) -> usize {
        batch * (2 * dimension + 2) + dimension
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new(start: &Start<'_, T>, batch: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        Ok(Self {
            draws: arena.take(batch * start.centre.len())?,
            points: arena.take(batch * start.centre.len())?,
            densities: arena.take(batch)?,
            forwards: arena.take(batch)?,
            centre: arena.take(start.centre.len())?,
            size: T::zero(),
            only: 0,
            next: batch,
            evaluated: false,
            backward: None,
            forward: T::zero(),
            stream: Stream::new(start.seed, start.chain, Purpose::Independent),
        })
    }

    pub(super) fn lent<'b>(
        self,
        dimension: usize,
        batch: usize,
        arena: &mut Arena<'b, T>,
    ) -> Result<Independent<'b, T>> {
        let (draws, points) = (arena.take(batch * dimension)?, arena.take(batch * dimension)?);
        let (densities, forwards) = (arena.take(batch)?, arena.take(batch)?);
        let (Self { stream, next, evaluated, backward, forward, size, only, .. }, centre) =
            (self, arena.take(dimension)?);
        Ok(Independent {
            draws,
            points,
            densities,
            forwards,
            stream,
            next,
            evaluated,
            backward,
            forward,
            centre,
            size,
            only,
        })
    }

    pub(super) fn propose(
        &mut self,
        frame: &Frame<'_, T>,
        from: &[T],
        to: &mut [T],
        target: &mut dyn Target<T>,
        scratch: &mut [T],
    ) -> Move<T> {
        let dimension = from.len();
        if self.next >= self.densities.len() {
            self.draw(dimension);
        }
        if !self.evaluated {
            self.evaluate(frame, target, scratch);
        }
        copy(to, part(self.points, self.next * dimension, dimension));
        let log_density = at(self.densities, self.next);
        self.forward = at(self.forwards, self.next);
        self.next += 1;
        if self.is_local() {
            return Move::symmetric().evaluated(log_density);
        }
        let backward = *self.backward.get_or_insert_with(|| log_t_density(frame, from, scratch));
        Move::new(self.forward, backward).evaluated(log_density)
    }

    /// The chain has moved, to this proposal's last candidate or by some other move.
    pub(super) fn moved(&mut self, to_candidate: bool) {
        self.backward = to_candidate.then_some(self.forward);
    }

    /// Gives what is left of the queue back to its stream, so that the next proposals are one batch.
    pub(super) fn begin_group(&mut self) {
        self.give_back();
        (self.size, self.only) = (T::zero(), 0);
    }

    /// Makes the group local, with steps of this `reach` from a centre that is one such step from `point`.
    pub(super) fn centre_group(
        &mut self,
        frame: &Frame<'_, T>,
        point: &[T],
        reach: Reach<T>,
        stream: &mut Stream,
        z: &mut [T],
    ) {
        draw_t(stream, z);
        copy(self.centre, point);
        (self.size, self.only) = match reach {
            Reach::Frame(size) => (size, 0),
            Reach::Along(coordinate, size) => (size, coordinate + 1),
        };
        step(frame, self.centre, (self.size, self.only), z);
    }

    #[cfg_attr(optimised, inline(always))]
    fn is_local(&self) -> bool {
        cfg!(feature = "guided") && self.size > T::zero()
    }

    fn give_back(&mut self) {
        let (batch, dimension) = (self.densities.len(), self.centre.len());
        if self.next < batch {
            self.stream.give_back::<T>((batch - self.next) * (dimension + half_freedom(dimension)));
        }
        self.next = batch;
    }

    /// The frame has changed.
    pub(super) fn forget_frame(&mut self) {
        (self.evaluated, self.backward) = (false, None);
    }

    fn draw(&mut self, dimension: usize) {
        for index in 0..self.densities.len() {
            draw_t(&mut self.stream, part_mut(self.draws, index * dimension, dimension));
        }
        (self.next, self.evaluated) = (0, false);
    }

    fn evaluate(&mut self, frame: &Frame<'_, T>, target: &mut dyn Target<T>, scratch: &mut [T]) {
        let dimension = frame.dimension();
        let (centre, size) =
            if self.is_local() { (&*self.centre, self.size) } else { (&*frame.centre, T::one()) };
        for index in 0..self.densities.len() {
            let point = part_mut(self.points, index * dimension, dimension);
            copy(point, centre);
            step(frame, point, (size, self.only), part(self.draws, index * dimension, dimension));
        }
        for (index, forward) in self.forwards.iter_mut().enumerate() {
            *forward = log_t_density(frame, part(self.points, index * dimension, dimension), scratch);
        }
        target.log_densities(self.points, self.densities);
        self.evaluated = true;
    }
}

/// The queue is given back to its stream, so that a machine with another batch can go on.
impl<T: Real> Persist for Independent<'_, T> {
    fn persist(&mut self, tape: &mut dyn Tape) {
        self.give_back();
        self.stream.persist(tape);
        self.backward.persist(tape);
        self.centre.persist(tape);
        self.size.persist(tape);
        self.only.persist(tape);
    }
}

#[cfg_attr(optimised, inline(always))]
fn step<T: Real>(frame: &Frame<'_, T>, point: &mut [T], (size, only): (T, usize), z: &[T]) {
    match only.checked_sub(1).filter(|_| cfg!(feature = "guided")) {
        Some(coordinate) => put(point, coordinate, at(point, coordinate) + size * at(z, 0)),
        None => frame.shift(point, size, z),
    }
}

#[cfg_attr(optimised, inline(always))]
fn draw_t<T: Real>(stream: &mut Stream, z: &mut [T]) {
    let terms = half_freedom(z.len());
    stream.fill_normal(z);
    scale(z, (T::from_count(terms) / stream.erlang(terms)).sqrt());
}

/// Half the degrees of freedom. They grow with the dimension, since the one random radius of a t
/// misses the thin shell in which a normal of many dimensions lies.
fn half_freedom(dimension: usize) -> usize {
    (3 + dimension / 3).min(16)
}

fn log_t_density<T: Real>(frame: &Frame<'_, T>, point: &[T], z: &mut [T]) -> T {
    frame.standardise(point, z);
    let freedom = T::from_count(2 * half_freedom(point.len()));
    T::of(-0.5) * (freedom + T::from_count(point.len())) * (T::one() + dot(z, z) / freedom).ln()
}
