//! The host's vector unit: handlers compiled for it, and the few operations that plain lane loops do badly.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;

use std::slice::Iter;

use crate::micro_op::{Args, Cx, Env, Flow, MicroOp};
use crate::mode::Rounding;
use crate::number::half;
use crate::number::minifloat::Format;
use crate::wave::{LANES, Row, Wave, lanes_of};

/// The vector instructions that handlers use. Every choice gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Host {
    /// Set only where the processor has AVX2, FMA, F16C, BMI, LZCNT and POPCNT. A constant inside a handler.
    avx2: bool,
}

/// How the offsets lie within every group of eight lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    Uniform,
    Consecutive,
    Scattered,
}

/// Returns the result of the AVX2 version of a method, on a host that has it.
macro_rules! prefer_avx2 {
    ($host:ident, $call:expr) => {
        #[cfg(target_arch = "x86_64")]
        if $host.avx2 {
            // SAFETY: `avx2` is set only after the features were detected. Any pointer is valid as the method asks.
            return unsafe { $call };
        }
    };
}

mod products;
mod shuffle;

pub(crate) use products::Product;
pub(crate) use shuffle::Shuffle;

impl Host {
    pub const PORTABLE: Host = Host { avx2: false };

    /// The widest that this processor has.
    pub fn detect() -> Host {
        #[cfg(target_arch = "x86_64")]
        return Host { avx2: avx2::is_available() };
        #[cfg(not(target_arch = "x86_64"))]
        Host::PORTABLE
    }

    pub fn runs_generated_code(self) -> bool {
        self.avx2
    }

