//! Copy queues, whose packets are those of the System DMA engines.

use super::time::Submissions;
use super::transfer::Transfer;
use super::{Context, QueueError, Ring, bits, by, join};

const NOP: u32 = 0;
const COPY: u32 = 1;
const FENCE: u32 = 5;
const TRAP: u32 = 6;
const POLL: u32 = 8;
const ATOMIC: u32 = 10;
const FILL: u32 = 11;
const TIMESTAMP: u32 = 13;

const COPY_LINEAR: u32 = 0;
const COPY_RECTANGLE: u32 = 4;
const COPY_SWAP: u32 = 9;
const TIMESTAMP_GLOBAL: u32 = 2;
const ATOMIC_ADD_64: u32 = 47;

/// The one flag in a linear copy's header that our engines have. It adds a second destination.
const BROADCAST: u32 = 1 << 27;
const SWAP_ALIGNMENT: u64 = 64;

/// About how many bytes a packet moves before the other queues get their turn.
const TURN_BYTES: u64 = 1 << 20;
const TURN_PACKETS: usize = 256;

/// What came of one turn at a packet.
enum Turn {
    /// It is finished, and was this many dwords long.
    Finished(u32),
    Unfinished,
    Waiting,
}

pub(super) struct Sdma {
    ring: Ring,
    read: u64,
    write: u64,
    /// The bytes, or for a rectangle the rows, that earlier turns of the current packet have moved.
    progress: u64,
    submissions: Submissions,
    /// Simulated.
    time: u64,
    transfer: Transfer,
}

impl Sdma {
    pub(super) fn new(ring: Ring, read: u64) -> Self {
        Self {
            ring,
            read,
            write: read,
            progress: 0,
            submissions: Submissions::default(),
            time: 0,
            transfer: Transfer::default(),
        }
    }

    /// Takes note of new packets, and says whether the doorbell had rung.
    pub(super) fn listen(&mut self, context: &Context) -> Result<bool, QueueError> {
        self.submissions.listen(context, &self.ring, &mut self.write).map_err(by("a copy queue"))
    }

    /// Takes one turn, and says whether anything moved.
    pub(super) fn advance(&mut self, context: &Context) -> Result<bool, QueueError> {
        for finished in 0..TURN_PACKETS {
            match if self.read < self.write { self.turn(context)? } else { Turn::Waiting } {
                Turn::Finished(dwords) => self.read = self.read.saturating_add(4 * u64::from(dwords)),
                Turn::Unfinished => break,
                Turn::Waiting => return Ok(finished > 0),
            }
            self.progress = 0;
            context.memory().store(self.ring.read_pointer, self.read).map_err(by("a copy queue"))?;
        }
        Ok(true)
    }

    /// The current packet, which may wrap around the end of the ring.
    fn packet<const N: usize>(&self, context: &Context) -> Result<[u32; N], QueueError> {
        if self.write - self.read < 4 * N as u64 {
            return Err(QueueError::Malformed("a copy queue's write pointer is in the middle of a packet".into()));
        }
        let mut dwords = [[0; 4]; N];
        let offset = self.read % self.ring.size;
        let (head, tail) = dwords.as_flattened_mut().split_at_mut((4 * N).min((self.ring.size - offset) as usize));
        context.memory().read(self.ring.base.saturating_add(offset), head).map_err(by("a copy queue"))?;
        if !tail.is_empty() {
            context.memory().read(self.ring.base, tail).map_err(by("a copy queue"))?;
        }
        Ok(dwords.map(u32::from_le_bytes))
    }

