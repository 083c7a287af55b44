//! The hash and the generator behind every order and stream. Saved states depend on each constant here.

const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;

/// SplitMix64's finaliser: a bijection in which every input bit reaches every output bit.
#[inline]
pub(crate) fn mix(mut word: u64) -> u64 {
    word = (word ^ (word >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    word = (word ^ (word >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    word ^ (word >> 31)
}

/// A hash of a sequence of numbers that is the same on every platform and in every release. It is not cryptographic.
pub fn fingerprint(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(GOLDEN_RATIO, |hash, word| mix(hash.wrapping_add(GOLDEN_RATIO) ^ word))
}

/// Keeps the uses of one seed apart.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Sample = 1,
    Shuffle = 2,
    Draw = 3,
    Blocks = 4,
    Batches = 5,
    Members = 6,
    Blend = 7,
}

/// A small, fast stream of random numbers that is the same in every release. It is not cryptographic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rng {
    state: u64,
}

impl Rng {
    /// The stream of a seed. Neighbouring seeds share nothing.
    pub fn new(seed: u64) -> Self {
        Self { state: fingerprint([seed]) }
    }

    pub(crate) fn keyed(purpose: Purpose, seed: u64, epoch: u64, position: u64) -> Self {
        Self { state: fingerprint([purpose as u64, seed, epoch, position]) }
    }

    /// 64 random bits.
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        self.state = self.state.wrapping_add(GOLDEN_RATIO);
        mix(self.state)
    }

    /// A whole number from 0 up to, but not including, `bound`. It is 0 if `bound` is 0.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        // The bias is below bound / 2^64.
        ((u128::from(self.next_u64()) * bound as u128) >> 64) as usize
    }

    /// A number from `low` up to `high`.
    #[inline]
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * ((self.next_u64() >> 11) as f64 / (1_u64 << 53) as f64)
    }

    /// `true` with this probability.
    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        self.uniform(0.0, 1.0) < probability
    }

    /// A normal variate with mean 0 and deviation 1.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * self.uniform(1.0, 0.0).ln()).sqrt();
        radius * self.uniform(0.0, std::f64::consts::TAU).cos()
    }

    /// Puts the items in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
