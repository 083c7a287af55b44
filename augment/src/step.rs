//! What each step says of itself.

use pixels::Size;
use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;

/// One step that holds no others. Each has a file in `steps`, and a line in the list there.
pub(crate) trait Step: Send + Sync {
    /// Refuses arguments that are out of range.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The size of the result, if that follows from what is known of the input's.
    fn output_size(&self, input: Option<Size>) -> Option<Size> {
        input
    }

    fn stage(&self) -> Stage {
        Stage::Pixels
    }

    /// Turns the step into ops for one image. The order of its draws is part of what a seed gives.
    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()>;
}

/// Where a step can run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// On bytes, before the store.
    Pixels,
    Store,
    AfterStore,
    /// Before the store, or after it.
    Any,
}
