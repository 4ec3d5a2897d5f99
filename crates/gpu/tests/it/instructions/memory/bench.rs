//! Runs a few instructions on one wave, from a chosen state, and compares all of the state with a model's.

use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;
use wavetank_exec::{CodeCache, Grid, Host, Platform, Progress, Runner, Settings, Workgroup};
use wavetank_gpu::Allocation;
use wavetank_isa::{Isa, Op, sreg};

use super::state::{ARENA, Dice, LDS, LDS_BYTES, Noise, SCRATCH, State, TRIALS};
use crate::rig::{Kernel, Launch, Rig};

/// Where the code that saves the state, and that of the cases, lie in the kernel.
const EPILOGUE: u64 = 768;
pub const FIRST_CASE: u64 = 1024;
const CASE_BYTES: u64 = 256;
/// The host's own bytes on each side of an arena.
pub const MARGIN: u64 = 4096;
pub const CANARY: u8 = 0xa5;
pub const CYCLES: u64 = 0x1234_5678_9abc;
pub const REAL_TIME: u64 = 0xfedc_ba98_7654;
pub const HARDWARE_IDS: (u32, u32) = (0x2468_1357, 5);

type Prepare = Rc<dyn Fn(&mut State, &mut Dice)>;

#[derive(Clone)]
pub struct Case {
    /// The instructions whose results the model asserts.
    ops: Vec<Op>,
    text: String,
    targets: Vec<Isa>,
    prepare: Vec<Prepare>,
    model: Rc<dyn Fn(&mut State)>,
}

impl Case {
    /// `text` has instructions between semicolons. Those under test begin with `>`, unless there is only one.
    pub fn new(text: impl Into<String>, model: impl Fn(&mut State) + 'static) -> Case {
        let text = text.into();
        let tested =
            text.split(';').filter_map(|line| line.trim().strip_prefix('>').or((line == text).then_some(line)));
        let op = |line: &str| Op::by_name(line.split(' ').next()?.trim_end_matches("_dpp").trim_end_matches("_e64"));
        let ops: Vec<Op> = tested.map(|line| op(line).unwrap_or_else(|| panic!("no such opcode: {line}"))).collect();
        let targets = Isa::ALL.into_iter().filter(|&isa| ops.iter().all(|op| op.exists_on(isa))).collect();
        Case { ops, text, targets, prepare: Vec::new(), model: Rc::new(model) }
    }

    pub fn given(mut self, prepare: impl Fn(&mut State, &mut Dice) + 'static) -> Case {
        self.prepare.push(Rc::new(prepare));
        self
    }

    pub fn on(mut self, is_target: impl Fn(Isa) -> bool) -> Case {
        self.targets.retain(|&isa| is_target(isa));
        self
    }
}

pub fn ops_of(cases: Vec<Case>) -> Vec<Op> {
    cases.into_iter().filter(|case| !case.targets.is_empty()).flat_map(|case| case.ops).collect()
}

/// Three targets of different generations get every kind of trial. On the others, the cases take turns at them.
pub fn check(cases: Vec<Case>) {
    let noise = Noise::new();
    for (seed, isa) in Isa::ALL.into_iter().enumerate() {
        let cases: Vec<&Case> = cases.iter().filter(|case| case.targets.contains(&isa)).collect();
        if cases.is_empty() {
            continue;
        }
        let Some(mut bench) = Bench::new(isa, cases.iter().map(|case| case.text.as_str())) else { return };
        let is_thorough = matches!(isa, Isa::Gfx900 | Isa::Gfx90a | Isa::Gfx950);
        for (number, case) in cases.into_iter().enumerate() {
            for trial in (0..TRIALS).filter(|trial| is_thorough || *trial == (number + seed) % TRIALS) {
                let mut dice = Dice::new(Rng::with_seed((1000 * number + 10 * seed + trial) as u64), trial);
                let mut before = bench.state(number, &noise, &mut dice);
                case.prepare.iter().for_each(|prepare| prepare(&mut before, &mut dice));
                let mut expected = before.clone();
                (case.model)(&mut expected);
                for (host, stepped) in [(0, false), (1, number % 2 == trial % 2)] {
                    if let Some(difference) = bench.run(&before, host, stepped).difference(&expected) {
                        let (text, isa) = (&case.text, isa.name());
                        panic!("`{text}` on {isa}, trial {trial}, host {host}, stepped {stepped}: {difference}");
                    }
                }
            }
        }
    }
}

