//! A Slurm cluster of a test's own: one node, on loopback.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::daemon::{Daemon, daemon_path, eventually, free_ports, succeed};
use crate::{skip, tool};

pub struct Slurm {
    /// They stop in this order.
    _daemons: [Daemon; 3],
    folder: TempDir,
}

impl Slurm {
    pub const DAEMONS: [&str; 3] = ["munged", "slurmctld", "slurmd"];

    /// It has the partitions `main`, which is the default, and `other`.
    pub fn start() -> Option<Slurm> {
        let find = |name| daemon_path(name).or_else(|| skip(&format!("{name} is not installed")));
        let [munged, slurmctld, slurmd] = [find(Self::DAEMONS[0])?, find(Self::DAEMONS[1])?, find(Self::DAEMONS[2])?];
        tool("sbatch")?;
        let (folder, [controller_port, node_port]) = (tempfile::tempdir().unwrap(), free_ports());
        let (place, path) = (folder.path().display(), |name: &str| folder.path().join(name));
        let answer = |program: &str, flag: &str| succeed(Command::new(program).arg(flag)).trim().to_owned();
        let (host, user) = (answer("uname", "-n"), answer("id", "-un"));
        let host = host.split('.').next().unwrap();
        let configuration = format!(
            "ClusterName=test
            SlurmctldHost={host}(127.0.0.1)
            SlurmctldPort={controller_port}
            SlurmdPort={node_port}
            SlurmUser={user}
            SlurmdUser={user}
            AuthInfo=socket={place}/munge.socket
            CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            MailProg=/bin/true
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
            SlurmdParameters=config_overrides
            StateSaveLocation={place}/state
            SlurmdSpoolDir={place}/spool
            SlurmctldPidFile={place}/slurmctld.pid
            SlurmdPidFile={place}/slurmd.pid
            NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=4096
            PartitionName=main Nodes=ALL Default=YES
            PartitionName=other Nodes=ALL\n"
        );
        fs::write(path("slurm.conf"), configuration).unwrap();
        fs::write(path("munge.key"), Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(128))).unwrap();
        fs::set_permissions(path("munge.key"), fs::Permissions::from_mode(0o600)).unwrap();

        let files = [("socket", "socket"), ("key-file", "key"), ("pid-file", "pid"), ("seed-file", "seed")];
        let mut munge = Command::new(munged);
        munge
            .args(["--foreground", "--force"])
            .args(files.map(|(flag, ending)| format!("--{flag}={place}/munge.{ending}")));
        let mut munge = Daemon::start(&mut munge, path("munge.log"), "TERM");
        munge.await_until(|| path("munge.socket").exists());
        let start = |program: PathBuf, log| {
            Daemon::start(Command::new(program).arg("-D").env("SLURM_CONF", path("slurm.conf")), path(log), "KILL")
        };
        let (mut controller, mut node) = (start(slurmctld, "slurmctld.log"), start(slurmd, "slurmd.log"));
        let states =
            || Command::new("sinfo").args(["-h", "-o", "%T"]).env("SLURM_CONF", path("slurm.conf")).output().unwrap();
        controller.await_until(|| states().status.success());
        node.await_until(|| states().stdout == b"idle\n");
        Some(Slurm { _daemons: [node, controller, munge], folder })
    }

    /// The variable that leads Slurm's commands to this cluster.
    pub fn variable(&self) -> (&'static str, PathBuf) {
        ("SLURM_CONF", self.folder.path().join("slurm.conf"))
    }

    /// Runs one of Slurm's commands, given as words, and returns what it printed.
    #[track_caller]
    pub fn call(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        succeed(Command::new(words.next().unwrap()).args(words).envs([self.variable()]))
    }
}

impl Drop for Slurm {
    /// A job would outlive the daemons.
    fn drop(&mut self) {
        let quietly = |program: &str, flag: &str| Command::new(program).arg(flag).envs([self.variable()]).output();
        _ = ["--partition=main", "--partition=other"].map(|flag| quietly("scancel", flag));
        eventually(|| quietly("squeue", "--noheader").is_ok_and(|it| it.stdout.is_empty()));
    }
}
