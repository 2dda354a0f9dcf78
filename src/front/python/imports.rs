//! Finding, reading and parsing modules.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ruff_python_ast as ast;
use ruff_python_parser::{Mode, ParseError, ParseOptions};

use super::scope::Bindings;
use super::value::define_hint;
use super::*;
use crate::front::Input;

const PACKAGE_FILE: &str = "__init__.py";

/// Bytes that are not UTF-8 do no harm in comments and strings, and are a syntax error elsewhere.
fn read(path: &Path) -> Result<String, Diagnostic> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| {
            Diagnostic::unplaced(format!("cannot read {}: {cause}", path.display()))
        })?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn too_large(name: &str) -> Diagnostic {
    let limit = limits::FILE_BYTES >> 20;
    let message = format!("{name} is larger than the limit of {limit} MiB for a source file");
    Diagnostic::unplaced(message)
}

fn syntax_error(error: &ParseError, file: FileId, text: &str) -> Diagnostic {
    let span = Span { file, start: error.start().into(), end: error.end().into() };
    let cause = error.error.to_string().replace(char::is_control, "\u{fffd}");
    let remedy = match text[span.start as usize..].chars().next() {
        Some('\0' | '\u{fffd}') => Some("a source file must be text, saved as UTF-8".into()),
        Some(c) if !c.is_ascii() => Some(format!("the character is U+{:04X}", u32::from(c))),
        _ => None,
    };
    Diagnostic::error(span, format!("invalid Python: {cause}")).notes(remedy)
}

impl<'a> Python<'a> {
    /// Reads the file that holds the stencils, and sets up the search for its imports.
    pub fn open(&mut self, input: Input) -> Result<ScopeId, Failure> {
        let path = match input {
            Input::File(path) => path,
            Input::Text(text) => {
                self.search_path = self.options.paths.clone();
                let (name, folder) = ("<source>".to_owned(), PathBuf::new());
                let module = Module { name: name.clone(), folder, is_package: false };
                return self.add_module(name, text, module);
            }
        };
        let absolute = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = absolute.parent().unwrap_or(Path::new(""));
        let top = folder.ancestors().find(|f| !f.join(PACKAGE_FILE).is_file()).unwrap_or(folder);
        self.search_path.push(top.to_owned());
        self.search_path.extend(self.options.paths.iter().cloned());
        self.search_path.push(folder.to_owned());

        let inside = absolute.strip_prefix(top).unwrap_or(&absolute).with_extension("");
        let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
        self.load(path, parts.join(".").trim_end_matches(".__init__"))
    }

    /// Parses `text` as the file `name`.
    pub(super) fn parse(
        &mut self,
        name: String,
        text: &str,
        mode: Mode,
    ) -> Result<(FileId, &'a ast::Mod), Diagnostic> {
        if text.len() as u64 > limits::FILE_BYTES {
            return Err(too_large(&name));
        }
        // Python's universal newlines, so that our line numbers are its own.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let file = self.sources.add(name, text.clone());
        if let Some(at) = limits::too_deep_at(&text) {
            let message = format!(
                "this expression is too long or too deep: the limit is {} operators and brackets",
                limits::SYNTAX_DEPTH
            );
            let error = Diagnostic::error(Span { file, start: at as u32, end: at as u32 }, message);
            return Err(error.note("split it into several statements"));
        }
        match ruff_python_parser::parse(&text, ParseOptions::from(mode)) {
            Ok(parsed) => Ok((file, self.trees.alloc(parsed.into_syntax()))),
            Err(error) => Err(syntax_error(&error, file, &text)),
        }
    }

    fn add_module(&mut self, name: String, text: &str, module: Module) -> Result<ScopeId, Failure> {
        let (file, tree) = self.parse(name, text, Mode::Module)?;
        let bindings = Bindings::of(tree.as_module().map_or(&[], |module| &module.body), None);
        self.scopes.push(Scope { kind: ScopeKind::Module(module), file, bindings });
        Ok(self.scopes.len() - 1)
    }

    /// Loads a file, or a folder as a package without `__init__.py`, once.
    fn load(&mut self, path: &Path, name: &str) -> Result<ScopeId, Failure> {
        let key = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(known) = self.modules.get(&key) {
            return known.clone();
        }
        let is_folder = path.is_dir() && !self.scopes.is_empty();
        let module = Module {
            name: name.to_owned(),
            folder: key.ancestors().nth(usize::from(!is_folder)).unwrap_or(&key).to_owned(),
            is_package: is_folder || key.ends_with(PACKAGE_FILE),
        };
        let text = if is_folder { Ok(String::new()) } else { read(path) };
        let loaded = text
            .map_err(Failure::from)
            .and_then(|text| self.add_module(path.display().to_string(), &text, module));
        self.modules.insert(key, loaded.clone());
        loaded
    }

