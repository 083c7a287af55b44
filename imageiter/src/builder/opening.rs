//! Opens the paths of a spec once, and again only if an option that bears on them has changed.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use image_source::{Blend, Source};
use storage::Progress;

use super::spec::Spec;
use crate::error::{Result, require};

/// The options that decide what some paths open as.
#[derive(Clone, PartialEq)]
pub(super) struct Paths {
    paths: Vec<PathBuf>,
    blend: Vec<Vec<PathBuf>>,
    root: Option<PathBuf>,
    image_column: Option<String>,
    label_field: Option<String>,
    index_folder: Option<PathBuf>,
    cache: Option<PathBuf>,
    cache_size: u64,
    patience: Option<Duration>,
}

impl Paths {
    pub fn of_images(spec: &Spec) -> Self {
        Self {
            paths: spec.source.clone(),
            blend: spec.blend.clone(),
            root: spec.root.clone(),
            image_column: spec.image_column.clone(),
            label_field: spec.label_column.clone(),
            index_folder: spec.index_folder.clone(),
            cache: spec.cache.clone(),
            cache_size: spec.cache_size,
            patience: spec.patience,
        }
    }

    pub fn of_masks(spec: &Spec) -> Self {
        Self {
            paths: spec.masks.clone(),
            blend: Vec::new(),
            root: None,
            image_column: None,
            label_field: None,
            ..Self::of_images(spec)
        }
    }

    fn open(&self, progress: Progress<'_>) -> Result<Arc<dyn Source>> {
        let options = self.options();
        if self.blend.is_empty() {
            return Ok(options.open(&self.paths, progress)?);
        }
        require(self.paths.is_empty(), || "give source or blend, and not both".to_owned())?;
        let sets = self.blend.iter().map(|paths| options.open_for_blend(paths, progress));
        Ok(Arc::new(Blend::new(sets.collect::<Result<_, _>>()?)?))
    }

    fn options(&self) -> image_source::Options {
        let mut storage = storage::Options::default();
        storage.cache.clone_from(&self.cache);
        storage.cache_size = self.cache_size;
        storage.patience = self.patience.unwrap_or(storage.patience);
        let mut options = image_source::Options::default();
        options.root.clone_from(&self.root);
        options.image_column.clone_from(&self.image_column);
        options.label_field.clone_from(&self.label_field);
        options.shards.index_folder.clone_from(&self.index_folder);
        options.shards.storage = storage::Storage::new(storage);
        options
    }
}

impl Spec {
    /// What its source is opened with.
    pub fn source_options(&self) -> image_source::Options {
        Paths::of_images(self).options()
    }

    /// Opens its `source` or its `blend`. `progress` counts shards.
    pub fn open_source(&self, progress: Progress<'_>) -> Result<Arc<dyn Source>> {
        Paths::of_images(self).open(progress)
    }
}

/// A source, with what has been counted of it.
pub(super) struct Opened {
    pub source: Arc<dyn Source>,
    pub counts_by_set: OnceLock<Vec<u32>>,
}

type Latest = (Paths, Arc<Opened>);

/// Where a builder has a source from. Its clones share what it has opened.
#[derive(Clone)]
pub(super) enum Origin {
    Given(Arc<Opened>),
    Named(Arc<Mutex<Option<Latest>>>),
}

impl Origin {
    pub fn given(source: Arc<dyn Source>) -> Self {
        Self::Given(Arc::new(Opened { source, counts_by_set: OnceLock::new() }))
    }

    pub fn named() -> Self {
        Self::Named(Arc::default())
    }

    pub fn is_given(&self) -> bool {
        matches!(self, Self::Given(_))
    }

    pub fn open(&self, paths: Paths) -> Result<Arc<Opened>> {
        let mut latest = match self {
            Self::Given(opened) => return Ok(Arc::clone(opened)),
            Self::Named(latest) => latest.lock().unwrap_or_else(PoisonError::into_inner),
        };
        if let Some((known, opened)) = &*latest
            && *known == paths
        {
            return Ok(Arc::clone(opened));
        }
        let source = paths.open(Progress::NONE)?;
        let opened = Arc::new(Opened { source, counts_by_set: OnceLock::new() });
        *latest = Some((paths, Arc::clone(&opened)));
        Ok(opened)
    }
}