    fn turn(&mut self, context: &Context) -> Result<Turn, QueueError> {
        let memory = context.memory();
        let [header] = self.packet(context)?;
        self.time = self.time.max(self.submissions.time_of(self.read));
        if !matches!(bits(header, 0, 8), NOP | COPY | FILL) {
            self.transfer.end(context);
        }
        Ok(match (bits(header, 0, 8), bits(header, 8, 8)) {
            (NOP, _) => Turn::Finished(1 + bits(header, 16, 14)),
            // Flags change this packet's length, so one that was overlooked would turn data into commands.
            (COPY, COPY_LINEAR) if header == COPY => self.copy_linear::<7>(context)?,
            (COPY, COPY_LINEAR) if header == COPY | BROADCAST => self.copy_linear::<9>(context)?,
            (COPY, COPY_SWAP) if bits(header, 16, 16) == 0 => self.swap(context)?,
            (COPY, COPY_RECTANGLE) => self.copy_rectangle(context)?,
            (FILL, 0) => {
                let [_, low, high, data, count] = self.packet(context)?;
                let pattern = &data.to_le_bytes()[..if bits(header, 30, 2) == 0 { 1 } else { 4 }];
                let total = byte_count(count).next_multiple_of(pattern.len() as u64);
                self.charge(context, join(low, high), None, total);
                let (offset, len) = self.next_piece(total);
                context.device.will_write(join(low, high).saturating_add(offset), len);
                memory.fill(join(low, high).saturating_add(offset), len, pattern).map_err(by("a fill"))?;
                self.turn_towards(total, 5)
            }
            (FENCE, 0) => {
                let [_, low, high, data] = self.packet(context)?;
                context.announce(join(low, high), self.time);
                memory.store(join(low, high), data).map_err(by("a copy queue's fence"))?;
                Turn::Finished(4)
            }
            (TRAP, 0) => {
                let [_, event] = self.packet(context)?;
                context.system.interrupt(bits(event, 0, 28));
                Turn::Finished(2)
            }
            (POLL, 0) => {
                let [_, low, high, reference, mask, _] = self.packet(context)?;
                // The other form waits on a register for a cache flush, and we have no cache to flush.
                let polls_memory = bits(header, 31, 1) != 0;
                if polls_memory
                    && !context.holds(join(low, high), mask, bits(header, 28, 3), reference, &mut self.time)?
                {
                    return Ok(Turn::Waiting);
                }
                Turn::Finished(6)
            }
            (ATOMIC, 0) if bits(header, 25, 7) == ATOMIC_ADD_64 => {
                let [_, low, high, data_low, data_high, ..] = self.packet::<8>(context)?;
                let add = |value: u64| value.wrapping_add(join(data_low, data_high));
                context.announce(join(low, high), self.time);
                memory.update(join(low, high), add).map_err(by("a copy queue's atomic"))?;
                Turn::Finished(8)
            }
            (TIMESTAMP, TIMESTAMP_GLOBAL) => {
                let [_, low, high] = self.packet(context)?;
                memory.store(join(low, high), context.stamp(self.time)).map_err(by("a copy queue's timestamp"))?;
                Turn::Finished(3)
            }
            (op, sub_op) => {
                let name = name_of_unsupported(op, sub_op);
                let packet = format!("SDMA packet {op}.{sub_op} ({name}, header {header:#010x})");
                return Err(QueueError::Unsupported(packet));
            }
        })
    }

    /// Spends the simulated time of the whole packet, in its first turn.
    fn charge(&mut self, context: &Context, to: u64, from: Option<u64>, bytes: u64) {
        if self.progress == 0 {
            self.transfer.extend(context, &mut self.time, to, from, bytes);
        }
    }

    /// The offset and length of this turn's share of `total` bytes.
    fn next_piece(&mut self, total: u64) -> (u64, u64) {
        let offset = self.progress.min(total);
        self.progress = total.min(offset + TURN_BYTES);
        (offset, self.progress - offset)
    }

    fn turn_towards(&self, total: u64, dwords: u32) -> Turn {
        if self.progress >= total { Turn::Finished(dwords) } else { Turn::Unfinished }
    }

