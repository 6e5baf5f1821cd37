//! The track files of one analysis, and their units.

use std::path::Path;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::read::{Input, Track, TrackColumns, TrackFile};
use crate::text::{counted, quote};

/// The most files in one analysis.
const MOST_CONDITIONS: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Conditions {
    pub(crate) axes: Vec<String>,
    /// Whether every file gives both of two loci.
    pub(crate) two_loci: bool,
    pub(crate) all: Vec<Condition>,
}

/// The tracks of one file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Condition {
    /// What its parameters are indexed by.
    pub(crate) label: String,
    /// What messages call the file.
    pub(crate) file: String,
    pub(crate) tracks: Vec<Track>,
    pub(crate) unlinked: usize,
    /// The physical size of the file's unit of length, and that size's own unit.
    pub(crate) length: Option<(f64, String)>,
    pub(crate) frame_seconds: Option<f64>,
    pub(crate) exposure: Option<f64>,
}

impl Conditions {
    pub(crate) fn read(context: &Context<'_>) -> Result<Self> {
        let inputs = &context.data.tracks;
        if inputs.len() > MOST_CONDITIONS {
            return Err(Error::input(
                format_args!("there are more than the limit of {MOST_CONDITIONS} track files"),
                "Name fewer.",
            ));
        }
        check_counts(context, inputs.len())?;
        let coordinates = if context.columns == ["all"] { Vec::new() } else { context.columns.clone() };
        let columns = TrackColumns {
            particle: context.particle.clone(),
            frame: context.frame.clone(),
            coordinates,
            errors: context.se.clone(),
            missing: context.na.clone(),
        };
        let open = |input: &Input| TrackFile::open(input.clone(), &columns);
        let files = inputs.iter().map(open).collect::<Result<Vec<_>>>()?;
        let first = &files[0];
        if let Some(index) = files.iter().position(|file| file.axes != first.axes) {
            let [axes, others] = [first, &files[index]].map(|file| file.axes.join(", "));
            let message = format!("{} has the axes {axes}, but {} has {others}", inputs[0], inputs[index]);
            return Err(Error::input(message, "Name the axes that they have in common with <<columns>>."));
        }
        if let Some(index) = files.iter().position(|file| file.length_unit != first.length_unit) {
            let message = format!("{} and {} do not state the same unit of length", inputs[0], inputs[index]);
            return Err(Error::input(
                message,
                "Export both in one unit, since parameters are in the files' own.",
            ));
        }
        let (axes, two_loci) = (first.axes.clone(), files.iter().all(|file| file.two_loci));
        let mut labels: Vec<String> = inputs.iter().map(|input| stem(&input.name)).collect();
        if labels.iter().enumerate().any(|(index, own)| own.is_empty() || labels[..index].contains(own)) {
            labels = (1..=labels.len()).map(|number| number.to_string()).collect();
        }
        let condition = |(index, (file, label))| Condition::new(file, label, index, context);
        let all = files.into_iter().zip(labels).enumerate().map(condition).collect::<Result<_>>()?;
        Ok(Self { axes, two_loci, all })
    }

    /// Some `tracks` of one `condition`, as if they were all.
    pub(crate) fn only(&self, condition: &Condition, tracks: &[Track]) -> Self {
        let Condition { label, file, length, frame_seconds, exposure, .. } = condition;
        let alone = Condition {
            label: label.clone(),
            file: file.clone(),
            tracks: tracks.to_vec(),
            unlinked: 0,
            length: length.clone(),
            frame_seconds: *frame_seconds,
            exposure: *exposure,
        };
        Self { axes: self.axes.clone(), all: vec![alone], ..*self }
    }

    pub(crate) fn tracks(&self) -> impl Iterator<Item = &Track> + Clone {
        self.all.iter().flat_map(|condition| &condition.tracks)
    }