    /// Parses a module that the caller gave as text, once.
    fn given_module(&mut self, name: &str, file: &str, text: &str) -> Result<ScopeId, Failure> {
        let key = PathBuf::from(format!("<module {name}>"));
        if let Some(known) = self.modules.get(&key) {
            return known.clone();
        }
        let module = Module { name: name.to_owned(), folder: PathBuf::new(), is_package: false };
        let loaded = self.add_module(file.to_owned(), text, module);
        self.modules.insert(key, loaded.clone());
        loaded
    }

    /// The module `name` in the first of `folders` that has it.
    fn find(&mut self, folders: &[PathBuf], name: &str, full_name: &str) -> Option<Eval<'a>> {
        let files = folders.iter().flat_map(|folder| {
            [folder.join(name).join(PACKAGE_FILE), folder.join(format!("{name}.py"))]
        });
        let bare_folders = folders.iter().map(|folder| folder.join(name));
        let path =
            files.filter(|p| p.is_file()).chain(bare_folders.filter(|p| p.is_dir())).next()?;
        Some(self.load(&path, full_name).map(Value::Namespace))
    }

    pub(super) fn submodule(&mut self, package: ScopeId, name: &str) -> Option<Eval<'a>> {
        match &self.scopes[package].kind {
            ScopeKind::Module(module) if module.is_package => {
                let (folder, full_name) =
                    (module.folder.clone(), format!("{}.{name}", module.name));
                self.find(&[folder], name, &full_name)
            }
            _ => None,
        }
    }

    fn module_around(&self, mut scope: ScopeId) -> &Module {
        loop {
            match &self.scopes[scope].kind {
                ScopeKind::Module(module) => return module,
                ScopeKind::Class(_, outer) | ScopeKind::Function(outer) => scope = outer.scope,
            }
        }
    }

    fn top_module(&mut self, name: &str) -> Option<Eval<'a>> {
        if let Some(known) = library::module(name) {
            return Some(Ok(known));
        }
        if let Some((file, text)) = self.options.modules.get(name) {
            return Some(self.given_module(name, file, text).map(Value::Namespace));
        }
        // A file may sit in a package of that name which has no `__init__.py`.
        let around = self.module_around(0).folder.ancestors().find(|folder| folder.ends_with(name));
        let mut folders = self.search_path.clone();
        folders.extend(around.and_then(Path::parent).map(Path::to_owned));
        self.find(&folders, name, name)
    }

    /// The package that `level` dots name in `scope`.
    fn enclosing_package(&mut self, scope: ScopeId, level: u32) -> Option<Eval<'a>> {
        let module = self.module_around(scope);
        let folder = module.folder.ancestors().nth(level as usize - 1)?.to_owned();
        let dropped = level as usize - usize::from(module.is_package);
        let parts: Vec<_> = module.name.split('.').collect();
        let name = parts[..parts.len().saturating_sub(dropped)].join(".");
        let path = Some(folder.join(PACKAGE_FILE)).filter(|file| file.is_file()).unwrap_or(folder);
        path.exists().then(|| self.load(&path, &name).map(Value::Namespace))
    }

    /// The module `dotted`, after `level` leading dots. `wanted` is the name it is imported for.
    pub(super) fn import(
        &mut self,
        scope: ScopeId,
        (level, dotted): (u32, &str),
        wanted: &str,
        span: Span,
    ) -> Eval<'a> {
        let mut parts = dotted.split('.').filter(|part| !part.is_empty());
        let mut module = match level {
            0 => parts.next().and_then(|top| self.top_module(top)),
            _ => self.enclosing_package(scope, level),
        };
        for part in parts {
            module = match module.transpose()? {
                Some(Value::Library(path)) => Some(Ok(library::attribute(&path, part))),
                Some(Value::Namespace(package)) => self.submodule(package, part),
                _ => None,
            };
        }
        module.unwrap_or_else(|| {
            let dots = ".".repeat(level as usize);
            let message =
                format!("cannot find the module `{dots}{dotted}`, which gives `{wanted}`");
            let path =
                "if it is GTScript or constants, name the folder that holds it with `--path DIR`";
            let notes = [path.to_owned(), define_hint(wanted)];
            Err(Failure::new(Cause::NoModule, span, message).notes(notes))
        })
    }

    /// `from module import name`
    pub(super) fn import_from(
        &mut self,
        scope: ScopeId,
        import: &ast::StmtImportFrom,
        name: &str,
        span: Span,
    ) -> Eval<'a> {
        if self.import_depth >= limits::IMPORT_DEPTH {
            let message =
                format!("`{name}` is imported through more than {} modules", limits::IMPORT_DEPTH);
            return Err(Failure::invalid(span, message));
        }
        let module = self.import(scope, Self::imported_module(import), name, span)?;
        self.import_depth += 1;
        let value = self.attribute(&module, name, span);
        self.import_depth -= 1;
        value
    }

    pub(super) fn imported_module(import: &ast::StmtImportFrom) -> (u32, &str) {
        (import.level, import.module.as_deref().unwrap_or_default())
    }
}
