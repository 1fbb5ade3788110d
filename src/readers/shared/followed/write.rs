//! Turns the writes, field mentions, deletes and gaps found in code into facts.

use super::origin::{Origins, is_foreign_key, is_scalar, missing, names};
use super::{Binder, VALUE};
use crate::catalog::{
    Column, Doubt, Fact, Flow, Hop, Name, Note, Opening, Site, Table, TableRef, Unlisted, Write,
};
use crate::flow::findings::{self, Source, position};
use crate::ledger::{
    Class, Evidence, Gap, GapCode, Kind, Removal, RemovalKind, Role, Text, Transform,
};

impl Binder<'_> {
    /// Binds a write's flows, and returns them with the gaps on its target.
    pub fn write(&self, write: &findings::Write, class: Class) -> (Write, Vec<Doubt>) {
        let kind = self.place(write.place).kind;
        let mut origins = Origins::default();
        for flow in &write.flows {
            self.origins(flow, write.at, &mut origins);
        }
        let Origins { flows, mut steering, mut doubts } = origins;
        // A file that is passed on unparsed has no columns, so it needs no gap.
        let is_shown = |flow: &Flow| {
            matches!(kind, Kind::Endpoint | Kind::Log | Kind::External)
                && matches!(&flow.table, TableRef::Assumed(address) if address.is_file())
        };
        let (mut made, mut open) = (Write::default(), Vec::<Flow>::new());
        for mut flow in flows {
            if !flow.within.to.is_empty() {
                flow.to = Some(flow.within.to.remove(0));
            } else if flow.hop.transform.role() == Role::Direct {
                if flow.hop.whole && self.may_be_record(&flow) {
                    open.push(flow.clone());
                }
                if flow.from.is_none() && flow.hop.whole {
                    continue;
                } else if kind != Kind::Table {
                    flow.to = Some(Name::new(VALUE));
                }
            }
            if let Some(why) = self.why_open(&flow)
                && flow.to.is_some()
                && !is_shown(&flow)
            {
                doubts.push(self.open_gap(&flow, write, &why));
            }
            made.flows.push(flow);
        }
        for mut flow in open {
            if let Some(why) = self.why_open(&flow)
                && !is_shown(&flow)
            {
                doubts.push(self.open_gap(&flow, write, &why));
            }
            made.openings
                .push(Opening { except: std::mem::take(&mut flow.hop.except), flows: vec![flow] });
        }
        // Drop a target's row dependencies on itself, as with a request's fields. A log has no rows.
        steering.retain(|flow| kind != Kind::Log && flow.table != self.table(write.place).0);
        made.flows.append(&mut steering);
        let by = write.by.map(|by| Text::from(by.text()));
        for flow in made.flows_mut() {
            flow.hop.class = flow.hop.class.min(class);
            flow.hop.by = by.clone();
        }
        (made, doubts)
    }

    /// Whether the source may be a record, so that members read downstream can be traced to it.
    fn may_be_record(&self, flow: &Flow) -> bool {
        let Some(column) = &flow.from else { return true };
        match self.tables.definition(&flow.table) {
            Some(table) => table
                .find(column)
                .and_then(|id| table.column(id).data_type.as_ref()?.name.clone())
                .is_some_and(|name| name.to_ascii_lowercase().contains("json")),
            None => flow.within.from.is_empty() && **column.text() == *"body",
        }
    }

    /// Why the columns of a table or file that is copied whole are not all known.
    fn why_open(&self, flow: &Flow) -> Option<std::sync::Arc<Unlisted>> {
        match (&flow.from, &flow.table, self.tables.definition(&flow.table)) {
            (Some(_), ..) => None,
            (_, _, Some(table)) => table.unlisted.clone(),
            (_, TableRef::Assumed(address), _) if self.tables.catalog().at(address).is_none() => {
                Some(Unlisted::undefined(address))
            }
            _ => None,
        }
    }

    fn open_gap(&self, flow: &Flow, write: &findings::Write, why: &Unlisted) -> Doubt {
        let message = format!("whole rows are copied, and {}", why.cause);
        let gap = Gap::new(
            GapCode::UnknownShape,
            self.followed.position(write.at),
            message,
            why.next.clone(),
        );
        Doubt { gap: gap.because(why.cause.clone()), reads: vec![flow.table.clone()] }
    }

    /// Gives a table the columns of the write that creates it.
    pub fn shape(&self, table: &mut Table, write: &findings::Write, made: &Write) {
        let at = self.followed.position(write.at);
        let listed = write
            .defines
            .iter()
            .flatten()
            .filter(|name| &***name != "*" && position(**name).is_none())
            .map(|name| Name::new(name.text()));
        for name in made.flows.iter().filter_map(|flow| flow.to.clone()).chain(listed) {
            if table.find(&name).is_none() {
                table.add(Column { at: Some(at.clone()), ..Column::new(name) });
            }
        }
        let is_open = write.defines.iter().flatten().any(|name| &**name == "*");
        let unknown = || {
            Unlisted {
                cause: "code writes rows whose columns are not known".into(),
                next: "select the columns by name".into(),
            }
            .into()
        };
        table.unlisted = made
            .openings
            .iter()
            .flat_map(|opening| &opening.flows)
            .map(|flow| self.why_open(flow).unwrap_or_else(unknown))
            .next()
            .or_else(|| is_open.then(unknown));
    }

    pub fn write_facts(&self, write: &findings::Write) -> Vec<Fact> {
        let (table, class) = self.table(write.place);
        let (mut made, mut doubts) = self.write(write, class);
        if let Some(known) = self.tables.definition(&table).filter(|known| known.unlisted.is_none())
        {
            for flow in made
                .flows
                .extract_if(.., |flow| flow.to.as_ref().is_some_and(|to| known.find(to).is_none()))
            {
                if let Some(to) = flow.to
                    && flow.hop.class == Class::Verified
                {
                    doubts.push(missing(&table, known, &to, self.followed.position(write.at)));
                }
            }
            // Keep nested paths only if they are verified and the column can have members, since every copy inherits them.
            for flow in made.flows.iter_mut().filter(|flow| !flow.within.to.is_empty()) {
                if flow.hop.class < Class::Verified
                    || flow
                        .to
                        .as_ref()
                        .is_some_and(|to| is_scalar(known, to) || is_foreign_key(known, to))
                {
                    flow.within.to.clear();
                    flow.hop.class = flow.hop.class.min(Class::Inferred);
                    flow.hop.whole = false;
                }
            }
            // Expand each star to the columns of the target table.
            for Opening { except, flows } in std::mem::take(&mut made.openings) {
                for (column, flow) in known
                    .listed()
                    .flat_map(|column| flows.iter().map(move |flow| (&column.name, flow)))
                {
                    if !except.iter().any(|name| name.resembles(column)) {
                        let mut flow = Flow { to: Some(column.clone()), ..flow.clone() };
                        if flow.from.is_some() {
                            flow.within.from.push(column.clone())
                        } else {
                            flow.from = Some(column.clone())
                        }
                        flow.hop.class = flow.hop.class.min(Class::Inferred);
                        made.flows.push(flow);
                    }
                }
            }
        }
        let doubts = doubts.into_iter().map(|doubt| Fact::Doubt(Some(table.clone()), doubt));
        [Fact::Next, Fact::Write(table.clone(), made)].into_iter().chain(doubts).collect()
    }

    /// Sites, checks, deletes and gaps.
    pub fn other_facts(&self) -> Vec<Fact> {
        let findings = &self.followed.findings;
        let mut facts = Vec::new();
        let mut sites = Vec::new();
        for (end, at) in &findings.sites {
            let (Source::Place(place), at) = (end.source, self.followed.position(*at)) else {
                continue;
            };
            let ((table, _), path) = (self.table(place), names(&end.path));
            match (self.place(place).kind, path.first(), self.tables.definition(&table)) {
                (Kind::Table, Some(column), Some(known))
                    if known.unlisted.is_none() && known.find(column).is_none() => {}
                (Kind::Table, Some(column), _) => {
                    sites.push(Site { table, column: column.clone(), at })
                }
                _ => facts.push(Fact::Note(table, path, Note::Site(at))),
            }
        }
        // A model class names each of its columns, whoever defines the table.
        for shape in &findings.shapes {
            let table = self.table(shape.place).0;
            for column in &shape.columns {
                let (name, at) = (Name::new(column.name.text()), self.followed.position(column.at));
                if self.tables.definition(&table).is_some_and(|known| {
                    known.find(&name).is_some_and(|id| known.column(id).at.as_ref() != Some(&at))
                }) {
                    sites.push(Site { table: table.clone(), column: name, at });
                }
            }
        }
        facts.push(Fact::Sites(sites));
        for (end, check) in &findings.checks {
            if let Source::Place(place) = end.source
                && self.place(place).kind != Kind::Table
            {
                facts.push(Fact::Note(
                    self.table(place).0,
                    names(&end.path),
                    Note::Check(check.as_str().into()),
                ));
            }
        }
        for &(from, to, at) in &findings.feeds {
            let hop = Hop::new(
                Transform::Compute,
                Class::Inferred,
                vec![Evidence::at(self.followed.position(at))],
            );
            let flows = vec![Flow::namesake(self.table(from).0, None, hop)];
            facts.push(Fact::Write(self.table(to).0, Write { flows, ..Write::default() }));
            let message = format!(
                "the fields that reach {} cannot be followed through this code",
                self.place(to).name
            );
            let gap = Gap::new(
                GapCode::Unsupported,
                self.followed.position(at),
                message,
                "add a model of the calls on the way to fieldtrace.toml",
            );
            let gap = gap.because("a stream passes through code that cannot be followed");
            facts.push(Fact::Doubt(
                Some(self.table(to).0),
                Doubt { gap, reads: vec![self.table(from).0] },
            ));
        }
        for removal in &findings.removals {
            let mut fields: Vec<Text> = removal.keys.iter().map(|key| key.text().into()).collect();
            fields.sort();
            fields.dedup();
            let made = Removal::new(RemovalKind::Delete, self.followed.position(removal.at));
            facts.push(Fact::Removes(
                self.table(removal.place).0,
                Removal { fields, by: removal.by.map(|by| by.text().into()), ..made },
            ));
        }
        for doubt in &findings.doubts {
            let gap = Gap::new(
                doubt.code,
                self.followed.position(doubt.at),
                doubt.message.as_str(),
                doubt.next.as_str(),
            );
            let reads = doubt.reads.iter().flat_map(|source| match *source {
                Source::Place(place) => vec![self.table(place).0],
                Source::Query(query) => self
                    .result(query)
                    .output
                    .write
                    .all_flows()
                    .map(|flow| flow.table.clone())
                    .collect(),
            });
            facts.push(Fact::Doubt(
                None,
                Doubt { gap: gap.because(doubt.cause.as_str()), reads: reads.collect() },
            ));
        }
        facts
    }
}
