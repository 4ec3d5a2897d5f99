//! Kernels' names, remembered, since finding one means reading its code object.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

use wavetank_exec::Grid;

use crate::device::Shared;
use crate::threads::lock;

/// How the label of a kernel that is in no code object begins.
pub const UNNAMED: &str = "(unnamed";
const MAX_REMEMBERED: usize = 1 << 16;
/// Programs reuse addresses, so up to this much of a kernel's code is part of its identity.
const IDENTIFYING_BYTES: u64 = 2048;

#[derive(Default)]
pub(super) struct Names {
    known: Mutex<HashMap<(u64, u64), Arc<str>>>,
}

impl Names {
    pub fn of(&self, shared: &Shared, grid: &Grid) -> Arc<str> {
        let object = grid.dispatch().kernel_object;
        let entry = object.wrapping_add_signed(grid.descriptor().entry_offset);
        let available = shared.memory.region_at(entry).map_or(0, |region| region.end() - entry);
        let mut code = vec![0; available.min(IDENTIFYING_BYTES) as usize];
        let code = shared.memory.read(entry, &mut code).map(|()| code).ok();
        // Fixed keys give an unnamed kernel the same label in every run.
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one((grid.descriptor(), code));
        let identity = (object, digest);

        let mut known = lock(&self.known);
        if known.len() >= MAX_REMEMBERED {
            known.clear();
        }
        let find = || shared.kernel_name(object).unwrap_or_else(|| format!("{UNNAMED} {:08x})", digest as u32)).into();
        known.entry(identity).or_insert_with(find).clone()
    }
}
