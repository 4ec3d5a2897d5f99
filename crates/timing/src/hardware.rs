//! A machine's tree and links, read as dies, shader engines and CUs with distances between them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use wavetank_isa::Isa;
use wavetank_machine::{Allotment, ComponentId, Kind, Machine, Timing};

use crate::pipe::Span;

/// The unit in which data moves between caches, in bytes. A line is a power of two of these.
pub const PIECE: u64 = 64;
const MAX_LINE: u32 = 1024;
/// Their tags take about 1.5 GB.
const MAX_CACHE_LINES: u64 = 1 << 27;
const MAX_WAYS: u64 = 4096;
const MAX_LINK_LATENCY: u64 = 1 << 20;

/// Why a machine cannot be timed.
#[derive(Debug, thiserror::Error)]
pub enum Unmodelled {
    #[error(transparent)]
    Machine(#[from] wavetank_machine::Error),
    #[error("{origin} cannot be timed: {cause}")]
    Beyond { origin: String, cause: String },
}

pub struct Hardware {
    pub machine: Machine,
    pub timing: Timing,
    pub isa: Isa,
    pub megahertz: u32,
    pub simds: usize,
    pub dies: Vec<DiePlan>,
    /// Die after die. Within a die they alternate between its engines, in the order that they are given work.
    pub cus: Vec<CuPlan>,
    pub scalar_caches: usize,
    /// The base-2 logarithms of the pieces in a line.
    pub l1_shift: u32,
    pub l2_shift: u32,
    pub io_dies: u32,
    /// There and back, between two I/O dies.
    pub io_die_latency: u64,
}

pub struct DiePlan {
    pub cus: Range<usize>,
    pub engines: usize,
    pub io_die: u32,
    /// There and back, between its L2 and the memory side.
    pub memory_latency: u64,
}

pub struct CuPlan {
    pub die: usize,
    /// Within the die.
    pub engine: usize,
    /// Within the engine.
    pub position: usize,
    pub scalar_cache: usize,
    pub supply: Allotment,
    /// From the command processor.
    pub launch_latency: u64,
    /// To the L2 and back.
    pub l2_latency: u64,
}

impl Hardware {
    pub fn new(machine: &Machine) -> Result<Hardware, Unmodelled> {
        let (device, tree) = (machine.device(), machine.tree());
        let beyond = |cause: String| Unmodelled::Beyond { origin: machine.origin().into(), cause };
        let shift = |key: &str, bytes: u32, most: u32| match bytes.is_power_of_two()
            && (PIECE as u32..=most).contains(&bytes)
        {
            true => Ok((bytes / PIECE as u32).ilog2()),
            false => Err(beyond(format!("`{key}` is {bytes}, and must be a power of two from {PIECE} to {most}"))),
        };
        let links = Links::of(machine);
        let mut hardware = Hardware {
            machine: machine.clone(),
            timing: machine.timing().clone(),
            isa: machine.isa()?,
            megahertz: device.max_engine_clk_fcompute,
            simds: device.simd_per_cu as usize,
            dies: Vec::new(),
            cus: Vec::new(),
            scalar_caches: 0,
            l2_shift: shift("l2_line_size", device.l2_line_size, MAX_LINE)?,
            l1_shift: shift("l1_line_size", device.l1_line_size, device.l2_line_size)?,
            io_dies: tree.count(Kind::Iod).max(1),
            io_die_latency: 2 * tree.of_kind(Kind::Iod).map(|iod| links.latency(iod, Kind::Iod)).max().unwrap_or(0),
        };
        let mut dies = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for &cu in machine.enabled_compute_units() {
            let engines = dies.entry(tree.ancestor(cu, Kind::Xcd)).or_default();
            engines.entry(tree.ancestor(cu, Kind::ShaderEngine)).or_default().push(cu);
        }
        let l2_of_die: HashMap<_, _> =
            tree.of_kind(Kind::L2Cache).map(|l2| (tree.ancestor(l2, Kind::Xcd), l2)).collect();
        for (xcd, engines) in dies {
            hardware.add_die(l2_of_die.get(&xcd).copied(), engines.into_values().collect(), &links);
        }
        hardware.check_size().map_err(beyond)?;
        Ok(hardware)
    }

