//! The ranges of the steps' arguments. Each refusal names the argument, its value and its range.
#![allow(missing_docs, reason = "each message says what is checked")]

use std::fmt::Debug;

use pixels::Size;

use crate::error::{Result, require};

/// No side of an output may be longer. It keeps all arithmetic on sizes far from overflow.
pub(crate) const MAX_SIDE: usize = 1 << 20;

pub fn that(holds: bool, name: &str, value: impl Debug, range: &str) -> Result<()> {
    require(holds, || format!("{name} is {value:?}, but must be {range}"))
}

pub(crate) fn size(size: Size) -> Result<()> {
    that(size.area() > 0 && Size::square(MAX_SIDE).holds(size), "size", size, "from 1 to 2^20 on each side")
}

pub(crate) fn side(name: &str, side: usize) -> Result<()> {
    that((1..=MAX_SIDE).contains(&side), name, side, "from 1 to 2^20")
}

pub(crate) fn margin(name: &str, pixels: usize) -> Result<()> {
    that(pixels <= MAX_SIDE, name, pixels, "at most 2^20")
}

pub fn share(name: &str, value: f64) -> Result<()> {
    that((0.0..=1.0).contains(&value), name, value, "from 0 to 1")
}

pub fn limits(limits: &[(&str, f64)]) -> Result<()> {
    limits
        .iter()
        .try_for_each(|&(name, limit)| that((0.0..1e6).contains(&limit), name, limit, "from 0 to below a million"))
}

pub(crate) fn positive_range(name: &str, range @ (least, most): (f64, f64)) -> Result<()> {
    that(0.0 < least && least <= most && most.is_finite(), name, range, "two positive numbers, the least first")
}

pub fn range_within(name: &str, range @ (least, most): (f64, f64), low: f64, high: f64) -> Result<()> {
    require(low <= least && least <= most && most <= high, || {
        format!("{name} is {range:?}, but must be two numbers from {low} to {high}, the least first")
    })
}

pub(crate) fn range(name: &str, range @ (least, most): (f64, f64)) -> Result<()> {
    that(least <= most && (most - least).is_finite(), name, range, "two numbers, the least first")
}

pub(crate) fn weights(weights: &[f64], choices: usize) -> Result<()> {
    let total: f64 = weights.iter().sum();
    let holds =
        weights.len() == choices && weights.iter().all(|&weight| weight >= 0.0) && total > 0.0 && total.is_finite();
    that(weights.is_empty() || holds, "weights", weights, "one for each choice, none negative and not all 0")
}
