//! Parameters by the names of their traits, where results have the numbers of those.

use std::collections::HashMap;

use crate::families::Problem;

pub(super) struct Names<'a> {
    columns: &'a [String],
    of_parameters: HashMap<&'a str, String>,
}

impl<'a> Names<'a> {
    pub(super) fn new(problem: &'a dyn Problem) -> Self {
        let of_parameters = problem.observed().into_iter().flat_map(|_| problem.parameters().spelled_out());
        Self { columns: problem.columns(), of_parameters: of_parameters.collect() }
    }

    pub(super) fn shown(&self, name: &str) -> String {
        self.of_parameters.get(name).cloned().or_else(|| self.of_derived(name)).unwrap_or(name.into())
    }

    /// The same, unless a plot would have to cut it at so many characters, which could leave two alike.
    pub(super) fn shown_within(&self, name: &str, most: usize) -> String {
        Some(self.shown(name)).filter(|own| own.chars().count() <= most).unwrap_or(name.into())
    }

    fn of_derived(&self, name: &str) -> Option<String> {
        let (stem, indices) = name.strip_suffix(']')?.split_once('[')?;
        let count = match stem {
            "correlation" => 2,
            "heritability" => 1,
            // Under a full `alpha`, half-lives are those of its eigenvectors.
            "half_life" if self.of_parameters.contains_key(&*format!("alpha[{indices}]")) => 1,
            _ => return None,
        };
        let mut indices = Vec::from_iter(indices.split(','));
        for index in indices.iter_mut().rev().take(count) {
            *index = self.columns.get(index.parse::<usize>().ok()?.checked_sub(1)?)?;
        }
        Some(format!("{stem}[{}]", indices.join(",")))
    }
}
