//! Which files are images, by their names and by their first bytes.

use tar_shards::Subject;

/// The formats that are decoded, with JPEG first.
const DECODED: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "mpo", "png", "bmp", "tif", "tiff", "webp", "gif", "ppm", "pgm", "pbm", "pnm", "pam",
];

/// Formats that are not decoded. Such a file is a sample all the same, and a bad one, so that none is lost in silence.
const NOT_DECODED: &[&str] = &[
    "avif", "heic", "heif", "jxl", "jp2", "j2k", "jpx", "exr", "hdr", "tga", "psd", "svg", "dcm", "dng", "cr2", "cr3",
    "nef", "arw", "orf", "raf", "rw2",
];

/// What often lies among images and is surely none, so that it need not be opened.
const NO_IMAGES: &[&str] = &[
    "txt", "md", "json", "jsonl", "xml", "csv", "tsv", "yaml", "yml", "html", "log", "py", "sh", "ipynb", "lst",
    "classes", "idx", "tidx", "seek", "cls", "caption", "xmp", "rec", "tar", "zip", "gz", "parquet", "npy", "npz",
    "pt", "pth", "pkl", "mat", "pts", "mp4", "wav",
];

/// An offset, and the bytes there.
const SIGNATURES: &[(usize, &[u8])] = &[
    (0, b"\xff\xd8\xff"),
    (0, b"\x89PNG"),
    (0, b"GIF8"),
    (0, b"II*\0"),
    (0, b"MM\0*"),
    (8, b"WEBP"),
    (4, b"ftypavi"),
    (4, b"ftyphei"),
    (4, b"ftypmif"),
    (4, b"JXL "),
    (4, b"jP  "),
];

/// So many bytes of a file tell whether it is an image.
pub(crate) const SIGNATURE_LEN: u64 = 16;

pub(crate) const IMAGES: Subject = Subject {
    noun: "image",
    extensions: DECODED,
    rare_extensions: NOT_DECODED,
    other_extensions: NO_IMAGES,
    starts_as_one: starts_as_image,
};

pub(crate) fn starts_as_image(start: &[u8]) -> bool {
    let has = |at: usize, signature: &[u8]| start.get(at..).is_some_and(|bytes| bytes.starts_with(signature));
    // Text may start with the two letters of a BMP too.
    SIGNATURES.iter().any(|&(at, signature)| has(at, signature)) || (has(0, b"BM") && has(6, &[0; 4]))
}

/// A path as `Source::names` has it. The key of a shard's sample has no extension to lose.
pub(crate) fn name_of(path: &str) -> String {
    let is_of_image = |extension: &str| IMAGES.by_name(extension).is_subject();
    let stem = path.rsplit_once('.').filter(|(_, extension)| is_of_image(extension)).map_or(path, |(stem, _)| stem);
    stem.replace(std::path::MAIN_SEPARATOR, "/")
}
