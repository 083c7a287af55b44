//! What writing replaces, removes, leaves alone and says.
#![allow(missing_docs)]

mod common;

use std::fs;
use std::process::Stdio;
use std::time::SystemTime;

use common::Shell;
use recordio::{Reader, Writer};

/// Standard error, of a run that must succeed.
fn warnings(shell: &Shell, line: &str) -> String {
    let output = shell.command(line).output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{line}: {text}");
    text
}

fn with_one_image() -> Shell {
    let shell = Shell::new();
    shell.copy("images/circles/00.jpg", "x.jpg");
    shell
}

#[test]
fn a_run_without_images_replaces_nothing() {
    let shell = Shell::new();
    shell.ok("pack @images a.rec");
    shell.write("b.lst", shell.read("a.lst"));
    let before = (shell.list(""), shell.read("a.rec"), shell.read("a.lst"));
    for line in [
        "pack b.lst a.rec --skip-bad --force",
        "pack b.lst a.rec --skip-bad --force --shards 2",
        "im2rec a . --skip-bad",
        "im2rec a @images --list",
    ] {
        assert!(shell.fails(line).contains("stays as it is"), "{line}");
        assert!((shell.list(""), shell.read("a.rec"), shell.read("a.lst")) == before, "{line}");
    }
    assert!(warnings(&shell, "pack b.lst new.rec --skip-bad").contains("all 10 images are bad"));
    assert!(warnings(&shell, "im2rec other @images --list").contains("the lists are empty"));
}

#[test]
fn force_removes_the_rest_of_an_earlier_run_and_names_it() {
    let shell = Shell::new();
    shell.ok("pack @images a.rec --shards 3 --validation 0.2");
    let said = warnings(&shell, "pack @images a.rec --shards 2 --force");
    assert!(said.contains("removed") && said.contains("a-00002-of-00003.rec") && said.contains("a_val.idx"), "{said}");
    assert_eq!((shell.list("").len(), Reader::open(shell.path("")).unwrap().len()), (9, 10));

    warnings(&shell, "pack @images a.rec --force");
    warnings(&shell, "pack @images/circles a.rec --force --no-seek");
    assert_eq!(shell.list(""), ["a.idx", "a.lst", "a.rec"]);
}

