//! Options that name the data.

use std::path::PathBuf;

use clap::{Args, value_parser};

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Data")]
pub(crate) struct DataArgs {
    /// A tree with branch lengths, in Newick or NEXUS
    #[arg(long, value_name = "FILE", required_unless_present = "series")]
    pub(crate) tree: Option<PathBuf>,
    /// Which tree of the file to use, counted from 1
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub(crate) tree_index: Option<u32>,
    /// A table whose first column names tips, or labelled inner nodes
    #[arg(long, value_name = "FILE")]
    pub(crate) traits: Option<PathBuf>,
    /// A table with one row for each time, in place of a tree and traits
    #[arg(long, value_name = "FILE", requires = "time", conflicts_with_all = ["tree", "tree_index", "traits", "drop_unmatched"])]
    pub(crate) series: Option<PathBuf>,
    /// The column of times: numbers, or ISO dates, which count in days
    #[arg(long, value_name = "COLUMN", requires = "series")]
    pub(crate) time: Option<String>,
    /// The traits to model, or `all` for every numeric column [default: the only one]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(crate) columns: Vec<String>,
    /// The columns of known standard errors, one for each trait
    #[arg(long, value_name = "A_SE,B_SE", value_delimiter = ',')]
    pub(crate) se: Vec<String>,
    /// Columns to regress on: numbers, or categories whose first level is the reference
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(crate) predictors: Vec<String>,
    /// Leave out rows that name no node of the tree
    #[arg(long, requires = "traits")]
    pub(crate) drop_unmatched: bool,
}
