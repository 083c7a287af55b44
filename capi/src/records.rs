//! Reading and writing records.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;
use std::process;
use std::sync::{Arc, Mutex, PoisonError};

use imageiter::Result;
use recordio::{Header, Key, Label, Overwrite, Reader, Writer};

use crate::arguments::{self, both_cleared, cleared, given, kept_text, slice, text, with_kept};
use crate::status::{free, invalid, status};
use crate::unfinished;

/// Reads records by index. Any number of threads, and forked children, can use one at once.
pub struct recfeed_reader(Reader);

/// Writes a .rec and the .idx beside it. Any threads may call it, and take turns. In a forked child it can only be freed.
pub struct recfeed_writer {
    /// It is `None` once it has been finished.
    open: Arc<Mutex<Option<Writer>>>,
    owner: u32,
}

impl recfeed_writer {
    fn with<T>(&self, work: impl FnOnce(&mut Option<Writer>) -> Option<recordio::Result<T>>) -> Result<T> {
        if self.owner != process::id() {
            return Err(invalid("the writer was inherited through a fork, and belongs to the parent"));
        }
        let outcome = work(&mut self.open.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(outcome.ok_or_else(|| invalid("recfeed_writer_finish or recfeed_writer_discard has been called"))??)
    }
}

/// Opens a .rec file, a folder of them, a glob or a URL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_reader_open(
    path: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<recfeed_reader>>>>,
) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        // SAFETY: the header's contract.
        let path = unsafe { arguments::path("path", path) }?;
        *out = Some(Box::new(recfeed_reader(Reader::options().open([path])?)));
        Ok(())
    })
}

/// The number of records.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_reader_len(reader: Option<&recfeed_reader>, out: Option<&mut MaybeUninit<usize>>) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        *out = given("reader", reader)?.0.len();
        Ok(())
    })
}

/// The index of the record that has a key, such as "7".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_reader_find(
    reader: Option<&recfeed_reader>,
    key: *const c_char,
    out: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        // SAFETY: the header's contract.
        let key = Key::from(unsafe { text("key", key) }?);
        *out = given("reader", reader)?.0.index().find(&key).ok_or(recordio::Error::NoSuchKey(key))?;
        Ok(())
    })
}

/// The key of a record. It lives until this thread asks for another.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_reader_key(
    reader: Option<&recfeed_reader>,
    index: usize,
    out: Option<&mut MaybeUninit<*const c_char>>,
) -> c_int {
    thread_local!(static KEY: RefCell<CString> = RefCell::default());
    status(|| {
        let out = cleared("out", out)?;
        let reader = &given("reader", reader)?.0;
        let key = reader.index().key(index).ok_or(recordio::Error::OutOfRange { index, len: reader.len() })?;
        *out = kept_text(&KEY, &key.to_string());
        Ok(())
    })
}

/// The bytes of a record. They live until this thread reads another.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_reader_read(
    reader: Option<&recfeed_reader>,
    index: usize,
    record: Option<&mut MaybeUninit<*const u8>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    thread_local!(static BUFFER: RefCell<Vec<u8>> = RefCell::default());
    status(|| {
        let (record, len) = both_cleared(("record", record), ("len", len))?;
        let reader = &given("reader", reader)?.0;
        // The reader maps no file, so the record is always in the buffer.
        with_kept(&BUFFER, |buffer| {
            let bytes = reader.read(index, buffer)?;
            *record = bytes.as_ptr();
            *len = bytes.len();
            Ok(())
        })
    })
}

/// Closes the files.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_reader_free(reader: Option<Box<recfeed_reader>>) {
    free(reader);
}

/// Starts a .rec file. Unless `overwrite` is set, one that is there already is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_writer_create(
    path: *const c_char,
    overwrite: bool,
    out: Option<&mut MaybeUninit<Option<Box<recfeed_writer>>>>,
) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        // SAFETY: the header's contract.
        let path = unsafe { arguments::path("path", path) }?;
        let writer = Writer::create_with(path, if overwrite { Overwrite::Yes } else { Overwrite::No })?;
        let open = Arc::new(Mutex::new(Some(writer)));
        unfinished::keep_at_exit(&open);
        *out = Some(Box::new(recfeed_writer { open, owner: process::id() }));
        Ok(())
    })
}

