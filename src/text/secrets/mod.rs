//! Decides what may be a secret or somebody's data, and so is kept out of every output.

mod code;
mod expression;
mod header;
mod line;
mod literal;
mod names;
mod notes;
mod values;

use std::sync::LazyLock;

use serde::Deserialize;

pub use code::quote_code;
pub use expression::{hide_literals, may_hold_literal, redact_expression};
pub use header::looks_like_a_row;
pub use line::{Side, redact_line};
pub use literal::is_harmless_string;
pub use names::{may_hold_value, redact_name};
pub use notes::{redact_description, redact_property};
pub use values::{email_addresses, leading_number, spaced_numbers, tokens, without_values};

/// In code, and near a secret, a longer number is hidden.
pub const SHOWN_DIGITS: usize = 3;

/// `grammars/secrets.toml` explains each key.
#[derive(Deserialize)]
struct Words {
    parts: Vec<String>,
    words: Vec<String>,
    personal: Vec<String>,
    expressions: Vec<String>,
    double_quoted_strings: Vec<String>,
    credentials: Vec<String>,
    time_units: Vec<String>,
    time_zone_areas: Vec<String>,
    format_codes: Vec<String>,
}

static WORDS: LazyLock<Words> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../grammars/secrets.toml")).expect("tests plant secrets")
});

/// A bit for each letter that the text has.
fn letters(text: &str) -> u32 {
    text.bytes().fold(0, |bits, byte| bits | 1 << (byte & 31))
}

/// Whether literals beside this name, given in lower case, may be a key, a salt or a password.
pub fn suggests_secret(name: &str) -> bool {
    let own = letters(name);
    // Comparing letters rules most names out at once.
    static NEEDED: LazyLock<Vec<u32>> =
        LazyLock::new(|| WORDS.parts.iter().map(|part| letters(part)).collect());
    WORDS.parts.iter().zip(&*NEEDED).any(|(part, needed)| needed & !own == 0 && name.contains(part))
        || name.split(['_', '.']).any(|word| WORDS.words.iter().any(|known| known == word))
}

pub fn has_double_quoted_strings(dialect: &str) -> bool {
    WORDS.double_quoted_strings.iter().any(|known| known == dialect)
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
