//! Random numbers that are the same on every machine.

use rand_chacha::ChaCha8Rng;
use rand_core::{Infallible, Rng, SeedableRng, TryRng};

use crate::math::{Real, normal_quantile};
use crate::persist::{Persist, Tape, exchanged};

/// What a stream is for. Each purpose has its own stream, so drawing ahead in one changes no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Purpose {
    /// Starting points, and proposals that depend on the current state.
    Proposal = 0,
    /// Proposals that do not, and so can be drawn and evaluated ahead.
    Independent = 1,
    /// The decision to accept.
    Acceptance = 2,
    /// Simulated states and observations, and conditional draws of states.
    Simulation = 3,
    /// The shape of a simulated tree.
    Topology = 4,
    /// The innovations of a guided process, and the decision to accept a change of them.
    Innovation = 5,
}

/// A ChaCha8 stream, keyed by a seed, a chain and a purpose. It is a generator of [`rand_core`].
///
/// ```
/// use rootward_core::random::{Purpose, Stream};
///
/// let mut stream = Stream::new(1, 0, Purpose::Simulation);
/// let mean = (0..10_000).map(|_| stream.normal::<f64>()).sum::<f64>() / 10_000.0;
/// assert!(mean.abs() < 0.04);
/// ```
#[derive(Clone, Debug)]
pub struct Stream(ChaCha8Rng);

impl Stream {
    /// The stream of one chain for one purpose.
    #[inline(never)]
    pub fn new(seed: u64, chain: u32, purpose: Purpose) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8..12].copy_from_slice(&chain.to_le_bytes());
        key[12] = purpose as u8;
        Self(ChaCha8Rng::from_seed(key))
    }

    /// Uniform on (0, 1], so that its logarithm is finite.
    pub fn uniform<T: Real>(&mut self) -> T {
        signed_uniform(self).1
    }

    /// A standard normal, by inversion.
    pub fn normal<T: Real>(&mut self) -> T {
        normal(self)
    }

    /// Fills `values` with standard normals.
    pub fn fill_normal<T: Real>(&mut self, values: &mut [T]) {
        for value in values {
            *value = self.normal();
        }
    }

    /// A sum of `terms` exponentials of mean 1: a gamma variable with a whole shape, up to about 16.
    pub fn erlang<T: Real>(&mut self, terms: usize) -> T {
        -(0..terms).fold(T::one(), |product, _| product * self.uniform()).ln()
    }

    /// A whole number below `bound`, uniform to within one part in 2^32.
    pub fn index(&mut self, bound: u32) -> u32 {
        ((u128::from(self.0.next_u64()) * u128::from(bound)) >> 64) as u32
    }

    /// The place of one of some `weights`, with a chance in proportion to it. `None` if none is positive.
    pub fn weighted_index<T: Real>(&mut self, weights: impl Iterator<Item = T> + Clone) -> Option<usize> {
        let mut rest = self.uniform::<T>() * weights.clone().fold(T::zero(), |sum, weight| sum + weight);
        let mut drawn = None;
        for (index, weight) in weights.enumerate().filter(|&(_, weight)| weight > T::zero()) {
            (drawn, rest) = (Some(index), rest - weight);
            if rest <= T::zero() {
                break;
            }
        }
        drawn
    }

    /// Goes back by so many uniforms or normals.
    pub(crate) fn give_back<T: Real>(&mut self, numbers: usize) {
        let words = numbers * size_of::<T>() / size_of::<u32>();
        self.0.set_word_pos(self.0.get_word_pos().wrapping_sub(words as u128));
    }
}

/// A standard normal from any `generator`, by inversion.
pub fn normal<T: Real>(generator: &mut (impl Rng + ?Sized)) -> T {
    let (negate, uniform): (bool, T) = signed_uniform(generator);
    let value = normal_quantile(uniform * T::of(0.5));
    if negate { -value } else { value }
}

#[cfg_attr(target_os = "none", inline(never))]
fn signed_uniform<T: Real>(generator: &mut (impl Rng + ?Sized)) -> (bool, T) {
    T::from_random_words(|| generator.next_u32())
}

impl TryRng for Stream {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0.try_next_u32()
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0.try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.try_fill_bytes(bytes)
    }
}

/// A number gives the stream that simulations with that seed use.
impl SeedableRng for Stream {
    type Seed = [u8; 32];

    fn from_seed(key: [u8; 32]) -> Self {
        Self(ChaCha8Rng::from_seed(key))
    }

    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed, 0, Purpose::Simulation)
    }
}

impl Persist for Stream {
    fn persist(&mut self, tape: &mut dyn Tape) {
        self.0.set_word_pos(exchanged(self.0.get_word_pos() as u64, tape).into());
    }
}
