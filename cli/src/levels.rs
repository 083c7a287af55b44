//! The options that say what an image's levels mean.

use imageiter::{Colour, Spec};

#[derive(clap::Args)]
pub struct Levels {
    /// Lay images with alpha on this colour, such as white, 127 or 255,0,0
    #[arg(long, value_name = "COLOUR")]
    background: Option<Colour>,
    /// The value of full brightness in files of 16 bits, such as 4095 if they use 12
    #[arg(long, value_name = "VALUE")]
    white: Option<u16>,
}

impl Levels {
    pub fn are_given(&self) -> bool {
        self.background.is_some() || self.white.is_some()
    }

    pub fn fill(&self, spec: &mut Spec) {
        spec.background = self.background.or(spec.background);
        spec.white = self.white.or(spec.white);
    }
}
