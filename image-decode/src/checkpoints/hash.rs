/// XXH3. It is never 0, which marks an empty slot.
pub(crate) fn content_hash(image: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot(image).max(1)
}
