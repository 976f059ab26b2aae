//! The functions that the runtime calls. Each does what the program asked for, whatever happens to
//! the recording, and none lets a panic out.

use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use super::api::slot;
use super::creation::{self, Descriptor, Request};
use super::table::Tables;
use super::{Api, Handle, Packet, SUCCESS, Status};
use crate::Level;
use crate::log::say;
use crate::record::{Lane, Session, Tracer, guarded};
use crate::sys::Global;

type Pointer = *mut c_void;
type PacketWriter = unsafe extern "C" fn(*const Packet, u64);
pub type PacketHandler = unsafe extern "C" fn(*const Packet, u64, u64, Pointer, PacketWriter);

const ERROR: Status = 0x1000;

/// The latest initialisation of the runtime. It is set before any hook is installed.
static TRACER: Global<Tracer> = Global::new();
static HOOKED: AtomicBool = AtomicBool::new(false);

/// Runs among the libraries' destructors when the process exits.
#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = Session::finish_after_destructors;

/// Starts tracing. The HSA runtime calls this during `hsa_init`.
///
/// # Safety
/// `root` is the runtime's `HsaApiTable`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OnLoad(
    root: *mut c_void,
    _version: u64,
    _failed_count: u64,
    _failed_names: *const *const c_char,
) -> bool {
    // An old runtime loads a library twice if it is listed twice.
    if HOOKED.swap(true, Ordering::AcqRel) {
        return true;
    }
    // This library has its own copy of `std`, so the program's hook is not affected.
    std::panic::set_hook(Box::new(|panic| say!(Error, "{panic}")));
    guarded(|| {
        // SAFETY: the caller's promise.
        let tables = unsafe { Tables::open(root.cast()) };
        let opened = tables.and_then(|tables| Ok((Api::new(&tables)?, tables)));
        let session = Session::begin(opened.as_ref().ok().map(|(api, _)| api))?;
        match opened {
            Ok((api, tables)) => {
                let tracer = Tracer::start(api, session);
                TRACER.set(Some(tracer));
                install(&tables, tracer);
            }
            Err(reason) => session.warn(format!("nothing was traced: {reason}")),
        }
        Some(())
    });
    // After a failure nothing is hooked. Saying so would only make the runtime complain as well.
    true
}

/// Stops using the runtime. It calls this during `hsa_shut_down`, and may then start again.
#[unsafe(no_mangle)]
pub extern "C" fn OnUnload() {
    leave_runtime();
    HOOKED.store(false, Ordering::Release);
}

extern "C" fn leave_runtime() {
    if let Some(tracer) = TRACER.get().filter(|tracer| tracer.session.is_of_this_process()) {
        guarded(|| tracer.stop_timing());
    }
}

fn install(tables: &Tables, tracer: &Tracer) {
    tables.hook(slot::queue_create, queue_create);
    tables.hook(slot::intercept_create, intercept_create);
    tables.hook(slot::amd_queue_create, amd_queue_create);
    tables.hook(slot::counted_queue_acquire, counted_queue_acquire);
    tables.hook(slot::queue_destroy, queue_destroy);
    tables.hook(slot::load_code_object, load_code_object);
    tables.hook(slot::load_agent_code_object, load_agent_code_object);
    tables.hook(slot::executable_freeze, executable_freeze);
    tables.hook(slot::executable_destroy, executable_destroy);
    if tracer.timing.is_some() {
        tables.hook(slot::set_profiler_enabled, set_profiler_enabled);
        tables.hook(slot::get_dispatch_time, get_dispatch_time);
        // Some runtimes never unload their tools. This runs before their own destructors.
        crate::sys::at_exit(leave_runtime);
    }
    if Level::Detail.is_enabled() {
        tables.hook(slot::pool_allocate, pool_allocate);
        tables.hook(slot::memory_allocate, memory_allocate);
    }
}

/// Calls the function that was in a hook's slot, with the hook's own arguments. `?` marks a
/// function that not every runtime has.
macro_rules! forward {
    ($function:ident($($argument:expr),*)) => {
        forward!(@TRACER.get().map(|tracer| tracer.api.next.$function), $($argument),*)
    };
    ($function:ident?($($argument:expr),*)) => {
        forward!(@TRACER.get().and_then(|tracer| tracer.api.next.$function), $($argument),*)
    };
    (@$next:expr, $($argument:expr),*) => {
        match $next {
            // SAFETY: the arguments are those that the program gave for this very function.
            Some(next) => unsafe { next($($argument),*) },
            None => ERROR,
        }
    };
}

