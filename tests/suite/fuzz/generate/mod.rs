//! Makes random programs that are valid by construction, with calls that suit them.

mod access;
mod expression;
mod function;
mod repeat;
mod scope;
mod statement;
mod stencil;

use std::collections::HashSet;

use scope::{Kind, Scope, Variable, Writes};

use super::choices::Choices;
use super::input::{Contents, Input};
use super::tree::{Declaration, Literals, Name, Program, Shape};
use super::value::Type::{self, Bool, F32, F64, I8, I16, I32, I64};

/// Each program draws its types from one of these, so that values of one type meet often enough.
const PALETTES: [&[Type]; 6] = [
    &[I32, F32],
    &[F32, F32, F32, F32, I32, Bool],
    &[F64, F64, F64, F64, F32, I64, Bool],
    &[I32, I32, I8, I16, I64, Bool],
    &[I32, I32, F32, I8],
    &[I32, F32, F64, I64, I8, I16, Bool],
];

/// A program for a domain of `level_count` levels, and an input for each of its parameters.
pub fn generate(choices: &mut Choices, level_count: i64) -> (Program, Vec<Input>) {
    let literals = Literals {
        int: choices.weighted(&[(2, I32), (1, I64)]),
        float: choices.weighted(&[(2, F32), (1, F64)]),
    };
    let mut generator = Generator {
        palette: choices.pick(&PALETTES),
        call_weight: choices.pick(&[0, 1, 2, 5]),
        level_count,
        middle: choices.below(level_count as usize + 1) as i64,
        choices,
        names: 0,
        functions: 0,
        has_returned: false,
        unread: HashSet::new(),
        level_sources: Vec::new(),
    };
    let inputs = generator.part(Generator::inputs);
    let variable = |input: &Input| {
        let levels = -input.level_halo..level_count + input.level_halo;
        let mut variable = Variable::argument(&input.declaration, levels);
        variable.storage = input.storage.clone();
        if input.contents != Contents::Any {
            variable.writes = Writes::Never;
        }
        variable
    };
    let scope = Scope::of_stencil(inputs.iter().map(variable).collect(), level_count);
    let parameters = inputs.iter().map(|input| input.declaration.clone()).collect();
    let main = generator.part(|generator| generator.main(parameters, scope, &inputs));
    (Program { main, literals }, inputs)
}

struct Generator<'c> {
    choices: &'c mut Choices,
    palette: &'static [Type],
    /// How often expressions are calls, against about 30 for all other forms.
    call_weight: usize,
    level_count: i64,
    /// Bounds count from the bottom up to this level, and from the top beyond it. With one such
    /// level for the whole program, the domain has the least number of levels that it needs.
    middle: i64,
    names: usize,
    functions: usize,
    /// Whether the function that is being written has a `return` so far.
    has_returned: bool,
    /// Temporaries and parameters that would be dead code if the program ended here.
    unread: HashSet<Name>,
    /// The storages that give the level of an expression argument, which no later call may change.
    level_sources: Vec<Name>,
}

impl Generator<'_> {
    /// Gives what `make` decides a record of its own, which shrinks independently.
    fn part<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        self.choices.enter_part();
        let made = make(self);
        self.choices.leave_part();
        made
    }

    /// A part that is there in so many `percent` of programs.
    fn optional<T>(&mut self, percent: usize, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.part(|generator| generator.choices.chance(percent).then(|| make(generator)))
    }

    fn fresh(&mut self, stem: &str) -> Name {
        self.names += 1;
        format!("{stem}{}", self.names).into()
    }

    fn any_type(&mut self) -> Type {
        self.choices.pick(self.palette)
    }

    fn any_kind(&mut self) -> Kind {
        Kind::of(self.any_type())
    }

    fn number_type(&mut self) -> Type {
        Some(self.any_type()).filter(|&ty| ty != Bool).unwrap_or(self.palette[0])
    }

    fn number_kind(&mut self) -> Kind {
        Kind::of(self.number_type())
    }

    fn inputs(&mut self) -> Vec<Input> {
        let lacking = |axes| Shape { axes, data: &[] };
        let (vector, matrix): (&[usize], &[usize]) =
            self.choices.pick(&[(&[2][..], &[2, 2][..]), (&[3], &[3, 3])]);
        let some_axes = self.choices.pick(&[[true, false, false], [false, true, true]]);
        let mut inputs = vec![self.part(|g| g.input("a", Shape::VOLUME, &[]))];
        let groups: [(usize, &[(&str, Shape)]); 9] = [
            (95, &[("b", Shape::VOLUME)]),
            (90, &[("c", Shape::VOLUME)]),
            (60, &[("d", Shape::VOLUME)]),
            (40, &[("plane", Shape::PLANE)]),
            (25, &[("column", lacking([false, false, true]))]),
            (10, &[("partial", lacking(some_axes))]),
            (10, &[("table", Shape { data: &[4], ..Shape::SCALAR })]),
            (50, &[("s", Shape::SCALAR)]),
            (
                18,
                &[("m", matrix), ("v", vector), ("w", vector)]
                    .map(|(name, data)| (name, Shape { data, ..Shape::VOLUME })),
            ),
        ];
        for (percent, group) in groups {
            self.optional(percent, |generator| {
                for &(name, shape) in group {
                    inputs.push(generator.input(name, shape, &inputs));
                }
            });
        }
        let level = self.choices.below(self.level_count as usize + 1) as i64;
        for (name, shape, contents) in [
            ("depth", Shape::PLANE, Contents::Levels),
            ("n", Shape::SCALAR, Contents::Level(level)),
        ] {
            let declaration = Declaration { name: name.into(), ty: I32, shape };
            let input = Input { declaration, storage: name.into(), level_halo: 0, contents };
            inputs.extend(self.optional(50, |_| input));
        }
        inputs
    }

    /// It may share the storage of an `earlier` one.
    fn input(&mut self, name: &str, shape: Shape, earlier: &[Input]) -> Input {
        let (name, level_halo) = (Name::from(name), self.choices.pick(&[0, 1, 2]));
        let ty = if shape.data.is_empty() { self.any_type() } else { self.number_type() };
        let shares = self.choices.chance(if shape.data.is_empty() { 10 } else { 35 });
        let declaration = Declaration { name: name.clone(), ty, shape };
        match self.choices.favour_last(earlier, |other| shares && other.declaration.shape == shape)
        {
            Some(other) => {
                let declaration = Declaration { ty: other.declaration.ty, ..declaration };
                Input { declaration, ..other.clone() }
            }
            None => Input { declaration, storage: name, level_halo, contents: Contents::Any },
        }
    }
}
