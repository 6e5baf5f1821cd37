//! A comparison as text.

use std::collections::BTreeSet;
use std::fmt;

use super::{Comparison, Score};
use crate::text::{self, significant};

/// The heading of a column of the table, and what gives its cells.
type Column = (&'static str, fn(&Score) -> String);

const COLUMNS: [Column; 11] = [
    ("model", |row| row.model.clone() + if row.converged { "" } else { " (NOT CONVERGED)" }),
    ("parameters", |row| row.parameters.to_string()),
    ("loglik", |row| fixed(row.loglik, 2)),
    ("AIC", |row| fixed(row.aic, 2)),
    ("weight", |row| fixed(row.aic_weight, 3)),
    ("AICc", |row| fixed(row.aicc, 2)),
    ("weight", |row| fixed(row.aicc_weight, 3)),
    ("log evidence", |row| fixed(row.log_evidence, 2)),
    ("error", |row| significant(row.log_evidence_error, 1)),
    ("probability", |row| fixed(row.probability, 3)),
    ("trees won", |row| fixed(row.wins.unwrap_or(f64::NAN), 3)),
];

fn fixed(value: f64, digits: usize) -> String {
    if value.is_finite() { format!("{value:.digits$}") } else { "-".into() }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = &COLUMNS[..COLUMNS.len() - usize::from(self.trees == 1)];
        let rows = self.models.iter().map(|row| columns.iter().map(|(_, cell)| cell(row)).collect());
        writeln!(f, "{}", text::table(&Vec::from_iter(columns.iter().map(|(heading, _)| heading)), rows))?;
        if self.trees > 1 {
            writeln!(
                f,
                "\nThe criteria are means over {} trees, and the evidence is the mean of theirs.",
                self.trees
            )?;
        }
        let mut priors: Vec<&String> = self.models.iter().flat_map(|row| &row.priors).collect();
        let mut seen = BTreeSet::new();
        priors.retain(|&prior| seen.insert(prior));
        let verdict = |row: &Score| Some(format!("under {}, {}", row.model, row.heterogeneity?));
        let verdicts: Vec<_> = self.models.iter().filter_map(verdict).collect();
        if priors.len() + verdicts.len() > 0 {
            writeln!(f)?;
        }
        text::write_list(f, "Tracks", verdicts)?;
        text::write_list(f, "Priors", priors)
    }
}
