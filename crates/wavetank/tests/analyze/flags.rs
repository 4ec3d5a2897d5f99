//! What each flag does, on recordings small enough to work out by hand.

use crate::{Folder, Row, assert_finite, assert_fits, assert_line};

const HIT_RATE: &str = "-b l2.hit_rate";

fn column<'a>(rows: &'a [Row], heading: &str, field: &str) -> Vec<&'a str> {
    rows.iter().filter(|row| row["column"] == heading).map(|row| row[field].as_str()).collect()
}

#[test]
fn the_summary_ranks_kernels_and_fits_the_terminal() {
    let folder = Folder::new();
    let summary = folder.text("toy");
    assert_line(&summary, "toy on MI210 (gfx90a, 104 CUs)");
    assert_line(&summary, "3 dispatches of 2 kernels, 900 us in all");
    assert_line(&summary, "0 scale(float*) 55.6% 500 us 1 500 us");
    assert_line(&summary, "1 copy(int*) 44.4% 200 us 2 400 us");
    assert_line(&summary, "Kernel 0: scale(float*)");
    assert_line(&folder.text("toy -k 1"), "Kernel 1: copy(int*)");
    assert!(!summary.contains('\x1b'));
    for columns in [60, 80, 132] {
        let output = folder.command("toy").env("COLUMNS", columns.to_string()).output().unwrap();
        assert_fits(&String::from_utf8(output.stdout).unwrap(), columns);
    }
}

#[test]
fn filters_pick_dispatches() {
    let folder = Folder::new();
    let cases = [
        ("-k 0", "90"),
        ("--kernel copy", "50"),
        ("-d 0 1", "57.5"),
        ("--dispatch >~1", "75"),
        ("-k 0 1 -d 1-2 --gpu-id 2", "82.5"),
    ];
    for (filters, rate) in cases {
        assert_eq!(
            column(&folder.csv(&format!("--path toy {HIT_RATE} {filters}")), "Avg", "value"),
            [rate],
            "{filters}"
        );
    }
    let each_its_own = folder.csv(&format!("-p toy -k 1 -p toy -k 0 {HIT_RATE}"));
    assert_eq!(column(&each_its_own, "Avg", "value"), ["50", "90"]);
    assert_eq!(column(&each_its_own, "Avg", "baseline"), ["", "50"]);
    assert_eq!(column(&each_its_own, "Avg", "change_percent"), ["", "80"]);
}

#[test]
fn bad_input_says_what_exists() {
    let folder = Folder::new();
    folder.refuses("", "-p DIR");
    folder.refuses("absent", "absent");
    folder.refuses("toy -k 7", "scale(float*)");
    folder.refuses("toy -d 9", "0-2");
    folder.refuses("toy -b 2 99", "-b 99 matches no metric; the blocks are 0, 1, 2,");
    folder.refuses("toy --explain l2.hit_rat", "l2.hit_rate");
    folder.refuses("-p toy toy toy -k 0 -k 1", "-k is given 2 times for 3 folders");
    folder.refuses("toy --fail-if l2.hit_rat>1", "l2.hit_rate");
    folder.refuses("--list-metrics gfx1100", "gfx90a");
}

#[test]
fn tables_follow_the_display_flags() {
    let folder = Folder::new();
    assert_line(&folder.text("toy -b 7.2 -t us --decimal 1"), "7.2.0 Kernel Time 300.0 100.0 500.0 us");
    assert_line(&folder.text("toy -b 7.2 --cols 0 3"), "7.2.0 Kernel Time 500,000.00");
    assert_line(&folder.text("toy --block 10.1 --normal-unit per_wave"), "VALU 2,000.00");
    assert_line(&folder.text("toy -b 3"), "┌ Vector L1");
    assert_line(&folder.text("toy -b 4"), "HBM 1,638 GB/s (peak)");
    assert_line(&folder.text("toy -b 1"), "cu_per_gpu 104");
    assert!(!folder.text("toy -b 0 --max-stat-num 1 -d 1 2").contains("300,000"));
    assert_line(&folder.text("toy --list-stats --max-stat-num 1"), "2 copy(int*) 2 262,144 256 300,000.00");
    assert_line(&folder.text("--list-metrics gfx950 -b 17"), "l2.hit_rate");
    assert_eq!(folder.json("--list-metrics -p toy")["architecture"], "gfx90a");
}

#[test]
fn explain_shows_the_counters() {
    let explanation = Folder::new().text("toy -k copy --explain l2.hit_rate");
    assert_line(&explanation, "Value 50");
    assert_line(&explanation, "TCC_HIT_sum 500 250 750");
}

