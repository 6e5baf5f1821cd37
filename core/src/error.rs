//! Why the core refused.

use core::fmt;

/// Everything that can go wrong in the core. Nothing in it panics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The caller lent too little storage. Both numbers count elements.
    Room {
        /// How many elements it takes.
        needed: usize,
        /// How many were lent.
        available: usize,
    },
    /// Two things that must have the same length do not.
    Length {
        /// The length called for.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// A node is missing, comes before its parent, or has a negative or infinite edge.
    Tree {
        /// The node's index.
        node: usize,
    },
    /// A prior's arguments are outside their range, or it leaves the parameter no value.
    Prior,
    /// A parameter is tied to or kept above one that is missing, or that has no value yet when it is needed.
    Tie {
        /// The tied parameter's index.
        parameter: usize,
    },
    /// No starting point with a finite density was found.
    NoStart,
    /// The bytes are not a whole, unchanged job.
    CorruptJob,
    /// The job is in a format that this release does not read.
    JobVersion {
        /// The job's format version.
        found: u32,
    },
    /// The job needs a model, a kernel, a precision or a dimension that this build leaves out.
    Unsupported,
    /// A reading is not finite, comes before the last one, or has no density under the model.
    Reading,
    /// The settings of an online filter are out of range.
    Settings,
    /// A step was left out, or made twice.
    Order,
    /// The target is not the one that the chain has been sampling.
    Changed,
}

/// A result whose error is the core's.
pub type Result<T> = core::result::Result<T, Error>;

impl Error {
    pub(crate) fn unless_length(expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Self::Length { expected, found }) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Room { needed, available } => {
                write!(f, "room for {needed} elements is needed, but only {available} were lent")
            }
            Self::Length { expected, found } => write!(f, "expected {expected} elements, found {found}"),
            Self::Tree { node } => write!(
                f,
                "node {node} is missing, comes before its parent, or has a negative or infinite edge"
            ),
            Self::Prior => {
                f.write_str("a prior's arguments are out of range, or it leaves no possible value")
            }
            Self::Tie { parameter } => {
                write!(f, "parameter {parameter} is tied to one that is missing, tied, or set after it")
            }
            Self::NoStart => f.write_str("no starting point has a finite density"),
            Self::CorruptJob => f.write_str("the job is truncated or corrupted"),
            Self::JobVersion { found } => write!(f, "the job has format version {found}, which is unknown"),
            Self::Unsupported => f.write_str(
                "the job needs a model, a kernel, a precision or a dimension that this build leaves out",
            ),
            Self::Reading => {
                f.write_str("the reading is out of order, infinite, or impossible under the model")
            }
            Self::Settings => {
                f.write_str("the filter has too many parameters, or too few particles or readings")
            }
            Self::Order => {
                f.write_str("a tree is filtered once before it is smoothed, and innovations are moved by Pcn")
            }
            Self::Changed => f.write_str("the data or the model have changed since the chain began"),
        }
    }
}

impl core::error::Error for Error {}
