//! The objects that are asked many times: a likelihood, and an online filter.

use std::sync::{Arc, Mutex, PoisonError};

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rootward_bindings::{Mute, Request};
use rootward_engine::{Error, Observer};

use crate::answer::Answer;
use crate::convert::{Columns, Inputs, columns_of, data_of, request_of};
use crate::{raise, watched};

type Numbers<'py> = Bound<'py, PyArray1<f64>>;

/// An exact likelihood with its data.
#[pyclass(frozen, module = "rootward._native")]
pub(crate) struct Likelihood {
    own: Arc<rootward_engine::Likelihood>,
    threads: usize,
}

#[pymethods]
impl Likelihood {
    #[new]
    fn new(inputs: Inputs<'_>, options: &Bound<'_, PyDict>, listener: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (Request { spec, threads, .. }, data) = (unstored(options)?, data_of(inputs));
        let own = watched(listener, threads, move |observer| {
            rootward_engine::Likelihood::new(&spec, &data, observer)
        })?;
        Ok(Self { own: own.into(), threads })
    }

    fn names(&self) -> Vec<&str> {
        self.own.names()
    }

    fn bounds(&self) -> Vec<(f64, f64)> {
        self.own.bounds()
    }

    fn values<'py>(
        &self,
        points: PyReadonlyArray1<'py, f64>,
        listener: &Bound<'py, PyAny>,
    ) -> PyResult<Numbers<'py>> {
        Ok(self.at(points, listener, rootward_engine::Likelihood::values)?.into_pyarray(listener.py()))
    }

    fn gradients<'py>(
        &self,
        points: PyReadonlyArray1<'py, f64>,
        listener: &Bound<'py, PyAny>,
    ) -> PyResult<(Numbers<'py>, Numbers<'py>)> {
        let (values, gradients) = self.at(points, listener, rootward_engine::Likelihood::gradients)?;
        Ok((values.into_pyarray(listener.py()), gradients.into_pyarray(listener.py())))
    }
}

impl Likelihood {
    /// A few points take less time than it takes to wake another thread.
    fn at<R: Send + 'static>(
        &self,
        points: PyReadonlyArray1<'_, f64>,
        listener: &Bound<'_, PyAny>,
        evaluate: fn(&rootward_engine::Likelihood, &[f64], &dyn Observer) -> rootward_engine::Result<R>,
    ) -> PyResult<R> {
        let (own, points) = (self.own.clone(), points.as_array().to_vec());
        let are_few = points.len() <= rootward_engine::Likelihood::MOST_UNSHARED * own.names().len();
        let work = move |observer: &dyn Observer| evaluate(&own, &points, observer);
        match are_few {
            true => listener.py().detach(|| work(&Mute)).map_err(raise),
            false => watched(listener, self.threads, work),
        }
    }
}

/// An online filter.
#[pyclass(frozen, module = "rootward._native")]
pub(crate) struct Filter(Mutex<rootward_engine::Filter>);

#[pymethods]
impl Filter {
    #[new]
    fn new(options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let filter = rootward_engine::Filter::new(&unstored(options)?.spec, Box::new(Mute));
        filter.map(|own| Self(own.into())).map_err(raise)
    }

    fn update(&self, py: Python<'_>, columns: Columns<'_>) -> PyResult<Answer> {
        let columns = columns_of(columns);
        let filtered = py.detach(|| self.0.lock().unwrap_or_else(PoisonError::into_inner).update(&columns));
        Ok(Answer { own: Arc::new(filtered.map_err(raise)?.into()), threads: 0 })
    }
}

fn unstored(options: &Bound<'_, PyDict>) -> PyResult<Request> {
    match request_of(options)? {
        Request { out: Some(_), .. } => {
            Err(raise(Error::input("this makes no run for <<out>>", "Leave it out.")))
        }
        request => Ok(request),
    }
}
