use wavetank_machine::{Diagnostic, Error, KernelResources, Machine};

use crate::{SMALL, assert_same, edited, parse};

fn refusal(text: &str) -> Diagnostic {
    match Machine::parse(text, "small.json") {
        Err(Error::Invalid { cause, .. }) => cause,
        other => panic!("{other:?} for {text:.2000}"),
    }
}

#[test]
fn errors_name_the_line_the_key_and_the_cause() {
    for (from, to, line, key, words) in [
        ("\"cdna3\",", "\"cdna3\"", 5, "vm", "malformed JSON at column 5"),
        ("\"simd_count\": 48", "/* a\n b */ \"simd_count\": -1", 10, "simd_count", "a whole number"),
        ("48", "/48", 9, "", "starts no comment"),
        ("48", "\"many\"", 9, "vm.gpu.device.simd_count", "string \"many\", expected a whole number"),
        ("48", "48, \"simd_count\": 4", 9, "vm.gpu.device", "duplicate field `simd_count`"),
        ("48", "47", 9, "simd_count", "whole CUs of 4"),
        ("\"lds_size_kb\": 64", "\"lds_size_kb\": 0", 13, "device.lds_size_kb", "from 1 to 1024"),
        ("\"lds_size_kb\": 64", "\"wave_front_size\": 32", 13, "wave_front_size", "64 lanes"),
        ("Small", "Two\\nlines", 7, "marketing_name", "one line"),
        ("\"num_threads\": 3", "\"format_version\": 2", 2, "format_version", "not 2"),
        ("\"gpu\": {", "\"gpu\": { \"num_gpus\": 0,", 5, "vm.gpu.num_gpus", "from 1 to 64"),
        ("cdna3", "rv64i", 4, "vm.arch", "`rv64i` is not a GPU architecture"),
        ("90402", "90010", 8, "gfx_target_version", "gfx90a is not a chip of cdna3"),
        ("90402", "942", 8, "gfx_target_version", "no known processor"),
        ("\"cdna3\",", "\"cdna3\", \"target\": \"gfx950\",", 4, "vm.target", "gfx950 is not a chip of cdna3"),
        ("\"l2_cache\"", "\"l2cache\"", 23, "children[0].type", "nearest known type is `l2_cache`"),
        ("\"compute_unit\"", "\"composite\"", 18, "topology.root", "no component of type `compute_unit`"),
        ("\"name\": \"soc\"", "\"name\": \"soc[0:2]\"", 19, "root.name", "one root"),
        ("cu[0:3]", "cu[3:0]", 25, "children[0].name", "is empty"),
        ("cu[0:3]", "cu[0-3]", 25, "name", "malformed range"),
        ("cu[0:3]", "cu[0:3][0:2]", 25, "name", "malformed range"),
        ("cu[0:3]", "cu[0:4000000]", 25, "name", "expands to 16000000 components"),
        ("cu[0:3]", "cu[0:18446744073709551615]", 25, "name", "limit of 50000"),
        ("\"name\": \"l2\"", "\"name\": \"se1\"", 24, "children[1].name", "`xcd0` already has a `se1`"),
        ("\"value\": \"32\"", "\"value\": \"lots\"", 26, "config[0].value", "\"lots\" is not a whole number"),
        ("vgprs_per_wf\", \"value\": \"512", "num_wf_slots\", \"value\": \"8", 27, "config[1].key", "set twice"),
        (" -> ", " => ", 36, "links[0].pattern", "`source -> destination`"),
        ("cu[2].req", "cu[j+2].req", 36, "pattern", "no component `cu3`; the nearest is `cu[0:3]` (with i = 0, j = 1)"),
        ("cu[2].req", "cu[2.req", 36, "pattern", "do not pair up"),
        ("cu[2].req", "cu[0:3].req", 36, "pattern", "use a variable"),
        ("j*3+2", "j*3+", 36, "pattern", "expected a number, a variable or `(` at the end"),
        ("j*3+2", "k", 36, "pattern", "`k` is not a variable"),
        ("j*3+2", "2147483647+j", 36, "pattern", "overflows 32 bits (with i = 0, j = 1)"),
        ("i == 0 ||", "i = 0 ||", 41, "where_expr", "expected an operator at `= 0"),
        ("i == 0 ||", "0 < i < 2 ||", 41, "where_expr", "cannot be chained"),
        ("\"j\", \"start\": 0", "\"i\", \"start\": 0", 39, "for_ranges[1].var_name", "already has the variable"),
        ("\"j\", \"start\": 0", "\"j\", \"start\": 5", 39, "for_ranges[1].end", "below the start"),
        ("\"j\", \"start\": 0", "\"j\", \"start\": -2000000000", 37, "for_ranges", "limit of 1000000 combinations"),
        ("iod.msc.cpl_0", "iod", 44, "links[1].dst", "a component and then its port"),
        (", \"dst\": \"iod.msc.cpl_0\"", "", 44, "links[1]", "both `src` and `dst`"),
    ] {
        let error = refusal(&edited(from, to));
        assert!(error.line == line && error.key.ends_with(key) && error.message.contains(words), "{to}: {error}");
    }
}

