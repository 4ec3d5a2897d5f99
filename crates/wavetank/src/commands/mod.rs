//! One module for each subcommand.

pub mod analyze;
pub mod check;
pub mod demo;
pub mod disasm;
pub mod doctor;
pub mod gpu;
pub mod inspect;
pub mod launch;
pub mod mca;
pub mod options;
pub mod page;
pub mod profile;
pub mod run;
pub mod targets;
pub mod watch;