    fn add_die(&mut self, l2: Option<ComponentId>, engines: Vec<Vec<ComponentId>>, links: &Links) {
        let (tree, first) = (self.machine.tree(), self.cus.len());
        let sharers = self.timing.cus_per_scalar_cache as usize;
        for (engine, cus) in engines.iter().enumerate() {
            self.cus.extend(cus.iter().enumerate().map(|(position, &cu)| CuPlan {
                die: self.dies.len(),
                engine,
                position,
                scalar_cache: self.scalar_caches + position / sharers,
                supply: self.machine.supply(tree[cu].compute_unit.as_ref().unwrap_or(self.machine.compute_unit())),
                launch_latency: links.latency(cu, Kind::CommandProcessor),
                l2_latency: 2 * links.latency(cu, Kind::L2Cache),
            }));
            self.scalar_caches += cus.len().div_ceil(sharers);
        }
        self.cus[first..].sort_by_key(|cu| (cu.position, cu.engine));
        let sides = [Kind::Iod, Kind::MemorySideCache, Kind::GpuMemory];
        let memory_side = l2.and_then(|l2| sides.into_iter().find_map(|kind| links.0.get(&(l2, kind as u8))));
        let io_die = memory_side.and_then(|&(side, _)| tree.of_kind(Kind::Iod).position(|iod| iod == side));
        self.dies.push(DiePlan {
            cus: first..self.cus.len(),
            engines: engines.len(),
            io_die: io_die.unwrap_or(0) as u32,
            memory_latency: memory_side.map_or(0, |&(_, latency)| 2 * latency),
        });
    }

    fn check_size(&self) -> Result<(), String> {
        let scalar_lines = (u64::from(self.timing.scalar_cache_kb + self.timing.instruction_cache_kb) << 10) / PIECE;
        let lines = self.cus.len() as u64 * (self.l1_lines() + u64::from(self.timing.tlb_entries))
            + self.scalar_caches as u64 * scalar_lines
            + self.dies.len() as u64 * self.l2_lines()
            + self.memory_cache_lines();
        if lines > MAX_CACHE_LINES {
            return Err(format!("its caches have {lines} lines in all, and the limit is {MAX_CACHE_LINES}"));
        }
        if self.l1_lines() / u64::from(self.l1_sets()) > MAX_WAYS {
            return Err(format!("a set of its L1 cache has over {MAX_WAYS} lines; raise `timing.l1_sets`"));
        }
        Ok(())
    }

    pub fn l1_lines(&self) -> u64 {
        (((u64::from(self.machine.device().l1_size_kb) << 10) / PIECE) >> self.l1_shift).max(self.l1_sets().into())
    }

    pub fn l1_sets(&self) -> u32 {
        self.timing.l1_sets.next_power_of_two()
    }

    pub fn l2_lines(&self) -> u64 {
        ((u64::from(self.machine.device().l2_size_kb) << 10) / PIECE) >> self.l2_shift
    }

    pub fn memory_cache_lines(&self) -> u64 {
        ((u64::from(self.timing.memory_cache_mb) << 20) / PIECE) >> self.l2_shift
    }

    pub fn cycles(&self, nanoseconds: f64) -> u64 {
        (nanoseconds * f64::from(self.megahertz) / 1e3).round() as u64
    }

    /// How long a piece takes at so many GB/s.
    pub fn piece_at(&self, gigabytes_per_second: f64) -> Span {
        Span::of(PIECE as f64 / gigabytes_per_second * f64::from(self.megahertz) / 1e3)
    }
}

/// For a component and a kind, the first neighbour of that kind and the latency of the link, in either direction.
struct Links(HashMap<(ComponentId, u8), (ComponentId, u64)>);

impl Links {
    fn of(machine: &Machine) -> Links {
        let mut neighbours = HashMap::new();
        for link in machine.links() {
            let ends = (link.source.component, link.destination.component);
            for (near, far) in [ends, (ends.1, ends.0)] {
                let latency = link.latency.min(MAX_LINK_LATENCY);
                neighbours.entry((near, machine.tree()[far].kind as u8)).or_insert((far, latency));
            }
        }
        Links(neighbours)
    }

    /// A link that the file leaves out adds nothing.
    fn latency(&self, from: ComponentId, to: Kind) -> u64 {
        self.0.get(&(from, to as u8)).map_or(0, |&(_, latency)| latency)
    }
}
