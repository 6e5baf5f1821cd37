//! Tracks that stand still, whose density is infinite once a curve and the noise both vanish.

use std::collections::BTreeSet;

use rootward_core::model::{Quantity, Span};
use serde::Serialize;

use super::rounding::Rounding;
use super::{Condition, Conditions, TrackProblem};
use crate::error::{Error, Result};
use crate::read::Track;
use crate::text::{counted, printable, quote_all};

/// The most tracks that a message names.
const MOST_NAMED: usize = 5;

/// What was done about them.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Motionless {
    pub(crate) set_aside: usize,
    /// Those that were set aside.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tracks: Vec<Name>,
    /// The short tracks that only repeat a rounded position. They are kept.
    pub(crate) rounded: usize,
}

#[derive(Clone, Debug, Serialize)]
struct Name {
    condition: String,
    track: String,
}

/// A set of axes, a bit for each.
type Axes = u8;

fn still_axes(track: &Track) -> Axes {
    // Errors of the spots' own keep the density finite, unless two are 0.
    let is_exact =
        |axis| (0..track.frames.len()).filter(|&spot| track.error(spot, axis) == 0.0).nth(1).is_some();
    (0..track.axes()).map(|axis| Axes::from(track.is_still_on(axis) && is_exact(axis)) << axis).sum()
}

impl Conditions {
    pub(super) fn have_a_still_axis(&self) -> bool {
        self.tracks().any(|track| still_axes(track) != 0)
    }
}

impl TrackProblem {
    /// Its data, less what makes its likelihood unbounded.
    pub(super) fn without_motionless(&self) -> Result<(Conditions, Motionless)> {
        let (mut conditions, mut names, mut rounded) = (self.conditions.clone(), Vec::new(), 0);
        for (condition, singular) in conditions.all.iter_mut().zip(self.singular_patterns()) {
            let (rounding, mut aside) =
                (Rounding::of(&condition.tracks, self.conditions.axes.len()), Vec::new());
            condition.tracks.retain_mut(|track| {
                let still = still_axes(track);
                if !singular.contains(&still) {
                    return true;
                }
                let by_chance = rounding.explains(track);
                if by_chance {
                    rounding.undo(track);
                    rounded += 1;
                } else {
                    aside.push((track.id.clone(), still));
                }
                by_chance
            });
            if !aside.is_empty() && condition.tracks.iter().all(|track| track.frames.len() < 2) {
                return Err(nothing_moves(condition, &aside, &self.conditions.axes));
            }
            names.extend(aside.into_iter().map(|(track, _)| (condition.label.clone(), track)));
        }
        Ok((conditions, Motionless { rounded, ..Motionless::of(names) }))
    }

    /// For each condition, the sets of still axes that make the likelihood unbounded.
    ///
    /// Each curve in turn is taken to 0 with the noise of its axis, and with all that is tied to them.
    /// The likelihood grows without bound if some track stands still wherever a population has lost its
    /// variance, and every other track still has a population that it can belong to.
    fn singular_patterns(&self) -> Vec<BTreeSet<Axes>> {
        let (table, axes, populations) =
            (&self.parameters, self.conditions.axes.len(), usize::from(self.model.populations));
        let mut sources = vec![None; table.count()];
        for free in (0..table.count()).filter(|&index| table.is_free(index)) {
            table.sharing(free).into_iter().for_each(|index| sources[index] = Some(free));
        }
        let linked = |condition: &Condition| -> BTreeSet<Axes> {
            condition.tracks.iter().filter(|track| track.frames.len() > 1).map(still_axes).collect()
        };
        let patterns: Vec<_> = self.conditions.all.iter().map(linked).collect();
        let of_population = |condition, population| -> Vec<_> {
            (0..axes).map(|axis| self.scales([condition, population, axis])).collect()
        };
        let of_condition = |condition| (0..populations).map(|own| of_population(condition, own)).collect();
        let scales: Vec<Vec<_>> = (0..patterns.len()).map(of_condition).collect();

        let mut singular = vec![BTreeSet::new(); patterns.len()];
        for Scales { curve, noise, .. } in scales.iter().flatten().flatten() {
            let zeroed: Vec<usize> = curve.iter().chain(noise).filter_map(|&index| sources[index]).collect();
            let is_zero = |&index: &usize| {
                table.constant(index) == Some(0.0) || sources[index].is_some_and(|own| zeroed.contains(&own))
            };
            let collapsed = |of_axes: &Vec<Scales>| -> Axes {
                of_axes.iter().enumerate().map(|(axis, own)| Axes::from(own.vanish(is_zero)) << axis).sum()
            };
            let lost: Vec<Vec<Axes>> = scales.iter().map(|own| own.iter().map(collapsed).collect()).collect();
            let fits = |lost: Axes, still: Axes| lost & !still == 0;
            let all_possible = patterns.iter().zip(&lost).all(|(patterns, lost)| {
                patterns.iter().all(|&still| lost.iter().any(|&lost| fits(lost, still)))
            });
            if !all_possible || zeroed.is_empty() {
                continue;
            }
            for ((singular, patterns), lost) in singular.iter_mut().zip(&patterns).zip(&lost) {
                let is_infinite = |&&still: &&Axes| lost.iter().any(|&lost| lost != 0 && fits(lost, still));
                singular.extend(patterns.iter().filter(is_infinite));
            }
        }
        singular
    }

