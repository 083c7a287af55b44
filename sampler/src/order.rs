use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use crate::error::require;
use crate::permutation::Permutation;
use crate::rng::{Purpose, Rng, fingerprint};
use crate::{BoxError, Error, Population, Result};

/// Listing a population can take a sort, and most runs never ask for it.
pub(crate) type LazyPopulation = Arc<LazyLock<Arc<Population>, Box<dyn FnOnce() -> Arc<Population> + Send>>>;

pub(crate) fn lazily(list: impl FnOnce() -> Population + Send + 'static) -> LazyPopulation {
    Arc::new(LazyLock::new(Box::new(|| Arc::new(list()))))
}

/// The order of one epoch.
#[derive(Clone)]
pub struct Order {
    len: usize,
    index_at: Arc<dyn Fn(usize) -> usize + Send + Sync>,
    pub(crate) population: LazyPopulation,
}

impl Order {
    /// An order of `0..len`.
    pub(crate) fn new(len: usize, index_at: impl Fn(usize) -> usize + Send + Sync + 'static) -> Self {
        Self::among(lazily(move || Population::strided(0, 1, len)), len, index_at)
    }

    pub(crate) fn among(
        population: LazyPopulation,
        len: usize,
        index_at: impl Fn(usize) -> usize + Send + Sync + 'static,
    ) -> Self {
        Self { len, index_at: Arc::new(index_at), population }
    }

    pub(crate) fn table(indices: Vec<usize>) -> Self {
        let indices = Arc::new(indices);
        let listed = Arc::clone(&indices);
        Self::among(lazily(move || Population::of(listed.iter().copied())), indices.len(), move |position| {
            indices[position]
        })
    }

    pub(crate) fn at(&self, position: usize) -> usize {
        (self.index_at)(position)
    }

    /// The index at a position, in constant time.
    pub fn get(&self, position: usize) -> Option<usize> {
        (position < self.len).then(|| self.at(position))
    }

    /// All indices in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = usize> + use<> {
        let order = self.clone();
        (0..self.len).map(move |position| order.at(position))
    }
}

impl fmt::Debug for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Order of {}", self.len)
    }
}

/// Gives the order of the samples for any seed and epoch. Unless its constructor says otherwise, it takes constant memory.
///
/// It prints as the description that a [`State`](crate::State) is checked against.
#[derive(Clone)]
pub struct Sampler {
    len: usize,
    description: String,
    /// The user's code decides the order, so it must not be asked before the epoch starts.
    pub(crate) custom: bool,
    /// Whether every epoch has the same indices, each as often.
    pub(crate) is_steady: bool,
    order: Arc<dyn Fn(u64, u64) -> Result<Order> + Send + Sync>,
}

impl Sampler {
    pub(crate) fn new(
        len: usize,
        description: String,
        order: impl Fn(u64, u64) -> Result<Order> + Send + Sync + 'static,
    ) -> Self {
        Self { len, description, custom: false, is_steady: false, order: Arc::new(order) }
    }

    pub(crate) fn of_user_if(self, custom: bool) -> Self {
        Self { custom, ..self }
    }

    fn steady(self) -> Self {
        Self { is_steady: true, ..self }
    }

    fn fixed(description: String, order: Order) -> Self {
        Self::new(order.len, description, move |_, _| Ok(order.clone())).steady()
    }

    /// 0, 1, 2 and so on.
    pub fn sequential(len: usize) -> Self {
        Self::range(0..len)
    }

    /// A new permutation of `0..len` in each epoch.
    pub fn random(len: usize) -> Self {
        Self::sequential(len).shuffled()
    }

    /// The indices of a range, ascending.
    pub fn range(range: Range<usize>) -> Self {
        let (first, len) = (range.start, range.len());
        let population = lazily(move || Population::strided(first, 1, len));
        Self::fixed(format!("{range:?}"), Order::among(population, len, move |position| first + position))
    }

    /// These indices, in this order.
    pub fn subset(indices: Vec<usize>) -> Self {
        let hash = fingerprint(indices.iter().map(|&index| index as u64));
        Self::fixed(format!("subset({}, {hash:016x})", indices.len()), Order::table(indices))
    }

