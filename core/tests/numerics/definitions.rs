//! Each trait model's joint normal, straight from its definition.

use nalgebra::{DMatrix, DVector};
use rootward_core::math::Real;
use rootward_core::model::Span;
use rootward_core::model::gaussian::{ProcessKind, RootKind, TraitModel};

use crate::cases::OwnedTree;
use crate::dense::{Joint, Step};

/// Of the states of the nodes, and after them of what is observed at each node, but for noise and
/// predictors. The two differ only under `lambda` and `white`, at inner nodes. A flat root is taken as 0.
pub(crate) fn joint(model: &TraitModel, values: &[f64], tree: &OwnedTree) -> Joint {
    let (d, nodes) = (usize::from(model.columns), tree.parents.len());
    let matrix = |span: Span| DMatrix::from_fn(d, d, |i, j| span.element(values, i, j));
    let (rate, parameter, theta, identity) = (
        matrix(model.rate()),
        matrix(model.process_parameter()),
        matrix(model.theta()).diagonal(),
        DMatrix::identity(d, d),
    );
    let brownian =
        |time: f64| Step { map: identity.clone(), shift: DVector::zeros(d), covariance: &rate * time };
    let depths = tree.depths();
    let edge = |node: usize| {
        let (length, start, end) = (tree.lengths[node], depths[tree.parents[node] as usize], depths[node]);
        match model.process {
            ProcessKind::Brownian => brownian(length),
            ProcessKind::Trend => Step {
                shift: matrix(model.coefficient(model.predictors.into())).diagonal() * length,
                ..brownian(length)
            },
            ProcessKind::EarlyBurst => {
                brownian((Real::exp(parameter[0] * end) - Real::exp(parameter[0] * start)) / parameter[0])
            }
            ProcessKind::Lambda if tree.is_tip(node) => brownian(end - parameter[0] * start),
            ProcessKind::Lambda => brownian(parameter[0] * length),
            ProcessKind::White => brownian(f64::from(tree.is_tip(node))),
            ProcessKind::Kappa => brownian(power(length, parameter[0])),
            ProcessKind::Delta => {
                let height = Real::exp(values[model.log_height().start]);
                brownian(height * (power(end / height, parameter[0]) - power(start / height, parameter[0])))
            }
            ProcessKind::OrnsteinUhlenbeck => {
                let (map, settled) = ((&parameter * -length).exp(), stationary(&parameter, &rate));
                Step {
                    shift: &theta - &map * &theta,
                    covariance: &settled - &map * &settled * map.transpose(),
                    map,
                }
            }
        }
    };
    let root = match model.root_kind {
        RootKind::Stationary => {
            Step { shift: theta.clone(), covariance: stationary(&parameter, &rate), map: identity.clone() }
        }
        _ => Step { shift: matrix(model.root()).diagonal(), ..brownian(0.0) },
    };
    let own = |node: usize| {
        brownian(match model.process {
            ProcessKind::Lambda if !tree.is_tip(node) => (1.0 - parameter[0]) * depths[node],
            ProcessKind::White if !tree.is_tip(node) => 1.0,
            _ => 0.0,
        })
    };
    let steps: Vec<Step> =
        [root].into_iter().chain((1..nodes).map(edge)).chain((0..nodes).map(own)).collect();
    Joint::new(&tree.parents.iter().copied().chain(0..nodes as u32).collect::<Vec<_>>(), &steps)
}

fn power(time: f64, exponent: f64) -> f64 {
    if time > 0.0 { time.power(exponent) } else { 0.0 }
}

/// The V of `alpha` V + V `alpha`' = `rate`.
fn stationary(alpha: &DMatrix<f64>, rate: &DMatrix<f64>) -> DMatrix<f64> {
    let identity = DMatrix::identity(alpha.nrows(), alpha.nrows());
    let system = identity.kronecker(alpha) + alpha.kronecker(&identity);
    let solved = system.lu().solve(&DVector::from_column_slice(rate.as_slice())).unwrap();
    DMatrix::from_column_slice(alpha.nrows(), alpha.nrows(), solved.as_slice())
}
