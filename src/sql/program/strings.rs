//! Evaluates the SQL strings that procedural code builds. Unknown parts become placeholders.

use std::sync::Arc;

use sqlparser::ast::{BinaryOperator, Expr, Query, SelectItem, Value};

use crate::ledger::{Class, Position};
use crate::limits;
use crate::sql::bind::{argument_expr, arguments, function_name};
use crate::sql::function::TextRule;
use crate::sql::{Code, Context, Locator, Script, tokens};

/// The start of a dynamic placeholder. The name of its variable, if any, and `}` follow.
pub const DYNAMIC_PLACEHOLDER: &str = "${?";
/// The start of a placeholder whose variable is spliced in as a quoted literal.
const SPLICED_VALUE: &str = "${=";

/// Every string that an expression may give. Empty when nothing of it is known.
#[derive(Clone, Default)]
pub struct PossibleStrings(Arc<[MappedString]>);

/// A string, with the source position of each line of each of its parts.
#[derive(Clone, Default)]
pub struct MappedString {
    pub sql: String,
    starts: Vec<(usize, Position)>,
    /// The string combines alternatives that may never occur together.
    is_guess: bool,
}

impl MappedString {
    /// The content of the string at this offset.
    pub fn literal(code: &Code, content: &str, offset: usize) -> Self {
        let mut pieces = Self::default();
        let mut at = code.locator.position(offset);
        at.column += 1;
        for line in content.split_inclusive('\n') {
            pieces.starts.push((pieces.sql.len(), at.clone()));
            if code.dialect.lexis.backslash_escapes && line.contains('\\') {
                pieces.sql += &line
                    .replace("\\n", "\n")
                    .replace("\\t", " ")
                    .replace("\\'", "'")
                    .replace("\\\"", "\"")
            } else {
                pieces.sql += line
            }
            (at.line, at.column) = (at.line + 1, 1);
        }
        pieces
    }

