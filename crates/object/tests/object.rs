//! Reads what clang writes, and survives what it never would.

use std::fs;
use std::process::Command;

use wavetank_isa::Isa;
use wavetank_object::{CodeObject, Contents, Error, Kernel, Symbolizer, demangle};
use wavetank_testkit::Clang;

const SCALE: &str = "\
__attribute__((device)) int table[4] = {11, 22, 33, 44};
__attribute__((device)) int *third = table + 2;
__attribute__((global)) void scale(float *data, int factor) {
  __attribute__((shared)) float tile[100];
  tile[__builtin_amdgcn_workitem_id_x()] = *third * factor;
  __builtin_amdgcn_s_barrier();
  data[0] = tile[factor];
}
extern \"C\" __attribute__((global)) void f() {}
";

/// The one name that clang's host-side stubs need declared.
const LAUNCH_STUB: &str = "struct dim3 { unsigned x, y, z; };
extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);\n";

/// Runs clang on HIP sources with no headers, and returns whatever kind of file the flags ask for.
fn clang_output(_: Clang, sources: &[&str], flags: &[&str], bundle_format: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("clang++-22");
    command.current_dir(&folder).env("COMPRESSED_BUNDLE_FORMAT_VERSION", bundle_format);
    command.args(["-x", "hip", "-nogpuinc", "-nogpulib", "-O2", "-o", "output"]).args(flags);
    for (index, source) in sources.iter().enumerate() {
        fs::write(folder.path().join(format!("{index}.hip")), format!("{LAUNCH_STUB}{source}")).unwrap();
        command.arg(format!("{index}.hip"));
    }
    assert!(command.status().unwrap().success());
    fs::read(folder.path().join("output")).unwrap()
}

fn bundle(clang: Clang, extra_flags: &[&str], format: &str) -> Vec<u8> {
    let flags = ["--offload-device-only", "--offload-arch=gfx90a:xnack+", "--offload-arch=gfx1100"];
    clang_output(clang, &[SCALE], &[&flags, extra_flags].concat(), format)
}

/// Each kernel as `target name`, sorted.
fn listing(file: &[u8]) -> Vec<String> {
    let mut lines = Vec::new();
    for code in Contents::of(file).unwrap().code_objects {
        lines.extend(
            code.kernels().unwrap().iter().map(|kernel| format!("{} {}", code.target(), kernel.demangled_name())),
        );
    }
    lines.sort();
    lines
}

const BUNDLED: [&str; 4] =
    ["gfx1100 f", "gfx1100 scale(float*, int)", "gfx90a:xnack+ f", "gfx90a:xnack+ scale(float*, int)"];

fn first_kernel(file: &[u8]) -> Kernel {
    CodeObject::parse(file).unwrap().kernels().unwrap().remove(0)
}

fn loaded(file: &[u8], base: u64) -> Vec<u8> {
    let code = CodeObject::parse(file).unwrap();
    let mut memory = vec![0; code.image_size().unwrap() as usize];
    for segment in code.image(base).unwrap().segments {
        memory[segment.offset as usize..][..segment.bytes.len()].copy_from_slice(&segment.bytes);
    }
    memory
}

#[test]
fn reads_kernels_of_each_version() {
    let Some(clang) = Clang::find() else { return };
    for version in 4..=6 {
        let file =
            clang.compile_bare_hip(SCALE, "gfx942:sramecc+:xnack-", &[&format!("-mcode-object-version={version}")]);
        assert_eq!(CodeObject::parse(&file).unwrap().version(), version);
        assert_eq!(listing(&file), ["gfx942:sramecc+:xnack- f", "gfx942:sramecc+:xnack- scale(float*, int)"]);
        let kernel = first_kernel(&file);
        assert_eq!((kernel.name.as_str(), kernel.descriptor.group_segment_size), ("_Z5scalePfi", 400));
        let arguments = kernel.metadata.unwrap().arguments;
        let layout: Vec<_> =
            arguments.iter().map(|found| (found.offset, found.size, found.value_kind.as_str())).collect();
        assert_eq!(layout[..2], [(0, 8, "global_buffer"), (8, 4, "by_value")]);
    }
}

