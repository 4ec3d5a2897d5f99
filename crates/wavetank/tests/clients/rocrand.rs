//! Checks Debian's build of rocRAND, whose GPU code an older compiler made, against the algorithm that it implements.

use std::env;

use wavetank_testkit::{HipKit, Python, Rocrand, workspace_root};

use crate::client_on;

/// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let (first, second) = (0xd251_1f53 * u64::from(counter[0]), 0xcd9e_8d57 * u64::from(counter[2]));
        counter = [
            (second >> 32) as u32 ^ counter[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ counter[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    counter
}

#[test]
fn the_reference_gives_its_authors_known_answers() {
    assert_eq!(philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    assert_eq!(philox([u32::MAX; 4], [u32::MAX; 2]), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
}

#[test]
fn philox_gives_its_known_sequence_on_the_mi210() {
    let (Some(python), Some(kit), Some(rocrand)) = (Python::find(), HipKit::find(), Rocrand::find()) else { return };
    let seed = 0x0123_4567_89ab_cdef_u64;
    // The second batch starts in the middle of one counter's four numbers.
    let lengths = [5001, 3002];

    let mut program = client_on("mi210", &python, python.interpreter());
    program.env("LD_LIBRARY_PATH", env::join_paths([kit.runtime().join("lib"), rocrand.libraries()]).unwrap());
    program.arg(workspace_root().join("crates/wavetank/tests/clients/rocrand_philox.py")).arg(seed.to_string());
    let outcome = program.args(lengths.map(|length| length.to_string())).assert().success();
    let printed = str::from_utf8(&outcome.get_output().stdout).unwrap();
    let numbers: Vec<u32> = printed.split_whitespace().map(|number| number.parse().unwrap()).collect();

    assert_eq!(numbers.len(), lengths.iter().sum::<usize>());
    let expected = (0..).flat_map(|counter| philox([counter, 0, 0, 0], [seed as u32, (seed >> 32) as u32]));
    for (index, (number, expected)) in numbers.into_iter().zip(expected).enumerate() {
        assert_eq!(number, expected, "number {index}");
    }
}