#[test]
fn what_may_be_the_users_own_stays() {
    let shell = with_one_image();
    shell.ok("pack @images/circles a_val.rec");
    shell.ok("pack @images/circles a-more.rec");
    shell.ok("pack @images/circles a.rec");
    let before = shell.list("");
    assert!(warnings(&shell, "pack @images/circles a.rec --force").contains("a_val.rec"));
    assert_eq!(shell.list(""), before);

    assert!(warnings(&shell, "pack @images/circles a.rec --shards 2").contains("a.rec"));
    assert!(shell.path("a.rec").exists());
    warnings(&shell, "pack a.lst a.rec --root @images/circles --shards 2 --force");
    assert!(shell.path("a.lst").exists() && !shell.path("a.rec").exists());

    shell.write("b.lst", "0\t0\tx.jpg\n");
    fs::File::options().write(true).open(shell.path("b.lst")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    shell.ok("pack b.lst b.rec");
    warnings(&shell, "pack @images b.rec --shards 2 --force");
    assert!(shell.path("b.lst").exists() && !shell.path("b.rec").exists());

    shell.ok("pack @images c.rec");
    shell.write("d.lst", "0\t1\tx.jpg\n");
    assert!(warnings(&shell, "pack d.lst c.rec --force").contains("c.classes"));
    shell.write("c.lst", "0\t7\tx.jpg\n");
    warnings(&shell, "pack @images c.rec --shards 2 --force");
    assert!(shell.path("c.lst").exists() && !shell.path("c.rec").exists());
}

#[test]
fn earlier_lists_and_extracted_images_are_mentioned() {
    let shell = Shell::new();
    shell.ok("im2rec a @images --list --recursive");
    assert!(warnings(&shell, "im2rec a @images --list --recursive --train-ratio 0.5").ends_with(": a.lst\n"));
    shell.ok("extract @im2rec/main.rec out");
    shell.ok("extract @im2rec/main.rec out --force");
    assert!(warnings(&shell, "extract @im2rec/main.rec out --key 3 --force").contains("9 images of an earlier run"));
}

#[test]
fn a_run_that_is_killed_among_its_renames_leaves_the_old_set_the_new_one_or_an_error() {
    let shell = with_one_image();
    for label in [0, 1] {
        shell.write(&format!("{label}.lst"), (0..40).map(|id| format!("{id}\t{label}\tx.jpg\n")).collect::<String>());
    }
    fs::create_dir(shell.path("out")).unwrap();
    shell.ok("pack 0.lst out/a.rec --shards 40");
    let is_old = |shard: usize| {
        let list = fs::read_to_string(shell.path(&format!("out/a-{shard:05}-of-00040.lst")));
        list.is_ok_and(|text| text.contains("\t0.0"))
    };
    let mut packing = shell.command("pack 1.lst out/a.rec --shards 40 --force").stdout(Stdio::null()).spawn().unwrap();
    while is_old(0) && is_old(39) && packing.try_wait().unwrap().is_none() {}
    packing.kill().unwrap();
    packing.wait().unwrap();

    let labels = || -> recordio::Result<Vec<f32>> {
        let reader = Reader::open(shell.path("out"))?;
        (0..reader.len()).map(|index| Ok(reader.header(index)?.label.values()[0])).collect()
    };
    assert!(labels().ok().is_none_or(|found| found == [0.0; 40] || found == [1.0; 40]), "{:?}", labels());
    let has_leftovers = shell.list("out").iter().any(|name| name.ends_with(".part"));
    assert_eq!(warnings(&shell, "pack 1.lst out/a.rec --shards 40 --force").contains(".part"), has_leftovers);
    assert_eq!(labels().unwrap(), [1.0; 40]);
}

#[test]
fn the_parts_of_a_dead_run_are_mentioned_once_and_those_of_a_living_one_are_not() {
    let shell = Shell::new();
    let _living = Writer::create(shell.path("other.rec")).unwrap();
    shell.ok("pack @images a.rec");
    shell.write(".recfeed-AbC123.part", "12345");
    let said = warnings(&shell, "pack @images b.rec --shards 3");
    assert!(said.lines().count() == 1 && said.contains("5 bytes") && said.contains("AbC123.part"), "{said}");
    assert!(shell.path(".recfeed-AbC123.part").exists());
}

#[test]
fn repeated_ids_and_labels_that_are_no_number_get_one_warning() {
    let shell = with_one_image();
    shell.write("ids.lst", "5\t0\tx.jpg\n2\t0\tx.jpg\n5\t0\tx.jpg\n");
    shell.write("nan.lst", "0\tNaN\tx.jpg\n1\t-inf\tx.jpg\n2\t1\tx.jpg\n");
    shell.write("huge.lst", "0\t1e39\tx.jpg\n");
    for (line, wanted) in [
        ("pack ids.lst a.rec", "such as 5 under 6"),
        ("im2rec ids .", "such as 5 under 6"),
        ("pack nan.lst b.rec", "2 images have a label"),
        ("im2rec nan .", "2 images have a label"),
        ("pack huge.lst c.rec --round-labels", "1 images have a label"),
    ] {
        let said = warnings(&shell, line);
        assert!(said.lines().count() == 1 && said.contains(wanted), "{line}: {said}");
    }
    assert!(shell.fails("pack huge.lst d.rec").contains("would be stored as inf"));
}

#[test]
fn joined_lists_give_each_record_a_key_of_its_own_across_shards() {
    let shell = with_one_image();
    shell.write("joined.lst", "7\t0\tx.jpg\n8\t1\tx.jpg\n7\t2\tx.jpg\n8\t3\tx.jpg\n");
    warnings(&shell, "pack joined.lst a.rec --shards 2");
    let reader = Reader::open(shell.path("a-*.rec")).unwrap();
    for (label, key) in (7..11_u64).enumerate() {
        let header = reader.header(reader.index().find(key).unwrap()).unwrap();
        assert_eq!((header.id, header.label.values()), (key, &[label as f32][..]));
    }
}

#[test]
fn lists_of_earlier_ratios_are_set_aside_if_they_have_the_same_images() {
    let shell = Shell::new();
    shell.ok("im2rec a @images --list --recursive --train-ratio 0.5 --test-ratio 0.3");
    shell.ok("im2rec a @images");
    shell.write("a_0_val.lst", "0\t0\tanother.jpg\n");
    assert!(warnings(&shell, "im2rec a @images --list --recursive --train-ratio 0.9").contains("a_test.lst.old"));
    let of_test: Vec<_> = shell.list("").into_iter().filter(|name| name.contains("_test")).collect();
    assert_eq!(of_test, ["a_test.idx.old", "a_test.lst.old", "a_test.rec.old"]);
    assert!(shell.path("a_0_val.lst").exists());

    shell.ok("im2rec b @images --list --recursive --chunks 3");
    warnings(&shell, "im2rec b @images --list --recursive --chunks 2");
    assert!(shell.path("b_2.lst.old").exists() && !shell.path("b_2.lst").exists());
}

#[test]
fn ratios_that_add_up_to_one_lose_no_image() {
    let shell = Shell::new();
    shell.ok("im2rec a @images --list --recursive --train-ratio 0.75 --test-ratio 0.25");
    assert_eq!(["a_train.lst", "a_test.lst"].map(|list| shell.text(list).lines().count()), [8, 2]);
}

#[test]
fn no_output_shows_the_secrets_of_a_url() {
    let shell = with_one_image();
    let url = "az://me:SECRET@host/a.rec?signature=SECRET";
    shell.write("a.lst", format!("0\t0\t{url}\n"));
    let lines = ["info URL", "repair URL b.rec", "extract URL out", "im2rec URL .", "pack a.lst b.rec", "notices URL"];
    for line in lines {
        let output = shell.command(&line.replace("URL", url)).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("host") && !text.contains("SECRET"), "{line}: {text}");
    }
}

