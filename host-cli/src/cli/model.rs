//! Options that describe the model.

use clap::{Args, ValueEnum, value_parser};
use rootward_core::model::tracks::CurveKind;

use crate::failure::{Failure, Result};

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Model")]
pub(crate) struct ModelArgs {
    /// The process [default: bm, or powerlaw for tracks]. `compare` takes several, and by default all that suit the data
    #[arg(long, value_enum, value_delimiter = ',', alias = "models")]
    pub(crate) model: Vec<ModelName>,
    /// The shape of sigma2, for several traits [default: full]
    #[arg(long, value_enum)]
    pub(crate) cov: Option<Cov>,
    /// The shape of alpha, for several traits [default: full, which is symmetric]
    #[arg(long, value_enum)]
    pub(crate) pull: Option<Cov>,
    /// For ou: draw the root from the process's long-run distribution, in place of root=theta
    #[arg(long)]
    pub(crate) stationary_root: bool,
    /// The shape of the observation variance `noise` [default: diagonal for tracks, isotropic for a series; else none, unless it has a value or a prior]
    #[arg(long, value_enum)]
    pub(crate) noise: Option<Noise>,
    /// For tracks: add a constant drift
    #[arg(long)]
    pub(crate) velocity: bool,
    /// For two loci: add a mean vector between them
    #[arg(long)]
    pub(crate) offset: bool,
    /// For tracks: give each axis a curve of its own
    #[arg(long)]
    pub(crate) per_axis: bool,
    /// For tracks: a mixture of this many kinds [default: 1]. `compare` takes several
    #[arg(long, value_name = "K", value_delimiter = ',', value_parser = value_parser!(u8).range(1..=8))]
    pub(crate) populations: Vec<u8>,
    /// For several track files: the parameters that are the same in all
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(crate) tie: Vec<String>,
    /// The free points of a spline [default: 4]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=12))]
    pub(crate) knots: Option<u8>,
    /// A spline levels off after its last point, so that positions are stationary
    #[arg(long)]
    pub(crate) levels_off: bool,
    /// Give a parameter a value, or tie it to another: sigma2=0.5, 'root=[0,1]', 'noise[2]=noise[1]'
    #[arg(long, value_name = "NAME=VALUE")]
    pub(crate) fix: Vec<String>,
    /// Give a parameter a prior: 'sigma2=inv_gamma(3,2)', 'sqrt(noise)=half_cauchy(1)', 'sigma2=lkj(2)'
    #[arg(long, value_name = "NAME=PRIOR")]
    pub(crate) prior: Vec<String>,
    /// The precision of all arithmetic
    #[arg(long, value_enum, default_value_t = PrecisionName::F64)]
    pub(crate) precision: PrecisionName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum ModelName {
    /// Brownian motion: sigma2, root
    Bm,
    /// Ornstein-Uhlenbeck, a pull toward an optimum: sigma2, alpha, theta, root
    Ou,
    /// Early burst, a rate that declines with depth: sigma2, rate_change, root
    Eb,
    /// Pagel's lambda, the strength of phylogenetic signal: sigma2, lambda, root
    Lambda,
    /// Brownian motion with a drift: sigma2, root, velocity
    Trend,
    /// Tracks whose MSD is a power law: gamma, alpha
    Powerlaw,
    /// Freely diffusing tracks: gamma
    Brownian,
    /// The vector between two loci on a Rouse polymer: gamma, j
    TwoLocusRouse,
    /// The vector between two loci, a power law that levels off: j, tau, alpha
    TwoLocusHeuristic,
    /// A bead of a polymer, free at short times: gamma, d
    DiscreteRouse,
    /// Tracks with an MSD of no set form: msd at each knot
    Spline,
    /// A power law that goes on as a spline: gamma, alpha, msd
    PowerlawSpline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Cov {
    Full,
    Diagonal,
    Isotropic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Noise {
    None,
    Isotropic,
    Diagonal,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum PrecisionName {
    F64,
    F32,
}

impl ModelArgs {
    /// The one model that a verb works with, and its number of populations.
    pub(crate) fn single(&self, for_tracks: bool) -> Result<(ModelName, u8)> {
        if self.model.len().max(self.populations.len()) > 1 {
            return Err(Failure::input("this verb takes one model", "Use `compare` for several."));
        }
        let name = self.model.first().copied().unwrap_or(if for_tracks {
            ModelName::Powerlaw
        } else {
            ModelName::Bm
        });
        self.check_options(&[name])?;
        Ok((name, self.populations.first().copied().unwrap_or(1)))
    }

    /// Refuses an option that none of the models `names` would use.
    pub(crate) fn check_options(&self, names: &[ModelName]) -> Result<()> {
        let curves = || names.iter().filter_map(|name| name.curve());
        let (tracks, splines) = (curves().count() > 0, curves().any(CurveKind::is_spline));
        let of_tracks = self.velocity
            || self.offset
            || self.per_axis
            || !self.populations.is_empty()
            || !self.tie.is_empty();
        let unused = [
            (
                (self.stationary_root || self.pull.is_some()) && !names.contains(&ModelName::Ou),
                "--stationary-root and --pull are for --model ou",
            ),
            (self.cov.is_some() && tracks, "--cov is for traits, as --per-axis is for tracks"),
            (
                of_tracks && !tracks,
                "--velocity, --offset, --per-axis, --populations and --tie are for tracks",
            ),
            (
                (self.knots.is_some() || self.levels_off) && !splines,
                "--knots and --levels-off are for --model spline and powerlaw-spline",
            ),
        ];
        match unused.into_iter().find(|(unused, _)| *unused) {
            Some((_, message)) => {
                Err(Failure::input(message, "Leave the option out, or choose a model that has it."))
            }
            None => Ok(()),
        }
    }
}

impl ModelName {
    /// Its curve, if it is a model for tracks.
    pub(crate) fn curve(self) -> Option<CurveKind> {
        match self {
            Self::Bm | Self::Ou | Self::Eb | Self::Lambda | Self::Trend => None,
            Self::Powerlaw => Some(CurveKind::PowerLaw),
            Self::Brownian => Some(CurveKind::Brownian),
            Self::TwoLocusRouse => Some(CurveKind::TwoLocusRouse),
            Self::TwoLocusHeuristic => Some(CurveKind::TwoLocusHeuristic),
            Self::DiscreteRouse => Some(CurveKind::DiscreteRouse),
            Self::Spline => Some(CurveKind::Spline),
            Self::PowerlawSpline => Some(CurveKind::PowerLawSpline),
        }
    }
}

impl std::fmt::Display for ModelName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}
