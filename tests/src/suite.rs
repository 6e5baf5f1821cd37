//! One short job for each family of models and each route, and for the extremes of arithmetic.

use crate::{Desk, EPIDEMIC, SIMULATE_TRACKS, SINE, TUTORIAL, checkout};

/// Long enough for every phase of warm-up. Emulated soft floats are slow.
const SHORT: &str = "--chains 1 --burn-in 20 --draws 12";

impl Desk {
    /// Writes the data of the suite, and returns its commands in this `precision`. Each ends with status 3.
    pub fn suite(&self, precision: &str) -> Vec<String> {
        self.text(&format!("{SIMULATE_TRACKS} --force"), 0);
        self.text("simulate --tips 4 --model kunita --landmarks 3 --fix amplitude=0.1 --fix width=1 --out . --force", 0);
        self.copy(&checkout().join("docs/data/influenza"), ".");
        self.write("wells.csv", "time,x\n0,1\n1,-1.1\n2,-0.9\n3,1\n4,-1\n");
        let (pair, tracks) = ("@anole --columns SVL,HL", "--tracks sim/tracks.csv --exposure 0.5");
        let models = [
            TUTORIAL,
            pair,
            &format!("{pair} --noise full"),
            &format!("{pair} --se LAM,TL --walk single --step sigma2=0.2 --step root=0.1"),
            &format!("{pair} --model ou --cov isotropic --fix theta=4"),
            "@anole --columns SVL --model ou --noise isotropic",
            "@anole --columns SVL --model eb",
            "@anole --columns HL --model lambda --predictors SVL",
            "@anole --columns SVL --model trend --fix root=4",
            tracks,
            &format!("{tracks} --model two-locus-rouse"),
            "@anole --columns ecomorph --model mk",
            "@anole --columns ecomorph --model mk --rates symmetric --walk joint --step q=0.2",
            "@anole --columns SVL,HL,HLL,FLL,LAM,TL --sampler nuts",
            SINE,
            &format!("{TUTORIAL} --method guided"),
            "@ --model kunita --align none --steps 2",
            "--series series.csv --time day --family poisson --noise isotropic",
            &format!("{EPIDEMIC} --steps 2 --prior b=lognormal(0.5,0.5) --fix g=0.5"),
            "--series wells.csv --time time --model sde --drift a*x*(1-x^2) --diffusion 1 --noise none --steps 12 --prior a=uniform(3,6)",
        ];
        // Rates whose draws are subnormal, and rates that overflow now and then.
        let [least, most] = if precision == "f32" { [-95, 86] } else { [-725, 707] };
        let prior = |log: i32| {
            format!(
                "@anole --columns SVL --prior-only --prior log(sigma2)=normal({log},2) --walk single --step sigma2=4 --step root=4 --chains 1 --burn-in 3000 --draws 15"
            )
        };
        let long = "@anole --columns SVL --prior-only --chains 2 --thin 1000 --draws 10".into();
        let jobs =
            models.iter().map(|model| format!("{model} {SHORT}")).chain([prior(least), prior(most), long]);
        jobs.map(|job| format!("sample {job} --precision {precision}")).collect()
    }
}
