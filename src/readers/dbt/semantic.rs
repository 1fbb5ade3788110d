//! Semantic models and metrics, written out as SQL so that they bind like any model. Each part of
//! that SQL cites the line of YAML that it comes from.

use std::sync::Arc;

use super::node::Resource;
use crate::jinja::{Origin, Template};
use crate::ledger::Position;
use crate::repo::yaml::Yaml;

/// A metric's one field has the metric's name.
fn metric_field_name(entry: &Yaml) -> &str {
    entry.text("name").unwrap_or("value")
}

fn parse_template(text: &str, at: &Position) -> Option<Template> {
    Template::parse(Arc::new(Origin::Embedded(at.clone(), text.into()))).ok()
}

/// A template that fails when it is rendered, and so leaves a gap there.
pub fn failing_template(why: &str, at: &Position) -> Option<Template> {
    parse_template(&format!("{{{{ fieldtrace.invalid('{why}') }}}}"), at)
}

pub fn fragment(text: &str, at: &Position) -> Option<Template> {
    parse_template(text, at).or_else(|| failing_template("not valid Jinja", at))
}

/// A template for a call that YAML writes without braces, such as `ref('a')`.
pub fn call_template(written: &Yaml) -> Option<Template> {
    fragment(
        &format!("{{{{ {} }}}}", written.as_text()?.trim_matches(['{', '}', ' '])),
        &written.at,
    )
}

#[derive(Default)]
pub struct SqlBuilder(pub Vec<Template>);

impl SqlBuilder {
    pub fn add(&mut self, text: &str, at: &Yaml) {
        self.0.extend(fragment(text, &at.at));
    }

    pub fn add_filters(&mut self, owners: &[&Yaml]) {
        let filters = owners.iter().flat_map(|owner| {
            ["filter", "filters", "where"].into_iter().flat_map(|key| owner.list(key))
        });
        for (index, filter) in filters.enumerate() {
            let text = filter.as_text().map_or("true", |text| text);
            self.add(&format!(" {} ({text}\n)", if index == 0 { "where" } else { "and" }), filter);
        }
    }
}

/// The semantic models and metrics of a YAML file: each with its name, its entry and its SQL.
pub fn nodes(yaml: &Yaml) -> Vec<(Resource, String, Yaml, Vec<Template>)> {
    let mut nodes = Vec::new();
    let mut add = |resource, name: Option<&str>, entry: &Yaml, sql: Option<SqlBuilder>| {
        let lacking = || {
            Vec::from_iter(failing_template(
                "the entry does not say what it is made from",
                &entry.at,
            ))
        };
        if let Some(name) = name {
            let parts = sql.map_or_else(lacking, |sql| sql.0);
            nodes.push((resource, name.to_owned(), entry.clone(), parts));
        }
    };
    for model in yaml.list("semantic_models") {
        add(
            Resource::SemanticModel,
            model.text("name"),
            model,
            semantic_model(model, model.get("model").and_then(call_template)),
        );
        for measure in model
            .list("measures")
            .iter()
            .filter(|measure| measure.text("create_metric") == Some("true"))
        {
            let listed = yaml
                .list("metrics")
                .iter()
                .any(|metric| metric.text("name") == measure.text("name"));
            add(
                Resource::Metric,
                measure.text("name").filter(|_| !listed),
                measure,
                measure.get("name").and_then(|name| simple_metric(measure, name)),
            );
        }
    }
    // The newer syntax declares semantic models and metrics on the model itself.
    for model in yaml.list("models") {
        let from = || fragment(&format!("{{{{ ref('{}') }}}}", model.text("name")?), &model.at);
        if let Some(semantic) = model.get("semantic_model").filter(|flag| {
            flag.as_text().map_or(flag.text("enabled"), |flag| Some(flag)) != Some("false")
        }) {
            add(
                Resource::SemanticModel,
                semantic.text("name").or(model.text("name")),
                &without_config(model),
                semantic_model(model, from()),
            );
        }
        for entry in model.list("metrics") {
            add(
                Resource::Metric,
                entry.text("name"),
                entry,
                if entry.get("agg").is_some() {
                    direct_metric(entry, from())
                } else {
                    metric(entry)
                },
            );
        }
    }
    for entry in yaml.list("metrics") {
        let is_direct = entry.get("model").is_some();
        add(
            Resource::Metric,
            entry.text("name"),
            entry,
            if is_direct {
                direct_metric(entry, entry.get("model").and_then(call_template))
            } else {
                metric(entry)
            },
        );
    }
    nodes
}

fn without_config(model: &Yaml) -> Yaml {
    Yaml::map_at(
        model
            .entries()
            .iter()
            .filter(|(key, _)| matches!(&**key, "columns" | "derived_semantics"))
            .cloned()
            .collect(),
        &model.at,
    )
}

