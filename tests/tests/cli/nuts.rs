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
    // The second population is either empty or like the first.
    desk.text("simulate --frames 15 --track-count 10 --exposure 0 --model brownian --fix gamma=1 --fix noise=0.1 --out .", 0);
    let job = "sample --tracks tracks.csv --exposure 0 --populations 2 --ess 400";
    let chosen = desk.json(job);
    assert_eq!(chosen, desk.json(&format!("{job} --sampler nuts")));
    desk.refuses(&format!("sample {SINE} --sampler nuts"), &["no gradient", "--sampler"]);
}

#[test]
fn a_mixture_has_the_posterior_that_a_walk_finds_on_plain_coordinates() {
    let (desk, model) = (desk!(), "--exposure 0 --model brownian --populations 2 --noise isotropic");
    let truth = "--fix gamma=[0.5,2] --fix share=0.4 --fix noise=0.02";
    desk.text(&format!("simulate --frames 8 --track-count 10 {model} {truth} --out ."), 0);
    let job = format!("sample --tracks tracks.csv {model} --prior gamma=lognormal(0,1)");
    let plain =
        desk.json(&format!("{job} --walk single --step gamma=0.8 --step share=2 --step noise=3 --thin 8"));
    for sampler in ["independent", "nuts"] {
        for (name, own) in desk.json(&format!("{job} --sampler {sampler}"))["parameters"].as_object().unwrap()
        {
            let other = &plain["parameters"][name];
            assert_near(
                &own["mean"],
                number(&other["mean"]),
                3.0 * (number(&own["mcse"]) + number(&other["mcse"])),
            );
        }
    }
}
