//! The verbs and their options: each field of the engine's specification, and where things are.

use std::path::PathBuf;

use clap::builder::PossibleValue;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use rootward_engine::spec::{FIELDS, Field};
use rootward_engine::{Data, Input, Result, Spec, Verb, models};

use crate::board;

const ANOLE: &str = "--tree tree.nwk --traits traits.csv";

/// Each with what it does, and the rest of an example.
const VERBS: [(Verb, &str, &str); 8] = [
    (Verb::Inspect, "Show what was read from the files", ""),
    (
        Verb::Simulate,
        "Draw data from a model: traits on a tree, a series, or tracks",
        "--tips 100 --columns x,y --fix sigma2=0.5",
    ),
    (
        Verb::Loglik,
        "Compute the log-likelihood at given parameter values",
        " --columns SVL --fix sigma2=0.02 --fix root=4",
    ),
    (
        Verb::Fit,
        "Find the maximum of the likelihood, with 95% profile intervals",
        " --columns SVL --model ou",
    ),
    (Verb::Sample, "Sample the posterior of the parameters", " --columns SVL"),
    (Verb::States, "Estimate the hidden state of every node, or of every frame of a track", " --columns SVL"),
    (Verb::Compare, "Compare models by AIC, AICc and evidence", " --columns SVL --model bm,ou,eb"),
    (
        Verb::Filter,
        "Follow the posterior of the parameters and the state as the readings of a series arrive",
        "--series readings.csv --time time",
    ),
];

const FILES: [(&str, &str); 5] = [
    ("tree", "A tree with branch lengths, in Newick or NEXUS"),
    (
        "traits",
        "A table, workbook or NEXUS matrix whose rows name tips, or labelled inner nodes. By default the matrix in the tree's file",
    ),
    ("series", "A table with one row for each time, in place of a tree and traits. `-` is standard input"),
    (
        "tracks",
        "Particle tracks: a table of spots, or TrackMate's XML. Each further file is another condition",
    ),
    ("at", "A table with parameter names in its header and one point a row"),
];

pub(crate) fn verb(name: &str) -> Option<Verb> {
    VERBS.iter().map(|&(verb, ..)| verb).find(|verb| verb.to_string() == name)
}

pub(crate) fn command() -> Command {
    let stored = |name: &'static str, about| {
        let folder = Arg::new("folder").value_name("DIR").required(true).value_parser(value_parser!(PathBuf));
        let example = format!("Example:\n  rootward {name} run");
        Command::new(name).about(about).arg(folder.help("The folder that --out made")).after_help(example)
    };
    let shell =
        Arg::new("shell").required(true).value_parser(value_parser!(clap_complete::Shell)).help("The shell");
    let completions = "Print the script that completes rootward's options in a shell";
    let threads =
        option("threads", "N", "Use this many threads; results do not depend on it. By default one a core");
    Command::new("rootward")
        .about("Bayesian inference for stochastic processes on trees and along tracks")
        .version(env!("CARGO_PKG_VERSION"))
        .max_term_width(110)
        .after_help("Exit status: 0 done, 2 bad input, 3 finished without converging, 1 anything else.")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .arg(option("json", "", "Print the result as JSON").global(true))
        .arg(threads.global(true).value_parser(value_parser!(u16).range(1..=1024)))
        .subcommands(VERBS.map(of_verb))
        .subcommand(stored("resume", "Finish a stored run that was cut off"))
        .subcommand(stored("replay", "Run a stored run again, and verify its files and its digest"))
        .subcommand(Command::new("completions").about(completions).arg(shell))
}

/// A switch, if it has no `value`.
pub(crate) fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    let arg = Arg::new(name).long(name.replace('_', "-")).help(help.trim());
    match value {
        "" => arg.action(ArgAction::SetTrue),
        "FILE" | "DIR" | "PATH" => arg.value_name(value).value_parser(value_parser!(PathBuf)),
        _ => arg.value_name(value),
    }
}

fn of_verb((verb, about, example): (Verb, &'static str, &'static str)) -> Command {
    let data = if matches!(verb, Verb::Simulate | Verb::Filter) { "" } else { ANOLE };
    let command = Command::new(verb.to_string()).about(about);
    // Declaring the options of every verb would take as long as a small fit does.
    command.after_help(format!("Example:\n  rootward {verb} {data}{example}")).defer(with_options)
}

fn with_options(command: Command) -> Command {
    let verb = verb(command.get_name()).expect("it is named after one");
    let takes = |&(name, _): &(&str, &str)| {
        (name != "at" || verb == Verb::Loglik) && (name != "tracks" || verb != Verb::Simulate)
    };
    let file = |(name, help)| {
        match option(name, "FILE", help).help_heading("Data") {
            arg if name == "tracks" => arg.num_args(1..).action(ArgAction::Append),
            arg => arg,
        }
        .hide(verb == Verb::Filter && name != "series")
    };
    // The other fields are known but hidden, so that the engine can say which verb takes them.
    let fields = FIELDS.iter().map(|field| of_field(field).hide(!field.verbs.contains(&verb)));
    let command =
        command.args(FILES.into_iter().filter(takes).map(file)).args(fields).next_help_heading("Output");
    let out = option("out", "DIR", "Store the results in this folder");
    let force = option("force", "", "Replace results that are already there");
    let no_report = option("no_report", "", "Leave out the report and its plots").requires("out");
    match verb {
        Verb::Inspect | Verb::Loglik => command,
        Verb::Simulate => command.args([out.default_value("simulated"), force]),
        Verb::Sample => {
            command.args([out, force, no_report]).next_help_heading("Microcontroller").args(board::options())
        }
        Verb::Filter => command.next_help_heading("Microcontroller").args(board::options()),
        _ => command.args([out, force, no_report]),
    }
}

fn of_field(field: &'static Field) -> Arg {
    let arg = option(field.name, field.value, field.help).help_heading(field.group);
    let listed = |arg: Arg, values: Vec<PossibleValue>| {
        arg.value_parser(values).value_delimiter(',').value_name(field.name.to_uppercase())
    };
    let models = models().map(|model| PossibleValue::new(model.name).help(model.description));
    match (field.name, field.value.trim_end_matches(",..")) {
        (_, "") => return arg,
        ("model", _) => listed(arg, models.collect()).alias("models"),
        (_, names) if names.contains('|') => listed(arg, names.split('|').map(PossibleValue::new).collect()),
        (_, value) => arg.allow_negative_numbers(true).allow_hyphen_values(["EXPR", "CODE"].contains(&value)),
    }
    .action(ArgAction::Append)
}

/// What the options of a verb say to the engine.
pub(crate) fn read(matches: &ArgMatches) -> Result<(Spec, Data)> {
    let (mut spec, mut data) = (Spec::default(), Data::default());
    for field in FIELDS {
        match field.value {
            "" if matches.get_flag(field.name) => field.set(&mut spec, &[])?,
            "" => {}
            _ => matches
                .get_many(field.name)
                .map_or(Ok(()), |texts| field.set(&mut spec, &Vec::from_iter(texts.map(String::as_str))))?,
        }
    }
    for (name, _) in FILES {
        let input = |path: &PathBuf| match path.to_str() {
            Some("-") if name == "series" => Input::stream("standard input", std::io::stdin()),
            _ => path.into(),
        };
        let paths = matches.try_get_many::<PathBuf>(name).ok().flatten();
        paths.into_iter().flatten().for_each(|path| data.add(name, input(path)));
    }
    Ok((spec, data))
}
