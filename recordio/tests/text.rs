//! `.idx` and `.lst` files as people save them.
#![allow(missing_docs)]

use recordio::{Index, Key, ListEntry, read_list, write_list};

fn saved<T>(bytes: impl AsRef<[u8]>, read: impl FnOnce(&std::path::Path) -> recordio::Result<T>) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("file"), bytes).unwrap();
    read(&folder.path().join("file")).map_err(|error| error.to_string())
}

fn index(bytes: impl AsRef<[u8]>) -> Result<Vec<(Key, u64)>, String> {
    saved(bytes, |path| Ok(Index::read(path)?.iter().collect()))
}

fn list(bytes: impl AsRef<[u8]>) -> Result<Vec<ListEntry>, String> {
    saved(bytes, |path| read_list(path))
}

fn variants(clean: &str) -> Vec<Vec<u8>> {
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        format!("\n{}\n \n", clean.replace('\n', "\n\n")),
        clean.trim_end().to_owned(),
        clean.replace('\t', " "),
        clean.replace('\t', "   "),
        clean.replace('\t', " \t "),
        clean.replace('\n', "\t\t\n"),
    ];
    let utf16 = |text: String, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let wide = [
        utf16(format!("\u{feff}{clean}"), u16::to_le_bytes),
        utf16(format!("\u{feff}{clean}"), u16::to_be_bytes),
        utf16(clean.to_owned(), u16::to_le_bytes),
    ];
    texts.map(String::into_bytes).into_iter().chain(wide).collect()
}

#[test]
fn an_index_reads_the_same_however_it_was_saved() {
    let mut rng = fastrand::Rng::with_seed(0);
    // Long enough to span blocks, with numbers of every length.
    let wanted: Vec<_> =
        (0..15_000).map(|_| (Key::Int(rng.i64(..) >> rng.u32(..64)), rng.u64(..) >> rng.u32(3..64))).collect();
    let clean: String = wanted.iter().map(|(key, offset)| format!("{key}\t{offset}\n")).collect();
    for variant in
        variants(&clean).into_iter().chain([clean.replace('\n', "\t17\tmore\n").into(), clean.clone().into()])
    {
        assert!(index(variant).unwrap() == wanted);
    }
    assert_eq!(
        index("007\t0\nmy key\t8\n7\t16\n").unwrap(),
        [(Key::Text("007".into()), 0), ("my key".into(), 8), (Key::Int(7), 16)]
    );
    assert!(index(format!("{}x\n", clean.replace('\n', "\r\n"))).unwrap_err().contains("line 15001"));
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let clean = "3\t1.000000\t0.1234567\tcats/my cat.jpg\n4\t2.000000\t-7.000000\t女/é.png\n";
    let entry = |id, labels: [f64; 2], path: &str| ListEntry { id, labels: labels.into(), path: path.into() };
    let wanted = [entry(3, [1.0, 0.1234567], "cats/my cat.jpg"), entry(4, [2.0, -7.0], "女/é.png")];
    let own = [
        format!("id\tlabel\tweight\tpath\n{clean}"),
        clean.replace("3\t1.0", "3.0\t1.0"),
        clean.replace('/', "\\"),
        clean.replace("cats/my cat.jpg", "\"cats/my cat.jpg\""),
    ];
    for variant in variants(clean).into_iter().chain(own.map(String::into_bytes)) {
        assert_eq!(list(&variant).unwrap(), wanted, "{}", String::from_utf8_lossy(&variant));
    }
    let mut written = Vec::new();
    write_list(&mut written, &wanted).unwrap();
    assert_eq!(written, clean.as_bytes());
}

