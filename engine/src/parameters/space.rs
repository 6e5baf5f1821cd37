//! The parameters as a sampler sees them.

use rootward_core::infer::{Coordinates, Covariance, MixtureMean, Parameter, Parameters, Prior, Shear, Warp};
use rootward_core::math::Real;
use rootward_core::model::{Declaration, Quantity, Shape};

use super::priors::{MatrixPrior, NamedPrior};
use super::relabelling::Relabelling;
use super::syntax::{Assignment, Requests, Value};
use super::table::{Element, ParameterTable, Setting};
use crate::error::{Error, Result};

/// The most free parameters. The default sampler's work grows with the cube of their number.
const MOST_FREE: usize = 1000;
/// Chains start within this distance of the centre: in logarithms or logits, or in typical sizes.
const START_SPREAD: f64 = 2.0;

/// Owned [`Parameters`], where chains start, and how to show the results.
#[derive(Clone, Debug, Default)]
pub(crate) struct Space<T: Real> {
    elements: Vec<Parameter<T>>,
    covariances: Vec<Covariance<T>>,
    scales: Vec<T>,
    warps: Vec<Warp<T>>,
    shears: Vec<Shear<T>>,
    mixtures: Vec<MixtureMean>,
    pub(crate) centre: Vec<T>,
    pub(crate) spread: Vec<T>,
    /// The free parameters, in the order in which results list them.
    pub(crate) free: Vec<Free>,
    /// Each prior in use, as `prior` would be told it.
    pub(crate) priors: Vec<String>,
    /// A parameter whose prior is improper.
    pub(crate) improper: Option<String>,
    /// Of draws.
    pub(crate) relabelling: Relabelling,
}

#[derive(Clone, Debug)]
pub(crate) struct Free {
    pub(crate) name: String,
    /// Its place among all values.
    pub(crate) index: usize,
    /// Its place in a draw.
    pub(crate) place: usize,
    /// What to add to a draw to have the user's units.
    pub(crate) origin: f64,
    /// For an intercept, the places of the slopes that must be added too, each times its weight.
    slopes: Vec<(usize, f64)>,
}

impl Free {
    /// Its value in `draw`, in the user's units.
    pub(crate) fn shown<T: Real>(&self, draw: &[T]) -> f64 {
        let effects = self.slopes.iter().map(|&(place, weight)| weight * draw[place].to_f64());
        effects.fold(draw[self.place].to_f64() + self.origin, |sum, effect| sum + effect)
    }
}

