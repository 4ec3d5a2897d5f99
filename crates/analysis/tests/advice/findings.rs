use wavetank_analysis::{Bound, FindingKind::*, Unit, find_metric};
use wavetank_recording::Architecture;

use crate::rig::{Edit, analysed};

const BUSY_VALU: [Edit; 3] = [("SQ_INSTS_VALU", 9e7), ("SQ_ACTIVE_INST_VALU", 9e7), ("SQ_THREAD_CYCLES_VALU", 576e7)];
const LOOPING: [Edit; 3] = [("SQ_INSTS_VMEM_RD", 4e6), ("SQ_INSTS_VMEM", 41e5), ("TCP_TCC_READ_REQ_sum", 5e6)];

#[test]
fn each_fault_is_found_and_its_clean_twin_is_not_accused() {
    // The kind, what the twins share, and the one figure in which they differ: faulty, then clean.
    let busy_loop = [BUSY_VALU, LOOPING].concat();
    let thin_loop = [&LOOPING[..], &[("TCP_TOTAL_CACHE_ACCESSES_sum", 6e6)]].concat();
    let reloading = [
        ("ns", 1e7),
        ("SQ_BUSY_CU_CYCLES", 1e9),
        ("SQ_INSTS_VMEM_RD", 4e6),
        ("SQ_INSTS_LDS", 0.0),
        ("TCC_EA_RDREQ_sum", 2e5),
    ];
    let cases: &[(_, &[Edit], _, _, _)] = &[
        (BankConflicts, &[], "SQ_LDS_BANK_CONFLICT", 8e6, 1e5),
        (PoorCoalescing, &[], "TCP_TOTAL_CACHE_ACCESSES_sum", 32e6, 8e6),
        (Spills, &[], "scratch", 64.0, 0.0),
        (Spills, &[("scratch", 64.0)], "TA_BUFFER_WAVEFRONTS_sum", 2e5, 0.0),
        (Divergence, &[], "SQ_THREAD_CYCLES_VALU", 32e7, 60e7),
        (Divergence, &[("SQ_THREAD_CYCLES_VALU", 32e7)], "size", 64.0, 32.0),
        (TooFewWorkgroups, &[], "workgroups", 20.0, 800.0),
        (TailEffect, &[], "workgroups", 850.0, 1600.0),
        (TailEffect, &[("workgroups", 1000.0)], "SQ_LDS_IDX_ACTIVE", 1e7, 7e7),
        (LoadImbalance, &[], "SQ_BUSY_CU_CYCLES", 4e7, 9e7),
        (LowOccupancy, &[], "vgprs", 256.0, 128.0),
        (LowOccupancy, &[], "lds", 65536.0, 8192.0),
        (PartialWaves, &[], "size", 100.0, 128.0),
        (ShortKernel, &[], "ns", 4e3, 1e5),
        (ShortWaves, &[], "SQ_INSTS", 64e4, 64e5),
        (UnevenL2Channels, &[], "TCC_REQ[2]", 5e6, 6e5),
        (LowCacheHitRate, &thin_loop, "TCC_EA_RDREQ_sum", 5e5, 5e6),
        (RepeatedLoads, &reloading, "SQ_INSTS_LDS", 0.0, 3e7),
        (RepeatedLoads, &reloading, "TCP_TCC_READ_REQ_sum", 1e6, 16e6),
        (RepeatedLoads, &reloading, "TCC_EA_RDREQ_sum", 2e5, 16e5),
        (Atomics, &[], "TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum", 1e6, 8e3),
        (RemoteTraffic, &[("TCC_EA_WRREQ_DRAM_sum", 4e5)], "TCC_EA_RDREQ_DRAM_sum", 1e5, 1599e3),
        (UncachedTraffic, &[], "TCC_EA_RD_UNCACHED_32B_sum", 32e5, 500.0),
        (Fp64Heavy, &BUSY_VALU, "SQ_INSTS_VALU_FMA_F64", 6e7, 1e6),
        (TranscendentalHeavy, &BUSY_VALU, "SQ_INSTS_VALU_TRANS_F32", 2e7, 1e6),
        (MatrixCoresUnused, &busy_loop, "SQ_INSTS_VALU_FMA_F32", 7e7, 1e7),
        (InstructionCacheMisses, &[], "SQC_ICACHE_MISSES", 1e6, 4e4),
    ];
    assert!(analysed(&[]).diagnoses[0].findings.is_empty());
    for &(kind, shared, name, faulty, clean) in cases {
        let findings = |value| analysed(&[&[(name, value)], shared].concat()).diagnoses.remove(0).findings;
        let found = findings(faulty).into_iter().find(|f| f.kind == kind).unwrap_or_else(|| panic!("no {kind:?}"));
        assert!(found.saving_percent > 0.0 && !found.evidence.is_empty(), "{found:?}");
        for metric in found.evidence.iter().filter_map(|evidence| evidence.metric) {
            find_metric(Architecture::Gfx90a, metric).unwrap();
        }
        assert!(findings(clean).iter().all(|finding| finding.kind != kind), "{kind:?} in the clean twin");
    }
}

