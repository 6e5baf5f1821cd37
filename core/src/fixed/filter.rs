//! The online filter, for a linear Gaussian process with unknown parameters.

use heapless::Vec;

use super::prior::{array, parameters};
use super::process::check;
use super::{Estimate, Prior, Step};
use crate::bffg::{Evidence, Gaussian};
use crate::infer::online::{Progress, Storage};
use crate::infer::{Online, OnlineSettings, Parameter, Parameters, Recursion, Start, Widths};
use crate::math::Real;
use crate::math::slices::at;
use crate::{Error, Result};

/// For each particle: its weights, and its share of the surrogate. That is enough for the highest degree with
/// two parameters, and for the next with four.
const ROWS: usize = 12;
/// The most values in a reading. So many does a message hold.
const MOST_VALUES: usize = 32;

/// The posterior of `P` parameters and of a state of `D` coordinates, given all readings so far, in constant
/// memory. A reading has `M` values.
///
/// It is an [`Online`] filter of `N` particles. 112 suit one or two parameters, 512 three, and 2,048 four.
///
/// ```
/// use rootward_core::fixed::{Filter, Prior, brownian};
/// use rootward_core::random::{Purpose, Stream};
///
/// // A level with two unknown variances.
/// let priors = [Prior::lognormal(-3.0, 1.5), Prior::lognormal(-2.0, 1.5)];
/// let mut filter = Filter::<f32, 2, 1>::new(priors, |[sigma2, noise], elapsed| brownian(sigma2).with_noise(noise).step(elapsed));
///
/// let (mut stream, mut level) = (Stream::new(1, 0, Purpose::Simulation), 20.0);
/// for _ in 0..1000 {
///     level += 0.1 * stream.normal::<f32>();
///     filter.update(1.0, [level + 0.3 * stream.normal::<f32>()])?;
/// }
/// let ([_, noise], [state]) = (filter.parameters()?, filter.state()?);
/// assert!((noise.mean - 0.09).abs() < 3.0 * noise.sd && (state.mean - level).abs() < 3.0 * state.sd);
/// assert!(filter.log_predictive(1.0, [level + 3.0])? < -20.0 && !filter.is_degraded());
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Filter<T: Real, const P: usize, const D: usize, const M: usize = D, const N: usize = 112> {
    priors: [Prior<T>; P],
    model: Model<T, P, D, M>,
    settings: OnlineSettings,
    points: Vec<[[T; P]; 2], N>,
    /// A mean and a covariance each, with room to spare.
    states: Vec<[[[T; D]; D]; 2], N>,
    /// A time, the values and one number more for each reading that is kept.
    window: Vec<[[T; M]; 4], N>,
    rest: Vec<[T; ROWS], N>,
    started: Option<([Parameter<T>; P], Progress<T>)>,
    is_degraded: bool,
}

#[derive(Clone, Copy, Debug)]
struct Model<T: Real, const P: usize, const D: usize, const M: usize>(fn([T; P], T) -> Step<T, D, M>);

impl<T: Real, const P: usize, const D: usize, const M: usize, const N: usize> Filter<T, P, D, M, N> {
    /// The highest degree and the longest window that its storage holds.
    const SETTINGS: OnlineSettings = {
        let mut settings = OnlineSettings::with_particles(P, N as u32);
        while settings.degree > 2 && settings.rest::<T>(P, D + D * D) > ROWS * N {
            settings.degree -= 1;
        }
        let longest = 4 * M * N / (M + 2);
        if settings.window as usize > longest {
            settings.window = longest as u32;
        }
        let fits = settings.is_sound(P) && settings.rest::<T>(P, D + D * D) <= ROWS * N;
        assert!(fits, "the filter needs more particles for so many parameters and coordinates");
        assert!(D > 0 && M > 0 && M <= MOST_VALUES, "a state and a reading have from 1 to 32 values");
        settings
    };

    /// A filter that has seen no reading. `model` gives the process at some values of the parameters, over a time.
    ///
    /// That process needs a start, unless it is Brownian and its state is read directly.
    pub const fn new(priors: [Prior<T>; P], model: fn([T; P], T) -> Step<T, D, M>) -> Self {
        Self {
            priors,
            model: Model(model),
            settings: Self::SETTINGS,
            points: Vec::new(),
            states: Vec::new(),
            window: Vec::new(),
            rest: Vec::new(),
            started: None,
            is_degraded: false,
        }
    }

    /// One for parameters that drift. It knows of them about what the last `memory` readings tell.
    pub const fn forgetting(
        priors: [Prior<T>; P],
        model: fn([T; P], T) -> Step<T, D, M>,
        memory: u32,
    ) -> Self {
        let mut filter = Self::new(priors, model);
        filter.settings = Self::SETTINGS.forgetting(memory);
        filter
    }

    /// Takes in a `reading`, in which NaN marks a missing value, and returns its [`log_predictive`](Self::log_predictive)
    /// density. `elapsed` is the time since the last one, or since the start. An error changes nothing.
    pub fn update(&mut self, elapsed: T, reading: [T; M]) -> Result<T> {
        self.with_reading(elapsed, reading, |online, model, reading| online.update(model, reading))
    }

