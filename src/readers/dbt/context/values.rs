//! Converts between YAML and Jinja values.

use std::sync::Arc;

use super::Engine;
use crate::jinja::{EvalResult, Interrupt, Origin, Template, Value};
use crate::ledger::Position;
use crate::repo::yaml::{Yaml, YamlKind};

/// Limits on the nesting and the size of a configuration value.
const MAX_DEPTH: usize = 8;
const MAX_VALUES: usize = 10_000;

/// Converts without rendering any Jinja. Booleans and numbers follow YAML 1.1.
pub fn to_value(engine: &mut Engine, yaml: &Yaml) -> EvalResult {
    engine.charge_steps(1)?;
    Ok(match &yaml.kind {
        YamlKind::Null => Value::None,
        YamlKind::Quoted(text) => (**text).into(),
        YamlKind::Plain(text) => match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => true.into(),
            "false" | "no" | "off" => false.into(),
            digits if let Ok(whole) = digits.parse() => Value::Int(whole),
            digits
                if digits.contains('.')
                    && let Ok(number) = digits.parse() =>
            {
                Value::Float(number)
            }
            _ => (**text).into(),
        },
        YamlKind::List(items) => items
            .iter()
            .map(|item| to_value(engine, item))
            .collect::<EvalResult<Vec<_>>>()?
            .into_iter()
            .collect(),
        YamlKind::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| Ok((&**key, to_value(engine, value)?)));
            Value::dict(entries.collect::<EvalResult<Vec<_>>>()?)
        }
    })
}

/// Like [`to_value`], but renders a string that contains Jinja.
pub fn render_yaml(engine: &mut Engine, yaml: &Yaml) -> EvalResult {
    match yaml.as_text() {
        Some(text) if text.contains("{{") || text.contains("{%") => {
            render_text(engine, text, &yaml.at)
        }
        _ => to_value(engine, yaml),
    }
}

/// A setting with its Jinja rendered, in a mapping's values too. What fails stays as it is written.
pub fn rendered_setting(engine: &mut Engine, written: &Yaml) -> Yaml {
    let mut one = |written: &Yaml| match render_yaml(engine, written) {
        Ok(value) => from_value(engine, &value, &written.at),
        Err(_) => written.clone(),
    };
    match &written.kind {
        YamlKind::Map(entries) => Yaml::map_at(
            entries.iter().map(|(key, value)| (key.clone(), one(value))).collect(),
            &written.at,
        ),
        _ => one(written),
    }
}

pub fn render_text(engine: &mut Engine, text: &str, at: &Position) -> EvalResult {
    engine.charge_steps(text.len() / 8)?;
    let template = Template::parse(Arc::new(Origin::Embedded(at.clone(), text.into())))
        .map_err(Interrupt::Fail)?;
    engine.evaluate(&template.origin, &template.nodes)
}

pub fn from_value(engine: &mut Engine, value: &Value, at: &Position) -> Yaml {
    convert(engine, value, at, MAX_DEPTH, &mut { MAX_VALUES })
}

fn convert(
    engine: &mut Engine,
    value: &Value,
    at: &Position,
    depth: usize,
    budget: &mut usize,
) -> Yaml {
    *budget = budget.saturating_sub(1 + value.elements().map_or(0, |items| items.len() / 8));
    let data = match value {
        _ if value.is_absent() || depth == 0 || *budget == 0 => YamlKind::Null,
        Value::Dict(_) => YamlKind::Map(
            value
                .entries()
                .iter()
                .map(|(key, value)| {
                    (key.dict_key().into(), convert(engine, value, at, depth - 1, budget))
                })
                .collect(),
        ),
        _ if let Some(items) = value.elements() => YamlKind::List(
            items.iter().map(|item| convert(engine, item, at, depth - 1, budget)).collect(),
        ),
        _ => {
            let text = engine.stringify(value).map(|text| text.as_str().into()).unwrap_or_default();
            if value.as_float().is_some() { YamlKind::Plain(text) } else { YamlKind::Quoted(text) }
        }
    };
    Yaml { at: at.clone(), kind: data }
}
