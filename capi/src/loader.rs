//! Image loaders.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;
use std::process;
use std::sync::{Mutex, MutexGuard, PoisonError};

use imageiter::mxnet::Params;
use imageiter::{Builder, ImageLoader, Progress, Result, Spec, dataloader};

use crate::arguments::{cleared, given, kept_text, slice, text};
use crate::batch::recfeed_batch;
use crate::status::{free, invalid, status};

/// Makes batches on threads of its own. Any threads may call it, and take turns. In a forked child it can only be freed.
pub struct recfeed_loader {
    running: Mutex<Running>,
    owner: u32,
}

struct Running {
    loader: ImageLoader,
    is_in_epoch: bool,
}

impl recfeed_loader {
    fn new(builder: Builder) -> Result<Box<Self>> {
        let running = Mutex::new(Running { loader: builder.build()?, is_in_epoch: false });
        Ok(Box::new(Self { running, owner: process::id() }))
    }
}

fn locked(loader: Option<&recfeed_loader>) -> Result<MutexGuard<'_, Running>> {
    let recfeed_loader { running, owner } = given("loader", loader)?;
    // After a fork, the lock may be held by a thread that is not there.
    if *owner != process::id() {
        return Err(dataloader::Error::Forked { owner: *owner }.into());
    }
    Ok(running.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Opens a loader from its options as JSON, under Python's names: {"source": "a.rec", "preset": "train", "seed": 5}.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_loader_open(
    spec_json: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<recfeed_loader>>>>,
) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        // SAFETY: the header's contract.
        let json = unsafe { text("spec_json", spec_json) }?;
        *out = Some(recfeed_loader::new(Spec::from_json(json)?.builder()?)?);
        Ok(())
    })
}

/// Opens a loader from `count` of MXNet's parameters, such as "data_shape" and "(3,224,224)".
///
/// `iterator` is "ImageRecordIter", "ImageRecordUInt8Iter", "ImageRecordInt8Iter" or "ImageDetRecordIter".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_loader_open_mxnet(
    iterator: *const c_char,
    count: usize,
    keys: *const *const c_char,
    values: *const *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<recfeed_loader>>>>,
) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        let mut pairs = Vec::new();
        // SAFETY: the header's contract, for the two lists and for each string.
        let iterator = unsafe {
            for (&key, &value) in slice("keys", keys, count)?.iter().zip(slice("values", values, count)?) {
                pairs.push((text("a key", key)?, text("a value", value)?));
            }
            text("iterator", iterator)?
        };
        *out = Some(recfeed_loader::new(Params::parse(pairs)?.iterator(iterator, Progress::NONE)?)?);
        Ok(())
    })
}

/// Waits for the next batch. At the end of an epoch that is NULL, and the call after it starts the next epoch.
///
/// An error takes the place of its batch, and the epoch goes on. After RECFEED_UNAVAILABLE the epoch ends, and loading the
/// loader's own state tries that batch again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_loader_next(
    loader: *mut recfeed_loader,
    out: Option<&mut MaybeUninit<Option<Box<recfeed_batch>>>>,
) -> c_int {
    // SAFETY: the header's contract. The reference is a shared one, since threads may call at once.
    let loader = unsafe { loader.as_ref() };
    status(|| {
        let out = cleared("out", out)?;
        let mut running = locked(loader)?;
        if !running.is_in_epoch {
            running.loader.start_epoch();
        }
        let next = running.loader.next_batch();
        running.is_in_epoch = next.is_some();
        *out = next.transpose()?.map(|batch| Box::new(recfeed_batch::new(&batch)));
        Ok(())
    })
}

/// The number of batches in the whole of the running epoch, or of the next if none is running.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_loader_len(loader: Option<&recfeed_loader>, out: Option<&mut MaybeUninit<usize>>) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        let running = locked(loader)?;
        *out = if running.is_in_epoch { running.loader.len() } else { running.loader.upcoming_len() }?;
        Ok(())
    })
}

/// The epoch of the next batch, from 0.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_loader_epoch(loader: Option<&recfeed_loader>, out: Option<&mut MaybeUninit<u64>>) -> c_int {
    status(|| {
        let out = cleared("out", out)?;
        let running = locked(loader)?;
        *out = if running.is_in_epoch { running.loader.state().epoch } else { running.loader.epoch() };
        Ok(())
    })
}

/// Leaves a running epoch, and makes this one the next. If it is next anyway, a resumed place is kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_loader_set_epoch(loader: *mut recfeed_loader, epoch: u64) -> c_int {
    // SAFETY: the header's contract. The reference is a shared one, since threads may call at once.
    let loader = unsafe { loader.as_ref() };
    status(|| {
        let mut running = locked(loader)?;
        running.loader.set_epoch(epoch);
        running.is_in_epoch = false;
        Ok(())
    })
}

/// The place after the latest batch, as JSON that Rust and Python load too. It lives until this thread asks for another.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_loader_state(
    loader: Option<&recfeed_loader>,
    out: Option<&mut MaybeUninit<*const c_char>>,
) -> c_int {
    thread_local!(static STATE: RefCell<CString> = RefCell::default());
    status(|| {
        let out = cleared("out", out)?;
        *out = kept_text(&STATE, &serde_json::json!(locked(loader)?.loader.state()).to_string());
        Ok(())
    })
}

/// Makes the next batch the one after a state. Threads, batch size and ranks may have changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn recfeed_loader_load_state(loader: *mut recfeed_loader, state_json: *const c_char) -> c_int {
    // SAFETY: the header's contract. The reference is a shared one, since threads may call at once.
    let loader = unsafe { loader.as_ref() };
    status(|| {
        // SAFETY: the header's contract.
        let state = serde_json::from_str(unsafe { text("state_json", state_json) }?);
        let state = state.map_err(|error| invalid(format!("the state: {error}")))?;
        let mut running = locked(loader)?;
        running.loader.load_state(&state)?;
        running.is_in_epoch = false;
        Ok(())
    })
}

/// Stops the loader's threads and waits for them. Its batches stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_loader_free(loader: Option<Box<recfeed_loader>>) {
    free(loader);
}
