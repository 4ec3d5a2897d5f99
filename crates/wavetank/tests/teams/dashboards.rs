//! Runs every query of the Grafana dashboards on both databases. The expected values are those of AMD's profiler.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use wavetank_testkit::{Postgres, reference, workspace_root};

use crate::Place;

type Rows = Vec<Vec<Value>>;

/// In the order of their ids. The two mixbench folders hold one run, and the two of the MI300X are runs of one program.
const WORKLOADS: [&str; 8] = [
    "mi200-mixbench",
    "mi200-mixbench-v1",
    "mi100-vcopy",
    "mi200-vcopy",
    "mi300a-vcopy",
    "mi350-vcopy",
    "mi300x-vcopy",
    "mi300x-vcopy-rocpd",
];

/// Each query's rows, by its variable's name or its panel's title and letter. As in Grafana, a variable that is not
/// chosen takes its first value.
fn show(places: &[Place; 2], dashboard: &str, chosen: &[(&str, &str)]) -> BTreeMap<String, Rows> {
    let path = workspace_root().join(format!("grafana/dashboards/wavetank-{dashboard}.json"));
    let dashboard: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let mut values = HashMap::from_iter(chosen.iter().map(|&(name, value)| (name, value.to_owned())));
    let run = |sql: &Value, values: &HashMap<&str, String>| {
        let sql = sql
            .as_str()
            .unwrap()
            .replace("$__timeFilter(date)", "date BETWEEN '2025-01-01T00:00:00Z' AND '2026-01-01T00:00:00Z'");
        let sql = values
            .iter()
            .fold(sql, |sql, (name, value)| sql.replace(&format!("${{{name}:sqlstring}}"), &format!("'{value}'")));
        let [server, file] = places.each_ref().map(|place| place.query(&sql));
        assert!(!sql.contains('$') && server.len() == file.len(), "{sql}");
        server.iter().zip(&file).for_each(|(server, file)| assert_eq!(server, file, "{sql}"));
        server
    };
    let (mut shown, list) = (BTreeMap::new(), |value: &Value| value.as_array().unwrap().clone());
    for variable in dashboard["templating"]["list"].as_array().unwrap().iter().filter(|it| it["type"] == "query") {
        let (name, rows) = (variable["name"].as_str().unwrap(), run(&variable["query"], &values));
        values.entry(name).or_insert_with(|| rows[0][0].as_str().map_or(rows[0][0].to_string(), String::from));
        shown.insert(name.to_owned(), rows);
    }
    for panel in list(&dashboard["panels"]) {
        for target in list(&panel["targets"]) {
            let name = format!("{} {}", panel["title"].as_str().unwrap(), target["refId"].as_str().unwrap());
            shown.insert(name, run(&target["rawSql"], &values));
        }
    }
    shown
}

/// Takes out the rows of exactly these panels, so that a new one cannot go unchecked.
#[track_caller]
fn panels<const COUNT: usize>(mut shown: BTreeMap<String, Rows>, names: [&str; COUNT]) -> [Rows; COUNT] {
    let rows = names.map(|name| shown.remove(name).unwrap_or_else(|| panic!("there is no `{name}`")));
    assert!(shown.keys().all(|name| !name.contains(' ')), "{:?}", shown.keys());
    rows
}

fn records(path: &Path) -> Vec<csv::StringRecord> {
    csv::Reader::from_path(path).unwrap().records().map(Result::unwrap).collect()
}

/// By the metric's id and the column.
fn expected(path: &Path) -> HashMap<(String, String), f64> {
    let per_kernel = records(path).into_iter().filter(|it| &it[0] == "per_kernel");
    per_kernel.filter_map(|it| Some(((it[1].into(), it[5].into()), it[7].parse().ok()?))).collect()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= 1e-6 * expected.abs(), "{found} is not {expected}");
}

