use dataloader::{Coming, Dataset, Sample};

use crate::program::Program;
use crate::source::{in_loader, indices, located};
use crate::{BoxError, Decoder, Error, Image, Result, Rng, Source, Transform};

/// Decoded images with their labels, as a [`Dataset`] for the general loader.
///
/// Each item is new memory. For images of one size, [`ImageLoader`](crate::ImageLoader) is faster.
#[derive(Debug)]
pub struct ImageDataset<S> {
    source: S,
    decoder: Decoder,
    program: Program,
}

impl<S: Source> ImageDataset<S> {
    /// The transforms may be none, and may give any sizes. They cannot include [`Transform::Normalize`].
    pub fn new(source: S, decoder: Decoder, transforms: Vec<Transform>) -> Result<Self> {
        decoder.check()?;
        Ok(Self { source, decoder, program: Program::compile_for_bytes(&transforms)? })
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
            Ok((self.decoder.decode_by(encoded.bytes, &self.program, false, rng)?, labels))
        })?)
    }

    fn announce(&self, samples: &[Sample]) -> Option<Box<dyn Coming>> {
        self.source.announce(&indices(samples))
    }

    fn fingerprint(&self) -> u64 {
        self.source.fingerprint()
    }
}
