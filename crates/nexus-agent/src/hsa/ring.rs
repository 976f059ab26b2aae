//! Keeps the intercept queues of ROCm 5 from overflowing.
//!
//! An intercept queue tells the program that its packets were consumed as soon as they are passed
//! on, so the program no longer waits for a slow GPU, and the GPU's own ring fills. Before ROCm 6.0
//! the runtime then aborts. The cure is to wait for room in that ring, which is where the untraced
//! program would have waited. No function gives that ring, so it is found in the runtime's objects,
//! whose layout is the same from 5.2 to 5.7.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use super::{Api, Handle};

/// The runtime's object for a queue is named right after the queue's public part.
const OBJECT: u64 = 256;
/// In that object: its own public part, the one that the program knows, and what it wraps.
const OWN_QUEUE: u64 = 24;
const PROGRAMS_QUEUE: u64 = 32;
const WRAPPED: u64 = 40;
/// In the public part.
const SIZE: u64 = 24;

/// The queue that the GPU reads, behind an intercept queue.
#[derive(Clone, Copy)]
pub struct Ring {
    queue: Handle,
    packets: u64,
    /// The read index when it was last loaded. It only grows.
    read: u64,
}

impl Ring {
    /// The ring behind `wrapper`, if this runtime needs protecting and is laid out as expected.
    pub fn behind(api: &Api, wrapper: Handle) -> Option<Self> {
        // Through this file a wrong guess is an error, not a crash.
        let memory = api.overflows.then(|| File::open("/proc/self/mem").ok())??;
        let word = |base: u64, offset: u64| {
            let mut bytes = [0; 8];
            memory.read_exact_at(&mut bytes, base.checked_add(offset)?).ok()?;
            Some(u64::from_ne_bytes(bytes))
        };
        let wrapped = word(word(wrapper, OBJECT)?, WRAPPED)?;
        let queue = word(wrapped, OWN_QUEUE)?;
        let is_right = word(wrapped, PROGRAMS_QUEUE)? == wrapper && word(queue, OBJECT)? == wrapped;
        is_right.then_some(Self { queue, packets: u64::from(word(queue, SIZE)? as u32), read: 0 })
    }

    /// Whether waiting would not help the runtime to take `count` packets, for which it wants one
    /// slot more. The read index is costly to load, so an old one serves for as long as it can.
    #[inline]
    pub fn has_room(&mut self, api: &Api, count: u64) -> bool {
        let Some((read, written)) = api.next.load_read_index.zip(api.next.load_write_index) else {
            return true;
        };
        // SAFETY: the queue lives as long as its wrapper, whose packets are being handled.
        let needed = unsafe { written(self.queue) }.saturating_add(count);
        if needed.saturating_sub(self.read) >= self.packets {
            // SAFETY: as above.
            self.read = unsafe { read(self.queue) };
        }
        count >= self.packets || needed.saturating_sub(self.read) < self.packets
    }

    pub fn wait_for_room(mut self, api: &Api, count: u64) {
        while !self.has_room(api, count) {
            std::thread::sleep(Duration::from_micros(10));
        }
    }
}
