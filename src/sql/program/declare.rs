//! Reads declarations, assignments, cursors and RETURN.

use super::parser::ProgramParser;
use super::{AssignTarget, Op, RETURNED, RecordType};
use crate::catalog::Name;
use crate::sql::Statement;
use crate::sql::lex::Kind;
use crate::sql::snippet::Snippet;
use crate::sql::statement::{Cursor, table_variable};
use crate::sql::variables::variable_key;

/// The value in `= 1`, `:= 1` or `+= 1`, which follows `variable`.
pub fn assigned_value(variable: Cursor, mut rest: Cursor) -> Option<Snippet> {
    if rest.eat_operator(":=") || rest.eat_operator("=") {
        return Some(rest.range().into());
    }
    let sign = rest.take(1);
    (matches!(sign.kind()?, Kind::Symbol(_)) && rest.eat_operator("=")).then(|| {
        Snippet::from(variable.range())
            .source(sign.range())
            .words("(")
            .source(rest.range())
            .words(")")
    })
}

/// Strips the brackets if they enclose the whole text.
fn unbracketed(cursor: Cursor) -> Cursor {
    let mut rest = cursor;
    rest.group().filter(|_| rest.is_done() && cursor.at_symbol(b'(')).unwrap_or(cursor)
}

impl ProgramParser {
    pub fn declare(&mut self, name: Name, like: Option<RecordType>) {
        self.scope.variables.insert(variable_key(name.text()));
        self.ops.push(Op::Declare(name, like));
    }

    /// The cursor stands after DECLARE.
    pub fn declarations(&mut self, mut cursor: Cursor) -> Option<()> {
        let is_named_second = cursor.eat("cursor");
        let mut record = cursor.after().after();
        if cursor.at("type") && record.eat("is record") {
            self.scope.types.insert(variable_key(cursor.after().word()), record.names());
        }
        if cursor.at_any(&["pragma", "type", "subtype", "procedure", "function"])
            && !cursor.code.dialect.scripting.bare_statements
        {
            return Some(());
        }
        cursor.eat("or replace");
        cursor.eat("variable");
        let mut kind = cursor.after();
        while kind.eat_any(&["no", "scroll", "insensitive"]) {}
        if is_named_second || (kind.at("cursor") && !cursor.word().starts_with('@')) {
            return self.declare_cursor(cursor.name()?, cursor);
        }
        // In `a, b int default 0` the two share what follows.
        let mut names = Vec::new();
        for mut item in cursor.items() {
            let whole = item;
            names.push(item.name()?);
            if item.is_done() {
                continue;
            }
            item.eat("as");
            let mut rest = item;
            if let ([name], true) = (&names[..], whole.code.dialect.scripting.bare_statements)
                && let Some(data_type) = rest.table_name().filter(|_| rest.is_done())
            {
                self.ops.push(Op::DeclareTable(name.clone(), data_type, whole.offset()));
            }
            if whole.word().starts_with('@')
                && (item.at("table") || self.scope.tables.contains(&variable_key(whole.word())))
            {
                let body = table_variable(
                    whole,
                    if item.at("table") { item.after() } else { item.take(0) },
                )?;
                self.ops.push(Op::Statement(Statement::new(whole.range(), body)));
                names.clear();
                continue;
            }
            let mut kind = item.until(|at| {
                at.at_symbol(b':') || at.at_symbol(b'=') || at.at_any(&["default", "alias for"])
            });
            let is_rows = kind.contains_any(&["resultset", "record", "rowtype"]);
            let fields =
                self.scope.types.get(&variable_key(kind.word())).cloned().map(RecordType::Fields);
            let is_rows = is_rows || fields.is_some();
            let is_dotted = self.scope.records.contains(&variable_key(whole.word()));
            let is_row =
                kind.contains_any(&["rowtype"]) || (is_dotted && !kind.contains_any(&["type"]));
            let like =
                fields.or_else(|| kind.table_name().filter(|_| is_row).map(RecordType::Table));
            let has_value = item.eat_operator(":=")
                || item.eat_operator("=")
                || item.eat_any(&["default", "alias for"]);
            for name in names.drain(..) {
                if is_rows {
                    self.scope.records.insert(variable_key(name.text()));
                }
                self.declare(name.clone(), like.clone());
                if has_value {
                    self.assign_value(
                        AssignTarget::Variable(vec![name]),
                        item,
                        item.range().into(),
                    );
                }
            }
        }
        for name in names {
            self.declare(name, None);
        }
        Some(())
    }

