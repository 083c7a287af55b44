//! Segmentation masks: which one belongs to an image, and how it follows a view.

use std::collections::HashMap;
use std::sync::Arc;

use pixels::{Border, Curve, Resampling, Warp};

use crate::decode::mask::BORDER;
use crate::error::{Error, Result, require};
use crate::op::Op;
use crate::picture::Picture;
use crate::source::{KEY, PATH, Source};
use crate::view::{View, ViewBuffers};

pub(crate) struct Masks {
    pub source: Arc<dyn Source>,
    /// The mask of each image, unless they go by index.
    pairs: Option<Vec<usize>>,
    ignore: i64,
}

impl Masks {
    /// Files are paired by name, and anything else by index.
    pub fn pair(images: &dyn Source, masks: Arc<dyn Source>, ignore: i64) -> Result<Self> {
        let is_files =
            |source: &dyn Source| [PATH, KEY].iter().all(|name| source.extras().iter().any(|has| has == name));
        if is_files(images) && is_files(&*masks) {
            return Ok(Self { pairs: Some(pair_by_stem(images, &*masks)?), source: masks, ignore });
        }
        require(images.len() == masks.len(), || {
            format!(
                "records are paired with their masks by index, but there are {} images (from {}) and {} masks (from {})",
                images.len(),
                images.describe(0),
                masks.len(),
                masks.describe(0)
            )
        })?;
        Ok(Self { pairs: None, source: masks, ignore })
    }

    pub fn index_for(&self, image: usize) -> usize {
        self.pairs.as_ref().and_then(|pairs| pairs.get(image)).map_or(image, |&mask| mask)
    }

    /// Takes the mask through the geometry of one view.
    pub fn store(&self, mask: &mut Picture<'_>, ops: &[Op], buffers: &mut ViewBuffers, out: &mut [i64]) -> Result<()> {
        let mut view = View::new(mask, buffers);
        ops.iter().filter_map(for_mask).try_for_each(|op| view.apply(&op))?;
        let mut planes = view.pixels()?.iter();
        let [low, high, is_border] = [(); 3].map(|()| planes.next().expect("a mask has three channels"));
        for (((out, &low), &high), &is_border) in out.iter_mut().zip(low).zip(high).zip(is_border) {
            *out = if is_border == 0 { u16::from_le_bytes([low, high]).into() } else { self.ignore };
        }
        Ok(())
    }
}

fn for_mask(op: &Op) -> Option<Op> {
    Some(match *op {
        Op::Colour(_) | Op::Normalize { .. } | Op::Erase(_) => return None,
        // Every curve is centred on its pixel as Pillow's nearest is, but for OpenCV's nearest.
        Op::Resize(_, Resampling { curve: Curve::Nearest, .. }) => *op,
        Op::Resize(size, _) => Op::Resize(size, Resampling { curve: Curve::Nearest, antialias: true }),
        Op::Pad { left, top, size, .. } => Op::Pad { left, top, size, border: Border::Constant(BORDER) },
        Op::Warp(warp) => Op::Warp(Warp { curve: Curve::Nearest, fill: BORDER, ..warp }),
        Op::Crop(_) | Op::FlipHorizontal | Op::FlipVertical => *op,
    })
}

/// A mask in the same subfolder comes first, since a stem may repeat from folder to folder.
fn pair_by_stem(images: &dyn Source, masks: &dyn Source) -> Result<Vec<usize>> {
    let key_of = |source: &dyn Source, index: usize| {
        let mut key = Vec::new();
        match source.extra(index, KEY, &mut key) {
            Ok(()) => Ok(String::from_utf8_lossy(&key).into_owned()),
            Err(cause) => Err(Error::Image { place: source.describe(index), cause }),
        }
    };
    let keys = (0..masks.len()).map(|index| key_of(masks, index)).collect::<Result<Vec<_>>>()?;
    let (mut by_key, mut by_stem) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (index, key) in keys.iter().enumerate() {
        by_key.entry(key.as_str()).or_default().push(index);
        by_stem.entry(stem(key)).or_default().push(index);
    }
    let mask_of = |image: usize| {
        let key = key_of(images, image)?;
        match by_key.get(key.as_str()).or(by_stem.get(stem(&key))).map_or(&[][..], Vec::as_slice) {
            &[mask] => Ok(mask),
            &[first, second, ..] => Err(Error::Invalid(format!(
                "{} could have the mask {} or {}",
                images.describe(image),
                masks.describe(first),
                masks.describe(second)
            ))),
            [] => Err(Error::Invalid(format!(
                "{} has no mask: none of the {} is named {}.*{}",
                images.describe(image),
                masks.len(),
                stem(&key),
                if keys.is_empty() { String::new() } else { format!("; the first is {}", masks.describe(0)) }
            ))),
        }
    };
    (0..images.len()).map(mask_of).collect()
}

fn stem(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}
