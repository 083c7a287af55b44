use std::sync::Arc;

use crate::frame::{Access, Description};
use crate::region::Region;
use crate::segment::Lease;
use crate::sys::Handle;
use crate::{Array, Element, Error, Frozen, RawSegment, Result, Segment};

/// Shared memory in a message. Make one with `into()` from any segment or array, and get that back with `try_into()`,
/// which checks the kind, the dtype and the shape.
#[derive(Debug)]
pub struct Attachment {
    memory: Memory,
    /// Dtype and shape.
    array: Option<(String, Vec<usize>)>,
}

#[derive(Debug)]
enum Memory {
    Segment(Segment),
    Frozen(Frozen),
    RawSegment(RawSegment),
}

impl Attachment {
    /// What must cross to the other process.
    pub(crate) fn export(&self) -> Result<(Description, Option<Arc<Handle>>)> {
        let (access, lease) = match &self.memory {
            Memory::Segment(segment) => (Access::Unique, &segment.0),
            Memory::Frozen(frozen) => (Access::Frozen, &*frozen.0),
            Memory::RawSegment(raw) => (Access::Raw, &*raw.0),
        };
        if access != Access::Raw {
            lease.leave_pool();
        }
        Ok((Description { access, len: lease.len(), array: self.array.clone() }, lease.handle()?))
    }

    pub(crate) fn import(Description { access, len, array }: Description, handle: Option<Handle>) -> Result<Self> {
        let region = match handle {
            Some(handle) => Region::map(handle, len, access != Access::Frozen)?,
            None if len == 0 => Region::default(),
            None => return Err(Error::Invalid(format!("a segment of {len} bytes arrived without its handle"))),
        };
        let lease = Lease::new(region, len, None);
        let memory = match access {
            Access::Unique => Memory::Segment(Segment(lease)),
            Access::Frozen => Memory::Frozen(Frozen(Arc::new(lease))),
            Access::Raw => Memory::RawSegment(RawSegment(Arc::new(lease))),
        };
        Ok(Self { memory, array })
    }
}

macro_rules! conversions {
    ($($holder:ident),*) => {$(
        impl From<$holder> for Attachment {
            fn from(memory: $holder) -> Self {
                Self { memory: Memory::$holder(memory), array: None }
            }
        }

        impl TryFrom<Attachment> for $holder {
            type Error = Error;

            fn try_from(attachment: Attachment) -> Result<Self> {
                match attachment.memory {
                    Memory::$holder(memory) => Ok(memory),
                    other => Err(Error::Invalid(format!("expected a {}, but {other:?} was sent", stringify!($holder)))),
                }
            }
        }
    )*};
}
conversions!(Segment, Frozen, RawSegment);

impl<T: Element, Holder: Into<Attachment>> From<Array<T, Holder>> for Attachment {
    fn from(array: Array<T, Holder>) -> Self {
        Self { array: Some((T::DTYPE.to_owned(), array.shape)), ..array.memory.into() }
    }
}

impl<T: Element, Holder> TryFrom<Attachment> for Array<T, Holder>
where
    Holder: TryFrom<Attachment, Error = Error> + std::ops::Deref<Target = [u8]>,
{
    type Error = Error;

    fn try_from(mut attachment: Attachment) -> Result<Self> {
        match attachment.array.take() {
            Some((dtype, shape)) if dtype == T::DTYPE => Self::new(attachment.try_into()?, shape),
            Some((dtype, _)) => {
                Err(Error::Invalid(format!("expected an array of {}, but one of {dtype} was sent", T::DTYPE)))
            }
            None => Err(Error::Invalid(format!("expected an array of {}, but plain bytes were sent", T::DTYPE))),
        }
    }
}
