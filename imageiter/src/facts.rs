//! The extras that the loader works out itself. Each is an array of int64, where the source's own are lists.

use augment::Op;
use dataloader::{DType, Field};
use image_source::{Blend, Source};
use pixels::Size;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fact {
    /// Height and width, after EXIF.
    OriginalSize,
    /// Top and left of what is kept, in the image as it is scaled and flipped.
    CropCorner,
    /// The number of a blend's set.
    Set,
}

impl Fact {
    const ALL: [Self; 3] = [Self::OriginalSize, Self::CropCorner, Self::Set];

    fn name(self) -> &'static str {
        match self {
            Self::OriginalSize => "original_size",
            Self::CropCorner => "crop_corner",
            Self::Set => "set",
        }
    }

    /// Splits the names of extras into facts and those of the source, whose own go first. A blend always tells its sets.
    pub fn among(names: &[String], source: &dyn Source) -> (Vec<Self>, Vec<String>) {
        let is_blend = Blend::of(source).is_some();
        let is_asked = |fact: &Self| match fact {
            Self::Set => is_blend,
            _ => names.iter().any(|name| name == fact.name()) && !source.extras().iter().any(|own| own == fact.name()),
        };
        let facts = Vec::from_iter(Self::ALL.into_iter().filter(is_asked));
        let others = names.iter().filter(|name| facts.iter().all(|fact| fact.name() != *name)).cloned().collect();
        (facts, others)
    }

    pub fn field(self) -> Field {
        Field::new(DType::I64, if self == Self::Set { vec![] } else { vec![2] }).named(self.name())
    }

    /// `ops` are those of the first view, for an image of `size`.
    pub fn write(self, source: &dyn Source, index: usize, size: Size, ops: &[Op], out: &mut [i64]) {
        match self {
            Self::OriginalSize => out.copy_from_slice(&[size.height as i64, size.width as i64]),
            Self::CropCorner => out.copy_from_slice(&corner_after(ops, size)),
            Self::Set => out[0] = Blend::of(source).map_or(0, |blend| blend.set_of(index)) as i64,
        }
    }
}

/// Where the part that is kept lies along one axis of the whole image.
#[derive(Clone, Copy)]
struct Window {
    before: f64,
    len: f64,
    after: f64,
}

impl Window {
    fn keep(&mut self, start: f64, len: usize) {
        let len = len as f64;
        *self = Self { before: self.before + start, len, after: self.after + self.len - start - len };
    }

    fn resize(&mut self, len: usize) {
        let scale = len as f64 / self.len;
        *self = Self { before: self.before * scale, len: len as f64, after: self.after * scale };
    }

    fn flip(&mut self) {
        std::mem::swap(&mut self.before, &mut self.after);
    }
}

/// A warp has no such corner, and leaves it where it is.
fn corner_after(ops: &[Op], size: Size) -> [i64; 2] {
    let [mut down, mut across] =
        [size.height, size.width].map(|len| Window { before: 0.0, len: len as f64, after: 0.0 });
    for op in ops {
        match *op {
            Op::Crop(rect) => {
                down.keep(rect.top as f64, rect.size.height);
                across.keep(rect.left as f64, rect.size.width);
            }
            Op::Pad { left, top, size, .. } => {
                down.keep(-(top as f64), size.height);
                across.keep(-(left as f64), size.width);
            }
            Op::Resize(size, _) => {
                down.resize(size.height);
                across.resize(size.width);
            }
            Op::FlipHorizontal => across.flip(),
            Op::FlipVertical => down.flip(),
            _ => {}
        }
    }
    [down, across].map(|window| window.before.round() as i64)
}
