//! Sweeps on this machine's cores.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use serde_json::json;
use wavetank_testkit::{eventually, send_signal};

use crate::{HOSTILE, Place, assert_has, has_ended};

const THREE: &str = "command = 'sh job.sh {n}'\ngpu = 'mi210'\n[args]\nn = [256, 512, 1024]\n";

#[test]
fn each_point_is_the_profile_that_its_settings_give() {
    let Some(mut place) = Place::with_job() else { return };
    let file = "command = ['./fill', '{n}']\ngpu = 'mi210'\nmetrics = ['time', 'SQ_WAVES', 'dispatches', 'NO_SUCH']
        [set]\nmax_engine_clk_fcompute = [800, 1600]\n[args]\nn = [256, 1024]\n[env]\nROUNDS = [1, 3]";
    place.write("clock.toml", file);
    let outcome = place.run("sweep clock.toml --json", &[], 0);
    let columns = [
        "gpu",
        "max_engine_clk_fcompute",
        "n",
        "ROUNDS",
        "time",
        "SQ_WAVES",
        "dispatches",
        "NO_SUCH",
        "status",
        "folder",
    ];
    assert_eq!(outcome.json()["columns"], json!(columns));
    assert_has(&outcome.stderr, "`NO_SUCH` is blank at 8 points: counter NO_SUCH was not recorded");
    let rows = outcome.rows();
    for (number, row) in rows.iter().enumerate() {
        let (clock, n, rounds) = ([800, 1600][number / 4], [256, 1024][number / 2 % 2], [1, 3][number % 2]);
        assert_eq!(
            json!([row[1], row[2], row[3], row[5], row[6]]),
            json!([clock, n, rounds, f64::from(n / 64), f64::from(rounds)])
        );
    }

    place.environment.push(("ROUNDS", "3".into()));
    place.run("profile -p alone --no-roof --gpu mi210 --set max_engine_clk_fcompute=800 -- ./fill 1024", &[], 0);
    let alone = place.run("analyze -p alone --json", &[], 0).json();
    assert_eq!(rows[3][4], alone["runs"][0]["kernels"][0]["total_ns"]);
    assert!(rows[3][4].as_f64() > rows[7][4].as_f64(), "the clock made no difference");

    let mut csv = csv::Reader::from_path(place.path("sweeps/clock/results.csv")).unwrap();
    assert_eq!(csv.headers().unwrap(), columns[..].to_vec());
    let times = Vec::from_iter(csv.records().map(|record| record.unwrap()[4].parse().ok()));
    assert_eq!(times, Vec::from_iter(rows.iter().map(|row| row[4].as_f64())));

    let plot = place.read("sweeps/clock/plots/time.svg");
    let plot = roxmltree::Document::parse(&plot).unwrap();
    let titles =
        plot.descendants().filter(|node| node.is_text() && node.text().unwrap().starts_with("Predicted time ("));
    // Each of three panels has every point, and a key to its four lines.
    assert_eq!(
        (titles.count(), plot.descendants().filter(|node| node.has_tag_name("circle")).count()),
        (3, 3 * (8 + 4))
    );
}

#[test]
fn a_failed_point_is_reported_and_only_it_runs_again() {
    let Some(place) = Place::with_job() else { return };
    place.write("s.toml", THREE);
    place.write("fail-512", "");
    let outcome = place.run("sweep s.toml -j 1", &[], 1);
    assert_has(&outcome.stderr, "failed: gpu=mi210, n=512 exited with status 3\n  | cannot do 512\n");
    let log = outcome.stderr.lines().find_map(|line| line.strip_prefix("  its log is ")).unwrap();
    assert_has(&place.read(log), "cannot do 512");
    assert_eq!((outcome.stdout.matches("finished").count(), place.runs()), (2, 3));

    fs::remove_file(place.path("fail-512")).unwrap();
    let statuses = || Vec::from_iter(place.rows("sweep s.toml --dry-run", &[]).into_iter().map(|row| row[2].clone()));
    assert_eq!(statuses(), ["finished", "to run", "finished"]);
    place.run("sweep s.toml", &[], 0);
    assert_eq!(place.runs(), 4);

    place.write("s.toml", format!("metrics = 'l2.hit_rate'\n{}", THREE.replace("256, ", "2048, 256, ")));
    assert_eq!(statuses(), ["to run", "finished", "finished", "finished"]);
    place.write("job.sh", place.read("job.sh") + "# changed");
    assert_eq!(statuses(), ["to run"; 4]);
}

