//! From the options that bear on the order to a plan.

use std::collections::HashSet;

use dataloader::sampler::{Batches, Classes};
use dataloader::{BadSamples, Plan, Sampler};
use image_source::classes::{Census, Numbering};
use image_source::{Blend, Blocks, Source};

use super::shuffle::Shuffle;
use super::spec::Spec;
use crate::error::{Error, Result, require};

const BLOCK_LEN: usize = 32;
const MIXED_BLOCKS: usize = 32;

/// An order that a [`Spec`] cannot name.
#[derive(Clone)]
pub(crate) enum Order {
    Samples(Sampler),
    Batches(Batches),
}

impl Order {
    /// Of all samples.
    pub fn of_all(source: &dyn Source, spec: &Spec) -> Result<Self> {
        if spec.weights.is_empty() {
            return sampler_of(source, spec, ranks_with_own_blocks(spec)).map(Self::Samples);
        }
        let blend = Blend::of(source).ok_or_else(|| Error::Invalid("weights go with a blend of sets".to_owned()))?;
        let sets: Vec<_> = blend.sets().iter().map(|set| sampler_of(&**set, spec, 1)).collect::<Result<_>>()?;
        let in_turns = Sampler::blend(sets, &spec.weights)?;
        let keeps_blocks = source.blocks().is_some_and(|blocks| blocks.are_remote && !blocks.are_all_kept);
        Ok(Self::Samples(if spec.shuffling() == Shuffle::All && !keeps_blocks {
            in_turns.shuffled()
        } else {
            in_turns
        }))
    }

    /// Of the samples whose classes are kept, and by class if that is asked for.
    pub fn by_labels(source: &dyn Source, spec: &Spec, mut census: Census, numbering: &Numbering) -> Result<Self> {
        let len = source.len();
        if let Some(failure) = census.first_failure.take() {
            if spec.policy() == BadSamples::Fail {
                return Err(failure.into());
            }
            log::warn!("{} images have no class and are left out; the first is {failure}", census.failures());
        }
        // A class that cannot be numbered stays in, and fails when its label is written.
        let merged = |index| Some(numbering.merged(index, census.class(index)?).unwrap_or(u32::MAX));
        let class_of = |index| numbering.kept(merged(index)?);
        if let Some(pairs) = &spec.keep_classes {
            let mut absent: HashSet<_> = pairs.iter().map(|&(old, _)| old).collect();
            for class in (0..len).filter_map(merged) {
                absent.remove(&class);
            }
            require(absent.len() < pairs.len(), || "no image has any of the classes in keep_classes".to_owned())?;
            if let Some(first) = absent.iter().min() {
                log::warn!("{} of keep_classes have no image; the first is {first}", absent.len());
            }
        }
        if let Some(per_class) = spec.per_class {
            return Self::per_class(&Classes::new(len, class_of)?, spec.batch_size, per_class);
        }
        let kept: Vec<_> = (0..len).filter(|&index| class_of(index).is_some()).collect();
        if let Some(Blocks { starts, mixed_len, .. }) = blocks_to_shuffle(source, spec) {
            let starts = starts.iter().map(|start| kept.partition_point(|index| index < start)).collect();
            let mixed_len = (mixed_len as f64 * kept.len() as f64 / len as f64).ceil() as usize;
            let places = Sampler::shuffle_of_blocks(kept.len(), starts, mixed_len, ranks_with_own_blocks(spec))?;
            return Ok(Self::Samples(places.of_indices(kept)));
        }
        Ok(Self::Samples(match spec.shuffling() {
            Shuffle::No => Sampler::subset(kept),
            Shuffle::All => Sampler::subset(kept).shuffled(),
            Shuffle::Blocks => Sampler::block_shuffle_of(kept, BLOCK_LEN, MIXED_BLOCKS, ranks_with_own_blocks(spec))?,
        }))
    }

    fn per_class(classes: &Classes, batch_size: usize, per_class: usize) -> Result<Self> {
        let batches = classes.batches(batch_size, per_class)?;
        let small = classes.sizes().filter(|&size| size < per_class).count();
        let count = classes.sizes().len();
        if small > 0 {
            log::warn!(
                "{small} of {count} classes have fewer than {per_class} images, which are repeated within a batch, each \
                 time with other augmentations; keep_classes can leave them out"
            );
        }
        Ok(Self::Batches(batches))
    }

    /// `groups` has the place of each image's shape, if there are shapes.
    pub fn plan(self, spec: &Spec, groups: Option<Vec<u16>>) -> Result<Plan> {
        let plan = match (self, groups) {
            (Self::Samples(sampler), None) => Plan::new(sampler.each_repeated(spec.repeats)?, spec.batch_size)?,
            (Self::Samples(sampler), Some(groups)) => {
                let sampler = sampler.each_repeated(spec.repeats)?;
                Plan::from_batches(Batches::of_groups(sampler, groups, spec.batch_size, spec.last_batch)?)
            }
            (Self::Batches(batches), groups) => {
                require(groups.is_none(), || "shapes cannot go with a batch sampler or per_class".to_owned())?;
                require(spec.repeats == 1, || "repeats cannot go with a batch sampler or per_class".to_owned())?;
                Plan::from_batches(batches)
            }
        };
        Ok(plan.seed(spec.seed).last_batch(spec.last_batch).rank(spec.rank, spec.ranks)?)
    }
}

fn sampler_of(source: &dyn Source, spec: &Spec, ranks: usize) -> Result<Sampler> {
    let len = source.len();
    Ok(match (spec.shuffling(), blocks_to_shuffle(source, spec)) {
        (_, Some(blocks)) => Sampler::shuffle_of_blocks(len, blocks.starts, blocks.mixed_len, ranks)?,
        (Shuffle::No, _) => Sampler::sequential(len),
        (Shuffle::All, _) => Sampler::random(len),
        (Shuffle::Blocks, _) => Sampler::block_shuffle_for_ranks(len, BLOCK_LEN, MIXED_BLOCKS, ranks)?,
    })
}

/// With shapes, whole batches are dealt out, so all ranks walk one order.
fn ranks_with_own_blocks(spec: &Spec) -> usize {
    if spec.shapes.is_some() { 1 } else { spec.ranks.max(1) }
}

/// The source's own blocks, if the order is to go by them. A full shuffle would fetch a remote one again for each image.
fn blocks_to_shuffle(source: &dyn Source, spec: &Spec) -> Option<Blocks> {
    let blocks = source.blocks()?;
    match spec.shuffling() {
        Shuffle::Blocks => Some(blocks),
        Shuffle::All if blocks.are_all_kept => None,
        Shuffle::All if blocks.are_remote => Some(blocks),
        Shuffle::All => {
            let each = source.len() / blocks.starts.len();
            log::warn!("each image is decompressed with about {each} others; shuffle=\"blocks\" is much faster");
            None
        }
        Shuffle::No => None,
    }
}