#[test]
fn an_inexact_label_is_refused_before_the_work_or_skipped() {
    let shell = with_one_image();
    shell.write("a.lst", "0\t0\tgone.jpg\n1\t16777217\tx.jpg\n2\t3\tx.jpg\n");
    assert!(shell.fails("pack a.lst a.rec").contains("16777217"));
    assert_eq!(shell.json("pack a.lst a.rec --skip-bad")["skipped"].as_array().unwrap().len(), 2);
    assert_eq!(shell.text("a.idx"), "2\t0\n");
}

#[test]
fn names_do_not_steer_the_terminal() {
    let shell = with_one_image();
    let name = "\x1b[2J\u{9b}.jpg";
    shell.write("a.lst", format!("0\tNaN\t{name}\n1\t0\tx.jpg\n"));
    for line in ["pack a.lst a.rec", "pack a.lst b.rec --skip-bad", &format!("pack --{name}")] {
        let output = shell.command(line).env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("\\u001b[2J\\u009b.jpg") && !text.contains("\x1b[2J"), "{text:?}");
    }
    let report = shell.command("pack a.lst c.rec --skip-bad --json").output().unwrap().stdout;
    assert!(
        serde_json::from_slice::<serde_json::Value>(&report).unwrap()["skipped"][0].as_str().unwrap().contains(name)
    );
}

/// Windows has no such names.
#[cfg(unix)]
#[test]
fn odd_names_stay_text_or_are_bad() {
    use imageiter::{Records, Source};
    let shell = Shell::new();
    let classes = ["%", "%0A\nb\r", "c\\n", "d"];
    classes.iter().for_each(|name| fs::create_dir_all(shell.path("in").join(name)).unwrap());
    shell.write("in/c\\n/cut.jpg", "no image");
    shell.copy("images/circles/00.jpg", "in/c\\n/e\\f.jpg");
    shell.copy("images/circles/00.jpg", "in/d/a\tb.jpg");
    assert!(shell.fails("pack in a.rec").contains("a\\tb.jpg"));
    assert_eq!(shell.json("pack in a.rec --skip-bad")["skipped"].as_array().unwrap().len(), 2);

    assert_eq!(shell.text("a.classes"), "%\n/%/%250A%0Ab%0D\nc\\n\nd\n");
    assert_eq!(Records::open(shell.path("a.rec")).unwrap().classes(), classes);
    shell.ok("pack a.lst b.rec --root in");
    assert!(shell.read("a.rec") == shell.read("b.rec"));
}

#[test]
fn a_repair_that_saves_nothing_replaces_nothing() {
    let shell = Shell::new();
    shell.ok("pack @images a.rec");
    shell.write("junk.rec", [7; 64]);
    let before = shell.read("a.rec");
    assert!(shell.fails("repair junk.rec a.rec --force").contains("stays as it is"));
    assert!(shell.read("a.rec") == before);
}

#[test]
fn im2rec_lists_no_litter() {
    let shell = Shell::new();
    for name in ["p/__MACOSX/cat/a.jpg", "p/cat/._a.jpg", "p/cat/a.jpg"] {
        shell.copy("images/circles/00.jpg", name);
    }
    shell.ok("im2rec a p --list --recursive");
    assert_eq!(shell.text("a.lst"), "0\t0.000000\tcat/a.jpg\n");
}

/// Other systems allow no such name.
#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_no_unicode_and_a_link_to_nothing_are_bad_images() {
    use std::os::unix::ffi::OsStrExt;
    let shell = Shell::new();
    shell.copy("images/circles/00.jpg", "p/cat/a.jpg");
    fs::copy(shell.path("p/cat/a.jpg"), shell.path("p/cat").join(std::ffi::OsStr::from_bytes(b"\xE9.jpg"))).unwrap();
    std::os::unix::fs::symlink("gone", shell.path("p/cat/b.jpg")).unwrap();
    assert!(shell.fails("pack p a.rec").contains("not valid Unicode"));
    warnings(&shell, "pack p a.rec --skip-bad");
    assert_eq!(Reader::open(shell.path("a.rec")).unwrap().len(), 1);
}
