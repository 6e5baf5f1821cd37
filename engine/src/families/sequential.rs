//! What a problem on a series gives the online filter.

use rootward_core::model::character::CharacterModel;
use rootward_core::model::gaussian::TraitModel;

use super::Setup;
use super::guiding::Stepwise;
use crate::error::Result;
use crate::spec::Precision;

/// The most readings that a default prior waits for.
pub(crate) const MOST_BEGINNING: usize = 1000;

/// What becomes a [`SeriesModel`](rootward_core::model::series::SeriesModel) in some precision.
pub(crate) enum Forward<'a> {
    Traits(TraitModel, bool),
    Character(CharacterModel),
    Guided(Stepwise<'a>),
}

/// A problem that has a forward filter.
pub(crate) trait Sequential {
    fn forward(&self) -> Result<Forward<'_>>;

    /// The coordinates of its state.
    fn coordinates(&self) -> Vec<Coordinate>;

    /// Whether its sizes come from as many readings as [`Context::beginning`](crate::context::Context) asks for.
    fn has_beginning(&self) -> bool;

    /// Refuses sizes that the `precision` cannot hold.
    fn check_range(&self, precision: Precision) -> Result<()>;

    /// Reads a table like its own, of which `setup` has the rows.
    fn reader<'a>(&'a self, setup: Setup<'a>) -> Result<RowReader<'a>>;
}

/// Given a row of a table, its place among those that are [in order](super::observed::Placed::in_order), and the time since the
/// first reading: completes its reading, which has the time since the last.
pub(crate) type RowReader<'a> = Box<dyn Fn([usize; 2], f64, &mut Vec<f64>) -> Result<()> + 'a>;

/// One coordinate of a state, as users see it.
pub(crate) struct Coordinate {
    pub(crate) name: String,
    /// What to add to the core's.
    pub(crate) origin: f64,
    /// The values of the core that must be added too, each times its weight.
    pub(crate) terms: Vec<(usize, f64)>,
}
