//! The track files of one analysis, and their units.

use std::ffi::OsStr;
use std::path::Path;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::read::{Input, Track, TrackColumns, TrackFile};
use crate::text::{counted, quote};

/// The most files in one analysis.
const MOST_CONDITIONS: usize = 64;
/// The value of `cells` that names no column.
pub(crate) const CELLS_ARE_FILES: &str = "files";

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
        if inputs.len() > MOST_CONDITIONS && context.cells.is_none() {
            return Err(Error::input(
                format_args!("there are more than the limit of {MOST_CONDITIONS} track files"),
                "Name fewer.",
            ));
        }
        check_counts(context, inputs.len())?;
        let coordinates = if context.columns == ["all"] { Vec::new() } else { context.columns.clone() };
        let (group, particle) = naming_columns(context)?;
        let columns = TrackColumns {
            particle,
            group,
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
        let condition = |(index, (file, label))| Condition::new(file, label, index, context);
        let all = files.into_iter().zip(labels(context)).enumerate().map(condition).collect::<Result<_>>()?;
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
pub(crate) fn stem(path: &Path) -> String {
    let is_compressed = path.extension().is_some_and(|ending| ending == "gz");
    let path = if is_compressed { path.with_extension("") } else { path.into() };
    as_index(path.file_stem().unwrap_or_default())
}

/// Likewise that of its folder.
pub(crate) fn folder_name(path: &Path) -> String {
    as_index(path.parent().and_then(Path::file_name).unwrap_or(".".as_ref()))
}

fn as_index(name: &OsStr) -> String {
    name.to_string_lossy().replace(['[', ']', ',', '='], "_").trim().into()
}

/// The first names that tell all files apart: their own, their folders', both, or numbers.
fn labels(context: &Context<'_>) -> Vec<String> {
    let inputs = &context.data.tracks;
    let namings: [fn(&Path) -> String; 3] =
        [stem, folder_name, |path| format!("{}/{}", folder_name(path), stem(path))];
    // Options that count such files must still find them.
    let options = [&context.fix, &context.prior, &context.step, &context.derive];
    let counts = |text: &String| {
        let is_numbered = |(before, after): (&str, &str)| {
            before.ends_with(char::is_alphanumeric) && after.starts_with(|own: char| own.is_ascii_digit())
        };
        text.match_indices('[').any(|(at, _)| is_numbered((&text[..at], &text[at + 1..])))
    };
    let tried = if options.into_iter().flatten().any(counts) { &namings[..1] } else { &namings };
    let are_distinct = |all: &Vec<String>| {
        all.iter().enumerate().all(|(at, own)| !own.is_empty() && !all[..at].contains(own))
    };
    let named = tried
        .iter()
        .map(|naming| inputs.iter().map(|input| naming(&input.name)).collect())
        .find(are_distinct);
    named.unwrap_or_else(|| (1..=inputs.len()).map(|number| number.to_string()).collect())
}

/// The columns of [`TrackColumns::group`] and [`TrackColumns::particle`].
fn naming_columns(context: &Context<'_>) -> Result<(Option<String>, Option<String>)> {
    let cells = context.cells.clone().filter(|own| own != CELLS_ARE_FILES);
    match context.particle.as_deref().and_then(|own| own.split_once(',')) {
        None => Ok((cells, context.particle.clone())),
        Some((group, own)) if cells.is_none_or(|cells| cells == group) => {
            Ok((Some(group.into()), Some(own.into())))
        }
        Some(_) => Err(Error::input(
            "with a column of <<cells>>, a track is named by that and by one more",
            "Give <<particle>> one column.",
        )),
    }
}
