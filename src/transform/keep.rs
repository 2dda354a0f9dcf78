//! Temporaries that the user wants to see.
//!
//! Each becomes a further argument, to which every assignment is repeated. The temporary itself
//! stays, because an argument would not be computed outside the domain.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::ir::{
    Access, Bound, Diagnostic, Field, FieldId, Parameter, Provenance, Role, Stencil, Stmt,
    StmtKind, did_you_mean,
};

fn can_be_kept(field: &Field) -> bool {
    field.role == Role::Temporary && field.provenance != Provenance::Repetition
}

/// Makes the temporary `name` the last parameter too. A name that only functions have stands for
/// its temporaries in all their calls.
pub(crate) fn keep(stencil: &mut Stencil, name: &str) -> Result<(), Diagnostic> {
    let named =
        |id: &FieldId| stencil.fields[*id].name == name && can_be_kept(&stencil.fields[*id]);
    let mut sources: Vec<_> = stencil.fields.indices().filter(named).collect();
    let is_own = |id: &FieldId| stencil.fields[*id].provenance == Provenance::Stencil;
    if sources.iter().any(is_own) {
        sources.retain(is_own);
    }
    let is_parameter = stencil.parameters.iter().any(|&it| stencil.parameter_name(it) == name);
    let Some(&last) = sources.last().filter(|_| !is_parameter) else {
        return Err(no_temporary(stencil, name, is_parameter));
    };
    let model = stencil.fields[last].clone();
    let mut others = sources.iter().map(|&id| &stencil.fields[id]);
    if let Some(other) = others.find(|other| other.storage_type() != model.storage_type()) {
        let message = format!("`{name}` cannot be kept, because it has several types");
        let error = Diagnostic::error(model.span, message).label(other.span, other.annotation());
        return Err(error.note(format!("the last is {}", model.annotation())));
    }

    let kept = insert_argument(stencil, Field { role: Role::Argument, ..model });
    let sources = sources.into_iter().map(|id| id + 1).collect();
    for block in &mut stencil.blocks {
        repeat_assignments(&mut block.body, &sources, kept);
    }
    Ok(())
}

fn no_temporary(stencil: &Stencil, name: &str, is_parameter: bool) -> Diagnostic {
    let names = stencil.fields.iter().filter(|it| can_be_kept(it)).map(|it| it.name.as_str());
    let mut names = BTreeSet::from_iter(names);
    stencil.parameters.iter().for_each(|&it| _ = names.remove(stencil.parameter_name(it)));
    let known = match Vec::from_iter(names.iter().copied()).join(", ") {
        list if list.is_empty() => "it has no temporaries".to_owned(),
        list => format!("its temporaries are {list}"),
    };
    let message = match is_parameter {
        true => format!("`{name}` is a parameter of `{}`, so it cannot be kept", stencil.name),
        false => format!("`{}` has no temporary `{name}` to keep", stencil.name),
    };
    Diagnostic::unplaced(message).notes(did_you_mean(name, names)).note(known)
}

/// Every temporary's id grows by one.
fn insert_argument(stencil: &mut Stencil, argument: Field) -> FieldId {
    let id = FieldId::new(stencil.arguments().len());
    stencil.fields.insert(id, argument);
    stencil.parameters.push(Parameter::Field(id));
    let mut renumber = |access: &mut Access| access.field += usize::from(access.field >= id);
    for block in &mut stencil.blocks {
        for bound in [&mut block.start, &mut block.end] {
            if let Bound::RunTime(bound) = bound {
                bound.rewrite(&mut renumber);
            }
        }
        block.body.iter_mut().for_each(|stmt| stmt.rewrite(&mut renumber));
    }
    id
}

fn repeat_assignments(body: &mut Vec<Stmt>, sources: &FxHashSet<FieldId>, field: FieldId) {
    for mut stmt in std::mem::take(body) {
        stmt.lists_mut().for_each(|inner| repeat_assignments(inner, sources, field));
        let copy = match &stmt.kind {
            StmtKind::Assign(target, value) if sources.contains(&target.field) => {
                let kind = StmtKind::Assign(Access { field, ..target.clone() }, value.clone());
                Some(Stmt { kind, span: stmt.span })
            }
            _ => None,
        };
        // It comes first, because the assignment may change what it reads.
        body.extend(copy.into_iter().chain([stmt]));
    }
}
