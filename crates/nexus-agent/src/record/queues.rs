//! The program's queues, and the lanes that record them.

use std::sync::{Mutex, MutexGuard};

use super::{Lane, Tracer, locked};
use crate::hash::WordMap;
use crate::hsa::{Handle, Ring, Status};
use crate::journal::{Event, Queue};
use crate::log::say;

#[derive(Default)]
pub struct Queues {
    list: Mutex<List>,
    cooperative: Mutex<()>,
}

#[derive(Default)]
struct List {
    traced: WordMap<Traced>,
    /// Lanes are reused rather than freed, so a late packet never finds one gone, and a program
    /// that makes queues in a loop grows neither its memory nor its journal by much.
    idle: Vec<&'static Lane>,
    /// The inner queues of cooperative wrappers that have no users left.
    retired: WordMap<Handle>,
}

struct Traced {
    lane: &'static Lane,
    agent: Handle,
    /// The cooperative queue that this one wraps.
    inner: Option<Handle>,
    /// How many times it was handed out and not yet destroyed.
    users: u32,
}

impl Queues {
    /// Keeps other threads from creating or releasing a cooperative queue.
    pub fn lock_cooperative(&self) -> MutexGuard<'_, ()> {
        locked(&self.cooperative)
    }

    /// The wrapper of the cooperative queue of `agent`, if it has one, with one more user.
    pub fn share(&self, agent: Handle) -> Option<Handle> {
        let mut list = locked(&self.list);
        let mut all = list.traced.iter_mut();
        let (queue, traced) =
            all.find(|(_, traced)| traced.agent == agent && traced.inner.is_some())?;
        traced.users += 1;
        Some(*queue)
    }

    pub fn lanes(&self) -> Vec<&'static Lane> {
        locked(&self.list).traced.values().map(|traced| traced.lane).collect()
    }
}

impl Tracer {
    /// Starts recording `queue`, if `register` can have its packets sent to a lane.
    pub fn attach(
        &'static self,
        agent: Handle,
        queue: Handle,
        inner: Option<Handle>,
        register: impl FnOnce(&'static Lane) -> bool,
    ) -> bool {
        let Some(gpu) = self.gpu_index(agent) else { return false };
        let mut list = locked(&self.queues.list);
        if let Some(traced) = list.traced.get_mut(&queue) {
            // An earlier tool hands one queue to several users.
            traced.users += 1;
            return true;
        }
        let lane = list.idle.pop().unwrap_or_else(|| Box::leak(Box::new(Lane::new(self))));
        if !register(lane) {
            list.idle.push(lane);
            return false;
        }
        let id = self.session.queue_ids.next();
        say!(Detail, "queue {id} created at {queue:#x} on GPU {gpu}");
        self.session.record(&Event::Queue(Queue { id, gpu }));
        let timed = self.timing.is_some() && self.api.enable_profiling(queue);
        lane.serve(id, Ring::behind(&self.api, queue), timed.then_some(agent));
        list.traced.insert(queue, Traced { lane, agent, inner, users: 1 });
        true
    }

    /// Does the work of `hsa_queue_destroy`, through `destroy`.
    pub fn detach(&self, queue: Handle, destroy: impl FnOnce(Handle) -> Status) -> Status {
        const SUCCESS: Status = 0;
        let mut list = locked(&self.queues.list);
        let Some(traced) = list.traced.get_mut(&queue) else {
            // A later tool may release a cooperative queue through a handle that it gave back.
            let target = list.retired.get(&queue).copied().unwrap_or(queue);
            drop(list);
            return destroy(target);
        };
        let Traced { lane, inner, .. } = *traced;
        traced.users -= 1;
        if traced.users > 0 {
            drop(list);
            return if inner.is_some() { SUCCESS } else { destroy(queue) };
        }
        list.traced.remove(&queue);
        list.retired.extend(inner.map(|inner| (queue, inner)));
        drop(list);
        let status = {
            let _one_at_a_time = inner.map(|_| self.queues.lock_cooperative());
            destroy(inner.unwrap_or(queue))
        };
        say!(Detail, "queue at {queue:#x} destroyed");
        // A cooperative queue may live on for other users, and still complete the lane's signals.
        lane.retire(inner.is_none());
        locked(&self.queues.list).idle.push(lane);
        status
    }
}
