//! Each layer uses only those before it, in the order that docs/architecture.md gives.

use std::path::Path;

use rootward_tests::checkout;

/// The code of a file, or of all files in a folder, without comments.
fn code(path: &Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| code(&entry.unwrap().path())).collect(),
        Err(_) => {
            let text = std::fs::read_to_string(path).unwrap();
            text.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
        }
    }
}

/// `list` has the layers of the crate in `folder`, each in backticks.
fn check(folder: &str, list: &str) {
    let layers: Vec<&str> = list.split('`').skip(1).step_by(2).collect();
    let sources = checkout().join(folder).join("src");
    for entry in sources.read_dir().unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir()) {
        assert!(layers.contains(&entry.file_name().to_str().unwrap()), "{entry:?} is not listed");
    }
    for (place, layer) in layers.iter().enumerate() {
        let path = sources.join(layer);
        let code = code(&if path.is_dir() { path } else { path.with_extension("rs") });
        for import in code.split("crate::").skip(1) {
            let end = if import.starts_with('{') { '}' } else { ':' };
            let mut names = import.split([end, ';']).next().unwrap().split([' ', ',', '{', ':']);
            assert_eq!(names.find(|name| layers[place + 1..].contains(name)), None, "{layer} uses it");
        }
    }
}

#[test]
fn no_layer_uses_a_later_one() {
    let page = std::fs::read_to_string(checkout().join("docs/architecture.md")).unwrap();
    let between = |start, end| page.split_once(start).unwrap().1.split_once(end).unwrap().0;
    check("core", between("The core's layers are", "."));
    let rows = between("| Module |", "\n\n").lines();
    check("engine", &rows.filter_map(|row| row.split('|').nth(1)).collect::<String>());
}

#[test]
fn the_engine_needs_no_terminal() {
    let mut tree = std::process::Command::new(env!("CARGO"));
    tree.current_dir(checkout()).args("tree --offline -p rootward-engine -e normal --prefix none".split(' '));
    let crates = String::from_utf8(rootward_tests::finish(&mut tree, 0).stdout).unwrap();
    let has = |name| crates.lines().any(|line| line.starts_with(name));
    assert!(has("rootward-core") && !has("clap") && !has("indicatif"), "{crates}");
}

#[test]
fn every_public_type_of_the_core_can_be_logged() {
    let sources = checkout().join("core/src");
    let (code, listed) = (code(&sources), code(&sources.join("logging.rs")));
    let mut names = Vec::new();
    for (place, kind) in code.match_indices("pub struct ").chain(code.match_indices("pub enum ")) {
        let attributes = code[..place].rsplit([';', '}']).next().unwrap();
        let name = code[place + kind.len()..].split(|c: char| !c.is_alphanumeric()).next().unwrap();
        names.extend((!attributes.contains("defmt::Format")).then_some(name));
    }
    // Some layers have types of the same name.
    let times_listed = |name: &str| {
        ["<", ";"].map(|end| {
            listed.matches(&format!(" {name}{end}")).count()
                + listed.matches(&format!(":{name}{end}")).count()
        })
    };
    for name in &names {
        assert_eq!(
            times_listed(name).iter().sum::<usize>(),
            names.iter().filter(|own| *own == name).count(),
            "{name}"
        );
    }
    assert!(names.contains(&"Sampler"));
}
