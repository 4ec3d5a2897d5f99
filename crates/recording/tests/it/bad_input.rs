use crate::rig::*;

fn wide(text: impl AsRef<[u8]>) -> Workload {
    Workload::small().with("pmc_perf.csv", text)
}

#[test]
fn errors_name_file_line_and_column() {
    let cut = &WIDE[..WIDE.find("5000000000").unwrap()];
    for (text, message) in [
        (cut.to_owned(), "line 3: the file is truncated: its last row has 7 of 11 cells"),
        (
            WIDE[..WIDE.rfind("double").unwrap()].to_owned(),
            "line 4: the file is truncated: its last row has 2 of 11 cells",
        ),
        (WIDE.replace(",2048", ""), "line 3: the row has 10 cells, but the header has 11; is it truncated?"),
        (WIDE.replace(",2048", ",2048,1"), "line 3: the row has 12 cells, but the header has 11"),
        (WIDE.replace("64.0", "6x"), "line 3: `6x` in column 6 (SQ_WAVES) is not a number"),
        (WIDE.replace("64.0", "inf"), "line 3: `inf` in column 6 (SQ_WAVES) is not a number"),
        (WIDE.replace(",4096,64", ",-1,64"), "line 3: `-1` in column 4 (Grid_Size) is not a whole number from 0 up"),
        (format!("{WIDE},,,,,32832,,,,,\n"), "line 5: the row has no kernel name, so it is no dispatch"),
    ] {
        assert_eq!(wide(&text).error(), format!("pmc_perf.csv, {message}"));
        for line_end in ["\r\n", "\r"] {
            assert_eq!(wide(text.replace('\n', line_end)).error(), format!("pmc_perf.csv, {message}"), "{line_end:?}");
        }
    }
    let spaced = format!("Title\n\n{}", WIDE.replace("64.0", "6x").replace("\n1,", "\n\n\n1,"));
    assert!(wide(spaced).error().starts_with("pmc_perf.csv, line 7: "));
}

#[test]
fn a_cut_in_the_last_cell_is_noticed() {
    assert_warns(&wide(&WIDE[..WIDE.len() - 2]).read(), "pmc_perf.csv, line 4: the file may be truncated");
    let timed = keep_columns(WIDE, |_, header| header != "TCC_HIT[0]");
    assert_eq!(
        wide(&timed[..timed.len() - 2]).error(),
        "pmc_perf.csv, line 4: the file is truncated in its last timestamp"
    );
}

#[test]
fn a_cut_gzip_file_is_named_with_its_line() {
    let packed = gzip(WIDE);
    let error = Workload::bare().with("pmc_perf.csv.gz", &packed[..packed.len() - 4]).error();
    assert_eq!(error, "pmc_perf.csv.gz, line 5: the file is truncated: its compressed data stops here");
}

#[test]
fn the_other_files_are_checked_too() {
    for (name, text, message) in [
        ("pmc_perf.csv", "", ": the file is empty"),
        ("pmc_perf.csv", "Kernel_Name,SQ_WAVES\n", ": no dispatch was recorded"),
        ("pmc_perf.csv", "version https://git-lfs\n", ", line 1: no header with a Kernel_Name column"),
        ("sysinfo.csv", &SYSINFO.replace("228", "many"), ", line 2: `many` in column 4 (cu_per_gpu) is not a number"),
        ("sysinfo.csv", &SYSINFO.replace("gfx942", "gfx1100"), ", line 2: the architecture `gfx1100` is not supported"),
        ("SQ_LEVEL_WAVES.csv", &LEVEL[..LEVEL.len() - 12], ", line 4: the file is truncated"),
        ("roofline.csv", &ROOFLINE[..ROOFLINE.len() - 30], ", line 2: the file is truncated"),
        ("profiling_config.yaml", "name: x\nremaining: [a, }\n", ", line 2: "),
    ] {
        let error = Workload::small().with(name, text).error();
        assert!(error.starts_with(&format!("{name}{message}")), "{error}");
    }
    assert!(Workload::bare().with("pmc_perf_0.db", WIDE).error().contains("cannot read it as a rocpd database"));
}

#[test]
fn odd_values_are_kept_or_left_blank() {
    let recording = wide(WIDE.replace("64.0", "-64").replace(",2048", ",").replace("34907004", "34900002")).read();
    assert_eq!(values(&recording, "SQ_WAVES")[1], Some(-64.0));
    assert_eq!(values(&recording, "TCC_HIT[0]"), [Some(1024.0), None, Some(4096.0)]);
    assert!(durations(&recording)[2].is_nan());
    assert_warns(&recording, "1 of 3 dispatches have no duration, because they end before they start");
    assert_warns(&Workload::small().with("roofline.csv", "").read(), "no measured ceilings");
}

#[test]
fn long_kernel_names_stay_whole() {
    let name = "=f<\"a, b\";\n'c'>".repeat(700);
    let mut rows = parse(WIDE);
    rows[2][1] = name.clone();
    assert_eq!(wide(print(&rows, b',')).read().kernels[1], name);
}

#[test]
fn limits_are_stated() {
    let headers: String = (0..20_000).map(|n| format!(",SQ_{n}")).collect();
    assert!(wide(format!("Kernel_Name{headers}\n")).error().ends_with("20001 columns; the limit is 20000"));
    let error = wide(format!("{WIDE}3,\"{}", "x".repeat(17 << 20))).error();
    assert!(error.starts_with("pmc_perf.csv, line 5: a row is longer than the limit of 16 MiB"), "{error}");
}

#[test]
fn damage_causes_no_panic() {
    let mut rng = fastrand::Rng::with_seed(5);
    let long =
        "Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n1,k,5,9,SQ_WAVES,1.0\n";
    let pieces =
        [",", "\"", "\n", "\r", "e", "E+99", "e-400", "-", ".", "99999999999999999999", "\u{a0}", "\0", ";", "_"];
    let (mut read, mut refused) = (0, 0);
    for (name, text) in
        [("pmc_perf.csv", WIDE), ("pmc_perf.csv", long), ("sysinfo.csv", SYSINFO), ("roofline.csv", ROOFLINE)]
    {
        let mut workload = Workload::small();
        for _ in 0..300 {
            let mut bytes = text.as_bytes().to_vec();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..bytes.len());
                bytes.splice(at..(at + rng.usize(..6)).min(bytes.len()), pieces[rng.usize(..pieces.len())].bytes());
            }
            workload = workload.with(name, bytes);
            *if open(workload.path()).is_ok() { &mut read } else { &mut refused } += 1;
        }
    }
    assert!(read > 100 && refused > 100, "{read} read, {refused} refused");
}
