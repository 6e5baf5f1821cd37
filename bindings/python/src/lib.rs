//! `rootward._native`: the engine, for the Python modules beside it. `_native.pyi` has its types.

mod answer;
mod convert;
mod models;

use pyo3::prelude::*;
use rootward_bindings::{News, Step, describe, watch};
use rootward_engine::{Error, ErrorKind, Observer};

pyo3::import_exception!(rootward._errors, InputError);
pyo3::import_exception!(rootward._errors, RootwardError);

fn raise(error: Error) -> PyErr {
    match (error.kind(), error.field()) {
        (ErrorKind::Input, keyword) => InputError::new_err((describe(error), keyword)),
        _ => RootwardError::new_err(describe(error)),
    }
}

/// Does `work` without the GIL. Ctrl-C stops it, and so does an exception of the `listener`.
fn watched<R: Send + 'static>(
    listener: &Bound<'_, PyAny>,
    threads: usize,
    work: impl FnOnce(&dyn Observer) -> rootward_engine::Result<R> + Send + 'static,
) -> PyResult<R> {
    let (py, listener) = (listener.py(), listener.as_unbound());
    let listen = |News { notes, step }| {
        Python::attach(|py| {
            py.check_signals()?;
            let step = step.map(|own: Step| (own.share, own.to_string()));
            listener.call1(py, (notes, step)).map(drop)
        })
    };
    py.detach(|| watch(threads, work, listen))?.map_err(raise)
}

#[pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::answer::{Answer, run};
    #[pymodule_export]
    use super::convert::Input;
    #[pymodule_export]
    use super::models::{Filter, Likelihood};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn keywords() -> Vec<[String; 4]> {
        rootward_bindings::keywords().collect()
    }

    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| rootward::main_with(&arguments))
    }
}
