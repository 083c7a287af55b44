//! Who is measured on what, and how each one is run.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;

use super::chart;
use super::server::{Answer, Server};
use crate::python::Environment;
use crate::records::write_record;
use crate::shell::{Run, cargo, command, root, target_dir};

const STORE_VARIABLE: &str = "RECFEED_CHECKPOINTS";

/// Where the files and the peers are.
pub struct Bed {
    pub data: PathBuf,
    pub peers: PathBuf,
}

impl Bed {
    pub fn recfeed(&self, words: &str) -> Command {
        let mut recfeed = command(target_dir().join("release/recfeed"), words);
        recfeed.current_dir(&self.data).env(STORE_VARIABLE, self.store());
        recfeed
    }

    fn store(&self) -> PathBuf {
        self.data.join("checkpoints")
    }

    /// Packs images, and leaves them as loose files too. Each gets bytes of its own after its end, since the store of
    /// checkpoints would otherwise know a repeated photo within the first epoch.
    pub fn pack_distinct(&self, images: &str, rec: &str, flags: &str) -> Result<()> {
        let folder = rec.replace(".rec", "-files");
        let _ = fs::remove_dir_all(self.data.join(&folder));
        self.recfeed(&format!("pack --force --no-seek {images} {rec} {flags}")).read()?;
        self.recfeed(&format!("extract {rec} {folder}")).read()?;
        for (number, entry) in fs::read_dir(self.data.join(&folder))?.enumerate() {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "jpg") {
                fs::File::options().append(true).open(path)?.write_all(&number.to_le_bytes())?;
            }
        }
        self.recfeed(&format!("pack --force {folder}/images.lst {rec}")).read().map(drop)
    }

    fn make_files(&self, kind: &str) -> Result<()> {
        Environment::with_tools()?.python("xtask/peers/other_files.py").arg(kind).arg(&self.data).run()
    }

    /// Makes the files that do not come from photos.
    pub fn prepare(&self, workload: &Workload) -> Result<()> {
        let rec = self.data.join(workload.file);
        let (keys, stride) = match workload.file {
            "long.rec" => {
                let once = fs::read_to_string(self.data.join("photos.lst"))?;
                let lines = once.lines().cycle().take(10 * once.lines().count()).enumerate();
                let renumbered = lines.filter_map(|(id, line)| Some(format!("{id}\t{}\n", line.split_once('\t')?.1)));
                fs::write(self.data.join("long.lst"), renumbered.collect::<String>())?;
                return self.recfeed("pack --force long.lst long.rec").read().map(drop);
            }
            "camera.rec" | "progressive.rec" | "webp.rec" | "png.rec" => {
                self.make_files(workload.name)?;
                return self.pack_distinct(workload.name, workload.file, "");
            }
            "captioned" => return self.make_files(workload.file),
            "small.rec" => (200_000_u64, 108),
            "5m.rec" => (5_000_000, 16),
            _ => return Ok(()),
        };
        let mut records = Vec::new();
        for key in 0..keys {
            // A record has 8 bytes before its content.
            write_record(&mut records, format!("{key:0len$}", len = stride as usize - 8).as_bytes())?;
        }
        fs::write(&rec, records)?;
        Ok(fs::write(
            rec.with_extension("idx"),
            (0..keys).map(|key| format!("{key}\t{}\n", key * stride)).collect::<String>(),
        )?)
    }

    /// Our own wheel goes into an environment beside the files, and into those of PyTorch and Ray.
    pub fn install_wheel(&self) -> Result<()> {
        let wheel = Environment::with_tools()?.wheel("release")?;
        for environment in ["torch", "ray"].into_iter().filter(|name| self.python(name).exists()) {
            Environment::venv(self.peers.join(environment))?.install(&wheel)?;
        }
        Environment::venv(self.data.join(WHEEL))?.install(&wheel)
    }

    /// Runs training programs with PyTorch's loader and with ours, if PyTorch is installed.
    pub fn compare_programs(&self, rounds: u8) -> Result<()> {
        if !self.python("torch").exists() {
            return Ok(());
        }
        let work = self.data.join("programs");
        let _ = fs::remove_dir_all(&work);
        let mut python = command(self.python("torch"), "-B");
        python.arg(root().join("xtask/peers/drop_in.py")).arg(self.data.join("original-files")).arg(work);
        let table = python.arg(rounds.to_string()).read()?;
        println!("{table}");
        Ok(fs::write(self.data.join("programs.svg"), chart::svg(&[chart::of_programs(&table)]))?)
    }

    fn python(&self, environment: &str) -> PathBuf {
        if environment == WHEEL { &self.data } else { &self.peers }.join(environment).join("bin/python")
    }
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub unit: &'static str,
    file: &'static str,
    contenders: &'static [Contender],
}