#[test]
fn the_verdict_names_the_limit() {
    let cases: &[(&[Edit], _, _)] = &[
        (&[], Bound::Latency, None),
        (&BUSY_VALU, Bound::Compute, Some(Unit::Valu)),
        (&[("SQ_VALU_MFMA_BUSY_CYCLES", 3e8)], Bound::Compute, Some(Unit::Matrix)),
        (&[("SQ_LDS_IDX_ACTIVE", 9e7)], Bound::Memory, Some(Unit::Lds)),
        (&[("TCP_TOTAL_CACHE_ACCESSES_sum", 9e7)], Bound::Memory, Some(Unit::L1)),
        (&[("TCP_TCC_READ_REQ_sum", 5e6)], Bound::Memory, Some(Unit::L2)),
        (&[("TCC_EA_RDREQ_sum", 12e6), ("GRBM_GUI_ACTIVE", 1e7)], Bound::Memory, Some(Unit::Hbm)),
        (&[("TCC_EA_RDREQ_DRAM_sum", 0.0), ("TCC_EA_WRREQ_DRAM_sum", 0.0)], Bound::Memory, Some(Unit::Remote)),
        (&[("vgprs", 256.0)], Bound::Occupancy, None),
        (&[("workgroups", 10.0)], Bound::Occupancy, None),
        (&[("SQ_ACTIVE_INST_VALU", 3e8)], Bound::Unknown, None),
        (&[("ns", 0.0)], Bound::Unknown, None),
        (&[("TCC_EA_RDREQ_sum", f64::NAN)], Bound::Unknown, None),
    ];
    for &(edits, bound, unit) in cases {
        let verdict = analysed(edits).diagnoses.remove(0).verdict;
        assert_eq!((verdict.bound, verdict.unit), (bound, unit), "{edits:?}");
    }
    let gaps = analysed(&[("TCC_EA_RDREQ_sum", f64::NAN)]).diagnoses.remove(0).verdict.not_judged;
    assert!(gaps.contains(&"HBM: counter TCC_EA_RDREQ_sum was not recorded".into()), "{gaps:?}");
}

#[test]
fn the_fault_in_the_limiting_unit_ranks_first() {
    let edits = [("SQ_LDS_IDX_ACTIVE", 9e7), ("SQ_LDS_BANK_CONFLICT", 8e7), ("size", 250.0), ("scratch", 8.0)];
    assert_eq!(analysed(&edits).diagnoses[0].findings[0].kind, BankConflicts);
}

#[test]
fn a_negative_count_is_flagged_and_not_called_missing() {
    let analysis = analysed(&[("SQ_LDS_IDX_ACTIVE", -5.0)]);
    assert!(analysis.warnings.iter().any(|warning| warning.contains("negative") && warning.contains("SQ_LDS_IDX")));
    let gaps = &analysis.diagnoses[0].verdict.not_judged;
    assert!(gaps.contains(&"LDS: counter SQ_LDS_IDX_ACTIVE is negative".into()), "{gaps:?}");
}

#[test]
fn idle_time_is_not_passed_off_as_the_cost_of_any_launch() {
    let idle = "SQ_ACTIVE_INST_VALU SQ_LDS_IDX_ACTIVE TCP_TOTAL_CACHE_ACCESSES_sum TCP_TCC_READ_REQ_sum \
                TCP_TCC_WRITE_REQ_sum TCC_EA_RDREQ_sum TCC_EA_WRREQ_sum";
    let idle: Vec<Edit> = idle.split_whitespace().map(|counter| (counter, 0.0)).collect();
    let analysis = analysed(&[&[("ns", 16e3), ("SQ_BUSY_CU_CYCLES", 2e5)], &idle[..]].concat());
    let short = analysis.diagnoses[0].findings.iter().find(|finding| finding.kind == ShortKernel).unwrap();
    assert_eq!(short.detail, "A dispatch takes 16 us, and a CU holds waves for only 2 us of that.");
}
