//! Plots of the hidden states: which a run gets, and those of series, shapes and paths.

use maud::Markup;

use super::axis::Axis;
use super::on_tree::likeliest;
use super::plot::{GREY, INK, Plot, Point, colour};
use super::tree::Outline;
use super::{Gallery, Page, Plots, sentence_if, stem, thinned};
use crate::families::Layout;
use crate::families::gaussian::Nodes;
use crate::families::observed::depths;
use crate::inference::analysis::HiddenStates;

const MOST_COLUMNS: usize = 4;
const MOST_TIMES: usize = 800;
const MOST_SHAPES: usize = 40;
const WIDE: Point = [820.0, 240.0];

/// The states of a run, with their names.
pub(super) struct States<'a> {
    pub(super) page: &'a Page<'a>,
    pub(super) hidden: &'a HiddenStates,
    /// Of the numbers at each node: the traits, or the states of a character.
    pub(super) names: &'a [String],
}

pub(super) fn galleries(page: &Page<'_>) -> Vec<Gallery> {
    let Some(hidden) = page.hidden else { return Vec::new() };
    let is_character = !page.problem.states().is_empty();
    let names = if is_character { page.problem.states() } else { page.problem.columns() };
    let states = States { page, hidden, names };
    let is_shape = page.problem.observed().is_some_and(|observed| observed.axes > 1);
    let outline = || Outline::new(&hidden.graph.tree);
    let (start, mut all) = match hidden.graph.layout {
        Layout::Tracks => return Vec::new(),
        Layout::Tree if is_character => {
            let name = page.problem.columns().join(" and ");
            (0.0, vec![likeliest(&outline(), "tree", &name, names, |node, state| states.at(0, node, state))])
        }
        _ if is_shape => return vec![states.shapes()],
        Layout::Series(start) => (start, vec![states.series(start, is_character)]),
        Layout::Tree => {
            let outline = outline();
            let mut all = states.changes(&outline);
            all.extend([states.coloured(&outline), states.traitgram(&outline), states.scatter(&outline)]);
            (0.0, all)
        }
    };
    all.extend((!is_shape).then(|| states.paths(start)));
    all
}

