//! Parses blocks, branches and loops, in the syntax of any dialect.

use std::ops::Range;

use super::parser::ProgramParser;
use super::{AssignTarget, Op, statement_end};
use crate::sql::dialect::with_lower;
use crate::sql::lex::Kind;
use crate::sql::snippet::Snippet;
use crate::sql::statement::Cursor;
use crate::sql::variables::variable_key;

/// A construct that has begun and not ended.
#[derive(Clone, PartialEq)]
pub enum OpenConstruct {
    /// A block before its BEGIN.
    Declarations,
    Block,
    Handlers,
    /// A `DECLARE … HANDLER`: the index of its first operation, and whether its statement has been
    /// read.
    Handler(usize, bool),
    If,
    /// The operand, and whether an arm has been read.
    Case(Option<Range<usize>>, bool),
    /// The number of `Op::End`s that close the loop.
    Loop(usize),
    /// An IF or a loop whose body is one statement. `is_done` is set once that has been read.
    Single {
        ends: usize,
        is_done: bool,
        takes_else: bool,
    },
}

const TRANSACTION_WORDS: &[&str] =
    &["transaction", "tran", "work", "distributed", "name", "isolation", "dialog"];
const LABELLED_STATEMENTS: &[&str] = &["begin", "loop", "while", "repeat", "for"];

impl ProgramParser {
    pub fn close_construct(&mut self) {
        let ends = match self.open.pop() {
            Some(OpenConstruct::Loop(ends) | OpenConstruct::Single { ends, .. }) => ends,
            Some(OpenConstruct::Case(_, false)) | None => 0,
            // A handler runs after the statements of its block, wherever it is declared.
            Some(OpenConstruct::Handler(start, _)) => {
                let ops = self.ops.split_off(start.min(self.ops.len()));
                return self.handlers.push((self.open.len(), ops));
            }
            Some(_) => 1,
        };
        let level = self.open.len() + 1;
        self.ops.extend(
            self.handlers.extract_if(.., |(own, _)| *own == level).flat_map(|(_, ops)| ops),
        );
        self.ops.extend((0..ends).map(|_| Op::End));
    }

    /// Notes that a whole statement has been read.
    pub fn mark_statement_done(&mut self) {
        if let Some(OpenConstruct::Single { is_done, .. } | OpenConstruct::Handler(_, is_done)) =
            self.open.last_mut()
        {
            *is_done = true;
        }
    }

    /// Closes the single-statement constructs that are complete, unless an ELSE continues one.
    pub fn close_finished(&mut self, at_else: bool) {
        if let Some(OpenConstruct::Handler(_, true)) = self.open.last() {
            self.close_construct();
        }
        while let Some(OpenConstruct::Single { is_done: true, takes_else, .. }) = self.open.last()
            && !(at_else && *takes_else)
        {
            self.close_construct();
            self.mark_statement_done();
        }
    }

    fn open_construct(&mut self, open: OpenConstruct, ops: impl IntoIterator<Item = Op>) {
        self.open.push(open);
        self.ops.extend(ops);
    }

    pub fn begin_declarations(&mut self) {
        self.open_construct(OpenConstruct::Declarations, [Op::Block]);
    }

    fn begin_single(&mut self, ops: Vec<Op>) {
        let ends = ops.len();
        self.open_construct(
            OpenConstruct::Single {
                ends,
                is_done: false,
                takes_else: matches!(ops[..], [Op::If(_)]),
            },
            ops,
        );
    }