    pub fn name(self) -> &'static str {
        if self.avx2 { "AVX2" } else { "portable" }
    }

    #[inline(always)]
    pub(crate) fn merge(self, into: &mut Row, value: &Row, lanes: u64) {
        prefer_avx2!(self, avx2::merge(into, value, lanes));
        merge_by_lane(into, value, lanes);
    }

    /// A row whose sign bits are the mask.
    #[inline(always)]
    pub(crate) fn expand(self, mask: u64) -> Row {
        prefer_avx2!(self, avx2::expand(mask));
        Row::from_fn(|lane| ((mask >> lane) as u32) << 31)
    }

    /// The sign bits of a row.
    #[inline(always)]
    pub(crate) fn collect(self, row: &Row) -> u64 {
        prefer_avx2!(self, avx2::collect(row));
        row.0.iter().rev().fold(0, |mask, value| mask << 1 | u64::from(value >> 31))
    }

    /// The mask of the lanes that pass a test.
    #[inline(always)]
    pub(crate) fn lanes_where(self, test: impl Fn(usize) -> bool) -> u64 {
        self.collect(&Row::from_fn(
            #[inline(always)]
            |lane| u32::from(test(lane)).wrapping_neg(),
        ))
    }

    /// `Consecutive` offsets are `step` apart, modulo 2^32.
    #[inline(always)]
    pub(crate) fn pattern(self, offsets: &Row, step: u32) -> Pattern {
        prefer_avx2!(self, avx2::pattern(offsets, step));
        let apart = |step: u32| {
            let error = |lane: usize| offsets[lane].wrapping_sub(offsets[lane & !7]) ^ (lane as u32 % 8 * step);
            (0..LANES).fold(0, |errors, lane| errors | error(lane)) == 0
        };
        match (apart(0), apart(step)) {
            (true, _) => Pattern::Uniform,
            (_, true) => Pattern::Consecutive,
            _ => Pattern::Scattered,
        }
    }

    /// The low and the high f16 of each word. Hosts differ in the NaNs that they give.
    #[inline(always)]
    pub(crate) fn widen_halves(self, words: &[u32; 8]) -> [[f32; 8]; 2] {
        prefer_avx2!(self, avx2::widen_halves(words));
        let mut values = [[0.0; 8]; 2];
        for (lane, &word) in words.iter().enumerate() {
            (values[0][lane], values[1][lane]) = (half::widen(word), half::widen(word >> 16));
        }
        values
    }

    /// The four 8-bit floats of each word. Hosts differ in the NaNs that they give.
    #[inline(always)]
    pub(crate) fn widen_bytes(self, words: &[u32; 8], format: Format) -> [[f32; 8]; 4] {
        match format {
            Format::BF8 => {
                prefer_avx2!(self, avx2::widen_bf8(words));
            }
            Format::FP8 => {
                prefer_avx2!(self, avx2::widen_fp8::<false>(words));
            }
            Format::FP8_FNUZ => {
                prefer_avx2!(self, avx2::widen_fp8::<true>(words));
            }
            _ => {}
        }
        let mut values = [[0.0; 8]; 4];
        for (byte, values) in values.iter_mut().enumerate() {
            for lane in 0..8 {
                values[lane] = format.decode(words[lane] >> (8 * byte));
            }
        }
        values
    }

    /// Asks for the cache line at any address, mapped or not.
    #[inline(always)]
    pub(crate) fn prefetch(self, place: *const u8) {
        prefer_avx2!(self, std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(place.cast()));
    }

    /// Reads two dwords at each of eight places, never tearing a pair, as two groups of lanes.
    ///
    /// # Safety
    /// Eight bytes can be read at each place.
    #[inline(always)]
    pub(crate) unsafe fn load_pairs(self, places: [*mut u8; 8]) -> [[u32; 8]; 2] {
        prefer_avx2!(self, avx2::load_pairs(places));
        // SAFETY: as the caller promises.
        let pairs = places.map(|place| unsafe { load::<u64>(place) });
        [pairs.map(|pair| pair as u32), pairs.map(|pair| (pair >> 32) as u32)]
    }

    /// # Safety
    /// Sixteen bytes can be read at each place.
    #[inline(always)]
    pub(crate) unsafe fn load_quads(self, places: [*mut u8; 8]) -> [[u32; 8]; 4] {
        prefer_avx2!(self, avx2::load_quads(places));
        // SAFETY: as the caller promises.
        let ([a, b], [c, d]) = unsafe { (self.load_pairs(places), self.load_pairs(places.map(|place| place.add(8)))) };
        [a, b, c, d]
    }

    /// # Safety
    /// Sixteen bytes can be written at each place.
    #[inline(always)]
    pub(crate) unsafe fn store_quads(self, places: [*mut u8; 8], words: [&[u32; 8]; 4]) {
        prefer_avx2!(self, avx2::store_quads(places, words));
        for (lane, place) in places.into_iter().enumerate() {
            let pair = |low: usize| u64::from(words[low][lane]) | u64::from(words[low + 1][lane]) << 32;
            // SAFETY: as the caller promises.
            unsafe {
                store(place, pair(0));
                store(place.add(8), pair(2));
            }
        }
    }
}

