//! A table whose columns each have one type, as data frames do.

use ciborium::Value;
use rootward_engine::Column;

/// The columns, by their names.
pub type Frame = Vec<(String, Cells)>;

/// One column.
#[derive(Clone, Debug)]
pub enum Cells {
    /// NaN is a missing value.
    Numbers(Vec<f64>),
    /// Counts or indices.
    Whole(Vec<Option<i64>>),
    /// True or false.
    Flags(Vec<Option<bool>>),
    /// Names or categories.
    Texts(Vec<Option<String>>),
}

impl Cells {
    /// Of the type that all these `values` have. A null is missing.
    pub fn of_values(values: &[&Value]) -> Self {
        let all = |is: fn(&Value) -> bool| values.iter().all(|own| own.is_null() || is(own));
        let (values, whole) = (values.iter(), |own: &Value| own.as_integer()?.try_into().ok());
        if all(Value::is_text) {
            Self::Texts(values.map(|own| own.as_text().map(String::from)).collect())
        } else if all(Value::is_bool) {
            Self::Flags(values.map(|own| own.as_bool()).collect())
        } else if all(Value::is_integer) {
            Self::Whole(values.map(|own| whole(own)).collect())
        } else {
            let number = |own: &Value| own.as_float().or(whole(own).map(|own: i64| own as f64));
            Self::Numbers(values.map(|own| number(own).unwrap_or(f64::NAN)).collect())
        }
    }

    /// Times as they are written: numbers, unless some are dates.
    pub(crate) fn of_times(times: Vec<String>) -> Self {
        match times.iter().map(|time| time.parse()).collect() {
            Ok(numbers) => Self::Numbers(numbers),
            Err(_) => Column::Text(times).into(),
        }
    }
}

impl From<Column> for Cells {
    fn from(column: Column) -> Self {
        match column {
            Column::Numbers(cells) => Self::Numbers(cells),
            Column::Whole(cells) => {
                Self::Whole(cells.into_iter().map(|own| own.map(|own| own as i64)).collect())
            }
            Column::Text(cells) => {
                Self::Texts(cells.into_iter().map(|own| (!own.is_empty()).then_some(own)).collect())
            }
        }
    }
}

pub(crate) fn frame_of(columns: Vec<(String, Column)>) -> Frame {
    columns.into_iter().map(|(name, column)| (name, column.into())).collect()
}
