//! Redirects links, stars and gaps from external tables to the topics, indexes and tables behind them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::catalog::{
    Address, Backing, Catalog, CatalogGap, Column, ColumnId, ColumnRef, ExternalTable, Link,
    MessagePart, Name, Origin, Table, TableId, TableRef, UnlistedReason,
};
use crate::ledger::{Class, Gap, GapCode, Kind, MESSAGE_METADATA, Text, Transform};

/// The backing tables of each external table.
struct Backings(FxHashMap<TableId, Vec<(TableId, Backing)>>);

pub fn redirect(catalog: &mut Catalog) {
    let topics = &catalog.topic_systems.clone();
    assume_topics(catalog, topics);
    let mut places = Backings(FxHashMap::default());
    let backings = catalog
        .ids()
        .filter_map(|id| catalog[id].external.as_ref())
        .flat_map(|handle| &handle.backings);
    let names: FxHashSet<_> =
        backings.map(|backing| (backing.kind, backing.address.name.last().folded_hash())).collect();
    for id in catalog.ids() {
        for backing in catalog[id].external.clone().iter().flat_map(|handle| &handle.backings) {
            let is_taken =
                names.contains(&(backing.kind, catalog[id].address.name.last().folded_hash()));
            let place = backing_table(catalog, id, backing, is_taken);
            places.0.entry(id).or_default().push((place, backing.clone()));
        }
    }
    if places.0.is_empty() {
        return;
    }
    mark_keys(catalog, topics);
    let mut handles: Vec<_> = places.0.keys().copied().collect();
    handles.sort();
    for id in handles {
        places.copy_field_metadata(catalog, id);
    }
    places.move_links(catalog);
    places.move_stars(catalog);
    places.move_gaps(catalog);
}

/// An undeclared stream is assumed to be the topic of the same name.
fn assume_topics(catalog: &mut Catalog, systems: &[Text]) {
    let is_stream =
        |table: &Table| table.origin == Origin::Assumed && systems.contains(&table.address.system);
    for id in catalog.ids().filter(|&id| is_stream(&catalog[id])).collect::<Vec<_>>() {
        let table = &mut catalog[id];
        let backing = Backing {
            address: Address::shared(Kind::Topic, table.address.name.last().text()),
            kind: Kind::Topic,
            class: Class::Inferred,
            wrapper_field: None,
            database: None,
            properties: Default::default(),
        };
        table.external =
            Some(ExternalTable { backings: vec![backing], options: Vec::new() }.into());
        let sites =
            table.present_columns().into_iter().flat_map(|column| &table.column(column).sites);
        let Some(at) = sites.min().cloned() else { continue };
        let message = format!(
            "nothing declares the stream {}, so it is taken for the topic of that name",
            table.address.name
        );
        let gap = Gap::new(
            GapCode::Ambiguous,
            at,
            message,
            "add its CREATE STREAM statement to the repository",
        );
        let gap = gap.with_cause("a stream is used and never declared");
        catalog.gaps.push(CatalogGap { gap, table: Some(id), reads: Vec::new() });
    }
}

/// Finds or adds the backing table, and copies the external table's metadata to it. The external
/// table's name becomes an alias, unless `is_taken` says that some backing has that name.
fn backing_table(
    catalog: &mut Catalog,
    handle: TableId,
    backing: &Backing,
    is_taken: bool,
) -> TableId {
    let id = catalog.table_at(&backing.address).unwrap_or_else(|| {
        let mut table = Table::new(backing.address.clone(), backing.kind, Origin::Assumed);
        table.unlisted = Some(UnlistedReason::undefined(&backing.address));
        catalog.insert(table)
    });
    let Table { address, at, description, logic, lifecycle, .. } = catalog[handle].clone();
    let table = &mut catalog[id];
    let alias: Text = address.name.to_string().into();
    let is_new = |known: &Text| !known.eq_ignore_ascii_case(&alias);
    if !is_taken && table.aliases.iter().all(is_new) {
        table.aliases.push(alias);
    }
    // The statement that fills a topic is its definition.
    if table.at.is_none() || logic.is_some() && table.logic.is_none() {
        table.at = at;
    }
    table.description = table.description.take().or(description);
    table.logic = add_digests(table.logic, logic);
    table.lifecycle.extend(lifecycle);
    table.database.clone_from(&backing.database);
    table.properties.extend(backing.properties.clone());
    id
}