#[derive(Clone, Copy)]
pub enum Contender {
    /// A name, the flags of `recfeed bench`, and the part of its report.
    Loader(&'static str, &'static str, &'static str),
    /// The same, with no instructions past AVX2.
    Avx2(&'static str, &'static str, &'static str),
    /// A name, the arguments of `cargo bench`, and those of the benchmark.
    Cargo(&'static str, &'static str, &'static str),
    /// A name, the flags of `recfeed bench`, and the milliseconds that a server adds to each request, if there is one.
    Served(&'static str, &'static str, Option<u64>),
    /// A new process on loose files that another has seen.
    Loose,
    /// `recfeed pack`.
    Pack,
    /// A name, the environment, and the script with any arguments of its own.
    Python(&'static str, &'static str, &'static str),
}

#[derive(Clone, Copy)]
pub struct Rate {
    pub per_second: f64,
    /// Measured for the image loaders, where it is the figure to compare.
    pub per_cpu_second: Option<f64>,
}

impl Rate {
    pub fn headline(&self, workload: &Workload) -> f64 {
        self.per_cpu_second.filter(|_| workload.is_image_loader()).unwrap_or(self.per_second)
    }
}

pub const FIRST_EPOCH: &str = "recfeed, first epoch";
const WHEEL: &str = "wheel";
const IN_PYTHON: Contender = Contender::Python("recfeed in Python", WHEEL, "peer_recfeed.py");
const MXNET: Contender = Contender::Python("MXNet", "mx", "peer_mxnet.py");
const TORCH: Contender = Contender::Python("PyTorch", "torch", "peer_torch.py");
const TURBOLOADER: Contender = Contender::Python("turboloader", "turboloader", "peer_turboloader.py");

const IMAGE_LOADERS: &[Contender] = &[
    Contender::Loader("recfeed, with .seek", "--epochs 7", "later_epochs"),
    Contender::Avx2("recfeed on AVX2, with .seek", "--epochs 7", "later_epochs"),
    Contender::Python("recfeed in Python, with .seek", WHEEL, "peer_recfeed.py"),
    Contender::Loader("recfeed, later epochs", "--epochs 7 --no-seek", "later_epochs"),
    // The photos make so short an epoch that touching the batches' memory for the first time would weigh on it.
    Contender::Loader("recfeed, no checkpoints kept", "--epochs 4 --no-seek --checkpoint-cache-mb 0", "later_epochs"),
    Contender::Loader(FIRST_EPOCH, "--epochs 1 --no-seek", "first_epoch"),
    Contender::Avx2("recfeed on AVX2, first epoch", "--epochs 1 --no-seek", "first_epoch"),
    MXNET,
    TORCH,
    Contender::Python("DALI", "dali", "peer_dali.py"),
    Contender::Python("tf.data", "tf", "peer_tf.py"),
    Contender::Python("mlx-data", "mlx", "peer_mlx.py"),
    TURBOLOADER,
];

const OTHER_FORMATS: &[Contender] = &[
    Contender::Loader("recfeed", "--epochs 3", "later_epochs"),
    Contender::Python("PyTorch with Pillow", "torch", "peer_decoders.py pillow"),
    Contender::Python("PyTorch with torchvision", "torch", "peer_decoders.py torchvision"),
    Contender::Python("PyTorch with OpenCV", "torch", "peer_decoders.py opencv"),
];

const SHAPES: &[Contender] = &[
    Contender::Python("recfeed", "torch", "shapes.py recfeed"),
    Contender::Python("PyTorch with Pillow", "torch", "shapes.py pillow"),
];

const RECIPES: &[Contender] = &[
    Contender::Loader("recfeed, with .seek", "--epochs 4", "later_epochs"),
    Contender::Avx2("recfeed on AVX2, with .seek", "--epochs 4", "later_epochs"),
    Contender::Python("recfeed in Python, with .seek", WHEEL, "peer_recfeed.py"),
    Contender::Loader(FIRST_EPOCH, "--epochs 1 --no-seek", "first_epoch"),
    Contender::Avx2("recfeed on AVX2, first epoch", "--epochs 1 --no-seek", "first_epoch"),
    Contender::Python("PyTorch", "torch", "recipes_torch.py"),
    Contender::Python("DALI", "dali", "recipes_dali.py"),
    Contender::Python("Albumentations", "albumentations", "recipes_albumentations.py"),
];

const ADAFACE: &[Contender] = &[
    Contender::Loader("recfeed, with .seek", "--epochs 30", "later_epochs"),
    Contender::Avx2("recfeed on AVX2, with .seek", "--epochs 30", "later_epochs"),
    Contender::Python("recfeed in Python, with .seek", WHEEL, "peer_recfeed.py"),
    Contender::Loader("recfeed, no checkpoints kept", "--epochs 30 --no-seek --checkpoint-cache-mb 0", "later_epochs"),
    Contender::Python("PyTorch with OpenCV", "torch", "adaface_torch.py"),
];

const STORE: &[Contender] = &[
    Contender::Loader("recfeed, first epoch with .seek", "--epochs 1", "first_epoch"),
    Contender::Loose,
    Contender::Loader(
        "recfeed, first epoch with no store",
        "--epochs 1 --no-seek --checkpoint-cache-mb 0",
        "first_epoch",
    ),
    Contender::Loader(FIRST_EPOCH, "--epochs 1 --no-seek", "first_epoch"),
];

const SOURCES: &[Contender] = &[
    Contender::Python("recfeed, .rec", "torch", "sources.py rec"),
    Contender::Python("recfeed, tar shards", "torch", "sources.py tar"),
    Contender::Python("recfeed, tar shards with captions", "torch", "sources.py captions"),
    Contender::Python("recfeed, Hugging Face data set", "torch", "sources.py table"),
    Contender::Python("recfeed, list", "torch", "sources.py list"),
    Contender::Python("webdataset under PyTorch", "torch", "sources.py webdataset"),
    Contender::Python("datasets under PyTorch", "torch", "sources.py datasets"),
];

const RAY: &[Contender] = &[
    Contender::Python("recfeed.ray", "ray", "in_ray.py ray"),
    Contender::Python("A plain loader", "ray", "in_ray.py plain"),
];

const REMOTE: &[Contender] = &[
    Contender::Served("recfeed, local", "", None),
    Contender::Served("recfeed, 50 ms away", "", Some(50)),
    Contender::Served("recfeed, 50 ms away, blocks", "--shuffle blocks", Some(50)),
];

const IPC: &str = "--package recfeed-dataloader --features process --bench ipc";
const HAND_OVER: &[Contender] =
    &[Contender::Cargo("recfeed", IPC, ""), IN_PYTHON, TORCH, Contender::Cargo("bare copy", IPC, "bare")];
const READERS: &[Contender] =
    &[Contender::Cargo("recfeed", "--package recfeed-recordio --bench read", ""), IN_PYTHON, MXNET];

pub const WORKLOADS: [Workload; 24] = [
    Workload { name: "train", unit: "images", file: "original.rec", contenders: IMAGE_LOADERS },
    Workload { name: "train-480", unit: "images", file: "480.rec", contenders: IMAGE_LOADERS },
    Workload { name: "val", unit: "images", file: "original.rec", contenders: IMAGE_LOADERS },
    Workload { name: "camera", unit: "images", file: "camera.rec", contenders: IMAGE_LOADERS },
    Workload { name: "progressive", unit: "images", file: "progressive.rec", contenders: IMAGE_LOADERS },
    Workload { name: "webp", unit: "images", file: "webp.rec", contenders: OTHER_FORMATS },
    Workload { name: "png", unit: "images", file: "png.rec", contenders: OTHER_FORMATS },
    Workload { name: "shapes", unit: "images", file: "captioned", contenders: SHAPES },
    // turboloader, the last, cannot flip without cropping.
    Workload { name: "faces", unit: "images", file: "112.rec", contenders: IMAGE_LOADERS.split_last().unwrap().1 },
    // Albumentations, the last, has no such policies.
    Workload { name: "trivial", unit: "images", file: "original.rec", contenders: RECIPES.split_last().unwrap().1 },
    Workload { name: "deit", unit: "images", file: "original.rec", contenders: RECIPES.split_last().unwrap().1 },
    Workload { name: "dino", unit: "images", file: "original.rec", contenders: RECIPES },
    Workload { name: "adaface", unit: "images", file: "112.rec", contenders: ADAFACE },
    Workload { name: "store", unit: "images", file: "original.rec", contenders: STORE },
    Workload { name: "sources", unit: "images", file: "original.rec", contenders: SOURCES },
    // Without the peers, which are the last two.
    Workload {
        name: "sources-10x",
        unit: "images",
        file: "long.rec",
        contenders: SOURCES.split_at(SOURCES.len() - 2).0,
    },
    Workload { name: "ray", unit: "images", file: "long.rec", contenders: RAY },
    Workload { name: "remote", unit: "images", file: "long.rec", contenders: REMOTE },
    Workload { name: "ipc", unit: "MB", file: "", contenders: HAND_OVER },
    Workload { name: "ipc-tiny", unit: "batches", file: "", contenders: HAND_OVER.split_last().unwrap().1 },
    Workload { name: "scan", unit: "records", file: "small.rec", contenders: READERS },
    Workload { name: "seek", unit: "records", file: "small.rec", contenders: READERS },
    Workload { name: "open-idx", unit: "keys", file: "5m.rec", contenders: READERS },
    Workload { name: "pack", unit: "images", file: "packed.rec", contenders: &[Contender::Pack, MXNET] },
];

impl Workload {
    pub fn is_image_loader(&self) -> bool {
        self.unit == "images" && !matches!(self.contenders[0], Contender::Pack)
    }

    /// Those that are installed. Without AVX-512, a cap at AVX2 would only repeat a row.
    pub fn contenders(&self, bed: &Bed) -> Vec<Contender> {
        let has_avx512 = fs::read_to_string("/proc/cpuinfo").is_ok_and(|about| about.contains("avx512"));
        let is_installed = |one: &Contender| match one {
            Contender::Python(_, environment, _) => bed.python(environment).exists(),
            Contender::Avx2(..) => has_avx512,
            _ => true,
        };
        self.contenders.iter().copied().filter(is_installed).collect()
    }
}

impl Contender {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Loader(name, ..)
            | Self::Avx2(name, ..)
            | Self::Cargo(name, ..)
            | Self::Served(name, ..)
            | Self::Python(name, ..) => name,
            Self::Loose => "recfeed, loose files that another process has seen",
            Self::Pack => "recfeed",
        }
    }

    pub fn is_peer(&self) -> bool {
        matches!(self, Self::Python(..)) && !self.name().starts_with("recfeed")
    }

    pub fn measure(&self, workload: &Workload, bed: &Bed) -> Result<Rate> {
        let last_line = |command: &mut Command| -> Result<Value> {
            Ok(serde_json::from_str(command.read()?.lines().last().unwrap_or(""))?)
        };
        let _ = fs::remove_dir_all(bed.store());
        let report = match *self {
            Self::Loose => {
                let bench = "bench original-files --json --preset train --threads 2 --epochs 1 --warm";
                bed.recfeed(bench).read()?;
                last_line(&mut bed.recfeed(bench))?["first_epoch"].take()
            }
            Self::Loader(_, flags, part) | Self::Avx2(_, flags, part) => {
                let preset = match workload.name {
                    "camera" => "train --reduce",
                    "train-480" | "progressive" | "webp" | "png" | "store" => "train",
                    name => name,
                };
                let mut bench =
                    bed.recfeed(&format!("bench {} --json --preset {preset} --threads 2 {flags}", workload.file));
                if let Self::Avx2(..) = self {
                    bench.env("RECFEED_ISA", "avx2");
                }
                last_line(&mut bench)?[part].take()
            }
            Self::Cargo(_, target, flags) => {
                let mut bench = cargo(&format!("bench --quiet --locked {target} -- {} {flags}", workload.name));
                last_line(bench.arg(bed.data.join(workload.file)))?
            }
            Self::Served(_, flags, delay) => {
                let server = Server::start(&bed.data);
                server.behave(move |_| Answer::Late(Duration::from_millis(delay.unwrap_or(0))));
                let source = if delay.is_some() { server.url(workload.file) } else { workload.file.to_owned() };
                let mut report =
                    last_line(&mut bed.recfeed(&format!("bench {source} --json --threads 1 --epochs 2 {flags}")))?;
                let (requests, bytes) = server.take_counts();
                let size = fs::metadata(bed.data.join(workload.file))?.len();
                eprintln!("  a peak of {:.0} MB", report["peak_memory_mb"].as_f64().unwrap_or(0.0));
                if requests > 0 {
                    let images = 2.0 * report["records"].as_f64().unwrap_or(0.0) / requests as f64;
                    eprintln!(
                        "  {images:.1} images a request, {:.3} times the file an epoch",
                        bytes as f64 / 2.0 / size as f64
                    );
                }
                report["later_epochs"].take()
            }
            Self::Pack => {
                let start = Instant::now();
                let packed =
                    last_line(&mut bed.recfeed("pack photos.lst packed.rec --resize 256 --threads 2 --force --json"))?;
                let images = packed["files"][0]["records"].as_f64();
                serde_json::json!({"per_second": images.map(|images| images / start.elapsed().as_secs_f64())})
            }
            Self::Python(_, environment, script) => {
                let (script, own) = script.split_once(' ').unwrap_or((script, ""));
                let mut python = command(bed.python(environment), "-B");
                python.env(STORE_VARIABLE, bed.store());
                python.arg(root().join("xtask/peers").join(script)).arg(workload.name);
                last_line(python.arg(bed.data.join(workload.file)).args(own.split_whitespace()))?
            }
        };
        let per_second = report["per_second"].as_f64().with_context(|| format!("{} reported no speed", self.name()))?;
        Ok(Rate { per_second, per_cpu_second: report["per_cpu_second"].as_f64() })
    }
}
