//! A message as bytes. All numbers are little-endian `u64`.
//!
//! ```text
//! MAGIC, length of the rest, attachments, (access, bytes, dtype length, dtype, axes, shape) for each, the message's bytes
//! ```
//!
//! The handles travel beside the bytes, one for each attachment that is not empty.

use crate::{Error, Result};

const MAGIC: u64 = u64::from_le_bytes(*b"shmstor1");
const HEAD_LEN: usize = 16;
const MAX_DTYPE_LEN: usize = 64;
const MAX_LEN: u64 = 1 << 32;
pub(crate) const MAX_AXES: usize = 32;

/// Far below what Linux (253) and macOS pass in one call.
pub(crate) const MAX_ATTACHMENTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Unique,
    Frozen,
    Raw,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Description {
    pub access: Access,
    pub len: usize,
    pub array: Option<(String, Vec<usize>)>,
}

pub(crate) fn encode(descriptions: &[Description], bytes: &[u8], frame: &mut Vec<u8>) -> Result<()> {
    let put = |frame: &mut Vec<u8>, numbers: &[usize]| {
        frame.extend(numbers.iter().flat_map(|&number| (number as u64).to_le_bytes()))
    };
    frame.clear();
    frame.extend(MAGIC.to_le_bytes());
    put(frame, &[0, descriptions.len()]);
    for Description { access, len, array } in descriptions {
        let (dtype, shape) = array.as_ref().map_or(("", &[][..]), |(dtype, shape)| (dtype, shape));
        put(frame, &[*access as usize, *len, dtype.len()]);
        frame.extend(dtype.bytes());
        put(frame, &[shape.len()]);
        put(frame, shape);
    }
    let rest = (frame.len() - HEAD_LEN + bytes.len()) as u64;
    if descriptions.len() > MAX_ATTACHMENTS || rest > MAX_LEN {
        let (len, count) = (bytes.len(), descriptions.len());
        return Err(Error::Limit(format!(
            "a message of {len} bytes and {count} attachments is over the limits of 4 GiB and {MAX_ATTACHMENTS}"
        )));
    }
    frame[8..HEAD_LEN].copy_from_slice(&rest.to_le_bytes());
    frame.extend_from_slice(bytes);
    Ok(())
}

pub(crate) struct Frame<'a> {
    pub descriptions: Vec<Description>,
    pub bytes: &'a [u8],
    pub stored_len: usize,
}

/// The frame at the start of `received`, once all of it is there.
pub(crate) fn decode(received: &[u8]) -> Result<Option<Frame<'_>>> {
    let Some((head, body)) = received.split_at_checked(HEAD_LEN) else { return Ok(None) };
    let mut head = Fields(head);
    if head.take(8, "magic")? != MAGIC.to_le_bytes() {
        return Err(malformed("magic"));
    }
    let len = head.number(MAX_LEN, "length")?;
    let Some(body) = body.get(..len) else { return Ok(None) };
    let mut body = Fields(body);
    let count = body.number(MAX_ATTACHMENTS as u64, "number of attachments")?;
    let descriptions = (0..count).map(|_| body.description()).collect::<Result<_>>()?;
    Ok(Some(Frame { descriptions, bytes: body.0, stored_len: HEAD_LEN + len }))
}

/// For the fuzzer: reads any bytes as a frame, which must survive being sent on.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub fn fuzz_frame(received: &[u8]) {
    let (Ok(Some(frame)), mut sent) = (decode(received), Vec::new()) else { return };
    encode(&frame.descriptions, frame.bytes, &mut sent).expect("it is within the limits");
    let again = decode(&sent).ok().flatten().expect("it was just encoded");
    assert_eq!((again.descriptions, again.bytes), (frame.descriptions, frame.bytes));
}

fn malformed(field: &str) -> Error {
    Error::Invalid(format!("the peer sent a message with an invalid {field}"))
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, len: usize, field: &str) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| malformed(field))
    }

    fn number(&mut self, most: u64, field: &str) -> Result<usize> {
        let number = bytemuck::pod_read_unaligned::<u64>(self.take(8, field)?).to_le();
        usize::try_from(number).ok().filter(|_| number <= most).ok_or_else(|| malformed(field))
    }

    fn description(&mut self) -> Result<Description> {
        let access = [Access::Unique, Access::Frozen, Access::Raw][self.number(2, "kind of segment")?];
        let len = self.number(isize::MAX as u64, "segment length")?;
        let dtype_len = self.number(MAX_DTYPE_LEN as u64, "dtype")?;
        let dtype = str::from_utf8(self.take(dtype_len, "dtype")?).map_err(|_| malformed("dtype"))?.to_owned();
        let axes = self.number(MAX_AXES as u64, "number of axes")?;
        let shape = (0..axes).map(|_| self.number(u64::MAX, "shape")).collect::<Result<_>>()?;
        Ok(Description { access, len, array: (dtype_len > 0).then_some((dtype, shape)) })
    }
}
