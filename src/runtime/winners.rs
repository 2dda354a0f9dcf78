//! The strategies that tuning has found to be fastest, kept in the user's cache directory.

use std::hash::BuildHasher;
use std::path::PathBuf;

use super::cache_dir;
use super::variant::Key;
use crate::plan::Strategy;

/// The place for one stencil with its options on one adapter, driver and domain. Layouts, origins
/// and slabs are left out, since they seldom change the winner and often change between runs.
pub(super) struct Entry {
    pub heading: String,
}

impl Entry {
    /// `fingerprint` is that of the stencil `name` with its options.
    pub fn new(name: &str, fingerprint: u64, key: &Key) -> Self {
        let same: Vec<_> = key.aliases.iter().map(|alias| (alias.field, alias.same_as)).collect();
        let heading = format!(
            "gridwind {}\nadapter {}\nstencil {name} {fingerprint:016x}\ndomain {:?}\nsame {same:?}\n",
            env!("CARGO_PKG_VERSION"),
            key.device.info().identity,
            key.shape.domain,
        );
        Self { heading }
    }

    fn path(&self) -> Option<PathBuf> {
        let name = format!("{:016x}", rustc_hash::FxBuildHasher.hash_one(&self.heading));
        Some(cache_dir()?.join("tuning").join(name))
    }

    fn text(&self, strategy: &Strategy) -> String {
        format!("{}{strategy:?}\n", self.heading)
    }

    /// The file is compared and never parsed, so a stale, torn or corrupt one matches nothing.
    pub fn read(&self, candidates: &[Strategy]) -> Option<usize> {
        let saved = std::fs::read(self.path()?).ok()?;
        candidates.iter().position(|strategy| self.text(strategy).as_bytes() == saved)
    }

    pub fn write(&self, strategy: &Strategy) {
        let Some(path) = self.path() else { return };
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        if let Err(cause) = folder.and_then(|()| std::fs::write(&path, self.text(strategy))) {
            log::warn!("cannot remember the fastest schedule in {}: {cause}", path.display());
        }
    }
}
