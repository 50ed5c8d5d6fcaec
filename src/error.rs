//! Why a command failed.

use std::path::Path;

use minicc_ir::fault::Fault;

#[derive(Debug)]
pub enum Error {
    Message(String),
    /// The reasons have been shown already, as diagnostics or by another program.
    Reported,
    /// A bug in minicc.
    Internal(Fault),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns an `Error::Message`.
macro_rules! fail {
    ($($arguments:tt)*) => { return Err($crate::Error::Message(format!($($arguments)*))) };
}
pub(crate) use fail;

impl Error {
    /// `doing` is a verb, such as "read".
    pub(crate) fn io(doing: &str, path: &Path, error: std::io::Error) -> Self {
        let reason = error.to_string();
        let reason = reason.split(" (os error").next().unwrap_or_default();
        Self::Message(format!("cannot {doing} '{}': {reason}", path.display()))
    }

    /// The lines that tell the user.
    pub fn report(&self) -> String {
        match self {
            Self::Reported => String::new(),
            Self::Message(message) => format!("minicc: error: {message}\n"),
            Self::Internal(_) => {
                format!("minicc: {self}\nThis is a bug in minicc. Please report it with the input and the command.\n")
            }
        }
    }

    pub fn exit_status(&self) -> i32 {
        if let Self::Internal(_) = self { 4 } else { 1 }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Message(message) => f.write_str(message),
            Self::Reported => f.write_str("errors were reported"),
            Self::Internal(fault) => write!(f, "internal error {fault}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Internal(fault)
    }
}

#[test]
fn an_internal_error_names_the_innermost_pass_and_function() {
    use minicc_ir::fault::{catch, during};
    let error =
        Error::from(catch("back end", "outer", || during("select", "decode", || panic!("no rule"))).unwrap_err());
    assert!(error.report().starts_with("minicc: internal error in pass 'select' on function 'decode': no rule\n"));
    assert_eq!(error.exit_status(), 4);
}
