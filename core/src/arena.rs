//! Storage that the caller lends.

use crate::{Error, Result};

/// Hands out disjoint pieces of one lent buffer.
///
/// Whatever takes from an arena has a `room` function that says beforehand how many elements it
/// takes, so firmware can size a static buffer at compile time.
///
/// ```
/// use rootward_core::{Arena, Error};
///
/// let mut buffer = heapless::Vec::<f32, 8>::from_array([0.0; 8]);
/// let mut arena = Arena::new(&mut buffer);
/// assert_eq!(arena.take(6)?.len(), 6);
/// assert_eq!(arena.take(6), Err(Error::Room { needed: 12, available: 8 }));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Arena<'a, T> {
    free: &'a mut [T],
    taken: usize,
}

impl<'a, T> Arena<'a, T> {
    /// An arena over `buffer`, whose contents do not matter.
    pub fn new(buffer: &'a mut [T]) -> Self {
        Self { free: buffer, taken: 0 }
    }

    /// Checks that `count` more elements can be taken.
    pub fn require(&self, count: usize) -> Result<()> {
        if count <= self.free.len() { Ok(()) } else { Err(self.short_of(count)) }
    }

    /// Takes the next `count` elements.
    pub fn take(&mut self, count: usize) -> Result<&'a mut [T]> {
        let piece = self.free.split_off_mut(..count).ok_or_else(|| self.short_of(count))?;
        self.taken += count;
        Ok(piece)
    }

    /// Takes all that is left.
    pub fn rest(self) -> &'a mut [T] {
        self.free
    }

    fn short_of(&self, count: usize) -> Error {
        Error::Room { needed: self.taken.saturating_add(count), available: self.taken + self.free.len() }
    }
}

/// A struct with some `new` fields, and the others as `value` has them. Rust's own `..` cannot change a lifetime.
macro_rules! lent {
    ($type:ident { $($new:ident),*; $value:ident: $($kept:ident),* }) => {
        $type { $($new,)* $($kept: $value.$kept),* }
    };
}
pub(crate) use lent;
