//! The OpenCL kernels. To add one, write `kernels/NAME.cl` with a kernel `NAME`, a function in [`data`], and a row in
//! [`ALL`].

mod agreement;
mod data;

use fastrand::Rng;

pub use self::agreement::Agreement;
pub use self::data::sgemm_of;

pub struct Workload {
    pub name: &'static str,
    pub source: &'static str,
    data: fn(&mut Rng, Scale) -> Launch,
}

macro_rules! workload {
    ($name:ident) => {
        Workload {
            name: stringify!($name),
            source: include_str!(concat!("../../kernels/", stringify!($name), ".cl")),
            data: data::$name,
        }
    };
}

pub const ALL: &[Workload] = &[
    workload!(saxpy),
    SGEMM,
    workload!(nbody),
    workload!(mandelbrot),
    workload!(histogram),
    workload!(reduction),
    workload!(sgemm_tiled),
    workload!(stencil),
    workload!(spmv),
    workload!(bitonic_sort),
    workload!(black_scholes),
    workload!(hash64),
];

/// The slow engines keep to these by default.
pub const FIRST_SIX: &[Workload] = ALL.split_at(6).0;

pub const SGEMM: Workload = workload!(sgemm);

/// The trivial kernel, for measuring start-up and memory.
pub const COUNT_GROUPS: Workload = workload!(count_groups);

pub const EMPTY: Workload = workload!(empty);

/// Those with these names, or the `usual` ones if there are none.
pub fn chosen(names: &[String], usual: &'static [Workload]) -> Vec<&'static Workload> {
    if names.is_empty() {
        return usual.iter().collect();
    }
    ALL.iter().filter(|workload| names.iter().any(|name| name == workload.name)).collect()
}

impl Workload {
    /// Its buffers are two square matrices and their product.
    pub fn is_sgemm(&self) -> bool {
        self.name.starts_with("sgemm")
    }

    /// The same for every call.
    pub fn launch(&self, scale: Scale) -> Launch {
        (self.data)(&mut Rng::with_seed(1), scale)
    }
}

/// What to multiply a workload's work by. The kernel and its workgroups stay the same.
#[derive(Clone, Copy)]
pub struct Scale(pub f64);

impl Scale {
    pub const USUAL: Self = Self(1.0);

    pub fn divided_by(divisor: u32) -> Self {
        Self(f64::from(divisor).recip())
    }

    /// For work that grows as the size to this `power`: the nearest multiple of `step` that multiplies it so.
    fn size(self, usual: u32, power: u32, step: u32) -> u32 {
        let steps = f64::from(usual / step) * self.0.powf(f64::from(power).recip());
        (steps.round() as u32).max(1) * step
    }
}

pub struct Launch {
    /// In workgroups.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub arguments: Vec<Argument>,
}

pub enum Argument {
    U32(u32),
    F32(f32),
    /// Its first contents, and how the two sides' last contents must agree.
    Buffer(Vec<u8>, Agreement),
}

impl Launch {
    pub fn buffers(&self) -> impl Iterator<Item = (&[u8], Agreement)> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Buffer(bytes, agreement) => Some((bytes.as_slice(), *agreement)),
            Argument::U32(_) | Argument::F32(_) => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_multiplies_the_work_not_the_size() {
        let sides = |scale: Scale| [scale.size(1 << 20, 1, 256), scale.size(2048, 2, 256), scale.size(256, 3, 16)];
        assert_eq!(sides(Scale::USUAL), [1 << 20, 2048, 256]);
        assert_eq!(sides(Scale::divided_by(4)), [1 << 18, 1024, 160]);
    }
}
