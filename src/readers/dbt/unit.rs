//! One node as a unit of work: the table that it defines, and what flows into it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::manifest::{Manifest, NodeSettings};
use super::missing::{self, Verdict};
use super::model::{BuiltNode, ModelBuilder};
use super::node::{Node, NodeBody, NodeId, Reference, Resource, is_known, static_references};
use super::{fingerprints, properties, python};
use crate::catalog::{
    Address, Column, Fact, Flow, Hop, Lookup, Name, Origin, PendingGap, Table, TableName, TableRef,
    UnexpandedStar, UnlistedReason, Write,
};
use crate::catalog::{Claim, ClaimKind, Unit};
use crate::ledger::{Class, Evidence, Gap, GapCode, Kind, Position, Transform};
use crate::repo::File;
use crate::sql::DerivedTable;
use crate::text::secrets;

pub struct NodeUnit {
    pub manifest: Arc<Manifest>,
    pub id: NodeId,
}

impl Unit for NodeUnit {
    fn claims(&self) -> Vec<Claim> {
        vec![Claim {
            address: self.manifest.address(self.id),
            kind: ClaimKind::Defines(Origin::Defined),
        }]
    }

    fn resolve(&self, catalog: &dyn Lookup) -> Vec<Fact> {
        let Some(settings) = self.manifest.settings(self.id) else { return Vec::new() };
        NodeDefiner {
            manifest: &self.manifest,
            id: self.id,
            node: &self.manifest.nodes[self.id],
            settings,
            catalog,
        }
        .facts()
    }

    fn position(&self) -> Position {
        self.manifest.nodes[self.id].at.clone()
    }
}

struct NodeDefiner<'a> {
    manifest: &'a Manifest,
    id: NodeId,
    node: &'a Node,
    settings: &'a NodeSettings,
    catalog: &'a dyn Lookup,
}

