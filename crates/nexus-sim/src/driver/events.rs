//! Events: the interrupts on which a thread sleeps while it waits for an HSA signal.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::errno::{EINVAL, ENOMEM};
use super::lock;

/// The runtime's page of mailboxes has this many slots, and an event's id is its slot.
const SLOTS: usize = 4096;

#[derive(Default)]
pub struct Events {
    table: Mutex<Vec<Event>>,
    fired: Condvar,
}

#[derive(Clone, Default)]
struct Event {
    exists: bool,
    auto_reset: bool,
    is_set: bool,
    waiters: u32,
    /// Counts the times that waiters were woken, so that each sees a wake-up that it slept through.
    wakeups: u64,
}

impl Events {
    pub fn create(&self, auto_reset: bool) -> Result<u32, i32> {
        let mut table = lock(&self.table);
        table.resize(SLOTS, Event::default());
        // To the runtime, id 0 means no event.
        let id = (1..SLOTS).find(|&id| !table[id].exists).ok_or(ENOMEM)?;
        table[id] = Event { exists: true, auto_reset, is_set: false, ..table[id] };
        Ok(id as u32)
    }

    pub fn destroy(&self, id: u32) -> Result<(), i32> {
        self.change(id, |event| {
            event.exists = false;
            self.wake(event);
        })
    }

    /// Wakes every waiter. With none, the event stays set for the next.
    pub fn set(&self, id: u32) -> Result<(), i32> {
        self.change(id, |event| {
            event.is_set = !event.auto_reset || event.waiters == 0;
            self.wake(event);
        })
    }

    pub fn reset(&self, id: u32) -> Result<(), i32> {
        self.change(id, |event| event.is_set = false)
    }

    /// Sleeps until one or `all` of the events are set. Returns false if the time runs out first.
    pub fn wait(&self, ids: &[u32], all: bool, timeout: Duration) -> Result<bool, i32> {
        let mut table = lock(&self.table);
        if !ids.iter().all(|&id| table.get(id as usize).is_some_and(|event| event.exists)) {
            return Err(EINVAL);
        }
        let mut awaited = Vec::with_capacity(ids.len());
        for &id in ids {
            let event = &mut table[id as usize];
            awaited.push((id as usize, event.wakeups + u64::from(!event.is_set)));
            event.is_set &= !event.auto_reset;
            event.waiters += 1;
        }
        let done = |table: &[Event]| {
            let mut fired = awaited.iter().map(|&(id, wakeups)| table[id].wakeups >= wakeups);
            if all { fired.all(|it| it) } else { fired.any(|it| it) }
        };
        let woken = self.fired.wait_timeout_while(table, timeout, |table| !done(table));
        let (mut table, _) = woken.unwrap_or_else(PoisonError::into_inner);
        for &(id, _) in &awaited {
            table[id].waiters -= 1;
        }
        Ok(done(&table))
    }

    fn change(&self, id: u32, change: impl FnOnce(&mut Event)) -> Result<(), i32> {
        let mut table = lock(&self.table);
        table.get_mut(id as usize).filter(|event| event.exists).map(change).ok_or(EINVAL)
    }

    fn wake(&self, event: &mut Event) {
        if event.waiters > 0 {
            event.wakeups += 1;
            self.fired.notify_all();
        }
    }
}
