use std::collections::BTreeMap;

use wavetank_isa::Isa;
use wavetank_testkit::{Clang, HipKit, tool, workspace_root};

use crate::{Folder, KERNELS, items};

const ZERO_WORD: &str = "v_cndmask_b32_e32 v0, s0, v0, vcc";

fn has_llvm() -> bool {
    ["llvm-objdump-22", "llvm-objcopy-22", "llvm-mc-22"].into_iter().all(|name| tool(name).is_some())
}

/// Each line's text, by the address in its comment.
fn by_address(listing: &str) -> BTreeMap<u64, &str> {
    let lines = listing.lines().filter_map(|line| line.strip_prefix('\t')?.split_once("// "));
    lines.map(|(text, comment)| (u64::from_str_radix(&comment[..12], 16).unwrap(), text.trim())).collect()
}

/// Assembling the listing of `k` gives back its bytes, which also proves every label.
fn assert_reassembles(folder: &Folder, listing: &str, target: &str) {
    folder.write("again.s", listing);
    folder.tool("llvm-mc-22", &format!("-triple=amdgcn-amd-amdhsa -mcpu={target} -filetype=obj again.s -o again"));
    let [before, after] = ["k", "again"].map(|name| {
        folder.tool("llvm-objcopy-22", &format!("--dump-section .text=text {name} copy"));
        folder.read("text")
    });
    // On gfx90a the compiler sets two cache bits of `buffer_wbl2` that LLVM's syntax cannot spell.
    let unspellable = [0xe0a0_c000_u32, 0xe0a0_0000].map(u32::to_le_bytes);
    let differs = |(a, b): (&[u8], &[u8])| a != b && !(target == "gfx90a" && [a, b] == unspellable);
    let first_difference = before.chunks(4).zip(after.chunks(4)).position(differs);
    assert_eq!((first_difference, after.len()), (None, before.len()), "{target}");
}

fn assert_example_agrees_with_llvm(kit: &HipKit, example: &str, level: &str, target: &str) {
    let folder = Folder::new();
    let mut compiler = kit.command();
    compiler.args([level, "--offload-device-only", "--no-gpu-bundle-output", &format!("--offload-arch={target}")]);
    compiler.arg(workspace_root().join("examples").join(example)).arg("-o").arg(folder.0.path().join("k"));
    assert!(compiler.status().unwrap().success());

    let (listing, reference) = (folder.wavetank("disasm k"), folder.tool("llvm-objdump-22", "--disassemble k"));
    let (ours, theirs) = (by_address(&listing), by_address(&reference));
    assert!(theirs.len() > 10);
    for (address, expected) in theirs {
        let (_, text) = ours.range(..=address).next_back().unwrap();
        let agrees = match text.split_once(".L") {
            Some((branch, _)) => expected.starts_with(branch),
            None => *text == expected || text.starts_with(".fill") && ["s_nop 0", ZERO_WORD].contains(&expected),
        };
        assert!(agrees, "{example} {level} {target} at {address:#x}: `{text}`, but LLVM has `{expected}`");
    }
    assert_reassembles(&folder, &listing, target);
}

/// Every fifth build, or all with `WAVETANK_ALL_EXAMPLES` set, which takes minutes.
#[test]
fn examples_read_as_in_llvm_and_reassemble() {
    let (Some(kit), true) = (HipKit::find(), has_llvm()) else { return };
    let folder = workspace_root().join("examples");
    let mut names =
        Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.retain(|name| {
        name.ends_with(".hip") && std::fs::read_to_string(folder.join(name)).unwrap().contains("__global__")
    });
    names.sort();
    let stride = if std::env::var_os("WAVETANK_ALL_EXAMPLES").is_some() { 1 } else { 5 };
    let builds = names.iter().flat_map(|name| [(name, "-O0"), (name, "-O3")]);
    for ((name, level), isa) in builds.zip(Isa::ALL.iter().cycle()).step_by(stride) {
        assert_example_agrees_with_llvm(&kit, name, level, isa.name());
    }
}

