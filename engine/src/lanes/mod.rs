//! Vector lanes, chosen at run time for the processor at hand.
//!
//! Each lane does the scalar operations in the scalar order, so the choice changes only the speed.
//! The environment variable `ROOTWARD_SIMD` caps it at `avx2` or `none`.

mod shared;
mod vector;

use rootward_core::infer::{LaneDensity, Target, Vectorized};
use rootward_core::math::{Lanes, Real};
pub(crate) use shared::map_in_lanes;

use crate::error::Error;

/// A [`Target`] that owns its scratch, for one thread.
pub type Evaluator<'m, T> = Box<dyn Target<T> + Send + 'm>;

/// Work that is generic over the lanes.
pub trait WithLanes<T: Real> {
    /// Its result.
    type Output;

    /// Does the work in lanes `L`.
    fn run<L: Lanes<Real = T>>(self) -> Self::Output;
}

/// A precision that the desktop computes in.
pub trait Float: Real {
    /// Its name in a [`Spec`](crate::Spec).
    const NAME: &'static str;
    /// Variances between the inverse of this and this leave room for all that is computed of them.
    const WIDEST_VARIANCE: f64;
    /// A log-likelihood is about as large as the number of values, and a sampler needs it to 0.01.
    const MOST_VALUES: usize;

    /// Does `work` in the widest lanes that there are.
    fn in_lanes<W: WithLanes<Self>>(work: W) -> W::Output;

    /// An evaluator of `model` in those lanes.
    fn evaluator<M: LaneDensity<Self> + Sync>(model: &M) -> Evaluator<'_, Self> {
        Self::in_lanes(NewEvaluator(model))
    }

    /// Refuses data that it cannot hold: so many `values`, of which `what` has these typical
    /// variances, rates or times.
    fn check_sizes(what: &str, sizes: &[f64], values: usize) -> Result<(), Error> {
        let wider = if Self::NAME == "f32" { "Use <<precision f64>>, or" } else { "Use" };
        if let Some(size) =
            sizes.iter().find(|size| !(1.0 / Self::WIDEST_VARIANCE..=Self::WIDEST_VARIANCE).contains(size))
        {
            let message = format_args!(
                "{what} has a variance, a rate or a time of {size:.1e}, which is beyond the range of {}",
                Self::NAME
            );
            return Err(Error::input(message, format_args!("{wider} units nearer to 1.")));
        }
        if values > Self::MOST_VALUES {
            let message = format_args!(
                "{values} values are more than the {} that {} can sum accurately",
                Self::MOST_VALUES,
                Self::NAME
            );
            return Err(Error::input(message, format_args!("{wider} fewer.")));
        }
        Ok(())
    }
}

impl Float for f32 {
    const NAME: &'static str = "f32";
    const WIDEST_VARIANCE: f64 = 1e26;
    const MOST_VALUES: usize = 100_000;

    /// One lane: `f32` is there to match a microcontroller, not to be fast on a desktop.
    fn in_lanes<W: WithLanes<Self>>(work: W) -> W::Output {
        work.run::<Self>()
    }
}

impl Float for f64 {
    const NAME: &'static str = "f64";
    const WIDEST_VARIANCE: f64 = 1e140;
    const MOST_VALUES: usize = usize::MAX;

    fn in_lanes<W: WithLanes<Self>>(work: W) -> W::Output {
        vector::in_lanes(work, &std::env::var("ROOTWARD_SIMD").unwrap_or_default())
    }
}

/// A gradient keeps a message for each branch. Beyond this many bytes of them in lanes, for each thread,
/// points are taken one by one: memory is then slower than the arithmetic that lanes would save.
const MOST_KEPT_BYTES: usize = 1 << 28;

struct Owned<'m, M, L: Lanes> {
    model: &'m M,
    reals: Vec<L::Real>,
    lanes: Vec<L>,
    /// The lengths that gradients need of each. The room is made only when it is wanted.
    gradient_reals: usize,
    gradient_lanes: Option<usize>,
}

struct NewEvaluator<'m, M>(&'m M);

impl<'m, T: Real, M: LaneDensity<T> + Sync> WithLanes<T> for NewEvaluator<'m, M> {
    type Output = Evaluator<'m, T>;

    fn run<L: Lanes<Real = T>>(self) -> Self::Output {
        let Self(model) = self;
        Box::new(Owned {
            model,
            reals: vec![L::Real::zero(); model.scratch()],
            lanes: vec![L::zero(); Vectorized::<M, L>::lane_room(model)],
            gradient_reals: model.gradient_scratch().unwrap_or(0),
            gradient_lanes: Vectorized::<M, L>::gradient_lane_room(model)
                .filter(|&length| L::WIDTH > 1 && length <= MOST_KEPT_BYTES / size_of::<L>()),
        })
    }
}

impl<L: Lanes, M: LaneDensity<L::Real>> Owned<'_, M, L> {
    fn lend(&mut self) -> Vectorized<'_, M, L> {
        Vectorized::over(self.model, &mut self.reals, &mut self.lanes)
    }
}

fn grow<L: Lanes>(buffer: &mut Vec<L>, length: usize) {
    buffer.resize(length.max(buffer.len()), L::zero());
}

impl<L: Lanes, M: LaneDensity<L::Real> + Sync> Target<L::Real> for Owned<'_, M, L> {
    fn dimension(&self) -> usize {
        self.model.dimension()
    }

    fn log_density(&mut self, point: &[L::Real]) -> L::Real {
        self.lend().log_density(point)
    }

    fn batch(&self) -> usize {
        L::WIDTH
    }

    fn log_densities(&mut self, points: &[L::Real], densities: &mut [L::Real]) {
        self.lend().log_densities(points, densities);
    }

    fn gradient(&mut self, point: &[L::Real], gradient: &mut [L::Real]) -> Option<L::Real> {
        grow(&mut self.reals, self.gradient_reals);
        self.lend().gradient(point, gradient)
    }

    fn gradients(
        &mut self,
        points: &[L::Real],
        gradients: &mut [L::Real],
        densities: &mut [L::Real],
    ) -> Option<()> {
        grow(&mut self.reals, self.gradient_reals);
        grow(&mut self.lanes, self.gradient_lanes.filter(|_| densities.len() > 1).unwrap_or(0));
        self.lend().gradients(points, gradients, densities)
    }
}
