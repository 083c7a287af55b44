//! Which images of some records or of a shard or table are bad.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use image_decode::Decoder;
use image_source::{Error, Records, Result, Source};
use recordio::Reader;
use storage::Progress;

use crate::indexing::scanned;
use crate::parallel::for_each_image;

/// Decodes every image, on all cores, and gives the index and the error of each that fails.
pub fn undecodable(reader: Arc<Reader>, progress: Progress<'_>) -> Result<Vec<(usize, String)>> {
    bad_images(Arc::new(Records::as_stored(reader)), true, progress)
}

/// As [`undecodable`], for any source. Unless it `decodes`, it only reads each image and its labels.
fn bad_images(source: Arc<dyn Source>, decodes: bool, progress: Progress<'_>) -> Result<Vec<(usize, String)>> {
    let failure = move |image: Result<&[u8]>| match image {
        Ok(image) if decodes => Decoder::verify(image).err().map(|error| error.to_string()),
        Ok(_) => None,
        Err(error) => Some(without_place(&error)),
    };
    let mut failures = Vec::new();
    for_each_image(source, progress, failure, |index, failure| {
        failures.extend(failure.map(|failure| (index, failure)));
        Ok(())
    })?;
    Ok(failures)
}

fn without_place(error: &Error) -> String {
    match error {
        Error::Image { cause, .. } => cause.to_string(),
        Error::Sample { cause, .. } => cause.to_string(),
        Error::Records(recordio::Error::Damaged { damage, .. }) => damage.to_string(),
        other => other.to_string(),
    }
}

/// See [`verify_shard`] and [`verify_table`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShardVerification {
    /// The number of samples with no problem.
    pub intact: usize,
    /// Each names its place.
    pub problems: Vec<String>,
}

/// Reads all of one tar shard, compares its `.tidx` with it, and if it `decodes`, checks each image and field.
pub fn verify_shard(
    shard: &Path,
    options: &image_source::Options,
    decodes: bool,
    progress: Progress<'_>,
) -> Result<ShardVerification> {
    let source = match progress.part(0, 3, |progress| scanned(shard, options, progress)) {
        Err(Error::Io { path, cause }) if cause.kind() == ErrorKind::InvalidData => {
            return Ok(ShardVerification { intact: 0, problems: vec![Error::Io { path, cause }.to_string()] });
        }
        opened => Arc::new(opened?),
    };
    let mut bad = BTreeMap::from_iter(progress.part(1, 3, |progress| bad_images(source.clone(), decodes, progress))?);
    let mut buffer = Vec::new();
    for index in (0..source.len()).filter(|_| decodes) {
        progress.part(2, 3, |progress| progress.report_items(index, source.len()))?;
        if let Err(error) = source.check_fields(index, &mut buffer) {
            bad.entry(index).or_insert_with(|| without_place(&error));
        }
    }
    let of_samples = bad.iter().map(|(index, why)| format!("{}: {why}", source.describe(*index)));
    let fault = source.reader().shards()[0].fault_of_index();
    let of_index = fault.map(|fault| format!("{fault}; `recfeed index --force` writes it again"));
    Ok(ShardVerification { intact: source.len() - bad.len(), problems: of_samples.chain(of_index).collect() })
}

/// Reads each image and label of one Parquet file, and if it `decodes`, checks each image.
pub fn verify_table(
    file: &Path,
    options: &image_source::Options,
    decodes: bool,
    progress: Progress<'_>,
) -> Result<ShardVerification> {
    let source = match options.open_table(&[file.to_owned()], Progress::NONE) {
        Err(ref error @ (Error::Io { ref cause, .. } | Error::Sample { ref cause, .. }))
            if cause.kind() == ErrorKind::InvalidData =>
        {
            return Ok(ShardVerification { intact: 0, problems: vec![error.to_string()] });
        }
        opened => opened?.source,
    };
    let bad = bad_images(Arc::clone(&source), decodes, progress)?;
    let problems = bad.iter().map(|(index, why)| format!("{}: {why}", source.describe(*index))).collect();
    Ok(ShardVerification { intact: source.len() - bad.len(), problems })
}
