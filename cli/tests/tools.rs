//! `im2rec`, `index`, `info`, `extract`, `preview`, `verify`, `repair`, and the options of `pack`.
#![allow(missing_docs)]

mod common;

use std::fs;
use std::process::Stdio;

use common::{Shell, testdata};
use imageiter::{Decoder, Size};
use recordio::{Header, Reader, Writer};
use serde_json::{Value, json};

fn expected() -> Value {
    serde_json::from_slice(&fs::read(testdata("expected.json")).unwrap()).unwrap()
}

fn headers(shell: &Shell, name: &str) -> Vec<Header> {
    let reader = Reader::open(shell.path(name)).unwrap();
    (0..reader.len()).map(|index| reader.header(index).unwrap()).collect()
}

#[test]
fn im2rec_gives_mxnets_lists_and_records() {
    let shell = Shell::new();
    ["main", "vector", "detection", "resized", "square"]
        .iter()
        .for_each(|name| shell.copy(&format!("im2rec/{name}.lst"), &format!("im2rec/{name}.lst")));
    fs::create_dir(shell.path("lists")).unwrap();
    for case in expected()["commands"].as_array().unwrap() {
        let Some(line) = case["command"].as_str().unwrap().strip_prefix("im2rec.py") else { continue };
        let printed = shell.ok(&format!("im2rec {}", line.replace(" images", " @images")));
        assert!(case["stdout"].as_str().is_none_or(|wanted| wanted == printed), "{line}: {printed}");
    }
    let lists: Vec<_> = shell.list("lists").iter().map(|name| format!("lists/{name}")).collect();
    assert_eq!(lists.len(), 9);
    let copies = ["main", "vector", "detection"]
        .map(|name| [format!("im2rec/{name}.rec"), format!("im2rec/{name}.idx")])
        .concat();
    lists
        .iter()
        .chain(&copies)
        .for_each(|name| assert!(shell.read(name) == fs::read(testdata(name)).unwrap(), "{name}"));

    for name in ["im2rec/resized.rec", "im2rec/square.rec"] {
        let (ours, theirs) = (Reader::open(shell.path(name)).unwrap(), Reader::open(testdata(name)).unwrap());
        for (key, _) in theirs.index().iter() {
            let [ours, theirs] = [&ours, &theirs].map(|reader| {
                let record = reader.get(&key).unwrap();
                let (header, image) = Header::unpack(&record).unwrap();
                (
                    header,
                    Decoder::default().info(image).unwrap(),
                    Decoder::default().decode(image).unwrap().into_pixels(),
                )
            });
            let difference: usize = ours.2.iter().zip(&theirs.2).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
            assert!((&ours.0, ours.1) == (&theirs.0, theirs.1) && difference < 3 * ours.2.len(), "{name} {key}");
        }
    }
    assert!(shell.fails("im2rec nothing @images").contains("no .lst file starts with"));
}

#[test]
fn pack_resizes_shuffles_splits_and_shards_alike_on_any_threads() {
    let shell = Shell::new();
    for (name, threads) in [("a", 0), ("b", 5)] {
        shell.ok(&format!(
            "pack @images {name}.rec --resize 16 --shuffle --seed 3 --validation 0.5 --shards 2 --threads {threads}"
        ));
    }
    let parts = ["-00000-of-00002.rec", "-00001-of-00002.rec", "_val.rec"];
    parts.iter().for_each(|part| assert!(shell.read(&format!("a{part}")) == shell.read(&format!("b{part}"))));
    let [first, second, held] = parts.map(|part| headers(&shell, &format!("a{part}")));
    assert_eq!(
        (first.len(), second.len(), held.iter().filter(|header| header.label.values() == [0.0]).count()),
        (3, 2, 2)
    );
    let mut ids: Vec<_> = [first, second, held].concat().iter().map(|header| header.id).collect();
    assert!(!ids[..5].is_sorted());
    ids.sort_unstable();
    assert!(ids.into_iter().eq(0..10));
    let info = shell.json("info a-*.rec a_val.rec");
    assert_eq!(
        (&info["width"]["least"], &info["height"]["least"], &info["formats"]),
        (&json!(16), &json!(16), &json!({"jpg": 10}))
    );
}

