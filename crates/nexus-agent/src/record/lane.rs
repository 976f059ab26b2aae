//! The hot path: what happens to each packet.
//!
//! A repeated dispatch takes the lane's own lock, reads the clock, looks its kernel up in the lane's
//! own map and stores one word. It allocates nothing and shares nothing with other queues.

use std::sync::Mutex;

use super::clock::Clock;
use super::timing::Stopwatch;
use super::{Tracer, locked};
use crate::hash::WordMap;
use crate::hsa::{Handle, Packet, PacketKind, Ring};
use crate::journal::{DispatchStream, Launch, Shape};
use crate::{Level, log, sys};

/// Records one queue at a time. The alignment keeps two lanes out of one cache line.
#[repr(align(128))]
pub struct Lane {
    tracer: &'static Tracer,
    logs_packets: bool,
    state: Mutex<State>,
}

struct State {
    queue: u32,
    clock: Clock,
    stream: DispatchStream,
    /// Kernel ids by address, valid while no executable has been unloaded since `unloads`.
    kernels: WordMap<u32>,
    unloads: u64,
    unknown_formats: Vec<[u8; 2]>,
    ring: Option<Ring>,
    stopwatch: Option<Stopwatch>,
    /// Room for a batch that timing rewrites.
    buffer: Vec<Packet>,
}

impl Lane {
    pub fn new(tracer: &'static Tracer) -> Self {
        let state = State {
            queue: 0,
            clock: Clock::default(),
            stream: DispatchStream::new(tracer.session.lane_ids.next()),
            kernels: WordMap::default(),
            unloads: 0,
            unknown_formats: Vec::new(),
            ring: None,
            stopwatch: None,
            buffer: Vec::new(),
        };
        Self { tracer, logs_packets: Level::Detail.is_enabled(), state: Mutex::new(state) }
    }

    /// Starts on a new queue, and times its dispatches if its agent is given.
    pub fn serve(&self, queue: u32, ring: Option<Ring>, timed_on: Option<Handle>) {
        let mut state = locked(&self.state);
        (state.queue, state.ring) = (queue, ring);
        state.stream.switch_to(queue);
        state.stopwatch = timed_on.map(Stopwatch::new);
    }

    /// Records a batch. Returns the packets to submit instead, if it is being timed.
    #[inline]
    pub fn record(&self, packets: &[Packet], first_index: u64) -> Option<Vec<Packet>> {
        let session = self.tracer.session;
        if !session.is_of_this_process() {
            return None;
        }
        let mut guard = locked(&self.state);
        let state = &mut *guard;
        let now = state.clock.now(sys::ticks, || session.now());
        let mut rewritten = state.stopwatch.is_some().then(|| std::mem::take(&mut state.buffer));
        for (packet, index) in packets.iter().zip(first_index..) {
            if self.logs_packets {
                self.log(state.queue, index, packet);
            }
            let number = match packet.kind() {
                PacketKind::Dispatch(address, shape) => self.dispatch(state, address, shape, now),
                PacketKind::Unknown(format) => self.report_unknown(state, format),
                PacketKind::Other => None,
            };
            if let (Some(stopwatch), Some(batch)) = (&mut state.stopwatch, &mut rewritten) {
                stopwatch.submit(self.tracer, &mut state.stream, packet, number, batch);
            }
        }
        let count = rewritten.as_ref().map_or(packets.len(), Vec::len) as u64;
        if let Some(ring) = &mut state.ring
            && !ring.has_room(&self.tracer.api, count)
        {
            let ring = *ring;
            drop(guard);
            ring.wait_for_room(&self.tracer.api, count);
        }
        rewritten
    }

    /// Takes back what [`Self::record`] returned.
    pub fn return_buffer(&self, mut buffer: Vec<Packet>) {
        buffer.clear();
        locked(&self.state).buffer = buffer;
    }

    /// Records the times of the dispatches that have finished, unless the lane is busy.
    pub fn collect_times(&self) {
        if let Ok(mut state) = self.state.try_lock()
            && let State { stopwatch: Some(stopwatch), stream, .. } = &mut *state
        {
            stopwatch.collect(self.tracer, stream);
        }
    }

    /// Ends the service of a queue. If it is `gone`, no packet can complete a signal any more.
    pub fn retire(&self, gone: bool) {
        let State { stopwatch, stream, .. } = &mut *locked(&self.state);
        if let Some(stopwatch) = stopwatch.take() {
            stopwatch.finish(self.tracer, stream, gone);
        }
    }

    /// Returns the dispatch's number in the lane, if it was recorded.
    #[inline]
    fn dispatch(&self, state: &mut State, address: u64, shape: Shape, now: u64) -> Option<u64> {
        let session = self.tracer.session;
        let unloads = self.tracer.code.unloads();
        if state.unloads != unloads {
            state.unloads = unloads;
            state.kernels.clear();
        }
        let kernel = match state.kernels.get(&address) {
            Some(kernel) => *kernel,
            None => *state.kernels.entry(address).or_insert(self.tracer.kernel_id(address)),
        };
        if session.writer.is_open() {
            match state.stream.dispatch(&session.writer, Launch { kernel, shape }, now) {
                Ok(number) => return Some(number),
                Err(reason) => session.stop(reason),
            }
        }
        session.writer.count_dropped();
        None
    }

    #[cold]
    fn report_unknown(&self, state: &mut State, unknown: [u8; 2]) -> Option<u64> {
        if !state.unknown_formats.contains(&unknown) {
            state.unknown_formats.push(unknown);
            let what = match unknown {
                [0, format] => format!("vendor packets of unknown format {format}"),
                [kind, _] => format!("packets of unknown type {kind}"),
            };
            self.tracer.session.warn(format!(
                "the program submitted {what}; any kernels that they ran are missing"
            ));
        }
        None
    }

    #[cold]
    fn log(&self, queue: u32, index: u64, packet: &Packet) {
        let name = match packet.kind() {
            PacketKind::Dispatch(address, _) => {
                format!(" kernel={}", self.tracer.kernel_name(address))
            }
            _ => String::new(),
        };
        log(Level::Detail, format_args!("queue {queue} packet {index}: {packet}{name}"));
    }
}
