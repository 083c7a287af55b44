//! Batches of P classes with K samples each.
//!
//! A class is cut into groups of K. The groups of all classes, in a random order of classes, are laid down P columns
//! that are as high as there are batches, and a batch takes one group of each column. No class is longer than a column,
//! so it is never twice in one row. Nothing is kept for an epoch but where each class starts.

use std::ops::Range;
use std::sync::Arc;

use crate::batches::EpochOfBatches;
use crate::error::{require, reserved};
use crate::order::{LazyPopulation, lazily};
use crate::permutation::Permutation;
use crate::rng::{Purpose, Rng, fingerprint};
use crate::{Batches, Population, Result, Sample};

/// Samples by their classes, in 4 bytes a sample and 4 a class. Cloning it shares them.
///
/// ```
/// use sampler::{Classes, Plan};
///
/// let labels = [7, 7, 3, 3, 3, 3, 9, 9];
/// let classes = Classes::new(labels.len(), |index| Some(labels[index]))?;
/// let plan = Plan::from_batches(classes.batches(4, 2)?);
/// assert_eq!(plan.steps_left(plan.start(0))?, 2);
/// # Ok::<(), sampler::Error>(())
/// ```
#[derive(Clone)]
pub struct Classes(Arc<Members>);

struct Members {
    /// By class, and ascending within each.
    indices: Vec<u32>,
    /// One more than there are classes.
    starts: Vec<u32>,
}

impl Classes {
    /// Sorts the indices below `len` by class, and leaves out those that have none. `class_of` is asked many times.
    pub fn new<C: Ord>(len: usize, class_of: impl Fn(usize) -> Option<C>) -> Result<Self> {
        require(u32::try_from(len).is_ok(), || format!("{len} samples are more than {}", u32::MAX))?;
        let (class_of, mut indices) = (|index: u32| class_of(index as usize), reserved(len)?);
        indices.extend((0..len as u32).filter(|&index| class_of(index).is_some()));
        indices.sort_unstable_by_key(|&index| (class_of(index), index));
        let mut starts = vec![0];
        for class in indices.chunk_by(|&one, &other| class_of(one) == class_of(other)) {
            starts.push(starts[starts.len() - 1] + class.len() as u32);
        }
        starts.shrink_to_fit();
        Ok(Self(Arc::new(Members { indices, starts })))
    }

    /// The number of samples in each class, by ascending class.
    pub fn sizes(&self) -> impl ExactSizeIterator<Item = usize> {
        self.0.starts.windows(2).map(|bounds| (bounds[1] - bounds[0]) as usize)
    }

    fn members(&self, class: usize) -> &[u32] {
        &self.0.indices[self.0.starts[class] as usize..self.0.starts[class + 1] as usize]
    }

    /// Batches of `batch_size / per_class` different classes, each in `per_class` rows that follow each other.
    ///
    /// An epoch shuffles each class and cuts it into groups. The last group is filled up with the class's first samples,
    /// so a class that has fewer than `per_class` repeats them within a batch. Groups are left out only if they fill no
    /// batch, or if a class has more groups than there are batches, and then others in each epoch.
    pub fn batches(&self, batch_size: usize, per_class: usize) -> Result<Batches> {
        require(per_class > 0 && batch_size > 0 && batch_size.is_multiple_of(per_class), || {
            format!("the batch size is {batch_size}, but must be a multiple of per_class, which is {per_class}")
        })?;
        let (columns, count) = (batch_size / per_class, self.sizes().len());
        require(batch_size <= crate::plan::MAX_BATCH_SIZE, || format!("the batch size {batch_size} is over 2^24"))?;
        require(columns <= count, || {
            format!("a batch of {batch_size} with per_class {per_class} needs {columns} classes, but there are {count}")
        })?;
        let shape = Shape { per_class, columns, height: self.most_batches(columns, per_class) };
        let hash = fingerprint(self.0.starts.iter().chain(&self.0.indices).map(|&word| word.into()));
        let (classes, listed) = (self.clone(), self.clone());
        let population = lazily(move || Population::of(listed.0.indices.iter().map(|&index| index as usize)));
        Ok(Batches::new(format!("per_class({count}, {columns}, {per_class}, {hash:016x})"), move |seed, epoch| {
            Columns::new(classes.clone(), Arc::clone(&population), shape, seed, epoch).map(Arc::new)
        }))
    }

