use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A number that can stand in a batch. Any bit pattern is a valid one.
pub trait Element: bytemuck::Pod + Send + Sync + fmt::Debug {
    /// Its name at run time.
    const DTYPE: DType;
}

macro_rules! dtypes {
    ($($variant:ident $element:ty, $name:literal;)*) => {
        /// The type of the numbers in an array. It prints and parses as NumPy's name, such as `float32`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = $name] #[cfg_attr(feature = "serde", serde(rename = $name))] $variant,)*
        }

        impl DType {
            const NAMES: &[(Self, &str)] = &[$((Self::$variant, $name)),*];

            /// The bytes of one number.
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$element>(),)* }
            }
        }

        $(impl Element for $element { const DTYPE: DType = DType::$variant; })*
    };
}

dtypes! {
    U8 u8, "uint8";
    I8 i8, "int8";
    U16 u16, "uint16";
    I16 i16, "int16";
    U32 u32, "uint32";
    I32 i32, "int32";
    U64 u64, "uint64";
    I64 i64, "int64";
    F16 half::f16, "float16";
    BF16 half::bf16, "bfloat16";
    F32 f32, "float32";
    F64 f64, "float64";
}

impl Element for usize {
    const DTYPE: DType = if size_of::<usize>() == 8 { DType::U64 } else { DType::U32 };
}

impl DType {
    /// The bytes of an array, unless they overflow. An empty axis does not excuse the others, as in ndarray.
    pub(crate) fn array_len(self, shape: &[usize]) -> Option<usize> {
        let mut bytes = self.size();
        for &len in shape {
            bytes = bytes.checked_mul(len.max(1))?;
        }
        (bytes <= isize::MAX as usize / 4).then_some(if shape.contains(&0) { 0 } else { bytes })
    }

    pub(crate) fn expect<T: Element>(self) -> Result<(), Error> {
        if T::DTYPE == self && size_of::<T>() == self.size() {
            return Ok(());
        }
        Err(Error::Invalid(format!("the array holds {self}, not {}", T::DTYPE)))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Self::NAMES.iter().find(|(_, name)| *name == text);
        found
            .map(|(dtype, _)| *dtype)
            .ok_or_else(|| Error::Invalid(format!("{text:?} is not a dtype, such as float32 or uint8")))
    }
}
