//! Recordings saved again by a spreadsheet, or on Windows.

use crate::rig::*;

type Resave = fn(&str) -> Vec<u8>;

/// Rewrites each cell that is a number; `spell` gets its whole digits and its decimals.
fn respell(text: &str, delimiter: u8, spell: fn(&str, &str) -> String) -> Vec<u8> {
    let mut rows = parse(text);
    for cell in rows.iter_mut().flatten() {
        let (whole, decimals) = cell.split_once('.').unwrap_or((cell, ""));
        if !whole.is_empty() && whole.bytes().chain(decimals.bytes()).all(|byte| byte.is_ascii_digit()) {
            *cell = spell(whole, decimals.trim_end_matches('0'));
        }
    }
    print(&rows, delimiter).into()
}

fn grouped(whole: &str, separator: &str, mark: &str, decimals: &str) -> String {
    let groups: Vec<&str> = whole.as_bytes().rchunks(3).rev().map(|group| str::from_utf8(group).unwrap()).collect();
    groups.join(separator) + if decimals.is_empty() { "" } else { mark } + decimals
}

fn scientific(whole: &str, decimals: &str) -> String {
    format!("{}.{}{decimals}E+{:02}", &whole[..1], &whole[1..], whole.len() - 1)
}

fn recase(text: &str, case: fn(&str) -> String) -> Vec<u8> {
    let (header, rows) = text.split_once('\n').unwrap();
    format!("{}\n{rows}", case(header)).into()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
}

const RESAVES: [(&str, Resave); 17] = [
    ("BOM and CRLF", |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("no last line end", |text| text.trim_end().into()),
    ("Unicode text", |text| utf16(&print(&parse(text), b'\t').replace('\n', "\r\n"), u16::to_le_bytes)),
    ("UTF-16BE", |text| utf16(text, u16::to_be_bytes)),
    ("sep=", |text| format!("sep=;\n{}", print(&parse(text), b';')).into()),
    ("decimal commas", |text| respell(text, b';', |whole, decimals| grouped(whole, "", ",", decimals))),
    ("English groups", |text| respell(text, b',', |whole, decimals| grouped(whole, ",", ".", decimals))),
    ("German groups", |text| respell(text, b';', |whole, decimals| grouped(whole, ".", ",", decimals))),
    ("French groups", |text| respell(text, b';', |whole, decimals| grouped(whole, "\u{202f}", ",", decimals))),
    ("exponents", |text| respell(text, b',', scientific)),
    ("lower case", |text| recase(text, str::to_lowercase)),
    ("upper case", |text| recase(text, str::to_uppercase)),
    ("empty rows", |text| text.replace('\n', "\n\n,,,\n").into()),
    ("a title", |text| format!("Profile of Tuesday, \"final\",,\n,,\n{text}").into()),
    ("empty columns", |text| text.replace('\n', ",,\r\n").into()),
    ("a repeated header", |text| format!("{text}{}\n", text.lines().next().unwrap()).into()),
];

fn check_resaves(make: impl Fn() -> Workload, chosen: impl Fn(&str) -> bool) {
    let clean = make();
    let (expected, files) = (clean.read(), clean.files());
    for (case, resave) in RESAVES.into_iter().filter(|(case, _)| chosen(case)) {
        let tables = files.keys().filter(|name| name.ends_with(".csv"));
        let resaved = tables.fold(make(), |workload, name| workload.with(name, resave(&clean.text(name))));
        assert_same(&resaved.read(), &expected, case);
    }
}

#[test]
fn a_resaved_recording_reads_the_same() {
    check_resaves(Workload::small, |_| true);
}

#[test]
fn resaved_references_read_the_same() {
    for name in ["mi200-vcopy", "mi300x-vcopy-rocpd", "mi350-vcopy"] {
        let Some(folder) = reference(name) else { return };
        check_resaves(
            || Workload::copy_of(&folder),
            |case| ["Unicode text", "German groups", "lower case"].contains(&case),
        );
    }
}

/// As a spreadsheet saves long numbers that it shows with six digits.
fn abbreviated() -> Vec<u8> {
    respell(WIDE, b',', |whole, _| if whole.len() > 11 { "1.33867E+16".to_owned() } else { whole.to_owned() })
}

#[test]
fn durations_that_rounding_has_lost_are_unknown() {
    let recording = Workload::small().with("pmc_perf.csv", abbreviated()).read();
    assert!(durations(&recording).iter().all(|duration| duration.is_nan()));
    assert_warns(
        &recording,
        "3 of 3 dispatches have no duration, because the timestamps look rounded to 100000000000 ns",
    );
    assert_eq!(values(&recording, "SQ_WAVES")[0], Some(16384.0));
}

#[test]
fn slight_rounding_is_reported() {
    let fifteen_digits = respell(WIDE, b',', |whole, _| format!("{whole:0<width$.15}", width = whole.len()));
    let recording = Workload::small().with("pmc_perf.csv", fifteen_digits).read();
    assert_eq!(durations(&recording), [8700.0, 10000.0, 7000.0]);
    assert_warns(&recording, "rounded to 100 ns");
}

#[test]
fn the_timestamps_file_restores_lost_durations() {
    let times = keep_columns(WIDE, |_, header| !header.starts_with(['T', 'o']) && header != "SQ_WAVES");
    let recording = Workload::small().with("pmc_perf.csv", abbreviated()).with("timestamps.csv", times).read();
    assert_eq!(durations(&recording), [8653.0, 10001.0, 7001.0]);
    assert_warns(&recording, "those of timestamps.csv are used");
}
