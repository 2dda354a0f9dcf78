//! The shape of the source: which file names the items of which.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};

/// What each layer may use, besides `ir`.
const MAY_USE: &[(&str, &str)] = &[
    ("ir", ""),
    ("front", ""),
    ("transform", ""),
    ("analysis", ""),
    ("plan", ""),
    ("schedule", "analysis plan"),
    ("maths", ""),
    ("shader", "plan maths"),
    ("backend", "analysis plan"),
    ("backend::reference", "backend analysis plan"),
    ("backend::cpu", "backend analysis plan schedule maths"),
    ("backend::wgpu", "backend analysis plan schedule shader"),
    ("runtime", "backend analysis plan"),
    ("array", "runtime"),
    (
        "api",
        "front transform analysis plan schedule maths shader array \
         backend backend::reference backend::cpu backend::wgpu runtime",
    ),
    ("mpi", "analysis plan backend runtime api"),
];

const LIBRARY: &str = "gridwind";

#[test]
fn no_files_import_each_other_in_a_circle() {
    let source = Source::read();
    let mut edges = BTreeMap::<&Path, BTreeSet<&Path>>::new();
    for (module, mention, target) in source.mentions() {
        if let Target::Item(trail) = target
            && mention.kind != Kind::Export
        {
            let [from, to] = [module, trail[trail.len() - 1]].map(|it| source.file(it));
            edges.entry(from).or_default().extend((from != to).then_some(to));
        }
    }
    let (mut seen, mut circles) = (BTreeSet::new(), BTreeSet::new());
    for &file in edges.keys() {
        find_circles(&edges, &mut vec![file], &mut seen, &mut circles);
    }
    assert_none(circles);
}

fn find_circles<'a>(
    edges: &BTreeMap<&Path, BTreeSet<&'a Path>>,
    walk: &mut Vec<&'a Path>,
    seen: &mut BTreeSet<&'a Path>,
    circles: &mut BTreeSet<String>,
) {
    let (&file, before) = walk.split_last().unwrap();
    if let Some(start) = before.iter().position(|&it| it == file) {
        let names: Vec<_> = walk[start..].iter().map(|it| it.display().to_string()).collect();
        circles.insert(names.join(" -> "));
    } else if seen.insert(file) {
        for &next in edges.get(file).into_iter().flatten() {
            walk.push(next);
            find_circles(edges, walk, seen, circles);
            walk.pop();
        }
    }
}

#[test]
fn imports_from_our_modules_are_named() {
    forbid(|_, mention, target| mention.kind == Kind::Glob && matches!(target, Target::Module(_)));
}

#[test]
fn each_layer_uses_only_what_it_may() {
    forbid(|module, mention, target| {
        let (Target::Item(trail) | Target::Module(trail)) = target else { return false };
        let from = layer(module);
        let mut others = trail.iter().map(|it| layer(it)).filter(|&to| to != from);
        match from {
            // The compiler keeps a program to what the library exports.
            LIBRARY | "bin" => false,
            "python" => others.next().is_some_and(|to| {
                let names = |item: &str| mention.path.iter().any(|it| it == item);
                to != LIBRARY
                    && !(to == "front" && names("Record") || to == "backend" && names("Loan"))
            }),
            _ => MAY_USE.iter().find(|row| row.0 == from).is_none_or(|(_, allowed)| {
                let allowed = || allowed.split_whitespace().chain(["ir", LIBRARY]);
                others.any(|to| !allowed().any(|it| it == to))
            }),
        }
    });
}

#[test]
fn only_its_backend_names_cranelift() {
    forbid(|module, _, target| {
        matches!(target, Target::Foreign(name) if name.starts_with("cranelift"))
            && layer(module) != "backend::cpu"
    });
}

#[test]
fn only_its_backend_names_wgpu() {
    forbid(|module, _, target| {
        matches!(target, Target::Foreign("wgpu"))
            && layer(module) != "backend::wgpu"
            && module != "gridwind::api::wgpu_31"
    });
}