#[test]
fn pack_takes_a_list_leaves_it_alone_and_skips_bad_images_on_request() {
    let (shell, list) = (Shell::new(), "7 1 2 good.jpg\r\n8 1 2 gone.jpg\r\n9 1 2 text.jpg\r\n");
    shell.copy("images/circles/00.jpg", "good.jpg");
    shell.write("text.jpg", "text");
    shell.write("a.lst", list);
    assert!(shell.fails("pack a.lst a.rec").contains("gone.jpg"));
    let report = shell.json("pack a.lst a.rec --skip-bad --force");
    assert_eq!(
        (report["skipped"].as_array().unwrap().len(), shell.text("a.lst"), shell.text("a.idx")),
        (2, list.into(), "7\t0\n".into())
    );
    assert_eq!(headers(&shell, "a.rec")[0].label.values(), [1.0, 2.0]);
    assert!(shell.fails("pack a.lst b.rec --skip-bad --quality 0").contains("quality is 0"));

    shell.write("big.lst", "0\t16777217\tgood.jpg\n");
    assert!(shell.fails("pack big.lst big.rec").contains("16777217 would be stored as 16777216"));
    shell.ok("pack big.lst big.rec --round-labels");
}

#[test]
fn index_rebuilds_by_id_or_by_position() {
    let shell = Shell::new();
    shell.copy("records/insightface.rec", "faces.rec");
    shell.copy("records/magic.rec", "magic.rec");
    shell.ok("index faces.rec");
    assert!(shell.read("faces.idx") == fs::read(testdata("records/insightface.idx")).unwrap());
    assert!(shell.fails("index faces.rec").contains("--force"));
    assert!(shell.fails("index magic.rec").contains("--keys position"));
    shell.ok("index magic.rec --keys position");
    assert!(shell.read("magic.idx") == fs::read(testdata("records/magic.rec2idx.idx")).unwrap());
}

#[test]
fn info_tells_the_layouts_apart() {
    let shell = Shell::new();
    for (file, layout, records) in [
        ("im2rec/main", "classification", 10),
        ("im2rec/vector", "multi-label", 10),
        ("im2rec/detection", "detection", 4),
        ("records/insightface", "insightface", 6),
        ("records/plain", "not-images", 8),
    ] {
        let info = shell.json(&format!("info @{file}.rec"));
        assert_eq!((&info["layout"], &info["records"]), (&json!(layout), &json!(records)));
    }
    let text = shell.ok("info @records/insightface.rec");
    assert!(text.contains("classes:       3") && text.contains("6 jpg"), "{text}");
}

#[test]
fn extract_and_pack_give_the_file_back_and_no_key_leaves_the_folder() {
    let shell = Shell::new();
    shell.ok("extract @im2rec/detection.rec out");
    shell.ok("pack out/images.lst again.rec");
    assert!(shell.read("again.rec") == fs::read(testdata("im2rec/detection.rec")).unwrap());
    assert!(shell.fails("extract @im2rec/detection.rec out").contains("--force"));

    let mut writer = Writer::create(shell.path("odd.rec")).unwrap();
    let outside = shell.path("escaped").display().to_string();
    ["../escaped", &outside, "..\\escaped", "CON", "5", "con", &"é".repeat(400)]
        .iter()
        .for_each(|key| _ = writer.write(*key, b"x").unwrap());
    writer.finish().unwrap();
    shell.ok("extract odd.rec odd --raw");
    assert_eq!(shell.list("odd").len(), 7);
    assert_eq!(
        shell.list(""),
        ["again.idx", "again.lst", "again.rec", "again.seek", "odd", "odd.idx", "odd.rec", "out"]
    );
}

#[test]
fn preview_writes_a_contact_sheet() {
    let shell = Shell::new();
    shell.ok("preview @im2rec/main.rec --preset faces --batch-size 5");
    assert_eq!(Decoder::default().info(&shell.read("preview.png")).unwrap().size, Size::new(3 * 116 + 4, 2 * 116 + 4));
    assert!(shell.fails("preview @im2rec/main.rec").contains("--force"));
}

#[test]
fn verify_lists_each_problem_and_repair_saves_the_rest() {
    let shell = Shell::new();
    assert!(shell.ok("verify @records/insightface.rec --decode").contains("10 records with intact framing"));
    let offsets = Reader::open(testdata("im2rec/main.rec")).unwrap().index().offsets().to_vec();
    let mut bytes = fs::read(testdata("im2rec/main.rec")).unwrap();
    bytes[offsets[3] as usize..][..16].fill(0);
    bytes[offsets[5] as usize + 32..][..4].fill(0);
    shell.write("a.rec", &bytes[..bytes.len() - 10]);
    shell.copy("im2rec/main.idx", "a.idx");

    let text = shell.fails("verify a.rec --decode");
    for (key, reason) in [(3, "bytes"), (5, "cannot decode"), (9, "bytes")] {
        assert!(text.contains(&format!("record {key} at offset {}: {reason}", offsets[key])), "{text}");
    }
    let report = shell.json("repair a.rec b.rec");
    assert_eq!((&report["saved"], &report["problems"][1]["key"]), (&json!(8), &json!(9)));
    assert_eq!(headers(&shell, "b.rec").iter().map(|header| header.id).collect::<Vec<_>>(), [0, 1, 2, 4, 5, 6, 7, 8]);
    shell.ok("verify b.rec");
    assert!(shell.fails("repair a.rec a.rec --force").contains("replace the input"));
}

