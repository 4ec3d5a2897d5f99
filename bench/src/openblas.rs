//! SGEMM on one thread, from the OpenBLAS that NumPy's wheel carries.
#![allow(unsafe_code)]

use std::ffi::c_int;

use anyhow::{Context, Result, anyhow, bail};
use libloading::Library;
use wavetank_testkit::Python;

use crate::timing::{Prepared, Timed};
use crate::workloads::Launch;

const LIBRARIES: &str = "lib/python3.11/site-packages/numpy.libs";
const ROW_MAJOR: c_int = 101;
const AS_IT_IS: c_int = 111;
const TRANSPOSED: c_int = 112;

/// `cblas_sgemm`, built with 64-bit sizes.
type Sgemm =
    unsafe extern "C" fn(c_int, c_int, c_int, i64, i64, i64, f32, *const f32, i64, *const f32, i64, f32, *mut f32, i64);

#[derive(Clone, Copy)]
pub struct OpenBlas(Sgemm);

/// Dense and row-major.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    elements: &'a [f32],
    width: usize,
    form: c_int,
}

impl<'a> Matrix<'a> {
    pub fn of(elements: &'a [f32], width: usize) -> Self {
        Self { elements, width, form: AS_IT_IS }
    }

    pub fn transposed(self) -> Self {
        Self { form: TRANSPOSED, ..self }
    }

    /// Rows and columns, as it is multiplied.
    fn shape(self) -> (usize, usize) {
        let height = self.elements.len() / self.width;
        if self.form == TRANSPOSED { (self.width, height) } else { (height, self.width) }
    }
}

impl OpenBlas {
    pub fn open() -> Result<Self> {
        let python = Python::installed().map_err(|reason| anyhow!(reason))?;
        let folder = python.interpreter().with_file_name("..").join(LIBRARIES);
        let mut files = folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?.flatten();
        let file = files.find(|file| file.file_name().to_string_lossy().starts_with("libscipy_openblas64_"));
        let file = file.with_context(|| format!("OpenBLAS is not in {}", folder.display()))?;
        // SAFETY: its initialisers ask nothing of us, it is never unloaded, and the types are those of its header.
        unsafe {
            let library = Box::leak(Box::new(Library::new(file.path())?));
            library.get::<unsafe extern "C" fn(c_int)>(b"scipy_openblas_set_num_threads64_")?(1);
            Ok(Self(*library.get(b"scipy_cblas_sgemm64_")?))
        }
    }

    /// Puts the product at the start of `out`.
    pub fn multiply(&self, a: Matrix, b: Matrix, out: &mut [f32]) {
        let ((height, depth), (rows_of_b, width)) = (a.shape(), b.shape());
        assert!(depth == rows_of_b && height * width <= out.len(), "the shapes do not fit");
        let [m, n, k, a_width, b_width] = [height, width, depth, a.width, b.width].map(|size| size as i64);
        let (left, right) = (a.elements.as_ptr(), b.elements.as_ptr());
        // SAFETY: each slice holds a matrix of the shape given with it, as just checked.
        unsafe {
            (self.0)(ROW_MAJOR, a.form, b.form, m, n, k, 1.0, left, a_width, right, b_width, 0.0, out.as_mut_ptr(), n)
        }
    }

    /// For the launch of an SGEMM kernel.
    pub fn prepare(self, launch: &Launch) -> Result<SquareProduct> {
        let matrices = Vec::from_iter(launch.buffers().map(|(bytes, _)| bytemuck::pod_collect_to_vec(bytes)));
        let Ok(matrices) = matrices.try_into() else { bail!("an SGEMM has three buffers") };
        Ok(SquareProduct { openblas: self, matrices })
    }
}

pub struct SquareProduct {
    openblas: OpenBlas,
    matrices: [Vec<f32>; 3],
}

impl Timed for SquareProduct {
    fn run(&mut self) -> Result<()> {
        let [a, b, c] = &mut self.matrices;
        let side = c.len().isqrt();
        self.openblas.multiply(Matrix::of(a, side), Matrix::of(b, side), c);
        Ok(())
    }
}

impl Prepared for SquareProduct {
    fn buffers(&self) -> Result<Vec<Vec<u8>>> {
        Ok(self.matrices.iter().map(|matrix| bytemuck::cast_slice(matrix).to_vec()).collect())
    }
}
