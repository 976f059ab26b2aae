//! What a kernel's code says about its speed.
