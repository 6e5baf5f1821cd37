//! Building the firmware for one job.

use std::fs;
use std::path::{Path, PathBuf};

use rootward_core::job::{FilterJob, Job, Moves};
use rootward_core::model::Model;
use rootward_core::model::gaussian::{Route, TraitModel};
use rootward_core::model::guided::{Dynamics, GuidedModel, Process, Response};
use rootward_core::model::series::SeriesModel;

use super::tools::{CARGO, FLIP_LINK, RUSTC};
use super::{Board, Firmware};
use crate::terminal::say;
use rootward_engine::lanes::Float;
use rootward_engine::{Error, Result};

/// Arenas grow in steps of this many bytes, so that similar jobs share an image.
const ARENA_STEP: usize = 512;
/// The static data beside the arena: RTT's buffer of 1 KiB, its control block, and a few words. An emulator
/// has no RTT, but a job that fits there should fit the board too.
const OTHER_STATIC_BYTES: usize = 1024 + 128;
/// An upper bound on the stack without the matrix filter is these bytes, and these numbers. This and the next
/// bounds are about 1 KiB above the deepest stacks that were measured, on the Cortex-M0 and the Cortex-M4F.
const BASE_STACK_BYTES: usize = 5632;
const BASE_STACK_NUMBERS: usize = 384;
/// The bytes for an exact filter, which has no random streams.
const FILTER_STACK_BYTES: usize = 2304;
/// The bytes that it grows by in an image of all models, whose functions are merged into larger frames.
const ALL_MODELS_STACK_BYTES: usize = 4608;
/// The matrices that the matrix filter keeps on the stack. Guiding keeps as many more, and a gradient twice as many.
const STACK_MATRICES: usize = 24;
/// The numbers that these features keep there.
const STACK_NUMBERS: [(&str, usize); 6] = [
    ("switching", 256),
    ("nuts", 768),
    ("augmented", 1024),
    ("sde", 1152),
    ("guided", 1104),
    ("tracks", 384),
];
/// The features that an image of all models has no room for.
const OWN_IMAGE: [&str; 5] = ["motion", "nuts", "regimes", "augmented", "transforms"];
const DIMENSIONS: [(&str, usize); 3] = [("dim-2", 2), ("dim-4", 4), ("dim-8", 8)];

/// What goes into an image.
#[derive(Debug)]
pub(super) struct Build {
    /// Its name among the programs of the firmware crate.
    program: &'static str,
    features: Vec<&'static str>,
    arena_bytes: usize,
    stack_bytes: usize,
    emulate: bool,
}

/// Where the firmware comes from.
#[derive(Debug)]
pub(super) enum Source {
    Image(Firmware),
    /// The folder of the firmware crate.
    Checkout(PathBuf),
}

