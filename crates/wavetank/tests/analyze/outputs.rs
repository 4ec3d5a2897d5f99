//! Files and pipes.

use std::fs;
use std::os::unix::fs::symlink;

use crate::{Folder, contents, rows};

#[test]
fn files_hold_what_would_be_printed() {
    let folder = Folder::new();
    for arguments in ["toy", "toy -b 2 3 4", "toy --format csv", "--list-metrics"] {
        assert_eq!(folder.text(&format!("{arguments} --output report")), "");
        assert_eq!(fs::read_to_string(folder.path("report")).unwrap(), folder.text(arguments));
    }
    folder.text("toy -b 7.2 --save-dfs new/tables");
    let table = rows(&fs::read_to_string(folder.path("new/tables/7.2_Wavefront_Runtime_Stats.csv")).unwrap());
    assert_eq!([&table[0]["Metric"], &table[0]["Avg"], &table[0]["Max"]], ["Kernel Time", "300000", "500000"]);
}

#[test]
fn nothing_is_written_into_a_recording() {
    let folder = Folder::new();
    let before = contents(&folder.path("toy"));
    symlink("toy", folder.path("link")).unwrap();
    symlink("toy/sysinfo.csv", folder.path("alias")).unwrap();
    for flag in ["-o", "--roofline", "--save-dfs", "--html"] {
        for path in ["toy/new", "toy/pmc_perf.csv", "link/new", "alias", "absent/../toy/new"] {
            folder.refuses(&format!("-p toy {flag} {path}"), "inside the recording");
        }
    }
    fs::create_dir(folder.path("tables")).unwrap();
    symlink("../toy/sysinfo.csv", folder.path("tables/0.1_Top_Kernels.csv")).unwrap();
    folder.refuses("-p toy -o report --save-dfs tables", "inside the recording");
    assert_eq!(contents(&folder.path("toy")), before);
}

#[test]
fn a_refusal_leaves_the_old_file() {
    let folder = Folder::new();
    fs::write(folder.path("report"), "old").unwrap();
    folder.refuses("toy -o report -k absent", "matches no kernel");
    folder.refuses("toy -o report --roofline absent/roofline.svg", "cannot write absent/roofline.svg");
    folder.refuses("toy --html report -k absent", "matches no kernel");
    folder.refuses("toy -o report --html report", "two results have this name");
    folder.refuses("toy -o report --roofline report", "two results have this name");
    assert_eq!(fs::read_to_string(folder.path("report")).unwrap(), "old");
}

#[test]
fn a_closed_pipe_is_no_error_and_hides_no_failure() {
    let folder = Folder::new();
    for (arguments, status) in
        [("--all", 0), ("--format csv", 0), ("--json --per-dispatch", 0), ("--fail-if l2.hit_rate>1", 1)]
    {
        let (_, writer) = std::io::pipe().unwrap();
        let output = folder.command(&format!("toy -q {arguments}")).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.is_empty()), (Some(status), status == 0), "{arguments}");
    }
}
