//! The report of a stored run: one page that needs nothing else, and each of its plots as a file.
//!
//! All markup comes from `maud`, which escapes whatever it is given.

mod axis;
mod checks;
mod colour_bar;
mod data;
mod draws;
mod jumps;
mod line;
mod names;
mod on_tree;
mod plot;
mod predicted;
mod regimes;
mod regression;
mod tracks;
mod tree;
mod words;

use std::io::Write;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use names::Names;

use crate::context::Context;
use crate::error::Result;
use crate::families::tracks::Findings;
use crate::families::{Problem, in_precision};
use crate::inference::analysis::{HiddenStates, Inference, spaced};
use crate::inference::{Ending, Estimate, Fit, Outcome, Sample, States};
use crate::record::Record;
use crate::spec::Spec;
use crate::text::{Named, Tabulated, command_line, printable};
use crate::write::Folder;

pub(crate) const PAGE: &str = "report.html";
pub(crate) const PLOTS: &str = "plots";
/// With more parameters, profiling them for the report would take longer than sampling has.
const MOST_PROFILED: usize = 24;

/// A maximum of the likelihood, with its profile interval.
#[derive(Clone, Copy, Debug)]
struct Mark {
    estimate: f64,
    interval: Option<[f64; 2]>,
}

/// All that a report shows. What a run does not have is left out.
struct Page<'a> {
    problem: &'a dyn Problem,
    spec: &'a Spec,
    record: &'a Record,
    ending: &'a Ending,
    heading: String,
    /// What it took to get the result.
    effort: String,
    tables: Vec<(&'static str, Tabulated)>,
    /// Sentences that follow them.
    remarks: Vec<String>,
    names: Names<'a>,
    marks: Named<Mark>,
    /// If the run is a fit.
    fit: Option<&'a Fit>,
    inference: Option<&'a Inference>,
    hidden: Option<&'a HiddenStates>,
    /// The core's values at some likely points, end to end.
    points: &'a [f64],
    findings: Option<&'a Findings>,
}

/// Each with the stem of its file's name.
type Plots = Vec<(String, Markup)>;

/// Plots that belong together.
struct Gallery {
    heading: &'static str,
    caption: String,
    plots: Plots,
}

/// Writes the report of `outcome`, if that is of a kind that has one.
pub(crate) fn write(
    folder: &Folder,
    record: &Record,
    outcome: &Outcome,
    context: &Context<'_>,
) -> Result<()> {
    let (problem, hidden) = match outcome {
        Outcome::Fit(fit) => (&*fit.problem, None),
        Outcome::Sample(Sample { analysis, .. }) | Outcome::States(States { analysis, .. }) => {
            (&*analysis.problem, analysis.hidden.as_ref())
        }
        _ => return Ok(()),
    };
    let (ending, sample) = (outcome.ending().expect("it is of a verb that is stored"), outcome.posterior());
    let inference = sample.map(Sample::inference);
    let given = problem.parameters().points::<f64>(None, "").unwrap_or_default();
    let mut page = Page {
        problem,
        spec: context,
        record,
        ending,
        heading: sample.map_or(format!("States of {}", problem.title()), |sample| sample.heading.clone()),
        effort: sample.map_or("exact, with nothing to estimate".into(), Sample::effort),
        tables: Vec::from_iter(sample.map(|sample| ("Posterior", sample.table()))),
        remarks: Vec::new(),
        names: Names::new(problem),
        marks: Named(Vec::new()),
        fit: None,
        inference,
        hidden,
        points: inference.map_or(&given, |own| &own.points),
        findings: inference.and_then(|own| own.findings.as_ref()),
    };
    let pictured;
    if let Outcome::Fit(fit) = outcome {
        // Data that a model matches exactly leave no states to smooth.
        pictured =
            in_precision!(context, HiddenStates::pictured(problem, &fit.values, fit.steps)).ok().flatten();
        (page.heading, page.hidden, page.points, page.findings) =
            (fit.heading.clone(), pictured.as_ref(), &fit.values, fit.findings.as_ref());
        page.effort = format!("log-likelihood {:.4}, AIC {:.4}, AICc {:.4}", fit.loglik, fit.aic, fit.aicc);
        page.add(fit);
        page.tables.extend(fit.further_tables());
        page.remarks.extend(fit.explained.shares(&fit.columns).iter().map(|own| format!("R² is {own}.")));
        page.remarks.extend(fit.signal.map(|own| format!("{own}.")));
        page.fit = Some(fit);
    }
    let smoothed;
    if let (Some(Sample { prior_only: false, .. }), None) = (sample, hidden) {
        smoothed = in_precision!(context, HiddenStates::pictured(problem, page.points, None))?;
        page.hidden = smoothed.as_ref();
    }
    if let Some(Sample { parameters, analysis, trees: 1, prior_only: false, .. }) = sample
        && (1..=MOST_PROFILED).contains(&parameters.0.len())
        && !problem.is_guided()
    {
        // A posterior can be sound where the likelihood has no maximum.
        let fit = Fit::of(analysis.problem.clone(), context).ok();
        context.check_cancelled()?;
        fit.iter().filter(|fit| fit.ending.shortfall.is_none()).for_each(|fit| page.add(fit));
    }
    page.write(folder)
}

