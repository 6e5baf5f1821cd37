//! `cargo install`, from a git URL and from packages.

use rootward_tests::{Desk, checkout, desk, fails, finish, json_of};

/// Runs `script`, which installs into `$PWD/installed`, and then the README's job with that program.
fn installs(desk: &Desk, script: &str) {
    let mut shell = desk.shell(script);
    // Unoptimised, and with the dependencies kept from test to test, since this is about what is shipped.
    shell
        .env("CHECKOUT", checkout().canonicalize().unwrap())
        .env("CARGO_TARGET_DIR", checkout().join("target/installing"));
    finish(shell.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false"), 0);

    let installed = |options: &str| {
        let mut command = std::process::Command::new(desk.path("installed/bin/rootward"));
        command
            .current_dir(desk.path(""))
            .args("sample --tree tree.nwk --traits traits.csv --columns SVL".split(' '));
        command.args(options.split(' '));
        command
    };
    desk.copy(&checkout().join("docs/data/anole"), ".");
    assert_eq!(json_of(&mut installed("--out run"), 0), desk.json("sample @ --columns SVL"));
    assert!(desk.read("run/report.html").contains("<style>body"));
    fails(&mut installed("--board stm32f405 --emulate --firmware ."), 2, &["no firmware"]);
}

/// From the last commit.
#[test]
#[ignore = "builds the whole program once more"]
fn from_a_git_url() {
    installs(
        &desk!(),
        r#"cargo install --debug --locked --root installed --git "file://$CHECKOUT" rootward"#,
    );
}

#[test]
#[ignore = "builds the whole program once more"]
fn from_packages() {
    let script = r#"
        (cd "$CHECKOUT" && cargo package --locked --allow-dirty --no-verify -p rootward-core -p rootward-engine -p rootward)
        for package in "$CARGO_TARGET_DIR"/package/*.crate; do tar -xzf "$package"; done
        for library in rootward-[a-z]*; do patches+=(--config "patch.crates-io.${library%-*}.path='$PWD/$library'"); done
        cargo install --debug --root installed --path rootward-[0-9]* "${patches[@]}""#;
    installs(&desk!(), script);
}
