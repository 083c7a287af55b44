//! Ways to turn the items of a data set into a batch.
//!
//! | Collate | Items | Batch |
//! |---|---|---|
//! | [`Stack`] | numbers, or arrays of one shape | one array, with a new first axis |
//! | [`Pad`] | arrays of any lengths | one padded array, and the lengths |
//! | [`Append`] | arrays of any shapes | a list of arrays |
//! | [`List`] | anything | the items as they are |
//! | a tuple of collates | tuples | a tuple of batches, one for each field |
//! | [`with`] | anything | whatever a closure makes of them |

mod arena;
mod arrays;
mod numeric;

use ndarray::ArrayViewD;

pub use arena::Arena;
pub use arrays::{Append, Pad, Padded, Stack};

pub use crate::memory::Frozen;
pub use crate::tensor::Placement;
use crate::{BoxError, Element};

/// Turns items into a batch, in two steps: a worker writes, and the consumer reads.
pub trait Collate<Item>: Send + Sync + 'static {
    /// What the worker hands over beside the batch's memory: [`Placement`]s, and anything that is not an array.
    type Staged: Send + 'static;
    /// What the consumer gets.
    type Batch: 'static;

    /// Puts the arrays into the batch's memory. There is at least one item.
    fn write(&self, items: Vec<Item>, arena: &mut Arena<'_>) -> Result<Self::Staged, BoxError>;

    /// Finds the arrays again. It runs on the consumer's thread, so it should copy nothing.
    fn read(&self, staged: Self::Staged, memory: &Frozen) -> Result<Self::Batch, BoxError>;
}

/// An item that can be seen as an array of numbers: a number, a vector, an array, an ndarray, or an `Arc` of one.
pub trait Numeric {
    /// The type of the numbers.
    type Element: Element;

    /// The numbers. A single number has no axes.
    fn numbers(&self) -> ArrayViewD<'_, Self::Element>;
}

/// An item type that has a usual way to be collated.
pub trait DefaultCollate: Sized {
    /// That way.
    type Collate: Collate<Self> + Default;
}

impl DefaultCollate for String {
    type Collate = List;
}

impl DefaultCollate for &'static str {
    type Collate = List;
}

/// Keeps the items as they are.
#[derive(Clone, Copy, Debug, Default)]
pub struct List;

impl<Item: Send + 'static> Collate<Item> for List {
    type Staged = Vec<Item>;
    type Batch = Vec<Item>;

    fn write(&self, items: Vec<Item>, _: &mut Arena<'_>) -> Result<Vec<Item>, BoxError> {
        Ok(items)
    }

    fn read(&self, items: Vec<Item>, _: &Frozen) -> Result<Vec<Item>, BoxError> {
        Ok(items)
    }
}

/// Collates with a closure, which runs on a worker.
///
/// From a worker process, the result travels serialized. For large arrays use [`Append`], or implement [`Collate`].
pub fn with<Item, B, F>(collate: F) -> With<F>
where
    F: Fn(Vec<Item>) -> Result<B, BoxError> + Send + Sync + 'static,
{
    With(collate)
}

/// See [`with`].
#[derive(Clone, Copy, Debug)]
pub struct With<F>(F);

impl<Item, B: Send + 'static, F: Fn(Vec<Item>) -> Result<B, BoxError> + Send + Sync + 'static> Collate<Item>
    for With<F>
{
    type Staged = B;
    type Batch = B;

    fn write(&self, items: Vec<Item>, _: &mut Arena<'_>) -> Result<B, BoxError> {
        self.0(items)
    }

    fn read(&self, batch: B, _: &Frozen) -> Result<B, BoxError> {
        Ok(batch)
    }
}

macro_rules! group {
    ($($field:tt $item:ident $collate:ident),*) => {
        impl<$($item, $collate: Collate<$item>),*> Collate<($($item,)*)> for ($($collate,)*) {
            type Staged = ($($collate::Staged,)*);
            type Batch = ($($collate::Batch,)*);

            fn write(&self, items: Vec<($($item,)*)>, arena: &mut Arena<'_>) -> Result<Self::Staged, BoxError> {
                let columns: ($(Vec<$item>,)*) = items.into_iter().collect();
                Ok(($(self.$field.write(columns.$field, arena)?,)*))
            }

            fn read(&self, staged: Self::Staged, memory: &Frozen) -> Result<Self::Batch, BoxError> {
                Ok(($(self.$field.read(staged.$field, memory)?,)*))
            }
        }

        impl<$($item: DefaultCollate),*> DefaultCollate for ($($item,)*) {
            type Collate = ($($item::Collate,)*);
        }
    };
}
group!(0 A0 C0, 1 A1 C1);
group!(0 A0 C0, 1 A1 C1, 2 A2 C2);
group!(0 A0 C0, 1 A1 C1, 2 A2 C2, 3 A3 C3);
group!(0 A0 C0, 1 A1 C1, 2 A2 C2, 3 A3 C3, 4 A4 C4);
group!(0 A0 C0, 1 A1 C1, 2 A2 C2, 3 A3 C3, 4 A4 C4, 5 A5 C5);
