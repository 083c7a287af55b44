use std::sync::OnceLock;

use dataloader::{Element, Fields, Tensor};
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayView3, ArrayView4, Axis};
use pixels::Layout;

use crate::error::{Error, Result};
use crate::labels::{DETECTION_PREFIX, LABELS};
use crate::rows::{IDS, field_of_mask, field_of_view};

/// What the tensors alone do not tell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub layout: Layout,
    pub bgr: bool,
    pub views: usize,
    pub has_boxes: bool,
}

/// The arrays of one batch. Views and clones copy nothing.
#[derive(Clone, Debug)]
pub struct Images {
    fields: Fields,
    pub(crate) form: Form,
    classes_as_floats: OnceLock<Array2<f32>>,
}

impl Images {
    pub(crate) fn new(fields: Fields, form: Form) -> Self {
        Self { fields, form, classes_as_floats: OnceLock::new() }
    }

    /// All that the batch holds, by name.
    ///
    /// The tensors are `data`, `labels`, `ids` and, with masks, `masks`. With [`views`](crate::Builder::views), each has a
    /// `data.NAME` and a `masks.NAME` in their place. The lists are the [`extras`](crate::Builder::extras).
    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    /// The images, or their first view, in the loader's layout. `T` must be the loader's dtype.
    pub fn data<T: Element>(&self) -> Result<ArrayView4<'_, T>> {
        self.view(0)
    }

    /// One of the [`views`](crate::Builder::views), counted from 0.
    pub fn view<T: Element>(&self, view: usize) -> Result<ArrayView4<'_, T>> {
        if view >= self.form.views {
            return Err(Error::Invalid(format!("view {view} was asked for, but there are {}", self.form.views)));
        }
        Ok(self.fields.tensors()[field_of_view(view)].view()?.into_dimensionality().expect("made with four axes"))
    }

    /// The [`masks`](crate::Builder::masks) of one view, of shape (rows, height, width), if there are any.
    pub fn masks(&self, view: usize) -> Option<ArrayView3<'_, i64>> {
        let field = field_of_mask(view.min(self.form.views), self.form.views);
        self.fields.tensors().get(field)?.view().ok()?.into_dimensionality().ok()
    }

    /// The labels, one row for each image. Under [`Labels::Class`](crate::Labels::Class) they are converted.
    pub fn labels(&self) -> ArrayView2<'_, f32> {
        match self.class_labels() {
            Ok(classes) => {
                self.classes_as_floats.get_or_init(|| classes.mapv(|class| class as f32).insert_axis(Axis(1))).view()
            }
            Err(_) => {
                let labels = self.tensors()[LABELS].view().expect("made as float32");
                labels.into_dimensionality().expect("made as a matrix")
            }
        }
    }

    /// The class of each image, under [`Labels::Class`](crate::Labels::Class).
    pub fn class_labels(&self) -> Result<ArrayView1<'_, i64>> {
        Ok(self.tensors()[LABELS].as_slice()?.into())
    }

    /// Under [`Labels::Detection`](crate::Labels::Detection), the objects in one row: class, left, top, right, bottom, and any more.
    pub fn objects(&self, row: usize) -> impl Iterator<Item = &[f32]> {
        let label =
            self.labels().into_outer_iter().nth(row).and_then(|row| row.to_slice()).filter(|_| self.form.has_boxes);
        let label = label.and_then(|row| row[DETECTION_PREFIX..].get(..row[DETECTION_PREFIX - 1] as usize));
        label
            .and_then(|label| recordio::Detection::parse(label).ok())
            .into_iter()
            .flat_map(|detection| detection.objects())
    }

    /// The `id` in each record's header.
    pub fn ids(&self) -> ArrayView1<'_, u64> {
        self.tensors()[IDS].as_slice().expect("made as uint64").into()
    }

    /// Data, labels and ids, as tensors that can outlive this value.
    pub fn tensors(&self) -> &[Tensor; 3] {
        self.fields.tensors().first_chunk().expect("made with at least three fields")
    }
}
