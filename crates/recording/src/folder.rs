//! Finds the workload folder that a path means, and the files in it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::stored::{INSTRUCTIONS, MACHINE, MANIFEST, TIMELINE};
use crate::{Error, names};

/// `workloads/NAME/GPU`, with a level to spare for the nodes of a cluster.
const SEARCH_DEPTH: usize = 3;
/// Keeps a mistaken path, such as a home folder, from a long search.
const SEARCHED_FOLDERS: usize = 2000;
const LISTED_CANDIDATES: usize = 20;

/// Where the counters are.
pub enum Source {
    /// One table with all the passes, or all but those of the level counters.
    Joined(PathBuf),
    Passes(Vec<PathBuf>),
    Databases(Vec<PathBuf>),
}

pub struct Folder {
    pub path: PathBuf,
    pub source: Source,
    pub sysinfo: PathBuf,
    /// The passes named for a level counter, such as `SQ_LEVEL_WAVES.csv`.
    pub levels: Vec<PathBuf>,
    pub timestamps: Option<PathBuf>,
    pub roofline: Option<PathBuf>,
    pub config: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Joined,
    Results,
    Pass,
    Level,
    PassDatabase,
    OtherDatabase,
    Sysinfo,
    Timestamps,
    Roofline,
    Config,
    OtherTable,
    Other,
}

