//! A number that may differ between files.

use serde::{Deserialize, Serialize};

/// No number, one for all files, or one for each in turn. In JSON that is null, a number or an array.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written", into = "Written")]
pub struct PerFile(pub Vec<f64>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Written {
    All(Option<f64>),
    Each(Vec<f64>),
}

impl PerFile {
    /// That of the file with this `index`.
    pub fn of(&self, index: usize) -> Option<f64> {
        self.0.get(if self.0.len() == 1 { 0 } else { index }).copied()
    }
}

impl From<f64> for PerFile {
    fn from(number: f64) -> Self {
        Self(vec![number])
    }
}

impl From<Written> for PerFile {
    fn from(written: Written) -> Self {
        match written {
            Written::All(number) => Self(number.into_iter().collect()),
            Written::Each(numbers) => Self(numbers),
        }
    }
}

impl From<PerFile> for Written {
    fn from(PerFile(numbers): PerFile) -> Self {
        if numbers.len() > 1 { Self::Each(numbers) } else { Self::All(numbers.first().copied()) }
    }
}
