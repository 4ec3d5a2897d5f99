use std::fmt;
use std::marker::PhantomData;

use wavetank_gpu::Allocation;

/// How many elements are converted at a time.
const CHUNK: usize = 8 << 10;

/// An integer of 8 to 64 bits, `f32` or `f64`. Pass narrower floats as their bits.
pub trait Element: Copy + sealed::Sealed {}

pub(super) mod sealed {
    pub trait Sealed {
        const IS_FLOAT: bool;
        fn bytes(self) -> impl IntoIterator<Item = u8>;
        fn parse(bytes: &[u8]) -> impl Iterator<Item = Self>;
    }
}

macro_rules! elements {
    ($is_float:literal: $($type:ty),*) => {$(
        impl Element for $type {}

        impl sealed::Sealed for $type {
            const IS_FLOAT: bool = $is_float;

            fn bytes(self) -> impl IntoIterator<Item = u8> {
                self.to_le_bytes()
            }

            fn parse(bytes: &[u8]) -> impl Iterator<Item = Self> {
                bytes.as_chunks().0.iter().map(|&element| Self::from_le_bytes(element))
            }
        }
    )*};
}

elements!(false: u8, u16, u32, u64, i8, i16, i32, i64);
elements!(true: f32, f64);

/// An array in a [`Gpu`](super::Gpu)'s memory, freed when it is dropped.
pub struct Buffer<T> {
    memory: Allocation,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    pub(super) fn new(memory: Allocation) -> Self {
        Self { memory, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.memory.len() as usize / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its address on the GPU, to put in a struct or a table of pointers.
    pub fn address(&self) -> u64 {
        self.memory.address()
    }

    /// Overwrites the elements from index `start` on.
    ///
    /// # Panics
    ///
    /// If they do not all fit.
    pub fn write(&self, start: usize, values: &[T]) {
        assert!(start.saturating_add(values.len()) <= self.len(), "the values end past the end of the buffer");
        for (index, chunk) in (start..).step_by(CHUNK).zip(values.chunks(CHUNK)) {
            let bytes: Vec<u8> = chunk.iter().flat_map(|value| value.bytes()).collect();
            self.memory.write((index * size_of::<T>()) as u64, &bytes).expect("the range was checked");
        }
    }

    /// Copies it to the host.
    pub fn to_vec(&self) -> Vec<T> {
        let (mut values, mut bytes) = (Vec::with_capacity(self.len()), Vec::new());
        for index in (0..self.len()).step_by(CHUNK) {
            bytes.resize(CHUNK.min(self.len() - index) * size_of::<T>(), 0);
            self.memory.read((index * size_of::<T>()) as u64, &mut bytes).expect("the range is inside the buffer");
            values.extend(T::parse(&bytes));
        }
        values
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Buffer({} at {:#x})", self.len(), self.address())
    }
}