#[test]
fn register_counts_round_up_to_the_allocation() {
    let Some(clang) = Clang::find() else { return };
    for (isa, offset, vgprs) in [(Isa::Gfx908, "", 44), (Isa::Gfx942, ".amdhsa_accum_offset 12", 48)] {
        let source = format!(
            ".text\n.globl k\n.p2align 8\n.type k,@function\nk: s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n\
             .amdhsa_next_free_vgpr 41\n.amdhsa_next_free_sgpr 33\n{offset}\n.end_amdhsa_kernel\n"
        );
        let file = clang.assemble(&source, isa.name());
        let kernel = first_kernel(&file);
        assert_eq!((kernel.descriptor.vgprs(isa), kernel.descriptor.sgprs(isa)), (vgprs, 48));
        assert!(offset.is_empty() || kernel.descriptor.accum_offset() == 12);
        assert_eq!(kernel.metadata, None);
        assert_eq!(loaded(&file, 0)[kernel.entry_address() as usize..][..4], 0xbf81_0000_u32.to_le_bytes());
    }
}

#[test]
fn reads_bundles_plain_and_compressed() {
    let Some(clang) = Clang::find() else { return };
    let plain = bundle(clang, &[], "3");
    assert_eq!(listing(&plain), BUNDLED);
    let [second, third] = ["2", "3"].map(|format| bundle(clang, &["--offload-compress"], format));
    assert_eq!((&second[..5], &third[..5]), (&b"CCOB\x02"[..], &b"CCOB\x03"[..]));
    // Today's clang writes neither format 1, which is format 2 without the total size, nor zlib.
    let first = [b"CCOB\x01\x00\x01\x00", &second[12..]].concat();
    let stream = miniz_oxide::deflate::compress_to_vec_zlib(&plain, 6);
    let size = (plain.len() as u32).to_le_bytes();
    let zlib = [&b"CCOB\x01\x00\x00\x00"[..], &size, &md5::compute(&plain)[..8], &stream].concat();
    for compressed in [&first, &second, &third, &zlib] {
        assert_eq!(listing(compressed), BUNDLED);
    }
    assert_eq!(listing(&[first, zlib, vec![0; 77], plain, third].concat()).len(), 4 * BUNDLED.len());
}

#[test]
fn reads_every_source_file_of_a_library() {
    let Some(clang) = Clang::find() else { return };
    let other = "template <class T> __attribute__((global)) void fill(T *out) { *out = 1; }
        template __attribute__((global)) void fill<double>(double *);";
    let flags = ["--offload-arch=gfx942", "-shared", "-fPIC", "-no-hip-rt", "-nostdlib"];
    for extra_flags in [&[][..], &["--offload-compress"]] {
        let library = clang_output(clang, &[SCALE, other], &[&flags, extra_flags].concat(), "3");
        assert_eq!(listing(&library), ["gfx942 f", "gfx942 fill<double>(double*)", "gfx942 scale(float*, int)"]);
    }
}

#[test]
fn relocates_pointers_for_the_base() {
    let Some(clang) = Clang::find() else { return };
    let base = 0x7f12_0000_0000;
    let memory = loaded(&clang.compile_bare_hip(SCALE, "gfx942", &[]), base);
    let words = memory.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
    let pointers: Vec<_> = words.filter(|word| word >> 32 == base >> 32).collect();
    assert_eq!(pointers.len(), 1);
    assert_eq!(memory[(pointers[0] - base) as usize], 33);
}

#[test]
fn names_addresses_in_a_file_and_in_memory() {
    let Some(clang) = Clang::find() else { return };
    for flags in [&[][..], &["-Xoffload-linker", "--hash-style=gnu"]] {
        let file = clang.compile_bare_hip(SCALE, "gfx942", flags);
        let (kernel, memory) = (first_kernel(&file), loaded(&file, 0));
        assert_eq!(Symbolizer::image_size(&memory[..4096]), Some(memory.len() as u64));
        for symbolizer in [Symbolizer::from_file(&file).unwrap(), Symbolizer::from_image(&memory).unwrap()] {
            assert_eq!(symbolizer.function_at(kernel.entry_address() + 8), Some(("scale(float*, int)".into(), 8)));
            assert_eq!(symbolizer.kernel_of_descriptor(kernel.descriptor_address).unwrap(), "scale(float*, int)");
            assert_eq!(symbolizer.function_at(kernel.descriptor_address), None);
            assert_eq!(symbolizer.function_at(memory.len() as u64 - 1), None);
            assert_eq!(symbolizer.line_at(kernel.entry_address()), None);
        }
    }
}

