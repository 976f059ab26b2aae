//! A code object's debug data, with its files and function names resolved as they are needed.

use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use foldhash::HashMap;
use nexus_object::dwarf::{DebugInfo, FunctionId};

use crate::context::{Context, lock};
use crate::source::{Origin, Owner};
use crate::{CodeObject, Result, SourceFile, demangle};

pub(crate) struct Debug {
    pub info: DebugInfo,
    origin: Origin,
    files: Vec<File>,
    functions: Mutex<HashMap<FunctionId, Option<Arc<str>>>>,
}

#[derive(Default)]
struct File {
    owner: OnceLock<Owner>,
    source: OnceLock<Arc<SourceFile>>,
}

impl Debug {
    pub(crate) fn open(object: &CodeObject, bytes: &Bytes) -> Result<Option<Arc<Self>>> {
        object.parse(bytes)?;
        object.context.counters.dwarf_opens.add(1);
        let origin = object.source_origin();
        let info =
            DebugInfo::parse(bytes, &mut |file| object.context.sources.split_file(file, &origin));
        Ok(info.map_err(|error| object.fault(&error))?.map(|info| {
            let files = info.files().iter().map(|_| File::default()).collect();
            Arc::new(Self { info, origin, files, functions: Mutex::default() })
        }))
    }

    #[inline]
    pub(crate) fn source(&self, context: &Context, file: u32) -> &Arc<SourceFile> {
        let resolve = || context.sources.get(&self.info.files()[file as usize], &self.origin);
        self.files[file as usize].source.get_or_init(resolve)
    }

    #[inline]
    pub(super) fn owner(&self, context: &Context, file: u32) -> Owner {
        *self.files[file as usize]
            .owner
            .get_or_init(|| context.sources.owner(&self.info.files()[file as usize]))
    }

    /// The demangled name where there is a symbol, as `llvm-symbolizer` prints it.
    pub(super) fn function_name(&self, function: FunctionId) -> Option<Arc<str>> {
        if let Some(known) = lock(&self.functions).get(&function) {
            return known.clone();
        }
        let names = self.info.function_name(function);
        let name = names
            .symbol
            .as_deref()
            .and_then(demangle)
            .or(names.name)
            .or(names.symbol)
            .map(Arc::from);
        lock(&self.functions).insert(function, name.clone());
        name
    }
}