    /// After the source, a packet of `N` dwords has nothing but destinations.
    fn copy_linear<const N: usize>(&mut self, context: &Context) -> Result<Turn, QueueError> {
        let packet = self.packet::<N>(context)?;
        let total = byte_count(packet[1]);
        self.charge(context, join(packet[5], packet[6]), Some(join(packet[3], packet[4])), total);
        let (offset, len) = self.next_piece(total);
        let address = |dword: usize| join(packet[dword], packet[dword + 1]).saturating_add(offset);
        for destination in (5..N).step_by(2) {
            context.device.will_write(address(destination), len);
            context.memory().copy(address(destination), address(3), len).map_err(by("a copy"))?;
        }
        Ok(self.turn_towards(total, N as u32))
    }

    fn swap(&mut self, context: &Context) -> Result<Turn, QueueError> {
        let [_, count, _, a_low, a_high, b_low, b_high] = self.packet(context)?;
        let sides = [join(a_low, a_high), join(b_low, b_high)];
        if let Some(address) = sides.iter().find(|address| !address.is_multiple_of(SWAP_ALIGNMENT)) {
            let complaint = format!("a swap's address {address:#x} is not a multiple of {SWAP_ALIGNMENT}");
            return Err(QueueError::Malformed(complaint));
        }
        let total = byte_count(count);
        self.charge(context, sides[0], Some(sides[1]), 2 * total);
        let (offset, len) = self.next_piece(total);
        let [a, b] = sides.map(|address| address.saturating_add(offset));
        [a, b].into_iter().for_each(|side| context.device.will_write(side, len));
        let (memory, mut from_a) = (context.memory(), vec![0; len as usize]);
        let exchange = memory.read(a, &mut from_a).and_then(|()| memory.copy(a, b, len));
        exchange.and_then(|()| memory.write(b, &from_a)).map_err(by("a swap"))?;
        Ok(self.turn_towards(total, 7))
    }

    fn copy_rectangle(&mut self, context: &Context) -> Result<Turn, QueueError> {
        let packet = self.packet::<13>(context)?;
        let field = |dword: usize, lowest, count| u64::from(bits(packet[dword], lowest, count));
        // Positions and pitches count elements; pitches and sizes are stored less one.
        let element = 1 << field(0, 29, 3);
        let row_address = |side: usize, y: u64, z: u64| {
            let x = field(side + 2, 0, 14);
            let y = (field(side + 2, 16, 14) + y) * (field(side + 3, 13, 19) + 1);
            let z = (field(side + 3, 0, 11) + z) * (field(side + 4, 0, 28) + 1);
            join(packet[side], packet[side + 1]).saturating_add((x + y + z) * element)
        };
        let (row_bytes, height) = ((field(11, 0, 14) + 1) * element, field(11, 16, 14) + 1);
        let rows = height * (field(12, 0, 11) + 1);
        self.charge(context, row_address(6, 0, 0), Some(row_address(1, 0, 0)), rows * row_bytes);
        let end = rows.min(self.progress + TURN_BYTES.div_ceil(row_bytes.max(256)));
        for row in self.progress..end {
            let (y, z) = (row % height, row / height);
            context.device.will_write(row_address(6, y, z), row_bytes);
            context.memory().copy(row_address(6, y, z), row_address(1, y, z), row_bytes).map_err(by("a copy"))?;
        }
        self.progress = end;
        Ok(self.turn_towards(rows, 13))
    }
}

/// Counts are stored less one.
fn byte_count(dword: u32) -> u64 {
    u64::from(bits(dword, 0, 30)) + 1
}

fn name_of_unsupported(op: u32, sub_op: u32) -> &'static str {
    match (op, sub_op) {
        (COPY, COPY_LINEAR | COPY_SWAP) => "a copy with flags, such as to wait, signal or follow a pointer",
        (COPY, 10) => "a multicast copy",
        (COPY, _) => "another kind of copy",
        (2, _) => "a write of inline data",
        (4, _) => "an indirect buffer",
        (FENCE, 2) => "a 64-bit fence",
        (POLL, 5) => "a 64-bit poll",
        (ATOMIC, _) => "an atomic other than a 64-bit add",
        (17, _) => "a cache request",
        _ => "unknown",
    }
}
