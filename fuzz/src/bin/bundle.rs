//! Offload bundles, plain and compressed, and the host executables that carry them.

#![no_main]

use wavetank_object::Contents;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    match Contents::of(file) {
        Ok(contents) => assert!(!contents.code_objects.is_empty()),
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
    }
});
