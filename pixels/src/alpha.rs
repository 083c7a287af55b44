//! Colours weighed by their alpha, with Pillow's rounding. All functions take four planes.

use crate::Planes;
use crate::kernels::vectorised;

/// Multiplies each colour by its alpha. Averages of such pixels show nothing that was hidden.
pub fn premultiply(planes: &mut Planes) {
    change_colours(planes, |level, alpha| ((u16::from(level) * u16::from(alpha) + 127) / 255) as u8);
}

/// Undoes [`premultiply`], as far as the colours still show.
pub fn unpremultiply(planes: &mut Planes) {
    change_colours(planes, |level, alpha| match alpha {
        0 => level,
        _ => (255.0 * f32::from(level) / f32::from(alpha)) as u8,
    });
}

#[inline(always)]
fn change_colours(planes: &mut Planes, change: impl Fn(u8, u8) -> u8) {
    let [red, green, blue, alpha] = planes.first_mut();
    vectorised(
        #[inline(always)]
        || {
            for plane in [red, green, blue] {
                plane.iter_mut().zip(&*alpha).for_each(|(level, &alpha)| *level = change(*level, alpha));
            }
        },
    );
}
