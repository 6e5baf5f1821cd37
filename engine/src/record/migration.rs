//! Records of format 1, which held a command line, and what has been corrected since.

use serde_json::{Value, json};

use crate::spec::{Align, FIELDS, Family, Rates, Spec, Verb};

/// The options of format 1 that take no value, and those that say nothing of the result.
const SWITCHES: &str = "drop-unmatched stationary-root velocity offset per-axis levels-off no-intervals reml each-track \
                        prior-only paths no-evidence from-fit each force no-report emulate all-models json";
const IGNORED: &str = "out force no-report json threads board emulate firmware all-models patience save-job";
/// In the order in which a record of format 1 lists their copies.
const FILES: [&str; 4] = ["tree", "traits", "series", "tracks"];

/// The same `record` in format 2, unless its command cannot be read.
pub(super) fn from_format_1(mut record: Value) -> Option<Value> {
    let arguments: Vec<String> = serde_json::from_value(record["arguments"].clone()).ok()?;
    let (verb, options) = split(&arguments)?;
    let values = |name: &str| -> Vec<&str> {
        options
            .iter()
            .filter(|(own, _)| *own == name)
            .flat_map(|(_, values)| values.iter().copied())
            .collect()
    };
    // The defaults of that format, whatever today's are.
    let mut spec = Spec { seed: 1, chains: 4, thin: 1, ..Spec::default() };
    let is_field = |name: &&str| !FILES.contains(name) && !IGNORED.split(' ').any(|own| own == *name);
    for name in options.iter().map(|(name, _)| *name).filter(is_field) {
        let field = FIELDS.iter().find(|field| field.name == name.replace('-', "_"))?;
        // That format let some verbs take options that meant nothing to them.
        if field.verbs.contains(&verb) {
            field.set(&mut spec, &values(name)).ok()?;
        }
    }
    if !values("tree").is_empty() {
        spec.root_at = Some("as-written".into());
    }
    // A number such as -999 was a true value.
    spec.na.push("NA".into());
    if spec.model.iter().any(|name| name == "mk") {
        spec.fix
            .iter_mut()
            .chain(&mut spec.prior)
            .chain(&mut spec.step)
            .for_each(|text| *text = with_places(text));
    }

    let fields: Vec<_> =
        FILES.iter().flat_map(|&field| values(field).into_iter().map(move |_| field)).collect();
    let inputs = record["inputs"].as_array_mut().filter(|inputs| inputs.len() == fields.len())?;
    for (input, field) in inputs.iter_mut().zip(fields) {
        input.as_object_mut()?.insert("field".into(), field.into());
    }
    let has_report = options.iter().all(|(name, _)| *name != "no-report");
    let added = json!({ "format": 2, "revision": 1, "verb": verb, "spec": spec, "has_report": has_report });
    record.as_object_mut()?.extend(added.as_object()?.clone());
    Some(record)
}

type Options<'a> = Vec<(&'a str, Vec<&'a str>)>;

/// The verb, and each option with its values.
fn split(arguments: &[String]) -> Option<(Verb, Options<'_>)> {
    let (mut words, mut verb, mut options) =
        (arguments.iter().map(String::as_str).peekable(), None, Vec::new());
    while let Some(word) = words.next() {
        let Some(option) = word.strip_prefix("--") else {
            verb = verb.xor(Some(serde_json::from_value(word.into()).ok()?));
            continue;
        };
        let (name, mut values) = match option.split_once('=') {
            Some((name, value)) => (name, vec![value]),
            None if SWITCHES.split_whitespace().any(|own| own == option) => (option, vec![]),
            None => (option, vec![words.next()?]),
        };
        values
            .extend(std::iter::from_fn(|| words.next_if(|next| name == "tracks" && !next.starts_with("--"))));
        options.push((if name == "models" { "model" } else { name }, values));
    }
    Some((verb?, options))
}

