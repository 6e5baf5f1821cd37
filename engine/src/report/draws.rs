//! Plots of the parameters' draws.

use maud::{Markup, html};

use super::axis::Axis;
use super::names::Names;
use super::plot::{INK, LETTER, Plot, colour, document};
use super::{Gallery, Mark, Page, stem, thinned};
use crate::inference::analysis::Trace;

const MOST_TRACES: usize = 30;
const MOST_PAIRED: usize = 5;
/// The most points: of a chain in a trace, and of all chains in a pair plot.
const MOST_POINTS: (usize, usize) = (300, 500);
const MOST_CHAINS: usize = 8;
const BINS: usize = 50;
const FRAME: [f64; 2] = [390.0, 130.0];
const BARS: &str = "#a9c4de";
const FITTED: &str = "#d9730d";
const TRUE: &str = "#1a7f37";

pub(super) fn galleries(page: &Page<'_>) -> Vec<Gallery> {
    let Some(inference) = page.inference else { return Vec::new() };
    let mut traces: Vec<_> = inference.traces().enumerate().collect();
    let mut caption =
        "Chains that have converged overlap, and do not drift. The bars are the posterior.".to_owned();
    let all = traces.len();
    if all > MOST_TRACES {
        caption += &format!(
            " These are the {MOST_TRACES} of {all} quantities with the least effective sample size."
        );
        traces.sort_by(|(_, one), (_, other)| one.summary.ess_bulk.total_cmp(&other.summary.ess_bulk));
        traces.truncate(MOST_TRACES);
    }
    traces.extend(inference.log_likelihood.iter().map(|own| (all, own)));
    if page.problem.is_guided() && inference.log_likelihood.is_some() {
        caption += " Here loglik is that of the auxiliary process plus the log weight of the drawn path.";
    }
    let plots = traces.into_iter().flat_map(|(place, own)| {
        let name = &page.names.shown_within(&own.name, Plot::title_room(FRAME[0]));
        let marginal = histogram(name, own, page.marks.get(&own.name).copied(), page.truth(&own.name));
        [(stem("trace", place, &own.name), trace(name, own)), (stem("histogram", place, &own.name), marginal)]
    });
    let paired = &inference.parameters[..inference.parameters.len().min(MOST_PAIRED)];
    let is_cut = paired.len() < inference.parameters.len();
    let which = if is_cut { format!("the first {MOST_PAIRED}") } else { "the".into() };
    vec![
        Gallery { heading: "Traces and marginals", caption, plots: plots.collect() },
        Gallery {
            heading: "Pairs",
            caption: format!(
                "Draws of {which} parameters, two at a time. A ridge means that the data tell only a combination of the two."
            ),
            plots: (paired.len() > 1)
                .then(|| ("pairs".into(), pairs(paired, &page.names)))
                .into_iter()
                .collect(),
        },
    ]
}

/// One that spans `values`, and is logarithmic if the bulk of the trace needs that.
fn axis(label: &str, trace: &Trace, values: impl IntoIterator<Item = f64>) -> Axis {
    let is_positive = trace.chains.iter().flatten().all(|&draw| draw > 0.0);
    match is_positive && Axis::needs_logarithms(trace.summary.lower, trace.summary.upper) {
        true => Axis::logarithmic(label, values),
        false => Axis::linear(label, values),
    }
}

fn trace(name: &str, trace: &Trace) -> Markup {
    let length = trace.chains[0].len();
    let line = |chain: &Vec<f64>| {
        thinned(length, MOST_POINTS.0).map(|draw| [draw as f64 + 1.0, chain[draw]]).collect()
    };
    let chains: Vec<Vec<_>> = trace.chains.iter().take(MOST_CHAINS).map(line).collect();
    let y = axis("", trace, chains.iter().flatten().map(|point| point[1]));
    let mut plot = Plot::new(name, Axis::linear("draw", [1.0, length as f64]), Some(y), FRAME);
    for (place, chain) in chains.into_iter().enumerate() {
        plot.lines([chain], &colour(place, MOST_CHAINS), 0.7, 0.75);
        plot.key(&colour(place, MOST_CHAINS), &format!("chain {}", place + 1));
    }
    plot.svg()
}

