//! The measured GPUs. Their sizes say how long a run must be to reach steady state.

const MIB: u64 = 1 << 20;

#[derive(Debug)]
pub struct Gpu {
    pub name: &'static str,
    pub target: &'static str,
    pub cus: u64,
    pub dies: u64,
    /// Of all dies together.
    pub l2_bytes: u64,
    pub last_cache_bytes: u64,
}

pub const MI100: Gpu =
    Gpu { name: "mi100", target: "gfx908", cus: 120, dies: 1, l2_bytes: 8 * MIB, last_cache_bytes: 8 * MIB };
pub const MI210: Gpu =
    Gpu { name: "mi210", target: "gfx90a", cus: 104, dies: 1, l2_bytes: 8 * MIB, last_cache_bytes: 8 * MIB };
pub const MI300A: Gpu =
    Gpu { name: "mi300a", target: "gfx942", cus: 228, dies: 6, l2_bytes: 24 * MIB, last_cache_bytes: 256 * MIB };
pub const MI300X: Gpu =
    Gpu { name: "mi300x", target: "gfx942", cus: 304, dies: 8, l2_bytes: 32 * MIB, last_cache_bytes: 256 * MIB };

pub const ALL: [&Gpu; 4] = [&MI210, &MI300X, &MI300A, &MI100];

impl Gpu {
    /// Whether a lap of this many bytes leaves anything in the caches for the next.
    pub fn caches_help(&self, footprint: u64) -> bool {
        footprint <= 3 * self.last_cache_bytes
    }
}
