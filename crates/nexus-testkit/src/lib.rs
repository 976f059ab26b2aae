//! Compilers, runtimes and reference tools for the tests of nexus.
