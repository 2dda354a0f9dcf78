//! Functions that are followed for any arguments: those that unknown code may call, and those that
//! hold stencils.

use super::arguments::Arguments;
use super::escape::Node;
use super::failure::Failure;
use super::interpreter::Python;
use super::place::ScopeId;
use super::scope::ScopeKind;
use super::value::{Def, Unknown, Value};
use crate::ir::Span;

/// Any arguments, among them what `reach` leads to.
fn any_arguments<'a>(reach: Option<Node>, span: Span) -> Arguments<'a> {
    let any = Some(Value::from(Unknown::new(Failure::needs_python(span), reach)));
    let mut arguments = Arguments { more_positional: any.clone(), ..Arguments::default() };
    arguments.keywords.more = any;
    arguments
}

impl<'a> Python<'a> {
    /// Exposes to unknown code what each escaped function writes. That is worked out when it
    /// escapes, and again only after a change to something that it has read.
    pub(super) fn run_callbacks(&mut self, span: Span) {
        if self.callback.is_some() || self.is_query {
            return;
        }
        while !self.heap.woken.is_empty() && self.exhausted.is_none() {
            let mut woken = std::mem::take(&mut self.heap.woken);
            woken.sort();
            woken.dedup();
            woken.into_iter().for_each(|node| self.run_callback(node, span));
        }
    }

    fn run_callback(&mut self, node: Node, span: Span) {
        let has_escaped =
            self.heap.graph.escaped_at(node, self.heap.clock.now(), &self.heap.clock).is_some();
        let function = self
            .functions
            .get(&node)
            .filter(|it| has_escaped && it.wrapper.is_none() && !it.is_gtscript());
        let Some((instances, results)) = function.map(|it| it.implicit.unzip()) else { return };
        let outer = (self.likely_failures, self.missing.take());
        self.callback = Some((node, self.heap.graph.frontier()));
        self.doubt(span);
        let mut among = self.alternatives(None, span);
        among.may_run_later = true;
        let arguments = any_arguments(instances, span);
        let (_, returned) = self.branch(&mut among, |python| {
            python.run_function(node, ScopeKind::Call, &arguments, span)
        });
        self.merge(&mut among);
        for held in returned.iter().filter_map(Value::reach) {
            match results {
                Some(results) => self.heap.link(results, held),
                None => self.heap.escape(held),
            }
        }
        self.doubt(span);
        self.callback = None;
        (self.likely_failures, self.missing) = outer;
    }

    pub(super) fn run_as_factory(&mut self, def: Def<'a>) -> ScopeId {
        let span = def.place.span(&def.ast.name);
        self.run_function(def.node, ScopeKind::Factory, &any_arguments(None, span), span).0
    }
}
