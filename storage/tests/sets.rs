//! Which files of a folder or a glob are loaded.

use storage::{FileSet, Storage};

/// The names that `paths` give in a folder of `files`, all with spaces between them.
fn loaded(files: &str, paths: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    for file in files.split(' ').map(|name| folder.path().join(name)) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
    }
    let storage = Storage::default();
    let mut set = FileSet::new(&storage, &["rec", "tar"]);
    paths.split(' ').for_each(|path| _ = set.add(&folder.path().join(path)).unwrap());
    let names: Vec<_> = set.to_load()?.iter().map(|file| file.file_name().unwrap().display().to_string()).collect();
    Ok(names.join(" "))
}

#[test]
fn a_search_that_lacks_a_shard_names_it() {
    for (files, paths, missing) in [
        ("a-00-of-03.rec a-02-of-03.rec", ".", "a-01-of-03.rec"),
        ("a-00-of-03.tar a-01-of-03.tar", "a-*", "a-02-of-03.tar"),
        ("a-1-of-2.rec a-0-of-1.tar b-0-of-2.rec", "b*", "b-1-of-2.rec"),
        ("a_1-of-3.tar a_3-of-3.tar", "*.tar", "a_2-of-3.tar"),
        ("x/a-0-of-2.rec x/a-1-of-2.rec y/a-1-of-2.rec", "x y", "a-0-of-2.rec"),
    ] {
        let message = loaded(files, paths).unwrap_err();
        assert!(message.contains(&format!("{missing} is missing")), "{message}");
    }
}

#[test]
fn two_sets_of_one_name_are_refused() {
    for files in ["a-0-of-1.tar a-0-of-2.tar a-1-of-2.tar", "a.rec a-0-of-2.rec a-1-of-2.rec"] {
        assert!(loaded(files, ".").unwrap_err().contains("two sets"), "{files}");
    }
}

#[test]
fn whole_sets_and_shards_that_are_chosen_load() {
    let two_of_three = "a-0-of-3.rec a-1-of-3.rec";
    for paths in [two_of_three, "a-{0..1}-of-3.rec", "a-[01]-of-3.rec"] {
        assert_eq!(loaded(two_of_three, paths).unwrap(), two_of_three);
    }
    for files in ["a-1-of-2.tar a-2-of-2.tar", "a-0-of-1.tar a-1-of-1.tar", "a-0-of-1.rec b-0-of-2.rec b-1-of-2.rec"] {
        assert_eq!(loaded(files, ".").unwrap(), files);
    }
    assert_eq!(loaded("x/a-0-of-2.rec y/a-1-of-2.rec", "x y").unwrap(), "a-0-of-2.rec a-1-of-2.rec");
    assert_eq!(loaded("a-0-of-1.rec a-0-of-2.rec", "*-of-1.rec").unwrap(), "a-0-of-1.rec");
}

#[test]
fn a_held_out_part_is_not_loaded_with_its_training_part_unless_it_is_named() {
    for (files, paths, wanted) in [
        ("a.rec a_val.rec", ".", "a.rec"),
        ("a-0-of-1.rec a_val.rec", "*.rec", "a-0-of-1.rec"),
        ("a_test.rec a_train.rec a_val.rec", "a*", "a_train.rec"),
        ("train-00.tar val-00.tar", ".", "train-00.tar"),
        ("train.rec train_val.rec", ".", "train.rec"),
        ("test.rec test_val.rec", ".", "test.rec"),
        ("a.rec a_val.rec", "*_val.rec", "a_val.rec"),
        ("a.rec a_val.rec", "{a,a_val}.rec", "a.rec a_val.rec"),
        ("a.rec a_val.rec", ". a_val.rec", "a.rec a_val.rec"),
        ("a.rec b_val.rec interval.rec", ".", "a.rec b_val.rec interval.rec"),
    ] {
        assert_eq!(loaded(files, paths).unwrap(), wanted);
    }
}
