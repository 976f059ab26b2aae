//! Kernel names: demangled once however many copies of a kernel there are, and shortened.

mod demangle;
mod host;
mod shorten;

use std::borrow::{Borrow, Cow};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashSet;

pub use demangle::demangle;
pub(crate) use shorten::base_name;
pub use shorten::shorten;

use crate::context::lock;

const SHARDS: usize = 64;

/// A symbol, with its demangled form once that has been asked for.
pub(crate) struct Name {
    symbol: Box<str>,
    demangled: OnceLock<Option<Box<str>>>,
    /// With the width that it was made for, which a command seldom varies.
    short: OnceLock<(usize, Box<str>)>,
}

impl Name {
    #[inline]
    pub(crate) fn symbol(&self) -> &str {
        &self.symbol
    }

    /// The symbol itself if it does not demangle.
    pub(crate) fn demangled(&self) -> &str {
        let demangled = self.demangled.get_or_init(|| demangle(&self.symbol).map(Into::into));
        demangled.as_deref().unwrap_or(&self.symbol)
    }

    pub(crate) fn short(&self, width: usize) -> Cow<'_, str> {
        let name = self.demangled();
        if name.len() <= width {
            return name.into();
        }
        match self.short.get_or_init(|| (width, shorten(name, width).into())) {
            (made_for, short) if *made_for == width => Cow::Borrowed(short),
            _ => shorten(name, width),
        }
    }
}

/// The names of one input. A library has each kernel once for every target.
pub(crate) struct Names([Mutex<HashSet<BySymbol>>; SHARDS]);

impl Default for Names {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Mutex::default()))
    }
}

impl Names {
    pub(crate) fn intern(&self, symbol: &str) -> Arc<Name> {
        let mut shard = lock(&self.0[symbol.len() % SHARDS]);
        if let Some(known) = shard.get(symbol) {
            return known.0.clone();
        }
        let name = Arc::new(Name {
            symbol: symbol.into(),
            demangled: OnceLock::new(),
            short: OnceLock::new(),
        });
        shard.insert(BySymbol(name.clone()));
        name
    }
}

struct BySymbol(Arc<Name>);

impl Borrow<str> for BySymbol {
    fn borrow(&self) -> &str {
        &self.0.symbol
    }
}

impl Hash for BySymbol {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.symbol.hash(state);
    }
}

impl PartialEq for BySymbol {
    fn eq(&self, other: &Self) -> bool {
        self.0.symbol == other.0.symbol
    }
}

impl Eq for BySymbol {}