    /// The indices below `len` that pass a test, ascending. The test runs now.
    pub fn filter(len: usize, mut keep: impl FnMut(usize) -> bool) -> Self {
        Self::subset((0..len).filter(|&index| keep(index)).collect())
    }

    /// The indices by ascending key; ties keep their order. Wrap keys in [`Reverse`](std::cmp::Reverse) to descend.
    pub fn sorted<K: Ord>(keys: &[K]) -> Self {
        let mut indices: Vec<usize> = (0..keys.len()).collect();
        indices.sort_by_key(|&index| &keys[index]);
        Self::subset(indices)
    }

    /// 0, `interval`, 2 × `interval` and so on. With `rollover` it goes on from 1, then from 2, until all are taken.
    pub fn interval(len: usize, interval: usize, rollover: bool) -> Result<Self> {
        require((1..=len).contains(&interval), || {
            format!("the interval is {interval}, but must be from 1 to the length, {len}")
        })?;
        // The first `len % interval` runs are one longer than the others.
        let (short, long_runs) = (len / interval, len % interval);
        let in_long_runs = long_runs * (short + 1);
        let (stride, taken) = if rollover { (1, len) } else { (interval, len.div_ceil(interval)) };
        let order = Order::among(lazily(move || Population::strided(0, stride, taken)), taken, move |position| {
            let (run, step) = match position.checked_sub(in_long_runs) {
                None => (position / (short + 1), position % (short + 1)),
                Some(rest) => (long_runs + rest / short, rest % short),
            };
            run + step * interval
        });
        Ok(Self::fixed(format!("interval({len}, {interval}, {rollover})"), order))
    }

    /// One of `parts` consecutive stretches of `0..len`, whose lengths differ by at most one.
    pub fn split(len: usize, part: usize, parts: usize) -> Result<Self> {
        check_part(part, parts)?;
        Ok(Self::range(stretch(len, part, parts)))
    }

    /// As [`split`](Self::split), but all parts are equally long: the last ones are topped up with random indices.
    pub fn split_even(len: usize, part: usize, parts: usize) -> Result<Self> {
        check_part(part, parts)?;
        let part_len = len.div_ceil(parts);
        let population = lazily(move || match len.saturating_sub(part * part_len).min(part_len) {
            // A part that lies past the end is topped up from everywhere.
            0 => Population::strided(0, 1, len),
            own => Population::strided(part * part_len, 1, own),
        });
        Ok(Self::new(part_len, format!("split_even({len}, {part}, {parts})"), move |seed, epoch| {
            Ok(Order::among(Arc::clone(&population), part_len, move |position| {
                match (part * part_len).saturating_add(position) {
                    index if index < len => index,
                    beyond => Rng::keyed(Purpose::Draw, seed, epoch, beyond as u64).below(len),
                }
            }))
        }))
    }

    /// A shuffle that reads a large file mostly in order.
    ///
    /// The indices are cut into blocks of `block_len`, at new places in each epoch. The blocks come in random order, and
    /// the samples of each `mixed_blocks` of them are shuffled together. Only those need to fit in the page cache.
    pub fn block_shuffle(len: usize, block_len: usize, mixed_blocks: usize) -> Result<Self> {
        Self::block_shuffle_for_ranks(len, block_len, mixed_blocks, 1)
    }

