use std::ops::{Deref, DerefMut};

use dataloader::{Batch, Epoch, Loader};

use crate::images::Images;

/// A [`Loader`] of image batches, to which it dereferences for epochs, states and statistics.
#[derive(Debug)]
pub struct ImageLoader(Loader<Images>, Vec<String>);

impl ImageLoader {
    pub(crate) fn new(loader: Loader<Images>, classes: Vec<String>) -> Self {
        Self(loader, classes)
    }

    /// The names of the classes, by label: those that were [given](crate::Builder::classes), or else the source's.
    /// It is empty if neither names them.
    pub fn classes(&self) -> &[String] {
        &self.1
    }
}

impl Deref for ImageLoader {
    type Target = Loader<Images>;

    fn deref(&self) -> &Loader<Images> {
        &self.0
    }
}

impl DerefMut for ImageLoader {
    fn deref_mut(&mut self) -> &mut Loader<Images> {
        &mut self.0
    }
}

impl<'a> IntoIterator for &'a mut ImageLoader {
    type Item = dataloader::Result<Batch<Images>>;
    type IntoIter = Epoch<'a, Images>;

    fn into_iter(self) -> Epoch<'a, Images> {
        self.0.iter()
    }
}
