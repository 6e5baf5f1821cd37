//! Paths between known ends, against the exact means of their jumps and dwell times.

use rootward_core::bffg::Bridges;
use rootward_core::math::Real;
use rootward_core::nalgebra::DMatrix;
use rootward_core::random::{Purpose, Stream};

const PATHS: usize = 4000;

/// The mean time in `from` if that is `to`, and else the mean number of such jumps, by Van Loan's block
/// matrix. Only the first part of the `lengths` counts.
fn exact(q: &DMatrix<f64>, ends: [usize; 2], lengths: [f64; 2], (from, to): (usize, usize)) -> f64 {
    let states = q.nrows();
    let mut block = DMatrix::zeros(2 * states, 2 * states);
    block.view_mut((0, 0), (states, states)).copy_from(q);
    block.view_mut((states, states), (states, states)).copy_from(q);
    block[(from, states + to)] = if from == to { 1.0 } else { q[(from, to)] };
    let integral = (block * lengths[0]).exp().view((0, states), (states, states)) * (q * lengths[1]).exp();
    integral[(ends[0], ends[1])] / (q * (lengths[0] + lengths[1])).exp()[(ends[0], ends[1])]
}

fn check<T: Real>(q: &DMatrix<f64>, ends: [usize; 2], length: f64) {
    let (states, mut storage) = (q.nrows(), vec![T::NAN; Bridges::<T>::room(q.nrows())]);
    let rate = |from, to| T::from_f64(q[(from, to)]);
    let mut bridges = Bridges::new(states, rate, T::from_f64(length), &mut storage).unwrap();
    let stream = &mut Stream::new(1, 0, Purpose::Simulation);
    // Whole paths would not show jumps at the wrong times.
    let early = 0.4 * length;
    let mut tally = |_| {
        let (mut counts, mut last, mut time) = (DMatrix::<f64>::zeros(states, states), None, 0.0);
        let piece = |state: usize, lasts: T| {
            assert!(last.map_or(state == ends[0], |last| q[(last, state)] > 0.0));
            if time < early {
                counts[(state, state)] += lasts.to_f64().min(early - time);
                last.into_iter().for_each(|last| counts[(last, state)] += 1.0);
            }
            (last, time) = (Some(state), time + lasts.to_f64());
        };
        bridges.draw(ends, T::from_f64(length), stream, piece).unwrap();
        assert!(last == Some(ends[1]) && (time / length - 1.0).abs() < 1e-5);
        counts
    };
    let all = Vec::from_iter((0..PATHS).map(&mut tally));
    for entry in (0..states * states).map(|at| (at / states, at % states)) {
        let mean = all.iter().map(|own| own[entry]).sum::<f64>() / PATHS as f64;
        let squares: f64 = all.iter().map(|own| (own[entry] - mean) * (own[entry] - mean)).sum();
        let expected = exact(q, ends, [early, length - early], entry);
        let tolerance = (4.5 * squares.sqrt() + 4.0 * length.min(1.0)) / PATHS as f64;
        assert!((mean - expected).abs() < tolerance, "{ends:?} {length} {entry:?}: {mean} {expected}");
    }
}

#[test]
fn paths_have_the_exact_mean_jumps_and_dwell_times() {
    let q = DMatrix::from_row_slice(3, 3, &[-1.0, 1.0, 0.0, 0.2, -3.2, 3.0, 0.5, 0.1, -0.6]);
    for (ends, length) in [([0, 0], 0.25), ([0, 2], 0.01), ([1, 0], 1.2), ([2, 2], 2.0), ([2, 1], 9.0)] {
        check::<f64>(&q, ends, length);
        check::<f32>(&q, ends, length);
    }
}

#[test]
fn without_rates_a_path_stays_where_it_is() {
    let (mut storage, mut pieces) = ([0.0; Bridges::<f64>::room(2)], Vec::new());
    let mut bridges = Bridges::new(2, |_, _| 0.0, 3.0, &mut storage).unwrap();
    let stream = &mut Stream::new(1, 0, Purpose::Simulation);
    bridges.draw([1, 1], 3.0, stream, |state, length| pieces.push((state, length))).unwrap();
    assert_eq!(pieces, [(1, 3.0)]);
    assert!(bridges.draw([0, 1], 3.0, stream, |_, _| {}).is_none());
}
