//! Finding, reading and parsing modules.

use std::path::{Path, PathBuf};

use ruff_python_ast::{self as ast};
use ruff_python_parser::{Mode, ParseError, ParseOptions};
use ruff_text_size::Ranged;

use super::failure::Failure;
use super::interpreter::Python;
use super::module::{Found, Module, Parsed};
use super::place::ScopeId;
use crate::front::input::Input;
use crate::front::limits;
use crate::front::surroundings::Surroundings;
use crate::ir::{Diagnostic, FileId, Span};

const PACKAGE_FILE: &str = "__init__.py";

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
    pub(super) fn read_root(&mut self, input: Input) -> Result<Parsed<'a>, Failure> {
        let path = match input {
            Input::File(path) => path,
            Input::Text(text) => {
                self.files.search_path = self.amendments.paths.clone();
                return self.given_module("<source>", "<source>", text);
            }
        };
        let absolute = self.surroundings.real_path(path);
        let folder = absolute.parent().unwrap_or(Path::new(""));
        let is_outside = |folder: &&Path| !self.surroundings.is_file(&folder.join(PACKAGE_FILE));
        let top = folder.ancestors().find(is_outside).unwrap_or(folder);
        self.files.search_path.push(top.to_owned());
        self.files.search_path.extend(self.amendments.paths.iter().cloned());
        self.files.search_path.push(folder.to_owned());

        let inside = absolute.strip_prefix(top).unwrap_or(&absolute).with_extension("");
        let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
        self.load_path(path, parts.join(".").trim_end_matches(".__init__"))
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

    /// Parses the text that `read` gives, with the name of its file, unless `key` has been parsed.
    fn parse_once(
        &mut self,
        key: PathBuf,
        module: Module,
        read: impl FnOnce(&mut Surroundings) -> Result<(String, String), Diagnostic>,
    ) -> Result<Parsed<'a>, Failure> {
        if let Some(known) = self.files.parsed.get(&key) {
            return known.clone();
        }
        let tree = read(&mut self.surroundings)
            .and_then(|(name, text)| self.parse(name, &text, Mode::Module));
        let parsed = tree.map_err(Failure::from).map(|(file, tree)| {
            let body = tree.as_module().map_or(&[][..], |module| &module.body);
            Parsed { key: key.clone(), file, body, module }
        });
        self.files.parsed.insert(key, parsed.clone());
        parsed
    }

    /// A file, or a folder as a package without `__init__.py`.
    fn load_path(&mut self, path: &Path, name: &str) -> Result<Parsed<'a>, Failure> {
        let key = self.surroundings.real_path(path);
        let is_folder = self.surroundings.is_folder(path) && !self.scopes.is_empty();
        let module = Module {
            name: name.to_owned(),
            folder: key.ancestors().nth(usize::from(!is_folder)).unwrap_or(&key).to_owned(),
            is_package: is_folder || key.ends_with(PACKAGE_FILE),
            ..Module::default()
        };
        self.parse_once(key, module, |surroundings| {
            let name = path.display().to_string();
            let text = if is_folder { Ok(String::new()) } else { surroundings.read(path) };
            let unreadable = |cause| Diagnostic::unplaced(format!("cannot read {name}: {cause}"));
            Ok((name.clone(), text.map_err(unreadable)?))
        })
    }

    /// A module that the caller gave as text.
    fn given_module(&mut self, name: &str, file: &str, text: &str) -> Result<Parsed<'a>, Failure> {
        let module = Module { name: name.to_owned(), ..Module::default() };
        self.parse_once(format!("<module {name}>").into(), module, |_| {
            Ok((file.into(), text.into()))
        })
    }

    /// The module `name` in the first of `folders` that has it.
    fn find_in(&mut self, folders: &[PathBuf], name: &str, full_name: &str) -> Found<'a> {
        let mut files = folders.iter().flat_map(|folder| {
            [folder.join(name).join(PACKAGE_FILE), folder.join(format!("{name}.py"))]
        });
        let mut bare_folders = folders.iter().map(|folder| folder.join(name));
        let file = files.find(|path| self.surroundings.is_file(path));
        let path = file.or_else(|| bare_folders.find(|path| self.surroundings.is_folder(path)))?;
        Some(self.load_path(&path, full_name))
    }

    pub(super) fn find_submodule(&mut self, package: ScopeId, name: &str) -> Found<'a> {
        let package = self.module(package).filter(|module| module.is_package)?;
        let (folder, full_name) = (package.folder.clone(), format!("{}.{name}", package.name));
        self.find_in(&[folder], name, &full_name)
    }

    pub(super) fn find_top_module(&mut self, name: &str) -> Found<'a> {
        if let Some((file, text)) = self.amendments.modules.get(name) {
            return Some(self.given_module(name, file, text));
        }
        // A file may sit in a package of that name which has no `__init__.py`.
        let around = self.module(self.root)?.folder.ancestors().find(|it| it.ends_with(name));
        let mut folders = self.files.search_path.clone();
        folders.extend(around.and_then(Path::parent).map(Path::to_owned));
        self.find_in(&folders, name, name)
    }

    /// The package that `level` dots name in `scope`.
    pub(super) fn find_enclosing_package(&mut self, scope: ScopeId, level: u32) -> Found<'a> {
        let module = self.module(self.module_scope(scope))?;
        let folder = module.folder.ancestors().nth(level as usize - 1)?.to_owned();
        let dropped = level as usize - usize::from(module.is_package);
        let parts: Vec<_> = module.name.split('.').collect();
        let name = parts[..parts.len().saturating_sub(dropped)].join(".");
        let file = folder.join(PACKAGE_FILE);
        let path = if self.surroundings.is_file(&file) { file } else { folder };
        self.surroundings.exists(&path).then(|| self.load_path(&path, &name))
    }
}
