//! Sweeps on a real Slurm.

use std::os::unix::process::ExitStatusExt;

use serde_json::json;
use wavetank_testkit::{Slurm, eventually, send_signal};

use crate::{HOSTILE, Place, assert_has, has_ended};

fn cluster() -> Option<(Place, Slurm)> {
    let (mut place, slurm) = (Place::with_job()?, Slurm::start()?);
    let (name, value) = slurm.variable();
    place.environment.push((name, value.into()));
    Some((place, slurm))
}

#[test]
fn twelve_points_give_the_local_numbers_though_one_is_killed() {
    let Some((place, slurm)) = cluster() else { return };
    let file = "command = 'sh job.sh {n}'\ngpu = ['mi210', 'mi300x']\nmetrics = ['time', 'l2.hit_rate', 'SQ_WAVES']
        [set]\nmax_engine_clk_fcompute = [1000, 1500]\n[args]\nn = [256, 1024, 4096]
        [slurm]\npartition = 'other'\ntime = 5\nmemory = '1G'\njobs = 4";
    place.write("s.toml", file);
    place.write("hold", "");
    let sweep = place.start("sweep s.toml --slurm --time 7 -j 3", &[]);
    let [_, job, task] = place.held()[..] else { panic!("the point is no task of an array") };
    let description = slurm.call(&format!("scontrol show job {job}_{task}"));
    for setting in ["Partition=other", "TimeLimit=00:07:00", "MinMemoryNode=1G", "ArrayTaskThrottle=3"] {
        assert_has(&description, setting);
    }
    slurm.call(&format!("scancel {job}_{task}"));
    let outcome = sweep.finish();
    assert_eq!((outcome.status.code(), place.runs()), (Some(1), 12), "{outcome:?}");
    assert_has(&outcome.stderr, "ended in Slurm's state CANCELLED\n");
    assert_has(&outcome.stderr, "1 of 12 points failed");

    let resumed = place.run("sweep s.toml --slurm --json", &[], 0);
    assert_has(&resumed.stderr, "1 point to run; 11 finished earlier");
    assert_eq!(place.runs(), 13);
    let (remote, local) = (resumed.rows(), place.rows("sweep s.toml -o local", &[]));
    assert_eq!((remote.len(), local.len(), place.runs()), (12, 12, 25));
    for (remote, local) in remote.iter().zip(&local) {
        assert_eq!(remote[..7], local[..7]);
        assert!(
            remote[3].as_f64() > Some(0.0) && remote[5].as_f64() == remote[2].as_f64().map(|n| n / 64.0),
            "{remote:?}"
        );
    }
}

#[test]
fn text_stays_text_and_a_sweep_that_lost_its_terminal_takes_up_its_jobs() {
    let Some((place, _slurm)) = cluster() else { return };
    let (name, text) = (format!("{HOSTILE}.toml"), json!(HOSTILE));
    place.write(&name, format!("command = ['sh', 'job.sh', '256', {text}]\ngpu = 'mi210'\n[env]\nNOTE = {text}"));
    place.write("hold", "");
    let first = place.start("sweep --slurm", &[&name]);
    let held = place.held()[0];
    send_signal("KILL", first.0.id());
    first.finish();

    let mut second = place.start("sweep --slurm", &[&name]);
    let mut start = [0; 17];
    std::io::Read::read_exact(second.0.stderr.as_mut().unwrap(), &mut start).unwrap();
    assert_eq!((&start, has_ended(held)), (b"wavetank: waiting", false));
    place.write("release", "");
    assert_has(&second.finish().stderr, "0 points to run; 1 finished earlier");
    assert_eq!(place.read("runs"), format!("256|{HOSTILE}|{HOSTILE}\n"));
    assert!(!place.path("pwned").exists());
    assert_has(&place.run("sweep --slurm --force --partition", &[HOSTILE, &name], 2).stderr, "invalid partition");
    assert_eq!(place.rows("sweep --dry-run", &[&name])[0][2], "finished", "a refused --force cost the results");
}

#[test]
fn ctrl_c_cancels_the_jobs() {
    let Some((place, slurm)) = cluster() else { return };
    place.write("s.toml", "command = 'sh job.sh {n}'\n[args]\nn = [256, 512, 1024]");
    place.write("hold", "");
    let sweep = place.start("sweep s.toml --slurm -j 1", &[]);
    let held = place.held()[0];
    send_signal("INT", sweep.0.id());
    let outcome = sweep.finish();
    assert_eq!(outcome.status.signal(), Some(2), "{outcome:?}");
    assert!(eventually(|| has_ended(held) && slurm.call("squeue --noheader").is_empty()));
    assert_eq!(place.runs(), 1);
}

#[test]
fn arrays_follow_each_other_and_a_job_that_cannot_be_followed_is_cancelled() {
    let Some((place, slurm)) = cluster() else { return };
    let file = "command = 'sh job.sh {n}'\ngpu = 'mi210'\n[args]\nn = [256, 512, 1024]\n[slurm]\n";
    place.write("s.toml", format!("{file}options = '--quiet --hold'"));
    assert_has(&place.run("sweep s.toml --slurm", &[], 2).stderr, "sbatch gave no job's number");
    assert_eq!(slurm.call("squeue --noheader"), "");
    place.write("s.toml", format!("{file}array_size = 2"));
    assert_eq!((place.run("sweep s.toml --slurm", &[], 0).stderr.matches("submitted").count(), place.runs()), (2, 3));
}

#[test]
fn a_machine_without_slurm_says_so() {
    let mut place = Place::new();
    place.write("s.toml", "command = '/bin/true'");
    place.environment.push(("PATH", "/nonexistent".into()));
    assert_has(&place.run("sweep s.toml --slurm", &[], 2).stderr, "is not on PATH; --slurm needs Slurm's commands");
}
