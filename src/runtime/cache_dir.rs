//! Where gridwind keeps what it can work out again.

use std::path::PathBuf;

/// `GRIDWIND_CACHE_DIR`, or else `gridwind` in the user's cache directory. It may not exist yet.
/// `None` if the variable is empty, which switches caching off, or if the user has no such place.
pub(crate) fn cache_dir() -> Option<PathBuf> {
    match std::env::var_os("GRIDWIND_CACHE_DIR") {
        Some(folder) if folder.is_empty() => None,
        Some(folder) => Some(folder.into()),
        None => Some(dirs::cache_dir()?.join("gridwind")),
    }
}
