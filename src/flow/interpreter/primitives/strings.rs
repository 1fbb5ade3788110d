//! Primitives for strings. A constant gives a constant, and a tracked string gives a computed
//! value.

use heck::{
    ToKebabCase, ToLowerCamelCase, ToShoutyKebabCase, ToShoutySnakeCase, ToSnakeCase,
    ToUpperCamelCase,
};

use super::Primitive;
use super::data::or_null;
use super::folding::fold;
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::routes::{path_from_regex, path_text};
use crate::flow::interpreter::text::{ends_with, starts_with, text_parts, text_with_placeholders};
use crate::flow::interpreter::value::{Atom, TextPart, Value};
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, Transform};
use crate::text::url;

pub const ALL: &[Primitive] = &[
    Primitive("text", |it, a| it.concatenate(&a.positional)),
    Primitive("formatted", |it, mut a| {
        let template =
            if a.positional.is_empty() { return Value::UNKNOWN } else { a.positional.remove(0) };
        it.format_braces(&template, &a)
    }),
    Primitive("joined", |it, a| {
        let elements = it.elements(&a.at(1));
        if elements.iter().any(|(one, is_sure)| !is_sure && one.string().is_none()) {
            return it.derive(&a.at(1), Transform::Compute, Class::Verified).union(Value::UNKNOWN);
        }
        let mut pieces = Vec::new();
        for (element, _) in elements {
            if !pieces.is_empty() {
                pieces.push(a.at(0));
            }
            pieces.push(element);
        }
        it.concatenate(&pieces)
    }),
    Primitive("is_sql", |_, a| {
        let is_sql = |text: String| {
            let first = text
                .split_whitespace()
                .next()
                .filter(|_| text.trim().contains(char::is_whitespace))
                .unwrap_or_default();
            ["select", "with", "insert", "update", "delete", "merge", "create", "replace"]
                .iter()
                .any(|word| first.eq_ignore_ascii_case(word))
        };
        a.at(0)
            .atoms()
            .iter()
            .filter_map(|atom| text_with_placeholders(atom, "*"))
            .any(is_sql)
            .into()
    }),
    Primitive("resource_text", |it, a| or_null(it.resource_text(&a.at(0)))),
    Primitive("render_template", |it, a| it.render_template(&a.at(0), &a.at(1))),
    Primitive("constant", |_, a| or_null(a.at(0).filter(|atom| matches!(atom, Atom::Str(..))))),
    Primitive("text_pattern", |_, a| {
        or_null(
            a.at(0)
                .atoms()
                .iter()
                .filter_map(|atom| text_with_placeholders(atom, "*"))
                .map(|text| Value::from(&*text))
                .collect(),
        )
    }),
    Primitive("lower", |it, a| map_constant(it, &a, |text, _| text.to_lowercase().as_str().into())),
    Primitive("upper", |it, a| map_constant(it, &a, |text, _| text.to_uppercase().as_str().into())),
    Primitive("strip", |it, a| trim_constant(it, &a, true, true)),
    Primitive("lstrip", |it, a| trim_constant(it, &a, true, false)),
    Primitive("rstrip", |it, a| trim_constant(it, &a, false, true)),
    Primitive("removeprefix", |it, a| {
        map_constant(it, &a, |text, part| {
            text.strip_prefix(part.unwrap_or_default()).unwrap_or(text).into()
        })
    }),
    Primitive("removesuffix", |it, a| {
        map_constant(it, &a, |text, part| {
            text.strip_suffix(part.unwrap_or_default()).unwrap_or(text).into()
        })
    }),
    Primitive("startswith", |_, a| test_constant(&a, starts_with)),
    Primitive("endswith", |_, a| test_constant(&a, ends_with)),
    Primitive("replace", replace),
    Primitive("split", |it, a| {
        let separator = a.at(1);
        let is_whole = a.at(2).is_nothing() && a.named.is_empty();
        let mut lists = Value::Nothing;
        for atom in a.at(0).atoms() {
            lists.join(&match (atom, separator.string()) {
                (Atom::Str(text, _), Some(sign)) if is_whole && !sign.is_empty() => {
                    it.new_list(text.split(&*sign).map(Value::from))
                }
                (Atom::Str(text, _), None) if separator.is_nothing() => {
                    it.new_list(text.split_whitespace().map(Value::from))
                }
                (Atom::Str(text, _), Some(_))
                    if let Some(parts) = fold(
                        it,
                        text,
                        "split",
                        &[separator.clone(), a.named(sym!("maxsplit")).unwrap_or(a.at(2))],
                    ) =>
                {
                    parts
                }
                (Atom::Concat(_), Some(sign)) if &*sign == ";" => {
                    it.new_list([atom.clone().into()])
                }
                _ => {
                    let part = it.derive(&atom.clone().into(), Transform::Extract, Class::Verified);
                    it.new_list_of(part)
                }
            });
        }
        lists
    }),
    Primitive("convert_case", |it, a| {
        map_constant(it, &a, |text, style| {
            convert_case(text, style.unwrap_or_default()).as_str().into()
        })
    }),
    Primitive("path_from_regex", |_, a| {
        let path = |atom: &Atom| {
            path_text(atom)
                .map_or(atom.clone().into(), |text| Value::from(&*path_from_regex(&text)))
        };
        a.at(0).atoms().iter().map(path).collect()
    }),
    Primitive("url_host", |_, a| {
        let hosts = a
            .at(0)
            .atoms()
            .iter()
            .filter_map(|atom| url::web_host(&text_with_placeholders(atom, "*")?))
            .collect::<Vec<_>>();
        or_null(hosts.iter().map(|host| Value::from(&**host)).collect())
    }),
];

