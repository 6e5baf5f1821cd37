//! The command line of Rootward: options, printing and boards. The work is that of [`rootward_engine`].

mod board;
mod options;
mod terminal;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ArgMatches;
use rootward_engine::inference::Rows;
use rootward_engine::store::{self, Destination, Resumed, Stored, Verdict};
use rootward_engine::{Error, Outcome, Result, Verb};
use terminal::Terminal;

/// Why a result has not converged, if it has not.
type Shortfall = Option<String>;

/// Runs the command line with this process's arguments.
pub fn main() -> ExitCode {
    main_with(&Vec::from_iter(std::env::args_os())).into()
}

/// The same with these `arguments`, of which the first names the program. Returns the exit status.
/// It takes over the process, so it can be called only once.
pub fn main_with(arguments: &[OsString]) -> u8 {
    // Once glibc has freed a block this large, it reuses smaller ones. Until then it maps each anew, and
    // in a short run the faults of those pages take a tenth of the time.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 24)));
    let matches = options::command().get_matches_from(arguments);
    let (name, matches) = matches.subcommand().expect("a verb is required");
    let words = Vec::from_iter(arguments.iter().skip(1).map(|word| word.to_string_lossy().into_owned()));
    match run(name, matches, &words) {
        Ok(None) => 0,
        Ok(Some(why)) => {
            terminal::say(why);
            3
        }
        Err(error) => terminal::report(error),
    }
}

fn run(name: &str, matches: &ArgMatches, arguments: &[String]) -> Result<Shortfall> {
    // This thread is one of them, so a run on one core starts none. 0 is one a core.
    let threads = matches.get_one::<u16>("threads").map_or(0, |&threads| threads.into());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
    pool.build_global().map_err(|error| Error::other(error, "Ask for fewer with --threads."))?;
    let mut terminal = Terminal::new(matches.get_flag("json"));
    let folder = || matches.get_one::<PathBuf>("folder").expect("it is required");
    let of_verdict = |terminal: &Terminal, verdict: &Verdict| {
        terminal.print(&verdict.summary, format_args!("{}\n", verdict.text))
    };
    match (name, options::verb(name)) {
        (_, Some(verb)) => carry_out(verb, matches, arguments, &mut terminal),
        ("replay", _) => of_verdict(&terminal, &store::replay(folder(), &terminal)?).map(|()| None),
        ("resume", _) => match store::resume(folder(), &terminal)? {
            Resumed::Already(verdict) => of_verdict(&terminal, &verdict).map(|()| verdict.ending.shortfall),
            Resumed::Now(stored) => show(stored, &terminal),
        },
        _ => {
            let (shell, mut script) =
                (*matches.get_one::<clap_complete::Shell>("shell").expect("it is required"), Vec::new());
            clap_complete::generate(shell, &mut options::command(), "rootward", &mut script);
            terminal::print_with(|out| out.write_all(&script)).map(|()| None)
        }
    }
}

fn carry_out(
    verb: Verb,
    matches: &ArgMatches,
    arguments: &[String],
    terminal: &mut Terminal,
) -> Result<Shortfall> {
    let (spec, data) = options::read(matches)?;
    let path = |name| matches.try_get_one::<PathBuf>(name).ok().flatten().map(PathBuf::as_path);
    let flag = |name| matches.try_get_one(name).ok().flatten() == Some(&true);
    let (force, report, spared) = (flag("force"), !flag("no_report"), path("save_job"));
    let destination = path("out").map(|path| Destination { path, force, report, arguments, spared });
    if matches!(verb, Verb::Sample | Verb::Filter) {
        terminal.board = board::Request::read(matches)?;
    }
    match destination {
        Some(destination) if verb == Verb::Simulate => {
            let files = store::simulate(&spec, &data, destination, terminal)?;
            terminal.print(&files, &files).map(|()| None)
        }
        Some(destination) => show(store::run(verb, &spec, &data, destination, terminal)?, terminal),
        None if verb == Verb::Filter && !terminal.json => {
            let print = &mut |rows: &Rows<'_>| terminal::print_while_read(|out| rows.write_csv(out));
            let result = rootward_engine::filter(&spec, &data, terminal, print)?;
            terminal::say(result.to_string().trim_end());
            Ok(result.ending.shortfall)
        }
        None if spec.joint_draws > 0 && !terminal.json => {
            Err(Error::input("joint draws do not fit in the table", "Add --out DIR or --json."))
        }
        None => show(
            Stored { outcome: rootward_engine::run(verb, &spec, &data, terminal)?, written: Ok(()) },
            terminal,
        ),
    }
}

/// A result is printed even if it could not be stored, so that neither can lose the other.
fn show(Stored { outcome, written }: Stored, terminal: &Terminal) -> Result<Shortfall> {
    if let (Outcome::Loglik(loglik), false) = (&outcome, terminal.json) {
        loglik.remarks().into_iter().for_each(terminal::say);
    }
    let printed = terminal::print_with(|out| match terminal.json {
        true => outcome.write_json(out),
        false => write!(out, "{outcome}"),
    });
    written.and(printed).map(|()| outcome.shortfall().map(String::from))
}
