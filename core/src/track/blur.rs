//! Motion blur of any curve, by Gaussian quadrature.
//!
//! Two exposures of length f, a lag t apart, see the MSD at t + fw with the weight 1 - |w|, for w
//! from -1 to 1. A curve is smooth but for its knots and the lag 0, so the nodes that it takes depend
//! only on how far those are. The error is about one part in 10¹¹, and below one in 10⁸ at the sharpest
//! bends.

use super::Curve;
use crate::math::{Lanes, Real};

/// The positive nodes of a symmetric rule with their weights, each rounded at compile time.
macro_rules! rule {
    ($($node:expr, $weight:expr;)+) => { &[$([T::of($node), T::of($weight)]),+] };
}

/// Takes a lag and its weight.
type Visit<'v, T> = &'v mut dyn FnMut(T, T);

/// Visits the lags whose MSDs add up to the mean over all pairs of instants in two exposures that are
/// a whole `lag` apart.
pub(super) fn each_node<L: Lanes>(
    curve: &dyn Curve<L>,
    lag: L::Real,
    exposure: L::Real,
    visit: Visit<'_, L::Real>,
) {
    triangle(&|lag| curve.knot_below(lag), lag, exposure, visit);
}

fn triangle<T: Real>(knot_below: &dyn Fn(T) -> T, lag: T, exposure: T, visit: Visit<'_, T>) {
    let (first, last) = (lag - exposure, lag + exposure);
    if lag == T::zero() {
        return ramp(knot_below, last, lag, &mut |node, weight| visit(node, weight + weight));
    }
    if first < exposure || knot_below(last) > first {
        ramp(knot_below, first, lag, visit);
        return ramp(knot_below, last, lag, visit);
    }
    // These rules are Gauss's for the weight 1 - |w| itself.
    let rule: &[[T; 2]] = if lag >= T::of(1024.0) * exposure {
        rule![0.408_248_290_463_863, 0.5;]
    } else if lag >= T::of(16.0) * exposure {
        rule![
            0.262_229_842_652_747_96, 0.401_133_695_420_124_4;
            0.750_925_143_304_447_4, 0.098_866_304_579_875_62;
        ]
    } else if lag >= T::of(5.0) * exposure {
        rule![
            0.194_263_676_775_038_9, 0.323_022_204_639_417_83;
            0.576_614_808_248_487_3, 0.147_481_233_705_272_86;
            0.865_738_294_978_819, 0.029_496_561_655_309_346;
        ]
    } else {
        rule![
            0.128_573_681_331_639_52, 0.229_449_995_328_903_95;
            0.388_351_321_334_551_36, 0.153_837_064_198_188_7;
            0.623_784_313_633_467_1, 0.081_230_624_454_969_19;
            0.814_053_288_655_822_7, 0.030_113_256_293_466_572;
            0.943_166_381_725_667_7, 0.005_369_059_724_471_599;
        ]
    };
    apply(rule, &mut |node, weight| visit(lag + exposure * node, weight));
}

/// Half of the triangle: a weight that rises from 0 at the lag `foot` to 1 at `peak`.
///
/// Panels end at knots, and shrink toward the lag 0, so that they meet a bend on any time scale.
/// The less they add to the sum, the faster they may shrink.
fn ramp<T: Real>(knot_below: &dyn Fn(T) -> T, foot: T, peak: T, visit: Visit<'_, T>) {
    let legendre: &[[T; 2]] = rule![
        0.148_874_338_981_631_22, 0.295_524_224_714_752_87;
        0.433_395_394_129_247_2, 0.269_266_719_309_996_35;
        0.679_409_568_299_024_4, 0.219_086_362_515_982_04;
        0.865_063_366_688_984_5, 0.149_451_349_150_580_6;
        0.973_906_528_517_171_7, 0.066_671_344_308_688_14;
    ];
    let (start, mut upper, width) = (foot.min(peak), foot.max(peak), peak - foot);
    if !(start < upper) {
        // The exposure is lost in the rounding of the lag.
        return visit(peak, T::of(0.5));
    }
    let (negligible, mut ratio) = (upper * T::EPSILON.sqrt(), T::of(3.0));
    while upper > start {
        let graded = if upper > negligible { upper / ratio } else { start };
        let knot = Some(knot_below(upper)).filter(|&knot| knot < upper && knot > graded);
        let lower = knot.unwrap_or(graded).max(start);
        let half = T::of(0.5) * (upper - lower);
        apply(legendre, &mut |node, weight| {
            let along = half + half * node;
            visit(lower + along, (lower - foot + along) / width * (half / width.abs()) * weight);
        });
        (upper, ratio) = (lower, if knot.is_some() { ratio } else { ratio * T::of(1.3) });
    }
}

fn apply<T: Real>(rule: &[[T; 2]], visit: Visit<'_, T>) {
    for &[node, weight] in rule {
        visit(-node, weight);
        visit(node, weight);
    }
}
