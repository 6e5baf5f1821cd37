//! `loglik`: the log-likelihood at given parameter values.

use std::fmt;

use rayon::prelude::*;
use serde::Serialize;

use super::Finish;
use crate::cli::LoglikArgs;
use crate::failure::Result;
use crate::fitting::Objective;
use crate::input::Table;
use crate::lanes::Precision;
use crate::output;
use crate::parameters::Requests;
use crate::problem::{Data, Problem, impossible};
use crate::tracks::Findings;

/// Points that a thread takes at a time. It is a multiple of every lane width.
const SHARE: usize = 64;

#[derive(Debug, Serialize)]
struct Report {
    loglik: Loglik,
    #[serde(flatten)]
    findings: Option<Findings>,
}

/// JSON has no minus infinity, so a row at which the data have no density is null there.
#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Loglik {
    One(f64),
    Rows(Vec<f64>),
}

pub(super) fn run<T: Precision>(args: &LoglikArgs, json: bool) -> Result<Finish> {
    let mut requests = Requests::parse(&args.model.fix, &args.model.prior)?;
    let at = args.at.as_ref().map(Table::open).transpose()?;
    if let Some((path, at)) = args.at.as_ref().zip(at.as_ref()) {
        requests.add_columns(&path.display().to_string(), at.headers())?;
    }
    let problem = Problem::new(Data::read(&args.data)?, &args.model, &requests)?;
    let (arranged, mut storage) = (problem.arrange::<T>()?, Vec::new());
    let likelihood = arranged.likelihood(&mut storage)?;
    let objective = Objective::new(&problem, &likelihood, args.reml);
    let points = objective.table.points::<T>(at.as_ref(), "To infer them, use `fit` or `sample`.")?;

    let width = problem.parameters().count();
    let mut densities = vec![T::zero(); points.len() / width];
    if densities.len() <= SHARE {
        objective.evaluator().log_densities(&points, &mut densities);
    } else {
        densities.par_chunks_mut(SHARE).zip(points.par_chunks(SHARE * width)).for_each_init(
            || objective.evaluator(),
            |evaluator, (densities, points)| evaluator.log_densities(points, densities),
        );
    }
    let loglik = match at {
        Some(_) => Loglik::Rows(densities.into_iter().map(T::to_f64).collect()),
        None if densities[0].is_finite() => Loglik::One(densities[0].to_f64()),
        None => return Err(impossible()),
    };
    let findings = if let Loglik::One(_) = loglik { problem.findings(&points)? } else { None };
    // The text is the number alone, so that a script can read it.
    findings.iter().filter(|_| !json).for_each(|findings| output::note(findings.to_string().trim_end()));
    output::print(&Report { loglik, findings }, json)?;
    Ok(Finish::Done)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.loglik {
            Loglik::One(loglik) => writeln!(f, "{loglik}"),
            Loglik::Rows(rows) => rows.iter().try_for_each(|loglik| writeln!(f, "{loglik}")),
        }
    }
}