    /// The log density of a `reading` as the next one. Far below that of the usual ones, it is an outlier.
    pub fn log_predictive(&mut self, elapsed: T, reading: [T; M]) -> Result<T> {
        self.with_reading(elapsed, reading, |online, model, reading| online.log_predictive(model, reading))
    }

    /// The posterior of each parameter.
    pub fn parameters(&mut self) -> Result<[Estimate<T>; P]> {
        self.with_online(|online, _| Ok(core::array::from_fn(|index| online.parameter(index))))
    }

    /// That of each coordinate of the state at the last reading. It is NaN while nothing is known of it.
    pub fn state(&mut self) -> Result<[Estimate<T>; D]> {
        let moments = |state: &[T], own: usize| (at(state, own), at(state, D + own * (D + 1)));
        self.with_online(|online, _| {
            Ok(core::array::from_fn(|own| online.estimate(|_, state| moments(state, own))))
        })
    }

    /// As [`Online::is_degraded`].
    pub fn is_degraded(&self) -> bool {
        self.is_degraded
    }

    /// Forgets all readings.
    pub fn restart(&mut self) {
        (self.started, self.is_degraded) = (None, false);
    }

    fn with_reading(
        &mut self,
        elapsed: T,
        reading: [T; M],
        work: impl FnOnce(&mut Online<'_, T>, &mut dyn Recursion<T>, &[T]) -> Result<T>,
    ) -> Result<T> {
        check(elapsed, &reading)?;
        let mut whole = [[elapsed; M], reading];
        let whole = whole.as_flattened_mut().get(M - 1..).unwrap_or_default();
        self.with_online(|online, model| work(online, model, whole))
    }

    fn with_online<R>(
        &mut self,
        work: impl FnOnce(&mut Online<'_, T>, &mut dyn Recursion<T>) -> Result<R>,
    ) -> Result<R> {
        let (list, progress) = match self.started {
            Some(started) => started,
            None => self.start()?,
        };
        let (mut model, mut online) = (self.model, self.online(&list, Some(progress))?);
        let outcome = work(&mut online, &mut model);
        (self.started, self.is_degraded) = (Some((list, online.progress())), online.is_degraded());
        outcome
    }

    #[inline(never)]
    fn start(&mut self) -> Result<([Parameter<T>; P], Progress<T>)> {
        let ((list, [centre, spread]), mut model, mut values) =
            (parameters(&self.priors)?, self.model, [T::NAN; P]);
        Parameters::new(&list)?.constrain(&centre, &mut values, &mut []);
        let Step { transition, root, observation } = model.0(values, T::one());
        if root.is_none() && (transition.map.is_some() || observation.matrix.is_some()) {
            return Err(Error::Prior);
        }
        // Each has the capacity `N`.
        _ = self.points.resize(N, [[T::zero(); P]; 2]);
        _ = self.states.resize(N, [[[T::zero(); D]; D]; 2]);
        _ = self.window.resize(N, [[T::zero(); M]; 4]);
        _ = self.rest.resize(N, [T::zero(); ROWS]);
        let mut online = self.online(&list, None)?;
        online.begin(&Start { seed: 1, chain: 0, centre: &centre, spread: &spread }, &mut model)?;
        Ok((list, online.progress()))
    }

    #[inline(never)]
    fn online<'a>(
        &'a mut self,
        list: &'a [Parameter<T>; P],
        progress: Option<Progress<T>>,
    ) -> Result<Online<'a, T>> {
        let storage = Storage {
            points: self.points.as_flattened_mut().as_flattened_mut(),
            states: self.states.as_flattened_mut().as_flattened_mut().as_flattened_mut(),
            window: self.window.as_flattened_mut().as_flattened_mut(),
            rest: self.rest.as_flattened_mut(),
        };
        Online::lent(Parameters::new(list)?, self.settings, self.model.widths(), progress, storage)
    }
}

impl<T: Real, const P: usize, const D: usize, const M: usize> Recursion<T> for Model<T, P, D, M> {
    fn widths(&self) -> Widths {
        Widths { state: D + D * D, reading: 1 + M }
    }

    fn start(&mut self, values: &[T], state: &mut [T]) {
        self.0(array(values), T::zero()).root.unwrap_or(Gaussian::flat()).store(state);
    }

    #[cfg_attr(optimised, inline(always))]
    fn update(&mut self, values: &[T], state: &mut [T], reading: &[T]) -> T {
        let (Some((&elapsed, cells)), Some(state)) = (reading.split_first(), state.get_mut(..D + D * D))
        else {
            return T::NAN;
        };
        let (Step { transition, observation, .. }, evidence) =
            (self.0(array(values), elapsed), &mut Evidence::new());
        let mut now = transition.push_forward(&Gaussian::load(state));
        let log_density = now.condition(&observation.message(&array(cells), evidence));
        now.store(state);
        // Only several values that are read through a matrix can disagree among themselves.
        if M > 1 && observation.matrix.is_some() { log_density + evidence.log_density() } else { log_density }
    }
}
