//! The figure of a regression: a trait against each predictor, with the fitted mean and its band.

use maud::Markup;
use rootward_core::math::Real;

use super::axis::Axis;
use super::line::Line;
use super::plot::{INK, LETTER, Plot, Point, colour, label};
use super::{Gallery, Page, sentence_if, stem, thinned};
use crate::families::observed::{Factor, Observed, Stratum};
use crate::spec::Family;

const MOST_COLUMNS: usize = 4;
const MOST_VARIABLES: usize = 6;
/// The levels of a category that gets a line for each, and of one that gets a plot.
const MOST_LEVELS: (usize, usize) = (8, 40);
const MOST_DOTS: usize = 1000;
const STEPS: usize = 40;
const FRAME: Point = [390.0, 300.0];

/// What one plot is of, as places among the predictors.
#[derive(Clone)]
enum Variable {
    Number(usize),
    /// The indicators of all levels but the reference.
    Category(Vec<usize>),
}

/// One level of a category: its name, its value of the indicator at each place, and its rows.
type Level<'a> = (&'a str, Vec<(usize, f64)>, Vec<usize>);

/// One trait, with its regression.
struct Figure<'a> {
    observed: &'a Observed,
    column: usize,
    family: Family,
    line: Line,
    /// Those that are drawn.
    rows: Vec<usize>,
    /// Each factor, with its mean.
    typical: Vec<(&'a Factor, f64)>,
}

pub(super) fn galleries(page: &Page<'_>) -> Vec<Gallery> {
    let Some(observed) = page.problem.observed().filter(|own| !own.makeups.is_empty()) else {
        return Vec::new();
    };
    let (variables, family) =
        (variables(observed), page.spec.family.first().copied().unwrap_or(Family::Gaussian));
    let groups = variables.iter().find_map(|own| match own {
        Variable::Category(places) if places.len() < MOST_LEVELS.0 => Some(&places[..]),
        _ => None,
    });
    let (mut plots, mut has_intercept, mut most_rows) = (Vec::new(), true, 0);
    for (column, name) in observed.columns.iter().enumerate().take(MOST_COLUMNS) {
        let rows =
            Vec::from_iter((0..observed.nodes.len()).filter(|&row| !observed.values[column][row].is_nan()));
        let Some(line) = Line::new(page, observed, column, &rows) else { continue };
        (has_intercept, most_rows) = (has_intercept && line.has_intercept, most_rows.max(rows.len()));
        let singles = observed.makeups.iter().zip(&observed.predictors);
        let typical = singles
            .filter(|(own, _)| own.factors.len() == 1 && own.stratum != Stratum::Within)
            .map(|(makeup, own)| {
                (&makeup.factors[0], rows.iter().map(|&row| own.values[row]).sum::<f64>() / rows.len() as f64)
            });
        let shown = thinned(rows.len(), MOST_DOTS).map(|place| rows[place]).collect();
        let figure = Figure { observed, column, family, line, typical: typical.collect(), rows: shown };
        for variable in variables.iter().take(MOST_VARIABLES) {
            let (place, plot) = match variable {
                &Variable::Number(place) => (place, figure.against(place, groups.unwrap_or_default())),
                Variable::Category(places) => (places[0], figure.by_level(places)),
            };
            let about = format!("{name} {}", figure.factor(place).column);
            plots.push((stem("regression", plots.len(), &about), plot));
        }
    }
    let is_adjusted = variables.len() > 1 && family == Family::Gaussian;
    let caption = format!(
        "The fitted mean, with its 95% band. Other predictors are held at their means.{}{}{}{}",
        sentence_if(
            is_adjusted,
            "Each dot is moved by the effect of those, to where it would lie at their means."
        ),
        sentence_if(family != Family::Gaussian, "The curve is that of a species whose own deviation is 0."),
        sentence_if(
            !has_intercept,
            "The model has no single intercept, so the line goes through the mean of the data, and the band is that of the slopes."
        ),
        sentence_if(most_rows > MOST_DOTS, format_args!("It shows {MOST_DOTS} of the {most_rows} values.")),
    );
    vec![Gallery { heading: "The regression", caption, plots }]
}

