//! The steps of one view, checked and compiled.
//!
//! They fall into stages: geometry and pixel steps, the store, and what follows the store. Nested steps become a flat
//! list with jumps, so that drawing can stop at a user's step, which needs pixels, and go on after it.

use pixels::Size;

use crate::Rng;
use crate::draft::Draft;
use crate::error::{Error, Result, require};
use crate::transform::{Custom, Normalize, Stage, Transform};

#[derive(Clone, Debug)]
enum Instruction {
    Draw(Transform),
    Call(Custom),
    /// Goes on with this probability, and otherwise jumps.
    Chance {
        probability: f64,
        otherwise: usize,
    },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    instructions: Vec<Instruction>,
    pub normalize: Option<Normalize>,
    /// The size of every result, if the steps tell it.
    pub size: Option<Size>,
    /// Whether a step has come that works on the stored numbers.
    is_past_store: bool,
}

impl Program {
    pub fn compile(steps: &[Transform]) -> Result<Self> {
        let mut program = Self::default();
        for step in steps {
            step.check()?;
            program.append(step, true)?;
            program.size = step.output_size(program.size);
        }
        Ok(program)
    }

    /// For a result of bytes, which has no store.
    pub fn compile_for_bytes(steps: &[Transform]) -> Result<Self> {
        let program = Self::compile(steps)?;
        require(!program.is_past_store, || {
            "`Normalize` makes the numbers of a batch, so it needs an `ImageLoader`; a single image stays bytes"
                .to_owned()
        })?;
        Ok(program)
    }

    fn append(&mut self, step: &Transform, always_runs: bool) -> Result<()> {
        if let Transform::Sometimes { probability, transform } = step {
            let (place, probability) = (self.instructions.len(), *probability);
            self.instructions.push(Instruction::Chance { probability, otherwise: 0 });
            self.append(transform, false)?;
            self.instructions[place] = Instruction::Chance { probability, otherwise: self.instructions.len() };
            return Ok(());
        }
        require(!self.is_past_store || step.stage() == Stage::Any, || {
            format!("only flips may follow `Normalize`, but `{}` does", step.name())
        })?;
        if let Transform::Normalize(normalize) = step {
            if !always_runs {
                return Err(Error::Invalid(
                    "`Normalize` cannot stand inside `Sometimes`: all images of a batch need one scale".to_owned(),
                ));
            }
            (self.normalize, self.is_past_store) = (Some(normalize.clone()), true);
        }
        self.instructions.push(match step {
            Transform::Custom(custom) => Instruction::Call(custom.clone()),
            _ => Instruction::Draw(step.clone()),
        });
        Ok(())
    }

    /// Draws from the instruction `next` on, up to a user's step or the end.
    pub fn draw(&self, next: &mut usize, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        while let Some(instruction) = self.instructions.get(*next) {
            match *instruction {
                Instruction::Call(_) => break,
                Instruction::Draw(ref step) => step.draw(draft, rng)?,
                Instruction::Chance { probability, .. } if rng.chance(probability) => {}
                Instruction::Chance { otherwise, .. } => {
                    *next = otherwise;
                    continue;
                }
            }
            *next += 1;
        }
        Ok(())
    }

    /// The user's step at which drawing has stopped, unless it has reached the end.
    pub fn custom_at(&self, next: usize) -> Option<&Custom> {
        match self.instructions.get(next) {
            Some(Instruction::Call(custom)) => Some(custom),
            _ => None,
        }
    }
}