#[test]
fn inlined_headers_give_way_to_the_users_line() {
    let Some(clang) = Clang::find() else { return };
    let source = "#line 500 \"/opt/rocm/include/hip/helper.h\"
        static void store(global int *out) { *out = 7; }
        #line 10 \"/home/me/mine.cl\"
        static void helper(global int *out) { store(out); }
        kernel void k(global int *out) { helper(out); }";
    for flags in [&["-g"][..], &["-gdwarf-4"], &["-gline-tables-only"], &["-g", "-gz"]] {
        let file = clang.compile_opencl(source, "gfx942", flags);
        let (entry, symbolizer) = (first_kernel(&file).entry_address(), Symbolizer::from_file(&file).unwrap());
        let lines: Vec<_> = (entry..entry + 64).filter_map(|address| symbolizer.line_at(address)).collect();
        assert!(lines.iter().all(|line| line.file == "/home/me/mine.cl"), "{lines:?}");
        assert!(lines.iter().any(|line| line.to_string() == "mine.cl:10"), "{lines:?}");
    }
}

#[test]
fn demangles_only_cpp_names_and_only_so_far() {
    assert_eq!(demangle("_Z4halfPDF16_"), "half(_Float16*)");
    assert_eq!(demangle("_ZL1kPi.intern.1f2e"), "k(int*)");
    assert_eq!(demangle("i"), "i");
    assert_eq!(demangle("a\x1b[2J"), "a\u{fffd}[2J");
    let doubling: String = "0123456789ABCDEFGHIJKLMNOPQRSTU".chars().map(|id| format!("S_IS{id}_S{id}_E")).collect();
    let name = format!("_Z1f1pIiiE{doubling}");
    assert_eq!(demangle(&name), name);
}

#[test]
fn says_what_is_wrong_with_other_files() {
    let Some(clang) = Clang::find() else { return };
    let message = |file: &[u8]| Contents::of(file).unwrap_err().to_string();
    let this_test = fs::read(std::env::current_exe().unwrap()).unwrap();
    assert!(message(&this_test).contains("no .hip_fatbin"));
    assert!(message(SCALE.as_bytes()).contains("must be compiled"));
    assert!(message(&clang.compile_opencl("kernel void k() {}", "gfx942", &["-c"])).contains("not linked"));
    assert!(message(&bundle(clang, &["-c", "-emit-llvm", "--gpu-bundle-output"], "3")).contains("bitcode"));
    let mut bomb = bundle(clang, &["--offload-compress"], "3");
    bomb[20] = 1;
    assert!(message(&bomb).contains("would decompress to more"));
    bomb[20] = 0;
    bomb[24] ^= 1;
    assert!(message(&bomb).contains("checksum"));
}

#[test]
fn every_truncation_is_reported() {
    let Some(clang) = Clang::find() else { return };
    let files = [
        clang.compile_bare_hip(SCALE, "gfx942", &[]),
        bundle(clang, &[], "3"),
        bundle(clang, &["--offload-compress"], "3"),
    ];
    for file in files {
        for length in 24..file.len() {
            assert!(matches!(Contents::of(&file[..length]), Err(Error::Truncated(_))), "at {length} of {}", file.len());
        }
    }
}

/// Whether the file was accepted.
fn read_everything(file: &[u8]) -> bool {
    let _ = (Symbolizer::image_size(file), Symbolizer::from_image(file));
    let Ok(contents) = Contents::of(file) else { return false };
    for code in contents.code_objects {
        let (_, symbolizer) = (code.image(u64::MAX - 9), Symbolizer::from_file(code.bytes()));
        let (Ok(kernels), Ok(symbolizer)) = (code.kernels(), symbolizer) else { return false };
        for address in kernels.iter().map(Kernel::entry_address) {
            let _ = (symbolizer.function_at(address), symbolizer.line_at(address));
        }
    }
    true
}

#[test]
fn damage_never_panics() {
    let Some(clang) = Clang::find() else { return };
    let mut random = fastrand::Rng::with_seed(1);
    let files = [
        clang.compile_bare_hip(SCALE, "gfx942", &["-g"]),
        bundle(clang, &[], "3"),
        bundle(clang, &["--offload-compress"], "3"),
    ];
    let mut outcomes = [0, 0];
    for file in files.iter().cycle().take(3000) {
        let mut file = file.clone();
        for _ in 0..random.usize(1..8) {
            let (start, fill) = (random.usize(..file.len() - 8), [0, 0xff, random.u8(..)][random.usize(..3)]);
            file[start..][..random.usize(1..=8)].fill(fill);
        }
        outcomes[usize::from(read_everything(&file))] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 300), "refused and accepted: {outcomes:?}");
}
