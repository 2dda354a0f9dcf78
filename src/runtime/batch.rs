//! Compiles several operations together, and no call twice.

use std::sync::Arc;

use super::site::Site;
use super::variant::{Key, Variant};
use super::{Compiled, Device, Storage};
use crate::backend::{Activity, Label, Operation};
use crate::ir::{FieldId, Result};

/// Adding an operation returns its index in the result.
pub(super) struct Batch<'d> {
    device: &'d Device,
    orders: Vec<Order>,
    operations: Vec<Operation>,
}

enum Order {
    Known(Variant),
    /// The next of the operations. For a call, this is who remembers it and under which key.
    New {
        traffic: u64,
        call: Option<(Arc<Compiled>, Key)>,
    },
}

impl<'d> Batch<'d> {
    pub fn new(device: &'d Device) -> Self {
        Self { device, orders: Vec::new(), operations: Vec::new() }
    }

    pub fn add(&mut self, operation: Operation, call: Option<(Arc<Compiled>, Key)>) -> usize {
        self.orders.push(Order::New { traffic: operation.traffic(), call });
        self.operations.push(operation);
        self.orders.len() - 1
    }

    pub fn add_call<'a>(
        &mut self,
        site: &Site,
        storage: impl Fn(FieldId) -> &'a Storage,
    ) -> Result<usize> {
        // A call without fields has no device of its own, and goes with the others.
        let key = Key { device: self.device.clone(), ..site.key(storage)? };
        let stencil = &site.stencil;
        if let Some(known) = stencil.variant(&key) {
            self.orders.push(Order::Known(known));
            return Ok(self.orders.len() - 1);
        }
        let is_same = |order: &Order| match order {
            Order::New { call: Some((its_stencil, its_key)), .. } => {
                Arc::ptr_eq(its_stencil, stencil) && *its_key == key
            }
            _ => false,
        };
        if let Some(ticket) = self.orders.iter().position(is_same) {
            return Ok(ticket);
        }
        let label = Label::new(Activity::Compile, &stencil.checked.ir.name, 0);
        let request = self.device.journal().time(label, || stencil.request(&key))?;
        Ok(self.add(Operation::Stencil(Box::new(request)), Some((stencil.clone(), key))))
    }

    pub fn compile(self) -> Result<Vec<Variant>> {
        let mut executables = self.device.backend().compile(self.operations)?.into_iter();
        let variant = |order| match order {
            Order::Known(variant) => variant,
            Order::New { traffic, call } => {
                let executable = executables.next().expect("each operation has an executable");
                let variant = Variant { executable, traffic };
                if let Some((stencil, key)) = call {
                    stencil.remember(key, variant.clone());
                }
                variant
            }
        };
        Ok(self.orders.into_iter().map(variant).collect())
    }
}
