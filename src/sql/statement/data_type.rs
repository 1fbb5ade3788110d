//! Data types: their names as written, and the members of structs.

use super::column::at_option;
use super::cursor::Cursor;
use crate::catalog::Type;
use crate::sql::Code;
use crate::sql::lex::Kind;

/// Structs deeper than this keep their name, and lose their members.
const MAX_DEPTH: usize = 16;

/// A type from the text that sqlparser prints for it.
pub fn type_from_text(text: &str, code: &Code) -> Option<Type> {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b' ') {
        return Some(Type::named(text.to_ascii_lowercase()));
    }
    let code = Code { sql: text, ..*code };
    let lexemes: Vec<_> = code.lex(0..text.len()).collect();
    read(Cursor::new(&code, &lexemes))
}

/// The cursor holds the type and nothing else.
pub fn read(cursor: Cursor) -> Option<Type> {
    nested(cursor, MAX_DEPTH)
}

fn nested(cursor: Cursor, depth: usize) -> Option<Type> {
    let name = normalized_name(cursor)?;
    let members = depth.checked_sub(1).and_then(|depth| members(cursor, depth));
    Some(Type { name: Some(name.into()), members })
}

/// The type's name in lower case, with spaces only between words.
fn normalized_name(cursor: Cursor) -> Option<String> {
    let mut name = String::new();
    let mut after_word = false;
    for lexeme in cursor.rest {
        let text = lexeme.text(cursor.code.sql);
        if after_word && !matches!(lexeme.kind, Kind::Symbol(_)) {
            name.push(' ');
        }
        match lexeme.kind {
            Kind::Quoted => {
                name +=
                    cursor.code.dialect.identifier(&lexeme.content(cursor.code.sql), true).text()
            }
            Kind::String => name += text,
            _ => name.extend(text.chars().map(|c| c.to_ascii_lowercase())),
        }
        after_word = !matches!(lexeme.kind, Kind::Symbol(byte) if byte != b')' && byte != b']');
    }
    (!name.is_empty()).then_some(name)
}

fn members(
    mut cursor: Cursor,
    depth: usize,
) -> Option<std::sync::Arc<[(crate::catalog::Name, Type)]>> {
    let is_array = cursor.eat("array");
    if !is_array && !cursor.eat_any(&["struct", "row", "tuple", "object", "nested"]) {
        return None;
    }
    let inside = cursor.group().or_else(|| {
        let close = cursor.rest.iter().rposition(|lexeme| lexeme.kind == Kind::Symbol(b'>'))?;
        let inside = cursor.rest.get(1..close).filter(|_| cursor.at_symbol(b'<'))?;
        Some(Cursor::new(cursor.code, inside))
    })?;
    if is_array {
        return nested(inside, depth)?.members;
    }
    let member = |mut item: Cursor| {
        let name = item.name()?;
        item.eat_symbol(b':');
        Some((name, nested(item.until_past_type(at_option), depth)?))
    };
    inside.items().into_iter().map(member).collect()
}
