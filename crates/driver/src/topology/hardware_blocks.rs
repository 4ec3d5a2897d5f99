//! The versions of a GPU's hardware blocks. A program that builds its own packets picks register layouts by them.

/// The numbers by which a GPU's discovery table names the blocks.
const GRAPHICS_AND_COMPUTE: u32 = 11;
const COPY_ENGINE: u32 = 42;
const BUS_INTERFACE: u32 = 108;

/// The major, minor and revision numbers of those three, by which Linux's driver knows each Instinct chip.
const VERSIONS: &[(&str, [[u32; 3]; 3])] = &[
    ("gfx900", [[9, 0, 1], [4, 0, 0], [6, 1, 0]]),
    ("gfx906", [[9, 4, 0], [4, 2, 0], [7, 4, 0]]),
    ("gfx908", [[9, 4, 1], [4, 2, 2], [7, 4, 1]]),
    ("gfx90a", [[9, 4, 2], [4, 4, 0], [7, 4, 4]]),
    ("gfx942", [[9, 4, 3], [4, 4, 2], [7, 9, 0]]),
    ("gfx950", [[9, 5, 0], [4, 4, 4], [7, 9, 1]]),
];

/// The files of a device's `ip_discovery` folder. Other processors have none, as older chips have none on Linux.
pub(super) fn files(processor: &str) -> impl Iterator<Item = (String, String)> {
    let versions = VERSIONS.iter().filter(move |&&(name, _)| name == processor).flat_map(|&(_, versions)| versions);
    let blocks = [GRAPHICS_AND_COMPUTE, COPY_ENGINE, BUS_INTERFACE].into_iter().zip(versions);
    blocks.flat_map(|(block, [major, minor, revision])| {
        [("hw_id", block), ("num_instance", 0), ("major", major), ("minor", minor), ("revision", revision)]
            .map(|(name, value)| (format!("die/0/{block}/0/{name}"), format!("{value}\n")))
    })
}
