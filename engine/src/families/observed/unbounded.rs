//! Data whose likelihood has no maximum.
//!
//! A normal density is unbounded only where its covariance can become singular while the residuals
//! stay in its range. So this looks for values that the mean can match exactly: all of a trait or of
//! a sum of traits, if its rate and its noise can vanish; or the differences between values at one
//! place, if the noise alone can. A few values that free coefficients would match whatever they were
//! make a singularity that the other data keep every search away from, and are let through.

use rootward_core::model::gaussian::RootKind;
use rootward_core::model::{MOST_CORRELATED, Shape, Span};

use super::Observed;
use super::dependence::{Basis, COLLINEAR, find_in};
use super::twins::places;
use crate::error::{Error, Result};
use crate::parameters::ParameterTable;
use crate::text::{counted, quote, quote_all};

/// The most rows that a message names.
const MOST_NAMED: usize = 6;

/// What a verb explores.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Density {
    Likelihood,
    Posterior,
}

/// The parts of a model that decide whether its likelihood is bounded.
pub(crate) struct Normal<'a> {
    pub(crate) observed: &'a Observed,
    pub(crate) parameters: &'a ParameterTable,
    pub(crate) density: Density,
    /// `sigma2`, unless a formula stands in its place.
    pub(crate) rate: Option<Span>,
    pub(crate) noise: Span,
    /// The index of Pagel's `lambda`.
    pub(crate) lambda: Option<usize>,
    /// Whether tips at distance 0 have variances of their own at any values.
    pub(crate) is_white: bool,
    pub(crate) root_kind: RootKind,
    /// `root` and `theta`.
    pub(crate) intercepts: [Span; 2],
    /// Those of the predictors, and then of the depth.
    pub(crate) slopes: Vec<Span>,
}

/// A row, or its difference from another.
type Contrast = (usize, Option<usize>);

/// A place, and a row at it.
type Twin = (u32, usize);

/// What is left with no variance.
#[derive(Clone, Copy)]
enum Exact<'p> {
    Rows,
    /// Differences between the rows at one place.
    Twins(&'p [Twin]),
}

/// Contrasts that the mean matches.
struct Match {
    contrasts: Vec<Contrast>,
    /// How many more they are than free coefficients could match in any data.
    surplus: usize,
    columns: Vec<usize>,
    /// The slopes that take part.
    slopes: Vec<usize>,
}

