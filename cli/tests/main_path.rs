//! `demo`, `pack` and `bench`, as a user runs them.
#![allow(missing_docs)]

mod common;

use std::fs;
use std::process::{Command, Stdio};

use common::{Shell, testdata};
use imageiter::{Decoder, ImageLoader, Preset, Size};
use recordio::{Header, Reader};

#[test]
fn the_demo_prints_a_speed_and_writes_a_picture() {
    let shell = Shell::new();
    assert!(shell.ok("demo").contains("images per second"));
    let sheet = Decoder::default().decode(&shell.read("recfeed-demo/batch.png")).unwrap();
    assert_eq!(sheet.size(), Size::square(6 * 228 + 4));
    assert_eq!(shell.text("recfeed-demo/shapes.classes"), "circle\ncross\nsquare\ntriangle\n");
}

#[test]
fn pack_keeps_the_bytes_and_writes_index_list_and_classes() {
    let shell = Shell::new();
    assert!(shell.ok("pack @images a.rec").contains("a.rec: 10 records"));
    assert_eq!(shell.text("a.classes"), "circles\nsquares\n");
    let (reader, list) =
        (Reader::open(shell.path("a.rec")).unwrap(), recordio::read_list(shell.path("a.lst")).unwrap());
    assert_eq!(list.len(), 10);
    for entry in list {
        let record = reader.get(entry.id).unwrap();
        let (header, image) = Header::unpack(&record).unwrap();
        assert_eq!(image, fs::read(testdata("images").join(&entry.path)).unwrap());
        assert_eq!((header.id, header.label.values()[0]), (entry.id, f32::from(entry.path.starts_with("squares/"))));
    }
    assert!(shell.fails("pack @images a.rec").contains("already exists; give --force"));
    assert_eq!(shell.json("pack @images/circles bare.rec")["classes"], 0);
    assert!(!shell.path("bare.classes").exists());
}

#[test]
fn pack_leaves_nothing_behind_when_it_fails() {
    let shell = Shell::new();
    shell.copy("images/circles/00.jpg", "in/a/good.jpg");
    shell.write("in/b/cut.jpg", &shell.read("in/a/good.jpg")[..700]);
    assert!(shell.fails("pack in out.rec").contains("cut.jpg: cannot decode"));
    assert!(shell.fails("pack gone out.rec").contains("gone"));
    assert!(shell.fails("pack in out.txt").contains("must end in .rec"));
    shell.copy("images/circles/00.jpg", "in/loose.jpg");
    assert!(shell.fails("pack in out.rec").contains("loose.jpg lies beside the class folders"));
    assert_eq!(shell.list(""), ["in"]);
}

#[test]
fn bench_reports_first_and_later_epochs_with_or_without_an_index() {
    let shell = Shell::new();
    for (line, records) in [
        ("@im2rec/main.rec", 10),
        ("@records/shard_a.rec @records/shard_b.rec --preset val", 10),
        ("@im2rec/detection.rec --preset faces", 4),
    ] {
        let report = shell.json(&format!("bench {line} --epochs 3"));
        assert_eq!(
            (&report["first_epoch"]["images"], &report["later_epochs"]["images"]),
            (&records.into(), &(2 * records).into())
        );
        assert!(report["later_epochs"]["per_cpu_second"].as_f64().unwrap() > 0.0);
    }
    assert!(shell.fails("bench @records/no_records.rec").contains("holds no images"));
}

#[test]
fn bench_fails_with_file_and_record() {
    let shell = Shell::new();
    assert!(shell.fails("bench gone.rec").contains("gone.rec"));
    assert!(
        shell
            .fails("bench @records/labels.rec --preset val")
            .contains("labels.rec, record 0 at offset 0: cannot decode")
    );
    shell.write("cut.rec", &fs::read(testdata("im2rec/main.rec")).unwrap()[..3000]);
    assert!(shell.fails("bench cut.rec").contains("cut.rec, record 1 at offset"));
}

#[test]
fn the_argument_and_the_variable_each_set_the_threads() {
    let shell = Shell::new();
    let run = |flags: &str, variables: &[(&str, &str)]| {
        let output = shell
            .command(&format!("bench @im2rec/main.rec --epochs 1 {flags}"))
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(run("", &[("RECFEED_NUM_THREADS", "5"), ("OMP_NUM_THREADS", "1")]).contains(", 5 threads"));
    assert!(run("--threads 7", &[("RECFEED_NUM_THREADS", "5")]).contains(", 7 threads"));
    assert!(run("", &[("LOCAL_WORLD_SIZE", "100000")]).contains(", 1 threads"));
    assert!(run("", &[("RECFEED_NUM_THREADS", "many")]).contains("RECFEED_NUM_THREADS is \"many\""));
}

/// MXNet's ImageRecordIter crashes at random on this (apache/mxnet issue 17144).
#[test]
fn taking_one_batch_and_leaving_the_process_is_clean() {
    if let Ok(way) = std::env::var("LEAVE_BY") {
        let builder = ImageLoader::open(testdata("records/magic_in_jpeg.rec")).unwrap().preset(Preset::Train);
        let mut loader = builder.batch_size(2).threads(4).prefetch(8).build().unwrap();
        loader.iter().next().unwrap().unwrap();
        if way == "drop" {
            drop(loader);
        }
        std::process::exit(42);
    }
    for way in ["exit", "drop"].into_iter().cycle().take(200) {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child
            .args(["--exact", "taking_one_batch_and_leaving_the_process_is_clean"])
            .env("LEAVE_BY", way)
            .stdout(Stdio::null());
        assert_eq!(child.status().unwrap().code(), Some(42));
    }
}
