//! The verbs, a file each, and their results; and what they share: fits, chains and diagnostics.

pub(crate) mod adequacy;
pub(crate) mod analysis;
mod cells;
mod compare;
mod datasets;
pub mod diagnostics;
mod each;
mod each_track;
mod ending;
mod estimate;
mod filter;
mod fit;
mod fit_table;
pub(crate) mod fitting;
mod forest;
mod inspect;
mod inspect_tracks;
mod likelihood;
mod loglik;
mod outcome;
mod posterior;
pub(crate) mod regression;
mod replicates;
pub(crate) mod residuals;
mod rubin;
mod sample;
pub(crate) mod significance;
mod spectrum;
pub(crate) mod states;
mod study;

pub use cells::{CellFit, Cells, ConditionMeans, Contrast};
pub use compare::{Comparison, Score};
pub use each::{ColumnResult, Each};
pub use each_track::{EachTrack, TrackFit};
pub use ending::Ending;
pub use filter::{Filter, Filtered, Moments, Rows};
pub use fit::{Fit, Signal};
pub use fitting::{Estimate, Interval, Wald};
pub use inspect::Inspection;
pub use inspect_tracks::TrackInspection;
pub use likelihood::Likelihood;
pub use loglik::{Loglik, PerPoint};
pub use outcome::Outcome;
pub use regression::{Explained, PerTrait, TermTest};
pub use replicates::{CellMean, Difference};
pub use residuals::Residual;
pub use sample::Sample;
pub use significance::RatioTest;
pub use spectrum::Spectrum;
pub use states::States;

use crate::context::{Context, Observer};
use crate::data::Data;
use crate::error::{Error, Result};
pub use crate::families::guiding::Grid;
pub use crate::families::tracks::{
    Approximation, FileSpectrum, Findings, Heterogeneity, MsdCheck, SpectrumPoint,
};
use crate::families::{self, Simulated, in_precision};
use crate::spec::{Spec, Verb};

/// The bulk ESS that chains reach, unless they are told a goal.
const DEFAULT_ESS: u32 = 1000;

/// Draws data from a model.
pub fn simulate(spec: &Spec, data: &Data, observer: &dyn Observer) -> Result<Simulated> {
    datasets::simulate(&resolve(Verb::Simulate, spec, data, observer)?)
}

macro_rules! verbs {
    ($(#[doc = $doc:literal] $name:ident: $verb:ident -> $result:ident;)*) => {$(
        #[doc = $doc]
        pub fn $name(spec: &Spec, data: &Data, observer: &dyn Observer) -> Result<$result> {
            match run(Verb::$verb, spec, data, observer)? {
                Outcome::$result(result) => Ok(result),
                _ => Err(Error::input("<<each>>, <<each_track>>, <<cells>> and <<spectrum>> give many results", "Call `run` for them.")),
            }
        }
    )*};
}

verbs! {
    /// The log-likelihood at the values of [`Spec::fix`], or at each row of [`Data::at`].
    loglik: Loglik -> Loglik;
    /// The global maximum of the likelihood, with 95% profile intervals.
    fit: Fit -> Fit;
    /// The posterior of the free parameters.
    sample: Sample -> Sample;
    /// The hidden state of every node, or of every frame of a track.
    states: States -> States;
    /// Several models on the same data, by AIC, AICc and evidence.
    compare: Compare -> Comparison;
}

/// The posterior of the parameters and the state as the readings of a series arrive, in constant memory.
/// `listener` hears the results of each, some at a time, and returns whether to go on.
///
/// ```
/// use rootward_engine::{Data, Input, Spec};
///
/// let data = Data { series: Some(Input::stream("sensor", &b"time,level\n0,1\n1,4\n"[..])), ..Data::default() };
/// let spec = Spec { time: Some("time".into()), fix: vec!["sigma2=1".into(), "noise=1".into()], ..Spec::default() };
/// let mut levels = Vec::new();
/// rootward_engine::filter(&spec, &data, &(), &mut |rows| {
///     levels.extend(rows.estimates.iter().map(|state| state.mean));
///     Ok(true)
/// })?;
/// assert_eq!(levels, [1.0, 3.0]);
/// # Ok::<(), rootward_engine::Error>(())
/// ```
pub fn filter(
    spec: &Spec,
    data: &Data,
    observer: &dyn Observer,
    listener: &mut dyn FnMut(&Rows<'_>) -> Result<bool>,
) -> Result<Filtered> {
    let context = &resolve(Verb::Filter, spec, data, observer)?;
    in_precision!(context, filter::run(context, Some(listener)))
}

/// Carries out any verb but `simulate`, whose result is data.
pub fn run(verb: Verb, spec: &Spec, data: &Data, observer: &dyn Observer) -> Result<Outcome> {
    carry_out(&resolve(verb, spec, data, observer)?)
}

pub(crate) fn carry_out(context: &Context<'_>) -> Result<Outcome> {
    Ok(match context.verb {
        Verb::Inspect if context.data.tracks.is_empty() => Outcome::Inspection(inspect::run(context)?),
        Verb::Inspect => Outcome::TrackInspection(inspect_tracks::run(context)?),
        Verb::Simulate => return Err(Error::input("the result of `simulate` is data", "Call `simulate`.")),
        Verb::Loglik => Outcome::Loglik(in_precision!(context, loglik::run(context))?),
        Verb::Filter => Outcome::Filtered(in_precision!(context, filter::run(context, None))?),
        _ if context.each => Outcome::Each(each::run(context)?),
        Verb::Fit if context.each_track => {
            Outcome::EachTrack(in_precision!(context, each_track::run(context))?)
        }
        Verb::Fit if context.cells.is_some() => Outcome::Cells(in_precision!(context, cells::run(context))?),
        Verb::Fit if context.spectrum => Outcome::Spectrum(spectrum::run(context)?),
        Verb::Fit => Outcome::Fit(fit::run(context)?),
        Verb::Sample => Outcome::Sample(sample::run(context)?),
        Verb::States => Outcome::States(states::run(context)?),
        Verb::Compare => Outcome::Comparison(compare::run(context)?),
    })
}

/// Checks `spec`, and fills in the defaults that do not depend on the values of the data.
pub(crate) fn resolve<'a>(
    verb: Verb,
    spec: &Spec,
    data: &'a Data,
    observer: &'a dyn Observer,
) -> Result<Context<'a>> {
    if verb == Verb::Filter && data.series.is_none() {
        return Err(Error::input(
            "`filter` takes readings in the order of time, so it needs <<series>>",
            "For a tree or for tracks, use `sample` or `states`.",
        ));
    }
    spec.check(verb, &Vec::from_iter(data.inputs().map(|(field, _)| field)))?;
    let mut context = Context::new(verb, spec.clone(), data, observer);
    if matches!(verb, Verb::Sample | Verb::States | Verb::Compare) && spec.draws.is_none() {
        context.spec.ess.get_or_insert(DEFAULT_ESS);
    }
    if spec.each && spec.columns.is_empty() {
        context.spec.columns.push("all".into());
    }
    if verb != Verb::Compare
        && spec
            .model
            .len()
            .max(spec.populations.len())
            .max(spec.rates.len())
            .max(spec.kernel.len())
            .max(spec.hidden_rates.len())
            > 1
    {
        return Err(Error::input("this verb takes one model", "Use `compare` for several."));
    }
    // Which models `compare` takes depends on the data.
    if verb != Verb::Inspect && (verb != Verb::Compare || !spec.model.is_empty()) {
        families::resolve(&mut context)?;
    }
    Ok(context)
}