    fn declare_cursor(&mut self, name: Name, mut cursor: Cursor) -> Option<()> {
        let mut parameters = Vec::new();
        while !cursor.is_done() && !cursor.eat_any(&["for", "is"]) {
            if cursor.at_symbol(b'(') {
                parameters = { cursor }.names();
            }
            cursor.skip();
        }
        let query = cursor.until(|at| at.at_any(&["for update", "for read only"]));
        self.declare(name.clone(), None);
        for parameter in parameters.iter() {
            self.scope.variables.insert(variable_key(parameter.text()));
        }
        let query = match query.rest.len() {
            0 => return Some(()),
            1 => Snippet::select(query.range()).words(".*"),
            _ => query.range().into(),
        };
        self.scope.cursors.insert(variable_key(name.text()), (parameters, query));
        Some(())
    }

    /// A cursor's query sees variables as they are when it is opened.
    pub fn open_cursor(&mut self, mut cursor: Cursor) -> Option<()> {
        cursor.eat("global");
        let name = cursor.name()?;
        let arguments = cursor.group().map(super::invoke::arguments).unwrap_or_default();
        cursor.until_word(&["for"]);
        let query = if cursor.eat("for") {
            let is_query = unbracketed(cursor).at_any(&["select", "with"]);
            cursor.eat("execute");
            if is_query {
                cursor.range().into()
            } else {
                self.dynamic_sql(cursor, true)?;
                Self::returned_rows(cursor.offset())
            }
        } else {
            let (parameters, query) = self.scope.cursors.get(&variable_key(name.text()))?.clone();
            for (parameter, argument) in parameters.into_iter().zip(arguments) {
                let parameter = argument.label.map_or(parameter, Name::new);
                self.assign(vec![AssignTarget::Variable(vec![parameter])], argument.value, false);
            }
            query
        };
        self.assign(vec![AssignTarget::Variable(vec![name])], query, true);
        Some(())
    }

    pub fn fetch(&mut self, mut cursor: Cursor) -> Option<()> {
        let before = cursor.until_word(&["into", "bulk collect"]);
        cursor.eat("bulk collect");
        if !cursor.eat("into") {
            return None;
        }
        let query = Snippet::select(before.rest.last()?.range()).words(".*");
        let targets = self.targets(&mut cursor)?;
        self.assign_columns(targets, query);
        Some(())
    }

    /// `get diagnostics a = row_count` gives a number that comes from no column.
    pub fn diagnostics(&mut self, mut cursor: Cursor) {
        cursor.until(|at| at.after().at_symbol(b'=') || at.after().at_symbol(b':'));
        for mut item in cursor.items() {
            let zero = Snippet::at(item.offset()).words("select 0");
            self.assign(target(&mut item).into_iter().collect(), zero, false);
        }
    }

    /// The variables after INTO.
    pub fn targets(&self, cursor: &mut Cursor) -> Option<Vec<AssignTarget>> {
        cursor.eat("strict");
        let mut targets = vec![target(cursor)?];
        while cursor.eat_symbol(b',') {
            targets.push(target(cursor)?);
        }
        Some(targets)
    }

    /// `a := 1`, `a.b[1] := 1`, and in PL/pgSQL `a = 1`.
    pub fn assignment(&mut self, whole: Cursor) -> Option<()> {
        let mut cursor = whole;
        let target = target(&mut cursor)?;
        if !cursor.eat_operator(":=")
            && (!whole.code.dialect.scripting.declare_sections || !cursor.eat_operator("="))
        {
            return None;
        }
        self.assign_value(target, cursor, cursor.range().into());
        Some(())
    }

