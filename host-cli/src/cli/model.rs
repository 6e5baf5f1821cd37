//! Options that describe the model.

use clap::{Args, ValueEnum};

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Model")]
pub(crate) struct ModelArgs {
    /// How traits change along the tree [default: bm]. `compare` takes several, and by default all that suit the data
    #[arg(long, value_enum, value_delimiter = ',', alias = "models")]
    pub(crate) model: Vec<ModelName>,
    /// The shape of sigma2, for several traits
    #[arg(long, value_enum, default_value_t = Cov::Full)]
    pub(crate) cov: Cov,
    /// The shape of alpha, for several traits [default: full, which is symmetric]
    #[arg(long, value_enum)]
    pub(crate) pull: Option<Cov>,
    /// For ou: draw the root from the process's long-run distribution, in place of root=theta
    #[arg(long)]
    pub(crate) stationary_root: bool,
    /// The shape of the observation variance `noise` [default: isotropic for a series; else none, unless it has a value or a prior]
    #[arg(long, value_enum)]
    pub(crate) noise: Option<Noise>,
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

impl std::fmt::Display for ModelName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}
