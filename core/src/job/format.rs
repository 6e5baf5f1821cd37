//! A job as bytes.
//!
//! A header is followed by the sections of the settings and the parameters, and then by those that
//! the model's family writes. Version 1 ends there, and version 2 adds the warps and the mixtures.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::{Digest, Job};
use crate::infer::{Coordinates, Parameters};
use crate::math::Real;
use crate::model::Model;
use crate::wire::{Pair, Reader, Writer};
use crate::{Error, Result};

/// The version of the format that this release writes.
pub const VERSION: u32 = 2;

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

type Write<'w> = &'w mut dyn FnMut(&[u8]);

/// Hands a header, and then the `sections`, to `write`.
pub(super) fn seal<T>(
    magic: [u8; 4],
    version: u32,
    sections: &dyn Fn(Write<'_>),
    write: Write<'_>,
) -> Result<()> {
    let (mut checksum, mut length) = (Digest::new(), 0_usize);
    sections(&mut |bytes| {
        checksum.add_bytes(bytes);
        length += bytes.len();
    });
    let length =
        u32::try_from(length).map_err(|_| Error::Room { needed: length, available: u32::MAX as usize })?;
    write(
        Header { magic, version, checksum: checksum.0, length, precision: size_of::<T>() as u32 }.as_bytes(),
    );
    sections(write);
    Ok(())
}

/// The version, which is at most the `latest`, and the sections of a job that is whole and in this precision.
#[cfg_attr(optimised, inline(always))]
pub(super) fn unseal<T>(magic: [u8; 4], latest: u32, bytes: &[u8]) -> Result<(u32, Reader<'_>)> {
    let (header, rest) = Header::read_from_prefix(bytes).map_err(|_| Error::CorruptJob)?;
    if header.magic != magic {
        return Err(Error::CorruptJob);
    }
    if !(1..=latest).contains(&{ header.version }) {
        return Err(Error::JobVersion { found: header.version });
    }
    let sections = Reader(rest.get(..header.length as usize).ok_or(Error::CorruptJob)?);
    let mut checksum = Digest::new();
    checksum.add_bytes(sections.0);
    if checksum.0 != header.checksum {
        return Err(Error::CorruptJob);
    }
    if header.precision as usize != size_of::<T>() {
        return Err(Error::Unsupported);
    }
    Ok((header.version, sections))
}

impl<'a, T: Real> Job<'a, T> {
    /// Hands the job's bytes to `write`, piece by piece. A job must be under 4 GiB.
    pub fn encode(&self, write: &mut dyn FnMut(&[u8])) -> Result<()> {
        seal::<T>(MAGIC, VERSION, &|write| self.write_sections(write), write)
    }

    /// Reads a job in place, from the start of `bytes`. Whatever follows it is ignored, so `bytes`
    /// may be a whole region of flash.
    pub fn decode(bytes: &'a [u8]) -> Result<Self> {
        let (version, mut sections) = unseal::<T>(MAGIC, VERSION, bytes)?;
        let Pair(settings, tag) = sections.one()?;
        let parameters = Parameters::with_covariances(sections.next()?, sections.next()?, sections.next()?)?;
        let mut coordinates = Coordinates { shears: sections.next()?, ..Coordinates::default() };
        let (centre, spread, steps) = (sections.next()?, sections.next()?, sections.next()?);
        let model = Model::read(tag, &mut sections)?;
        if version > 1 {
            (coordinates.warps, coordinates.mixtures) = (sections.next()?, sections.next()?);
        }
        Ok(Self {
            settings,
            parameters: parameters.with_coordinates(coordinates)?,
            centre,
            spread,
            steps,
            model,
        })
    }

    fn write_sections(&self, write: &mut dyn FnMut(&[u8])) {
        let Self { settings, parameters, centre, spread, steps, model } = *self;
        let (Parameters { elements, covariances, scales, coordinates, .. }, writer) =
            (parameters, &mut Writer(write));
        writer.section(&[Pair(settings, model.tag())]);
        writer.section(elements).section(covariances).section(scales).section(coordinates.shears);
        model.write(writer.section(centre).section(spread).section(steps));
        writer.section(coordinates.warps).section(coordinates.mixtures);
    }
}
