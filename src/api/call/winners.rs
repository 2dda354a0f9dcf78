//! The strategies that tuning has found to be fastest, kept in the user's cache directory.

use std::hash::BuildHasher;
use std::path::PathBuf;

use super::super::cache_dir::cache_dir;
use super::super::stencil::Compiled;
use super::variant::Key;
use crate::gpu::Gpu;
use crate::schedule::Strategy;

/// The file for one stencil, adapter, driver and shape of call.
pub(super) struct Entry {
    path: Option<PathBuf>,
    heading: String,
}

impl Entry {
    pub fn new(compiled: &Compiled, key: &Key, gpu: &Gpu) -> Self {
        let (adapter, Compiled { ir, disabled, fast_math, .. }) = (&gpu.description, compiled);
        let hash = |text: &str| rustc_hash::FxBuildHasher.hash_one(text);
        let call = (&key.shape, &key.aliases, gpu.target, disabled, fast_math);
        let heading = format!(
            "gridwind {}\nadapter {}, {}, {}\nstencil {} {:016x}\ndomain {:?}\n",
            env!("CARGO_PKG_VERSION"),
            adapter.name,
            adapter.backend,
            adapter.driver,
            ir.name,
            hash(&format!("{ir}{call:?}")),
            key.shape.domain,
        );
        let name = format!("{:016x}", hash(&heading));
        Self { path: cache_dir().map(|folder| folder.join("tuning").join(name)), heading }
    }

    fn text(&self, strategy: &Strategy) -> String {
        format!("{}{strategy:?}\n", self.heading)
    }

    /// The file is compared and never parsed, so a stale, torn or corrupt one matches nothing.
    pub fn read(&self, candidates: &[Strategy]) -> Option<usize> {
        let saved = std::fs::read(self.path.as_ref()?).ok()?;
        candidates.iter().position(|strategy| self.text(strategy).as_bytes() == saved)
    }

    pub fn write(&self, strategy: &Strategy) {
        let Some(path) = &self.path else { return };
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        if let Err(cause) = folder.and_then(|()| std::fs::write(path, self.text(strategy))) {
            log::warn!("cannot remember the fastest schedule in {}: {cause}", path.display());
        }
    }
}