/// Applies `change` to each constant string, if the optional argument is constant too. Anything
/// else becomes a computed value.
fn map_constant(
    it: &mut Interpreter,
    arguments: &Arguments,
    change: impl Fn(&str, Option<&str>) -> Value,
) -> Value {
    let other = arguments.at(1).without_null_or_err();
    let given = arguments.at(1).string();
    let one = |atom: &Atom| match atom {
        Atom::Str(text, _) if other.is_nothing() || given.is_some() => {
            change(text, given.as_deref())
        }
        Atom::Null => Value::NULL,
        _ => it.derive(&atom.clone().into(), Transform::Compute, Class::Verified),
    };
    let all: Vec<_> = arguments.at(0).atoms().iter().map(one).collect();
    all.into_iter().collect()
}

fn trim_constant(it: &mut Interpreter, arguments: &Arguments, start: bool, end: bool) -> Value {
    // Long text is probably SQL. Trimming its start would not change its meaning, and would shift its span.
    let is_long = |atom: &Atom| {
        matches!(atom, Atom::Concat(_)) || matches!(atom, Atom::Str(text, _) if text.contains('\n'))
    };
    let short = Arguments::of(vec![arguments.at(0).filter(|atom| !is_long(atom)), arguments.at(1)]);
    let cut = map_constant(it, &short, |text, signs| {
        let is_cut = |c: char| signs.map_or(c.is_whitespace(), |signs| signs.contains(c));
        let text = if start { text.trim_start_matches(is_cut) } else { text };
        (if end { text.trim_end_matches(is_cut) } else { text }).into()
    });
    let signs = arguments.at(1).string();
    let is_cut = |c: char| signs.map_or(c.is_whitespace(), |signs| signs.contains(c));
    let trimmed = |atom: &Atom| match atom {
        Atom::Concat(parts) => {
            let mut parts = parts.to_vec();
            if start
                && let Some(TextPart::Literal(text, _)) = parts.first_mut()
                && !text.contains('\n')
            {
                *text = Sym::new(text.trim_start_matches(is_cut));
            }
            if end && let Some(TextPart::Literal(text, _)) = parts.last_mut() {
                *text = Sym::new(text.trim_end_matches(is_cut));
            }
            Value::from(Atom::Concat(parts.into()))
        }
        other => other.clone().into(),
    };
    cut.union(arguments.at(0).filter(is_long).atoms().iter().map(trimmed).collect())
}

/// Tests each text against a constant, or against each of a tuple of them.
fn test_constant(arguments: &Arguments, test: impl Fn(&Atom, &str) -> Option<bool>) -> Value {
    let parts = match arguments.at(1) {
        Value::One(Atom::Object(all)) => all.cells().into_iter().map(|(_, part)| part).collect(),
        part => vec![part],
    };
    let one = |text: &Atom| {
        let answer = |part: &Value| match part {
            Value::One(Atom::Str(part, _)) => test(text, part),
            _ => None,
        };
        let answers: Vec<_> = parts.iter().map(answer).collect();
        match answers.contains(&Some(true)) {
            false if answers.contains(&None) => Value::UNKNOWN,
            is_found => is_found.into(),
        }
    };
    arguments.at(0).atoms().iter().map(one).collect()
}

fn replace(it: &mut Interpreter, arguments: Arguments) -> Value {
    let old = arguments.at(1).string().filter(|old| !old.is_empty());
    let new = arguments.at(2);
    let mut made = Value::Nothing;
    for atom in arguments.at(0).atoms() {
        let Some((parts, old)) = text_parts(atom).zip(old) else {
            made.join(&it.derive(
                &new.clone().union(atom.clone().into()),
                Transform::Compute,
                Class::Verified,
            ));
            continue;
        };
        let mut pieces = Vec::new();
        for part in parts {
            match part {
                TextPart::Placeholder(value) => pieces.push(value),
                TextPart::Literal(text, at) => {
                    for (index, piece) in text.split(&*old).enumerate() {
                        let start =
                            at.start + (piece.as_ptr() as usize - text.as_ptr() as usize) as u32;
                        if index > 0 {
                            pieces.push(new.clone());
                        }
                        pieces.push(
                            Atom::Str(
                                crate::flow::Sym::new(piece),
                                crate::flow::Span { start, ..at },
                            )
                            .into(),
                        );
                    }
                }
            }
        }
        made.join(&it.concatenate(&pieces));
    }
    made
}

/// Converts to a case style, whose name is written in that style.
fn convert_case(text: &str, style: &str) -> String {
    match style {
        "camelCase" => text.to_lower_camel_case(),
        "PascalCase" => text.to_upper_camel_case(),
        "snake_case" => text.to_snake_case(),
        "SCREAMING_SNAKE_CASE" => text.to_shouty_snake_case(),
        "kebab-case" => text.to_kebab_case(),
        "SCREAMING-KEBAB-CASE" => text.to_shouty_kebab_case(),
        "Capitalized" => text
            .chars()
            .take(1)
            .flat_map(char::to_uppercase)
            .chain(text.chars().skip(1).flat_map(char::to_lowercase))
            .collect(),
        "lowercase" => text.to_lowercase(),
        "UPPERCASE" => text.to_uppercase(),
        _ => text.into(),
    }
}
