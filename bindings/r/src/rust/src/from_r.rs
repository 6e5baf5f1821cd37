//! R's values as the engine's. The R code has made all text UTF-8, and all columns numbers or text.

use std::ffi::{CString, c_char};

use rootward_bindings::{Request, Value, column_of};
use rootward_engine::{Column, Data, Error, Input};
use savvy::{ListSexp, NotAvailableValue, Sexp, TypedSexp};

use crate::{Result, trees};

unsafe extern "C" {
    fn R_strtod(text: *const c_char, end: *mut *mut c_char) -> f64;
}

/// The number that was meant, where R has read `number` from at most 15 digits.
///
/// R rounds twice, and so misses the nearest number once in a few thousand times. Data that it has read from a
/// file would then give another digest than the file does.
pub(crate) fn as_written(number: f64) -> f64 {
    // Frames and counts are most of many tables, and R reads them exactly.
    if number == f64::from(number as i32) {
        return number;
    }
    let text = format!("{number:.14e}");
    let Some(nearest) = text.parse::<f64>().ok().filter(|own| own.to_bits().abs_diff(number.to_bits()) == 1)
    else {
        return number;
    };
    // R scales by a power of ten, so its error depends on the zeros at the end.
    let shortest = CString::new(format!("{nearest:e}")).expect("a number has no NUL");
    // SAFETY: the text ends in NUL, the end may be null, and this function of R's only computes.
    let read = unsafe { R_strtod(shortest.as_ptr(), std::ptr::null_mut()) };
    if read == number { nearest } else { number }
}

pub(crate) fn request(options: &ListSexp) -> Result<Request> {
    let keyword = |(name, own): (&str, Sexp)| Ok((name.into(), value(name, own)?));
    Ok(Request::new(options.iter().map(keyword).collect::<Result<_>>()?)?)
}

/// A vector or a list with names is a map, and a vector of one element is that element.
fn value(keyword: &str, given: Sexp) -> Result<Value> {
    let refusal = |what: &str| {
        Error::input(format_args!("<<{keyword}>> cannot be {what}"), "Give text, numbers or a list.")
    };
    let (names, kind, mut is_list) = (given.get_names(), given.get_human_readable_type_name(), false);
    let items: Vec<Option<Value>> = match given.into_typed() {
        TypedSexp::Null(_) => return Ok(Value::Null),
        TypedSexp::Logical(own) => {
            own.as_slice_raw().iter().map(|own| (!own.is_na()).then(|| (*own != 0).into())).collect()
        }
        TypedSexp::Integer(own) => own.iter().map(|own| (!own.is_na()).then(|| (*own).into())).collect(),
        TypedSexp::Real(own) => {
            own.iter().map(|own| (!own.is_nan()).then(|| as_written(*own).into())).collect()
        }
        TypedSexp::String(own) => own.iter().map(|own| (!own.is_na()).then(|| own.into())).collect(),
        TypedSexp::List(own) => {
            is_list = true;
            own.values_iter().map(|own| value(keyword, own).map(Some)).collect::<Result<_>>()?
        }
        _ => return Err(refusal(&format!("of the type {kind}")).into()),
    };
    let mut items: Vec<Value> = items.into_iter().collect::<Option<_>>().ok_or_else(|| refusal("NA"))?;
    Ok(match names {
        Some(names) => Value::Map(names.into_iter().map(Value::from).zip(items).collect()),
        None if items.len() == 1 && !is_list => items.remove(0),
        None => Value::Array(items),
    })
}

/// Each of the `inputs` has its keyword as its name. It is a list of what errors call it, and then a `path`,
/// a `text`, the `columns` of a table, or `trees`.
pub(crate) fn data(inputs: &ListSexp) -> Result<Data> {
    let mut data = Data::default();
    for (field, input) in inputs.iter() {
        let input = ListSexp::try_from(input)?;
        let name = text(part(&input, "name")?)?;
        let input = if let Some(path) = input.get("path") {
            Input::from(text(path)?).named(name)
        } else if let Some(own) = input.get("text") {
            Input::bytes(name, text(own)?)
        } else if let Some(own) = input.get("trees") {
            Input::bytes(name, trees::text(&own.try_into()?)?)
        } else {
            let columns = ListSexp::try_from(part(&input, "columns")?)?;
            let named = |(name, own): (&str, Sexp)| Ok((name.into(), column(own)?));
            Input::table(name, &columns.iter().map(named).collect::<Result<Vec<_>>>()?)?
        };
        data.add(field, input);
    }
    Ok(data)
}

pub(crate) fn part(list: &ListSexp, name: &str) -> savvy::Result<Sexp> {
    list.get(name).ok_or_else(|| savvy::Error::new(format!("there is no {name}")))
}

/// A missing one is empty.
pub(crate) fn texts(vector: Sexp) -> savvy::Result<Vec<String>> {
    let vector = savvy::StringSexp::try_from(vector)?;
    Ok(vector.iter().map(|own| if own.is_na() { "" } else { own }.into()).collect())
}

pub(crate) fn numbers(vector: Sexp) -> savvy::Result<Vec<f64>> {
    Ok(savvy::RealSexp::try_from(vector)?.iter().copied().map(as_written).collect())
}

fn text(vector: Sexp) -> savvy::Result<&'static str> {
    vector.try_into()
}

fn column(vector: Sexp) -> savvy::Result<Column> {
    if vector.is_real() { numbers(vector).map(column_of) } else { texts(vector).map(Column::Text) }
}
