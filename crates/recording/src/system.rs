//! The GPU that a recording was made on.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    Gfx908,
    Gfx90a,
    /// Also the early MI300s, gfx940 and gfx941, which have the same counters.
    Gfx942,
    Gfx950,
}

impl Architecture {
    pub const ALL: [Self; 4] = [Self::Gfx908, Self::Gfx90a, Self::Gfx942, Self::Gfx950];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx908 => "gfx908",
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
            Self::Gfx950 => "gfx950",
        }
    }

    /// The product series, such as `MI300`.
    pub fn series(self) -> &'static str {
        match self {
            Self::Gfx908 => "MI100",
            Self::Gfx90a => "MI200",
            Self::Gfx942 => "MI300",
            Self::Gfx950 => "MI350",
        }
    }
}

impl std::fmt::Display for Architecture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl std::str::FromStr for Architecture {
    type Err = String;

    /// Takes a target name, with or without features (`gfx90a:xnack-`).
    fn from_str(text: &str) -> Result<Self, String> {
        let target = text.split(':').next().unwrap_or(text).trim().to_ascii_lowercase();
        match target.as_str() {
            "gfx940" | "gfx941" => Ok(Self::Gfx942),
            name => Self::ALL.into_iter().find(|a| a.name() == name).ok_or_else(|| {
                format!(
                    "the architecture `{text}` is not supported; those that are: gfx908 (MI100), \
                     gfx90a (MI200), gfx940 to gfx942 (MI300), gfx950 (MI350)"
                )
            }),
        }
    }
}

/// The content of `sysinfo.csv`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct System {
    pub architecture: Architecture,
    /// Such as `MI300X_A1`.
    pub model: String,
    /// Every column, under the name that format version 3 gives it (`cu_per_gpu`, `max_sclk`,
    /// `num_hbm_channels`), then those that older files lack and that follow from the others.
    pub fields: Vec<(String, String)>,
}

impl System {
    /// A field, unless it is absent or empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        let (_, value) = self.fields.iter().find(|(n, _)| n == name)?;
        Some(value.as_str()).filter(|value| !value.is_empty())
    }

    /// A field, if it is a number. A clock that the profiler could not read may be 0.
    pub fn number(&self, name: &str) -> Option<f64> {
        self.text(name)?.parse().ok().filter(|number: &f64| number.is_finite())
    }
}
