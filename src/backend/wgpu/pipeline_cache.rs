//! Keeps what the driver has compiled between runs, on the backends that hand it out.

use std::hash::Hash;
use std::path::Path;

use crate::backend::shelf::Shelf;

const MOST_FILES: usize = 2048;

pub(super) struct PipelineCache {
    shelf: Shelf,
    /// The adapter and the version of its driver.
    driver: String,
    /// The size of a cache with nothing in it, which is all that some drivers ever return.
    empty_bytes: usize,
}

#[allow(unsafe_code)]
fn create(device: &wgpu::Device, data: Option<&[u8]>) -> wgpu::PipelineCache {
    let descriptor = wgpu::PipelineCacheDescriptor { label: None, data, fallback: true };
    // SAFETY: `data` must come from `get_data`. It comes from the shelf, whose checksum shows that
    // it is what was stored. wgpu itself sets aside data of another adapter or driver.
    unsafe { device.create_pipeline_cache(&descriptor) }
}

impl PipelineCache {
    pub fn new(device: &wgpu::Device, cache_dir: &Path) -> Option<Self> {
        if !device.features().contains(wgpu::Features::PIPELINE_CACHE) {
            return None;
        }
        let info = device.adapter_info();
        Some(Self {
            shelf: Shelf::new(cache_dir.join("pipelines"), MOST_FILES),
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
        let place = self.shelf.place((&self.driver, shader));
        let cache = create(device, place.found.as_deref());
        let result = compile(&cache);
        if let Some(new) = cache.get_data()
            && new.len() > self.empty_bytes
            && Some(&new) != place.found.as_ref()
        {
            place.store(&new);
        }
        result
    }
}
