//! Shows the `amdgpu` module as loaded, since some tools look for it before they open the GPU.

use std::fs;

pub(super) const LIST: &str = "/proc/modules";
pub(super) const OUR_LIST: &str = "modules";
pub(super) const FOLDER: &str = "module";

const NAME: &str = "amdgpu";

pub(super) fn files() -> [(String, String); 4] {
    // A kernel that was built without modules has no list.
    let hosts = fs::read_to_string(LIST).unwrap_or_default();
    let attribute = |name: &str, text: &str| (format!("{FOLDER}/{name}"), text.to_owned());
    [
        (OUR_LIST.into(), list(&hosts)),
        attribute("initstate", "live\n"),
        attribute("coresize", "0\n"),
        // The detour makes the empty folder of the modules that use ours, without which `lsmod` complains.
        attribute("holders/../refcnt", "0\n"),
    ]
}

/// Ours, then the host's other modules. Their use counts are left out, as by a kernel that cannot unload modules: they
/// change all the time, and each change would make a new entry in the cache.
fn list(hosts: &str) -> String {
    let name_and_size = |line| {
        let mut fields = str::split_whitespace(line);
        fields.next().filter(|&name| name != NAME).zip(fields.next())
    };
    let modules = [(NAME, "0")].into_iter().chain(hosts.lines().filter_map(name_and_size));
    modules.map(|(name, size)| format!("{name} {size} - - Live 0x0000000000000000\n")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_hosts_other_modules_stay_listed_whatever_their_use() {
        let hosts = |uses| format!("ext4 983040 {uses} - Live 0xffffffffc0a00000\namdgpu 9588736 7 - Live 0x0 (OE)\n");
        let expected = "amdgpu 0 - - Live 0x0000000000000000\next4 983040 - - Live 0x0000000000000000\n";
        assert_eq!([1, 2].map(|uses| super::list(&hosts(uses))), [expected; 2]);
    }
}
