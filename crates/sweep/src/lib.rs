//! Plans many profiles, and hands them to local cores or to Slurm.
//!
//! Either way, a point is run by `wavetank sweep-point FOLDER`, which finds its command in that folder and leaves its
//! outcome there. So users' text never meets a shell, and the files are all that a resumed sweep needs.

mod folder;
mod host;
mod local;
mod plan;
mod point;
mod slurm;
mod spec;

pub use folder::Folder;
pub use host::{Host, Interrupted, Progress};
pub use local::run as run_locally;
pub use plan::{Point, plan};
pub use point::{PointFolder, SUBCOMMAND};
pub use slurm::Slurm;
pub use spec::{Kind, SlurmOptions, Spec, Variable};

const FORMAT_VERSION: u32 = 1;
