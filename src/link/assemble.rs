//! Turns the finished catalog into a ledger: ids, fields, edges and gaps, all sorted.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::backfills::BackfillSteps;
use crate::catalog::{
    Catalog, CatalogGap, Column, ColumnRef, Hop, Link, Name, Origin, StarLink, Table,
    TableConstraint, TableId, TableRef,
};
use crate::ledger::outline::Detail;
use crate::ledger::{
    Bound, Class, Constraint, Contract, Dataset, Edge, End, Event, Field, Gap, GapCode, Kind,
    Ledger, Reference, Star, Text, Tie, Transform,
};

pub fn ledger(mut catalog: Catalog) -> Ledger {
    let links = std::mem::take(&mut catalog.links);
    super::query_logic::record(&mut catalog, &links);
    let stars = std::mem::take(&mut catalog.stars);
    let open_gaps = std::mem::take(&mut catalog.gaps);
    let names = Assembler::new(&catalog);
    let groups: Vec<_> = names.groups.values().collect();
    let datasets = groups.par_iter().map(|group| names.dataset(group)).collect();
    let mut gaps: Vec<_> = open_gaps.into_iter().filter_map(|gap| names.gap(gap)).collect();
    gaps.extend(groups.iter().filter_map(|group| names.conflicting_definition_gap(group)));
    gaps.extend(names.missing_schema_gaps());
    gaps.sort();
    gaps.dedup();
    // A gap on a variable or an intermediate is reported only on the datasets that it reaches, if any.
    let placed = gaps.iter().filter(|gap| gap.dataset.is_some());
    let placed: FxHashSet<_> = placed.map(|gap| (gap.at.clone(), gap.message.clone())).collect();
    gaps.retain(|gap| {
        gap.dataset.is_some() || !placed.contains(&(gap.at.clone(), gap.message.clone()))
    });
    let contracts = catalog.ids().filter_map(|id| names.contract(id)).collect();
    let mut ledger = Ledger {
        datasets,
        edges: names.edges(links, &stars),
        gaps,
        contracts,
        ..Ledger::default()
    };
    ledger.pending.copies =
        catalog.message_reads.iter().filter_map(|link| names.message_read_edge(link)).collect();
    let remotes =
        catalog.ids().filter_map(|id| Some((names.id(id)?.clone(), catalog[id].database.clone()?)));
    super::systems::defer_remote_tables(&mut ledger, &remotes.collect());
    ledger
}

/// Builds the parts of the ledger. Holds the id and name of each table that is a dataset.
struct Assembler<'a> {
    catalog: &'a Catalog,
    /// By table.
    ids: Vec<Option<(Text, Text)>>,
    /// By id: several definitions of one name are one dataset. They are sorted by position.
    groups: BTreeMap<Text, Vec<TableId>>,
    /// For datasets with several definitions: the first spelling of each field, by its lower case.
    spellings: FxHashMap<Text, FxHashMap<String, Text>>,
}

impl<'a> Assembler<'a> {
    fn new(catalog: &'a Catalog) -> Self {
        let present = || catalog.ids().filter(|&id| !catalog[id].is_intermediate());
        let mut uses = FxHashMap::<_, FxHashSet<_>>::default();
        for id in present() {
            uses.entry((&catalog[id].address.system, &catalog[id].address.path))
                .or_default()
                .insert(catalog[id].file());
        }
        let mut groups = BTreeMap::<Text, Vec<TableId>>::new();
        let mut shown = FxHashMap::default();
        for id in present() {
            let Table { address, origin, at, .. } = &catalog[id];
            // A query whose file shares its name with anything else goes by its whole path.
            let shared =
                *origin == Origin::BareQuery && uses[&(&address.system, &address.path)].len() > 1;
            let kind = catalog[id].kind;
            let (dataset, name) = match at.as_ref().filter(|_| shared) {
                Some(at) => (Dataset::make_id(kind, &address.system, &at.file), at.file.clone()),
                None => (address.dataset_id(kind), address.name.to_string().into()),
            };
            groups.entry(dataset).or_default().push(id);
            shown.insert(id, name);
        }
        let mut ids = vec![None; catalog.ids().count()];
        for (id, group) in &mut groups {
            group.sort_by_key(|&table| (catalog[table].at.is_none(), &catalog[table].at));
            for table in group.iter() {
                ids[table.0 as usize] = Some((id.clone(), shown[&group[0]].clone()));
            }
        }
        let mut spellings = FxHashMap::<_, FxHashMap<_, _>>::default();
        for (id, group) in groups.iter().filter(|(_, group)| group.len() > 1) {
            let spelled = spellings.entry(id.clone()).or_default();
            for table in group.iter().map(|&table| &catalog[table]) {
                for path in table.fields().map(|field| table.field_path(field)) {
                    spelled.entry(path.to_ascii_lowercase()).or_insert(path);
                }
            }
        }
        Self { catalog, ids, groups, spellings }
    }

