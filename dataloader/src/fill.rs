use crate::fields::ByteList;
use crate::memory::Part;
use crate::{BoxError, Coming, DType, Element, Error, Field, FilledBatch, Result, Sample};

/// A source that writes each sample straight into its row of the batch.
///
/// Workers share the rows of one batch, so the first batch comes early and few batches are in memory.
///
/// ```
/// use dataloader::{BoxError, DType, Field, Fill, Job, Loader, Plan, Row, Sample, Sampler};
///
/// struct Multiples;
///
/// impl Fill for Multiples {
///     type Scratch = ();
///
///     fn len(&self) -> usize {
///         10
///     }
///
///     fn fields(&self) -> Vec<Field> {
///         vec![Field::new(DType::U64, [3])]
///     }
///
///     fn fill(&self, sample: &Sample, row: &mut Row<'_>, _: &mut ()) -> Result<(), BoxError> {
///         row.field(0)?.copy_from_slice(&[1, 2, 3].map(|n| n * sample.index));
///         Ok(())
///     }
/// }
///
/// let mut loader = Loader::new(Job::rows(Multiples), Plan::new(Sampler::sequential(10), 2)?)?;
/// let batch = loader.iter().next().unwrap()?;
/// assert_eq!(batch[0].as_slice::<u64>()?, [0, 0, 0, 1, 2, 3]);
/// # Ok::<(), dataloader::Error>(())
/// ```
#[allow(clippy::len_without_is_empty)]
pub trait Fill: Send + Sync + 'static {
    /// Buffers that one worker keeps from sample to sample. The output must not depend on what they hold.
    type Scratch: Default + Send + 'static;

    /// The number of samples.
    fn len(&self) -> usize;

    /// The arrays of a batch.
    fn fields(&self) -> Vec<Field>;

    /// The arrays of a batch for each [group](Sample::group), if they differ. They differ only in their shapes.
    fn fields_by_group(&self) -> Vec<Vec<Field>> {
        vec![self.fields()]
    }

    /// The names of a batch's lists. A list holds bytes of any length for each row, such as a caption.
    fn lists(&self) -> Vec<String> {
        Vec::new()
    }

    /// Writes every number of the row, which arrives holding an earlier batch. Take randomness from [`Sample::rng`] only.
    fn fill(&self, sample: &Sample, row: &mut Row<'_>, scratch: &mut Self::Scratch) -> Result<(), BoxError>;

    /// Whether [`finish`](Self::finish) is to run. It is asked once, when the job is made.
    fn finishes(&self) -> bool {
        false
    }

    /// Changes a batch once all its rows are there, unless one has failed. An error takes the place of the batch.
    ///
    /// It runs ahead of time, on the worker that filled the last rows. For a worker process, that is a thread of the
    /// loader's own process, which has no time-out. Take randomness from [`FilledBatch::rng`] and [`Sample::rng`] only.
    fn finish(&self, _batch: &mut FilledBatch<'_>, _scratch: &mut Self::Scratch) -> Result<(), BoxError> {
        Ok(())
    }

    /// Tells this source from others of the same length, so that a state of another one is refused.
    fn fingerprint(&self) -> u64 {
        0
    }

    /// Changes when the data is written anew. A worker process that replaces another must find the same.
    fn revision(&self) -> u64 {
        0
    }

    /// Is told of samples that are queued, so that it can read ahead. It runs on a worker, before the samples that are
    /// waiting, so it should not wait itself.
    fn will_need(&self, _samples: &[Sample]) {}

    /// As [`will_need`](Self::will_need), for data that takes long to come, and on the consumer's thread. It is told of each batch as far ahead as
    /// [`read_ahead`](crate::Builder::read_ahead) allows, and no more once it has answered `None`.
    fn announce(&self, _samples: &[Sample]) -> Option<Box<dyn Coming>> {
        None
    }
}

/// One sample's place in all the arrays and lists of a batch.
pub struct Row<'a> {
    pub(crate) part: &'a mut Part,
    pub(crate) fields: &'a [Field],
    /// They hold the part's rows only.
    pub(crate) lists: &'a mut [ByteList],
    pub(crate) row: usize,
}

impl Row<'_> {
    /// This row of a field, flattened. `T` must be the field's dtype.
    pub fn field<T: Element>(&mut self, field: usize) -> Result<&mut [T]> {
        self.dtype(field)?.expect::<T>()?;
        self.bytes(field).map(bytemuck::cast_slice_mut)
    }

    /// This row of a field, as bytes that are aligned for its dtype.
    pub fn bytes(&mut self, field: usize) -> Result<&mut [u8]> {
        self.dtype(field)?;
        Ok(self.part.bytes_mut(self.row, field))
    }

    /// This row's item of a list, which arrives empty.
    pub fn list(&mut self, list: usize) -> Result<&mut Vec<u8>> {
        let count = self.lists.len();
        self.items().nth(list).ok_or_else(|| Error::no_such("list", list, count))
    }

    /// Sets the whole row to zero, and empties its items.
    pub fn zero(&mut self) {
        for field in 0..self.fields.len() {
            self.part.bytes_mut(self.row, field).fill(0);
        }
        self.clear_items();
    }

    pub(crate) fn clear_items(&mut self) {
        self.items().for_each(Vec::clear);
    }

    fn items(&mut self) -> impl Iterator<Item = &mut Vec<u8>> {
        let place = self.row - self.part.rows().start;
        self.lists.iter_mut().map(move |list| &mut list[place])
    }

    fn dtype(&self, field: usize) -> Result<DType> {
        self.fields.get(field).map(|field| field.dtype).ok_or_else(|| Error::no_such("field", field, self.fields.len()))
    }
}