/// A category that varies within species is drawn as the shares of its levels.
fn variables(observed: &Observed) -> Vec<Variable> {
    let makeups = &observed.makeups;
    let singles = Vec::from_iter((0..makeups.len()).filter(|&place| makeups[place].factors.len() == 1));
    let of_column = |places: &[usize]| match places.iter().all(|&own| makeups[own].stratum == Stratum::Whole)
    {
        true if makeups[places[0]].factors[0].level.is_some() => {
            Vec::from_iter((places.len() < MOST_LEVELS.1).then(|| Variable::Category(places.into())))
        }
        _ => places.iter().copied().map(Variable::Number).collect(),
    };
    singles
        .chunk_by(|&one, &other| makeups[one].columns().eq(makeups[other].columns()))
        .flat_map(of_column)
        .collect()
}

impl Figure<'_> {
    fn factor(&self, place: usize) -> &Factor {
        &self.observed.makeups[place].factors[0]
    }

    /// All predictors, where the single ones at some places have the `given` values, and all others are typical.
    fn setting(&self, given: &[(usize, f64)]) -> Vec<f64> {
        let makeups = &self.observed.makeups;
        let find = |factor: &Factor, is_within: bool| {
            let is_meant = |place: usize| {
                self.factor(place) == factor && (makeups[place].stratum == Stratum::Within) == is_within
            };
            given.iter().find(|own| is_meant(own.0)).map(|own| own.1)
        };
        let value = |factor: &Factor| {
            find(factor, false)
                .or(self.typical.iter().find(|own| own.0 == factor).map(|own| own.1))
                .unwrap_or(0.0)
        };
        let of_predictor = |place: usize| {
            let factors = makeups[place].factors.iter();
            match makeups[place].stratum {
                Stratum::Within if factors.clone().all(|own| find(own, true).is_none()) => 0.0,
                Stratum::Within => factors.map(|own| find(own, true).unwrap_or_else(|| value(own))).product(),
                _ => factors.map(value).product(),
            }
        };
        (0..makeups.len()).map(of_predictor).collect()
    }

    /// The mean and its band there, on the scale of the data.
    fn band(&self, given: &[(usize, f64)]) -> [f64; 3] {
        self.line.band(&self.setting(given)).map(|sum| match self.family {
            Family::Bernoulli | Family::Binomial => 1.0 / (1.0 + Real::exp(-sum)),
            Family::Poisson | Family::NegativeBinomial => Real::exp(sum),
            _ => sum,
        })
    }

    /// The value in a `row`, moved to where all predictors but those at these `places` are typical.
    fn dot(&self, row: usize, places: impl Iterator<Item = usize>) -> f64 {
        let Observed { values, predictors, responses, .. } = self.observed;
        match self.family {
            Family::Gaussian => {
                let given = Vec::from_iter(places.map(|place| (place, predictors[place].values[row])));
                let own = Vec::from_iter(predictors.iter().map(|own| own.values[row]));
                values[self.column][row] - self.line.mean(&own) + self.line.mean(&self.setting(&given))
            }
            // Neither counts of successes nor levels are on the scale of the curve.
            Family::Binomial | Family::Threshold => f64::NAN,
            _ => responses[self.column].values[row],
        }
    }

    fn axis_label(&self, name: &str) -> String {
        if self.observed.logarithms.iter().any(|own| own == name) {
            format!("ln {name}")
        } else {
            name.into()
        }
    }

    fn trait_label(&self) -> String {
        let name = self.axis_label(&self.observed.columns[self.column]);
        match self.family {
            Family::Bernoulli | Family::Binomial => format!("chance of {name}"),
            Family::Threshold => format!("liability of {name}"),
            _ => name,
        }
    }

    /// Each level of the category with these `indicators`. With none, all rows are one level.
    fn levels(&self, indicators: &[usize]) -> Vec<Level<'_>> {
        let name =
            |place: usize, which: usize| self.factor(place).level.as_ref().map_or("", |own| &own[which]);
        let level = |own: Option<usize>| {
            let given =
                Vec::from_iter(indicators.iter().map(|&place| (place, f64::from(own == Some(place)))));
            let has = |&row: &usize| {
                given.iter().all(|&(place, value)| self.observed.predictors[place].values[row] == value)
            };
            let rows = self.rows.iter().copied().filter(has).collect();
            (
                own.map(|own| name(own, 0)).or(indicators.first().map(|&own| name(own, 1))).unwrap_or(""),
                given,
                rows,
            )
        };
        [None].into_iter().chain(indicators.iter().copied().map(Some)).map(level).collect()
    }

    /// Against the number at this `place`, with a line for each level of `groups`.
    fn against(&self, place: usize, groups: &[usize]) -> Markup {
        let (predictor, levels) = (&self.observed.predictors[place].values, self.levels(groups));
        let draw = |(_, given, rows): &Level<'_>| {
            let point = |&row: &usize| [predictor[row], self.dot(row, groups.iter().copied().chain([place]))];
            let dots = Vec::from_iter(rows.iter().map(point));
            let [least, most] =
                [f64::min, f64::max].map(|pick| dots.iter().map(|own| own[0]).fold(f64::NAN, pick));
            let at = |step: usize| {
                let x = least + (most - least) * step as f64 / STEPS as f64;
                self.band(&[given, &[(place, x)][..]].concat()).map(|y| [x, y])
            };
            (dots, Vec::from_iter((0..=STEPS).map(at)))
        };
        let drawn = Vec::from_iter(levels.iter().map(draw));
        let all =
            Vec::from_iter(drawn.iter().flat_map(|(dots, curve)| [dots.clone(), curve.concat()].concat()));
        let Factor { column, level } = self.factor(place);
        let name = level.as_ref().map_or(self.axis_label(column), |own| format!("{column}:{}", own[0]));
        let (whither, x) = match self.observed.makeups[place].stratum {
            Stratum::Whole => ("", name.clone()),
            Stratum::Between => (", between species", format!("{name}, mean of the species")),
            Stratum::Within => (", within species", format!("{name}, less the mean of the species")),
        };
        let title = format!("{} against {name}{whither}", self.observed.columns[self.column]);
        let (mut plot, colours) =
            (Plot::around(&title, [&x, &self.trait_label()], &all, FRAME), |own| colour(own, levels.len()));
        for (number, (_, curve)) in drawn.iter().enumerate() {
            let outline = curve.iter().map(|own| own[1]).chain(curve.iter().rev().map(|own| own[2]));
            plot.area(outline, &colours(number), if levels.len() > 2 { 0.12 } else { 0.2 });
        }
        for (number, ((dots, curve), (name, ..))) in drawn.into_iter().zip(&levels).enumerate() {
            plot.dots(dots, &if groups.is_empty() { INK.into() } else { colours(number) }, 4.5, 0.75);
            plot.lines([curve.iter().map(|own| own[0])], &colours(number), 2.0, 1.0);
            if !groups.is_empty() {
                plot.key(&colours(number), name);
            }
        }
        plot.svg()
    }

    /// A row for each level of the category with these `indicators`.
    fn by_level(&self, indicators: &[usize]) -> Markup {
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let levels = self.levels(indicators);
        let height = |number: usize, offset: f64| 1.0 - (number as f64 + 0.5 + offset) / levels.len() as f64;
        let draw = |(number, (_, given, rows)): (usize, &Level<'_>)| {
            // Dots are spread evenly over the height of their row, so that few hide others.
            let point = |(rank, &row): (usize, &usize)| {
                [
                    self.dot(row, indicators.iter().copied()),
                    height(number, 0.5 * (rank as f64 * GOLDEN).fract() - 0.25),
                ]
            };
            (
                Vec::from_iter(rows.iter().enumerate().map(point)),
                self.band(given).map(|x| [x, height(number, 0.0)]),
            )
        };
        let drawn = Vec::from_iter(levels.iter().enumerate().map(draw));
        let all = drawn.iter().flat_map(|(dots, band)| dots.iter().chain(band)).map(|point| point[0]);
        let names = Vec::from_iter(levels.iter().map(|own| label(own.0, 20)));
        let margin = 16.0 + LETTER * names.iter().map(|name| name.chars().count()).max().unwrap_or(0) as f64;
        let title =
            format!("{} by {}", self.observed.columns[self.column], self.factor(indicators[0]).column);
        let size = [FRAME[0] + 24.0 - margin.max(24.0), FRAME[1].max(18.0 * levels.len() as f64)];
        let mut plot = Plot::new(&title, Axis::linear(&self.trait_label(), all), None, size);
        plot.margin = margin.max(24.0);
        for (number, ((dots, [mean, lower, upper]), name)) in drawn.into_iter().zip(&names).enumerate() {
            plot.dots(dots, &colour(number, levels.len()), 4.5, 0.75);
            plot.lines([[lower, upper]], INK, 1.5, 1.0);
            plot.dots([mean], INK, 8.0, 1.0);
            plot.text([f64::MAX, mean[1]], name);
        }
        plot.svg()
    }
}
