//! Python's methods of strings, lists and dicts.

use std::cell::RefCell;

use super::UnknownKind;
use super::call::Arguments;
use super::evaluator::{EvalResult, Evaluator, Host};
use super::text::MarkedStr;
use super::value::{Dict, Value};

impl<H: Host> Evaluator<H> {
    /// `None` if the value has no such method.
    pub(super) fn method(
        &mut self,
        owner: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> EvalResult<Option<Value>> {
        match owner {
            Value::Str(text) => self.string_method(text, name, arguments),
            Value::List(items) => self.list_method(items, name, arguments),
            // A regular expression's match is the tuple of its groups.
            Value::Tuple(groups) if name == "group" => Ok(groups
                .get(arguments.get(0, "").and_then(Value::as_int).unwrap_or(0) as usize)
                .cloned()),
            Value::Tuple(groups) if name == "groups" => {
                Ok(Some(groups.iter().skip(1).cloned().collect()))
            }
            Value::Tuple(items) => self.list_method(&RefCell::new(items.to_vec()), name, arguments),
            Value::Dict(dict) => self.dict_method(dict, name, arguments),
            _ => Ok(None),
        }
    }

    pub(super) fn join(&mut self, separator: &MarkedStr, items: &[Value]) -> EvalResult {
        let mut joined = MarkedStr::default();
        for (index, item) in items.iter().enumerate() {
            let text = self.stringify(item)?;
            self.charge_bytes(text.memory_size() + separator.memory_size())?;
            if index > 0 {
                joined.append(separator);
            }
            joined.append(&text);
        }
        Ok(joined.into())
    }

    pub(super) fn string_method(
        &mut self,
        this: &MarkedStr,
        name: &str,
        arguments: &Arguments,
    ) -> EvalResult<Option<Value>> {
        self.charge_bytes(this.memory_size())?;
        let text = this.as_str();
        let first = arguments.positional.first().cloned().unwrap_or_default();
        let word = first.as_str();
        let trims = |c: char| word.map_or(c.is_whitespace(), |set| set.contains(c));
        let limit = |index, name| {
            arguments
                .get(index, name)
                .and_then(Value::as_int)
                .and_then(|max| usize::try_from(max).ok())
        };
        let unknown = this.placeholders().next().map(|(id, _)| id).or(first.unknown_id());
        // A true answer stands. A false one is unknown if a placeholder could change it.
        let answer = |truth: bool| {
            unknown.filter(|_| !truth).map_or(truth.into(), |id| Value::Unknown(id, false))
        };
        let any = |test: &dyn Fn(&str) -> bool| {
            first
                .elements()
                .unwrap_or(vec![first.clone()])
                .iter()
                .filter_map(Value::as_str)
                .any(test)
        };
        let all = |test: fn(char) -> bool| answer(!text.is_empty() && text.chars().all(test));
        let position = |found: Option<usize>| {
            Value::Int(found.map_or(-1, |byte| text[..byte].chars().count() as i64))
        };
        Ok(Some(match name {
            "lower" | "casefold" => this.with_text(text.to_lowercase()).into(),
            "upper" => this.with_text(text.to_uppercase()).into(),
            "capitalize" | "title" => this.with_text(capitalize(text, name == "title")).into(),
            "strip" => this.substring(text.trim_matches(trims)).into(),
            "lstrip" => this.substring(text.trim_start_matches(trims)).into(),
            "rstrip" => this.substring(text.trim_end_matches(trims)).into(),
            "removeprefix" => {
                this.substring(word.and_then(|word| text.strip_prefix(word)).unwrap_or(text)).into()
            }
            "removesuffix" => {
                this.substring(word.and_then(|word| text.strip_suffix(word)).unwrap_or(text)).into()
            }
            "startswith" => answer(any(&|start| text.starts_with(start))),
            "endswith" => answer(any(&|end| text.ends_with(end))),
            "isdigit" | "isnumeric" | "isdecimal" => all(|c| c.is_ascii_digit()),
            "isalpha" => all(char::is_alphabetic),
            "isalnum" => all(char::is_alphanumeric),
            "isspace" => all(char::is_whitespace),
            "islower" => answer(text == text.to_lowercase()),
            "isupper" => answer(text == text.to_uppercase()),
            "find" | "index" => position(word.and_then(|word| text.find(word))),
            "rfind" | "rindex" => position(word.and_then(|word| text.rfind(word))),
            "count" => word.map_or(0, |word| text.matches(word).count()).into(),
            "format" => self.brace_format(this, arguments)?,
            "join" => {
                let items = self.iterate(&first)?;
                self.join(this, &items)?
            }
            "replace" => {
                let (old, new) = (
                    self.stringify(&first)?,
                    self.stringify(&arguments.get(1, "new").cloned().unwrap_or_default())?,
                );
                let parts = split(this, Some(old.as_str()), limit(2, "count"), false);
                self.join(&new, &parts)?
            }
            "split" | "rsplit" | "splitlines" => {
                let separator =
                    if name == "splitlines" { Some("\n") } else { arguments.text(0, "sep") };
                self.charge_bytes(
                    separator.map_or(text.len() / 2, |separator| text.matches(separator).count())
                        * 128,
                )?;
                split(this, separator, limit(1, "maxsplit"), name == "rsplit").into_iter().collect()
            }
            "partition" | "rpartition" => {
                let mut parts = split(this, word, Some(1), name == "rpartition");
                match parts.len() {
                    2 => parts.insert(1, first.clone()),
                    _ => {
                        let at = if name == "partition" { 1 } else { 0 };
                        parts.splice(at..at, ["".into(), "".into()]);
                    }
                }
                parts.into_iter().collect()
            }
            "zfill" | "rjust" | "ljust" => {
                let fill = if name == "zfill" {
                    "0"
                } else {
                    arguments.text(1, "fillchar").filter(|fill| fill.len() < 5).unwrap_or(" ")
                };
                let padding = fill.repeat(
                    limit(0, "width").unwrap_or(0).min(10_000).saturating_sub(text.chars().count()),
                );
                self.charge_bytes(padding.len())?;
                this.with_text(if name == "ljust" {
                    format!("{text}{padding}")
                } else {
                    padding + text
                })
                .into()
            }
            _ => return Ok(None),
        }))
    }

    fn list_method(
        &mut self,
        this: &RefCell<Vec<Value>>,
        name: &str,
        arguments: &Arguments,
    ) -> EvalResult<Option<Value>> {
        let first = arguments.positional.first().cloned().unwrap_or_default();
        let length = this.borrow().len();
        self.charge_steps(if name == "append" { 0 } else { length / 4 })?;
        let at = |index: i64| {
            if index < 0 { index.saturating_add(length as i64) } else { index }
                .clamp(0, length as i64) as usize
        };
        let find = || this.borrow().iter().position(|item| item.bounded_equals(&first));
        match name {
            "append" => this.borrow_mut().push(first),
            "add" => {
                let is_new = find().is_none();
                if is_new {
                    this.borrow_mut().push(first);
                }
            }
            "extend" | "update" => {
                let more = self.iterate(&first)?;
                self.charge_bytes(more.len() * size_of::<Value>())?;
                this.borrow_mut().extend(more);
            }
            "insert" => this.borrow_mut().insert(
                at(first.as_int().unwrap_or(0)),
                arguments.get(1, "").cloned().unwrap_or_default(),
            ),
            "remove" | "discard" => {
                if let Some(index) = find() {
                    this.borrow_mut().remove(index);
                }
            }
            "clear" => this.borrow_mut().clear(),
            "reverse" => this.borrow_mut().reverse(),
            "sort" => {
                let list = this.borrow().iter().cloned().collect();
                let sorted = self.filter(
                    "sort",
                    list,
                    Arguments::of([arguments.flag(usize::MAX, "reverse").into(), true.into()]),
                )?;
                *this.borrow_mut() = sorted.elements().unwrap_or_default();
            }
            "pop" if at(first.as_int().unwrap_or(-1)) < length => {
                return Ok(Some(this.borrow_mut().remove(at(first.as_int().unwrap_or(-1)))));
            }
            "index" if let Some(index) = find() => return Ok(Some(index.into())),
            "pop" | "index" => return self.fail(format!("`{name}` finds no such item")),
            "count" => {
                return Ok(Some(
                    this.borrow().iter().filter(|item| item.bounded_equals(&first)).count().into(),
                ));
            }
            "copy" => return Ok(Some(this.borrow().iter().cloned().collect())),
            "union" | "difference" | "intersection" => {
                let (ours, theirs) = (this.borrow().clone(), self.iterate(&first)?);
                let keys: rustc_hash::FxHashSet<_> = theirs.iter().map(Value::dict_key).collect();
                let kept = ours
                    .into_iter()
                    .filter(|item| keys.contains(&item.dict_key()) == (name == "intersection"));
                return Ok(Some(
                    kept.chain(theirs.iter().filter(|_| name == "union").cloned()).collect(),
                ));
            }
            _ => return Ok(None),
        }
        Ok(Some(Value::None))
    }

    fn dict_method(
        &mut self,
        this: &RefCell<Dict>,
        name: &str,
        arguments: &Arguments,
    ) -> EvalResult<Option<Value>> {
        let first = arguments.positional.first().cloned().unwrap_or_default();
        let fallback = || arguments.get(1, "default").cloned().unwrap_or_default();
        let entries = || this.borrow().values().cloned().collect::<Vec<_>>().into_iter();
        if !matches!(name, "get" | "setdefault" | "update") {
            self.charge_steps(this.borrow().len())?;
        }
        Ok(Some(match name {
            "get" => match (this.borrow().get(&first.dict_key()), first.unknown_id()) {
                (Some((_, value)), _) => value.clone(),
                // The unknown stands for the unlisted columns, so assume that it is none of the keys.
                (None, Some(id))
                    if self.unknowns[id as usize].kind == UnknownKind::UnlistedColumn =>
                {
                    self.charge_steps(this.borrow().len())?;
                    let keys = entries().filter_map(|(key, _)| key.as_str().map(String::from));
                    self.unknowns[id as usize].excluded.extend(keys);
                    fallback()
                }
                (None, Some(id)) if !this.borrow().is_empty() => self.unknown_choice(id),
                (None, _) => fallback(),
            },
            "keys" => entries().map(|(key, _)| key).collect(),
            "values" => entries().map(|(_, value)| value).collect(),
            "items" => entries().map(|(key, value)| Value::Tuple([key, value].into())).collect(),
            "copy" => Value::dict(entries()),
            "pop" => this
                .borrow_mut()
                .shift_remove(&first.dict_key())
                .map_or_else(fallback, |(_, value)| value),
            "setdefault" => {
                this.borrow_mut().entry(first.dict_key()).or_insert((first, fallback())).1.clone()
            }
            "clear" => {
                this.borrow_mut().clear();
                Value::None
            }
            "update" | "__setitem__" => {
                let named = arguments
                    .named
                    .iter()
                    .map(|(name, value)| (name.as_str().into(), value.clone()));
                let more =
                    if name == "update" { self.pairs(&first)? } else { vec![(first, fallback())] };
                this.borrow_mut().extend(
                    more.into_iter()
                        .chain(named)
                        .map(|(key, value): (Value, _)| (key.dict_key(), (key, value))),
                );
                Value::None
            }
            _ => return Ok(None),
        }))
    }
}

fn split(
    this: &MarkedStr,
    separator: Option<&str>,
    max: Option<usize>,
    from_end: bool,
) -> Vec<Value> {
    let (text, parts) = (this.as_str(), max.map_or(usize::MAX, |max| max.saturating_add(1)));
    let parts: Vec<_> = match separator {
        None => text.split_whitespace().collect(),
        Some(separator) if from_end => {
            text.rsplitn(parts, separator).collect::<Vec<_>>().into_iter().rev().collect()
        }
        Some(separator) => text.splitn(parts, separator).collect(),
    };
    parts.into_iter().map(|part| this.substring(part).into()).collect()
}

fn capitalize(text: &str, every_word: bool) -> String {
    let mut starts = true;
    let case = |c: char| {
        let is_first = std::mem::replace(&mut starts, every_word && !c.is_alphabetic());
        if is_first { c.to_uppercase().collect::<String>() } else { c.to_lowercase().collect() }
    };
    text.chars().map(case).collect()
}
