//! A value that each process makes for itself. A fork copies locks as they are held, and no threads.

use std::process;
use std::sync::OnceLock;

pub(crate) struct PerProcess<S, T> {
    seed: S,
    make: fn(&S) -> T,
    first: OnceLock<Box<Link<T>>>,
}

/// A child appends its own.
struct Link<T> {
    owner: u32,
    value: Option<T>,
    next: OnceLock<Box<Link<T>>>,
}

impl<S, T> PerProcess<S, T> {
    pub const fn new(seed: S, make: fn(&S) -> T) -> Self {
        Self { seed, make, first: OnceLock::new() }
    }

    pub fn seed(&self) -> &S {
        &self.seed
    }

    pub fn get(&self) -> &T {
        let owner = process::id();
        let mut slot = &self.first;
        loop {
            let own = || Box::new(Link { owner, value: Some((self.make)(&self.seed)), next: OnceLock::new() });
            let link = slot.get_or_init(own);
            match &link.value {
                Some(value) if link.owner == owner => return value,
                _ => slot = &link.next,
            }
        }
    }
}

impl<T> Drop for Link<T> {
    fn drop(&mut self) {
        if self.owner != process::id() {
            // A thread of the parent may have been in the middle of changing it.
            std::mem::forget(self.value.take());
        }
    }
}
