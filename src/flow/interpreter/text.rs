//! String concatenation and formatting, which keep the constant parts of a text.

use super::Interpreter;
use super::arguments::Arguments;
use super::leaves::UseKind;
use super::value::{Atom, TextPart, Value};
use crate::flow::ir::Span;
use crate::flow::sym::Sym;
use crate::ledger::{Class, Transform};
use crate::limits;

/// A longer string keeps its parts apart, so that each can be cited.
const MAX_MERGED_LENGTH: usize = 80;
/// A text with more parts keeps only the values in its placeholders.
const MAX_PARTS: usize = 400;

/// The atom as a string, with `placeholder` for each unknown part.
pub fn text_with_placeholders(atom: &Atom, placeholder: &str) -> Option<String> {
    match atom {
        Atom::Str(text, _) => Some(text.to_string()),
        Atom::Int(number) => Some(number.to_string()),
        Atom::Float(number) => Some(format!("{number:?}")),
        Atom::Concat(parts) => Some(
            parts
                .iter()
                .map(|part| if let TextPart::Literal(text, _) = part { text } else { placeholder })
                .collect(),
        ),
        _ => None,
    }
}

pub fn has_placeholders(atom: &Atom) -> bool {
    matches!(atom, Atom::Concat(parts) if parts.iter().any(|part| matches!(part, TextPart::Placeholder(_))))
}

pub fn text_parts(atom: &Atom) -> Option<Vec<TextPart>> {
    match atom {
        Atom::Str(text, at) => Some(vec![TextPart::Literal(*text, *at)]),
        Atom::Int(_) | Atom::Float(_) => {
            let text = text_with_placeholders(atom, "")?;
            Some(vec![TextPart::Literal(Sym::new(&text), Span::NOWHERE)])
        }
        Atom::Concat(parts) => Some(parts.to_vec()),
        _ => None,
    }
}

/// Whether a text starts with `part`. `None` if that depends on what is not known of it.
pub fn starts_with(text: &Atom, part: &str) -> Option<bool> {
    let parts = text_parts(text)?;
    // The start of a text of several lines is never trimmed, although the program may have done so.
    if matches!(parts.first(), Some(TextPart::Literal(first, _)) if first.contains('\n') && first.starts_with(char::is_whitespace))
    {
        return None;
    }
    leads_with(parts.iter(), part.bytes(), |literal| literal.text().bytes())
}

pub fn ends_with(text: &Atom, part: &str) -> Option<bool> {
    let parts = text_parts(text)?;
    leads_with(parts.iter().rev(), part.bytes().rev(), |literal| literal.text().bytes().rev())
}

fn leads_with<'p, Bytes: Iterator<Item = u8>>(
    parts: impl Iterator<Item = &'p TextPart>,
    wanted: impl Iterator<Item = u8>,
    bytes: impl Fn(Sym) -> Bytes,
) -> Option<bool> {
    let mut wanted = wanted.peekable();
    for part in parts {
        let TextPart::Literal(literal, _) = part else {
            return wanted.peek().is_none().then_some(true);
        };
        if bytes(*literal).zip(&mut wanted).any(|(own, wanted)| own != wanted) {
            return Some(false);
        }
    }
    Some(wanted.peek().is_none())
}

/// A range of a literal, with its span adjusted.
fn substring(text: Sym, at: Span, range: std::ops::Range<usize>) -> Value {
    let at = Span { start: at.start + range.start as u32, ..at };
    Atom::Str(Sym::new(&text[range]), at).into()
}

impl Interpreter {
    pub fn concatenate(&mut self, values: &[Value]) -> Value {
        let transform = if values.len() == 1 { Transform::Cast } else { Transform::Compute };
        let mut texts = vec![Vec::new()];
        for value in values {
            let mut choices: Vec<_> = value.atoms().iter().filter_map(text_parts).collect();
            let rest =
                value.filter(|atom| text_parts(atom).is_none() && !matches!(atom, Atom::Null));
            if texts.len() * (choices.len() + usize::from(!rest.is_nothing()))
                > limits::VALUE_STRINGS
            {
                choices = vec![vec![TextPart::Placeholder(self.stringify(
                    value,
                    UseKind::Printed,
                    transform,
                ))]];
            } else if !rest.is_nothing() || choices.is_empty() {
                choices.push(vec![TextPart::Placeholder(self.stringify(
                    &rest,
                    UseKind::Printed,
                    transform,
                ))]);
            }
            texts = match (&mut texts[..], &mut choices[..]) {
                ([text], [choice]) => {
                    text.append(choice);
                    continue;
                }
                _ => texts
                    .iter()
                    .flat_map(|text| choices.iter().map(move |choice| [&text[..], choice].concat()))
                    .collect(),
            };
        }
        self.spend_fuel(texts.iter().map(Vec::len).sum::<usize>() / 2);
        texts.into_iter().map(text_value).collect()
    }

    pub fn stringify(&mut self, value: &Value, sight: UseKind, transform: Transform) -> Value {
        let leaves = self.leaves(value, sight);
        let traces = leaves.iter().map(|(_, tracked)| {
            Value::from(self.with_transform(tracked, transform, Class::Verified))
        });
        traces.collect::<Value>().union(Value::UNKNOWN)
    }

