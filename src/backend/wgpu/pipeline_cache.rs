//! Keeps what the driver has compiled between runs, on the backends that hand it out.
//!
//! Each shader has a file of its own, so a run loads only what it needs and processes that run side
//! by side lose nothing. The cache only saves time, so no failure here is an error.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The files that were written longest ago go first.
const MOST_FILES: usize = 2048;

pub(super) struct PipelineCache {
    folder: PathBuf,
    /// The adapter and the version of its driver.
    driver: String,
    /// The size of a cache with nothing in it, which is all that some drivers ever return.
    empty_bytes: usize,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[allow(unsafe_code)]
fn create(device: &wgpu::Device, data: Option<&[u8]>) -> wgpu::PipelineCache {
    let descriptor = wgpu::PipelineCacheDescriptor { label: None, data, fallback: true };
    // SAFETY: `data` must come from `get_data`. It comes from `load`, whose checksum shows that it
    // is what `store` was given. wgpu itself sets aside data of another adapter or driver.
    unsafe { device.create_pipeline_cache(&descriptor) }
}

impl PipelineCache {
    pub fn new(device: &wgpu::Device, cache_dir: &Path) -> Option<Self> {
        if !device.features().contains(wgpu::Features::PIPELINE_CACHE) {
            return None;
        }
        let info = device.adapter_info();
        Some(Self {
            folder: cache_dir.join("pipelines"),
            driver: format!("{} {}", wgpu::util::pipeline_cache_key(&info)?, info.driver_info),
            empty_bytes: create(device, None).get_data()?.len(),
        })
    }

    /// Runs `compile` with what earlier runs left of `shader`, and keeps what it adds.
    pub fn with<T>(
        &self,
        device: &wgpu::Device,
        shader: impl Hash,
        compile: impl FnOnce(&wgpu::PipelineCache) -> T,
    ) -> T {
        let path = self.folder.join(format!("{:016x}", hash((&self.driver, shader))));
        let old = load(&path);
        let cache = create(device, old.as_deref());
        let result = compile(&cache);
        if let Some(new) = cache.get_data()
            && new.len() > self.empty_bytes
            && Some(&new) != old.as_ref()
            && let Err(error) = store(&path, &new).and_then(|()| prune(&self.folder, MOST_FILES))
        {
            log::debug!("cannot keep a pipeline in {}: {error}", path.display());
        }
        result
    }
}

/// `None` if the file is missing or damaged.
fn load(path: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(path).ok()?;
    let (checksum, data) = bytes.split_first_chunk()?;
    (u64::from_le_bytes(*checksum) == hash(data)).then(|| data.to_vec())
}

fn store(path: &Path, data: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("the file is in the cache's folder");
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&hash(data).to_le_bytes())?;
    file.write_all(data)?;
    file.persist(path)?;
    Ok(())
}

fn prune(folder: &Path, most: usize) -> io::Result<()> {
    let mut files = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    if files.len() <= most {
        return Ok(());
    }
    files.sort_by_cached_key(|file| file.metadata().and_then(|data| data.modified()).ok());
    files[..files.len() - most].iter().try_for_each(|file| fs::remove_file(file.path()))
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn a_damaged_file_is_ignored_and_can_be_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new folder/shader");
        assert_eq!(load(&path), None);
        store(&path, b"machine code").unwrap();
        assert_eq!(load(&path).unwrap(), b"machine code");

        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&whole[..at], &flipped] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(load(&path), None);
            }
        }
        store(&path, b"other code").unwrap();
        assert_eq!(load(&path).unwrap(), b"other code");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn the_oldest_files_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let ages = [("a", 2), ("b", 4), ("c", 1), ("d", 3)];
        for (name, hours) in ages {
            let file = fs::File::create(folder.path().join(name)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(3600 * hours)).unwrap();
        }
        prune(folder.path(), 2).unwrap();
        let kept = ages.map(|(name, _)| folder.path().join(name).exists());
        assert_eq!(kept, [true, false, true, false]);
    }
}
