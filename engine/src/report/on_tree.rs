//! Plots of the hidden states on a tree. Each shows how far they are in doubt.

use super::axis::Axis;
use super::colour_bar::ColourBar;
use super::data::States;
use super::plot::{GREY, INK, Plot, Point, colour, pale_colour};
use super::tree::{Drawn, Outline};
use super::{Gallery, stem};

/// The probability from which a state is drawn as settled.
const SETTLED: f64 = 0.95;

impl States<'_> {
    /// The ends of the 95% interval of a node's state, unless that is known.
    fn interval(&self, own: &Drawn, column: usize) -> Option<[f64; 2]> {
        Some([2, 3].map(|end| self.at(end, own.node, column))).filter(|[lower, upper]| lower < upper)
    }

    pub(super) fn coloured(&self, outline: &Outline<'_>) -> Gallery {
        let plot = |column: usize, name: &str| {
            let marked = outline.marked(|own| self.interval(own, column));
            let means = outline.nodes.iter().map(|own| self.at(0, own.node, column));
            let bar =
                ColourBar::new(Axis::linear(name, means.chain(marked.iter().flat_map(|(_, ends)| *ends))));
            let mut plot = outline.picture(name, &bar.colours, |node| bar.shade(self.at(0, node, column)));
            for (own, ends) in marked {
                plot.pie(
                    own.point(),
                    outline.radius(),
                    ends.map(|end| (0.5, bar.colours[bar.shade(end)].as_str())),
                );
            }
            plot.key("none", "discs: ends of 95% interval");
            bar.below(&plot, name)
        };
        let caption = format!(
            "Each edge has the colour of the mean state at its end. The halves of a disc have the colours of \
             the ends of a node's 95% interval, the lower on the left: the more they differ, the greater the doubt.{}{}{}",
            self.meaning(),
            self.first_columns(),
            outline.remark_on_marks()
        );
        Gallery { heading: "The tree", caption, plots: self.by_column("tree", plot) }
    }

    pub(super) fn traitgram(&self, outline: &Outline<'_>) -> Gallery {
        let plot = |column: usize, name: &str| {
            let point = |own: &Drawn| [own.depth, self.at(0, own.node, column)];
            let bar = |own: &Drawn| Some(self.interval(own, column)?.map(|end| [own.depth, end]));
            let bars: Vec<[Point; 2]> = outline.nodes.iter().filter_map(bar).collect();
            let all: Vec<_> = outline.nodes.iter().map(point).chain(bars.concat()).collect();
            let y = Axis::linear("", all.iter().map(|point| point[1]));
            let mut plot = Plot::new(name, outline.time_axis(), Some(y), [600.0, 360.0]);
            let width = (200.0 / bars.len() as f64).clamp(1.0, 4.0).round();
            plot.lines(bars, &colour(0, 1), width, 0.4);
            plot.lines(outline.edges(point), INK, 0.7, 0.7);
            plot.key(INK, "mean");
            plot.key(&colour(0, 1), "95% interval");
            plot.svg()
        };
        let caption = format!(
            "The tree, with each node at the height of its mean state, and a bar for its 95% interval.{}{}{}",
            self.meaning(),
            self.first_columns(),
            outline.remark()
        );
        Gallery { heading: "Traitgram", caption, plots: self.by_column("traitgram", plot) }
    }

    pub(super) fn scatter(&self, outline: &Outline<'_>) -> Gallery {
        let plot = || {
            let point = |own: &Drawn| [0, 1].map(|column| self.at(0, own.node, column));
            let is_open = |own: &Drawn| self.interval(own, 0).or(self.interval(own, 1));
            let bars: Vec<[Point; 2]> =
                outline.marked(is_open).iter().flat_map(|(own, _)| self.cross(own.node, [0, 1])).collect();
            let all: Vec<_> = outline.nodes.iter().map(point).chain(bars.concat()).collect();
            let (x, y) = (&self.names[0], &self.names[1]);
            let mut plot = Plot::around(&format!("{y} against {x}"), [x, y], &all, [560.0, 480.0]);
            let [tips, root, doubt] = [0, 1, 3].map(|own| colour(own, 4));
            plot.lines(bars, &doubt, 1.5, 0.45);
            plot.lines(outline.edges(point), INK, 0.7, 0.6);
            plot.dots(outline.nodes.iter().filter(|own| own.is_tip).map(point), &tips, 5.0, 0.9);
            plot.dots([point(&outline.nodes[0])], &root, 10.0, 1.0);
            let keys = [(&*tips, "tips"), (&root, "root"), (INK, "edges"), (&doubt, "95% interval")];
            keys.into_iter().for_each(|(colour, text)| plot.key(colour, text));
            ("scatter".into(), plot.svg())
        };
        let caption = format!(
            "The tree, with each node at the mean of its first two traits, and a cross for their 95% intervals.{}{}",
            self.meaning(),
            outline.remark_on_marks()
        );
        let plots = (self.names.len() > 1).then(plot).into_iter().collect();
        Gallery { heading: "Two traits", caption, plots }
    }
}

/// The picture of a `kind`, of the character of this `name`. `chance` gives that of each of its `states` at each node.
pub(super) fn likeliest(
    outline: &Outline<'_>,
    kind: &str,
    name: &str,
    states: &[String],
    chance: impl Fn(usize, usize) -> f64,
) -> Gallery {
    let count = states.len();
    let tints = [colour, pale_colour].into_iter();
    let tints = tints.flat_map(|tint| (0..count).map(move |state| tint(state, count)));
    let colours: Vec<_> = tints.chain([GREY.into()]).collect();
    let above = |node: usize, least: f64| (0..count).find(|&state| chance(node, state) > least);
    let shade = |node: usize| above(node, SETTLED).unwrap_or(count + above(node, 0.5).unwrap_or(count));
    let mut plot = outline.picture(name, &colours, shade);
    for (own, ()) in outline.marked(|own| (!own.is_tip || above(own.node, SETTLED).is_none()).then_some(())) {
        // An arc cannot end where it begins.
        let slices = (0..count).map(|state| (chance(own.node, state).min(0.995), colours[state].as_str()));
        plot.pie(own.point(), outline.radius(), slices);
    }
    states.iter().zip(&colours).for_each(|(name, colour)| plot.key(colour, name));
    plot.key(GREY, "none above 50%");
    let caption = format!(
        "Each edge has the colour of the state at its end: full if its probability is above 95%, and pale if \
         above 50%. A pie shows all probabilities at each ancestor, and at each tip that is in doubt.{}",
        outline.remark_on_marks()
    );
    Gallery { heading: "The tree", caption, plots: vec![(stem(kind, 0, name), plot.svg())] }
}
