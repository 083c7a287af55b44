//! Disjoint ranges of rows in one block.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;

use super::{ALIGN, Block};
use crate::{Error, Field, Result};

/// Where the fields of a batch lie: one after the other, each with all its rows.
#[derive(Debug)]
pub(crate) struct Layout {
    rows: usize,
    fields: Vec<FieldLayout>,
    len: usize,
}

/// In bytes.
#[derive(Clone, Copy, Debug)]
struct FieldLayout {
    offset: usize,
    row_len: usize,
}

impl Layout {
    pub fn new(fields: &[Field], rows: usize) -> Result<Self> {
        let mut layout = Self { rows, fields: Vec::with_capacity(fields.len()), len: 0 };
        for field in fields {
            let shape = field.batch_shape(rows);
            let too_large = || Error::Memory(format!("a batch of shape {shape:?} is too large to address"));
            let len = field.dtype.array_len(&shape).ok_or_else(too_large)?;
            layout.fields.push(FieldLayout { offset: layout.len, row_len: len / rows.max(1) });
            layout.len = layout.len.checked_add(len.next_multiple_of(ALIGN)).ok_or_else(too_large)?;
        }
        Ok(layout)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn offset(&self, field: usize) -> usize {
        self.fields[field].offset
    }
}

/// The sole right to write some rows of a block.
pub(crate) struct Part {
    block: Arc<Block>,
    layout: Arc<Layout>,
    rows: Range<usize>,
}

impl Part {
    /// Cuts a block into parts. Once they are all dropped, [`Arc::into_inner`] on the other value gives the block back.
    pub fn split(block: Block, layout: Layout, rows_per_part: usize) -> (Vec<Self>, Arc<Block>) {
        assert!(layout.len <= block.len());
        let block = Arc::new(block);
        let layout = Arc::new(layout);
        let part = |first: usize| Self {
            block: Arc::clone(&block),
            layout: Arc::clone(&layout),
            rows: first..layout.rows.min(first.saturating_add(rows_per_part)),
        };
        ((0..layout.rows).step_by(rows_per_part).map(part).collect(), block)
    }

    /// Makes one of all the parts that a block was split into.
    pub fn join(mut parts: Vec<Self>) -> Self {
        parts.sort_unstable_by_key(|part| part.rows.start);
        let mut parts = parts.into_iter();
        let mut joined = parts.next().expect("a batch has a row");
        for part in parts {
            assert!(Arc::ptr_eq(&part.block, &joined.block) && part.rows.start == joined.rows.end);
            joined.rows.end = part.rows.end;
        }
        assert_eq!(joined.rows, 0..joined.layout.rows);
        joined
    }

    pub fn field_count(&self) -> usize {
        self.layout.fields.len()
    }

    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// One field of one of this part's rows.
    pub fn bytes_mut(&mut self, row: usize, field: usize) -> &mut [u8] {
        assert!(self.rows.contains(&row));
        let row_len = self.layout.fields[field].row_len;
        let start = (row - self.rows.start) * row_len;
        &mut self.field_mut(field)[start..][..row_len]
    }

    /// One field of all of this part's rows.
    pub fn field_mut(&mut self, field: usize) -> &mut [u8] {
        let FieldLayout { offset, row_len } = self.layout.fields[field];
        let start = offset + self.rows.start * row_len;
        let len = self.rows.len() * row_len;
        // SAFETY: the layout fits the block, and the rows are this part's alone. While a part lives, the block is
        // shared, and a shared block offers no access to its bytes.
        unsafe { std::slice::from_raw_parts_mut(self.block.raw().cast::<u8>().add(start), len) }
    }
}

#[cfg(feature = "process")]
impl Part {
    /// A worker process's side of a part, or `None` if the numbers do not fit together.
    pub fn of(block: Block, layout: Layout, rows: Range<usize>) -> Option<Self> {
        (layout.len <= block.len() && rows.start <= rows.end && rows.end <= layout.rows).then(|| Self {
            block: Arc::new(block),
            layout: Arc::new(layout),
            rows,
        })
    }

    pub fn block(&self) -> &Block {
        &self.block
    }

    pub fn rows_in_batch(&self) -> usize {
        self.layout.rows
    }
}
