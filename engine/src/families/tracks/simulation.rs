//! Simulated tracks.

use rootward_core::math::Real;
use rootward_core::math::slices::dot;
use rootward_core::random::{Purpose, Stream};
use rootward_core::track::{Levinson, Recorded};

use super::{LONGEST_FILLED, TrackProblem, switching};
use crate::context::Context;
use crate::data::Column;
use crate::error::{Error, Result, beyond_range};
use crate::families::conditions::{Condition, Conditions, check_counts};
use crate::families::observed::check_simulated_size;
use crate::families::simulated::{Simulated, check_finite, given_values};
use crate::families::widen;
use crate::lanes::Float;
use crate::parameters::Requests;
use crate::read::Track;

pub(super) fn run<T: Float>(context: &Context<'_>) -> Result<Simulated> {
    let (frames, count) = (context.frames.unwrap_or(0) as usize, context.track_count as usize);
    let problem = pose(context, frames)?;
    let (model, axes) = (&problem.model, problem.conditions.axes.len());
    check_simulated_size(count.saturating_mul(frames), axes)?;
    let values = given_values::<T>(&problem)?;

    let mut stream = Stream::new(context.seed, 0, Purpose::Simulation);
    let (populations, positions) = match model.switches() {
        true => switching::simulation::draw(
            model,
            &widen(&values),
            problem.packed.exposures[0],
            [count, frames],
            &mut stream,
        )?,
        false => draw_tracks(&problem, &values, [count, frames], &mut stream)?,
    };
    check_finite::<T>(&positions)?;

    let seen: Vec<usize> =
        (0..count * frames).filter(|_| stream.uniform::<f64>() > context.missing).collect();
    let whole = |name: &str, of: &dyn Fn(usize) -> usize| {
        (name.into(), Column::Whole(seen.iter().map(|&at| Some(of(at))).collect()))
    };
    let mut table = vec![whole("particle", &|at| at / frames), whole("frame", &|at| at % frames)];
    for (axis, name) in problem.conditions.axes.iter().enumerate() {
        let coordinates = seen.iter().map(|at| positions[at * axes + axis]).collect();
        table.push((name.clone(), Column::Numbers(coordinates)));
    }
    table.extend((model.populations > 1).then(|| whole("population", &|at| populations[at] + 1)));
    Simulated::new(&problem, table)
}

/// One of so many `populations`, each with its `chance`.
pub(super) fn pick<T: Real>(stream: &mut Stream, populations: usize, chance: impl Fn(usize) -> T) -> usize {
    let mut left: T = stream.uniform();
    let passes = |&population: &usize| {
        left -= chance(population);
        left <= T::zero()
    };
    (0..populations - 1).find(passes).unwrap_or(populations - 1)
}

/// For each frame of `count` tracks that keep their populations: that, and its position on each axis.
fn draw_tracks<T: Float>(
    problem: &TrackProblem,
    values: &[T],
    [count, frames]: [usize; 2],
    stream: &mut Stream,
) -> Result<(Vec<usize>, Vec<f64>)> {
    let (model, axes) = (&problem.model, problem.conditions.axes.len());
    let population = |_| pick(stream, model.populations.into(), |own| model.fraction(values, 0, own));
    let populations: Vec<usize> = (0..count).map(population).collect();
    let mut positions = vec![0.0; count * frames * axes];
    let exposure = T::from_f64(problem.packed.exposures[0]);
    for population in 0..model.populations.into() {
        let members: Vec<usize> = (0..count).filter(|&track| populations[track] == population).collect();
        for axis in 0..axes {
            let mean = model.mean(0).of_column(values, axis).to_f64();
            let draw = |own: &Recorded<'_, T>| draw_positions(own, mean, members.len(), frames, stream);
            let paths = model.with_recorded(&|index| values[index], exposure, [0, population, axis], draw)?;
            for (track, path) in members.iter().zip(paths) {
                for (frame, position) in path.into_iter().enumerate() {
                    positions[(track * frames + frame) * axes + axis] = position;
                }
            }
        }
    }
    if positions.iter().any(|position| position.is_nan()) {
        return Err(Error::input(
            "these parameter values give no valid covariance",
            "Use a smaller alpha, a smoother curve, or more noise.",
        ));
    }

    Ok(((0..count * frames).map(|at| populations[at / frames]).collect(), positions))
}

fn pose(context: &Context<'_>, frames: usize) -> Result<TrackProblem> {
    if frames > LONGEST_FILLED || context.columns.len() > 3 {
        return Err(Error::input(
            format_args!("a track has at most {LONGEST_FILLED} frames and 3 axes"),
            "Ask for fewer.",
        ));
    }
    check_counts(context, 1)?;
    let axes =
        if context.columns.is_empty() { vec!["x".into(), "y".into()] } else { context.columns.clone() };
    // Its first and last frame are all that the model needs to know of a track.
    let track = Track {
        id: String::new(),
        frames: vec![0, frames as i64 - 1],
        positions: vec![0.0; 2 * axes.len()],
        ..Track::default()
    };
    let condition =
        Condition { tracks: vec![track], exposure: context.exposure.of(0), ..Condition::default() };
    let conditions = Conditions { axes, two_loci: false, all: vec![condition] };
    let mut problem =
        TrackProblem::new(conditions, context.populations[0], context, &Requests::parse(&context.fix, &[])?)?;
    problem.parameters.default_to("noise", 0.0);
    Ok(problem)
}

/// Each value is its prediction from those before it, plus an error of the right variance.
pub(super) fn draw_positions<T: Float>(
    recorded: &Recorded<'_, T>,
    mean: f64,
    count: usize,
    frames: usize,
    stream: &mut Stream,
) -> Result<Vec<Vec<f64>>> {
    let stationary = recorded.plateau().is_some();
    let length = frames - usize::from(!stationary);
    let (autocovariances, mut storage) =
        (recorded.autocovariances().take(length).collect::<Vec<_>>(), vec![T::zero(); length]);
    if !autocovariances.iter().all(|own| own.is_finite()) {
        return Err(beyond_range(T::NAME, "the covariance of a track overflows"));
    }
    let (mut levinson, mut series) =
        (Levinson::new(&autocovariances, &mut storage), vec![Vec::with_capacity(length); count]);
    for order in 0..length {
        if order > 0 {
            levinson.advance();
        }
        for values in &mut series {
            values.push(levinson.variance().sqrt() * stream.normal() - dot(levinson.filter(), values));
        }
    }
    let positions = |values: Vec<T>| {
        let (values, mut here) = (values.into_iter().map(|value| value.to_f64() + mean), 0.0);
        let walk = |step| {
            here += step;
            here
        };
        if stationary { values.collect() } else { [0.0].into_iter().chain(values.map(walk)).collect() }
    };
    Ok(series.into_iter().map(positions).collect())
}