    /// As [`block_shuffle`](Self::block_shuffle), but in a plan of so many `ranks` each of them gets blocks of its own.
    ///
    /// The order depends on their number, so a state holds only for that number.
    pub fn block_shuffle_for_ranks(len: usize, block_len: usize, mixed_blocks: usize, ranks: usize) -> Result<Self> {
        require(block_len > 0 && mixed_blocks > 0, || {
            format!("the block length is {block_len} and {mixed_blocks} blocks are mixed, but both must be at least 1")
        })?;
        check_part(0, ranks)?;
        let window_len = block_len.saturating_mul(mixed_blocks);
        let for_ranks = if ranks > 1 { format!(" for {ranks} ranks") } else { String::new() };
        let description = format!("block_shuffle({len}, {block_len}, {mixed_blocks}){for_ranks}");
        Ok(Self::new(len, description, move |seed, epoch| {
            let mut rng = Rng::keyed(Purpose::Blocks, seed, epoch, 0);
            let rotation = rng.below(len);
            let blocks = Permutation::new(len / block_len, rng);
            Ok(Order::new(len, move |position| {
                let place = mixed_place(position, len, window_len, ranks, (seed, epoch));
                let block = place / block_len;
                let block = if block < len / block_len { blocks.get(block) } else { block };
                (rotation + block * block_len + place % block_len) % len
            }))
        })
        .steady())
    }

    /// As [`block_shuffle_for_ranks`](Self::block_shuffle_for_ranks), of these indices in place of `0..len`.
    pub fn block_shuffle_of(indices: Vec<usize>, block_len: usize, mixed_blocks: usize, ranks: usize) -> Result<Self> {
        Ok(Self::block_shuffle_for_ranks(indices.len(), block_len, mixed_blocks, ranks)?.of_indices(indices))
    }

    /// As [`block_shuffle_for_ranks`](Self::block_shuffle_for_ranks), for blocks that start at given indices, such as the
    /// row groups of a table. Each `mixed_len` samples in a row are shuffled together. It takes 16 bytes a block.
    pub fn shuffle_of_blocks(len: usize, starts: Vec<usize>, mixed_len: usize, ranks: usize) -> Result<Self> {
        require(
            starts.first() == Some(&0) && starts.is_sorted() && starts.last() <= Some(&len) && mixed_len > 0,
            || format!("the blocks must ascend from 0 to at most {len}, and at least one sample be mixed"),
        )?;
        check_part(0, ranks)?;
        let hash = fingerprint(starts.iter().map(|&start| start as u64));
        let description = format!("shuffle_of_blocks({len}, {hash:016x}, {mixed_len}) for {ranks} ranks");
        Ok(Self::new(len, description, move |seed, epoch| {
            let blocks = Permutation::new(starts.len(), Rng::keyed(Purpose::Blocks, seed, epoch, 0));
            // For each block in its new order: its first place, and its first index.
            let mut placed = Vec::with_capacity(starts.len());
            let mut place = 0;
            for block in (0..starts.len()).map(|turn| blocks.get(turn)) {
                placed.push((place, starts[block]));
                place += starts.get(block + 1).unwrap_or(&len) - starts[block];
            }
            Ok(Order::new(len, move |position| {
                let place = mixed_place(position, len, mixed_len, ranks, (seed, epoch));
                let (first_place, first_index) = placed[placed.partition_point(|&(first, _)| first <= place) - 1];
                first_index + place - first_place
            }))
        })
        .steady())
    }

    /// This order, with each index standing for the one at that place in a list. The list must be as long as the order.
    pub fn of_indices(self, indices: Vec<usize>) -> Self {
        let listed = Self::subset(indices);
        let len = listed.len;
        assert_eq!(len, self.len, "the list is not of the order's length");
        let Self { custom, is_steady, .. } = self;
        let joined = Self::new(len, format!("{self} of {listed}"), move |seed, epoch| {
            let places = self.order(seed, epoch)?;
            let listed = listed.order(seed, epoch)?;
            Ok(Order::among(Arc::clone(&listed.population), len, move |position| listed.at(places.at(position))))
        });
        Self { custom, is_steady, ..joined }
    }

