//! Stores a value, and finds it through another handle.

use disk_cache::{DiskCache, Folder};

fn main() -> std::io::Result<()> {
    let place = tempfile::tempdir()?;
    let key = 0x9E37_79B9_7F4A_7C15;
    for _ in 0..2 {
        let mut value = Vec::new();
        match DiskCache::open(Folder::at(place.path()), None).get(key, &mut value) {
            Ok(()) => println!("found {}", String::from_utf8_lossy(&value)),
            Err(vacancy) => println!("computed, and stored: {:?}", vacancy.fill(b"the answer")),
        }
    }
    println!("{:?}", Folder::at(place.path()).usage()?);
    Ok(())
}
