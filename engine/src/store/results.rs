//! The files of a run's results: its summary, the draws as other programs read them, and the report.

use std::io::{self, Write};

use crate::context::Context;
use crate::error::Result;
use crate::inference::analysis::{Inference, Trace};
use crate::inference::{Cells, Each, EachTrack, Outcome, Spectrum, states};
use crate::record::Record;
use crate::report;
use crate::spec::Verb;
use crate::text::{Named, Streamed, distinct, printable};
use crate::write::{Folder, write_json, write_results};

pub(super) const SUMMARY: &str = "summary.json";
const FILES: [&str; 7] =
    ["draws.csv", "draws.json", "chains", "loglik.csv", SUMMARY, report::PAGE, report::PLOTS];

/// What `verb` may write into its folder.
pub(super) fn files(verb: Verb) -> Vec<&'static str> {
    [
        &FILES[..],
        if verb == Verb::States {
            &states::FILES
        } else {
            &[Each::FILE, EachTrack::FILE, Cells::FILE, Spectrum::FILE]
        },
    ]
    .concat()
}

pub(super) fn write(
    folder: &Folder,
    record: &Record,
    outcome: &Outcome,
    context: &Context<'_>,
) -> Result<()> {
    match outcome {
        Outcome::Each(each) => each.store(folder)?,
        Outcome::EachTrack(tracks) => tracks.store(folder)?,
        Outcome::Cells(cells) => cells.store(folder)?,
        Outcome::Spectrum(spectrum) => spectrum.store(folder)?,
        Outcome::States(states) => states.store(folder)?,
        Outcome::Fit(fit) => super::residuals::write(folder, fit)?,
        _ => {}
    }
    if let Some(sample) = outcome.posterior().filter(|sample| !sample.parameters.0.is_empty()) {
        write_draws(folder, sample.inference())?;
    }
    if record.has_report {
        report::write(folder, record, outcome, context)?;
    }
    folder.write(SUMMARY, |out| write_summary(outcome, out))
}

/// What is printed as JSON; but for `states`, what `sample` would print.
pub(super) fn write_summary(outcome: &Outcome, out: &mut impl Write) -> io::Result<()> {
    match outcome {
        Outcome::States(states) => write_json(out, &states.ending.stamp(&states.posterior)),
        _ => write_json(out, outcome),
    }
}

fn write_draws(folder: &Folder, inference: &Inference) -> Result<()> {
    let (traces, chains, length) =
        (&inference.parameters, inference.acceptance.len(), inference.draws as usize);
    // A formula's parameter may have the name of an index. It then has one other name in all three forms.
    let names = distinct(&["chain", "draw", "state"], traces.iter().map(|trace| &trace.name), &[]);
    let draw = |chain: usize, draw: usize| {
        Streamed(move || traces.iter().map(move |trace| trace.chains[chain][draw]))
    };
    let rows = (0..chains)
        .flat_map(|chain| (0..length).map(move |number| (chain + 1, number + 1, draw(chain, number))));
    folder.write(FILES[0], |out| write_results(out, &["chain", "draw"], &names, rows))?;

    if let Some(Trace { name, chains, .. }) = &inference.log_likelihood {
        let rows = (1..)
            .zip(chains)
            .flat_map(|(chain, all)| (1..).zip(all).map(move |(draw, &own)| (chain, draw, own)));
        folder.write(FILES[3], |out| {
            write_results(out, &["chain", "draw"], std::slice::from_ref(name), rows)
        })?;
    }

    let posterior: Named<_> = names.iter().zip(traces.iter().map(|trace| &trace.chains)).collect();
    let document = Named::from_iter([("posterior", posterior)]);
    folder.write(FILES[1], |out| Ok(serde_json::to_writer(out, &document)?))?;

    // Tracer knows no quoting, and R would take a quote for one.
    let header = distinct(&[], names.iter().map(|name| printable(name).replace('"', "'")), &[]).join("\t");
    for chain in 0..chains {
        folder.write(&format!("{}/chain-{}.log", FILES[2], chain + 1), |out| {
            writeln!(out, "state\t{header}")?;
            let mut writer = csv::WriterBuilder::new().has_headers(false).delimiter(b'\t').from_writer(out);
            (0..length).try_for_each(|number| writer.serialize((number, draw(chain, number))))?;
            writer.flush()
        })?;
    }
    Ok(())
}