impl Source {
    /// What the user named, or else the checkout that built this program.
    pub(super) fn find(named: Option<&Path>, board: &Board, emulate: bool) -> Result<Self> {
        let path = named.unwrap_or(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/..")));
        if let Ok(elf) = fs::read(path) {
            return Firmware::read(elf, path, board, emulate).map(Self::Image);
        }
        let folders = [path.join("firmware"), path.into()];
        let found = folders.into_iter().find(|folder| folder.join("link/job.x").exists());
        let folder = found.and_then(|folder| folder.canonicalize().ok()).ok_or_else(|| {
            Error::input(
                format_args!("there is no firmware at {}", path.display()),
                "Name a firmware image, or a checkout of Rootward, with --firmware.",
            )
        })?;
        FLIP_LINK.require()?;
        needs_core_from_source(&board.target)?;
        Ok(Self::Checkout(folder))
    }
}

impl Build {
    /// `program` in the precision `T`, with `features`. It keeps `room` numbers in its arena, and up to `on_stack`
    /// more on its stack than the simplest sampler does.
    pub(super) fn new<T: Float>(
        program: &'static str,
        features: &[&'static str],
        room: usize,
        on_stack: usize,
        emulate: bool,
    ) -> Self {
        Self {
            program,
            features: [&[T::NAME, if emulate { "semihosting" } else { "rtt" }], features].concat(),
            arena_bytes: (room * size_of::<T>()).next_multiple_of(ARENA_STEP),
            stack_bytes: BASE_STACK_BYTES + (BASE_STACK_NUMBERS + on_stack) * size_of::<T>(),
            emulate,
        }
    }

    pub(super) fn for_job<T: Float>(job: &Job<'_, T>, emulate: bool) -> Self {
        // The columns that go through one matrix filter.
        let (mut features, columns): (Vec<_>, _) = match job.model {
            Model::Traits(model, route, _) => {
                let contrasts = (route == Route::Contrasts).then_some("contrasts");
                let columns = if model.is_correlated() { model.columns } else { 1 };
                (trait_features(&model).chain(contrasts).collect(), columns)
            }
            Model::Regimes(model, ..) => (
                process_features(&model).chain(["regimes"]).collect(),
                if model.is_correlated() { model.columns } else { 1 },
            ),
            Model::Augmented(model) => {
                (process_features(&model.traits).chain(["augmented"]).collect(), model.traits.columns)
            }
            Model::Guided(model) => guided_features(&model),
            Model::Tracks(model, data) => {
                let further = [("motion", model.needs_motion(&data)), ("switching", model.switches())];
                let further =
                    further.into_iter().filter_map(|(feature, is_needed)| is_needed.then_some(feature));
                (["tracks"].into_iter().chain(further).collect(), 1)
            }
            Model::Character(..) => (vec!["mk"], 1),
            Model::Spectrum(..) => (vec!["spectrum"], 1),
        };
        let dimension = add_dimension(&mut features, columns);
        features.extend(job.parameters.is_sheared().then_some("shears"));
        features.push(job.settings.moves.feature());
        let passes =
            if job.settings.moves == Moves::Nuts { 3 } else { 1 } + usize::from(features.contains(&"guided"));
        let on_stack = on_stack(&features, dimension, passes);
        Self::new::<T>("rootward-firmware", &features, job.room(), on_stack, emulate)
    }

    pub(super) fn for_filter<T: Float>(job: &FilterJob<'_, T>, emulate: bool) -> Self {
        let (mut features, columns) = match job.model {
            SeriesModel::Traits(model, _) => {
                (trait_features(&model).collect(), if model.is_correlated() { model.columns } else { 1 })
            }
            SeriesModel::Character(_) => (vec!["mk"], 1),
            SeriesModel::Guided(model) => guided_features(&model),
        };
        let (dimension, is_guided) =
            (add_dimension(&mut features, columns), matches!(job.model, SeriesModel::Guided(_)));
        let on_stack = if is_guided {
            on_stack(&features, dimension, 2)
        } else {
            STACK_MATRICES * dimension * dimension
        };
        let build = Self::new::<T>("filter", &features, job.room(), on_stack, emulate);
        let spared = if is_guided { 0 } else { BASE_STACK_BYTES - FILTER_STACK_BYTES };
        Self { stack_bytes: build.stack_bytes - spared, ..build }
    }

    /// The same precision and log, with every model and half of the board's RAM for their storage.
    /// A job that needs what would not fit beside them keeps its own image.
    pub(super) fn with_all_models(self, board: &Board) -> Self {
        if self.features.iter().any(|own| OWN_IMAGE.contains(own)) {
            return self;
        }
        let features = self.features.into_iter().take(2).chain(["all-models"]).collect();
        let arena_bytes = self.arena_bytes.max(board.ram.length as usize / 2);
        Self { features, arena_bytes, stack_bytes: self.stack_bytes + ALL_MODELS_STACK_BYTES, ..self }
    }

    /// What an image needs for the job, in words.
    pub(super) fn needs(&self) -> String {
        format!(
            "the features {}, and ROOTWARD_ARENA_BYTES={}, in the program {}",
            self.features.join(","),
            self.arena_bytes,
            self.program
        )
    }

    /// An upper bound on the image's static data.
    pub(super) fn static_bytes(&self) -> u64 {
        (self.arena_bytes + OTHER_STATIC_BYTES) as u64
    }

    /// An upper bound on its stack. Every test that runs a job holds it against the depth that was reached.
    pub(super) fn stack_bytes(&self) -> u64 {
        self.stack_bytes as u64
    }

    pub(super) fn run(&self, board: &Board, sources: &Path) -> Result<Firmware> {
        let mut cargo = CARGO.command();
        cargo.current_dir(sources).args(["build", "--release", "--locked", "--no-default-features"]);
        cargo.args(["--bin", self.program]);
        // Other flags rebuild everything, so they get a folder of their own.
        let target = sources.join("target").join(board.cpu.as_deref().unwrap_or_default());
        cargo.args(["--target", &board.target, "--features", &self.features.join(",")]);
        cargo.arg("--target-dir").arg(&target).env("ROOTWARD_EMULATED", if self.emulate { "1" } else { "" });
        cargo.env("ROOTWARD_BOARD", &board.name).env("ROOTWARD_ARENA_BYTES", self.arena_bytes.to_string());
        cargo.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", &board.opt_level);
        // Flags that are meant for the desktop would not link here.
        cargo.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
        cargo.envs(board.cpu.as_ref().map(|cpu| ("RUSTFLAGS", format!("-Ctarget-cpu={cpu}"))));
        if needs_core_from_source(&board.target)? {
            cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_UNSTABLE_BUILD_STD", "core");
        }
        say(format_args!("Building the firmware for {} ({}).", board.name, self.features.join(", ")));
        let unreadable = |error: std::io::Error| {
            Error::other(
                format_args!("cannot use {}: {error}", target.display()),
                "Name a checkout that you can write to with --firmware.",
            )
        };
        // Every build writes the same file, so another run must wait until this one has read it.
        let lock = fs::create_dir_all(&target)
            .and_then(|()| fs::File::create(target.join("build.lock")))
            .map_err(unreadable)?;
        lock.lock().map_err(unreadable)?;
        CARGO.output(&mut cargo)?;
        let path = target.join(&board.target).join("release").join(self.program);
        Firmware::read(fs::read(&path).map_err(unreadable)?, &path, board, self.emulate)
    }
}

/// Its feature and its dimension. More `columns` than any holds are reduced to contrasts, which need only the smallest.
fn matrix_filter(columns: usize) -> (&'static str, usize) {
    DIMENSIONS.into_iter().find(|&(_, most)| columns <= most).unwrap_or(DIMENSIONS[0])
}

fn guided_features<T>(model: &GuidedModel<'_, T>) -> (Vec<&'static str>, u16) {
    match model.process {
        Process::Linear(model, response) => {
            let responses = (response != Response::Normal).then_some("responses");
            (trait_features(&model).chain(["guided"]).chain(responses).collect(), model.columns)
        }
        Process::Nonlinear(model) => {
            let family = if model.dynamics == Dynamics::Formulas { "sde" } else { "kunita" };
            (vec![family], model.columns / u16::from(model.axes))
        }
    }
}

/// Adds the feature of the matrix filter for so many `columns`, and returns its dimension, or 0 if there is none.
fn add_dimension(features: &mut Vec<&'static str>, columns: u16) -> usize {
    match usize::from(columns) {
        columns if features.contains(&"kunita") => {
            features.extend((columns > 8).then_some("landmarks-32"));
            columns.next_multiple_of(8)
        }
        0 | 1 => 0,
        columns => {
            let (feature, dimension) = matrix_filter(columns);
            features.push(feature);
            dimension
        }
    }
}

/// The numbers that so many `passes` keep on the stack.
fn on_stack(features: &[&str], dimension: usize, passes: usize) -> usize {
    let numbers = STACK_NUMBERS.iter().filter(|(feature, _)| features.contains(feature));
    STACK_MATRICES * passes * dimension * dimension + numbers.map(|(_, count)| count).sum::<usize>()
}

fn trait_features(model: &TraitModel) -> impl Iterator<Item = &'static str> + use<> {
    ["traits"].into_iter().chain(process_features(model))
}

fn process_features(model: &TraitModel) -> impl Iterator<Item = &'static str> + use<> {
    (model.design() > 0).then_some("regression").into_iter().chain(model.process.feature())
}

fn needs_core_from_source(target: &str) -> Result<bool> {
    let libraries =
        Path::new(RUSTC.output(RUSTC.command().args(["--print", "sysroot"]))?.trim()).join("lib/rustlib");
    match [target, "src/rust/library"].map(|part| libraries.join(part).exists()) {
        [true, _] => Ok(false),
        [false, true] => Ok(true),
        [false, false] => Err(Error::other(
            format_args!("the Rust target {target} is not installed"),
            format_args!("Install it with `rustup target add {target}`."),
        )),
    }
}
