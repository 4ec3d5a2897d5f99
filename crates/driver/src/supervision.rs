//! Tells `wavetank run` what this process's GPUs are doing.
//!
//! Ctrl-C kills a program before anyone could ask it anything, and its signal handlers are its own. So the state of
//! long kernels is sent all the time, and `wavetank run` prints the last that it heard.

use std::io::{self, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::sync::{Arc, Mutex, Once, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wavetank_gpu::{Device, Finding, Finished, Trace, Underway, spawn_quiet};

use crate::lock;

const PERIOD: Duration = Duration::from_millis(250);
/// Younger kernels are not reported.
const LONG: Duration = Duration::from_millis(100);
/// Reports take at most one part in this many of a core, however large the code object that they read.
const THRIFT: u32 = 20;

/// What `wavetank run` wants to hear.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Supervision {
    /// The name of its abstract socket.
    pub address: String,
    pub summary: bool,
    pub trace: Option<Trace>,
}

/// One line of JSON.
#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    /// A runtime has taken a GPU into use. One that does not know the processor only lists it.
    Adopted,
    Finished(Finished),
    Underway(Vec<Underway>),
    /// A kernel's name. The answer is one byte: 1 to check it, 0 not to.
    MayCheck(String),
    /// It is answered too, so that the program cannot end before the finding has been heard.
    Found(Box<Finding>),
}

struct Link {
    stream: Mutex<UnixStream>,
    devices: Vec<Arc<Device>>,
}

static LINK: OnceLock<Link> = OnceLock::new();

/// A process that has outlived `wavetank run` finds nobody to tell, and goes on without.
pub(crate) fn attach(supervision: &Supervision, devices: Vec<Arc<Device>>) {
    for device in &devices {
        supervision.trace.iter().for_each(|trace| device.set_trace(trace.clone()));
        if supervision.summary {
            device.set_recorder(Box::new(|kernel| send(&Message::Finished(kernel))));
        }
    }
    if let Ok(stream) = connect(&supervision.address) {
        LINK.get_or_init(|| Link { stream: Mutex::new(stream), devices });
    }
}

pub(crate) fn connect(address: &str) -> io::Result<UnixStream> {
    let mut stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(address)?)?;
    stream.read_exact(&mut [0])?;
    Ok(stream)
}

fn send(message: &Message) {
    exchange(message, &mut []);
}

pub(crate) fn ask(message: &Message) -> bool {
    let mut answer = [0];
    exchange(message, &mut answer);
    answer == [1]
}

fn exchange(message: &Message, answer: &mut [u8]) {
    if let (Some(link), Ok(line)) = (LINK.get(), serde_json::to_string(message)) {
        let mut stream = lock(&link.stream);
        _ = stream.write_all((line + "\n").as_bytes()).and_then(|()| stream.read_exact(answer));
    }
}

/// Hears the number of each KFD ioctl.
pub(crate) fn note_ioctl(number: u8) {
    const CREATE_QUEUE: u8 = 0x02;
    const SET_SCRATCH_BACKING: u8 = 0x11;
    const SET_TRAP_HANDLER: u8 = 0x13;
    static ADOPTION: Once = Once::new();
    static REPORTING: Once = Once::new();
    if matches!(number, CREATE_QUEUE | SET_SCRATCH_BACKING | SET_TRAP_HANDLER) {
        ADOPTION.call_once(|| send(&Message::Adopted));
    }
    if let (CREATE_QUEUE, Some(link)) = (number, LINK.get()) {
        REPORTING.call_once(|| _ = spawn_quiet("wavetank-watch", || report_long_kernels(link)));
    }
}

fn report_long_kernels(link: &Link) {
    let mut had_any = false;
    loop {
        let started = Instant::now();
        let underway: Vec<Underway> = link.devices.iter().flat_map(|device| device.underway(LONG)).collect();
        if std::mem::replace(&mut had_any, !underway.is_empty()) || had_any {
            send(&Message::Underway(underway));
        }
        std::thread::sleep((started.elapsed() * THRIFT).clamp(PERIOD, 8 * PERIOD));
    }
}
