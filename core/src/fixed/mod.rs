//! Trees, series, samplers and filters that own their storage, for firmware.
//!
//! Capacities are const generics and constructors are `const`, so each can be a `static`. The work is that of
//! the lower layers. A constructor cannot fail: a value that is out of range is an error at its first use.
//!
//! ```
//! use rootward_core::fixed::{Prior, Sampler, Tree, brownian};
//! use rootward_core::rand_core::SeedableRng;
//! use rootward_core::random::Stream;
//!
//! static TREE: Tree<f32, 111> = Tree::balanced(2, 10, 1.0);
//! let model = |sigma2| brownian::<f32, 2>(sigma2).starting_at([0.0; 2]).with_noise(0.01);
//! let data = model(0.5).simulate(&TREE, &mut Stream::seed_from_u64(1))?.readings;
//!
//! let mut sampler = Sampler::<f32, 1>::new([Prior::inv_gamma(3.0, 2.0)], 1);
//! while sampler.summary().draws < 1000 {
//!     sampler.step(|[sigma2]| model(sigma2).log_likelihood(&TREE, &data))?;
//! }
//! let [sigma2] = sampler.summary().parameters;
//! assert!((sigma2.mean - 0.5).abs() < 3.0 * sigma2.sd && sigma2.sd < 0.06);
//! # Ok::<(), rootward_core::Error>(())
//! ```

mod filter;
mod on_tree;
mod prior;
mod process;
mod sampler;
mod series;
mod tree;

pub use filter::Filter;
pub use on_tree::{Filtered, Simulation};
pub use prior::Prior;
pub use process::{Process, Step, brownian, integrated_brownian, linear, ornstein_uhlenbeck};
pub use sampler::{LogLikelihood, MOST_SAMPLED, Sampler, Summary};
pub use series::Series;
pub use tree::Tree;

pub use crate::infer::Estimate;
