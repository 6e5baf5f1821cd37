//! Sequential computations that share one evaluator's lanes.
//!
//! A chain or a climb asks for one point at a time. So each runs as a coroutine, which waits until
//! the others on its thread have asked too. A lane has the bits of a scalar, so no result shows this.

use std::cell::RefCell;
use std::sync::Mutex;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use rayon::prelude::*;
use rootward_core::infer::Target;
use rootward_core::math::Real;

use super::Evaluator;

/// The results of `work` on each of `items`, in their order. Each thread takes one `evaluator`, and
/// `work` gets a stand-in for it. It must start no parallel work of its own.
pub(crate) fn map_in_lanes<'m, T: Real, I: Send, R: Send>(
    evaluator: &(dyn Fn() -> Evaluator<'m, T> + Sync),
    items: Vec<I>,
    work: impl Fn(I, &mut dyn Target<T>) -> R + Sync,
) -> Vec<R> {
    let count = items.len();
    let mut results: Vec<_> = (0..count).map(|_| None).collect();
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    let next = || queue.lock().expect("taking an item cannot panic").next();
    on_threads(evaluator, count, &|target| {
        while let Some((item, result)) = next() {
            *result = Some(work(item, target));
        }
    });
    results.into_iter().flatten().collect()
}

type Worker<'w, T> = &'w (dyn Fn(&mut dyn Target<T>) + Sync);

/// Runs up to `count` copies of `worker`, spread evenly over the threads.
fn on_threads<'m, T: Real>(
    evaluator: &(dyn Fn() -> Evaluator<'m, T> + Sync),
    count: usize,
    worker: Worker<'_, T>,
) {
    // Where the other threads have work waiting, full lanes gain more than they would.
    let is_busy = rayon_core::current_thread_has_pending_tasks() == Some(true);
    let threads = if is_busy { 1 } else { rayon::current_num_threads() }.min(count);
    (0..threads).into_par_iter().for_each(|thread| {
        let mut target = evaluator();
        match (count - thread).div_ceil(threads).min(target.batch()) {
            1 => worker(&mut *target),
            copies => interleave(&mut *target, copies, worker),
        }
    });
}

thread_local! {
    /// Mapping a new stack costs as much as a small fit does.
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

fn interleave<T: Real>(target: &mut dyn Target<T>, copies: usize, worker: Worker<'_, T>) {
    let (pool, dimension, batch) = (&RefCell::new(Pool::default()), target.dimension(), target.batch());
    let start = |_| {
        let body =
            move |yielder: &Yielder<(), ()>, ()| worker(&mut Proxy { pool, yielder, dimension, batch });
        let stack = SPARE_STACKS.with_borrow_mut(Vec::pop).unwrap_or_default();
        // SAFETY: `running` is dropped before all that `body` borrows, and dropping a coroutine unwinds it.
        unsafe { Coroutine::with_stack_unchecked(stack, body) }
    };
    let mut running: Vec<_> = (0..copies).map(start).collect();
    while !running.is_empty() {
        for finished in running.extract_if(.., |own| own.resume(()).as_return().is_some()) {
            SPARE_STACKS.with_borrow_mut(|spare| spare.push(finished.into_stack()));
        }
        pool.borrow_mut().evaluate(target);
    }
}

/// The points of the round that is being gathered, and the answers of the last.
#[derive(Default)]
struct Requests<T> {
    points: Vec<T>,
    count: usize,
    densities: Vec<T>,
}

impl<T: Real> Requests<T> {
    /// Returns the place of the first answer.
    fn add(&mut self, points: &[T], count: usize) -> usize {
        self.points.extend_from_slice(points);
        self.count += count;
        self.count - count
    }

    fn answer(&mut self, evaluate: impl FnOnce(&[T], &mut [T])) {
        if self.count > 0 {
            self.densities.resize(std::mem::take(&mut self.count), T::NAN);
            evaluate(&self.points, &mut self.densities);
            self.points.clear();
        }
    }
}

#[derive(Default)]
struct Pool<T> {
    plain: Requests<T>,
    differentiated: Requests<T>,
    gradients: Vec<T>,
    lacks_gradient: bool,
}

impl<T: Real> Pool<T> {
    fn evaluate(&mut self, target: &mut dyn Target<T>) {
        self.plain.answer(|points, densities| target.log_densities(points, densities));
        self.differentiated.answer(|points, densities| {
            self.gradients.resize(points.len(), T::NAN);
            self.lacks_gradient = target.gradients(points, &mut self.gradients, densities).is_none();
        });
    }
}

struct Proxy<'p, T> {
    pool: &'p RefCell<Pool<T>>,
    yielder: &'p Yielder<(), ()>,
    dimension: usize,
    batch: usize,
}

