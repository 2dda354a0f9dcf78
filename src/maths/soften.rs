//! Rewrites WGSL that computes with f64 into calls of software arithmetic: `a * b + 1.0lf` becomes
//! `add_f64(mul_f64(a, b), vec2(…))`.
//!
//! This is no WGSL front end. It follows types only as far as it takes to tell f64 from the rest,
//! in the subset that the library is written in, and panics where the operands of an operator
//! disagree. The tests run it on the whole library.

use std::iter::Peekable;
use std::vec::IntoIter;

use rustc_hash::FxHashMap;

use super::declaration::Declaration;
use super::token::{Token, f64_value, words_literal};

/// The first word of a type. Types that cannot be or hold an f64 may be [`OTHER`].
type Type<'a> = &'a str;

const F64: Type = "f64";
const OTHER: Type = "";

/// The types of module-scope names.
#[derive(Default)]
pub(super) struct Signatures<'a> {
    /// Constants, and what functions and constructors return.
    values: FxHashMap<&'a str, Type<'a>>,
    members: FxHashMap<(Type<'a>, &'a str), Type<'a>>,
}

impl<'a> Signatures<'a> {
    pub fn of(declarations: &'a [Declaration]) -> Self {
        let mut signatures = Self::default();
        for declaration in declarations {
            let name = declaration.name();
            let mut words = declaration.tokens().map(|token| token.text);
            let ty = match words.next() {
                Some("struct") => {
                    let members = annotations(declaration).map(|(member, ty)| ((name, member), ty));
                    signatures.members.extend(members);
                    Some(name)
                }
                Some("fn") => words.skip_while(|&word| word != "->").nth(1),
                _ => annotations(declaration).next().map(|(_, ty)| ty),
            };
            signatures.values.insert(name, ty.unwrap_or(OTHER));
        }
        signatures
    }
}

/// Every `name: type` of a declaration.
fn annotations(declaration: &Declaration) -> impl Iterator<Item = (&str, Type<'_>)> {
    let mut window = [""; 3];
    declaration.tokens().filter_map(move |token| {
        window = [window[1], window[2], token.text];
        (window[1] == ":").then_some((window[0], window[2]))
    })
}

/// The declaration with every f64 literal, operator, builtin and conversion replaced.
pub(super) fn soften(declaration: &Declaration, signatures: &Signatures) -> Declaration {
    let mut softener = Softener {
        name: declaration.name(),
        ordinary: declaration.ordinary,
        signatures,
        locals: annotations(declaration).collect(),
        tokens: Vec::from_iter(declaration.tokens()).into_iter().peekable(),
    };
    declaration.with_text(softener.declaration())
}

struct Softener<'a> {
    name: &'a str,
    ordinary: bool,
    signatures: &'a Signatures<'a>,
    locals: FxHashMap<&'a str, Type<'a>>,
    tokens: Peekable<IntoIter<Token<'a>>>,
}

/// An expression that has been rewritten.
struct Value<'a> {
    wgsl: String,
    ty: Type<'a>,
}

impl<'a> Value<'a> {
    fn new(wgsl: impl Into<String>, ty: Type<'a>) -> Self {
        let wgsl = wgsl.into();
        Self { wgsl, ty }
    }

    fn literal(number: f64) -> Self {
        Self::new(words_literal(number.to_bits()), F64)
    }
}

impl<'a> Softener<'a> {
    /// Copies tokens, and rewrites the expressions that some of them introduce.
    fn declaration(&mut self) -> String {
        let mut wgsl = String::new();
        let mut previous = ["", ""];
        while let Some(Token { space, text }) = self.tokens.next() {
            wgsl.extend([space, text]);
            let compound = matches!(text, "+=" | "-=" | "*=" | "/=");
            if compound || matches!(text, "=" | "return" | "if" | "while") {
                let value = self.expression(0);
                assert!(
                    !(compound && value.ty == F64),
                    "`{}` must spell out its `{text}` on an f64",
                    self.name
                );
                if let ["let" | "var", local] = previous {
                    self.locals.insert(local, value.ty);
                }
                wgsl.extend([" ", &value.wgsl]);
            }
            previous = [previous[1], text];
        }
        wgsl
    }

