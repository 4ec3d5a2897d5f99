//! The global wave sync, between the workgroups of a real dispatch.

use std::num::NonZeroUsize;

use wavetank_gpu::Options;
use wavetank_isa::Op;
use wavetank_machine::Machine;

use crate::rig::{Rig, words};

const WORKGROUPS: u32 = 6;

/// Counts an event, and notes in the workgroup's next word how many came before it.
const NOTE: &str =
    "global_atomic_add v3, v0, v1, s[4:5] glc_bit; global_store_dword v2, v3, s[4:5]; v_add_u32 v2, 4, v2";

struct Scene {
    /// What an earlier kernel does, and then what the last workgroup and each of the others do.
    setup: &'static str,
    last: &'static str,
    others: &'static str,
    /// Is given each workgroup's notes. The last workgroup's are at the end.
    holds: fn(&[[u32; 4]]) -> bool,
}

/// Every other workgroup made its first note after the last one made its own.
fn others_waited(notes: &[[u32; 4]]) -> bool {
    notes[5][0] == 0 && notes[..5].iter().map(|notes| notes[0]).sum::<u32>() == 15
}

/// The offset and M0 both count towards a resource's number, modulo 64. `v4` holds 5, and `v5` holds 3.
const SCENES: [Scene; 4] = [
    Scene {
        setup: "ds_gws_init v4 offset:3 gds",
        last: "NOTE; ds_gws_barrier v4 offset:3 gds; NOTE; ds_gws_barrier v4 offset:3 gds; NOTE",
        others: "s_mov_b32 m0, 60 << 16; NOTE; ds_gws_barrier v4 offset:7 gds; NOTE; ds_gws_barrier v4 offset:7 gds; NOTE",
        holds: |notes| notes.iter().all(|notes| (0..3).all(|round| notes[round] / WORKGROUPS == round as u32)),
    },
    Scene {
        setup: "ds_gws_init v0 gds",
        last: "NOTE; .rept 5; ds_gws_sema_v gds; .endr",
        others: "ds_gws_sema_p gds; NOTE",
        holds: others_waited,
    },
    // Two get through at once, and three later.
    Scene {
        setup: "v_mov_b32 v6, 2; ds_gws_init v6 gds",
        last: "NOTE; v_mov_b32 v6, v5; ds_gws_sema_br v6 gds",
        others: "ds_gws_sema_p gds; NOTE",
        holds: |notes| notes[5][0] == 2,
    },
    // Releasing an empty queue leaves nothing over.
    Scene {
        setup: "ds_gws_init v0 gds; ds_gws_sema_release_all gds",
        last: "NOTE; ds_gws_sema_release_all gds",
        others: "ds_gws_sema_p gds; NOTE",
        holds: others_waited,
    },
];

pub fn asserted() -> Vec<Op> {
    let text = SCENES.iter().flat_map(|scene| [scene.setup, scene.last, scene.others]);
    text.flat_map(str::split_whitespace).filter(|word| word.starts_with("ds_gws")).filter_map(Op::by_name).collect()
}

fn play(rig: &Rig, scene: &Scene) {
    let returns = if rig.device.machine().isa().unwrap().is_cdna3_or_later() { "sc0" } else { "glc" };
    let body = format!(
        "s_load_dwordx4 s[4:7], s[0:1], 0; s_mov_b64 exec, 4; s_mov_b32 m0, 0; v_mov_b32 v0, 0; v_mov_b32 v1, 1;
         v_lshl_add_u32 v2, s2, 4, 16; v_mov_b32 v4, 5; v_mov_b32 v5, 3; s_waitcnt 0; s_cmp_eq_u32 s6, 0;
         s_cbranch_scc0 play; {}; s_endpgm; play: s_cmp_eq_u32 s2, 5; s_cbranch_scc0 others; {}; s_endpgm; others: {}",
        scene.setup, scene.last, scene.others
    );
    let kernel =
        rig.load(&rig.assemble(&body.replace("NOTE", NOTE).replace("glc_bit", returns).replace(';', "\n"), &[]));
    let out = rig.buffer(&[0; 4 + 4 * WORKGROUPS as usize]);
    rig.run(&kernel, 1, 64, &[out.address(), 0]);
    rig.run(&kernel, WORKGROUPS, 64, &[out.address(), 1]);
    let notes = words(&out);
    assert!((scene.holds)(notes[4..].as_chunks().0), "`{}` on {}: {notes:?}", scene.last, rig.processor());
}

/// One worker starts workgroups in order, each when the one before it waits.
#[test]
fn waves_wait_at_barriers_and_semaphores() {
    for gpu in ["gfx900", "gfx908", "gfx90a", "gfx950"] {
        let Some(rig) = Rig::new(gpu) else { return };
        SCENES.iter().for_each(|scene| play(&rig, scene));
    }
}

#[test]
fn a_barrier_spans_the_workers() {
    let options = Options { threads: NonZeroUsize::new(3).unwrap(), ..Options::default() };
    let Some(rig) = Rig::with(Machine::load("mi210").unwrap().0, options) else { return };
    play(&rig, &SCENES[0]);
}
