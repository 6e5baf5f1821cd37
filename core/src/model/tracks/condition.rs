//! The likelihood of one condition's tracks, and its gradient.

use super::mixture::Mixture;
use super::{CurveKind, TrackModel};
use crate::math::slices::{add_scaled, copy, part, part_mut};
use crate::math::{Lanes, Real};
use crate::model::{Shape, Span};
use crate::random::Stream;
use crate::track::{Adjoint, Batch, Law, Layout, MOST_TRACKS, Term, Tracks};

/// Its axes fall into *groups* that have one covariance: one of all, or one of each. Each population has
/// a table for each group.
pub(super) struct Condition<'a, T> {
    model: &'a TrackModel,
    index: usize,
    tracks: Tracks<'a, T>,
    exposure: T,
    layout: Layout<'a>,
    populations: usize,
    groups: usize,
    /// The axes in a group.
    together: usize,
}

impl<'a, T: Real> Condition<'a, T> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new(model: &'a TrackModel, index: usize, tracks: Tracks<'a, T>, exposure: T) -> Self {
        let is_brownian = model.curve == CurveKind::Brownian && !model.has_errors;
        let layout = Layout::new(&tracks, model.has_stationary_positions(), is_brownian);
        let (groups, together) = if model.axes_are_alike() { (1, tracks.axes) } else { (tracks.axes, 1) };
        Self {
            model,
            index,
            tracks,
            exposure,
            layout,
            populations: model.populations.into(),
            groups,
            together,
        }
    }

    /// A mixture's gradient keeps the state of every table until it knows where the tracks belong.
    #[cfg_attr(optimised, inline(always))]
    fn states(&self, for_gradient: bool) -> usize {
        if for_gradient && self.populations > 1 { self.populations * self.groups } else { 1 }
    }

    #[cfg_attr(optimised, inline(always))]
    fn most_tracks(&self) -> usize {
        self.tracks.heads.len().min(MOST_TRACKS)
    }

    pub(super) fn room(&self, for_gradient: bool) -> usize {
        if self.model.switches() {
            return self.model.filter(self.exposure).map_or(0, |own| own.room(self.tracks, for_gradient));
        }
        let own = self.populations * (self.groups * self.layout.size() + self.most_tracks() + 2);
        let states = for_gradient.then_some(self.states(true));
        Batch::most_room(self.tracks, &self.layout, self.together, states).saturating_add(if for_gradient {
            2 * own
        } else {
            own
        })
    }

    #[cfg_attr(optimised, inline(always))]
    fn law<'l, L: Lanes<Real = T>>(
        &'l self,
        tables: &'l [L],
        [population, group]: [usize; 2],
        means: &'l [L; 3],
    ) -> Law<'l, L> {
        let table = part(tables, (population * self.groups + group) * self.layout.size(), self.layout.size());
        Law { layout: self.layout, table, axes: group..group + self.together, means }
    }

    /// Writes the `tables` of one population. Axes that differ only in their noise share the curve's.
    #[inline(never)]
    fn fill_tables<L: Lanes<Real = T>>(
        &self,
        values: &[L],
        population: usize,
        tables: &mut [L],
    ) -> Option<()> {
        L::vectorize(inlined!(|| {
            let (model, size) = (self.model, self.layout.size());
            for group in 0..self.groups {
                let (earlier, own) =
                    tables.get_mut(..(group + 1) * size)?.split_at_mut_checked(group * size)?;
                if group > 0 && model.curve_shape == Shape::Shared {
                    copy(own, earlier);
                    continue;
                }
                let parameters = model.curve_values(
                    inlined!(|span: Span| span.of_column(values, group)),
                    [self.index, population],
                );
                model.with_curve(self.exposure, &parameters, &mut |curve| {
                    self.layout.fill(curve.plain(), self.exposure, own)
                })?;
            }
            for group in 0..self.groups {
                self.layout.add_noise(
                    model.noise(self.index).of_column(values, group),
                    part_mut(tables, group * size, size),
                )?;
            }
            Some(())
        }))
    }

    /// The adjoint of [`fill_tables`](Self::fill_tables).
    #[cfg_attr(optimised, inline(always))]
    fn pull_back_tables<L: Lanes<Real = T>>(
        &self,
        values: &[L],
        population: usize,
        by_tables: &mut [L],
        gradient: &mut [L],
    ) -> Option<()> {
        let (model, size) = (self.model, self.layout.size());
        for group in 0..self.groups {
            model.noise(self.index).add(
                gradient,
                group,
                group,
                self.layout.by_noise(part(by_tables, group * size, size))?,
            );
        }
        for group in (0..self.groups).rev() {
            let (earlier, own) =
                by_tables.get_mut(..(group + 1) * size)?.split_at_mut_checked(group * size)?;
            if group > 0 && model.curve_shape == Shape::Shared {
                add_scaled(earlier, L::one(), own);
                continue;
            }
            let mut by = model
                .curve_values(inlined!(|span: Span| span.of_column(values, group)), [self.index, population]);
            model.pull_back_curve(self.exposure, &self.layout, own, &mut by)?;
            for (index, &derivative) in by.iter().enumerate().take(model.curve_parameters()) {
                model.curve(self.index, population, index).add(gradient, group, group, derivative);
            }
        }
        Some(())
    }

    pub(super) fn each_term(
        &self,
        values: &[T],
        population: usize,
        scratch: &mut [T],
        receive: &mut dyn FnMut(usize, &Term<T>),
    ) -> Option<()> {
        let (tables, scratch) = scratch.split_at_mut_checked(self.groups * self.layout.size())?;
        let means = self.model.mean(self.index).vector::<T, 3>(values, 0).into();
        self.fill_tables(values, population, tables)?;
        (0..self.groups).try_for_each(|group| {
            self.tracks.each_term(&self.law(tables, [0, group], &means), scratch, receive)
        })
    }

    /// See [`TrackLikelihood::states`](super::TrackLikelihood::states).
    pub(super) fn each_state(
        &self,
        values: &[T],
        mut stream: Option<&mut Stream>,
        scratch: &mut [T],
        receive: &mut dyn FnMut(usize, &[T]),
    ) -> Option<()> {
        let (filter, mut rest) = (self.model.filter(self.exposure)?, self.tracks);
        let (gradient, scratch) = scratch.split_at_mut_checked(values.len())?;
        for index in 0..rest.heads.len() {
            let track = rest.split_off(1)?;
            let frames =
                *track.marks.get((track.heads.first()?.marks as usize).checked_sub(1)?)? as usize + 1;
            let (posterior, scratch) = scratch.split_at_mut_checked(frames.checked_mul(self.populations)?)?;
            self.model.evaluate_switching(
                filter,
                (self.index, track),
                values,
                [gradient, posterior, scratch],
            )?;
            stream.as_mut().map_or(Some(()), |stream| filter.draw(scratch, stream, posterior))?;
            receive(index, posterior);
        }
        Some(())
    }

    /// The log-likelihood. If `GRADIENT`, its derivatives are added to `gradient`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn evaluate<L: Lanes<Real = T>, const GRADIENT: bool>(
        &self,
        values: &[L],
        gradient: &mut [L],
        mut scratch: &mut [L],
    ) -> Option<L> {
        if self.model.switches() {
            let (filter, tracks) =
                (self.model.filter(self.exposure)?.between_flashes(), (self.index, self.tracks));
            return self.model.evaluate_switching(filter, tracks, values, [gradient, &mut [], scratch]);
        }
        let (model, populations, size) = (self.model, self.populations, self.layout.size());
        let (of_population, is_mixed) = (self.groups * size, populations > 1);
        let tables = scratch.split_off_mut(..populations * of_population)?;
        let by_tables = scratch.split_off_mut(..if GRADIENT { tables.len() } else { 0 })?;
        let densities = scratch.split_off_mut(..populations * self.most_tracks())?;
        let ones = scratch.split_off_mut(..if GRADIENT && !is_mixed { self.most_tracks() } else { 0 })?;
        let mut mixture = Mixture::new(model, values, self.index, &mut scratch)?;
        let (means, mut by_means) = (model.mean(self.index).vector::<L, 3>(values, 0).into(), [L::zero(); 3]);
        by_tables.fill(L::zero());
        ones.fill(L::one());
        for population in 0..populations {
            self.fill_tables(
                values,
                population,
                part_mut(tables, population * of_population, of_population),
            )?;
        }

        let mut rest = self.tracks;
        while !rest.heads.is_empty() {
            let batch = Batch::split_off(&mut rest, &self.layout, self.together, GRADIENT)?;
            let (count, length) = (batch.count(), batch.state());
            let (states, work) = scratch.split_at_mut_checked(self.states(GRADIENT).checked_mul(length)?)?;
            let densities = densities.get_mut(..populations * count)?;
            let places = || {
                (0..populations)
                    .flat_map(|population| (0..self.groups).map(move |group| [population, group]))
                    .enumerate()
            };
            densities.fill(L::zero());
            for (table, place @ [population, _]) in places() {
                let state = part_mut(states, if GRADIENT && is_mixed { table * length } else { 0 }, length);
                let law = self.law(tables, place, &means);
                batch.evaluate(&law, state, work)?;
                for (track, density) in part_mut(densities, population * count, count).iter_mut().enumerate()
                {
                    *density += batch.term(state, track)?.log_density;
                }
                if GRADIENT && !is_mixed {
                    let (weights, table) = (part(ones, 0, count), part_mut(by_tables, table * size, size));
                    batch.pull_back(&law, Adjoint { weights, table, means: &mut by_means }, state, work)?;
                }
            }
            mixture.add::<GRADIENT>(densities, count);
            if GRADIENT && is_mixed {
                for (table, place @ [population, _]) in places() {
                    let (state, weights) = (
                        part_mut(states, table * length, length),
                        part(densities, population * count, count),
                    );
                    let adjoint = Adjoint {
                        weights,
                        table: part_mut(by_tables, table * size, size),
                        means: &mut by_means,
                    };
                    batch.pull_back(&self.law(tables, place, &means), adjoint, state, work)?;
                }
            }
        }

        if GRADIENT {
            mixture.pull_back(model, values, self.index, gradient)?;
            for (axis, &derivative) in by_means.iter().enumerate() {
                model.mean(self.index).add(gradient, axis, axis, derivative);
            }
            for population in 0..populations {
                self.pull_back_tables(
                    values,
                    population,
                    part_mut(by_tables, population * of_population, of_population),
                    gradient,
                )?;
            }
        }
        Some(mixture.log_likelihood())
    }
}
