use augment::{Recipe, Transform};
use dataloader::{BoxError, Coming, Dataset, Rng};
use image_decode::{Decoder, Image};
use image_source::{Source, in_loader, located};

use crate::error::{Error, Result};

/// Decoded images with their labels, as a [`Dataset`] for the general loader.
///
/// Each item is new memory. For images of one size, [`ImageLoader`](crate::ImageLoader) is faster.
#[derive(Debug)]
pub struct ImageDataset<S> {
    source: S,
    decoder: Decoder,
    recipe: Recipe,
}

impl<S: Source> ImageDataset<S> {
    /// The transforms may be none, and may give any sizes. They cannot include [`Transform::Normalize`].
    pub fn new(source: S, decoder: Decoder, transforms: Vec<Transform>) -> Result<Self> {
        decoder.check()?;
        Ok(Self { source, decoder, recipe: Recipe::for_bytes(&transforms)? })
    }
}

impl<S: Source> Dataset for ImageDataset<S> {
    /// The labels are empty for an image that has none.
    type Item = (Image, Vec<f32>);

    fn len(&self) -> usize {
        self.source.len()
    }

    fn item(&self, index: usize, rng: &mut Rng) -> Result<Self::Item, BoxError> {
        let mut buffer = Vec::new();
        let encoded = in_loader(|| self.source.read(index, &mut buffer))?;
        Ok(located(&self.source, index, || {
            let mut labels = Vec::new();
            encoded.label.iter().try_for_each(|label| label.write_floats(&mut labels)).map_err(Error::Invalid)?;
            Ok::<_, Error>((self.recipe.decode(encoded.bytes, &self.decoder, rng)?, labels))
        })?)
    }

    fn announce(&self, indices: &[usize]) -> Option<Box<dyn Coming>> {
        self.source.announce(indices)
    }

    fn fingerprint(&self) -> u64 {
        self.source.fingerprint()
    }
}
