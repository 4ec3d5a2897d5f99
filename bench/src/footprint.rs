//! Times whole processes that run a trivial kernel, and takes their peak memory.
#![allow(unsafe_code)]

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs, io, mem};

use anyhow::{Context, Result, ensure};
use wavetank_testkit::HipKit;

use crate::report::{Footprint, GridMemory, ProcessCost};
use crate::timing::{Prepared, Timed, WARM_UP_RUNS, median, milliseconds_since};
use crate::workloads::{COUNT_GROUPS, Scale};
use crate::{peers, simulator};

/// In workgroups of four waves: the first fits on the GPU at once, and the second is a thousand times that.
const GRIDS: [u32; 2] = [1 << 10, 1 << 20];

/// Must come while this process is small: Linux counts a parent's peak memory into that of a child it spawns.
pub fn measure(kit: &HipKit, pocl_prefix: &Path, runs: usize) -> Result<Footprint> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::write(folder.join("kernel.hsaco"), simulator::compile(kit, &COUNT_GROUPS))?;

    let mut pocl = Command::new(env::current_exe()?);
    pocl.arg("--start-pocl").arg("--pocl").arg(pocl_prefix);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..WARM_UP_RUNS + runs {
        ours.push(launch(folder, 1)?);
        theirs.push(cost(&mut pocl)?);
    }

    let memory = GRIDS.map(|workgroups| Ok(GridMemory { workgroups, peak_mb: launch(folder, workgroups)?.peak_mb }));
    Ok(Footprint {
        wavetank_start_up: medians(&ours[WARM_UP_RUNS..]),
        pocl_start_up: medians(&theirs[WARM_UP_RUNS..]),
        memory_by_grid: memory.into_iter().collect::<Result<_>>()?,
    })
}

/// All that the process does whose cost is PoCL's start-up.
pub fn start_pocl(prefix: &Path) -> Result<()> {
    let pocl = peers::pocl(prefix)?;
    let mut kernel = pocl.prepare(&COUNT_GROUPS, &COUNT_GROUPS.launch(Scale::USUAL))?;
    kernel.run()?;
    ensure!(kernel.buffers()? == [1u32.to_le_bytes()], "PoCL miscounted one workgroup");
    Ok(())
}

fn launch(folder: &Path, workgroups: u32) -> Result<ProcessCost> {
    let mut wavetank = Command::new(env::current_exe()?.with_file_name("wavetank"));
    wavetank.current_dir(folder).args(["launch", "kernel.hsaco", "--block", "256", "--arg", "out:count.npy:u32:1"]);
    let cost = cost(wavetank.arg("--grid").arg(workgroups.to_string()))?;

    let output = folder.join("count.npy");
    ensure!(fs::read(&output)?.ends_with(&workgroups.to_le_bytes()), "wavetank miscounted {workgroups} workgroups");
    fs::remove_file(output)?;
    Ok(cost)
}

/// The costs of both commands, and the median of our time over theirs in the same round.
pub fn take_turns(
    ours: &mut Command,
    theirs: &mut Command,
    runs: usize,
) -> Result<(Vec<ProcessCost>, Vec<ProcessCost>, f64)> {
    let rounds = (0..WARM_UP_RUNS + runs).map(|_| Ok((cost(theirs)?, cost(ours)?))).collect::<Result<Vec<_>>>()?;
    let ratios = Vec::from_iter(rounds[WARM_UP_RUNS..].iter().map(|(theirs, ours)| ours.ms / theirs.ms));
    let (theirs, ours) = rounds.into_iter().skip(WARM_UP_RUNS).unzip();
    Ok((ours, theirs, median(&ratios)))
}

pub fn cost(command: &mut Command) -> Result<ProcessCost> {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).spawn().with_context(|| format!("cannot start {command:?}"))?;
    let mut status = 0;
    // SAFETY: `rusage` is all integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nothing else waits for this child.
    let waited = unsafe { libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage) };
    let ms = milliseconds_since(start);
    ensure!(waited != -1, "cannot wait for {command:?}: {}", io::Error::last_os_error());
    ensure!(status == 0, "{command:?} failed");
    Ok(ProcessCost { ms, peak_mb: usage.ru_maxrss as f64 * 1024.0 / 1e6 })
}

pub fn medians(costs: &[ProcessCost]) -> ProcessCost {
    let of = |figure: fn(&ProcessCost) -> f64| median(&costs.iter().map(figure).collect::<Vec<_>>());
    ProcessCost { ms: of(|cost| cost.ms), peak_mb: of(|cost| cost.peak_mb) }
}