fn histogram(name: &str, trace: &Trace, mark: Option<Mark>, truth: Option<f64>) -> Markup {
    let mut draws = trace.chains.concat();
    let cut = draws.len() / 400;
    let [low, high] =
        [cut, draws.len() - 1 - cut].map(|rank| *draws.select_nth_unstable_by(rank, f64::total_cmp).1);
    // A mark that is far away would squeeze the bars into nothing, and so is drawn on the edge.
    let bulk = axis("", trace, [low, high]);
    let marked =
        mark.iter().flat_map(|mark| mark.interval.into_iter().flatten().chain([mark.estimate])).chain(truth);
    let near = marked.filter(|&value| (-1.0..2.0).contains(&bulk.share(value)));
    let mut plot = Plot::new(name, axis("value", trace, near.chain([low, high])), None, FRAME);

    let mut counts = [0.0; BINS];
    let shares = draws.iter().map(|&draw| plot.x().share(draw)).filter(|share| (0.0..1.0).contains(share));
    shares.for_each(|share| counts[(share * BINS as f64) as usize] += 1.0);
    let most = counts.into_iter().fold(1.0, f64::max);
    plot.bars(&counts.map(|count| 0.82 * count / most), BARS);

    let mut overlay = |text: &str, colour: &str, value: f64, interval: Option<[f64; 2]>, height: f64| {
        plot.lines([[[value, 0.0], [value, height]]], colour, 1.5, 1.0);
        plot.lines(interval.map(|ends| ends.map(|end| [end, height])), colour, 2.5, 1.0);
        let is_beyond = !(0.0..=1.0).contains(&plot.x().share(value));
        plot.key(colour, &format!("{text}{}", if is_beyond { " (off scale)" } else { "" }));
    };
    let summary = &trace.summary;
    overlay("median, 95%", INK, summary.median, Some([summary.lower, summary.upper]), 0.87);
    mark.into_iter()
        .for_each(|mark| overlay("estimate, profile", FITTED, mark.estimate, mark.interval, 0.95));
    truth.into_iter().for_each(|truth| overlay("true value", TRUE, truth, None, 1.0));
    plot.svg()
}

/// The lower triangle of all pairs.
fn pairs(traces: &[Trace], names: &Names<'_>) -> Markup {
    let shown = |trace: &Trace| {
        let (length, all) = (trace.chains[0].len(), trace.chains.len() * trace.chains[0].len());
        thinned(all, MOST_POINTS.1).map(|draw| trace.chains[draw / length][draw % length]).collect()
    };
    let draws: Vec<Vec<f64>> = traces.iter().map(shown).collect();
    let side = (940.0 / (traces.len() - 1) as f64 - 90.0).min(260.0).floor();
    let panel = |(row, column): (usize, usize)| {
        let [x, y] = [column, row].map(|own| {
            axis(
                &names.shown_within(&traces[own].name, (side / LETTER) as usize),
                &traces[own],
                draws[own].iter().copied(),
            )
        });
        let mut plot = Plot::new("", x, Some(y), [side; 2]);
        plot.dots(draws[column].iter().zip(&draws[row]).map(|(&x, &y)| [x, y]), &colour(0, 1), 2.6, 0.7);
        (plot, [column as f64, row as f64 - 1.0])
    };
    let panels: Vec<_> =
        (1..traces.len()).flat_map(|row| (0..row).map(move |column| (row, column))).map(panel).collect();
    let [width, height] = panels[0].0.size();
    let content =
        html! { @for (plot, [column, row]) in &panels { (plot.group([column * width, row * height])) } };
    document("Pairs of parameters", [width, height].map(|own| own * (traces.len() - 1) as f64), &content)
}
