//! Finds the stored workload that a user means.

use anyhow::{Result, bail};

use crate::Value;

const LISTED: usize = 10;
/// A shorter start of a commit must be all of it.
const SHORT_COMMIT: usize = 4;

#[derive(Clone, Debug)]
pub struct Workload {
    pub id: i64,
    pub team: String,
    pub name: String,
    pub date: String,
    pub commit: String,
    pub gpu: String,
    pub origin: String,
    /// What it was simulated on: a preset or a file's name, and each `--set`. Empty for hardware.
    pub machine: String,
    pub(crate) digest: String,
}

impl Workload {
    /// The oldest first.
    pub(crate) const QUERY: &str = "SELECT workload_id, team, workload, CAST(date AS text), commit_id, gpu, origin, machine, digest \
                                    FROM workloads ORDER BY workloads.date, workload_id";

    pub(crate) fn from_row(row: Vec<Value>) -> Option<Workload> {
        let [Value::Integer(id), texts @ ..] = <[Value; 9]>::try_from(row).ok()? else { return None };
        let texts = texts.into_iter().map(|value| if let Value::Text(text) = value { Some(text) } else { None });
        let [team, name, date, commit, gpu, origin, machine, digest] =
            texts.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        Some(Workload { id, team, name, date, commit, gpu, origin, machine, digest })
    }

    /// Labels may hold `/` and `@` themselves, so the reference is compared and never split.
    fn answers_to(&self, reference: &str) -> bool {
        let in_team = reference.strip_prefix(&self.team).and_then(|rest| rest.strip_prefix('/'));
        let mut rests = [Some(reference), in_team].into_iter().flatten().filter_map(|it| it.strip_prefix(&self.name));
        let is_commit =
            |start: &str| start == self.commit || start.len() >= SHORT_COMMIT && self.commit.starts_with(start);
        rests.any(|rest| rest.is_empty() || rest.strip_prefix('@').is_some_and(is_commit))
    }
}

impl std::fmt::Display for Workload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Workload { id, team, name, commit, gpu, machine, date, .. } = self;
        let gpu = if machine.is_empty() { gpu } else { machine };
        write!(f, "db:{id} ({team}/{name}{}{commit}, {gpu}, {date})", if commit.is_empty() { "" } else { "@" })
    }
}

/// A reference is an id, or `[TEAM/]NAME[@COMMIT]`. With `takes_latest` it may fit several runs of one thing.
pub fn find<'a>(all: &'a [Workload], reference: &str, takes_latest: bool) -> Result<&'a Workload> {
    let by_id = reference.parse::<i64>().ok();
    let fits = |it: &&Workload| by_id.map_or_else(|| it.answers_to(reference), |id| id == it.id);
    let fitting = Vec::from_iter(all.iter().filter(fits));
    let Some((latest, others)) = fitting.split_last() else {
        bail!("no workload is `{reference}`; `wavetank database list` shows them")
    };
    let subject = |it: &'a Workload| [&it.team, &it.name, &it.gpu, &it.machine];
    if others.iter().all(|other| takes_latest && subject(other) == subject(latest)) {
        return Ok(latest);
    }
    let list = String::from_iter(fitting.iter().rev().take(LISTED).map(|it| format!("\n  {it}")));
    let more = if fitting.len() > LISTED { "\n  ..." } else { "" };
    bail!("`{reference}` fits {} workloads; name one by its number:{list}{more}", fitting.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_means_the_latest_run_of_one_thing() {
        let labels = [("a", "gemm", "c0ffee1"), ("a", "gemm", "decade2"), ("b", "gemm", ""), ("a", "x/y@z", "v1")];
        let all = Vec::from_iter((1..).zip(labels).map(|(id, (team, name, commit))| {
            let [team, name, commit, date, gpu, origin, machine, digest] =
                [team, name, commit, "", "", "", "", ""].map(String::from);
            Workload { id, team, name, date, commit, gpu, origin, machine, digest }
        }));
        let found = |reference| find(&all, reference, true).ok().map(|it| it.id);
        assert_eq!(["3", "a/gemm", "gemm@c0ff", "x/y@z", "a/x/y@z@v1"].map(found), [3, 2, 1, 4, 4].map(Some));
        assert_eq!(["gemm", "gem", "5", "gemm@c0", "c/gemm"].map(found), [None; 5]);
        assert!(find(&all, "a/gemm", false).is_err());
    }
}
