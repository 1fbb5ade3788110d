//! Records the parts of a statement while it is bound. It does nothing unless two revisions are being compared.

use std::fmt::Display;
use std::sync::Arc;

use sqlparser::ast::{BinaryOperator, Expr, InTarget};

use super::Binder;
use super::call::function_name;
use super::digest::Digest;
use super::expr::implicit_name;
use crate::catalog::Name;
use crate::ledger::outline::{Outline, Part, PartKind};
use crate::limits;
use crate::sql::excerpt::{self, Literals};
use crate::sql::tokens;

#[derive(Default)]
pub struct Recorder {
    outline: Outline,
    /// The offset of each part.
    offsets: Vec<u32>,
    /// The parts that no other has taken as an operand yet, in the order in which they were bound.
    open: Vec<usize>,
}

/// The number of open parts at some moment. Those that come after it are the operands of the next part.
#[derive(Clone, Copy)]
pub struct Start(usize);

/// What a part does, and how it is quoted.
pub struct Label<'l> {
    pub kind: PartKind,
    pub operator: &'l str,
    pub text: &'l dyn Display,
    /// By default, where its first operand stands.
    pub at: Option<u32>,
}

impl<'l> Label<'l> {
    pub fn new(kind: PartKind, operator: &'l str, text: &'l dyn Display) -> Self {
        Self { kind, operator, text, at: None }
    }

    pub fn at(self, at: u32) -> Self {
        Self { at: Some(at), ..self }
    }
}

impl Recorder {
    pub fn finish(self) -> Arc<Outline> {
        Arc::new(self.outline)
    }
}

impl Binder<'_> {
    pub fn start_part(&self) -> Start {
        Start(self.recorder.as_ref().map_or(0, |recorder| recorder.open.len()))
    }

    /// Forgets the parts since `start` as operands. They can still be found by their digests.
    pub fn drop_parts(&mut self, start: Start) {
        if let Some(recorder) = &mut self.recorder {
            recorder.open.truncate(start.0);
        }
    }

    /// Makes the part that has this digest an operand of the next one.
    pub fn reuse_part(&mut self, digest: Digest) {
        if let Some(recorder) = &mut self.recorder {
            recorder.open.extend(recorder.outline.by_digest.get(&digest.0));
        }
    }

    /// Notes that the last part is the select item of this name.
    pub fn name_part(&mut self, name: &Name) {
        if let Some(Recorder { outline, open, .. }) = &mut self.recorder {
            outline.by_column.extend(open.last().map(|&part| (name.text().clone(), part)));
        }
    }

    /// Lets a part also be found by another digest.
    pub fn alias_part(&mut self, digest: Digest, alias: Digest) {
        if let Some(Recorder { outline, .. }) = &mut self.recorder
            && let Some(&part) = outline.by_digest.get(&digest.0)
        {
            outline.by_digest.insert(alias.0, part);
        }
    }

    /// Adds a part whose operands are those since `start`.
    pub fn end_part(&mut self, start: Start, digest: Digest, label: Label) {
        self.recorder.take_if(|recorder| recorder.offsets.len() >= limits::OUTLINE_PARTS);
        let Some(Recorder { outline, offsets, open }) = &mut self.recorder else { return };
        let operands = open.split_off(start.0.min(open.len()));
        let first = operands.first().copied();
        let offset = label.at.or(first.map(|first| offsets[first])).unwrap_or(self.start);
        let text = match first {
            Some(first)
                if matches!(label.kind, PartKind::Rows | PartKind::Clause | PartKind::Union) =>
            {
                let own = format!("{} {}", label.text, outline.parts[first].text);
                own.trim_start().chars().take(limits::EXPRESSION_CHARS).collect::<String>().into()
            }
            _ => excerpt::of_tree(label.text, self.dialect, self.literals),
        };
        let (locator, index) = (self.cx.code.locator, offsets.len());
        outline.parts.push(Part {
            digest: digest.0,
            kind: if operands.is_empty() { PartKind::Leaf } else { label.kind },
            operator: Digest::of(label.operator).0,
            operands,
            text,
            at: locator.position(offset as usize),
            in_macro: locator.macro_position(offset as usize),
        });
        offsets.push(offset);
        open.push(index);
        if label.kind == PartKind::Reference {
            outline.by_digest.entry(digest.0).or_insert(index);
        } else {
            outline.by_digest.insert(digest.0, index);
        }
    }

    /// Adds a part whose operands have these digests.
    pub fn combine_parts(
        &mut self,
        digest: Digest,
        label: Label,
        operands: impl IntoIterator<Item = Digest>,
    ) {
        if self.recorder.is_none() {
            return;
        }
        let start = self.start_part();
        for operand in operands {
            self.reuse_part(operand);
        }
        self.end_part(start, digest, label);
        self.drop_parts(start);
    }

    /// Adds the part of an expression that has just been bound.
    pub fn end_expression(&mut self, start: Start, digest: Digest, expr: &Expr) {
        use PartKind::{List, Operation, Reference};
        let Some(recorder) = &self.recorder else { return };
        let of_kind = || format!("{:?}", std::mem::discriminant(expr));
        let (kind, operator, at) = match expr {
            Expr::Nested(_) => return,
            Expr::Identifier(name) => (Reference, String::new(), tokens::offset(name.span)),
            Expr::CompoundIdentifier(names) => {
                (Reference, String::new(), tokens::offset(names[0].span))
            }
            Expr::Value(value) => (Operation, String::new(), tokens::offset(value.span)),
            Expr::TypedString(typed) => (Operation, of_kind(), tokens::offset(typed.value.span)),
            Expr::Function(call) => {
                (Operation, function_name(&call.name), Some(self.name_offset(&call.name)))
            }
            Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                (List, op.to_string(), None)
            }
            Expr::BinaryOp { op, .. } => (Operation, op.to_string(), None),
            Expr::Case { case_token, .. } => (List, of_kind(), tokens::offset(case_token.0.span)),
            Expr::In { target: InTarget::List(_), negated, .. } => {
                (List, format!("in {negated}"), None)
            }
            _ => (Operation, of_kind(), None),
        };
        if kind == Reference {
            let known = recorder.outline.by_digest.get(&digest.0);
            let name = implicit_name(expr).map_or("", |name| &name.value);
            let is_defined = known.map(|&part| &recorder.outline.parts[part]).is_some_and(|part| {
                let last = part.text.rsplit('.').next().unwrap_or_default();
                part.operator != Digest::of(NAME).0
                    || !last.trim_matches(['"', '`', '[', ']']).eq_ignore_ascii_case(name)
            });
            if is_defined {
                self.reuse_part(digest);
            }
        }
        // The rows of a statement's own VALUES are data.
        let is_data = self.literals == Literals::Hidden && matches!(expr, Expr::Value(_));
        let text: &dyn Display = if is_data { &"…" } else { expr };
        let operator = if kind == Reference { NAME } else { &operator };
        self.end_part(start, digest, Label { kind, operator, text, at });
    }
}

/// The operator of a column's name.
const NAME: &str = "a name";
