//! An index of where a module, class or function binds each name. Nothing is evaluated here.

use std::rc::Rc;

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone)]
pub(super) struct Binding<'a> {
    pub source: Source<'a>,
    /// The name in the text.
    pub range: TextRange,
    /// The statement that binds it. The name has this value from its end on.
    pub statement: TextRange,
    pub condition: Option<Rc<Condition<'a>>>,
}

#[derive(Clone)]
pub(super) enum Source<'a> {
    /// The value, unpacked at each of the indices in turn.
    Value(&'a Expr, Vec<usize>),
    Update(ast::Operator, &'a Expr),
    /// `import a.b` binds `a`, and `import a.b as c` binds `a.b`.
    Module(&'a str),
    From(&'a ast::StmtImportFrom, &'a str),
    Def(&'a ast::StmtFunctionDef),
    Class(&'a ast::StmtClassDef),
    /// `name[key] = value`
    Item(&'a Expr, &'a Expr),
    /// `name.method(...)` as a statement, which may change a container.
    Method(&'a ast::ExprCall),
    /// A loop variable, a parameter, or anything else that only Python can tell.
    Opaque,
}

/// What must hold for a statement to run.
pub(super) struct Condition<'a> {
    pub test: Test<'a>,
    pub expected: bool,
    /// The code that runs if the test comes out as expected.
    pub scope: TextRange,
    pub outer: Option<Rc<Self>>,
}

#[derive(Clone, Copy)]
pub(super) enum Test<'a> {
    Truth(&'a Expr),
    Succeeds(&'a ast::StmtTry),
    /// The body of a loop or of a `case`.
    Unknown,
}

#[derive(Default)]
pub(super) struct Bindings<'a> {
    /// In the order of the text. An assignment to an attribute is filed under its dotted name.
    pub named: FxHashMap<Rc<str>, Vec<Rc<Binding<'a>>>>,
    /// The names that have an attribute assigned.
    pub amended: FxHashSet<Rc<str>>,
    /// `from module import *`
    pub stars: Vec<Rc<Binding<'a>>>,
    /// Every `def` and `class`, even those that are replaced later.
    pub definitions: Vec<&'a Stmt>,
    /// The names that each function declares `global`.
    globals: FxHashMap<&'a str, Vec<&'a str>>,
    condition: Option<Rc<Condition<'a>>>,
    statement: TextRange,
}

/// `a.b.c`, if the expression is only that.
pub(crate) fn dotted_name(expr: &Expr) -> Option<String> {
    const MOST_PARTS: usize = 16;
    let (mut parts, mut rest) = (Vec::new(), expr);
    while let (Expr::Attribute(attribute), true) = (rest, parts.len() < MOST_PARTS) {
        parts.push(attribute.attr.as_str());
        rest = &attribute.value;
    }
    parts.push(rest.as_name_expr()?.id.as_str());
    parts.reverse();
    Some(parts.join("."))
}

impl<'a> Bindings<'a> {
    pub fn of(body: &'a [Stmt], parameters: Option<&'a ast::Parameters>) -> Self {
        let mut bindings = Self::default();
        for parameter in parameters.into_iter().flatten() {
            bindings.bind(parameter.name(), parameter.name().range, Source::Opaque);
        }
        bindings.body(body);
        bindings
    }

    fn binding(&self, range: TextRange, source: Source<'a>) -> Rc<Binding<'a>> {
        let (statement, condition) = (self.statement, self.condition.clone());
        Rc::new(Binding { source, range, statement, condition })
    }

    fn bind(&mut self, name: &str, range: TextRange, source: Source<'a>) {
        self.amended.extend(name.rsplit_once('.').map(|(owner, _)| owner.into()));
        let binding = self.binding(range, source);
        self.named.entry(name.into()).or_default().push(binding);
    }

    fn body(&mut self, body: &'a [Stmt]) {
        body.iter().for_each(|stmt| self.statement(stmt));
    }

    fn assume(&mut self, test: Test<'a>, expected: bool, scope: TextRange) {
        let outer = self.condition.take();
        self.condition = Some(Rc::new(Condition { test, expected, scope, outer }));
    }

    fn body_if(&mut self, test: Test<'a>, expected: bool, body: &'a [Stmt]) {
        let (Some(first), Some(last)) = (body.first(), body.last()) else { return };
        let outer = self.condition.clone();
        self.assume(test, expected, first.range().cover(last.range()));
        self.body(body);
        self.condition = outer;
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        self.statement = stmt.range();
        match stmt {
            Stmt::Assign(assign) => {
                if let Some(call) = assign.value.as_call_expr().filter(|x| x.func.is_name_expr()) {
                    self.side_effects(call);
                }
                assign.targets.iter().for_each(|to| self.target(to, Some(&assign.value), &[]));
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. })
            | Stmt::TypeAlias(ast::StmtTypeAlias { name: target, value, .. }) => {
                self.target(target, Some(value), &[]);
            }
            Stmt::AugAssign(update) => match &*update.target {
                Expr::Name(name) => {
                    self.bind(&name.id, name.range, Source::Update(update.op, &update.value));
                }
                other => self.target(other, None, &[]),
            },
            Stmt::Delete(delete) => delete.targets.iter().for_each(|to| self.target(to, None, &[])),
            Stmt::Import(import) => {
                for ast::Alias { name, asname, range, .. } in &import.names {
                    let top = name.split('.').next().unwrap_or_default();
                    match asname {
                        Some(alias) => self.bind(alias, *range, Source::Module(name)),
                        None => self.bind(top, *range, Source::Module(top)),
                    }
                }
            }
            Stmt::ImportFrom(import) => {
                for ast::Alias { name, asname, range, .. } in &import.names {
                    let source = Source::From(import, name);
                    match name.as_str() {
                        "*" => self.stars.push(self.binding(*range, source)),
                        _ => self.bind(asname.as_ref().unwrap_or(name), *range, source),
                    }
                }
            }
            Stmt::FunctionDef(def) => {
                let declared = def.body.iter().filter_map(Stmt::as_global_stmt);
                let names = declared.flat_map(|global| &global.names).map(|name| name.as_str());
                self.globals.insert(&def.name, names.collect());
                self.definitions.push(stmt);
                self.bind(&def.name, def.name.range, Source::Def(def));
            }
            Stmt::ClassDef(class) => {
                self.definitions.push(stmt);
                self.bind(&class.name, class.name.range, Source::Class(class));
            }
            Stmt::Expr(ast::StmtExpr { value, .. }) => {
                if let Expr::Call(call) = &**value {
                    self.side_effects(call);
                }
            }
            _ => self.compound(stmt),
        }
    }

    fn compound(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::If(branch) => {
                let outer = self.condition.clone();
                let later = branch.elif_else_clauses.iter().map(|c| (c.test.as_ref(), &c.body));
                for (test, body) in [(Some(&*branch.test), &branch.body)].into_iter().chain(later) {
                    let Some(test) = test.map(Test::Truth) else {
                        self.body(body);
                        break;
                    };
                    self.body_if(test, true, body);
                    let rest = body.last().map_or(branch.end(), Ranged::end);
                    self.assume(test, false, TextRange::new(rest, branch.end()));
                }
                self.condition = outer;
            }
            Stmt::Try(attempt) => {
                self.body_if(Test::Succeeds(attempt), true, &attempt.body);
                for ast::ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
                    self.body_if(Test::Succeeds(attempt), false, &handler.body);
                }
                self.body_if(Test::Succeeds(attempt), true, &attempt.orelse);
                self.body(&attempt.finalbody);
            }
            Stmt::With(with) => {
                self.statement = TextRange::empty(with.start());
                for target in with.items.iter().filter_map(|item| item.optional_vars.as_deref()) {
                    self.target(target, None, &[]);
                }
                self.body(&with.body);
            }
            Stmt::For(ast::StmtFor { body, orelse, .. })
            | Stmt::While(ast::StmtWhile { body, orelse, .. }) => {
                if let Stmt::For(each) = stmt {
                    self.statement = each.target.range();
                    self.target(&each.target, None, &[]);
                }
                self.body_if(Test::Unknown, true, body);
                self.body_if(Test::Unknown, true, orelse);
            }
            Stmt::Match(choice) => {
                choice.cases.iter().for_each(|case| self.body_if(Test::Unknown, true, &case.body));
            }
            _ => {}
        }
    }

    fn side_effects(&mut self, call: &'a ast::ExprCall) {
        match &*call.func {
            Expr::Name(function) if function.id == "setattr" => {
                if let [owner, Expr::StringLiteral(name), value] = &*call.arguments.args
                    && let Some(owner) = dotted_name(owner)
                {
                    let source = Source::Value(value, Vec::new());
                    self.bind(&format!("{owner}.{}", name.value), call.range(), source);
                }
            }
            Expr::Name(function) => {
                for name in self.globals.get(function.id.as_str()).cloned().unwrap_or_default() {
                    self.bind(name, call.range(), Source::Opaque);
                }
            }
            Expr::Attribute(method) => {
                if let Expr::Name(name) = &*method.value {
                    self.bind(&name.id, call.range(), Source::Method(call));
                }
            }
            _ => {}
        }
    }

    fn target(&mut self, target: &'a Expr, value: Option<&'a Expr>, path: &[usize]) {
        match target {
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                let value = value.filter(|_| !elts.iter().any(Expr::is_starred_expr));
                for (index, element) in elts.iter().enumerate() {
                    self.target(element, value, &[path, &[index]].concat());
                }
            }
            Expr::Starred(starred) => self.target(&starred.value, None, &[]),
            Expr::Subscript(item) => match (&*item.value, value) {
                (Expr::Name(name), Some(value)) if path.is_empty() => {
                    self.bind(&name.id, item.range, Source::Item(&item.slice, value));
                }
                (container, _) => self.target(container, None, &[]),
            },
            _ => {
                let source = value.map_or(Source::Opaque, |x| Source::Value(x, path.to_vec()));
                if let Some(name) = dotted_name(target) {
                    self.bind(&name, target.range(), source);
                }
            }
        }
    }
}