    fn scales(&self, [condition, population, axis]: [usize; 3]) -> Scales {
        let (model, index) = (&self.model, |span: Span| span.index(axis, axis));
        // A plateau of 0 would pin each track to the mean, and not to where it stands.
        let is_scale = |name: &str, quantity| {
            quantity == Quantity::Magnitude && (name != "j" || !model.has_stationary_positions())
        };
        let curve = model.declarations().filter(|(own, scope)| {
            (scope.condition, scope.population) == (condition, Some(population))
                && is_scale(own.name, own.quantity)
        });
        let drift = index(model.mean(condition)).filter(|_| !model.has_stationary_positions());
        Scales {
            curve: curve.filter_map(|(own, _)| index(own.span)).collect(),
            noise: index(model.noise(condition)),
            needs_all: model.curve.is_spline(),
            drifts: drift.and_then(|index| self.parameters.constant(index)).is_some_and(|drift| drift != 0.0),
        }
    }
}

/// The parameters that give one population its variance on one axis.
struct Scales {
    /// Each can stop the motion, at 0 or, if it is a time, at infinity.
    curve: Vec<usize>,
    noise: Option<usize>,
    /// Whether it takes all of `curve` to stop it.
    needs_all: bool,
    /// Whether a fixed velocity rules out standing still.
    drifts: bool,
}

impl Scales {
    fn vanish(&self, is_zero: impl Fn(&usize) -> bool + Copy) -> bool {
        let visits =
            if self.needs_all { self.curve.iter().all(is_zero) } else { self.curve.iter().any(is_zero) };
        visits && self.noise.iter().all(is_zero) && !self.drifts
    }
}

fn nothing_moves(condition: &Condition, tracks: &[(String, Axes)], axes: &[String]) -> Error {
    let common = tracks.iter().fold(Axes::MAX, |common, (_, still)| common & still);
    let still =
        Vec::from_iter((0..axes.len()).filter(|axis| common >> axis & 1 == 1).map(|axis| &*axes[axis]));
    let (place, columns) = match still.len() {
        0 => (" on some axis".into(), ""),
        count if count == axes.len() => (String::new(), ""),
        _ => {
            (format!(" in {}", printable(&still.join(", "))), "Choose the axes that move with <<columns>>. ")
        }
    };
    let (file, ids) = (&condition.file, some_of(tracks.iter().map(|(id, _)| &**id)));
    Error::input(
        format_args!("{file}: every track stands still{place} ({ids}), so the likelihood has no maximum"),
        format_args!(
            "{columns}To keep such tracks, set the noise to the variance of a position's error, as in <<fix>> noise=0.01."
        ),
    )
}

fn some_of<'a>(ids: impl ExactSizeIterator<Item = &'a str>) -> String {
    let more = ids.len().saturating_sub(MOST_NAMED);
    quote_all(ids.take(MOST_NAMED)) + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

impl Motionless {
    /// The record of the tracks that were set aside, each named by its condition and its id.
    pub(crate) fn of<S: Into<String>>(names: impl IntoIterator<Item = (S, S)>) -> Self {
        let name = |(condition, track): (S, S)| Name { condition: condition.into(), track: track.into() };
        let tracks: Vec<Name> = names.into_iter().map(name).collect();
        Self { set_aside: tracks.len(), tracks, rounded: 0 }
    }

    /// What to tell the user.
    pub(crate) fn remarks(&self) -> impl Iterator<Item = String> {
        let aside = (self.set_aside > 0).then(|| {
            format!(
                "Set aside: {} that would make the likelihood unbounded by standing still ({}). <<fix>> noise keeps all.",
                counted(self.set_aside, "track"),
                some_of(self.tracks.iter().map(|name| &*name.track))
            )
        });
        let rounded = (self.rounded > 0).then(|| {
            format!(
                "Kept: {} that only rounding holds still. Each step there is given the size of a rounding error.",
                counted(self.rounded, "short track")
            )
        });
        aside.into_iter().chain(rounded)
    }
}
