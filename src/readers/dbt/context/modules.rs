//! The Python modules that dbt exposes to templates. Dates and times are unknown values.

use regex::{Captures, Regex, RegexBuilder};

use super::Engine;
use crate::jinja::{Arguments, EvalResult, UnknownKind, Value};

const IGNORE_CASE: i64 = 2;
const MULTILINE: i64 = 8;
const DOT_ALL: i64 = 16;

pub fn regex_flag(name: &str) -> Option<Value> {
    match name {
        "I" | "IGNORECASE" => Some(Value::Int(IGNORE_CASE)),
        "M" | "MULTILINE" => Some(Value::Int(MULTILINE)),
        "S" | "DOTALL" => Some(Value::Int(DOT_ALL)),
        _ => None,
    }
}

pub fn call(engine: &mut Engine, name: &str, arguments: &Arguments) -> EvalResult {
    if let Some(id) = arguments.all().find_map(Value::unknown_id) {
        return Ok(Value::Unknown(id, true));
    }
    let answer = match name.split_once('.') {
        Some(("re", function)) => {
            engine.charge_steps(500)?;
            // Each character may be replaced by the whole of the replacement.
            engine.charge_bytes(
                arguments
                    .all()
                    .skip(1)
                    .filter_map(Value::as_str)
                    .fold(2, |size: usize, text| size.saturating_mul(text.len() + 1)),
            )?;
            call_re(function, arguments)
        }
        Some(("itertools", function)) => call_itertools(engine, function, arguments)?,
        _ => None,
    };
    Ok(answer
        .unwrap_or_else(|| engine.unknown(UnknownKind::QueryResult, format!("modules.{name}"))))
}

fn call_re(function: &str, arguments: &Arguments) -> Option<Value> {
    let pattern = arguments.text(0, "pattern")?;
    let (text_at, flags_at) = if function == "sub" { (2, 4) } else { (1, 2) };
    let flags = arguments.get(flags_at, "flags").and_then(Value::as_int).unwrap_or(0);
    let anchored = match function {
        "escape" => return Some(regex::escape(pattern).into()),
        "match" => format!(r"\A(?:{pattern})"),
        "fullmatch" => format!(r"\A(?:{pattern})\z"),
        _ => pattern.into(),
    };
    let mut builder = RegexBuilder::new(&anchored);
    builder
        .case_insensitive(flags & IGNORE_CASE != 0)
        .multi_line(flags & MULTILINE != 0)
        .dot_matches_new_line(flags & DOT_ALL != 0);
    let (regex, text): (Regex, _) =
        (builder.size_limit(1 << 20).build().ok()?, arguments.text(text_at, "string")?);
    let groups = |found: &Captures| {
        found
            .iter()
            .map(|group| group.map_or("", |group| group.as_str()).into())
            .collect::<Vec<Value>>()
    };
    Some(match function {
        "sub" => regex
            .replace_all(text, convert_replacement(arguments.text(1, "repl")?))
            .into_owned()
            .into(),
        "split" => regex.split(text).collect(),
        "match" | "fullmatch" | "search" => regex
            .captures(text)
            .map(|found| Value::Tuple(groups(&found).into()))
            .unwrap_or_default(),
        "findall" => (regex.captures_iter(text))
            .map(|found| match &groups(&found)[..] {
                [only] | [_, only] => only.clone(),
                all => Value::Tuple(all[1..].into()),
            })
            .collect(),
        _ => return None,
    })
}

/// Python's `\1` is `${1}` here.
fn convert_replacement(python: &str) -> String {
    (1..10).fold(python.replace('$', "$$"), |text, group| {
        text.replace(&format!("\\{group}"), &format!("${{{group}}}"))
    })
}

fn call_itertools(
    engine: &mut Engine,
    function: &str,
    arguments: &Arguments,
) -> EvalResult<Option<Value>> {
    let lists = arguments
        .positional
        .iter()
        .filter(|_| matches!(function, "chain" | "product"))
        .map(|list| engine.iterate(list));
    let lists = lists.collect::<EvalResult<Vec<_>>>()?;
    Ok(match function {
        "chain" => Some(lists.concat().into_iter().collect()),
        "product" => {
            engine.charge_steps(
                lists
                    .iter()
                    .fold(lists.len(), |size: usize, list| size.saturating_mul(list.len().max(1))),
            )?;
            let extend = |rows: Vec<Vec<Value>>, list: &Vec<Value>| {
                rows.iter()
                    .flat_map(|row| {
                        list.iter().map(|item| [&row[..], std::slice::from_ref(item)].concat())
                    })
                    .collect()
            };
            Some(
                lists
                    .iter()
                    .fold(vec![Vec::new()], extend)
                    .into_iter()
                    .map(|row| Value::Tuple(row.into()))
                    .collect(),
            )
        }
        _ => None,
    })
}
