//! Anything that serves one request at a time.

/// Pipes keep time in fractions of a cycle.
const FRACTION_BITS: u32 = 12;

/// How long a request occupies a pipe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(u64);

impl Span {
    pub fn of(cycles: f64) -> Span {
        Span((cycles * f64::from(1 << FRACTION_BITS)).round() as u64)
    }

    pub fn whole(cycles: u32) -> Span {
        Span(u64::from(cycles) << FRACTION_BITS)
    }

    pub fn times(self, count: u32) -> Span {
        Span(self.0 * u64::from(count))
    }

    /// Rounded to the nearest.
    pub fn cycles(self) -> u64 {
        (self.0 + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS
    }
}

/// Requests must book in about the order of their times, or an early one would queue behind a late one. So all the
/// pipes on a request's way are booked from the time that it issues, and it is as late as the most crowded makes it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pipe {
    free: u64,
}

impl Pipe {
    /// Returns the cycle in which the request's turn begins.
    #[inline]
    pub fn book(&mut self, cycle: u64, span: Span) -> u64 {
        let start = self.free.max(cycle << FRACTION_BITS);
        self.free = start + span.0;
        start >> FRACTION_BITS
    }

    pub fn free(self) -> u64 {
        self.free >> FRACTION_BITS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fractions_of_a_cycle_add_up_and_idle_time_is_not_saved() {
        let mut pipe = Pipe::default();
        let starts: Vec<u64> = (0..5).map(|_| pipe.book(10, Span::of(1.5))).collect();
        assert_eq!(starts, [10, 11, 13, 14, 16]);
        assert_eq!([pipe.book(100, Span::whole(3)), pipe.book(100, Span::whole(3))], [100, 103]);
    }
}
