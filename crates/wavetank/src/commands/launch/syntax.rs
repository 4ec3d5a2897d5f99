//! The forms of `--arg`, `--grid` and `--block`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use wavetank_gpu::direct::Argument;

use super::element::{Element, Uniform, integer};

/// NumPy's limit.
const MAX_DIMENSIONS: usize = 32;

pub const FORMS: &str = "\
Each --arg is one of:
  TYPE:VALUE                 a scalar, such as i32:5 or f32:2.5
  in:FILE.npy                a buffer from a NumPy file
  raw:FILE                   a buffer of a file's bytes
  zeros:TYPE:SHAPE           a buffer of zeros; SHAPE is like 1024 or 32x32
  random:TYPE:SHAPE[:SEED[:LOW..HIGH]]
                             a buffer of random data, the same for the same seed
  out:FILE:TYPE:SHAPE        a buffer of zeros, saved afterwards
  inout:SOURCE:FILE          a buffer, saved afterwards; SOURCE is FILE.npy, raw:..., zeros:... or random:...
  null                       a null pointer
  local:BYTES                an OpenCL local pointer
  struct:FIELD,FIELD...      a struct with C's layout; a FIELD is any form but local and struct
  bytes:HEX                  a value's bytes in memory order
TYPE is i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 or bool.
A result is saved as a NumPy file if its name ends in .npy, and otherwise as plain bytes.";

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// One that needs no memory.
    Ready(Argument),
    Buffer {
        source: Source,
        result: Option<PathBuf>,
    },
    Struct(Vec<Form>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    NumPy(PathBuf),
    Raw(PathBuf),
    Zeros(Array),
    Random { array: Array, seed: u64, values: Uniform },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub element: Element,
    pub shape: Vec<u64>,
}

impl Form {
    pub fn parse(text: &str) -> Result<Self> {
        let (word, rest) = split_word(text);
        Ok(match (word.as_str(), rest) {
            ("null", None) => Self::Ready(Argument::Pointer(0)),
            ("local", Some(size)) => Self::Ready(Argument::Local(count(size)?)),
            ("bytes", Some(digits)) => Self::Ready(Argument::Bytes(hex_bytes(digits)?)),
            ("struct", Some(fields)) => Self::Struct(fields.split(',').map(Self::field).collect::<Result<_>>()?),
            ("in" | "raw" | "zeros" | "random", Some(_)) => Self::Buffer { source: Source::parse(text)?, result: None },
            ("out", Some(rest)) => match rest.rsplitn(3, ':').collect::<Vec<_>>()[..] {
                [shape, element, file] => {
                    Self::Buffer { source: Source::Zeros(Array::parse(element, shape)?), result: Some(path(file)?) }
                }
                _ => bail!("expected out:FILE:TYPE:SHAPE, such as out:y.npy:f32:1024"),
            },
            ("inout", Some(rest)) => {
                let (source, file) =
                    rest.rsplit_once(':').context("expected inout:SOURCE:FILE, such as inout:x.npy:result.npy")?;
                Self::Buffer { source: Source::parse(source)?, result: Some(path(file)?) }
            }
            (name, Some(value)) => {
                let element = Element::named(name).context("no such form (see --help)")?;
                Self::Ready(Argument::Number(element.number(), element.parse(value)?))
            }
            (_, None) => bail!("expected a form such as i32:5, in:x.npy or out:y.npy:f32:1024 (see --help)"),
        })
    }

    fn field(text: &str) -> Result<Self> {
        let text = text.trim_start();
        let (word, _) = split_word(text);
        ensure!(word != "struct" && word != "local", "a struct's field cannot be `{word}`");
        Self::parse(text).with_context(|| format!("field `{text}`"))
    }

    /// The files that it reads, and those that it writes.
    pub fn collect_files<'a>(&'a self, inputs: &mut Vec<&'a PathBuf>, outputs: &mut Vec<&'a PathBuf>) {
        match self {
            Self::Ready(_) => {}
            Self::Buffer { source, result } => {
                if let Source::NumPy(input) | Source::Raw(input) = source {
                    inputs.push(input);
                }
                outputs.extend(result);
            }
            Self::Struct(fields) => fields.iter().for_each(|field| field.collect_files(inputs, outputs)),
        }
    }
}

impl Source {
    /// Text that is no other form is the name of a NumPy file.
    fn parse(text: &str) -> Result<Self> {
        let (word, rest) = split_word(text);
        let fields: Vec<_> = rest.unwrap_or_default().split(':').collect();
        Ok(match (word.as_str(), rest, &fields[..]) {
            ("in", Some(file), _) => Self::NumPy(path(file)?),
            ("raw", Some(file), _) => Self::Raw(path(file)?),
            ("zeros", _, [element, shape]) => Self::Zeros(Array::parse(element, shape)?),
            ("zeros", Some(_), _) => bail!("expected zeros:TYPE:SHAPE, such as zeros:f32:1024"),
            ("random", _, [element, shape, options @ ..]) if options.len() <= 2 => {
                let array = Array::parse(element, shape)?;
                let seed = options.first().map_or(Ok(0), |seed| count(seed)).context("the seed")?;
                Self::Random { values: Uniform::parse(array.element, options.get(1).copied())?, array, seed }
            }
            ("random", Some(_), _) => bail!("expected random:TYPE:SHAPE[:SEED[:LOW..HIGH]], such as random:f32:1024:7"),
            _ => Self::NumPy(path(text)?),
        })
    }
}

impl Array {
    fn parse(element: &str, shape: &str) -> Result<Self> {
        let element = Element::named(element)?;
        let sizes = shape.split(['x', 'X']).map(str::parse).collect::<Result<Vec<u64>, _>>();
        let shape = sizes.ok().with_context(|| format!("`{shape}` is not a shape such as 1024 or 32x32"))?;
        ensure!(shape.len() <= MAX_DIMENSIONS, "a shape has at most {MAX_DIMENSIONS} dimensions");
        Ok(Self { element, shape })
    }
}

/// The part before the first colon in lower case, and the part after it.
fn split_word(text: &str) -> (String, Option<&str>) {
    let mut parts = text.splitn(2, ':');
    (parts.next().unwrap_or_default().to_ascii_lowercase(), parts.next())
}

fn path(text: &str) -> Result<PathBuf> {
    ensure!(!text.is_empty(), "a file's name is missing");
    Ok(text.into())
}

fn count<T: TryFrom<i128>>(text: &str) -> Result<T> {
    integer(text)?.try_into().ok().with_context(|| format!("{text} is out of range"))
}

fn hex_bytes(digits: &str) -> Result<Vec<u8>> {
    let nibbles: Option<Vec<_>> = digits.chars().map(|digit| digit.to_digit(16)).collect();
    match nibbles.as_deref().map(<[u32]>::as_chunks) {
        Some((pairs @ [_, ..], [])) => Ok(pairs.iter().map(|[high, low]| (high << 4 | low) as u8).collect()),
        _ => bail!("expected two hexadecimal digits for each byte"),
    }
}

/// `X[,Y[,Z]]`.
pub fn dimensions(text: &str) -> Result<[u32; 3], String> {
    // `1,024` is surely a thousands separator, and must not pass for 1 by 24.
    let size = |size: &str| size.parse().ok().filter(|_| !size.starts_with('0'));
    match text.split(',').map(str::trim).map(size).collect::<Option<Vec<u32>>>() {
        Some(sizes) if sizes.len() <= 3 => Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))),
        _ => Err("expected one to three sizes from 1 to 4294967295, such as 256 or 16,16".into()),
    }
}
