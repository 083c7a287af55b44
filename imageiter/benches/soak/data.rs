//! The files, the server and the recipes that the soak draws from.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use imageiter::dataloader::Job;
use imageiter::recordio::{Header, Label, Overwrite, Writer};
use imageiter::{BoxError, Encoding, Image, Images, Progress, Rng, Size, Spec};
use serde_json::{Value, json};

use crate::server::{Answer, Server};

pub const RECORDS: usize = 203;
const CLASSES: usize = 10;
const TARS: usize = 3;

/// The same samples as a `.rec` and as tar shards, in a folder and on a server that often fails.
pub struct Data {
    folder: PathBuf,
    server: Arc<Server>,
}

/// What a loader loads, and how.
#[derive(Clone)]
pub struct Work {
    /// As JSON.
    pub spec: String,
    /// The same, from the folder and with no store of checkpoints.
    pub local_spec: String,
}

impl Data {
    pub fn write(folder: &Path) -> Result<Self, BoxError> {
        let (rec, mut rng) = (folder.join("soak.rec"), Rng::new(0));
        let tar = |number| File::create(folder.join(format!("soak-{number}.tar"))).map(tar::Builder::new);
        let (mut writer, mut tars) = (Writer::create(&rec)?, (0..TARS).map(tar).collect::<Result<Vec<_>, _>>()?);
        for id in 0..RECORDS {
            let (image, class) = (image(id, &mut rng)?, id % CLASSES);
            writer.write(id as u64, &Header::new(id as u64, Label::Scalar(class as f32)).pack(&image))?;
            for (field, content) in [("cls", class.to_string().as_bytes()), ("jpg", &image)] {
                let mut header = tar::Header::new_ustar();
                header.set_size(content.len() as u64);
                tars[id * TARS / RECORDS].append_data(&mut header, format!("{id}.{field}"), content)?;
            }
        }
        writer.finish()?;
        tars.iter_mut().try_for_each(tar::Builder::finish)?;
        imagepack::write_seek_file(&rec, Overwrite::No, Progress::NONE)?;

        let server = Server::start(folder);
        server.behave(|request| match Rng::new(request).below(100) {
            0 => Answer::Status(503),
            1 => Answer::HalfOfBody,
            milliseconds @ 2..10 => Answer::Late(Duration::from_millis(milliseconds as u64)),
            _ => Answer::Right,
        });
        Ok(Self { folder: folder.to_owned(), server })
    }

    pub fn draw(&self, rng: &mut Rng) -> Work {
        let name = if rng.chance(0.5) { "soak.rec".to_owned() } else { format!("soak-{{0..{}}}.tar", TARS - 1) };
        let mut spec = recipe(rng.below(3));
        spec["source"] = json!(self.folder.join(&name));
        spec["checkpoint_cache"] = json!(0);
        let local_spec = spec.to_string();
        spec["checkpoint_cache"] = Value::Null;
        spec["checkpoint_folder"] = json!(self.folder.join("store"));
        if rng.chance(0.3) {
            spec["source"] = self.server.url(&name).into();
        }
        Work { spec: spec.to_string(), local_spec }
    }

    /// Deletes, cuts or overwrites each file of the store of checkpoints.
    pub fn damage_store(&self, rng: &mut Rng) {
        for entry in fs::read_dir(self.folder.join("store")).into_iter().flatten().flatten() {
            let place = rng.below(entry.metadata().map_or(0, |metadata| metadata.len()) as usize + 1) as u64;
            let file = File::options().write(true).open(entry.path());
            // A loader may remove a file meanwhile.
            let _ = match rng.below(3) {
                0 => fs::remove_file(entry.path()),
                1 => file.and_then(|file| file.set_len(place)),
                _ => file.and_then(|mut file| file.seek(SeekFrom::Start(place)).and(file.write_all(&[0xA5; 900]))),
            };
        }
    }

    /// A message as it is for the folder.
    pub fn as_local(&self, message: &str) -> String {
        message.replace(&self.server.url(""), &format!("{}/", self.folder.display()))
    }

    /// Those since the last call.
    pub fn requests(&self) -> u64 {
        self.server.take_counts().0
    }
}

/// JPEGs and PNGs of many sizes. Every seventeenth is cut, and every twenty-third is no image.
fn image(id: usize, rng: &mut Rng) -> Result<Vec<u8>, BoxError> {
    let size = Size::new(8 + rng.below(150), 8 + rng.below(150));
    let pixels = (0..3 * size.width * size.height).map(|place| (place / 7 + rng.below(40)) as u8).collect();
    let encoding = if id.is_multiple_of(5) { Encoding::Png(1) } else { Encoding::Jpeg(85) };
    let file = Image::new(size, 3, pixels)?.encode(encoding)?;
    Ok(match (id % 17, id % 23) {
        (3, _) => file[..file.len() / 2].to_vec(),
        (_, 4) => b"no image".to_vec(),
        _ => file,
    })
}

/// 0 is one plain view, 1 is three views with an extra, and 2 is mixing.
pub fn recipe(number: usize) -> Value {
    let steps = |side: usize, last: Value| {
        let (size, filter) = (json!({"width": side, "height": side}), json!({"kernel": "bilinear", "antialias": true}));
        json!([{"random_resized_crop": {"size": size, "area": [0.1, 1], "ratio": [0.5, 2], "filter": filter}}, last])
    };
    let plain = steps(48, json!({"flip_horizontal": {"probability": 0.5}}));
    match number {
        0 => json!({"transforms": plain}),
        1 => {
            let views =
                [plain, steps(24, json!({"trivial_augment_wide": {}})), steps(8, json!({"low_resolution": {}}))];
            json!({"views": views, "extras": ["key"], "reduce": true})
        }
        _ => json!({"transforms": plain, "mix": {"mixup": 0.8, "cutmix": 1, "classes": CLASSES}}),
    }
}

pub fn job(spec: &str) -> imageiter::Result<Job<Images>> {
    Spec::from_json(spec)?.builder()?.job()
}
