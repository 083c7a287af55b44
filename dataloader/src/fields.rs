//! A batch whose arrays and lists have names.

use std::fmt;
use std::sync::Arc;

use crate::Tensor;

/// One item of bytes for each row.
pub(crate) type ByteList = Vec<Vec<u8>>;

/// The same for all batches of a job.
pub(crate) struct Names {
    pub tensors: Vec<String>,
    pub lists: Vec<String>,
}

/// The named tensors and lists of a batch of [`Job::fields`](crate::Job::fields). Cloning it copies no data.
#[derive(Clone)]
pub struct Fields {
    names: Arc<Names>,
    tensors: Vec<Tensor>,
    lists: Arc<[ByteList]>,
}

impl Fields {
    pub(crate) fn new(names: Arc<Names>, tensors: Vec<Tensor>, lists: Vec<ByteList>) -> Self {
        // Only the default one needs no allocation.
        let lists = if lists.is_empty() { Arc::default() } else { lists.into() };
        Self { names, tensors, lists }
    }

    /// The tensors, in the order of [`Fill::fields`](crate::Fill::fields).
    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }

    /// The first tensor of this name.
    pub fn tensor(&self, name: &str) -> Option<&Tensor> {
        self.named_tensors().find(|(known, _)| *known == name).map(|(_, tensor)| tensor)
    }

    /// The tensors with their names, in the order of [`Fill::fields`](crate::Fill::fields).
    pub fn named_tensors(&self) -> impl Iterator<Item = (&str, &Tensor)> {
        self.names.tensors.iter().map(String::as_str).zip(&self.tensors)
    }

    /// The first list of this name. It has one item for each row.
    pub fn list(&self, name: &str) -> Option<&[Vec<u8>]> {
        self.named_lists().find(|(known, _)| *known == name).map(|(_, list)| list)
    }

    /// The lists with their names, in the order of [`Fill::lists`](crate::Fill::lists).
    pub fn named_lists(&self) -> impl Iterator<Item = (&str, &[Vec<u8>])> {
        self.names.lists.iter().map(String::as_str).zip(self.lists.iter().map(Vec::as_slice))
    }
}

impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_map();
        map.entries(self.named_tensors());
        for (name, list) in self.named_lists() {
            map.entry(&name, &format_args!("List({} items)", list.len()));
        }
        map.finish()
    }
}