fn add_digests(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.into_iter().chain(b).reduce(u64::wrapping_add)
}

/// Marks the columns that copy a GROUP BY or PARTITION BY expression as the message key. A query
/// with neither keeps the key of its input.
fn mark_keys(catalog: &mut Catalog, systems: &[Text]) {
    let is_key = |link: &&Link| {
        matches!(link.hop.transform, Transform::Group | Transform::Sort) && link.to.1.is_none()
    };
    let keys: FxHashSet<_> =
        catalog.links.iter().filter(is_key).map(|link| (link.from, link.to.0)).collect();
    let rekeyed: FxHashSet<_> = keys.iter().map(|(_, table)| *table).collect();
    let is_join = |link: &&Link| link.hop.transform == Transform::Join;
    let joins: FxHashSet<_> = catalog.links.iter().filter(is_join).map(|link| link.to.0).collect();
    for index in 0..catalog.links.len() {
        let Link { from, to: (table, Some(column)), ref hop, .. } = catalog.links[index] else {
            continue;
        };
        let is_keyed = systems.contains(&catalog[table].address.system);
        let was_key = from.1.is_some_and(|read| {
            catalog[from.0].column(read).message_part == Some(MessagePart::Key)
        });
        let stays = was_key
            && !rekeyed.contains(&table)
            && !joins.contains(&table)
            && catalog[table].logic.is_some();
        if is_keyed && hop.transform.is_identity() && (stays || keys.contains(&(from, table))) {
            catalog[table].column_mut(column).message_part = Some(MessagePart::Key);
        }
    }
}

impl Backings {
    /// The matching field in each backing of an external table. `None` for any other table.
    fn backing_fields(
        &self,
        catalog: &mut Catalog,
        (handle, field): ColumnRef,
    ) -> Option<Vec<(ColumnRef, Class)>> {
        let places = self.0.get(&handle)?;
        let table = &catalog[handle];
        let holders: Vec<_> =
            field.into_iter().flat_map(|field| table.self_and_parents(field)).collect();
        let mut path: Vec<_> =
            holders.iter().rev().map(|&id| table.column(id).name.clone()).collect();
        let part = holders.last().and_then(|&column| table.column(column).message_part.clone());
        match &part {
            Some(MessagePart::Computed) => return Some(Vec::new()),
            Some(MessagePart::Path(own)) => _ = path.splice(..1, own.iter().cloned()),
            _ => {}
        }
        let backing_field = |(place, backing): &(TableId, Backing)| {
            let is_beside = |name: &Name| {
                MESSAGE_METADATA.iter().any(|own| name.text().eq_ignore_ascii_case(own))
            };
            let holder = match path
                .first()
                .filter(|_| matches!(part, None | Some(MessagePart::KeyAndValue)))
            {
                Some(name)
                    if backing.wrapper_field.is_none()
                        && backing.kind == Kind::Topic
                        && is_beside(name) =>
                {
                    Some(Name::new("value"))
                }
                Some(_) => backing.wrapper_field.clone(),
                None => None,
            };
            let path = [holder.as_slice(), &path].concat();
            let table = &mut catalog[*place];
            let field = path.split_first().map(|(first, rest)| {
                let column = table.find_or_add_column(first);
                table.find_or_add_member(column, rest)
            });
            ((*place, field), backing.class)
        };
        Some(places.iter().map(backing_field).collect())
    }

    /// Copies the types, descriptions and sites of an external table's fields to its backings.
    fn copy_field_metadata(&self, catalog: &mut Catalog, handle: TableId) {
        for id in catalog[handle].fields().collect::<Vec<ColumnId>>() {
            let declared = catalog[handle].column(id).clone();
            for ((place, field), _) in
                self.backing_fields(catalog, (handle, Some(id))).unwrap_or_default()
            {
                let Some(field) = field else { continue };
                let part = match declared.message_part {
                    _ if catalog[place].kind != Kind::Topic => None,
                    Some(MessagePart::Key) => Some("key"),
                    Some(MessagePart::KeyAndValue) => Some("key and value"),
                    _ => None,
                };
                let Column { data_type, at, description, sites, logic, properties, .. } =
                    catalog[place].column_mut(field);
                *data_type = data_type.take().or(declared.data_type.clone());
                *description = description.take().or(declared.description.clone());
                *logic = add_digests(*logic, declared.logic);
                sites.extend(declared.sites.iter().cloned());
                if at.is_some() {
                    sites.extend(declared.at.clone());
                }
                *at = at.take().or(declared.at.clone());
                if let Some(part) = part {
                    properties.insert("part".into(), part.into());
                }
            }
        }
    }

