//! Tells the crate whether it is optimised, and whether it may then have vector lanes.
//!
//! Kernels must be inlined to gain the instructions of their vector lanes. Without optimisation, inlined
//! functions share no stack slots, and one frame of a matrix filter in lanes would take megabytes.
//!
//! A microcontroller has no lanes. The guided passes are so large that there they are better not inlined.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(optimised, vectorised)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level != "0") {
        println!("cargo::rustc-cfg=optimised");
        if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system != "none") {
            println!("cargo::rustc-cfg=vectorised");
        }
    }
}
