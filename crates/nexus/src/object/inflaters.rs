//! Reading entries of compressed containers without inflating anything twice.
//!
//! An inflater is parked where it stopped, so that the next entry goes on from there. Each may
//! hold a window of over 100 MB, so only a few exist at once, running or parked.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use bytes::Bytes;
use nexus_object::container::{Inflater, Stream};

use super::Holder;
use crate::context::{Context, lock};
use crate::{Error, Result};

const MOST_INFLATERS: usize = 4;

#[derive(Default)]
pub(crate) struct Inflaters {
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    parked: VecDeque<(Arc<Holder>, Inflater<Bytes>)>,
}

/// Inflates entry `index`. Reading a stream's last entry checks the stream's hash; a mismatch
/// then fails that entry, and is reported for the others.
pub(super) fn read(
    context: &Context,
    holder: &Arc<Holder>,
    stream: &Stream,
    index: usize,
) -> Result<Bytes> {
    let entries = &holder.container.entries;
    let (range, is_last) = (entries[index].range.clone(), index + 1 == entries.len());
    let _turn = lock(&holder.turn);
    let wanted = holder.wanted.load(Relaxed);
    let usable =
        |parked: &Inflater<_>| parked.position() <= range.start && (parked.verifies() || !is_last);
    let parked = context.inflaters.start(holder).filter(usable);
    let outcome = (|| {
        let payload = holder.file.bytes.slice(stream.payload.clone());
        let mut inflater = match parked {
            Some(inflater) => inflater,
            None => Inflater::new(stream, payload, is_last || wanted == entries.len())?,
        };
        context.counters.bytes_inflated.add(range.end - inflater.position());
        let bytes = inflater.read_range(range)?;
        if is_last {
            return inflater.finish().map(|()| (bytes, None));
        }
        Ok((bytes, (index + 1 != wanted).then_some(inflater)))
    })();
    let (bytes, rest) = match outcome {
        Ok((bytes, rest)) => (Ok(bytes.into()), rest),
        Err(error) => {
            (Err(Error::data(&holder.file, &error.within(holder.container.range.start))), None)
        }
    };
    context.inflaters.stop(holder, rest);
    bytes
}

impl Inflaters {
    /// Waits for room, and returns the inflater that is parked in `holder`, if there is one.
    fn start(&self, holder: &Arc<Holder>) -> Option<Inflater<Bytes>> {
        let full = |state: &mut State| state.running == MOST_INFLATERS;
        let mut state =
            self.freed.wait_while(lock(&self.state), full).unwrap_or_else(PoisonError::into_inner);
        state.running += 1;
        let own = state.parked.iter().position(|(parked, _)| Arc::ptr_eq(parked, holder));
        let own = own.and_then(|index| state.parked.remove(index));
        if state.running + state.parked.len() > MOST_INFLATERS {
            state.parked.pop_front();
        }
        own.map(|(_, inflater)| inflater)
    }

    fn stop(&self, holder: &Arc<Holder>, rest: Option<Inflater<Bytes>>) {
        let mut state = lock(&self.state);
        state.running -= 1;
        state.parked.extend(rest.map(|inflater| (holder.clone(), inflater)));
        self.freed.notify_one();
    }
}