    fn plain(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), ..Self::default() }
    }

    fn placeholder(name: &str) -> Self {
        Self::plain(format!("{DYNAMIC_PLACEHOLDER}{name}}}"))
    }

    pub fn is_partial(&self) -> bool {
        self.is_guess || self.sql.contains(DYNAMIC_PLACEHOLDER)
    }

    fn push(&mut self, other: &Self, range: std::ops::Range<usize>) {
        if self.sql.len() + range.len() > limits::DYNAMIC_BYTES {
            if !self.sql.ends_with('}') {
                self.sql += &Self::placeholder("").sql;
            }
            return;
        }
        let inside =
            other.starts.iter().filter(|(start, _)| range.start < *start && *start < range.end);
        let base = self.sql.len();
        self.is_guess |= other.is_guess;
        self.starts.extend(other.position_at(range.start).map(|at| (base, at)));
        self.starts.extend(inside.map(|(start, at)| (base + start - range.start, at.clone())));
        self.sql += &other.sql[range];
    }

    fn concat(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.push(other, 0..other.sql.len());
        both
    }

    fn position_at(&self, offset: usize) -> Option<Position> {
        let index = self.starts.partition_point(|(start, _)| *start <= offset).saturating_sub(1);
        let (start, at) = self.starts.get(index)?;
        Some(Position { column: at.column + offset.saturating_sub(*start) as u32, ..at.clone() })
    }

    fn quoted(&self) -> Self {
        Self::plain("'").concat(&self.replaced("'", &Self::plain("''"))).concat(&Self::plain("'"))
    }

    fn as_name(&self) -> Self {
        let is_plain =
            self.is_partial() || self.sql.chars().all(|c| c.is_alphanumeric() || c == '_');
        if is_plain {
            self.clone()
        } else {
            Self::plain("\"").concat(self).concat(&Self::plain("\""))
        }
    }

    fn replaced(&self, old: &str, new: &Self) -> Self {
        let mut made = Self::default();
        let mut done = 0;
        if !old.is_empty() {
            for (at, _) in self.sql.match_indices(old) {
                made.push(self, done..at);
                made.push(new, 0..new.sql.len());
                done = at + old.len();
            }
        }
        made.push(self, done..self.sql.len());
        made
    }

    /// Fills `%s`, `%I`, `%L` and `%2$s`.
    fn formatted(&self, given: &[Self]) -> Self {
        let mut made = Self::default();
        let mut done = 0;
        let mut next = 0;
        while let Some(at) = self.sql[done..].find('%').map(|at| done + at) {
            made.push(self, done..at);
            let slot = &self.sql[at + 1..];
            let length = slot
                .find(|c: char| !c.is_ascii_digit() && !"$-.".contains(c))
                .unwrap_or(slot.len());
            let Some(kind) = slot[length..].chars().next() else { return made };
            done = at + 1 + length + kind.len_utf8();
            if kind == '%' {
                made.sql.push('%');
                continue;
            }
            let number =
                slot[..length].split_once('$').and_then(|(number, _)| number.parse::<usize>().ok());
            let index = number.map_or(next, |number| number.saturating_sub(1));
            let value = given.get(index).cloned().unwrap_or_else(|| Self::placeholder(""));
            let value = match kind {
                'L' | 'T' => value.quoted(),
                'I' => value.as_name(),
                _ => value,
            };
            made.push(&value, 0..value.sql.len());
            next = index + 1;
        }
        made.push(self, done..self.sql.len());
        made
    }

    /// Rewrites placeholders so that the SQL parses, preserving offsets. A quoted one becomes a
    /// value, and one for a schema or a whole clause is blanked. Returns the variables spliced in
    /// as values.
    pub fn resolve_placeholders(&mut self, code: &Code) -> Vec<String> {
        let mut spliced = Vec::new();
        let placeholders: Vec<_> =
            self.sql.match_indices(DYNAMIC_PLACEHOLDER).map(|(at, _)| at).collect();
        for start in placeholders {
            let Some(end) = self.sql[start..].find('}').map(|at| start + at + 1) else { continue };
            let (before, after) = (&self.sql[..start], &self.sql[end..]);
            let fence = usize::from(before.ends_with(['[', '"']) && after.starts_with([']', '"']));
            let earlier = before.trim_end();
            let word = earlier
                .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
                .unwrap_or_default();
            let is_glued = earlier.len() == before.len()
                && !word.is_empty()
                && !word.starts_with(|c: char| c.is_ascii_digit());
            let follows_value = earlier.ends_with([')', '}', ']'])
                || (!word.is_empty() && !crate::sql::parse::is_keyword(word));
            let (range, with) =
                if before.ends_with('\'') && after.starts_with('\'') && !before.ends_with("''") {
                    let name = &self.sql[start + DYNAMIC_PLACEHOLDER.len()..end - 1];
                    spliced.push(name.to_owned());
                    let prefix = usize::from(
                        before.ends_with("N'") && code.dialect.scripting.bare_statements,
                    );
                    (start - 1 - prefix..end + 1, format!("{SPLICED_VALUE}{name}}}"))
                } else if after[fence..].starts_with('.') && !is_glued {
                    (start - fence..end + fence + 1, String::new())
                } else if follows_value
                    && !is_glued
                    && !after.starts_with(|c: char| c.is_alphanumeric() || c == '_')
                {
                    (start..end, String::new())
                } else {
                    continue;
                };
            let padding = " ".repeat(range.len() - with.len());
            self.sql.replace_range(range, &(padding + &with));
        }
        spliced
    }

    /// The name under which a variable that was spliced in is read.
    pub fn spliced_name(variable: &str) -> String {
        format!("{SPLICED_VALUE}{variable}}}")
    }

    pub fn into_script(self, parent: Arc<dyn Script>) -> Arc<dyn Script> {
        self.into_script_with_class(parent, Class::Verified)
    }

    pub fn into_script_with_class(self, parent: Arc<dyn Script>, class: Class) -> Arc<dyn Script> {
        Arc::new(DynamicScript { text: self, parent, class })
    }
}

struct DynamicScript {
    text: MappedString,
    parent: Arc<dyn Script>,
    class: Class,
}

impl Locator for DynamicScript {
    fn position(&self, offset: usize) -> Position {
        self.text.position_at(offset).unwrap_or_else(|| self.parent.code().locator.position(0))
    }

    fn class(&self, _: usize) -> Class {
        self.class.min(self.parent.code().locator.class(0))
    }
}

impl Script for DynamicScript {
    fn code(&self) -> Code<'_> {
        Code { sql: &self.text.sql, dialect: self.parent.code().dialect, locator: self }
    }
}

impl PossibleStrings {
    pub fn constants(texts: impl IntoIterator<Item = String>) -> Self {
        Self(texts.into_iter().map(MappedString::plain).collect())
    }

    pub fn all(&self) -> &[MappedString] {
        &self.0
    }

