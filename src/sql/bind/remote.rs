//! A query that is given as text, to be run on another database.

use std::ops::Range;

use sqlparser::ast::{Expr, Value};

use super::expr::implicit_name;
use super::graph::{Derivation, GraphNode};
use super::relation::{Column, OpenColumns, Relation, RowDeps, Slot};
use super::value_info::{Digest, ValueInfo};
use super::{Binder, Bound, QueryTarget};
use crate::catalog::{Name, Namespace};
use crate::sql::{Code, Context, Dialect, parse, tokens};

impl Binder<'_> {
    /// Its tables are in a system that has the name of the connection. `None` unless the text reads as it stands.
    pub fn bind_remote_query(
        &mut self,
        connection: &Expr,
        text: &Expr,
        dialect: &str,
    ) -> Option<Relation> {
        let name = super::expr::string_literal(connection)
            .or(implicit_name(connection).map(|name| &*name.value))?;
        let Expr::Value(text) = text else { return None };
        let Value::SingleQuotedString(_) = text.value else { return None };
        let start = tokens::offset(text.span)? as usize;
        let written = self.cx.code.sql.get(start..text.span.end.column as usize - 1)?;
        let quoted = written.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let fence = if quoted.len() >= 6
            && ["\"\"\"", "'''"].iter().any(|three| quoted.starts_with(three))
        {
            3
        } else {
            1
        };
        let range = start + written.len() - quoted.len() + fence..start + written.len() - fence;
        let range = range.start
            ..range.start + self.cx.code.sql.get(range)?.trim_end().trim_end_matches(';').len();

        let dialect = Dialect::named(dialect).ok()?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let namespace = Namespace {
            system: if name.chars().all(is_plain) { name } else { "remote" }.into(),
            database: None,
            schemas: Vec::new(),
            default_schema: dialect.default_schema(),
            ..self.cx.namespace.clone()
        };
        let sql = unescaped(
            self.cx.code.sql,
            range.clone(),
            quoted.chars().next().filter(|_| fence == 1),
        );
        let cx = Context {
            code: Code { dialect, sql: &sql, ..self.cx.code },
            namespace: &namespace,
            ..self.cx
        };
        let query = parse::query(&cx.code, &range.clone().into()).ok()?;
        let Bound { output, .. } =
            super::query(cx, &query, QueryTarget::default(), range.start).ok()?;
        self.take_all(connection);

        let digest_of = |name: Option<&Name>| {
            let own = output.write.logic.iter().find(|(own, _)| own.as_ref() == name);
            Digest(own.map_or(0, |(_, digest)| *digest))
        };
        let node_of = |binder: &mut Self, name: Option<&Name>| {
            let flows = output.write.flows.iter().filter(|flow| flow.to.as_ref() == name);
            let nodes: Vec<_> = flows.map(|flow| binder.import_flow(flow, None)).collect();
            binder.merge(nodes, Derivation::COPY)
        };
        let mut slots: Vec<Slot> = Vec::new();
        for column in &output.columns {
            let info = ValueInfo::unknown(digest_of(Some(&column.name)));
            let name = Name::new(column.name.text().clone());
            slots.push(Column::new(name, node_of(self, Some(&column.name)), info).into());
        }
        for flow in output.write.stars.iter().flat_map(|star| &star.flows) {
            let read = self.read_of(&flow.table)?;
            let open = OpenColumns::new(
                self.graph.add(GraphNode::Unlisted(read)),
                self.read(read).unlisted.clone(),
                digest_of(None),
            );
            slots.push(OpenColumns { origin: Some(read), ..open }.into());
        }
        let rows = RowDeps { node: node_of(self, None), digest: digest_of(None) };
        self.gaps.extend(output.gaps);
        Some(Relation { slots, rows })
    }
}

/// The text with each escaped quote in a range as a plain one. A space outside the quotes keeps every offset.
fn unescaped(sql: &str, range: Range<usize>, fence: Option<char>) -> String {
    let mut plain = sql[..range.start].to_owned();
    let (mut letters, mut open) = (sql[range].chars().peekable(), None);
    while let Some(letter) = letters.next() {
        let is_escaped = |next: &char| {
            ['\'', '"'].contains(next)
                && (letter == '\\' || Some(letter) == fence && *next == letter)
        };
        match letters.next_if(is_escaped) {
            Some(quote) if open.take_if(|own| *own == quote).is_some() => {
                plain.extend([quote, ' '])
            }
            Some(quote) => {
                open.get_or_insert(quote);
                plain.extend([' ', quote]);
            }
            None => plain.push(letter),
        }
    }
    plain
}
