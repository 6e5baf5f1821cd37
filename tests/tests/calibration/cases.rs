//! One case for each family of models, each route of the likelihood, and each sampler.

pub(crate) struct Case {
    pub(crate) name: &'static str,
    /// What `simulate` draws on.
    pub(crate) source: &'static str,
    pub(crate) model: &'static str,
    pub(crate) priors: &'static str,
    pub(crate) run: &'static str,
}

impl Case {
    pub(crate) fn data(&self) -> &'static str {
        match self.source.split(' ').next() {
            Some("--times") => "--series series.csv --time time",
            Some("--frames") => "--tracks tracks.csv",
            _ => "@",
        }
    }
}

/// A default run, with its own stopping rule, on a small random tree.
pub(crate) const fn case(name: &'static str, model: &'static str, priors: &'static str) -> Case {
    Case { name, source: "--tips 12", model, priors, run: "--chains 2 --ess 200" }
}

const fn on_tracks(name: &'static str, model: &'static str, priors: &'static str) -> Case {
    Case { source: "--frames 10 --track-count 5 --missing 0.1", ..case(name, model, priors) }
}

const fn guided(name: &'static str, model: &'static str, priors: &'static str) -> Case {
    Case { source: "--tips 5", run: "--chains 1 --draws 19 --thin 80", ..case(name, model, priors) }
}

const RATE_AND_ROOT: &str = "sigma2=inv_gamma(3,2) root=normal(1,2)";
const PAIR: &str = "sigma2[1,1]=lognormal(0,0.7) sigma2[2,2]=gamma(3,1) sigma2=lkj(1)";
const AT_BOUNDS: &str = "sigma2=lognormal(0,0.7) alpha=gamma(1,2) theta=normal(0,1) sqrt(noise)=uniform(0,1)";
const NUTS: &str = "--sampler nuts --chains 2 --ess 200";
const MIXED: &str = "gamma=lognormal(0,0.7) alpha=uniform(0.3,1.7) noise=gamma(2,10)";

pub(crate) const CASES: [Case; 30] = [
    case("bm", "--model bm", RATE_AND_ROOT),
    case("bm, noise", "--noise isotropic", "sqrt(sigma2)=uniform(0.3,2) noise=gamma(2,4) root=normal(0,1)"),
    case("bm, two traits", "--columns x,y --fix root=0", PAIR),
    case("bm, two traits, noise", "--columns x,y --fix root=0 --fix noise=[0.2,0.5]", PAIR),
    case("bm, two traits, noise, by NUTS", "--columns x,y --fix root=0 --fix noise=[0.2,0.5]", PAIR).by(NUTS),
    case("ou, noise, by NUTS", "--model ou --noise isotropic", AT_BOUNDS).by(NUTS),
    case("ou, noise", "--model ou --noise isotropic", AT_BOUNDS),
    case(
        "mk, all rates, by NUTS",
        "--model mk --states a,b --rates all",
        "q[1,2]=gamma(1,2) q[2,1]=lognormal(-1,1)",
    )
    .by(NUTS),
    on_tracks("powerlaw by NUTS", "--exposure 0.5 --noise isotropic", MIXED).by(NUTS),
    case("ou", "--model ou", "sigma2=lognormal(0,0.7) alpha=lognormal(-0.5,1) theta=normal(0,1)"),
    case(
        "ou, two traits",
        "--model ou --columns x,y --stationary-root --fix theta=0 --fix sigma2=1",
        "alpha[1,1]=gamma(3,4) alpha[2,2]=gamma(3,2) alpha=lkj(1)",
    ),
    case("eb", "--model eb", "sigma2=lognormal(0,0.7) rate_change=uniform(-2,0) root=normal(0,1)"),
    case("lambda", "--model lambda", "sigma2=lognormal(0,0.7) lambda=uniform(0,1) root=normal(0,1)"),
    case("trend", "--model trend --fix root=0", "sigma2=lognormal(0,0.7) velocity=normal(0,1)"),
    Case {
        source: "--times 20",
        ..case(
            "series",
            "--model ou --noise isotropic",
            "sigma2=gamma(3,3) alpha=gamma(2,4) theta=normal(0,1) noise=gamma(2,6)",
        )
    },
    case("mk", "--model mk --states a,b,c", "q=gamma(2,5)"),
    case("mk, all rates", "--model mk --states a,b --rates all", "q[1,2]=gamma(2,4) q[2,1]=lognormal(-1,1)"),
    case("joint walk", "--model bm", RATE_AND_ROOT)
        .by("--walk joint --step sigma2=0.6 --step root=1.2 --chains 1 --draws 19 --thin 60"),
    case("single walk", "--model bm", RATE_AND_ROOT)
        .by("--walk single --from-fit --chains 1 --draws 19 --thin 60"),
    on_tracks("powerlaw", "--exposure 0.5 --noise isotropic", MIXED),
    on_tracks(
        "brownian, drift",
        "--exposure 1 --model brownian --columns x --velocity --fix noise=0.1",
        "gamma=lognormal(0,0.7) velocity=normal(0,0.5)",
    ),
    on_tracks(
        "two loci",
        "--exposure 0 --model two-locus-rouse --fix noise=0.05",
        "gamma=lognormal(0,0.4) j=lognormal(1,0.4)",
    ),
    on_tracks(
        "two loci, heuristic",
        "--exposure 0 --model two-locus-heuristic --fix noise=0.05 --fix alpha=0.7",
        "j=lognormal(1,0.4) tau=lognormal(1,0.5)",
    ),
    on_tracks(
        "discrete rouse",
        "--exposure 0 --model discrete-rouse --fix noise=0.05",
        "gamma=lognormal(0,0.4) d=lognormal(-0.5,0.4)",
    ),
    on_tracks(
        "spline",
        "--exposure 0 --model spline --knots 2 --fix noise=0.05",
        "msd[1]=uniform(0.7,1.5) msd[2]=uniform(3,12)",
    ),
    on_tracks(
        "powerlaw-spline",
        "--exposure 0 --model powerlaw-spline --knots 2 --fix noise=0.05",
        "gamma=uniform(0.8,1.25) alpha=uniform(0.8,1.1) msd[1]=uniform(3.6,4.6) msd[2]=uniform(7,10)",
    ),
    on_tracks(
        "mixture",
        "--exposure 0 --model brownian --populations 2 --fix noise=0.05",
        "gamma[1]=lognormal(0,1) gamma[2]=lognormal(0,1) share[1]=uniform(0,1)",
    ),
    guided(
        "guided ou",
        "--model ou --fix noise=0.1 --fix theta=0",
        "sigma2=lognormal(0,0.7) alpha=gamma(2,3)",
    )
    .by("--method guided --chains 1 --draws 19 --thin 30"),
    guided(
        "sde",
        "--model sde --drift -k*sin(x) --diffusion s*(1+0.6*cos(x)) --steps 3 --fix root=1 --fix noise=0.05",
        "k=gamma(3,3) s=lognormal(-0.3,0.4)",
    ),
    Case {
        source: "--tips 3",
        ..guided(
            "kunita",
            "--model kunita --columns x1,y1,x2,y2,x3,y3 --steps 2 --fix root=[0,0,1,0,0,1] --fix noise=0.002",
            "amplitude=lognormal(-1.5,0.4) width=lognormal(0,0.5)",
        )
    },
];

impl Case {
    const fn by(self, run: &'static str) -> Self {
        Self { run, ..self }
    }
}
