//! The interactive report: one page that holds its script and every figure. `web/src/data.ts` describes the data.

mod chunks;
mod details;
mod index;
mod tables;

use std::io::{Result, Write};

use wavetank_analysis::Run;

use chunks::Chunks;
use details::Details;
use index::{Index, RunIndex};

const SCRIPT: &str = include_str!("../../../../web/dist/report.js");
const STYLE: &str = include_str!("../../../../web/dist/report.css");

/// Full analyses are added until the page is this large.
const PAGE_BYTES: usize = 9_000_000;

/// The page may run its own script and save files, but can ask nothing of any host.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; \
                      base-uri 'none'; form-action 'none'";

/// The commands that make a page for one kernel and for one dispatch of a run, without its number.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Commands {
    pub kernel: String,
    pub dispatch: String,
}

/// `progress` is told how many full analyses are done. Users' text is only in the chunks, so it cannot be markup.
pub fn write_html(
    out: &mut dyn Write,
    runs: &[(Run, Commands)],
    version: &str,
    progress: &dyn Fn(usize),
) -> Result<()> {
    let listed = runs.iter().map(|(run, commands)| RunIndex::new(*run, commands));
    let mut index = Index::new(runs, listed.collect(), version);
    let room = PAGE_BYTES.saturating_sub(SCRIPT.len() + STYLE.len() + chunks::pack(&index)?.len());
    let mut chunks = Chunks::default();
    for ((run, _), listed) in runs.iter().zip(&mut index.runs) {
        Details::new(*run, &mut chunks, progress).add_to(listed, room / runs.len())?;
    }

    write!(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>wavetank report</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>{STYLE}</style>\n</head>\n<body>\n\
         <noscript>This report needs JavaScript.</noscript>\n<div id=\"app\"></div>\n"
    )?;
    for (number, text) in [chunks::pack(&index)?].iter().chain(chunks.texts()).enumerate() {
        writeln!(out, "<script type=\"application/octet-stream\" id=\"chunk-{number}\">{text}</script>")?;
    }
    writeln!(out, "<script>{SCRIPT}</script>\n</body>\n</html>")
}
