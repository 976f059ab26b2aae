//! Where the bytes of an input go.
