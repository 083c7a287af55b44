//! Files of other kinds that people take for record files or shards.

use std::path::Path;

use crate::expand::has_extension;

const AS_SHARD: &str =
    "ImageLoader, `info`, `verify` and `pack` read it as a WebDataset shard if its name ends in .tar";
const DECOMPRESS: &str = "decompress it, since a compressed .rec or .tar cannot be read by position";
const UNPACK: &str = "unpack it, and give the files or the folder";
const AS_TABLE: &str = "load it in Python with datasets, pyarrow, pandas or Polars, and give ImageLoader the table";
const AS_PARQUET: &str =
    "ImageLoader, `info`, `verify` and `pack` read it if its name ends in .parquet, in Rust with the feature `parquet`";
const AS_SEQUENCE: &str = "open it in Python, and give ImageLoader a sequence of (encoded image, label)";
const ONE_IMAGE: &str = "give the folder that holds the images";
const DOWNLOAD: &str = "download the file itself";

/// An offset, the bytes there, what the file is, and how to load it.
const SIGNATURES: [(usize, &[u8], &str, &str); 20] = [
    (257, b"ustar", "a tar archive", AS_SHARD),
    (0, b"\x1f\x8b", "compressed with gzip", DECOMPRESS),
    (0, b"BZh", "compressed with bzip2", DECOMPRESS),
    (0, b"\xfd7zXZ", "compressed with xz", DECOMPRESS),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd", DECOMPRESS),
    (0, b"PK\x03\x04", "a ZIP archive", UNPACK),
    (0, b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (0, b"Rar!", "a RAR archive", UNPACK),
    (0, b"PAR1", "a Parquet table", AS_PARQUET),
    (0, b"ARROW1", "an Arrow table", AS_TABLE),
    (0, b"\x89HDF", "an HDF5 file", AS_SEQUENCE),
    (0, b"\x93NUMPY", "a NumPy array", AS_SEQUENCE),
    (0, b"SQLite format", "an SQLite database", AS_SEQUENCE),
    (16, b"\xde\xc0\xef\xbe", "an LMDB database", AS_SEQUENCE),
    (0, b"\xff\xd8\xff", "one JPEG image", ONE_IMAGE),
    (0, b"\x89PNG", "one PNG image", ONE_IMAGE),
    (0, b"version https://git-lfs", "a pointer of Git LFS", DOWNLOAD),
    (0, b"<!DOCTYPE html", "a web page", DOWNLOAD),
    (0, b"<!doctype html", "a web page", DOWNLOAD),
    (0, b"<html", "a web page", DOWNLOAD),
];

/// Kinds that have no signature.
const EXTENSIONS: [(&[&str], &str, &str); 5] = [
    (&["csv", "tsv", "json", "jsonl"], "a table in text", AS_TABLE),
    (&["arrow", "feather"], "an Arrow table", AS_TABLE),
    (&["tfrecord", "tfrecords"], "a TFRecord file", AS_SEQUENCE),
    (&["pkl", "pickle"], "a pickle", AS_SEQUENCE),
    (&["idx", "tidx", "seek", "classes"], "a file that goes with a .rec or a .tar", "give that"),
];

/// A kind of file that holds no records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ForeignKind {
    /// What follows "it is".
    pub name: &'static str,
    /// How to load it.
    pub advice: &'static str,
}

impl ForeignKind {
    /// Knows a file by its first 512 bytes, or else by its extension.
    pub fn of(path: &Path, start: &[u8]) -> Option<Self> {
        let has_signature = |at: usize, signature| start.get(at..).is_some_and(|bytes| bytes.starts_with(signature));
        if let Some(&(.., name, advice)) = SIGNATURES.iter().find(|row| has_signature(row.0, row.1)) {
            return Some(Self { name, advice });
        }
        let &(_, name, advice) = EXTENSIONS.iter().find(|row| row.0.iter().any(|known| has_extension(path, known)))?;
        Some(Self { name, advice })
    }
}
