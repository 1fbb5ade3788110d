//! Removes the assignments inside a statement, which `program/inline.rs` has lifted out of it.

use sqlparser::tokenizer::Token;

use super::{Edit, Tokens, delete_tokens, follows, is, name_length};
use crate::sql::dialect::Dialect;

/// The `@a :=` before any value, and the `@a =` of `set @a = b = …`.
pub fn assigned_variable(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    let is_variable = |at: usize| matches!(rest.get(at).map(|own| &own.token), Some(Token::Word(word)) if word.value.starts_with('@'));
    if !is_variable(0) {
        return None;
    } else if rest.get(1)?.token == Token::Assignment {
        return delete_tokens(2);
    }
    let is_in_set = || {
        let mut depth = 0;
        let mut outer = done.iter().rev().filter(|token| {
            depth += i32::from(is(token, ")")) - i32::from(is(token, "("));
            depth <= 0
        });
        let clause = outer
            .find(|token| ["set", "select", "from", "where"].iter().any(|word| is(token, word)));
        clause.is_some_and(|token| is(token, "set"))
    };
    if !dialect.scripting.bare_statements
        || !is(&rest[1], "=")
        || !follows(done, &["set", ","])
        || !is_in_set()
    {
        return None;
    }
    // `@a = b = …` also sets the column.
    let after = 2 + name_length(&rest[2..]);
    rest.get(after).filter(|next| after > 2 && is(next, "=")).and_then(|_| delete_tokens(2))
}
