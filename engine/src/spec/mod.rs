//! What is asked of the data: the model, its parameters, and how to run.
//!
//! Each field is declared once, with all that a front end needs to offer it: see [`FIELDS`].

mod choices;
mod per_file;
mod rules;

use std::ops::RangeInclusive;

pub use choices::{
    Align, Cov, Family, Kernel, Method, Noise, Precision, Rates, RootStates, Sampler, Shifts, Varying, Verb,
    Walk,
};
pub use per_file::PerFile;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::text::quote;
use Verb::{Compare, Filter, Fit, Inspect, Loglik, Sample, Simulate, States};

/// One field of a [`Spec`].
#[derive(Debug)]
pub struct Field {
    /// As in JSON.
    pub name: &'static str,
    /// What it is about, as a heading.
    pub group: &'static str,
    /// One line of help.
    pub help: &'static str,
    /// How help shows its value. It is empty for a switch, and choices have `|` between them.
    pub value: &'static str,
    /// Those that take it.
    pub verbs: &'static [Verb],
    /// The fields or data of which it needs one.
    needs: &'static [&'static str],
    range: RangeInclusive<f64>,
    set: fn(&mut Spec, &[&str]) -> Option<()>,
}

const READING: &[Verb] = &[Inspect, Loglik, Fit, Sample, States, Compare];
const MODELLING: &[Verb] = &[Simulate, Loglik, Fit, Sample, States, Compare];
const SAMPLING: &[Verb] = &[Sample, States, Compare];
const ALL: &[Verb] = &[Inspect, Simulate, Loglik, Fit, Sample, States, Compare];
// `filter` takes only the fields that have a meaning for a series.
const READING_AND_FILTER: &[Verb] = &[Inspect, Loglik, Fit, Sample, States, Compare, Filter];
const MODELLING_AND_FILTER: &[Verb] = &[Simulate, Loglik, Fit, Sample, States, Compare, Filter];
const ALL_AND_FILTER: &[Verb] = &[Inspect, Simulate, Loglik, Fit, Sample, States, Compare, Filter];
const TABLE: &[&str] = &["tree", "series"];
const REGRESSION: &[&str] = &["predictors", "versus"];
const TREES: &[&str] = &["tree", "height", "tips"];
const TRACKS: &[&str] = &["tracks", "frames"];
const MAX: f64 = f64::MAX;
const POSITIVE: RangeInclusive<f64> = f64::MIN_POSITIVE..=MAX;