struct Fixed;

impl Platform for Fixed {
    fn cycles(&self) -> u64 {
        CYCLES
    }

    fn real_time(&self) -> u64 {
        REAL_TIME
    }

    fn hardware_ids(&self, _: u64, _: u32) -> (u32, u32) {
        HARDWARE_IDS
    }
}

pub struct Bench {
    pub rig: Rig,
    isa: Isa,
    pub entry: u64,
    pub arenas: [Allocation; 2],
    input: Allocation,
    grid: Grid,
    workgroup: Workgroup,
    /// For the widest host, and the portable one.
    runners: [Runner; 2],
    _loaded: (Kernel, Launch),
}

/// Loads the state from the input and jumps to a case; then, from `EPILOGUE`, puts what is hidden in registers.
fn frame() -> String {
    let quads = |line: fn(String, u32) -> String, first: u32| -> String {
        (0..4).map(|quad| line(format!("v[{}:{}]", first + 4 * quad, first + 4 * quad + 3), 16 * quad)).collect()
    };
    let lds = |row| format!("global_load_dword v20, v19, s[80:81] offset:{row}; ds_write_b32 v17, v20 offset:{row};");
    let sgprs = |first| format!("s_load_dwordx16 s[{first}:{}], s[80:81], {};", first + 15, 4 * first);
    [
        "s_load_dwordx2 s[80:81], s[0:1], 0; s_mov_b32 s82, 0; v_lshlrev_b32 v16, 6, v0; v_lshlrev_b32 v17, 2, v0;
         v_add_u32 v19, 4608, v17; v_add_u32 v18, 4608 + 2560, v16;"
            .into(),
        quads(|data, offset| format!("global_load_dwordx4 {data}, v18, s[80:81] offset:{offset};"), 32),
        quads(|data, offset| format!("scratch_store_dwordx4 off, {data}, s82 offset:{offset};"), 32),
        (0..LDS_BYTES).step_by(256).map(lds).collect(),
        quads(|data, offset| format!("global_load_dwordx4 {data}, v16, s[80:81] offset:512 + {offset};"), 0),
        (0..64).step_by(16).map(sgprs).collect(),
        format!(
            "s_load_dwordx8 s[84:91], s[80:81], 256; s_load_dwordx4 s[92:95], s[80:81], 288; s_mov_b64 exec, s[84:85];
             s_mov_b64 vcc, s[86:87]; s_mov_b32 m0, s90; s_cmp_lg_u32 s91, 0; s_setreg_b32 hwreg(HW_REG_MODE), s92;
             s_setpc_b64 s[88:89]; .org {EPILOGUE}; s_getreg_b32 s92, hwreg(HW_REG_MODE); s_mov_b32 s93, 1;
             s_setreg_imm32_b32 hwreg(HW_REG_MODE), 0; s_mov_b64 s[84:85], exec; s_mov_b64 exec, -1;"
        ),
        quads(|data, offset| format!("scratch_load_dwordx4 {data}, off, s82 offset:{offset};"), 32),
        "s_endpgm;".into(),
    ]
    .concat()
}

