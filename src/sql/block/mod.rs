//! Opens a PL/pgSQL DO block into its statements, and the control that decides which of them run.

mod course;
mod test;

use std::ops::Range;

pub use course::{Control, Course};
use test::Test;

use super::lex::{Kind, Lexeme};
use super::statement::{Body, Opaque, Statement};
use super::{Code, Problem, parse};
use crate::ledger::GapCode;

/// Statements that only PL/pgSQL has, and that move no data.
const IDLE: &[&str] =
    &["raise", "perform", "null", "exit", "continue", "assert", "get", "open", "close", "fetch"];

pub enum Item {
    Run(Statement),
    Control(Control),
}

/// `None` if it is no DO block, or one with control that is not understood.
pub fn open(code: &Code, range: Range<usize>) -> Option<Vec<Item>> {
    let mut lexer = code.lex(range);
    lexer.next().filter(|first| first.is(code.sql, "do"))?;
    let body = lexer.take(3).find(|lexeme| lexeme.kind == Kind::String)?;
    let fence = body.text(code.sql).strip_prefix('$')?.find('$')? + 2;
    let lexemes =
        parse::lexemes(code, body.start as usize + fence..body.end as usize - fence).ok()?;
    let mut reader = Reader { code, rest: &lexemes, items: Vec::new() };
    while !reader.rest.is_empty() {
        reader.item()?;
    }
    Some(reader.items)
}

struct Reader<'a> {
    code: &'a Code<'a>,
    rest: &'a [Lexeme],
    items: Vec<Item>,
}

fn span(lexemes: &[Lexeme]) -> Option<Range<usize>> {
    Some(lexemes.first()?.start as usize..lexemes.last()?.end as usize)
}

impl<'a> Reader<'a> {
    /// Takes all up to this word or symbol, outside brackets and CASE, and steps over that too.
    fn until(&mut self, end: &str) -> &'a [Lexeme] {
        let (sql, mut depth) = (self.code.sql, 0);
        let length = self.rest.iter().position(|lexeme| {
            depth += i32::from(lexeme.kind == Kind::Symbol(b'(') || lexeme.is(sql, "case"));
            depth -= i32::from(lexeme.kind == Kind::Symbol(b')') || lexeme.is(sql, "end"));
            (depth <= 0 || end == ";") && lexeme.text(sql).eq_ignore_ascii_case(end)
        });
        let (taken, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest.get(1..).unwrap_or_default();
        taken
    }

    fn test(&self, lexemes: &[Lexeme]) -> Test {
        let expr = span(lexemes).and_then(|range| parse::expression(self.code, range).ok());
        expr.map_or(Test::Unknown, |expr| Test::of(&expr))
    }

    fn item(&mut self) -> Option<()> {
        let first = self.rest[0].text(self.code.sql).to_ascii_lowercase();
        let control = match first.as_str() {
            "<" => {
                return self
                    .until(">")
                    .first()
                    .map(|_| self.rest = self.rest.get(1..).unwrap_or_default());
            }
            "declare" | "begin" => {
                self.until("begin");
                Control::If(Test::Known(true))
            }
            "if" | "elsif" | "elseif" => {
                let lexemes = self.until("then");
                let test = self.test(&lexemes[1..]);
                if first == "if" { Control::If(test) } else { Control::ElseIf(test) }
            }
            "else" => {
                self.until("else");
                Control::ElseIf(Test::Known(true))
            }
            // A handler runs only if the block fails.
            "exception" | "when" => {
                self.until("then");
                Control::ElseIf(Test::Known(false))
            }
            "for" | "foreach" | "while" | "loop" => {
                self.until("loop");
                Control::If(Test::Unknown)
            }
            "end" | "return" => {
                self.until(";");
                if first == "end" { Control::End } else { Control::Return }
            }
            "case" => return None,
            _ => {
                let lexemes = self.until(";");
                let item = self.statement(&first, lexemes);
                self.items.extend(item);
                return Some(());
            }
        };
        self.items.push(Item::Control(control));
        Some(())
    }

    fn statement(&self, first: &str, lexemes: &[Lexeme]) -> Option<Item> {
        let (code, range) = (self.code, span(lexemes)?);
        let is_sign = |lexeme: &&Lexeme| matches!(lexeme.kind, Kind::Symbol(b':' | b'='));
        let signs = lexemes[1..].iter().take_while(is_sign).count();
        let into = lexemes.windows(2).find(|pair| pair[0].is(code.sql, "into"));
        Some(match (first, into) {
            _ if IDLE.contains(&first) => return None,
            _ if signs > 0 => {
                Item::Control(Control::Set(first.into(), self.test(&lexemes[1 + signs..])))
            }
            ("select" | "with", Some(pair))
                if !lexemes.iter().any(|lexeme| lexeme.is(code.sql, "insert")) =>
            {
                let test =
                    parse::query(code, range).map_or(Test::Unknown, |query| Test::of_value(&query));
                Item::Control(Control::Set(pair[1].text(code.sql).to_ascii_lowercase(), test))
            }
            ("execute", _) => {
                let problem =
                    Problem::new(GapCode::Dynamic, range.start, "the SQL is handed over as text");
                Item::Run(Statement {
                    body: Body::Opaque(Box::new(Opaque::of(code, range.clone(), problem))),
                    range,
                })
            }
            _ => Item::Run(Statement::read(code, range)),
        })
    }
}
