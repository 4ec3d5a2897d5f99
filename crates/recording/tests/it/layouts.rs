//! Each generation's layout. Those with no sample are made from the references.

use std::path::Path;

use rusqlite::Connection;
use wavetank_recording::{Architecture, Column, Layout};

use crate::rig::*;

const LONG_HEADER: &str =
    "GPU_ID,Dispatch_ID,Grid_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n";

#[test]
fn wide() {
    let recording = Workload::small().read();
    assert_eq!((recording.name.as_str(), recording.layout), ("demo", Layout::Wide));
    assert_eq!(recording.kernels, ["copy(double*, int)", "scale<float>"]);
    assert_eq!(durations(&recording), [8653.0, 10001.0, 7001.0]);
    let second = &recording.dispatches[1];
    assert_eq!((second.kernel, second.gpu, second.start_ns, second.grid_size), (1, 7, 108_106.0, Some(4096)));
    let names = ["SQ_LEVEL_WAVES_ACCUM", "SQ_WAVES", "TCC_EA_RDREQ_sum", "TCC_HIT[0]"];
    assert_eq!(recording.counters.names().collect::<Vec<_>>(), names);
    assert_eq!(values(&recording, "SQ_WAVES"), [16384.0, 64.0, 16384.0].map(Some));
    assert_eq!(values(&recording, "SQ_LEVEL_WAVES_ACCUM"), [141_225_272.0, 9001.0, 55_564_396.0].map(Some));
    let ceilings = &recording.ceilings[0];
    assert_eq!((ceilings.values.len(), ceilings.get("HBMBw"), ceilings.get("MFMAF8Flops")), (4, Some(1406.8727), None));
    assert_eq!(recording.warnings, [""; 0]);
}

#[test]
fn columns_keep_every_value() {
    let mut rng = fastrand::Rng::with_seed(1);
    let edges =
        [0.0, 255.0, 256.0, 65535.0, 65536.0, 4294967295.0, 4294967296.0, 2f64.powi(52), 1e300, -1.0, 0.5, f64::NAN];
    for edge in edges {
        let mut written: Vec<f64> = (0..rng.usize(300..700)).map(|_| f64::from(rng.u8(..3))).collect();
        written[rng.usize(..300)] = edge;
        let column = Column::new(&written);
        written.push(f64::NAN);
        let mut read = Vec::new();
        column.gather(&Vec::from_iter(0..written.len()), &mut read);
        assert!(read.iter().map(|v| v.to_bits()).eq(written.iter().map(|v| v.to_bits())), "{edge}");
    }
}

#[test]
fn many_rows_keep_their_places() {
    let rows: String = (0..1000u64).map(|n| format!("k{},{n},{}\n", n % 7, n.pow(4))).collect();
    let recording = Workload::bare().with("pmc_perf.csv", format!("Kernel_Name,SQ_A,SQ_B\n{rows}")).read();
    assert!(values(&recording, "SQ_A").into_iter().eq((0..1000).map(|n| Some(f64::from(n)))));
    assert!(values(&recording, "SQ_B").into_iter().eq((0..1000u64).map(|n| Some(n.pow(4) as f64))));
}

#[test]
fn sysinfo_of_other_releases() {
    let system = |text: &str| Workload::small().with("sysinfo.csv", text).read().system;
    assert_eq!(system(SYSINFO).number("num_hbm_channels"), Some(128.0));
    assert_eq!(system("gpu_arch,num_memory_channels\ngfx942,96\n").number("num_hbm_channels"), Some(96.0));
    assert_eq!(system("gpu_arch,memory_partition\ngfx942,NPS4\n").number("num_hbm_channels"), Some(32.0));
    assert_eq!(system("gpu_arch,max_mclk\ngfx950,N/A\n").number("max_mclk"), None);
    assert_eq!(system("gpu_arch,x\ngfx940,\n").architecture, Architecture::Gfx942);
    assert_eq!(system("gpu_model,x\nMI250X,\n").architecture, Architecture::Gfx90a);
    let old = system("gpu_soc,numCU,L2Banks,name\ngfx908,120,32,mi100\n");
    assert_eq!(
        (old.model.as_str(), old.number("cu_per_gpu"), old.number("num_xcd")),
        ("MI100", Some(120.0), Some(1.0))
    );
}

