//! Converts between YAML and Jinja values.

use std::sync::Arc;

use super::Engine;
use crate::jinja::{Origin, Outcome, Stop, Template, Value};
use crate::ledger::Position;
use crate::repo::yaml::{Data, Yaml};

/// Limits on the nesting and the size of a configuration value.
const DEPTH: usize = 8;
const WIDTH: usize = 10_000;

/// Converts without rendering any Jinja. Booleans and numbers follow YAML 1.1.
pub fn to_value(engine: &mut Engine, yaml: &Yaml) -> Outcome {
    engine.spend(1)?;
    Ok(match &yaml.data {
        Data::Null => Value::None,
        Data::Quoted(text) => (**text).into(),
        Data::Plain(text) => match text.to_ascii_lowercase().as_str() {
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
        Data::List(items) => items
            .iter()
            .map(|item| to_value(engine, item))
            .collect::<Outcome<Vec<_>>>()?
            .into_iter()
            .collect(),
        Data::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| Ok((&**key, to_value(engine, value)?)));
            Value::dict(entries.collect::<Outcome<Vec<_>>>()?)
        }
    })
}

/// Like [`to_value`], but renders a string that contains Jinja.
pub fn render_yaml(engine: &mut Engine, yaml: &Yaml) -> Outcome {
    match yaml.as_text() {
        Some(text) if text.contains("{{") || text.contains("{%") => {
            render_text(engine, text, &yaml.at)
        }
        _ => to_value(engine, yaml),
    }
}

pub fn render_text(engine: &mut Engine, text: &str, at: &Position) -> Outcome {
    engine.spend(text.len() / 8)?;
    let template =
        Template::parse(Arc::new(Origin::Within(at.clone(), text.into()))).map_err(Stop::Fail)?;
    engine.evaluate(&template.origin, &template.nodes)
}

pub fn from_value(engine: &mut Engine, value: &Value, at: &Position) -> Yaml {
    convert(engine, value, at, DEPTH, &mut { WIDTH })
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
        _ if value.is_absent() || depth == 0 || *budget == 0 => Data::Null,
        Value::Dict(_) => Data::Map(
            value
                .entries()
                .iter()
                .map(|(key, value)| {
                    (key.key().into(), convert(engine, value, at, depth - 1, budget))
                })
                .collect(),
        ),
        _ if let Some(items) = value.elements() => Data::List(
            items.iter().map(|item| convert(engine, item, at, depth - 1, budget)).collect(),
        ),
        _ => {
            let text = engine.text(value).map(|text| text.as_str().into()).unwrap_or_default();
            if value.as_float().is_some() { Data::Plain(text) } else { Data::Quoted(text) }
        }
    };
    Yaml { at: at.clone(), data }
}
