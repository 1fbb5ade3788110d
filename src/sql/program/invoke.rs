//! Reads calls of procedures, and statements that run SQL from a string.

use std::sync::Arc;

use super::declare::target;
use super::parser::ProgramParser;
use super::strings::MappedString;
use super::{Argument, AssignTarget, Call, DynamicSql, Op, RETURNED};
use crate::catalog::{Name, TableName};
use crate::sql::Statement;
use crate::sql::lex::{Kind, dollar_tag_length};
use crate::sql::snippet::Snippet;
use crate::sql::statement::{Cursor, sp_rename};

/// `1, b => 2, @c = @d output`.
pub fn arguments(list: Cursor) -> Vec<Argument> {
    let argument = |mut item: Cursor| {
        let is_marked = item.rest.len() > 1 && item.eat_any(&["in out", "out"]);
        item.eat("in");
        let mut value = item.after();
        let mut label = None;
        if value.eat_operator("=>")
            || value.eat_operator(":=")
            || (item.word().starts_with('@') && value.eat_operator("="))
        {
            (label, item) = (Some(item.word().to_owned()), value);
        }
        let is_output =
            is_marked || item.rest.len() > 1 && (item.trim_end("output") || item.trim_end("out"));
        if let [.., r#as, name] = item.rest
            && r#as.is(item.code.sql, "as")
        {
            label = Some(format!("@{}", name.text(item.code.sql)));
            item = item.take(item.rest.len() - 2);
        }
        let mut rest = item;
        let target = target(&mut rest)
            .filter(|target| rest.is_done() && matches!(target, AssignTarget::Variable(_)));
        Argument { label, value: Snippet::select(item.range()), target, is_output }
    };
    list.items().into_iter().map(argument).collect()
}

impl ProgramParser {
    /// `p(1, 2) [into a]`, or without brackets `p 1, 2`.
    pub fn call(&mut self, mut cursor: Cursor, is_result_used: bool) -> Option<()> {
        let offset = cursor.offset();
        cursor.eat("procedure");
        if cursor.kind() == Some(Kind::String) {
            return None;
        }
        let mut name = cursor.table_name()?;
        if cursor.eat_symbol(b'!') {
            name = TableName::qualified(name.parts(), cursor.name()?);
        }
        let list = if cursor.code.dialect.scripting.bare_statements {
            cursor.until(|at| at.at_any(&["with recompile", "with result"]))
        } else {
            cursor.group().or((cursor.is_done()).then_some(cursor))?
        };
        let targets = cursor.eat("into").then(|| self.targets(&mut cursor)).flatten();
        let is_result_used = is_result_used || targets.is_some();
        let arguments = arguments(list);
        for target in arguments.iter().filter_map(|argument| argument.target.as_ref()) {
            self.note_variable(target);
        }
        self.ops.push(Op::Call(Call { name, offset, arguments, is_result_used }));
        if let Some(targets) = targets {
            self.assign(targets, Snippet::at(offset).words(format!("select {RETURNED}")), false);
        }
        Some(())
    }

    /// PL/pgSQL's PERFORM is a query whose rows are thrown away, and most often one call.
    pub fn perform(&mut self, cursor: Cursor) {
        let mut rest = cursor;
        let name = rest.table_name().filter(|_| rest.group().is_some() && rest.is_done());
        let is_own = |name: &TableName| cursor.code.dialect.function(&name.to_string()).is_none();
        if name.filter(is_own).and_then(|_| self.call(cursor, false)).is_none() {
            self.assign(vec![AssignTarget::returned()], Snippet::select(cursor.range()), true);
        }
    }

    /// The cursor stands after EXEC or EXECUTE.
    pub fn execute(&mut self, mut cursor: Cursor, is_result_used: bool) -> Option<()> {
        let dialect = cursor.code.dialect;
        if cursor.at_any(&["as", "task", "alert"]) {
            return Some(());
        }
        if cursor.at("immediate from") {
            self.emit_execute(cursor.take(0), Vec::new(), is_result_used);
            return Some(());
        }
        if !dialect.scripting.bare_statements {
            let is_call = !cursor.eat("immediate") && dialect.lexis.anonymous_blocks;
            return if is_call {
                self.call(cursor, is_result_used)
            } else {
                self.dynamic_sql(cursor, is_result_used)
            };
        }
        if let Some(mut inside) = cursor.group() {
            // SQL that runs on a linked server refers to that server's tables.
            let text = if cursor.at("at") {
                inside.take(0)
            } else {
                inside.until(|at| at.at_symbol(b','))
            };
            self.emit_execute(text, Vec::new(), is_result_used);
            return Some(());
        }
        let status = cursor.after().at_symbol(b'=').then(|| cursor.take(2).word());
        let mut list = cursor;
        let name = list.table_name()?;
        let is_elsewhere =
            name.parts().len() > 2 && !name.parts()[0].text().eq_ignore_ascii_case("master");
        match name.last().text().to_ascii_lowercase().as_str() {
            "sp_executesql" if is_elsewhere => {
                self.emit_execute(cursor.take(0), Vec::new(), is_result_used)
            }
            "sp_executesql" => self.sp_executesql(list, is_result_used)?,
            "sp_rename" => {
                let body = sp_rename(list)?;
                self.ops.push(Op::Statement(Statement::new(cursor.range(), body)));
            }
            // The procedure's name is in a variable.
            name if name.starts_with('@') => {
                self.emit_execute(cursor.take(0), Vec::new(), is_result_used)
            }
            _ => self.call(cursor, is_result_used)?,
        }
        self.ops.extend(status.map(|name| Op::Declare(Name::new(name), None)));
        Some(())
    }

    /// `sp_executesql @sql, N'@a int', @a = 1`.
    fn sp_executesql(&mut self, list: Cursor, is_result_used: bool) -> Option<()> {
        let items = list.items();
        let mut text = *items.first()?;
        if text.after().at_symbol(b'=') {
            text.take(2);
        }
        let declared = items
            .get(1)
            .and_then(|item| item.rest.last())
            .map(|last| last.content(list.code.sql))
            .unwrap_or_default();
        let names = declared.split([' ', ',', '\n', '\t']).filter(|word| word.starts_with('@'));
        let mut given: Vec<_> = arguments(list).into_iter().skip(2).collect();
        for (argument, name) in given.iter_mut().zip(names) {
            argument.label.get_or_insert(name.into());
        }
        self.emit_execute(text, given, is_result_used);
        Some(())
    }

    /// `text [into a, b] [using c, d]`.
    pub fn dynamic_sql(&mut self, mut cursor: Cursor, is_result_used: bool) -> Option<()> {
        const CLAUSES: &[&str] = &["into", "using", "bulk collect", "returning"];
        let text = cursor.until_word(CLAUSES);
        let mut targets = None;
        let mut given = Vec::new();
        while !cursor.is_done() {
            if cursor.eat("into") {
                targets = self.targets(&mut cursor);
            } else if cursor.eat("using") {
                let list = cursor.until_word(CLAUSES);
                let mut rest = list;
                given = arguments(rest.group().filter(|_| rest.is_done()).unwrap_or(list));
            } else {
                cursor.advance();
            }
        }
        self.emit_execute(text, given, is_result_used || targets.is_some());
        if let Some(targets) = targets {
            self.assign_columns(targets, Self::returned_rows(text.offset()));
        }
        Some(())
    }

    fn emit_execute(&mut self, text: Cursor, arguments: Vec<Argument>, is_result_used: bool) {
        let is_literal =
            text.rest.len() == 1 && text.kind() == Some(Kind::String) && arguments.is_empty();
        let program = is_literal.then(|| {
            let mut inner = self.parse_quoted(text, |inner, range| inner.read(range));
            self.routines.append(&mut inner.routines);
            Arc::new(inner.finish())
        });
        self.ops.push(Op::Execute(DynamicSql {
            text: Snippet::select(text.range()),
            program,
            arguments,
            is_result_used,
        }));
    }

    /// Parses the code in the string at the cursor, with a nested parser.
    pub fn parse_quoted(
        &self,
        string: Cursor,
        read: impl FnOnce(&mut Self, std::ops::Range<usize>),
    ) -> Self {
        let lexeme = string.rest[0];
        let mut inner = self.nested_parser();
        let text = lexeme.text(string.code.sql);
        let range = match dollar_tag_length(text) {
            Some(fence) => lexeme.start as usize + fence..lexeme.end as usize - fence,
            None => {
                let pieces = MappedString::literal(
                    string.code,
                    &lexeme.content(string.code.sql),
                    lexeme.start as usize,
                );
                let length = pieces.sql.len();
                (inner.source, inner.is_from_string) =
                    (pieces.into_script(self.source.clone()), true);
                0..length
            }
        };
        read(&mut inner, range);
        inner
    }

    /// PostgreSQL's DO. The cursor stands after that word.
    pub fn do_block(&mut self, mut cursor: Cursor) -> Option<()> {
        if cursor.contains_any(&["language"])
            && !cursor.contains_any(&["plpgsql"])
            && !cursor.rest.iter().any(|l| l.text(cursor.code.sql) == "'plpgsql'")
        {
            return None;
        }
        if cursor.eat("language") {
            cursor.advance();
        }
        if cursor.kind() != Some(Kind::String) {
            return None;
        }
        self.emit_execute(cursor.take(1), Vec::new(), false);
        Some(())
    }

    /// MySQL's `prepare s from text`, and PostgreSQL's `prepare s as statement`.
    pub fn prepare(&mut self, mut cursor: Cursor) -> Option<()> {
        let name = cursor.name()?;
        cursor.group();
        if cursor.eat("as") {
            return self.simple_statement(cursor);
        }
        if !cursor.eat("from") {
            return None;
        }
        self.assign(
            vec![AssignTarget::Variable(vec![name])],
            Snippet::select(cursor.range()),
            false,
        );
        Some(())
    }
}
