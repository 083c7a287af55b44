//! Several sets in one epoch, each with a share of its own.

use crate::error::require;
use crate::rng::{Purpose, Rng};
use crate::{Order, Result, Sampler};

/// One set in one epoch.
struct Share {
    ring: Order,
    len: usize,
    first_index: usize,
    /// Its samples in each epoch.
    quota: usize,
}

impl Sampler {
    /// Joins the orders of several sets. Each must be of `0..len`, and their indices follow each other in the blend. An
    /// epoch is as long as all of them together, and takes from them in turns, each in proportion to its weight.
    ///
    /// A set's order is drawn once from the seed. It is a ring, in which each epoch goes on where the one before has
    /// stopped. So within any run of epochs, the counts of one set's samples differ by at most 1.
    pub fn blend(sets: Vec<Self>, weights: &[f64]) -> Result<Self> {
        let lens: Vec<_> = sets.iter().map(Self::len).collect();
        let quotas = quotas(&lens, weights)?;
        let total = lens.iter().sum();
        let custom = sets.iter().any(|set| set.custom);
        let described = Vec::from_iter(sets.iter().map(Self::to_string)).join(", ");
        let blend = Self::new(total, format!("blend({described}; {quotas:?})"), move |seed, epoch| {
            let mut shares: Vec<Share> = Vec::new();
            for (number, (set, &quota)) in (0..).zip(sets.iter().zip(&quotas)) {
                let ring = set.order(Rng::keyed(Purpose::Blend, seed, 0, number).next_u64(), 0)?;
                let first_index = shares.last().map_or(0, |last| last.first_index + last.len);
                shares.push(Share { ring, len: set.len(), first_index, quota });
            }
            Ok(Order::new(total, move |position| {
                let (share, turn) = turn_at(&shares, total, position);
                let taken = u128::from(epoch) * share.quota as u128 + turn as u128;
                share.first_index + share.ring.at((taken % share.len as u128) as usize)
            }))
        });
        Ok(blend.of_user_if(custom))
    }
}

fn quotas(lens: &[usize], weights: &[f64]) -> Result<Vec<usize>> {
    require(lens.len() == weights.len(), || format!("there are {} weights for {} sets", weights.len(), lens.len()))?;
    let total_weight: f64 = weights.iter().sum();
    require(weights.iter().all(|&weight| weight > 0.0) && total_weight.is_finite(), || {
        format!("the weights are {weights:?}, but must be finite and above 0")
    })?;
    let total: usize = lens.iter().sum();
    let mut quotas = Vec::new();
    let (mut weight_so_far, mut start) = (0.0, 0);
    for (set, (&len, weight)) in lens.iter().zip(weights).enumerate() {
        require(len > 0, || format!("set {set} is empty, so it cannot fill its share"))?;
        // Rounding the ends, and not the shares, keeps their sum.
        weight_so_far += weight;
        let end = ((weight_so_far / total_weight * total as f64).round() as usize).min(total);
        require(end > start, || format!("the weights give set {set} none of an epoch's {total} samples"))?;
        quotas.push(end - start);
        start = end;
    }
    Ok(quotas)
}

/// The set that has a position, and how many it has had before. Each set is spread evenly over what the earlier ones leave.
fn turn_at(shares: &[Share], mut len: usize, mut position: usize) -> (&Share, usize) {
    for share in shares {
        let turns_before = |position: usize| (position as u128 * share.quota as u128 / len as u128) as usize;
        let turn = turns_before(position);
        if turns_before(position + 1) > turn {
            return (share, turn);
        }
        position -= turn;
        len -= share.quota;
    }
    unreachable!("the last set has all positions that are left")
}
