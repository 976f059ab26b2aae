//! What nexus and a worker say to each other over the worker's standard input, a socket.
//!
//! Every message is a frame: a little-endian `u32` length, then that many bytes.
//!
//! 1. The worker loads its library and sends a status: [`OK`] and the library's name and version,
//!    or [`FAILED`] and the reason.
//! 2. A request is three frames: the processor's name; a byte of flags; and the windows to decode,
//!    each a length byte and up to [`WINDOW`] bytes of code.
//! 3. The worker sends a status, [`FAILED`] if the library does not know the processor. Otherwise
//!    frames of answers follow until each window has one: the size of the instruction that starts
//!    the window (0 if there is none), a `u16` length and the text.
//! 4. With [`RUN_PASS`], the other two frames are a pass's name and a module of bitcode, and the
//!    only answer is a status: [`OK`] and the new module, or [`FAILED`] and the reason.
//!
//! The worker reads a whole request before it answers, so neither side can block the other. It
//! exits when the socket closes, which is how it dies with its parent.

use std::io::{self, Read};

/// The size of the longest instruction: an image instruction with scattered addresses.
pub const WINDOW: usize = 20;

/// Status: it worked.
pub const OK: u8 = 0;
/// Status: it did not.
pub const FAILED: u8 = 1;

/// Flag: decode for 64 lanes on a processor whose default is 32.
pub const WIDE_WAVES: u8 = 1;
/// Flag: send each answer at once, so that a crash shows which window caused it.
pub const ONE_BY_ONE: u8 = 2;
/// Flag: run a pass of LLVM over bitcode, and decode nothing.
pub const RUN_PASS: u8 = 4;

/// Far above any real frame; it keeps a corrupted worker from exhausting our memory.
const LARGEST_FRAME: u32 = 1 << 28;

/// Appends `payload` to `message` as a frame.
pub fn push_frame(message: &mut Vec<u8>, payload: &[u8]) {
    message.extend((payload.len() as u32).to_le_bytes());
    message.extend(payload);
}

/// Reads one frame's payload.
pub fn read_frame(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length);
    if length > LARGEST_FRAME {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut payload = vec![0; length as usize];
    from.read_exact(&mut payload)?;
    Ok(payload)
}