/// The row of [`MAY_USE`] that `module` belongs to, or else its outermost module.
fn layer(module: &str) -> &str {
    let Some(inner) = module.strip_prefix("gridwind::") else {
        return if module == LIBRARY { LIBRARY } else { "bin" };
    };
    let holds = |row: &&str| format!("{inner}::").starts_with(&format!("{row}::"));
    let row = MAY_USE.iter().map(|row| row.0).rfind(holds);
    row.unwrap_or_else(|| inner.split("::").next().unwrap())
}

/// Fails with the first wrong mention in each file.
fn forbid(is_wrong: impl Fn(&str, &Mention, &Target) -> bool) {
    let (source, mut faults) = (Source::read(), BTreeMap::new());
    for (module, mention, target) in source.mentions() {
        if is_wrong(module, mention, &target) {
            let (file, path) = (source.file(module).display().to_string(), mention.path.join("::"));
            faults.entry(file.clone()).or_insert(format!("{file} names `{path}`"));
        }
    }
    assert_none(faults.into_values().collect());
}

fn assert_none(faults: BTreeSet<String>) {
    assert!(faults.is_empty(), "\n{}", Vec::from_iter(faults).join("\n"));
}

/// Every module outside tests, by its full name.
#[derive(Default)]
struct Source(BTreeMap<String, Module>);

#[derive(Default)]
struct Module {
    file: PathBuf,
    imports: BTreeMap<String, Vec<String>>,
    mentions: Vec<Mention>,
}

/// A path as it is written.
struct Mention {
    path: Vec<String>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Use,
    Export,
    Glob,
}

/// What a path names. A trail has the modules that pass it on, and last the one it is or is in.
enum Target<'a> {
    Item(Vec<&'a str>),
    Module(Vec<&'a str>),
    /// Something of the crate, or the local item or variable, of this name.
    Foreign(&'a str),
}

impl Source {
    fn read() -> Self {
        let mut source = Self::default();
        source.load(LIBRARY.into(), "src/lib.rs".into());
        source.load("bin".into(), "src/bin/gridwind/main.rs".into());
        source
    }

    fn load(&mut self, name: String, file: PathBuf) {
        let items = syn::parse_file(&std::fs::read_to_string(&file).unwrap()).unwrap().items;
        self.add(name, file, &items);
    }

    fn add(&mut self, name: String, file: PathBuf, items: &[syn::Item]) {
        let mut module = Module { file: file.clone(), ..Module::default() };
        let owns_folder = ["mod.rs", "lib.rs", "main.rs"].iter().any(|it| file.ends_with(it));
        let folder = if owns_folder { file.with_file_name("") } else { file.with_extension("") };
        for item in items {
            let syn::Item::Mod(inner) = item else {
                module.visit_item(item);
                continue;
            };
            let (full, path) = (format!("{name}::{}", inner.ident), inner.ident.to_string());
            let path = folder.join(path);
            match &inner.content {
                _ if inner.attrs.iter().any(is_for_tests) => {}
                Some((_, items)) => self.add(full, file.clone(), items),
                None if full == "gridwind::python" => self.load(full, "python/src/mod.rs".into()),
                None if path.join("mod.rs").exists() => self.load(full, path.join("mod.rs")),
                None => self.load(full, path.with_extension("rs")),
            }
        }
        self.0.insert(name, module);
    }

    fn file(&self, module: &str) -> &Path {
        &self.0[module].file
    }

    fn mentions(&self) -> impl Iterator<Item = (&str, &Mention, Target<'_>)> {
        self.0.iter().flat_map(move |(name, module)| {
            module.mentions.iter().map(move |mention| {
                let path = mention.path.iter().map(String::as_str).collect();
                (name.as_str(), mention, self.resolve(name, path, Vec::new()))
            })
        })
    }

    fn resolve<'a>(
        &'a self,
        mut at: &'a str,
        path: Vec<&'a str>,
        mut trail: Vec<&'a str>,
    ) -> Target<'a> {
        for (index, &name) in path.iter().enumerate() {
            let rest = &path[index + 1..];
            let child = self.0.get_key_value(&format!("{at}::{name}")).map(|it| it.0);
            // `use ndarray;` leads nowhere new, and a function may be named after its module.
            let import = self.0[at]
                .imports
                .get(name)
                .filter(|import| if child.is_some() { rest.is_empty() } else { import[0] != name });
            at = match (name, import, child) {
                ("", ..) => return Target::Foreign(rest[0]),
                ("self", ..) => at,
                ("super", ..) => at.rsplit_once("::").unwrap().0,
                ("crate", ..) => at.split("::").next().unwrap(),
                (LIBRARY, ..) => LIBRARY,
                (_, Some(import), _) => {
                    trail.push(at);
                    let path = import.iter().map(String::as_str).chain(rest.iter().copied());
                    return self.resolve(at, path.collect(), trail);
                }
                (_, _, Some(child)) => child,
                _ if index == 0 => return Target::Foreign(name),
                _ => return Target::Item([trail, vec![at]].concat()),
            };
        }
        Target::Module([trail, vec![at]].concat())
    }
}

