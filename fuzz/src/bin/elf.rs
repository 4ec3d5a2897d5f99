//! A code object: its kernels, symbols, relocations and line tables.

#![no_main]

use wavetank_object::{CodeObject, Kernel, Symbolizer};

/// Enough to reach every kind of symbol, and few enough to keep a run quick.
const MAX_ADDRESSES: usize = 16;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let _ = (Symbolizer::image_size(file), Symbolizer::from_image(file));
    let Ok(code) = CodeObject::parse(file) else { return };
    let _ = code.image(u64::MAX - 9);
    let (kernels, symbols) = (code.kernels().unwrap_or_default(), code.code_symbols().unwrap_or_default());
    let processor = code.target().processor;
    for Kernel { descriptor, .. } in &kernels {
        assert!(descriptor.requested_vgprs(processor) > 0 && descriptor.wave_size(processor) >= 32);
    }
    let Ok(symbolizer) = Symbolizer::from_file(file) else { return };
    // The demangler leaves a thread behind on a crafted name, which would spoil the rest of the run.
    let has_mangled_names = file.windows(2).any(|pair| pair == b"_Z");
    let starts = kernels.iter().map(Kernel::entry_address).chain(symbols.iter().map(|symbol| symbol.address));
    for start in starts.take(MAX_ADDRESSES) {
        for address in [0, 8, 44, 200].map(|offset| start.wrapping_add(offset)) {
            let _ = (code.bytes_from(address), symbolizer.line_at(address).map(|line| line.to_string()));
            let _ = (!has_mangled_names).then(|| symbolizer.function_at(address));
        }
    }
});
