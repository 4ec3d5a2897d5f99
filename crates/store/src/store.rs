//! What can be done with a database. Each of these is one transaction.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use wavetank_analysis::Run;
use wavetank_recording::{Origin, Recording};

use crate::archive::{self, Archive};
use crate::connection::{Connection, Intent};
use crate::{Labels, Location, Rows, Value, Workload, figures, labels, reference};

const SCHEMA: &str = include_str!("../schema.sql");
const VERSION: i64 = 1;
/// Both databases take over 32,000 parameters in a statement.
const ROWS_AT_ONCE: usize = 500;
const EMPTY: &str = "it holds no workloads yet; `wavetank database import` adds one";

pub struct Store {
    connection: Box<dyn Connection>,
    name: String,
}

pub struct Imported {
    pub workload: Workload,
    /// Otherwise it was there already.
    pub is_new: bool,
}

/// A stored workload's files.
pub struct Fetched {
    archive: Archive,
    name: String,
    label: String,
}

impl Fetched {
    /// Goes through a temporary folder. The recording's path becomes `db:ID`.
    pub fn read(self, progress: &dyn Fn(u64, u64)) -> Result<Recording> {
        let Fetched { archive, name, label } = self;
        let folder = archive.unpack().with_context(|| label.clone())?;
        let relabel = |text: &String| text.replace(&*folder.path().to_string_lossy(), &label);
        let recording =
            Recording::open(folder.path(), progress).map_err(|error| anyhow!(relabel(&error.to_string())))?;
        let warnings = recording.warnings.iter().map(relabel).collect();
        Ok(Recording { name, path: label.into(), warnings, ..recording })
    }
}

impl Store {
    pub fn open(location: &Location, may_create: bool) -> Result<Store> {
        let name = location.to_string();
        Ok(Store { connection: location.connect(may_create).with_context(|| name.clone())?, name })
    }

    /// `work` is told whether the schema is there.
    fn transact<T>(&mut self, intent: Intent, work: impl FnOnce(&mut dyn Connection, bool) -> Result<T>) -> Result<T> {
        let database = &mut *self.connection;
        let outcome = database.begin(intent).and_then(|()| {
            let has_schema = database.has_schema()?;
            if has_schema {
                check_version(database)?;
            }
            let result = work(database, has_schema)?;
            database.script("COMMIT").map(|()| result)
        });
        outcome.inspect_err(|_| _ = database.script("ROLLBACK")).with_context(|| self.name.clone())
    }

    /// The oldest first.
    pub fn list(&mut self) -> Result<Vec<Workload>> {
        self.transact(Intent::Read, workloads)
    }

    pub fn query(&mut self, sql: &str) -> Result<Rows> {
        self.transact(Intent::Read, |database, has_schema| {
            ensure!(has_schema, EMPTY);
            let answer = database.ask(sql)?;
            ensure!(!answer.columns.is_empty(), "a query must give rows, as SELECT does");
            Ok(answer)
        })
    }

    /// Removes all of them, or none.
    pub fn remove(&mut self, references: &[String]) -> Result<Vec<Workload>> {
        self.transact(Intent::Write, |database, has_schema| {
            let (all, mut removed) = (workloads(database, has_schema)?, Vec::<Workload>::new());
            for reference in references {
                let workload = reference::find(&all, reference, false)?;
                database.run("DELETE FROM workloads WHERE workload_id = $1", &[Value::Integer(workload.id)])?;
                removed.extend(removed.iter().all(|other| other.id != workload.id).then(|| workload.clone()));
            }
            Ok(removed)
        })
    }

    pub fn fetch(&mut self, reference: &str) -> Result<Fetched> {
        let (workload, parts) = self.transact(Intent::Read, |database, has_schema| {
            let workload = reference::find(&workloads(database, has_schema)?, reference, true)?.clone();
            let sql = "SELECT name, gzipped FROM stored_files WHERE workload_id = $1 ORDER BY part";
            database.run(sql, &[Value::Integer(workload.id)]).map(|parts| (workload, parts))
        })?;
        let part = |row: Vec<Value>| match <[Value; 2]>::try_from(row) {
            Ok([Value::Text(name), Value::Blob(bytes)]) => Some((name, bytes)),
            _ => None,
        };
        let archive = Archive { parts: parts.into_iter().filter_map(part).collect(), digest: workload.digest };
        Ok(Fetched { archive, name: workload.name, label: format!("db:{}", workload.id) })
    }

