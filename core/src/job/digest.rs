//! The fingerprint of a run.

use core::hash::Hasher;

use fnv::FnvHasher;
use zerocopy::IntoBytes;

use crate::math::Real;

/// A 64-bit FNV-1a hash of the bits of draws. It shows sameness; it is no defence against forgery.
///
/// Each chain is hashed alone, and the run's digest is the hash of those hashes in chain order, so
/// threads do not matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Digest(pub u64);

impl Digest {
    /// The digest of nothing.
    pub fn new() -> Self {
        Self(FnvHasher::default().finish())
    }

    /// Extends a chain's digest by `values`.
    pub fn add_values<T: Real>(&mut self, values: &[T]) {
        self.add_bytes(values.as_bytes());
    }

    /// Extends a run's digest by its next chain.
    pub fn add_chain(&mut self, chain: Self) {
        self.add_bytes(&chain.0.to_le_bytes());
    }

    /// Extends a chain's digest by the little-endian `bytes` of values.
    pub fn add_bytes(&mut self, bytes: &[u8]) {
        let mut hasher = FnvHasher::with_key(self.0);
        hasher.write(bytes);
        self.0 = hasher.finish();
    }
}

impl Default for Digest {
    fn default() -> Self {
        Self::new()
    }
}

impl core::fmt::Display for Digest {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
