//! `wavetank analyze`, through the executable.

mod browser;
mod flags;
mod names;
mod outputs;
mod page;
mod references;
mod server;
mod simulated;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const SYSINFO: &str = "\
workload_name,version,gpu_model,gpu_arch,cu_per_gpu,simd_per_cu,se_per_gpu,wave_size,max_waves_per_cu,max_sclk,\
max_mclk,total_l2_chan,lds_banks_per_cu,sqc_per_gpu,pipes_per_gpu,num_xcd,num_hbm_channels
toy,3,MI210,gfx90a,104,4,8,64,32,1700,1600,32,32,56,4,1,32
";

/// A kernel's name, its duration in nanoseconds, and its L2 hits out of 1,000 requests.
type Dispatch<'a> = (&'a str, i64, i64);

const TOY: [Dispatch; 3] =
    [("copy(int*)", 100_000, 250), ("scale(float*)", 500_000, 900), ("copy(int*)", 300_000, 750)];

/// Counters that are the same for each dispatch.
const STEADY: [(&str, u64); 15] = [
    ("SQ_WAVES", 4096),
    ("GRBM_GUI_ACTIVE", 850_000),
    ("SQ_INSTS_MFMA", 0),
    ("SQ_INSTS_VALU", 8_192_000),
    ("SQ_INSTS_VALU_ADD_F32", 4_096_000),
    ("SQ_INSTS_VALU_MUL_F32", 0),
    ("SQ_INSTS_VALU_FMA_F32", 0),
    ("SQ_INSTS_VALU_TRANS_F32", 0),
    ("TCC_REQ_sum", 1000),
    ("TCC_EA_RDREQ_sum", 1_000_000),
    ("TCC_EA_RDREQ_32B_sum", 0),
    ("TCC_EA_RDREQ_DRAM_sum", 1_000_000),
    ("TCC_EA_WRREQ_sum", 0),
    ("TCC_EA_WRREQ_64B_sum", 0),
    ("TCC_EA_WRREQ_DRAM_sum", 0),
];

/// A folder to run the command in, with the recording `toy`.
struct Folder(TempDir);

type Row = HashMap<String, String>;

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.record("toy", &TOY);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn record(&self, name: &str, dispatches: &[Dispatch]) {
        fs::create_dir(self.path(name)).unwrap();
        fs::write(self.path(name).join("sysinfo.csv"), SYSINFO).unwrap();
        let mut csv = csv::Writer::from_path(self.path(name).join("pmc_perf.csv")).unwrap();
        let headings = "Kernel_Name Dispatch_ID GPU_ID Grid_Size Workgroup_Size LDS_Per_Workgroup Scratch_Per_Workitem \
                        Arch_VGPR Accum_VGPR SGPR Start_Timestamp End_Timestamp TCC_HIT_sum TCC_MISS_sum";
        csv.write_record(headings.split_whitespace().chain(STEADY.map(|(name, _)| name))).unwrap();
        for (id, &(kernel, time, hits)) in (0..).zip(dispatches) {
            let start = 1_000_000 * (id + 1);
            let numbers = [id, 2, 262_144, 256, 0, 0, 8, 0, 16, start, start + time, hits, 1000 - hits];
            let fields =
                numbers.map(|number| number.to_string()).into_iter().chain(STEADY.map(|(_, count)| count.to_string()));
            csv.write_record([kernel.to_owned()].into_iter().chain(fields)).unwrap();
        }
    }

    /// The arguments are split at spaces, and `~` stands for a space inside one.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavetank"));
        let arguments = arguments.split_whitespace().map(|argument| argument.replace('~', " "));
        command.current_dir(&self.0).env_remove("COLUMNS").arg("analyze").args(arguments);
        command
    }

    /// The exit status, standard output and standard error.
    fn run(&self, arguments: &str) -> (i32, String, String) {
        let output = self.command(arguments).output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), out, errors)
    }

    fn text(&self, arguments: &str) -> String {
        let (status, out, errors) = self.run(arguments);
        assert_eq!(status, 0, "{arguments}: {errors}");
        out
    }

    fn csv(&self, arguments: &str) -> Vec<Row> {
        rows(&self.text(&format!("{arguments} --format csv")))
    }

    fn json(&self, arguments: &str) -> serde_json::Value {
        let report: serde_json::Value = serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap();
        assert_eq!(report["format_version"], 1);
        report
    }

    fn refuses(&self, arguments: &str, cause: &str) {
        let (status, out, errors) = self.run(arguments);
        assert!(status == 2 && out.is_empty() && errors.contains(cause), "{arguments}: {status} {errors}");
    }
}

fn rows(csv: &str) -> Vec<Row> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// Checks that the text has a line with these words, whatever the spacing.
fn assert_line(text: &str, words: &str) {
    let has_words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ").contains(words);
    assert!(text.lines().any(has_words), "no line has `{words}`:\n{text}");
}

fn assert_finite(text: &str) {
    let mut words = text.split(|character: char| !character.is_alphanumeric());
    assert_eq!(words.find(|word| ["inf", "nan"].contains(&word.to_lowercase().as_str())), None);
}

fn assert_fits(text: &str, columns: usize) {
    assert_eq!(text.lines().find(|line| line.chars().count() > columns), None);
}

/// Each file of a folder, with its bytes.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}
