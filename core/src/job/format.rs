//! A job as bytes.
//!
//! A header is followed by sections. Each is a length in bytes and then records, laid out as they are in
//! memory, little-endian, and padded with zeros to a multiple of [`ALIGNMENT`]. So decoding copies
//! nothing but a few small records.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::{Digest, Job, Settings};
use crate::infer::Parameters;
use crate::math::Real;
use crate::model::gaussian::{Route, TraitData, TraitModel};
use crate::{Error, Result};

/// The version of the format that this release writes.
pub const VERSION: u32 = 1;
/// The bytes of a job must start at a multiple of this.
pub const ALIGNMENT: usize = 8;

const MAGIC: [u8; 4] = *b"RWJB";
const _: () = assert!(cfg!(target_endian = "little"), "jobs and digests are little-endian");

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
struct Header {
    magic: [u8; 4],
    version: u32,
    /// Of the sections.
    checksum: u64,
    /// Of the sections, in bytes.
    length: u32,
    /// Of one number, in bytes.
    precision: u32,
}

#[derive(Clone, Copy, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
struct Outline {
    settings: Settings,
    model: TraitModel,
    route: Route,
}

impl<'a, T: Real> Job<'a, T> {
    /// Hands the job's bytes to `write`, piece by piece. A job must be under 4 GiB.
    pub fn encode(&self, write: &mut dyn FnMut(&[u8])) -> Result<()> {
        let (mut checksum, mut length) = (Digest::new(), 0_usize);
        self.write_sections(&mut |bytes| {
            checksum.add_bytes(bytes);
            length += bytes.len();
        });
        let length = u32::try_from(length)
            .map_err(|_| Error::Room { needed: length, available: u32::MAX as usize })?;
        let precision = size_of::<T>() as u32;
        write(Header { magic: MAGIC, version: VERSION, checksum: checksum.0, length, precision }.as_bytes());
        self.write_sections(write);
        Ok(())
    }

    /// Reads a job in place, from the start of `bytes`. Whatever follows it is ignored, so `bytes`
    /// may be a whole region of flash.
    pub fn decode(bytes: &'a [u8]) -> Result<Self> {
        let (header, rest) = Header::read_from_prefix(bytes).map_err(|_| Error::CorruptJob)?;
        if header.magic != MAGIC {
            return Err(Error::CorruptJob);
        }
        if header.version != VERSION {
            return Err(Error::JobVersion { found: header.version });
        }
        let mut sections = Sections(rest.get(..header.length as usize).ok_or(Error::CorruptJob)?);
        let mut checksum = Digest::new();
        checksum.add_bytes(sections.0);
        if checksum.0 != header.checksum {
            return Err(Error::CorruptJob);
        }
        if header.precision as usize != size_of::<T>() {
            return Err(Error::Unsupported);
        }
        let &[Outline { settings, model, route }] = sections.next()? else { return Err(Error::CorruptJob) };
        Ok(Self {
            settings,
            model,
            route,
            parameters: Parameters::with_covariances(sections.next()?, sections.next()?, sections.next()?)?,
            centre: sections.next()?,
            spread: sections.next()?,
            steps: sections.next()?,
            data: TraitData {
                blocks: sections.next()?,
                merges: sections.next()?,
                times: sections.next()?,
                values: sections.next()?,
                errors: sections.next()?,
            },
        })
    }

    fn write_sections(&self, write: &mut dyn FnMut(&[u8])) {
        let Self { settings, model, route, parameters, centre, spread, steps, data } = *self;
        write_section(&[Outline { settings, model, route }], write);
        write_section(parameters.elements, write);
        write_section(parameters.covariances, write);
        for numbers in [parameters.scales, centre, spread, steps] {
            write_section(numbers, write);
        }
        write_section(data.blocks, write);
        write_section(data.merges, write);
        write_section(data.times, write);
        write_section(data.values, write);
        write_section(data.errors, write);
    }
}

fn write_section<R: IntoBytes + Immutable>(records: &[R], write: &mut dyn FnMut(&[u8])) {
    let bytes = records.as_bytes();
    write(&(bytes.len() as u64).to_le_bytes());
    write(bytes);
    write([0; ALIGNMENT].get(..bytes.len().wrapping_neg() % ALIGNMENT).unwrap_or_default());
}

/// The sections that are still to be read.
struct Sections<'a>(&'a [u8]);

impl<'a> Sections<'a> {
    fn next<R: TryFromBytes + Immutable>(&mut self) -> Result<&'a [R]> {
        self.bytes().and_then(|bytes| <[R]>::try_ref_from_bytes(bytes).ok()).ok_or(Error::CorruptJob)
    }

    #[inline(never)]
    fn bytes(&mut self) -> Option<&'a [u8]> {
        let (length, rest) = self.0.split_first_chunk()?;
        let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
        self.0 = rest.get(length.checked_next_multiple_of(ALIGNMENT)?..)?;
        rest.get(..length)
    }
}