/// The tracer, unless this is a forked child, whose copies of its locks may be held for ever.
fn tracer() -> Option<&'static Tracer> {
    TRACER.get().filter(|tracer| tracer.session.is_of_this_process() && !creation::is_inner_call())
}

/// The tracer, if a new queue on `agent` is to be recorded.
fn tracer_for(agent: Handle) -> Option<&'static Tracer> {
    tracer().filter(|tracer| tracer.gpu_index(agent).is_some())
}

fn observe(record: impl FnOnce(&'static Tracer)) {
    if let Some(tracer) = tracer() {
        guarded(|| record(tracer));
    }
}

unsafe extern "C" fn queue_create(
    agent: Handle,
    packets: u32,
    kind: u32,
    on_error: Pointer,
    data: Pointer,
    private_bytes: u32,
    group_bytes: u32,
    queue: *mut Handle,
) -> Status {
    let request = Request { agent, packets, kind, on_error, data, private_bytes, group_bytes };
    let tracer = tracer_for(agent).filter(|_| !queue.is_null());
    match tracer.and_then(|tracer| guarded(|| creation::create(tracer, request))) {
        Some(Ok(made)) => {
            // SAFETY: the program gave this place for the result.
            unsafe { queue.write(made) };
            SUCCESS
        }
        Some(Err(status)) => status,
        None => forward!(queue_create(
            agent,
            packets,
            kind,
            on_error,
            data,
            private_bytes,
            group_bytes,
            queue
        )),
    }
}

/// A later tool answers `hsa_queue_create` with this call, and never calls the hook above.
unsafe extern "C" fn intercept_create(
    agent: Handle,
    size: u32,
    kind: u32,
    on_error: Pointer,
    data: Pointer,
    private: u32,
    group: u32,
    queue: *mut Handle,
) -> Status {
    let status =
        forward!(intercept_create(agent, size, kind, on_error, data, private, group, queue));
    if status == SUCCESS {
        // SAFETY: the call succeeded, so it wrote the queue there.
        observe(|tracer| _ = creation::attach(tracer, agent, unsafe { queue.read() }, None));
    }
    status
}

unsafe extern "C" fn amd_queue_create(agent: Handle, list: *mut Descriptor, count: u32) -> Status {
    let tracer = tracer_for(agent).filter(|_| !list.is_null() && count > 0);
    let traced = tracer.and_then(|tracer| {
        let next = tracer.api.next.amd_queue_create?;
        // SAFETY: the program gave `count` descriptors.
        guarded(|| unsafe { creation::create_described(tracer, next, agent, list, count) })
    });
    traced.unwrap_or_else(|| forward!(amd_queue_create?(agent, list, count)))
}

unsafe extern "C" fn counted_queue_acquire(
    agent: Handle,
    kind: u32,
    priority: u32,
    on_error: Pointer,
    data: Pointer,
    flags: u64,
    queue: *mut Handle,
) -> Status {
    let status =
        forward!(counted_queue_acquire?(agent, kind, priority, on_error, data, flags, queue));
    if status == SUCCESS {
        let warning = "the program uses counted queues, which the runtime cannot intercept; \
                       their dispatches are missing";
        observe(|tracer| tracer.session.warn(warning.into()));
    }
    status
}

unsafe extern "C" fn queue_destroy(queue: Handle) -> Status {
    let traced = tracer().and_then(|tracer| {
        guarded(|| tracer.detach(queue, |queue| creation::destroy(&tracer.api, queue)))
    });
    traced.unwrap_or_else(|| forward!(queue_destroy(queue)))
}

/// Receives each batch of packets, on the thread that rang the queue's doorbell.
pub unsafe extern "C" fn on_packets(
    packets: *const Packet,
    count: u64,
    index: u64,
    lane: Pointer,
    write: PacketWriter,
) {
    let mut rewritten = None;
    if !packets.is_null() {
        // SAFETY: the runtime passes `count` packets, and the data that `attach` registered.
        let (batch, lane) =
            unsafe { (std::slice::from_raw_parts(packets, count as usize), &*lane.cast::<Lane>()) };
        rewritten = guarded(|| lane.record(batch, index)).flatten().zip(Some(lane));
    }
    // Before ROCm 6.0 the writer may be called only once.
    match rewritten {
        // SAFETY: the batch is as the runtime gave it.
        None => unsafe { write(packets, count) },
        Some((batch, lane)) => {
            // SAFETY: the writer copies the packets before it returns.
            unsafe { write(batch.as_ptr(), batch.len() as u64) };
            lane.return_buffer(batch);
        }
    }
}

/// Records what a load call has just put into `executable`. Its buffer may be freed at any time
/// after that call, so this cannot wait for the executable to be frozen.
fn loaded(executable: Handle, status: Status) -> Status {
    if status == SUCCESS {
        observe(|tracer| {
            let is_new = |object| !tracer.code.knows(executable, object);
            // SAFETY: a new object is the one just loaded, whose buffer the program has lent.
            unsafe {
                tracer.api.visit_objects(executable, is_new, |new| tracer.load(executable, new))
            }
        });
    }
    status
}

unsafe extern "C" fn load_code_object(
    executable: Handle,
    agent: Handle,
    object: Handle,
    options: *const c_char,
) -> Status {
    loaded(executable, forward!(load_code_object?(executable, agent, object, options)))
}

unsafe extern "C" fn load_agent_code_object(
    executable: Handle,
    agent: Handle,
    reader: Handle,
    options: *const c_char,
    object: *mut Handle,
) -> Status {
    loaded(
        executable,
        forward!(load_agent_code_object?(executable, agent, reader, options, object)),
    )
}

unsafe extern "C" fn executable_freeze(executable: Handle, options: *const c_char) -> Status {
    let status = forward!(executable_freeze(executable, options));
    if status == SUCCESS {
        observe(|tracer| tracer.freeze(executable));
    }
    status
}

unsafe extern "C" fn executable_destroy(executable: Handle) -> Status {
    // First, because another thread may be given its addresses as soon as it is gone.
    observe(|tracer| tracer.code.unload(executable));
    forward!(executable_destroy(executable))
}

/// With profiling off, the pooled signals would keep the times of earlier dispatches.
unsafe extern "C" fn set_profiler_enabled(queue: Handle, _enable: i32) -> Status {
    forward!(set_profiler_enabled?(queue, 1))
}

/// Gives the program its kernel's times, where its own signal holds those of the agent's barrier.
unsafe extern "C" fn get_dispatch_time(
    agent: Handle,
    signal: Handle,
    out: *mut [u64; 2],
) -> Status {
    let status = forward!(get_dispatch_time?(agent, signal, out));
    if status == SUCCESS {
        observe(|tracer| {
            let timing = tracer.timing.as_ref();
            if let Some(times) =
                timing.and_then(|timing| timing.times_of(&tracer.api, agent, signal))
            {
                // SAFETY: the runtime has just written to this place.
                unsafe { out.write(times) };
            }
        });
    }
    status
}

/// # Safety
/// If `status` is success, `place` holds the allocation's address.
unsafe fn allocated(status: Status, from: Handle, size: usize, place: *mut Pointer) -> Status {
    if status == SUCCESS {
        // SAFETY: the caller's promise.
        let address = unsafe { place.read() };
        observe(|_| say!(Detail, "allocation of {size} bytes at {address:p} from pool {from:#x}"));
    }
    status
}

unsafe extern "C" fn pool_allocate(
    pool: Handle,
    size: usize,
    flags: u32,
    out: *mut Pointer,
) -> Status {
    let status = forward!(pool_allocate?(pool, size, flags, out));
    // SAFETY: the status is that of the call that fills `out`.
    unsafe { allocated(status, pool, size, out) }
}

unsafe extern "C" fn memory_allocate(region: Handle, size: usize, out: *mut Pointer) -> Status {
    let status = forward!(memory_allocate?(region, size, out));
    // SAFETY: the status is that of the call that fills `out`.
    unsafe { allocated(status, region, size, out) }
}
