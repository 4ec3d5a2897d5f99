//! Three launches of a copy kernel, against AMD's recordings of them.

use crate::Hardware::{Exactly, Near};
use crate::{Differences, Figures, profile};

/// The same on every GPU.
const WAVES_AND_INSTRUCTIONS: [(&str, u64); 5] = [
    ("SQ_WAVES", 16384),
    ("SQ_INSTS_VMEM", 32768),
    ("SQ_INSTS_LDS", 0),
    ("TA_FLAT_READ_WAVEFRONTS_sum", 16384),
    ("TA_FLAT_WRITE_WAVEFRONTS_sum", 16384),
];

/// Each counter's value in each launch.
type Requests<'a> = [(&'a str, [u32; 3])];

fn compare(launches: &[Figures], recording: &str, requests: &Requests, differences: &mut Differences) {
    assert_eq!(launches.len(), 3);
    for (launch, figures) in launches.iter().enumerate() {
        let case = format!("{recording}, launch {launch}");
        differences.compare_all(&case, figures, &WAVES_AND_INSTRUCTIONS.map(|(name, count)| (name, Exactly(count))));
        for (name, counts) in requests {
            differences.compare(&case, figures, &format!("{name}_sum"), Near(counts[launch].into(), 3.0));
        }
    }
}

#[test]
fn the_mi200_makes_the_recorded_requests() {
    let Some(profile) = profile("vcopy.hip", "gfx90a", &["--gpu", "mi210"], &[]) else { return };
    let requests = [
        ("TCP_TOTAL_ACCESSES", [2097152; 3]),
        ("TCP_TOTAL_CACHE_ACCESSES", [524288; 3]),
        ("TCP_TCC_READ_REQ", [131072; 3]),
        ("TCP_TCC_WRITE_REQ", [131072; 3]),
        ("TCC_REQ", [204016, 200735, 201111]),
        ("TCC_READ", [73251, 70312, 70013]),
        ("TCC_WRITE", [131072; 3]),
        ("TCC_HIT", [72935, 69652, 70029]),
        ("TCC_MISS", [131081, 131083, 131082]),
        ("TCC_EA_RDREQ", [131086, 131086, 131087]),
        ("TCC_EA_RDREQ_32B", [0; 3]),
        ("TCC_EA_WRREQ", [131072, 91072, 91113]),
        ("TCC_EA_WRREQ_64B", [131072, 91072, 91113]),
    ];
    let mut differences = Differences::default();
    compare(&profile["vcopy"], "ROCm 6.0", &requests, &mut differences);
    differences.are_just(&[
        // Hardware's L2 sees 4,000 to 8,000 more reads, which all hit.
        "ROCm 6.0, launch 0: TCC_REQ_sum",
        "ROCm 6.0, launch 0: TCC_READ_sum",
        "ROCm 6.0, launch 1: TCC_READ_sum",
        "ROCm 6.0, launch 2: TCC_READ_sum",
        "ROCm 6.0, launch 0: TCC_HIT_sum",
        "ROCm 6.0, launch 1: TCC_HIT_sum",
        "ROCm 6.0, launch 2: TCC_HIT_sum",
        // Hardware writes everything back in the first launch, and 70% in later ones. The model writes 70% in each.
        "ROCm 6.0, launch 0: TCC_EA_WRREQ_sum",
        "ROCm 6.0, launch 0: TCC_EA_WRREQ_64B_sum",
    ]);
}

#[test]
fn the_mi300x_makes_the_recorded_requests() {
    let Some(profile) = profile("vcopy.hip", "gfx942", &["--gpu", "mi300x"], &[]) else { return };
    let in_both = [
        ("TCP_TOTAL_ACCESSES", [2097152; 3]),
        ("TCP_TOTAL_CACHE_ACCESSES", [524288; 3]),
        ("TCP_TCC_READ_REQ", [65536; 3]),
        ("TCP_TCC_WRITE_REQ", [131072; 3]),
        ("TCC_WRITE", [131072; 3]),
        ("TCC_BUBBLE", [65536; 3]),
        ("TCC_EA0_RDREQ_32B", [0; 3]),
        ("TCC_EA0_WRREQ", [131072; 3]),
        ("TCC_EA0_WRREQ_64B", [131072; 3]),
    ];
    let older = [
        ("TCC_REQ", [197488, 196872, 196869]),
        ("TCC_READ", [66402, 65787, 65783]),
        ("TCC_HIT", [66160, 65536, 65536]),
        ("TCC_MISS", [131328, 131336, 131333]),
        ("TCC_EA0_RDREQ", [65779, 65763, 65765]),
    ];
    let newer = [
        ("TCC_REQ", [199696, 199664, 199664]),
        ("TCC_READ", [68645, 68592, 68576]),
        ("TCC_HIT", [68496; 3]),
        ("TCC_MISS", [131200, 131168, 131152]),
        ("TCC_EA0_RDREQ", [65757, 65704, 65688]),
    ];
    let mut differences = Differences::default();
    for (recording, requests) in [("both", &in_both[..]), ("ROCm 6.2", &older), ("ROCm 7.0", &newer)] {
        compare(&profile["vcopy"], recording, requests, &mut differences);
    }
    differences.are_just(&[
        // The two recordings are 4% apart on these, and the model agrees with the older.
        "ROCm 7.0, launch 0: TCC_READ_sum",
        "ROCm 7.0, launch 1: TCC_READ_sum",
        "ROCm 7.0, launch 2: TCC_READ_sum",
        "ROCm 7.0, launch 0: TCC_HIT_sum",
        "ROCm 7.0, launch 1: TCC_HIT_sum",
        "ROCm 7.0, launch 2: TCC_HIT_sum",
    ]);
}
