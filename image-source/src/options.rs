use std::path::PathBuf;

/// How to open a source by its paths. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where the paths of a `.lst` or of a Parquet table start. The default is the list's folder, or the working one.
    pub root: Option<PathBuf>,
    /// The column of a Parquet table that holds the images, in place of `image`.
    pub image_column: Option<String>,
    /// The field of a shard or the column of a table that holds the labels, in place of `cls` or `label`.
    /// With an empty name, a table has none.
    pub label_field: Option<String>,
    /// How shards are opened. Records are read through the same storage.
    pub shards: tar_shards::Options,
}
