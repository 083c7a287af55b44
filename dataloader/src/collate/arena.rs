use super::Placement;
use crate::memory::{ALIGN, Block, Grow};
use crate::{Element, Error, Result};

/// The memory of a batch while it is written. It is recycled, and grows when needed.
pub struct Arena<'a> {
    pub(crate) block: &'a mut Block,
    pub(crate) grow: Grow<'a>,
    pub(crate) used: usize,
    pub(crate) blank_rows: &'a [usize],
}

impl<'a> Arena<'a> {
    /// Makes room for an array. It arrives holding an earlier batch, so write all of it.
    pub fn array<T: Element>(&mut self, shape: impl Into<Vec<usize>>) -> Result<(Placement, &mut [T])> {
        let shape = shape.into();
        let offset = self.used;
        T::DTYPE.expect::<T>()?;
        let too_large = || Error::Memory(format!("an array of shape {shape:?} is too large to address"));
        let len = T::DTYPE.array_len(&shape).ok_or_else(too_large)?;
        let end = offset.checked_add(len.next_multiple_of(ALIGN)).ok_or_else(too_large)?;
        if end > self.block.len() {
            // Growing by a share keeps the copying linear, and leaves room for the next batch that is a little larger.
            let roomy = end.max(self.block.len() + self.block.len() / 4);
            let mut larger =
                (self.grow)(roomy).or_else(|error| if roomy > end { (self.grow)(end) } else { Err(error) })?;
            larger.bytes_mut()[..offset].copy_from_slice(&self.block.bytes_mut()[..offset]);
            *self.block = larger;
        }
        self.used = end;
        let numbers = bytemuck::cast_slice_mut(&mut self.block.bytes_mut()[offset..][..len]);
        Ok((Placement { dtype: T::DTYPE, shape, offset }, numbers))
    }

    /// The rows, ascending, that must be written as zeros under [`BadSamples::Zero`](crate::BadSamples::Zero).
    /// Their items only stand in for the shape.
    pub fn blank_rows(&self) -> &'a [usize] {
        self.blank_rows
    }
}
