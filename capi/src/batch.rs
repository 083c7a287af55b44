//! Batches and their fields.

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use imageiter::dataloader::{Element, Fields, Tensor};
use imageiter::{Batch, DType, Error, Images, Result};

use crate::arguments::{both_cleared, cleared, given, text};
use crate::dlpack::{DLManagedTensor, DLTensor};
use crate::status::{c_string, free, invalid, status};

/// Named arrays. It is the caller's until `recfeed_batch_free`, also after its loader is gone, and threads may share it.
///
/// "data", "labels" and "ids" are those of Rust and Python, as are "masks", and "data.NAME" with views. A source without
/// labels gives no "labels". "indices" is int64 and tells each row's sample. "filler" is uint8, and 1 for a row that
/// should count in no loss or metric. All are contiguous, in row-major order, and may be written to.
pub struct recfeed_batch {
    arrays: Vec<Arc<Array>>,
    fields: Fields,
}

struct Array {
    name: String,
    dtype: DType,
    dtype_name: CString,
    shape: Vec<i64>,
    strides: Vec<i64>,
    memory: Memory,
}

enum Memory {
    InBatch(Tensor),
    /// C may write to it, so no reference to it is ever made again.
    Own(*mut [u64]),
}

// SAFETY: an own block is like a `Box`, and Rust never reads or writes it.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Self::Own(words) = *self {
            // SAFETY: `Array::of_rows` made it from a box, and this is its one owner.
            drop(unsafe { Box::from_raw(words) });
        }
    }
}

impl Array {
    fn new(name: &str, dtype: DType, shape: &[usize], memory: Memory) -> Arc<Self> {
        let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product::<usize>() as i64).collect();
        let dtype_name = c_string(&dtype.to_string());
        let shape = shape.iter().map(|&len| len as i64).collect();
        Arc::new(Self { name: name.to_owned(), dtype, dtype_name, shape, strides, memory })
    }

    fn of_rows<T: Element>(name: &str, numbers: &[T]) -> Arc<Self> {
        let mut words = vec![0_u64; size_of_val(numbers).div_ceil(size_of::<u64>())];
        bytemuck::cast_slice_mut(&mut words)[..numbers.len()].copy_from_slice(numbers);
        Self::new(name, T::DTYPE, &[numbers.len()], Memory::Own(Box::into_raw(words.into_boxed_slice())))
    }

    fn data(&self) -> *mut c_void {
        match &self.memory {
            Memory::InBatch(tensor) => tensor.as_ptr().cast(),
            Memory::Own(words) => words.cast(),
        }
    }

    fn as_dlpack(&self) -> DLTensor {
        DLTensor {
            data: self.data(),
            ndim: self.shape.len() as i32,
            dtype: self.dtype.into(),
            shape: self.shape.as_ptr().cast_mut(),
            strides: self.strides.as_ptr().cast_mut(),
            ..DLTensor::default()
        }
    }
}

impl recfeed_batch {
    pub(crate) fn new(batch: &Batch<Images>) -> Self {
        let in_batch = |(name, tensor): (&str, &Tensor)| {
            Array::new(name, tensor.dtype(), tensor.shape(), Memory::InBatch(tensor.clone()))
        };
        let mut arrays: Vec<_> = batch.fields().named_tensors().map(in_batch).collect();
        let (indices, filler): (Vec<_>, Vec<_>) =
            batch.samples().iter().map(|sample| (sample.index as i64, u8::from(sample.filler))).unzip();
        arrays.extend([Array::of_rows("indices", &indices), Array::of_rows("filler", &filler)]);
        Self { arrays, fields: batch.fields().clone() }
    }
}

/// `name` is as for [`text`].
unsafe fn array(batch: Option<&recfeed_batch>, name: *const c_char) -> Result<&Arc<Array>> {
    let arrays = &given("batch", batch)?.arrays;
    // SAFETY: the caller vouches for it.
    let name = unsafe { text("name", name) }?;
    arrays.iter().find(|array| array.name == name).ok_or_else(|| {
        let names: Vec<_> = arrays.iter().map(|array| &array.name).collect();
        invalid(format!("the batch has no {name:?}, but {names:?}"))
    })
}

/// Describes an array. What `out` points to lives as long as the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_batch_tensor(
    batch: Option<&recfeed_batch>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<DLTensor>>,
) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        // SAFETY: the header's contract.
        *out = unsafe { array(batch, name) }?.as_dlpack();
        Ok(())
    })
}

/// Shares an array without a copy, as `at::fromDLPack` takes it. It lives until its `deleter` is called, once and on any
/// thread, whatever becomes of the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_batch_managed_tensor(
    batch: Option<&recfeed_batch>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<DLManagedTensor>>>>,
) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        // SAFETY: the header's contract.
        let array = unsafe { array(batch, name) }?;
        *out = Some(DLManagedTensor::holding(array.as_dlpack(), Arc::clone(array)));
        Ok(())
    })
}

/// The memory of an array, and its length in bytes. It lives as long as the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_batch_data(
    batch: Option<&recfeed_batch>,
    name: *const c_char,
    data: Option<&mut MaybeUninit<*mut c_void>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    status(|| {
        let (data, len) = both_cleared(("data", data), ("len", len))?;
        // SAFETY: the header's contract.
        let array = unsafe { array(batch, name) }?;
        *data = array.data();
        *len = array.shape.iter().product::<i64>() as usize * array.dtype.size();
        Ok(())
    })
}

/// The type of an array by NumPy's name, such as "float32", or "bfloat16". It lives as long as the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_batch_dtype(
    batch: Option<&recfeed_batch>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<*const c_char>>,
) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        // SAFETY: the header's contract.
        *out = unsafe { array(batch, name) }?.dtype_name.as_ptr();
        Ok(())
    })
}

/// The lengths of an array's `ndim` axes, with the rows first. They live as long as the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_batch_shape(
    batch: Option<&recfeed_batch>,
    name: *const c_char,
    shape: Option<&mut MaybeUninit<*const i64>>,
    ndim: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    status(|| {
        let (shape, ndim) = both_cleared(("shape", shape), ("ndim", ndim))?;
        // SAFETY: the header's contract.
        let array = unsafe { array(batch, name) }?;
        *shape = array.shape.as_ptr();
        *ndim = array.shape.len();
        Ok(())
    })
}

/// One row of one of the spec's `extras`, such as a caption. No zero follows the bytes, which live as long as the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_batch_extra(
    batch: Option<&recfeed_batch>,
    name: *const c_char,
    row: usize,
    bytes: Option<&mut MaybeUninit<*const u8>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    status(|| {
        let (bytes, len) = both_cleared(("bytes", bytes), ("len", len))?;
        // SAFETY: the header's contract.
        let name = unsafe { text("name", name) }?;
        let list = given("batch", batch)?.fields.list(name);
        let list = list.ok_or_else(|| invalid(format!("{name:?} is not among the spec's extras")))?;
        let item = list.get(row).ok_or(Error::from(recordio::Error::OutOfRange { index: row, len: list.len() }))?;
        *bytes = item.as_ptr();
        *len = item.len();
        Ok(())
    })
}

/// Gives the memory back for a later batch.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_batch_free(batch: Option<Box<recfeed_batch>>) {
    free(batch);
}
