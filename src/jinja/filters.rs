//! Filters. Those that can affect SQL names keep the source map, and minijinja runs the rest.

use std::cmp::Ordering;
use std::sync::LazyLock;

use super::call::Arguments;
use super::evaluator::{EvalResult, Evaluator, Host};
use super::format::Notation;
use super::value::Value;

/// minijinja's filters that we delegate to, all from a plain value to a plain value of about its size.
const DELEGATED_FILTERS: &[&str] = &["abs", "round", "escape", "e"];

impl<H: Host> Evaluator<H> {
    pub(super) fn filter(&mut self, name: &str, value: Value, arguments: Arguments) -> EvalResult {
        match name {
            "default" | "d" => {
                let is_missing = matches!(value, Value::Undefined(_))
                    || (arguments.flag(1, "boolean") && !value.is_true());
                return Ok(if is_missing {
                    arguments.get(0, "default_value").cloned().unwrap_or("".into())
                } else {
                    value
                });
            }
            "safe" | "as_text" | "as_native" => return Ok(value),
            _ if let Value::Unknown(id, guess) = value => {
                return Ok(Value::Unknown(id, guess || name != "as_bool"));
            }
            _ => {}
        }
        let method = match name {
            "lower" | "upper" | "capitalize" | "title" | "replace" => name,
            "trim" => "strip",
            _ => "",
        };
        if !method.is_empty() {
            let text = self.stringify(&value)?;
            return self.string_method(&text, method, &arguments).map(Option::unwrap_or_default);
        }
        let number = || value.as_float().or_else(|| value.as_str()?.trim().parse().ok());
        let fallback = |zero| {
            value
                .unknown_id()
                .map(|id| Value::Unknown(id, true))
                .or(arguments.get(0, "default").cloned())
                .unwrap_or(zero)
        };
        Ok(match name {
            "string" | "pprint" | "indent" | "center" | "wordwrap" | "truncate" | "urlencode" => {
                Value::Str(self.stringify(&value)?)
            }
            "length" | "count" => value.len().map_or_else(
                || self.fail("`length` needs a list or a string"),
                |length| Ok(length.into()),
            )?,
            "int" => value
                .as_int()
                .or(number().map(|number| number as i64))
                .map_or_else(|| fallback(Value::Int(0)), Value::Int),
            "float" => number().map_or_else(|| fallback(Value::Float(0.0)), Value::Float),
            "as_number" => number().map_or(value.clone(), |n| {
                if n.fract() == 0.0 { Value::Int(n as i64) } else { Value::Float(n) }
            }),
            // In `a in [b] | as_bool` the filter gets the list, and dbt lets that pass.
            "as_bool" if value.elements().is_some() => value,
            "as_bool" => value
                .as_str()
                .map_or(value.is_true(), |text| text.trim().eq_ignore_ascii_case("true"))
                .into(),
            "tojson" => self.json(&value)?,
            "attr" => self.attribute(&value, arguments.text(0, "name").unwrap_or_default())?,
            "format" => {
                let values = if arguments.named.is_empty() {
                    Value::Tuple(arguments.positional.into())
                } else {
                    Value::dict(arguments.named)
                };
                let pattern = self.stringify(&value)?;
                self.percent_format(&pattern, &values)?
            }
            "items" | "dictsort" => {
                let items =
                    self.method(&value, "items", &arguments)?.unwrap_or_else(Value::undefined);
                if name == "items" {
                    items
                } else {
                    self.filter("sort", items, Arguments::default())?
                }
            }
            "reverse" if let Some(text) = value.as_str() => {
                text.chars().rev().collect::<String>().into()
            }
            _ if DELEGATED_FILTERS.contains(&name) => {
                self.delegated_filter(name, &value, &arguments)?
            }
            _ => self.sequence_filter(name, &value, arguments)?,
        })
    }

    pub fn json(&mut self, value: &Value) -> EvalResult {
        self.repr(value, Notation::Json).map(Value::from)
    }