    /// Fills each placeholder that `split` finds in the known parts of a template.
    fn fill_template(
        &mut self,
        template: &Value,
        mut split: impl FnMut(&mut Self, &str, &mut usize) -> Option<(std::ops::Range<usize>, Value)>,
    ) -> Value {
        let mut filled = Value::Nothing;
        for atom in template.atoms() {
            let Some(parts) = text_parts(atom) else {
                filled.add(atom);
                continue;
            };
            let mut pieces = Vec::new();
            let mut next = 0;
            for part in parts {
                let (text, at) = match part {
                    TextPart::Literal(text, at) => (text, at),
                    TextPart::Placeholder(value) => {
                        pieces.push(value);
                        continue;
                    }
                };
                let mut start = 0;
                while let Some((range, value)) = split(self, &text[start..], &mut next) {
                    pieces.extend([substring(text, at, start..start + range.start), value]);
                    start += range.end;
                }
                pieces.push(substring(text, at, start..text.len()));
            }
            pieces.retain(
                |piece| !matches!(piece, Value::One(Atom::Str(text, _)) if text.is_empty()),
            );
            filled.join(&self.concatenate(&pieces));
        }
        filled
    }

    /// `"{} {name}"`, as Python and Rust write it.
    pub fn format_braces(&mut self, template: &Value, arguments: &Arguments) -> Value {
        let filled = self.fill_template(template, |it, text, next| {
            let start = text.find(['{', '}'])?;
            let sign = &text[start..=start];
            if text[start + 1..].starts_with(sign) || sign == "}" {
                return Some((
                    start..start + 1 + usize::from(text[start + 1..].starts_with(sign)),
                    sign.into(),
                ));
            }
            let end = start + text[start..].find('}')?;
            let (name, specifier) =
                text[start + 1..end].split_once([':', '!']).unwrap_or((&text[start + 1..end], ""));
            let mut path = name.split(['.', '[']).map(|part| part.trim_end_matches(']'));
            let first = path.next().unwrap_or_default();
            let value = match first.parse() {
                _ if first.is_empty() => arguments.at(std::mem::replace(next, *next + 1)),
                Ok(index) => arguments.at(index),
                Err(_) => arguments
                    .named(Sym::new(first))
                    .unwrap_or_else(|| it.index(&arguments.extra_named, &first.into())),
            };
            let value = path
                .fold(value, |value, name| it.entry_or_member(&value, &name.into()))
                .or_unknown();
            let is_debug = specifier.ends_with(['?', 'r']) && value.objects().next().is_some();
            Some((
                start..end + 1,
                if is_debug {
                    it.stringify(&value, UseKind::DebugPrinted, Transform::Compute)
                } else {
                    value
                },
            ))
        });
        self.with_unknown_template(filled, template, &arguments.all())
    }

    /// `"%s %(name)s" % given`.
    pub fn format_percent(&mut self, template: &Value, given: &Value) -> Value {
        let is_tuple = given.objects().any(|one| one.class.is_subclass_of(&self.libraries.list));
        let filled = self.fill_template(template, |it, text, next| {
            let start = text.find('%')?;
            let rest = &text[start + 1..];
            let name = rest.strip_prefix('(').and_then(|rest| Some(rest.split_once(')')?.0));
            let skipped = name.map_or(0, |name| name.len() + 2);
            let end = start
                + skipped
                + rest[skipped..].find(|c: char| c.is_ascii_alphabetic() || c == '%')?
                + 2;
            let value = match name {
                _ if text[..end].ends_with('%') => "%".into(),
                Some(name) => it.index(given, &name.into()),
                None if is_tuple => {
                    it.index(given, &Atom::Int(std::mem::replace(next, *next + 1) as i64).into())
                }
                None => given.clone(),
            };
            Some((start..end, value.or_unknown()))
        });
        self.with_unknown_template(filled, template, given)
    }

    /// A template that is not known may use any of its arguments.
    fn with_unknown_template(&mut self, filled: Value, template: &Value, given: &Value) -> Value {
        if template.atoms().iter().all(|atom| text_parts(atom).is_some()) {
            return filled;
        }
        filled.union(self.derive(given, Transform::Compute, Class::Inferred))
    }
}

fn text_value(parts: Vec<TextPart>) -> Value {
    let length = |part: &TextPart| {
        if let TextPart::Literal(text, _) = part { text.len() } else { MAX_MERGED_LENGTH + 1 }
    };
    let total: usize = parts.iter().map(length).sum();
    let is_blank = parts.iter().all(|part| matches!(part, TextPart::Placeholder(_)));
    let first = parts.iter().find_map(|part| {
        if let TextPart::Literal(_, at) = part { at.is_in_source().then_some(*at) } else { None }
    });
    let text = Atom::Concat(parts.into());
    let Atom::Concat(parts) = &text else { return Value::UNKNOWN };
    if let [TextPart::Literal(only, at)] = parts[..] {
        Atom::Str(only, at).into()
    } else if total <= MAX_MERGED_LENGTH {
        Atom::Str(
            Sym::new(&text_with_placeholders(&text, "").unwrap_or_default()),
            first.unwrap_or(Span::NOWHERE),
        )
        .into()
    } else if is_blank || parts.len() > MAX_PARTS || total > limits::DYNAMIC_BYTES {
        let mut blurred = Value::Nothing;
        blurred.add_text_sources(&text);
        blurred
    } else {
        text.into()
    }
}
