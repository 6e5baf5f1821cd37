//! The command line, end to end.

mod bits;
mod characters;
mod degenerate;
mod diffusions;
mod each;
mod filter;
mod fitting;
mod hidden_states;
mod honesty;
mod intervals;
mod jobs;
mod likelihood;
mod logarithms;
mod many;
mod models;
mod nuts;
mod pooling;
mod quadrature;
mod refusals;
mod regimes;
mod regression;
mod reports;
mod responses;
mod resuming;
mod sampling;
mod saved;
mod series;
mod shapes;
mod simulation;
mod state_lanes;
mod stored;
mod time_limit;
mod tracks;
mod units;

/// Three tips, whose covariance under a rate of 1 is [[2, 1, 0], [1, 2, 0], [0, 0, 2]].
const TREE: &str = "((A:1,B:1)AB:1,C:2);";
