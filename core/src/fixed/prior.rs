//! Priors that can be written in a `static`.

use crate::infer::{self, Parameter, Scale};
use crate::math::Real;
use crate::{Error, Result};

/// An [`infer::Prior`] whose arguments are checked at its first use. All are proper, since a sampler and a
/// filter start from them.
#[derive(Clone, Copy, Debug)]
pub struct Prior<T: Real> {
    construct: fn([T; 2]) -> Result<infer::Prior<T>>,
    arguments: [T; 2],
    scale: Scale,
}

macro_rules! constructors {
    ($($name:ident($first:ident $(, $second:ident)?);)*) => {$(
        #[doc = concat!("As [`infer::Prior::", stringify!($name), "`].")]
        pub const fn $name($first: T $(, $second: T)?) -> Self {
            let mut arguments = [T::NAN; 2];
            [arguments[0] $(, constructors!(@second arguments $second))?] = [$first $(, $second)?];
            let construct = |[$first, $($second,)? ..]: [T; 2]| infer::Prior::$name($first $(, $second)?);
            Self { construct, arguments, scale: Scale::Identity }
        }
    )*};
    (@second $arguments:ident $second:ident) => { $arguments[1] };
}

impl<T: Real> Prior<T> {
    constructors! {
        uniform(lower, upper);
        normal(mean, sd);
        lognormal(mu, sigma);
        half_normal(sd);
        half_cauchy(scale);
        exponential(rate);
        gamma(shape, rate);
        inv_gamma(shape, scale);
        beta(a, b);
    }

    /// As [`infer::Prior::on`].
    pub const fn on(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }
}

/// The centre and the spread of a start.
type Region<T, const P: usize> = [[T; P]; 2];

/// Free parameters with these `priors`, and where they start.
pub(super) fn parameters<T: Real, const P: usize>(
    priors: &[Prior<T>; P],
) -> Result<([Parameter<T>; P], Region<T, P>)> {
    let (mut list, [mut centre, mut spread]) = ([Parameter::fixed(T::NAN); P], [[T::NAN; P]; 2]);
    for (index, Prior { construct, arguments, scale }) in priors.iter().enumerate() {
        list[index] = Parameter::free(construct(*arguments)?.on(*scale));
        (centre[index], spread[index]) = list[index].start().ok_or(Error::Prior)?;
    }
    Ok((list, [centre, spread]))
}

/// The first `P` of some `values`.
#[cfg_attr(optimised, inline(always))]
pub(super) fn array<T: Real, const P: usize>(values: &[T]) -> [T; P] {
    values.first_chunk().copied().unwrap_or([T::NAN; P])
}
