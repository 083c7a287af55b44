//! From floats to integers in ways that vectorise, which `round` and `as` do not.

/// Adding this leaves a small number's nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// Halves go to the even one.
#[inline(always)]
pub(crate) fn nearest_integer(value: f32) -> i32 {
    (value + ROUNDER).to_bits() as i32 - ROUNDER.to_bits() as i32
}

/// The same as `value as u8`.
#[inline(always)]
pub(crate) fn truncated_byte(value: f32) -> u8 {
    nearest_integer(least(most(value, 0.0), 255.0).floor()) as u8
}

/// Halves go up.
#[inline(always)]
pub(crate) fn rounded_byte(value: f32) -> u8 {
    truncated_byte(value + 0.5)
}

/// One instruction, where `f32::max` takes three to care for NaN.
#[inline(always)]
pub(crate) fn most(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub(crate) fn least(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}
