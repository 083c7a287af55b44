use augment::Transform;
use image_decode::{Decoder, Encoding};
use storage::Overwrite;

/// What is stored for each image.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Content {
    /// The file's bytes, once they have been decoded without an error.
    #[default]
    Checked,
    /// The file's bytes, whatever they are.
    Unchecked,
    /// The image decoded, transformed and encoded again. Its metadata is lost.
    Recoded {
        /// How to decode. With `None`, the stored channels are kept and EXIF orientation is ignored.
        decoder: Option<Decoder>,
        /// The steps between decoding and encoding.
        transforms: Vec<Transform>,
        /// How to encode.
        encoding: Encoding,
    },
}

/// How to pack. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What is stored for each image.
    pub content: Content,
    /// Writes the images in the random order of this seed.
    pub shuffle: Option<u64>,
    /// The share of the images that goes to `NAME_val.rec`. It is drawn at random from each class alike.
    pub validation: f64,
    /// Above 1, the images that are not for validation go to `NAME-00000-of-00004.rec` and so on.
    pub shards: usize,
    /// Leaves out and reports each file whose image, name or labels cannot be packed, where the default is to stop.
    pub skip_bad: bool,
    /// Accepts integer labels that float32 rounds.
    pub round_labels: bool,
    /// Packs shards without labels even if they have further fields, any of which might be the label.
    pub drop_fields: bool,
    /// Writes only the `.rec` and the `.idx`.
    pub records_only: bool,
    /// Writes no `.seek` file.
    pub no_seek: bool,
    /// Whether existing files may be replaced. Then those that an earlier run plainly wrote under the same name, such
    /// as other shards, are removed too, with a warning that names them.
    pub overwrite: Overwrite,
    /// See [`dataloader::Builder::threads`].
    pub threads: Option<usize>,
}

impl Options {
    pub(super) fn writes_seek(&self) -> bool {
        !self.records_only && !self.no_seek
    }
}
