//! `profiling_config.yaml`: the two options of the run that bear on its analysis.

use std::io::Read;
use std::path::Path;

use yaml_rust2::parser::{Event, Parser};

use crate::table::{Log, open_text};
use crate::{Error, limits};

/// Which launches take turns at the passes, when the program is run only once.
#[derive(Clone, Copy)]
pub enum Multiplexing {
    ByKernel,
    ByLaunchParameters,
}

#[derive(Default)]
pub struct Config {
    pub shown_blocks: Vec<String>,
    pub multiplexing: Option<Multiplexing>,
}

/// AMD's names for its blocks, which `-b` takes in place of their ids.
const BLOCK_ALIASES: [(&str, &str); 17] = [
    ("top_stats", "0"),
    ("sys_info", "1"),
    ("sol", "2"),
    ("memchart", "3"),
    ("roof", "4"),
    ("cpc", "5"),
    ("spi", "6"),
    ("wavefront", "7"),
    ("cu_ins", "10"),
    ("cu_pipe", "11"),
    ("lds", "12"),
    ("ins_cache", "13"),
    ("sl1d", "14"),
    ("tatd", "15"),
    ("vl1d", "16"),
    ("l2", "17"),
    ("l2_per_channel", "18"),
];

/// The id that a block's alias stands for, such as `16` for `vl1d`. Any other text stays as it is.
pub fn block_id(name: &str) -> &str {
    BLOCK_ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, id)| id)
}

pub fn read(path: &Path, log: &Log) -> Result<Config, Error> {
    let mut bytes = Vec::new();
    let read = open_text(path, log)?.take(limits::CONFIG_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| Error::new(path, cause))? as u64 > limits::CONFIG_BYTES {
        return Err(Error::new(path, format!("it is larger than the limit of {} MiB", limits::CONFIG_BYTES >> 20)));
    }
    let text = String::from_utf8_lossy(&bytes);

    // Events, not a tree: aliases and nesting then cost nothing.
    let mut parser = Parser::new_from_str(&text);
    let (mut config, mut blocks) = (Config::default(), Vec::new());
    let (mut depth, mut option) = (0, None::<String>);
    loop {
        let event = parser.next_token().map_err(|error| Error::at(path, error.marker().line() as u64, error.info()))?.0;
        match (event, option.as_deref()) {
            (Event::StreamEnd, _) => break,
            (Event::MappingStart(..) | Event::SequenceStart(..), _) => {
                depth += 1;
                continue;
            }
            (Event::MappingEnd | Event::SequenceEnd, _) => depth -= 1,
            (Event::Scalar(key, ..), None) if depth == 1 => {
                option = Some(key);
                continue;
            }
            (Event::Scalar(block, ..), Some("filter_blocks")) if depth == 2 => blocks.push(block_id(&block).to_owned()),
            (Event::Scalar(policy, ..), Some("iteration_multiplexing")) => match policy.as_str() {
                "kernel" => config.multiplexing = Some(Multiplexing::ByKernel),
                "kernel_launch_params" => config.multiplexing = Some(Multiplexing::ByLaunchParameters),
                _ => {}
            },
            _ => {}
        }
        if depth <= 1 {
            option = None;
        }
    }

    // Older releases map each block to its kind. A block named by a word, such as `TCC`, feeds many tables.
    blocks.retain(|block| block != "metric_id");
    if blocks.iter().all(|block| block.split('.').all(|part| part.parse::<u16>().is_ok())) {
        config.shown_blocks = blocks;
    }
    Ok(config)
}
