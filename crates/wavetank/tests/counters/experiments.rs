//! The six experiments of AMD's tutorial, which were measured on one die of an MI250.

use crate::Hardware::{self, Blank, Exactly, Near, Percent};
use crate::{Differences, Figures, Profile, file, profile};

/// `small.json` has two CUs.
const SMALL_WAVE_SLOTS: f64 = 64.0;

fn on_mi210(experiment: &str) -> Option<Profile> {
    profile("experiments.hip", "gfx90a", &["--gpu", "mi210"], &[experiment])
}

fn on_small_machine(experiment: &str, gpus: &str) -> Option<Profile> {
    profile("experiments.hip", "gfx90a", &["--gpu", file("small.json").to_str()?, "--gpus", gpus], &[experiment])
}

/// Compares a table that has a column for each case.
fn compare_columns<const N: usize>(cases: [(&str, &Figures); N], table: &[(&str, [Hardware; N])]) -> Differences {
    let mut differences = Differences::default();
    for (key, row) in table {
        for ((case, figures), &hardware) in cases.iter().zip(row) {
            differences.compare(case, figures, key, hardware);
        }
    }
    differences
}

#[test]
fn lds_charges_whole_waves_and_a_cycle_for_each_conflict() {
    let Some(mut profile) = on_mi210("lds") else { return };
    let mut differences = Differences::default();
    let staircase = [(1, 256), (64, 256), (65, 512), (128, 512), (129, 768), (192, 768), (193, 1024), (256, 1024)];
    for (launch, (items, bytes)) in staircase.into_iter().enumerate() {
        let figures = &mut profile.get_mut("lds_in_order").unwrap()[launch];
        figures.insert("bytes".into(), (figures["lds.bandwidth"] * figures["kernel.time"]).round());
        let expected = [("bytes", Exactly(bytes)), ("lds.bank_conflict_cycles", Exactly(0))];
        differences.compare_all(&format!("{items} in order"), figures, &expected);
    }
    let one_bank = &profile["lds_one_bank"];
    for items in 1..=20 {
        let expected = [("lds.access_cycles", Exactly(items + 1)), ("lds.bank_conflict_cycles", Exactly(items - 1))];
        differences.compare_all(&format!("{items} in one bank"), &one_bank[items as usize - 1], &expected);
    }
    differences.compare("256 in one bank", &one_bank[20], "lds.conflict_rate", Percent(100.0));
    assert!(one_bank[20]["lds.conflict_rate"] < 100.0);
    differences.are_just(&[]);
}

#[test]
fn occupancy_is_limited_by_the_scarce_resource() {
    let Some(mut profile) = on_small_machine("occupancy", "1") else { return };
    for figures in profile.values_mut().flatten() {
        figures.insert("resident waves".into(), 100.0 * figures["wave.occupancy"] / SMALL_WAVE_SLOTS);
    }
    assert!(profile["sgpr_bound"][1]["launch.scratch_bytes"] > 0.0);
    let cases = ["vgpr_bound", "lds_bound", "sgpr_bound"].map(|kernel| (kernel, &profile[kernel][1]));
    let table = [
        ("launch.vgprs", [124, 96, 64].map(Exactly)),
        ("launch.agprs", [4, 0, 0].map(Exactly)),
        ("launch.sgprs", [80, 80, 80].map(Exactly)),
        ("resident waves", [49.92, 12.49, 98.91].map(Percent)),
        ("limiter.manager_not_scheduled", [0.64, 0.13, 7.72].map(Percent)),
        ("limiter.pipe_not_scheduled", [24.94, 24.87, 15.17].map(Percent)),
        ("limiter.pipe_stall", [24.49, 24.84, 7.38].map(Percent)),
        ("limiter.scratch", [0.0, 0.0, 39.76].map(Percent)),
        ("limiter.wave_slots", [0.0, 0.0, 26.32].map(Percent)),
        ("limiter.vgprs", [94.90, 0.0, 26.32].map(Percent)),
        ("limiter.sgprs", [0.0, 0.0, 25.52].map(Percent)),
        ("limiter.lds", [0.0, 96.47, 0.0].map(Percent)),
        ("limiter.barriers", [Exactly(0); 3]),
        ("limiter.workgroups", [Exactly(0); 3]),
        ("limiter.waves", [Exactly(0); 3]),
    ];
    compare_columns(cases, &table).are_just(&[
        // Scratch never holds a workgroup back in the model, so other shortages take its share.
        "vgpr_bound: limiter.scratch",
        "lds_bound: limiter.scratch",
        "sgpr_bound: limiter.scratch",
        "sgpr_bound: limiter.manager_not_scheduled",
        "sgpr_bound: limiter.pipe_not_scheduled",
        "sgpr_bound: limiter.pipe_stall",
        "sgpr_bound: limiter.wave_slots",
        "sgpr_bound: limiter.vgprs",
        // The model finds room for the SGPRs of a ninth wave, and hardware does not.
        "sgpr_bound: limiter.sgprs",
    ]);
}

