//! Loops over the training batches of a `.rec` file: `cargo run --release --example batches -- train.rec`.
//! With no argument it reads ten drawn pictures.

use imageiter::{ImageLoader, Labels, Preset};

fn main() -> imageiter::Result<()> {
    let drawn = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/im2rec/main.rec");
    let path = std::env::args_os().nth(1).unwrap_or(drawn.into());

    let mut loader =
        ImageLoader::open(path)?.preset(Preset::Train).labels(Labels::Class).batch_size(4).seed(7).build()?;
    for batch in &mut loader {
        let batch = batch?;
        let (data, labels) = (batch.data::<f32>()?, batch.class_labels()?);
        println!("{:?}, {} real rows, ids {}, labels {}", data.shape(), batch.real_rows(), batch.ids(), labels);
    }
    Ok(())
}