#[test]
fn every_panel_shows_the_profilers_values_on_both_databases() {
    let (Some(profiles), Some(server)) = (reference("profiles"), Postgres::start()) else { return };
    let places = [Place::on(&server.url()), Place::on("results.db")];
    for (day, folder) in (1..).zip(WORKLOADS) {
        let line = format!(
            "database import --name {} --commit c{day} --date 2025-06-0{day}",
            folder.split('-').nth(1).unwrap()
        );
        let imports = places.each_ref().map(|place| place.start(&line, &[profiles.join(folder).to_str().unwrap()]));
        assert!(imports.into_iter().all(|import| import.finish().status.success()), "{folder}");
    }
    for (view, order) in [("kernels", "kernel_id"), ("dispatches", "dispatch_id"), ("metrics", "kernel_id, metric")] {
        let sql = format!("SELECT * FROM {view} WHERE kernel_id < 20 ORDER BY workload_id, {order}");
        assert!(places[0].query(&sql) == places[1].query(&sql), "{view} differs");
    }
    let amd = WORKLOADS.map(|folder| expected(&profiles.join(folder.trim_end_matches("-v1")).join("expected.csv")));
    let top =
        |workload: usize, kernel: usize, column: &str| amd[workload - 1][&(format!("0.1.{kernel}"), column.into())];

    for workload in 1..=WORKLOADS.len() {
        let shown = show(&places, "top-kernels", &[("workload", &workload.to_string())]);
        let [shares, kernels] = panels(shown, ["Share of the time A", "Kernels A"]);
        assert_eq!((shares.len(), kernels.len()), if workload <= 2 { (10, 167) } else { (1, 1) });
        for (rank, (share, kernel)) in shares.iter().zip(&kernels).enumerate() {
            assert_near(&share[1], top(workload, rank, "Pct"));
            ["Count", "Sum(ns)", "Mean(ns)", "Pct"]
                .iter()
                .zip(&kernel[1..])
                .for_each(|(it, cell)| assert_near(cell, top(workload, rank, it)));
        }
    }

    let shown = show(&places, "speed-of-light", &[("workload", "1")]);
    assert_eq!(shown["kernel"].len(), 167);
    let [verdict, units, metrics] =
        panels(shown, ["Verdict A", "Each unit's share of its peak A", "System speed of light A"]);
    assert_eq!(json!([verdict[0][0], units[0][0]]), json!(["Compute-bound: vector ALU", "Vector ALU"]));
    let longest = records(&profiles.join("mi200-mixbench/expected-kernel0.csv"));
    for (name, column, place) in
        [("VALU IOPs", "Avg", 1), ("VALU IOPs", "Pct of Peak", 4), ("L2 Cache Hit Rate", "Avg", 1)]
    {
        let theirs = longest
            .iter()
            .find(|it| it[1].starts_with("2.1.") && [&it[0], &it[4], &it[5]] == ["per_kernel", name, column]);
        assert_near(&metrics.iter().find(|row| row[0] == name).unwrap()[place], theirs.unwrap()[7].parse().unwrap());
    }

    let names = ["GFLOP/s against FLOP/B A", "GFLOP/s against FLOP/B B", "Points A"];
    let [dots, roof, points] = panels(show(&places, "roofline", &[("workload", "1")]), names);
    assert_eq!(dots, Vec::from_iter(points.iter().map(|row| row[1..].to_vec())));
    let theirs = records(&profiles.join("mi200-mixbench/expected-roofline.csv"));
    let theirs = Vec::from_iter(theirs.iter().filter(|it| it[0].contains("<double")));
    assert!(!theirs.is_empty());
    for record in theirs {
        let point = points.iter().find(|row| record[0].starts_with(row[0].as_str().unwrap())).unwrap();
        [1, 2].into_iter().for_each(|at| assert_near(&point[at], record[at + 2].parse().unwrap()));
    }
    let mut ceilings = csv::Reader::from_path(profiles.join("mi200-mixbench/roofline.csv")).unwrap();
    let ceilings: HashMap<String, f64> = ceilings.deserialize().next().unwrap().unwrap();
    assert_near(&roof[0][1], 0.01 * ceilings["HBMBw"]);
    assert_near(&roof[1][0], ceilings["FP32Flops"] / ceilings["HBMBw"]);
    assert_near(&roof[2][1], ceilings["FP32Flops"]);

    let shown = show(&places, "baseline", &[]);
    assert_eq!(json!([shown["workload"][0][0], shown["baseline"][0][0]]), json!([8, 7]));
    let [kernels, metrics] =
        panels(shown, ["Kernels against the baseline A", "The kernel's metrics against the baseline A"]);
    let [before, now] = [7, 8].map(|workload| top(workload, 0, "Mean(ns)"));
    let duration = metrics.iter().find(|row| row[0] == "kernel.duration").unwrap();
    for row in [[&kernels[0][1], &kernels[0][2], &kernels[0][3]], [&duration[2], &duration[3], &duration[5]]] {
        row.into_iter()
            .zip([before, now, 100.0 * (now - before) / before])
            .for_each(|(cell, value)| assert_near(cell, value));
    }

    let names = ["Time of all kernels A", "The kernel's ${metric} A", "Commits A"];
    let [totals, values, commits] = panels(show(&places, "trend", &[]), names);
    assert_eq!([totals.len(), values.len(), commits.len()], [2; 3]);
    for (at, workload) in [7, 8].into_iter().enumerate() {
        assert_eq!(
            json!([totals[at][0], commits[1 - at][1]]),
            json!([format!("2025-06-0{workload} 00:00:00"), format!("c{workload}")])
        );
        assert_near(&totals[at][1], top(workload, 0, "Sum(ns)"));
        assert_near(&values[at][1], top(workload, 0, "Mean(ns)"));
    }
    assert_near(&commits[0][3], 100.0 * (now - before) / before);
    assert_eq!(fs::read_dir(workspace_root().join("grafana/dashboards")).unwrap().count(), 5);
}
