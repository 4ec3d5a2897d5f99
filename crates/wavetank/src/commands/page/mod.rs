//! `--html` and `--gui`, for the commands that have a recording to show.

mod server;

use std::path::{Path, PathBuf};

use anyhow::Result;
use wavetank_analysis::{BlockFilter, Request, Run, analyse};
use wavetank_report::{Commands, write_html};

use self::server::Server;
use super::analyze::outputs::check_outside;
use super::analyze::terminal::{self, Progress, quoted};
use super::launch::files;

#[derive(clap::Args)]
#[command(next_help_heading = "The interactive report")]
pub struct PageOptions {
    /// Also write the report as one page, which works offline
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    pub html: Option<PathBuf>,

    /// Also serve the report on 127.0.0.1, and open the browser [default port: a free one]
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "0", value_parser = port)]
    gui: Option<u16>,
}

fn port(text: &str) -> Result<u16, &'static str> {
    text.parse().or(Err("give a port's number, or put --gui last"))
}

/// Where the page goes.
pub struct Page<'a> {
    file: Option<&'a PathBuf>,
    server: Option<Server>,
}

impl PageOptions {
    /// Finds out, before any work is done, whether the page can be saved and served. `None` if none is asked for.
    pub fn prepare(&self, inputs: &[&PathBuf]) -> Result<Option<Page<'_>>> {
        files::check_outputs(&Vec::from_iter(&self.html), inputs)?;
        let (file, server) = (self.html.as_ref(), self.gui.map(Server::bind).transpose()?);
        Ok((file.is_some() || server.is_some()).then_some(Page { file, server }))
    }
}

impl Page<'_> {
    /// Refuses a file inside a folder that is about to be written.
    pub fn keep_out_of(&self, folder: &Path) -> Result<()> {
        self.file.iter().try_for_each(|file| check_outside(file, &[folder]))
    }

    /// Shows all of a folder that has just been written.
    pub fn show_folder(self, path: &Path) -> Result<()> {
        self.show_as(path, path, ())
    }

    /// Shows a folder that is not kept, and deletes it once it is read. `lasting` is where the user could have it.
    pub fn show_as<Owner>(self, path: &Path, lasting: &Path, owner: Owner) -> Result<()> {
        let mut recording = terminal::open(path, false)?;
        drop(owner);
        recording.path = lasting.into();
        let request = Request { blocks: BlockFilter::Only(Vec::new()), max_diagnoses: Some(0), ..Request::default() };
        let analysis = analyse(&recording, &request)?;
        self.show(&[Run { recording: &recording, analysis: &analysis }], &[request], false)
    }

    /// With `--gui`, this does not return.
    pub fn show(self, runs: &[Run], requests: &[Request], is_quiet: bool) -> Result<()> {
        let runs = runs.iter().zip(requests).map(|(run, request)| (*run, commands(&run.recording.path, request)));
        let (mut page, progress) = (Vec::new(), Progress::new(is_quiet));
        write_html(&mut page, &Vec::from_iter(runs), env!("WAVETANK_VERSION"), &|done| {
            progress.show(format_args!("making the page; {done} full analyses are done"));
        })?;
        drop(progress);
        if let Some(file) = self.file {
            files::save(file, &page)?;
            if !is_quiet {
                terminal::say(&format!("wavetank: wrote the report to {}", file.display()));
            }
        }
        self.server.map_or(Ok(()), |server| server.serve(&page))
    }
}

fn commands(path: &Path, request: &Request) -> Commands {
    let start = format!("wavetank analyze -p {}", quoted(&path.to_string_lossy()));
    let gpus = Vec::from_iter(request.gpus.iter().map(|gpu| format!(" --gpu-id {gpu}"))).concat();
    // A kernel's number is its rank among the dispatches that these filters leave.
    let dispatches = Vec::from_iter(request.dispatches.iter().map(|ids| format!(" -d {}", quoted(&ids.to_string()))));
    Commands { kernel: format!("{start}{gpus}{} -k", dispatches.concat()), dispatch: format!("{start}{gpus} -d") }
}
