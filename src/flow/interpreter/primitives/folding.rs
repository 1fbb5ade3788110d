//! Primitives that work out Python's string methods and regular expressions on constants, from which names are made.

use super::Primitive;
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::value::{Atom, Value};
use crate::flow::lang::python::regex;

pub const ALL: &[Primitive] = &[
    Primitive("folded", |it, a| {
        let given: Vec<_> = it.elements(&a.at(2)).into_iter().map(|(one, _)| one).collect();
        let mut all = Value::Nothing;
        for atom in a.at(0).atoms() {
            let made = match (atom, a.at(1).string()) {
                (Atom::Str(text, _), Some(method)) => fold(it, text, &method, &given),
                _ => None,
            };
            all.join(&made.unwrap_or_else(|| a.at(3)));
        }
        all
    }),
    Primitive("whole_number", |_, a| match a.at(0) {
        Value::One(Atom::Int(number)) => Atom::Int(number).into(),
        Value::One(Atom::Float(number)) => Atom::Int(number as i64).into(),
        _ => a.at(1),
    }),
    Primitive("regex_pieces", |it, a| {
        let (Value::One(Atom::Str(pattern, _)), Value::One(Atom::Str(text, _))) =
            (a.at(0), a.at(1))
        else {
            return Value::NULL;
        };
        let Some((between, matches)) = regex::pieces(&pattern, &text) else { return Value::NULL };
        it.spend_fuel(text.len());
        let group = |group: &Option<String>| group.as_deref().map_or(Value::NULL, Value::from);
        let matches: Vec<_> =
            matches.iter().map(|groups| it.new_tuple(groups.iter().map(group))).collect();
        let both =
            [it.new_list(between.iter().map(|text| Value::from(&**text))), it.new_list(matches)];
        it.new_tuple(both)
    }),
];

/// `None` if the method is not known, or an argument is no constant.
pub fn fold(it: &mut Interpreter, text: &str, method: &str, given: &[Value]) -> Option<Value> {
    let part = match given.first() {
        Some(Value::One(Atom::Str(part, _))) if !part.is_empty() => Some(part.text()),
        _ => None,
    };
    let all = |test: fn(char) -> bool| (!text.is_empty() && text.chars().all(test)).into();
    let has = |test: fn(char) -> bool| text.chars().any(test);
    let place =
        |at: Option<usize>| Atom::Int(at.map_or(-1, |at| text[..at].chars().count() as i64)).into();
    Some(match (method, given) {
        ("casefold", []) => text.to_lowercase().as_str().into(),
        ("title", []) => title(text).as_str().into(),
        ("isupper", []) => (has(char::is_uppercase) && !has(char::is_lowercase)).into(),
        ("islower", []) => (has(char::is_lowercase) && !has(char::is_uppercase)).into(),
        ("isdigit" | "isnumeric", []) => all(char::is_numeric),
        ("isalpha", []) => all(char::is_alphabetic),
        ("isalnum", []) => all(char::is_alphanumeric),
        ("isspace", []) => all(char::is_whitespace),
        ("find" | "index", [_]) => place(text.find(part?)),
        ("rfind" | "rindex", [_]) => place(text.rfind(part?)),
        ("count", [_]) => Atom::Int(text.matches(part?).count() as i64).into(),
        ("splitlines", []) => it.new_list(text.lines().map(Value::from)),
        ("partition", [_]) => {
            let parts = text.split_once(part?).map(|(a, b)| [a, part.unwrap_or_default(), b]);
            it.new_tuple(parts.unwrap_or([text, "", ""]).map(Value::from))
        }
        ("rpartition", [_]) => {
            let parts = text.rsplit_once(part?).map(|(a, b)| [a, part.unwrap_or_default(), b]);
            it.new_tuple(parts.unwrap_or(["", "", text]).map(Value::from))
        }
        ("split" | "rsplit", [_, Value::One(Atom::Int(most))]) => {
            let count = usize::try_from(*most).map_or(usize::MAX, |most| most.saturating_add(1));
            let mut parts: Vec<_> = text.splitn(count, part?).collect();
            if method == "rsplit" {
                parts = text.rsplitn(count, part?).collect();
                parts.reverse();
            }
            it.new_list(parts.into_iter().map(Value::from))
        }
        _ => return None,
    })
}

fn title(text: &str) -> String {
    let (mut made, mut is_in_word) = (String::new(), false);
    for character in text.chars() {
        if is_in_word {
            made.extend(character.to_lowercase());
        } else {
            made.extend(character.to_uppercase());
        }
        is_in_word = character.is_alphabetic();
    }
    made
}