    fn move_links(&self, catalog: &mut Catalog) {
        let mut links = std::mem::take(&mut catalog.links);
        let formula = |catalog: &Catalog, (table, field): ColumnRef| {
            let column = catalog[table].root_column(field?);
            (self.0.contains_key(&table)
                && catalog[table].column(column).message_part == Some(MessagePart::Computed))
            .then_some((table, column))
        };
        let mut formulas = FxHashMap::<_, Vec<_>>::default();
        for link in links.extract_if(.., |link| formula(catalog, link.to).is_some()) {
            formulas.entry(formula(catalog, link.to)).or_default().push(link);
        }
        for link in links {
            let reads = match formulas.get(&formula(catalog, link.from)) {
                Some(inputs) => inputs
                    .iter()
                    .map(|input| Link { from: input.from, hop: input.hop.then(&link.hop), ..link })
                    .collect(),
                None => vec![link],
            };
            for link in reads {
                let job = self.job_name(catalog, link.to.0);
                let [sources, targets] = [link.from, link.to].map(|end| {
                    self.backing_fields(catalog, end).unwrap_or(vec![(end, Class::Verified)])
                });
                for (&(from, read), &(to, written)) in
                    sources.iter().flat_map(|from| targets.iter().map(move |to| (from, to)))
                {
                    let mut hop = link.hop.clone();
                    hop.class = hop.class.min(read).min(written);
                    hop.by = hop.by.or(job.clone());
                    catalog.links.push(Link { from, to, hop, time: link.time });
                }
            }
        }
    }

    fn job_name(&self, catalog: &Catalog, target: TableId) -> Option<Text> {
        self.0.contains_key(&target).then(|| catalog[target].address.name.last().text().clone())
    }

    fn move_stars(&self, catalog: &mut Catalog) {
        for mut star in std::mem::take(&mut catalog.stars) {
            let job = self.job_name(catalog, star.to);
            for (from, hop) in std::mem::take(&mut star.sources) {
                let moved = self.backing_fields(catalog, from);
                if moved.is_some() && from.1.is_none() {
                    star.except.extend(MESSAGE_METADATA.iter().map(|name| Name::new(*name)));
                }
                for (from, class) in moved.unwrap_or(vec![(from, Class::Verified)]) {
                    let mut hop = hop.clone();
                    hop.class = hop.class.min(class);
                    hop.by = hop.by.or(job.clone());
                    star.sources.push((from, hop));
                }
            }
            let Some(targets) = self.0.get(&star.to) else {
                catalog.stars.push(star);
                continue;
            };
            // A backing lists no columns, so exclude those that the query names, or the star would fill them.
            star.except.extend(
                catalog[star.to]
                    .listed_columns()
                    .filter(|column| column.logic.is_some())
                    .map(|column| column.name.clone()),
            );
            for (to, backing) in targets {
                let mut star = crate::catalog::StarLink { to: *to, ..star.clone() };
                for (_, hop) in &mut star.sources {
                    hop.class = hop.class.min(backing.class);
                }
                catalog.stars.push(star);
            }
        }
    }

    fn move_gaps(&self, catalog: &mut Catalog) {
        let place = |id: TableId| self.0.get(&id).map_or(id, |places| places[0].0);
        for mut open in std::mem::take(&mut catalog.gaps) {
            open.table = open.table.map(place);
            for read in &mut open.reads {
                let id = match read {
                    TableRef::Known(id) => Some(*id),
                    TableRef::Assumed(address) => catalog.table_at(address),
                    TableRef::New => None,
                };
                if let Some(id) = id {
                    *read = TableRef::Known(place(id));
                }
            }
            catalog.gaps.push(open);
        }
    }
}
