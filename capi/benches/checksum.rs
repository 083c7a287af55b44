//! What examples/cpp/checksum.cpp does, in Rust: `checksum EPOCHS SPEC`, or `checksum EPOCHS NAME=VALUE...` with MXNet's.

use imageiter::mxnet::Params;
use imageiter::{BoxError, Spec};

fn main() -> Result<(), BoxError> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [epochs, options @ ..] = &arguments[..] else { return Ok(()) };
    let builder = match options {
        [json] if json.starts_with('{') => Spec::from_json(json)?.builder()?,
        pairs => Params::parse(pairs.iter().filter_map(|pair| pair.split_once('=')))?.image_record_iter()?,
    };
    let (mut loader, mut checksum, mut images) = (builder.build()?, 0_u32, 0);
    for _ in 0..epochs.parse()? {
        for batch in &mut loader {
            let batch = batch?;
            for tensor in &batch.fields().tensors()[..2] {
                for row in tensor.bytes().chunks(tensor.bytes().len() / batch.samples().len()) {
                    let words = row.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
                    checksum = checksum.wrapping_mul(31).wrapping_add(words.fold(0, u32::wrapping_add));
                }
            }
            images += batch.real_rows();
        }
    }
    println!("{images} images, checksum {checksum:08x}");
    Ok(())
}
