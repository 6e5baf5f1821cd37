//! Whether the model fits: a regression's residuals, and the checks of the contrasts.

use maud::{Markup, html};
use rootward_core::math::{Real, normal_quantile};

use super::plot::{GREY, INK, Plot, Point, colour};
use super::{Gallery, Page, Plots, sentence_if, stem, thinned};
use crate::families::gaussian::{Contrast, Deviation, Nodes, Painting};
use crate::inference::adequacy::{
    self, Adequacy, Check, FEWEST_CONTRASTS, MOST_CONTRASTS, REPLICATES, STATISTICS,
};
use crate::text::{Tabulated, printable, significant};

const MOST_COLUMNS: usize = 4;
const MOST_DOTS: usize = 800;
/// The dots at each end of a QQ plot that are all drawn.
const TAIL: usize = 50;
const FRAME: Point = [390.0, 260.0];
/// Of six checks of a sound model, some falls below this about once in twenty times.
const RARE: f64 = 0.01;

/// What each of the [`STATISTICS`] suggests when it fails.
const MEANINGS: [&str; 6] = [
    "the overall rate is off",
    "the rate varies, or there are outliers",
    "branch lengths are off, or the values have errors",
    "the rate depends on the state, as when a trait needs its logarithm",
    "the rate changes with time",
    "the changes are not normal, as with jumps",
];

pub(super) fn residuals(page: &Page<'_>) -> Vec<Gallery> {
    let Some((problem, observed)) = page.problem.downcast().zip(page.problem.observed()) else {
        return Vec::new();
    };
    let points = page.points.chunks(page.problem.parameters().count());
    if observed.predictors.is_empty() || points.len() == 0 || page.spec.prior_only {
        return Vec::new();
    }
    let mean = |index: usize| points.clone().map(|point| point[index]).sum::<f64>() / points.len() as f64;
    let values = Vec::from_iter((0..page.problem.parameters().count()).map(mean));
    let (nodes, values) = match painted(page) {
        [] => (Nodes::new(problem), &values),
        [.., (values, painting)] => (Nodes::new(problem).with_painting(painting), values),
    };
    let all = nodes.deviations(values, 0..observed.columns.len().min(MOST_COLUMNS));
    let of_column = |(column, own): (usize, &Vec<Deviation>)| {
        let (name, point) = (&observed.columns[column], |own: Deviation| {
            [observed.values[column][own.row] - own.raw, own.raw]
        });
        let dots = Vec::from_iter(thinned(own.len(), MOST_DOTS).map(|place| point(own[place])));
        let standardised = own.iter().map(|own| own.standardised);
        [
            (
                stem("residuals", column, name),
                scatter(&format!("Residuals of {name}"), ["fitted value", "residual"], dots, 0.0),
            ),
            (stem("qq", column, name), quantiles(&format!("Standardised residuals of {name}"), standardised)),
        ]
    };
    let caption = "A residual is a value less its fitted mean, so relatives have like ones. A standardised residual is \
                   a value's distance from what those before it in the tree predict. If the model holds, these are \
                   independent and normal, and about 95% lie in the band.";
    let plots = all.iter().enumerate().flat_map(of_column).collect();
    vec![Gallery { heading: "Residuals", caption: caption.into(), plots }]
}

/// Some draws of the places of change, if those were sampled.
fn painted<'a>(page: &Page<'a>) -> &'a [(Vec<f64>, Painting)] {
    page.inference.map_or(&[], |own| &own.painted)
}

/// With a line at this `level`.
fn scatter(title: &str, labels: [&str; 2], dots: Vec<Point>, level: f64) -> Markup {
    let spanned = Vec::from_iter(dots.iter().copied().chain([[f64::NAN, level]]));
    let mut plot = Plot::around(title, labels, &spanned, FRAME);
    plot.lines([[[f64::MIN, level], [f64::MAX, level]]], GREY, 1.0, 1.0);
    plot.dots(dots, &colour(0, 1), 4.5, 0.75);
    plot.svg()
}

