//! The file of `--externals`.

use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

/// A value of either format.
enum Setting {
    /// As Python writes it.
    Literal(String),
    List(Vec<Setting>),
    Table(Vec<(String, Setting)>),
}

impl Setting {
    fn bool(value: bool) -> Self {
        Self::Literal(if value { "True" } else { "False" }.into())
    }

    fn float(value: f64) -> Self {
        Self::Literal(format!("float('{value:?}')"))
    }

    /// JSON's escapes are Python's too, so no text is ever read as code.
    fn text(value: &str) -> Self {
        Self::Literal(serde_json::Value::from(value).to_string())
    }

    fn expression(self) -> String {
        let joined = |items: Vec<String>| items.join(", ");
        let pair = |(name, value): (String, Self)| {
            format!("{}: {}", Self::text(&name).expression(), value.expression())
        };
        match self {
            Self::Literal(text) => text,
            Self::List(items) => {
                format!("[{}]", joined(items.into_iter().map(Self::expression).collect()))
            }
            Self::Table(entries) => {
                format!("{{{}}}", joined(entries.into_iter().map(pair).collect()))
            }
        }
    }

    /// A table gives the attributes of an external, as `--external namelist.dt=30.0` does.
    fn flatten(self, name: String, externals: &mut Vec<(String, String)>) {
        let Self::Table(entries) = self else { return externals.push((name, self.expression())) };
        entries
            .into_iter()
            .for_each(|(key, value)| value.flatten(format!("{name}.{key}"), externals));
    }
}

impl From<serde_json::Value> for Setting {
    fn from(value: serde_json::Value) -> Self {
        use serde_json::Value;
        match value {
            Value::Null => Self::Literal("None".into()),
            Value::Bool(value) => Self::bool(value),
            Value::Number(number) => Self::Literal(number.to_string()),
            Value::String(text) => Self::text(&text),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Value::Object(table) => {
                Self::Table(table.into_iter().map(|(key, it)| (key, it.into())).collect())
            }
        }
    }
}

impl From<toml::Value> for Setting {
    fn from(value: toml::Value) -> Self {
        use toml::Value;
        match value {
            Value::Boolean(value) => Self::bool(value),
            Value::Integer(value) => Self::Literal(value.to_string()),
            Value::Float(value) => Self::float(value),
            Value::String(text) => Self::text(&text),
            Value::Datetime(date) => Self::text(&date.to_string()),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Value::Table(table) => {
                Self::Table(table.into_iter().map(|(key, it)| (key, it.into())).collect())
            }
        }
    }
}

/// The externals of `files` and then of `--external`, as Python expressions. The last of a name
/// holds, and replaces the attributes that earlier files gave it.
pub fn all(files: &[PathBuf], flags: &[(String, String)]) -> Result<Vec<(String, String)>> {
    let mut externals: Vec<(String, String)> = Vec::new();
    for later in files.iter().map(|path| read(path)).chain([Ok(flags.to_vec())]) {
        let later = later?;
        let is_within = |name: &str, owner: &str| {
            name.strip_prefix(owner).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        externals.retain(|(name, _)| !later.iter().any(|(owner, _)| is_within(name, owner)));
        externals.extend(later);
    }
    Ok(externals)
}

/// A file often serves many stencils, so all its unused names share one warning.
pub fn with_unused_joined(warnings: &[String], flags: &[(String, String)]) -> Vec<String> {
    let (mut others, mut unused) = (Vec::new(), Vec::new());
    for warning in warnings {
        let name = warning.strip_prefix("warning: `--external ");
        match name.and_then(|rest| rest.split_once("` has no effect")) {
            Some((name, _)) if flags.iter().all(|flag| flag.0 != name) => unused.push(name),
            _ => others.push(warning.clone()),
        }
    }
    if !unused.is_empty() {
        others.push(format!(
            "warning: of `--externals`, the stencil never uses {}",
            unused.join(", ")
        ));
    }
    others
}

fn read(path: &Path) -> Result<Vec<(String, String)>> {
    let shown = path.display();
    let text = std::fs::read_to_string(path)
        .map_err(|cause| Failure::new(format!("cannot read {shown}: {cause}")))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let misread = |format: &str, line: usize, column: usize, cause: &str| {
        Failure::new(format!("{shown}:{line}:{column}: this is not valid {format}: {cause}"))
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let setting = match extension.as_str() {
        "json" => Setting::from(text.parse::<serde_json::Value>().map_err(|error| {
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            misread("JSON", error.line(), error.column().max(1), cause)
        })?),
        "toml" => {
            Setting::from(toml::Value::Table(text.parse().map_err(|error: toml::de::Error| {
                let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or("");
                let column = before.chars().rev().take_while(|&it| it != '\n').count();
                misread("TOML", before.matches('\n').count() + 1, column + 1, error.message())
            })?))
        }
        _ => {
            return Err(Failure::new(format!(
                "`--externals {shown}`: the name must end in .json or .toml"
            )));
        }
    };
    let Setting::Table(entries) = setting else {
        return Err(Failure::new(format!("{shown} must hold one object, as in {{\"NAME\": 1.0}}")));
    };
    let mut externals = Vec::new();
    entries.into_iter().for_each(|(name, value)| value.flatten(name, &mut externals));
    Ok(externals)
}
