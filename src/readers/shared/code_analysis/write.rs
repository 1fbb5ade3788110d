//! Turns the writes, field mentions, deletes and gaps found in code into facts.

use super::keys;
use super::origin::{Origins, is_scalar, missing_column_gap, path_names};
use super::{CodeBinder, VALUE_FIELD};
use crate::catalog::{
    Column, Fact, FieldNote, Flow, Hop, Name, PendingGap, Site, Table, TableRef, UnexpandedStar,
    UnlistedReason, Write,
};
use crate::flow::findings::{self, Source, parse_position};
use crate::ledger::{
    Class, Evidence, Gap, GapCode, Kind, Removal, RemovalKind, Role, Text, Transform,
};

impl CodeBinder<'_> {
    /// Binds a write's flows, and returns them with the gaps on its target.
    pub fn bind_write(&self, write: &findings::Write, class: Class) -> (Write, Vec<PendingGap>) {
        let kind = self.place(write.place).kind;
        let mut origins = Origins::default();
        for flow in &write.flows {
            let start = origins.flows.len();
            self.collect_origins(flow, write.at, &mut origins);
            self.doubt_clashing_columns(write, flow, start, &mut origins);
        }
        let Origins { flows, mut row_dependencies, mut gaps } = origins;
        // A file that is passed on unparsed has no columns, so it needs no gap.
        let is_shown = |flow: &Flow| {
            matches!(kind, Kind::Endpoint | Kind::Log | Kind::External)
                && matches!(&flow.table, TableRef::Assumed(address) if address.is_file())
        };
        let (mut made, mut open) = (Write::default(), Vec::<Flow>::new());
        for mut flow in flows {
            if !flow.nested.to.is_empty() {
                flow.to = Some(flow.nested.to.remove(0));
            } else if flow.hop.transform.role() == Role::Direct {
                if flow.hop.whole && self.may_be_record(&flow) {
                    open.push(flow.clone());
                }
                if flow.from.is_none() && flow.hop.whole {
                    continue;
                } else if kind != Kind::Table {
                    flow.to = Some(Name::new(VALUE_FIELD));
                }
            }
            if let Some(why) = self.unlisted_reason(&flow)
                && flow.to.is_some()
                && !is_shown(&flow)
            {
                gaps.push(self.unknown_shape_gap(&flow, write, &why));
            }
            made.flows.push(flow);
        }
        for mut flow in open {
            if let Some(why) = self.unlisted_reason(&flow)
                && !is_shown(&flow)
            {
                gaps.push(self.unknown_shape_gap(&flow, write, &why));
            }
            made.stars.push(UnexpandedStar {
                except: std::mem::take(&mut flow.hop.except),
                flows: vec![flow],
            });
        }
        // Drop a target's row dependencies on itself, as with a request's fields. A log has no rows.
        row_dependencies
            .retain(|flow| kind != Kind::Log && flow.table != self.table(write.place).0);
        made.flows.append(&mut row_dependencies);
        let by = write.job.map(|by| Text::from(by.text()));
        for flow in made.flows_mut() {
            flow.hop.class = flow.hop.class.min(class);
            flow.hop.by = by.clone();
        }
        (made, gaps)
    }

    /// Whether the source may be a record, so that members read downstream can be traced to it.
    fn may_be_record(&self, flow: &Flow) -> bool {
        let Some(column) = &flow.from else { return true };
        match self.tables.definition(&flow.table) {
            Some(table) => table
                .find_column(column)
                .and_then(|id| table.column(id).data_type.as_ref()?.name.clone())
                .is_some_and(|name| name.to_ascii_lowercase().contains("json")),
            None => flow.nested.from.is_empty() && **column.text() == *"body",
        }
    }

    /// Why the columns of a table or file that is copied whole are not all known.
    fn unlisted_reason(&self, flow: &Flow) -> Option<std::sync::Arc<UnlistedReason>> {
        match (&flow.from, &flow.table, self.tables.definition(&flow.table)) {
            (Some(_), ..) => None,
            (_, _, Some(table)) => table.unlisted.clone(),
            (_, TableRef::Assumed(address), _)
                if self.tables.catalog().table_at(address).is_none() =>
            {
                Some(UnlistedReason::undefined(address))
            }
            _ => None,
        }
    }

    fn unknown_shape_gap(
        &self,
        flow: &Flow,
        write: &findings::Write,
        why: &UnlistedReason,
    ) -> PendingGap {
        let message = format!("whole rows are copied, and {}", why.cause);
        let gap = Gap::new(
            GapCode::UnknownShape,
            self.analysis.position(write.at),
            message,
            why.next.clone(),
        );
        PendingGap { gap: gap.with_cause(why.cause.clone()), reads: vec![flow.table.clone()] }
    }

    /// Gives a table the columns of the write that creates it.
    pub fn add_written_columns(&self, table: &mut Table, write: &findings::Write, made: &Write) {
        let at = self.analysis.position(write.at);
        let listed = write
            .defined_columns
            .iter()
            .flatten()
            .filter(|name| &***name != "*" && parse_position(**name).is_none())
            .map(|name| Name::new(name.text()));
        for name in made.flows.iter().filter_map(|flow| flow.to.clone()).chain(listed) {
            if table.find_column(&name).is_none() {
                table.add_column(Column { at: Some(at.clone()), ..Column::new(name) });
            }
        }
        let is_open = write.defined_columns.iter().flatten().any(|name| &**name == "*");
        let unknown = || {
            UnlistedReason {
                cause: "code writes rows whose columns are not known".into(),
                next: "select the columns by name".into(),
            }
            .into()
        };
        table.unlisted = made
            .stars
            .iter()
            .flat_map(|opening| &opening.flows)
            .map(|flow| self.unlisted_reason(flow).unwrap_or_else(unknown))
            .next()
            .or_else(|| is_open.then(unknown));
    }

    pub fn write_facts(&self, write: &findings::Write) -> Vec<Fact> {
        let (table, class) = self.table(write.place);
        let (mut made, mut gaps) = self.bind_write(write, class);
        if let Some(known) = self.tables.definition(&table)
            && self.store_only_keys(known, &mut made.flows)
        {
            gaps.push(keys::gap(self.analysis.position(write.at)));
        }
        if let Some(known) = self.tables.definition(&table).filter(|known| known.unlisted.is_none())
        {
            for flow in made.flows.extract_if(.., |flow| {
                flow.to.as_ref().is_some_and(|to| known.find_column(to).is_none())
            }) {
                if let Some(to) = flow.to
                    && flow.hop.class == Class::Verified
                {
                    gaps.push(missing_column_gap(
                        &table,
                        known,
                        &to,
                        self.analysis.position(write.at),
                    ));
                }
            }
            // Keep nested paths only if they are verified and the column can have members, since every copy inherits them.
            for flow in made.flows.iter_mut().filter(|flow| !flow.nested.to.is_empty()) {
                if flow.hop.class < Class::Verified
                    || flow.to.as_ref().is_some_and(|to| is_scalar(known, to))
                {
                    flow.nested.to.clear();
                    flow.hop.class = flow.hop.class.min(Class::Inferred);
                    flow.hop.whole = false;
                }
            }
            // Expand each star to the columns of the target table.
            for UnexpandedStar { except, flows } in std::mem::take(&mut made.stars) {
                for (column, flow) in known
                    .listed_columns()
                    .flat_map(|column| flows.iter().map(move |flow| (&column.name, flow)))
                {
                    if !except.iter().any(|name| name.eq_ignore_case(column)) {
                        let mut flow = Flow { to: Some(column.clone()), ..flow.clone() };
                        if flow.from.is_some() {
                            flow.nested.from.push(column.clone())
                        } else {
                            flow.from = Some(column.clone())
                        }
                        flow.hop.class = flow.hop.class.min(Class::Inferred);
                        made.flows.push(flow);
                    }
                }
            }
        }
        let gaps = gaps.into_iter().map(|pending| Fact::Gap(Some(table.clone()), pending));
        [Fact::NextStatement, Fact::Write(table.clone(), made)].into_iter().chain(gaps).collect()
    }

    /// Sites, checks, deletes and gaps.
    pub fn other_facts(&self) -> Vec<Fact> {
        let findings = &self.analysis.findings;
        let mut facts = Vec::new();
        let mut sites = Vec::new();
        for (end, at) in &findings.field_mentions {
            let (Source::Place(place), at) = (end.source, self.analysis.position(*at)) else {
                continue;
            };
            let ((table, _), path) = (self.table(place), path_names(&end.path));
            match (self.place(place).kind, path.first(), self.tables.definition(&table)) {
                (Kind::Table, Some(column), Some(known))
                    if known.unlisted.is_none() && known.find_column(column).is_none() => {}
                (Kind::Table, Some(column), _) => {
                    sites.push(Site { table, column: column.clone(), at })
                }
                _ => facts.push(Fact::Note(table, path, FieldNote::Site(at))),
            }
        }
        // A model class names each of its columns, whoever defines the table.
        for shape in &findings.declarations {
            let table = self.table(shape.place).0;
            for column in &shape.columns {
                let (name, at) = (Name::new(column.name.text()), self.analysis.position(column.at));
                if self.tables.definition(&table).is_some_and(|known| {
                    known
                        .find_column(&name)
                        .is_some_and(|id| known.column(id).at.as_ref() != Some(&at))
                }) {
                    sites.push(Site { table: table.clone(), column: name, at });
                }
            }
        }
        facts.push(Fact::Sites(sites));
        for (end, check) in &findings.validations {
            if let Source::Place(place) = end.source
                && self.place(place).kind != Kind::Table
            {
                facts.push(Fact::Note(
                    self.table(place).0,
                    path_names(&end.path),
                    FieldNote::Validator(check.as_str().into()),
                ));
            }
        }
        for &(from, to, at) in &findings.dataset_flows {
            let hop = Hop::new(
                Transform::Compute,
                Class::Inferred,
                vec![Evidence::at(self.analysis.position(at))],
            );
            let flows = vec![Flow::same_name(self.table(from).0, None, hop)];
            facts.push(Fact::Write(self.table(to).0, Write { flows, ..Write::default() }));
            let message = format!(
                "the fields that reach {} cannot be followed through this code",
                self.place(to).name
            );
            let gap = Gap::new(
                GapCode::Unsupported,
                self.analysis.position(at),
                message,
                "add a model of the calls on the way to fieldtrace.toml",
            );
            let gap = gap.with_cause("a stream passes through code that cannot be followed");
            facts.push(Fact::Gap(
                Some(self.table(to).0),
                PendingGap { gap, reads: vec![self.table(from).0] },
            ));
        }
        for (place, column) in &findings.deletion_marks {
            let path = vec![Name::new(column.text())];
            facts.push(Fact::Note(self.table(*place).0, path, FieldNote::SoftDelete));
        }
        for removal in &findings.removals {
            let mut fields: Vec<Text> = removal.keys.iter().map(|key| key.text().into()).collect();
            fields.sort();
            fields.dedup();
            let made = Removal::new(RemovalKind::Delete, self.analysis.position(removal.at));
            let mut made = Removal { fields, by: removal.job.map(|by| by.text().into()), ..made };
            self.add_runs(&mut made, Source::Place(removal.place), Some(removal.at));
            facts.push(Fact::Removes(self.table(removal.place).0, made));
        }
        for pending in &findings.gaps {
            let gap = Gap::new(
                pending.code,
                self.analysis.position(pending.at),
                pending.message.as_str(),
                pending.next_step.as_str(),
            );
            let reads = pending.reads.iter().flat_map(|source| match *source {
                Source::Place(place) => vec![self.table(place).0],
                Source::Query(query) => self
                    .bound_query(query)
                    .output
                    .write
                    .all_flows()
                    .map(|flow| flow.table.clone())
                    .collect(),
            });
            let (gap, reads): (_, Vec<_>) =
                (gap.with_cause(pending.cause.as_str()), reads.collect());
            // A gap that names nothing that it reads may read anything.
            if pending.endpoints.is_empty() || reads.is_empty() {
                facts.push(Fact::Gap(None, PendingGap { gap: gap.clone(), reads: reads.clone() }));
            }
            // One gap is enough to tell of what is read, however many endpoints meet it.
            let mut reads = Some(reads);
            for &endpoint in &pending.endpoints {
                let pending =
                    PendingGap { gap: gap.clone(), reads: reads.take().unwrap_or_default() };
                facts.push(Fact::Gap(Some(self.table(endpoint).0), pending));
            }
        }
        facts
    }
}