fn is_for_tests(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("cfg")
        && attribute.parse_args::<syn::Ident>().is_ok_and(|it| it == "test")
}

impl Module {
    fn import(&mut self, mut path: Vec<String>, tree: &syn::UseTree, kind: Kind) {
        let (name, alias) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree, kind);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|it| self.import(path.clone(), it, kind));
            }
            syn::UseTree::Glob(_) => return self.mentions.push(Mention { path, kind: Kind::Glob }),
            syn::UseTree::Name(it) => (&it.ident, None),
            syn::UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.imports.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path.clone());
        self.mentions.push(Mention { path, kind });
    }

    /// Finds the `a::b` among the arguments of a macro.
    fn scan(&mut self, tokens: TokenStream) {
        let (mut paths, mut colons) = (vec![Vec::new()], 0);
        for token in tokens {
            match &token {
                TokenTree::Punct(it) if it.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(it) if colons == 2 => {
                    paths.last_mut().unwrap().push(it.to_string())
                }
                TokenTree::Ident(it) => paths.push(vec![it.to_string()]),
                TokenTree::Group(group) => self.scan(group.stream()),
                _ => paths.push(Vec::new()),
            }
            colons = 0;
        }
        let paths = paths.into_iter().filter(|path| path.len() > 1);
        self.mentions.extend(paths.map(|path| Mention { path, kind: Kind::Use }));
    }
}

/// The start of a path, which is an empty name for `::wgpu`.
fn root(has_colons: bool) -> Vec<String> {
    Vec::from_iter(has_colons.then(String::new))
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let kind =
            if matches!(item.vis, syn::Visibility::Inherited) { Kind::Use } else { Kind::Export };
        self.import(root(item.leading_colon.is_some()), &item.tree, kind);
    }

    fn visit_path(&mut self, written: &syn::Path) {
        let mut path = root(written.leading_colon.is_some());
        path.extend(written.segments.iter().map(|it| it.ident.to_string()));
        // A bare name in lower case may be a variable, and counts only where it is called.
        if path.len() > 1 || path[0].starts_with(char::is_uppercase) {
            self.mentions.push(Mention { path, kind: Kind::Use });
        }
        visit::visit_path(self, written);
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if let syn::Expr::Path(function) = &*call.func {
            let path = function.path.get_ident().map(|name| vec![name.to_string()]);
            self.mentions.extend(path.map(|path| Mention { path, kind: Kind::Use }));
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.scan(call.tokens.clone());
        visit::visit_macro(self, call);
    }

    // `pub(in crate::a)` names no item.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
