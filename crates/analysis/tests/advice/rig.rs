//! Recordings of a made-up MI200 with round figures: 100 CUs at 1 GHz, and 1,000 GB/s of HBM.

use wavetank_analysis::{Analysis, BlockFilter, Request, analyse};
use wavetank_recording::{Architecture, Column, Counters, Dispatch, Recording, System};

/// A change to the kernel below: a counter, or a column of the dispatch.
pub type Edit = (&'static str, f64);

/// A healthy kernel of 1 ms, so 1e8 CU cycles, that saturates nothing: it streams 128 MB.
const PLAIN: &str = "ns 1e6 workgroups 8000 size 256 vgprs 32 lds 0 scratch 0 SQ_INSTS 2e7 SQ_INSTS_VALU 1e7
    SQ_ACTIVE_INST_VALU 1e7 SQ_THREAD_CYCLES_VALU 64e7 SQ_BUSY_CU_CYCLES 1e8 SQ_WAVE_CYCLES 6e8 SQ_WAIT_ANY 5e8
    SQ_VALU_MFMA_BUSY_CYCLES 0 SQ_INSTS_VMEM 5e5 SQ_INSTS_VMEM_RD 4e5 SQ_INSTS_VMEM_WR 1e5 SQ_LDS_IDX_ACTIVE 1e7
    SQ_LDS_BANK_CONFLICT 0 TCP_TOTAL_CACHE_ACCESSES_sum 2e6 TCP_TCC_READ_REQ_sum 16e5 TCP_TCC_WRITE_REQ_sum 4e5
    TCP_TCC_ATOMIC_WITH_RET_REQ_sum 0 TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum 0 TCC_EA_RDREQ_sum 16e5 TCC_EA_WRREQ_sum 4e5
    TCC_EA_WR_UNCACHED_32B_sum 0 SQC_ICACHE_REQ 4e6 TCC_REQ[0] 5e5 TCC_REQ[1] 5e5 TCC_REQ[2] 5e5 TCC_REQ[3] 5e5
    SQ_INSTS_VALU_FMA_F16 0 SQ_INSTS_VALU_FMA_F32 0 SQ_INSTS_VALU_FMA_F64 0 SQ_INSTS_VALU_ADD_F64 0
    SQ_INSTS_VALU_MUL_F64 0 SQ_INSTS_VALU_TRANS_F16 0 SQ_INSTS_VALU_TRANS_F32 0 SQ_INSTS_VALU_TRANS_F64 0
    TCC_HIT_sum 75 TCC_MISS_sum 25";

/// A dispatch for each item. NaN removes a counter.
pub fn recording(launches: &[(&str, &[Edit])]) -> Recording {
    let words: Vec<_> = PLAIN.split_whitespace().collect();
    let plain: Vec<Edit> = words.chunks(2).map(|pair| (pair[0], pair[1].parse().unwrap())).collect();
    let value = |edits: &[Edit], name| edits.iter().chain(&plain).find(|e| e.0 == name).map_or(f64::NAN, |e| e.1);
    let mut kernels: Vec<String> = launches.iter().map(|launch| launch.0.into()).collect();
    kernels.sort();
    kernels.dedup();
    let dispatch = |(id, &(name, edits)): (usize, &(&str, &[Edit]))| Dispatch {
        id: id as u64,
        kernel: kernels.binary_search(&name.into()).unwrap(),
        gpu: value(edits, "gpu") as u64,
        end_ns: value(edits, "ns"),
        grid_size: Some((value(edits, "workgroups") * value(edits, "size")) as u64),
        workgroup_size: Some(value(edits, "size") as u64),
        lds_bytes: Some(value(edits, "lds") as u64),
        scratch_bytes: Some(value(edits, "scratch") as u64),
        arch_vgprs: Some(value(edits, "vgprs") as u64),
        ..Dispatch::default()
    };
    let dispatches = launches.iter().enumerate().map(dispatch).collect();
    let mut counters = Counters::default();
    for &(name, _) in plain.iter().chain(launches[0].1) {
        counters.insert(name, Column::new(&launches.iter().map(|launch| value(launch.1, name)).collect::<Vec<_>>()));
    }
    let fields = [("cu_per_gpu", "100"), ("max_sclk", "1000"), ("hbm_bw", "1000"), ("total_l2_chan", "4")];
    let fields = fields.map(|(name, value)| (name.into(), value.into())).into();
    let system = System { architecture: Architecture::Gfx90a, model: "MI200".into(), fields };
    Recording::new(system, kernels, dispatches, counters)
}

pub fn no_tables() -> Request {
    Request { blocks: BlockFilter::Only(Vec::new()), ..Request::default() }
}

pub fn analysed(edits: &[Edit]) -> Analysis {
    analyse(&recording(&[("k", edits)]), &no_tables()).unwrap()
}
