//! `wavetank database`. What holds for both kinds of database is tested on both.

use std::fs;
use std::net::TcpListener;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wavetank_testkit::{Postgres, eventually, reference, send_signal};

use crate::{HERE, HOSTILE, Place, assert_has};

const TABLES: [&str; 6] =
    ["wavetank", "workloads", "stored_files", "stored_kernels", "stored_dispatches", "stored_metrics"];

impl Place {
    pub fn on(database: &str) -> Place {
        let mut place = Place::new();
        place.environment.push(("WAVETANK_DB", database.into()));
        place
    }

    #[track_caller]
    pub fn query(&self, sql: &str) -> Vec<Vec<Value>> {
        self.rows("database query", &[sql])
    }

    fn contents(&self) -> [Vec<Vec<Value>>; 6] {
        TABLES.map(|table| self.query(&format!("SELECT * FROM {table}")))
    }

    /// A simulated workload of one kernel with 16 waves.
    fn simulate(&self, folder: &str, flags: &str) {
        let launch =
            "--kernel saxpy --grid 4 --block 256 --arg f32:2 --arg zeros:f32:1024 --arg zeros:f32:1024 --arg u32:1024";
        self.run(
            &format!("launch --profile --no-roof --gpu mi300x -p {folder} {launch} {flags}"),
            &[&format!("{HERE}/../../demos/kernels.bundle")],
            0,
        );
    }

    /// The report, less what says where it was read from.
    fn report(&self, path: &str, flags: &str) -> Value {
        let mut run = self.run(&format!("analyze --json {flags} -p"), &[path], 0).json()["runs"][0].take();
        let folder = run["path"].take();
        run["name"].take();
        serde_json::from_str(&run.to_string().replace(&format!("{}/", folder.as_str().unwrap()), "")).unwrap()
    }
}

macro_rules! on_both {
    ($($test:ident),*) => {$(
        mod $test {
            use super::*;

            #[test]
            fn sqlite() {
                $test(&Place::on("results.db"));
            }

            #[test]
            fn postgresql() {
                let Some(server) = Postgres::start() else { return };
                $test(&Place::on(&server.url()));
            }
        }
    )*};
}

on_both!(a_workload_is_stored_once_and_whole, labels_stay_text, a_query_only_reads, a_killed_import_leaves_no_trace);

fn a_workload_is_stored_once_and_whole(place: &Place) {
    place.simulate("fast", "");
    place.simulate("slow", "--set max_engine_clk_fcompute=500");
    let first = place.rows("database import -p fast --team blas --commit c0ffee --date 2025-03-31T14:05:00+02:00", &[]);
    assert_eq!(
        json!(first),
        json!([[1, "blas", "saxpy", "2025-03-31 12:05:00", "c0ffee", "MI300X_A1", "simulated", "mi300x"]])
    );
    let before = place.contents();
    assert_has(&place.run("database import -p fast --team blas --commit c0ffee", &[], 0).stderr, "nothing was changed");
    assert!(place.contents() == before);
    let waves =
        "SELECT value, grid_size FROM metrics JOIN dispatches USING (workload_id) WHERE metric = 'launch.waves'";
    assert_eq!(json!(place.query(waves)), json!([[16.0, 1024]]));

    place.run("database import slow --team blas --commit decade", &[], 0);
    let reports = ["--all", "--hotspots"].map(|flags| place.report("fast", flags));
    fs::remove_dir_all(place.path("fast")).unwrap();
    assert!(["--all", "--hotspots"].map(|flags| place.report("db:saxpy@c0ffee", flags)) == reports);
    place.run("analyze -p db:1 -p slow --fail-if change(time)>5%", &[], 1);
    place.run("analyze -p slow -p db:blas/saxpy@decade --fail-if change(time)>0%", &[], 0);
    assert_has(
        &place.run("analyze -p db:saxpy", &[], 2).stderr,
        "db:2 (blas/saxpy@decade, mi300x max_engine_clk_fcompute=500,",
    );

    assert_has(&place.run("database remove saxpy", &[], 2).stderr, "fits 2 workloads");
    assert_has(&place.run("database remove 2 7", &[], 2).stderr, "no workload is `7`");
    place.run("database remove db:2", &[], 0);
    assert!(place.contents()[1..] == before[1..]);
    assert_eq!(place.rows("database import slow", &[])[0][0], 3);
    assert_eq!(place.rows("database list --team blas", &[]), first);
}

