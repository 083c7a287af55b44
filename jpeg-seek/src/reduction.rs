/// By how much a picture is shrunk along each axis while it is decoded.
///
/// A sample is about the mean of the pixels that it stands for. Chroma that is subsampled is shrunk half as much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Reduction {
    #[default]
    None,
    Half,
    Quarter,
    Eighth,
}

impl Reduction {
    /// 1, 2, 4 or 8.
    pub fn factor(self) -> usize {
        1 << self as usize
    }

    pub(crate) fn halved(self) -> Self {
        match self {
            Self::None | Self::Half => Self::None,
            Self::Quarter => Self::Half,
            Self::Eighth => Self::Quarter,
        }
    }
}
