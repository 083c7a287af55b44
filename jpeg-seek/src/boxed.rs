/// An array that is made on the heap, since it is too large for the stack.
pub(crate) fn boxed_array<T: Clone + Default, const LEN: usize>() -> Box<[T; LEN]> {
    vec![T::default(); LEN].try_into().unwrap_or_else(|_| unreachable!("it has that length"))
}
