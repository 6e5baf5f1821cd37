//! States that are smoothed in vector lanes.

use rootward_tests::{desk, json_of};

#[test]
fn states_have_the_bits_of_scalars() {
    let desk = desk!();
    for model in [
        "--columns SVL,HL,HLL --noise isotropic",
        "--columns SVL,HL --model ou",
        "--columns SVL,HL --cov diagonal --model lambda --predictors LAM",
    ] {
        // The last batch of draws does not fill its lanes.
        let line = format!("states @anole {model} --draws 11");
        let [scalar, widest] =
            ["none", ""].map(|cap| json_of(desk.command(&line).env("ROOTWARD_SIMD", cap), 3));
        assert_eq!(widest, scalar, "{model}");
    }
}
