//! The command processor: a thread that retires the packets of every queue in order.

use std::collections::HashSet;
use std::sync::{Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::blit::Outcome;
use super::errno::{EINVAL, ENOMEM};
use super::kernels::Kernels;
use super::log::Log;
use super::packet::{Command, Dispatch, Ring};
use super::{Driver, lock, os, warn};

/// The runtime maps 8 KiB of doorbells, of 8 bytes each.
const MOST_QUEUES: usize = 1024;
/// Packets that one queue retires before the next has its turn.
const TURN: u64 = 256;

/// Rings are polled, since ringing a doorbell is a plain store. After the last packet the thread
/// stays awake for this long, and then naps for a growing share of the time it has been idle.
const AWAKE: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(5);

pub struct Queues {
    state: Mutex<State>,
    thread: OnceLock<Option<Thread>>,
}

struct State {
    /// Indexed by queue id.
    queues: Vec<Option<Queue>>,
    engine: Engine,
}

struct Queue {
    id: u32,
    gpu: u32,
    ring: Ring,
}

struct Engine {
    kernels: Kernels,
    log: Option<Log>,
    /// The subjects of warnings so far: a loop must not flood the terminal.
    warned: HashSet<String>,
}

impl Queues {
    pub fn new(log: Option<Log>) -> Self {
        let engine = Engine { kernels: Kernels::default(), log, warned: HashSet::new() };
        Self { state: Mutex::new(State { queues: Vec::new(), engine }), thread: OnceLock::new() }
    }

    /// Cuts a nap short.
    pub fn wake(&self) {
        if let Some(Some(thread)) = self.thread.get() {
            thread.unpark();
        }
    }
}

impl Driver {
    pub(super) fn add_queue(&'static self, ring: Ring, gpu: u32) -> Result<u32, i32> {
        let thread = self.queues.thread.get_or_init(|| {
            let builder = thread::Builder::new().name("nexus-sim".into());
            let spawned = os::without_signals(|| builder.spawn(|| self.poll_forever()));
            spawned.ok().map(|handle| handle.thread().clone())
        });
        let thread = thread.as_ref().ok_or(ENOMEM)?;
        let queues = &mut lock(&self.queues.state).queues;
        let id = queues.iter().position(Option::is_none).unwrap_or(queues.len());
        if id == MOST_QUEUES {
            return Err(ENOMEM);
        } else if id == queues.len() {
            queues.push(None);
        }
        queues[id] = Some(Queue { id: id as u32, gpu, ring });
        thread.unpark();
        Ok(id as u32)
    }

    /// Retires what the queue still holds, so that the log does not depend on the thread's timing.
    pub(super) fn remove_queue(&self, id: u32) -> Result<(), i32> {
        let mut state = lock(&self.queues.state);
        let queue = state.queues.get_mut(id as usize).and_then(Option::take).ok_or(EINVAL)?;
        state.engine.run(self, &queue, queue.ring.slots());
        Ok(())
    }

    /// Does the same for every queue, for a program that exits without waiting for the GPU.
    pub fn drain(&self) {
        let State { queues, engine } = &mut *lock(&self.queues.state);
        // Each pass can open a barrier on a queue that came earlier.
        let mut budget: u64 = queues.iter().flatten().map(|queue| queue.ring.slots()).sum();
        while let retired @ 1.. = engine.give_turns(self, queues)
            && retired <= budget
        {
            budget -= retired;
        }
    }

    fn poll_forever(&self) {
        let mut last_work = Instant::now();
        loop {
            let (retired, has_queues) = {
                let State { queues, engine } = &mut *lock(&self.queues.state);
                (engine.give_turns(self, queues), queues.iter().any(Option::is_some))
            };
            if retired > 0 {
                last_work = Instant::now();
            } else if !has_queues {
                thread::park();
                last_work = Instant::now();
            } else if let Some(idle) = last_work.elapsed().checked_sub(AWAKE) {
                thread::park_timeout((AWAKE + idle / 8).min(LONGEST_NAP));
            } else {
                thread::yield_now();
            }
        }
    }
}

impl Engine {
    fn give_turns(&mut self, driver: &Driver, queues: &[Option<Queue>]) -> u64 {
        queues.iter().flatten().map(|queue| self.run(driver, queue, TURN)).sum()
    }

    /// Retires up to `most` packets, and returns how many.
    fn run(&mut self, driver: &Driver, queue: &Queue, most: u64) -> u64 {
        let retired = (0..most).take_while(|_| self.retire(driver, queue)).count();
        self.flush_log();
        retired as u64
    }

    /// Retires the queue's oldest packet, unless there is none or it has to wait.
    fn retire(&mut self, driver: &Driver, queue: &Queue) -> bool {
        let Some(packet) = queue.ring.head() else { return false };
        let completion = packet.completion().map(|signal| (signal, os::now()));
        match packet.command() {
            Command::Dispatch(dispatch) if !self.dispatch(driver, queue, &dispatch) => {
                return false;
            }
            Command::Barrier { is_open: false } => return false,
            Command::Dispatch(_) | Command::Barrier { .. } => {}
            Command::Pm4 => self.kernels.forget(),
            Command::Unknown { kind, format } => {
                let subject = format!("a packet of type {kind} and format {format}");
                self.warn_once(subject, "was skipped, because it is not simulated");
            }
        }
        queue.ring.pop();
        if let Some((signal, start_time)) = completion {
            // Whoever learns that a dispatch is done must find it in the log.
            self.flush_log();
            if let Some(event) = signal.complete(start_time) {
                // A waiter that saw the new value may have destroyed the event already.
                let _ = driver.events.set(event);
            }
        }
        true
    }

    /// Returns false if the kernel is waiting for a value in memory.
    fn dispatch(&mut self, driver: &Driver, queue: &Queue, dispatch: &Dispatch) -> bool {
        let kernel = self.kernels.identify(driver, dispatch);
        let outcome = kernel.blit.map(|blit| blit.run(&mut lock(&driver.memory), dispatch));
        let problem = match outcome {
            None | Some(Ok(Outcome::Done)) => None,
            Some(Ok(Outcome::Waiting)) => return false,
            Some(Ok(Outcome::UnknownLayout)) => {
                Some("did nothing, because this runtime's arguments for it are not known".into())
            }
            Some(Err(fault)) => Some(format!(
                "was stopped at {} bytes from {:#x}, which are not all GPU memory",
                fault.size, fault.address
            )),
        };
        if let Some(log) = &mut self.log {
            log.add(queue.gpu, queue.id, dispatch, &kernel.symbol);
        }
        if let Some(problem) = problem {
            let subject = format!("the kernel {}", kernel.symbol);
            self.warn_once(subject, &problem);
        }
        true
    }

    fn flush_log(&mut self) {
        if let Some(Err(error)) = self.log.as_mut().map(Log::flush) {
            warn(format_args!("the log ends here, because it cannot be written: {error}"));
            self.log = None;
        }
    }

    fn warn_once(&mut self, subject: String, problem: &str) {
        if !self.warned.contains(&subject) {
            warn(format_args!("{subject} {problem}"));
            self.warned.insert(subject);
        }
    }
}
