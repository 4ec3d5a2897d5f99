//! Follows `docs/tutorial.md`, and holds what it says to what happens.

use wavetank_testkit::{HipKit, workspace_root};

use crate::{Place, assert_has};

const TUTORIAL: &str = include_str!("../../../../docs/tutorial.md");

#[test]
fn each_step_mends_the_finding_that_prompts_it() {
    let Some(kit) = HipKit::find() else { return };
    let (program, place) = (kit.compile(workspace_root().join("examples/tutorial.hip"), &["-g"]), Place::new());
    std::os::unix::fs::symlink(program, place.path("tutorial")).unwrap();
    place.run("profile --no-roof -p steps -k step -- ./tutorial", 0);

    let rows = TUTORIAL.lines().filter(|line| line.starts_with("| `step"));
    let rows: Vec<Vec<_>> =
        rows.map(|row| row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect()).collect();
    let reports: Vec<_> =
        rows.iter().map(|row| place.run(&format!("analyze -p steps -k {}", row[1]), 0).stdout).collect();
    assert_eq!(reports.len(), 4);
    for (step, row) in rows.iter().enumerate() {
        let (time, traffic, finding) = (row[2], row[3].replace("GB/s", "of"), row[4]);
        [time, &traffic, finding].iter().for_each(|figure| assert_has(&reports[step], figure));
        assert!(reports.get(step + 1).is_none_or(|next| !next.contains(finding)), "{finding} remains");
    }
    for quote in TUTORIAL.lines().filter(|line| line.contains("could save about") || line.contains("tutorial.hip:")) {
        assert_has(&reports.concat(), quote.trim());
    }
}
