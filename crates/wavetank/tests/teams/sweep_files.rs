//! Reading sweep files.

use serde_json::json;

use crate::{Place, assert_has};

const CLEAN: &str = "command = ['echo', '{n}']\ngpu = ['mi210', 'mi300x']\n\n[args]\nn = [1_000, 1.10, 'x']\n";

#[test]
fn a_file_gives_the_same_points_however_it_was_saved() {
    let place = Place::new();
    let expected = ["mi210", "mi300x"].map(|gpu| ["1000", "1.10", "x"].map(|n| [gpu, n, "to run"])).concat();
    let utf16 = Vec::from_iter(format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes));
    let upper = CLEAN.replace("command", "Command").replace("[args]", "[ARGS]");
    let texts = [CLEAN.into(), format!("\u{feff}{CLEAN}"), CLEAN.replace('\n', "\r\n"), upper];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        place.write("s.toml", bytes);
        assert_eq!(json!(place.rows("sweep s.toml --dry-run", &[])), json!(expected));
    }
}

#[test]
fn a_mistake_is_refused_with_its_place_before_anything_runs() {
    let place = Place::new();
    let many = format!("{:?}", Vec::from_iter(0..101));
    let cases = [
        ("gpu = [", "s.toml, line 2: unclosed array"),
        ("metric = 'time'", "line 2: `metric` is no key of a sweep file"),
        ("metrics = ['l2.hitrate']", "line 2: `l2.hitrate` does not name one metric; the nearest are"),
        ("metrics = ['17.1.0']", "another metric on other GPUs"),
        ("gpu = []", "line 2: the list is empty"),
        ("gpu = 'mi3000'", "mi3000"),
        ("gpu = 'gfx906'", "cannot be profiled"),
        ("threads = 0", "line 2: this must be a whole number above 0"),
        ("format_version = 2", "use a later release"),
        ("options = '--smaple'", "`wavetank profile` would refuse it: unexpected argument '--smaple'"),
        ("options = 'sample'", "no flag of `wavetank profile`"),
        ("options = '--set l2_size_kb=1024'", "put that under [set]"),
        ("[env]\ntime = 1", "both a variable and a metric"),
        ("inputs = 'absent.bin'", "absent.bin"),
        ("[set]\nl2_sise_kb = [1024, 2048]", "l2_size_kb"),
        ("[args]\nn = [1, 2]", "[args] has `n`, but the command has no `{n}`"),
        ("[env]\nA = [1, 1]", "line 3: `1` is in the list twice"),
        ("[env]\nA = [[1]]", "line 3: this must be a string or a number"),
        ("[env]\nA = 1\nmetrics = ['time']", "must come before the first [heading]"),
        ("[slurm]\nqueue = 'x'", "line 3: `queue` is no key of [slurm]"),
        (&format!("[env]\nA = {many}\nB = {many}"), "more than 10000 points"),
        (&format!("gpu = {}", "[".repeat(100_000)), "line 2"),
    ];
    for (text, message) in cases {
        place.write("s.toml", format!("command = 'true'\n{text}"));
        let refusal = place.run("sweep s.toml", &[], 2).stderr;
        assert!(refusal.starts_with("error: s.toml"), "{refusal}");
        assert_has(&refusal, message);
    }
    place.write("s.toml", "command = './absent'");
    assert_has(&place.run("sweep s.toml", &[], 2).stderr, "there is no program `./absent`");
    assert!(!place.path("sweeps").exists());
}
