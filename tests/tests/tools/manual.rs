//! Every command in the README and the manual runs, and prints what the page says that it does.

use rootward_tests::{checkout, desk, finish};

/// What `.ci/run` does by itself, and what only measures.
const RUN_ELSEWHERE: [&str; 4] =
    ["cargo test", "--example", "cargo run --release --bin sensor", "cargo bench"];
const SPOTS: &str = "for name in spots control treated; do
    rootward simulate --frames 30 --exposure 1 --fix gamma=1 --fix alpha=0.7 --fix noise=0.2 --seed ${#name} --out . --force
    mv tracks.csv $name.csv
done > /dev/null";
/// Its landmarks take minutes in a dev build.
const SLOW: &str = "docs/diffusions.md";
const BREAK: &str = "=== end of block";

/// What a page expects to find in the folder that its commands run in.
fn setting(page: &str) -> &'static str {
    match page {
        "docs/anole.md" | "docs/regimes.md" | "docs/results.md" => "cp docs/data/anole/* .",
        "docs/diffusions.md" => "cp docs/data/sde_sine/* .",
        "docs/epidemic.md" => "cp docs/data/influenza/* .",
        "docs/many.md" => "cp docs/data/anole/* .; cat tree.nwk tree.nwk tree.nwk > trees.nwk",
        "docs/tracks.md" => SPOTS,
        _ => "",
    }
}

/// Returns the number of blocks that it ran.
fn check(page: &str) -> usize {
    let (desk, text) = (desk!(), std::fs::read_to_string(checkout().join(page)).unwrap());
    let blocks: Vec<_> =
        text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect();
    let (mut script, mut expected) = (setting(page).to_owned() + "\n", Vec::new());
    for (place, &(language, code)) in blocks.iter().enumerate() {
        let command = match language {
            "sh" if code.lines().all(|line| RUN_ELSEWHERE.iter().any(|known| line.contains(known))) => {
                continue;
            }
            "sh" => code.replace("cargo run --release -p rootward --", "rootward"),
            // The tests of the Python package run its own examples.
            "python" if !text.contains("import rootward") => format!("python3 - <<'END'\n{code}END\n"),
            _ => continue,
        };
        script += &format!("{command}echo '{BREAK}'\n");
        expected.push(
            blocks
                .get(place + 1)
                .filter(|(language, _)| *language == "text")
                .map_or("", |(_, output)| output),
        );
    }
    let printed =
        String::from_utf8(finish(&mut desk.copy(&checkout().join("docs"), "docs").shell(&script), 0).stdout)
            .unwrap();
    for (printed, expected) in printed.split(BREAK).zip(&expected) {
        // A page may leave lines out.
        let lacking: Vec<_> = expected
            .lines()
            .filter(|&line| line != "..." && !printed.lines().any(|own| own == line))
            .collect();
        assert!(lacking.is_empty(), "{page} shows\n{}\nbut the program prints{printed}", lacking.join("\n"));
    }
    expected.len()
}

#[test]
fn every_quick_page_is_true() {
    let pages = std::fs::read_dir(checkout().join("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let blocks: usize = pages
        .filter(|page| page.ends_with(".md") && page != SLOW)
        .chain(["README.md".into()])
        .map(|page| check(&page))
        .sum();
    assert!(blocks > 15, "only {blocks} blocks were found");
}

#[test]
#[ignore = "takes minutes"]
fn the_page_on_diffusions_is_true() {
    assert!(check(SLOW) > 1);
}