    /// If there are too many strings, keeps the longest and adds a placeholder for the rest.
    fn of(mut all: Vec<MappedString>) -> Self {
        all.sort_by(|a, b| (b.sql.len(), &b.sql).cmp(&(a.sql.len(), &a.sql)));
        all.dedup_by(|a, b| a.sql == b.sql);
        if all.len() > limits::DYNAMIC_STRINGS {
            all.truncate(limits::DYNAMIC_STRINGS - 1);
            all.push(MappedString::placeholder(""));
        }
        Self(if all.iter().all(|text| text.starts.is_empty() && text.is_partial()) {
            Arc::default()
        } else {
            all.into()
        })
    }

    pub fn join(&mut self, other: &Self) {
        let or_placeholder = |texts: &Self| {
            if texts.0.is_empty() { vec![MappedString::placeholder("")] } else { texts.0.to_vec() }
        };
        *self = Self::of([or_placeholder(self), or_placeholder(other)].concat());
    }

    /// These strings, or those that a variable had before. One that is only extended is not
    /// a statement yet, and is left out.
    pub fn or_earlier(&self, earlier: &Self) -> Self {
        let is_extended = |old: &MappedString| {
            old.sql.is_empty() || self.0.iter().any(|new| new.sql.contains(&old.sql))
        };
        let mut all = self.clone();
        if !earlier.0.iter().all(is_extended) {
            all.join(earlier);
        }
        all
    }

    /// The strings in the column of a query at this index.
    pub fn of_column(cx: Context, query: &Query, index: usize) -> Self {
        Self::of(column_strings(cx, query, index, limits::NESTING))
    }
}

fn column_strings(cx: Context, query: &Query, index: usize, depth: usize) -> Vec<MappedString> {
    match query.body.as_select().and_then(|select| select.projection.get(index)) {
        Some(SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) => {
            expr_strings(cx, expr, depth)
        }
        _ => vec![MappedString::placeholder("")],
    }
}

/// The strings that an expression may evaluate to. Never empty.
fn expr_strings(cx: Context, expr: &Expr, depth: usize) -> Vec<MappedString> {
    let unknown = || vec![MappedString::placeholder("")];
    let Some(depth) = depth.checked_sub(1) else { return unknown() };
    let variable = |name: &str| match cx.variables.get(name).map(|variable| variable.strings.all())
    {
        Some([]) => vec![MappedString::placeholder(name)],
        Some(known) => known.to_vec(),
        None => unknown(),
    };
    match expr {
        Expr::Value(value) => match (&value.value, tokens::offset(value.span)) {
            (Value::SingleQuotedString(text), Some(at)) => {
                vec![MappedString::literal(&cx.code, text, at as usize)]
            }
            (Value::Placeholder(name), _) => variable(name),
            (Value::Null, _) => vec![MappedString::default()],
            _ => unknown(),
        },
        Expr::Identifier(name) => variable(&name.value),
        Expr::Nested(inner)
        | Expr::Cast { expr: inner, .. }
        | Expr::Convert { expr: inner, .. }
        | Expr::Collate { expr: inner, .. } => expr_strings(cx, inner, depth),
        Expr::Subquery(query) => column_strings(cx, query, 0, depth),
        Expr::BinaryOp { op: BinaryOperator::Plus | BinaryOperator::StringConcat, .. } => {
            let mut parts = Vec::new();
            let mut first = expr;
            while let Expr::BinaryOp {
                left,
                op: BinaryOperator::Plus | BinaryOperator::StringConcat,
                right,
            } = first
            {
                parts.push(&**right);
                first = left;
            }
            concat_strings(cx, parts.into_iter().chain([first]).rev(), depth)
        }
        Expr::Case { conditions, else_result, operand, .. } => {
            let mut choices = Vec::new();
            for arm in conditions {
                let truth = if operand.is_none() {
                    compare_constants(cx, &arm.condition, depth)
                } else {
                    None
                };
                if truth != Some(false) {
                    choices.push(&arm.result);
                }
                if truth == Some(true) {
                    return union_strings(cx, choices.into_iter(), depth);
                }
            }
            let all = union_strings(cx, choices.into_iter().chain(else_result.as_deref()), depth);
            if all.is_empty() { unknown() } else { all }
        }
        Expr::Function(call) => {
            call_strings(cx, call, depth).filter(|all| !all.is_empty()).unwrap_or_else(unknown)
        }
        _ => unknown(),
    }
}

