//! The curves of particle tracks as a family.

use rootward_core::model::tracks::CurveKind;

use super::{TrackProblem, simulation, switching, track_model};
use crate::context::Context;
use crate::error::Result;
use crate::families::{Family, Kind, Model, Problem, Setup, Simulated, in_precision};
use crate::spec::{Noise, Spec, Verb};

const FIELDS: &str = "velocity offset per_axis populations tie noise";
const OF_BROWNIAN: &str = "velocity offset per_axis populations tie noise switching spectrum";
const OF_SPLINES: &str = "velocity offset per_axis populations tie noise knots levels_off";
const DEFAULT_KNOTS: u8 = 4;

static MODELS: [(Model, CurveKind); 8] = [
    (Model::new("powerlaw", FIELDS, "Each axis of a track is a Gaussian process whose mean squared displacement is gamma times the lag to the power alpha.").nesting("brownian"), CurveKind::PowerLaw),
    (Model::new("brownian", OF_BROWNIAN, "Free diffusion: the mean squared displacement of each axis is gamma times the lag."), CurveKind::Brownian),
    (Model::new("confined", FIELDS, "Diffusion in a trap: each axis has the variance j about the track's own centre, and forgets its position in the time tau."), CurveKind::Confined),
    (Model::new("two-locus-rouse", FIELDS, "Two loci on a Rouse polymer: their distance first moves as the square root of the lag, by gamma, and has the variance j in the long run."), CurveKind::TwoLocusRouse),
    (Model::new("two-locus-heuristic", FIELDS, "The vector between two loci: a power law with the exponent alpha, which levels off around the lag tau, at the variance j."), CurveKind::TwoLocusHeuristic),
    (Model::new("discrete-rouse", FIELDS, "A bead of a polymer: it diffuses freely by d at short lags, and as the square root of the lag, by gamma, at long ones."), CurveKind::DiscreteRouse),
    (Model::new("spline", OF_SPLINES, "Each axis of a track is a Gaussian process whose mean squared displacement is a smooth curve through the values msd."), CurveKind::Spline),
    (Model::new("powerlaw-spline", OF_SPLINES, "The mean squared displacement of each axis begins as a power law with gamma and alpha, and goes on smoothly through the values msd."), CurveKind::PowerLawSpline),
];

pub(crate) struct Tracks;

pub(super) fn curve(name: &str) -> CurveKind {
    MODELS.iter().find(|(model, _)| model.name == name).expect("it is of this family").1
}

impl Family for Tracks {
    fn kind(&self) -> Kind {
        Kind::Tracks
    }

    fn models(&self) -> Box<dyn Iterator<Item = &'static Model>> {
        Box::new(MODELS.iter().map(|(model, _)| model))
    }

    fn resolve(&self, context: &mut Context<'_>) -> Result<()> {
        let is_compared = context.verb == Verb::Compare;
        let Spec { model, noise, populations, knots, switching, spectrum, .. } = &mut context.spec;
        noise.get_or_insert(if *spectrum { Noise::Isotropic } else { Noise::Diagonal });
        if populations.is_empty() {
            let counts = [(is_compared || !*switching).then_some(1), switching.then_some(2)];
            populations.extend(counts.into_iter().flatten());
        }
        *knots = knots.or(model.iter().any(|name| curve(name).is_spline()).then_some(DEFAULT_KNOTS));
        Ok(())
    }

    fn pose(&self, Setup { dataset, context, requests, .. }: Setup<'_>) -> Result<Box<dyn Problem>> {
        Ok(Box::new(TrackProblem::screened(dataset.tracks().clone(), context, requests)?))
    }

    fn parameter_names(&self, Setup { dataset, context, .. }: Setup<'_>) -> Result<Vec<&'static str>> {
        let model = track_model(context.populations[0], context, dataset.tracks())?;
        Ok(model.declarations().map(|(own, _)| own.name).collect())
    }

    fn candidates(&self, setup: Setup<'_>) -> Result<Vec<&'static str>> {
        Ok(match setup.dataset.tracks().two_loci {
            true => vec!["two-locus-rouse", "two-locus-heuristic"],
            false => vec!["brownian", "powerlaw"],
        })
    }

    /// Confinement, and two Brownian populations with and without switching, unless the user has counted them.
    fn widen(&self, Setup { dataset, context, .. }: Setup<'_>, spec: &mut Spec) {
        let conditions = dataset.tracks();
        if !spec.populations.is_empty() || conditions.two_loci {
            return;
        }
        spec.model.push("confined".into());
        // A population too many gives the posterior long arms, and its evidence takes minutes.
        if conditions.longest_lag() < switching::LONGEST
            && (spec.no_evidence || conditions.hint_at_populations())
        {
            spec.switching = true;
        } else if !spec.switching {
            context.note(
                "Two populations are not weighed here. <<switching>> adds them, with and without switching.",
            );
        }
    }

    /// Each has its own count first. The others follow, since the largest decides which tracks all see.
    /// With switching, only `brownian` has further counts, and it has each with and without.
    fn variants(&self, Setup { context, .. }: Setup<'_>) -> Result<Vec<Spec>> {
        let (counts, can_switch) = (&context.populations, context.model_name() == "brownian");
        let own = if context.switching && !can_switch { &counts[..1] } else { counts };
        let variants = own.iter().flat_map(|&own| {
            let switches =
                [false].into_iter().chain((context.switching && can_switch && own > 1).then_some(true));
            switches.map(move |switching| Spec {
                populations: [&[own], &counts[..]].concat(),
                switching,
                ..context.spec.clone()
            })
        });
        Ok(variants.collect())
    }

    fn simulate(&self, context: &Context<'_>) -> Result<Simulated> {
        in_precision!(context, simulation::run(context))
    }
}
