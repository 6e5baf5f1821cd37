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
            Some("--tree") => "--tree painted.nwk --traits traits.csv",
            _ => "@",
        }
    }

    /// Whether `loglik` gives it without simulation.
    pub(crate) fn has_exact_likelihood(&self) -> bool {
        !["--steps", "--family", "--regimes", "--shifts"].iter().any(|option| self.model.contains(option))
    }
}

/// A default run, with its own stopping rule, on a small random tree.
pub(crate) const fn case(name: &'static str, model: &'static str, priors: &'static str) -> Case {
    Case { name, source: "--tips 12", model, priors, run: "--chains 2 --ess 200" }
}

const fn on_tracks(name: &'static str, model: &'static str, priors: &'static str) -> Case {
    Case { source: "--frames 10 --track-count 5 --missing 0.1", ..case(name, model, priors) }
}

/// A diffusion takes longer, so it gets a smaller tree.
const fn on_few_tips(name: &'static str, model: &'static str, priors: &'static str) -> Case {
    Case { source: "--tips 5", ..case(name, model, priors) }
}

/// The tree of the case that is painted.
pub(crate) const PAINTED: &str = "(((t1:1,t2:1):0.5,(t3[&regime=b]:0.7,t4:0.7):0.8):1,((t5:0.4,t6:0.4):1.1,\
                                  (t7[&regime=a]:1.2,(t8:0.3,t9:0.3):0.9):0.3)[&regime=b]:1)[&regime=a];";

const RATE_AND_ROOT: &str = "sigma2=inv_gamma(3,2) root=normal(1,2)";
const PAIR: &str = "sigma2[1,1]=lognormal(0,0.7) sigma2[2,2]=gamma(3,1) sigma2=lkj(1)";
const AT_BOUNDS: &str = "sigma2=lognormal(0,0.7) alpha=gamma(1,2) theta=normal(0,1) sqrt(noise)=uniform(0,1)";
const NUTS: &str = "--sampler nuts --chains 2 --ess 200";
const MIXED: &str = "gamma=lognormal(0,0.7) alpha=uniform(0.3,1.7) noise=gamma(2,10)";