macro_rules! spec {
    (@or $given:expr, $($default:expr)?) => { $given };
    (@or , $default:expr) => { $default };
    ($($group:literal { $(#[doc = $help:literal] $name:ident: $type:ty $(= $default:literal)?, $value:literal, $verbs:expr $(, needs $needs:expr)? $(, in $range:expr)?;)* })*) => {
        /// The options of the command line, with `_` for `-`. The manual describes them.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Spec { $($(#[doc = $help] pub $name: $type,)*)* }

        impl Default for Spec {
            fn default() -> Self {
                Self { $($($name: spec!(@or $($default)?, Default::default()),)*)* }
            }
        }

        /// Every field of a [`Spec`].
        pub static FIELDS: &[Field] = &[$($(Field {
            name: stringify!($name), group: $group, help: $help, value: $value, verbs: $verbs,
            needs: spec!(@or $($needs)?, &[]), range: spec!(@or $($range)?, -MAX..=MAX),
            set: |spec, texts| parse(texts).map(|value| spec.$name = value),
        },)*)*];
    };
}

spec! {
    "Data" {
        /// Which tree of the file to use, counted from 1. By default `fit`, `sample`, `states` and `compare` pool over all
        tree_index: Option<u32>, "N", ALL, needs &["tree"], in 1.0..=MAX;
        /// Leave the first trees of the file out of the pool, as burn-in: so many, or a share such as 10%
        skip_trees: Option<String>, "N", &[Inspect, Fit, Sample, States, Compare], needs &["tree"];
        /// Where the tree has its root: `midpoint`, the edge above the tips `TIP,TIP`, or `as-written`
        root_at: Option<String>, "WHERE", ALL, needs &["tree"];
        /// Lengthen every shorter edge, negative ones included, to this
        min_length: Option<f64>, "X", ALL, needs &["tree"], in 0.0..=MAX;
        /// The column that names the tips, or those to join, as genus and species. By default its content shows it
        names: Vec<String>, "A,B", ALL, needs &["tree"];
        /// Leave out rows that name no node of the tree
        drop_unmatched: bool, "", READING, needs &["tree"];
        /// The column of times: numbers, or dates, which count in days
        time: Option<String>, "COLUMN", ALL_AND_FILTER, needs &["series"];
        /// A further spelling of a missing value, such as -999; may be repeated
        na: Vec<String>, "CODE", ALL_AND_FILTER, needs &["tree", "series", "tracks"];
        /// The traits, or `all` for every numeric column; for tracks, the coordinates. A single candidate need not be named
        columns: Vec<String>, "A,B", ALL_AND_FILTER;
        /// The columns of known standard errors, one for each trait; for tracks, of each spot's localisation error
        se: Vec<String>, "A_SE,B_SE", READING_AND_FILTER, needs &["tree", "series", "tracks"];
        /// Columns to regress on: numbers, or categories. `a*b` is both and their interaction
        predictors: Vec<String>, "A,B", ALL_AND_FILTER, needs &["traits", "series", "tree"];
        /// The reference level of a predictor, which makes it a category; by default the first in byte order. May be repeated
        reference: Vec<String>, "COLUMN=LEVEL", ALL_AND_FILTER, needs REGRESSION;
        /// Another set of predictors to compare, as in `a,b`, or `none`; may be repeated
        versus: Vec<String>, "PREDICTORS", &[Compare], needs TABLE;
        /// Give a predictor that varies within species one slope, and not one between species and one within
        one_slope: bool, "", &[Loglik, Fit, Sample, States, Compare], needs REGRESSION;
        /// Take the natural logarithms of these traits or predictors, or of `all` traits
        log: Vec<String>, "A,B", READING_AND_FILTER, needs TABLE;
    }
    "Tracks" {
        /// The fraction of a frame for which the camera was exposed, from 0 to 1; or one for each file
        exposure: PerFile, "X,..", ALL, needs TRACKS, in 0.0..=1.0;
        /// The column that names each spot's track, or two with a comma between them. By default its name shows it
        particle: Option<String>, "COLUMN", READING, needs TRACKS;
        /// The column of frame numbers, likewise
        frame: Option<String>, "COLUMN", READING, needs TRACKS;
        /// Leave out the tracks that have fewer spots than this
        min_spots: Option<u32>, "N", READING, needs TRACKS, in 1.0..=MAX;
        /// The seconds from frame to frame, for results in physical units; or one for each file
        frame_time: PerFile, "S,..", READING, needs TRACKS, in POSITIVE;
        /// The micrometres in a pixel, for results in physical units
        pixel_size: Option<f64>, "UM", READING, needs TRACKS, in POSITIVE;
        /// Add a constant drift
        velocity: bool, "", MODELLING;
        /// For two loci: add a mean vector between them
        offset: bool, "", MODELLING;
        /// Give each axis a curve of its own
        per_axis: bool, "", MODELLING;
        /// A mixture of this many kinds of track; 1 by default. `compare` takes several
        populations: Vec<u8>, "K,..", MODELLING, in 1.0..=8.0;
        /// For brownian: a particle switches between the populations, of which there are then 2 by default
        switching: bool, "", MODELLING;
        /// The past states that the likelihood of switching tells apart. Each one more makes it slower and more exact
        history: Option<u8>, "N", &[Loglik, Fit, Sample, States, Compare], needs &["switching"], in 1.0..=8.0;
        /// For several files: the parameters that are the same in all
        tie: Vec<String>, "A,B", &[Loglik, Fit, Sample, States, Compare];
        /// The free points of a spline; 4 by default
        knots: Option<u8>, "N", MODELLING, in 1.0..=12.0;
        /// A spline levels off after its last point, so that positions are stationary
        levels_off: bool, "", MODELLING;
    }
    "Model" {
        /// The process: bm by default, or powerlaw for tracks. `compare` takes several, and by default all that suit the data
        model: Vec<String>, "MODEL,..", MODELLING_AND_FILTER;
        /// The shape of sigma2, for several traits; full by default
        cov: Option<Cov>, "full|diagonal|isotropic", MODELLING_AND_FILTER;
        /// The shape of alpha, for several traits; by default full, which is symmetric
        pull: Option<Cov>, "full|diagonal|isotropic", MODELLING_AND_FILTER;
        /// For ou: draw the root from the process's long-run distribution, in place of root=theta
        stationary_root: bool, "", MODELLING_AND_FILTER;
        /// The shape of the observation variance. By default diagonal for tracks, isotropic for a series, and else none unless it has a value or a prior
        noise: Option<Noise>, "none|isotropic|diagonal|full", MODELLING_AND_FILTER;
        /// For mk: one rate (the default), one for each pair of states or each direction, jumps between neighbours only, or Pagel's models of two characters. `compare` takes several
        rates: Vec<Rates>, "equal|symmetric|all|ordered|independent|dependent,..", MODELLING_AND_FILTER;
        /// For mk: this many unseen classes of rates; 1 by default. `compare` takes several
        hidden_rates: Vec<u8>, "K,..", MODELLING, in 1.0..=8.0;
        /// For mk: the chances of the states at the root; uniform by default
        root_states: Option<RootStates>, "uniform|stationary|fitzjohn", MODELLING_AND_FILTER;
        /// How data depend on a linear process; gaussian by default. `compare` takes several
        family: Vec<Family>, "gaussian|bernoulli|binomial|poisson|negative-binomial|student|threshold,..", MODELLING_AND_FILTER;
        /// For binomial data: the column with the number of trials, or that number
        trials: Option<String>, "COLUMN", MODELLING_AND_FILTER;
        /// For mk: every state, also those that no row has. For binary and threshold data: the levels, from the lowest
        states: Vec<String>, "A,B", MODELLING_AND_FILTER;
        /// Give a parameter a value, or tie it to another: `sigma2=0.5`, `root=[0,1]`, `noise[2]=noise[1]`
        fix: Vec<String>, "NAME=VALUE", MODELLING_AND_FILTER;
        /// Give a parameter a prior: `sigma2=inv_gamma(3,2)`, `sqrt(noise)=half_cauchy(1)`, `sigma2=lkj(2)`
        prior: Vec<String>, "NAME=PRIOR", &[Loglik, Fit, Sample, States, Compare, Filter];
        /// Also report a formula of the parameters, as in `R0=b/g`; may be repeated
        derive: Vec<String>, "NAME=EXPR", &[Fit, Sample, States];
        /// The precision of all arithmetic; f64 by default
        precision: Precision, "f64|f32", MODELLING_AND_FILTER;
    }
    "Regimes and shifts" {
        /// Regimes as the tree file has them: SIMMAP, or annotations or labels of nodes
        painted: bool, "", MODELLING, needs &["tree"];
        /// Regimes that follow the character in this column. Where the table leaves its history open, that is sampled too
        regimes: Option<String>, "COLUMN", MODELLING, needs TREES;
        /// The parameters that differ between regimes; by default theta for ou, and else sigma2
        vary: Vec<Varying>, "sigma2|alpha|theta,..", MODELLING, needs &["painted", "regimes"];
        /// Let the optimum or the rate shift at unknown places
        shifts: Option<Shifts>, "theta|sigma2", MODELLING, needs TREES;
    }
    "Diffusions and shapes" {
        /// For sde, once for each coordinate: its drift, as in `-k*sin(x)`. Columns are the state or known inputs, t is time, and other names are parameters
        drift: Vec<String>, "EXPR", MODELLING_AND_FILTER;
        /// For sde, once for each coordinate: the coefficient of its dW, or as `[a,b]` those of Wiener processes that all share
        diffusion: Vec<String>, "EXPR", MODELLING_AND_FILTER;
        /// For sde: coordinates that have no column. They come after the columns
        hidden: Vec<String>, "A,B", MODELLING_AND_FILTER;
        /// For sde: how a column depends on the state, as in `ill=poisson(I)`; may be repeated
        observe: Vec<String>, "COLUMN=LAW", MODELLING_AND_FILTER;
        /// For sde: what happens at the ends of a coordinate's range, as in `p=absorb(0,1)` or `r=reflect(0,inf)`; may be repeated
        bounds: Vec<String>, "NAME=RULE", MODELLING_AND_FILTER;
        /// For kunita: how the pull of one landmark on another falls with distance; gaussian by default. `compare` takes several
        kernel: Vec<Kernel>, "gaussian|matern32|matern52,..", MODELLING;
        /// For kunita: the coordinates of a landmark, which are then neighbouring columns. By default their names show it
        axes: Option<u8>, "N", MODELLING, in 2.0..=3.0;
        /// For kunita: whether to take shifts, turns and size out of the landmarks first
        align: Option<Align>, "procrustes|none", &[Loglik, Fit, Sample, States, Compare];
        /// Cut each edge into this many equal Euler steps. By default there are enough to make their error small
        steps: Option<u32>, "N", MODELLING_AND_FILTER, in 1.0..=MAX;
        /// Cut each edge into equal Euler steps of at most this length instead
        max_step: Option<f64>, "X", MODELLING_AND_FILTER, in POSITIVE;
        /// How the likelihood is had: by filtering alone, where that is possible, or by forward guiding
        method: Option<Method>, "exact|guided", MODELLING;
    }
    "What to simulate on" {
        /// A balanced tree with this many levels of edges of length 1
        height: Option<u32>, "H", &[Simulate], in 1.0..=MAX;
        /// The children of each of its inner nodes; 2 by default
        degree: u32 = 2, "K", &[Simulate], needs &["height"], in 1.0..=MAX;
        /// A random (Yule) tree with this many tips
        tips: Option<u32>, "N", &[Simulate], in 2.0..=MAX;
        /// A series at this many times: 0, 1, 2 and so on
        times: Option<u32>, "N", &[Simulate], in 2.0..=MAX;
        /// Tracks of this many frames
        frames: Option<u32>, "N", &[Simulate], in 2.0..=MAX;
        /// The number of tracks; 20 by default
        track_count: u32 = 20, "N", &[Simulate], needs &["frames"], in 1.0..=MAX;
        /// The chance that a frame of a track is missing
        missing: f64, "P", &[Simulate], needs &["frames"], in 0.0..=1.0;
        /// Draw this many data sets on the one tree: as further columns, or for tracks as further files
        datasets: u32 = 1, "N", &[Simulate], in 1.0..=1e5;
        /// For kunita: so many landmarks, which start on the unit circle or sphere unless root is fixed
        landmarks: Option<u16>, "N", &[Simulate], in 2.0..=MAX;
    }
    "Results" {
        /// Integrate root and beta out under a flat prior, which gives the restricted likelihood
        reml: bool, "", &[Loglik, Fit], needs TABLE;
        /// Skip the profile intervals, and the likelihood-ratio tests
        no_intervals: bool, "", &[Fit];
        /// Also list each value's fitted mean and residuals
        residuals: bool, "", &[Fit], needs TABLE;
        /// Fit every track alone
        each_track: bool, "", &[Fit], needs TRACKS;
        /// Fit every cell alone, and take the cells as replicates: `files`, whose folders are the conditions, or the column that names them
        cells: Option<String>, "COLUMN", &[Fit], needs TRACKS;
        /// For brownian: the shares of a whole grid of diffusion coefficients
        spectrum: bool, "", &[Fit], needs TRACKS;
        /// Model every column alone, on all cores, and give one table
        each: bool, "", &[Fit, Sample], needs TABLE;
        /// Do only the Ith of N equal parts of the columns, counted from 1
        shard: Option<String>, "I/N", &[Fit, Sample], needs &["each"];
        /// Switch the likelihood off, to see what the priors imply
        prior_only: bool, "", &[Sample];
        /// Also draw all nodes jointly, this many times
        joint_draws: u32, "N", &[States];
        /// For sde and kunita: give each joint draw's state after every step, too
        paths: bool, "", &[States], needs &["joint_draws"];
        /// For mk: also draw this many whole histories, as stochastic maps
        maps: u32, "N", &[States];
        /// Skip the evidence, which needs sampling
        no_evidence: bool, "", &[Compare];
    }
    "Run" {
        /// The seed of the random numbers; 1 by default
        seed: u64 = 1, "N", MODELLING_AND_FILTER;
        /// The number of chains; 4 by default
        chains: u32 = 4, "N", SAMPLING, in 1.0..=1024.0;
        /// Sample until every parameter has this bulk ESS, 1000 by default, and an R-hat of at most 1.01
        ess: Option<u32>, "N", SAMPLING, in 1.0..=1e7;
        /// Keep exactly this many draws a chain instead
        draws: Option<u32>, "N", SAMPLING, in 1.0..=MAX;
        /// Stop the chains after this many seconds, with the draws that they have
        max_time: Option<f64>, "S", SAMPLING, in POSITIVE;
        /// The steps of warm-up in each chain. By default the number of parameters sets them
        burn_in: Option<u32>, "N", SAMPLING;
        /// Keep one state in this many
        thin: u32 = 1, "N", SAMPLING, in 1.0..=MAX;
        /// Keep to independent proposals, or to the no-U-turn sampler. By default what each costs decides
        sampler: Option<Sampler>, "independent|nuts", SAMPLING;
        /// Use a plain random walk, of all parameters at once or of each in turn, in place of the sampler that tunes itself
        walk: Option<Walk>, "joint|single", SAMPLING;
        /// The walk's step for a parameter, on its sampling scale (the logarithm, for a variance): `sigma2=0.2`
        step: Vec<String>, "NAME=SD", SAMPLING, needs &["walk"];
        /// For a guided model: the correlation of every move of its innovations. By default warm-up tunes it
        pcn: Option<f64>, "RHO", SAMPLING, in 0.0..=0.9999;
        /// Start from the maximum of the likelihood, with the spread and a walk's steps from its profile intervals
        from_fit: bool, "", SAMPLING;
        /// Forget slowly, for parameters that drift: know of them about what the last N readings tell
        memory: Option<u32>, "N", &[Filter], in 2.0..=1e7;
        /// The number of points of the parameters, each with its own exact filter. By default the number of parameters sets it
        particles: Option<u32>, "N", &[Filter], in 1.0..=1e6;
    }
}

impl Field {
    /// Whether one text may hold several values, with commas between them.
    pub fn is_list(&self) -> bool {
        self.value.contains(',')
    }

    /// Gives it the values of these `texts` in `spec`. A switch takes none.
    ///
    /// ```
    /// use rootward_engine::spec::{FIELDS, Spec};
    ///
    /// let mut spec = Spec::default();
    /// FIELDS.iter().find(|field| field.name == "populations").unwrap().set(&mut spec, &["1,2", "4"])?;
    /// assert_eq!(spec.populations, [1, 2, 4]);
    /// # Ok::<(), rootward_engine::Error>(())
    /// ```
    pub fn set(&self, spec: &mut Spec, texts: &[&str]) -> Result<()> {
        let pieces: Vec<&str> =
            texts.iter().flat_map(|text| text.split(|c| c == ',' && self.is_list())).collect();
        (self.set)(spec, &pieces).ok_or_else(|| self.refusal(quote(&texts.join(" "))))
    }

    fn refusal(&self, value: impl std::fmt::Display) -> Error {
        let remedy = match (self.value.trim_end_matches(",.."), *self.range.start(), *self.range.end()) {
            (choices, ..) if choices.contains('|') => format!("Choose from {}.", choices.replace('|', ", ")),
            (_, f64::MIN_POSITIVE, _) => "Give one positive number.".into(),
            (_, least, MAX) if least >= 0.0 => format!("Give one number from {least} on."),
            (_, least, most) if least >= 0.0 => format!("Give a number from {least} to {most}."),
            (value, ..) => format!("Give it once, in the form {value}."),
        };
        Error::input(format_args!("<<{}>> cannot be {value}", self.name), remedy)
    }
}

/// The value that `texts` spell, as words, whole numbers or any numbers.
fn parse<V: DeserializeOwned>(texts: &[&str]) -> Option<V> {
    let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from);
    let parsers: [fn(&str) -> Option<Value>; 3] =
        [|text| Some(text.into()), |text| text.parse::<u64>().ok().map(Value::from), number];
    parsers.into_iter().find_map(|read| {
        let values: Vec<Value> = texts.iter().map(|text| read(text)).collect::<Option<_>>()?;
        let single = if let [one] = &values[..] { one.clone() } else { Value::Bool(true) };
        V::deserialize(single).or_else(|_| V::deserialize(Value::Array(values))).ok()
    })
}
