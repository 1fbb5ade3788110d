//! Primitives for strings. A constant gives a constant, and a tracked string gives a computed
//! value.

use heck::{
    ToKebabCase, ToLowerCamelCase, ToShoutyKebabCase, ToShoutySnakeCase, ToSnakeCase,
    ToUpperCamelCase,
};

use super::Primitive;
use super::data::or_null;
use crate::flow::machine::Machine;
use crate::flow::machine::arguments::Arguments;
use crate::flow::machine::routes::from_pattern;
use crate::flow::machine::text::{parts_of, spelled};
use crate::flow::machine::value::{Atom, Part, Value};
use crate::ledger::{Class, Transform};
use crate::text::url;

pub const ALL: &[Primitive] = &[
    Primitive("text", |it, a| it.concatenate(&a.positional)),
    Primitive("formatted", |it, mut a| {
        let template =
            if a.positional.is_empty() { return Value::UNKNOWN } else { a.positional.remove(0) };
        it.format(&template, &a)
    }),
    Primitive("joined", |it, a| {
        let elements = it.each_element(&a.at(1));
        if elements.iter().any(|(one, is_sure)| !is_sure && one.string().is_none()) {
            return it.derive(&a.at(1), Transform::Compute, Class::Verified).or(Value::UNKNOWN);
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
        a.at(0).atoms().iter().filter_map(|atom| spelled(atom, "*")).any(is_sql).into()
    }),
    Primitive("resource_text", |it, a| or_null(it.included(&a.at(0)))),
    Primitive("render_template", |it, a| it.render(&a.at(0), &a.at(1))),
    Primitive("constant", |_, a| or_null(a.at(0).only(|atom| matches!(atom, Atom::Str(..))))),
    Primitive("text_pattern", |_, a| {
        or_null(
            a.at(0)
                .atoms()
                .iter()
                .filter_map(|atom| spelled(atom, "*"))
                .map(|text| Value::from(&*text))
                .collect(),
        )
    }),
    Primitive("lower", |it, a| changed(it, &a, |text, _| text.to_lowercase().as_str().into())),
    Primitive("upper", |it, a| changed(it, &a, |text, _| text.to_uppercase().as_str().into())),
    Primitive("strip", |it, a| trimmed(it, &a, true, true)),
    Primitive("lstrip", |it, a| trimmed(it, &a, true, false)),
    Primitive("rstrip", |it, a| trimmed(it, &a, false, true)),
    Primitive("removeprefix", |it, a| {
        changed(it, &a, |text, part| {
            text.strip_prefix(part.unwrap_or_default()).unwrap_or(text).into()
        })
    }),
    Primitive("removesuffix", |it, a| {
        changed(it, &a, |text, part| {
            text.strip_suffix(part.unwrap_or_default()).unwrap_or(text).into()
        })
    }),
    Primitive("startswith", |_, a| tested(&a, |text, part| text.starts_with(part))),
    Primitive("endswith", |_, a| tested(&a, |text, part| text.ends_with(part))),
    Primitive("replace", replace),
    Primitive("split", |it, a| {
        let separator = a.at(1);
        let is_whole = a.at(2).is_nothing() && a.named.is_empty();
        let mut lists = Value::Nothing;
        for atom in a.at(0).atoms() {
            lists.join(&match (atom, separator.string()) {
                (Atom::Str(text, _), Some(sign)) if is_whole && !sign.is_empty() => {
                    it.list(text.split(&*sign).map(Value::from))
                }
                (Atom::Str(text, _), None) if separator.is_nothing() => {
                    it.list(text.split_whitespace().map(Value::from))
                }
                (Atom::Text(_), Some(sign)) if &*sign == ";" => it.list([atom.clone().into()]),
                _ => {
                    let part = it.derive(&atom.clone().into(), Transform::Extract, Class::Verified);
                    it.many(part)
                }
            });
        }
        lists
    }),
    Primitive("convert_case", |it, a| {
        changed(it, &a, |text, style| recased(text, style.unwrap_or_default()).as_str().into())
    }),
    Primitive("path_from_regex", |it, a| {
        changed(it, &a, |text, _| from_pattern(text).as_str().into())
    }),
    Primitive("url_host", |_, a| {
        let hosts = a
            .at(0)
            .atoms()
            .iter()
            .filter_map(|atom| url::web_host(&spelled(atom, "*")?))
            .collect::<Vec<_>>();
        or_null(hosts.iter().map(|host| Value::from(&**host)).collect())
    }),
];

/// Applies `change` to each constant string, if the optional argument is constant too. Anything
/// else becomes a computed value.
fn changed(
    it: &mut Machine,
    arguments: &Arguments,
    change: impl Fn(&str, Option<&str>) -> Value,
) -> Value {
    let other = arguments.at(1).present();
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

fn trimmed(it: &mut Machine, arguments: &Arguments, start: bool, end: bool) -> Value {
    // Long text is probably SQL. Trimming would not change its meaning, and would lose its span.
    let is_long = |atom: &Atom| {
        matches!(atom, Atom::Text(_)) || matches!(atom, Atom::Str(text, _) if text.contains('\n'))
    };
    let short = Arguments::of(vec![arguments.at(0).only(|atom| !is_long(atom)), arguments.at(1)]);
    let cut = changed(it, &short, |text, signs| {
        let is_cut = |c: char| signs.map_or(c.is_whitespace(), |signs| signs.contains(c));
        let text = if start { text.trim_start_matches(is_cut) } else { text };
        (if end { text.trim_end_matches(is_cut) } else { text }).into()
    });
    cut.or(arguments.at(0).only(is_long))
}

fn tested(arguments: &Arguments, test: impl Fn(&str, &str) -> bool) -> Value {
    let (texts, parts) = (arguments.at(0), arguments.at(1));
    let one = |atom: &Atom| match (atom, &parts) {
        (Atom::Str(text, _), Value::One(Atom::Str(part, _))) => test(text, part).into(),
        _ => Value::UNKNOWN,
    };
    texts.atoms().iter().map(one).collect()
}

fn replace(it: &mut Machine, arguments: Arguments) -> Value {
    let old = arguments.at(1).string().filter(|old| !old.is_empty());
    let new = arguments.at(2);
    let mut made = Value::Nothing;
    for atom in arguments.at(0).atoms() {
        let Some((parts, old)) = parts_of(atom).zip(old) else {
            made.join(&it.derive(
                &new.clone().or(atom.clone().into()),
                Transform::Compute,
                Class::Verified,
            ));
            continue;
        };
        let mut pieces = Vec::new();
        for part in parts {
            match part {
                Part::Hole(value) => pieces.push(value),
                Part::Known(text, at) => {
                    for (index, piece) in text.split(&*old).enumerate() {
                        let start =
                            at.start + (piece.as_ptr() as usize - text.as_ptr() as usize) as u32;
                        if index > 0 {
                            pieces.push(new.clone());
                        }
                        pieces.push(
                            Atom::Str(
                                crate::flow::Sym::new(piece),
                                crate::flow::At { start, ..at },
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
fn recased(text: &str, style: &str) -> String {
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
