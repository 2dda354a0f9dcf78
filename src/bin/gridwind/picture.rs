//! Draws a plane of numbers above its colour scale. The demos use this file too.

use colorous::Gradient;
use gridwind::ndarray::ArrayView2;
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

/// Red, green, blue and opacity.
pub type Pixel = [u8; 4];

pub const BACKGROUND: Pixel = [24, 24, 28, 255];
pub const LEGEND_HEIGHT: usize = 72;
const INK: Pixel = [230, 230, 230, 255];
/// Marks what is infinite or NaN. No colour map has it.
const NOT_FINITE: Pixel = [255, 0, 255, 255];
const LETTER_WIDTH: usize = get_raster_width(FontWeight::Regular, RasterHeight::Size16);
const MARGIN: usize = 12;
/// Small planes are enlarged until their longer side is about this long.
const COMFORTABLE_SIDE: usize = 800;
const LEAST_WIDTH: usize = 480;

/// Colours for the values from `low` to `high`.
#[derive(Clone, Copy)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    pub colours: Gradient,
}

impl Scale {
    /// The colour at `fraction` of the way up.
    pub fn colour_at(&self, fraction: f64) -> Pixel {
        let colour = self.colours.eval_continuous(fraction.clamp(0.0, 1.0));
        [colour.r, colour.g, colour.b, 255]
    }

    fn colour_of(&self, value: f64) -> Pixel {
        if !value.is_finite() {
            return NOT_FINITE;
        }
        // Halved, so that the differences cannot overflow.
        let span = self.high / 2.0 - self.low / 2.0;
        self.colour_at(if span > 0.0 { (value / 2.0 - self.low / 2.0) / span } else { 0.5 })
    }

    /// The value at `fraction` of the way up, with enough digits to tell it from its neighbours.
    fn label(&self, fraction: f64) -> String {
        let value = self.low * (1.0 - fraction) + self.high * fraction;
        let largest = self.low.abs().max(self.high.abs()).max(f64::MIN_POSITIVE);
        let span = if self.high > self.low { (self.high - self.low).min(largest) } else { largest };
        let [magnitude, resolution] = [largest, span].map(|size| size.log10().floor() as i32);
        if (-3..6).contains(&magnitude) {
            format!("{value:.*}", (2 - resolution).max(0) as usize)
        } else {
            format!("{value:.*e}", (2 + magnitude - resolution) as usize)
        }
    }
}

/// Rows of pixels, from the top.
pub struct Canvas {
    pub width: usize,
    pub pixels: Vec<Pixel>,
}

impl Canvas {
    /// `values` with their first axis to the right and their second upwards, above a legend.
    pub fn picture(values: ArrayView2<f64>, scale: &Scale, caption: &str) -> Self {
        let (columns, rows) = values.dim();
        let zoom = (COMFORTABLE_SIDE / columns.max(rows)).max(1);
        let width = (columns * zoom).max(LEAST_WIDTH);
        let mut canvas = Self { width, pixels: vec![BACKGROUND; width * rows * zoom] };
        let left = (width - columns * zoom) / 2;
        for ((column, row), &value) in values.indexed_iter() {
            let corner = [left + column * zoom, (rows - 1 - row) * zoom];
            canvas.paint(corner, [zoom, zoom], scale.colour_of(value));
        }
        canvas.pixels.extend(Self::legend(width, scale, caption).pixels);
        canvas
    }

    /// A caption, a bar of colours, and the values along it.
    pub fn legend(width: usize, scale: &Scale, caption: &str) -> Self {
        let mut canvas = Self { width, pixels: vec![BACKGROUND; width * LEGEND_HEIGHT] };
        canvas.write([MARGIN, 8], caption);
        let bar = width.saturating_sub(2 * MARGIN).max(2);
        for x in 0..bar {
            canvas.paint([MARGIN + x, 30], [1, 14], scale.colour_at(x as f64 / (bar - 1) as f64));
        }
        let widest = scale.label(0.0).len().max(scale.label(1.0).len()) * LETTER_WIDTH;
        let gaps = [4, 2].into_iter().find(|gaps| 2 * widest * gaps <= bar).unwrap_or(1);
        for tick in 0..=gaps {
            let (x, label) =
                (MARGIN + (bar - 1) * tick / gaps, scale.label(tick as f64 / gaps as f64));
            let length = label.len() * LETTER_WIDTH;
            let left = x.saturating_sub(length / 2).min((MARGIN + bar).saturating_sub(length));
            canvas.paint([x, 44], [1, 4], INK);
            canvas.write([left.max(MARGIN), 50], &label);
        }
        canvas
    }

    /// Fills a rectangle, as far as the canvas is wide.
    fn paint(&mut self, [left, top]: [usize; 2], [width, height]: [usize; 2], colour: Pixel) {
        for row in self.pixels.chunks_mut(self.width).skip(top).take(height) {
            row.iter_mut().skip(left).take(width).for_each(|pixel| *pixel = colour);
        }
    }

    fn write(&mut self, [left, top]: [usize; 2], text: &str) {
        let raster = |letter| get_raster(letter, FontWeight::Regular, RasterHeight::Size16);
        let glyphs = text.chars().filter_map(|letter| raster(letter).or(raster('?')));
        for (position, glyph) in glyphs.enumerate() {
            for (y, row) in glyph.rows().enumerate() {
                for (x, &coverage) in row.iter().enumerate() {
                    let colour = std::array::from_fn(|channel| {
                        let rise = u16::from(INK[channel] - BACKGROUND[channel]);
                        BACKGROUND[channel] + (rise * u16::from(coverage) / 255) as u8
                    });
                    self.paint([left + position * LETTER_WIDTH + x, top + y], [1, 1], colour);
                }
            }
        }
    }

    pub fn to_png(&self) -> Result<Vec<u8>, png::EncodingError> {
        let (mut bytes, height) = (Vec::new(), self.pixels.len() / self.width);
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header()?.write_image_data(self.pixels.as_flattened())?;
        Ok(bytes)
    }
}