#[test]
fn a_misspelt_required_key_is_named_beside_the_error() {
    let message = Machine::parse(&edited("\"arch\"", "\"arhc\""), "small.json").unwrap_err().to_string();
    assert!(message.contains("missing field `arch`") && message.contains("line 4: vm.arhc: unknown key"), "{message}");
}

#[test]
fn what_is_beyond_the_limits_or_no_machine_file_is_refused() {
    let nested = |depth| {
        let groups = "{ \"name\": \"g\", \"children\": [".repeat(depth) + &"]}".repeat(depth);
        edited("{ \"name\": \"l2\",", &format!("{groups}, {{ \"name\": \"l2\","))
    };
    parse(&nested(14));
    let many_links = r#""for_ranges": [{ "var_name": "i", "end": 200000 }], "src""#;
    for (text, words) in [
        (nested(15), "limit is 16 levels"),
        (nested(10_000), "limit is 16 levels"),
        (edited("i == 0", &"(".repeat(10_000)), "limit of 256 bytes"),
        (edited("\"src\"", many_links), "limit of 200000 links"),
        (format!("{SMALL}{}", " ".repeat(4 << 20)), "limit of 4 MiB"),
        (format!("{SMALL}{SMALL}"), "trailing characters"),
        (String::new(), "this file is empty"),
        ("[1, 2]".into(), "does not start with `{`"),
        ("{}".into(), "missing field `vm`"),
    ] {
        let error = refusal(&text);
        assert!(error.message.contains(words), "{error}");
    }
}

#[test]
fn damaged_files_never_panic_and_what_loads_is_usable() {
    let pieces =
        ["0", "-1", "4294967295", "99999", "[", "]", ":", ".", "\"", "{", "}", "é", "/*", "(", "-", "null", ""];
    let mut random = fastrand::Rng::with_seed(1);
    let mut loaded = 0;
    for _ in 0..2000 {
        let mut text = SMALL.to_owned();
        let (start, _) = random.choice(SMALL.match_indices(|c: char| !c.is_whitespace()).collect::<Vec<_>>()).unwrap();
        text.replace_range(start..(start + random.usize(..3)).min(text.len()), random.choice(pieces).unwrap());
        match Machine::parse(&text, "damaged.json") {
            Ok((machine, _)) => {
                loaded += 1;
                assert_same(&machine, &parse(&machine.to_json()).0);
                let huge = KernelResources { workgroup_size: !0, vgprs: !0, sgprs: !0, lds_bytes: !0 };
                assert_eq!(machine.resident_workgroups(&huge), 0);
            }
            Err(error) => assert!(error.to_string().starts_with("damaged.json: line "), "{error}"),
        }
    }
    assert!(loaded > 100, "only {loaded} loaded");
}
