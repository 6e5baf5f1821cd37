//! The result of any verb.

use std::{fmt, io};

use serde::Serialize;

use super::ending::Ending;
use super::{
    Cells, Comparison, Each, EachTrack, Filtered, Fit, Inspection, Loglik, Sample, Spectrum, States,
    TrackInspection,
};
use crate::write::write_json;

macro_rules! outcome {
    ($($plain:ident),*; $($storable:ident),*) => {
        /// The result of [`run`](crate::run). It shows itself as a table for people.
        #[derive(Debug)]
        #[expect(missing_docs, reason = "each is its result")]
        pub enum Outcome { $($plain($plain),)* $($storable($storable),)* }

        impl Outcome {
            /// How it ended, if it is of a verb that has a digest.
            pub fn ending(&self) -> Option<&Ending> {
                match self { $(Self::$storable(own) => Some(&own.ending),)* _ => None }
            }

        }

        impl Serialize for Outcome {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$plain(own) => own.serialize(serializer),)*
                    $(Self::$storable(own) => own.ending.stamp(own).serialize(serializer),)*
                }
            }
        }

        impl fmt::Display for Outcome {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self { $(Self::$plain(own) => own.fmt(f),)* $(Self::$storable(own) => own.fmt(f),)* }
            }
        }
    };
}

outcome!(Inspection, TrackInspection, Loglik; Fit, EachTrack, Cells, Spectrum, Each, Sample, States, Comparison, Filtered);

impl Outcome {
    /// Writes it for programs.
    pub fn write_json(&self, out: &mut io::BufWriter<&mut dyn io::Write>) -> io::Result<()> {
        write_json(out, self)
    }

    /// The posterior of the parameters, if it has one.
    pub fn posterior(&self) -> Option<&Sample> {
        match self {
            Self::Sample(sample) => Some(sample),
            Self::States(states) => states.posterior.as_ref(),
            _ => None,
        }
    }

    /// Why it has not converged, if it has not.
    pub fn shortfall(&self) -> Option<&str> {
        if let Self::Loglik(own) = self { &own.shortfall } else { &self.ending()?.shortfall }.as_deref()
    }
}