#[test]
fn ctrl_c_stops_the_programs_and_the_sweep_resumes() {
    let Some(place) = Place::with_job() else { return };
    place.write("s.toml", THREE);
    place.write("hold", "");
    let sweep = place.start("sweep s.toml -j 2", &[]);
    let finished = || place.rows("sweep s.toml --dry-run", &[]).iter().filter(|row| row[2] == "finished").count();
    let held = place.held()[0];
    assert!(eventually(|| finished() == 2));
    assert_has(&place.run("sweep s.toml", &[], 2).stderr, "another sweep is running in it");
    send_signal("INT", sweep.0.id());
    let outcome = sweep.finish();
    assert_eq!(outcome.status.signal(), Some(2));
    assert_has(&outcome.stderr, "stopped with 2 of 3 points finished");
    assert!(eventually(|| has_ended(held)));

    assert_eq!((place.rows("sweep s.toml", &[]).len(), place.runs()), (3, 4));
    place.run("sweep s.toml --force", &[], 0);
    assert_eq!(place.runs(), 7);
}

#[test]
fn a_lost_terminal_stops_the_programs_children_too() {
    let Some(place) = Place::with_job() else { return };
    place.write("s.toml", "command = ['sh', '-c', 'sh job.sh 256; true']");
    place.write("hold", "");
    let (sweep, held) = (place.start("sweep s.toml", &[]), place.held()[0]);
    send_signal("HUP", sweep.0.id());
    assert!(sweep.finish().status.signal() == Some(1) && eventually(|| has_ended(held)));
}

#[test]
fn results_never_stand_for_another_program() {
    let Some(place) = Place::with_job() else { return };
    let file = "command = 'env ./wrapped {n}'\ngpu = 'mi210'\n[args]\nn = [256, 512]";
    place.write("s.toml", file);
    place.write("wrapped", "#!/bin/sh\nexec sh job.sh $1\n");
    fs::set_permissions(place.path("wrapped"), fs::Permissions::from_mode(0o755)).unwrap();
    place.run("sweep s.toml", &[], 0);

    place.write("wrapped", place.read("wrapped") + "# rebuilt\n");
    place.write("hold", "");
    let sweep = place.start("sweep s.toml -j 1", &[]);
    place.held();
    place.write("wrapped", place.read("wrapped") + "# and again\n");
    place.write("release", "");
    assert_eq!(sweep.finish().stderr.matches("wrapped changed since the sweep began").count(), 2);
    assert!(!place.path("sweeps/s/plots/time.svg").exists(), "the first run's plot is still there");

    fs::create_dir(place.path("other")).unwrap();
    place.write("other/s.toml", "command = 'true'");
    assert_has(&place.run("sweep other/s.toml", &[], 2).stderr, "it holds a sweep from");
}

#[test]
fn values_stay_text_in_the_program_the_csv_and_the_plot() {
    let Some(place) = Place::with_job() else { return };
    let values = json!([HOSTILE, "=1+1 <b>&"]);
    place.write("s.toml", format!("command = 'sh job.sh 256 {{word}}'\ngpu = 'mi210'\n[args]\nword = {values}"));
    place.run("sweep s.toml -j 1", &[], 0);
    assert_eq!(place.read("runs"), format!("256|{HOSTILE}|\n256|=1+1 <b>&|\n"));
    assert_has(&place.read("sweeps/s/results.csv"), "mi210,'=1+1 <b>&,");
    let plot = place.read("sweeps/s/plots/time.svg");
    assert!(roxmltree::Document::parse(&plot).unwrap().descendants().any(|node| node.text() == Some("=1+1 <b>&")));
    assert!(!place.path("pwned").exists());
}

#[test]
fn a_program_with_no_kernel_fails_and_other_files_are_left_alone() {
    let place = Place::new();
    place.write("s.toml", "command = 'true'");
    assert_has(&place.run("sweep s.toml", &[], 1).stderr, "failed: gpu=mi300x recorded no kernel");
    assert_has(&place.run("sweep s.toml -o .", &[], 2).stderr, "is no sweep's folder, so it is left alone");
}
