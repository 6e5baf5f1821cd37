//! The verbs, and their results.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{Inputs, array_of, cells_of, data_of, object_of, request_of};
use crate::watched;

type Column<'py> = (String, (Bound<'py, PyAny>, Option<&'static str>));

/// The result of any verb.
#[pyclass(frozen, module = "rootward._native")]
pub(crate) struct Answer {
    pub(crate) own: Arc<rootward_bindings::Answer>,
    /// As many as its verb was given.
    pub(crate) threads: usize,
}

#[pyfunction]
pub(crate) fn run(
    verb: String,
    inputs: Inputs<'_>,
    options: &Bound<'_, PyDict>,
    listener: &Bound<'_, PyAny>,
) -> PyResult<Answer> {
    let (request, data) = (request_of(options)?, data_of(inputs));
    let threads = request.threads;
    let own = watched(listener, threads, move |observer| {
        rootward_bindings::Answer::new(&verb, &request, &data, observer)
    })?;
    Ok(Answer { own: own.into(), threads })
}

#[pymethods]
impl Answer {
    #[getter]
    fn kind(&self) -> &'static str {
        self.own.kind()
    }

    #[getter]
    fn digest(&self) -> Option<&str> {
        self.own.digest()
    }

    #[getter]
    fn shortfall(&self) -> Option<&str> {
        self.own.shortfall()
    }

    fn text(&self, py: Python<'_>) -> String {
        py.detach(|| self.own.to_string())
    }

    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        object_of(py, py.detach(|| self.own.fields()))
    }

    fn table_names(&self) -> Vec<String> {
        self.own.table_names()
    }

    fn table<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Vec<Column<'py>>>> {
        let column = |(name, cells)| Ok((name, cells_of(py, cells)?));
        py.detach(|| self.own.table(name)).map(|frame| frame.into_iter().map(column).collect()).transpose()
    }

    fn draws<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
        self.own.draws().into_iter().map(|(name, draws)| Ok((name, array_of(py, draws)?))).collect()
    }

    fn array<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.own.array(name).map(|array| array_of(py, array)).transpose()
    }

    fn newick(&self) -> Option<String> {
        self.own.newick()
    }

    fn save(&self, options: &Bound<'_, PyDict>, listener: &Bound<'_, PyAny>) -> PyResult<()> {
        let (own, request) = (self.own.clone(), request_of(options)?);
        watched(listener, self.threads, move |observer| own.save(&request, observer))
    }

    fn files(&self, of_report: bool, listener: &Bound<'_, PyAny>) -> PyResult<Vec<(String, Vec<u8>)>> {
        let own = self.own.clone();
        Ok(watched(listener, self.threads, move |observer| own.files(of_report, observer))?.0)
    }
}
