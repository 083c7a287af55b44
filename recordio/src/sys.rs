//! Mapping files, which is the one call that is `unsafe`.
#![allow(unsafe_code)]

use memmap2::Mmap;

use crate::{Reader, Result};

impl Reader {
    /// Maps the files, after which [`read`](Self::read) makes no system call and copies only split records.
    /// Remote objects are read as before.
    ///
    /// # Safety
    ///
    /// Nothing may change or shorten the files while the reader lives. A mapped file that shrinks ends the process with
    /// SIGBUS, where an unmapped one gives an error.
    pub unsafe fn mapped(mut self) -> Result<Self> {
        for file in &mut self.files {
            // SAFETY: the caller promises that the file stays as it is.
            file.map_with(|handle| unsafe { Mmap::map(handle) })?;
        }
        Ok(self)
    }
}
