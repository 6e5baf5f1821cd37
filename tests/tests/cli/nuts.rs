//! Runs that follow gradients.

use rootward_tests::{SINE, assert_near, desk, finish, json_of, number};

#[test]
fn a_large_covariance_has_its_conjugate_posterior() {
    let (desk, columns) = (desk!(), "--columns a,b,c,d,e,f,g");
    desk.text(&format!("simulate --tips 12 {columns} --cov diagonal --out ."), 0);
    let fit = desk.json(&format!("fit @ {columns} --fix root=0 --no-intervals"));
    let sample =
        desk.json(&format!("sample @ {columns} --fix root=0 --prior sigma2=inv_wishart(12,2) --ess 2000"));
    assert_eq!(sample["divergences"], 0);
    for (name, summary) in sample["parameters"].as_object().unwrap() {
        let scale = if name[7..8] == name[9..10] { 2.0 } else { 0.0 };
        let mean = (scale + 12.0 * number(&fit["parameters"][name]["estimate"])) / (12.0 + 12.0 - 7.0 - 1.0);
        assert_near(&summary["mean"], mean, 4.0 * number(&summary["mcse"]));
    }
}

#[test]
fn a_run_is_replayed_on_any_machine() {
    let (desk, job) = (
        desk!(),
        "sample @anole --columns SVL,HL,HLL,FLL,LAM --noise diagonal --sampler nuts --draws 20 --out run",
    );
    assert!(json_of(&mut desk.command(job), 3)["divergences"].is_u64());
    finish(desk.command("replay run --threads 1").env("ROOTWARD_SIMD", "none"), 0);
}

#[test]
fn nuts_takes_over_only_where_independent_proposals_fit_badly() {
    let desk = desk!();
    assert!(desk.json("sample @anole --columns SVL --model ou --noise isotropic")["divergences"].is_null());
    // The noises are tied closely to each other, but not once they are near 0.
    desk.text(
        "simulate --frames 20 --track-count 20 --exposure 0 --fix gamma=1 --fix alpha=0.6 --fix noise=0.02 --out .",
        0,
    );
    let job = "sample --tracks tracks.csv --exposure 0";
    let (chosen, kept) = (desk.json(job), desk.json(&format!("{job} --sampler independent --ess 400")));
    assert_eq!(chosen, desk.json(&format!("{job} --sampler nuts")));
    for (name, own) in chosen["parameters"].as_object().unwrap() {
        let other = &kept["parameters"][name];
        assert_near(
            &own["mean"],
            number(&other["mean"]),
            4.0 * (number(&own["mcse"]) + number(&other["mcse"])),
        );
    }
    desk.refuses(&format!("sample {SINE} --sampler nuts"), &["no gradient", "--sampler"]);
}
