//! The results database. The same SQL serves SQLite and PostgreSQL, and users' text reaches it only as parameters.
//!
//! A workload is kept twice: as its own files, from which it is analysed again, and as figures for queries.

mod archive;
mod connection;
mod figures;
mod labels;
mod location;
mod postgresql;
mod reference;
mod sqlite;
mod store;
mod tls;

pub use connection::{Rows, Value};
pub use figures::MAX_MEASURED_KERNELS;
pub use labels::{Date, Labels};
pub use location::Location;
pub use reference::Workload;
pub use store::{Fetched, Imported, Store};