#[test]
fn each_class_of_the_instruction_mix_counts_its_one_instruction() {
    let Some(profile) = on_mi210("instruction_mix") else { return };
    let cases = ["mix", "mix_with_no_lanes", "packed"].map(|kernel| (kernel, &profile[kernel][0]));
    let table = [
        ("valu_mix.int32", [1, 1, 0]),
        ("valu_mix.int64", [1, 1, 0]),
        ("valu_mix.conversions", [1, 1, 0]),
        ("valu_mix.add_f16", [1, 1, 1]),
        ("valu_mix.mul_f16", [1, 1, 0]),
        ("valu_mix.fma_f16", [1, 1, 0]),
        ("valu_mix.trans_f16", [1, 1, 0]),
        ("valu_mix.add_f32", [1, 1, 0]),
        ("valu_mix.mul_f32", [1, 1, 0]),
        ("valu_mix.fma_f32", [1, 1, 1]),
        ("valu_mix.trans_f32", [1, 1, 0]),
        ("valu_mix.add_f64", [1, 1, 0]),
        ("valu_mix.mul_f64", [1, 1, 0]),
        ("valu_mix.fma_f64", [1, 1, 0]),
        ("valu_mix.trans_f64", [1, 1, 0]),
        ("mfma_mix.i8", [1, 0, 0]),
        ("mfma_mix.f16", [1, 0, 0]),
        ("mfma_mix.bf16", [1, 0, 0]),
        ("mfma_mix.f32", [1, 0, 0]),
        ("mfma_mix.f64", [1, 0, 0]),
        // 64 x (add + multiply + transcendental + 2 x FMA), and 2 x M x N x K for a matrix instruction.
        ("operations.f16", [320 + 2 * 32 * 32 * 8, 320, 64]),
        ("operations.f32", [320 + 2 * 32 * 32 * 2, 320, 128]),
        ("operations.f64", [320 + 2 * 16 * 16 * 4, 320, 0]),
        ("operations.bf16", [2 * 32 * 32 * 8, 0, 0]),
        ("operations.i8", [2 * 32 * 32 * 8, 0, 0]),
    ];
    compare_columns(cases, &table.map(|(key, row)| (key, row.map(Exactly)))).are_just(&[]);
}

#[test]
fn one_repeated_instruction_fills_its_unit() {
    let Some(profile) = on_small_machine("ipc", "1") else { return };
    let cases =
        ["vector_moves", "matrix", "nops", "scalar_moves", "one_lane"].map(|kernel| (kernel, &profile[kernel][1]));
    let table = [
        ("cu.ipc", [1.0, 0.0626, 6.79, 1.0, 1.0].map(|ipc| Near(ipc, 5.0))),
        ("cu.issued_ipc", [Near(1.0, 5.0); 5]),
        ("salu.utilization", [0.0, 0.0, 0.0, 99.98, 0.1].map(Percent)),
        ("valu.utilization", [99.98, 6.2496, 0.0, 0.0, 99.98].map(Percent)),
        ("branch.utilization", [0.1, 0.0062, 0.68, 0.1, 0.2].map(Percent)),
        ("mfma.utilization", [0.0, 99.9939, 0.0, 0.0, 0.0].map(Percent)),
        ("valu.active_threads", [Exactly(64), Exactly(64), Blank, Blank, Near(1.13, 0.5)]),
    ];
    compare_columns(cases, &table).are_just(&[
        // The model's is about 9% higher.
        "nops: cu.ipc",
    ]);
}

