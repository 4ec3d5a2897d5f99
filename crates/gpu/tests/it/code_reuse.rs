//! Programs free code and load other code at its address.

use crate::rig::{Rig, words};

fn stores(value: u32) -> String {
    format!(
        "s_load_dwordx2 s[0:1], s[0:1], 0\n v_mov_b32 v0, 0\n v_mov_b32 v1, {value}\n s_waitcnt lgkmcnt(0)\n\
         global_store_dword v0, v1, s[0:1]"
    )
}

#[test]
fn two_kernels_loaded_in_turn_at_one_address_each_run_their_own_code() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let output = rig.buffer(&[0]);
    let objects = [1111, 2222].map(|value| (value, rig.assemble(&stores(value), &[])));
    let mut kernel = rig.load(&objects[0].1);
    let address = kernel.object;
    for (value, object) in objects.iter().cycle().take(4) {
        kernel = rig.load_into(kernel.image, object);
        assert_eq!(kernel.object, address);
        rig.run(&kernel, 1, 1, &[output.address()]);
        assert_eq!(words(&output), [*value]);
    }
}

#[test]
fn code_that_patches_itself_sees_the_patch_after_an_invalidation() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let body = "
        s_load_dwordx2 s[0:1], s[0:1], 0
        s_mov_b32 s6, 0
        v_mov_b32 v0, 0
        v_mov_b32 v2, 0
        v_mov_b32 v3, 7000
        s_branch again
    again:
        s_getpc_b64 s[4:5]
        v_add_u32 v2, 1000, v2
        global_store_dword v0, v3, s[4:5] offset:4
        s_waitcnt vmcnt(0) lgkmcnt(0)
        s_icache_inv
        s_add_u32 s6, s6, 1
        s_cmp_lt_u32 s6, 2
        s_cbranch_scc1 again
        global_store_dword v0, v2, s[0:1]";
    let output = rig.buffer(&[0]);
    rig.run(&rig.load(&rig.assemble(body, &[])), 1, 1, &[output.address()]);
    assert_eq!(words(&output), [1000 + 7000]);
}

#[test]
fn a_kernel_whose_code_was_freed_faults() {
    let Some(rig) = Rig::new("mi300x") else { return };
    let output = rig.buffer(&[0]);
    let kernel = rig.load(&rig.assemble(&stores(1), &[]));
    let launch = rig.launch(&kernel, 1, 1, &[output.address()]);
    rig.finish(&launch).unwrap();
    let entry = kernel.object.wrapping_add_signed(kernel.descriptor.entry_offset);
    rig.device.memory().unmap(entry, 256);
    let report = rig.finish(&launch).unwrap_err().to_string();
    assert!(report.contains(&format!("jumped to {entry:#x}, where there is no code")), "{report}");
}