fn labels_stay_text(place: &Place) {
    place.simulate("made", "");
    let kernel = "k'); DROP TABLE workloads; -- $1 ?2 $(id)";
    place.write("made/pmc_perf.csv", place.read("made/pmc_perf.csv").replace("saxpy", kernel));
    place.run("database import made --team", &[HOSTILE, "--name", HOSTILE, "--commit", HOSTILE], 0);
    assert_eq!(
        place.query("SELECT team, workload, commit_id, kernel FROM kernels"),
        [[HOSTILE, HOSTILE, HOSTILE, kernel]]
    );
    assert_eq!(place.rows("database list", &["--team", HOSTILE]).len(), 1);
    assert_has(&place.run("database query --format csv", &["SELECT '=1+1' AS cell"], 0).stdout, "\n'=1+1\n");
    place.run("analyze -p", &[&format!("db:{HOSTILE}/{HOSTILE}@{HOSTILE}")], 0);
    place.run("database remove", &[HOSTILE], 0);
    assert_eq!(place.rows("database list", &[]).len(), 0);
}

fn a_query_only_reads(place: &Place) {
    place.simulate("made", "");
    place.run("database import made", &[], 0);
    let before = place.contents();
    for sql in [
        "DELETE FROM workloads",
        "DELETE FROM workloads RETURNING team",
        "COMMIT; DROP VIEW metrics",
        "COMMIT",
        "",
        "SELEC",
    ] {
        place.run("database query", &[sql], 2);
    }
    assert!(place.contents() == before);
    assert_eq!(
        json!(place.query("SELECT count(*), 1.5, NULL, 2 > 1, 'a' FROM kernels;")),
        json!([[1, 1.5, null, 1, "a"]])
    );
}

fn a_killed_import_leaves_no_trace(place: &Place) {
    let Some(large) = reference("profiles/mi200-mixbench") else { return };
    place.simulate("made", "");
    place.run("database import made", &[], 0);
    let (before, file) = (place.contents(), place.path("results.db"));
    let size = || fs::metadata(&file).map(|file| file.len()).ok();
    let (bytes, written) = (fs::read(&file).ok(), "SELECT pg_relation_size('stored_metrics')");
    let progress = || size().unwrap_or_else(|| place.query(written)[0][0].as_u64().unwrap());
    let start = progress();

    let import = place.start("database import", &[large.to_str().unwrap()]);
    // The database has grown, so rows of the import are on its disk.
    assert!(eventually(|| progress() > start + 100_000));
    send_signal("KILL", import.0.id());
    assert_eq!(import.finish().status.code(), None, "it had ended already");
    assert!(place.contents() == before && fs::read(&file).ok() == bytes);
    assert_eq!(place.rows("database import made --commit next", &[])[0][0], 2);
}

#[test]
fn imports_that_start_together_store_a_workload_once() {
    let Some(server) = Postgres::start() else { return };
    for place in [Place::on("results.db"), Place::on(&server.url())] {
        place.simulate("made", "");
        for import in [(); 3].map(|()| place.start("database import made --json", &[])) {
            let outcome = import.finish();
            assert!(outcome.status.success() && outcome.rows()[0][0] == 1, "{outcome:?}");
        }
    }
}

#[test]
fn each_reference_workload_is_analysed_from_the_database_as_from_its_folder() {
    let Some(profiles) = reference("profiles") else { return };
    let place = Place::new();
    let folders = fs::read_dir(profiles).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    for (id, folder) in (1..).zip(folders) {
        let folder = folder.to_str().unwrap();
        place.run("database import", &[folder], 0);
        assert!(place.report(&format!("db:{id}"), "-k 0") == place.report(folder, "-k 0"), "{folder}");
    }
    assert!(place.path("wavetank.db").exists());
}

