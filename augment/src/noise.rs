//! Standard normal numbers, by the ten thousand.

use sampler::Rng;

const BITS: usize = 12;
const HALF: usize = 1 << (BITS - 1);

/// The middles of 4,096 equally likely stretches of the normal distribution.
static QUANTILES: [f32; 2 * HALF] = quantiles();

/// Walks up the distribution in small steps, and notes where its area passes each mark. A constant has no `exp`, so the
/// density follows from its ratio to that of the step before.
const fn quantiles() -> [f32; 2 * HALF] {
    const STEP: f64 = 1.0 / 4096.0;
    const DENSITY_AT_ZERO: f64 = std::f64::consts::FRAC_2_SQRT_PI / (2.0 * std::f64::consts::SQRT_2);
    const RATIO_OF_RATIOS: f64 = 1.0 - STEP * STEP;
    let mut table = [0.0; 2 * HALF];
    let mut mark = 0;
    let mut place = 0.0;
    let mut area = 0.0;
    let mut density = DENSITY_AT_ZERO;
    let mut ratio = RATIO_OF_RATIOS;
    while mark < HALF {
        place = place + STEP;
        area = area + density * STEP;
        density = density * ratio;
        ratio = ratio * RATIO_OF_RATIOS;
        if area >= (mark as f64 + 0.5) / (2 * HALF) as f64 {
            table[HALF + mark] = place as f32;
            table[HALF - 1 - mark] = -place as f32;
            mark += 1;
        }
    }
    table
}

pub(crate) fn fill(values: &mut [f32], rng: &mut Rng) {
    for values in values.chunks_mut(64 / BITS) {
        let mut bits = rng.next_u64();
        for value in values {
            *value = QUANTILES[bits as usize % QUANTILES.len()];
            bits >>= BITS;
        }
    }
}
