//! Makes a small, darker, mirrored copy of a drawn picture, and prints it as text.

use pixels::colour::{self, Blend};
use pixels::{Geometry, Layout, Planes, Rect, Renderer, Resampling, Size, Target};

fn main() {
    let size = Size::new(400, 300);
    let is_in_disc = |place: usize| {
        (place % size.width).abs_diff(130).pow(2) + (place / size.width).abs_diff(150).pow(2) < 100 * 100
    };
    let pixels: Vec<u8> = (0..size.area()).map(|place| if is_in_disc(place) { 255 } else { 40 }).collect();
    let mut picture = Planes::default();
    picture.separate(&pixels, size, 1, Rect::whole(size));

    let mut geometry = Geometry::whole(size);
    geometry.flip_horizontally();
    geometry.resize(Size::new(40, 15), Resampling::default());
    let (mut renderer, mut small) = (Renderer::default(), Planes::default());
    small.reshape(geometry.size(), 1);
    renderer.render(&picture.input(), &geometry, &mut small.target());

    let mut shades = vec![0_u8; small.size().area()];
    let mut target = Target::new(&mut shades[..], Layout::Nchw, 1);
    target.scale = [5.0 / 255.0; 4];
    renderer.store(&small, Some(&colour::brightness(Blend::Rounded(0.8))), &mut target);
    for row in shades.chunks(small.size().width) {
        println!("{}", row.iter().map(|&shade| b" .:+#@"[usize::from(shade)] as char).collect::<String>());
    }
}