/// Appends a record under a key, such as "7". A key that repeats is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_writer_write(
    writer: *mut recfeed_writer,
    key: *const c_char,
    record: *const u8,
    len: usize,
) -> c_int {
    // SAFETY: the header's contract. The reference is a shared one, since threads may call at once.
    let writer = unsafe { writer.as_ref() };
    status(|| {
        // SAFETY: the header's contract.
        let (key, record) = unsafe { (text("key", key)?, slice("record", record, len)?) };
        given("writer", writer)?.with(|open| Some(open.as_mut()?.write(key, record))).map(drop)
    })
}

/// Gives both files their names. Until it has succeeded, neither is there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_writer_finish(writer: *mut recfeed_writer) -> c_int {
    // SAFETY: the header's contract. The reference is a shared one, since threads may call at once.
    let writer = unsafe { writer.as_ref() };
    status(|| given("writer", writer)?.with(|open| open.take().map(Writer::finish)))
}

/// Deletes what has been written, in place of finishing it. The writer must still be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_writer_discard(writer: *mut recfeed_writer) -> c_int {
    // SAFETY: the header's contract. The reference is a shared one, since threads may call at once.
    let writer = unsafe { writer.as_ref() };
    status(|| {
        given("writer", writer)?.with(|open| {
            drop(open.take().map(Writer::discard_unless_finished));
            Some(Ok(()))
        })
    })
}

/// Records that are neither finished nor discarded are kept in hidden files, which a line on standard error names.
/// So they are if the program exits without this call.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_writer_free(writer: Option<Box<recfeed_writer>>) {
    match writer {
        // The unfinished files are the parent's.
        Some(writer) if writer.owner != process::id() => std::mem::forget(writer),
        writer => free(writer),
    }
}

/// Makes a record of an encoded image, its id and its labels. It lives until this thread packs another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_pack(
    id: u64,
    labels: *const f32,
    label_count: usize,
    image: *const u8,
    image_len: usize,
    record: Option<&mut MaybeUninit<*const u8>>,
    len: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    thread_local!(static RECORD: RefCell<Vec<u8>> = RefCell::default());
    status(|| {
        let (record, len) = both_cleared(("record", record), ("len", len))?;
        // SAFETY: the header's contract.
        let (labels, image) = unsafe { (slice("labels", labels, label_count)?, slice("image", image, image_len)?) };
        let label = Label::exact(&Vec::from_iter(labels.iter().map(|&label| f64::from(label))))?;
        // Before the last result is let go of, which the image may be a part of.
        let packed = Header::new(id, label).pack(image);
        with_kept(&RECORD, |kept| {
            *kept = packed;
            *record = kept.as_ptr();
            *len = kept.len();
        });
        Ok(())
    })
}

/// Takes a record apart. The image starts at `image_offset` in it, and the labels live until this thread unpacks another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_unpack(
    record: *const u8,
    len: usize,
    id: Option<&mut MaybeUninit<u64>>,
    labels: Option<&mut MaybeUninit<*const f32>>,
    label_count: Option<&mut MaybeUninit<usize>>,
    image_offset: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    thread_local!(static HEADER: RefCell<Header> = RefCell::default());
    status(|| {
        let of_image = both_cleared(("id", id), ("image_offset", image_offset));
        let (labels, label_count) = both_cleared(("labels", labels), ("label_count", label_count))?;
        let (id, image_offset) = of_image?;
        // SAFETY: the header's contract.
        let record = unsafe { slice("record", record, len) }?;
        with_kept(&HEADER, |header| {
            let image =
                header.refill(record).map_err(|damage| imageiter::image_decode::Error::Decode(damage.to_string()))?;
            *id = header.id;
            *image_offset = len - image.len();
            *labels = header.label.values().as_ptr();
            *label_count = header.label.values().len();
            Ok(())
        })
    })
}
