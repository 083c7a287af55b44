//! The steps of one view, checked and compiled.
//!
//! They fall into stages: geometry and pixel steps, the store, and what follows the store. Nested steps become a flat
//! list with jumps, so that drawing can stop at a user's step, which needs pixels, and go on after it.

use std::sync::Arc;

use image_decode::memory::{MAX_PIXELS, admit};
use pixels::Size;
use sampler::Rng;

use crate::custom::Custom;
use crate::draft::Draft;
use crate::error::{Result, require};
use crate::mean_image::MeanImage;
use crate::op::Op;
use crate::step::{Stage, Step};
use crate::steps::Transform;

#[derive(Clone)]
enum Instruction {
    Draw(Arc<dyn Step>),
    Call(Custom),
    /// Goes on with this probability, and otherwise jumps.
    Chance {
        probability: f64,
        otherwise: usize,
    },
    Jump(usize),
}

/// Some steps that have been checked, ready to be drawn for any number of images.
#[derive(Clone, Default)]
pub struct Recipe {
    steps: Vec<Transform>,
    instructions: Vec<Instruction>,
    mean_image: Option<Arc<MeanImage>>,
    /// Whether a step has come that works on the stored numbers.
    is_past_store: bool,
}

impl Recipe {
    /// Refuses an argument that is out of range, and an order that cannot run.
    pub fn new(steps: &[Transform]) -> Result<Self> {
        let mut recipe = Self { steps: steps.to_vec(), ..Self::default() };
        for step in steps {
            step.check()?;
            recipe.append(step, true)?;
        }
        Ok(recipe)
    }

    /// As [`new`](Self::new), for a result that is an [`Image`](crate::Image), which holds bytes.
    pub fn for_bytes(steps: &[Transform]) -> Result<Self> {
        let recipe = Self::new(steps)?;
        recipe.check_gives_bytes()?;
        Ok(recipe)
    }

    pub(crate) fn check_gives_bytes(&self) -> Result<()> {
        require(!self.is_past_store, || {
            "`Normalize` and `RandomErasing` work on the numbers of a batch, so they need an `ImageLoader`".to_owned()
        })
    }

    /// The size of every result, if the steps tell it from what is known of the input's.
    pub fn output_size(&self, input: Option<Size>) -> Option<Size> {
        self.steps.iter().fold(input, |size, step| step.output_size(size))
    }

    /// That of its `Normalize`, which goes to the [`Destination`](crate::Destination) and not into an op.
    pub fn mean_image(&self) -> Option<&MeanImage> {
        self.mean_image.as_deref()
    }

    /// Whether a user's own step may move pixels, which masks and boxes cannot follow.
    pub fn may_move_pixels_unseen(&self) -> bool {
        self.instructions.iter().any(|step| matches!(step, Instruction::Call(custom) if custom.may_move_pixels))
    }

    /// The ops for one image of this size. A user's own step is refused, since it needs the pixels.
    pub fn draw(&self, size: Size, rng: &mut Rng) -> Result<Vec<Op>> {
        admit(size, MAX_PIXELS)?;
        let mut draft = Draft::default();
        draft.start(size, MAX_PIXELS);
        self.draw_into(&mut draft, rng)?;
        require(self.custom_at(&draft).is_none(), || "a step of your own is no op; draw into a `Draft`".to_owned())?;
        Ok(draft.ops)
    }

    /// Draws on, up to a user's own step or the end. [`Canvas::render_draft`](crate::Canvas::render_draft) does the rest.
    pub fn draw_into(&self, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        while let Some(instruction) = self.instructions.get(draft.next_instruction) {
            match *instruction {
                Instruction::Call(_) => break,
                Instruction::Draw(ref step) => step.draw(draft, rng)?,
                Instruction::Chance { probability, .. } if rng.chance(probability) => {}
                Instruction::Chance { otherwise: target, .. } | Instruction::Jump(target) => {
                    draft.next_instruction = target;
                    continue;
                }
            }
            draft.next_instruction += 1;
        }
        Ok(())
    }

    /// The user's step at which drawing has stopped, unless it has reached the end.
    pub(crate) fn custom_at(&self, draft: &Draft) -> Option<&Custom> {
        match self.instructions.get(draft.next_instruction) {
            Some(Instruction::Call(custom)) => Some(custom),
            _ => None,
        }
    }

    fn append(&mut self, step: &Transform, always_runs: bool) -> Result<()> {
        match step {
            Transform::Compose(steps) => steps.iter().try_for_each(|step| self.append(step, always_runs)),
            Transform::Sometimes { probability, transform } => {
                self.append_with_chance(*probability, |recipe| recipe.append(transform, false))
            }
            Transform::OneOf(choice) => {
                let mut jumps = Vec::new();
                for (step, probability) in choice.steps.iter().zip(choice.chances_in_turn()) {
                    self.append_with_chance(probability, |recipe| {
                        recipe.append(step, false)?;
                        jumps.push(recipe.instructions.len());
                        recipe.instructions.push(Instruction::Jump(0));
                        Ok(())
                    })?;
                }
                let end = self.instructions.len();
                jumps.into_iter().for_each(|jump| self.instructions[jump] = Instruction::Jump(end));
                Ok(())
            }
            _ => self.append_single(step, always_runs),
        }
    }

    fn append_with_chance(&mut self, probability: f64, append: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let place = self.instructions.len();
        self.instructions.push(Instruction::Jump(0));
        append(self)?;
        self.instructions[place] = Instruction::Chance { probability, otherwise: self.instructions.len() };
        Ok(())
    }

    fn append_single(&mut self, step: &Transform, always_runs: bool) -> Result<()> {
        let single = step.single();
        let stage = single.as_ref().map_or(Stage::Pixels, |step| step.stage());
        require(!self.is_past_store || matches!(stage, Stage::AfterStore | Stage::Any), || {
            format!("only flips and erasing may follow `Normalize` or `RandomErasing`, but `{}` does", step.name())
        })?;
        if let Transform::Normalize(normalize) = step {
            require(always_runs, || {
                "`Normalize` cannot stand inside `Sometimes` or `OneOf`: all images of a batch need one scale"
                    .to_owned()
            })?;
            self.mean_image.clone_from(&normalize.mean_image);
        }
        self.is_past_store |= matches!(stage, Stage::Store | Stage::AfterStore);
        self.instructions.push(match (step, single) {
            (Transform::Custom(custom), _) => Instruction::Call(custom.clone()),
            (_, single) => Instruction::Draw(single.expect("the steps that hold others are taken apart")),
        });
        Ok(())
    }
}

impl std::fmt::Debug for Recipe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Recipe").field(&self.steps).finish()
    }
}
