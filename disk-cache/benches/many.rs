//! `cargo bench -p recfeed-disk-cache -- [ENTRIES]` fills a cache with values as small as a face's, and then opens it.

use std::time::Instant;

use disk_cache::{DiskCache, Folder};

/// Known on Linux only.
fn private_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap_or("unknown").trim().to_owned()
}

fn main() -> std::io::Result<()> {
    let entries = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(10_000_000_u32);
    let place = tempfile::tempdir()?;
    let folder = Folder::at(place.path());
    let mut value = Vec::new();
    for pass in ["storing", "finding"] {
        let start = Instant::now();
        let cache = DiskCache::open(folder.clone(), Some(8_000_000_000));
        let opening = start.elapsed();
        let mut keys = fastrand::Rng::with_seed(0);
        let mut missing = 0;
        for _ in 0..entries {
            if let Err(vacancy) = cache.get(keys.u64(..), &mut value) {
                missing += 1;
                let _ = vacancy.fill(&[7; 142]);
            }
        }
        let each = start.elapsed() / entries.max(1);
        println!(
            "{pass}: opened in {opening:?}, {each:?} each, {missing} missing, private memory {}",
            private_memory()
        );
    }
    println!("{:?}", folder.usage()?);
    Ok(())
}