    /// False if no control statement starts here.
    pub fn control_statement(&mut self, cursor: &mut Cursor) -> bool {
        let scripting = &cursor.code.dialect.scripting;
        let is_bare = scripting.bare_statements;
        if skip_label(cursor) {
            return true;
        }
        if self.open.last() == Some(&OpenConstruct::Declarations)
            && !cursor.at_any(&["begin", "end"])
        {
            cursor.eat("declare");
            if !self.definition(cursor) {
                let declaration = self.take_statement(cursor);
                self.scope.outer.push(declaration.range());
                self.declarations(declaration);
            }
            return true;
        }
        let word = with_lower(cursor.word(), str::to_owned);
        let start = *cursor;
        cursor.advance();
        if !is_bare && cursor.at_symbol(b':') && cursor.after().at_symbol(b'=') {
            return false;
        }
        match (word.as_str(), self.open.last_mut()) {
            ("declare", _) if scripting.declare_sections => self.begin_declarations(),
            ("declare", _) if cursor.after().at("handler for") => {
                skip_handler_conditions(cursor);
                self.open.push(OpenConstruct::Handler(self.ops.len(), false));
                self.ops.push(Op::Handler);
            }
            ("begin", Some(open @ OpenConstruct::Declarations)) => *open = OpenConstruct::Block,
            ("begin", Some(OpenConstruct::Handlers)) if is_bare && cursor.eat("catch") => {}
            ("begin", _) if cursor.at_any(TRANSACTION_WORDS) && !cursor.after().at_symbol(b':') => {
                return false;
            }
            ("begin", _) if !is_bare && (cursor.is_done() || cursor.at_symbol(b';')) => {
                return false;
            }
            ("begin", _) => {
                if cursor.eat("atomic with") {
                    cursor.group();
                }
                cursor.eat_any(&["try", "atomic", "not atomic"]);
                self.open_construct(OpenConstruct::Block, [Op::Block]);
            }
            ("end", Some(open)) if is_bare && cursor.eat("try") => {
                *open = OpenConstruct::Handlers;
                self.ops.push(Op::Handler);
            }
            ("end", _) => {
                if is_bare {
                    cursor.eat("catch");
                } else {
                    skip_end_label(cursor);
                }
                self.close_construct();
                self.mark_statement_done();
            }
            ("exception", Some(open @ OpenConstruct::Block)) => *open = OpenConstruct::Handlers,
            ("when", Some(OpenConstruct::Handlers)) => {
                take_header(cursor, &["then"]);
                self.ops.push(Op::Handler);
            }
            ("when", Some(OpenConstruct::Case(operand, has_arm))) => {
                let value = take_header(cursor, &["then"]).range();
                let test = match operand.clone() {
                    Some(operand) => {
                        Snippet::select(operand).words("in (").source(value).words(")")
                    }
                    None => Snippet::select(value),
                };
                if std::mem::replace(has_arm, true) {
                    self.ops.extend([Op::Else, Op::ElseCondition(Some(test))])
                } else {
                    self.ops.push(Op::If(Some(test)))
                }
            }
            ("case", _) => {
                let operand = cursor.until_word(&["when"]);
                self.open.push(OpenConstruct::Case(
                    (!operand.is_done()).then(|| operand.range()),
                    false,
                ));
            }
            ("if", _) if is_bare => self.begin_single(vec![Op::If(condition_query(
                statement_end::take_statement(cursor, true),
            ))]),
            ("if", _) => self.open_construct(
                OpenConstruct::If,
                [Op::If(condition_query(take_header(cursor, &["then"])))],
            ),
            ("elsif" | "elseif", Some(OpenConstruct::If)) => self.ops.extend([
                Op::Else,
                Op::ElseCondition(condition_query(take_header(cursor, &["then"]))),
            ]),
            ("else", Some(OpenConstruct::If | OpenConstruct::Case(_, true))) => {
                self.ops.push(Op::Else)
            }
            (
                "else",
                Some(OpenConstruct::Single { is_done, takes_else: takes_else @ true, .. }),
            ) => {
                (*is_done, *takes_else) = (false, false);
                self.ops.push(Op::Else);
            }
            ("while", _) if is_bare => self.begin_single(vec![
                Op::Loop,
                Op::If(condition_query(statement_end::take_statement(cursor, true))),
            ]),
            ("while", _) => self.open_construct(
                OpenConstruct::Loop(2),
                [Op::Loop, Op::If(condition_query(take_header(cursor, &["loop", "do"])))],
            ),
            ("loop" | "repeat", _) => self.open_construct(OpenConstruct::Loop(1), [Op::Loop]),
            ("until", Some(OpenConstruct::Loop(_))) => drop(cursor.until_word(&["end"])),
            ("for" | "foreach", _) => {
                self.open_construct(OpenConstruct::Loop(1), [Op::Loop]);
                self.loop_variable(take_header(cursor, &["loop", "do"]), start.at("foreach"));
            }
            ("forall", _) => {
                self.ops.extend(cursor.name().map(|index| Op::Declare(index, None)));
                cursor.until_word(&["insert", "update", "delete", "merge", "execute"]);
            }
            ("exit" | "leave" | "break" | "continue" | "iterate", Some(_)) => {
                let mut rest = if is_bare { cursor.take(0) } else { self.take_statement(cursor) };
                let leave = Op::Leave { is_labelled: !rest.until_word(&["when"]).is_done() };
                if rest.eat("when") {
                    self.ops.extend([Op::If(condition_query(rest)), leave, Op::End])
                } else {
                    self.ops.push(leave)
                }
                self.mark_statement_done();
            }
            _ => return false,
        }
        true
    }

