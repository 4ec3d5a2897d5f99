//! The reader of assembly, the assembler, and the report of `wavetank mca` on whatever they take.

#![no_main]

use std::io::sink;

use wavetank_isa::{Isa, decode};
use wavetank_mca::{BadLines, Program, Report, Target, TimelineLimits, Views, declared_target};

/// Enough for any few lines, and few enough to keep a run quick.
const MAX_REPORTED: usize = 200;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let (isa, source) = (Isa::ALL[file.len() % Isa::ALL.len()], String::from_utf8_lossy(file));
    let _ = declared_target(&source);
    let program =
        match Program::read(isa, &source, if file.ends_with(b"!") { BadLines::Skip } else { BadLines::Refuse }) {
            Ok(program) if program.instructions.len() <= MAX_REPORTED => program,
            Ok(_) => return,
            Err(error) => return assert_eq!(error.to_string().matches(char::is_control).count(), 2),
        };
    for assembled in &program.instructions {
        assert_eq!(decode(isa, &assembled.bytes), Ok(assembled.instruction));
    }
    let timeline = Some(TimelineLimits { iterations: 2, cycles: Some(100) });
    let views = Views {
        iterations: 3,
        summary: true,
        instruction_info: true,
        encodings: true,
        resource_pressure: true,
        timeline,
    };
    let report = Report::new(&program, views).unwrap();
    report.write_text(&mut sink()).unwrap();
    report.write_json(&mut sink(), Target { triple: "amdgcn", processor: isa.name() }).unwrap();
});
