//! The names that Debezium gives to topics and fields, where Kafka or Avro would refuse the original.

use crate::ledger::Escaping;

/// Java counts in UTF-16, so a character beyond it is replaced twice.
fn escape(name: &str, how: Escaping, is_kept: impl Fn(usize, char) -> bool) -> String {
    let mut escaped = String::new();
    for (at, c) in name.char_indices() {
        if is_kept(at, c) {
            escaped.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            escaped += &match how {
                Escaping::Underscore if c.is_ascii_digit() => format!("_{c}"),
                Escaping::Underscore => "_".into(),
                Escaping::Unicode if *unit < 0x100 => format!("_u00{unit:x}"),
                Escaping::Unicode => format!("_u{unit:x}"),
            };
        }
    }
    escaped
}

/// A `*` stays, since it stands for what is not known.
pub fn topic(name: &str, how: Option<Escaping>) -> String {
    let is_kept = |_, c: char| c.is_ascii_alphanumeric() || ".-*".contains(c);
    how.map_or_else(|| name.into(), |how| escape(name, how, is_kept))
}

pub fn field(name: &str, how: Escaping) -> String {
    escape(name, how, |at, c| c.is_ascii_alphabetic() || at > 0 && c.is_ascii_digit())
}

/// The original of a name, as far as that can be told.
pub fn original(name: &str, how: Option<Escaping>) -> String {
    if how != Some(Escaping::Unicode) {
        return name.into();
    }
    let mut pieces = name.split("_u");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        let code = piece.get(..4).and_then(|hex| u32::from_str_radix(hex, 16).ok());
        match code.and_then(char::from_u32) {
            Some(c) => format!("{done}{c}{}", &piece[4..]),
            None => format!("{done}_u{piece}"),
        }
    })
}
