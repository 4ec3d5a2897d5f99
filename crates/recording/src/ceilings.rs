//! `roofline.csv`: the rates that the profiler's microbenchmarks reached.

use std::path::Path;

use crate::table::{Log, Table};
use crate::{Error, MeasuredCeilings, limits, names};

pub fn read(path: &Path, log: &Log) -> Result<Vec<MeasuredCeilings>, Error> {
    let mut devices = Vec::new();
    if let Some(mut table) = Table::open(path, &["HBMBw", "device"], log)? {
        let device = table.column(&["device"]);
        let means: Vec<(usize, String)> =
            table.headers.iter().enumerate().filter_map(|(column, header)| Some((column, ceiling(header)?))).collect();
        while table.next_row()? {
            if devices.len() == limits::DEVICES {
                return Err(table.error(format!("there are more than {} devices, which is the limit", limits::DEVICES)));
            }
            let mut values = Vec::new();
            for (column, name) in &means {
                // A rate that the chip lacks is written as 0 or -1.
                values.extend(Some(table.number(*column)?).filter(|&rate| rate > 0.0).map(|rate| (name.clone(), rate)));
            }
            let device = device.map_or(Ok(None), |column| table.whole_number(column))?;
            devices.push(MeasuredCeilings { device: device.unwrap_or(devices.len() as u64), values });
        }
    }
    devices.retain(|device| !device.values.is_empty());
    if devices.is_empty() {
        log.warn(Error::new(path, "it holds no measured ceilings"));
    }
    Ok(devices)
}

/// The name of a mean, spelled as the profiler does. The bounds end in `Low` and `High`.
fn ceiling(header: &str) -> Option<String> {
    let folded = names::fold(header);
    ["Bw", "Flops", "Ops"].iter().find_map(|kind| {
        let resource = folded.strip_suffix(&kind.to_ascii_lowercase())?;
        Some(resource.to_ascii_uppercase() + kind)
    })
}
