//! Data that are not normal, against what the model predicts for them.

use super::axis::Axis;
use super::plot::{GREY, INK, Plot, Point, colour};
use super::{Gallery, Page, sentence_if, stem, thinned};

const MOST_COLUMNS: usize = 4;
const MOST_ROWS: usize = 800;

pub(super) fn galleries(page: &Page<'_>) -> Vec<Gallery> {
    let Some((observed, hidden)) = page.problem.observed().zip(page.hidden) else { return Vec::new() };
    let mut most_rows = 0;
    let mut plots = Vec::new();
    for (column, (own, predicted)) in
        observed.responses.iter().zip(&hidden.predicted).take(MOST_COLUMNS).enumerate()
    {
        let mut rows = Vec::from_iter((0..own.values.len()).filter(|&row| !own.values[row].is_nan()));
        if !observed.is_series {
            rows.sort_by(|&one, &other| predicted[one][0].total_cmp(&predicted[other][0]));
        }
        most_rows = most_rows.max(rows.len());
        let place =
            |rank: usize| if observed.is_series { observed.row(rows[rank]).1 } else { rank as f64 + 1.0 };
        let curve = |of: &dyn Fn(usize) -> f64| -> Vec<Point> {
            thinned(rows.len(), MOST_ROWS).map(|rank| [place(rank), of(rows[rank])]).collect()
        };
        let [mean, lower, upper] = [0, 1, 2].map(|summary| curve(&|row| predicted[row][summary]));
        let (data, band) =
            (curve(&|row| own.values[row]), Vec::from_iter(lower.into_iter().chain(upper.into_iter().rev())));
        let x = Axis::linear(
            if observed.is_series { "time" } else { "rank of the predicted mean" },
            data.iter().map(|point| point[0]),
        );
        let y = Axis::linear("", band.iter().chain(&data).map(|point| point[1]));
        let mut plot = Plot::new(&own.label, x, Some(y), [820.0, 240.0]);
        plot.area(band, GREY, 0.35);
        plot.lines([mean], &colour(0, 1), 1.5, 1.0);
        plot.dots(data, INK, 3.5, 0.8);
        [(&*colour(0, 1), "predicted mean"), (GREY, "95% of new values"), (INK, "data")]
            .into_iter()
            .for_each(|(colour, text)| plot.key(colour, text));
        plots.push((stem("predicted", column, &own.label), plot.svg()));
    }
    let caption = format!(
        "New values were drawn from the model, given the hidden states. If it fits, about 1 in 20 of the data lie outside the band. Levels count from 0.{}",
        sentence_if(most_rows > MOST_ROWS, format_args!("It shows {MOST_ROWS} of the {most_rows} values."))
    );
    vec![Gallery { heading: "Data and predictions", caption, plots }]
}
