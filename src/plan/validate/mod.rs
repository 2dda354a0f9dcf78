//! Checks the invariants that a plan's types state.

mod code;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::buffer::{Buffer, Home, Width};
use super::call::{Plan, spans_of};
use super::kernel::Kernel;
use super::target::ALIGNMENT;
use crate::ir::{J, Validity, ensure};

impl Plan {
    /// With debug assertions, panics if `pass` has left the plan invalid.
    pub fn validate_after(&self, pass: &str) {
        if cfg!(debug_assertions)
            && let Err(violation) = self.validate()
        {
            panic!("the plan is invalid after {pass}: {violation}\n{self}");
        }
    }

    fn validate(&self) -> Validity {
        for Buffer { name, dtype, home, width, layout, .. } in &self.buffers {
            ensure!(*dtype == dtype.widened(), "`{name}` is {dtype}, which is not widened");
            let may_be_wide =
                matches!(home, Home::Argument(_)) && layout.suits_vectors(width.lanes());
            ensure!(*width == Width::One || may_be_wide, "`{name}` does not suit vectors");
        }
        let in_rounds = self.rounds.iter().flat_map(|round| round.kernels.clone());
        ensure!(in_rounds.eq(0..self.kernels.len()), "the rounds do not divide the kernels");
        for round in &self.rounds {
            for index in round.kernels.clone() {
                let kernel = &self.kernels[index];
                validate_patches(kernel)
                    .and_then(|()| self.validate_uses(kernel))
                    .and_then(|()| code::validate(self, round, kernel))
                    .map_err(|violation| format!("{violation}, in kernel {index}"))?;
            }
        }
        self.validate_stack()
    }

    fn validate_uses(&self, Kernel { uses, .. }: &Kernel) -> Validity {
        ensure!(uses.is_sorted_by(|a, b| a.buffer < b.buffer), "the uses are not in order");
        let exist = uses.iter().all(|used| used.buffer < self.buffers.next_idx());
        ensure!(exist, "a buffer that is used does not exist");
        Ok(())
    }

    /// Whatever takes a buffer's place on the stack ends its life.
    fn validate_stack(&self) -> Validity {
        let mut lives = BTreeMap::new();
        for (kernel, span) in self.kernels.iter().zip(spans_of(&self.kernels, &self.rounds)) {
            for used in &kernel.uses {
                lives.entry(used.buffer).or_insert(span.clone()).end = span.end;
            }
        }
        let mut by_birth = Vec::from_iter(lives);
        by_birth.sort_by_key(|(_, life)| life.start);
        let mut tenants = BTreeMap::new();
        for (id, life) in by_birth {
            let buffer @ Buffer { name, home, .. } = &self.buffers[id];
            let &Home::Stack { segment, offset } = home else { continue };
            let end = offset + buffer.bytes();
            let fits = self.stack.get(segment).is_some_and(|&bytes| end <= bytes);
            ensure!(fits && offset % ALIGNMENT == 0, "`{name}` is out of place on the stack");
            // Tenants are apart, so those in the way are the last that start before `end`.
            while let Some((&place, &(its_end, death, other))) =
                tenants.range((segment, 0)..(segment, end)).next_back()
                && its_end > offset
            {
                ensure!(death <= life.start, "`{name}` overlaps `{other}` on the stack");
                tenants.remove(&place);
            }
            tenants.insert((segment, offset), (end, life.end, name));
        }
        Ok(())
    }
}

fn validate_patches(kernel: &Kernel) -> Validity {
    let mut next = 0;
    for patch in &kernel.patches {
        let (count, rows) = (patch.invocations.len(), patch.points.range(J));
        ensure!(patch.invocations.start == next, "a patch does not follow the one before it");
        let strips = rows.step_by(patch.rows_each as usize).count();
        ensure!(count > 0 && count.is_multiple_of(strips), "a patch has no whole rows");
        let has_whole_groups = (count / strips).is_multiple_of(kernel.workgroup_size as usize);
        ensure!(has_whole_groups || !kernel.code.has_barrier(), "a row ends within a workgroup");
        next = patch.invocations.end;
    }
    Ok(())
}