impl NodeDefiner<'_> {
    fn facts(&self) -> Vec<Fact> {
        let node = self.node;
        let references = match &node.body {
            NodeBody::Broken(broken) => broken.1.clone(),
            NodeBody::Python(file) => python::read(file).unwrap_or_default().references,
            _ => static_references(node.templates()),
        };
        let parent = |reference: &Reference| {
            Some((self.manifest.resolve_reference(self.id, reference)?, reference.at.clone()))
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
            NodeBody::Sql { .. } if node.resource == Resource::Exposure => self.build_exposure(),
            NodeBody::Sql { .. } => ModelBuilder {
                manifest: self.manifest,
                id: self.id,
                catalog: self.catalog,
                empty_table: &self.self_reference_table(),
            }
            .build(),
            NodeBody::Broken(broken) => built_from_gap(broken.0.clone()),
            NodeBody::Python(file) => {
                let parent = |reference: &Reference| {
                    Some(self.table_of(self.manifest.resolve_reference(self.id, reference)?))
                };
                let (derived, mut gaps) = python::derive(
                    file,
                    &self.manifest.projects[node.project],
                    self.catalog,
                    self.empty_table(),
                    &references,
                    parent,
                );
                gaps.extend(references.iter().filter_map(|one| self.missing_reference_gap(one)));
                BuiltNode {
                    derived: Some(derived),
                    gaps,
                    parents: written.clone(),
                    ..BuiltNode::default()
                }
            }
            NodeBody::Csv(file) => {
                self.derive_seed(file).map_or_else(|gap| built_from_gap(*gap), built_from_table)
            }
            NodeBody::YamlOnly => built_from_table(self.derive_source()),
        };
        if !built.is_bound() {
            built.parents.extend(written);
        }
        self.finish(built)
    }

    /// dbt resolves every reference of a Python model, whether or not its code reaches it.
    fn missing_reference_gap(&self, reference: &Reference) -> Option<Gap> {
        if self.manifest.resolve_reference(self.id, reference).is_some() {
            return None;
        }
        let names: Vec<_> = reference.arguments.iter().map(String::as_str).collect();
        let Verdict { fault, message, next } =
            missing::judge(self.manifest, self.id, (&reference.function, &names), true);
        Some(Gap { fault, ..Gap::new(GapCode::Unresolved, reference.at.clone(), message, next) })
    }

    fn table_of(&self, id: NodeId) -> TableRef {
        let (namespace, key) = self.manifest.catalog_key(id);
        self.catalog.find(namespace, &key).table
    }

    /// The node's table, with no column yet.
    fn empty_table(&self) -> Table {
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
        let name = TableName::qualified(&Vec::from_iter(qualifier.map(Name::new)), Name::new(own));
        let mut table =
            Table::new(Address { name, ..self.manifest.address(self.id) }, kind, Origin::Defined);
        table.at = Some(node.at.clone());
        table.aliases = [self.id]
            .iter()
            .chain(&self.settings.duplicates)
            .map(|&id| self.manifest.nodes[id].uid.clone())
            .collect();
        table
    }

    /// The node's table as its own query sees it, with unlisted columns.
    fn self_reference_table(&self) -> Table {
        let mut table = self.empty_table();
        let (cause, next) = (
            format!("{} reads its own table", table.address.name),
            "read `this` only if `is_incremental()`",
        );
        table.unlisted = Some(Arc::new(UnlistedReason { cause: cause.into(), next: next.into() }));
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
        let name = TableName::qualified(
            &qualifiers.map(Name::new).collect::<Vec<_>>(),
            Name::new(place.identifier.as_str()),
        );
        self.catalog.catalog().find_listing(&name, Some(&self.node.uid))
    }

    fn build_exposure(&self) -> BuiltNode {
        let engine = crate::jinja::Evaluator::new(super::context::Context::new(
            self.manifest,
            self.id,
            Some(self.catalog),
        ));
        let rendering = super::rendering::Rendering::new(engine, self.node.templates());
        BuiltNode {
            gaps: rendering.gaps(),
            parents: rendering.parents(),
            ..built_from_table(DerivedTable::of(self.empty_table()))
        }
    }

    /// Only the header is read: the rows are data.
    fn derive_seed(&self, file: &File) -> Result<DerivedTable, Box<Gap>> {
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
        let rows: Vec<_> = reader.records().take(5).flatten().collect();
        let is_narrow = rows.iter().any(|row| row.len() > names.len());
        let below: Vec<_> = rows.iter().take(1).flatten().collect();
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
            _ if secrets::looks_like_a_row(&names, &below) => {
                Some(("the seed's first line looks like a row of data", "give it a header"))
            }
            _ if is_narrow => Some((
                "the seed's rows have more values than its first line has names",
                "make the header the first line",
            )),
            _ => None,
        };
        if let Some((message, next)) = problem {
            return Err(Box::new(Gap::new(GapCode::Parse, self.node.at.clone(), message, next)));
        }
        let mut table = self.empty_table();
        for name in names.iter().filter(|name| !name.is_empty()) {
            let written =
                self.settings.config.get("column_types").and_then(|types| types.text(name));
            let data_type = written.and_then(properties::data_type);
            table.add_column(Column {
                at: Some(self.node.at.clone()),
                data_type,
                ..Column::new(Name::new(name.as_str()))
            });
        }
        Ok(DerivedTable::of(table))
    }

    /// A source has the columns of what builds it, or of the catalog, or else those that YAML lists.
    fn derive_source(&self) -> DerivedTable {
        let mut derived = DerivedTable::of(self.empty_table());
        let builder = self.settings.built_by.map(|(id, class)| (id, self.table_of(id), class));
        let built = builder.as_ref().and_then(|(_, table, _)| self.catalog.definition(table));
        let is_sure = builder.as_ref().is_some_and(|(id, _, class)| {
            *class == Class::Verified || self.manifest.nodes[*id].resource == Resource::Seed
        });
        let model = self.listing().or(built);
        for column in model.into_iter().flat_map(Table::listed_columns) {
            derived.table.add_column(Column { at: None, ..column.copy_definition() });
        }
        let name = &derived.table.address.name;
        let unlisted = UnlistedReason {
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
                Flow::same_name(table.clone(), name, hop)
            };
            derived.write.flows.extend(
                built
                    .listed_columns()
                    .filter(|column| derived.table.find_column(&column.name).is_some())
                    .map(Some)
                    .map(flow),
            );
            if built.unlisted.is_some() {
                derived
                    .write
                    .stars
                    .push(UnexpandedStar { except: Vec::new(), flows: vec![flow(None)] });
            }
        }
        derived
    }

    fn finish(&self, BuiltNode { derived, gaps, parents, mut used }: BuiltNode) -> Vec<Fact> {
        let is_bound = derived.as_ref().is_some_and(DerivedTable::is_bound);
        let mut derived = derived.unwrap_or_else(|| DerivedTable::of(self.empty_table()));
        if !is_bound {
            derived.table.unlisted =
                derived.table.unlisted.take().or(gaps.first().map(UnlistedReason::from_gap));
        }
        if derived.table.unlisted.is_some()
            && let Some(listing) = self.listing()
        {
            for column in listing.listed_columns() {
                if is_bound {
                    derived.table.find_or_add_column(&column.name)
                } else {
                    derived.table.add_column(column.copy_definition())
                };
            }
            if !is_bound {
                derived.table.unlisted = None;
            }
        }
        let lists_columns =
            !is_bound || (self.node.resource == Resource::Source && derived.write.stars.is_empty());
        let keys =
            properties::apply_properties(self.manifest, self.id, &mut derived.table, lists_columns);
        let mut built_after = BTreeSet::new();
        for (id, _) in parents.iter().filter(|(id, _)| *id != self.id) {
            let table = self.table_of(*id);
            if !derived.write.all_flows().any(|flow| flow.table == table) {
                built_after.insert(self.manifest.nodes[*id].uid.clone());
            }
        }
        derived.table.built_after = built_after.into_iter().collect();
        let parents: Vec<_> = parents
            .into_iter()
            .filter(|(id, _)| *id != self.id)
            .map(|(id, at)| (self.table_of(id), at))
            .collect();
        let hides_logic = gaps
            .iter()
            .chain(derived.gaps.iter().map(|pending| &pending.gap))
            .any(|gap| gap.code.hides_logic());
        used.add(&self.settings.used);
        let fingerprints = fingerprints::of_node(self.manifest, self.id, &used, hides_logic);
        derived.table.fingerprints.extend(fingerprints);
        if self.catalog.catalog().keeps_outlines {
            derived.table.inputs = used.inputs();
        }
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
        derived.gaps.extend(gaps.into_iter().map(|gap| PendingGap { reads: reads(&gap), gap }));
        let mut facts = derived.into_facts();
        facts.extend(keys);
        if !is_bound && self.node.resource == Resource::Model {
            facts.push(Fact::Unread(self.node.at.file.clone(), 0..usize::MAX));
        }
        facts
    }
}

fn built_from_gap(gap: Gap) -> BuiltNode {
    BuiltNode { derived: None, gaps: vec![gap], ..BuiltNode::default() }
}

fn built_from_table(derived: DerivedTable) -> BuiltNode {
    BuiltNode { derived: Some(derived), ..BuiltNode::default() }
}

/// A parent that no flow explains may still feed any column.
fn declare_parents(write: &mut Write, parents: &[(TableRef, Position)]) {
    for (table, at) in parents {
        if !write.all_flows().any(|flow| flow.table == *table) {
            let hop = Hop::new(Transform::Copy, Class::Declared, vec![Evidence::at(at.clone())]);
            write.flows.push(Flow::same_name(table.clone(), None, hop));
        }
    }
}
