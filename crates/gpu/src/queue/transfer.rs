//! The simulated time that a copy engine takes.

use std::collections::BTreeMap;

use super::Context;
use crate::{Copied, Direction, Home};

/// A link forgets its oldest bookings beyond this many.
const MOST_BOOKINGS: usize = 1024;

/// When one direction of a link is busy, as starts and ends. Copies do not arrive in the order of simulated time.
#[derive(Default)]
pub(super) struct Bookings(BTreeMap<u64, u64>);

impl Bookings {
    /// Takes the first gap from `earliest` on that is long enough, and returns when that use ends.
    fn book(&mut self, earliest: u64, duration: u64) -> u64 {
        let mut start = self.0.range(..earliest).next_back().map_or(earliest, |(_, &end)| end.max(earliest));
        for (&taken, &end) in self.0.range(earliest..) {
            if taken >= start + duration {
                break;
            }
            start = end;
        }
        if self.0.len() >= MOST_BOOKINGS {
            self.0.pop_first();
        }
        self.0.insert(start, start + duration);
        start + duration
    }
}

/// Runtimes split a large copy into packets. Those that follow one another are one transfer, which starts up once.
#[derive(Default)]
pub(super) struct Transfer(Option<Copied>);

impl Transfer {
    /// Moves `time` past one packet's bytes. A fill has no source.
    pub(super) fn extend(&mut self, context: &Context, time: &mut u64, to: u64, from: Option<u64>, bytes: u64) {
        let Some(simulated) = &context.simulated else { return };
        let direction = match (from.map_or(Home::Local, |from| context.system.home(from)), context.system.home(to)) {
            (Home::Peer { .. }, Home::Local) => Direction::FromPeer,
            (Home::Local | Home::Peer { .. }, Home::Peer { .. }) => Direction::ToPeer,
            (Home::Host { .. }, Home::Host { .. }) => Direction::HostToHost,
            (Home::Host { .. }, _) => Direction::HostToDevice,
            (_, Home::Host { .. }) => Direction::DeviceToHost,
            (Home::Local, Home::Local) => Direction::DeviceToDevice,
        };
        if self.0.is_some_and(|copy| copy.direction != direction) {
            self.end(context);
        }
        let copy = self.0.get_or_insert_with(|| {
            let start = std::mem::replace(time, *time + context.delay(|timing| timing.copy_start_ns));
            Copied { start, end: start, bytes: 0, direction }
        });
        // The engines are built for the links, and move data no faster within the GPU.
        let between_gpus = matches!(direction, Direction::FromPeer | Direction::ToPeer);
        let duration = context
            .delay(|timing| bytes as f64 / if between_gpus { timing.peer_link_gbs } else { timing.host_link_gbs });
        *time = match between_gpus {
            // Each pair of GPUs has a link of its own, and the runtime gives it an engine of its own.
            true => *time + duration,
            false => simulated.timeline.with_link(&context.device, direction, |link| link.book(*time, duration.max(1))),
        };
        (copy.end, copy.bytes) = (*time, copy.bytes + bytes);
    }

    pub(super) fn end(&mut self, context: &Context) {
        if let (Some(copy), Some(profiler)) = (self.0.take(), context.device.shared.profiler.get()) {
            profiler.record_copy(&copy);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Bookings;

    #[test]
    fn a_link_carries_one_copy_at_a_time_and_late_arrivals_use_its_gaps() {
        let mut link = Bookings::default();
        let ends = [(100, 50), (120, 10), (0, 100), (0, 1), (300, 10), (155, 140), (155, 139)]
            .map(|(at, length)| link.book(at, length));
        assert_eq!(ends, [150, 160, 100, 161, 310, 450, 300]);
    }
}
