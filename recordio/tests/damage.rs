//! Seeded property tests: round trips, cuts, changed bytes and repair.
#![allow(missing_docs, unsafe_code)]

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;

use common::{random_records, testdata, write};
use recordio::{Key, Overwrite, Reader, StreamReader, repair, verify};

thread_local!(static LARGEST_ALLOCATION: Cell<usize> = const { Cell::new(0) });

struct Watched;

// SAFETY: it hands every call on to the system's allocator.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.set(LARGEST_ALLOCATION.get().max(layout.size()));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn both_ways(path: &std::path::Path) -> [Reader; 2] {
    // SAFETY: the tests drop their readers before they change a file.
    [Reader::open(path).unwrap(), unsafe { Reader::open(path).unwrap().mapped() }.unwrap()]
}

#[test]
fn any_records_round_trip() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    for seed in 0..100 {
        let records = random_records(&mut fastrand::Rng::with_seed(seed));
        let offsets = write(&path, &records);
        assert_eq!(StreamReader::new(&fs::read(&path).unwrap()[..]).collect::<Result<Vec<_>, _>>().unwrap(), records);
        assert_eq!(Reader::options().ignore_index().open([&path]).unwrap().index().offsets(), offsets);
        for reader in both_ways(&path) {
            assert!(records.iter().enumerate().all(|(index, record)| reader.get(100 + 3 * index).unwrap() == *record));
        }
        let found = verify(&path, recordio::Progress::NONE).unwrap();
        assert_eq!((found.intact, found.unlisted, found.lost_bytes, found.problems), (records.len(), 0, 0, vec![]));
    }
}

#[test]
fn any_cut_or_changed_byte_gives_data_or_an_error_and_no_large_allocation() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    let mut rng = fastrand::Rng::with_seed(5);
    write(&path, &std::iter::repeat_with(|| random_records(&mut rng)).flatten().take(9).collect::<Vec<_>>());
    let sound = fs::read(&path).unwrap();
    assert!((300..2000).contains(&sound.len()), "{}", sound.len());
    for place in 0..sound.len() {
        let changed = |mask: u8| [&sound[..place], &[sound[place] ^ mask], &sound[place + 1..]].concat();
        for bytes in [sound[..place].to_vec(), changed(0x1F), changed(0x20)] {
            fs::write(&path, &bytes).unwrap();
            let (readers, file) = (both_ways(&path), StreamReader::open(&path).unwrap());
            LARGEST_ALLOCATION.set(0);
            assert_eq!(file.filter(Result::is_ok).count(), StreamReader::new(&bytes[..]).filter(Result::is_ok).count());
            for index in 0..readers[0].len() {
                let [read, mapped] = readers.each_ref().map(|reader| {
                    (reader.read(index, &mut Vec::new()).map(<[u8]>::to_vec).ok(), reader.header(index).is_ok())
                });
                assert_eq!(read, mapped);
                assert!(read.0.is_none() || read.0 == readers[0].get(100 + 3 * index).ok());
            }
            // The rest are paths and small buffers of a fixed size.
            assert!(LARGEST_ALLOCATION.get() <= bytes.len().max(512), "{} at {place}", LARGEST_ALLOCATION.get());
        }
    }
}

#[test]
fn repair_keeps_every_untouched_record_with_its_key() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mended) = (folder.path().join("a.rec"), folder.path().join("b.rec"));
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let records = random_records(&mut rng);
        let mut offsets = write(&path, &records);
        let mut bytes = fs::read(&path).unwrap();
        offsets.push(bytes.len() as u64);
        let length_word = offsets[rng.usize(..records.len())] as usize + 4;
        let start = if seed % 4 == 3 { length_word } else { rng.usize(..bytes.len()) };
        let end = [bytes.len(), bytes.len().min(start + rng.usize(1..200)), bytes.len().min(start + 9), start + 1]
            [seed as usize % 4];
        match seed % 4 {
            0 => bytes.truncate(start),
            1 => rng.fill(&mut bytes[start..end]),
            2 => bytes[start..end].fill(0),
            _ => bytes[start] = bytes[start].wrapping_add(rng.u8(1..20)),
        }
        fs::write(&path, &bytes).unwrap();

        let report = repair(&path, &mended, Overwrite::Yes, recordio::Progress::NONE).unwrap();
        let reader = Reader::open(&mended).unwrap();
        for (index, record) in records.iter().enumerate() {
            let key = Key::from(100 + 3 * index);
            if offsets[index + 1] <= start as u64 || offsets[index] >= end as u64 {
                assert_eq!(&reader.get(&key).unwrap(), record, "seed {seed}");
            }
            let is_reported = report.problems.iter().any(|problem| problem.key.as_ref() == Some(&key));
            assert_eq!(reader.get(&key).is_err(), is_reported, "seed {seed}");
        }
        assert_eq!(verify(&mended, recordio::Progress::NONE).unwrap().problems, []);
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn without_an_index_repair_takes_the_keys_from_the_headers() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mended) = (folder.path().join("a.rec"), folder.path().join("b.rec"));
    let mut bytes = fs::read(testdata("records/insightface.rec")).unwrap();
    bytes[1044] = 0;
    fs::write(&path, bytes).unwrap();
    let report = repair(&path, &mended, Overwrite::No, recordio::Progress::NONE).unwrap();
    assert_eq!((report.saved, report.lost_bytes, report.problems[0].offset), (9, 980, Some(1044)));
    assert!(
        Reader::open(&mended).unwrap().index().iter().map(|(key, _)| key).eq([1, 3, 4, 5, 6, 0, 7, 8, 9].map(Key::Int))
    );
    assert!(
        repair(&mended, mended.with_extension("bin"), Overwrite::Yes, recordio::Progress::NONE)
            .unwrap_err()
            .to_string()
            .contains("replace the input")
    );
}

#[test]
fn verify_lists_wrong_index_lines() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    write(&path, &[vec![1; 8], vec![2; 8], vec![3; 8]]);
    fs::write(path.with_extension("idx"), "0\t0\n1\t20\nnonsense\n2\t999\n0\t32\n").unwrap();
    let found = verify(&path, recordio::Progress::NONE).unwrap();
    let lines: Vec<_> = found.problems.iter().map(ToString::to_string).collect();
    let wanted = [
        "a.idx, line 3",
        "record 0 at offset 0: a later",
        "record 1 at offset 20: the index points into",
        "record 2 at offset 999: the index points past",
    ];
    assert!(lines.len() == 4 && lines.iter().zip(wanted).all(|(line, wanted)| line.contains(wanted)), "{lines:#?}");
    assert_eq!((found.intact, found.unlisted), (3, 2));
}

/// The gap is a hole, which Windows would fill with real zeros.
#[cfg(unix)]
#[test]
fn offsets_past_4_gib_are_read() {
    use std::os::unix::fs::FileExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rec");
    let file = fs::File::create(&path).unwrap();
    let (largest, mut offset) = (recordio::MAX_RECORD_LEN as u32, 0);
    for len in [largest; 9].into_iter().chain([4]) {
        file.write_all_at(&[common::MAGIC, len.to_le_bytes(), *b"tail"].concat(), offset).unwrap();
        offset += 8 + u64::from(len).next_multiple_of(4);
    }
    let index = recordio::Index::build(&path, recordio::KeyBy::Position, recordio::Progress::NONE).unwrap();
    assert!(index.offsets()[9] > 1 << 32);
    index.write_to(fs::File::create(path.with_extension("idx")).unwrap()).unwrap();
    both_ways(&path).iter().for_each(|reader| assert_eq!(reader.get(9).unwrap(), b"tail"));
}
