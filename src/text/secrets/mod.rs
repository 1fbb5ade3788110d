//! Decides what may be a secret or somebody's data, and so is kept out of every output.

mod code;
mod line;
mod names;

use std::sync::LazyLock;

use serde::Deserialize;

pub use code::quote_code;
pub use line::{Side, redact_line};
pub use names::{may_hold_value, redact_name};

/// A longer number may be a key, or somebody's data.
pub const SHOWN_DIGITS: usize = 3;

struct Words {
    /// Each with its [`letters`], which rule most names out at once.
    parts: Vec<(u32, String)>,
    credentials: Vec<String>,
}

static WORDS: LazyLock<Words> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Lists {
        parts: Vec<String>,
        credentials: Vec<String>,
    }
    let Lists { parts, credentials } =
        toml::from_str(include_str!("../../../grammars/secrets.toml"))
            .expect("tests plant secrets");
    Words { parts: parts.into_iter().map(|part| (letters(&part), part)).collect(), credentials }
});

/// A bit for each letter that the text has.
fn letters(text: &str) -> u32 {
    text.bytes().fold(0, |bits, byte| bits | 1 << (byte & 31))
}

/// Whether literals beside this name, given in lower case, may be a key, a salt or a password.
pub fn suggests_secret(name: &str) -> bool {
    let own = letters(name);
    WORDS.parts.iter().any(|(needed, part)| needed & !own == 0 && name.contains(part))
}

/// Whether a setting of this name holds a credential: `api_token` does, and `token_symbol` does not.
pub fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    WORDS.credentials.iter().any(|ending| name.ends_with(ending))
}

/// The same for free-form metadata, where nothing depends on the value and any token is left out.
pub fn may_be_credential(name: &str) -> bool {
    is_credential(name) || name.to_ascii_lowercase().ends_with("token")
}

/// `postgres://user:password@host`, or `password=…` in a connection string.
pub fn holds_credentials(text: &str) -> bool {
    super::url::may_have_login(text)
        || text
            .rsplit_once('=')
            .is_some_and(|(keys, _)| suggests_secret(&keys.to_ascii_lowercase()))
}
