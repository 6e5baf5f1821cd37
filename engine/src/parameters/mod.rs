//! A model's parameters as the user sees them: named, in the data's units, fixed, tied or free.

mod centring;
mod columns;
mod estimation;
mod lookup;
mod nesting;
mod part;
mod pattern;
mod priors;
mod rates;
mod relabelling;
mod space;
mod syntax;
mod table;
mod values;

pub(crate) use lookup::Declared;
pub(crate) use pattern::RatePattern;
pub(crate) use priors::JUMP_PRIOR_MEAN;
pub(crate) use rates::{RATE, SWITCH, state_labels};
pub(crate) use relabelling::Relabelling;
pub(crate) use space::Space;
pub(crate) use syntax::Requests;
pub(crate) use table::{Asked, ParameterTable};