    /// An expression whose operators all bind more tightly than `weakest`.
    fn expression(&mut self, weakest: u8) -> Value<'a> {
        let mut left = self.operand();
        while let Some(operator) = self.tokens.next_if(|t| precedence(t.text) > weakest) {
            let right = self.expression(precedence(operator.text));
            left = self.binary(&left, operator.text, &right);
        }
        left
    }

    fn binary(&self, left: &Value, operator: &str, right: &Value) -> Value<'a> {
        let (a, b) = (&left.wgsl, &right.wgsl);
        let call = |function, a, b, ty| Value::new(format!("{function}_f64({a}, {b})"), ty);
        match (left.ty, operator, right.ty) {
            (F64, "+", F64) if self.ordinary => call("ordinary_add", a, b, F64),
            (F64, "-", F64) if self.ordinary => call("ordinary_sub", a, b, F64),
            (F64, "*", F64) if self.ordinary => call("ordinary_mul", a, b, F64),
            (F64, "+", F64) => call("add", a, b, F64),
            (F64, "-", F64) => call("sub", a, b, F64),
            (F64, "*", F64) => call("mul", a, b, F64),
            (F64, "/", F64) => call("div", a, b, F64),
            (F64, "==", F64) => call("eq", a, b, OTHER),
            (F64, "!=", F64) => call("ne", a, b, OTHER),
            (F64, "<", F64) => call("lt", a, b, OTHER),
            (F64, "<=", F64) => call("le", a, b, OTHER),
            (F64, ">", F64) => call("lt", b, a, OTHER),
            (F64, ">=", F64) => call("le", b, a, OTHER),
            (F64, ..) | (.., F64) => panic!("`{}` cannot have `{a} {operator} {b}`", self.name),
            _ => Value::new(format!("{a} {operator} {b}"), OTHER),
        }
    }

    fn operand(&mut self) -> Value<'a> {
        let mut value = match self.next() {
            // Constants cannot call `neg_f64`.
            "-" if let Some(number) = self.literal() => Value::literal(-number),
            operator @ ("-" | "!" | "~") => match self.operand() {
                Value { wgsl, ty: F64 } => Value::new(format!("neg_f64({wgsl})"), F64),
                Value { wgsl, ty } => Value::new([operator, &wgsl].concat(), ty),
            },
            "(" => match self.enclosed() {
                call @ Value { ty: F64, .. } => call,
                Value { wgsl, ty } => Value::new(format!("({wgsl})"), ty),
            },
            word if self.eat("(") => self.call(word),
            word => match f64_value(word) {
                Some(number) => Value::literal(number),
                None => Value::new(word, self.type_of(word).unwrap_or(OTHER)),
            },
        };
        loop {
            if self.eat(".") {
                let member = self.next();
                let ty = self.signatures.members.get(&(value.ty, member));
                value = Value::new(format!("{}.{member}", value.wgsl), ty.unwrap_or(&OTHER));
            } else if self.eat("[") {
                value = Value::new(format!("{}[{}]", value.wgsl, self.enclosed().wgsl), OTHER);
            } else {
                return value;
            }
        }
    }

    /// An expression and the bracket that closes it.
    fn enclosed(&mut self) -> Value<'a> {
        let value = self.expression(0);
        self.next();
        value
    }

    /// The rest of a call, after its opening parenthesis.
    fn call(&mut self, function: &'a str) -> Value<'a> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            arguments.push(self.expression(0));
            self.eat(",");
        }
        let first = arguments.first().map_or(OTHER, |argument| argument.ty);
        let (function, ty) = match (function, self.type_of(function), first) {
            (_, Some(returned), _) => (function.into(), returned),
            ("select", _, F64) => {
                // GLSL would branch on a scalar condition, and be slow to compile.
                arguments[2].wgsl = format!("vec2({})", arguments[2].wgsl);
                (function.into(), F64)
            }
            ("f64", ..) => ("i32_to_f64".into(), F64),
            ("i32", _, F64) => ("f64_to_i32".into(), OTHER),
            (builtin, _, F64) => (format!("{builtin}_f64"), F64),
            _ => (function.into(), OTHER),
        };
        let arguments = Vec::from_iter(arguments.into_iter().map(|argument| argument.wgsl));
        Value::new(format!("{function}({})", arguments.join(", ")), ty)
    }

    fn type_of(&self, name: &str) -> Option<Type<'a>> {
        let global = || self.signatures.values.get(name);
        self.locals.get(name).or_else(global).copied()
    }

    fn next(&mut self) -> &'a str {
        match self.tokens.next() {
            Some(token) => token.text,
            None => panic!("`{}` ends inside an expression", self.name),
        }
    }

    /// Takes the next token if it is an f64 literal.
    fn literal(&mut self) -> Option<f64> {
        let number = f64_value(self.tokens.peek()?.text)?;
        self.tokens.next();
        Some(number)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.tokens.next_if(|token| token.text == text).is_some()
    }
}

/// How tightly a binary operator binds, or 0 for any other token.
fn precedence(token: &str) -> u8 {
    match token {
        "*" | "/" | "%" => 5,
        "+" | "-" => 4,
        "<<" | ">>" => 3,
        "<" | "<=" | ">" | ">=" | "==" | "!=" => 2,
        "&" | "|" | "^" | "&&" | "||" => 1,
        _ => 0,
    }
}
