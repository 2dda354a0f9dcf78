//! Why a command refuses.

/// A refusal, as the text for standard error.
pub struct Failure(String);

pub type Result<T = ()> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self(format!("error: {message}"))
    }

    pub fn note(self, text: impl std::fmt::Display) -> Self {
        Self(format!("{self}\n  = {text}"))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<gridwind::Error> for Failure {
    fn from(error: gridwind::Error) -> Self {
        Self(error.to_string())
    }
}