    /// The cursor stands after SET. `None` if it changes a setting of the session.
    pub fn set(&mut self, mut cursor: Cursor) -> Option<()> {
        cursor.eat_any(&["var", "variable"]);
        let prefix = cursor.code.dialect.scripting.set_declares.as_deref().unwrap_or_default();
        let marked =
            |name: &Name| AssignTarget::Variable(vec![Name::new(format!("{prefix}{name}"))]);
        if cursor.at_symbol(b'(') {
            let targets = cursor.names().iter().map(marked).collect();
            if !cursor.eat_operator("=") {
                return None;
            }
            let values = unbracketed(cursor);
            let is_query = values.at_any(&["select", "with"]);
            self.assign(
                targets,
                if is_query { values.range().into() } else { Snippet::select(values.range()) },
                false,
            );
            return Some(());
        }
        let is_member =
            cursor.after().at_symbol(b'.') && self.depth > 0 && !cursor.word().starts_with("@@");
        if !self.is_variable(cursor.word()) && !is_member && prefix.is_empty() {
            return None;
        }
        let mut list = cursor.after();
        if list.eat_operator("=") && list.at("cursor") {
            return self.declare_cursor(cursor.name()?, list);
        }
        for whole in cursor.items() {
            let mut item = whole;
            let Some(mut target) = target(&mut item) else { continue };
            if let AssignTarget::Variable(path) = &target
                && !prefix.is_empty()
            {
                target = marked(&path[0]);
            }
            if let AssignTarget::Variable(path) = &target {
                self.scope.variables.insert(variable_key(path[0].text()));
            }
            let Some(value) = assigned_value(whole.up_to(&item), item) else {
                continue;
            };
            self.assign_value(target, item.after(), value);
        }
        Some(())
    }

    /// `written` is the value's source text, which may be a statement in brackets.
    fn assign_value(&mut self, target: AssignTarget, written: Cursor, value: Snippet) {
        let mut inner = unbracketed(written);
        let is_result_set =
            self.is_record(&target) && written.code.dialect.scripting.set_declares.is_some();
        let (start, targets) = (written.offset(), vec![target]);
        if inner.at_any(&["execute immediate", "call"]) {
            let is_call = inner.at("call");
            inner.advance();
            if is_call {
                self.call(inner, true)
            } else {
                self.execute(inner, true)
            };
            self.assign(targets, Snippet::at(start).words(format!("select {RETURNED}")), false);
        } else if is_result_set && inner.at_any(&["select", "with"]) {
            self.assign(targets, inner.range().into(), true);
        } else if written.at_symbol(b'(')
            && inner.at_any(&[
                "show", "describe", "desc", "insert", "update", "delete", "merge", "create",
            ])
        {
            self.simple_statement(inner);
        } else {
            self.assign(targets, Snippet::at(start).words("select").then(&value), false);
        }
    }

    /// The cursor stands after RETURN.
    pub fn return_(&mut self, mut cursor: Cursor) {
        let goes_on = cursor.at_any(&["query", "next"]);
        let (start, result) = (cursor.offset(), vec![AssignTarget::Result]);
        if cursor.eat("query execute") {
            self.dynamic_sql(cursor, true);
            self.assign(result, Self::returned_rows(start), true);
        } else if cursor.eat("query") || unbracketed(cursor).at_any(&["select", "with"]) {
            self.assign(result, cursor.range().into(), false);
        } else {
            cursor.eat_any(&["next", "table"]);
            match (cursor.is_done(), self.scope.outputs.clone()) {
                (false, _) => {
                    self.assign_value(AssignTarget::Result, cursor, cursor.range().into())
                }
                (true, Some(outputs)) => {
                    self.assign(result, Snippet::at(start).words(outputs), false)
                }
                (true, None) => {}
            }
        }
        if !goes_on {
            self.ops.push(Op::Return);
        }
    }
}

/// `a`, `a.b`, `a[1]` or `a(1)`.
pub fn target(cursor: &mut Cursor) -> Option<AssignTarget> {
    if !matches!(cursor.kind()?, Kind::Word | Kind::Quoted | Kind::Template) {
        return None;
    }
    let mut path = vec![cursor.name()?];
    let mut is_element = false;
    loop {
        if cursor.group().is_some() {
            is_element = true;
        } else if cursor.eat_symbol(b'.') {
            path.push(cursor.name()?);
        } else {
            return Some(if is_element {
                AssignTarget::Element(path)
            } else {
                AssignTarget::Variable(path)
            });
        }
    }
}
