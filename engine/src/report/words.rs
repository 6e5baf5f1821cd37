//! The model and its priors, in words.

use maud::{Markup, html};

use super::Page;
use super::names::Names;
use crate::families::models;
use crate::spec::Family;
use crate::text::printable;

const MOST_LISTED: usize = 40;

pub(super) fn model(page: &Page<'_>) -> Markup {
    let (problem, spec) = (page.problem, page.spec);
    let priors = page.inference.map_or(&[][..], |inference| &inference.priors);
    let fixed: Vec<_> =
        problem.parameters().constants().map(|(name, value)| format!("{name} = {value}")).collect();
    let additions = ADDITIONS.iter().filter(|(parameter, _)| problem.parameters().has(parameter));
    html! {
        h2 { "The model" }
        p {
            @for model in models().filter(|model| model.name == spec.model[0]) { (model.description) }
            @for (_, sentence) in additions.filter(|_| spec.drift.is_empty()) { " " (sentence) }
            @for family in spec.family.iter().filter_map(|&own| observation(own)) { " " (family) }
            @if spec.painted { " The parameters that have a regime's name differ between the regimes that are painted on the tree." }
            @if let Some(column) = spec.regimes.as_ref().filter(|_| !spec.painted) {
                " The parameters that have a regime's name follow the state of " (printable(column)) "."
            }
            @if spec.switching { " A particle switches between populations, with the chances switch from one frame to the next." }
            @if !spec.se.is_empty() { " Each value has a known standard error." }
            @if let Some(trees) = page.inference.map(|own| own.trees).filter(|&trees| trees > 1) {
                " Each of " (trees) " trees was sampled alone, and all weigh the same. The one drawn has the most credible clades."
            }
            @if let Some(trees) = page.fit.map(|own| own.trees).filter(|&trees| trees > 1) {
                " Each of " (trees) " trees was fitted alone, and the fits were pooled by Rubin's rules. The one drawn and checked has the most credible clades."
            }
            @if let Some(grid) = page.inference.and_then(|own| own.grid) { " Its Euler steps are " (grid) "." }
        }
        @for (column, (drift, diffusion)) in problem.columns().iter().zip(spec.drift.iter().zip(&spec.diffusion)) {
            pre { (printable(&format!("d{column} = ({drift}) dt + ({diffusion}) dW"))) }
        }
        @for text in spec.observe.iter().chain(&spec.bounds).chain(&spec.derive) { pre { (printable(text)) } }
        @if !priors.is_empty() {
            p { "The priors, each cut to its parameter's range:" }
            ul {
                @for prior in priors.iter().take(MOST_LISTED) { li { (printable(&in_words(prior, &page.names))) " " code { (printable(prior)) } } }
                @if priors.len() > MOST_LISTED { li { "And " (priors.len() - MOST_LISTED) " more, which summary.json lists." } }
            }
        }
        @if !fixed.is_empty() {
            p { "Fixed: " (printable(&fixed[..fixed.len().min(MOST_LISTED)].join(", "))) @if fixed.len() > MOST_LISTED { " and more" } "." }
        }
    }
}

fn observation(family: Family) -> Option<&'static str> {
    Some(match family {
        Family::Gaussian => return None,
        Family::Bernoulli | Family::Binomial => "The result is the logit of the chance of a success.",
        Family::Poisson => "The result is the logarithm of the mean of a Poisson count.",
        Family::NegativeBinomial => {
            "The result is the logarithm of the mean μ of a count, whose variance is μ + μ²/shape."
        }
        Family::Student => {
            "The data are the result plus scale times Student's t, with df degrees of freedom."
        }
        Family::Threshold => "The level says between which of 0 and the cuts the result lies.",
    })
}

/// What a parameter that several models can have adds to them.
const ADDITIONS: [(&str, &str); 6] = [
    ("root", "It starts at root."),
    ("beta", "Each predictor, times its beta, is added to the mean."),
    (
        "shift_chance",
        "Each edge has a shift with the chance shift_chance. Its size has the standard deviation shift_sd, and it holds on all edges below.",
    ),
    ("offset", "The mean vector between the loci is offset."),
    ("share", "The tracks are a mixture of populations."),
    ("noise", "Each measurement has a normal error, whose variance is noise."),
];

/// A prior as `prior` would be told it, as a sentence.
fn in_words(prior: &str, names: &Names<'_>) -> String {
    let (subject, law) = prior.rsplit_once('=').unwrap_or_default();
    let inner =
        |function: &str| subject.strip_prefix(function)?.strip_suffix(')').map(|own| names.shown(own));
    let subject = (inner("sqrt(").map(|name| format!("The square root of {name}")))
        .or(inner("log(").map(|name| format!("The logarithm of {name}")))
        .or(inner("mean(").map(|name| format!("The mean of the rates {name}")))
        .unwrap_or_else(|| names.shown(subject));
    let law = law.split(", with").next().unwrap_or(law);
    let (family, arguments) = law.trim_end_matches(')').split_once('(').unwrap_or((law, ""));
    let (first, second) = arguments.split_once(',').unwrap_or((arguments, ""));
    let predicate = match family {
        "uniform" => format!("is uniform from {first} to {second}"),
        "normal" => format!("is normal, with mean {first} and standard deviation {second}"),
        "lognormal" => format!("has a normal logarithm, with mean {first} and standard deviation {second}"),
        "half_normal" => format!("is half-normal, with scale {first}"),
        "half_cauchy" => format!("is half-Cauchy, and as likely above {first} as below"),
        "exponential" => format!("is exponential, with rate {first}"),
        "gamma" => format!("is gamma, with shape {first} and rate {second}"),
        "inv_gamma" => format!("is inverse gamma, with shape {first} and scale {second}"),
        "beta" => format!("is beta, with shapes {first} and {second}"),
        "lkj" => format!("has LKJ correlations of shape {first}, where 1 makes all equally likely"),
        "inv_wishart" => format!("is inverse Wishart, with {first} degrees of freedom and scale {second}"),
        _ => "has a flat prior".into(),
    };
    format!("{subject} {predicate}.")
}