#[test]
fn each_dispatch_has_its_own_values() {
    let folder = Folder::new();
    let arguments = format!("toy --per-dispatch {HIT_RATE}");
    let rows = folder.csv(&arguments);
    assert_eq!(column(&rows, "Avg", "value"), ["25", "90", "75"]);
    assert_eq!(column(&rows, "Avg", "dispatch_id"), ["0", "1", "2"]);
    assert_eq!(column(&rows, "Avg", "kernel"), ["copy(int*)", "scale(float*)", "copy(int*)"]);
    let last = &folder.json(&arguments)["per_dispatch"][2];
    assert_eq!(last["blocks"][0]["tables"][0]["rows"][0]["cells"][0]["value"], 75.0);
    assert_line(&folder.text(&arguments), "Dispatch 2, 300 us: copy(int*)");
}

#[test]
fn a_missing_counter_is_a_blank_with_its_reason() {
    let folder = Folder::new();
    let table = folder.text("toy -b 10.1");
    assert_line(&table, "SALU – – –");
    assert_line(&table, "counter SQ_INSTS_SALU was not recorded");
    let rows = folder.csv("toy -b 10.1");
    assert_eq!(rows.iter().find(|row| row["metric"] == "SALU").unwrap()["value"], "");
}

#[test]
fn zero_durations_and_negative_counts_are_shown_as_such() {
    let folder = Folder::new();
    folder.record("odd", &[("instant", 0, -500)]);
    for arguments in [
        "odd",
        "odd --all",
        "odd -n per_second --format csv",
        "odd --per-dispatch --format csv",
        "odd toy",
        "toy odd --all",
    ] {
        assert_finite(&folder.text(&format!("{arguments} --roofline odd.svg")));
        assert_finite(&std::fs::read_to_string(folder.path("odd.svg")).unwrap());
    }
    assert_line(&folder.text(&format!("odd {HIT_RATE}")), "!-50.00");
    assert_line(&folder.run(&format!("odd {HIT_RATE} --format csv")).2, "is impossible");
}

#[test]
fn a_regression_is_shown_and_fails_the_command() {
    let folder = Folder::new();
    folder.record(
        "slower",
        &[("copy(int*)", 200_000, 500), ("scale(float*)", 750_000, 450), ("copy(int*)", 200_000, 500)],
    );
    let summary = folder.text("-p toy -p slower --fail-if change(time)>30%");
    assert_line(&summary, "scale(float*) 500 us 750 us +50.0%");
    assert_line(&summary, "Total of all 2 900 us 1.15 ms +27.8%");
    assert_line(&folder.text(&format!("-p toy -p slower -k 0 {HIT_RATE}")), "90.00 45.00 -50.0%");

    let (status, out, errors) = folder.run("-p toy -p slower -k 0 --fail-if l2.hit_rate>99 --fail-if l2.hit_rate<50");
    assert!(status == 1 && !out.is_empty() && !errors.contains(">99"), "{errors}");
    assert_line(&errors, "`l2.hit_rate<50` holds for slower");
    assert_line(&errors, "l2.hit_rate = 45");
}

#[test]
fn blocks_go_by_amd_s_aliases_too() {
    let folder = Folder::new();
    for (alias, id) in [("l2", 17), ("VL1D", 16), ("cu_ins", 10), ("l2_per_channel", 18), ("roof", 4)] {
        assert_eq!(folder.text(&format!("toy -b {alias}")), folder.text(&format!("toy -b {id}")), "{alias}");
    }
}

#[test]
fn the_list_of_dispatches_is_in_the_csv_when_asked_for() {
    let folder = Folder::new();
    for arguments in ["toy --list-stats", "toy -b 0.2"] {
        let rows = folder.csv(arguments);
        assert_eq!(column(&rows, "Duration(ns)", "value"), ["100000", "500000", "300000"]);
        assert!(rows.iter().all(|row| row["block"] == "Top Stats"));
    }
}

#[test]
fn tables_say_when_cycle_counts_are_inflated() {
    // 850,000 cycles at 1.7 GHz are the 500 us of `scale`, and five times the first dispatch.
    let folder = Folder::new();
    assert_line(&folder.text("toy -b 2 -d 0"), "The cycle counts are 5 times what the durations allow");
    assert!(!folder.text("toy -b 2 -k scale").contains("cycle counts"));
}

#[test]
fn many_different_kernels_still_make_one_screen() {
    let folder = Folder::new();
    let names: Vec<_> = (0..2000).map(|number| format!("kernel<{number}>(int*)")).collect();
    for (name, time) in [("before", 500_000), ("after", 3_000)] {
        folder.record(name, &names.iter().map(|name| (name.as_str(), time, 500)).collect::<Vec<_>>());
    }
    assert_line(&folder.text("before"), "and 1,995 more");
    let summary = folder.text("before after");
    assert_line(&summary, "Total of all 2,000");
    assert!(summary.lines().count() <= 40, "{summary}");
}