    fn id(&self, table: TableId) -> Option<&Text> {
        self.ids[table.0 as usize].as_ref().map(|(id, _)| id)
    }

    fn dataset(&self, group: &[TableId]) -> Dataset {
        let tables = || group.iter().map(|&id| &self.catalog[id]);
        let first = &self.catalog[group[0]];
        let (id, name) = self.ids[group[0].0 as usize].clone().unwrap_or_default();
        let columns = |table: &'a Table| {
            table.fields().map(|id| ledger_field(table.column(id), table.field_path(id)))
        };
        let listing = self.catalog.find_listing(&first.address.name, first.aliases.first());
        let mut fields: Vec<Field> = columns(first).collect();
        for other in tables().skip(1).flat_map(columns) {
            match fields.iter_mut().find(|field| field.name.eq_ignore_ascii_case(&other.name)) {
                Some(field) => field.sites.extend(other.sites),
                None => fields.push(other),
            }
        }
        for field in &mut fields {
            field.sites.sort_unstable();
            field.sites.dedup();
        }
        let mut fingerprints: Vec<_> =
            tables().flat_map(|table| table.fingerprints.iter().cloned()).collect();
        fingerprints.sort();
        let mut detail = Detail { roots: Vec::new(), inputs: first.inputs.clone() };
        for table in tables() {
            for (column, root) in &table.roots {
                detail.roots.push((column.map(|column| table.field_path(column)), root.clone()));
            }
        }
        Dataset {
            fingerprints,
            built_after: first.built_after.clone(),
            detail,
            id,
            kind: first.kind,
            system: first.address.system.clone(),
            name,
            aliases: first
                .aliases
                .iter()
                .cloned()
                .chain(
                    tables()
                        .flat_map(|table| &table.synonyms)
                        .map(|other| other.name.to_string().into()),
                )
                .collect(),
            tags: first.tags.clone(),
            properties: tables().rev().flat_map(|table| table.properties.clone()).collect(),
            health: Vec::new(),
            dropped: first
                .dropped_columns
                .iter()
                .filter(|(name, _)| !fields.iter().any(|field| field.name == **name))
                .map(|(name, at)| (name.clone(), at.clone()))
                .collect(),
            strays: first.documented_only.clone(),
            catalog: listing.into_iter().flat_map(columns).collect(),
            added_by: None,
            grants: first.grants.clone(),
            lifecycle: tables()
                .flat_map(|table| table.lifecycle.iter().cloned())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            formerly: first
                .former_addresses
                .iter()
                .map(|old| old.name.to_string().into())
                .collect(),
            complete: tables().all(|table| table.unlisted.is_none()),
            at: first.at.clone(),
            description: tables().find_map(|table| table.description.clone()),
            owners: first.owners.clone(),
            constraints: first.keys.iter().filter_map(|key| self.constraint(key)).collect(),
            logic: tables()
                .filter_map(|table| table.logic)
                .reduce(u64::wrapping_add)
                .map(format_digest),
            fields,
        }
    }

    fn constraint(&self, key: &TableConstraint<TableId>) -> Option<Constraint> {
        let references = match &key.target {
            Some((table, columns)) => Some(Reference {
                dataset: self.id(*table)?.clone(),
                fields: texts(columns),
                on_delete: key.on_delete.clone(),
            }),
            None => None,
        };
        Some(Constraint {
            kind: key.kind,
            name: key.name.as_ref().map(|name| name.text().clone()),
            fields: texts(&key.columns),
            references,
            expression: key.expression.clone(),
            hidden: None,
            at: key.at.clone(),
        })
    }

    /// A gap for a name that several files define with different columns.
    fn conflicting_definition_gap(&self, group: &[TableId]) -> Option<Gap> {
        let shape = |id: TableId| -> FxHashSet<_> {
            self.catalog[id].listed_columns().map(|column| column.name.folded_hash()).collect()
        };
        let (&first, rest) = group.split_first()?;
        let closed = |id: TableId| self.catalog[id].unlisted.is_none();
        let other = *rest.iter().find(|&&id| {
            self.catalog[id].at != self.catalog[first].at
                && closed(id)
                && closed(first)
                && shape(id) != shape(first)
        })?;
        let name = &self.catalog[first].address.name;
        let (here, there) = (self.catalog[other].at.clone()?, self.catalog[first].at.as_ref()?);
        let message = format!("{name} is also defined at {there}, with other columns; both count");
        let next = "exclude the copy that is not in use, in fieldtrace.toml";
        let gap = Gap::new(GapCode::Ambiguous, here, message, next);
        let gap = gap.with_cause("a dataset is defined in several files, with different columns");
        Some(Gap { dataset: self.id(first).cloned(), ..gap })
    }

    /// Gaps for `s.t`, which nothing defines, where a matching `t` is defined without any schema.
    fn missing_schema_gaps(&self) -> Vec<Gap> {
        let catalog = self.catalog;
        let is_bare = |table: &Table| {
            table.origin == Origin::Defined
                && table.logic.is_none()
                && table.aliases.is_empty()
                && table.address.name.qualifiers().is_empty()
        };
        let bare =
            catalog.ids().filter(|&id| !catalog[id].is_intermediate() && is_bare(&catalog[id]));
        let bare: FxHashMap<_, _> = bare
            .map(|id| ((&catalog[id].address.system, catalog[id].address.name.last()), id))
            .collect();
        let gap = |id: TableId| {
            let used = &catalog[id];
            let defined = *bare
                .get(&(&used.address.system, used.address.name.last()))
                .filter(|_| used.origin == Origin::Assumed)?;
            let columns: Vec<_> =
                used.present_columns().into_iter().map(|column| used.column(column)).collect();
            let at = columns.iter().flat_map(|column| &column.sites).min()?;
            if !columns.iter().all(|column| catalog[defined].find_column(&column.name).is_some()) {
                return None;
            }
            let (name, schema) = (&used.address.name, used.address.name.qualifiers().last()?);
            let message =
                format!("{name} may be the {} that is defined without a schema", name.last());
            let next = format!(
                "if so, put `SET search_path TO {schema};` or `USE {schema};` above the definitions"
            );
            let gap = Gap::new(GapCode::Ambiguous, at.clone(), message, next);
            let gap = gap.with_cause(format!(
                "tables are read in the schema {schema}, and defined without it"
            ));
            Some(Gap {
                dataset: self.id(id).cloned(),
                reads: self.id(defined).into_iter().cloned().collect(),
                ..gap
            })
        };
        catalog.ids().filter_map(gap).collect()
    }

    fn gap(&self, CatalogGap { mut gap, table, reads }: CatalogGap) -> Option<Gap> {
        gap.dataset = table.and_then(|table| self.id(table)).cloned();
        // An intermediate's gaps were copied to its readers. Faults and hidden logic are always kept.
        let is_kept = gap.code.hides_logic() || gap.fault.is_some();
        if table.is_some() && gap.dataset.is_none() && !is_kept {
            return None;
        }
        let present = |table: &TableRef| match table {
            TableRef::Known(id) => Some(*id),
            TableRef::Assumed(address) => self.catalog.table_at(address),
            TableRef::New => None,
        };
        gap.reads = reads.iter().filter_map(|table| self.id(present(table)?)).cloned().collect();
        gap.reads.sort();
        gap.reads.dedup();
        // The tables that were searched for a missing field count as lacking it, and not as read.
        if gap.code == GapCode::Unresolved && gap.field.is_some() {
            gap.lacking = std::mem::take(&mut gap.reads);
        }
        Some(gap)
    }

    fn end(&self, (table, column): ColumnRef) -> Option<End> {
        let dataset = self.id(table)?.clone();
        let Some(column) = column else { return Some(End { dataset, field: None }) };
        let path = self.catalog[table].field_path(column);
        let field = match self.spellings.get(&dataset) {
            Some(all) => all.get(&path.to_ascii_lowercase())?.clone(),
            None => path,
        };
        Some(End { dataset, field: Some(field) })
    }

    fn edge(&self, from: ColumnRef, to: ColumnRef, hop: Hop) -> Option<Edge> {
        let [old_kind, new_kind] = [from, to].map(|(table, _)| self.catalog[table].kind);
        let (from, to) = (self.end(from)?, self.end(to)?);
        let transform = match (&from.field, &to.field) {
            (Some(old), Some(new)) => {
                hop.transform.copy_or_rename((old_kind, old), (new_kind, new))
            }
            _ => hop.transform,
        };
        // A row that is saved again has not moved, but a record that is sent again is a new one.
        if from == to && transform == Transform::Copy && new_kind != Kind::Topic {
            return None;
        }
        let whole = hop.whole && !transform.is_identity() && to.field.is_some();
        let Hop { class, lossy, volatile, when, by, evidence, .. } = hop;
        Some(Edge {
            when,
            by,
            lossy,
            volatile,
            whole,
            ..Edge::new(from, to, transform, class, evidence)
        })
    }

    fn message_read_edge(&self, Link { from, to, hop, .. }: &Link) -> Option<Edge> {
        let star = Some(Star { except: texts(&hop.except) });
        Some(Edge { star, whole: hop.whole, ..self.edge(*from, *to, hop.clone())? })
    }

    fn contract(&self, id: TableId) -> Option<Contract> {
        let table = &self.catalog[id];
        let (fields, dataset) = (table.contract.clone()?, self.id(id)?.clone());
        let tie = Tie::with_reason("the model enforces it");
        let datasets = vec![Bound { dataset, field: None, class: Class::Verified, tie }];
        Some(Contract {
            fields,
            datasets,
            ..Contract::new("dbt", table.address.name.to_string(), table.at.clone()?)
        })
    }

    fn edges(&self, links: Vec<Link>, stars: &[StarLink]) -> Vec<Edge> {
        // Filtering in parallel would hold a second copy of them all.
        let steps = BackfillSteps::new(self.catalog, &links);
        let edge = |link: Link| {
            let order = steps.order(&link);
            Some(Edge { order, ..self.edge(link.from, link.to, link.hop)? })
        };
        let mut edges: Vec<_> = links.into_par_iter().map(edge).collect();
        edges.retain(Option::is_some);
        let mut edges: Vec<_> = edges.into_iter().map_while(|edge| edge).collect();
        for star in stars {
            for (from, hop) in star.sources.iter().filter(|((_, column), _)| column.is_none()) {
                let edge = self.edge(*from, (star.to, None), hop.clone());
                let star = Some(Star { except: texts(&star.except) });
                edges.extend(edge.map(|edge| Edge { star, ..edge }));
            }
        }
        // Of edges that mean the same, keep the one with the highest class and shortest evidence.
        edges.par_sort_unstable_by(|a, b| {
            let rank = |e: &Edge| (std::cmp::Reverse(e.class), e.evidence.len(), e.lossy);
            (a.sort_key().cmp(&b.sort_key()))
                .then_with(|| rank(a).cmp(&rank(b)))
                .then_with(|| a.evidence.cmp(&b.evidence))
        });
        edges.dedup_by(|other, kept| {
            let is_same = other.sort_key() == kept.sort_key();
            if is_same && let Some((kept, other)) = kept.order.as_mut().zip(other.order) {
                (kept.read, kept.written) =
                    (kept.read.max(other.read), kept.written.min(other.written));
            }
            is_same
        });
        edges
    }
}

fn texts(names: &[Name]) -> Vec<Text> {
    names.iter().map(|name| name.text().clone()).collect()
}

fn format_digest(logic: u64) -> Text {
    format!("{logic:016x}").into()
}

fn ledger_field(column: &Column, name: Text) -> Field {
    let renames = column.history.iter().filter(|line| line.event == Event::Renamed);
    Field {
        name,
        data_type: column.data_type.as_ref().and_then(|data_type| data_type.name.clone()),
        nullable: column.nullable,
        default: column.default.clone(),
        identity: column.is_identity,
        added_by: None,
        at: column.at.clone(),
        description: column.description.clone(),
        formerly: renames.filter_map(|line| line.from.clone()).collect(),
        history: column.history.clone(),
        tags: column.tags.clone(),
        properties: column.properties.clone(),
        values: column.values.clone(),
        hidden: None,
        logic: column.logic.map(format_digest),
        sites: column.sites.clone(),
    }
}
