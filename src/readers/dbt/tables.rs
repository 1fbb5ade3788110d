//! Which node a table's name means in rendered SQL.

use super::context::{Context, Relation};
use super::node::{NodeId, Place, is_known};
use crate::catalog::{Catalog, Lookup, LookupResult, Namespace, Table, TableName, TableRef};
use crate::ledger::Class;

pub struct NodeLookup<'a> {
    pub host: &'a Context<'a>,
    pub catalog: &'a dyn Lookup,
    /// The table of the node being defined. `None` in a hook, which is resolved afterwards.
    pub this_table: Option<&'a Table>,
}

impl NodeLookup<'_> {
    fn find_node(&self, name: &TableName) -> Option<NodeId> {
        let part = |back: usize| name.parts().iter().rev().nth(back).map(|part| part.to_string());
        let wanted =
            Place { database: part(2), schema: part(1), identifier: name.last().to_string() };
        let same = |ours: Option<&String>, theirs: &Option<String>| {
            ours.map(|a| a.to_lowercase()) == theirs.as_ref().map(|b| b.to_lowercase())
        };
        let printed = |Relation { place, include_policy: shown, .. }: &&Relation| {
            place.identifier.eq_ignore_ascii_case(&wanted.identifier)
                && same(place.schema.as_ref().filter(|_| shown[1]), &wanted.schema)
                && (wanted.database.is_none() || same(place.database.as_ref(), &wanted.database))
        };
        // `this` may share its name with a source that the model fills. An explicit `ref` or
        // `source` wins.
        let relations =
            self.host.relations.iter().filter(printed).filter(|relation| relation.node.is_some());
        let asked = relations
            .min_by_key(|relation| relation.referenced_at.is_none())
            .and_then(|relation| relation.node);
        let manifest = self.host.manifest;
        asked.or_else(|| {
            manifest.nodes_at(&wanted).min_by_key(|&id| {
                (
                    !manifest.nodes[id].resource.is_built(),
                    manifest.nodes[id].project != manifest.nodes[self.host.node].project,
                )
            })
        })
    }
}

impl Lookup for NodeLookup<'_> {
    fn catalog(&self) -> &Catalog {
        self.catalog.catalog()
    }

    fn find(&self, namespace: &Namespace, name: &TableName) -> LookupResult {
        match self.find_node(name) {
            Some(id) if id == self.host.node && self.this_table.is_some() => {
                LookupResult { table: TableRef::New, class: Class::Verified, ambiguous: Vec::new() }
            }
            Some(id) => {
                let (namespace, key) = self.host.manifest.catalog_key(id);
                self.catalog.find(namespace, &key)
            }
            None => {
                let found = self.catalog.find(namespace, name);
                let class = if is_known(name.last().text()) {
                    found.class
                } else {
                    found.class.min(Class::Inferred)
                };
                LookupResult { class, ..found }
            }
        }
    }

    fn definition(&self, table: &TableRef) -> Option<&Table> {
        if *table == TableRef::New { self.this_table } else { self.catalog.definition(table) }
    }

    fn is_waiting(&self) -> bool {
        self.catalog.is_waiting()
    }
}
