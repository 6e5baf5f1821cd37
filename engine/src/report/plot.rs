//! One plot, as SVG. Marks of one kind share a path, which keeps files light.

use std::f64::consts::TAU;
use std::fmt::Write;

use maud::{Markup, html};
use rootward_core::math::{cos, sin};

use super::axis::Axis;
use crate::text::printable;

pub(super) const INK: &str = "#1c2128";
pub(super) const GREY: &str = "#9aa4af";
/// About the width of a character.
pub(super) const LETTER: f64 = 6.4;

pub(super) type Point = [f64; 2];

/// The colour of one among so many things that have no order.
pub(super) fn colour(place: usize, count: usize) -> String {
    format!("#{:x}", hue(place, count))
}

/// The same, more than halfway to white.
pub(super) fn pale_colour(place: usize, count: usize) -> String {
    let [red, green, blue] = hue(place, count).into_array().map(|own| 255 - (255 - own) / 5 * 2);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn hue(place: usize, count: usize) -> colorous::Color {
    if count <= 10 { colorous::TABLEAU10[place] } else { colorous::SINEBOW.eval_rational(place, count + 1) }
}

/// A user's text, in at most so many characters.
pub(super) fn label(text: &str, most: usize) -> String {
    // XML has no way to write these two.
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    match text.char_indices().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text,
    }
}

pub(super) struct Plot {
    title: String,
    x: Axis,
    y: Option<Axis>,
    size: Point,
    /// The room at the right of the frame.
    pub(super) margin: f64,
    marks: Vec<Markup>,
    legend: Vec<(String, String)>,
}

impl Plot {
    const LEFT: f64 = 66.0;
    const BOTTOM: f64 = 38.0;
    const LINE: f64 = 15.0;

    /// Without `y`, heights go from 0 to 1 and have no ticks. `size` is that of the frame.
    pub(super) fn new(title: &str, x: Axis, y: Option<Axis>, size: Point) -> Self {
        Self { title: title.into(), x, y, size, margin: 24.0, marks: Vec::new(), legend: Vec::new() }
    }

    /// One whose axes are linear, and span all `points`.
    pub(super) fn around(title: &str, labels: [&str; 2], points: &[Point], size: Point) -> Self {
        let [x, y] = [0, 1].map(|axis| Axis::linear(labels[axis], points.iter().map(|point| point[axis])));
        Self::new(title, x, Some(y), size)
    }

    /// A square one, on which both axes have one scale.
    pub(super) fn to_scale(title: &str, labels: [&str; 2], points: &[Point], side: f64) -> Self {
        let mut plot = Self::around(title, labels, points, [side; 2]);
        let length = plot.y.iter().map(Axis::length).fold(plot.x.length(), f64::max);
        plot.y.iter_mut().chain([&mut plot.x]).for_each(|axis| axis.stretch(length));
        plot
    }

    /// The characters of a title that fit above a frame of this `width`.
    pub(super) fn title_room(width: f64) -> usize {
        (width / 7.5) as usize
    }

    pub(super) fn x(&self) -> &Axis {
        &self.x
    }

    pub(super) fn key(&mut self, colour: &str, text: &str) {
        self.legend.push((colour.into(), label(text, 28)));
    }

    pub(super) fn lines<L: IntoIterator<Item = Point>>(
        &mut self,
        lines: impl IntoIterator<Item = L>,
        colour: &str,
        width: f64,
        opacity: f64,
    ) {
        self.marks.push(html! {
            path d=(self.path(lines)) fill="none" stroke=(colour) stroke-width=(width) stroke-opacity=(opacity) stroke-linecap="round" stroke-linejoin="round" {}
        });
    }

    pub(super) fn dots(
        &mut self,
        points: impl IntoIterator<Item = Point>,
        colour: &str,
        diameter: f64,
        opacity: f64,
    ) {
        self.lines(points.into_iter().map(|point| [point]), colour, diameter, opacity);
    }

    pub(super) fn area(&mut self, outline: impl IntoIterator<Item = Point>, colour: &str, opacity: f64) {
        self.marks.push(html! { path d=(self.path([outline])) fill=(colour) fill-opacity=(opacity) {} });
    }

    /// A disc of `slices`, each a share and a colour, which begin at the top and go to the left.
    pub(super) fn pie<'c>(
        &mut self,
        centre: Point,
        radius: f64,
        slices: impl IntoIterator<Item = (f64, &'c str)>,
    ) {
        // A slice of less has no area that can be seen.
        const THINNEST: f64 = 0.02;
        let ([x, y], mut turn) = (self.pixel(centre), 0.0);
        let rim =
            |turn: f64| format!("{:.1} {:.1}", x - radius * sin(TAU * turn), y - radius * cos(TAU * turn));
        let outline = |(share, colour): (f64, &'c str)| {
            let (start, is_large) = (turn, u8::from(share > 0.5));
            turn += share;
            (format!("M{x:.1} {y:.1} {}A{radius} {radius} 0 {is_large} 0 {}", rim(start), rim(turn)), colour)
        };
        self.marks.push(html! {
            circle cx=(round(x)) cy=(round(y)) r=(radius + 0.8) fill="#fff" {}
            @for (path, colour) in slices.into_iter().filter(|(share, _)| *share >= THINNEST).map(outline) {
                path d=(path) fill=(colour) {}
            }
        });
    }

