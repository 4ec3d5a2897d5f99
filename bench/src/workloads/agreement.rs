//! How closely wavetank's output must match a peer's.

use anyhow::{Result, bail, ensure};

#[derive(Clone, Copy)]
pub enum Agreement {
    Exact,
    /// Single-precision values, within 10^-5 of the greatest magnitude in the buffer.
    Singles,
    /// Double-precision values, within 10^-14 of it.
    Doubles,
    /// Single-precision values with a rounding to f16 on their way, within 10^-3 of it.
    Halves,
}

impl Agreement {
    pub fn check(self, ours: &[u8], theirs: &[u8]) -> Result<()> {
        ensure!(ours.len() == theirs.len(), "wavetank has {} bytes and the peer {}", ours.len(), theirs.len());
        let single = |bytes| f32::from_le_bytes(bytes).into();
        match self {
            Self::Exact => match ours.iter().zip(theirs).position(|(a, b)| a != b) {
                Some(at) => bail!("byte {at} is {:#04x} on wavetank and {:#04x} on the peer", ours[at], theirs[at]),
                None => Ok(()),
            },
            Self::Singles => within(1e-5, ours, theirs, single),
            Self::Halves => within(1e-3, ours, theirs, single),
            Self::Doubles => within(1e-14, ours, theirs, f64::from_le_bytes),
        }
    }
}

fn within<const N: usize>(fraction: f64, ours: &[u8], theirs: &[u8], decode: fn([u8; N]) -> f64) -> Result<()> {
    let [ours, theirs] = [ours, theirs].map(|bytes| bytes.as_chunks().0.iter().copied().map(decode));
    let tolerance = fraction * theirs.clone().map(f64::abs).fold(0.0, f64::max);
    for (at, (a, b)) in ours.zip(theirs).enumerate() {
        ensure!(b.is_finite() && (a - b).abs() <= tolerance, "element {at} is {a} on wavetank and {b} on the peer");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Agreement::{self, Doubles, Exact, Singles};

    #[test]
    fn outputs_that_differ_are_refused() {
        let bytes = |values: [f32; 2]| values.map(f32::to_le_bytes).concat();
        let check = |agreement: Agreement, second| agreement.check(&bytes([100.0, second]), &bytes([100.0, 1.0]));
        assert!(check(Exact, 1.0).is_ok());
        assert!(check(Exact, 1.0005).is_err());
        assert!(check(Singles, 1.0005).is_ok());
        assert!(check(Singles, 1.002).is_err());
        assert!(check(Singles, f32::NAN).is_err());
        assert!(Exact.check(&[0; 4], &[0; 8]).is_err());

        let check = |ours: f64| Doubles.check(&ours.to_le_bytes(), &1f64.to_le_bytes());
        assert!(check(1.0 + 1e-15).is_ok());
        assert!(check(1.0 + 1e-13).is_err());
    }
}