impl Role {
    fn of(path: &Path) -> Self {
        let name = file_name(path).to_ascii_lowercase();
        let is_level = names::level(&name).is_some();
        let is_pass = |stem: &str| is_level || stem.strip_prefix("pmc_perf_").is_some_and(|n| n.parse::<u32>().is_ok());
        if let Some(stem) = name.strip_suffix(".db").filter(|stem| !stem.starts_with('.')) {
            return if is_pass(stem) { Self::PassDatabase } else { Self::OtherDatabase };
        }
        match name.strip_suffix(".gz").unwrap_or(&name).strip_suffix(".csv") {
            Some("pmc_perf") => Self::Joined,
            Some("sysinfo") => Self::Sysinfo,
            Some("timestamps") => Self::Timestamps,
            Some("roofline") => Self::Roofline,
            Some(stem) if stem.contains('.') => Self::OtherTable,
            Some(stem) if stem.strip_prefix("results_").is_some_and(is_pass) => Self::Results,
            Some(_) if is_level => Self::Level,
            Some(stem) if is_pass(stem) => Self::Pass,
            Some(_) => Self::OtherTable,
            None if name == "profiling_config.yaml" => Self::Config,
            None => Self::Other,
        }
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether this very folder holds a recording.
pub fn is_workload(path: &Path) -> bool {
    Listing::read(path).is_ok_and(|listing| listing.into_folder(None).is_ok())
}

/// Whether a profiler, AMD's or ours, writes a file of this name into a workload folder.
pub fn is_recorded(path: &Path) -> bool {
    let others = [MANIFEST, MACHINE, INSTRUCTIONS, TIMELINE, "pmc_kernel_top.csv", "pmc_dispatch_info.csv"];
    others.contains(&file_name(path).as_str())
        || !matches!(Role::of(path), Role::OtherDatabase | Role::OtherTable | Role::Other)
}

/// The content of one folder.
struct Listing {
    path: PathBuf,
    files: Vec<(Role, PathBuf)>,
    folders: Vec<PathBuf>,
}

impl Listing {
    fn read(path: &Path) -> Result<Self, Error> {
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut entries: Vec<PathBuf> = entries.map_err(|cause| Error::new(path, cause))?;
        // Pass 2 before pass 10, and a plain file before its packed copy.
        entries.sort_by_cached_key(|entry| {
            let name = file_name(entry).to_ascii_lowercase();
            (name.chars().filter(|c| !c.is_ascii_digit()).collect::<String>(), name.len(), name)
        });
        let (folders, mut files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| entry.is_dir());
        files.retain(|file| file.is_file());
        let is_packed_copy =
            |file: &PathBuf| file.extension().is_some_and(|e| e == "gz") && file.with_extension("").is_file();
        let files =
            files.into_iter().filter(|file| !is_packed_copy(file)).map(|file| (Role::of(&file), file)).collect();
        Ok(Self { path: path.to_owned(), files, folders })
    }

    fn all(&self, role: Role) -> Vec<PathBuf> {
        self.files.iter().filter(|(r, _)| *r == role).map(|(_, path)| path.clone()).collect()
    }

    fn one(&self, role: Role) -> Option<PathBuf> {
        self.all(role).into_iter().next()
    }

    /// The first present of the roles that can hold counters.
    fn source(&self) -> Option<Source> {
        let some = |role| Some(self.all(role)).filter(|files| !files.is_empty());
        let passes = || some(Role::Results).or_else(|| Some([some(Role::Pass)?, self.all(Role::Level)].concat()));
        // Any program's data may end in `.db`.
        let other_databases = || self.one(Role::Sysinfo).and(some(Role::OtherDatabase));
        (self.one(Role::Joined).map(Source::Joined))
            .or_else(|| passes().map(Source::Passes))
            .or_else(|| some(Role::PassDatabase).or_else(other_databases).map(Source::Databases))
            .or_else(|| some(Role::Level).map(Source::Passes))
    }

    fn into_folder(self, source: Option<Source>) -> Result<Folder, Error> {
        let source = source.or_else(|| self.source()).ok_or_else(|| no_counters(&self.path))?;
        let no_sysinfo =
            || Error::new(&self.path, "there is no sysinfo.csv, which says what GPU the counters are from");
        Ok(Folder {
            sysinfo: self.one(Role::Sysinfo).ok_or_else(no_sysinfo)?,
            levels: if matches!(source, Source::Joined(_)) { self.all(Role::Level) } else { Vec::new() },
            timestamps: self.one(Role::Timestamps),
            roofline: self.one(Role::Roofline),
            config: self.one(Role::Config),
            source,
            path: self.path,
        })
    }
}

fn no_counters(path: &Path) -> Error {
    let expected = "pmc_perf.csv, pmc_perf_N.csv, results_pmc_perf_N.csv(.gz) or rocpd .db files";
    Error::new(path, format!("no counters are here: a workload folder has sysinfo.csv and {expected}"))
}

impl Folder {
    pub fn find(path: &Path) -> Result<Self, Error> {
        if fs::metadata(path).map_err(|cause| Error::new(path, cause))?.is_dir() {
            return search(path)?.into_folder(None);
        }
        let listing = Listing::read(path.parent().filter(|parent| parent != &Path::new("")).unwrap_or(Path::new(".")))?;
        let source = match Role::of(path) {
            Role::Joined | Role::OtherTable => Some(Source::Joined(path.to_owned())),
            Role::OtherDatabase => Some(Source::Databases(vec![path.to_owned()])),
            Role::PassDatabase => Some(Source::Databases(listing.all(Role::PassDatabase))),
            Role::Other => {
                return Err(Error::new(path, "this is neither a workload folder nor a .csv or .db file in one"));
            }
            _ => None,
        };
        listing.into_folder(source)
    }

    fn counter_files(&self) -> impl Iterator<Item = &PathBuf> {
        let main = match &self.source {
            Source::Joined(file) => std::slice::from_ref(file),
            Source::Passes(files) | Source::Databases(files) => files,
        };
        main.iter().chain(&self.levels)
    }

    pub fn counter_bytes(&self) -> u64 {
        self.counter_files().map(|file| fs::metadata(file).map_or(0, |file| file.len())).sum()
    }

    /// All that is read, each under a name by which it would be found in a folder of its own.
    pub fn files(&self) -> Vec<(String, PathBuf)> {
        let simulated = [MANIFEST, MACHINE, INSTRUCTIONS, TIMELINE].map(|name| self.path.join(name));
        let simulated = simulated.iter().filter(|file| simulated[0].is_file() && file.is_file());
        let others = [&self.timestamps, &self.roofline, &self.config].into_iter().flatten();
        let name = |file: &Path| match Role::of(file) {
            Role::OtherTable if file_name(file).to_ascii_lowercase().ends_with(".gz") => "pmc_perf.csv.gz".into(),
            Role::OtherTable => "pmc_perf.csv".into(),
            _ => file_name(file),
        };
        let all = self.counter_files().chain([&self.sysinfo]).chain(others).chain(simulated);
        all.map(|file| (name(file), file.clone())).collect()
    }
}

/// The one folder with counters at or below `root`.
fn search(root: &Path) -> Result<Listing, Error> {
    let mut candidates = Vec::new();
    let (mut level, mut budget) = (vec![Listing::read(root)?], SEARCHED_FOLDERS);
    for depth in 0..=SEARCH_DEPTH {
        let (found, others): (Vec<_>, Vec<_>) = level.into_iter().partition(|listing| listing.source().is_some());
        candidates.extend(found);
        let below = others.iter().flat_map(|listing| &listing.folders);
        let below: Vec<_> =
            below.filter(|folder| depth < SEARCH_DEPTH && !file_name(folder).starts_with('.')).collect();
        budget = budget.checked_sub(below.len()).ok_or_else(|| {
            Error::new(root, format!("this is no workload folder, and has over {SEARCHED_FOLDERS} folders to search"))
        })?;
        level = below.into_iter().filter_map(|folder| Listing::read(folder).ok()).collect();
    }
    if candidates.len() <= 1 {
        return candidates.pop().ok_or_else(|| no_counters(root));
    }
    candidates.sort_by(|a, b| a.path.cmp(&b.path));
    let mut list: String =
        candidates.iter().take(LISTED_CANDIDATES).map(|c| format!("\n  {}", c.path.display())).collect();
    if candidates.len() > LISTED_CANDIDATES {
        list += "\n  ...";
    }
    Err(Error::new(root, format!("this holds {} recordings; name one of them:{list}", candidates.len())))
}
