//! The standard containers as data sets. An item is a clone; keep large ones in an `Arc`.

use std::sync::Arc;

use ndarray::{ArrayBase, Axis, Data, RemoveAxis};

use super::{Dataset, out_of_range};
use crate::{BoxError, Coming, Rng};

macro_rules! dataset_of_slice {
    ($($container:ty),*) => {$(
        impl<T: Clone + Send + Sync + 'static> Dataset for $container {
            type Item = T;

            fn len(&self) -> usize {
                <[T]>::len(self)
            }

            fn item(&self, index: usize, _: &mut Rng) -> Result<T, BoxError> {
                self.get(index).cloned().ok_or_else(|| out_of_range(index, <[T]>::len(self)))
            }
        }
    )*};
}
dataset_of_slice!([T], &'static [T], Vec<T>);

impl<T, S, D> Dataset for ArrayBase<S, D>
where
    T: Clone + 'static,
    S: Data<Elem = T> + Send + Sync + 'static,
    D: RemoveAxis + 'static,
{
    type Item = ndarray::Array<T, D::Smaller>;

    fn len(&self) -> usize {
        self.shape().first().copied().unwrap_or(0)
    }

    fn item(&self, index: usize, _: &mut Rng) -> Result<Self::Item, BoxError> {
        match Dataset::len(self) {
            len if index < len => Ok(self.index_axis(Axis(0), index).to_owned()),
            len => Err(out_of_range(index, len)),
        }
    }
}

macro_rules! dataset_of_pointer {
    ($($pointer:ty),*) => {$(
        impl<D: Dataset + ?Sized> Dataset for $pointer {
            type Item = D::Item;

            fn len(&self) -> usize {
                D::len(self)
            }

            fn item(&self, index: usize, rng: &mut Rng) -> Result<D::Item, BoxError> {
                D::item(self, index, rng)
            }

            fn fingerprint(&self) -> u64 {
                D::fingerprint(self)
            }

            fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
                D::announce(self, indices)
            }
        }
    )*};
}
dataset_of_pointer!(Arc<D>, Box<D>);
