//! Stays beside the program while it runs: passes signals on, keeps time, and hears from its drivers.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGCONT, SIGINT, SIGKILL, SIGPIPE, SIGSTOP, SIGTERM};
use wavetank_driver::Message;
use wavetank_gpu::{Auditor, Underway};

use super::summary::Summary;
use super::system;
use crate::commands::watch::signals::{self, Signals, Witness};
use crate::commands::watch::{Progress, TICK, WatchOptions, report_stop};

/// How long a program that has timed out gets to end by itself.
const GRACE: Duration = Duration::from_secs(2);
/// How long we wait for the last words of processes that have ended. Others may outlive the program.
const DRAIN: Duration = Duration::from_millis(200);
/// A process's last report still counts this long after it ends, since Ctrl-C reaches it and us at the same time.
const AFTERGLOW: Duration = Duration::from_millis(500);

/// What the drivers in the program's processes have told us.
#[derive(Default)]
pub struct News {
    /// Some process opened the GPU's device.
    pub opened: bool,
    /// Some runtime took the GPU into use.
    pub adopted: bool,
    pub summary: Summary,
    by_process: BTreeMap<u32, Process>,
}

#[derive(Default)]
struct Process {
    underway: Vec<Underway>,
    ended: Option<Instant>,
}

impl News {
    fn underway(&mut self, afterglow: Duration) -> Vec<Underway> {
        self.by_process.retain(|_, process| process.ended.is_none_or(|ended| ended.elapsed() < AFTERGLOW));
        let current =
            self.by_process.values().filter(|process| process.ended.is_none_or(|ended| ended.elapsed() < afterglow));
        current.flat_map(|process| process.underway.clone()).collect()
    }
}

pub struct Supervisor {
    /// The name of our socket. It is abstract, so nothing is left behind.
    pub address: String,
    pub signals: Signals,
    witness: Witness,
    listener: UnixListener,
    news: Arc<Mutex<News>>,
    auditor: Option<Arc<dyn Auditor>>,
}

pub enum Ending {
    /// With the status that a shell would give.
    NotStarted(u8),
    Exited(ExitStatus),
    TimedOut,
}

impl Supervisor {
    pub fn start(auditor: Option<Arc<dyn Auditor>>) -> io::Result<Supervisor> {
        // Our own writes raise SIGPIPE.
        let signals = Signals::catch(&Vec::from_iter((1..=libc::SIGRTMAX()).filter(|&number| number != SIGPIPE)))?;
        let witness = signals.witness()?;
        signals::adopt_orphans();
        let address = format!("wavetank-{}-{:016x}", std::process::id(), fastrand::u64(..));
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&address)?)?;
        Ok(Supervisor { address, signals, witness, listener, news: Arc::default(), auditor })
    }

    /// The program is forked first, while we have one thread.
    fn accept_drivers(&self) -> io::Result<()> {
        let (listener, news, auditor) = (self.listener.try_clone()?, self.news.clone(), self.auditor.clone());
        std::thread::Builder::new().spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(process) = system::peer_of_our_user(&stream) else { continue };
                let mut known = lock(&news);
                known.opened = true;
                known.by_process.insert(process, Process::default());
                let (news, auditor) = (news.clone(), auditor.clone());
                _ = std::thread::Builder::new().spawn(move || listen(process, &stream, &news, auditor.as_deref()));
            }
        })?;
        Ok(())
    }

    pub fn news(&self) -> MutexGuard<'_, News> {
        lock(&self.news)
    }

    pub fn wait(&mut self, program: u32, options: &WatchOptions) -> io::Result<Ending> {
        self.accept_drivers()?;
        let (started, mut progress) = (Instant::now(), Progress::new(options));
        loop {
            let left = options.timeout.map(|timeout| timeout.saturating_sub(started.elapsed()));
            let signal = self.signals.wait(left.map_or(TICK, |left| left.min(TICK)));
            if signal == Some(SIGINT) {
                progress.show(&[]);
                report_stop(None, &self.news().underway(AFTERGLOW));
            }
            if let Some(signal) =
                signal.filter(|&signal| signal != SIGCHLD && !self.witness.shared_with(program, signal))
            {
                signals::send(program, signal);
            }
            for (_, status) in std::iter::from_fn(signals::changed_child).filter(|(child, _)| *child == program) {
                if status.stopped_signal().is_none() {
                    self.drain();
                    return Ok(Ending::Exited(status));
                }
                // The shell watches us, not the program.
                signals::send(std::process::id(), SIGSTOP);
            }
            let underway = self.news().underway(Duration::ZERO);
            if left == Some(Duration::ZERO) {
                drop(progress);
                report_stop(options.timeout, &underway);
                self.stop_everything();
                return Ok(Ending::TimedOut);
            }
            progress.show(&underway);
        }
    }

    /// Ends the program and all that it started.
    fn stop_everything(&self) {
        let family = || {
            let mut family = system::descendants(std::process::id());
            family.retain(|&process| {
                ![std::process::id(), self.witness.process].contains(&process) && system::is_running(process)
            });
            family
        };
        for signal in [SIGTERM, SIGCONT] {
            family().into_iter().for_each(|process| signals::send(process, signal));
        }
        let asked = Instant::now();
        while !family().is_empty() && asked.elapsed() < 2 * GRACE {
            family()
                .into_iter()
                .filter(|_| asked.elapsed() > GRACE)
                .for_each(|process| signals::send(process, SIGKILL));
            self.signals.wait(TICK / 10);
        }
        while signals::changed_child().is_some() {}
        self.drain();
    }

    fn drain(&self) {
        let started = Instant::now();
        while self.news().by_process.values().any(|process| process.ended.is_none()) && started.elapsed() < DRAIN {
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}

fn listen(process: u32, stream: &UnixStream, news: &Mutex<News>, auditor: Option<&dyn Auditor>) {
    let answer = |yes: bool| _ = io::Write::write_all(&mut &*stream, &[yes.into()]);
    // A driver waits for this, so we know of every process before it can end.
    answer(true);
    for message in BufReader::new(stream).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
        let mut news = lock(news);
        match message {
            Message::Adopted => news.adopted = true,
            Message::Finished(kernel) => news.summary.add(kernel),
            Message::Underway(underway) => news.by_process.entry(process).or_default().underway = underway,
            Message::MayCheck(kernel) => answer(auditor.is_some_and(|auditor| auditor.wants(&kernel))),
            Message::Found(finding) => answer(auditor.map(|auditor| auditor.hear(*finding)).is_some()),
        }
    }
    lock(news).by_process.entry(process).or_default().ended = Some(Instant::now());
}

fn lock(news: &Mutex<News>) -> MutexGuard<'_, News> {
    news.lock().unwrap_or_else(PoisonError::into_inner)
}