#[test]
fn blocks_of_a_filtered_run() {
    for (option, blocks) in [
        ("filter_blocks:\n- '2'\n- 11.2\n", &["2", "11.2"][..]),
        ("filter_blocks: {'10': metric_id}\n", &["10"]),
        ("filter_blocks: {'10': metric_id, TCC: hardware_block}\n", &[]),
        ("filter_blocks: [vl1d, '2']\n", &["16", "2"]),
        ("filter_blocks: null\n", &[]),
    ] {
        let config = format!("dispatch:\n- '1'\nname: filter_blocks\n{option}remaining:\n- '7'\n");
        assert_eq!(Workload::small().with("profiling_config.yaml", config).read().shown_blocks, blocks, "{option}");
    }
}

#[test]
fn long_rows_are_grouped_and_renumbered() {
    let rows = "9,2,64,b,100,150,SQ_WAVES,1\n4,1,64,a,0,10,SQ_WAVES,2\n4,1,64,a,0,10,SQ_INSTS,3\n\
                4,1,64,a,500,540,SQ_WAVES,4\n4,1,64,a,900,1900,TCC_EA0_RDREQ_sum,5\n";
    let recording = Workload::bare().with("pmc_perf.csv", [LONG_HEADER, rows].concat()).read();
    assert_eq!((recording.layout, &recording.kernels[..]), (Layout::Long, &["a", "b"].map(String::from)[..]));
    assert_eq!(recording.dispatches.iter().map(|d| (d.id, d.gpu)).collect::<Vec<_>>(), [(0, 0), (1, 1)]);
    assert_eq!(durations(&recording), [25.0, 50.0]);
    assert_eq!(values(&recording, "SQ_WAVES"), [Some(4.0), Some(1.0)]);
    assert_eq!(values(&recording, "TCC_EA_RDREQ_sum"), [Some(5.0), None]);
    assert_warns(&recording, "1 of 2 dispatches lack counters");
}

#[test]
fn multiplexed_launches_share_their_round() {
    let rows: String = (0..5).map(|n| format!("0,{n},64,k,0,9,{},{n}\n", ["SQ_A", "SQ_B"][n % 2])).collect();
    let workload =
        Workload::bare().with("results_pmc_perf_0.csv", [LONG_HEADER, &rows, "0,5,64,once,0,9,SQ_A,7\n"].concat());
    let recording = workload.with("profiling_config.yaml", "iteration_multiplexing: kernel\n").read();
    assert_eq!(values(&recording, "SQ_A"), [0.0, 0.0, 2.0, 2.0, 4.0, 7.0].map(Some));
    assert_eq!(values(&recording, "SQ_B"), [Some(1.0), Some(1.0), Some(3.0), Some(3.0), Some(3.0), None]);
    assert_warns(&recording, "multiplexed");
}

#[test]
fn wide_passes_join_on_kernel_grid_and_occurrence() {
    let header = "Dispatch_ID,Kernel_Name,Grid_Size,Start_Timestamp,End_Timestamp";
    let recording = Workload::bare()
        .with(
            "pmc_perf_0.csv",
            format!("{header},SQ_A\n0,a,64,0,10,1\n1,b,64,20,40,2\n2,a,64,50,60,3\n3,a,128,70,80,4\n"),
        )
        .with("pmc_perf_1.csv", format!("{header},SQ_B\n0,b,64,0,30,20\n1,a,64,40,51,10\n2,a,64,60,70,30\n"))
        .read();
    assert_eq!(recording.layout, Layout::WidePasses);
    assert_eq!(values(&recording, "SQ_B"), [Some(10.0), Some(20.0), Some(30.0), None]);
    assert_eq!(durations(&recording), [10.5, 25.0, 10.0, 10.0]);
    assert_warns(&recording, "pmc_perf_1.csv: 1 of 4 dispatches are not in this pass");
}

