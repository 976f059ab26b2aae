//! When each dispatch started and ended on the GPU.
//!
//! The GPU writes those times into the packet's completion signal, so each dispatch gets a signal
//! from a pool. If it had one of its own, a barrier follows it and completes that. The program thus
//! still hears from the GPU itself, in order, and never waits for the agent.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::{Session, Tracer, guarded, locked};
use crate::hash::WordMap;
use crate::hsa::{Api, Handle, Packet};
use crate::journal::DispatchStream;
use crate::log::say;
use crate::sys::BlockedSignals;

/// How long finished dispatches on an idle queue may go unrecorded, should the program crash.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// What all queues' timing shares.
pub struct Timing {
    /// One moment, in the runtime's ticks and in the session's nanoseconds.
    origin: (u64, u64),
    ticks_per_second: u64,
    /// Whether the runtime may still be called. It changes only under `polling`.
    running: AtomicBool,
    polling: Mutex<()>,
    /// By the program's own signal: where its kernel's times are.
    borrowed: Mutex<WordMap<Times>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Times {
    InSignal(Handle),
    Known([u64; 2]),
}

impl Timing {
    pub fn new(api: &Api, session: &Session) -> Option<Self> {
        let Some([ticks, ticks_per_second]) = api.profiling_clock() else {
            session.warn("this runtime cannot time dispatches".into());
            return None;
        };
        Some(Self {
            origin: (ticks, session.now()),
            ticks_per_second,
            running: AtomicBool::new(true),
            polling: Mutex::default(),
            borrowed: Mutex::default(),
        })
    }

    /// The times of the dispatch that the program last gave `signal` to, in ticks.
    pub fn times_of(&self, api: &Api, agent: Handle, signal: Handle) -> Option<[u64; 2]> {
        // The lock also keeps the pooled signal from being reused meanwhile.
        match *locked(&self.borrowed).get(&signal)? {
            Times::InSignal(pooled) => api.dispatch_time(agent, pooled),
            Times::Known(times) => Some(times),
        }
    }

    fn nanoseconds(&self, ticks: u64) -> u64 {
        let elapsed = i128::from(ticks) - i128::from(self.origin.0);
        let elapsed = elapsed * 1_000_000_000 / i128::from(self.ticks_per_second);
        (i128::from(self.origin.1) + elapsed).max(0) as u64
    }
}

impl Tracer {
    /// Starts the thread that collects times from idle queues. Busy ones collect their own.
    pub(super) fn start_timing(&'static self) {
        let Some(timing) = &self.timing else { return };
        let poll = move || {
            std::thread::sleep(POLL_INTERVAL);
            let _polling = locked(&timing.polling);
            let running = timing.running.load(Ordering::Relaxed);
            if running {
                self.queues.lanes().iter().for_each(|lane| lane.collect_times());
            }
            running
        };
        let _blocked = BlockedSignals::all();
        let thread = std::thread::Builder::new().name("nexus-timing".into());
        if let Err(error) = thread.spawn(move || guarded(|| while poll() {})) {
            say!(Error, "cannot start a thread, so a crash may lose more times: {error}");
        }
    }

    /// Collects the last times, and makes no further call to the runtime.
    pub fn stop_timing(&self) {
        let Some(timing) = &self.timing else { return };
        let _polling = locked(&timing.polling);
        if timing.running.load(Ordering::Relaxed) {
            self.queues.lanes().iter().for_each(|lane| lane.collect_times());
            timing.running.store(false, Ordering::Relaxed);
        }
    }

    fn running_timing(&self) -> Option<&Timing> {
        self.timing.as_ref().filter(|timing| timing.running.load(Ordering::Relaxed))
    }
}

/// Times the dispatches of one queue. Its pool grows to the most that were ever in flight.
pub struct Stopwatch {
    agent: Handle,
    spare: Vec<Handle>,
    in_flight: VecDeque<InFlight>,
}

#[derive(Clone, Copy)]
struct InFlight {
    number: u64,
    pooled: Handle,
    programs: Handle,
}

impl Stopwatch {
    pub fn new(agent: Handle) -> Self {
        Self { agent, spare: Vec::new(), in_flight: VecDeque::new() }
    }

    /// Appends `packet` to `batch`, timed if it is the recorded dispatch `number`.
    pub fn submit(
        &mut self,
        tracer: &Tracer,
        stream: &mut DispatchStream,
        packet: &Packet,
        number: Option<u64>,
        batch: &mut Vec<Packet>,
    ) {
        let Some(timing) = &tracer.timing else { return batch.push(*packet) };
        if self.spare.is_empty() {
            self.collect(tracer, stream);
        }
        let programs = packet.completion_signal();
        let number = number.filter(|_| tracer.running_timing().is_some());
        let pooled = number.and_then(|_| self.spare.pop().or_else(|| tracer.api.new_signal()));
        let Some((number, pooled)) = number.zip(pooled) else {
            if programs != 0 {
                locked(&timing.borrowed).remove(&programs);
            }
            return batch.push(*packet);
        };
        self.in_flight.push_back(InFlight { number, pooled, programs });
        batch.push(packet.with_completion_signal(pooled));
        if programs != 0 {
            locked(&timing.borrowed).insert(programs, Times::InSignal(pooled));
            batch.push(packet.completing_barrier());
        }
    }

    /// Records the times of finished dispatches, in order of submission.
    pub fn collect(&mut self, tracer: &Tracer, stream: &mut DispatchStream) {
        let Some(timing) = tracer.running_timing() else { return };
        let (api, session) = (&tracer.api, tracer.session);
        while let Some(&done) = self.in_flight.front().filter(|next| api.has_completed(next.pooled))
        {
            self.in_flight.pop_front();
            let times = api.dispatch_time(self.agent, done.pooled);
            done.give_back(timing, times);
            if let Some(times) = times.filter(|_| session.writer.is_open()) {
                let times = times.map(|ticks| timing.nanoseconds(ticks));
                let written = stream.times(&session.writer, done.number, times);
                written.unwrap_or_else(|reason| session.stop(reason));
            }
            api.rearm_signal(done.pooled);
            self.spare.push(done.pooled);
        }
    }

    /// Collects once more and frees the signals, except those that the GPU may still write to.
    pub fn finish(mut self, tracer: &Tracer, stream: &mut DispatchStream, queue_is_gone: bool) {
        let Some(timing) = tracer.running_timing() else { return };
        self.collect(tracer, stream);
        self.in_flight.iter().for_each(|unfinished| unfinished.give_back(timing, None));
        let abandoned = self.in_flight.iter().map(|unfinished| &unfinished.pooled);
        let unused = self.spare.iter().chain(abandoned.filter(|_| queue_is_gone));
        unused.for_each(|signal| tracer.api.destroy_signal(*signal));
    }
}

impl InFlight {
    /// Lets the program's signal stop depending on the pooled one.
    fn give_back(&self, timing: &Timing, times: Option<[u64; 2]>) {
        if self.programs == 0 {
            return;
        }
        let mut borrowed = locked(&timing.borrowed);
        if borrowed.get(&self.programs) == Some(&Times::InSignal(self.pooled)) {
            borrowed.remove(&self.programs);
            borrowed.extend(times.map(|times| (self.programs, Times::Known(times))));
        }
    }
}
