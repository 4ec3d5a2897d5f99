//! Compute queues, whose packets are in HSA's Architected Queuing Language.

use std::collections::VecDeque;

use super::signal::Signal;
use super::time::Submissions;
use super::{Context, QueueError, Ring, bits, by, join, pm4};
use crate::{Dispatch, Running};

const PACKET_BYTES: u64 = 64;
/// Where the read pointer lies in `amd_queue_t`, which is how we find that structure.
const READ_POINTER_OFFSET: u64 = 0x80;
/// How many packets without the barrier bit may overlap.
const MOST_IN_FLIGHT: usize = 64;

const BARRIER_BIT: u16 = 1 << 8;
const VENDOR: u32 = 0;
const INVALID: u16 = 1;
const KERNEL_DISPATCH: u32 = 2;
const BARRIER_AND: u32 = 3;
const AGENT_DISPATCH: u32 = 4;
const BARRIER_OR: u32 = 5;
const VENDOR_PM4: u32 = 1;
const VENDOR_BARRIER_VALUE: u32 = 2;
const VENDOR_EXTENDED_DISPATCH: u32 = 3;

struct Packet([u32; 16]);

impl Packet {
    fn quad(&self, index: usize) -> u64 {
        join(self.0[2 * index], self.0[2 * index + 1])
    }

    fn waits_for_earlier_packets(&self) -> bool {
        self.0[0] as u16 & BARRIER_BIT != 0
    }

    fn completion(&self) -> Option<Signal> {
        Signal::new(self.quad(7))
    }
}

/// A packet that holds back all later ones until its condition is met.
enum Gate {
    All(Vec<Signal>),
    Any(Vec<Signal>),
    Value { signal: Option<Signal>, value: i64, mask: i64, condition: u32 },
    Commands(pm4::Buffer),
}

impl Gate {
    /// Each wait that ends moves `time` on.
    fn opens(&mut self, context: &Context, time: &mut u64) -> Result<bool, QueueError> {
        match self {
            Self::All(signals) => {
                // A signal that has once been seen at zero counts, even if the program then reuses it.
                for index in (0..signals.len()).rev() {
                    if signals[index].value(context)? == 0 {
                        *time = signals.swap_remove(index).changed_at(context).max(*time);
                    }
                }
                Ok(signals.is_empty())
            }
            Self::Any(signals) => {
                let mut ends = Vec::new();
                for signal in signals {
                    ends.extend((signal.value(context)? == 0).then(|| signal.changed_at(context)));
                }
                Ok(ends.into_iter().min().inspect(|&first| *time = first.max(*time)).is_some())
            }
            Self::Value { signal: None, .. } => Ok(true),
            Self::Value { signal: Some(signal), value, mask, condition } => {
                let seen = signal.value(context)? & *mask;
                let unknown =
                    || QueueError::Malformed(format!("a barrier packet asks for unknown condition {condition}"));
                let tests = [seen == *value, seen != *value, seen < *value, seen >= *value];
                let holds = *tests.get(*condition as usize).ok_or_else(unknown)?;
                if holds {
                    *time = signal.changed_at(context).max(*time);
                }
                Ok(holds)
            }
            Self::Commands(buffer) => buffer.run(context, time),
        }
    }
}

enum Stage {
    Kernel(Running),
    Gate(Gate),
    Finished,
}

struct InFlight {
    stage: Stage,
    completion: Option<Signal>,
    /// A stamp.
    started: u64,
}

pub(super) struct Aql {
    ring: Ring,
    /// The index of the first packet in `in_flight`. Kernels read their packet, so its slot is theirs until they end.
    read: u64,
    write: u64,
    in_flight: VecDeque<InFlight>,
    submissions: Submissions,
    /// The simulated time before which no later packet starts.
    time: u64,
    /// When all the packets that have ended had done so.
    drained: u64,
}

impl Aql {
    pub(super) fn new(ring: Ring, read: u64) -> Self {
        Self {
            ring,
            read,
            write: read,
            in_flight: VecDeque::new(),
            submissions: Submissions::default(),
            time: 0,
            drained: 0,
        }
    }

    /// Takes note of new packets, and says whether the doorbell had rung.
    pub(super) fn listen(&mut self, context: &Context) -> Result<bool, QueueError> {
        self.submissions.listen(context, &self.ring, &mut self.write).map_err(by("a queue"))
    }

    /// Starts every packet that can start, and says whether anything moved. `submit` hands the device a kernel, and
    /// the time at which the queue reached it.
    pub(super) fn advance(
        &mut self,
        context: &Context,
        submit: impl Fn(Dispatch, u64) -> Running,
    ) -> Result<bool, QueueError> {
        let mut moved = false;
        for _ in 0..MOST_IN_FLIGHT {
            let next = self.read.wrapping_add(self.in_flight.len() as u64);
            if let Some(InFlight { stage: Stage::Gate(gate), completion, .. }) = self.in_flight.back_mut() {
                if !gate.opens(context, &mut self.time)? {
                    break;
                }
                // A packet that only waits is free: runtimes leave it out if they find its wait over, which is a race.
                self.time += completion.map_or(0, |_| context.delay(|timing| timing.barrier_packet_ns));
                self.finish(context, next.wrapping_sub(1), None)?;
            } else if let Some(packet) = self.ready_packet(context, next)? {
                let earlier = if packet.waits_for_earlier_packets() { self.drained } else { 0 };
                self.time = self.time.max(earlier).max(self.submissions.time_of(next));
                let started = context.stamp(self.time);
                let stage = match bits(packet.0[0], 0, 8) {
                    KERNEL_DISPATCH => Stage::Kernel(submit(self.dispatch(&packet, next)?, self.time)),
                    _ => Stage::Gate(gate(&packet)?),
                };
                self.in_flight.push_back(InFlight { stage, completion: packet.completion(), started });
            } else {
                break;
            }
            moved = true;
        }
        Ok(moved)
    }

