use std::path::PathBuf;

/// How to open a source by its paths. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where the paths of a `.lst` start. The default is its own folder.
    pub root: Option<PathBuf>,
    /// The field of a shard that holds each sample's class, in place of `cls`.
    pub label_field: Option<String>,
    /// How shards are opened. Records are read through the same storage.
    pub shards: tar_shards::Options,
}