pub(crate) const CASES: [Case; 51] = [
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
    Case {
        source: "--tips 40",
        ..case(
            "mk, hidden rates",
            "--model mk --states a,b --hidden-rates 2 --root-states stationary",
            "q[1]=lognormal(-1,1) q[2]=lognormal(-1,1) switch[1,2]=gamma(2,6) switch[2,1]=gamma(2,6)",
        )
    },
    case("kappa", "--model kappa", "sigma2=lognormal(0,0.7) kappa=uniform(0,2) root=normal(0,1)"),
    case("delta", "--model delta", "sigma2=lognormal(0,0.7) delta=uniform(0.2,3) root=normal(0,1)"),
    Case {
        source: "--tree painted.nwk",
        ..case(
            "regimes, painted",
            "--painted --model ou --vary theta,sigma2",
            "sigma2[a]=lognormal(0,0.7) sigma2[b]=lognormal(0,0.7) alpha=gamma(3,3) theta[a]=normal(0,1) theta[b]=normal(0,2)",
        )
    },
    case(
        "regimes, rates of an unknown history",
        "--regimes habitat --states a,b,c --fix root=0",
        "sigma2[a]=lognormal(-1,1) sigma2[b]=lognormal(0,1) sigma2[c]=lognormal(1,1) q=gamma(2,8)",
    ),
    case(
        "regimes, optima of an unknown history",
        "--regimes habitat --states a,b --rates all --model ou --fix sigma2=1",
        "alpha=gamma(4,3) theta[a]=normal(0,1) theta[b]=normal(2,1) q[1,2]=gamma(2,6) q[2,1]=gamma(2,4)",
    ),
    case(
        "shifts in the optimum",
        "--shifts theta --model ou",
        "sigma2=lognormal(0,0.5) alpha=gamma(4,3) theta=normal(0,1) shift_chance=uniform(0,0.3) shift_sd=lognormal(0.7,0.4)",
    ),
    case(
        "shifts in the rate",
        "--shifts sigma2",
        "sigma2=lognormal(0,0.7) root=normal(0,1) shift_chance=uniform(0,0.3) shift_sd=lognormal(0.4,0.4)",
    ),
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
    on_tracks(
        "confined",
        "--exposure 1 --model confined --fix noise=0.05",
        "j=lognormal(0,0.5) tau=lognormal(1,0.6)",
    ),
    on_tracks(
        "switching",
        "--exposure 0.5 --switching --fix noise=0.05",
        "gamma[1]=uniform(0.01,0.3) gamma[2]=uniform(0.5,3) switch[1,2]=uniform(0.02,0.5) switch[2,1]=uniform(0.02,0.5)",
    ),
    case("guided ou", "--model ou --fix noise=0.1 --fix theta=0", "sigma2=lognormal(0,0.7) alpha=gamma(2,3)")
        .by("--method guided --chains 2 --ess 200"),
    on_few_tips(
        "sde",
        "--model sde --drift -k*sin(x) --diffusion s*(1+0.6*cos(x)) --steps 3 --fix root=1 --fix noise=0.05",
        "k=gamma(3,3) s=lognormal(-0.3,0.4)",
    ),
    Case {
        source: "--tips 3",
        ..case(
            "kunita",
            "--model kunita --columns x1,y1,x2,y2,x3,y3 --steps 2 --fix root=[0,0,1,0,0,1] --fix noise=0.002",
            "amplitude=lognormal(-1.5,0.4) width=lognormal(0,0.5)",
        )
        .by("--align none --chains 2 --ess 200")
    },
    case(
        "family: poisson, noise",
        "--family poisson --noise isotropic",
        "sigma2=gamma(3,12) noise=gamma(2,8) root=normal(2,0.3)",
    ),
    case(
        "family: negative binomial",
        "--family negative-binomial --fix root=2",
        "sigma2=gamma(3,12) shape=lognormal(1,0.7)",
    ),
    case(
        "family: binomial",
        "--family binomial --trials 10 --model ou --fix theta=0",
        "sigma2=lognormal(0,0.7) alpha=gamma(2,3)",
    ),
    Case {
        source: "--times 60",
        ..case(
            "family: bernoulli",
            "--family bernoulli --model ou --fix alpha=0.3",
            "sigma2=lognormal(0,0.7) theta=normal(0,0.5)",
        )
    },
    case(
        "family: student",
        "--family student --fix root=0",
        "sigma2=lognormal(-1,0.7) df=uniform(1.5,8) scale=lognormal(-1,0.5)",
    ),
    Case {
        source: "--times 40",
        ..case(
            "family: threshold",
            "--family threshold --states a,b,c --model ou --fix alpha=0.5",
            "theta=normal(0.5,0.3) cut=gamma(6,6)",
        )
    },
    on_few_tips(
        "bounds: absorbing",
        "--model sde --drift 0 --diffusion sqrt(c*x*(1-x)) --bounds x=absorb(0,1) --steps 3 --fix root=0.4 --fix noise=0.0025",
        "c=lognormal(-1.5,0.6)",
    ),
    on_few_tips(
        "bounds: reflecting",
        "--model sde --drift -k*x --diffusion s --bounds x=reflect(0,inf) --steps 3 --fix root=0.5 --noise none",
        "k=gamma(3,6) s=lognormal(-0.5,0.4)",
    ),
    Case {
        source: "--times 10",
        ..case(
            "bounds: hidden epidemic",
            "--model sde --hidden S,I --drift -b*S*I/200 --drift b*S*I/200-g*I --diffusion [-sqrt(b*S*I/200),0] \
             --diffusion [sqrt(b*S*I/200),-sqrt(g*I)] --observe y=poisson(I+1) --bounds S=absorb(0,inf) --bounds I=absorb(0,inf) \
             --steps 3 --fix root=[190,10]",
            "b=lognormal(0,0.3) g=lognormal(-1,0.3)",
        )
    },
    Case {
        source: "--times 40",
        ..case(
            "volatility",
            "--model sde --hidden h --drift -0.2*h --diffusion s --observe y=normal(0,exp((m+h)/2)) --steps 1 --fix root=0",
            "s=lognormal(-0.7,0.4) m=normal(0,1)",
        )
    },
    Case {
        source: "--times 12",
        ..case(
            "double well",
            "--model sde --drift a*x*(1-x^2) --diffusion s --steps 12 --fix root=1 --fix noise=0.01",
            "a=uniform(1,4) s=uniform(0.6,1)",
        )
    },
];

impl Case {
    const fn by(self, run: &'static str) -> Self {
        Self { run, ..self }
    }
}
