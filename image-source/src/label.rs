//! What a source holds for one image.

use recordio::Detection;

use crate::error::Result;

/// From here on, `f64` skips whole numbers.
const EXACT_IN_F64: f64 = (1_u64 << 53) as f64;

/// What a record holds in place of a label, since its header has no way to leave one out. It is a NaN that no
/// arithmetic gives, so a NaN of the user's own stays a label.
const NO_LABEL_IN_RECORD: u32 = 0x7fc0_6e6f;

/// One image as its source holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct EncodedImage<'a> {
    /// The id that it is stored with, or else its index.
    pub id: u64,
    /// `None` if it has none.
    pub label: Option<Label>,
    /// The bytes of its file.
    pub bytes: &'a [u8],
}

/// The label of an image, as exactly as its source holds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    /// A whole number, which is usually a class.
    Whole(i64),
    /// Any other number.
    Number(f64),
    /// Several numbers, such as those of a [detection label](Detection).
    Numbers(Vec<f64>),
}

/// What a source knows of its labels before it reads any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LabelKind {
    /// They are classes.
    Classes,
    /// They may be any numbers.
    Numbers,
    /// There are none. The text says what was looked for, and what is there.
    Missing(String),
}

impl Label {
    pub(crate) fn of_numbers(numbers: &[f64]) -> Self {
        match numbers {
            &[number] => Self::Number(number),
            _ => Self::Numbers(numbers.to_vec()),
        }
    }

    /// What the header of a record holds, unless that says that there is none.
    pub fn of_record(numbers: &[f32]) -> Option<Self> {
        match numbers {
            &[number] if number.to_bits() == NO_LABEL_IN_RECORD => None,
            &[number] => Some(Self::Number(number.into())),
            numbers => Some(Self::Numbers(numbers.iter().map(|&number| number.into()).collect())),
        }
    }

    /// As a record stores it. What float32 cannot hold is rounded.
    pub fn for_record(label: Option<&Self>) -> recordio::Label {
        match label {
            Some(label) => recordio::Label::rounded(&label.to_numbers()),
            None => recordio::Label::Scalar(f32::from_bits(NO_LABEL_IN_RECORD)),
        }
    }

    /// Its numbers.
    pub fn to_numbers(&self) -> Vec<f64> {
        match self {
            Self::Whole(number) => vec![*number as f64],
            Self::Number(number) => vec![*number],
            Self::Numbers(numbers) => numbers.clone(),
        }
    }

    /// How many numbers it has.
    pub fn count(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            _ => 1,
        }
    }

    /// Its first number alone, if it has any.
    pub fn first(&self) -> Self {
        match self {
            Self::Numbers(numbers) => Self::of_numbers(&numbers[..numbers.len().min(1)]),
            single => single.clone(),
        }
    }

    /// The one whole number that it is.
    pub fn as_whole(&self) -> Result<i64, String> {
        let number = match self {
            Self::Whole(whole) => return Ok(*whole),
            Self::Number(number) => *number,
            Self::Numbers(numbers) if numbers.len() == 1 => numbers[0],
            Self::Numbers(numbers) => {
                return Err(format!("it has {} labels, but a class is one; ask for the first", numbers.len()));
            }
        };
        if number.fract() == 0.0 && number.abs() < EXACT_IN_F64 {
            Ok(number as i64)
        } else {
            Err(format!("its label is {number}, but a class is a whole number; for other numbers, ask for all labels"))
        }
    }

    /// Replaces `out` by its numbers. A fraction may be rounded, and a whole number may not.
    pub fn write_floats(&self, out: &mut Vec<f32>) -> Result<(), String> {
        out.clear();
        let numbers = match self {
            Self::Whole(whole) => &[*whole as f64][..],
            Self::Number(number) => std::slice::from_ref(number),
            Self::Numbers(numbers) => numbers,
        };
        for &number in numbers {
            if !fits_float32(number) {
                return Err(format!(
                    "its label {number} would become {}, since float32 is exact only up to 16777216; a label that is \
                     asked for as a class comes as int64",
                    f64::from(number as f32)
                ));
            }
            out.push(number as f32);
        }
        Ok(())
    }

    /// Whether it has the form of a detection label, and at least one object.
    pub fn has_boxes(&self) -> bool {
        let mut floats = Vec::new();
        self.write_floats(&mut floats).is_ok() && Detection::parse(&floats).is_ok_and(|label| label.objects().len() > 0)
    }

    /// Changes its class, which is its first number.
    pub fn renumber(&mut self, change: impl Fn(i64) -> Result<i64, String>) -> Result<(), String> {
        let class = change(self.first().as_whole()?)?;
        match self {
            Self::Numbers(numbers) => numbers[0] = class as f64,
            single => *single = Self::Whole(class),
        }
        Ok(())
    }

    /// Changes the class of each object of a detection label. Any other label stays as it is.
    pub fn renumber_objects(&mut self, change: impl Fn(i64) -> Result<i64, String>) -> Result<(), String> {
        let has_boxes = self.has_boxes();
        let (Self::Numbers(numbers), true) = (self, has_boxes) else { return Ok(()) };
        let header_len = numbers[0] as usize;
        let object_len = numbers[1] as usize;
        for object in numbers[header_len..].chunks_exact_mut(object_len) {
            // Lists are padded with objects of the class -1.
            if object[0] >= 0.0 {
                object[0] = change(Self::Number(object[0]).as_whole()?)? as f64;
            }
        }
        Ok(())
    }
}

/// Whether float32 holds a number, if it is whole. A fraction may always be rounded.
pub fn fits_float32(number: f64) -> bool {
    !number.is_finite() || number.fract() != 0.0 || f64::from(number as f32) == number
}
