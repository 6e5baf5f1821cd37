//! Many simulated data sets, on one tree.

use rayon::prelude::*;

use crate::context::Context;
use crate::error::Result;
use crate::families::observed::check_simulated_size;
use crate::families::{self, Simulated};

/// The first data set is the one that the seed gives alone.
pub(super) fn simulate(context: &Context<'_>) -> Result<Simulated> {
    let (family, count) = (families::find(context.model_name())?.0, context.datasets as usize);
    if count == 1 {
        return family.simulate(context);
    }
    // An input may be a pipe, which can be read only once.
    let data = context.data.in_memory();
    let context = context.on(&data);
    let first = family.simulate(&context)?;
    check_simulated_size(first.cells(), count)?;
    let progress = context.meter(count - 1);
    let other = |number: usize| {
        let own = context.with(|spec| spec.seed = spec.seed.wrapping_add((number as u64) << 32));
        let drawn = family.simulate(&own)?.into_drawn();
        progress.advance(1, None).map(|()| drawn)
    };
    // All are gathered first, so that the error does not depend on the threads.
    let others: Vec<_> = (1..count).into_par_iter().map(other).collect();
    first.join(others.into_iter().collect::<Result<_>>()?)
}
