//! Prints the first bytes of each file that the arguments stand for: `ranges 'shard-{00..07}.tar'`.

use std::path::PathBuf;

use storage::{Ahead, Storage};

fn main() -> std::io::Result<()> {
    let storage = Storage::default();
    let given = std::env::args_os().nth(1).map_or(concat!(env!("CARGO_MANIFEST_DIR"), "/src").into(), PathBuf::from);
    let objects = storage::for_each_path(&storage.expand(&given, &["tar", "rs"])?, |path| storage.open(path))?;

    let mut ahead = Ahead::default();
    objects.iter().for_each(|object| ahead.add(object, 0..16));
    ahead.start();
    for object in &objects {
        let mut start = vec![0; object.size().min(16) as usize];
        object.read_exact_at(&mut start, 0)?;
        println!("{}: {}", object.name().display(), start.escape_ascii());
    }
    Ok(())
}
