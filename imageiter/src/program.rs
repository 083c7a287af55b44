//! The steps of one view, checked and compiled.
//!
//! They fall into stages: geometry and pixel steps, the store, and what follows the store. Nested steps become a flat
//! list with jumps, so that drawing can stop at a user's step, which needs pixels, and go on after it.

use pixels::Size;

use crate::draft::Draft;
use crate::error::{Result, require};
use crate::op::Op;
use crate::transform::{Custom, Normalize, Scaling, Stage, Transform};
use crate::{DType, Rng};

#[derive(Clone, Debug)]
enum Instruction {
    Draw(Transform),
    Call(Custom),
    /// Goes on with this probability, and otherwise jumps.
    Chance {
        probability: f64,
        otherwise: usize,
    },
    Jump(usize),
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
            "`Normalize` and `RandomErasing` work on the numbers of a batch, so they need an `ImageLoader`".to_owned()
        })?;
        Ok(program)
    }

    fn append(&mut self, step: &Transform, always_runs: bool) -> Result<()> {
        match step {
            Transform::Compose(steps) => steps.iter().try_for_each(|step| self.append(step, always_runs)),
            Transform::Sometimes { probability, transform } => {
                self.append_with_chance(*probability, |program| program.append(transform, false))
            }
            Transform::OneOf(choice) => {
                let mut jumps = Vec::new();
                for (step, probability) in choice.steps.iter().zip(choice.chances_in_turn()) {
                    self.append_with_chance(probability, |program| {
                        program.append(step, false)?;
                        jumps.push(program.instructions.len());
                        program.instructions.push(Instruction::Jump(0));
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
        let stage = step.stage();
        require(!self.is_past_store || matches!(stage, Stage::AfterStore | Stage::Any), || {
            format!("only flips and erasing may follow `Normalize` or `RandomErasing`, but `{}` does", step.name())
        })?;
        if let Transform::Normalize(normalize) = step {
            require(always_runs, || {
                "`Normalize` cannot stand inside `Sometimes` or `OneOf`: all images of a batch need one scale"
                    .to_owned()
            })?;
            self.normalize = Some(normalize.clone());
        }
        self.is_past_store |= matches!(stage, Stage::Store | Stage::AfterStore);
        self.instructions.push(match step {
            Transform::Custom(custom) => Instruction::Call(custom.clone()),
            _ => Instruction::Draw(step.clone()),
        });
        Ok(())
    }

    /// How one image's pixels are stored, with the ops that were drawn for it.
    pub fn scaling(&self, ops: &[Op], dtype: DType) -> Scaling {
        let drawn = ops.iter().find_map(|op| match (*op, &self.normalize) {
            (Op::Normalize { contrast, illumination }, Some(normalize)) => {
                Some(normalize.scaling(dtype, contrast, illumination))
            }
            _ => None,
        });
        drawn.unwrap_or(Scaling::plain(dtype))
    }

    /// Draws from the instruction `next` on, up to a user's step or the end.
    pub fn draw(&self, next: &mut usize, draft: &mut Draft, rng: &mut Rng) -> Result<()> {
        while let Some(instruction) = self.instructions.get(*next) {
            match *instruction {
                Instruction::Call(_) => break,
                Instruction::Draw(ref step) => step.draw(draft, rng)?,
                Instruction::Chance { probability, .. } if rng.chance(probability) => {}
                Instruction::Chance { otherwise: target, .. } | Instruction::Jump(target) => {
                    *next = target;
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
