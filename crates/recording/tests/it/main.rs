mod bad_input;
mod folders;
mod layouts;
mod references;
mod rig;
mod spreadsheets;
