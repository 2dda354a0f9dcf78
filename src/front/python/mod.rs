//! Works out the constants, types and functions that a stencil names, without running Python.
//!
//! The modules are interpreted from top to bottom, over values that are either exact or
//! [`Value::Unknown`]. Three rules make each exact value the one that Python would have:
//!
//! 1. An operation that is not modelled gives an unknown value, which remembers the objects that
//!    it may be or hold ([`slots`]).
//! 2. Code that may run or not, as in a loop or a called function, is interpreted for its writes,
//!    which become unknown ([`uncertainty`]).
//! 3. An object escapes when it is given to unknown code or written through an unknown value
//!    ([`escape`]). From then on, each operation that is not modelled makes it unknown ([`heap`]).
//!
//! The heap keeps its history ([`timeline`]), from which [`queries`] answers for any [`Place`].
//!
//! [`interpreter`] holds the state. It is made of the data in [`value`], [`heap`], [`scope`],
//! [`module`], [`class`] and [`function`], none of which knows the interpreter. The files that
//! extend [`Python`] each interpret one part of the language.

mod arguments;
mod arithmetic;
mod assignment;
mod attributes;
mod builtins;
mod callbacks;
mod calls;
mod class;
mod classes;
mod containers;
mod control;
mod dataclasses;
mod enums;
mod equality;
mod escape;
mod eval;
mod failure;
mod files;
mod foreign;
mod function;
mod functions;
mod heap;
mod imports;
mod interpreter;
mod library;
mod methods;
mod module;
mod numeric;
mod overrides;
mod place;
mod queries;
mod scope;
mod slots;
mod stars;
mod stencils;
mod syntax;
mod timeline;
mod uncertainty;
mod value;
mod variables;

pub(super) use eval::Locals;
pub(super) use failure::{Cause, Failure};
pub(super) use function::Role;
pub(super) use interpreter::Python;
pub(super) use library::numpy_type;
pub(super) use place::{Place, ScopeId};
pub(super) use scope::Definition;
pub(super) use syntax::{called_name, dotted_name, has_computation};
pub(super) use timeline::Moment;
pub(super) use value::{Configured, Def, Eval, Keywords, Type, Value};
