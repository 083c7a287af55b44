use std::sync::Arc;

use crate::error::require;
use crate::order::{LazyPopulation, lazily};
use crate::rng::{Purpose, Rng, fingerprint};
use crate::{Error, Order, Population, Result, Sampler};

impl Sampler {
    /// `draws` indices in each epoch, each drawn on its own in proportion to the weights. It keeps 8 bytes a weight.
    pub fn weighted(weights: &[f64], draws: usize) -> Result<Self> {
        let running_sum = |sum: &mut f64, weight| Some(std::mem::replace(sum, *sum + weight) + weight);
        let sums: Arc<[f64]> = scaled(weights)?.into_iter().scan(0.0, running_sum).collect();
        let population = drawable(weights);
        Ok(Self::new(draws, describe("weighted", weights, draws), move |seed, epoch| {
            let sums = Arc::clone(&sums);
            let total = sums[sums.len() - 1];
            Ok(Order::among(Arc::clone(&population), draws, move |position| {
                let point =
                    Rng::keyed(Purpose::Draw, seed, epoch, position as u64).uniform(0.0, total).min(total.next_down());
                sums.partition_point(|&sum| sum <= point)
            }))
        }))
    }

    /// As [`weighted`](Self::weighted), but no index comes twice in an epoch. Each epoch sorts a table of all weights.
    pub fn weighted_without_replacement(weights: &[f64], draws: usize) -> Result<Self> {
        let (description, weights) = (describe("weighted_without_replacement", weights, draws), scaled(weights)?);
        let available = weights.iter().filter(|&&weight| weight > 0.0).count();
        require(draws <= available, || {
            format!("{draws} draws without replacement need as many weights above 0, but there are {available}")
        })?;
        let population = drawable(&weights);
        Ok(Self::new(draws, description, move |seed, epoch| {
            // Each index waits an exponential time at the rate of its weight, and the earliest win.
            let mut rng = Rng::keyed(Purpose::Draw, seed, epoch, 0);
            let waiting = weights.iter().zip(0..).filter(|(weight, _)| **weight > 0.0);
            let mut times: Vec<(f64, usize)> =
                waiting.map(|(weight, index)| (-rng.uniform(1.0, 0.0).ln() / weight, index)).collect();
            times.sort_by(|a, b| a.0.total_cmp(&b.0));
            let winners: Vec<usize> = times[..draws].iter().map(|&(_, index)| index).collect();
            Ok(Order::among(Arc::clone(&population), draws, move |position| winners[position]))
        }))
    }
}

fn drawable(weights: &[f64]) -> LazyPopulation {
    let has_weight: Vec<bool> = weights.iter().map(|&weight| weight > 0.0).collect();
    lazily(move || Population::of((0..has_weight.len()).filter(|&index| has_weight[index])))
}

/// The weights over the largest of them, so that no sum overflows.
fn scaled(weights: &[f64]) -> Result<Vec<f64>> {
    if let Some(index) = weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
        return Err(Error::Invalid(format!(
            "weight {index} is {}, but must be finite and not negative",
            weights[index]
        )));
    }
    let largest = weights.iter().copied().fold(0.0, f64::max);
    require(largest > 0.0, || format!("all {} weights are 0, so nothing can be drawn", weights.len()))?;
    Ok(weights.iter().map(|weight| weight / largest).collect())
}

fn describe(name: &str, weights: &[f64], draws: usize) -> String {
    format!("{name}({}, {draws}, {:016x})", weights.len(), fingerprint(weights.iter().map(|weight| weight.to_bits())))
}
