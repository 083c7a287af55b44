use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use crate::frame::MAX_AXES;
use crate::{Error, Frozen, Result, Segment};

/// A number that can stand in an [`Array`]. Any bit pattern is a valid one.
pub trait Element: bytemuck::Pod {
    /// The name that is sent along and checked on receipt. For the built-in numbers it is NumPy's.
    const DTYPE: &'static str;
}

macro_rules! elements {
    ($($element:ty: $name:literal),*) => { $(impl Element for $element { const DTYPE: &'static str = $name; })* };
}
elements!(u8: "uint8", i8: "int8", u16: "uint16", i16: "int16", u32: "uint32", i32: "int32");
elements!(u64: "uint64", i64: "int64", f32: "float32", f64: "float64");

/// A row-major array of `T` in shared memory. It dereferences to the flat slice of its numbers.
///
/// In a [`Segment`] it can be written, and in a [`Frozen`] it can be cloned.
#[derive(Clone, Debug)]
pub struct Array<T, Memory = Frozen> {
    pub(crate) memory: Memory,
    pub(crate) shape: Vec<usize>,
    bytes: usize,
    element: PhantomData<T>,
}

fn byte_len<T>(shape: &[usize]) -> Result<usize> {
    let too_large = || Error::Invalid(format!("the shape {shape:?} is too large, or has more than {MAX_AXES} axes"));
    let mut bytes = size_of::<T>();
    for &len in shape {
        // An empty axis does not excuse the others, as in ndarray.
        bytes = bytes.checked_mul(len.max(1)).ok_or_else(too_large)?;
    }
    if bytes == 0 || bytes > isize::MAX as usize || shape.len() > MAX_AXES {
        return Err(too_large());
    }
    Ok(if shape.contains(&0) { 0 } else { bytes })
}

impl<T: Element, Memory: Deref<Target = [u8]>> Array<T, Memory> {
    /// Sees the start of some memory as an array. It is an error if the shape needs more.
    pub fn new(memory: Memory, shape: impl Into<Vec<usize>>) -> Result<Self> {
        let shape = shape.into();
        let bytes = byte_len::<T>(&shape)?;
        if memory.get(..bytes).is_none_or(|start| bytemuck::try_cast_slice::<u8, T>(start).is_err()) {
            let (dtype, found) = (T::DTYPE, memory.len());
            return Err(Error::Invalid(format!(
                "{dtype} of shape {shape:?} needs {bytes} aligned bytes, but the segment has {found}"
            )));
        }
        Ok(Self { memory, shape, bytes, element: PhantomData })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// An ndarray view.
    #[cfg(feature = "ndarray")]
    pub fn view(&self) -> ndarray::ArrayViewD<'_, T> {
        ndarray::ArrayViewD::from_shape(self.shape(), self).expect("checked in `new`")
    }
}

impl<T: Element> Array<T, Segment> {
    /// An array of zeros in a new segment.
    pub fn zeros(shape: impl Into<Vec<usize>>) -> Result<Self> {
        let shape = shape.into();
        Self::new(Segment::new(byte_len::<T>(&shape)?)?, shape)
    }

    /// Ends the writing, so that any number of holders can read.
    pub fn freeze(self) -> Array<T> {
        Array { memory: self.memory.freeze(), shape: self.shape, bytes: self.bytes, element: PhantomData }
    }

    /// An ndarray view to write through.
    #[cfg(feature = "ndarray")]
    pub fn view_mut(&mut self) -> ndarray::ArrayViewMutD<'_, T> {
        ndarray::ArrayViewMutD::from_shape(self.shape.clone(), self).expect("checked in `new`")
    }
}

impl<T: Element, Memory: Deref<Target = [u8]>> Deref for Array<T, Memory> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.memory[..self.bytes])
    }
}

impl<T: Element> DerefMut for Array<T, Segment> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.memory[..self.bytes])
    }
}
