//! Gives the program intercept queues in place of the queues that it asks for.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

use super::hooks::on_packets;
use super::{Api, Handle, SUCCESS, Status, checked};
use crate::record::Tracer;
use crate::sys;

const COOPERATIVE: u32 = 2;
/// The runtime refuses to intercept a shorter queue.
const FEWEST_PACKETS: u32 = 4;

/// The arguments of `hsa_queue_create`.
#[derive(Clone, Copy)]
pub struct Request {
    pub agent: Handle,
    pub packets: u32,
    pub kind: u32,
    pub on_error: *mut c_void,
    pub data: *mut c_void,
    pub private_bytes: u32,
    pub group_bytes: u32,
}

type Create = unsafe extern "C" fn(
    Handle,
    u32,
    u32,
    *mut c_void,
    *mut c_void,
    u32,
    u32,
    *mut Handle,
) -> Status;

impl Request {
    pub fn call(self, create: Create) -> Result<Handle, Status> {
        let Self { agent, packets, kind, on_error, data, private_bytes, group_bytes } = self;
        let mut queue = 0;
        // SAFETY: the arguments are the program's own, and the result has a place.
        let status = as_inner_call(|| unsafe {
            create(agent, packets, kind, on_error, data, private_bytes, group_bytes, &mut queue)
        });
        checked(status).map(|()| queue)
    }
}

/// An `hsa_amd_queue_create_desc_t` of version 1, with the fields of a compute queue.
#[repr(C)]
pub struct Descriptor {
    version: u16,
    flags: u16,
    engine: u8,
    bytes: u32,
    priority: u32,
    on_error: *mut c_void,
    data: *mut c_void,
    queue: Handle,
    cu_mask: *const u32,
    kind: u32,
    private_bytes: u32,
    cu_mask_bits: u32,
    reserved: [u32; 9],
}

const _: () = assert!(size_of::<Descriptor>() == 96);

thread_local! {
    static IN_INNER_CALL: Cell<bool> = const { Cell::new(false) };
}

/// An earlier tool's hook may call back through the table, and must not be traced a second time.
fn as_inner_call<T>(call: impl FnOnce() -> T) -> T {
    let before = IN_INNER_CALL.replace(true);
    let result = call();
    IN_INNER_CALL.set(before);
    result
}

pub fn is_inner_call() -> bool {
    IN_INNER_CALL.get()
}

/// Starts recording `queue`. Fails if it is not an intercept queue.
pub fn attach(
    tracer: &'static Tracer,
    agent: Handle,
    queue: Handle,
    inner: Option<Handle>,
) -> bool {
    tracer.attach(agent, queue, inner, |lane| {
        let data = ptr::from_ref(lane).cast_mut().cast();
        // SAFETY: lanes are never freed, and `on_packets` takes its data as one.
        unsafe { (tracer.api.next.intercept_register)(queue, on_packets, data) == SUCCESS }
    })
}

pub fn destroy(api: &Api, queue: Handle) -> Status {
    // SAFETY: the queue is the agent's own, or the program asked for this.
    as_inner_call(|| unsafe { (api.next.queue_destroy)(queue) })
}

/// Does the work of `hsa_queue_create`.
pub fn create(tracer: &'static Tracer, request: Request) -> Result<Handle, Status> {
    let next = tracer.api.next.queue_create;
    // With no other tool to satisfy, the plain queue need not be made at all.
    let is_runtimes_own = sys::library_at(next as usize) == tracer.api.library();
    if is_runtimes_own
        && request.kind != COOPERATIVE
        && let Ok(queue) = request.call(tracer.api.next.intercept_create)
    {
        attach(tracer, request.agent, queue, None);
        return Ok(queue);
    }
    replace(tracer, request, || request.call(next), |_| Ok(()))
}

