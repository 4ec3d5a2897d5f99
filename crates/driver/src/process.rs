//! The driver's life in a process: which calls are ours, and when it starts.

use std::cell::Cell;
use std::ffi::{CStr, CString, OsString};
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::sync::{Arc, OnceLock};
use std::{fs, process};

use wavetank_gpu::{Checker, Options};
use wavetank_machine::Machine;

use crate::backing::Limit;
use crate::ioctl::{Errno, Ioctl};
use crate::kfd::{self, Kfd};
use crate::topology::{KFD_NODE, MACHINE_FILE, NAMES_FILE, RENDER_NODE, STAND_INS};
use crate::{Error, Settings, drm, report};

/// Where a path that we stand in for leads.
pub struct Route {
    pub path: CString,
    /// If so, opening it means [`open_device`], and `path` is a character device for other calls to find.
    pub is_device: bool,
}

/// `None` for every path that has nothing to do with the GPU, at no more cost than a few comparisons.
pub fn route(path: &CStr) -> Option<Route> {
    let path = path.to_bytes();
    let below = |&(original, ours): &(&str, &'static str)| {
        let rest = path.strip_prefix(original.as_bytes())?;
        matches!(rest.first(), None | Some(b'/')).then_some((ours, rest))
    };
    // libdrm finds a GPU's name in this list, wherever it is installed.
    let names = || (path.ends_with(b"/amdgpu.ids") && DRIVER.get().is_some()).then_some((NAMES_FILE, &[][..]));
    let (ours, rest) = STAND_INS.iter().find_map(below).or_else(names)?;
    let relative = [ours.as_bytes(), rest].concat();
    let is_node = relative == KFD_NODE.as_bytes() || relative.starts_with(RENDER_NODE.as_bytes());
    let path = Settings::of_this_process()?.files.join(OsString::from_vec(relative));
    if is_node && path.exists() {
        return Some(Route { is_device: true, path: c"/dev/null".into() });
    }
    Some(Route { is_device: false, path: CString::new(path.into_os_string().into_vec()).ok()? })
}

struct Driver {
    process: u32,
    kfd: Kfd,
}

static DRIVER: OnceLock<Option<Driver>> = OnceLock::new();

impl Driver {
    fn start() -> Result<Self, Error> {
        let settings = Settings::of_this_process().ok_or(Error::Settings("use `wavetank run`".into()))?;
        let file = settings.files.join(MACHINE_FILE);
        let origin = file.to_string_lossy();
        let text = fs::read_to_string(&file).map_err(|error| Error::Settings(format!("{origin}: {error}")))?;
        let (machine, _) = Machine::parse(&text, &origin).map_err(|error| Error::Machine(error.to_string()))?;
        let &Settings { threads, engine, fast_mfma, timing, check, shuffle, .. } = settings;
        let (timing, checker) = (timing.map(Into::into), check.map(|check| Arc::new(Checker::new(check.options))));
        let options = Options { threads, engine, fast_mfma, timing, checker, shuffle, ..Options::default() };
        let kfd = Kfd::new(&machine, &options)?;
        crate::supervision::attach(&settings.supervision, kfd.devices());
        check.iter().for_each(|check| crate::checking::attach(check, &kfd));
        settings.profile.iter().for_each(|address| crate::profiling::attach(address, &kfd));
        check_address_limit(&machine)?;
        Ok(Self { process: process::id(), kfd })
    }

    /// A forked child has our data but none of our threads, and perhaps a lock that one of them held.
    fn kfd(&self) -> Result<&Kfd, Errno> {
        if self.process == process::id() {
            return Ok(&self.kfd);
        }
        report(format_args!("error: this process cannot use the GPU, as it was forked after its parent had begun to"));
        Err(Errno::NO_DEVICE)
    }
}

/// ROCr reserves addresses for each XCD's scratch memory, and crashes if it cannot.
fn check_address_limit(machine: &Machine) -> Result<(), Error> {
    const SCRATCH_PER_XCD: u64 = 4 << 30;
    const ALL_ELSE: u64 = 2 << 30;
    let needed = SCRATCH_PER_XCD * u64::from(machine.xcd_count()) * u64::from(machine.num_gpus()) + ALL_ELSE;
    let limit = Limit::AddressSpace.bytes().filter(|&limit| limit < needed);
    limit.map_or(Ok(()), |limit| Err(Error::AddressLimit { needed, limit }))
}

thread_local!(static IS_VISITING: Cell<bool> = const { Cell::new(false) });

/// A thread's stay in the driver. The calls that we make meanwhile come back through the hooks, and must pass by.
pub(crate) struct Visit {
    pub kfd: &'static Kfd,
}

impl Visit {
    /// `None` if this process has no driver running, or this thread is in it already.
    pub fn begin() -> Option<Self> {
        let driver = DRIVER.get()?.as_ref().filter(|driver| driver.process == process::id())?;
        (!IS_VISITING.replace(true)).then(|| Self { kfd: &driver.kfd })
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        IS_VISITING.set(false);
    }
}

/// Opens `/dev/kfd` or a render node. They are all one file, since each ioctl says which driver and GPU it is for.
pub fn open_device() -> Result<OwnedFd, Errno> {
    let start =
        || Driver::start().inspect_err(|error| report(format_args!("error: wavetank has no GPU: {error}"))).ok();
    Ok(DRIVER.get_or_init(start).as_ref().ok_or(Errno::NO_DEVICE)?.kfd()?.backing.open()?)
}

/// `None` if the call is not for one of our devices.
pub fn ioctl(fd: RawFd, call: Ioctl) -> Option<Result<(), Errno>> {
    let driver = DRIVER.get()?.as_ref()?;
    let is_ours = matches!(call.family(), kfd::FAMILY | drm::FAMILY) && driver.kfd.backing.is_behind(fd);
    let _visit = is_ours.then(Visit::begin);
    is_ours.then(|| match call.family() {
        kfd::FAMILY => driver.kfd().inspect(|_| crate::supervision::note_ioctl(call.number()))?.ioctl(call),
        _ => drm::ioctl(driver.kfd()?, call),
    })
}