#[test]
fn data_labels_and_stray_branches_survive() {
    let (Some(clang), true) = (Clang::find(), has_llvm()) else { return };
    let source = ".text\n.globl k\n.type k,@function\nk: s_nop 0\n\"odd name\": s_cbranch_scc0 \"odd name\"\n\
                  .long 0xffffffff\ns_branch 1000\ns_call_b64 s[0:1], -5\n.long 0xbe8000ff\n.type next,@function\n\
                  next: s_endpgm\n.byte 7\n";
    let folder = Folder::with("k", clang.assemble(source, "gfx90a"));
    let listing = folder.wavetank("disasm k");
    let expected = [
        "s_nop 0",
        "s_cbranch_scc0 .L1",
        ".long 0xffffffff",
        "s_branch 1000",
        "s_call_b64 s[0:1], .L0",
        ".long 0xbe8000ff",
        "s_endpgm",
        ".byte 0x07",
    ];
    assert_eq!(Vec::from_iter(by_address(&listing).into_values()), expected);
    assert_reassembles(&folder, &listing, "gfx90a");
    assert_eq!(Vec::from_iter(by_address(&folder.wavetank("disasm k --kernel k")).into_values()), expected[..6]);
}

#[test]
fn one_kernel_is_picked_by_any_spelling() {
    let Some(clang) = Clang::find() else { return };
    let folder = Folder::hip(clang, "--offload-device-only --offload-arch=gfx942");
    let listing = folder.wavetank("disasm k --kernel sum");
    assert!(listing.contains("// maths::sum<float>(float*, int)\n_ZN5maths3sumIfEEvPT_i:\n"), "{listing}");
    assert!(listing.contains(" <twice(float)>\n") && !listing.contains("nothing") && !listing.contains(".fill"));
    for name in ["maths::sum", "sum<float>", "maths::sum<float>(float*,int)", "_ZN5maths3sumIfEEvPT_i"] {
        assert_eq!(folder.wavetank(&format!("disasm k --kernel {name}")), listing);
    }
    folder.refuses("disasm k --kernel su", "no kernel `su`; it has:\n  maths::sum<float>(float*, int)\n  nothing");
    let report = folder.json("disasm k --kernel nothing");
    let block = &report["code_objects"][0]["blocks"][0];
    assert_eq!(block["symbols"][0]["symbol"], "nothing");
    assert_eq!(Vec::from_iter(items(&block["instructions"]).map(|line| &line["text"])), ["s_endpgm"]);
}

#[test]
fn source_lines_come_with_their_text_if_the_file_is_there() {
    let (Some(clang), true) = (Clang::find(), has_llvm()) else { return };
    let folder = Folder::hip(clang, "--offload-device-only --no-gpu-bundle-output --offload-arch=gfx942 -g");
    let listing = folder.wavetank("disasm k --source");
    assert!(listing.contains("// k.hip:6  for (int at = 1; at < count; at++)"), "{listing}");
    assert_reassembles(&folder, &listing, "gfx942");
    for line_end in ["\r\n", "\r"] {
        folder.write("k.hip", format!("\u{feff}{}", KERNELS.replace('\n', line_end)));
        assert_eq!(folder.wavetank("disasm k --source"), listing);
    }
    std::fs::remove_file(folder.0.path().join("k.hip")).unwrap();
    assert!(folder.wavetank("disasm k --source").contains("k.hip:6\n"));
}

#[test]
fn one_target_of_a_bundle_is_chosen() {
    let Some(clang) = Clang::find() else { return };
    let targets = "gfx90a:xnack+,gfx90a:xnack-,gfx9-generic,gfx906,gfx1100";
    let folder = Folder::hip(clang, &format!("--offload-device-only --offload-compress --offload-arch={targets}"));
    for (flag, chosen) in [
        ("--gpu mi210", "gfx90a:xnack-"),
        ("--target gfx90a:xnack+", "gfx90a:xnack+"),
        ("--gpu mi50", "gfx906"),
        ("--target gfx900", "gfx9-generic"),
    ] {
        let report = folder.json(&format!("disasm k {flag}"));
        assert_eq!(Vec::from_iter(items(&report["code_objects"]).map(|code| &code["target"])), [chosen]);
    }
    folder.refuses("disasm k", "choose with --target or --gpu");
    folder.refuses("disasm k --target gfx1100", "cannot disassemble gfx1100");
    folder.refuses("disasm k --target gfx942", "no code for gfx942, only for gfx");

    let folder = Folder::hip(clang, "--offload-device-only --offload-arch=gfx908,gfx942");
    assert!(folder.wavetank("disasm k").starts_with("// gfx942, "));
}