#[test]
fn a_reference_split_into_wide_passes() {
    let Some(folder) = reference("mi200-vcopy") else { return };
    let mut workload = Workload::copy_of(&folder);
    let joined = workload.text("pmc_perf.csv");
    for pass in 0..12 {
        let text =
            keep_columns(&joined, |column, header| column < 10 || header.contains("Time") || column % 12 == pass);
        workload = workload.with(&format!("pmc_perf_{pass}.csv"), text);
    }
    assert_same(&workload.without("pmc_perf.csv").read(), &open(&folder).unwrap(), "passes");
}

/// The long reference's header and rows, cut where the dispatch ids start again.
fn long_passes(workload: &Workload) -> (Vec<String>, Vec<Rows>) {
    let rows = parse(&workload.text("pmc_perf.csv"));
    let passes: Vec<Rows> = rows[1..].chunk_by(|a, b| a[1] <= b[1]).map(Vec::from).collect();
    assert_eq!(passes.len(), 12);
    (rows[0].clone(), passes)
}

#[test]
fn a_reference_split_into_results_files() {
    let Some(folder) = reference("mi300x-vcopy-rocpd") else { return };
    for extension in ["csv", "csv.gz"] {
        let mut workload = Workload::copy_of(&folder);
        let (header, passes) = long_passes(&workload);
        for (index, pass) in passes.iter().enumerate() {
            let extend = |row: &[String], extra: [&str; 2]| [&extra.map(String::from), row].concat();
            let mut rows = vec![extend(&header, ["GUID", "Correlation_Id"])];
            rows.extend(pass.iter().map(|row| extend(row, [&format!("run-{index}"), "1"])));
            let text = print(&rows, b',');
            let content = if extension == "csv" { text.into_bytes() } else { gzip(&text) };
            workload = workload.with(&format!("results_pmc_perf_{index}.{extension}"), content);
        }
        let recording = workload.without("pmc_perf.csv").read();
        assert_eq!(recording.layout, Layout::LongPasses);
        assert_same(&recording, &open(&folder).unwrap(), extension);
    }
}

/// Takes rows in the order of the long layout's columns.
fn write_database(path: &Path, rows: &[Vec<String>]) {
    let database = Connection::open(path).unwrap();
    let schema = "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
        CREATE TABLE events (agent_id INT, dispatch_id INT, grid_size INT, workgroup_size INT, lds_block_size INT,
            scratch_size INT, vgpr_count INT, accum_vgpr_count INT, sgpr_count INT, kernel_name TEXT, start INT,
            `end` INT, kernel_id INT, counter_name TEXT, value REAL);
        CREATE VIEW counters_collection AS SELECT hex(random()) AS extdata, 'run' AS guid, * FROM events; BEGIN";
    database.execute_batch(schema).unwrap();
    let mut insert = database.prepare("INSERT INTO events VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)").unwrap();
    for row in rows {
        insert.execute(rusqlite::params_from_iter(row)).unwrap();
    }
    database.execute_batch("COMMIT").unwrap();
}

#[test]
fn a_reference_as_rocpd_databases() {
    let Some(folder) = reference("mi300x-vcopy-rocpd") else { return };
    let workload = Workload::copy_of(&folder);
    for (index, pass) in long_passes(&workload).1.iter().enumerate() {
        write_database(&workload.path().join(format!("pmc_perf_{index}.db")), pass);
    }
    let recording = workload.without("pmc_perf.csv").read();
    assert_eq!(recording.layout, Layout::Rocpd);
    assert_same(&recording, &open(&folder).unwrap(), "rocpd");
}

#[test]
fn a_database_is_left_as_it_was() {
    let (workload, name) = (Workload::bare(), "run #1? 50%.db");
    let rows = parse("2,1,64,64,0,0,4,4,16,k,13386742234691895,13386742234700548,1,SQ_WAVES,1\n");
    write_database(&workload.path().join(name), &rows);
    let before = workload.files();
    let recording = open(&workload.path().join(name)).unwrap();
    assert_eq!((durations(&recording), values(&recording, "SQ_WAVES")), (vec![8653.0], vec![Some(1.0)]));
    assert!(workload.files() == before);

    let workload = workload.with(name, &before[name][..5000]);
    assert_eq!(workload.error(), format!("{name}: the database is truncated or damaged"));
    assert!(workload.with(&format!("{name}-wal"), "frames").error().contains("still in the -wal file"));
}