/// The entities, dimensions and measures of a semantic model: each name, and the entry of its SQL.
pub fn members(model: &Yaml) -> Vec<(&str, &Yaml)> {
    let lists = [Some(model), model.get("derived_semantics")].into_iter().flatten();
    let listed = lists.flat_map(|owner| {
        ["entities", "dimensions", "measures"].into_iter().flat_map(|key| owner.list(key))
    });
    let mut members: Vec<_> = listed
        .filter_map(|entry| Some((entry.text("name")?, entry.get("expr").or(entry.get("name"))?)))
        .collect();
    for (column, key) in
        model.list("columns").iter().flat_map(|column| [(column, "entity"), (column, "dimension")])
    {
        let name = column.get(key).and_then(|entry| entry.text("name").or(column.text("name")));
        members.extend(name.zip(column.get("name")));
    }
    let mut seen = rustc_hash::FxHashSet::default();
    members.retain(|(name, _)| seen.insert(*name));
    members
}

fn semantic_model(model: &Yaml, from: Option<Template>) -> Option<SqlBuilder> {
    let mut sql = SqlBuilder::default();
    for (index, (name, expr)) in members(model).into_iter().enumerate() {
        sql.add(
            &format!(
                "{} ({}\n) as {name}",
                if index == 0 { "select" } else { "," },
                expr.as_text()?
            ),
            expr,
        );
    }
    if sql.0.is_empty() {
        return None;
    }
    sql.add(" from ", model);
    sql.0.push(from?);
    Some(sql)
}

/// An aggregate by its name in YAML, around an expression.
pub fn aggregate(kind: &str, expr: &str) -> String {
    match kind.to_lowercase().as_str() {
        "count_distinct" => format!("count(distinct {expr})"),
        "average" => format!("avg({expr})"),
        "percentile" => format!("percentile({expr})"),
        kind @ ("min" | "max" | "count" | "median") => format!("{kind}({expr})"),
        _ => format!("sum({expr})"),
    }
}

/// A metric that aggregates a model's column itself.
fn direct_metric(entry: &Yaml, from: Option<Template>) -> Option<SqlBuilder> {
    let expr = ["expr", "expression", "sql", "name"].iter().find_map(|key| entry.get(key))?;
    let kind = ["agg", "calculation_method", "type"].iter().find_map(|key| entry.text(key))?;
    let mut sql = SqlBuilder::default();
    sql.add(
        &format!(
            "select {} as {} from ",
            aggregate(kind, expr.as_text()?),
            metric_field_name(entry)
        ),
        expr,
    );
    sql.0.push(from?);
    sql.add_filters(&[entry]);
    Some(sql)
}

/// An input is a name, or an entry with a name.
fn name_of(input: &Yaml) -> Option<&str> {
    input.as_text().map(|name| &**name).or(input.text("name"))
}

fn simple_metric(entry: &Yaml, measure: &Yaml) -> Option<SqlBuilder> {
    let name = name_of(measure)?;
    let mut sql = SqlBuilder::default();
    sql.add(
        &format!("select {{{{ fieldtrace.measure('{name}') }}}} as {}", metric_field_name(entry)),
        measure,
    );
    sql.add(&format!(" from {{{{ fieldtrace.holder('{name}') }}}}"), measure);
    sql.add_filters(&[entry, measure]);
    Some(sql)
}

fn metric(entry: &Yaml) -> Option<SqlBuilder> {
    let parameters = entry.get("type_params").unwrap_or(entry);
    let parameters = parameters.get("conversion_type_params").unwrap_or(parameters);
    if let Some(measure) = parameters.get("measure") {
        return simple_metric(entry, measure);
    }
    let keys = [
        "numerator",
        "denominator",
        "metrics",
        "input_metrics",
        "input_metric",
        "conversion_metric",
        "base_metric",
        "conversion_measure",
        "base_measure",
    ];
    let inputs: Vec<_> = keys
        .iter()
        .flat_map(|key| {
            parameters.list(key).iter().map(move |input| (input, key.ends_with("measure")))
        })
        .collect();
    let written = parameters.get("expr");
    let alias = |index: usize, input: &Yaml| {
        input
            .text("alias")
            .or(name_of(input))
            .filter(|_| written.is_some())
            .map_or(format!("input_{index}"), String::from)
    };
    let aliases: Vec<_> =
        inputs.iter().enumerate().map(|(index, (input, _))| alias(index, input)).collect();
    let mut sql = SqlBuilder::default();
    let formula =
        written.and_then(Yaml::as_text).map_or(aliases.join(" / "), |text| text.to_string());
    sql.add(
        &format!("select ({formula}\n) as {} from (select 1 as one", metric_field_name(entry)),
        written.unwrap_or(entry),
    );
    for ((input, is_measure), alias) in inputs.iter().zip(&aliases) {
        let name = name_of(input)?;
        let query = match is_measure {
            true => format!(
                "{{{{ fieldtrace.measure('{name}') }}}} from {{{{ fieldtrace.holder('{name}') }}}}"
            ),
            false => format!("m.{name} from {{{{ metric('{name}') }}}} as m"),
        };
        sql.add(&format!(", (select {query}) as {alias}"), input);
    }
    sql.add(") as inputs", entry);
    sql.add_filters(
        &[entry].into_iter().chain(inputs.iter().map(|(input, _)| *input)).collect::<Vec<_>>(),
    );
    (!inputs.is_empty()).then_some(sql)
}
