//! What a kernel that goes wrong is told.

use wavetank_gpu::FailureKind;

use crate::rig::{Rig, words};

/// The report of an assembly kernel that has a 4,000-byte buffer in `s[0:1]`.
fn report(rig: &Rig, body: &str, directives: &[&str]) -> String {
    let buffer = rig.buffer(&[0; 1000]);
    let kernel =
        rig.load(&rig.assemble(&format!("s_load_dwordx2 s[0:1], s[0:1], 0\n s_waitcnt 0\n{body}"), directives));
    rig.finish(&rig.launch(&kernel, 1, 64, &[buffer.address()])).expect_err(body).to_string()
}

#[test]
fn an_overrun_names_its_line_and_lane_and_writes_nothing() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let source = "kernel void scale(global uint *x) {\n    x[group * 256 + item] = 5;\n}";
    let buffer = rig.buffer(&[0; 1000]);
    let kernel = rig.load(&rig.compile(source, &["-g"]));
    let failure = rig.finish(&rig.launch(&kernel, 4, 256, &[buffer.address()])).unwrap_err();
    assert_eq!(failure.kind, FailureKind::Memory { address: buffer.address() + 4000, write: true, read_only: false });

    let report = failure.to_string();
    let lines: Vec<&str> = report.lines().collect();
    assert_eq!(lines[0], "kernel `scale` wrote 4 bytes just past the end of a 4,000-byte allocation");
    assert!(
        lines[1].starts_with("  at kernel.cl:2 (scale+0x") && lines[1].contains(": global_store_dword v"),
        "{report}"
    );
    assert_eq!(lines[2], "  in workgroup (3, 0, 0), wave 3, lane 40");
    assert_eq!(words(&buffer), [[5; 960].as_slice(), &[0; 40]].concat());
}

#[test]
fn each_kind_of_fault_says_what_happened() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let cases = [
        ("v_mov_b64 v[0:1], 8\n global_load_dword v0, v[0:1], off", "read 4 bytes through a null pointer"),
        ("v_mov_b64 v[0:1], -1\n flat_store_dword v[0:1], v0", "wrote 4 bytes at 0xffffffffffffffff, which is not"),
        ("v_mov_b32 v0, 0\n global_load_dword v0, v0, s[0:1] offset:-4", "just before the start of a 4,000-byte"),
        ("v_mov_b32 v0, 3992\n global_load_dwordx4 v[0:3], v0, s[0:1]", "16 bytes across the end of a 4,000-byte"),
        ("s_load_dword s4, s[0:1], 8000", "read 4 bytes at 4,000 bytes past the end of a 4,000-byte"),
        ("v_mov_b32 v0, 2\n global_atomic_add v0, v1, s[0:1]", "which is not a multiple of 4"),
        ("v_mov_b32 v0, 14\n scratch_store_dword v0, v1, off", "wrote 4 bytes at offset 14 of a work-item's 16 bytes"),
        ("s_mov_b64 s[4:5], 64\n s_setpc_b64 s[4:5]", "jumped to 0x40, where there is no code"),
        (".long 0xffffffff", "reached 0xffffffff, which is not an instruction of gfx942"),
        ("v_mov_b32 v64, 0", "used v64, but its descriptor allocates only 64"),
        ("s_sethalt 1", "used `s_sethalt`, which wavetank does not execute"),
        ("s_trap 2", "aborted"),
    ];
    for (body, expected) in cases {
        let report = report(&rig, body, &["private_segment_fixed_size 16"]);
        assert!(report.starts_with("kernel `test` ") && report.contains(expected), "{body}\n{report}");
    }
}

#[test]
fn graphics_instructions_are_refused_by_name() {
    let Some(rig) = Rig::new("gfx906") else { return };
    for (body, name) in [("exp mrt0 v0, v0, v0, v0", "exp"), ("image_load v0, v0, s[8:15] dmask:1", "image_load")] {
        let report = report(&rig, body, &[]);
        assert!(report.contains(&format!("used `{name}`, a graphics instruction")), "{report}");
    }
}

#[test]
fn inactive_lanes_and_unreached_code_do_not_fault() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let body = "
        v_mov_b64 v[0:1], 0
        s_mov_b64 exec, 0
        global_store_dword v[0:1], v0, off
        s_cbranch_execz end
        .long 0xffffffff
    end:";
    assert_eq!(rig.run(&rig.load(&rig.assemble(body, &[])), 1, 64, &[]).instructions, 5);
}

#[test]
fn a_dispatch_that_cannot_fit_is_refused() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let kernel = rig.load(&rig.assemble("", &["next_free_vgpr 512"]));
    let refusal = |change: fn(&mut wavetank_gpu::Dispatch)| {
        let mut launch = rig.launch(&kernel, 1, 64, &[]);
        change(&mut launch.dispatch);
        rig.finish(&launch).unwrap_err().to_string()
    };
    assert!(refusal(|dispatch| dispatch.workgroup = [64, 0, 1]).contains("64 x 0 x 1 work-items"));
    assert!(refusal(|dispatch| dispatch.workgroup = [u16::MAX; 3]).contains("a workgroup holds 1 to 1024"));
    assert!(refusal(|dispatch| dispatch.workgroup = [1024, 1, 1]).contains("needs more registers"));
    assert!(refusal(|dispatch| dispatch.group_segment_size = 65540).contains("a compute unit has 65536"));
    assert!(refusal(|dispatch| dispatch.private_segment_size = u32::MAX).contains("bytes of scratch"));
    assert!(refusal(|dispatch| dispatch.kernel_object = 0).contains("in place of its kernel descriptor"));
}
