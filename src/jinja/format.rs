//! Converts values to text, as Python prints and formats them.

use std::rc::Rc;

use super::call::Arguments;
use super::evaluator::{EvalResult, Evaluator, Host, UnknownKind};
use super::text::MarkedStr;
use super::value::{MAX_DEPTH, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Python,
    Json,
}

impl<H: Host> Evaluator<H> {
    /// An unknown value reads as a placeholder, `${name}`, which SQL takes for a value or a name.
    pub fn stringify(&mut self, value: &Value) -> EvalResult<Rc<MarkedStr>> {
        Ok(Rc::new(match value {
            Value::Str(text) => return Ok(text.clone()),
            Value::Undefined(_) | Value::Macro(_) => MarkedStr::default(),
            Value::Object(object) => H::stringify(self, object)?,
            Value::Unknown(id, _) => {
                let unknown = &self.unknowns[*id as usize];
                let label: String = unknown
                    .label
                    .chars()
                    .take(80)
                    .map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '_' })
                    .collect();
                let mut text = MarkedStr::default();
                text.push(
                    &format!(
                        "${{{}{label}}}",
                        if unknown.kind == UnknownKind::UnlistedColumn { "*" } else { "" }
                    ),
                    None,
                    Some(*id),
                );
                text
            }
            _ => self.repr(value, Notation::Python)?,
        }))
    }

    pub(super) fn repr(&mut self, value: &Value, notation: Notation) -> EvalResult<MarkedStr> {
        let mut out = MarkedStr::default();
        self.write_repr(value, notation, MAX_DEPTH, &mut out)?;
        Ok(out)
    }

    fn write_repr(
        &mut self,
        value: &Value,
        notation: Notation,
        depth: usize,
        out: &mut MarkedStr,
    ) -> EvalResult<()> {
        self.charge_steps(1)?;
        self.charge_bytes(64 + value.as_str().map_or(0, str::len))?;
        let is_json = notation == Notation::Json;
        let (open, close) = match value {
            Value::List(_) => ("[", "]"),
            Value::Tuple(_) if is_json => ("[", "]"),
            Value::Tuple(items) => ("(", if items.len() == 1 { ",)" } else { ")" }),
            Value::Dict(_) => ("{", "}"),
            Value::Str(text) if !text.as_str().contains(['\'', '"', '\\', '\n']) => {
                if is_json {
                    ("\"", "\"")
                } else {
                    ("'", "'")
                }
            }
            Value::Str(_) | Value::Object(_) | Value::Unknown(..) | Value::Macro(_) => ("", ""),
            _ => {
                out.push(&scalar(value, is_json), None, None);
                return Ok(());
            }
        };
        out.push(open, None, None);
        match value {
            _ if depth == 0 => out.push("...", None, None),
            Value::Str(text) if open.is_empty() => {
                out.append(&text.with_text(quoted(text.as_str(), is_json)))
            }
            Value::List(_) | Value::Tuple(_) | Value::Dict(_) => {
                let keyless = |items: Vec<Value>| {
                    items.into_iter().map(|item| (None, item)).collect::<Vec<_>>()
                };
                let entries = value.elements().map_or_else(
                    || value.entries().into_iter().map(|(k, v)| (Some(k), v)).collect(),
                    keyless,
                );
                for (index, (key, item)) in entries.into_iter().enumerate() {
                    if index > 0 {
                        out.push(", ", None, None);
                    }
                    if let Some(key) = key {
                        self.write_repr(&key, notation, depth - 1, out)?;
                        out.push(": ", None, None);
                    }
                    self.write_repr(&item, notation, depth - 1, out)?;
                }
            }
            _ => out.append(&*self.stringify(value)?),
        }
        out.push(close, None, None);
        Ok(())
    }

    fn write_formatted(
        &mut self,
        value: &Value,
        specification: &str,
        out: &mut MarkedStr,
    ) -> EvalResult<()> {
        let digits = |text: &str| {
            text.trim_matches(|c: char| !c.is_ascii_digit())
                .parse::<usize>()
                .ok()
                .map(|n| n.min(400))
        };
        let (width, precision) =
            specification.split_once('.').map_or((specification, None), |(w, p)| (w, digits(p)));
        let text = match (value.as_float(), specification.chars().last()) {
            (Some(number), Some('f')) => {
                Rc::new(format!("{number:.*}", precision.unwrap_or(6)).into())
            }
            (Some(number), Some('d' | 'i')) => Rc::new(format!("{}", number as i64).into()),
            (_, Some('r')) => Rc::new(self.repr(value, Notation::Python)?),
            _ => self.stringify(value)?,
        };
        self.charge_bytes(text.memory_size() + 400)?;
        let padding = digits(width).unwrap_or(0).saturating_sub(text.as_str().len());
        out.push(&if width.starts_with('0') { "0" } else { " " }.repeat(padding), None, None);
        out.append(&text);
        Ok(())
    }

    /// `'%s' % value`.
    pub(super) fn percent_format(&mut self, pattern: &MarkedStr, values: &Value) -> EvalResult {
        let mut positional =
            if let Value::Tuple(items) = values { items.to_vec() } else { vec![values.clone()] }
                .into_iter();
        let (mut out, mut rest) = (MarkedStr::default(), pattern.as_str());
        self.charge_bytes(pattern.memory_size())?;
        while let Some((before, after)) = rest.split_once('%') {
            out.append(&pattern.substring(before));
            let (key, after) = after
                .strip_prefix('(')
                .and_then(|named| named.split_once(')'))
                .map_or((None, after), |(k, a)| (Some(k), a));
            let Some(end) = after.find(|c: char| c.is_ascii_alphabetic() || c == '%') else {
                return self.fail("a format ends in `%`");
            };
            match key.map_or_else(
                || if after.starts_with('%') { Some("%".into()) } else { positional.next() },
                |key| values.get(key),
            ) {
                Some(value) => self.write_formatted(&value, &after[..=end], &mut out)?,
                None => return self.fail("a format has too few values"),
            }
            rest = &after[end + 1..];
        }
        out.append(&pattern.substring(rest));
        Ok(out.into())
    }

    /// `'{}'.format(value)`.
    pub(super) fn brace_format(
        &mut self,
        pattern: &MarkedStr,
        arguments: &Arguments,
    ) -> EvalResult {
        let (mut out, mut rest, mut next) = (MarkedStr::default(), pattern.as_str(), 0);
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = (&rest[at..=at], &rest[at + 1..]);
            let field = after.split_once('}').filter(|_| brace == "{" && !after.starts_with('{'));
            // The braces of a placeholder are not a field.
            let Some((field, after)) = field.filter(|_| !rest[..at].ends_with('$')) else {
                out.append(&pattern.substring(&rest[..=at]));
                rest = after.strip_prefix(brace).unwrap_or(after);
                continue;
            };
            out.append(&pattern.substring(&rest[..at]));
            let (name, specification) = field.split_once([':', '!']).unwrap_or((field, ""));
            let mut path = name.split('.');
            let name = path.next().unwrap_or_default();
            next += usize::from(name.is_empty());
            let index = if name.is_empty() { next - 1 } else { name.parse().unwrap_or(usize::MAX) };
            let Some(value) = arguments.get(index, name).cloned() else {
                return self.fail("a format has too few values");
            };
            let value = path.try_fold(value, |owner, name| self.attribute(&owner, name))?;
            self.write_formatted(&value, specification, &mut out)?;
            rest = after;
        }
        out.append(&pattern.substring(rest));
        Ok(out.into())
    }
}

fn scalar(value: &Value, is_json: bool) -> String {
    match value {
        Value::Bool(truth) if is_json => truth.to_string(),
        Value::Bool(truth) => if *truth { "True" } else { "False" }.into(),
        Value::Int(whole) => whole.to_string(),
        Value::Float(number) => format!("{number:?}"),
        _ => if is_json { "null" } else { "None" }.into(),
    }
}

fn quoted(text: &str, is_json: bool) -> String {
    let quote = if is_json || (text.contains('\'') && !text.contains('"')) { "\"" } else { "'" };
    format!(
        "{quote}{}{quote}",
        text.replace('\\', "\\\\").replace('\n', "\\n").replace(quote, &format!("\\{quote}"))
    )
}
