//! The fields that have a few values.

use serde::{Deserialize, Serialize};

macro_rules! choices {
    ($(#[doc = $doc:literal] $name:ident: $($value:ident),*;)*) => {$(
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[expect(missing_docs, reason = "the field that takes it describes its values")]
        pub enum $name { #[default] $($value),* }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

choices! {
    /// What is to be done.
    Verb: Inspect, Simulate, Loglik, Fit, Sample, States, Compare, Filter;
    /// The shape of a matrix.
    Cov: Full, Diagonal, Isotropic;
    /// The shape of the observation variance.
    Noise: None, Isotropic, Diagonal, Full;
    /// Which jumps of a character have rates of their own.
    Rates: Equal, Symmetric, All, Ordered, Independent, Dependent;
    /// The chances of a character's states at the root.
    RootStates: Uniform, Stationary, Fitzjohn;
    /// What differs between regimes.
    Varying: Sigma2, Alpha, Theta;
    /// What shifts at unknown places.
    Shifts: Theta, Sigma2;
    /// How the pull of one landmark on another falls with distance.
    Kernel: Gaussian, Matern32, Matern52;
    /// How data depend on a linear process.
    Family: Gaussian, Bernoulli, Binomial, Poisson, NegativeBinomial, Student, Threshold;
    /// What is taken out of landmarks.
    Align: None, Procrustes;
    /// How the likelihood is had.
    Method: Exact, Guided;
    /// A kernel that tunes itself.
    Sampler: Independent, Nuts;
    /// How a plain random walk moves.
    Walk: Joint, Single;
    /// The precision of all arithmetic.
    Precision: F64, F32;
}

impl Rates {
    /// Whether it is a model of two characters.
    pub(crate) fn is_of_pair(self) -> bool {
        matches!(self, Self::Independent | Self::Dependent)
    }

    /// Whether `narrow` is the same, or a special case of it.
    pub(crate) fn nests(self, narrow: Self) -> bool {
        use Rates::{All, Dependent, Equal, Independent, Symmetric};
        self == narrow || matches!((self, narrow), (All, _) | (Symmetric, Equal) | (Dependent, Independent))
    }
}
