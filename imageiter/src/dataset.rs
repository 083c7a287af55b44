use dataloader::{Coming, Dataset, Sample};
use recordio::Header;

use crate::program::Program;
use crate::source::{in_loader, indices, located};
use crate::{BoxError, Decoder, Image, Result, Rng, Source, Transform};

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
    type Item = (Image, Vec<f32>);

    fn len(&self) -> usize {
        self.source.len()
    }

    fn item(&self, index: usize, rng: &mut Rng) -> Result<Self::Item, BoxError> {
        let (mut header, mut buffer) = (Header::default(), Vec::new());
        let bytes = in_loader(|| self.source.read(index, &mut header, &mut buffer))?;
        let image = located(&self.source, index, || self.decoder.decode_by(bytes, &self.program, false, rng))?;
        Ok((image, header.label.values().to_vec()))
    }

    fn announce(&self, samples: &[Sample]) -> Option<Box<dyn Coming>> {
        self.source.announce(&indices(samples))
    }

    fn fingerprint(&self) -> u64 {
        self.source.fingerprint()
    }
}