impl Bench {
    pub fn new<'a>(isa: Isa, cases: impl Iterator<Item = &'a str>) -> Option<Bench> {
        let rig = Rig::new(match isa {
            Isa::Gfx9Generic => "gfx900",
            Isa::Gfx9_4Generic => "gfx942",
            _ => isa.name(),
        })?;
        let mut body = frame();
        for (number, text) in (0..).zip(cases) {
            let is_renamed = isa.is_cdna3_or_later() && !text.starts_with("s_");
            let text = text.replace('>', "").replace(" glc", if is_renamed { " sc0" } else { " glc" });
            body += &format!(".org {}; {text}; s_setpc_b64 s[94:95];", FIRST_CASE + CASE_BYTES * number);
        }
        let sizes = [&format!("group_segment_fixed_size {LDS_BYTES}"), "private_segment_fixed_size 64"];
        let kernel = rig.load(&rig.assemble(&body.replace(';', "\n"), &sizes));
        let input = rig.buffer(&[0; 3000]);
        let launch = rig.launch(&kernel, 1, 64, &[input.address()]);
        let grid = Grid::new(launch.dispatch, isa, 65536, rig.device.memory()).unwrap();
        let arenas = [(); 2].map(|()| {
            let arena = Allocation::new(&rig.device, 2 * MARGIN + ARENA as u64).unwrap();
            arena.write(0, &vec![CANARY; arena.len() as usize]).unwrap();
            for start in [0, MARGIN + ARENA as u64] {
                rig.device.memory().unmap(arena.address() + start, MARGIN);
            }
            arena
        });
        let settings = |host| Settings { sram_ecc: State::has_ecc(isa), ..Settings::new(isa, host) };
        let runners =
            [Host::detect(), Host::PORTABLE].map(|host| Runner::new(Arc::new(CodeCache::new(settings(host)))));
        let (entry, workgroup) = (kernel.object.wrapping_add_signed(kernel.descriptor.entry_offset), grid.allocate());
        Some(Bench { rig, isa, entry, arenas, input, grid, workgroup, runners, _loaded: (kernel, launch) })
    }

    pub fn state(&self, case: usize, noise: &Noise, dice: &mut Dice) -> State {
        let bases = self.arenas.each_ref().map(|arena| arena.address() + MARGIN);
        State::random(self.isa, bases, self.entry + FIRST_CASE + CASE_BYTES * case as u64, noise, dice)
    }

    fn load(&self, state: &State) {
        let flags = [u64::from(state.m0) | u64::from(state.scc) << 32, state.mode.into()];
        let pairs = [state.exec, state.vcc, state.pc, flags[0], flags[1], self.entry + EPILOGUE];
        self.input.write(0, state.s.map(u32::to_le_bytes).as_flattened()).unwrap();
        self.input.write(256, pairs.map(u64::to_le_bytes).as_flattened()).unwrap();
        let mut lanes = [[0; 4]; 64 * 16];
        for (index, word) in lanes.iter_mut().enumerate() {
            *word = state.v[index % 16][index / 16].to_le_bytes();
        }
        self.input.write(512, lanes.as_flattened()).unwrap();
        self.input.write(4608, &state.memory[LDS..]).unwrap();
        for (arena, bytes) in self.arenas.iter().zip(state.memory.chunks(ARENA)) {
            arena.write(MARGIN, bytes).unwrap();
        }
    }

    pub fn run(&mut self, before: &State, host: usize, stepped: bool) -> State {
        /// More than any case needs, so that one that loops for ever is seen to stop early.
        const INSTRUCTIONS: u64 = 2000;
        self.load(before);
        self.grid.start(&mut self.workgroup, 0);
        let (mut after, workgroup) = (before.clone(), &mut self.workgroup);
        let mut slice = self.runners[host].slice(self.rig.device.memory(), &Fixed);
        while slice.instructions() < INSTRUCTIONS && after.fault.is_none() {
            match if stepped { slice.step(workgroup, 0) } else { slice.run(workgroup, INSTRUCTIONS) } {
                Ok(Progress::Finished) => break,
                Ok(Progress::Interrupt(data)) => after.interrupt = Some(data),
                Ok(Progress::Waiting) => after.gave_way = true,
                Ok(Progress::Busy) => {}
                Err(fault) => after.fault = Some(fault.cause),
            }
        }
        drop(slice);

        let wave = &workgroup.waves()[0];
        let (sgprs, rows) = (wave.sgprs(), wave.vgprs().take(48).collect::<Vec<_>>());
        let pair = |first: u8| u64::from(sgprs[usize::from(first)]) | u64::from(sgprs[usize::from(first) + 1]) << 32;
        after.s.copy_from_slice(&sgprs[..64]);
        after.v = std::array::from_fn(|register| *rows[register]);
        (after.vcc, after.m0, after.scc) = (pair(sreg::VCC), sgprs[usize::from(sreg::M0)], wave.scc());
        after.ended = sgprs[93] == 0 && after.fault.is_none();
        (after.exec, after.mode) = (if sgprs[93] == 0 { wave.exec() } else { pair(84) }, sgprs[92]);
        for (arena, bytes) in self.arenas.iter().zip(after.memory.chunks_mut(ARENA)) {
            arena.read(MARGIN, bytes).unwrap();
        }
        for (bytes, word) in after.memory[LDS..SCRATCH].as_chunks_mut().0.iter_mut().zip(workgroup.lds()) {
            *bytes = word.to_le_bytes();
        }
        for (index, bytes) in after.memory[SCRATCH..].as_chunks_mut().0.iter_mut().enumerate() {
            *bytes = rows[32 + index % 16][index / 16].to_le_bytes();
        }
        after
    }
}