/// The one string that an expression gives, if it is a constant.
fn constant(cx: Context, expr: &Expr, depth: usize) -> Option<String> {
    let mut all = expr_strings(cx, expr, depth);
    all.pop().filter(|only| all.is_empty() && !only.is_partial()).map(|only| only.sql)
}

/// The truth of a comparison of constants.
fn compare_constants(cx: Context, test: &Expr, depth: usize) -> Option<bool> {
    let Expr::BinaryOp { left, op: op @ (BinaryOperator::Eq | BinaryOperator::NotEq), right } =
        test
    else {
        return None;
    };
    Some((constant(cx, left, depth)? == constant(cx, right, depth)?) == (*op == BinaryOperator::Eq))
}

fn cap_strings(all: Vec<MappedString>) -> Vec<MappedString> {
    if all.len() <= limits::DYNAMIC_STRINGS {
        return all;
    }
    let kept = PossibleStrings::of(all).0.to_vec();
    if kept.is_empty() { vec![MappedString::placeholder("")] } else { kept }
}

fn concat_strings<'e>(
    cx: Context,
    parts: impl Iterator<Item = &'e Expr>,
    depth: usize,
) -> Vec<MappedString> {
    parts.fold(vec![MappedString::default()], |mut starts, part| {
        match &expr_strings(cx, part, depth)[..] {
            [end] => {
                for start in starts.iter_mut() {
                    start.push(end, 0..end.sql.len());
                }
                starts
            }
            ends => {
                // Two choices may be correlated, so not every pair need occur.
                let is_guess = starts.len() > 1;
                let pairs =
                    starts.iter().flat_map(|start| ends.iter().map(|end| start.concat(end)));
                cap_strings(
                    pairs
                        .map(|pair| MappedString { is_guess: pair.is_guess || is_guess, ..pair })
                        .collect(),
                )
            }
        }
    })
}

fn union_strings<'e>(
    cx: Context,
    choices: impl Iterator<Item = &'e Expr>,
    depth: usize,
) -> Vec<MappedString> {
    choices.fold(Vec::new(), |all, choice| {
        cap_strings([all, expr_strings(cx, choice, depth)].concat())
    })
}

fn call_strings(
    cx: Context,
    call: &sqlparser::ast::Function,
    depth: usize,
) -> Option<Vec<MappedString>> {
    let name = function_name(&call.name);
    let rule = *cx.code.dialect.text_functions.get(&name)?;
    let given: Vec<_> = arguments(call).iter().map(argument_expr).collect::<Option<_>>()?;
    let one = |expr: &&Expr| match &expr_strings(cx, expr, depth)[..] {
        [only] => only.clone(),
        _ => MappedString::placeholder(""),
    };
    let each = |make: &dyn Fn(&MappedString) -> MappedString| {
        Some(expr_strings(cx, given.first()?, depth).iter().map(make).collect())
    };
    match rule {
        TextRule::Concat => Some(concat_strings(cx, given.iter().copied(), depth)),
        TextRule::Either
            if given.len() == 2
                && let Some(first) = constant(cx, given[0], depth) =>
        {
            Some(expr_strings(cx, given[usize::from(first.is_empty())], depth))
        }
        TextRule::Either => {
            let conditions =
                cx.code.dialect.function(&name).map_or(&[][..], |function| &function.conditions);
            Some(union_strings(
                cx,
                given
                    .iter()
                    .enumerate()
                    .filter(|(index, _)| !conditions.contains(index))
                    .map(|(_, expr)| *expr),
                depth,
            ))
        }
        TextRule::Same => each(&MappedString::clone),
        TextRule::Name if given.get(1).is_some_and(|quote| one(quote).sql == "'") => {
            each(&MappedString::quoted)
        }
        TextRule::Name => each(&MappedString::as_name),
        TextRule::Literal => each(&MappedString::quoted),
        TextRule::Format => {
            let values: Vec<_> = given.iter().skip(1).map(one).collect();
            each(&|pattern| pattern.formatted(&values))
        }
        TextRule::Replace => {
            let (old, new) = (one(given.get(1)?), one(given.get(2)?));
            each(&|text| text.replaced(&old.sql, &new))
        }
        TextRule::Character => Some(vec![MappedString::plain(char::from(
            given.first()?.to_string().parse::<u8>().ok()?,
        ))]),
    }
}
