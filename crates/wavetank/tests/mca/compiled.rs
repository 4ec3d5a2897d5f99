//! What compilers write: whole files, with each basic block marked as a region.

use std::fs;

use wavetank_testkit::{HipKit, Python, workspace_root};

use crate::{EVERYTHING, LlvmMca, assert_same_regions, marker};

/// Compilers start each block with a label or a comment, and end it with a branch or the next block.
fn with_blocks_marked(assembly: &str) -> String {
    let (mut marked, mut is_open) = (String::new(), false);
    for line in assembly.lines() {
        let starts = line.starts_with(".LBB") || line.starts_with("; %bb.");
        if is_open && (starts || line.starts_with(".Lfunc_end")) {
            marked += &marker("END");
            is_open = false;
        }
        marked.extend([line, "\n", &if starts { marker("BEGIN") } else { String::new() }]);
        is_open |= starts;
    }
    marked
}

/// Returns how many blocks there were.
fn compare(llvm: &LlvmMca, processor: &str, assembly: &str) -> usize {
    llvm.assert_agrees(processor, "--iterations=2", assembly);
    assert_same_regions(llvm.both(processor, EVERYTHING, &with_blocks_marked(assembly)))
}

#[test]
fn blocks_of_hip_kernels() {
    let (Some(llvm), Some(kit)) = (LlvmMca::find(), HipKit::find()) else { return };
    let programs = [
        ("gemm", "gfx90a"),
        ("softmax", "gfx908"),
        ("slow_and_fast", "gfx942"),
        ("scan", "gfx950"),
        ("black_scholes", "gfx942"),
        ("bitonic_sort", "gfx906"),
        ("slow_and_fast", "gfx90a"),
        ("histogram", "gfx942"),
        ("reduction", "gfx950"),
    ];
    let blocks = programs.map(|(name, processor)| {
        let flags = ["-S", "-g", "--offload-device-only", &format!("--offload-arch={processor}")];
        let assembly = kit.compile(workspace_root().join(format!("examples/{name}.hip")), &flags);
        compare(&llvm, processor, &fs::read_to_string(assembly).unwrap())
    });
    eprintln!("blocks: {blocks:?}");
    assert!(blocks.iter().sum::<usize>() >= 150);
}

#[test]
fn blocks_of_triton_kernels() {
    let (Some(llvm), Some(python)) = (LlvmMca::find(), Python::find()) else { return };
    let blocks = ["gfx90a", "gfx942", "gfx950"].map(|processor| {
        let folder = tempfile::tempdir().unwrap();
        let mut compiler = python.command(python.interpreter());
        compiler.env("PYTHONPATH", workspace_root().join("examples/triton")).env("PYTHONDONTWRITEBYTECODE", "1");
        compiler.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mca/compile_triton.py")).arg(processor);
        assert_cmd::Command::from_std(compiler).current_dir(&folder).assert().success();
        let files = folder.path().read_dir().unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
        // Triton's LLVM is newer, and spells the target in a way that LLVM 22 refuses.
        let files = files.map(|assembly| assembly.replace(".amdgcn_target", "; "));
        files.map(|assembly| compare(&llvm, processor, &assembly)).sum::<usize>()
    });
    eprintln!("blocks: {blocks:?}");
    assert!(blocks.iter().sum::<usize>() >= 50);
}
