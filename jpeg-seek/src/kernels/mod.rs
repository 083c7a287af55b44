//! The vector code, and the portable version that it must equal on any input. All `unsafe` is in the modules below.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
pub(crate) mod reduced;

use reduced::LowSteps;

pub(crate) const BLOCK_LEN: usize = 64;

/// Coefficients in zigzag order, or their quantization steps in the order of [`STORED_AT`].
pub(crate) type Block = [i16; BLOCK_LEN];

/// The frequencies in the pairs that the transform multiplies and adds together: two even pairs, then two odd ones.
const PAIRED: [usize; 8] = [0, 4, 2, 6, 1, 3, 5, 7];

/// Where the transform wants a coefficient, by the ranks of its row and column in [`PAIRED`]. The two rows of a pair are
/// interleaved, as the kernels multiply them.
const fn stored_at(row_rank: usize, column_rank: usize) -> usize {
    16 * (row_rank / 2) + 2 * column_rank + row_rank % 2
}

/// Where the transform wants each coefficient of the zigzag order.
pub(crate) const STORED_AT: [u16; BLOCK_LEN] = {
    let (mut ranks, mut rank) = ([0; 8], 0);
    while rank < 8 {
        ranks[PAIRED[rank]] = rank;
        rank += 1;
    }
    let (mut table, mut count, mut step) = ([0; BLOCK_LEN], 0, 0);
    while count < BLOCK_LEN {
        // The zigzag runs along each diagonal in turn, downwards on the odd ones.
        let (diagonal, along) = (step / 8, step % 8);
        if along <= diagonal && diagonal - along < 8 {
            let (row, column) = if diagonal % 2 == 1 { (along, diagonal - along) } else { (diagonal - along, along) };
            table[count] = stored_at(ranks[row], ranks[column]) as u16;
            count += 1;
        }
        step += 1;
    }
    table
};

/// The inverse of [`STORED_AT`].
const ZIGZAG: [u8; BLOCK_LEN] = {
    let (mut table, mut place) = ([0; BLOCK_LEN], 0);
    while place < BLOCK_LEN {
        table[STORED_AT[place] as usize] = place as u8;
        place += 1;
    }
    table
};

/// libjpeg's accurate integer transform, multiplied out: the weights of the [`PAIRED`] inputs in outputs 0 to 3.
/// Outputs 7 to 4 have the same ones, with the odd pairs negated. It is linear up to its one rounding, so this is exact.
const WEIGHTS: [[i16; 8]; 4] = [
    [8192, 8192, 10703, 4433, 11363, 9633, 6437, 2260],
    [8192, -8192, 4433, -10704, 9633, -2259, -11362, -6436],
    [8192, -8192, -4433, 10704, 6437, -11362, 2261, 9633],
    [8192, 8192, -10703, -4433, 2260, -6436, 9633, -11363],
];

/// The columns keep two more bits than they need, and the rows also move the result up by 128.
const COLUMN_SHIFT: i32 = 11;
const COLUMN_BIAS: i32 = 1 << (COLUMN_SHIFT - 1);
const ROW_SHIFT: i32 = 18;
const ROW_BIAS: i32 = (1 << (ROW_SHIFT - 1)) + (128 << ROW_SHIFT);

/// The default methods are the portable version.
pub(crate) trait Kernels: Copy {
    /// The place of the first `0xFF`.
    #[inline(always)]
    fn find_ff(self, bytes: &[u8; 64]) -> Option<usize> {
        const ONES: u64 = u64::MAX / 255;
        bytes.as_chunks::<8>().0.iter().enumerate().find_map(|(number, word)| {
            let word = u64::from_le_bytes(*word);
            let found = (!word).wrapping_sub(ONES) & word & (ONES << 7);
            (found != 0).then(|| 8 * number + found.trailing_zeros() as usize / 8)
        })
    }