    /// `r in select …`, `r in c(1)`, `r in execute …`, `i in 1..9` and `x in array a`.
    fn loop_variable(&mut self, mut head: Cursor, is_array: bool) -> Option<()> {
        let targets = self.targets(&mut head)?;
        head.until_word(&["in", "as"]);
        head.advance();
        // A loop that declares its own variable makes it a record.
        if let [AssignTarget::Variable(path)] = &targets[..]
            && !self.is_variable(path[0].text())
        {
            self.scope.records.insert(variable_key(path[0].text()));
            self.declare(path[0].clone(), None);
        }
        let mut inner = head;
        while inner.eat_symbol(b'(') {}
        let is_range = head.rest.windows(2).any(|pair| {
            pair[0].kind == Kind::Symbol(b'.') && pair[1].text(head.code.sql).starts_with('.')
        });
        if inner.at_any(&["select", "with", "values", "insert", "update", "delete"]) {
            self.assign_columns(targets, head.range().into());
        } else if head.eat("execute") {
            self.execute(head, true)?;
            self.assign_columns(targets, Self::returned_rows(head.offset()));
        } else if is_array && head.eat("array") {
            self.assign(targets, Snippet::select(head.range()), false);
        } else if !is_range && !head.contains_any(&["to"]) {
            let name = head.word();
            self.open_cursor(head);
            self.assign_columns(
                targets,
                Snippet::at(head.offset()).words(format!("select {name}.*")),
            );
        } else {
            self.assign(targets, Snippet::at(head.offset()).words("select 0"), false);
        }
        Some(())
    }
}

/// Takes everything before one of these words, and skips the word.
fn take_header<'a>(cursor: &mut Cursor<'a>, ends: &[&str]) -> Cursor<'a> {
    let taken = cursor.until_word(ends);
    cursor.eat_any(ends);
    taken
}

fn condition_query(condition: Cursor) -> Option<Snippet> {
    // `update(a)` asks which columns a trigger's statement set.
    (!condition.is_done() && !condition.contains_any(&["update"]))
        .then(|| Snippet::select(condition.range()))
}

/// Steps over `<<name>>` or `name:`.
fn skip_label(cursor: &mut Cursor) -> bool {
    if cursor.eat_operator("<<") {
        cursor.advance();
        cursor.eat_operator(">>");
        return true;
    }
    let (colon, next) = (cursor.after(), cursor.after().after());
    let is_label = matches!(cursor.kind(), Some(Kind::Word | Kind::Quoted))
        && colon.at_symbol(b':')
        && (next.at_any(LABELLED_STATEMENTS)
            || (cursor.code.dialect.scripting.bare_statements && !next.at_symbol(b':')));
    if is_label {
        *cursor = next;
    }
    is_label
}

/// Steps over what follows END: the kind of construct, and its label.
fn skip_end_label(cursor: &mut Cursor) {
    cursor.eat_any(&["if", "loop", "while", "repeat", "for", "case"]);
    let next = cursor.after();
    if !cursor.at_any(&["end", "else"])
        && !cursor.at_symbol(b';')
        && (next.is_done() || next.at_symbol(b';'))
    {
        cursor.advance();
    }
}

/// Steps over `exit handler for sqlstate '23000', not found`.
fn skip_handler_conditions(cursor: &mut Cursor) {
    cursor.take(3);
    loop {
        cursor.eat_any(&["sqlstate value", "sqlstate", "not"]);
        cursor.advance();
        if !cursor.eat_symbol(b',') {
            return;
        }
    }
}
