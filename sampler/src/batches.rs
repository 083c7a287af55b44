use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::error::require;
use crate::rng::fingerprint;
use crate::{BoxError, Error, Population, Result, Sample};

/// The batches of one epoch.
pub(crate) trait EpochOfBatches: fmt::Debug + Send + Sync {
    fn len(&self) -> Result<usize>;

    /// The lesser of its length and `most`, which a stream can tell too.
    fn len_up_to(&self, most: usize) -> Result<usize> {
        Ok(self.len()?.min(most))
    }

    /// Seed and epoch are those that it was made for.
    fn batch(&self, number: usize, seed: u64, epoch: u64) -> Result<Vec<Sample>>;

    fn population(&self) -> Result<Arc<Population>>;
}

pub(crate) type SharedEpoch = Arc<dyn EpochOfBatches>;

/// Batches laid end to end.
#[derive(Debug)]
pub(crate) struct Table {
    indices: Vec<usize>,
    /// One more than there are batches.
    starts: Vec<usize>,
    population: OnceLock<Arc<Population>>,
}

impl Table {
    pub fn new(batches: impl IntoIterator<Item = impl AsRef<[usize]>>) -> Result<Arc<Self>> {
        let mut table = Self { indices: Vec::new(), starts: vec![0], population: OnceLock::new() };
        for batch in batches {
            require(!batch.as_ref().is_empty(), || format!("batch {} is empty", table.starts.len() - 1))?;
            let room = table.indices.try_reserve(batch.as_ref().len()).and_then(|()| table.starts.try_reserve(1));
            room.map_err(|_| Error::Memory(table.indices.len() + batch.as_ref().len()))?;
            table.indices.extend(batch.as_ref());
            table.starts.push(table.indices.len());
        }
        Ok(Arc::new(table))
    }
}

impl EpochOfBatches for Table {
    fn len(&self) -> Result<usize> {
        Ok(self.starts.len() - 1)
    }

    fn batch(&self, number: usize, seed: u64, epoch: u64) -> Result<Vec<Sample>> {
        let start = self.starts[number];
        Ok(Sample::run(&self.indices[start..self.starts[number + 1]], seed, epoch, start))
    }

    fn population(&self) -> Result<Arc<Population>> {
        Ok(Arc::clone(self.population.get_or_init(|| Arc::new(Population::of(self.indices.iter().copied())))))
    }
}

/// Gives whole batches, which may differ in size, for any seed and epoch. Unless they are those of
/// [`Classes`](crate::Classes) or [of groups](Self::of_groups), it keeps a table of 8 bytes a sample.
///
/// It prints as the description that a [`State`](crate::State) is checked against.
#[derive(Clone)]
pub struct Batches {
    pub(crate) description: String,
    pub(crate) custom: bool,
    pub(crate) most_rows: Option<usize>,
    pub(crate) of_epoch: Arc<dyn Fn(u64, u64) -> Result<SharedEpoch> + Send + Sync>,
}

impl Batches {
    pub(crate) fn new<E: EpochOfBatches + 'static>(
        description: String,
        of_epoch: impl Fn(u64, u64) -> Result<Arc<E>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            description,
            custom: false,
            most_rows: None,
            of_epoch: Arc::new(move |seed, epoch| Ok(of_epoch(seed, epoch)?)),
        }
    }

    pub(crate) fn of_user<E: EpochOfBatches + 'static>(
        description: String,
        of_epoch: impl Fn(u64, u64) -> Result<Arc<E>> + Send + Sync + 'static,
    ) -> Self {
        Self { custom: true, ..Self::new(description, of_epoch) }
    }

    /// These batches, in every epoch. None may be empty.
    pub fn list(batches: impl IntoIterator<Item = impl AsRef<[usize]>>) -> Result<Self> {
        let table = Table::new(batches)?;
        let hash = fingerprint(table.starts.iter().chain(&table.indices).map(|&word| word as u64));
        Ok(Self::new(format!("batches({}, {hash:016x})", table.len()?), move |_, _| Ok(Arc::clone(&table))))
    }

    /// A user's own batches. `batches` gets the epoch, and is read to its end when that epoch starts or is counted.
    ///
    /// A resumed run calls it again and skips what was done, so it must then give the same batches.
    pub fn custom<I>(batches: impl Fn(u64) -> Result<I, BoxError> + Send + Sync + 'static) -> Self
    where
        I: IntoIterator<Item = Vec<usize>>,
    {
        let table = move |_, epoch| Table::new(batches(epoch).map_err(|cause| Error::Custom { epoch, cause })?);
        Self::of_user("custom batches".to_owned(), table)
    }
}

impl fmt::Display for Batches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl fmt::Debug for Batches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batches({self})")
    }
}