#[inline(never)]
fn merge_by_lane(into: &mut Row, value: &Row, lanes: u64) {
    lanes_of(lanes).for_each(|lane| into[lane] = value[lane]);
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned<T>(T);

/// Reads an integer of guest memory in one host access.
///
/// # Safety
/// A `T` can be read at `place`, which needs no alignment.
#[inline(always)]
pub(crate) unsafe fn load<T: Copy>(place: *const u8) -> T {
    // SAFETY: as the caller promises.
    unsafe { place.cast::<Unaligned<T>>().read_volatile().0 }
}

/// # Safety
/// A `T` can be written at `place`, which needs no alignment.
#[inline(always)]
pub(crate) unsafe fn store<T: Copy>(place: *mut u8, value: T) {
    // SAFETY: as the caller promises.
    unsafe { place.cast::<Unaligned<T>>().write_volatile(Unaligned(value)) }
}

/// Sets how this thread's arithmetic rounds. Only the one handler between two such calls computes under a
/// directed mode, and the compiler cannot move work across the indirect calls that separate them.
pub(crate) fn set_rounding(rounding: Rounding) {
    unsafe extern "C" {
        safe fn fesetround(mode: libc::c_int) -> libc::c_int;
    }
    #[cfg(target_arch = "x86_64")]
    const MODES: [libc::c_int; 4] = [0, 0x800, 0x400, 0xc00];
    #[cfg(target_arch = "aarch64")]
    const MODES: [libc::c_int; 4] = [0, 0x40_0000, 0x80_0000, 0xc0_0000];
    fesetround(MODES[rounding as usize]);
}

/// Gives this thread IEEE arithmetic. It inherits its creator's, which may flush denormals (`-ffast-math` does that).
pub(crate) fn reset_arithmetic() {
    unsafe extern "C" {
        fn fesetenv(environment: *const libc::c_void) -> libc::c_int;
    }
    // SAFETY: all ones is FE_DFL_ENV, which is not dereferenced.
    unsafe { fesetenv(std::ptr::without_provenance(usize::MAX)) };
}

/// How a run of micro-ops ended, and the `origin` of the last.
pub(crate) type Exit = (Flow, u16);

/// Runs a micro-op, and then jumps to the next one's function. Each handler thus has a branch of its own for the
/// processor to predict. The compiler need not make that a jump, so callers bound the length of a run.
type Function = unsafe fn(&mut Wave, &mut Env, &Args, Iter<MicroOp>) -> Exit;

/// A handler that this processor can run.
#[derive(Clone, Copy)]
pub(crate) struct Entry(Function);

impl Entry {
    #[inline(always)]
    pub fn call(self, wave: &mut Wave, env: &mut Env, args: &Args, rest: Iter<MicroOp>) -> Exit {
        // SAFETY: `Handler::entry` chose the function for a `Host`, whose features were detected.
        unsafe { (self.0)(wave, env, args, rest) }
    }
}

/// A closure that captures nothing, compiled for each kind of host.
#[derive(Clone, Copy)]
pub(crate) struct Handler {
    portable: Function,
    avx2: Function,
}

impl Handler {
    pub fn scalar<F: Fn(Cx) -> Flow + Copy>(_: F) -> Handler {
        Handler { portable: portable::<F>, avx2: portable::<F> }
    }

    pub fn vector<F: Fn(Cx) -> Flow + Copy>(_: F) -> Handler {
        Handler { portable: portable::<F>, avx2: with_avx2::<F> }
    }

    pub fn entry(self, host: Host) -> Entry {
        Entry(if host.avx2 { self.avx2 } else { self.portable })
    }
}

/// A handler that is worth having only where vectors are wide, and so is compiled only for those hosts.
#[derive(Clone, Copy)]
pub(crate) struct WideHandler(Function);

impl WideHandler {
    pub fn new<F: Fn(Cx) -> Flow + Copy>(_: F) -> WideHandler {
        WideHandler(with_avx2::<F>)
    }

    pub fn on(self, host: Host) -> Option<Handler> {
        host.avx2.then_some(Handler { portable: self.0, avx2: self.0 })
    }
}

#[inline(always)]
fn closure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a handler cannot capture values") };
    // SAFETY: the type has no bytes, and `Handler` was given a value of it, which may be copied.
    unsafe { std::mem::zeroed() }
}

#[inline(always)]
fn run<F: Fn(Cx) -> Flow + Copy>(
    wave: &mut Wave,
    env: &mut Env,
    args: &Args,
    mut rest: Iter<MicroOp>,
    host: Host,
) -> Exit {
    let next = match closure::<F>()(Cx { wave, env, args, following: rest.as_slice(), host }) {
        Flow::Next => rest.next(),
        Flow::Skip => rest.nth(args.skips.into()),
        flow => return (flow, args.origin),
    };
    match next {
        Some(op) => op.entry.call(wave, env, &op.args, rest),
        None => (Flow::Next, args.origin),
    }
}

fn portable<F: Fn(Cx) -> Flow + Copy>(wave: &mut Wave, env: &mut Env, args: &Args, rest: Iter<MicroOp>) -> Exit {
    run::<F>(wave, env, args, rest, Host::PORTABLE)
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt"))]
fn with_avx2<F: Fn(Cx) -> Flow + Copy>(wave: &mut Wave, env: &mut Env, args: &Args, rest: Iter<MicroOp>) -> Exit {
    run::<F>(wave, env, args, rest, Host { avx2: true })
}
