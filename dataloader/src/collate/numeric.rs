//! The items that are arrays of numbers.

use std::sync::Arc;

use ndarray::{ArrayBase, ArrayViewD, Data, Dimension, aview0, aview1};

use super::{DefaultCollate, Numeric, Stack};
use crate::Element;

macro_rules! numeric {
    ($([$($generics:tt)*] $item:ty => $element:ty, |$this:ident| $view:expr;)*) => {$(
        impl<$($generics)*> Numeric for $item {
            type Element = $element;

            fn numbers(&self) -> ArrayViewD<'_, $element> {
                let $this = self;
                $view.into_dyn()
            }
        }

        impl<$($generics)*> DefaultCollate for $item {
            type Collate = Stack;
        }
    )*};
    ($($number:ty),*) => { numeric! { $([] $number => $number, |number| aview0(number);)* } };
}

numeric!(u8, i8, u16, i16, u32, i32, u64, i64, usize, half::f16, half::bf16, f32, f64);
numeric! {
    [T: Element] Vec<T> => T, |numbers| aview1(numbers);
    [T: Element] &[T] => T, |numbers| aview1(numbers);
    [T: Element] Arc<[T]> => T, |numbers| aview1(numbers);
    [T: Element, const N: usize] [T; N] => T, |numbers| aview1(numbers);
    [T: Element, S: Data<Elem = T>, D: Dimension] ArrayBase<S, D> => T, |array| array.view();
    [N: Numeric] Arc<N> => N::Element, |item| N::numbers(item);
}