    fn delegated_filter(&mut self, name: &str, value: &Value, arguments: &Arguments) -> EvalResult {
        static ENVIRONMENT: LazyLock<minijinja::Environment> =
            LazyLock::new(minijinja::Environment::new);
        self.charge_bytes(value.as_str().map_or(0, str::len) * 6)?;
        let to_minijinja = |value: &Value| match value {
            Value::Float(number) => minijinja::Value::from(*number),
            _ => value
                .as_int()
                .map_or_else(|| value.as_str().unwrap_or_default().into(), minijinja::Value::from),
        };
        let values: Vec<_> =
            [value].into_iter().chain(arguments.all().take(1)).map(to_minijinja).collect();
        match ENVIRONMENT.empty_state().apply_filter(name, &values) {
            Ok(result) if result.is_integer() => {
                Ok(Value::Int(result.as_i64().unwrap_or_default()))
            }
            Ok(result) if result.is_number() => {
                Ok(Value::Float(result.to_string().parse().unwrap_or_default()))
            }
            Ok(result) => Ok(result.to_string().into()),
            Err(_) => self.fail(format!("the filter `{name}` does not fit its value")),
        }
    }

    /// The value at a dotted path, or with no path the item itself.
    fn get_path(&mut self, item: &Value, path: Option<&Value>) -> EvalResult {
        match path {
            Some(Value::Str(path)) => {
                path.as_str().split('.').try_fold(item.clone(), |owner, step| {
                    self.item(&owner, &step.parse().map_or_else(|_| step.into(), Value::Int))
                })
            }
            Some(index @ Value::Int(_)) => self.item(item, index),
            _ => Ok(item.clone()),
        }
    }

    /// Pairs each item with its sort key, key first.
    fn with_keys(
        &mut self,
        items: Vec<Value>,
        path: Option<&Value>,
        case_matters: bool,
    ) -> EvalResult<Vec<(Value, Value)>> {
        self.charge_steps(items.len() * 2)?;
        let keyed = |item: Value| {
            let key = self.get_path(&item, path)?;
            Ok((
                key.as_str()
                    .filter(|_| !case_matters)
                    .map_or(key.clone(), |text| text.to_lowercase().into()),
                item,
            ))
        };
        items.into_iter().map(keyed).collect()
    }

    fn sorted(
        &mut self,
        items: Vec<Value>,
        path: Option<&Value>,
        case_matters: bool,
    ) -> EvalResult<Vec<(Value, Value)>> {
        let mut keyed = self.with_keys(items, path, case_matters)?;
        // Sorting needs a total order, so a list of mixed kinds stays as it is.
        if keyed.iter().all(|(key, _)| key.compare(&keyed[0].0).is_some()) {
            keyed.sort_by(|a, b| a.0.compare(&b.0).unwrap_or(Ordering::Equal));
        }
        Ok(keyed)
    }

