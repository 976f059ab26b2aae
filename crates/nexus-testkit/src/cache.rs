//! Content-keyed folders under cargo's target folder, shared by threads and processes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

/// Everything that a cached folder's content depends on.
#[derive(Default)]
pub(crate) struct Key(Xxh3);

impl Key {
    pub(crate) fn add(&mut self, part: impl AsRef<[u8]>) {
        let part = part.as_ref();
        self.0.update(&part.len().to_le_bytes());
        self.0.update(part);
    }

    /// Returns this key's folder, after `fill` has run in it to its end exactly once.
    pub(crate) fn folder(&self, fill: impl FnOnce(&Path)) -> PathBuf {
        let root = target_folder().join("testkit");
        fs::create_dir_all(&root).expect("cannot create the fixture cache");
        let folder = root.join(format!("{:016x}", self.0.digest()));
        let lock = File::create(folder.with_extension("lock")).expect("cannot create a lock file");
        lock.lock().expect("cannot lock a cached fixture");
        let stamp = folder.with_extension("done");
        if !(stamp.exists() && folder.exists()) {
            if folder.exists() {
                fs::remove_dir_all(&folder).expect("cannot remove a half-made fixture");
            }
            fs::create_dir(&folder).expect("cannot create a fixture's folder");
            fill(&folder);
            File::create(stamp).expect("cannot stamp a fixture");
        }
        folder
    }
}

fn target_folder() -> PathBuf {
    let executable = std::env::current_exe().expect("cannot find the test's executable");
    match executable.ancestors().find(|folder| folder.join("CACHEDIR.TAG").exists()) {
        Some(folder) => folder.to_owned(),
        None => Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target"),
    }
}

/// Saves `text` as a file called `name`, at a path that is the same in every run. Do not edit it.
pub fn source(name: &str, text: impl AsRef<[u8]>) -> PathBuf {
    let mut key = Key::default();
    key.add(name);
    key.add(&text);
    key.folder(|folder| fs::write(folder.join(name), text).expect("cannot save a source"))
        .join(name)
}
