//! The engine, for the R code of the package. `../init.c` registers these functions.
//!
//! One that fails for a reason of the engine's returns a list of the class `rootward_failure`, of which R makes a condition.

mod from_r;
mod to_r;
mod trees;

use std::sync::Arc;

use rootward_bindings::{Answer, Cells, News, Value, describe, keywords, watch};
use rootward_engine::{Error, ErrorKind, Observer};
use savvy::ffi::SEXP;
use savvy::{FunctionArgs, FunctionSexp, IntoExtPtrSexp, ListSexp, Sexp, savvy};
use to_r::{frame, list, named_list, object};

unsafe extern "C" {
    fn R_CheckUserInterrupt();
}

/// A result that R points to.
#[derive(Clone)]
struct Handle {
    answer: Arc<Answer>,
    /// As many as its verb was given.
    threads: usize,
}

impl IntoExtPtrSexp for Handle {}

/// Why a call has no result.
enum Failure {
    Engine(Error),
    /// An error, an interrupt or another jump of R's, which goes on once Rust has returned.
    R(savvy::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<savvy::Error> for Failure {
    fn from(error: savvy::Error) -> Self {
        Self::R(error)
    }
}

type Result<T> = std::result::Result<T, Failure>;

/// Carries out a verb, and returns a pointer to its result.
#[savvy]
fn run(verb: &str, inputs: ListSexp, options: ListSexp, listener: FunctionSexp) -> savvy::Result<Sexp> {
    reported(|| {
        let (request, data) = (from_r::request(&options)?, from_r::data(&inputs)?);
        let (verb, threads) = (verb.to_owned(), request.threads);
        let answer =
            watched(&listener, threads, move |observer| Answer::new(&verb, &request, &data, observer))?;
        Ok(Handle { answer: answer.into(), threads }.into_external_pointer())
    })
}

/// All of a result as R's own values, which outlive the process.
#[savvy]
fn parts(handle: Sexp) -> savvy::Result<Sexp> {
    reported(|| {
        let answer = &held(&handle)?.answer;
        let (tables, draws) = (answer.table_names(), answer.draws());
        let is_plain = |(key, _): &&(Value, Value)| !tables.iter().any(|name| key.as_text() == Some(name));
        let fields = answer.fields().as_map().into_iter().flatten().filter(is_plain);
        let text = |own: Option<&str>| object(&own.map_or(Value::Null, Value::from));
        let names = ["kind", "text", "shortfall", "fields", "tables", "draws", "joint_draws"];
        Ok(named_list(names.map(|name| (name, name)), |name| match name {
            "kind" => text(Some(answer.kind())),
            "text" => text(Some(&answer.to_string())),
            "shortfall" => text(answer.shortfall()),
            "fields" => object(&Value::Map(fields.clone().cloned().collect())),
            "tables" => named_list(tables.iter().map(|own| (own, own)), |own| {
                frame(answer.table(own).unwrap_or_default())
            }),
            "draws" => named_list(draws.iter().map(|(name, own)| (name, own)), to_r::array),
            _ => answer.array(name).map_or_else(|| text(None), |own| to_r::array(&own)),
        })?)
    })
}

/// Stores a result where the options say.
#[savvy]
fn save(handle: Sexp, options: ListSexp, listener: FunctionSexp) -> savvy::Result<Sexp> {
    reported(|| {
        let (Handle { answer, threads }, request) = (held(&handle)?, from_r::request(&options)?);
        watched(&listener, threads, move |observer| answer.save(&request, observer))?;
        Ok(object(&Value::Null)?)
    })
}

/// The texts of the files of a result, or of its report.
#[savvy]
fn files(handle: Sexp, of_report: bool, listener: FunctionSexp) -> savvy::Result<Sexp> {
    reported(|| {
        let Handle { answer, threads } = held(&handle)?;
        let files = watched(&listener, threads, move |observer| answer.files(of_report, observer))?;
        Ok(named_list(files.0, |bytes| String::from_utf8_lossy(&bytes).as_ref().try_into())?)
    })
}

/// The options as a data frame.
#[savvy]
fn options() -> savvy::Result<Sexp> {
    let all = Vec::from_iter(keywords());
    let column = |place: usize| Cells::Texts(all.iter().map(|own| Some(own[place].clone())).collect());
    frame(["name", "help", "value", "verbs"].map(String::from).into_iter().zip((0..).map(column)).collect())
}

fn held(handle: &Sexp) -> Result<Handle> {
    handle.assert_external_pointer()?;
    // SAFETY: it is an external pointer, and the R code passes only those that `run` made. R keeps its
    // target while it is an argument, and has cleared it if it comes from another process.
    let handle =
        unsafe { savvy::get_external_pointer_addr(handle.0).map(|own| (*own.cast::<Handle>()).clone()) };
    handle.map_err(|_| {
        Error::input(
            "this result comes from another R process, and has kept only its numbers",
            "Run it again, which gives the same digest. Use `rw_save` before R ends.",
        )
        .into()
    })
}

fn reported(work: impl FnOnce() -> Result<Sexp>) -> savvy::Result<Sexp> {
    let error = match work() {
        Ok(result) => return Ok(result),
        Err(Failure::R(error)) => return Err(error),
        Err(Failure::Engine(error)) => error,
    };
    let (is_input, argument) =
        (error.kind() == ErrorKind::Input, error.field().map_or(Value::Null, Value::Text));
    let fields = [("message", describe(error).into()), ("argument", argument), ("is_input", is_input.into())];
    let mut failure = list(fields, |value| object(&value))?;
    failure.set_class(["rootward_failure"])?;
    failure.into()
}

/// Does `work` on other threads. An interrupt stops it, and so does an error of the `listener`.
fn watched<R: Send + 'static>(
    listener: &FunctionSexp,
    threads: usize,
    work: impl FnOnce(&dyn Observer) -> rootward_engine::Result<R> + Send + 'static,
) -> Result<R> {
    let listen = |News { notes, step }| -> savvy::Result<()> {
        // SAFETY: this is R's own thread, and the closure holds nothing that a jump would fail to drop.
        unsafe {
            savvy::unwind_protect(|| -> SEXP {
                R_CheckUserInterrupt();
                savvy::sexp::null::null()
            })?;
        }
        let mut arguments = FunctionArgs::new();
        arguments.add("notes", notes)?;
        arguments.add("step", Vec::from_iter(step.map(|own| own.to_string())))?;
        listener.call(arguments).map(drop)
    };
    Ok(watch(threads, work, listen)??)
}
