//! A saved query written out as SQL, with the columns that its exports have.

use super::semantic::{SqlBuilder, failing_template};
use crate::jinja::Template;
use crate::repo::yaml::Yaml;

pub fn sql(query: &Yaml) -> Vec<Template> {
    let built = query.get("query_params").and_then(select);
    let lacking = || failing_template("the saved query cannot be read", &query.at);
    built.map_or_else(|| Vec::from_iter(lacking()), |sql| sql.0)
}

fn select(parameters: &Yaml) -> Option<SqlBuilder> {
    let mut columns = Vec::new();
    for group in parameters.list("group_by") {
        columns.push((grouping(group.as_text()?, parameters)?, group));
    }
    let groups = Vec::from_iter((1..=columns.len()).map(|place| place.to_string()));
    for metric in parameters.list("metrics") {
        let name = metric.as_text()?;
        columns.push((
            format!("(select m.{name} from {{{{ metric('{name}') }}}} as m) as {name}"),
            metric,
        ));
    }
    let mut sql = SqlBuilder::default();
    for (index, (column, at)) in columns.iter().enumerate() {
        sql.add(&format!("{} {column}", if index == 0 { "select" } else { "," }), at);
    }
    sql.add(" from (select 1 as one) as inputs", parameters);
    sql.add_filters(&[parameters]);
    if let Some(at) = parameters.get("group_by").filter(|_| !groups.is_empty()) {
        sql.add(&format!(" group by {}", groups.join(", ")), at);
    }
    (!columns.is_empty()).then_some(sql)
}

/// The column for `Entity('order')`, `TimeDimension('metric_time', 'day')` or `Dimension('a__b').grain('day')`.
fn grouping(written: &str, parameters: &Yaml) -> Option<String> {
    const GRAINS: [&str; 8] =
        ["second", "minute", "hour", "day", "week", "month", "quarter", "year"];
    let is_grain = |word: &&str| GRAINS.iter().any(|grain| word.eq_ignore_ascii_case(grain));
    let mut quoted = written.split(['\'', '"']).skip(1).step_by(2);
    let name = quoted.next().unwrap_or(written.trim());
    let (grains, entities): (Vec<_>, Vec<_>) = quoted.partition(is_grain);
    let (name, grain) = match name.rsplit_once("__").filter(|(_, last)| is_grain(last)) {
        Some((name, grain)) => (name, Some(grain)),
        None => (name, grains.first().copied().or((name == "metric_time").then_some("day"))),
    };
    let path = [&entities[..], &[name]].concat().join("__");
    if !path.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return None;
    }
    let value = if path == "metric_time" {
        let time = |metric| format!("{{{{ fieldtrace.metric_time('{metric}') }}}}");
        format!("coalesce({})", Vec::from_iter(parameters.texts("metrics").map(time)).join(", "))
    } else {
        format!("{{{{ Dimension('{path}') }}}}")
    };
    Some(match grain.map(str::to_lowercase) {
        Some(grain) => format!("date_trunc('{grain}', {value}) as {path}__{grain}"),
        None => format!("{value} as {path}"),
    })
}
