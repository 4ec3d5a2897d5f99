//! Machine files, presets and the occupancy rule.
//!
//! A machine file describes a GPU twice: the [`Device`] is what the runtime is told, and the [`Tree`] with its
//! [`Link`]s is what executes. [`Machine`] is both, checked and expanded. `docs/machines.md` has the format.

mod agreement;
mod architecture;
mod device;
mod diagnostic;
mod expression;
mod file;
mod limits;
mod links;
mod machine;
mod occupancy;
mod overrides;
mod presets;
mod schema;
mod source;
mod timing;
mod tree;

pub use device::Device;
pub use diagnostic::{Diagnostic, Error, Warning};
pub use limits::MAX_THREADS;
pub use links::{Link, Port};
pub use machine::Machine;
pub use occupancy::{Allotment, KernelResources, Limit, Occupancy};
pub use overrides::{Override, Parameter};
pub use presets::{DEFAULT_PRESET, PRESETS, Preset, fitting_preset};
pub use schema::SCHEMA;
pub use timing::Timing;
pub use tree::{Component, ComponentId, ComputeUnit, Kind, Tree};