impl Page<'_> {
    fn add(&mut self, fit: &Fit) {
        let heading = if fit.reml { "Restricted maximum likelihood" } else { "Maximum likelihood" };
        self.tables.push((heading, fit.table()));
        let mark = |own: &Estimate| Mark {
            estimate: own.estimate,
            interval: own.interval.as_ref().map(|ends| [ends.lower, ends.upper]),
        };
        self.marks = fit.estimates().map(|(name, own)| (name, mark(own))).collect();
    }

    fn write(&self, folder: &Folder) -> Result<()> {
        let kinds = [
            regression::galleries,
            checks::residuals,
            predicted::galleries,
            data::galleries,
            tracks::galleries,
        ];
        let figures: Vec<Gallery> = kinds.into_iter().flat_map(|of_page| of_page(self)).collect();
        let ((checks, checked), draws) = (checks::contrasts(self), draws::galleries(self));
        for (stem, plot) in figures.iter().chain(&draws).flat_map(|gallery| &gallery.plots).chain(&checked) {
            folder.write(&format!("{PLOTS}/{stem}.svg"), |out| writeln!(out, "{}", plot.0))?;
        }
        let sections = html! {
            (show(&figures))
            h2 { "Does the model fit?" }
            (checks)
            div.plots { @for (_, plot) in &checked { (plot) } }
            (words::model(self))
            (show(&draws))
        };
        folder.write(PAGE, |out| writeln!(out, "{}", self.markup(&sections).0))
    }

    /// The value that the data were simulated with, if they are modelled as they were simulated.
    fn truth(&self, name: &str) -> Option<f64> {
        let simulation = self.record.simulation.as_ref()?;
        let is_logged = self.problem.observed().is_some_and(|observed| !observed.logarithms.is_empty());
        let is_comparable = simulation.columns == self.problem.columns() && !is_logged;
        simulation.parameters.get(name).copied().filter(|_| is_comparable)
    }

    fn markup(&self, sections: &Markup) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (self.heading) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.heading) }
                    (self.verdict())
                    @for (heading, table) in self.tables.iter().filter(|(_, table)| !table.rows.is_empty()) {
                        h2 { (heading) }
                        (self.table(table))
                    }
                    @if !self.remarks.is_empty() { p { (printable(&self.remarks.join(" "))) } }
                    (sections)
                    (self.provenance())
                }
            }
        }
    }

    fn verdict(&self) -> Markup {
        html! {
            @match &self.ending.shortfall {
                None => p.verdict.good { strong { "Converged" } ": " (self.effort) "." },
                Some(why) => p.verdict.bad { strong { "Do not rely on these results. " } (why) " (" (self.effort) ")" },
            }
            @for caution in self.inference.iter().flat_map(|own| own.cautions(self.hidden.is_some())) { p.verdict.bad { (printable(&caution)) } }
            @for (verdict, is_bad) in self.findings.iter().flat_map(|own| own.verdicts()) {
                p.verdict.bad[is_bad] { "The tracks " (verdict) "." }
            }
        }
    }

    fn table(&self, Tabulated { header, rows }: &Tabulated) -> Markup {
        let has_truth = rows.iter().any(|row| self.truth(&row[0]).is_some());
        html! {
            div.scroll { table {
                thead { tr { @for name in *header { th { (name) } } @if has_truth { th { "true" } } } }
                tbody { @for row in rows { tr {
                    td { (printable(&self.names.shown(&row[0]))) }
                    @for cell in &row[1..] { td { (printable(cell)) } }
                    @if has_truth { td { @if let Some(truth) = self.truth(&row[0]) { (truth) } } }
                } } }
            } }
        }
    }

    fn provenance(&self) -> Markup {
        let Record { version, arguments, inputs, spec, .. } = self.record;
        html! {
            h2 { "The run" }
            @if !arguments.is_empty() { pre { (printable(&command_line(["rootward"].into_iter().chain(arguments.iter().map(String::as_str))))) } }
            ul {
                li { "Rootward " (version) @if self.inference.is_some() { ", seed " (spec.seed) } ", digest " code { (self.ending.digest) } }
                @for input in inputs { li { (printable(&input.name)) ", SHA-256 " code { (input.sha256) } } }
            }
            p { code { "rootward replay" } " runs this folder again and verifies it. Each plot is also a file in " code { (PLOTS) } "." }
        }
    }
}

fn show(galleries: &[Gallery]) -> Markup {
    html! {
        @for Gallery { heading, caption, plots } in galleries.iter().filter(|own| !own.plots.is_empty()) {
            h2 { (heading) }
            p { (caption) }
            div.plots { @for (_, plot) in plots { (plot) } }
        }
    }
}

/// The indices of at `most` so many things among `all`, evenly spaced.
fn thinned(all: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    spaced(all, all.min(most))
}

/// A further sentence of a caption, or nothing.
fn sentence_if(applies: bool, sentence: impl std::fmt::Display) -> String {
    if applies { format!(" {sentence}") } else { String::new() }
}

/// The stem of a file's name for the plot of a `kind` that has this `place` and is about `name`.
fn stem(kind: &str, place: usize, name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{kind}-{}-{}", place + 1, words.collect::<Vec<_>>().join("_")).chars().take(60).collect()
}
