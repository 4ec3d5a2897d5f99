//! Finds the mistakes that would fail every point, before any is queued.

use std::collections::HashSet;
use std::ffi::OsString;

use anyhow::{Context, Result, anyhow};
use clap::{Args as _, Command};
use wavetank_machine::{Machine, Override};
use wavetank_sweep::{Kind, Point, Spec};

use crate::commands::profile;

pub fn check(spec: &Spec, points: &[Point]) -> Result<()> {
    let words = ["profile", "--path=."].into_iter().chain(points[0].arguments().iter().map(String::as_str));
    let parsed = profile::Args::augment_args(Command::new("profile")).try_get_matches_from(words);
    let matches = parsed.map_err(|error| {
        let text = error.to_string();
        anyhow!(
            "`wavetank profile` would refuse it: {}",
            text.lines().next().unwrap_or_default().trim_start_matches("error: ")
        )
    })?;
    anyhow::ensure!(!matches.contains_id("gui"), "`options` cannot have --gui, since no point would end");
    let given = matches.get_raw("command").map_or(0, Iterator::count);
    anyhow::ensure!(given == spec.command.len(), "`options` has a word that is no flag of `wavetank profile`");

    let load = |gpu: &String| {
        let file = spec.home.join(gpu);
        let (machine, _) = Machine::load(if file.is_file() { file.into() } else { OsString::from(gpu) })?;
        profile::architecture(&machine).map(|_| machine)
    };
    let machines = spec.variables[0].values.iter().map(load).collect::<Result<Vec<_>>>()?;
    // A value that only some machines refuse fails just their points.
    let (mut tried, mut first_refusal) = (HashSet::new(), None);
    for point in points {
        let settings = spec.variables.iter().zip(&point.places).filter(|(it, _)| it.kind == Kind::Parameter);
        let settings = Vec::from_iter(settings.map(|(it, &place)| format!("{}={}", it.name, it.values[place])));
        if tried.len() < MAX_TRIALS && tried.insert((point.places[0], settings.clone())) {
            match apply(&machines[point.places[0]], &settings) {
                Ok(()) => return Ok(()),
                Err(refusal) => first_refusal.get_or_insert(refusal),
            };
        }
    }
    first_refusal.map_or(Ok(()), Err).context("[set]")
}

/// If so many machines are refused, the rest will hardly do.
const MAX_TRIALS: usize = 200;

fn apply(machine: &Machine, settings: &[String]) -> Result<()> {
    let overrides = settings
        .iter()
        .map(|text| text.parse())
        .collect::<Result<Vec<Override>, _>>()
        .map_err(|cause| anyhow!(cause))?;
    Ok(machine.with_overrides(&overrides).map(drop)?)
}
