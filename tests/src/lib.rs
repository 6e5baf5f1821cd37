//! Runs the command line as a user does, in a folder of its own.

pub mod debugger;
mod suite;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// The model of the Hyperiax tutorial, whose posterior is known by quadrature.
pub const TUTORIAL: &str = "@gaussian_tree --columns x,y --cov isotropic --fix root=0 --fix noise=0.01 \
                            --prior sigma2=inv_gamma(3,2)";

/// A non-linear diffusion, whose posterior on its example data is known by quadrature.
pub const SINE: &str = "@sde_sine --model sde --drift -k*sin(x) --diffusion s*(1+0.3*cos(x)) --steps 8 \
                        --fix root=1 --fix noise=0.02 --prior k=gamma(3,3) --prior s=lognormal(0,0.5)";

/// An epidemic with hidden states and bounds, on the series of `docs/data/influenza`.
pub const EPIDEMIC: &str = "--series series.csv --time day --model sde --hidden S,I --drift -b*S*I/763 --drift b*S*I/763-g*I \
                            --diffusion [-sqrt(b*S*I/763),0] --diffusion [sqrt(b*S*I/763),-sqrt(g*I)] --fix root=[760,3] \
                            --observe ill=negative_binomial(I,20) --bounds S=absorb(0,inf) --bounds I=absorb(0,inf)";

/// Writes `sim/tracks.csv`: short tracks with gaps, blur and noise.
pub const SIMULATE_TRACKS: &str = "simulate --frames 16 --track-count 9 --exposure 0.5 --missing 0.3 \
                                   --fix gamma=1 --fix alpha=0.8 --fix noise=0.1 --out sim";

/// The root of the checkout.
pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A new [`Desk`] for the program that Cargo built for the calling test.
#[macro_export]
macro_rules! desk {
    () => {
        $crate::Desk::new(env!("CARGO_BIN_EXE_rootward-under-test"))
    };
}

/// An empty folder, and the program to run in it.
#[derive(Debug)]
pub struct Desk {
    program: PathBuf,
    folder: TempDir,
}

impl Desk {
    /// See [`desk!`]. `ROOTWARD_UNDER_TEST` names another build to test in place of `program`.
    pub fn new(program: &str) -> Self {
        let program =
            std::env::var_os("ROOTWARD_UNDER_TEST").map_or(program.into(), |other| checkout().join(other));
        Self { program, folder: tempfile::tempdir().unwrap() }
    }

    /// The path of a file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file.
    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), text).unwrap();
        self
    }

    /// Reads a file.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The command for `line`, which is split at blanks. `@NAME` stands for the tree and the traits
    /// of that example, and `@` alone for `tree.nwk` and `traits.csv` in the folder.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(self.folder.path());
        for word in line.split_whitespace() {
            let Some(example) = word.strip_prefix('@') else {
                command.arg(word);
                continue;
            };
            let folder =
                if example.is_empty() { PathBuf::new() } else { checkout().join("docs/data").join(example) };
            command.arg("--tree").arg(folder.join("tree.nwk")).arg("--traits").arg(folder.join("traits.csv"));
        }
        command
    }

    /// The command that has `bash` run `script` in the folder, with the program on its path as `rootward`.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Command {
        let programs = self.path(".programs");
        if std::fs::create_dir(&programs).is_ok() {
            std::os::unix::fs::symlink(&self.program, programs.join("rootward")).unwrap();
        }
        let mut bash = Command::new("bash");
        bash.args(["-euo", "pipefail", "-c", script]).current_dir(self.folder.path());
        bash.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        bash
    }

    /// Copies the folder `from`, with all in it, to `name`.
    pub fn copy(&self, from: &Path, name: &str) -> &Self {
        std::fs::create_dir_all(self.path(name)).unwrap();
        for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
            let own = format!("{name}/{}", entry.file_name().to_str().unwrap());
            _ = if entry.path().is_dir() {
                self.copy(&entry.path(), &own)
            } else {
                self.write(&own, std::fs::read(entry.path()).unwrap())
            };
        }
        self
    }

    /// The names in one of its folders, in order; none if there is no such folder.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(name)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// What `line` prints. It must end with `status`.
    #[track_caller]
    pub fn text(&self, line: &str, status: i32) -> String {
        String::from_utf8(finish(&mut self.command(line), status).stdout).unwrap()
    }

    /// The JSON result of `line`, which must succeed.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        json_of(&mut self.command(line), 0)
    }

    /// Asserts that `line` is refused as bad input, with a message that has all these `words`.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &[&str]) {
        let output = finish(&mut self.command(line), 2);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.stdout.is_empty() && words.iter().all(|word| said.contains(word)),
            "{line}: {words:?} in {said}"
        );
    }
}

/// The JSON result of `command`, which must end with `status`.
#[track_caller]
pub fn json_of(command: &mut Command, status: i32) -> Value {
    serde_json::from_slice(&finish(command.arg("--json"), status).stdout).unwrap()
}

/// The output of `command`, which must end with `status`.
#[track_caller]
pub fn finish(command: &mut Command, status: i32) -> Output {
    let output = command.output().unwrap();
    assert_eq!(
        output.status.code(),
        Some(status),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output
}

/// Asserts that `command` ends with `status`, and a message that has all these `words`.
#[track_caller]
pub fn fails(command: &mut Command, status: i32, words: &[&str]) {
    let said = String::from_utf8(finish(command, status).stderr).unwrap();
    assert!(words.iter().all(|word| said.contains(word)), "{command:?}: {words:?} in {said}");
}

/// A JSON number.
#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// Asserts that a JSON number is within `tolerance` of `expected`.
#[track_caller]
pub fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!((number(value) - expected).abs() <= tolerance, "{value} is not {expected} within {tolerance:e}");
}
