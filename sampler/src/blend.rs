//! Several sets in one epoch, each with a share of its own.

use crate::error::require;
use crate::permutation::Permutation;
use crate::rng::{Purpose, Rng};
use crate::{Order, Result, Sampler};

struct Share {
    first_position: usize,
    first_index: usize,
    len: usize,
    /// Its samples in each epoch.
    quota: usize,
}

impl Sampler {
    /// Sets of these lengths, whose indices follow each other. An epoch is as long as all of them together, and takes from
    /// each in proportion to its weight, one set after the other. Shuffle it to mix them.
    ///
    /// Each set is a ring that an epoch goes on in where the one before has stopped. So within any run of epochs, no
    /// sample comes twice more often than another of its set. With `scatter` the ring's order is drawn from the seed.
    pub fn blend(lens: &[usize], weights: &[f64], scatter: bool) -> Result<Self> {
        require(lens.len() == weights.len(), || {
            format!("there are {} weights for {} sets", weights.len(), lens.len())
        })?;
        let total_weight: f64 = weights.iter().sum();
        require(weights.iter().all(|&weight| weight > 0.0) && total_weight.is_finite(), || {
            format!("the weights are {weights:?}, but must be finite and above 0")
        })?;
        if let Some(empty) = lens.iter().position(|&len| len == 0) {
            return Err(crate::Error::Invalid(format!("set {empty} is empty, so it cannot fill its share")));
        }
        let total: usize = lens.iter().sum();
        let mut shares: Vec<Share> = Vec::new();
        let mut weight_so_far = 0.0;
        for (&len, weight) in lens.iter().zip(weights) {
            let (first_position, first_index) =
                shares.last().map_or((0, 0), |last| (last.first_position + last.quota, last.first_index + last.len));
            // Rounding the ends, and not the shares, keeps their sum.
            weight_so_far += weight;
            let end = (weight_so_far / total_weight * total as f64).round() as usize;
            shares.push(Share {
                first_position,
                first_index,
                len,
                quota: end.clamp(first_position, total) - first_position,
            });
        }
        let quotas: Vec<_> = shares.iter().map(|share| share.quota).collect();
        let shares: std::sync::Arc<[Share]> = shares.into();
        Ok(Self::new(total, format!("blend({lens:?}, {quotas:?}, {scatter})"), move |seed, epoch| {
            let ring = |(set, share): (usize, &Share)| {
                scatter.then(|| Permutation::new(share.len, Rng::keyed(Purpose::Blend, seed, 0, set as u64)))
            };
            let rings: Vec<_> = shares.iter().enumerate().map(ring).collect();
            let shares = shares.clone();
            Ok(Order::new(total, move |position| {
                let set = shares.partition_point(|share| share.first_position <= position) - 1;
                let Share { first_position, first_index, len, quota } = shares[set];
                let taken = u128::from(epoch) * quota as u128 + (position - first_position) as u128;
                let place = (taken % len as u128) as usize;
                first_index + rings[set].as_ref().map_or(place, |ring| ring.get(place))
            }))
        }))
    }
}
