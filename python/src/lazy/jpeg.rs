//! A JPEG that is rendered later, into an array of the caller's.

use imageiter::augment::pixels::Numbers;
use imageiter::augment::{self, Destination, Layout, Scaling, Size};
use imageiter::disk_cache::{DiskCache, Folder};
use imageiter::image_decode::{Checkpoints, FlawlessJpeg};
use numpy::PyReadwriteArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::ops::Op;
use crate::errors::OrRaise;

/// The user's store of checkpoints.
#[pyclass(frozen, module = "recfeed._recfeed")]
pub struct CheckpointStore(Checkpoints);

#[pymethods]
impl CheckpointStore {
    #[new]
    fn new() -> Self {
        Self(Checkpoints::new(Folder::of_user().map(|folder| DiskCache::open(folder, None))))
    }

    /// `None` unless it is a flawless JPEG.
    fn survey(&self, py: Python<'_>, bytes: PyBackedBytes) -> Option<Jpeg> {
        py.detach(|| FlawlessJpeg::new(bytes, &self.0)).map(Jpeg)
    }
}

#[pyclass(module = "recfeed._recfeed")]
pub struct Jpeg(FlawlessJpeg<PyBackedBytes>);

/// How an image is to lie in memory: its size, the dtype, and whether channels come last.
#[derive(FromPyObject)]
struct Form((usize, usize), String, bool);

#[pymethods]
impl Jpeg {
    /// Width, height and channels.
    fn shape(&self) -> (usize, usize, usize) {
        (self.0.size().width, self.0.size().height, self.0.channels())
    }

    /// See [`augment::render_surveyed`]. `scaling` is three scales and three shifts.
    fn render(
        &mut self,
        reduce: bool,
        ops: Vec<Bound<'_, Op>>,
        later: Vec<Vec<Bound<'_, Op>>>,
        scaling: [[f32; 3]; 2],
        form: Form,
        mut out: PyReadwriteArray1<'_, u8>,
    ) -> PyResult<()> {
        let py = out.py();
        let Form((width, height), dtype, channels_last) = form;
        let layout = if channels_last { Layout::Nhwc } else { Layout::Nchw };
        let destination = Destination::new(numbers(&dtype, out.as_slice_mut()?)?, Size::new(width, height), layout);
        let [scale, shift] = scaling.map(|[red, green, blue]| [red, green, blue, 0.0]);
        let mut ops = native(&ops);
        ops.push(augment::Op::Normalize(Scaling { scale, shift, ..Scaling::default() }));
        let later: Vec<_> = later.iter().map(|ops| native(ops)).collect();
        py.detach(|| augment::render_surveyed(&mut self.0, reduce, (ops, destination), later)).or_raise()
    }
}

fn native(ops: &[Bound<'_, Op>]) -> Vec<augment::Op> {
    ops.iter().map(|op| op.get().0.clone()).collect()
}

fn numbers<'a>(dtype: &str, bytes: &'a mut [u8]) -> PyResult<Numbers<'a>> {
    let numbers = match dtype {
        "uint8" => Some(Numbers::U8(bytes)),
        "float32" => bytemuck::try_cast_slice_mut(bytes).ok().map(Numbers::F32),
        "float16" => bytemuck::try_cast_slice_mut(bytes).ok().map(Numbers::F16),
        "bfloat16" => bytemuck::try_cast_slice_mut(bytes).ok().map(Numbers::BF16),
        _ => None,
    };
    numbers.ok_or_else(|| PyValueError::new_err(format!("the memory does not hold {dtype}")))
}
