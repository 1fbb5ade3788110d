//! Links a stream job's table to the topic, file or table that its options name.

use std::sync::Arc;

use super::FactBuilder;
use crate::catalog::{
    Column, ExternalTable, Fact, MessagePart, Name, Table, TableRef, UnlistedReason,
};
use crate::ledger::{Class, ConstraintKind, Gap, GapCode, Kind};
use crate::sql::lex::Lexeme;
use crate::sql::statement::{Create, Element, Statement};
use crate::sql::streams::Streams;

/// How far into a script other statements are looked for.
const MAX_SEARCH_BYTES: usize = 1 << 16;

impl FactBuilder<'_> {
    /// Returns a gap if the place cannot be determined.
    pub(super) fn link_external_table(&self, create: &Create, table: &mut Table) -> Option<Fact> {
        let dialect = self.cx.code.dialect;
        let mut options = Vec::new();
        let streams = dialect.streams.as_ref()?;
        if create.kind == Kind::View {
            table.external = Some(Arc::default());
            return None;
        }
        for element in &create.elements {
            if let Element::Like(name) = element {
                let model =
                    self.definition(&self.find(name)).and_then(|model| model.external.as_ref());
                options.extend(model.iter().flat_map(|handle| &handle.options).cloned());
            }
        }
        options.extend_from_slice(&create.options);
        let at = self.cx.code.locator.position(create.offset);
        let mut placed =
            streams.resolve_places(&dialect.stored_name(create.name.last()), &options, &at)?;
        if let Some(offset) = self.find_redirect(streams, create.name.last()) {
            for place in &mut placed.places {
                place.class = Class::Unknown;
            }
            placed.gap = Some(self.redirect_gap("ALTER TABLE", offset));
        }
        let is_topic = placed.places.iter().any(|place| place.kind == Kind::Topic);
        let keys = create.elements.iter().flat_map(|element| match element {
            Element::Column(def) => &def.keys[..],
            Element::Key(key) => std::slice::from_ref(&**key),
            Element::Like(_) => &[],
        });
        let primary: Vec<_> = keys
            .filter(|key| key.kind == ConstraintKind::PrimaryKey)
            .flat_map(|key| &key.columns)
            .collect();
        table.external =
            Some(Arc::new(ExternalTable { backings: placed.places, options: options.clone() }));
        for element in &create.elements {
            let Element::Column(def) = element else { continue };
            let is_key = primary.iter().any(|name| name.eq_ignore_case(&def.column.name));
            let part = match streams.message_part(&def.column.name, is_key, &options) {
                _ if def.computed.is_some() => MessagePart::Computed,
                Some(part) if is_topic => part,
                _ => continue,
            };
            let id = table.find_or_add_column(&def.column.name);
            table.column_mut(id).message_part = Some(part);
        }
        if create.query.is_none() && streams.has_only_topics() {
            if table.listed_columns().all(|column| column.message_part.is_some()) {
                let cause =
                    format!("the columns of {} are left to the schema registry", create.name);
                let next = "list them in its CREATE statement".into();
                table.unlisted = Some(Arc::new(UnlistedReason { cause: cause.into(), next }));
            }
            // Only early versions have the implicit key column, so it is added only if the script
            // names it.
            let code = &self.cx.code;
            let is_named = |name: &&String| {
                code.lex(0..code.sql.len().min(MAX_SEARCH_BYTES))
                    .any(|word| word.is(code.sql, name))
            };
            if let Some(name) = streams.key_column.as_ref().filter(is_named) {
                let part = Some(MessagePart::Path(vec![Name::new("key")]));
                table.add_column(Column {
                    message_part: part,
                    is_auto_filled: true,
                    ..Column::new(Name::new(&**name))
                });
            }
        }
        placed.gap.map(|gap| Fact::Gap(Some(TableRef::New), gap.into()))
    }

    /// `/*+ OPTIONS('topic' = …) */` points a table at another place, for one statement.
    pub(super) fn apply_option_hints(&mut self, streams: &Streams, statement: &Statement) {
        // A statement's range ends before a last comment.
        let (sql, range) = (self.cx.code.sql, &statement.range);
        let next = self.cx.code.lex(range.end..sql.len()).next();
        let text = &sql[range.start..next.map_or(sql.len(), |next| next.start as usize)];
        let moves = |(at, _): &(usize, &str)| {
            let hint = text[*at..].split("*/").next().unwrap_or_default();
            hint.split('\'').any(|word| streams.is_place_option(word))
        };
        let Some((offset, _)) = text.match_indices("/*+").take(64).find(moves) else { return };
        let gap = self.redirect_gap("a hint", range.start + offset);
        for fact in &mut self.list {
            fact.cap_class(Class::Unknown);
        }
        self.list.push(Fact::Gap(None, gap.into()));
    }

    /// Where the script has `ALTER TABLE name SET ('topic' = …)`.
    fn find_redirect(&self, streams: &Streams, name: &Name) -> Option<usize> {
        let (code, sql) = (&self.cx.code, self.cx.code.sql);
        let all: Vec<_> = code.lex(0..sql.len().min(MAX_SEARCH_BYTES)).collect();
        let moves = |statement: &&[Lexeme]| {
            let set = statement.iter().position(|word| word.is(sql, "set")).filter(|&set| set > 2);
            let is_named = |set: usize| {
                statement[set - 1].text(sql).trim_matches('`').eq_ignore_ascii_case(name.text())
            };
            set.is_some_and(is_named)
                && statement[0].is(sql, "alter")
                && statement
                    .iter()
                    .any(|word| streams.is_place_option(word.text(sql).trim_matches('\'')))
        };
        all.split(|lexeme| lexeme.text(sql) == ";").find(moves).map(|words| words[0].start as usize)
    }

    fn redirect_gap(&self, what: &str, offset: usize) -> Gap {
        let message = format!("{what} points a table at another place than its definition names");
        let at = self.cx.code.locator.position(offset);
        Gap::new(GapCode::Unsupported, at, message, "define a table for that place")
    }
}