#[test]
fn tls_is_checked_and_no_password_is_assumed_or_printed() {
    let Some(server) = Postgres::start() else { return };
    let (mut place, Postgres { port, password, .. }) = (Place::new(), &server);
    let [authority, stranger] =
        ["authority", "stranger"].map(|name| format!("sslrootcert={}", server.certificate(name)));
    let url = |host: &str, options: &str| format!("postgres://tester:{password}@{host}:{port}/postgres?{options}");
    let cases = [
        (url("localhost", &authority), ""),
        (url("127.0.0.1", &format!("sslmode=verify-ca&{authority}")), ""),
        (url("127.0.0.1", "sslmode=require"), ""),
        (url("localhost", ""), ""),
        (url("127.0.0.1", &authority), "not valid for name"),
        (url("localhost", &stranger), "name the certificate of the server's authority"),
        (url("localhost", "sslmode=verify-full"), "UnknownIssuer"),
        (url("localhost", "sslmode=disable"), "no encryption"),
        (url("localhost", "sslmode=maybe"), "`sslmode` must be"),
        (url("localhost", "").replace("secret", "xsecret"), "password authentication failed"),
        (format!("postgres://tester@localhost:{port}/postgres"), "put it in PGPASSWORD"),
    ];
    for (url, message) in &cases {
        let outcome = place.run("database list --db", &[url], if message.is_empty() { 0 } else { 2 });
        assert_has(&outcome.stderr, message);
        assert!(!format!("{outcome:?}").contains(password), "{outcome:?}");
    }
    for misuse in ["database list", "analyze -p", "database import -p", "analyze -p db:1 --db"] {
        assert!(!place.run(misuse, &[&server.url()], 2).stderr.contains(password), "{misuse}");
    }
    place.environment.extend([("PGPASSWORD", password.into()), ("WAVETANK_DB", server.url().into())]);
    place.run("database list --db", &[&cases[10].0], 0);
    assert!(!place.run("database list --help", &[], 0).stdout.contains(password));
}

#[test]
fn a_server_that_says_nothing_is_given_up() {
    let (silent, started) = (TcpListener::bind("127.0.0.1:0").unwrap(), Instant::now());
    let url = format!("postgres://me@{}/x?connect_timeout=1", silent.local_addr().unwrap());
    assert_has(&Place::new().run("database list --db", &[&url], 2).stderr, "did not answer in 1 s");
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
fn what_is_not_ours_or_is_from_a_later_release_is_left_alone() {
    let place = Place::new();
    place.simulate("made", "");
    assert_has(&place.run("database list", &[], 2).stderr, "wavetank.db: there is no such file");
    assert_has(&place.run("database import made --db made/x.db", &[], 2).stderr, "inside the recording");
    place.run("database import made", &[], 0);
    assert_has(&place.run("analyze -p db:1 -o wavetank.db", &[], 2).stderr, "inputs are never overwritten");

    let changes = [
        ("DROP TABLE wavetank", "database import made", "another program's database"),
        ("UPDATE wavetank SET schema_version = 2", "database import made", "use a later release"),
        ("UPDATE stored_files SET name = '../x' WHERE part = 0", "analyze -p db:1", "a file outside its folder"),
        ("DELETE FROM stored_files WHERE part = 1", "analyze -p db:1", "not those that were imported"),
    ];
    for (change, command, message) in changes {
        fs::copy(place.path("wavetank.db"), place.path("other.db")).unwrap();
        rusqlite::Connection::open(place.path("other.db")).unwrap().execute_batch(change).unwrap();
        let bytes = fs::read(place.path("other.db")).unwrap();
        assert_has(&place.run(command, &["--db", "other.db"], 2).stderr, message);
        assert!(fs::read(place.path("other.db")).unwrap() == bytes);
    }
    place.write("notes.txt", "Some notes.\n".repeat(100));
    assert_has(&place.run("database import made --db notes.txt", &[], 2).stderr, "not a SQLite database");
}