/// Makes the queue that the program asked for, which checks the request and lets earlier tools see
/// it. Unless one of them has made it an intercept queue, swaps it for one.
fn replace(
    tracer: &'static Tracer,
    request: Request,
    mut create_plain: impl FnMut() -> Result<Handle, Status>,
    configure: impl FnOnce(Handle) -> Result<(), Status>,
) -> Result<Handle, Status> {
    let api = &tracer.api;
    let cooperative = request.kind == COOPERATIVE;
    // A GPU has one cooperative queue, which counts its users. Destroying a wrapper would free it
    // behind the runtime's back. So all users get one wrapper, which is never destroyed: the last
    // of them releases the inner queue instead.
    let _one_at_a_time = cooperative.then(|| tracer.queues.lock_cooperative());
    if let Some(shared) = cooperative.then(|| tracer.queues.share(request.agent)).flatten() {
        return Ok(shared);
    }
    let plain = create_plain()?;
    if attach(tracer, request.agent, plain, None) {
        return Ok(plain);
    }
    let request = Request { packets: request.packets.max(FEWEST_PACKETS), ..request };
    if !cooperative {
        destroy(api, plain);
    }
    let wrapped = request.call(api.next.intercept_create).and_then(|wrapper| {
        // The cooperative queue is the plain one, which is configured already.
        let configured = if cooperative { Ok(()) } else { configure(wrapper) };
        configured.map(|()| wrapper).inspect_err(|_| _ = destroy(api, wrapper))
    });
    match wrapped {
        Ok(wrapper) => {
            if cooperative {
                destroy(api, plain);
            }
            attach(tracer, request.agent, wrapper, cooperative.then_some(plain));
            Ok(wrapper)
        }
        Err(status) => {
            tracer.session.warn(format!(
                "the runtime would not intercept a queue (status {status:#x}); \
                 its dispatches are missing"
            ));
            if cooperative { Ok(plain) } else { create_plain() }
        }
    }
}

/// Does the work of `hsa_amd_queue_create`, which makes every queue that it can and returns the
/// first error.
///
/// # Safety
/// `descriptors` points to `count` descriptors.
pub unsafe fn create_described(
    tracer: &'static Tracer,
    next: unsafe extern "C" fn(Handle, *mut Descriptor, u32) -> Status,
    agent: Handle,
    descriptors: *mut Descriptor,
    count: u32,
) -> Status {
    const COMPUTE: u8 = 0;
    // SAFETY: each descriptor starts with its version, and one is reached only past others of
    // version 1, whose size is known.
    if (0..count as usize).any(|index| unsafe { (*descriptors.add(index)).version } != 1) {
        // SAFETY: these are the program's own arguments.
        let status = unsafe { next(agent, descriptors, count) };
        if status == SUCCESS {
            let warning = "a queue was described in an unknown version; its dispatches are missing";
            tracer.session.warn(warning.into());
        }
        return status;
    }
    let mut first_error = SUCCESS;
    // SAFETY: the caller's promise, and the check above.
    for descriptor in unsafe { std::slice::from_raw_parts_mut(descriptors, count as usize) } {
        let Descriptor { engine, priority, cu_mask, cu_mask_bits, .. } = *descriptor;
        let request = Request {
            agent,
            packets: descriptor.bytes / 64,
            kind: descriptor.kind,
            on_error: descriptor.on_error,
            data: descriptor.data,
            private_bytes: descriptor.private_bytes,
            group_bytes: u32::MAX,
        };
        let mut create_plain = || {
            // SAFETY: this is one of the program's own descriptors.
            checked(as_inner_call(|| unsafe { next(agent, descriptor, 1) }))?;
            Ok(descriptor.queue)
        };
        let configure = |queue| {
            let functions = &tracer.api.next;
            // SAFETY: the queue was just made.
            checked(functions.set_priority.map_or(SUCCESS, |set| unsafe { set(queue, priority) }))?;
            let set_mask = functions.set_cu_mask.filter(|_| cu_mask_bits > 0);
            // SAFETY: the runtime has accepted this mask for the plain queue.
            match set_mask.map(|set| unsafe { set(queue, cu_mask_bits, cu_mask) }) {
                Some(CU_MASK_REDUCED) | None => Ok(()),
                Some(status) => checked(status),
            }
        };
        let made = match engine {
            COMPUTE => replace(tracer, request, create_plain, configure),
            _ => create_plain(),
        };
        descriptor.queue = made.unwrap_or(0);
        if first_error == SUCCESS {
            first_error = made.err().unwrap_or(SUCCESS);
        }
    }
    first_error
}

/// The mask was set, but `HSA_CU_MASK` took some units from it.
const CU_MASK_REDUCED: Status = 44;