    fn sequence_filter(&mut self, name: &str, value: &Value, arguments: Arguments) -> EvalResult {
        const KNOWN: &[&str] = &[
            "list",
            "first",
            "random",
            "last",
            "reverse",
            "join",
            "sort",
            "min",
            "max",
            "unique",
            "sum",
            "map",
            "select",
            "reject",
            "selectattr",
            "rejectattr",
            "groupby",
            "batch",
        ];
        if !KNOWN.contains(&name) {
            return self.fail(format!("there is no filter `{name}`"));
        }
        // Jinja's selecting filters take none for an empty list.
        let selects = ["map", "select", "reject"].iter().any(|start| name.starts_with(start));
        let mut items =
            if selects && matches!(value, Value::None) { Vec::new() } else { self.iterate(value)? };
        let unkeyed = |keyed: Vec<(Value, Value)>| keyed.into_iter().map(|(_, item)| item);
        Ok(match name {
            "first" | "random" => items.into_iter().next().unwrap_or_else(Value::undefined),
            "last" => items.pop().unwrap_or_else(Value::undefined),
            "reverse" => items.into_iter().rev().collect(),
            "join" => {
                let separator =
                    self.stringify(&arguments.get(0, "d").cloned().unwrap_or("".into()))?;
                let picked = items
                    .iter()
                    .map(|item| self.get_path(item, arguments.get(1, "attribute")))
                    .collect::<EvalResult<Vec<_>>>()?;
                self.join(&separator, &picked)?
            }
            "sort" => {
                let sorted = unkeyed(self.sorted(
                    items,
                    arguments.get(2, "attribute"),
                    arguments.flag(1, "case_sensitive"),
                )?);
                if arguments.flag(0, "reverse") { sorted.rev().collect() } else { sorted.collect() }
            }
            "min" | "max" => {
                let mut sorted = unkeyed(self.sorted(
                    items,
                    arguments.get(1, "attribute"),
                    arguments.flag(0, "case_sensitive"),
                )?);
                if name == "min" { sorted.next() } else { sorted.next_back() }
                    .unwrap_or_else(Value::undefined)
            }
            "unique" => {
                let mut keyed = self.with_keys(
                    items,
                    arguments.get(1, "attribute"),
                    arguments.flag(0, "case_sensitive"),
                )?;
                let mut seen = rustc_hash::FxHashSet::default();
                keyed.retain(|(key, _)| {
                    matches!(key, Value::List(_) | Value::Dict(_)) || seen.insert(key.dict_key())
                });
                unkeyed(keyed).collect()
            }
            "sum" => items.iter().try_fold(
                arguments.get(1, "start").cloned().unwrap_or(Value::Int(0)),
                |sum, item| {
                    let item = self.get_path(item, arguments.get(0, "attribute"))?;
                    self.binary(super::tree::Operator::Add, &sum, &item)
                },
            )?,
            "groupby" => {
                let sorted = self.sorted(items, arguments.get(0, "attribute"), true)?;
                let group = |group: &[(Value, Value)]| {
                    Value::Tuple([group[0].0.clone(), unkeyed(group.to_vec()).collect()].into())
                };
                sorted.chunk_by(|a, b| a.0.bounded_equals(&b.0)).map(group).collect()
            }
            "batch" => {
                let size =
                    arguments.get(0, "linecount").and_then(Value::as_int).unwrap_or(1).max(1);
                items
                    .chunks(size as usize)
                    .map(|batch| batch.iter().cloned().collect::<Value>())
                    .collect()
            }
            "map" => self.map(items, arguments)?,
            "list" => items.into_iter().collect(),
            _ => self.select(name, items, &arguments)?,
        })
    }

    fn map(&mut self, items: Vec<Value>, mut arguments: Arguments) -> EvalResult {
        self.charge_steps(items.len())?;
        let filter =
            (!arguments.positional.is_empty()).then(|| arguments.positional.remove(0).dict_key());
        let each = |item: Value| match &filter {
            Some(filter) => self.filter(filter, item, arguments.clone()),
            None => Ok(
                match (
                    self.get_path(&item, arguments.named("attribute"))?,
                    arguments.named("default"),
                ) {
                    (Value::Undefined(_), Some(default)) => default.clone(),
                    (picked, _) => picked,
                },
            ),
        };
        items.into_iter().map(each).collect()
    }

    fn select(&mut self, name: &str, items: Vec<Value>, arguments: &Arguments) -> EvalResult {
        self.charge_steps(items.len())?;
        let (path, test) = arguments
            .positional
            .split_at(usize::from(name.ends_with("attr")).min(arguments.positional.len()));
        let mut kept = Vec::new();
        for item in items {
            let picked = self.get_path(&item, path.first())?;
            let verdict = match test {
                [test, rest @ ..] => self.test(&test.dict_key(), &picked, rest)?,
                [] => picked,
            };
            if self.branch(&verdict, |_, truth| truth) == name.starts_with("select") {
                kept.push(item);
            }
        }
        Ok(kept.into_iter().collect())
    }
}
