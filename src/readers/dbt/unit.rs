//! One node as a unit of work: the table that it defines, and what flows into it.

use std::sync::Arc;

use super::model::{Built, Model};
use super::node::{Body, Node, NodeId, Reference, Resource, is_known, written_references};
use super::world::{Settings, World};
use super::{properties, python};
use crate::catalog::{
    Address, Column, Doubt, Fact, Flow, Hop, Lookup, Name, Opening, Origin, Table, TableName,
    TableRef, Unlisted, Write,
};
use crate::catalog::{Claim, Effect, Unit};
use crate::ledger::{Class, Evidence, Gap, GapCode, Kind, Position, Transform};
use crate::repo::File;
use crate::sql::Derived;

pub struct NodeUnit {
    pub world: Arc<World>,
    pub id: NodeId,
}

impl Unit for NodeUnit {
    fn claims(&self) -> Vec<Claim> {
        vec![Claim {
            address: self.world.address(self.id),
            effect: Effect::Defines(Origin::Defined),
        }]
    }

    fn resolve(&self, catalog: &dyn Lookup) -> Vec<Fact> {
        let Some(settings) = self.world.settings(self.id) else { return Vec::new() };
        Definer {
            world: &self.world,
            id: self.id,
            node: &self.world.nodes[self.id],
            settings,
            catalog,
        }
        .facts()
    }

    fn position(&self) -> Position {
        self.world.nodes[self.id].at.clone()
    }
}

struct Definer<'a> {
    world: &'a World,
    id: NodeId,
    node: &'a Node,
    settings: &'a Settings,
    catalog: &'a dyn Lookup,
}

