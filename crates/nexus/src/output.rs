//! Writing files so that no reader ever sees half of one.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::{Error, Result};

/// Writes `path` through a temporary file beside it, so that a failure leaves the old contents.
/// A device or a pipe, such as `/dev/stdout`, is written in place.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let fill = |file: &File| {
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        write(&mut buffered)?;
        buffered.flush()
    };
    let outcome = if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        File::create(path).and_then(|file| fill(&file))
    } else {
        // Through a symbolic link, it is the file behind it that is replaced.
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = real.parent().filter(|parent| !parent.as_os_str().is_empty());
        // A plain `open` keeps the temporary name out of the error message.
        let create = |name: &Path| File::options().write(true).create_new(true).open(name);
        let temporary = tempfile::Builder::new()
            .prefix(".nexus-")
            .make_in(folder.unwrap_or(Path::new(".")), create);
        temporary.and_then(|file| {
            fill(file.as_file())?;
            if let Ok(old) = fs::metadata(&real) {
                file.as_file()
                    .set_permissions(Permissions::from_mode(old.permissions().mode() & 0o777))?;
            }
            file.persist(&real).map(drop).map_err(|failure| failure.error)
        })
    };
    outcome.map_err(|error| Error::io(path, error))
}
