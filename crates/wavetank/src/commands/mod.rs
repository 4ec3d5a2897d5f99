//! One module for each subcommand.

pub mod analyze;
pub mod check;
pub mod database;
pub mod demo;
pub mod disasm;
pub mod doctor;
pub mod gpu;
pub mod inspect;
pub mod launch;
pub mod listing;
pub mod manual;
pub mod mca;
pub mod options;
pub mod page;
pub mod profile;
pub mod run;
pub mod secrets;
pub mod sweep;
pub mod targets;
pub mod watch;
