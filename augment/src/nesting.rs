//! What can be asked of any step, also of one that holds others.

use std::sync::Arc;

use image_decode::Image;
use pixels::Size;
use sampler::{BoxError, Rng};

use crate::checks;
use crate::custom::Custom;
use crate::error::{Error, Result};
use crate::step::Stage;
use crate::steps::{Normalize, OneOf, Transform};

impl Transform {
    /// A step that changes or replaces the image. If it changes the size, a later step must fix the size again.
    ///
    /// Masks and boxes cannot follow it, so a loader that has any refuses it.
    pub fn custom(edit: impl Fn(&mut Image, &mut Rng) -> Result<(), BoxError> + Send + Sync + 'static) -> Self {
        Self::Custom(Custom { edit: Arc::new(edit), may_move_pixels: true })
    }

    /// As [`custom`](Self::custom), for a step that leaves each pixel where it is, so that masks and boxes still fit.
    pub fn custom_in_place(
        edit: impl Fn(&mut Image, &mut Rng) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self::Custom(Custom { edit: Arc::new(edit), may_move_pixels: false })
    }

    /// Some steps with a `Normalize` after their work on pixels, unless they have one.
    pub fn normalized(steps: Vec<Self>, normalize: Normalize) -> Vec<Self> {
        if steps.iter().any(|step| step.has_stage(Stage::Store)) {
            return steps;
        }
        let mut steps: Vec<_> = steps.into_iter().flat_map(Self::flattened).collect();
        let place = steps.iter().position(|step| step.has_stage(Stage::AfterStore)).unwrap_or(steps.len());
        steps.insert(place, Self::Normalize(normalize));
        steps
    }

    /// Itself, or the steps that it composes.
    fn flattened(self) -> Vec<Self> {
        match self {
            Self::Compose(steps) => steps.into_iter().flat_map(Self::flattened).collect(),
            single => vec![single],
        }
    }

    fn inner_steps(&self) -> &[Self] {
        match self {
            Self::Sometimes { transform, .. } => std::slice::from_ref(transform),
            Self::Compose(steps) | Self::OneOf(OneOf { steps, .. }) => steps,
            _ => &[],
        }
    }

    fn has_stage(&self, stage: Stage) -> bool {
        self.single().is_some_and(|step| step.stage() == stage)
            || self.inner_steps().iter().any(|step| step.has_stage(stage))
    }

    pub(crate) fn check(&self) -> Result<()> {
        let own = match self {
            Self::Sometimes { probability, .. } => checks::share("probability", *probability),
            Self::OneOf(OneOf { steps, weights }) => checks::that(!steps.is_empty(), "steps", steps, "at least one")
                .and(checks::weights(weights, steps.len())),
            _ => self.single().map_or(Ok(()), |step| step.check()),
        };
        let all = own.and_then(|()| self.inner_steps().iter().try_for_each(Self::check));
        all.map_err(|error| Error::Invalid(format!("{}: {error}", self.name())))
    }

    /// The size of the result, if that follows from what is known of the input's.
    pub(crate) fn output_size(&self, input: Option<Size>) -> Option<Size> {
        match self {
            Self::Sometimes { transform, .. } => input.filter(|_| transform.output_size(input) == input),
            Self::Compose(steps) => steps.iter().fold(input, |size, step| step.output_size(size)),
            Self::OneOf(OneOf { steps, .. }) => {
                let first = steps.first()?.output_size(input);
                first.filter(|_| steps[1..].iter().all(|step| step.output_size(input) == first))
            }
            _ => self.single().map_or(input, |step| step.output_size(input)),
        }
    }
}