    /// A user's own order. `indices` gets the epoch and must yield `len` indices, which are kept for that epoch.
    ///
    /// It is not called before its epoch starts. A resumed run calls it again and skips what was done, so it must then
    /// give the same order.
    pub fn custom<I>(len: usize, indices: impl Fn(u64) -> Result<I, BoxError> + Send + Sync + 'static) -> Self
    where
        I: IntoIterator<Item = usize>,
    {
        let order = move |_, epoch| {
            let all = indices(epoch).map_err(|cause| Error::Custom { epoch, cause })?;
            let mut table = Vec::new();
            for index in all.into_iter().take(len.saturating_add(1)) {
                table.try_reserve(1).map_err(|_| Error::Memory(len))?;
                table.push(index);
            }
            require(table.len() == len, || {
                let found = if table.len() > len { "more".to_owned() } else { table.len().to_string() };
                format!("the sampler's length is {len}, but in epoch {epoch} it gave {found} indices")
            })?;
            Ok(Order::table(table))
        };
        Self { custom: true, ..Self::new(len, format!("custom({len})"), order) }
    }

    /// The same indices, permuted anew in each epoch.
    pub fn shuffled(self) -> Self {
        let Self { len, custom, is_steady, .. } = self;
        let shuffled = Self::new(len, format!("shuffled({self})"), move |seed, epoch| {
            let order = self.order(seed, epoch)?;
            let permutation = Permutation::new(len, Rng::keyed(Purpose::Shuffle, seed, epoch, 0));
            Ok(Order::among(Arc::clone(&order.population), len, move |position| order.at(permutation.get(position))))
        });
        Self { custom, is_steady, ..shuffled }
    }

    /// Several passes in each epoch, each of them in an order of its own.
    pub fn repeated(self, passes: usize) -> Result<Self> {
        let (len, custom) = (self.len, self.custom);
        let total = len.checked_mul(passes).filter(|_| passes <= 1 << 20);
        let total = total.ok_or_else(|| Error::Invalid(format!("{passes} passes over {len} samples are too many")))?;
        let repeated = Self::new(total, format!("repeated({self}, {passes})"), move |seed, epoch| {
            let pass = |pass: u64| self.order(seed, epoch.wrapping_mul(passes as u64).wrapping_add(pass));
            let orders = (0..passes as u64).map(pass).collect::<Result<Vec<_>>>()?;
            let population =
                orders.first().map_or_else(|| lazily(|| Population::of([])), |first| Arc::clone(&first.population));
            Ok(Order::among(population, total, move |position| orders[position / len].at(position % len)))
        });
        Ok(Self { custom, ..repeated })
    }

    /// Each index so many times in a row, for repeated augmentation. An epoch keeps its length, so it shows only the start
    /// of the order. Each copy has a random stream of its own, and neighbouring copies go to different ranks.
    pub fn each_repeated(self, times: usize) -> Result<Self> {
        require(times > 0, || "repeats is 0, but must be at least 1".to_owned())?;
        if times == 1 {
            return Ok(self);
        }
        let (len, custom) = (self.len, self.custom);
        let repeated = Self::new(len, format!("each_repeated({self}, {times})"), move |seed, epoch| {
            let order = self.order(seed, epoch)?;
            Ok(Order::among(Arc::clone(&order.population), len, move |position| order.at(position / times)))
        });
        Ok(Self { custom, ..repeated })
    }

    /// The number of positions in an epoch.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether an epoch has no positions.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The order of one epoch. Only a [`custom`](Self::custom) sampler can fail.
    pub fn order(&self, seed: u64, epoch: u64) -> Result<Order> {
        (self.order)(seed, epoch)
    }
}

/// Gives each rank a stretch of its own, and shuffles each window of that. A plan deals positions out in turn.
fn mixed_place(position: usize, len: usize, window_len: usize, ranks: usize, (seed, epoch): (u64, u64)) -> usize {
    let own = stretch(len, position % ranks, ranks);
    let turn = position / ranks;
    let start = own.start + turn - turn % window_len;
    let rng = Rng::keyed(Purpose::Blocks, seed, epoch, 1 + start as u64);
    start + Permutation::new(window_len.min(own.end - start), rng).get(turn % window_len)
}

fn stretch(len: usize, part: usize, parts: usize) -> Range<usize> {
    let start = |part: usize| len / parts * part + part.min(len % parts);
    start(part)..start(part + 1)
}

fn check_part(part: usize, parts: usize) -> Result<()> {
    require(part < parts, || format!("part {part} of {parts} does not exist: parts count from 0"))
}

impl fmt::Display for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl fmt::Debug for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sampler({self})")
    }
}
