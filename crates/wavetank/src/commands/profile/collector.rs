//! Listens to the driver in each of the program's processes.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread::JoinHandle;

use wavetank_driver::ProfileMessage;
use wavetank_gpu::spawn_quiet;

use super::recorder::{Process, Recorder, Recorders};
use crate::commands::run::system::peer_of_our_user;

struct Connection {
    /// It closes when its process has been heard out.
    stream: Weak<UnixStream>,
    listening: JoinHandle<Process>,
}

pub struct Collector {
    address: String,
    /// In the order that they came. `None` once the program has ended.
    connections: Arc<Mutex<Option<Vec<Connection>>>>,
}

impl Collector {
    pub fn start(recorders: Recorders) -> io::Result<Collector> {
        let address = format!("wavetank-profile-{}-{:016x}", std::process::id(), fastrand::u64(..));
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&address)?)?;
        let connections = Arc::new(Mutex::new(Some(Vec::new())));
        let theirs = connections.clone();
        spawn_quiet("wavetank-accept", move || {
            for stream in listener.incoming().flatten().map(Arc::new) {
                let Some(process) = peer_of_our_user(&stream) else { continue };
                let Some(connections) = &mut *theirs.lock().unwrap_or_else(PoisonError::into_inner) else { return };
                let (recorder, weak) = (recorders.make(command_of(process)), Arc::downgrade(&stream));
                let listening = spawn_quiet("wavetank-record", move || listen(&stream, recorder));
                connections.extend(listening.map(|listening| Connection { stream: weak, listening }));
            }
        })?;
        Ok(Collector { address, connections })
    }

    /// The name of its abstract socket.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Takes in all that has been sent. Processes that outlive the program are not waited for.
    pub fn finish(self) -> Vec<Process> {
        let connections = self.connections.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or_default();
        for stream in connections.iter().filter_map(|connection| connection.stream.upgrade()) {
            _ = stream.shutdown(Shutdown::Read);
        }
        connections
            .into_iter()
            .map(|connection| connection.listening.join().expect("recording does not panic"))
            .collect()
    }
}

fn command_of(process: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect()
}

fn listen(mut stream: &UnixStream, mut recorder: Recorder) -> Process {
    // A driver waits for this byte, so we know of every process before it can end.
    _ = stream.write_all(b"\n");
    // A process that is killed may leave half a line.
    for message in BufReader::new(stream).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
        match message {
            ProfileMessage::Starting { gpu, number, kernel } => {
                _ = stream.write_all(&[recorder.wants(gpu, number, &kernel).into()]);
            }
            ProfileMessage::Observed(observation) => recorder.note(observation),
        }
    }
    recorder.finish()
}
