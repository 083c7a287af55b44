//! Tests against a real S3 server: SeaweedFS, on loopback.

use std::fs;
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::python::Environment;
use crate::shell::{Run, cache_dir, command, find_program, target_dir};

const ADDRESS: &str = "127.0.0.1:19336";
const KEYS: [(&str, &str); 3] =
    [("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "testsecret"), ("AWS_EC2_METADATA_DISABLED", "true")];

/// Without both `-ip` flags it would listen on the outward address.
const SERVER: &str = "server -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.port=19333 \
    -volume.port=19334 -filer.port=19335 -s3 -s3.port=19336 -s3.port.iceberg=0 -master.volumeSizeLimitMB=256 -volume.max=0";

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn test() -> Result<()> {
    let installed = cache_dir()?.join("seaweedfs");
    if !installed.join("bin/weed").exists() {
        ensure!(find_program("micromamba").is_some(), "micromamba is missing, which installs SeaweedFS");
        command("micromamba", "create -qy --override-channels -c conda-forge seaweedfs -p").arg(&installed).run()?;
    }
    let tools = Environment::with_tools()?;
    tools.install(&tools.wheel("dev")?)?;

    ensure!(TcpStream::connect(ADDRESS).is_err(), "another program listens on {ADDRESS}");
    let data = target_dir().join("s3");
    let _ = fs::remove_dir_all(&data);
    fs::create_dir_all(&data)?;
    let mut weed = command(installed.join("bin/weed"), SERVER);
    let log = data.join("log");
    weed.arg(format!("-dir={}", data.display())).env_clear().envs(KEYS).current_dir(&data);
    let _server =
        Running(weed.stdout(Stdio::null()).stderr(fs::File::create(&log)?).spawn().context("cannot start SeaweedFS")?);
    let start = Instant::now();
    while TcpStream::connect(ADDRESS).is_err() {
        ensure!(start.elapsed().as_secs() < 120, "SeaweedFS does not listen; see {}", log.display());
        std::thread::sleep(Duration::from_millis(200));
    }
    tools.module("pytest -q python/tests/with_s3").envs(KEYS).env("AWS_ENDPOINT_URL", format!("http://{ADDRESS}")).run()
}