impl States<'_> {
    /// One of the summaries: the mean, the variance, the lower or the upper end.
    pub(super) fn at(&self, summary: usize, node: usize, column: usize) -> f64 {
        self.hidden.summaries[summary][node * self.names.len() + column]
    }

    /// A plot of this `kind` for each of the first columns.
    pub(super) fn by_column(&self, kind: &str, plot: impl Fn(usize, &str) -> Markup) -> Plots {
        let columns = self.names.iter().take(MOST_COLUMNS).enumerate();
        columns.map(|(column, name)| (stem(kind, column, name), plot(column, name))).collect()
    }

    pub(super) fn first_columns(&self) -> String {
        let all = self.names.len();
        sentence_if(all > MOST_COLUMNS, format_args!("These are the first {MOST_COLUMNS} of {all}."))
    }

    /// What the states leave out, if anything.
    pub(super) fn meaning(&self) -> String {
        let is_fit = self.page.inference.is_none() && self.page.problem.parameters().has_free();
        sentence_if(self.hidden.is_regression, "States are without the effect of the predictors.")
            + &sentence_if(is_fit, "Intervals take the estimates as true.")
    }

    /// The 95% intervals of two `columns` of a node, as lines through its mean.
    pub(super) fn cross(&self, node: usize, columns: [usize; 2]) -> [[Point; 2]; 2] {
        let point = |summaries: [usize; 2]| [0, 1].map(|axis| self.at(summaries[axis], node, columns[axis]));
        [[[2, 0], [3, 0]], [[0, 2], [0, 3]]].map(|ends| ends.map(point))
    }

    /// What the predictors add to one cell of the table, on average over the page's points.
    fn effect(&self) -> impl Fn(usize, usize) -> f64 {
        let (parameters, points) = (self.page.problem.parameters(), self.page.points);
        let points =
            if points.is_empty() { parameters.points(None, "").unwrap_or_default() } else { points.to_vec() };
        let nodes = self.page.problem.downcast().map(Nodes::<f64>::new);
        move |row, column| {
            let Some(nodes) = &nodes else { return 0.0 };
            let points = points.chunks(parameters.count().max(1));
            points.clone().map(|values| nodes.effect(values, row, column) / points.len() as f64).sum()
        }
    }

    fn series(&self, start: f64, is_character: bool) -> Gallery {
        let times: Vec<f64> = depths(&self.hidden.graph.tree).iter().map(|depth| start + depth).collect();
        let (shown, effect) = (thinned(times.len(), MOST_TIMES), self.effect());
        let plot = |column: usize, name: &str| {
            let curve = |summary| {
                Vec::from_iter(shown.clone().map(|node| [times[node], self.at(summary, node, column)]))
            };
            let (mut band, mut data) = (Vec::new(), Vec::new());
            if !is_character {
                band.extend(curve(2).into_iter().chain(curve(3).into_iter().rev()));
            }
            // A response is on another scale than its state.
            if let Some(observed) = self
                .page
                .problem
                .observed()
                .filter(|own| own.responses.iter().all(|other| other.label != name))
            {
                let (nodes, values) = (&observed.nodes, &observed.values[column]);
                let point = |row: usize| [times[nodes[row] as usize], values[row] - effect(row, column)];
                data.extend(thinned(nodes.len(), MOST_TIMES).map(point));
            }
            let y = Axis::linear("", [&band, &data, &curve(0)].into_iter().flatten().map(|point| point[1]));
            let mut plot = Plot::new(name, Axis::linear("time", times.iter().copied()), Some(y), WIDE);
            plot.area(band, &colour(0, 1), 0.25);
            plot.lines([curve(0)], &colour(0, 1), 1.5, 1.0);
            if !is_character {
                plot.key(&colour(0, 1), "mean, 95% interval");
            }
            if data.iter().any(|point| !point[1].is_nan()) {
                plot.dots(data, INK, 3.0, 0.8);
                plot.key(INK, if self.hidden.is_regression { "data less the predictors" } else { "data" });
            }
            plot.svg()
        };
        let what = if is_character {
            "The probability of each state."
        } else {
            "The mean state with its 95% interval, and any direct readings of it as dots."
        };
        let all = times.len();
        let cut = sentence_if(all > MOST_TIMES, format_args!("It shows {MOST_TIMES} of the {all} times."));
        let caption = format!("{what}{}{}{cut}", self.meaning(), self.first_columns());
        Gallery { heading: "The series", caption, plots: self.by_column("series", plot) }
    }

    fn shapes(&self) -> Gallery {
        let (axes, tree) =
            (self.page.problem.observed().map_or(2, |observed| observed.axes), &self.hidden.graph.tree);
        let (is_tip, landmarks) = (tree.is_tip(), self.names.len() / axes);
        let view = |(up, name): (usize, &str)| {
            let columns = |landmark: usize| [0, up].map(|axis| landmark * axes + axis);
            let shape = |node: usize| -> Vec<Point> {
                let point = |landmark| columns(landmark).map(|column| self.at(0, node, column));
                (0..landmarks).chain([0]).map(point).collect()
            };
            let nodes: Vec<usize> = thinned(is_tip.len(), MOST_SHAPES).collect();
            // A root that is known says nothing of the doubt in the other ancestors.
            let spread =
                |&node: &usize| (0..self.names.len()).map(|column| self.at(1, node, column)).sum::<f64>();
            let with_root = || nodes.iter().copied().chain([0]);
            let vaguest = with_root().max_by(|one, other| spread(one).total_cmp(&spread(other))).unwrap_or(0);
            let bars: Vec<_> = (0..landmarks).flat_map(|own| self.cross(vaguest, columns(own))).collect();
            let all: Vec<Point> = with_root().flat_map(shape).chain(bars.concat()).collect();
            let mut plot = Plot::to_scale("Shapes", ["x", name], &all, 400.0);
            for (tips, colour, text) in [(true, colour(0, 2), "tips"), (false, colour(1, 2), "ancestors")] {
                let alike = nodes.iter().filter(|&&node| node > 0 && is_tip[node] == tips);
                plot.lines(alike.map(|&node| shape(node)), &colour, 1.0, 0.7);
                plot.key(&colour, text);
            }
            plot.lines(bars, &colour(2, 3), 2.0, 0.8);
            plot.key(&colour(2, 3), "95% interval");
            plot.lines([shape(0)], INK, 2.0, 1.0);
            plot.dots(shape(0), INK, 6.0, 1.0);
            plot.key(INK, "root");
            (format!("shapes-x{name}"), plot.svg())
        };
        let caption = format!(
            "The mean shape at up to {MOST_SHAPES} nodes, with its landmarks joined in order. Crosses are the 95% intervals of the shape that is most in doubt."
        );
        let plots = [(1, "y"), (2, "z")].into_iter().take(axes - 1).map(view).collect();
        Gallery { heading: "Shapes", caption, plots }
    }

    fn paths(&self, start: f64) -> Gallery {
        const MOST_POINTS: usize = 12_000;
        let (HiddenStates { steps, paths, graph, .. }, width) = (self.hidden, self.names.len());
        let (depths, affordable) = (depths(&graph.tree), MOST_POINTS / (steps.len() + graph.nodes()));
        let shown = &paths[..paths.len().min(affordable).min(6)];
        let plot = |column: usize, name: &str| {
            let edges = |(nodes, path): &(Vec<f64>, Vec<f64>)| -> Vec<Vec<Point>> {
                let point = |(&(node, time), state): (&(usize, f64), &[f64])| (node, [time, state[column]]);
                let points: Vec<_> = steps.iter().zip(path.chunks(width)).map(point).collect();
                let edge = |edge: &[(usize, Point)]| {
                    let parent = graph.tree.parents[edge[0].0] as usize;
                    let top = [start + depths[parent], nodes[parent * width + column]];
                    [top].into_iter().chain(edge.iter().map(|&(_, point)| point)).collect()
                };
                points.chunk_by(|one, other| one.0 == other.0).map(edge).collect()
            };
            let draws: Vec<_> = shown.iter().map(edges).collect();
            let mut plot = Plot::around(name, ["time", ""], &draws.concat().concat(), [WIDE[0], 320.0]);
            draws.iter().skip(1).for_each(|edges| plot.lines(edges.iter().cloned(), GREY, 0.6, 0.5));
            plot.lines(draws[0].iter().cloned(), &colour(0, 1), 1.2, 1.0);
            plot.svg()
        };
        let caption =
            "Draws of the whole hidden path, given the data: one in colour, and others behind it.".into();
        let plots = if shown.is_empty() { Vec::new() } else { self.by_column("paths", plot) };
        Gallery { heading: "Paths", caption, plots }
    }
}
