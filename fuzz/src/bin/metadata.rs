//! The MessagePack document that describes a code object's kernels.

#![no_main]

use wavetank_object::KernelMetadata;

libfuzzer_sys::fuzz_target!(|document: &[u8]| {
    if let Err(error) = KernelMetadata::parse_all(document) {
        assert!(!error.to_string().contains(char::is_control));
    }
});
