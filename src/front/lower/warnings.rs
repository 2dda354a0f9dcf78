//! Likely mistakes that show in the text alone.

use rustc_hash::FxHashSet;

use super::*;

impl Lowering<'_, '_> {
    pub(super) fn unread_temporaries(&self) -> Vec<Diagnostic> {
        let (fields, arguments) = (&self.stencil.fields, self.stencil.arguments());
        // Inlined copies of a temporary share its span, and one of them being read is enough.
        let mut settled = FxHashSet::default();
        self.stencil
            .walk(&mut |node| settled.extend(node.as_read().map(|read| fields[read.field].span)));
        fields
            .iter()
            .filter(|field| field.role == Role::Temporary && !field.name.starts_with('_'))
            .filter(|field| settled.insert(field.span))
            .map(|Field { name, span, .. }| {
                let similar = did_you_mean(name, arguments.iter().map(|field| field.name.as_str()));
                let otherwise = "it is not an argument, so its value is lost; start its name with `_` if that is intended";
                Diagnostic::warning(*span, format!("the temporary `{name}` is never read"))
                    .note(similar.unwrap_or_else(|| otherwise.to_owned()))
            })
            .collect()
    }

    pub(super) fn widened_by_literal(&self) -> Option<Diagnostic> {
        let means_single = self.stencil.arguments().iter().all(|field| field.dtype != DType::F64);
        let by_default = self.frames[0].settings.float_literals == DType::F64;
        let span = self.widening_literal.filter(|_| means_single && by_default)?;
        let warning = Diagnostic::warning(
            span,
            "this literal is float64, so the float32 arithmetic around it is too",
        );
        Some(warning.note("GPUs are much slower in float64; set `literal_float_precision=32` or `--literal-precision 32`"))
    }
}
