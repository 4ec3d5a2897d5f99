//! Workload folders to read: a small one of our own, and copies of the references to alter.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use tempfile::TempDir;
use wavetank_recording::{Error, Recording};

pub const SYSINFO: &str = "\
workload_name,gpu_model,gpu_arch,cu_per_gpu,max_sclk,max_mclk,total_l2_chan,hbm_bw,num_xcd
demo,MI300A_A1,gfx942,228,2100,1300,96,5324.8,6
";

pub const WIDE: &str = "\
Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size,Workgroup_Size,SQ_WAVES,TCC_EA0_RDREQ_sum,obj_1,Start_Timestamp,End_Timestamp,TCC_HIT[0]
0,\"copy(double*, int)\",7,1048576,256,16384.0,12000000.0,0x7f,13386742234691895,13386742234700548,1024
1,scale<float>,7,4096,64,64.0,5000000000.0,0x7f,13386742234800001,13386742234810002,2048
2,\"copy(double*, int)\",7,1048576,256,16384.0,131072.0,0x7f,13386742234900003,13386742234907004,4096
";

pub const LEVEL: &str = "\
Dispatch_ID,Kernel_Name,Grid_Size,SQ_WAVES,SQ_ACCUM_PREV_HIRES
0,\"copy(double*, int)\",1048576,1,141225272
1,scale<float>,4096,1,9001
2,\"copy(double*, int)\",1048576,1,55564396
";

pub const ROOFLINE: &str = "\
device,HBMBw,HBMBwLow,hbmBwHigh,LDSBw,FP32Flops,MFMAF8Flops,MFMAI8Ops,MFMAFI8OpsLow
0,1406.8727,1405.718,1408.0273,20882.414,21056.207,0,166650.84,166646.77
";

pub struct Workload(TempDir);

impl Workload {
    /// With only `sysinfo.csv`.
    pub fn bare() -> Self {
        Self(TempDir::new().unwrap()).with("sysinfo.csv", SYSINFO)
    }

    pub fn small() -> Self {
        Self::bare().with("pmc_perf.csv", WIDE).with("SQ_LEVEL_WAVES.csv", LEVEL).with("roofline.csv", ROOFLINE)
    }

    pub fn copy_of(folder: &Path) -> Self {
        let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let files = files.filter(|name| !name.starts_with("expected"));
        files.fold(Self::bare(), |copy, name| copy.with(&name, fs::read(folder.join(&name)).unwrap()))
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn without(self, name: &str) -> Self {
        fs::remove_file(self.path().join(name)).unwrap();
        self
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// Every file's content, by name.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.path()).unwrap().map(Result::unwrap);
        entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())).collect()
    }

    pub fn read(&self) -> Recording {
        open(self.path()).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The error's text, from the file's name on.
    pub fn error(&self) -> String {
        let error = open(self.path()).expect_err("it should be refused").to_string();
        error.replace(&format!("{}/", self.path().display()), "")
    }
}

pub fn open(path: &Path) -> Result<Recording, Error> {
    Recording::open(path, &|_, _| {})
}

pub fn reference(name: &str) -> Option<PathBuf> {
    wavetank_testkit::reference(&format!("profiles/{name}"))
}

pub type Rows = Vec<Vec<String>>;

pub fn parse(text: &str) -> Rows {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.into_records().map(|row| row.unwrap().iter().map(str::to_owned).collect()).collect()
}

pub fn print(rows: &[Vec<String>], delimiter: u8) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

/// The same table with only some of its columns.
pub fn keep_columns(text: &str, keep: impl Fn(usize, &str) -> bool) -> String {
    let rows = parse(text);
    let kept: Vec<usize> = (0..rows[0].len()).filter(|&column| keep(column, &rows[0][column])).collect();
    print(&rows.iter().map(|row| kept.iter().map(|&column| row[column].clone()).collect()).collect::<Rows>(), b',')
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

pub fn values(recording: &Recording, counter: &str) -> Vec<Option<f64>> {
    let column = recording.counters.column(counter).unwrap_or_else(|| panic!("{counter} is missing"));
    (0..recording.dispatches.len()).map(|row| column.get(row)).collect()
}

pub fn durations(recording: &Recording) -> Vec<f64> {
    recording.dispatches.iter().map(|dispatch| dispatch.duration_ns()).collect()
}

/// Asserts that an analysis could not tell the two apart.
#[track_caller]
pub fn assert_same(actual: &Recording, expected: &Recording, case: &str) {
    assert_eq!(actual.kernels, expected.kernels, "{case}");
    assert_eq!(actual.dispatches, expected.dispatches, "{case}");
    assert_eq!(actual.ceilings, expected.ceilings, "{case}");
    assert_eq!(actual.warnings, expected.warnings, "{case}");
    assert!(actual.counters.names().eq(expected.counters.names()), "{case}");
    for name in expected.counters.names() {
        assert_eq!(values(actual, name), values(expected, name), "{case}: {name}");
    }
    assert_eq!(actual.system.architecture, expected.system.architecture, "{case}");
    assert_eq!(actual.system.model, expected.system.model, "{case}");
    for (name, _) in expected.system.fields.iter().filter(|(name, _)| name != "version") {
        assert_eq!(actual.system.number(name), expected.system.number(name), "{case}: {name}");
    }
}

#[track_caller]
pub fn assert_warns(recording: &Recording, words: &str) {
    assert!(recording.warnings.iter().any(|warning| warning.contains(words)), "{:?}", recording.warnings);
}