    /// `recording` was read from `path`. The same files under the same team, name and commit are stored only once.
    pub fn import(
        location: &Location,
        (path, recording): (&Path, &Recording),
        labels: &Labels,
        progress: &dyn Fn(&str),
    ) -> Result<Imported> {
        let Labels { team, commit, date, .. } = labels;
        let name = labels.name.as_ref().unwrap_or(&recording.name);
        labels::check("team", team)?;
        labels::check("name", name)?;
        if !commit.is_empty() {
            labels::check("commit", commit)?;
        }
        let (Archive { parts, digest }, analysis) = (archive::pack(path, progress)?, figures::analysis(recording)?);
        progress("waiting for the database");
        Store::open(location, true)?.transact(Intent::Write, |database, has_schema| {
            if !has_schema {
                database.script(SCHEMA)?;
            }
            let is_same = |it: &Workload| [&it.team, &it.name, &it.commit, &it.digest] == [team, name, commit, &digest];
            if let Some(workload) = workloads(database, true)?.into_iter().find(is_same) {
                return Ok(Imported { workload, is_new: false });
            }
            let id =
                database.run("UPDATE wavetank SET last_id = last_id + 1 RETURNING last_id", &[])?.concat().remove(0);
            let (system, date) = (&recording.system, date.to_string());
            let (origin, machine) = provenance(&recording.origin);
            let row = [team, name, &date, commit, &system.model, system.architecture.name(), origin, &machine, &digest];
            let files = parts.into_iter().enumerate();
            let files = files.map(|(part, (name, bytes))| vec![part.into(), Value::Text(name), Value::Blob(bytes)]);

            let mut insert = |table: &str, at_once: usize, rows: &mut dyn Iterator<Item = Vec<Value>>| {
                insert(database, (table, at_once), &id, rows, progress)
            };
            insert("workloads", 1, &mut [row.map(Value::from).into()].into_iter())?;
            insert("stored_files", 1, &mut { files })?;
            insert("stored_kernels", ROWS_AT_ONCE, &mut figures::kernels(&analysis))?;
            insert("stored_dispatches", ROWS_AT_ONCE, &mut figures::dispatches(&analysis))?;
            insert("stored_metrics", ROWS_AT_ONCE, &mut figures::metrics(Run { recording, analysis: &analysis }))?;
            let workload =
                workloads(database, true)?.into_iter().find(is_same).context("the workload was not stored")?;
            Ok(Imported { workload, is_new: true })
        })
    }
}

/// A machine file's folder is left out, since it may differ from one job of a CI to the next.
fn provenance(origin: &Origin) -> (&'static str, String) {
    let Origin::Simulated(simulation) = origin else { return ("hardware", String::new()) };
    let mut words = simulation.overrides.clone();
    words.sort();
    words.insert(0, simulation.machine.rsplit('/').next().unwrap_or_default().into());
    ("simulated", words.join(" "))
}

fn check_version(database: &mut dyn Connection) -> Result<()> {
    match database.run("SELECT schema_version FROM wavetank", &[])?.concat()[..] {
        [Value::Integer(VERSION)] => Ok(()),
        [Value::Integer(version)] if version > VERSION => {
            bail!("its schema is version {version}, and this wavetank reads up to {VERSION}; use a later release")
        }
        _ => bail!("its table `wavetank` is damaged: it must have one row, with the schema's version"),
    }
}

fn workloads(database: &mut dyn Connection, has_schema: bool) -> Result<Vec<Workload>> {
    let rows = if has_schema { database.run(Workload::QUERY, &[])? } else { Vec::new() };
    rows.into_iter().map(|row| Workload::from_row(row).context("its table `workloads` is damaged")).collect()
}

/// Puts the workload's id before each row.
fn insert(
    database: &mut dyn Connection,
    (table, at_once): (&str, usize),
    id: &Value,
    rows: &mut dyn Iterator<Item = Vec<Value>>,
    progress: &dyn Fn(&str),
) -> Result<()> {
    for done in (0..).step_by(at_once) {
        let (mut parameters, mut tuples) = (vec![id.clone()], Vec::new());
        for row in (&mut *rows).take(at_once) {
            let places = (parameters.len() + 1..).take(row.len()).map(|number| format!(", ${number}"));
            tuples.push(format!("($1{})", String::from_iter(places)));
            parameters.extend(row);
        }
        if tuples.is_empty() {
            break;
        }
        progress(&format!("{done} rows are in {table}"));
        database.run(&format!("INSERT INTO {table} VALUES {}", tuples.join(", ")), &parameters)?;
    }
    Ok(())
}
