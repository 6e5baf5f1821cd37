//! Pictures of where on the tree the parameters change.

use super::axis::Axis;
use super::colour_bar::ColourBar;
use super::data::States;
use super::plot::{INK, colour};
use super::tree::Outline;
use super::{Gallery, sentence_if};
use crate::families::gaussian::{EdgeStates, Painting, Regimes, TraitProblem};

/// The least probability of a shift that is marked.
const MARKED: f64 = 0.1;
const SHIFT: &str = "#d62728";

impl States<'_> {
    pub(super) fn changes(&self, outline: &Outline<'_>) -> Vec<Gallery> {
        let Some(TraitProblem { edges, .. }) = self.page.problem.downcast() else { return Vec::new() };
        match (edges.regimes(), edges.painting(), &self.hidden.edges) {
            (Some(regimes), Some(painting), _) => vec![painted(outline, regimes, painting)],
            (Some(regimes), _, Some(states)) => {
                let name = self.page.spec.regimes.as_deref().unwrap_or_default();
                let chances = Gallery {
                    heading: "Regimes",
                    ..super::on_tree::likeliest(outline, "regimes", name, &regimes.names, |node, own| {
                        states.of("regime", node)[own]
                    })
                };
                vec![chances, self.along_edges(outline, states)]
            }
            (.., Some(states)) => vec![self.along_edges(outline, states)],
            _ => Vec::new(),
        }
    }

    /// The mean of each parameter that varies, and any shifts.
    fn along_edges(&self, outline: &Outline<'_>, states: &EdgeStates) -> Gallery {
        let has_shifts = !states.of("shift", 0).is_empty();
        let of_group = |&(group, _): &(&str, Vec<String>)| {
            self.by_column(group, |column, name| {
                let (value, title) =
                    (|node: usize| states.of(group, node)[column], format!("{group} of {name}"));
                let values = outline.nodes.iter().map(|own| value(own.node));
                let bar = ColourBar::new(if group == "theta" {
                    Axis::linear(&title, values)
                } else {
                    Axis::logarithmic(&title, values)
                });
                let mut plot = outline.picture(&title, &bar.colours, |node| bar.shade(value(node)));
                for (own, chance) in outline
                    .marked(|own| states.of("shift", own.node).first().copied().filter(|&own| own >= MARKED))
                {
                    let start = [outline.nodes[own.parent].depth, own.point()[1]];
                    plot.dots([start], INK, 2.0 * outline.radius() + 5.0, 1.0);
                    plot.pie(start, outline.radius() + 1.0, [(chance.min(0.995), SHIFT)]);
                }
                if has_shifts {
                    plot.key(SHIFT, "probability of a shift");
                }
                bar.below(&plot, &title)
            })
        };
        let caption = format!(
            "Each edge has the colour of its posterior mean.{}{}{}",
            sentence_if(
                has_shifts,
                format_args!(
                    "A pie at its start shows the probability of a shift there, if that is at least {MARKED}."
                )
            ),
            self.first_columns(),
            outline.remark()
        );
        Gallery {
            heading: if has_shifts { "Shifts" } else { "Parameters on the tree" },
            caption,
            plots: states.groups[1..].iter().flat_map(of_group).collect(),
        }
    }
}

fn painted(outline: &Outline<'_>, regimes: &Regimes, painting: &Painting) -> Gallery {
    let listed = regimes.listed();
    let place = |regime: usize| listed.iter().position(|&own| own == regime).expect("all are listed");
    let colours = Vec::from_iter((0..listed.len()).map(|regime| colour(place(regime), listed.len())));
    let mut plot =
        outline.picture_in_pieces("Regimes", &colours, |node| painting.at(node), |node| painting.edge(node));
    listed.iter().for_each(|&regime| plot.key(&colours[regime], &regimes.names[regime]));
    let caption = format!("Each piece of an edge has the colour of its regime.{}", outline.remark());
    Gallery { heading: "Regimes", caption, plots: vec![("regimes".into(), plot.svg())] }
}
