use crate::Sample;

/// The indices that an order draws from, each once and ascending. Only these may stand in for a bad sample, so that a
/// sampler over a training subset never brings in a validation sample.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Population(Members);

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
enum Members {
    Strided { first: usize, stride: usize, len: usize },
    Listed(Vec<usize>),
}

impl Population {
    pub(crate) fn strided(first: usize, stride: usize, len: usize) -> Self {
        Self(Members::Strided { first, stride, len })
    }

    pub(crate) fn of(indices: impl IntoIterator<Item = usize>) -> Self {
        let mut indices = Vec::from_iter(indices);
        indices.sort_unstable();
        indices.dedup();
        match indices[..] {
            [] => Self::strided(0, 1, 0),
            [first, .., last] if last - first == indices.len() - 1 => Self::strided(first, 1, indices.len()),
            _ => Self(Members::Listed(indices)),
        }
    }

    /// As [`Sample::substitute`], but one of these indices. Where they are `0..len`, the two agree.
    pub fn substitute(&self, bad: &Sample) -> Sample {
        let mut drawn = bad.substitute(match &self.0 {
            Members::Strided { len, .. } => *len,
            Members::Listed(indices) => indices.len(),
        });
        drawn.index = match &self.0 {
            Members::Strided { first, stride, .. } => first + drawn.index * stride,
            Members::Listed(indices) => indices[drawn.index],
        };
        drawn
    }
}
