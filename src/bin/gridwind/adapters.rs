//! `gridwind adapters`

use gridwind::{Device, ErrorKind};

use crate::failure::Result;
use crate::streams::{print, tell};

pub fn adapters() -> Result {
    let adapters = Device::adapters();
    if adapters.is_empty() {
        tell("note: found no GPU adapter");
    }
    let support = |native| if native { "native" } else { "emulated" };
    adapters.iter().enumerate().try_for_each(|(index, adapter)| {
        let address = match adapter.pci_address.as_str() {
            "" => String::new(),
            address => format!(", at PCI {address}"),
        };
        print(format!(
            "{}\n  device    gpu:{index}{address}\n  backend   {}{}\n  driver    {}\n  float64   {}\n  int64     {}\n  bindings  {} of up to {} MiB\n",
            adapter.name,
            adapter.backend,
            if adapter.software { ", in software" } else { "" },
            adapter.driver,
            support(adapter.native_f64),
            support(adapter.native_i64),
            adapter.storage_bindings,
            adapter.binding_bytes >> 20,
        ))
    })?;
    match Device::cpu().map(|cpu| cpu.threads().unwrap_or(1)) {
        Err(error) if error.kind() == ErrorKind::NoAdapter => {}
        threads => print(format!(
            "cpu\n  machine   {}\n  threads   {}\n",
            std::env::consts::ARCH,
            threads?
        ))?,
    }
    print(format!("\nThe default is {}\n", Device::named("default")?))
}