impl<T: Real> Target<T> for Proxy<'_, T> {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn log_density(&mut self, point: &[T]) -> T {
        let mut density = [T::NAN];
        self.log_densities(point, &mut density);
        density[0]
    }

    fn batch(&self) -> usize {
        self.batch
    }

    fn log_densities(&mut self, points: &[T], densities: &mut [T]) {
        let count = densities.len();
        if count > 0 {
            let first = self.pool.borrow_mut().plain.add(&points[..count * self.dimension], count);
            self.yielder.suspend(());
            densities.copy_from_slice(&self.pool.borrow().plain.densities[first..][..count]);
        }
    }

    fn gradient(&mut self, point: &[T], gradient: &mut [T]) -> Option<T> {
        let mut density = [T::NAN];
        self.gradients(point, gradient, &mut density).map(|()| density[0])
    }

    fn gradients(&mut self, points: &[T], gradients: &mut [T], densities: &mut [T]) -> Option<()> {
        let (count, length) = (densities.len(), densities.len() * self.dimension);
        if count > 0 && !self.pool.borrow().lacks_gradient {
            let first = self.pool.borrow_mut().differentiated.add(&points[..length], count);
            self.yielder.suspend(());
            let pool = self.pool.borrow();
            densities.copy_from_slice(&pool.differentiated.densities[first..][..count]);
            gradients[..length].copy_from_slice(&pool.gradients[first * self.dimension..][..length]);
        }
        (!self.pool.borrow().lacks_gradient).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    /// -x²/2, which counts its calls.
    struct Counted<'c>(&'c AtomicUsize);

    impl Target<f64> for Counted<'_> {
        fn dimension(&self) -> usize {
            1
        }

        fn log_density(&mut self, point: &[f64]) -> f64 {
            -0.5 * point[0] * point[0]
        }

        fn batch(&self) -> usize {
            8
        }

        fn gradients(&mut self, points: &[f64], gradients: &mut [f64], densities: &mut [f64]) -> Option<()> {
            self.0.fetch_add(1, Ordering::Relaxed);
            gradients.iter_mut().zip(points).for_each(|(own, point)| *own = -point);
            self.log_densities(points, densities);
            Some(())
        }
    }

    #[test]
    fn each_gets_its_own_answers_and_they_share_calls() {
        let calls = AtomicUsize::new(0);
        // Each halves its start so many times, and the odd ones ask for a density first.
        let halve = |start: u8, target: &mut dyn Target<f64>| {
            let (mut point, mut gradient) = ([f64::from(start)], [0.0]);
            if start % 2 == 1 {
                assert_eq!(target.log_density(&point), -0.5 * point[0] * point[0]);
            }
            for _ in 0..start {
                assert_eq!(target.gradient(&point, &mut gradient), Some(-0.5 * point[0] * point[0]));
                point[0] += 0.5 * gradient[0];
            }
            point[0]
        };
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let ends =
            one_thread.install(|| map_in_lanes(&|| Box::new(Counted(&calls)), (0..20).collect(), halve));
        assert_eq!(ends, Vec::from_iter((0..20).map(|start| f64::from(start) / f64::from(1 << start))));
        assert!(calls.into_inner() < 190 / 4);
    }
}
