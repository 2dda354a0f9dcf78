//! What the text of the code alone tells.

use ruff_python_ast::statement_visitor::{self, StatementVisitor};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Identifier, Pattern, Stmt};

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

/// The name that `expr` calls, without any module before it.
pub(crate) fn called_name(expr: &Expr) -> Option<&str> {
    match &*expr.as_call_expr()?.func {
        Expr::Name(name) => Some(&name.id),
        Expr::Attribute(attribute) => Some(&attribute.attr),
        _ => None,
    }
}

pub(crate) fn has_computation(body: &[Stmt]) -> bool {
    body.iter().any(|stmt| match stmt {
        Stmt::With(with) => with.items.iter().any(|item| {
            matches!(called_name(&item.context_expr), Some("computation" | "interval"))
        }),
        Stmt::If(branch) => {
            has_computation(&branch.body)
                || branch.elif_else_clauses.iter().any(|clause| has_computation(&clause.body))
        }
        _ => false,
    })
}

pub(super) fn is_special(name: &str) -> bool {
    name.len() > 4 && name.starts_with("__") && name.ends_with("__")
}

/// Whether there is a `def` at any depth.
pub(super) fn has_definition(body: &[Stmt]) -> bool {
    has_statement(body, Stmt::is_function_def_stmt)
}

pub(super) fn has_jump(body: &[Stmt]) -> bool {
    has_statement(body, |it| matches!(it, Stmt::Return(_) | Stmt::Break(_) | Stmt::Continue(_)))
}

fn has_statement(body: &[Stmt], is_wanted: fn(&Stmt) -> bool) -> bool {
    struct Search(fn(&Stmt) -> bool, bool);
    impl StatementVisitor<'_> for Search {
        fn visit_stmt(&mut self, stmt: &Stmt) {
            self.1 |= self.0(stmt);
            if !self.1 {
                statement_visitor::walk_stmt(self, stmt);
            }
        }
    }
    let mut search = Search(is_wanted, false);
    search.visit_body(body);
    search.1
}

/// What holds for the whole of a body, wherever in it it is said.
#[derive(Default)]
pub(super) struct Declarations<'a> {
    pub globals: Vec<&'a str>,
    pub nonlocals: Vec<&'a str>,
    pub yields: bool,
    pub has_computation: bool,
}

impl<'a> Declarations<'a> {
    pub fn of(body: &'a [Stmt]) -> Self {
        let mut declarations = Self { has_computation: has_computation(body), ..Self::default() };
        declarations.visit_body(body);
        declarations
    }
}

impl<'a> Visitor<'a> for Declarations<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Global(it) => self.globals.extend(it.names.iter().map(|name| name.as_str())),
            Stmt::Nonlocal(it) => self.nonlocals.extend(it.names.iter().map(|name| name.as_str())),
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => {}
            _ => visitor::walk_stmt(self, stmt),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.yields |= matches!(expr, Expr::Yield(_) | Expr::YieldFrom(_));
        visitor::walk_expr(self, expr);
    }
}

/// The expressions directly inside `expr`, in the order in which Python evaluates them.
pub(super) fn operands(expr: &Expr) -> Vec<&Expr> {
    struct Operands<'a>(Vec<&'a Expr>);
    impl<'a> Visitor<'a> for Operands<'a> {
        fn visit_expr(&mut self, expr: &'a Expr) {
            self.0.push(expr);
        }
    }
    let mut operands = Operands(Vec::new());
    visitor::walk_expr(&mut operands, expr);
    operands.0
}

/// The names that a `case` binds.
pub(super) fn captures(pattern: &Pattern) -> Vec<&Identifier> {
    struct Captures<'a>(Vec<&'a Identifier>);
    impl<'a> Visitor<'a> for Captures<'a> {
        fn visit_pattern(&mut self, pattern: &'a Pattern) {
            match pattern {
                Pattern::MatchAs(it) => self.0.extend(&it.name),
                Pattern::MatchStar(it) => self.0.extend(&it.name),
                Pattern::MatchMapping(it) => self.0.extend(&it.rest),
                _ => {}
            }
            visitor::walk_pattern(self, pattern);
        }
    }
    let mut captures = Captures(Vec::new());
    captures.visit_pattern(pattern);
    captures.0
}
