//! Parses blocks, branches and loops, in the syntax of any dialect.

use std::ops::Range;

use super::read::Reader;
use super::{Op, Target, cut};
use crate::sql::dialect::with_lower;
use crate::sql::lex::Kind;
use crate::sql::snippet::Snippet;
use crate::sql::statement::Cursor;
use crate::sql::variables::key;

/// A construct that has begun and not ended.
#[derive(Clone, PartialEq)]
pub enum Open {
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

const TRANSACTIONS: &[&str] =
    &["transaction", "tran", "work", "distributed", "name", "isolation", "dialog"];
const LABELLED: &[&str] = &["begin", "loop", "while", "repeat", "for"];

impl Reader {
    pub fn close(&mut self) {
        let ends = match self.open.pop() {
            Some(Open::Loop(ends) | Open::Single { ends, .. }) => ends,
            Some(Open::Case(_, false)) | None => 0,
            // A handler runs after the statements of its block, wherever it is declared.
            Some(Open::Handler(start, _)) => {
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
    pub fn completed(&mut self) {
        if let Some(Open::Single { is_done, .. } | Open::Handler(_, is_done)) = self.open.last_mut()
        {
            *is_done = true;
        }
    }

    /// Closes the single-statement constructs that are complete, unless an ELSE continues one.
    pub fn settle(&mut self, at_else: bool) {
        if let Some(Open::Handler(_, true)) = self.open.last() {
            self.close();
        }
        while let Some(Open::Single { is_done: true, takes_else, .. }) = self.open.last()
            && !(at_else && *takes_else)
        {
            self.close();
            self.completed();
        }
    }

    fn begin(&mut self, open: Open, ops: impl IntoIterator<Item = Op>) {
        self.open.push(open);
        self.ops.extend(ops);
    }

    pub fn begin_declarations(&mut self) {
        self.begin(Open::Declarations, [Op::Block]);
    }

    fn begin_single(&mut self, ops: Vec<Op>) {
        let ends = ops.len();
        self.begin(
            Open::Single { ends, is_done: false, takes_else: matches!(ops[..], [Op::If(_)]) },
            ops,
        );
    }

    /// False if no control statement starts here.
    pub fn control(&mut self, cursor: &mut Cursor) -> bool {
        let scripting = &cursor.code.dialect.scripting;
        let is_bare = scripting.bare_statements;
        if label(cursor) {
            return true;
        }
        if self.open.last() == Some(&Open::Declarations) && !cursor.at_any(&["begin", "end"]) {
            cursor.eat("declare");
            if !self.definition(cursor) {
                let declaration = self.statement(cursor);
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
                conditions(cursor);
                self.open.push(Open::Handler(self.ops.len(), false));
                self.ops.push(Op::Handler);
            }
            ("begin", Some(open @ Open::Declarations)) => *open = Open::Block,
            ("begin", Some(Open::Handlers)) if is_bare && cursor.eat("catch") => {}
            ("begin", _) if cursor.at_any(TRANSACTIONS) && !cursor.after().at_symbol(b':') => {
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
                self.begin(Open::Block, [Op::Block]);
            }
            ("end", Some(open)) if is_bare && cursor.eat("try") => {
                *open = Open::Handlers;
                self.ops.push(Op::Handler);
            }
            ("end", _) => {
                if is_bare {
                    cursor.eat("catch");
                } else {
                    end_label(cursor);
                }
                self.close();
                self.completed();
            }
            ("exception", Some(open @ Open::Block)) => *open = Open::Handlers,
            ("when", Some(Open::Handlers)) => {
                head(cursor, &["then"]);
                self.ops.push(Op::Handler);
            }
            ("when", Some(Open::Case(operand, has_arm))) => {
                let value = head(cursor, &["then"]).range();
                let test = match operand.clone() {
                    Some(operand) => {
                        Snippet::select(operand).words("in (").source(value).words(")")
                    }
                    None => Snippet::select(value),
                };
                if std::mem::replace(has_arm, true) {
                    self.ops.extend([Op::Else, Op::Provided(Some(test))])
                } else {
                    self.ops.push(Op::If(Some(test)))
                }
            }
            ("case", _) => {
                let operand = cursor.until_word(&["when"]);
                self.open.push(Open::Case((!operand.is_done()).then(|| operand.range()), false));
            }
            ("if", _) if is_bare => {
                self.begin_single(vec![Op::If(test(cut::statement(cursor, true)))])
            }
            ("if", _) => self.begin(Open::If, [Op::If(test(head(cursor, &["then"])))]),
            ("elsif" | "elseif", Some(Open::If)) => {
                self.ops.extend([Op::Else, Op::Provided(test(head(cursor, &["then"])))])
            }
            ("else", Some(Open::If | Open::Case(_, true))) => self.ops.push(Op::Else),
            ("else", Some(Open::Single { is_done, takes_else: takes_else @ true, .. })) => {
                (*is_done, *takes_else) = (false, false);
                self.ops.push(Op::Else);
            }
            ("while", _) if is_bare => {
                self.begin_single(vec![Op::Loop, Op::If(test(cut::statement(cursor, true)))])
            }
            ("while", _) => {
                self.begin(Open::Loop(2), [Op::Loop, Op::If(test(head(cursor, &["loop", "do"])))])
            }
            ("loop" | "repeat", _) => self.begin(Open::Loop(1), [Op::Loop]),
            ("until", Some(Open::Loop(_))) => drop(cursor.until_word(&["end"])),
            ("for" | "foreach", _) => {
                self.begin(Open::Loop(1), [Op::Loop]);
                self.loop_variable(head(cursor, &["loop", "do"]), start.at("foreach"));
            }
            ("forall", _) => {
                self.ops.extend(cursor.name().map(|index| Op::Declare(index, None)));
                cursor.until_word(&["insert", "update", "delete", "merge", "execute"]);
            }
            ("exit" | "leave" | "break" | "continue" | "iterate", Some(_)) => {
                let mut rest = if is_bare { cursor.take(0) } else { self.statement(cursor) };
                let leave = Op::Leave { is_labelled: !rest.until_word(&["when"]).is_done() };
                if rest.eat("when") {
                    self.ops.extend([Op::If(test(rest)), leave, Op::End])
                } else {
                    self.ops.push(leave)
                }
                self.completed();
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
        if let [Target::Variable(path)] = &targets[..]
            && !self.is_variable(path[0].text())
        {
            self.scope.records.insert(key(path[0].text()));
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
            self.assign_columns(targets, Self::returned(head.offset()));
        } else if is_array && head.eat("array") {
            self.assign(targets, Snippet::select(head.range()), false);
        } else if !is_range && !head.holds(&["to"]) {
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
fn head<'a>(cursor: &mut Cursor<'a>, ends: &[&str]) -> Cursor<'a> {
    let taken = cursor.until_word(ends);
    cursor.eat_any(ends);
    taken
}

fn test(condition: Cursor) -> Option<Snippet> {
    // `update(a)` asks which columns a trigger's statement set.
    (!condition.is_done() && !condition.holds(&["update"]))
        .then(|| Snippet::select(condition.range()))
}

/// Steps over `<<name>>` or `name:`.
fn label(cursor: &mut Cursor) -> bool {
    if cursor.eat_sign("<<") {
        cursor.advance();
        cursor.eat_sign(">>");
        return true;
    }
    let (colon, next) = (cursor.after(), cursor.after().after());
    let is_label = matches!(cursor.kind(), Some(Kind::Word | Kind::Quoted))
        && colon.at_symbol(b':')
        && (next.at_any(LABELLED)
            || (cursor.code.dialect.scripting.bare_statements && !next.at_symbol(b':')));
    if is_label {
        *cursor = next;
    }
    is_label
}

/// Steps over what follows END: the kind of construct, and its label.
fn end_label(cursor: &mut Cursor) {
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
fn conditions(cursor: &mut Cursor) {
    cursor.take(3);
    loop {
        cursor.eat_any(&["sqlstate value", "sqlstate", "not"]);
        cursor.advance();
        if !cursor.eat_symbol(b',') {
            return;
        }
    }
}
