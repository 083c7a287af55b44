use sampler::Rng;

use crate::draft::Draft;
use crate::error::Result;
use crate::filter::Kernel;
use crate::policy::Operation::*;
use crate::policy::bins::USUAL;
use crate::policy::operation::{Operation, PolicyStep, check_table};
use crate::step::Step;
use crate::warping::Brush;
use crate::{checks, options};

options! {
    /// One of the learned sequences of operations.
    pub struct AutoAugment {
        /// The sequences, with magnitudes from 0 to 9. Those of the default were learned on ImageNet.
        choices: Vec<Vec<PolicyStep>> = imagenet(),
        /// As for [`Warp`](crate::steps::Warp).
        kernel: Kernel = Kernel::Nearest,
        /// As for [`Warp`](crate::steps::Warp).
        fill: [u8; 3] = [0; 3],
    }
}

impl Step for AutoAugment {
    fn check(&self) -> Result<()> {
        check_table(&self.choices, (AUTO_AUGMENT_BINS - 1) as f64)?;
        for PolicyStep { operation, .. } in self.choices.iter().flatten() {
            checks::that(!operation.is_timms_alone(), "an operation in choices", operation, "one of torchvision's")?;
        }
        self.brush().check()
    }

    fn draw(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        for step in &self.choices[rng.below(self.choices.len())] {
            if rng.chance(step.probability) {
                USUAL.draw(step.operation, step.magnitude, AUTO_AUGMENT_BINS, self.brush(), draft, rng)?;
            }
        }
        Ok(())
    }
}

impl AutoAugment {
    fn brush(&self) -> Brush {
        Brush { kernel: self.kernel, fill: self.fill }
    }
}

const AUTO_AUGMENT_BINS: usize = 10;

/// Operation, probability and bin, from "AutoAugment: Learning Augmentation Strategies from Data" (Cubuk et al., 2019).
const IMAGENET: [[(Operation, f64, u8); 2]; 25] = [
    [(Posterize, 0.4, 8), (Rotate, 0.6, 9)],
    [(Solarize, 0.6, 5), (AutoContrast, 0.6, 0)],
    [(Equalize, 0.8, 0), (Equalize, 0.6, 0)],
    [(Posterize, 0.6, 7), (Posterize, 0.6, 6)],
    [(Equalize, 0.4, 0), (Solarize, 0.2, 4)],
    [(Equalize, 0.4, 0), (Rotate, 0.8, 8)],
    [(Solarize, 0.6, 3), (Equalize, 0.6, 0)],
    [(Posterize, 0.8, 5), (Equalize, 1.0, 0)],
    [(Rotate, 0.2, 3), (Solarize, 0.6, 8)],
    [(Equalize, 0.6, 0), (Posterize, 0.4, 6)],
    [(Rotate, 0.8, 8), (Color, 0.4, 0)],
    [(Rotate, 0.4, 9), (Equalize, 0.6, 0)],
    [(Equalize, 0.0, 0), (Equalize, 0.8, 0)],
    [(Invert, 0.6, 0), (Equalize, 1.0, 0)],
    [(Color, 0.6, 4), (Contrast, 1.0, 8)],
    [(Rotate, 0.8, 8), (Color, 1.0, 2)],
    [(Color, 0.8, 8), (Solarize, 0.8, 7)],
    [(Sharpness, 0.4, 7), (Invert, 0.6, 0)],
    [(ShearX, 0.6, 5), (Equalize, 1.0, 0)],
    [(Color, 0.4, 0), (Equalize, 0.6, 0)],
    [(Equalize, 0.4, 0), (Solarize, 0.2, 4)],
    [(Solarize, 0.6, 5), (AutoContrast, 0.6, 0)],
    [(Invert, 0.6, 0), (Equalize, 1.0, 0)],
    [(Color, 0.6, 4), (Contrast, 1.0, 8)],
    [(Equalize, 0.8, 0), (Equalize, 0.6, 0)],
];

fn imagenet() -> Vec<Vec<PolicyStep>> {
    let step = |(operation, probability, bin): (_, _, u8)| PolicyStep { operation, probability, magnitude: bin.into() };
    IMAGENET.map(|pair| pair.map(step).into()).into()
}
