//! An ioctl's argument: the one place where the driver touches the caller's memory without the address map.
#![allow(unsafe_code)]

use std::ffi::c_void;

/// An error number, as the kernel would return it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub i32);

impl Errno {
    pub const FAULT: Self = Self(libc::EFAULT);
    pub const INVALID: Self = Self(libc::EINVAL);
    pub const NO_DEVICE: Self = Self(libc::ENODEV);
    pub const NO_MEMORY: Self = Self(libc::ENOMEM);
    pub const INPUT_OUTPUT: Self = Self(libc::EIO);
}

impl From<std::io::Error> for Errno {
    fn from(error: std::io::Error) -> Self {
        error.raw_os_error().map_or(Self::INPUT_OUTPUT, Self)
    }
}

pub(crate) type Result<T = (), E = Errno> = std::result::Result<T, E>;

/// A type that crosses the ioctl boundary.
///
/// # Safety
/// Every bit pattern must be a value of the type, and the type must have no padding.
pub(crate) unsafe trait Plain: Copy {}

// SAFETY: integers have no padding and no invalid values.
unsafe impl Plain for u8 {}
// SAFETY: as above.
unsafe impl Plain for u32 {}
// SAFETY: as above.
unsafe impl Plain for u64 {}
// SAFETY: an array is its elements and nothing else.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
// SAFETY: it is a `u64`.
unsafe impl Plain for UserPointer {}

/// Declares structures with the kernel's layout.
macro_rules! structures {
    ($($(#[$doc:meta])* struct $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub(crate) struct $name { $(pub $field: $type),* }

        const _: () = assert!(size_of::<$name>() == 0 $(+ size_of::<$type>())*, "spell out the padding");
        #[allow(unsafe_code)]
        // SAFETY: the bounds require plain fields, and the assertion that nothing lies between them.
        unsafe impl $crate::ioctl::Plain for $name where $($type: $crate::ioctl::Plain),* {}
    )*};
}
pub(crate) use structures;

pub(crate) fn zeroed<T: Plain>() -> T {
    // SAFETY: every bit pattern is a `T`.
    unsafe { std::mem::zeroed() }
}

/// A pointer that came in an ioctl's argument, so the caller of [`Ioctl::new`] has vouched for it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct UserPointer(u64);

impl UserPointer {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn read_all<T: Plain>(self, count: usize) -> Result<Vec<T>> {
        let mut items = vec![zeroed(); count];
        self.read_into(&mut items, usize::MAX)?;
        Ok(items)
    }

    pub fn write_all<T: Plain>(self, items: &[T]) -> Result {
        self.write_at_most(items, usize::MAX)
    }

    pub fn write_at_most<T: Plain>(self, items: &[T], bytes: usize) -> Result {
        let bytes = bytes.min(size_of_val(items));
        if let Some(user) = self.checked(bytes)? {
            // SAFETY: the caller of the ioctl vouches for its side, and `items` has that many initialised bytes.
            unsafe { user.copy_from_nonoverlapping(items.as_ptr().cast(), bytes) };
        }
        Ok(())
    }

    fn read_into<T: Plain>(self, items: &mut [T], bytes: usize) -> Result {
        let bytes = bytes.min(size_of_val(items));
        if let Some(user) = self.checked(bytes)? {
            // SAFETY: the caller of the ioctl vouches for its side, and any bytes make a `T`.
            unsafe { user.copy_to_nonoverlapping(items.as_mut_ptr().cast(), bytes) };
        }
        Ok(())
    }

    fn checked(self, bytes: usize) -> Result<Option<*mut u8>> {
        match (bytes, self.0) {
            (0, _) => Ok(None),
            (_, 0) => Err(Errno::FAULT),
            (_, address) => Ok(Some(address as *mut u8)),
        }
    }
}

/// One call of `ioctl`.
#[derive(Clone, Copy)]
pub struct Ioctl {
    request: u32,
    argument: UserPointer,
}

impl Ioctl {
    /// # Safety
    /// `argument`, and each pointer in it, must be null or valid for what the kernel's driver would do with it.
    pub unsafe fn new(request: u32, argument: *mut c_void) -> Self {
        Self { request, argument: UserPointer(argument as u64) }
    }

    pub(crate) fn number(self) -> u8 {
        self.request as u8
    }

    pub(crate) fn family(self) -> u8 {
        (self.request >> 8) as u8
    }

    fn size(self) -> usize {
        (self.request >> 16 & 0x3fff) as usize
    }

    /// Runs `handler` on the argument. As in the kernel, an argument from another release may be shorter or longer
    /// than `T`: missing fields are zero, and extra ones are left alone.
    pub(crate) fn with<T: Plain>(self, handler: impl FnOnce(&mut T) -> Result) -> Result {
        let (goes_in, comes_out) = (self.request >> 30 & 1 != 0, self.request >> 31 != 0);
        let mut value = [zeroed()];
        if goes_in {
            self.argument.read_into(&mut value, self.size())?;
        }
        let outcome = handler(&mut value[0]);
        if comes_out {
            self.argument.write_at_most(&value, self.size())?;
        }
        outcome
    }

    /// The array that follows the `T` at the start of the argument.
    pub(crate) fn after<T>(self) -> UserPointer {
        UserPointer(self.argument.0.wrapping_add(size_of::<T>() as u64))
    }
}