/// A QQ plot against the standard normal law, with a pointwise 95% band.
fn quantiles(title: &str, values: impl Iterator<Item = f64>) -> Markup {
    let mut values = Vec::from_iter(values.filter(|value| value.is_finite()));
    values.sort_unstable_by(f64::total_cmp);
    let count = values.len();
    let tails = (0..count.min(TAIL)).flat_map(|rank| [rank, count - 1 - rank]);
    let ranks = std::collections::BTreeSet::from_iter(thinned(count, MOST_DOTS).chain(tails));
    let at = |&rank: &usize| {
        let share = (rank as f64 + 0.5) / count as f64;
        let expected = normal_quantile(share);
        let density = Real::exp(-expected * expected / 2.0) / std::f64::consts::TAU.sqrt();
        let reach = normal_quantile(0.975) * (share * (1.0 - share) / count as f64).sqrt() / density;
        [values[rank], expected - reach, expected + reach].map(|height| [expected, height])
    };
    let all = Vec::from_iter(ranks.iter().map(at));
    let mut plot = Plot::around(title, ["normal quantile", "observed"], &all.concat(), FRAME);
    plot.area(all.iter().map(|own| own[1]).chain(all.iter().rev().map(|own| own[2])), GREY, 0.3);
    plot.lines([all.first().into_iter().chain(all.last()).map(|own| [own[0][0]; 2])], INK, 1.0, 1.0);
    plot.dots(all.iter().map(|own| own[0]), &colour(0, 1), 4.5, 0.75);
    plot.svg()
}

/// The words and the table of the checks, and their plots.
pub(super) fn contrasts(page: &Page<'_>) -> (Markup, Plots) {
    let without = |why: &str| (html! { p { (why) } }, Vec::new());
    if page.spec.prior_only {
        return without("The priors alone were sampled, so nothing was checked against the data.");
    }
    let Some(all) = adequacy::check(page.problem, page.points, painted(page), page.spec.seed) else {
        return without(
            "This model has no standardised contrasts to check: only normal data on a linear process have them.",
        );
    };
    if all.is_empty() {
        return without(&format!(
            "The data give fewer than {FEWEST_CONTRASTS} contrasts, which are too few to check."
        ));
    }
    let names = page.problem.columns();
    let whose =
        |own: &Adequacy| if names.len() > 1 { format!("{}: ", names[own.column]) } else { String::new() };
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for own in &all {
        for ((check, (name, what)), meaning) in own.checks.iter().zip(STATISTICS).zip(MEANINGS) {
            let Some(Check { observed, expected: [lower, upper], p }) = *check else { continue };
            let numbers = [observed, lower, upper].map(|own| significant(own, 3));
            rows.push(
                [format!("{}{what} ({name})", whose(own))]
                    .into_iter()
                    .chain(numbers)
                    .chain([format!("{p:.3}")])
                    .collect(),
            );
            failures.extend((p < RARE).then(|| format!("{}{name} suggests that {meaning}.", whose(own))));
        }
    }
    let header = &["statistic of the contrasts", "data", "model, 2.5%", "model, 97.5%", "p"];
    let most = all.iter().map(|own| own.count).max().unwrap_or(0);
    let markup = html! {
        @if failures.is_empty() {
            p.verdict.good { "No check finds a misfit: every p is at least " (RARE) "." }
        } @else {
            p.verdict.bad { strong { "The model misses something in the data. " } (printable(&failures.join(" "))) }
        }
        p {
            "A contrast is the difference between what two branches of a node say of it, in the model's standard deviations. "
            "Those of the data are set beside " (REPLICATES) " sets that the model predicts, "
            @if page.inference.is_some() { "at draws of the posterior" } @else { "at the parameters above" }
            ", by the statistics of Pennell and others (2015). A rate that is estimated makes the mean square about 1."
            (sentence_if(most > MOST_CONTRASTS, format_args!("{MOST_CONTRASTS} of the {most} contrasts were checked, evenly spaced.")))
            (sentence_if(all.len() < names.len(), format_args!("These are {} of the {} traits.", all.len(), names.len())))
        }
        (page.table(&Tabulated { header, rows }))
    };
    let plots = |Adequacy { column, contrasts, .. }: &Adequacy| {
        let (name, start) = (&names[*column], page.problem.observed().map_or(0.0, |own| own.start));
        let point = |own: Contrast| [start + own.depth, own.standardised.abs()];
        let dots = thinned(contrasts.len(), MOST_DOTS).map(|place| point(contrasts[place])).collect();
        let labels = [
            if page.problem.observed().is_some_and(|own| own.is_series) {
                "time"
            } else {
                "depth of the node"
            },
            "size",
        ];
        let expected = std::f64::consts::FRAC_2_PI.sqrt();
        let standardised = contrasts.iter().map(|own| own.standardised);
        [
            (
                stem("contrasts", *column, name),
                quantiles(&format!("Standardised contrasts of {name}"), standardised),
            ),
            (
                stem("contrast-sizes", *column, name),
                scatter(&format!("Sizes of the contrasts of {name}"), labels, dots, expected),
            ),
        ]
    };
    (markup, all.iter().take(MOST_COLUMNS).flat_map(plots).collect())
}
