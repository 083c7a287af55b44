//! Lets a thread leave its wait for a server.

use std::cell::Cell;

thread_local!(static CHECK: Cell<Option<fn() -> bool>> = const { Cell::new(None) });

/// Runs `work`. While a read in it waits for a server, `check` is called 20 times a second, and `true` fails the read.
///
/// Within another such call, the outer check holds.
pub fn giving_up_when<T>(check: fn() -> bool, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<fn() -> bool>);

    impl Drop for Restore {
        fn drop(&mut self) {
            CHECK.set(self.0);
        }
    }

    let outer = Restore(CHECK.get());
    CHECK.set(outer.0.or(Some(check)));
    work()
}

#[cfg(feature = "remote")]
pub(crate) const POLL: std::time::Duration = std::time::Duration::from_millis(50);

#[cfg(feature = "remote")]
pub(crate) fn should_give_up() -> bool {
    CHECK.get().is_some_and(|check| check())
}
