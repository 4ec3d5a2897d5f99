//! The channels of HBM or of the memory-side cache. A channel is slower when it keeps turning between reads and writes.

use crate::cache::deal;
use crate::hardware::Hardware;
use crate::pipe::{Pipe, Span};

/// A channel holds 256 consecutive bytes.
const PIECES_IN_CHANNEL: u32 = 4;
/// Traffic is fully mixed once this many of a channel's last 16 requests went the less common way.
const FULLY_MIXED: u32 = 4;

#[derive(Clone, Copy, Default)]
struct Channel {
    pipe: Pipe,
    /// A bit for each of its last requests, set for a write.
    history: u16,
}

pub struct Channels {
    channels: Vec<Channel>,
    /// What a piece takes, by the number of writes in the history.
    piece: [Span; u16::BITS as usize + 1],
}

impl Channels {
    /// The rates are in GB/s, for all the channels together.
    pub fn new(hardware: &Hardware, count: u32, [reading, writing, mixed]: [f64; 3]) -> Channels {
        let piece = std::array::from_fn(|writes| {
            let (writes, reads) = (writes as u32, u16::BITS - writes as u32);
            let mixing = f64::from(writes.min(reads).min(FULLY_MIXED)) / f64::from(FULLY_MIXED);
            let rate = mixing * mixed + (1.0 - mixing) * if writes < reads { reading } else { writing };
            hardware.piece_at(rate / f64::from(count))
        });
        Channels { channels: vec![Channel::default(); count as usize], piece }
    }

    /// Returns when the turn comes of so many pieces, from the one with this number.
    #[inline]
    pub fn book(&mut self, piece: u32, pieces: u32, is_write: bool, window: u64) -> u64 {
        let number = deal(piece / PIECES_IN_CHANNEL, self.channels.len() as u32);
        let channel = &mut self.channels[number as usize];
        channel.history = channel.history << 1 | u16::from(is_write);
        channel.pipe.book(window, self.piece[channel.history.count_ones() as usize].times(pieces))
    }
}