    /// Writes 8 rows of 8 samples, `stride` apart. Only a damaged file overflows, and then products and sums wrap, and
    /// results saturate.
    #[inline(always)]
    fn inverse_dct(self, block: &Block, quantization: &Block, out: &mut [u8], stride: usize) {
        let input = |at: usize| block[usize::from(ZIGZAG[at])].wrapping_mul(quantization[at]);
        let columns: [_; 8] = std::array::from_fn(|column| {
            transform(std::array::from_fn(|row| input(stored_at(row, column))), COLUMN_BIAS, COLUMN_SHIFT)
        });
        for y in 0..8 {
            let row = transform(columns.map(|column| column[y]), ROW_BIAS, ROW_SHIFT);
            out[y * stride..][..8].copy_from_slice(&row.map(|sample| sample.clamp(0, 255) as u8));
        }
    }

    /// The same at half the scale.
    #[inline(always)]
    fn inverse_dct_of_4(self, block: &Block, steps: &LowSteps, out: &mut [u8], stride: usize) {
        reduced::four_by_four(block, steps, out, stride);
    }

    /// The same at a quarter of the scale.
    #[inline(always)]
    fn inverse_dct_of_2(self, block: &Block, steps: &LowSteps, out: &mut [u8], stride: usize) {
        reduced::two_by_two(block, steps, out, stride);
    }
}

#[inline(always)]
fn transform(inputs: [i16; 8], bias: i32, shift: i32) -> [i16; 8] {
    let mut outputs = [0; 8];
    for (number, weights) in WEIGHTS.iter().enumerate() {
        let sum = |ranks: std::ops::Range<usize>| {
            ranks.map(|rank| i32::from(inputs[rank]) * i32::from(weights[rank])).fold(0, i32::wrapping_add)
        };
        let (even, odd) = (sum(0..4).wrapping_add(bias), sum(4..8));
        let narrow = |value: i32| (value >> shift).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        (outputs[number], outputs[7 - number]) = (narrow(even.wrapping_add(odd)), narrow(even.wrapping_sub(odd)));
    }
    outputs
}

#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Kernels for Portable {}

/// Work that is compiled once for each instruction set, so that its plain code uses that set too.
pub(crate) trait Task {
    type Output;

    fn run(self, kernels: impl Kernels) -> Self::Output;
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Isa {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
}

impl Isa {
    /// Those that this processor has, the best first.
    pub fn available() -> impl Iterator<Item = Self> {
        let all = [
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            neon::Neon::detect().map(Self::Neon),
            Some(Self::Portable),
        ];
        all.into_iter().flatten()
    }

    /// The environment may cap it, for tests and benchmarks.
    pub fn best() -> Self {
        let cap = std::env::var("RECFEED_ISA").unwrap_or_default();
        let is_allowed = |isa: &Self| match isa {
            Self::Portable => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) if cap.eq_ignore_ascii_case("avx2") => false,
            _ => !cap.eq_ignore_ascii_case("portable"),
        };
        Self::available().find(is_allowed).unwrap_or(Self::Portable)
    }

    pub fn run<T: Task>(self, task: T) -> T::Output {
        match self {
            Self::Portable => task.run(Portable),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(kernels) => kernels.run(task),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(kernels) => kernels.run(task),
            #[cfg(target_arch = "aarch64")]
            Self::Neon(kernels) => task.run(kernels),
        }
    }
}

/// A decoder uses only the best kernels, so the others are tested here.
#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Copy)]
    struct Both<'a>(&'a [Block; 2], &'a [u8; 64]);

    impl Task for Both<'_> {
        type Output = ([[u8; 96]; 3], Option<usize>);

        fn run(self, kernels: impl Kernels) -> Self::Output {
            let (Self([block, quantization], bytes), mut out) = (self, [[7; 96]; 3]);
            kernels.inverse_dct(block, quantization, &mut out[0], 12);
            kernels.inverse_dct_of_4(block, &reduced::low_steps(quantization), &mut out[1], 12);
            kernels.inverse_dct_of_2(block, &reduced::low_steps(quantization), &mut out[2], 12);
            (out, kernels.find_ff(bytes))
        }
    }

    #[test]
    fn all_kernels_give_the_portable_bytes_on_any_input() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..5000 {
            let blocks = [rng.u32(..16), rng.u32(..16)].map(|shift| std::array::from_fn(|_| rng.i16(..) >> shift));
            let task = Both(&blocks, &std::array::from_fn(|_| rng.u8(200..)));
            Isa::available().for_each(|isa| assert_eq!(isa.run(task), task.run(Portable), "{isa:?}"));
        }
    }
}