impl Definer<'_> {
    fn facts(&self) -> Vec<Fact> {
        let node = self.node;
        let references = match &node.body {
            Body::Broken(broken) => broken.1.clone(),
            Body::Python(file) => python::read(file).unwrap_or_default().references,
            _ => written_references(node.parts()),
        };
        let parent = |reference: &Reference| {
            Some((self.world.referenced(self.id, reference)?, reference.at.clone()))
        };
        let written: Vec<_> = references.iter().filter_map(parent).collect();
        // Waiting for the static references first saves a rendering that would be thrown away.
        for (id, _) in written.iter().filter(|(id, _)| *id != self.id) {
            drop(self.table_of(*id));
        }
        if self.catalog.is_waiting() {
            return Vec::new();
        }
        let mut built = match &node.body {
            Body::Sql { .. } if node.resource == Resource::Exposure => self.exposure(),
            Body::Sql { .. } => Model {
                world: self.world,
                id: self.id,
                catalog: self.catalog,
                blank: &self.unknown(),
            }
            .build(),
            Body::Broken(broken) => failed(broken.0.clone()),
            Body::Python(file) => {
                let parent = |reference: &Reference| {
                    Some(self.table_of(self.world.referenced(self.id, reference)?))
                };
                let (derived, gaps) = python::derive(
                    file,
                    &self.world.projects[node.project],
                    self.catalog,
                    self.blank(),
                    &references,
                    parent,
                );
                Built { derived: Some(derived), gaps, parents: written.clone() }
            }
            Body::Csv(file) => self.seed(file).map_or_else(|gap| failed(*gap), declared),
            Body::Declared => declared(self.source()),
        };
        if !built.derived.as_ref().is_some_and(Derived::is_bound) {
            built.parents.extend(written);
        }
        self.finish(built)
    }

    fn table_of(&self, id: NodeId) -> TableRef {
        let (namespace, key) = self.world.key(id);
        self.catalog.find(namespace, &key).table
    }

    /// The node's table, with no column yet.
    fn blank(&self) -> Table {
        let (node, place) = (self.node, &self.settings.place);
        let kind = match (node.resource, self.settings.config.materialized(node)) {
            (Resource::Exposure, _) => Kind::Exposure,
            (Resource::Metric, _) => Kind::Metric,
            (Resource::SemanticModel, _) | (_, "view" | "ephemeral" | "materialized_view") => {
                Kind::View
            }
            _ => Kind::Table,
        };
        let is_stored = place.schema.is_some() && is_known(&place.identifier);
        let own = if is_stored { place.identifier.clone() } else { node.name.to_string() };
        let qualifier = match node.resource {
            Resource::SemanticModel | Resource::Metric => Some(node.resource.as_str()),
            _ => place.schema.as_deref().filter(|schema| is_known(schema)).or(node.source_name()),
        };
        let name = TableName::within(&Vec::from_iter(qualifier.map(Name::new)), Name::new(own));
        let mut table =
            Table::new(Address { name, ..self.world.address(self.id) }, kind, Origin::Defined);
        table.at = Some(node.at.clone());
        table.aliases = [self.id]
            .iter()
            .chain(&self.settings.twins)
            .map(|&id| self.world.nodes[id].uid.clone())
            .collect();
        table
    }

    /// The node's table as its own query sees it, with unlisted columns.
    fn unknown(&self) -> Table {
        let mut table = self.blank();
        let (cause, next) = (
            format!("{} reads its own table", table.address.name),
            "read `this` only if `is_incremental()`",
        );
        table.unlisted = Some(Arc::new(Unlisted { cause: cause.into(), next: next.into() }));
        table
    }

    /// What `--catalog` says of the node.
    fn listing(&self) -> Option<&Table> {
        let place = &self.settings.place;
        let schema = place.schema.as_deref()?;
        let qualifiers = [place.database.as_deref(), Some(schema)]
            .into_iter()
            .flatten()
            .filter(|part| is_known(part) && is_known(schema));
        let name = TableName::within(
            &qualifiers.map(Name::new).collect::<Vec<_>>(),
            Name::new(place.identifier.as_str()),
        );
        self.catalog.catalog().listing(&name, Some(&self.node.uid))
    }

    fn exposure(&self) -> Built {
        let engine = crate::jinja::Machine::new(super::context::Context::new(
            self.world,
            self.id,
            Some(self.catalog),
        ));
        let rendering = super::rendering::Rendering::new(engine, self.node.parts());
        Built {
            gaps: rendering.gaps(),
            parents: rendering.parents(),
            ..declared(Derived::of(self.blank()))
        }
    }

    /// Only the header is read: the rows are data.
    fn seed(&self, file: &File) -> Result<Derived, Box<Gap>> {
        let head = file.head()?;
        let delimiter = self
            .settings
            .config
            .text("delimiter")
            .and_then(|text| text.bytes().next())
            .unwrap_or(b',');
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .flexible(true)
            .from_reader(head.as_bytes());
        let names: Vec<_> = reader
            .headers()
            .map(|names| names.iter().map(|name| name.trim().to_owned()).collect())
            .unwrap_or_default();
        let is_narrow = reader.records().take(5).flatten().any(|row| row.len() > names.len());
        let problem = match &names[..] {
            _ if names.iter().all(String::is_empty) => {
                Some(("the seed has no header", "give it one"))
            }
            _ if names.iter().any(|name| name.contains(['\n', '\r'])) => {
                Some(("a name in the seed's header runs over several lines", "close its quote"))
            }
            [only] if only.contains([';', '\t', '|']) => Some((
                "the seed's header is not separated by its delimiter",
                "set the seed's `delimiter`",
            )),
            _ if is_narrow => Some((
                "the seed's rows have more values than its first line has names",
                "make the header the first line",
            )),
            _ => None,
        };
        if let Some((message, next)) = problem {
            return Err(Box::new(Gap::new(GapCode::Parse, self.node.at.clone(), message, next)));
        }
        let mut table = self.blank();
        for name in names.iter().filter(|name| !name.is_empty()) {
            let written =
                self.settings.config.get("column_types").and_then(|types| types.text(name));
            let data_type = written.and_then(properties::data_type);
            table.add(Column {
                at: Some(self.node.at.clone()),
                data_type,
                ..Column::new(Name::new(name.as_str()))
            });
        }
        Ok(Derived::of(table))
    }

    /// A source has the columns of what builds it, or of the catalog, or else those that YAML lists.
    fn source(&self) -> Derived {
        let mut derived = Derived::of(self.blank());
        let builder = self.settings.builder.map(|(id, class)| (id, self.table_of(id), class));
        let built = builder.as_ref().and_then(|(_, table, _)| self.catalog.definition(table));
        let is_sure = builder.as_ref().is_some_and(|(id, _, class)| {
            *class == Class::Verified || self.world.nodes[*id].resource == Resource::Seed
        });
        let model = self.listing().or(built);
        for column in model.into_iter().flat_map(Table::listed) {
            derived.table.add(Column { at: None, ..column.likeness() });
        }
        let name = &derived.table.address.name;
        let unlisted = Unlisted {
            cause: format!("nothing lists all the columns of the source {name}").into(),
            next: "pass --catalog, with dbt's catalog.json or a CSV of information_schema.columns"
                .into(),
        };
        derived.table.unlisted = match (self.listing(), built.filter(|_| is_sure)) {
            (Some(_), _) => None,
            (None, Some(built)) => built.unlisted.clone(),
            (None, None) => Some(Arc::new(unlisted)),
        };
        if let (Some((_, table, class)), Some(built)) = (builder, built) {
            let flow = |column: Option<&Column>| {
                let places = column
                    .and_then(|column| column.at.clone())
                    .into_iter()
                    .chain([self.node.at.clone()]);
                let (name, hop) = (
                    column.map(|column| column.name.clone()),
                    Hop::new(Transform::Copy, class, places.map(Evidence::at).collect()),
                );
                Flow::namesake(table.clone(), name, hop)
            };
            derived.write.flows.extend(
                built
                    .listed()
                    .filter(|column| derived.table.find(&column.name).is_some())
                    .map(Some)
                    .map(flow),
            );
            if built.unlisted.is_some() {
                derived
                    .write
                    .openings
                    .push(Opening { except: Vec::new(), flows: vec![flow(None)] });
            }
        }
        derived
    }

    fn finish(&self, Built { derived, gaps, parents }: Built) -> Vec<Fact> {
        let is_bound = derived.as_ref().is_some_and(Derived::is_bound);
        let mut derived = derived.unwrap_or_else(|| Derived::of(self.blank()));
        if !is_bound {
            derived.table.unlisted =
                derived.table.unlisted.take().or(gaps.first().map(Unlisted::because));
        }
        if derived.table.unlisted.is_some()
            && let Some(listing) = self.listing()
        {
            for column in listing.listed() {
                if is_bound {
                    derived.table.find_or_note(&column.name)
                } else {
                    derived.table.add(column.likeness())
                };
            }
            if !is_bound {
                derived.table.unlisted = None;
            }
        }
        let lists_columns = !is_bound
            || (self.node.resource == Resource::Source && derived.write.openings.is_empty());
        let keys = properties::describe(self.world, self.id, &mut derived.table, lists_columns);
        let parents: Vec<_> = parents
            .into_iter()
            .filter(|(id, _)| *id != self.id)
            .map(|(id, at)| (self.table_of(id), at))
            .collect();
        let hides_logic = gaps
            .iter()
            .chain(derived.doubts.iter().map(|doubt| &doubt.gap))
            .any(|gap| gap.code.hides_logic());
        if hides_logic || self.node.resource == Resource::Exposure {
            declare_parents(&mut derived.write, &parents);
        }
        for flow in derived.write.flows_mut() {
            flow.hop.by = Some(self.node.uid.clone());
        }
        let reads = |gap: &Gap| {
            if gap.code.hides_logic() {
                parents.iter().map(|(table, _)| table.clone()).collect()
            } else {
                Vec::new()
            }
        };
        derived.doubts.extend(gaps.into_iter().map(|gap| Doubt { reads: reads(&gap), gap }));
        let mut facts = derived.into_facts();
        facts.extend(keys);
        if !is_bound && self.node.resource == Resource::Model {
            facts.push(Fact::Unread(self.node.at.file.clone(), 0..usize::MAX));
        }
        facts
    }
}

fn failed(gap: Gap) -> Built {
    Built { derived: None, gaps: vec![gap], parents: Vec::new() }
}

fn declared(derived: Derived) -> Built {
    Built { derived: Some(derived), gaps: Vec::new(), parents: Vec::new() }
}

/// A parent that no flow explains may still feed any column.
fn declare_parents(write: &mut Write, parents: &[(TableRef, Position)]) {
    for (table, at) in parents {
        if !write.all_flows().any(|flow| flow.table == *table) {
            let hop = Hop::new(Transform::Copy, Class::Declared, vec![Evidence::at(at.clone())]);
            write.flows.push(Flow::namesake(table.clone(), None, hop));
        }
    }
}
