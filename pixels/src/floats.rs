//! Resizing of images that are not bytes. It is plain code, as no loader spends its time here.

use crate::curve::{LANES, ScaledCurve};
use crate::{Resampling, Size};

impl Resampling {
    /// Resizes an image of `size`, whose channels lie side by side, into one of `resized`. Nothing is rounded or clamped.
    pub fn resize_floats(self, from: &[f64], size: Size, to: &mut [f64], resized: Size) {
        let channels = from.len() / size.area();
        assert!(channels > 0 && from.len() == size.area() * channels, "{} numbers are no image of {size}", from.len());
        assert_eq!(to.len(), resized.area() * channels, "the room is not of the image's size");
        let either_side_grows = !size.holds(resized);
        let taps = |len, resized| taps(&ScaledCurve::new(len, None, resized, Some(self), either_side_grows), resized);
        let (across, mut blended) = (taps(size.width, resized.width), vec![0.0; size.width * channels]);
        for (down, row) in taps(size.height, resized.height).iter().zip(to.chunks_exact_mut(resized.width * channels)) {
            blend(from, down, &mut blended);
            for (across, pixel) in across.iter().zip(row.chunks_exact_mut(channels)) {
                blend(&blended, across, pixel);
            }
        }
    }
}

/// A sample and its weight.
type Tap = (usize, f64);

fn taps(curve: &ScaledCurve, outputs: usize) -> Vec<Vec<Tap>> {
    let mut lanes = vec![[0.0; LANES]; curve.most_taps];
    let of_output = |output| {
        let (first, len) = curve.span(output);
        curve.weigh(&[output; LANES], &[(first, len); LANES], false, &mut lanes);
        let weights = lanes[..len].iter().map(|lanes| f64::from(lanes[0]));
        let total: f64 = weights.clone().sum();
        (first..).zip(weights.map(|weight| weight / total)).collect()
    };
    (0..outputs).map(of_output).collect()
}

/// A sample is a run of numbers as long as `out`.
fn blend(samples: &[f64], taps: &[Tap], out: &mut [f64]) {
    out.fill(0.0);
    for &(sample, weight) in taps {
        let numbers = &samples[sample * out.len()..];
        out.iter_mut().zip(numbers).for_each(|(sum, number)| *sum += weight * number);
    }
}