impl Normal<'_> {
    /// Refuses data that leave the density unbounded, or that cannot tell the slopes apart.
    pub(crate) fn check(&self) -> Result<()> {
        self.check_predictors()?;
        // Under lambda, tips at distance 0 have variances of their own until it reaches 1.
        let is_one = self.lambda.is_none_or(|index| self.parameters.constant(index) == Some(1.0));
        let lambda = self.lambda.filter(|&index| self.parameters.constant(index).is_none());
        let (near, at_one) = (self.twins(!is_one || self.is_white), lambda.map(|_| self.twins(false)));
        let mut tried = Vec::new();
        for column in 0..self.observed.columns.len() {
            let [rate, noise] = [self.rate, Some(self.noise)].map(|span| self.free_variance(span, column));
            if !tried.contains(&(rate, noise)) {
                tried.push((rate, noise));
                self.check_limit(column, &[rate, noise], None, &near)?;
                self.check_limit(column, &[noise], None, &near)?;
                at_one.iter().try_for_each(|twins| self.check_limit(column, &[noise], lambda, twins))?;
            }
        }
        self.check_correlated(&near)
    }

    fn check_predictors(&self) -> Result<()> {
        let Self { observed, slopes, .. } = self;
        let is_free = |slope: &usize| self.is_free(slopes[*slope], 0..observed.columns.len());
        let free: Vec<usize> = (0..observed.predictors.len()).filter(is_free).collect();
        let has_intercept = (0..observed.columns.len()).any(|column| self.intercept(column, 2).is_none());
        let find = |rows: &[usize]| {
            let mut basis = Basis::default();
            basis.add(vec![f64::from(has_intercept); rows.len()], 0.0);
            free.iter().find_map(|&slope| {
                let others =
                    basis.add(rows.iter().map(|&row| self.design(slope, row)).collect(), COLLINEAR)?;
                Some((slope, others.into_iter().filter_map(|place| Some(free[place.checked_sub(1)?]))))
            })
        };
        let Some((slope, others)) = find_in(observed.measured().map(|(row, _)| row), free.len(), find) else {
            return Ok(());
        };
        let cause = match self.slope_names(&others.collect::<Vec<_>>()) {
            others if others.is_empty() => "has the same value in every row with data".into(),
            others => format!("follows exactly from {others} in the rows with data"),
        };
        Err(self.error(
            format_args!("the predictor {} {cause}, so its slope cannot be told", self.slope_names(&[slope])),
            "Leave it out of <<predictors>>.",
        ))
    }

    /// Refuses data whose density grows without bound as these `variances`, which belong to `first`,
    /// go to 0, and any `lambda` goes to 1.
    fn check_limit(
        &self,
        first: usize,
        variances: &[Option<usize>],
        lambda: Option<usize>,
        twins: &[Twin],
    ) -> Result<()> {
        let mut limits: Vec<_> = variances.iter().flatten().map(|&index| (index, 0.0)).collect();
        limits.dedup();
        limits.extend(lambda.map(|index| (index, 1.0)));
        let vanishes = |span: Span, column: usize| {
            span.index(column, column).is_none_or(|index| {
                self.parameters.constant(index) == Some(0.0)
                    || variances.contains(&Some(self.parameters.source(index)))
            })
        };
        let (columns, mut found) = (self.observed.columns.len(), Vec::new());
        for column in (first..columns).chain(0..first).filter(|_| !limits.is_empty()) {
            let is_still = self.rate.is_some_and(|rate| vanishes(rate, column));
            let exact = if is_still { Exact::Rows } else { Exact::Twins(twins) };
            if vanishes(self.noise, column) && self.contrasts(&[column], exact).next().is_some() {
                // One column that needs these variances keeps them from vanishing.
                let Some(own) = self.matched(&[column], exact) else { return Ok(()) };
                found.push((own, exact));
            }
        }
        let surplus = found.iter().map(|(own, _)| own.surplus).sum();
        let order = limits.iter().map(|&(index, bound)| self.parameters.prior_order(index, bound)).sum();
        let is_all = |(own, exact): &(Match, Exact<'_>)| {
            matches!(exact, Exact::Rows) && own.contrasts.len() == self.rows_with(&own.columns)
        };
        // A posterior is proper however few the rows are.
        let too_few = self.density == Density::Likelihood && found.iter().all(is_all);
        match found.iter().rev().max_by_key(|(own, _)| own.surplus) {
            Some((own, exact)) if too_few || self.outgrows(order, surplus) => Err(self.refusal(own, *exact)),
            _ => Ok(()),
        }
    }

    /// The same as a matrix becomes singular.
    fn check_correlated(&self, twins: &[Twin]) -> Result<()> {
        let count = self.observed.columns.len();
        let spans = || self.rate.into_iter().chain([self.noise]);
        if !spans().any(|span| span.shape == Shape::Symmetric) {
            return Ok(());
        }
        // Gaps give each set of traits rows of its own. More traits than that have no gaps.
        let mut sets: Vec<Vec<usize>> = match count {
            ..=MOST_CORRELATED => {
                (1..1 << count).map(|set| (0..count).filter(|i| set >> i & 1 == 1).collect()).collect()
            }
            _ => vec![(0..count).collect()],
        };
        sets.sort_by_key(Vec::len);
        let twins = Exact::Twins(twins);
        let agrees = |column: usize| {
            self.contrasts(&[column], twins).next().is_none() || self.matched(&[column], twins).is_some()
        };
        let agree: Vec<bool> = (0..count).map(agrees).collect();
        for set in sets.iter().filter(|set| set.len() > 1) {
            let elements =
                |span: Span| set.iter().flat_map(move |&i| set.iter().map(move |&j| span.index(i, j)));
            let constants =
                |span: Span| elements(span).map(|at| at.map_or(Some(0.0), |at| self.parameters.constant(at)));
            let can_be_singular = |span: Span| constants(span).all(|constant| constant.is_none());
            let can_vanish =
                |span: Span| constants(span).all(|constant| constant.is_none_or(|value| value == 0.0));
            let order_of = |span: Span| match span.index(set[0], set[0]) {
                _ if can_be_singular(span) => self.parameters.matrix_prior_order(span),
                Some(index) if self.parameters.constant(index).is_none() => {
                    self.parameters.prior_order(index, 0.0)
                }
                _ => 0.0,
            };
            let loses_noise = can_be_singular(self.noise)
                || can_vanish(self.noise) && set.iter().all(|&column| agree[column]);
            let loses_both = |&rate: &Span| {
                loses_noise && (can_be_singular(rate) || can_vanish(rate) && can_be_singular(self.noise))
            };
            let of_rows =
                self.rate.filter(loses_both).map(|rate| (Exact::Rows, order_of(rate) + order_of(self.noise)));
            let of_twins = can_be_singular(self.noise).then(|| (twins, order_of(self.noise)));
            for (exact, order) in of_rows.into_iter().chain(of_twins) {
                let found = self.matched(set, exact).filter(|own| own.columns.len() > 1);
                let Some(own) = found else { continue };
                let rows = self.rows_with(set);
                let too_few = matches!(exact, Exact::Rows) && rows < set.len() + self.free_coefficients(set);
                if too_few && self.outgrows(order, 1) || self.outgrows(order, own.surplus) {
                    return Err(self.refusal(&own, exact));
                }
            }
        }
        Ok(())
    }

    /// Whether so many matched values outgrow a prior whose mass near the limit has this `order`.
    /// Each multiplies the density by the inverse square root of the variance.
    fn outgrows(&self, order: f64, surplus: usize) -> bool {
        surplus > 0 && (self.density == Density::Likelihood || order < 1.0 + surplus as f64 / 2.0)
    }

    /// Those in which all these `columns` have a value with no standard error.
    fn contrasts(&self, columns: &[usize], exact: Exact<'_>) -> impl Iterator<Item = Contrast> + Clone {
        let observed = self.observed;
        let is_exact = move |&row: &usize| {
            columns.iter().all(|&own| !observed.values[own][row].is_nan() && observed.error(row, own) == 0.0)
        };
        let (rows, places) =
            if let Exact::Twins(places) = exact { (0, places) } else { (observed.nodes.len(), &[][..]) };
        let twins = places.chunk_by(|one, other| one.0 == other.0).flat_map(move |place| {
            let mut rows = place.iter().map(|&(_, row)| row).filter(is_exact);
            let first = rows.next();
            let at_root = first.filter(|_| place[0].0 == 0 && self.root_kind == RootKind::Parameter);
            at_root.map(|row| (row, None)).into_iter().chain(rows.map(move |row| (row, first)))
        });
        (0..rows).filter(is_exact).map(|row| (row, None)).chain(twins)
    }

    /// The rows that share their place with another row or with the root, in the order of their places.
    fn twins(&self, own_variance: bool) -> Vec<Twin> {
        let (nodes, places) = (&self.observed.nodes, places(self.observed, own_variance));
        let mut occupants = vec![0_u32; places.len()];
        occupants[0] = 1;
        nodes.iter().for_each(|&node| occupants[places[node as usize] as usize] += 1);
        let rows = nodes.iter().map(|&node| places[node as usize]).zip(0..);
        let mut twins: Vec<Twin> = rows.filter(|&(place, _)| occupants[place as usize] > 1).collect();
        twins.sort_unstable();
        twins
    }

    /// How the mean matches some sum of these `columns` in all their contrasts, if it can.
    fn matched(&self, columns: &[usize], exact: Exact<'_>) -> Option<Match> {
        let across = |(row, other): Contrast, of: &dyn Fn(usize) -> f64| of(row) - other.map_or(0.0, of);
        // At depth 0 the mean is the root, whatever `theta` is.
        let intercepts = if matches!(exact, Exact::Rows) { 2 } else { 1 };
        let has_intercept = columns.iter().any(|&column| self.intercept(column, intercepts).is_none());
        let slopes = 0..self.slopes.len();
        let is_free = |&slope: &usize| self.is_free(self.slopes[slope], columns.iter().copied());
        let free: Vec<_> = slopes.clone().filter(is_free).collect();
        let residual = |column: usize, row: usize| {
            let known =
                |slope: usize| Some(self.known(self.slopes[slope], column)? * self.design(slope, row));
            self.observed.values[column][row]
                - self.intercept(column, intercepts).unwrap_or(0.0)
                - slopes.clone().filter_map(known).sum::<f64>()
        };
        let find = |contrasts: &[Contrast]| {
            let vector = |of: &dyn Fn(usize) -> f64| contrasts.iter().map(|&own| across(own, of)).collect();
            let (mut basis, tolerance) = (Basis::default(), if columns.len() > 1 { COLLINEAR } else { 0.0 });
            basis.add(vector(&|_| has_intercept.into()), 0.0);
            free.iter().for_each(|&slope| _ = basis.add(vector(&|row| self.design(slope, row)), 0.0));
            columns.iter().filter(|_| !contrasts.is_empty()).find_map(|&column| {
                let used = basis.add(vector(&|row| residual(column, row)), tolerance)?;
                let used = || used.iter().filter_map(|place| place.checked_sub(1));
                let others = used().filter_map(|place| Some(columns[place.checked_sub(free.len())?]));
                Some(Match {
                    contrasts: contrasts.to_vec(),
                    surplus: contrasts.len().saturating_sub(basis.rank()),
                    columns: others.chain([column]).collect(),
                    slopes: used().filter_map(|place| free.get(place).copied()).collect(),
                })
            })
        };
        let found = find_in(self.contrasts(columns, exact), columns.len() + free.len(), find)?;
        // Fewer columns have more rows, which may differ.
        (found.columns.len() == columns.len() || self.matched(&found.columns, exact).is_some())
            .then_some(found)
    }

    /// The free element that is the variance of `column`.
    fn free_variance(&self, span: Option<Span>, column: usize) -> Option<usize> {
        let index = self.parameters.source(span?.index(column, column)?);
        self.parameters.is_free(index).then_some(index)
    }

    fn known(&self, span: Span, column: usize) -> Option<f64> {
        self.parameters.constant(span.index(column, column)?)
    }

    fn is_free(&self, span: Span, mut columns: impl Iterator<Item = usize>) -> bool {
        columns.any(|column| self.known(span, column).is_none())
    }

    /// That of `column`, if so many of the intercepts are all known.
    fn intercept(&self, column: usize, count: usize) -> Option<f64> {
        let present = self.intercepts[..count].iter().filter(|span| span.shape != Shape::Absent);
        present.map(|&span| self.known(span, column)).collect::<Option<Vec<_>>>()?.first().copied()
    }

    fn free_coefficients(&self, columns: &[usize]) -> usize {
        let slopes = self.slopes.iter().filter(|&&span| self.is_free(span, columns.iter().copied())).count();
        slopes + usize::from(columns.iter().any(|&column| self.intercept(column, 2).is_none()))
    }

    fn design(&self, slope: usize, row: usize) -> f64 {
        let Observed { predictors, depths, nodes, .. } = self.observed;
        predictors.get(slope).map_or_else(|| depths[nodes[row] as usize], |predictor| predictor.values[row])
    }

    /// How many rows have a value in any of `columns`.
    fn rows_with(&self, columns: &[usize]) -> usize {
        let has_value =
            |&row: &usize| columns.iter().any(|&column| !self.observed.values[column][row].is_nan());
        (0..self.observed.nodes.len()).filter(has_value).count()
    }

    fn slope_names(&self, slopes: &[usize]) -> String {
        let name = |&slope: &usize| {
            self.observed.predictors.get(slope).map_or("time".into(), |own| quote(&own.label))
        };
        slopes.iter().map(name).collect::<Vec<_>>().join(", ")
    }

    fn refusal(&self, found: &Match, exact: Exact<'_>) -> Error {
        let (observed, Match { contrasts, surplus, columns, slopes }) = (self.observed, found);
        let (traits, rows) =
            (quote_all(columns.iter().map(|&own| observed.columns[own].as_str())), self.rows_with(columns));
        let name = |row: usize| observed.name(observed.nodes[row]);
        let place = |&(row, other): &Contrast| match other.filter(|&other| name(other) != name(row)) {
            Some(other) => format!("{} with {}", name(other), name(row)),
            None if other.is_none() && matches!(exact, Exact::Twins(_)) => format!("{} with root", name(row)),
            None => name(row),
        };
        let mut named: Vec<String> = contrasts.iter().take(MOST_NAMED).map(place).collect();
        named.dedup();
        let named = named.join(", ") + if contrasts.len() > MOST_NAMED { " and others" } else { "" };
        let scope = match contrasts.len() == rows {
            true => "everywhere".into(),
            false => format!("in all rows that are complete and have no standard error ({named})"),
        };
        let measured = "give the measurement error with <<se>> or <<fix>> noise";
        let (cause, remedy) = match exact {
            Exact::Twins(_) => (
                format!("all values of {traits} at distance 0 from each other agree exactly, at {named}"),
                format!("Remove a row that was entered twice, or {measured}."),
            ),
            Exact::Rows if *surplus == 0 && columns.len() > 1 => (
                format!("{} are too few for the covariances of the {} traits {traits}", counted(rows, "row"), columns.len()),
                "Choose fewer with <<columns>>, make them independent with <<cov diagonal>>, or sample under <<prior>> 'sigma2=inv_wishart(DF,SCALE)'.".into(),
            ),
            Exact::Rows if *surplus == 0 => (
                format!("{traits} has only {}, and the model's mean can pass through any so few", counted(rows, "value")),
                "Add data, name fewer predictors, or use `sample`.".into(),
            ),
            Exact::Rows if columns.len() > 1 => {
                let given = if slopes.is_empty() { String::new() } else { format!(" and {}", self.slope_names(slopes)) };
                (
                    format!("each of the traits {traits} follows exactly from the others{given} {scope}"),
                    "Leave one of them out of <<columns>>, or make them independent with <<cov diagonal>>.".into(),
                )
            }
            Exact::Rows if slopes.is_empty() => (
                format!("{traits} has the same value {scope}"),
                format!("Leave it out, {measured}, or sample under a prior such as 'sigma2=inv_gamma(3,2)'."),
            ),
            Exact::Rows => (
                format!("{traits} follows exactly from {} {scope}", self.slope_names(slopes)),
                format!("Leave out a predictor that is the trait in other units, or {measured}."),
            ),
        };
        self.error(format_args!("{cause}, so the likelihood has no maximum"), remedy)
    }

    fn error(&self, message: impl std::fmt::Display, remedy: impl std::fmt::Display) -> Error {
        Error::input(message, remedy).within(&self.observed.file)
    }
}
