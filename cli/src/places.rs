//! The options that say where data and its indexes lie.

use std::path::PathBuf;

use imageiter::Spec;
use imageiter::image_source::Options;

#[derive(clap::Args)]
pub struct Places {
    /// The folder that holds the .tidx and .seek files of tar shards [default: the shards' own]
    #[arg(long, value_name = "FOLDER")]
    index_folder: Option<PathBuf>,
    /// For Parquet files: the column that holds the images [default: image]
    #[arg(long, value_name = "COLUMN")]
    image_column: Option<String>,
    /// The field of a shard, or the column of a Parquet file, that holds the labels [default: cls, or label]
    #[arg(long, value_name = "FIELD", visible_alias = "label-column")]
    label_field: Option<String>,
    /// Keep what is fetched from a server in this folder
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// The most that the cache holds [default: 100000]
    #[arg(long, value_name = "MB", requires = "cache")]
    cache_size_mb: Option<u64>,
}

impl Places {
    pub fn fill(&self, spec: &mut Spec) {
        spec.index_folder = self.index_folder.clone().or(spec.index_folder.take());
        spec.image_column = self.image_column.clone().or(spec.image_column.take());
        spec.label_column = self.label_field.clone().or(spec.label_column.take());
        spec.cache = self.cache.clone().or(spec.cache.take());
        spec.cache_size = self.cache_size_mb.map_or(spec.cache_size, |megabytes| megabytes.saturating_mul(1_000_000));
    }

    pub fn options(&self) -> Options {
        let mut spec = Spec::default();
        self.fill(&mut spec);
        spec.source_options()
    }
}
