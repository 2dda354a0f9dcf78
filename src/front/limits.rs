//! What the front end refuses, so that no input can exhaust the stack, memory or patience.
//! `docs/language.md` lists these numbers.

use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, lexer};

pub(super) const FILE_BYTES: u64 = 4 << 20;
/// Brackets, blocks and operators in a row: the depth of Python's syntax tree.
pub(super) const SYNTAX_DEPTH: usize = 4_000;
/// Expressions and names that are being worked out at once, across calls and modules.
pub(super) const EVALUATION_DEPTH: usize = 10_000;
pub(super) const EVALUATION_STEPS: usize = 5_000_000;
pub(super) const IMPORT_DEPTH: usize = 100;
pub(super) const CALL_DEPTH: usize = 64;
/// Branches, loops and regions inside one another after inlining; an `elif` is one more.
pub(super) const NESTING: usize = 256;
/// WGSL allows 127 levels of braces, which loops share with branches.
pub(super) const LOOP_NESTING: usize = 16;
/// Operations after inlining functions and expanding vectors.
pub(super) const OPERATIONS: usize = 500_000;
pub(super) const OFFSET: i32 = 1 << 20;
pub(super) const DATA_COMPONENTS: usize = 1 << 28;
pub(super) const ERRORS: usize = 20;
/// Deeper expressions continue in a temporary, so that later stages can recurse freely.
pub(super) const EXPRESSION_HEIGHT: usize = 48;
/// The stack that the depths above need. It is only reserved, not touched.
pub(super) const STACK_BYTES: usize = 256 << 20;

/// The start of the line at which `text` becomes deeper than [`SYNTAX_DEPTH`].
pub(super) fn too_deep_at(text: &str) -> Option<usize> {
    if !is_too_deep(text) {
        return None;
    }
    // The lexer keeps its position to itself, so search for the shortest text that is too deep.
    let starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
    let line = starts.partition_point(|&end| !is_too_deep(&text[..end]));
    Some(line.checked_sub(1).map_or(0, |previous| starts[previous]))
}

/// Bounds the depth of the tree from the tokens, before the parser builds it.
fn is_too_deep(text: &str) -> bool {
    #[derive(Default)]
    struct Bracket {
        /// Operators since the last comma, each of which can add a level.
        operators: usize,
        deepest_child: usize,
        deepest_item: usize,
    }
    impl Bracket {
        fn height(&self) -> usize {
            self.deepest_item.max(self.operators + self.deepest_child)
        }
    }

    let mut tokens = lexer::lex(text, Mode::Module);
    let (mut outer, mut current) = (Vec::<Bracket>::new(), Bracket::default());
    // Commas end an item, except those between the parameters of a lambda.
    let (mut indent, mut lambdas) = (0_usize, 0);
    loop {
        use TokenKind::*;
        match tokens.next_token() {
            EndOfFile => return false,
            Indent => indent += 1,
            Dedent => indent = indent.saturating_sub(1),
            Lambda => lambdas += 1,
            Newline => (current, lambdas) = (Bracket::default(), 0),
            Comma | Semi => current = Bracket { deepest_item: current.height(), ..<_>::default() },
            Lpar | Lsqb | Lbrace => outer.push(std::mem::take(&mut current)),
            Rpar | Rsqb | Rbrace => {
                let height = current.height();
                current = outer.pop().unwrap_or_default();
                current.deepest_child = current.deepest_child.max(height);
                // After an operator this counts twice, but a chain of calls needs it.
                current.operators += 1;
            }
            kind if kind.is_operator() || matches!(kind, Not | If | Await | Yield) => {
                current.operators += 1;
            }
            _ => {}
        }
        if indent + lambdas + outer.len() + current.height() > SYNTAX_DEPTH {
            return true;
        }
    }
}
