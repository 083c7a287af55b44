use pixels::{Planes, Rect, Size};

pub fn planes_of(size: Size, channels: usize, mut level: impl FnMut(usize, usize, usize) -> u8) -> Planes {
    let level = |place: usize| level(place / channels % size.width, place / channels / size.width, place % channels);
    let mut planes = Planes::default();
    planes.separate(&(0..size.area() * channels).map(level).collect::<Vec<_>>(), size, channels, Rect::whole(size));
    planes
}

/// Of any channels, up to 70 pixels a side, and often as wide as whole vectors.
pub fn noise(rng: &mut fastrand::Rng) -> Planes {
    let size = Size::new(if rng.u8(..4) == 0 { 32 } else { rng.usize(1..=70) }, rng.usize(1..=70));
    planes_of(size, rng.choice([1, 3, 4]).unwrap(), |_, _, _| rng.u8(..))
}

pub fn at(planes: &Planes, x: usize, y: usize, channel: usize) -> u8 {
    planes.iter().nth(channel).unwrap()[y * planes.size().width + x]
}