    /// The greatest height at which the groups fill all columns. A class gives at most one group to each batch.
    fn most_batches(&self, columns: usize, per_class: usize) -> usize {
        let usable = |height: usize| self.sizes().map(|size| size.div_ceil(per_class).min(height)).sum::<usize>();
        let (mut enough, mut too_many) = (1, usable(usize::MAX) / columns + 1);
        while too_many - enough > 1 {
            let height = enough.midpoint(too_many);
            if usable(height) >= height * columns {
                enough = height;
            } else {
                too_many = height;
            }
        }
        enough
    }
}

impl std::fmt::Debug for Classes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Classes({} of {} samples)", self.sizes().len(), self.0.indices.len())
    }
}

#[derive(Clone, Copy)]
struct Shape {
    per_class: usize,
    columns: usize,
    /// The number of batches.
    height: usize,
}

/// One epoch. A *cell* is a place for a group, counted down one column after the other.
struct Columns {
    classes: Classes,
    population: LazyPopulation,
    shape: Shape,
    seed: u64,
    epoch: u64,
    class_order: Permutation,
    /// The first cell of each class in that order, and the end of the last.
    first_cells: Vec<u32>,
    row_order: Permutation,
}

impl Columns {
    fn new(classes: Classes, population: LazyPopulation, shape: Shape, seed: u64, epoch: u64) -> Result<Self> {
        let count = classes.sizes().len();
        let class_order = Permutation::new(count, Rng::keyed(Purpose::Batches, seed, epoch, 0));
        let row_order = Permutation::new(shape.height, Rng::keyed(Purpose::Batches, seed, epoch, 1));
        let mut first_cells = reserved(count + 1)?;
        first_cells.push(0);
        for turn in 0..count {
            let groups = classes.members(class_order.get(turn)).len().div_ceil(shape.per_class).min(shape.height);
            first_cells.push(first_cells[turn] + groups as u32);
        }
        Ok(Self { classes, population, shape, seed, epoch, class_order, first_cells, row_order })
    }

    /// The turn of the class that has a cell, and all cells of that class.
    fn owner(&self, cell: usize) -> (usize, Range<usize>) {
        let turn = self.first_cells.partition_point(|&first| first as usize <= cell) - 1;
        (turn, self.first_cells[turn] as usize..self.first_cells[turn + 1] as usize)
    }

    /// Each column has an order of its own, or a class would meet the same others in all its batches. A class that goes
    /// on in a neighbouring column stays in place, which keeps its rows apart.
    fn cell(&self, column: usize, row: usize) -> usize {
        let whole = column * self.shape.height..(column + 1) * self.shape.height;
        let (top, bottom) = (self.owner(whole.start).1, self.owner(whole.end - 1).1);
        let start = if top.start < whole.start { top.end } else { whole.start };
        let end = if bottom.end > whole.end { bottom.start } else { whole.end };
        let cell = whole.start + row;
        if !(start..end).contains(&cell) {
            return cell;
        }
        let rng = Rng::keyed(Purpose::Batches, self.seed, self.epoch, 2 + column as u64);
        start + Permutation::new(end - start, rng).get(cell - start)
    }
}

impl EpochOfBatches for Columns {
    fn len(&self) -> Result<usize> {
        Ok(self.shape.height)
    }

    fn batch(&self, number: usize, seed: u64, epoch: u64) -> Result<Vec<Sample>> {
        let (Shape { per_class, columns, .. }, row) = (self.shape, self.row_order.get(number));
        let mut indices = Vec::with_capacity(columns * per_class);
        for column in 0..columns {
            let cell = self.cell(column, row);
            let (turn, cells) = self.owner(cell);
            let class = self.class_order.get(turn);
            let members = self.classes.members(class);
            let order =
                Permutation::new(members.len(), Rng::keyed(Purpose::Members, self.seed, self.epoch, class as u64));
            let first = (cell - cells.start) * per_class;
            indices.extend((first..first + per_class).map(|place| members[order.get(place % members.len())] as usize));
        }
        Ok(Sample::run(&indices, seed, epoch, number * indices.len()))
    }

    fn population(&self) -> Result<Arc<Population>> {
        Ok(Arc::clone(&**self.population))
    }
}

impl std::fmt::Debug for Columns {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Columns({} of {})", self.shape.columns, self.shape.height)
    }
}
