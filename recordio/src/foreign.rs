//! Files of other kinds that people take for record files.

use std::io::Read;

use crate::files::RecFile;
use crate::{Error, Result, frame, paths};

const UNPACK: &str = "unpack it, and give the files or the folder";
const AS_LIST: &str = "write its ids, labels and paths as a .lst, or give the folder of images";
const EXPORT: &str = "save its images in a folder, and give that";
const ONE_IMAGE: &str = "give the folder that holds the images";
const DOWNLOAD: &str = "download the file itself";

/// An offset, the bytes there, what the file is, and how to load it.
const SIGNATURES: [(usize, &[u8], &str, &str); 20] = [
    (257, b"ustar", "a tar archive", UNPACK),
    (0, b"\x1f\x8b", "compressed with gzip", UNPACK),
    (0, b"BZh", "compressed with bzip2", UNPACK),
    (0, b"\xfd7zXZ", "compressed with xz", UNPACK),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK),
    (0, b"PK\x03\x04", "a ZIP archive", UNPACK),
    (0, b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (0, b"Rar!", "a RAR archive", UNPACK),
    (0, b"PAR1", "a Parquet table", EXPORT),
    (0, b"ARROW1", "an Arrow table", EXPORT),
    (0, b"\x89HDF", "an HDF5 file", EXPORT),
    (0, b"\x93NUMPY", "a NumPy array", EXPORT),
    (0, b"SQLite format", "an SQLite database", EXPORT),
    (16, b"\xde\xc0\xef\xbe", "an LMDB database", EXPORT),
    (0, b"\xff\xd8\xff", "one JPEG image", ONE_IMAGE),
    (0, b"\x89PNG", "one PNG image", ONE_IMAGE),
    (0, b"version https://git-lfs", "a pointer of Git LFS", DOWNLOAD),
    (0, b"<!DOCTYPE html", "a web page", DOWNLOAD),
    (0, b"<!doctype html", "a web page", DOWNLOAD),
    (0, b"<html", "a web page", DOWNLOAD),
];

/// Kinds that have no signature.
const EXTENSIONS: [(&[&str], &str, &str); 5] = [
    (&["csv", "tsv", "json", "jsonl"], "a table in text", AS_LIST),
    (&["arrow", "feather"], "an Arrow table", EXPORT),
    (&["tfrecord", "tfrecords"], "a TFRecord file", EXPORT),
    (&["pkl", "pickle"], "a pickle", EXPORT),
    (&["idx", "seek", "classes"], "a file that goes with a .rec", "give the .rec"),
];

/// A `.rec` of no other known kind passes, since it is more likely damaged.
pub(crate) fn refuse(file: &RecFile) -> Result<()> {
    let mut start = Vec::new();
    file.at(0).and_then(|at| at.take(512).read_to_end(&mut start)).map_err(Error::io(&file.path))?;
    if start.is_empty() || start.starts_with(&frame::MAGIC) {
        return Ok(());
    }
    let has_signature = |at: usize, signature| start.get(at..).is_some_and(|bytes| bytes.starts_with(signature));
    let extension = file.path.extension().unwrap_or_default();
    let (kind, advice) = if let Some(&(.., kind, advice)) = SIGNATURES.iter().find(|row| has_signature(row.0, row.1)) {
        (kind, advice)
    } else if paths::is_rec(&file.path) {
        return Ok(());
    } else {
        let known = EXTENSIONS.iter().find(|row| row.0.iter().any(|known| extension.eq_ignore_ascii_case(known)));
        known.map_or(("of no known kind", "if it is a damaged record file, `recfeed repair` saves the rest"), |row| {
            (row.1, row.2)
        })
    };
    Err(Error::Foreign { path: file.path.clone(), kind, advice })
}
