//! The engine's results as R's values.

use rootward_bindings::{Array, Cells, Frame, Value};
use savvy::{
    NotAvailableValue, OwnedIntegerSexp, OwnedListSexp, OwnedLogicalSexp, OwnedRealSexp, Result, Sexp,
};

/// Each value is converted only once the list can protect it from the garbage collector.
pub(crate) fn list<N: AsRef<str>, V>(
    entries: impl IntoIterator<Item = (N, V), IntoIter: ExactSizeIterator>,
    mut convert: impl FnMut(V) -> Result<Sexp>,
) -> Result<OwnedListSexp> {
    let entries = entries.into_iter();
    let mut list = OwnedListSexp::new(entries.len(), true)?;
    for (place, (name, value)) in entries.enumerate() {
        list.set_value(place, convert(value)?)?;
        list.set_name(place, name.as_ref())?;
    }
    Ok(list)
}

pub(crate) fn named_list<N: AsRef<str>, V>(
    entries: impl IntoIterator<Item = (N, V), IntoIter: ExactSizeIterator>,
    convert: impl FnMut(V) -> Result<Sexp>,
) -> Result<Sexp> {
    list(entries, convert)?.into()
}

/// A list of plain values becomes a vector.
pub(crate) fn object(value: &Value) -> Result<Sexp> {
    match value {
        Value::Map(pairs) => {
            named_list(pairs.iter().map(|(key, own)| (key.as_text().unwrap_or_default(), own)), object)
        }
        Value::Array(items) if items.iter().any(|own| own.is_map() || own.is_array()) => {
            let mut list = OwnedListSexp::new(items.len(), false)?;
            items.iter().enumerate().try_for_each(|(place, own)| list.set_value(place, object(own)?))?;
            list.into()
        }
        Value::Array(items) => vector(Cells::of_values(&Vec::from_iter(items))),
        Value::Null => ().try_into(),
        plain => vector(Cells::of_values(&[plain])),
    }
}

/// As a list of columns.
pub(crate) fn frame(frame: Frame) -> Result<Sexp> {
    named_list(frame, vector)
}

/// R's first index runs fastest, so the indices come in the opposite order.
pub(crate) fn array(Array { shape, values }: &Array) -> Result<Sexp> {
    let mut array = OwnedRealSexp::try_from_slice(values)?;
    array.set_dim(&Vec::from_iter(shape.iter().rev().copied()))?;
    array.into()
}

fn vector(cells: Cells) -> Result<Sexp> {
    match cells {
        Cells::Numbers(numbers) => OwnedRealSexp::try_from_iter(
            numbers.into_iter().map(|own| if own.is_nan() { f64::na() } else { own }),
        )?
        .into(),
        Cells::Whole(whole) if whole.iter().flatten().any(|&own| i32::try_from(own).is_err()) => vector(
            Cells::Numbers(whole.into_iter().map(|own| own.map_or(f64::NAN, |own| own as f64)).collect()),
        ),
        Cells::Whole(whole) => OwnedIntegerSexp::try_from_iter(
            whole.into_iter().map(|own| own.map_or(i32::na(), |own| own as i32)),
        )?
        .into(),
        Cells::Flags(flags) => {
            let mut vector = OwnedLogicalSexp::new(flags.len())?;
            for (place, flag) in flags.into_iter().enumerate() {
                match flag {
                    Some(flag) => vector.set_elt(place, flag)?,
                    None => vector.set_na(place)?,
                }
            }
            vector.into()
        }
        Cells::Texts(texts) => {
            Vec::from_iter(texts.iter().map(|own| own.as_deref().unwrap_or(<&str>::na()))).try_into()
        }
    }
}
