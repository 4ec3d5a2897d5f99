//! The header of NumPy's `.npy` format. The elements follow it as they lie in memory.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};

use super::element::Element;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses more than 10,000 bytes.
const MAX_TEXT_LENGTH: u32 = 1 << 20;
const ALIGNMENT: usize = 64;

#[derive(Debug)]
pub struct Header {
    /// Kept whole, so that a result has its input's type and shape, whatever they are.
    pub bytes: Vec<u8>,
    /// `None` for records, complex numbers and the like.
    pub element: Option<Element>,
    /// The bytes of data that must follow, if the size of an element is known.
    pub data_size: Option<u64>,
}

impl Header {
    pub fn new(element: Element, shape: &[u64]) -> Self {
        let sizes: Vec<_> = shape.iter().map(u64::to_string).collect();
        let tuple = format!("({}{})", sizes.join(", "), if shape.len() == 1 { "," } else { "" });
        let text = format!("{{'descr': '{}', 'fortran_order': False, 'shape': {tuple}, }}", element.numpy_type());
        let start = MAGIC.len() + 4;
        let length = (start + text.len() + 1).next_multiple_of(ALIGNMENT) - start;
        let padded = format!("{text:width$}\n", width = length - 1);
        let bytes = [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), padded.as_bytes()].concat();
        Self { bytes, element: Some(element), data_size: data_size(element.size() as u64, shape) }
    }

    pub fn read(file: &mut impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        let mut extend = |bytes: &mut Vec<u8>, length: u64| -> Result<bool> {
            Ok(file.take(length).read_to_end(bytes)? as u64 == length)
        };
        let has_start = extend(&mut bytes, 8)?;
        ensure!(!bytes.starts_with(b"PK"), "it is an .npz archive; save one array with `numpy.save`");
        ensure!(has_start && bytes.starts_with(MAGIC), "it is not an .npy file; for plain bytes use `raw:FILE`");
        let field_size = match bytes[6] {
            1 => 2,
            2 | 3 => 4,
            version => bail!(".npy version {version} is not one of 1 to 3"),
        };
        ensure!(extend(&mut bytes, field_size)?, "truncated: it ends inside its header");
        let length = bytes[8..].iter().rev().fold(0, |length, &byte| length << 8 | u32::from(byte));
        ensure!(length <= MAX_TEXT_LENGTH, "its header is larger than 1 MiB");
        let start = bytes.len();
        ensure!(extend(&mut bytes, length.into())?, "truncated: it ends inside its header");
        let (element, data_size) = describe(&String::from_utf8_lossy(&bytes[start..]))?;
        Ok(Self { bytes, element, data_size })
    }
}

/// `None` if it overflows.
fn data_size(element_size: u64, shape: &[u64]) -> Option<u64> {
    shape.iter().try_fold(element_size, |size, &length| size.checked_mul(length))
}

/// Reads the header's Python dictionary.
fn describe(text: &str) -> Result<(Option<Element>, Option<u64>)> {
    let text = text.replace(' ', "").replace('"', "'");
    let after = |key: &str| {
        text.rsplit_once(&format!("'{key}':")).map(|(_, rest)| rest).with_context(|| format!("its header has no {key}"))
    };
    let tuple = after("shape")?.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let shape = tuple.and_then(|(sizes, _)| sizes.split_terminator(',').map(|size| size.parse().ok()).collect());
    let shape: Vec<u64> = shape.context("the shape in its header is malformed")?;
    let is_transposed =
        after("fortran_order")?.starts_with("True") && shape.iter().filter(|&&size| size > 1).count() > 1;
    ensure!(
        !is_transposed,
        "it is in Fortran order; save `numpy.ascontiguousarray(a)`, or `a.T` if the kernel expects columns"
    );
    let descr = after("descr")?;
    ensure!(!descr.contains("'>"), "it is big-endian; save `a.astype(a.dtype.newbyteorder('<'))`");
    ensure!(!descr.contains("'|O"), "it holds Python objects, not numbers");
    // A list describes a record; anything else is a code such as '<f4', which ends with a size in bytes.
    let Some((code, _)) = descr.strip_prefix('\'').and_then(|rest| rest.split_once('\'')) else {
        ensure!(descr.starts_with('['), "the type in its header is malformed");
        return Ok((None, None));
    };
    let size = code.get(1..).and_then(|code| code.strip_prefix(['b', 'i', 'u', 'f', 'c', 'V', 'S'])?.parse().ok());
    let size = size.with_context(|| format!("its elements, of type {code:?}, are not numbers"))?;
    Ok((Element::of_numpy_type(code), Some(data_size(size, &shape).context("its shape is too large")?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Header> {
        Header::read(&mut &[MAGIC, &[2, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()[..])
    }

    fn dictionary(descr: &str, fortran_order: &str, shape: &str) -> Result<Header> {
        read(&format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n"))
    }

    #[test]
    fn reads_every_kind_of_shape_and_type() {
        let size = |descr, order, shape| dictionary(descr, order, shape).unwrap().data_size;
        assert_eq!(size("'<f4'", "False", "()"), Some(4));
        assert_eq!(size("'<f8'", "True", "(1, 7)"), Some(56));
        assert_eq!(size("'<c8'", "False", "(2, 3)"), Some(48));
        assert_eq!(size("'|b1'", "False", "(0,)"), Some(0));
        assert_eq!(size("[('shape', '<f4'), ('y', '<i4', (2,))]", "False", "(5,)"), None);
        let terse = read(r#"{"shape":(3,),"fortran_order":False,"descr":"<i2"}"#).unwrap();
        assert_eq!((terse.element, terse.data_size), (Some(Element::Signed(2)), Some(6)));
    }

    #[test]
    fn refuses_what_a_kernel_would_misread() {
        for (descr, order, shape, cause) in [
            ("'<f4'", "True", "(2, 3)", "Fortran order"),
            ("'>f4'", "False", "(2,)", "big-endian"),
            ("[('x', '>i4')]", "False", "(2,)", "big-endian"),
            ("'|O'", "False", "(2,)", "Python objects"),
            ("'<U3'", "False", "(2,)", "not numbers"),
            ("'<f4'", "False", "(-1,)", "malformed"),
            ("'<f4'", "False", "(4294967296, 4294967296)", "too large"),
        ] {
            let message = dictionary(descr, order, shape).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn refuses_every_truncation_of_what_it_writes() {
        let bytes = Header::new(Element::Float(2), &[3, 5]).bytes;
        assert_eq!(Header::read(&mut &bytes[..]).unwrap().data_size, Some(30));
        assert!((0..bytes.len()).all(|length| Header::read(&mut &bytes[..length]).is_err()));
    }
}
