//! What the tests' servers share.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// Ends when it is dropped.
pub(crate) struct Daemon {
    child: Child,
    log: PathBuf,
    signal: &'static str,
}

impl Daemon {
    /// `signal` is the name of the one that stops it.
    pub fn start(command: &mut Command, log: PathBuf, signal: &'static str) -> Daemon {
        let file = File::create(&log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Daemon { child, log, signal }
    }

    /// Panics with its log if it ends first.
    pub fn await_until(&mut self, mut is_ready: impl FnMut() -> bool) {
        let has_ended = |child: &mut Child| child.try_wait().unwrap().is_some();
        let is_up = eventually(|| has_ended(&mut self.child) || is_ready()) && !has_ended(&mut self.child);
        assert!(is_up, "the server did not start:\n{}", fs::read_to_string(&self.log).unwrap());
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            send_signal(self.signal, self.child.id());
            _ = self.child.wait();
        }
    }
}

/// The signal is named as `kill` names it, such as `INT`.
pub fn send_signal(name: &str, process: u32) {
    succeed(Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &process.to_string()]));
}

/// Whether this comes true within two minutes.
pub fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let end = Instant::now() + Duration::from_secs(120);
    while Instant::now() < end {
        if holds() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    false
}

/// Returns what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

pub(crate) fn free_ports<const COUNT: usize>() -> [u16; COUNT] {
    [(); COUNT]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|listener| listener.local_addr().unwrap().port())
}

/// The id of `nobody`, if we are root.
pub fn humble_user() -> Option<u32> {
    (succeed(Command::new("id").arg("-u")).trim() == "0").then_some(65534)
}

/// Daemons are in `sbin`, which a user's `PATH` may lack.
pub fn daemon_path(name: &str) -> Option<PathBuf> {
    crate::on_path(name).or_else(|| Some(Path::new("/usr/sbin").join(name)).filter(|path| path.is_file()))
}