impl<T: Real> Space<T> {
    pub(crate) fn parameters(&self) -> rootward_core::Result<Parameters<'_, T>> {
        let coordinates = Coordinates { warps: &self.warps, shears: &self.shears, mixtures: &self.mixtures };
        Parameters::with_covariances(&self.elements, &self.covariances, &self.scales)?
            .with_coordinates(coordinates)
    }

    /// The place in a point of the parameter at `index`, if its coordinate is the logarithm of its size.
    pub(crate) fn logarithm(&self, index: usize) -> Option<usize> {
        let one_sided =
            [(T::zero(), T::INFINITY), (-T::INFINITY, T::zero())].contains(&self.elements[index].bounds());
        self.place(index).filter(|_| one_sided)
    }

    /// The place in a point of the parameter at `index`, if it is free.
    pub(crate) fn place(&self, index: usize) -> Option<usize> {
        self.free.iter().find(|free| free.index == index).map(|free| free.place)
    }

    /// Whether the parameter at `index` is kept above the one at `source`.
    pub(crate) fn is_above(&self, index: usize, source: usize) -> bool {
        self.elements[index] == self.elements[index].above(source as u32)
    }

    /// Whether the parameter at `index` has a bound.
    pub(crate) fn is_bounded(&self, index: usize) -> bool {
        self.elements[index].bounds() != (-T::INFINITY, T::INFINITY)
    }

    /// Lets `shears` act before those that there are. Chains still start around the same values.
    pub(crate) fn shear(&mut self, shears: Vec<Shear<T>>) {
        shears.iter().rev().for_each(|shear| shear.undo(&mut self.centre));
        self.shears.splice(..0, shears);
    }

    /// Likewise. It must come before any shear.
    pub(crate) fn mix(&mut self, mixture: MixtureMean) {
        mixture.undo(&mut self.centre);
        self.mixtures.insert(0, mixture);
    }

    /// Likewise. It must come after all shears.
    pub(crate) fn warp(&mut self, warp: Warp<T>) {
        warp.undo(&mut self.centre);
        self.warps.push(warp);
    }

    /// A draw as results list it, in the user's units.
    pub(crate) fn shown(&self, draw: &[T]) -> impl Iterator<Item = f64> {
        self.free.iter().map(|free| free.shown(draw))
    }

    /// One parameter's draws in each of `chains`, in the user's units.
    pub(crate) fn column(&self, free: &Free, chains: &[impl AsRef<[T]>]) -> Vec<Vec<f64>> {
        let of_chain = |draws: &[T]| draws.chunks(self.free.len()).map(|draw| free.shown(draw)).collect();
        chains.iter().map(|draws| of_chain(draws.as_ref())).collect()
    }

    fn push_with_prior(&mut self, element: &Element, prior: Prior<f64>) -> Result<()> {
        let (lower, upper) = element.estimated_bounds();
        let parameter = Parameter::free(prior.measured_from(element.origin));
        let Ok(parameter) = parameter.within(lower - element.origin, upper - element.origin) else {
            let name = &element.name;
            let message = format!("this prior has no mass in the range of {name}, from {lower} to {upper}");
            return Err(element.error(message, "Choose a prior that overlaps that range."));
        };
        let typical = match element.quantity {
            Quantity::Location | Quantity::Velocity | Quantity::Slope { .. } => 0.0,
            Quantity::Decline => -element.typical(),
            Quantity::Fraction => 0.5,
            Quantity::Chance => 0.1,
            Quantity::Share { later } => 1.0 / f64::from(later + 1),
            Quantity::Exponent | Quantity::Power => 1.0,
            _ => element.typical(),
        };
        // Only its prior says anything of the size of a formula's parameter.
        let (typical, size) = match &element.setting {
            Setting::Prior(NamedPrior { bulk: Some(bulk), .. }) if element.quantity == Quantity::Unknown => {
                *bulk
            }
            _ => (typical, element.size),
        };
        self.push_free(parameter, typical, size);
        Ok(())
    }

    /// Adds a free parameter that starts near `typical`, if its bounds allow.
    fn push_free(&mut self, parameter: Parameter<f64>, typical: f64, size: f64) {
        let (lower, upper) = parameter.bounds();
        let centre = match (parameter.unconstrain(typical), lower.is_finite() && upper.is_finite()) {
            (centre, false) if centre.is_finite() => centre,
            (_, false) => Real::ln(size),
            (centre, true) if centre < 0.0 => centre,
            (_, true) => 0.0,
        };
        let unit = if lower.is_finite() || upper.is_finite() { 1.0 } else { size };
        self.elements.push(parameter.cast());
        self.centre.push(T::from_f64(centre));
        self.spread.push(T::from_f64(START_SPREAD * unit));
    }
}

impl ParameterTable {
    pub(crate) fn space<T: Real>(&self) -> Result<Space<T>> {
        let places = self.places();
        let free = self.listed().filter_map(|index| {
            let (Element { name, origin, .. }, place) = (&self.elements[index], places[index]?);
            let slopes =
                self.terms(index).skip(1).filter_map(|(slope, weight)| Some((places[slope]?, weight)));
            Some(Free { name: name.clone(), index, place, origin: *origin, slopes: slopes.collect() })
        });
        let mut space = Space { free: free.collect(), ..Space::default() };
        if space.free.len() > MOST_FREE {
            return Err(Error::input(
                format_args!("{} free parameters are more than the limit of {MOST_FREE}", space.free.len()),
                "Model fewer traits, use <<cov diagonal>> or <<cov isotropic>>, or fix some with <<fix>>.",
            ));
        }
        let mut declarations = self.names.declarations.clone();
        declarations.sort_by_key(|declaration| declaration.span.start);
        for Declaration { name, span, .. } in declarations {
            let (elements, wishart) = (&self.elements[span.start..span.end()], self.has_wishart(span));
            for index in span.start..span.end() {
                self.add_element(&mut space, index, wishart)?;
            }
            // With every covariance fixed at 0, or the whole matrix given, nothing binds the variances.
            let bound = |(offset, element): (usize, &Element)| {
                element.off_diagonal && self.constant(span.start + offset) != Some(0.0) || wishart
            };
            if span.shape == Shape::Symmetric
                && elements.iter().any(Element::is_free)
                && elements.iter().enumerate().any(bound)
            {
                let prior = self.matrix_prior(span).unwrap_or(&MatrixPrior::Lkj { eta: 1.0 });
                let (first, size) = (span.start as u32, span.columns as u16);
                space.covariances.push(match prior {
                    MatrixPrior::Lkj { eta } => Covariance::lkj(first, size, *eta)?.cast(),
                    MatrixPrior::InverseWishart { freedom, factor, .. } => {
                        space.scales.extend(factor.iter().map(|&number| T::from_f64(number)));
                        Covariance::inverse_wishart(first, size, *freedom)?.cast()
                    }
                });
                let text = prior.describe(name);
                space.priors.extend((!space.priors.contains(&text)).then_some(text));
            }
        }
        for (index, element) in self.elements.iter().enumerate() {
            // A prior that bounds it has placed it already.
            if let Some(source) = element.above.filter(|_| space.logarithm(index).is_some()) {
                space.elements[index] = space.elements[index].above(source as u32);
            }
        }
        if let Err(rootward_core::Error::Tie { parameter }) = space.parameters() {
            let element = &self.elements[parameter];
            let message = format_args!("{} is tied to a covariance that comes after it", element.name);
            return Err(element.error(message, "Write the tie the other way round."));
        }
        Ok(space)
    }

