//! PM4, the command processor's own language, in the buffers that AQL vendor packets point to.

use super::{Context, QueueError, bits, by, join};

const NOP: u32 = 0x10;
const PRED_EXEC: u32 = 0x23;
const WAIT_REG_MEM: u32 = 0x3c;
const RELEASE_MEM: u32 = 0x49;
const ACQUIRE_MEM: u32 = 0x58;

/// A `NOP` with this count is a header alone.
const NO_BODY: u32 = 0x3fff;

/// The commands that are still to run.
pub(super) struct Buffer {
    address: u64,
    dwords: u32,
}

impl Buffer {
    pub(super) fn new(address: u64, dwords: u32) -> Self {
        Self { address, dwords }
    }

    /// Runs commands until one has to wait, and says whether the buffer has ended. Waits move `time` on.
    pub(super) fn run(&mut self, context: &Context, time: &mut u64) -> Result<bool, QueueError> {
        while self.dwords > 0 {
            let [header] = context.dwords(self.address).map_err(by("a PM4 buffer"))?;
            let (kind, count, opcode) = (bits(header, 30, 2), bits(header, 16, 14), bits(header, 8, 8));
            if kind != 3 {
                return Err(QueueError::Unsupported(format!("PM4 packet type {kind}")));
            }
            let length = if (opcode, count) == (NOP, NO_BODY) { 1 } else { count + 2 };
            if length > self.dwords {
                return Err(QueueError::Malformed(format!("PM4 command {opcode:#x} runs past the end of its buffer")));
            }
            if !(Command { context, opcode, address: self.address, length }).run(time)? {
                return Ok(false);
            }
            self.address += 4 * u64::from(length);
            self.dwords -= length;
        }
        Ok(true)
    }
}

struct Command<'a> {
    context: &'a Context,
    opcode: u32,
    address: u64,
    length: u32,
}

impl Command<'_> {
    fn body<const N: usize>(&self) -> Result<[u32; N], QueueError> {
        if self.length as usize <= N {
            return Err(QueueError::Malformed(format!("PM4 command {:#x} is too short", self.opcode)));
        }
        self.context.dwords(self.address + 4).map_err(by("a PM4 buffer"))
    }

    fn run(&self, time: &mut u64) -> Result<bool, QueueError> {
        match self.opcode {
            // `PRED_EXEC` picks the dies that run what follows, so that it runs once. Here everything runs once.
            NOP | PRED_EXEC => {}
            // There is no cache to invalidate: workers compare decoded code with memory by themselves.
            ACQUIRE_MEM => {}
            WAIT_REG_MEM => {
                let [control, low, high, reference, mask] = self.body()?;
                // The other form waits on a register for a cache flush, and we have no cache to flush.
                if bits(control, 4, 2) == 1 {
                    return self.context.holds(join(low, high), mask, bits(control, 0, 3), reference, time);
                }
            }
            RELEASE_MEM => self.release(*time)?,
            opcode => return Err(QueueError::Unsupported(format!("PM4 command {opcode:#x}"))),
        }
        Ok(true)
    }

    fn release(&self, time: u64) -> Result<(), QueueError> {
        let [_, control, low, high, data_low, data_high, event] = self.body()?;
        let (memory, address) = (self.context.memory(), join(low, high));
        self.context.announce(address, time);
        match bits(control, 29, 3) {
            0 => Ok(()),
            1 => memory.store(address, data_low),
            2 => memory.store(address, join(data_low, data_high)),
            3 => memory.store(address, self.context.stamp(time)),
            source => return Err(QueueError::Unsupported(format!("PM4 RELEASE_MEM with data source {source}"))),
        }
        .map_err(by("PM4 RELEASE_MEM"))?;
        if matches!(bits(control, 24, 3), 1 | 2 | 4) {
            self.context.system.interrupt(event);
        }
        Ok(())
    }
}