#[test]
fn fabric_requests_show_where_memory_is_and_whether_it_is_cached() {
    // Of two sweeps over 4 MiB. Code and arguments add a few reads.
    const REQUESTS: u64 = 2 * (4 << 20) / 64;
    // One for each 8 integers in the first tenth.
    const ATOMICS: u64 = ((1u64 << 20) / 10).div_ceil(8);

    let Some(mut profile) = on_small_machine("fabric", "2") else { return };
    for figures in profile.values_mut().flatten() {
        for (name, request) in [("read", "RDREQ"), ("write", "WRREQ")] {
            for (place, link) in [("HBM", "DRAM"), ("fabric", "GMI"), ("PCIe", "IO")] {
                let stalls = figures.get(&format!("TCC_EA_{request}_{link}_CREDIT_STALL_sum")).copied();
                let share = stalls.map(|stalls| 100.0 * stalls / figures["TCC_BUSY_sum"]);
                figures.extend(share.map(|share| (format!("{name} stall on {place}"), share)));
            }
        }
    }
    let places = ["own coarse", "own fine", "peer fine", "host fine", "host coarse"];
    let cases = std::array::from_fn(|launch| (places[launch], &profile["sweep_reading"][launch]));
    let table = [
        ("fabric.reads_32b", [Exactly(0); 5]),
        ("fabric.reads_64b", [Near(REQUESTS as f64, 0.1); 5]),
        ("fabric.uncached_read_share", [0.0, 0.0, 200.0, 200.0, 0.0].map(Percent)),
        ("fabric.hbm_read_share", [100.0, 100.0, 0.0, 0.0, 0.0].map(Percent)),
        ("fabric.remote_read_share", [0.0, 0.0, 100.0, 100.0, 100.0].map(Percent)),
    ];
    let mut differences = compare_columns(cases, &table);
    let stalls = [("HBM", 0.07), ("HBM", 0.07), ("fabric", 17.85), ("PCIe", 91.29), ("PCIe", 91.27)];
    for ((case, figures), (place, percent)) in cases.into_iter().zip(stalls) {
        differences.compare(case, figures, &format!("read stall on {place}"), Percent(percent));
    }

    let cases = [("stores", &profile["sweep_storing"][0]), ("atomics", &profile["sweep_adding"][0])];
    let table = [
        ("fabric.write_bytes", [64 * REQUESTS, 32 * ATOMICS].map(Exactly)),
        ("fabric.writes_32b", [0, ATOMICS].map(Exactly)),
        ("fabric.writes_64b", [REQUESTS, 0].map(Exactly)),
        ("fabric.uncached_writes", [REQUESTS, ATOMICS].map(Exactly)),
        ("fabric.remote_writes", [REQUESTS, ATOMICS].map(Exactly)),
        ("fabric.atomics", [0, ATOMICS].map(Exactly)),
        ("write stall on PCIe", [Percent(0.0); 2]),
    ];
    differences.0.extend(compare_columns(cases, &table).0);
    differences.are_just(&[
        // The model does not count credit stalls.
        "own coarse: read stall on HBM",
        "own fine: read stall on HBM",
        "peer fine: read stall on fabric",
        "host fine: read stall on PCIe",
        "host coarse: read stall on PCIe",
        "stores: write stall on PCIe",
        "atomics: write stall on PCIe",
    ]);
}

#[test]
fn global_generic_and_scratch_accesses_count_where_they_land() {
    let Some(profile) = on_mi210("address_spaces") else { return };
    let keys = ["global.reads", "global.writes", "global.atomics", "buffer.instructions"];
    // The tutorial shows the last figures of only some kernels.
    let kernels: [(_, _, &[_]); 7] = [
        ("global_store", [0, 1, 0, 0], &[]),
        ("generic_store", [0, 1, 0, 0], &[("instructions.lds", Exactly(1))]),
        ("global_load", [1, 0, 0, 0], &[]),
        ("generic_load", [1, 0, 0, 0], &[("instructions.lds", Exactly(0)), ("l1.l2_reads", Exactly(1))]),
        ("global_atomic", [0, 0, 1, 0], &[("l1.l2_atomics", Exactly(1))]),
        ("generic_atomic", [0, 0, 1, 0], &[("instructions.lds", Exactly(1)), ("l1.l2_atomics", Exactly(1))]),
        ("private_store", [0, 0, 0, 1], &[("buffer.writes", Exactly(1)), ("l1.l2_writes", Exactly(1))]),
    ];
    let mut differences = Differences::default();
    for (kernel, counts, more) in kernels {
        let expected: Vec<_> = keys.into_iter().zip(counts.map(Exactly)).chain(more.iter().copied()).collect();
        differences.compare_all(kernel, &profile[kernel][0], &expected);
    }
    differences.are_just(&[]);
}
