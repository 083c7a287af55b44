use crate::files::RecFile;
use crate::frame::{self, Fault};

/// A buffered stretch of a file, for walks that go mostly forwards.
pub(crate) struct Window<'a> {
    pub file: &'a RecFile,
    start: u64,
    bytes: Vec<u8>,
}

impl<'a> Window<'a> {
    pub fn new(file: &'a RecFile) -> Self {
        Self { file, start: 0, bytes: Vec::new() }
    }

    /// At least `needed` bytes from `offset` on, unless the file ends. If it must read, it reads `ahead` bytes or more.
    #[inline]
    pub fn bytes_at(&mut self, offset: u64, needed: usize, ahead: usize) -> Result<&[u8], Fault> {
        if offset < self.start || offset + needed as u64 > self.start + self.bytes.len() as u64 {
            let len = (needed.max(ahead) as u64).min(self.file.len.saturating_sub(offset)) as usize;
            self.bytes.reserve_exact(len.saturating_sub(self.bytes.len()));
            self.bytes.resize(len, 0);
            let filled = frame::fill(&mut self.file.at(offset), &mut self.bytes)?;
            self.bytes.truncate(filled);
            self.start = offset;
        }
        Ok(&self.bytes[(offset - self.start) as usize..])
    }
}
