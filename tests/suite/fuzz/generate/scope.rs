//! What may be written at one place in a program, so that every program is valid.

use std::ops::{Range, RangeInclusive};

use crate::fuzz::tree::{Declaration, Name, Shape};
use crate::fuzz::value::Type;

const ANY_LEVEL: Range<i64> = i64::MIN..i64::MAX;

/// All that the generator knows of the type of an expression.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bool,
    Integer,
    Float,
}

impl Kind {
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::Bool,
            Type::F32 | Type::F64 => Self::Float,
            _ => Self::Integer,
        }
    }
}

/// Levels as the two rules for constant K offsets see them.
#[derive(Clone)]
pub struct Levels {
    /// For arguments: the levels that run in this call, whatever `if` says.
    pub running: Range<i64>,
    /// For temporaries: the levels that constant bounds and tests of `K` leave.
    pub guarded: Range<i64>,
}

impl Levels {
    pub fn both(levels: Range<i64>) -> Self {
        Self { running: levels.clone(), guarded: levels }
    }

    /// All that are reached by any of these offsets.
    pub fn shifted(&self, offsets: &RangeInclusive<i64>) -> Self {
        let shift = |range: &Range<i64>| range.start + offsets.start()..range.end + offsets.end();
        Self { running: shift(&self.running), guarded: shift(&self.guarded) }
    }

    fn contains(&self, other: &Self) -> bool {
        let covers = |a: &Range<i64>, b: &Range<i64>| a.start <= b.start && b.end <= a.end;
        covers(&self.running, &other.running) && covers(&self.guarded, &other.guarded)
    }
}

/// Where else than at the current point something may be read.
#[derive(Clone, Copy)]
pub struct Reach {
    pub sideways: bool,
    pub other_levels: bool,
    pub variable_levels: bool,
}

impl Reach {
    pub const ANYWHERE: Self = Self { sideways: true, other_levels: true, variable_levels: true };
    pub const PLANE: Self = Self { sideways: true, other_levels: false, variable_levels: false };
    pub const POINT: Self = Self { sideways: false, ..Self::PLANE };

    pub fn includes(self, other: Self) -> bool {
        self.sideways >= other.sideways
            && self.other_levels >= other.other_levels
            && self.variable_levels >= other.variable_levels
    }
}

/// Each allows what those before it do.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Writes {
    Never,
    /// With `+=` and its like only, since `=` would make a copy of the caller's field.
    Updates,
    OwnLevel,
    AnyLevel,
}

#[derive(Clone)]
pub struct Variable {
    pub name: Name,
    /// Names with one storage are one field.
    pub storage: Name,
    pub kind: Kind,
    /// If it is declared.
    pub ty: Option<Type>,
    pub shape: Shape,
    /// Those that a constant offset may reach.
    pub levels: Levels,
    pub reach: Reach,
    pub writes: Writes,
    /// It stands for an argument's expression, which may be a constant.
    pub is_formula: bool,
}

impl Variable {
    /// A function's temporary, which has a value on the current level only.
    pub fn local(name: &Name, kind: Kind) -> Self {
        Self {
            name: name.clone(),
            storage: name.clone(),
            kind,
            ty: None,
            shape: Shape::VOLUME,
            levels: Levels::both(ANY_LEVEL),
            reach: Reach::PLANE,
            writes: Writes::OwnLevel,
            is_formula: false,
        }
    }

    pub fn argument(declaration: &Declaration, levels: Range<i64>) -> Self {
        Self::declared(declaration, Levels { running: levels, guarded: ANY_LEVEL })
    }

    pub fn temporary(declaration: &Declaration, level_count: i64) -> Self {
        Self::declared(declaration, Levels { running: ANY_LEVEL, guarded: 0..level_count })
    }

    fn declared(&Declaration { ref name, ty, shape }: &Declaration, levels: Levels) -> Self {
        let writes = match shape.axes {
            [true, true, true] => Writes::AnyLevel,
            [true, true, false] => Writes::OwnLevel,
            _ => Writes::Never,
        };
        let local = Self::local(name, Kind::of(ty));
        Self { ty: Some(ty), shape, levels, reach: Reach::ANYWHERE, writes, ..local }
    }
}

#[derive(Clone)]
pub struct Scope {
    pub variables: Vec<Variable>,
    pub levels: Levels,
    /// `FORWARD` or `BACKWARD`.
    pub sequential: bool,
    pub in_function: bool,
    /// Whether what is written here may not be read here from another column, as in a loop.
    pub is_isolated: bool,
    /// Whether this is part of an argument that is read at a variable level.
    pub at_variable_level: bool,
    pub directly_in_region: bool,
    pub may_jump: bool,
    /// How much deeper blocks may nest, and calls.
    pub block_depth: usize,
    pub call_depth: usize,
    /// Whether a call here may change the fields that it is passed.
    pub calls_may_update: bool,
    /// The types of the function's results, where it may return early.
    pub early_results: Option<Vec<Type>>,
    /// Whether a point may leave the function without reaching a `return`.
    pub may_not_return: bool,
}

impl Scope {
    pub const BLOCK_DEPTH: usize = 2;

    pub fn of_stencil(variables: Vec<Variable>, level_count: i64) -> Self {
        Self {
            variables,
            levels: Levels::both(0..level_count),
            sequential: false,
            in_function: false,
            is_isolated: false,
            at_variable_level: false,
            directly_in_region: false,
            may_jump: false,
            block_depth: Self::BLOCK_DEPTH,
            call_depth: 2,
            calls_may_update: true,
            early_results: None,
            may_not_return: false,
        }
    }

    pub fn without_calls(&self) -> Self {
        Self { call_depth: 0, ..self.clone() }
    }

    pub fn without_updates(&self) -> Self {
        Self { calls_may_update: false, ..self.clone() }
    }

    /// The constant K offsets at which `variable` may be accessed, smallest first.
    pub fn level_offsets(&self, variable: &Variable) -> Vec<i64> {
        if !variable.shape.has_levels() {
            return vec![0];
        }
        let offsets = if variable.reach.other_levels { &[0, -1, 1, -2, 2][..] } else { &[0] };
        let stays =
            |&offset: &i64| variable.levels.contains(&self.levels.shifted(&(offset..=offset)));
        offsets.iter().copied().filter(stays).collect()
    }

    pub fn has_own_level(&self, variable: &Variable) -> bool {
        self.level_offsets(variable).contains(&0)
    }

    pub fn may_write(&self, variable: &Variable, how: Writes) -> bool {
        variable.writes >= how && (self.sequential || variable.shape.has_levels())
    }
}