    /// Every track with its condition, in the order in which results list them.
    pub(crate) fn tracks_by_condition(&self) -> impl Iterator<Item = (&Condition, &Track)> {
        self.all.iter().flat_map(|condition| condition.tracks.iter().map(move |track| (condition, track)))
    }

    /// The longest distance between two frames of one track.
    pub(crate) fn longest_lag(&self) -> usize {
        self.tracks().map(|track| span(track) - 1).max().unwrap_or(0)
    }
}

impl Condition {
    /// Of the `file` with this `index` among all.
    fn new(mut file: TrackFile, label: String, index: usize, context: &Context<'_>) -> Result<Self> {
        let (path, frame_time) = (&context.data.tracks[index], context.frame_time.of(index));
        let (all, least) = (file.tracks.len(), context.min_spots.unwrap_or(0));
        file.tracks.retain(|track| track.frames.len() >= least as usize);
        if file.tracks.is_empty() {
            return Err(Error::input(
                format_args!("{path}: no track has {least} spots"),
                "Lower <<min_spots>>.",
            ));
        }
        if file.tracks.len() < all {
            let tracks = counted(all - file.tracks.len(), "track");
            context.note(format_args!("{path}: left out {tracks} of fewer than {least} spots."));
        }
        if let (Some(unit), Some(_)) = (file.length_unit.as_deref().map(quote), context.pixel_size) {
            context
                .note(format_args!("{path} is in {unit} already, so <<pixel_size>> is not applied to it."));
        }
        if let (Some(stated), Some(given)) = (file.frame_seconds, frame_time)
            && (stated / given - 1.0).abs() > 0.01
        {
            context
                .note(format!("{path} states {stated} s a frame. The {given} s of <<frame_time>> are used."));
        }
        if file.uncalibrated && frame_time.is_none() {
            context.note(format_args!(
                "{path} states 1 s a frame, as TrackMate does for a movie that was never calibrated, so results are \
                 in frames. Give the true time with <<frame_time>>."
            ));
        }
        if file.hidden > 0 {
            let tracks = counted(file.hidden, "track");
            context.note(format_args!("{path}: left out {tracks} that TrackMate's filters hide."));
        }
        Ok(Self {
            label,
            file: path.to_string(),
            tracks: file.tracks,
            unlinked: file.unlinked,
            length: file
                .length_unit
                .map(|unit| (1.0, unit))
                .or(context.pixel_size.map(|size| (size, "µm".into()))),
            frame_seconds: frame_time.or(file.frame_seconds),
            exposure: context.exposure.of(index),
        })
    }
}

/// Refuses exposures and frame times that are neither one for all `files` nor one for each.
pub(crate) fn check_counts(context: &Context<'_>, files: usize) -> Result<()> {
    let counts = [("exposure", context.exposure.0.len()), ("frame_time", context.frame_time.0.len())];
    counts.into_iter().find(|&(_, count)| count > 1 && count != files).map_or(Ok(()), |(field, count)| {
        let message = format_args!("<<{field}>> has {count} values for {}", counted(files, "file"));
        Err(Error::input(message, "Give one for all files, or one for each in their order."))
    })
}

/// The frames from a track's first to its last.
pub(crate) fn span(track: &Track) -> usize {
    offsets(track).next_back().map_or(0, |last| last + 1)
}

/// The frames in which a track was seen, counted from its first.
pub(crate) fn offsets(track: &Track) -> impl DoubleEndedIterator<Item = usize> + Clone {
    track.frames.iter().map(|frame| (frame - track.frames[0]) as usize)
}

/// The file's name without its endings, in characters that an index can hold.
fn stem(path: &Path) -> String {
    let is_compressed = path.extension().is_some_and(|ending| ending == "gz");
    let path = if is_compressed { path.with_extension("") } else { path.into() };
    path.file_stem().unwrap_or_default().to_string_lossy().replace(['[', ']', ',', '='], "_").trim().into()
}
