//! What Linux does in its own way.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::fs::{
    FallocateFlags, MemfdFlags, Mode, SealFlags, fallocate, fchmod, fcntl_add_seals, fstatvfs, ftruncate, memfd_create,
};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{RecvFlags, SendFlags};
use rustix::process::{Resource, getrlimit};

use super::failed;
use crate::{Error, Result};

pub(super) const SEND_FLAGS: SendFlags = SendFlags::NOSIGNAL;
pub(super) const RECEIVE_FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;

/// A sealed memfd, or `None` where `shm_open` must be used.
pub(super) fn create_anonymous(len: usize) -> Result<Option<OwnedFd>> {
    match std::env::var_os("SHM_STORAGE_BACKEND") {
        Some(name) if name == "shm_open" => return Ok(None),
        Some(name) if name != "memfd" && !name.is_empty() => {
            return Err(Error::Invalid(format!("SHM_STORAGE_BACKEND is {name:?}, but must be memfd or shm_open")));
        }
        _ => {}
    }
    let fd = match memfd_create("shm-storage", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING) {
        // An old kernel, or a sandbox.
        Err(Errno::NOSYS | Errno::PERM | Errno::ACCESS) => return Ok(None),
        fd => fd.map_err(failed("create shared memory"))?,
    };
    // Only its owner can reach it through /proc in any case.
    let _ = fchmod(&fd, Mode::RUSR | Mode::WUSR);
    reserve(&fd, len)?;
    // A holder that shrank it would give all others SIGBUS.
    fcntl_add_seals(&fd, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)
        .map_err(failed("seal shared memory"))?;
    Ok(Some(fd))
}

/// Setting the size alone reserves nothing, and a full `/dev/shm` would then be SIGBUS at the first write.
pub(super) fn reserve(fd: &OwnedFd, len: usize) -> Result<()> {
    // A signal undoes a whole call, so under a fast timer only small calls make progress.
    const STEP: usize = 1 << 21;
    if let Some(limit) = getrlimit(Resource::Fsize).current.filter(|&limit| len as u64 > limit) {
        // Passing it would raise SIGXFSZ.
        return Err(Error::Limit(format!(
            "{len} bytes of shared memory are over the file size limit (ulimit -f) of {limit} bytes"
        )));
    }
    let allocate = |start: usize| {
        retry_on_intr(|| fallocate(fd, FallocateFlags::empty(), start as u64, STEP.min(len - start) as u64))
    };
    match (0..len).step_by(STEP).try_for_each(allocate) {
        Err(Errno::OPNOTSUPP) => ftruncate(fd, len as u64).map_err(failed("size shared memory")),
        Err(Errno::NOSPC) => Err(Error::Limit(match fstatvfs(fd).map(|space| space.f_blocks * space.f_frsize) {
            Ok(size @ 1..) => format!("there is no room for {len} more bytes in /dev/shm, whose size is {size} bytes"),
            _ => format!("the system's commit limit leaves no room for {len} more bytes of shared memory"),
        })),
        other => other.map_err(failed("reserve shared memory")),
    }
}

/// The limits of this process's control group and of those above it.
pub(super) fn container_memory_limit() -> Option<usize> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    limit_files(&groups).filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

/// Each line of `groups` is `id:controllers:path`. Version 2 has one, which names no controller.
fn limit_files(groups: &str) -> impl Iterator<Item = PathBuf> {
    let versions = [("", "/sys/fs/cgroup", "memory.max"), ("memory", "/sys/fs/cgroup/memory", "memory.limit_in_bytes")];
    versions.into_iter().flat_map(|(controller, mount, file)| {
        let own = groups.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
            controllers.split(',').any(|name| name == controller).then_some(path)
        });
        Path::new(own.unwrap_or("")).ancestors().map(move |group| Path::new(mount).join(group).join(file))
    })
}

/// Linux makes descriptors close-on-exec from the start, so nothing needs to be kept apart from spawning.
pub(super) fn apart_from_spawning<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub(super) fn prepare_socket(_: &UnixStream) {}

pub(super) fn prepare_received(_: &OwnedFd) {}

/// A test cannot put itself into a control group.
#[cfg(test)]
mod tests {
    #[test]
    fn the_limits_of_all_enclosing_groups_are_read_in_both_versions() {
        let wanted = [
            "user/memory.max",
            "memory.max",
            "memory/slurm/job/memory.limit_in_bytes",
            "memory/slurm/memory.limit_in_bytes",
            "memory/memory.limit_in_bytes",
        ];
        let found: Vec<_> = super::limit_files("5:cpu:/other\n4:blkio,memory:/slurm/job\n0::/user\n").collect();
        assert_eq!(found, wanted.map(|file| std::path::Path::new("/sys/fs/cgroup").join(file)));
    }
}
