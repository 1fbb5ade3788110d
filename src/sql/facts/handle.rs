//! Makes a stream job's table a handle on the place that its options name.

use std::sync::Arc;

use super::Facts;
use crate::catalog::{Column, Fact, Handle, Name, Part, Table, TableRef, Unlisted};
use crate::ledger::{Class, ConstraintKind, Gap, GapCode, Kind};
use crate::sql::statement::{Create, Element, Statement};
use crate::sql::streams::Streams;

impl Facts<'_> {
    /// Gives a gap, if the place cannot be told.
    pub(super) fn make_handle(&self, create: &Create, table: &mut Table) -> Option<Fact> {
        let (dialect, mut options) = (self.cx.code.dialect, Vec::new());
        let streams = dialect.streams.as_ref()?;
        if create.kind == Kind::View {
            table.handle = Some(Arc::default());
            return None;
        }
        for element in &create.elements {
            if let Element::Like(name) = element {
                let model =
                    self.definition(&self.find(name)).and_then(|model| model.handle.as_ref());
                options.extend(model.iter().flat_map(|handle| &handle.options).cloned());
            }
        }
        options.extend_from_slice(&create.options);
        let at = self.cx.code.locator.position(create.offset);
        let placed = streams.place(&dialect.stored(create.name.last()), &options, &at)?;
        table.handle = Some(Arc::new(Handle { places: placed.places, options }));
        for element in &create.elements {
            let Element::Column(def) = element else { continue };
            let is_key = def.keys.iter().any(|key| key.kind == ConstraintKind::PrimaryKey);
            let part = match () {
                _ if def.computed.is_some() => Part::Formula,
                _ if is_key && streams.has_only_topics() => Part::Key,
                _ => continue,
            };
            let id = table.find_or_note(&def.column.name);
            table.column_mut(id).part = Some(part);
        }
        if create.query.is_none() && streams.has_only_topics() {
            if table.listed().all(|column| column.part.is_some()) {
                let cause =
                    format!("the columns of {} are left to the schema registry", create.name);
                let next = "list them in its CREATE statement".into();
                table.unlisted = Some(Arc::new(Unlisted { cause: cause.into(), next }));
            }
            // Only early versions have it, so it is there only for a script that names it.
            let code = &self.cx.code;
            let is_named = |name: &&String| {
                code.lex(0..code.sql.len().min(1 << 16)).any(|word| word.is(code.sql, name))
            };
            if let Some(name) = streams.key_column.as_ref().filter(is_named) {
                let part = Some(Part::At(vec![Name::new("key")]));
                table.add(Column { part, automatic: true, ..Column::new(Name::new(&**name)) });
            }
        }
        placed.gap.map(|gap| Fact::Doubt(Some(TableRef::New), gap.into()))
    }

    /// `/*+ OPTIONS('topic' = …) */` points a table at another place, for one statement.
    pub(super) fn mind_hints(&mut self, streams: &Streams, statement: &Statement) {
        let text = &self.cx.code.sql[statement.range.clone()];
        let moves = |(at, _): &(usize, &str)| {
            let hint = text[*at..].split("*/").next().unwrap_or_default();
            hint.split('\'').any(|word| streams.names_place(word))
        };
        let Some((offset, _)) = text.match_indices("/*+").take(64).find(moves) else { return };
        let at = self.cx.code.locator.position(statement.range.start + offset);
        let message = "a hint points a table at another place than its definition names";
        let gap = Gap::new(GapCode::Unsupported, at, message, "define a table for that place");
        self.list.iter_mut().for_each(|fact| fact.weaken(Class::Unknown));
        self.list.push(Fact::Doubt(None, gap.into()));
    }
}
