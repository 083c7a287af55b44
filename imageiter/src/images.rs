use std::sync::OnceLock;

use dataloader::{Element, Fields};
use image_source::fits_float32;
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayView3, ArrayView4, Axis};

use crate::error::{Error, Result, require};

/// The place of the labels among the fields, if there are any.
pub(crate) const LABELS: usize = 1;

/// A row of detection labels starts with channels, height, width and the number of values.
pub(crate) const DETECTION_PREFIX: usize = 4;

/// What the tensors alone do not tell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub views: usize,
    pub has_labels: bool,
    pub has_boxes: bool,
    pub has_masks: bool,
}

/// The fields are the first view, the labels, the ids, the other views, a mask for each view, and the facts.
impl Form {
    pub fn ids_field(self) -> usize {
        LABELS + usize::from(self.has_labels)
    }

    pub fn view_field(self, view: usize) -> usize {
        if view == 0 { 0 } else { self.ids_field() + view }
    }

    pub fn mask_field(self, view: usize) -> usize {
        self.ids_field() + self.views + view
    }

    pub fn fact_field(self, fact: usize) -> usize {
        self.mask_field(if self.has_masks { self.views } else { 0 }) + fact
    }
}

/// The arrays of one batch. Views and clones copy nothing.
#[derive(Clone, Debug)]
pub struct Images {
    fields: Fields,
    form: Form,
    classes_as_floats: OnceLock<Array2<f32>>,
}

impl Images {
    pub(crate) fn new(fields: Fields, form: Form) -> Self {
        Self { fields, form, classes_as_floats: OnceLock::new() }
    }

    /// All that the batch holds, by name.
    ///
    /// The tensors are `data`, `ids`, and `labels` and `masks` if there are any. With [`views`](crate::Builder::views), each has a
    /// `data.NAME` and a `masks.NAME` in their place. The lists are the [`extras`](crate::Builder::extras), but
    /// for `original_size`, `crop_corner` and a blend's `set`, which are tensors of int64.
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
        Ok(self.fields.tensors()[self.form.view_field(view)]
            .view()?
            .into_dimensionality()
            .expect("made with four axes"))
    }

    /// The [`masks`](crate::Builder::masks) of one view, of shape (rows, height, width), if there are any.
    pub fn masks(&self, view: usize) -> Option<ArrayView3<'_, i64>> {
        let field = (self.form.has_masks && view < self.form.views).then(|| self.form.mask_field(view))?;
        self.fields.tensors().get(field)?.view().ok()?.into_dimensionality().ok()
    }

    /// The labels, one row for each image. The rows are empty if there are no labels.
    ///
    /// [Classes](Self::class_labels) are converted, and one that float32 cannot hold becomes NaN.
    pub fn labels(&self) -> ArrayView2<'_, f32> {
        if !self.form.has_labels {
            return ArrayView2::from_shape((self.ids().len(), 0), &[]).expect("empty rows need no numbers");
        }
        match self.class_labels() {
            Ok(classes) => {
                let as_float = |class: i64| if fits_float32(class as f64) { class as f32 } else { f32::NAN };
                self.classes_as_floats.get_or_init(|| classes.mapv(as_float).insert_axis(Axis(1))).view()
            }
            Err(_) => {
                let labels = self.fields.tensors()[LABELS].view().expect("made as float32");
                labels.into_dimensionality().expect("made as a matrix")
            }
        }
    }

    /// The class of each image, where the labels [are classes](crate::Labels::Auto).
    pub fn class_labels(&self) -> Result<ArrayView1<'_, i64>> {
        require(self.form.has_labels, || "the batch has no labels".to_owned())?;
        Ok(self.fields.tensors()[LABELS].as_slice()?.into())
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
        self.fields.tensors()[self.form.ids_field()].as_slice().expect("made as uint64").into()
    }
}
