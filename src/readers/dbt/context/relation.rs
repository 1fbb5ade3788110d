//! dbt's `Relation` objects, which `ref`, `source` and `this` evaluate to.

use super::{Context, Engine};
use crate::jinja::{Arguments, EvalResult, Mark, MarkedStr, Value};
use crate::readers::dbt::node::{NodeId, Place, is_known};

#[derive(Clone)]
pub struct Relation {
    pub place: Place,
    pub node: Option<NodeId>,
    /// The `ref` or `source` call that returned this relation.
    pub referenced_at: Option<Mark>,
    /// Whether its database, its schema and its identifier are printed.
    pub include_policy: [bool; 3],
    /// The column by which a microbatch model reads only one batch of it.
    pub event_time: Option<String>,
}

impl Relation {
    pub fn new(place: Place) -> Self {
        Self { place, node: None, referenced_at: None, include_policy: [true; 3], event_time: None }
    }
}

impl Context<'_> {
    pub fn add_relation(&mut self, relation: Relation) -> Value {
        self.relations.push(relation);
        Value::object("relation", self.relations.len() - 1)
    }

    /// What `ref` or `source` gives.
    pub fn reference_to(&mut self, node: NodeId, asked_at: Mark) -> Value {
        let is_batch = self.this_table.is_some() && self.is_microbatch();
        let event_time = self.config_of(node).and_then(|config| config.text("event_time"));
        let event_time = event_time.filter(|_| is_batch).map(String::from);
        self.add_relation(Relation { event_time, ..self.relation_of(node, Some(asked_at)) })
    }

    /// The name of the node's own relation, as SQL.
    pub fn own_name(&mut self) -> String {
        self.relation_to(self.node, None);
        self.relation_text(self.relations.len() - 1)
    }

    pub fn is_microbatch(&self) -> bool {
        let node = &self.manifest.nodes[self.node];
        self.config_of(self.node).is_some_and(|config| config.is_microbatch(node))
    }

    pub fn relation_to(&mut self, node: NodeId, asked_at: Option<Mark>) -> Value {
        self.add_relation(self.relation_of(node, asked_at))
    }

    fn relation_of(&self, node: NodeId, asked_at: Option<Mark>) -> Relation {
        let unsettled = || Place {
            database: Some("${this.database}".into()),
            schema: Some("${this.schema}".into()),
            identifier: self.manifest.nodes[node].name.to_string(),
        };
        let place =
            self.manifest.settings(node).map_or_else(unsettled, |settings| settings.place.clone());
        Relation { node: Some(node), referenced_at: asked_at, ..Relation::new(place) }
    }

    /// Quotes a name only if SQL requires it, so that other names stay case-insensitive.
    pub fn quote_if_needed(&self, name: &MarkedStr) -> MarkedStr {
        let text = name.as_str();
        let is_plain = !text.starts_with(|c: char| c.is_ascii_digit())
            && text.chars().all(|c| c.is_alphanumeric() || c == '_');
        if is_plain && !crate::sql::is_reserved(text) { name.clone() } else { self.quoted(name) }
    }

    pub fn quoted(&self, name: &MarkedStr) -> MarkedStr {
        let quote = self.dialect().quote();
        let mut quoted = MarkedStr::from(quote);
        quoted.append(name);
        quoted.push(quote, None, None);
        quoted
    }

    /// The relation as a template prints it. `render()` gives the bare name instead.
    pub fn relation_sql(&self, id: usize) -> String {
        let name = self.relation_text(id);
        match &self.relations[id].event_time {
            Some(time) => format!(
                "(select * from {name} where {time} >= ${{batch.start}} and {time} < ${{batch.end}})"
            ),
            None => name,
        }
    }

    pub fn relation_text(&self, id: usize) -> String {
        let Relation { place, include_policy: shown, .. } = &self.relations[id];
        let parts = [
            place.database.as_deref().filter(|name| is_known(name)),
            place.schema.as_deref(),
            Some(&place.identifier),
        ];
        let parts =
            parts.into_iter().zip(shown).filter_map(|(part, shown)| part.filter(|_| *shown));
        parts
            .map(|part| self.quote_if_needed(&part.into()).as_str().to_owned())
            .collect::<Vec<_>>()
            .join(".")
    }

    pub fn relation_attribute(&self, id: usize, name: &str) -> Option<Value> {
        let Relation { place, node, .. } = &self.relations[id];
        let built = node
            .and_then(|node| Some(self.config_of(node)?.materialized(&self.manifest.nodes[node])));
        let part = |part: &Option<String>| part.as_deref().map(Value::from).unwrap_or_default();
        Some(match name {
            "database" | "project" => part(&place.database),
            "schema" | "dataset" => part(&place.schema),
            "identifier" | "name" | "table" => place.identifier.as_str().into(),
            "type" => if built == Some("view") { "view" } else { "table" }.into(),
            "is_view" => (built == Some("view")).into(),
            "is_table" => (built != Some("view")).into(),
            "is_cte" => (built == Some("ephemeral")).into(),
            "metadata" => Value::dict([("type", "Relation".into())]),
            _ => return None,
        })
    }
}

pub fn method(engine: &mut Engine, id: usize, name: &str, arguments: &Arguments) -> EvalResult {
    let mut relation = engine.host.relations[id].clone();
    let keys = ["database", "schema", "identifier"];
    match name {
        "render" => return Ok(engine.host.relation_text(id).into()),
        "get" => {
            return Ok(engine
                .host
                .relation_attribute(id, arguments.text(0, "").unwrap_or_default())
                .or(arguments.get(1, "").cloned())
                .unwrap_or_default());
        }
        "quote" => {}
        "without_identifier" => relation.include_policy[2] = false,
        "include" => {
            for (index, key) in keys.into_iter().enumerate() {
                relation.include_policy[index] = arguments
                    .get(index, key)
                    .map_or(relation.include_policy[index], Value::is_true);
            }
        }
        "replace_path" | "incorporate" => {
            let given = |key: &str| {
                arguments.named(key).cloned().or_else(|| arguments.named("path")?.get(key))
            };
            let old = relation.place.clone();
            let [database, schema, identifier] = keys.map(|key| {
                given(key)
                    .and_then(|value| Some(engine.stringify(&value).ok()?.as_str().to_owned()))
            });
            relation.place = Place {
                database: database.or(old.database),
                schema: schema.or(old.schema),
                identifier: identifier.unwrap_or(old.identifier.clone()),
            };
            // Projects redirect relations to production schemas, so only a new identifier
            // makes it a different node.
            relation.node = relation.node.filter(|_| relation.place.identifier == old.identifier);
        }
        _ => return engine.fail(format!("a relation's `{name}` is not supported")),
    }
    engine.charge_bytes(512)?;
    Ok(engine.host.add_relation(relation))
}
