//! Python's values as the engine's, and back.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyRange, PyString, PyTuple};
use rootward_bindings::{Array, Cells, Request, Value, column_of, tip_names};
use rootward_engine::{Column, Data, Error};

use crate::{raise, watched};

/// Values of keywords are matrices at most. This also ends a list that holds itself.
const MOST_NESTING: usize = 4;

/// A file, or what one would hold.
#[pyclass(frozen, module = "rootward._native")]
pub(crate) struct Input(rootward_engine::Input);

#[pymethods]
impl Input {
    #[staticmethod]
    fn path(path: PathBuf, name: Option<&str>) -> Self {
        let input = rootward_engine::Input::from(path);
        Self(if let Some(name) = name { input.named(name) } else { input })
    }

    #[staticmethod]
    fn text(name: &str, text: String) -> Self {
        Self(rootward_engine::Input::bytes(name, text))
    }

    #[staticmethod]
    fn table(py: Python<'_>, name: &str, columns: Columns<'_>) -> PyResult<Self> {
        let columns = columns_of(columns);
        py.detach(|| rootward_engine::Input::table(name, &columns)).map(Self).map_err(raise)
    }

    fn tips(&self, listener: &Bound<'_, PyAny>) -> PyResult<Vec<String>> {
        let trees = self.0.clone();
        watched(listener, 0, |_| tip_names(trees))
    }
}

#[derive(FromPyObject)]
pub(crate) enum GivenColumn<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Texts(Vec<String>),
}

pub(crate) type Columns<'py> = Vec<(String, GivenColumn<'py>)>;
/// Each with the name of its keyword.
pub(crate) type Inputs<'py> = Vec<(String, PyRef<'py, Input>)>;

pub(crate) fn columns_of(columns: Columns<'_>) -> Vec<(String, Column)> {
    let column = |given| match given {
        GivenColumn::Numbers(numbers) => column_of(numbers.as_array().to_vec()),
        GivenColumn::Texts(texts) => Column::Text(texts),
    };
    columns.into_iter().map(|(name, given)| (name, column(given))).collect()
}

pub(crate) fn data_of(inputs: Inputs<'_>) -> Data {
    let mut data = Data::default();
    inputs.iter().for_each(|(field, input)| data.add(field, input.0.clone()));
    data
}

pub(crate) fn request_of(options: &Bound<'_, PyDict>) -> PyResult<Request> {
    let keyword = |(name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let name: String = name.extract()?;
        value_of(&name, &value, 0).map(|value| (name, value))
    };
    Request::new(options.iter().map(keyword).collect::<PyResult<_>>()?).map_err(raise)
}

fn value_of(keyword: &str, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    let inner = |own: Bound<'_, PyAny>| value_of(keyword, &own, depth + 1);
    let refusal = || -> PyResult<Value> {
        let message = format!("<<{keyword}>> cannot be this {}", value.get_type().name()?);
        Err(raise(Error::input(message, "Give text, a number, a list or a dict.")))
    };
    Ok(if depth > MOST_NESTING {
        refusal()?
    } else if value.is_none() {
        Value::Null
    } else if value.is_instance_of::<PyBool>() {
        Value::Bool(value.extract()?)
    } else if value.is_instance_of::<PyFloat>() {
        Value::Float(value.extract()?)
    } else if value.is_instance_of::<PyString>() || value.is_instance_of::<PyInt>() {
        Value::Text(value.str()?.extract()?)
    } else if value.is_instance_of::<PyList>()
        || value.is_instance_of::<PyTuple>()
        || value.is_instance_of::<PyRange>()
    {
        Value::Array(value.try_iter()?.map(|own| inner(own?)).collect::<PyResult<_>>()?)
    } else if value.hasattr("__fspath__")? {
        inner(value.call_method0("__fspath__")?)?
    } else if let Some(names) = names_of(value).filter(|_| depth == 0) {
        let pair = |name: String| Ok((name.as_str().into(), inner(value.get_item(name)?)?));
        Value::Map(names.into_iter().map(pair).collect::<PyResult<_>>()?)
    } else if let Some(method) =
        ["tolist", "to_numpy"].into_iter().find(|&own| value.hasattr(own).unwrap_or(false))
    {
        value_of(keyword, &value.call_method0(method)?, depth)?
    } else {
        refusal()?
    })
}

/// The keys of a dict or of a pandas series, if all are text.
fn names_of(value: &Bound<'_, PyAny>) -> Option<Vec<String>> {
    value.call_method0("keys").ok()?.try_iter().ok()?.map(|key| key.ok()?.extract().ok()).collect()
}

pub(crate) fn object_of<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Integer(whole) => i128::from(*whole).into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Array(items) => {
            items.iter().map(|own| object_of(py, own)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Map(pairs) => {
            let dict = PyDict::new(py);
            for (key, value) in pairs {
                dict.set_item(object_of(py, key)?, object_of(py, value)?)?;
            }
            Ok(dict.into_any())
        }
        _ => Ok(py.None().into_bound(py)),
    }
}

pub(crate) fn array_of(py: Python<'_>, Array { shape, values }: Array) -> PyResult<Bound<'_, PyAny>> {
    Ok(values.into_pyarray(py).reshape(shape)?.into_any())
}

/// With the type that pandas is to give them, where it would choose another.
pub(crate) fn cells_of(py: Python<'_>, cells: Cells) -> PyResult<(Bound<'_, PyAny>, Option<&'static str>)> {
    Ok(match cells {
        Cells::Numbers(numbers) => (numbers.into_pyarray(py).into_any(), None),
        Cells::Whole(whole) => {
            (PyList::new(py, &whole)?.into_any(), whole.contains(&None).then_some("Int64"))
        }
        Cells::Flags(flags) => {
            (PyList::new(py, &flags)?.into_any(), flags.contains(&None).then_some("boolean"))
        }
        Cells::Texts(texts) => (PyList::new(py, texts)?.into_any(), None),
    })
}
