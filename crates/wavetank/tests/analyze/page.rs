//! `--html`: what the page holds.

use std::fs;
use std::io::Read;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{Folder, SYSINFO};

pub struct Page {
    html: String,
    index: Value,
}

impl Page {
    pub fn new(html: String) -> Self {
        let page = Self { html, index: Value::Null };
        Self { index: page.chunk(&json!(0)), ..page }
    }

    fn of(folder: &Folder, arguments: &str) -> Self {
        folder.text(&format!("{arguments} --html page.html"));
        Self::new(fs::read_to_string(folder.path("page.html")).unwrap())
    }

    fn chunk(&self, number: &Value) -> Value {
        let (_, rest) = self.html.split_once(&format!("id=\"chunk-{number}\">")).expect("the chunk exists");
        let (packed, mut text) = (BASE64_STANDARD.decode(rest.split_once('<').unwrap().0).unwrap(), String::new());
        flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut text).unwrap();
        serde_json::from_str(&text).unwrap()
    }

    fn run(&self) -> &Value {
        &self.index["runs"][0]
    }

    pub fn kernels(&self) -> &[Value] {
        list(&self.run()["groups"][0]["kernels"])
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn rows(blocks: &Value) -> impl Iterator<Item = &Value> {
    list(blocks).iter().flat_map(|block| list(&block["tables"])).flat_map(|table| list(&table["rows"]))
}

#[test]
fn every_choice_has_the_figures_of_the_json_report() {
    let folder = Folder::new();
    let csv = fs::read_to_string(folder.path("toy/pmc_perf.csv")).unwrap();
    fs::write(folder.path("toy/pmc_perf.csv"), csv.replace("copy(int*),2,2,", "copy(int*),2,3,")).unwrap();
    let page = Page::of(&folder, "toy");
    let (run, layout) = (page.run(), &page.run()["tables"]);
    let choices = [
        ("", &run["groups"][0]),
        ("-k copy", &page.kernels()[1]),
        ("-d 2", &run["dispatches"][2]),
        ("--gpu-id 2", &run["groups"][1]),
        ("--gpu-id 2 -k copy", &run["groups"][1]["kernels"][1]),
    ];
    for (filter, choice) in choices {
        let detail = page.chunk(&choice["detail"]);
        for (place, normalisation) in ["per_kernel", "per_wave", "per_cycle", "per_second"].into_iter().enumerate() {
            let report = &folder.json(&format!("toy {filter} -n {normalisation}"))["runs"][0];
            let cells = rows(&report["blocks"]).flat_map(|row| list(&row["cells"]));
            let packed = cells.map(|cell| match (&cell["value"], &cell["impossible"]) {
                (Value::Null, _) => cell["blank"].clone(),
                (value, Value::Null) => value.clone(),
                (value, why) => json!([value, why]),
            });
            assert!(packed.eq(list(&detail["cells"][normalisation]).iter().cloned()), "{filter} {normalisation}");
            let text = |place: &Value| &layout["texts"][place.as_u64().unwrap() as usize];
            let words =
                rows(&layout["blocks"]).map(|row| [&row["key"], text(&row["units"][place]), text(&row["explanation"])]);
            assert!(words.eq(rows(&report["blocks"]).map(|row| [&row["key"], &row["unit"], &row["explanation"]])));
            match list(&report["diagnoses"]) {
                [only] => assert_eq!(detail["diagnosis"]["verdict"], only["verdict"], "{filter}"),
                _ => assert!(detail["diagnosis"].is_null()),
            }
        }
    }
}

#[test]
fn links_and_occupancy_curves_match_a_calculation_by_hand() {
    let page = Page::of(&Folder::new(), "toy");
    let detail = page.chunk(&page.kernels()[0]["detail"]);
    // A million reads of 64 bytes in 500 us.
    let hbm = list(&detail["links"]).iter().find(|link| link["unit"] == "hbm").unwrap();
    assert_eq!([&hbm["read_bytes"], &hbm["write_bytes"], &hbm["gb_per_s"]], [64e6, 0.0, 128.0]);
    assert_eq!(hbm["is_saturated"], false);
    // A workgroup has 4 waves. Each of 4 SIMDs has 512 registers and 8 slots, and the CU has 64 KiB of LDS.
    let curves = &detail["occupancy_curves"];
    assert_eq!(curves[0]["current"], json!([8, 32]));
    for (curve, point) in
        [(0, [64, 32]), (0, [72, 28]), (0, [512, 4]), (1, [8192, 32]), (1, [32768, 8]), (2, [768, 24])]
    {
        assert!(list(&curves[curve]["points"]).contains(&json!(point)), "{point:?}: {}", curves[curve]);
    }
}

#[test]
fn markup_in_a_name_or_a_path_stays_data() {
    const MARKUP: &str = "</script><img src=x onerror=marker()><!--";
    let folder = Folder::new();
    folder.record("<b>$marker", &[(MARKUP, 100_000, 1)]);
    let page = Page::of(&folder, "<b>$marker");
    assert_eq!([&page.kernels()[0]["name"], &page.run()["path"]], [MARKUP, "<b>$marker"]);
    assert_eq!(page.run()["commands"]["kernel"], "wavetank analyze -p '<b>$marker' -k");
    assert!(!page.html.contains("onerror=marker") && !page.html.contains("$marker"));
    assert!(page.html.contains("Content-Security-Policy\" content=\"default-src 'none';"));
}

/// The shortest dispatch is beyond the budget, and the page's command brings it in.
fn check_ten_thousand_dispatches(kernels: usize) {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(7));
    let name = |_| format!("stage<{}>(double const*, double*, int)", rng.u128(..));
    let names: Vec<_> = (0..kernels).map(name).collect();
    let mut dispatches: Vec<_> =
        (0..10_000).map(|id| (names[id % kernels].as_str(), rng.i64(50_000..900_000), rng.i64(0..1000))).collect();
    (dispatches[17].1, dispatches[4321].1) = (40_000, 950_000);
    folder.record("long", &dispatches);
    // The L2 channels' tables would be blank, and would take most of the time.
    fs::write(folder.path("long/sysinfo.csv"), SYSINFO.replace("1600,32,", "1600,1,")).unwrap();
    let page = Page::of(&folder, "long");
    assert!(page.html.len() < 10_000_000, "{} bytes", page.html.len());
    let listed = list(&page.run()["dispatches"]);
    assert_eq!((listed.len(), page.kernels().len()), (10_000, kernels));
    assert!(listed.iter().all(|dispatch| dispatch["hbm_gb_per_s"].is_number() && dispatch["headline"].is_string()));
    assert_eq!(page.chunk(&listed[4321]["detail"])["mean_ns"], 950_000.0);
    assert!(listed[17]["detail"].is_null());

    let command = page.run()["commands"]["dispatch"].as_str().unwrap().strip_prefix("wavetank analyze").unwrap();
    let page = Page::of(&folder, &format!("{command} 17"));
    assert_eq!(page.chunk(&page.run()["dispatches"][0]["detail"])["mean_ns"], 40_000.0);
}

#[test]
fn ten_thousand_dispatches_of_one_kernel_fit() {
    check_ten_thousand_dispatches(1);
}

#[test]
fn ten_thousand_kernels_fit() {
    check_ten_thousand_dispatches(10_000);
}

#[test]
fn the_demo_makes_a_page_with_hotspots_and_keeps_no_folder() {
    let folder = Folder::new();
    let mut demo = Command::new(env!("CARGO_BIN_EXE_wavetank"));
    let output = demo.current_dir(&folder.0).args(["demo", "saxpy", "--gpu", "mi210", "--html", "page.html"]).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    let page = Page::new(fs::read_to_string(folder.path("page.html")).unwrap());
    let kernel = &page.kernels()[0];
    let (detail, hotspots) = (page.chunk(&kernel["detail"]), page.chunk(&kernel["hotspots"]));
    assert!(list(&hotspots["instructions"]).iter().any(|instruction| instruction["text"] == "s_endpgm"));
    let whole: f64 = list(&detail["wave_time"]).iter().map(|part| part["percent"].as_f64().unwrap()).sum();
    assert!((whole - 100.0).abs() < 1e-6 && !folder.path("workloads").exists());
}
