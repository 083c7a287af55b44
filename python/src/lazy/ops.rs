//! `augment`'s ops, one constructor for each. Sizes are (width, height).

use imageiter::augment::pixels::colour::Blend;
use imageiter::augment::pixels::{Blur, Border, Curve, Lut, Resampling, Warp, WarpStyle};
use imageiter::augment::{self, ColourOp, Rect, Size};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pyclass(frozen, module = "recfeed._recfeed")]
pub struct Op(pub augment::Op);

fn size((width, height): (usize, usize)) -> Size {
    Size::new(width, height)
}

fn unknown(name: &str) -> PyErr {
    PyValueError::new_err(format!("no op knows {name:?}"))
}

fn curve(name: &str) -> PyResult<Curve> {
    Ok(match name {
        "nearest" => Curve::Nearest,
        "bilinear" => Curve::Bilinear,
        "cubic" => Curve::Cubic,
        "area" => Curve::Area,
        "lanczos" => Curve::Lanczos,
        _ => return Err(unknown(name)),
    })
}

fn with_alpha([red, green, blue]: [u8; 3]) -> [u8; 4] {
    [red, green, blue, u8::MAX]
}

#[pymethods]
impl Op {
    #[staticmethod]
    fn crop(left: usize, top: usize, sides: (usize, usize)) -> Self {
        Self(augment::Op::Crop(Rect { left, top, size: size(sides) }))
    }

    #[staticmethod]
    fn resize(sides: (usize, usize), curve_name: &str, antialias: bool, part: Option<[f64; 4]>) -> PyResult<Self> {
        let resampling = Resampling { curve: curve(curve_name)?, antialias };
        Ok(Self(match part {
            Some(part) => augment::Op::ResizePart(part, size(sides), resampling),
            None => augment::Op::Resize(size(sides), resampling),
        }))
    }

    #[staticmethod]
    fn pad(left: usize, top: usize, sides: (usize, usize), border: &str, fill: [u8; 3]) -> PyResult<Self> {
        let border = match border {
            "constant" => Border::Constant(with_alpha(fill)),
            "edge" => Border::Edge,
            "reflect" => Border::Reflect,
            "symmetric" => Border::Symmetric,
            _ => return Err(unknown(border)),
        };
        Ok(Self(augment::Op::Pad { left, top, size: size(sides), border }))
    }

    #[staticmethod]
    fn warp(backward: [f64; 6], sides: (usize, usize), curve_name: &str, style: &str, fill: [u8; 3]) -> PyResult<Self> {
        let style = match style {
            "pillow" => WarpStyle::Pillow,
            "rounded" => WarpStyle::Rounded,
            "stepping" => WarpStyle::PillowStepping,
            _ => return Err(unknown(style)),
        };
        let backward = bytemuck::cast(backward);
        let curve = curve(curve_name)?;
        Ok(Self(augment::Op::Warp(Warp { backward, size: size(sides), curve, style, fill: with_alpha(fill) })))
    }

    /// 256 levels for all channels, or so many for each.
    #[staticmethod]
    fn table(levels: &[u8]) -> PyResult<Self> {
        if !matches!(levels.len(), 256 | 768) {
            return Err(PyValueError::new_err("a table has 256 or 768 levels"));
        }
        let level_of = |channel: usize, level: u8| levels[(256 * channel + usize::from(level)) % levels.len()];
        Ok(Self(augment::Op::Table(Box::new(Lut::for_each_channel(level_of)))))
    }

    #[staticmethod]
    fn channels(count: usize) -> Self {
        Self(augment::Op::Channels(count))
    }

    #[staticmethod]
    fn reorder(order: [usize; 3]) -> Self {
        Self(augment::Op::Reorder(order))
    }

    #[staticmethod]
    fn fill(left: usize, top: usize, sides: (usize, usize), colour: [u8; 3]) -> Self {
        Self(augment::Op::Fill(Rect { left, top, size: size(sides) }, with_alpha(colour)))
    }

    #[staticmethod]
    fn hsv(hue: i16, saturation: i16, value: i16) -> Self {
        Self(augment::Op::Colour(ColourOp::Hsv { hue, saturation, value }))
    }

    #[staticmethod]
    fn sampled_blur(sigma: f64, taps: (usize, usize)) -> Self {
        Self(augment::Op::Colour(ColourOp::Blur(Blur::Sampled { sigma, size: size(taps) })))
    }

    /// Those that take one number or none. Blends round as Pillow's do, unless their names say otherwise.
    #[staticmethod]
    #[pyo3(signature = (name, number=0.0))]
    fn named(name: &str, number: f64) -> PyResult<Self> {
        let blend = Blend::Truncated(number as f32);
        Ok(Self(match name {
            "flip across" => augment::Op::FlipHorizontal,
            "flip down" => augment::Op::FlipVertical,
            "transpose" => augment::Op::Transpose,
            "brightness" => augment::Op::Colour(ColourOp::Brightness(blend)),
            "contrast" => augment::Op::Colour(ColourOp::Contrast(blend)),
            "saturation" => augment::Op::Colour(ColourOp::Saturation(blend)),
            "rounded saturation" => augment::Op::Colour(ColourOp::Saturation(Blend::Rounded(number as f32))),
            "exact hue" => {
                augment::Op::Colour(ColourOp::Hsl { hue: 360.0 * number as f32, saturation: 0.0, lightness: 0.0 })
            }
            "sharpness" => augment::Op::Colour(ColourOp::Sharpness(blend)),
            "hue" => augment::Op::Colour(ColourOp::Hue(number as f32)),
            "autocontrast" => augment::Op::Colour(ColourOp::AutoContrast),
            "equalize" => augment::Op::Colour(ColourOp::Equalize),
            "blur" => augment::Op::Colour(ColourOp::Blur(Blur::Boxes { sigma: number })),
            _ => return Err(unknown(name)),
        }))
    }
}
