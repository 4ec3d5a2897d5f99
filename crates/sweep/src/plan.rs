//! Turns a sweep file into its points.

use std::collections::HashMap;
use std::env;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::point::{Stamp, Task};
use crate::{FORMAT_VERSION, Kind, Spec};

const MAX_SLUG: usize = 60;
/// An argument with such an extension is taken to be a part of the program, and so is an executable one.
const SCRIPTS: [&str; 2] = ["py", "sh"];

pub struct Point {
    /// Which value each of the variables has.
    pub places: Vec<usize>,
    /// Of its folder. It changes with anything that is known to change the result.
    pub name: String,
    pub(crate) task: Task,
}

impl Point {
    /// What follows `wavetank profile -p FOLDER`.
    pub fn arguments(&self) -> &[String] {
        &self.task.arguments
    }
}

/// The last variable changes fastest. `name` starts each workload's, and `version` is wavetank's.
pub fn plan(spec: &Spec, name: &str, version: &str) -> Result<Vec<Point>> {
    let mut all_places = vec![Vec::new()];
    for variable in &spec.variables {
        let extend = |places: Vec<usize>| (0..variable.values.len()).map(move |place| [&places[..], &[place]].concat());
        all_places = all_places.into_iter().flat_map(extend).collect();
    }
    let mut digests = HashMap::new();
    let point = |places: Vec<usize>| {
        let values = Vec::from_iter(spec.variables.iter().zip(&places).map(|(it, &place)| it.values[place].as_str()));
        let of = |kind: Kind| {
            let settings = spec.variables.iter().zip(&values).filter(move |(it, _)| it.kind == kind);
            settings.map(|(it, &value)| (it.name.as_str(), value))
        };
        let substitutes = HashMap::from_iter(of(Kind::Argument));
        let fill = |words: &[String]| Vec::from_iter(words.iter().map(|word| substitute(word, &substitutes)));
        let command = fill(&spec.command);

        let mut arguments = vec![format!("--gpu={}", values[0])];
        arguments.extend(of(Kind::Parameter).map(|(key, value)| format!("--set={key}={value}")));
        arguments.extend((!spec.roofline).then(|| "--no-roof".into()));
        arguments.extend(spec.options.iter().cloned().chain(["--".into()]).chain(command.iter().cloned()));
        let environment = Vec::from_iter(of(Kind::Environment).map(|(name, value)| (name.into(), value.into())));

        let search_path = of(Kind::Environment).find(|(name, _)| *name == "PATH").map(|(_, value)| value);
        let mut files = vec![find_program(&command[0], search_path, &spec.home)?];
        let is_code = |path: &PathBuf| {
            is_executable(path) || path.extension().is_some_and(|it| SCRIPTS.iter().any(|script| it == *script))
        };
        let named = command[1..].iter().map(|word| spec.home.join(word)).filter(is_code);
        files.extend(named.chain([spec.home.join(values[0])]).filter(|path| path.is_file()));
        files.extend(fill(&spec.inputs).iter().map(|input| spec.home.join(input)));
        let mut identity = Sha256::new_with_prefix(serde_json::to_vec(&(version, &arguments, &environment))?);
        let mut stamps = Vec::new();
        for file in files {
            if !digests.contains_key(&file) {
                let read = Stamp::of(&file).and_then(|stamp| Ok((stamp, digest(&file)?)));
                digests.insert(file.clone(), read.with_context(|| format!("cannot read {}", file.display()))?);
            }
            stamps.push(digests[&file].0.clone());
            identity.update(&digests[&file].1);
        }

        // These change no result.
        let settings = slug(&values.join("-"));
        let is_faithful = settings.split('-').eq(values.iter().copied());
        let mark = if is_faithful {
            String::new()
        } else {
            format!("-{:.6}", short(Sha256::new_with_prefix(values.join("\0"))))
        };
        arguments
            .splice(..0, [format!("--name={}-{settings}{mark}", slug(name)), format!("--threads={}", spec.threads)]);
        let task = Task { format_version: FORMAT_VERSION, folder: spec.home.clone(), arguments, environment, stamps };
        Ok(Point { places, name: format!("{settings}-{}", short(identity)), task })
    };
    all_places.into_iter().map(point).collect()
}

/// Other braces are left alone, and so are those within the values.
fn substitute(word: &str, values: &HashMap<&str, &str>) -> String {
    let mut pieces = word.split('{');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        match piece.split_once('}').and_then(|(name, rest)| Some((values.get(name)?, rest))) {
            Some((value, rest)) => done + value + rest,
            None => done + "{" + piece,
        }
    })
}

fn find_program(name: &str, search_path: Option<&str>, home: &Path) -> Result<PathBuf> {
    let here = home.join(name);
    if name.contains('/') {
        ensure!(here.is_file(), "there is no program `{name}`; a relative path starts at the sweep file's folder");
        ensure!(is_executable(&here), "`{name}` is not executable");
        return Ok(here);
    }
    let search_path = search_path.map(Into::into).or_else(|| env::var_os("PATH")).unwrap_or_default();
    let found = env::split_paths(&search_path).map(|folder| home.join(folder).join(name)).find(|path| path.is_file());
    let advice =
        if here.is_file() { format!("; for the one beside the sweep file, write `./{name}`") } else { String::new() };
    found.with_context(|| format!("`{name}` is not on PATH{advice}"))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0)
}

fn digest(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let (mut file, mut digest) = (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        let count = bytes.len();
        digest.update(bytes);
        file.consume(count);
    }
    Ok(digest.finalize().to_vec())
}

pub(crate) fn short(digest: Sha256) -> String {
    digest.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A file name that needs no quotes.
fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let joined = Vec::from_iter(words).join("-");
    if joined.is_empty() { "sweep".into() } else { format!("{joined:.MAX_SLUG$}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_names_in_braces_are_replaced_and_only_once() {
        let values = HashMap::from([("n", "{m}"), ("m", "7")]);
        assert_eq!(substitute("--size={n}x{m}", &values), "--size={m}x7");
        assert_eq!(substitute("${HOME} {{m}} {} {m", &values), "${HOME} {7} {} {m");
    }
}