    /// Completes the packet with this index, and gives the program back every slot that is now free.
    /// A timed kernel brings its own start and end.
    pub(super) fn finish(&mut self, context: &Context, index: u64, times: Option<[u64; 2]>) -> Result<(), QueueError> {
        let Some(packet) = self.in_flight.get_mut(index.wrapping_sub(self.read) as usize) else { return Ok(()) };
        packet.stage = Stage::Finished;
        let (started, end) = times.map_or((packet.started, self.time), |[start, end]| (context.stamp(start), end));
        let completion = packet.completion;
        self.drained = self.drained.max(end);
        while self.in_flight.pop_front_if(|packet| matches!(packet.stage, Stage::Finished)).is_some() {
            context.memory().store(self.slot(self.read), INVALID).map_err(by("a queue"))?;
            self.read = self.read.wrapping_add(1);
            context.memory().store(self.ring.read_pointer, self.read).map_err(by("a queue"))?;
        }
        completion.map_or(Ok(()), |signal| signal.complete(context, started, end))
    }

    pub(super) fn is_running_a_kernel(&self) -> bool {
        self.kernels().next().is_some()
    }

    pub(super) fn cancel(&self) {
        self.kernels().for_each(Running::cancel);
    }

    fn kernels(&self) -> impl Iterator<Item = &Running> {
        self.in_flight.iter().filter_map(|packet| match &packet.stage {
            Stage::Kernel(running) => Some(running),
            _ => None,
        })
    }

    fn slot(&self, index: u64) -> u64 {
        self.ring.base.saturating_add(index.wrapping_mul(PACKET_BYTES) % self.ring.size)
    }

    fn ready_packet(&self, context: &Context, index: u64) -> Result<Option<Packet>, QueueError> {
        let room = MOST_IN_FLIGHT.min((self.ring.size / PACKET_BYTES) as usize);
        if index >= self.write || self.in_flight.len() >= room {
            return Ok(None);
        }
        // The program writes the header last, so the rest is whole once the header is valid.
        let header = context.memory().load::<u16>(self.slot(index)).map_err(by("a queue"))?;
        if header & 0xff == INVALID || header & BARRIER_BIT != 0 && !self.in_flight.is_empty() {
            return Ok(None);
        }
        Ok(Some(Packet(context.dwords(self.slot(index)).map_err(by("a queue"))?)))
    }

    fn dispatch(&self, packet: &Packet, index: u64) -> Result<Dispatch, QueueError> {
        let [header, workgroup_xy, workgroup_z, x, y, z, private_segment_size, group_segment_size, ..] = packet.0;
        if bits(header, 16, 2) == 0 {
            return Err(QueueError::Malformed("a dispatch packet gives its grid 0 dimensions".into()));
        }
        Ok(Dispatch {
            kernel_object: packet.quad(4),
            kernarg: packet.quad(5),
            grid: [x, y, z],
            workgroup: [workgroup_xy as u16, (workgroup_xy >> 16) as u16, workgroup_z as u16],
            group_segment_size,
            private_segment_size,
            packet: self.slot(index),
            queue: self.ring.read_pointer.wrapping_sub(READ_POINTER_OFFSET),
            id: index,
        })
    }
}

fn gate(packet: &Packet) -> Result<Gate, QueueError> {
    let dependencies = || (1..=5).filter_map(|index| Signal::new(packet.quad(index))).collect();
    let [header, _, low, high, length, ..] = packet.0;
    match (bits(header, 0, 8), bits(header, 16, 8)) {
        (BARRIER_AND, _) => Ok(Gate::All(dependencies())),
        (BARRIER_OR, _) => Ok(Gate::Any(dependencies())),
        (VENDOR, VENDOR_BARRIER_VALUE) => Ok(Gate::Value {
            signal: Signal::new(packet.quad(1)),
            value: packet.quad(2).cast_signed(),
            mask: packet.quad(3).cast_signed(),
            condition: packet.0[8],
        }),
        (VENDOR, VENDOR_PM4) => {
            Ok(Gate::Commands(pm4::Buffer::new(join(low & !3, high & 0xffff), bits(length, 0, 20))))
        }
        (VENDOR, VENDOR_EXTENDED_DISPATCH) => Err(QueueError::Unsupported("an extended (cluster) dispatch".into())),
        (AGENT_DISPATCH, _) => Err(QueueError::Unsupported("an agent dispatch".into())),
        (VENDOR, format) => Err(QueueError::Unsupported(format!("AQL vendor packet format {format}"))),
        (kind, _) => Err(QueueError::Unsupported(format!("AQL packet type {kind}"))),
    }
}
