//! The facts are those of LLVM 22's "User Guide for AMDGPU Backend", with the Instinct products that it lacks.

use super::Feature::{self, *};
use super::Processor;
use super::ProcessorKind::{self, *};
use crate::Isa;

type Names = &'static [&'static str];

const NONE: &[Feature] = &[];
const XNACK: &[Feature] = &[Xnack];
const ECC: &[Feature] = &[Sramecc, Xnack];
const CDNA: &[Feature] = &[KernargPreload, Sramecc, Tgsplit, Xnack];
const RDNA1: &[Feature] = &[Cumode, Wavefrontsize64, Xnack];
const RDNA: &[Feature] = &[Cumode, Wavefrontsize64];

#[rustfmt::skip]
pub(super) static PROCESSORS: &[Processor] = &[
    r600("r600", 0x001, "R600"),
    r600("r630", 0x002, "R600"),
    r600("rs880", 0x003, "R600"),
    r600("rv670", 0x004, "R600"),
    r600("rv710", 0x005, "R700"),
    r600("rv730", 0x006, "R700"),
    r600("rv770", 0x007, "R700"),
    r600("cedar", 0x008, "Evergreen"),
    r600("cypress", 0x009, "Evergreen"),
    r600("juniper", 0x00a, "Evergreen"),
    r600("redwood", 0x00b, "Evergreen"),
    r600("sumo", 0x00c, "Evergreen"),
    r600("barts", 0x00d, "Northern Islands"),
    r600("caicos", 0x00e, "Northern Islands"),
    r600("cayman", 0x00f, "Northern Islands"),
    r600("turks", 0x010, "Northern Islands"),
    amdgcn("gfx600", 0x020, 60000, "Southern Islands", Dgpu, NONE).also(&["tahiti"]),
    amdgcn("gfx601", 0x021, 60001, "Southern Islands", Dgpu, NONE).also(&["pitcairn", "verde"]),
    amdgcn("gfx602", 0x03a, 60002, "Southern Islands", Dgpu, NONE).also(&["hainan", "oland"]),
    amdgcn("gfx700", 0x022, 70000, "Sea Islands", Apu, NONE).also(&["kaveri"])
        .sold_as(&[
            "A6-7000", "A6 Pro-7050B", "A8-7100", "A8 Pro-7150B", "A10-7300", "A10 Pro-7350B", "FX-7500", "A8-7200P",
            "A10-7400P", "FX-7600P",
        ]),
    amdgcn("gfx701", 0x023, 70001, "Sea Islands", Dgpu, NONE).also(&["hawaii"])
        .sold_as(&["FirePro W8100", "FirePro W9100", "FirePro S9150", "FirePro S9170"]),
    amdgcn("gfx702", 0x024, 70002, "Sea Islands", Dgpu, NONE)
        .sold_as(&["Radeon R9 290", "Radeon R9 290x", "Radeon R390", "Radeon R390x"]),
    amdgcn("gfx703", 0x025, 70003, "Sea Islands", Apu, NONE).also(&["kabini", "mullins"])
        .sold_as(&[
            "E1-2100", "E1-2200", "E1-2500", "E2-3000", "E2-3800", "A4-5000", "A4-5100", "A6-5200", "A4 Pro-3340B",
        ]),
    amdgcn("gfx704", 0x026, 70004, "Sea Islands", Dgpu, NONE).also(&["bonaire"])
        .sold_as(&["Radeon HD 7790", "Radeon HD 8770", "R7 260", "R7 260X"]),
    amdgcn("gfx705", 0x03b, 70005, "Sea Islands", Apu, NONE),
    amdgcn("gfx801", 0x028, 80001, "Volcanic Islands", Apu, XNACK).also(&["carrizo"])
        .sold_as(&[
            "A6-8500P", "Pro A6-8500B", "A8-8600P", "Pro A8-8600B", "FX-8800P", "Pro A12-8800B", "A10-8700P",
            "Pro A10-8700B", "A10-8780P", "A10-9600P", "A10-9630P", "A12-9700P", "A12-9730P", "FX-9800P", "FX-9830P",
            "E2-9010", "A6-9210", "A9-9410",
        ]),
    amdgcn("gfx802", 0x029, 80002, "Volcanic Islands", Dgpu, NONE).also(&["iceland", "tonga"])
        .sold_as(&["Radeon R9 285", "Radeon R9 380", "Radeon R9 385"]),
    amdgcn("gfx803", 0x02a, 80003, "Volcanic Islands", Dgpu, NONE).also(&["fiji", "polaris10", "polaris11"])
        .sold_as(&[
            "Radeon R9 Nano", "Radeon R9 Fury", "Radeon R9 FuryX", "Radeon Pro Duo", "FirePro S9300x2",
            "Radeon Instinct MI8", "Radeon RX 470", "Radeon RX 480", "Radeon Instinct MI6", "Radeon RX 460",
        ]),
    amdgcn("gfx805", 0x03c, 80005, "Volcanic Islands", Dgpu, NONE).also(&["tongapro"])
        .sold_as(&["FirePro S7150", "FirePro S7100", "FirePro W7100", "Mobile FirePro M7170"]),
    amdgcn("gfx810", 0x02b, 80100, "Volcanic Islands", Apu, XNACK).also(&["stoney"]),
    amdgcn("gfx900", 0x02c, 90000, "Vega", Dgpu, XNACK).executes(Isa::Gfx900)
        .sold_as(&[
            "Radeon Vega Frontier Edition", "Radeon RX Vega 56", "Radeon RX Vega 64", "Radeon RX Vega 64 Liquid",
            "Radeon Instinct MI25",
        ]),
    amdgcn("gfx902", 0x02d, 90002, "Vega", Apu, XNACK).executes(Isa::Gfx900)
        .sold_as(&["Ryzen 3 2200G", "Ryzen 5 2400G"]),
    amdgcn("gfx904", 0x02e, 90004, "Vega", Dgpu, XNACK).executes(Isa::Gfx904),
    amdgcn("gfx906", 0x02f, 90006, "Vega", Dgpu, ECC).executes(Isa::Gfx906)
        .sold_as(&["Radeon Instinct MI50", "Radeon Instinct MI60", "Radeon VII", "Radeon Pro VII"]),
    amdgcn("gfx908", 0x030, 90008, "CDNA 1", Dgpu, ECC).executes(Isa::Gfx908)
        .sold_as(&["AMD Instinct MI100"]),
    amdgcn("gfx909", 0x031, 90009, "Vega", Apu, XNACK).executes(Isa::Gfx900),
    amdgcn("gfx90a", 0x03f, 90010, "CDNA 2", Dgpu, CDNA).executes(Isa::Gfx90a)
        .sold_as(&["AMD Instinct MI210", "AMD Instinct MI250", "AMD Instinct MI250X"]),
    amdgcn("gfx90c", 0x032, 90012, "Vega", Apu, XNACK).executes(Isa::Gfx900)
        .sold_as(&[
            "Ryzen 7 4700G", "Ryzen 7 4700GE", "Ryzen 5 4600G", "Ryzen 5 4600GE", "Ryzen 3 4300G", "Ryzen 3 4300GE",
            "Ryzen Pro 4000G", "Ryzen 7 Pro 4700G", "Ryzen 7 Pro 4750GE", "Ryzen 5 Pro 4650G", "Ryzen 5 Pro 4650GE",
            "Ryzen 3 Pro 4350G", "Ryzen 3 Pro 4350GE",
        ]),
    amdgcn("gfx942", 0x04c, 90402, "CDNA 3", Dgpu, CDNA).executes(Isa::Gfx942)
        .sold_as(&["AMD Instinct MI300X", "AMD Instinct MI300A", "AMD Instinct MI325X"]),
    amdgcn("gfx950", 0x04f, 90500, "CDNA 4", Dgpu, CDNA).executes(Isa::Gfx950)
        .sold_as(&["AMD Instinct MI350X", "AMD Instinct MI355X"]),
    amdgcn("gfx1010", 0x033, 100100, "RDNA 1", Dgpu, RDNA1)
        .sold_as(&["Radeon Pro 5600 XT", "Radeon RX 5600M", "Radeon RX 5700", "Radeon RX 5700 XT"]),
    amdgcn("gfx1011", 0x034, 100101, "RDNA 1", Dgpu, RDNA1)
        .sold_as(&["Radeon Pro V520", "Radeon Pro 5600M"]),
    amdgcn("gfx1012", 0x035, 100102, "RDNA 1", Dgpu, RDNA1)
        .sold_as(&["Radeon RX 5500", "Radeon RX 5500 XT"]),
    amdgcn("gfx1013", 0x042, 100103, "RDNA 1", Apu, RDNA1),
    amdgcn("gfx1030", 0x036, 100300, "RDNA 2", Dgpu, RDNA)
        .sold_as(&["Radeon RX 6800", "Radeon RX 6800 XT", "Radeon RX 6900 XT", "Radeon PRO W6800", "Radeon PRO V620"]),
    amdgcn("gfx1031", 0x037, 100301, "RDNA 2", Dgpu, RDNA)
        .sold_as(&["Radeon RX 6700 XT"]),
    amdgcn("gfx1032", 0x038, 100302, "RDNA 2", Dgpu, RDNA),
    amdgcn("gfx1033", 0x039, 100303, "RDNA 2", Apu, RDNA),
    amdgcn("gfx1034", 0x03e, 100304, "RDNA 2", Dgpu, RDNA),
    amdgcn("gfx1035", 0x03d, 100305, "RDNA 2", Apu, RDNA),
    amdgcn("gfx1036", 0x045, 100306, "RDNA 2", Apu, RDNA),
    amdgcn("gfx1100", 0x041, 110000, "RDNA 3", Dgpu, RDNA)
        .sold_as(&[
            "Radeon PRO W7900 Dual Slot", "Radeon PRO W7900", "Radeon PRO W7800", "Radeon RX 7900 XTX",
            "Radeon RX 7900 XT", "Radeon RX 7900 GRE",
        ]),
    amdgcn("gfx1101", 0x046, 110001, "RDNA 3", Dgpu, RDNA)
        .sold_as(&["Radeon RX 7800 XT", "Radeon RX 7700 XT", "Radeon RX 7700"]),
    amdgcn("gfx1102", 0x047, 110002, "RDNA 3", Dgpu, RDNA)
        .sold_as(&["Radeon RX 7600 XT", "Radeon RX 7600"]),
    amdgcn("gfx1103", 0x044, 110003, "RDNA 3", Apu, RDNA),
    amdgcn("gfx1150", 0x043, 110500, "RDNA 3.5", Apu, RDNA)
        .sold_as(&["Radeon 890M"]),
    amdgcn("gfx1151", 0x04a, 110501, "RDNA 3.5", Apu, RDNA)
        .sold_as(&["Radeon 8060S"]),
    amdgcn("gfx1152", 0x055, 110502, "RDNA 3.5", Apu, RDNA)
        .sold_as(&["Radeon 860M"]),
    amdgcn("gfx1153", 0x058, 110503, "RDNA 3.5", Apu, RDNA),
    amdgcn("gfx1200", 0x048, 120000, "RDNA 4", Dgpu, RDNA)
        .sold_as(&["Radeon RX 9060", "Radeon RX 9060 XT"]),
    amdgcn("gfx1201", 0x04e, 120001, "RDNA 4", Dgpu, RDNA)
        .sold_as(&["Radeon RX 9070", "Radeon RX 9070 XT", "Radeon RX 9070 GRE"]),
    amdgcn("gfx1250", 0x049, 120500, "RDNA 4", Apu, NONE),
    amdgcn("gfx1251", 0x05a, 120501, "RDNA 4", Apu, NONE),
    amdgcn("gfx9-generic", 0x051, 0, "Vega", Generic, XNACK).executes(Isa::Gfx9Generic)
        .covers(&["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    amdgcn("gfx9-4-generic", 0x05f, 0, "CDNA 3", Generic, CDNA).executes(Isa::Gfx9_4Generic)
        .covers(&["gfx942", "gfx950"]),
    amdgcn("gfx10-1-generic", 0x052, 0, "RDNA 1", Generic, RDNA1)
        .covers(&["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    amdgcn("gfx10-3-generic", 0x053, 0, "RDNA 2", Generic, RDNA)
        .covers(&["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    amdgcn("gfx11-generic", 0x054, 0, "RDNA 3", Generic, RDNA)
        .covers(&["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"]),
    amdgcn("gfx12-generic", 0x059, 0, "RDNA 4", Generic, RDNA)
        .covers(&["gfx1200", "gfx1201"]),
];

const fn amdgcn(
    name: &'static str,
    mach: u32,
    gfx_target_version: u32,
    family: &'static str,
    kind: ProcessorKind,
    features: &'static [Feature],
) -> Processor {
    Processor {
        name,
        alternative_names: &[],
        mach,
        isa: None,
        gfx_target_version,
        architecture: "amdgcn",
        family,
        kind,
        features,
        products: &[],
        members: &[],
    }
}

const fn r600(name: &'static str, mach: u32, family: &'static str) -> Processor {
    Processor { architecture: "r600", ..amdgcn(name, mach, 0, family, Dgpu, NONE) }
}

impl Processor {
    const fn executes(self, isa: Isa) -> Self {
        Processor { isa: Some(isa), ..self }
    }

    const fn also(self, alternative_names: Names) -> Self {
        Processor { alternative_names, ..self }
    }

    const fn sold_as(self, products: Names) -> Self {
        Processor { products, ..self }
    }

    const fn covers(self, members: Names) -> Self {
        Processor { members, ..self }
    }
}
