//! Results to standard output; notes, progress and errors to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use miette::{GraphicalReportHandler, GraphicalTheme};
use rootward_engine::{Board, Error, ErrorKind, Observer, Progress, Result};
use serde::Serialize;

use crate::board::Request;

pub(crate) struct Terminal {
    /// Whether results are for programs.
    pub(crate) json: bool,
    pub(crate) board: Option<Request>,
    /// Unless nobody would see it.
    bar: Option<ProgressBar>,
    log: Mutex<Log>,
}

/// Progress where standard error is no terminal.
struct Log {
    start: Instant,
    lines: u64,
    status: String,
}

impl Log {
    /// Writes a line after 10 s, 40 s, 90 s and so on, which is under a hundred in a day.
    fn hear(&mut self, Progress { done, total, status }: Progress<'_>) {
        status.into_iter().for_each(|status| self.status = format!(", {status}"));
        let seconds = self.start.elapsed().as_secs();
        if seconds >= 10 * (self.lines + 1).pow(2) {
            self.lines = (seconds / 10).isqrt();
            say(format_args!(
                "After {seconds} s: {}% of the work planned so far{}.",
                100 * done / total.max(1),
                self.status
            ));
        }
    }
}

impl Terminal {
    pub(crate) fn new(json: bool) -> Self {
        let template = "{bar:30} {percent:>3}%  {elapsed}  {msg}";
        let style = || ProgressStyle::with_template(template).expect("the template is sound");
        let bar = io::stderr().is_terminal().then(|| ProgressBar::new(0).with_style(style()));
        Self {
            json,
            board: None,
            bar,
            log: Mutex::new(Log { start: Instant::now(), lines: 0, status: String::new() }),
        }
    }

    /// Prints a result, for programs or for people.
    pub(crate) fn print(&self, json: &impl Serialize, text: impl Display) -> Result<()> {
        print_with(|out| match self.json {
            true => writeln!(out, "{}", serde_json::to_string_pretty(json)?),
            false => write!(out, "{text}"),
        })
    }
}

impl Observer for Terminal {
    fn note(&self, text: &str) {
        self.bar.as_ref().map_or_else(|| say(text), |bar| bar.suspend(|| say(text)));
    }

    fn progress(&self, progress: Option<Progress<'_>>) {
        let Some(bar) = &self.bar else {
            return progress
                .zip(self.log.try_lock().ok())
                .into_iter()
                .for_each(|(progress, mut log)| log.hear(progress));
        };
        let Some(Progress { done, total, status }) = progress else { return bar.finish_and_clear() };
        if bar.is_finished() {
            bar.reset();
        }
        bar.set_length(total);
        bar.set_position(done);
        status.into_iter().for_each(|status| bar.set_message(status.to_owned()));
    }

    fn word(&self, field: &str, value: Option<&str>) -> String {
        as_option(field, value)
    }

    fn board(&self) -> Option<&dyn Board> {
        self.board.as_ref().map(|board| board as _)
    }
}

fn as_option(field: &str, value: Option<&str>) -> String {
    format!("--{}{}", field.replace('_', "-"), value.map_or(String::new(), |value| format!(" {value}")))
}

pub(crate) fn say(text: impl Display) {
    // If standard error is closed, there is nobody to tell.
    _ = writeln!(io::stderr(), "{text}");
}

/// Prints a failure, and gives the exit status.
pub(crate) fn report(error: Error) -> u8 {
    let (error, mut text) = (error.worded(as_option), String::new());
    let theme = if io::stderr().is_terminal() { GraphicalTheme::default() } else { GraphicalTheme::none() };
    // Unwrapped, so that a quoted name or command stays in one piece.
    match GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).render_report(&mut text, &error) {
        Ok(()) => say(text.trim_end()),
        Err(_) => say(&error),
    }
    if error.kind() == ErrorKind::Input { 2 } else { 1 }
}

pub(crate) fn print_with(
    content: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> io::Result<()>,
) -> Result<()> {
    print_while_read(content).map(drop)
}

/// The same. Returns whether anyone still reads it.
pub(crate) fn print_while_read(
    content: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> io::Result<()>,
) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    let mut out = BufWriter::with_capacity(1 << 16, &mut stdout as &mut dyn Write);
    // Whoever reads the output may stop early, as `head` does.
    match content(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::other(
            format_args!("cannot write the result: {error}"),
            "Check where the output goes.",
        )),
        outcome => Ok(outcome.is_ok()),
    }
}
