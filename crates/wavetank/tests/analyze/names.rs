//! Kernels' names stay text in every output.

use std::fs;

use crate::{Folder, assert_fits, contents, rows};

const FORMULA: &str = "=HYPERLINK(\"x\",\"y\")";
const MARKUP: &str = "</text><script>a&&b</script>";
const STEERING: &str = "two\nlines\x1b[2J\u{9b}\u{202e}\u{ffff}";

fn folder() -> (Folder, String) {
    let (folder, long) = (Folder::new(), format!("long<{}end>(int)", "pair<int, \"é\">, ".repeat(700)));
    folder.record("odd", &[(&long, 400_000, 1), (FORMULA, 300_000, 2), (MARKUP, 200_000, 3), (STEERING, 100_000, 4)]);
    (folder, long)
}

#[test]
fn in_a_terminal() {
    let (folder, _) = folder();
    for arguments in ["", "--all", "--list-stats", "--per-dispatch", "odd", "-k lines", "-k absent"] {
        let (_, out, errors) = folder.run(&format!("odd {arguments}"));
        assert_fits(&out, 100);
        let printed = out + &errors;
        assert!(printed.contains("[2J") && !printed.contains(['\x1b', '\u{9b}', '\u{202e}']), "{printed:?}");
    }
}

#[test]
fn in_json_exactly() {
    let (folder, long) = folder();
    let kernels = &folder.json("odd -b 0")["runs"][0]["kernels"];
    assert_eq!([0, 1, 2, 3].map(|at| kernels[at]["name"].as_str().unwrap()), [&long, FORMULA, MARKUP, STEERING]);
    assert!(!folder.text("odd -b 0 --json").contains(['\x1b', '\u{9b}', '\u{202e}']));
}

#[test]
fn in_a_spreadsheet() {
    let (folder, long) = folder();
    let mut cells = folder.csv("odd -b 0 4 --save-dfs tables");
    cells.extend(folder.csv("odd -b 0 --per-dispatch"));
    cells.extend(contents(&folder.path("tables")).values().flat_map(|file| rows(str::from_utf8(file).unwrap())));
    let cells: Vec<_> = cells.iter().flat_map(|row| row.values()).collect();
    assert!(cells.contains(&&long) && cells.contains(&&format!("'{FORMULA}")));
    assert_eq!(cells.iter().find(|cell| cell.starts_with('=') || cell.contains(char::is_control)), None);
}

#[test]
fn in_svg() {
    let (folder, _) = folder();
    folder.text("odd --roofline odd.svg");
    let svg = fs::read_to_string(folder.path("odd.svg")).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    assert!(!document.descendants().any(|node| node.has_tag_name("script")));
    for text in [MARKUP, FORMULA, "FP32, HBM", "HBM 1,638 GB/s (peak)"] {
        assert!(document.descendants().any(|node| node.text() == Some(text)), "{text}");
    }
}
