//! Writing compressed bundles.
