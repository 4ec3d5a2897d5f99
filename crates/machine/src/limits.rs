//! How large a machine may be. An MI300X has 366 components, four levels deep, and 628 links.

pub const FILE_BYTES: usize = 4 << 20;
pub const COMPONENTS: u64 = 50_000;
pub const TREE_DEPTH: usize = 16;
pub const NAME_BYTES: usize = 64;
pub const LINKS: usize = 200_000;
/// Combinations of loop variables in the whole file, those that `where_expr` drops included.
pub const LINK_COMBINATIONS: u64 = 1_000_000;
pub const LOOPS_PER_LINK: usize = 16;
/// A link pattern or a `where_expr`. This bounds an expression's nesting too.
pub const PATTERN_BYTES: usize = 256;
pub const GPUS: u32 = 64;
/// The most worker threads that a file or a flag may ask for.
pub const MAX_THREADS: u32 = 4096;
pub const WARNINGS: usize = 20;