#[test]
fn what_is_wrong_or_ambiguous_names_the_line_and_the_cause() {
    for (error, wanted) in [
        (index("0\t0\n1\n").err(), "line 2: expected a key, a tab and an offset"),
        (index("0\t-8\n").err(), "line 1: the offset \"-8\""),
        (index("my key 8\n").err(), "unclear where its text key ends"),
        (index(vec![b'7'; 1_100_000]).err(), "not an .idx or .lst file"),
        (list("0\t1\ta.jpg\n\n1.5\t1\tb.jpg").err(), "line 3: the id \"1.5\""),
        (list("0\t1,5\ta.jpg").err(), "line 1: the label \"1,5\" is not a number"),
        (list("a.jpg\tcat\tblack").err(), "line 1: the label \"cat\""),
        (list("0\ta.jpg").err(), "expected an id, labels and a path"),
        (list("0 1 a.jpg\n1 1 2019 summer.jpg").err(), "line 2: the line has no tabs"),
        (list(b"0\t1\ta.jpg\n1\t1\tcaf\xe9.jpg").err(), "line 2: the text is neither UTF-8 nor UTF-16"),
    ] {
        assert!(error.as_ref().unwrap().contains(wanted), "{error:?}");
    }
}

#[test]
fn a_huge_file_of_another_kind_is_refused_at_its_start() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("huge");
    for (start, cause) in [(&b"\x0a\x23\xd7\xce"[..], "UTF-8"), (b"", "longer than"), (b"a\0", "longer than")] {
        std::fs::write(&path, start).unwrap();
        // It takes no room where files can have holes.
        let len = if cfg!(unix) { 1 << 36 } else { 1 << 23 };
        std::fs::File::options().write(true).open(&path).unwrap().set_len(len).unwrap();
        let error = recordio::read_list(&path).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert!(matches!(recordio::Index::read(&path), Err(recordio::Error::Line { line: 1 | 2, .. })));
    }
}

#[test]
fn a_list_of_many_blocks_reads_whole() {
    let folder = tempfile::tempdir().unwrap();
    let (path, name) = (folder.path().join("long.lst"), "画".repeat(1000));
    std::fs::write(&path, (0..1000).map(|id| format!("{id}\t1\t{name}\n")).collect::<String>()).unwrap();
    assert_eq!(recordio::read_list(&path).unwrap().iter().filter(|entry| entry.path == name).count(), 1000);
}

#[test]
fn odd_paths_and_quoted_keys_read_back_as_they_were() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let entry = |path: &str| recordio::ListEntry { id: 1, labels: vec![2.0], path: path.to_owned() };
    let entries = ["  ", " a.jpg", "a.jpg\u{a0}", "\"a\"", "\"", "\"\""].map(entry);
    recordio::write_list(std::fs::File::create(&path).unwrap(), &entries).unwrap();
    assert_eq!(recordio::read_list(&path).unwrap(), entries);
    assert!(recordio::write_list(Vec::new(), [&entry("a\u{feff}.jpg")]).is_err());
    std::fs::write(&path, "1 2 \"\"\n").unwrap();
    assert!(recordio::read_list(&path).unwrap_err().to_string().ends_with("line 1: the path is empty"));

    std::fs::write(&path, "\"7\"\t\"16\"\n\"a\"\t32\n").unwrap();
    assert!(recordio::Index::read(&path).unwrap().iter().eq([(7.into(), 16), ("\"a\"".into(), 32)]));
}

#[test]
fn utf16_that_is_damaged_or_cut_names_the_line() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let start: Vec<u8> = "0\t1\t🐈.jpg\n1\t1\tb".encode_utf16().flat_map(bytes).collect();
        assert_eq!(list(&start).unwrap()[0].path, "🐈.jpg");
        for (end, wanted) in [
            ([0xDC00, 0x0A].map(bytes).as_flattened(), "line 2: the UTF-16 text is damaged"),
            (&bytes(0xD800), "line 2: the UTF-16 text is damaged"),
            (b"c", "line 2: the UTF-16 text is cut"),
        ] {
            let error = list([&start, end].concat()).unwrap_err();
            assert!(error.contains(wanted), "{error}");
        }
    }
}