#[test]
fn a_closed_pipe_ends_quietly_and_every_help_has_an_example() {
    let shell = Shell::new();
    let output = shell
        .command("info @im2rec/main.rec")
        .stdout(std::io::pipe().unwrap().1)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    for command in ["demo", "pack", "im2rec", "index", "info", "extract", "preview", "verify", "repair", "bench"] {
        assert!(shell.ok(&format!("{command} --help")).contains(&format!("\n  recfeed {command}")), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_and_a_full_disk_leave_the_old_files_whole() {
    use std::process::Command;
    let shell = Shell::new();
    shell.ok("pack @images a.rec");
    shell.write("in/many.lst", format!("0\t0\t{}\n", testdata("images/circles/00.jpg").display()).repeat(200_000));
    let before = (shell.list(""), shell.read("a.rec"), shell.read("a.idx"));

    let mut packing =
        shell.command("pack in/many.lst a.rec --force --threads 1").stderr(Stdio::null()).spawn().unwrap();
    while shell.list("") == before.0 {
        assert!(packing.try_wait().unwrap().is_none());
    }
    assert!(Command::new("sh").arg("-c").arg(format!("kill -INT {}", packing.id())).status().unwrap().success());
    assert_eq!(packing.wait().unwrap().code(), Some(130));

    // A limit on the size of files fails a write just as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 64; exec \"$0\" pack in/many.lst a.rec --force";
    let output = Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_recfeed")])
        .current_dir(shell.path(""))
        .output()
        .unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("a.rec"), "{output:?}");
    assert!((shell.list(""), shell.read("a.rec"), shell.read("a.idx")) == before);
}

#[test]
fn bench_and_preview_take_mxnets_parameters_and_preview_draws_boxes() {
    let shell = Shell::new();
    assert_eq!(
        shell.json("bench @im2rec/main.rec --mxnet data_shape=3,16,16 num_parts=2 rand_crop=True")["records"],
        6
    );
    assert!(shell.fails("bench @im2rec/main.rec --mxnet rand_corp=1").contains("did you mean \"rand_crop\""));
    for flags in ["--preset val", "--detection --mxnet rand_mirror_prob=1"] {
        shell.ok(&format!("preview @im2rec/detection.rec --force --batch-size 4 {flags}"));
        let sheet = Decoder::default().decode(&shell.read("preview.png")).unwrap();
        assert!(sheet.pixels().chunks(3).filter(|pixel| *pixel == [0, 255, 0]).count() > 100, "{flags}");
    }
}

#[test]
fn a_seek_file_is_used_in_silence_and_a_bad_one_warns_once() {
    let shell = Shell::new();
    shell.ok("pack @images a.rec");
    let (packed, rec) = (shell.read("a.seek"), shell.read("a.rec"));
    assert!(shell.ok("index a.rec --seek --force").contains("checkpoints of 8 images"));
    assert!(shell.read("a.seek") == packed && shell.read("a.rec") == rec);
    shell.ok("bench a.rec");
    shell.ok("pack @images stale.rec --resize 20");

    let flipped = [&packed[..20], &[!packed[20]], &packed[21..]].concat();
    for (bytes, wanted) in
        [(shell.read("stale.seek"), "stale"), (packed[..packed.len() - 1].to_vec(), "cut"), (flipped, "damaged")]
    {
        shell.write("a.seek", bytes);
        let output = shell.command("bench a.rec --epochs 3").output().unwrap();
        let warnings = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && warnings.lines().count() == 1 && warnings.contains(wanted), "{warnings}");
    }
}

#[test]
fn the_store_of_checkpoints_is_shown_and_cleared() {
    let shell = Shell::new();
    assert_eq!(shell.json("cache")["bytes"], 0);
    shell.ok("preview @im2rec/main.rec -o a.png");
    let bytes = shell.json("cache")["bytes"].as_u64().unwrap();
    shell.ok("preview @im2rec/main.rec -o b.png");
    assert!(bytes > 0 && shell.json("cache")["bytes"] == bytes && shell.read("a.png") == shell.read("b.png"));
    assert!(shell.ok("cache --clear").contains("holds:  0.0 MB"));
    let off = shell.command("cache").env("RECFEED_CHECKPOINTS", "off").output().unwrap();
    assert!(String::from_utf8_lossy(&off.stdout).contains("is off"));
}
