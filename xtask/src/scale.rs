//! Shows that memory follows the prefetch window and the index, and not the data.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

use crate::python::Environment;
use crate::records::write_record;
use crate::shell::{Run, cargo, command, root, target_dir};

/// A BMP of one pixel, which is the smallest image that is decoded like any other.
const PIXEL: &[u8] = b"BM\x1e\0\0\0\0\0\0\0\x1a\0\0\0\x0c\0\0\0\x01\0\x01\0\x01\0\x18\0\x10\x20\x30\0";

/// Make a file of 5 GiB and one of 40 million records, and print the peak memory of an epoch over each (Linux)
#[derive(clap::Args)]
pub struct Scale {
    /// Instead, open 1, 10 and 100 million samples from the indexes of tar shards
    #[arg(long)]
    shards: bool,
}

impl Scale {
    pub fn run(self) -> Result<()> {
        cargo("build --release --locked").run()?;
        let folder = target_dir().join("scale");
        fs::create_dir_all(&folder)?;
        if self.shards {
            let tools = Environment::with_tools()?;
            tools.install(&tools.wheel("release")?)?;
            tools.python("xtask/checks/many_shards.py").arg(&folder).run()?;
            return Ok(fs::remove_dir_all(folder)?);
        }
        // Bytes after the picture give it the length of a photo.
        let mut photo = fs::read(root().join("testdata/formats/baseline420.jpg"))?;
        photo.resize(110_000, 0);

        let small = "--batch-size 4096 --mxnet path_imgidx=data.idx shuffle=true data_shape=3,1,1";
        let runs = [(&photo[..], 1000, ""), (&photo, 49_000, ""), (PIXEL, 400_000, small), (PIXEL, 40_000_000, small)];
        for (image, records, flags) in runs {
            let bytes = write_files(&folder, image, records)?;
            println!("\n{:.2} GiB", bytes as f64 / f64::from(1 << 30));
            let bench = format!("bench data.rec --threads 2 --epochs 1 {flags}");
            command(target_dir().join("release/recfeed"), &bench).current_dir(&folder).run()?;
        }
        Ok(fs::remove_dir_all(folder)?)
    }
}

fn write_files(folder: &Path, image: &[u8], records: u64) -> Result<u64> {
    let create = |name: &str| File::create(folder.join(name)).map(BufWriter::new);
    let mut rec = create("data.rec")?;
    let mut idx = create("data.idx")?;
    let mut offset = 0;
    let mut record = [&[0; 24], image].concat();
    for id in 0..records {
        record[8..16].copy_from_slice(&id.to_le_bytes());
        writeln!(idx, "{id}\t{offset}")?;
        offset += write_record(&mut rec, &record)?;
    }
    rec.flush().and_then(|()| idx.flush())?;
    Ok(offset)
}