    /// The random walk's step for each free parameter, from the options `step` or else as `fitted`.
    pub(crate) fn steps<T: Real>(&self, options: &[String], fitted: Option<Vec<f64>>) -> Result<Vec<T>> {
        let mut requests = Requests::parse_steps(options)?.0;
        requests.sort_by_key(|request| request.rank);
        let mut steps: Vec<_> =
            self.places().into_iter().map(|place| Some(fitted.as_ref()?[place?])).collect();
        let distributed: Result<Vec<_>> =
            requests.iter().map(|request| self.names.distribute(request)).collect();
        for (found, request) in distributed?.iter().flatten() {
            let sizes = match &request.assignment {
                Assignment::Value(Value::Number(size)) => vec![*size; found.cells.len()],
                Assignment::Value(value) => found.spread(request, value)?,
                _ => return Err(request.error("a step is a number", "Write it like sigma2=0.2.")),
            };
            found.cells.iter().zip(sizes).for_each(|(cell, size)| steps[cell.index] = Some(size));
        }
        let step = |(element, step): (&Element, Option<f64>)| {
            step.filter(|&step| step > 0.0).map(T::from_f64).ok_or_else(|| {
                let name = &element.name;
                Error::input(
                    format_args!("the walk has no positive step for {name}"),
                    format_args!("Give one, as in <<step>> '{name}=0.2', or add <<from_fit>>."),
                )
            })
        };
        self.elements.iter().zip(steps).filter(|(element, _)| element.is_free()).map(step).collect()
    }

    /// For each element that is free, its place in a draw.
    fn places(&self) -> Vec<Option<usize>> {
        let mut free = 0..;
        self.elements.iter().map(|element| element.is_free().then(|| free.next()).flatten()).collect()
    }

    fn add_element<T: Real>(&self, space: &mut Space<T>, index: usize, wishart: bool) -> Result<()> {
        let element = &self.elements[index];
        match (&element.setting, self.constant(index)) {
            (_, Some(value)) => space.elements.push(Parameter::fixed(value - element.origin).cast()),
            (&Setting::Tied(source), _) => {
                let offset = self.elements[source].origin - element.origin;
                space.elements.push(Parameter::tied(source as u32, offset).cast());
            }
            _ if element.off_diagonal => space.push_free(Parameter::correlated(), 0.0, 1.0),
            (Setting::Prior(_), _) if wishart => {
                let message = format_args!("inv_wishart already sets the prior of {}", element.name);
                return Err(element.error(message, "Use lkj with priors on the variances."));
            }
            _ if wishart => space.push_with_prior(element, Prior::flat())?,
            (setting, _) => {
                let named = match setting {
                    Setting::Prior(named) => named.clone(),
                    _ => {
                        let is_like =
                            |other: &usize| self.quantity(*other) == element.quantity && self.is_open(*other);
                        let alone = (0..self.count()).filter(is_like).nth(1).is_none();
                        NamedPrior::weak(element.quantity, element.origin, element.size, alone)?
                    }
                };
                let mut text = named.describe(&element.name);
                if !element.centred.is_empty() {
                    text += ", with predictors far from 0 at their means";
                }
                if !space.priors.contains(&text) {
                    space.priors.push(text);
                }
                if named.is_improper(element.estimated_bounds()) {
                    space.improper = Some(element.name.clone());
                }
                space.push_with_prior(element, named.prior)?;
            }
        }
        Ok(())
    }
}
