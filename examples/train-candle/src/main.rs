//! Trains a small Candle network on drawn shapes. Stop it at any time, and it goes on from its checkpoint.
//!
//! `cargo run -- FOLDER [STEPS]` keeps the data and the checkpoint in FOLDER, and stops after STEPS more steps.

mod shapes;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use candle_core::{D, DType, Device, Module, Tensor, safetensors};
use candle_nn::{Optimizer, SGD, VarBuilder, VarMap, conv2d, linear, loss};
use imageiter::{Decoder, Filter, ImageLoader, Images, Labels, Normalize, Size, State, Transform};

const EPOCHS: u64 = 8;
const SIZE: Size = Size::square(24);
const STEPS_PER_CHECKPOINT: usize = 20;

fn loader(rec: &Path, resize: Transform, shuffle: bool) -> Result<ImageLoader> {
    let centre = Transform::Normalize(Normalize::rgb([80.0; 3], [80.0; 3]));
    let builder = ImageLoader::open(rec)?.decoder(Decoder::default().channels(1)).transforms([resize, centre]);
    Ok(builder.labels(Labels::Class).batch_size(32).shuffle(shuffle).build()?)
}

fn tensors(batch: &Images) -> Result<(Tensor, Tensor)> {
    let data = batch.data::<f32>()?;
    let images = Tensor::from_iter(data.iter().copied(), &Device::Cpu)?.reshape(data.shape())?;
    Ok((images, Tensor::from_iter(batch.class_labels()?.iter().map(|&class| class as u32), &Device::Cpu)?))
}

fn network(weights: &VarMap) -> Result<impl Module + use<>> {
    let names = VarBuilder::from_varmap(weights, DType::F32, &Device::Cpu);
    let first = conv2d(1, 8, 5, Default::default(), names.pp("first"))?;
    let second = conv2d(8, 16, 3, Default::default(), names.pp("second"))?;
    let last = linear(16 * 4 * 4, shapes::SHAPES.len(), names.pp("last"))?;
    Ok(candle_nn::func(move |images| {
        let features = images.apply(&first)?.relu()?.avg_pool2d(2)?.apply(&second)?.relu()?.avg_pool2d(2)?;
        features.flatten_from(1)?.apply(&last)
    }))
}

/// One file holds the weights and the loader's place, so the two never disagree.
fn save(checkpoint: &Path, weights: &VarMap, state: &State) -> Result<()> {
    let variables = weights.data().lock().expect("no other thread has it");
    let mut tensors: HashMap<_, _> = variables.iter().map(|(name, value)| (&**name, Tensor::clone(value))).collect();
    tensors.insert("loader", Tensor::new(serde_json::to_vec(state)?, &Device::Cpu)?);
    let unfinished = checkpoint.with_extension("part");
    safetensors::save(&tensors, &unfinished)?;
    Ok(fs::rename(unfinished, checkpoint)?)
}

fn restore(checkpoint: &Path, weights: &mut VarMap) -> Result<State> {
    weights.load(checkpoint)?;
    Ok(serde_json::from_slice(&safetensors::load(checkpoint, &Device::Cpu)?["loader"].to_vec1()?)?)
}

fn accuracy(network: &impl Module, held_out: &mut ImageLoader) -> Result<f32> {
    let (mut right, mut total) = (0.0, 0);
    for batch in held_out {
        let (images, classes) = tensors(&*batch?)?;
        let hits = network.forward(&images)?.argmax(D::Minus1)?.eq(&classes)?;
        (right, total) = (right + hits.to_dtype(DType::F32)?.sum_all()?.to_scalar::<f32>()?, total + hits.elem_count());
    }
    Ok(100.0 * right / total as f32)
}

fn main() -> Result<()> {
    let folder = PathBuf::from(env::args().nth(1).context("give a folder for the data and the checkpoint")?);
    let last_step = env::args().nth(2).map(|steps| steps.parse::<usize>()).transpose()?;
    let [train, held_out, checkpoint] = ["train.rec", "val.rec", "model.safetensors"].map(|name| folder.join(name));
    fs::create_dir_all(&folder)?;
    for (rec, count, seed) in [(&train, 3200, 1), (&held_out, 1000, 2)].into_iter().filter(|(rec, ..)| !rec.exists()) {
        shapes::write(rec, count, seed)?;
    }

    let filter = Filter::default();
    let crop = Transform::RandomResizedCrop { size: SIZE, area: (0.8, 1.0), ratio: (0.9, 1.1), filter };
    let mut train = loader(&train, crop, true)?;
    let mut held_out = loader(&held_out, Transform::Resize { size: SIZE, filter }, false)?;
    let mut weights = VarMap::new();
    let network = network(&weights)?;
    if checkpoint.exists() {
        let state = restore(&checkpoint, &mut weights)?;
        train.load_state(&state)?;
        println!("resuming in epoch {}, after {} samples", state.epoch, state.cursor);
    }

    let (mut optimizer, mut step) = (SGD::new(weights.all_vars(), 0.05)?, 0);
    for epoch in train.epoch()..EPOCHS {
        for batch in &mut train {
            let batch = batch?;
            let (images, classes) = tensors(&batch)?;
            optimizer.backward_step(&loss::cross_entropy(&network.forward(&images)?, &classes)?)?;
            step += 1;
            if step % STEPS_PER_CHECKPOINT == 0 || Some(step) == last_step {
                save(&checkpoint, &weights, &batch.state())?;
            }
            if Some(step) == last_step {
                return Ok(());
            }
        }
        println!("epoch {epoch}: {:.1}% of the held-out pictures", accuracy(&network, &mut held_out)?);
    }
    save(&checkpoint, &weights, &train.state())
}