/// In format 1, a number in `q[from,to]` was always a place.
fn with_places(text: &str) -> String {
    let index =
        |own: &str| if own.trim().parse::<usize>().is_ok() { format!("#{}", own.trim()) } else { own.into() };
    let mut parts = text.split("q[");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, part| match part.split_once(']') {
        Some((indices, rest)) => {
            format!("{done}q[{}]{rest}", Vec::from_iter(indices.split(',').map(index)).join(","))
        }
        None => format!("{done}q[{part}"),
    })
}

/// Before revision 5, data of 0 and 1 were normal, and landmarks were taken as they lay.
pub(super) fn take_data_as_they_are(revision: u32, verb: Verb, spec: &mut Spec) {
    let takes = |name: &str| {
        revision < 5 && FIELDS.iter().any(|field| field.name == name && field.verbs.contains(&verb))
    };
    if takes("family") && spec.exposure.0.is_empty() {
        spec.family = vec![Family::Gaussian];
    }
    if takes("align") && spec.model.iter().any(|name| name == "kunita") {
        spec.align = Some(Align::None);
    }
}

/// Before revision 7, `compare` added no models to its two for tracks. It still adds none to counted populations.
pub(super) fn keep_candidates(revision: u32, verb: Verb, spec: &mut Spec) {
    if revision < 7 && verb == Verb::Compare && !spec.exposure.0.is_empty() && spec.populations.is_empty() {
        spec.populations = vec![1];
    }
}

/// What has been corrected since `revision` in results of this kind.
pub(crate) fn corrections(revision: u32, verb: Verb, spec: &Spec) -> Vec<&'static str> {
    let (has, tracks) = (|name: &str| spec.model.iter().any(|own| own == name), !spec.exposure.0.is_empty());
    let has_other_curve =
        spec.model.is_empty() || spec.model.iter().any(|name| name != "powerlaw" && name != "brownian");
    let has_own_rates = verb == Verb::Compare || spec.rates.iter().any(|&rates| rates != Rates::Equal);
    // Each with the revision that brought it.
    let all = [
        (
            2,
            spec.exposure.0.iter().any(|&exposure| exposure > 0.0) && has_other_curve,
            "motion blur is exact for every curve",
        ),
        (2, spec.populations.iter().any(|&count| count > 1), "fraction is the share of molecules"),
        (2, tracks, "motionless, hidden and unlinked tracks are left out, and 1 s a frame is no calibration"),
        (
            2,
            has("mk") && has_own_rates && verb != Verb::Fit,
            "unequal rates share one default prior for their mean",
        ),
        (2, has("mk"), "{01} is a set of states, and with two states symmetric rates are equal rates"),
        (
            2,
            verb == Verb::Fit && !tracks && !has("mk"),
            "root, theta, beta and velocity have Student's intervals",
        ),
        (2, verb == Verb::Fit, "some open ends of intervals are found that were taken for closed"),
        (
            2,
            !spec.predictors.is_empty(),
            "states leave out the predictors' effect, and a predictor far from 0 is centred",
        ),
        (2, has("lambda"), "heritability is multiplied by lambda"),
        (
            2,
            has("trend") || verb == Verb::Compare && !tracks && spec.model.is_empty(),
            "tips within 0.1% of the height are level",
        ),
        (2, spec.time.is_some(), "times such as 19580329 are dates"),
        (3, verb == Verb::Fit && !tracks && !has("mk"), "far ends of a matrix's intervals are found"),
        (4, verb == Verb::Fit && !tracks && !has("mk"), "a covariance in a matrix of zeros has an interval"),
        (4, verb == Verb::Fit && tracks, "some ends are found on higher branches of their profiles"),
        (
            6,
            !spec.predictors.is_empty() && spec.time.is_none(),
            "a predictor that varies within species has one slope between them and one within",
        ),
    ];
    all.into_iter()
        .filter(|&(since, applies, _)| revision < since && applies)
        .map(|(.., text)| text)
        .collect()
}
