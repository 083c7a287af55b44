//! The collates that put numbers into the batch's memory.

use bytemuck::Zeroable;
use ndarray::{ArrayViewD, ArrayViewMutD, Axis, Slice};

use super::{Arena, Collate, Frozen, Numeric, Placement};
use crate::{Array, BoxError, Element, Tensor};

fn find<T: Element>(placement: Placement, memory: &Frozen) -> Result<Array<T>, BoxError> {
    Ok(Tensor::new(memory, placement)?.typed()?)
}

fn copy<T: Element>(from: &ArrayViewD<'_, T>, to: &mut [T], blank: bool) {
    match from.as_slice() {
        _ if blank => to.fill(T::zeroed()),
        Some(numbers) => to.copy_from_slice(numbers),
        None => to.iter_mut().zip(from).for_each(|(to, from)| *to = *from),
    }
}

/// Stacks numbers, or arrays of one shape, along a new first axis.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stack;

impl<N: Numeric> Collate<N> for Stack {
    type Staged = Placement;
    type Batch = Array<N::Element>;

    fn write(&self, items: Vec<N>, arena: &mut Arena<'_>) -> Result<Placement, BoxError> {
        let first = items.first().ok_or("there are no items")?.numbers();
        let blank_rows = arena.blank_rows();
        let (placement, stacked) = arena.array([&[items.len()], first.shape()].concat())?;
        for (row, item) in items.iter().enumerate() {
            let item = item.numbers();
            if item.shape() != first.shape() {
                let found = item.shape();
                let wanted = first.shape();
                return Err(format!(
                    "row {row} has shape {found:?}, but row 0 has {wanted:?}; `Pad` and `Append` take that"
                )
                .into());
            }
            copy(&item, &mut stacked[row * first.len()..][..first.len()], blank_rows.contains(&row));
        }
        Ok(placement)
    }

    fn read(&self, placement: Placement, memory: &Frozen) -> Result<Self::Batch, BoxError> {
        find(placement, memory)
    }
}

/// Pads every axis of the items, at its end, to the longest in the batch, and stacks them.
#[derive(Clone, Copy, Debug)]
pub struct Pad<T> {
    value: T,
    round_to: usize,
}

/// A batch from [`Pad`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Padded<T: Element> {
    /// The padded items, along a new first axis.
    pub data: Array<T>,
    /// The length that each item had along its first axis.
    pub lengths: Array<usize>,
}

impl<T: Element> Pad<T> {
    /// Pads with this value.
    pub fn new(value: T) -> Self {
        Self { value, round_to: 1 }
    }

    /// Rounds each padded length up to a multiple of this.
    pub fn round_to(self, round_to: usize) -> Self {
        Self { round_to, ..self }
    }
}

impl<N: Numeric> Collate<N> for Pad<N::Element> {
    type Staged = [Placement; 2];
    type Batch = Padded<N::Element>;

    fn write(&self, items: Vec<N>, arena: &mut Arena<'_>) -> Result<Self::Staged, BoxError> {
        let (items, blank_rows): (Vec<_>, _) = (items.iter().map(N::numbers).collect(), arena.blank_rows());
        let first = items.first().ok_or("there are no items")?.shape();
        if let Some(row) = items.iter().position(|item| item.ndim() != first.len()) {
            return Err(format!(
                "row {row} has shape {:?}, but row 0 has {first:?}, with other axes",
                items[row].shape()
            )
            .into());
        }
        let mut shape = vec![items.len()];
        for axis in 0..first.len() {
            let longest = items.iter().map(|item| item.shape()[axis]).max().unwrap_or(0);
            shape.push(
                longest
                    .checked_next_multiple_of(self.round_to)
                    .ok_or_else(|| format!("cannot round to {}", self.round_to))?,
            );
        }
        let (data, numbers) = arena.array(&shape[..])?;
        numbers.fill(self.value);
        let mut padded = ArrayViewMutD::from_shape(shape, numbers)?;
        for (row, item) in items.iter().enumerate() {
            let mut corner = padded.index_axis_mut(Axis(0), row);
            corner.slice_each_axis_inplace(|axis| Slice::from(..item.len_of(axis.axis)));
            if blank_rows.contains(&row) { corner.fill(Zeroable::zeroed()) } else { corner.assign(item) }
        }
        let (lengths, numbers) = arena.array([items.len()])?;
        numbers.iter_mut().zip(&items).for_each(|(len, item)| *len = item.shape().first().copied().unwrap_or(1));
        Ok([data, lengths])
    }

    fn read(&self, [data, lengths]: Self::Staged, memory: &Frozen) -> Result<Self::Batch, BoxError> {
        Ok(Padded { data: find(data, memory)?, lengths: find(lengths, memory)? })
    }
}

/// Gives each item an array of its own, in the batch's memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Append {
    new_axis: Option<usize>,
}

impl Append {
    /// Keeps the shapes as they are.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives each array an axis of length 1 at this place, so that it looks like a batch of one.
    pub fn expand(axis: usize) -> Self {
        Self { new_axis: Some(axis) }
    }
}

impl<N: Numeric> Collate<N> for Append {
    type Staged = Vec<Placement>;
    type Batch = Vec<Array<N::Element>>;

    fn write(&self, items: Vec<N>, arena: &mut Arena<'_>) -> Result<Self::Staged, BoxError> {
        let place = |(row, item): (usize, &N)| {
            let item = item.numbers();
            let blank = arena.blank_rows().contains(&row);
            let mut shape = item.shape().to_vec();
            match self.new_axis {
                Some(axis) if axis > shape.len() => {
                    return Err(format!("shape {shape:?} cannot get an axis at {axis}").into());
                }
                Some(axis) => shape.insert(axis, 1),
                None => {}
            }
            let (placement, numbers) = arena.array(shape)?;
            copy(&item, numbers, blank);
            Ok(placement)
        };
        items.iter().enumerate().map(place).collect()
    }

    fn read(&self, placements: Self::Staged, memory: &Frozen) -> Result<Self::Batch, BoxError> {
        placements.into_iter().map(|placement| find(placement, memory)).collect()
    }
}
