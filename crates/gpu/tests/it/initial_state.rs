//! The registers that a wave starts with, against the order in LLVM's AMDGPU guide.

use crate::rig::{Rig, words};

/// Stores the first `count` SGPRs of the last wave to run. The buffer's address is the first argument.
fn dump_sgprs(count: u32, kernarg: &str) -> String {
    let stores =
        (0..count).map(|n| format!("v_mov_b32 v5, s{n}\n global_store_dword v4, v5, s[40:41] offset:{}\n", 4 * n));
    format!("s_load_dwordx2 s[40:41], {kernarg}, 0\n v_mov_b32 v4, 0\n s_waitcnt 0\n{}", stores.collect::<String>())
}

#[test]
fn user_and_system_sgprs_come_in_order() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let directives = [
        "user_sgpr_dispatch_ptr 1",
        "user_sgpr_queue_ptr 1",
        "user_sgpr_dispatch_id 1",
        "user_sgpr_private_segment_size 1",
        "system_sgpr_workgroup_id_y 1",
        "system_sgpr_workgroup_id_z 1",
        "system_sgpr_workgroup_info 1",
    ];
    let out = rig.buffer(&[0; 13]);
    let kernel = rig.load(&rig.assemble(&dump_sgprs(13, "s[4:5]"), &directives));
    let mut launch = rig.launch(&kernel, 1, 128, &[out.address()]);
    let dispatch = &mut launch.dispatch;
    (dispatch.packet, dispatch.queue, dispatch.id) = (0x1_0000_0002, 0x3_0000_0004, 0x5_0000_0006);
    (dispatch.private_segment_size, dispatch.grid) = (21, [256, 3, 4]);
    let kernarg = dispatch.kernarg;
    rig.finish(&launch).unwrap();
    assert_eq!(words(&out), [2, 1, 4, 3, kernarg as u32, (kernarg >> 32) as u32, 6, 5, 24, 1, 2, 3, 2]);
}

#[test]
fn preloaded_arguments_skip_the_prologue() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let body = format!("s_trap 2\n.p2align 8\n{}", dump_sgprs(6, "s[0:1]"));
    let directives = ["user_sgpr_kernarg_preload_length 3", "user_sgpr_kernarg_preload_offset 3"];
    let out = rig.buffer(&[0; 6]);
    rig.run(&rig.load(&rig.assemble(&body, &directives)), 10, 64, &[out.address(), 11 << 32 | 10, 13 << 32 | 12]);
    assert_eq!(words(&out)[2..], [11, 12, 13, 9]);
}

#[test]
fn every_work_item_of_a_ragged_grid_runs_once_with_its_own_id() {
    let source = "
        kernel void test(global uint *counts) {
            uint x = group * 5 + item;
            uint y = __builtin_amdgcn_workgroup_id_y() * 6 + __builtin_amdgcn_workitem_id_y();
            uint z = __builtin_amdgcn_workgroup_id_z() * 7 + __builtin_amdgcn_workitem_id_z();
            counts[(z * 14 + y) * 13 + x] += 1;
        }";
    for gpu in ["mi300x", "mi100"] {
        let Some(rig) = Rig::new(gpu) else { return };
        let counts = rig.buffer(&[0; 13 * 14 * 15]);
        let kernel = rig.load(&rig.compile(source, &[]));
        let mut launch = rig.launch(&kernel, 1, 1, &[counts.address()]);
        (launch.dispatch.grid, launch.dispatch.workgroup) = ([13, 14, 15], [5, 6, 7]);
        rig.finish(&launch).unwrap();
        assert_eq!(words(&counts), [1; 13 * 14 * 15], "{gpu}");
    }
}
