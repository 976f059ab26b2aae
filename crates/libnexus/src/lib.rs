//! The agent as libnexus.so, for HSA_TOOLS_LIB.