    /// Bars of equal width across the frame, with these `heights` from 0 to 1.
    pub(super) fn bars(&mut self, heights: &[f64], colour: &str) {
        let ([width, height], mut path) = (self.size, String::new());
        for (bar, share) in (1..).zip(heights) {
            let right = width * f64::from(bar) / heights.len() as f64;
            _ = write!(path, "V{:.1}H{right:.1}", height * (1.0 - share));
        }
        self.marks.push(html! { path d={ "M0 " (height) (path) "V" (height) "Z" } fill=(colour) {} });
    }

    /// Text that begins just right of `point`.
    pub(super) fn text(&mut self, point: Point, text: &str) {
        let [x, y] = self.pixel(point);
        self.marks.push(html! { text x=(round(x + 7.0)) y=(round(y + 3.5)) font-size="10" { (text) } });
    }

    pub(super) fn size(&self) -> Point {
        [Self::LEFT + self.size[0] + self.margin, self.top() + self.size[1] + Self::BOTTOM]
    }

    pub(super) fn svg(&self) -> Markup {
        document(&self.title, self.size(), &self.group([0.0; 2]))
    }

    /// With its top left corner at this point of a larger drawing.
    pub(super) fn group(&self, [left, top]: Point) -> Markup {
        let ([width, height], x_ticks) = (self.size, |count| self.x.ticks(count));
        let fits = |ticks: &Vec<(f64, String)>| {
            ticks.iter().map(|(_, text)| (text.len() + 2) as f64 * LETTER).sum::<f64>() < width
        };
        let x_ticks =
            (1..=((width / 45.0) as usize).max(6)).rev().map(x_ticks).find(fits).unwrap_or_default();
        html! {
            g transform={ "translate(" (left + Self::LEFT) " " (top + self.top()) ")" } {
                @if !self.title.is_empty() {
                    text y=(15.0 - self.top()) font-size="13" font-weight="bold" { (label(&self.title, Self::title_room(width))) }
                }
                @for ((colour, text), [x, row]) in self.legend.iter().zip(self.legend_places()) {
                    @let y = 24.0 + row * Self::LINE - self.top();
                    rect x=(round(x)) y=(y) width="9" height="9" fill=(colour) {}
                    text x=(round(x + 13.0)) y=(y + 8.5) { (text) }
                }
                @for mark in &self.marks { (mark) }
                path d={ "M0 " (if self.y.is_some() { 0.0 } else { height }) "V" (height) "H" (width) } fill="none" stroke=(INK) {}
                g text-anchor="middle" {
                    @for (share, text) in x_ticks {
                        path d={ "M" (round(share * width)) " " (height) "v4" } stroke=(INK) {}
                        text x=(round(share * width)) y=(height + 16.0) { (text) }
                    }
                    text x=(width / 2.0) y=(height + 32.0) { (label(&self.x.label, (width / LETTER) as usize)) }
                    @if let Some(y) = &self.y {
                        text transform="rotate(-90)" x=(-height / 2.0) y=(11.0 - Self::LEFT) { (label(&y.label, (height / LETTER) as usize)) }
                    }
                }
                @for (share, text) in self.y.iter().flat_map(|y| y.ticks((height / 28.0).clamp(6.0, 8.0) as usize)) {
                    path d={ "M0 " (round((1.0 - share) * height)) "h-4" } stroke=(INK) {}
                    text x="-6" y=(round((1.0 - share) * height + 4.0)) text-anchor="end"
                        textLength=[(text.len() > 7).then_some(46)] lengthAdjust=[(text.len() > 7).then_some("spacingAndGlyphs")] { (text) }
                }
            }
        }
    }

    /// The room above the frame.
    fn top(&self) -> f64 {
        let rows = self.legend_places().last().map_or(0.0, |[_, row]| row + 1.0);
        if self.title.is_empty() { 8.0 } else { 26.0 + rows * Self::LINE }
    }

    /// The left end and the row of each key.
    fn legend_places(&self) -> impl Iterator<Item = Point> {
        self.legend.iter().scan([0.0; 2], |next, (_, text)| {
            let width = 24.0 + LETTER * text.chars().count() as f64;
            let wraps = next[0] > 0.0 && next[0] + width > self.size[0] + self.margin;
            let place = if wraps { [0.0, next[1] + 1.0] } else { *next };
            *next = [place[0] + width, place[1]];
            Some(place)
        })
    }

    /// What lies beyond the frame is drawn on its edge.
    fn pixel(&self, [x, y]: Point) -> Point {
        let height = self.y.as_ref().map_or(y, |axis| axis.share(y));
        [self.x.share(x).clamp(0.0, 1.0) * self.size[0], (1.0 - height.clamp(0.0, 1.0)) * self.size[1]]
    }

    /// A line of one point gets a step of no length, which round caps draw as a dot.
    fn path(&self, lines: impl IntoIterator<Item: IntoIterator<Item = Point>>) -> String {
        let mut path = String::new();
        for line in lines {
            let (pixels, mut count) = (line.into_iter().map(|point| self.pixel(point)), 0);
            for [x, y] in pixels.filter(|pixel| pixel.iter().all(|own| own.is_finite())) {
                _ = write!(path, "{}{x:.1} {y:.1}", if count == 0 { 'M' } else { ' ' });
                count += 1;
            }
            path += if count == 1 { "h0" } else { "" };
        }
        path
    }
}

fn round(pixels: f64) -> String {
    format!("{pixels:.1}")
}

/// A drawing that stands alone as a file, and as well within a page.
pub(super) fn document(title: &str, [width, height]: Point, content: &Markup) -> Markup {
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
            role="img" font-family="Helvetica, Arial, sans-serif" font-size="11" fill=(INK) {
            title { (label(title, 200)) }
            rect width=(width) height=(height) fill="#fff" {}
            (content)
        }
    }
}
