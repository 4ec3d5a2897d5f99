//! Turns the forms of `--arg` into GPU memory and arguments.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use wavetank_gpu::direct::{self, Argument, Number, Parameter};
use wavetank_gpu::{Allocation, Device};

use super::element::{Element, SplitMix};
use super::files;
use super::npy::Header;
use super::syntax::{Array, Form, Source};

/// Data moves in pieces, so that it is never in memory twice. This is a multiple of every element's size.
const CHUNK: u64 = 256 << 10;

pub struct Buffer<'a> {
    pub memory: Allocation,
    pub header: Header,
    pub result: Option<&'a Path>,
}

impl Buffer<'_> {
    /// Visits the contents in order.
    pub fn drain(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        for_each_chunk(&self.memory, |offset, chunk| {
            self.memory.read(offset, chunk).expect("the chunk is inside the buffer");
            visit(chunk)
        })
    }

    /// Why the kernel would probably misread the elements. Bytes go with any type, and so do 16-bit patterns.
    pub fn mismatch(&self, parameter: &Parameter) -> Option<String> {
        match (self.header.element?.number(), parameter.pointee()?) {
            (Number::Integer(1), _) | (_, Number::Integer(1)) => None,
            (Number::Integer(2), Number::Float(2)) | (Number::Float(2), Number::Integer(2)) => None,
            (given, wanted) => {
                (given != wanted).then(|| format!("it holds {given}s, but the kernel takes {parameter}"))
            }
        }
    }
}

/// Any buffers that the argument needs are added to `buffers`.
pub fn argument<'a>(device: &Device, form: &'a Form, buffers: &mut Vec<Buffer<'a>>) -> Result<Argument> {
    match form {
        Form::Ready(argument) => Ok(argument.clone()),
        Form::Buffer { source, result } => {
            let (memory, header) = load(device, source)?;
            let pointer = Argument::Pointer(memory.address());
            buffers.push(Buffer { memory, header, result: result.as_deref() });
            Ok(pointer)
        }
        Form::Struct(fields) => {
            let (mut bytes, mut alignment) = (Vec::new(), 1);
            for field in fields {
                let field = argument(device, field, buffers)?;
                bytes.resize(bytes.len().next_multiple_of(field.alignment()), 0);
                bytes.extend(field.bytes().expect("the syntax allows no local pointer in a struct"));
                alignment = alignment.max(field.alignment());
            }
            bytes.resize(bytes.len().next_multiple_of(alignment), 0);
            Ok(Argument::Bytes(bytes))
        }
    }
}

fn load(device: &Device, source: &Source) -> Result<(Allocation, Header)> {
    let zeros = |Array { element, shape }: &Array| -> Result<_> {
        let header = Header::new(*element, shape);
        Ok((direct::allocate(device, header.data_size.context("the shape is too large")?)?, header))
    };
    match source {
        Source::NumPy(path) => load_file(device, path, true).with_context(|| path.display().to_string()),
        Source::Raw(path) => load_file(device, path, false).with_context(|| path.display().to_string()),
        Source::Zeros(array) => zeros(array),
        Source::Random { array, seed, values } => {
            let ((memory, header), mut random) = (zeros(array)?, SplitMix(*seed));
            fill(&memory, |chunk| {
                for element in chunk.chunks_mut(array.element.size()) {
                    element.copy_from_slice(&values.draw(&mut random).to_le_bytes()[..element.len()]);
                }
                Ok(())
            })?;
            Ok((memory, header))
        }
    }
}

fn load_file(device: &Device, path: &Path, is_numpy: bool) -> Result<(Allocation, Header)> {
    let (mut file, mut size) = files::open(path)?;
    let header = if is_numpy { Header::read(&mut file)? } else { Header::new(Element::Unsigned(1), &[size]) };
    if is_numpy {
        size = size.saturating_sub(header.bytes.len() as u64);
    }
    let promised = header.data_size.unwrap_or(size);
    ensure!(promised == size, "its header promises {promised} bytes of data, but it holds {size}");
    let memory = direct::allocate(device, size)?;
    fill(&memory, |chunk| Ok(file.read_exact(chunk)?))?;
    Ok((memory, header))
}

fn fill(memory: &Allocation, mut produce: impl FnMut(&mut [u8]) -> Result<()>) -> Result<()> {
    for_each_chunk(memory, |offset, chunk| {
        produce(chunk).map(|()| memory.write(offset, chunk).expect("the chunk is inside the buffer"))
    })
}

fn for_each_chunk(memory: &Allocation, mut visit: impl FnMut(u64, &mut [u8]) -> Result<()>) -> Result<()> {
    let mut chunk = vec![0; memory.len().min(CHUNK) as usize];
    (0..memory.len())
        .step_by(CHUNK as usize)
        .try_for_each(|offset| visit(offset, &mut chunk[..(memory.len() - offset).min(CHUNK) as usize]))
}
