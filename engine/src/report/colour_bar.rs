//! A scale of colours for numbers, and its key.

use maud::{Markup, html};

use super::axis::Axis;
use super::plot::{INK, Plot, document, label};

const SHADES: usize = 33;
/// The left end, the width and the height of the bar, and the room that it takes below a plot.
const LEFT: f64 = 66.0;
const SIZE: [f64; 2] = [264.0, 10.0];
const ROOM: f64 = 40.0;

pub(super) struct ColourBar {
    axis: Axis,
    pub(super) colours: Vec<String>,
}

impl ColourBar {
    pub(super) fn new(axis: Axis) -> Self {
        // The palest end of the scale is left out, since it would fade into the page.
        let colour =
            |shade: usize| colorous::VIRIDIS.eval_continuous(0.94 * shade as f64 / (SHADES - 1) as f64);
        Self { axis, colours: (0..SHADES).map(|shade| format!("#{:x}", colour(shade))).collect() }
    }

    /// The place of the colour of `value`.
    pub(super) fn shade(&self, value: f64) -> usize {
        ((self.axis.share(value) * SHADES as f64) as usize).min(SHADES - 1)
    }

    /// `plot`, with the bar below it.
    pub(super) fn below(&self, plot: &Plot, title: &str) -> Markup {
        let ([width, height], step) = (plot.size(), SIZE[0] / SHADES as f64);
        let content = html! {
            (plot.group([0.0; 2]))
            g transform={ "translate(" (LEFT) " " (height + 6.0) ")" } {
                @for (shade, colour) in self.colours.iter().enumerate() {
                    rect x=(step * shade as f64) width=(step + 0.5) height=(SIZE[1]) fill=(colour) {}
                }
                @for (share, text) in self.axis.ticks(5) {
                    @let x = format!("{:.1}", share * SIZE[0]);
                    path d={ "M" (x) " " (SIZE[1]) "v4" } stroke=(INK) {}
                    text x=(x) y=(SIZE[1] + 16.0) text-anchor="middle" { (text) }
                }
                text x=(SIZE[0] + 12.0) y=(SIZE[1] - 1.0) { (label(&self.axis.label, 48)) }
            }
        };
        document(title, [width, height + ROOM], &content)
    }
}
