//! Digests of logic. They are equal for SQL that differs only in layout, in aliases, or in an order that has no
//! effect. Whoever changes one must raise `Stamp::LOGIC_VERSION`.

use sqlparser::ast::{BinaryOperator, Expr};
use xxhash_rust::xxh3::xxh3_64;

use crate::catalog::Name;
use crate::sql::Dialect;
use crate::sql::dialect::with_lower;

/// A hash of bound logic. Ledgers store it, so it hashes text and never sqlparser's discriminants.
/// The low half omits table and column names, so that a rename cannot hide another change.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Digest(pub u64);

impl Digest {
    pub fn of(text: &str) -> Self {
        Self::default().text(text)
    }

    pub fn text(self, text: &str) -> Self {
        self.and(Self(xxh3_64(text.as_bytes())))
    }

    pub fn name(self, name: &Name) -> Self {
        self.and(Self(with_lower(name.text(), |name| xxh3_64(name.as_bytes())) << 32))
    }

    /// For parts whose order and grouping do not matter.
    pub fn plus(self, other: Self) -> Self {
        let high = (self.0 & !LOW_HALF).wrapping_add(other.0 & !LOW_HALF);
        Self(high | self.0.wrapping_add(other.0) & LOW_HALF)
    }

    pub fn without_names(self) -> u64 {
        self.0 & LOW_HALF
    }

    pub fn and(self, other: Self) -> Self {
        let pair = |own: u64, other: u64| xxh3_64(&(own << 32 | other & LOW_HALF).to_le_bytes());
        let low = pair(self.0, other.0) & LOW_HALF;
        Self(pair(self.0 >> 32, other.0 >> 32) & !LOW_HALF | low)
    }
}

const LOW_HALF: u64 = u32::MAX as u64;

impl std::iter::Sum for Digest {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Self::plus)
    }
}

pub fn equality(left: Digest, right: Digest) -> Digest {
    left.text("=").plus(right.text("=")).text("either way")
}

/// Each operand comes with its expression.
pub fn binary(op: &BinaryOperator, operands: [(&Expr, Digest); 2], dialect: &Dialect) -> Digest {
    use BinaryOperator::{And, Eq, Gt, GtEq, Multiply, NotEq, Or, Plus, Spaceship};
    let ([(_, left), (_, right)], tag) = (operands, op.to_string());
    // `a and (b and c)` and `(b and a) and c` are the same sum.
    let term = |(expr, digest): (&Expr, Digest)| match without_parentheses(expr) {
        Expr::BinaryOp { op: inner, .. } if inner == op => digest,
        _ => digest.text(&tag),
    };
    match op {
        Eq => equality(left, right),
        NotEq | Spaceship => equality(left, right).text(&tag),
        Gt => Digest::of("<").and(right).and(left),
        GtEq => Digest::of("<=").and(right).and(left),
        And | Or | Multiply => operands.into_iter().map(term).sum(),
        Plus if !dialect.plus_joins_strings => operands.into_iter().map(term).sum(),
        _ => Digest::of(&tag).and(left).and(right),
    }
}

pub fn without_parentheses(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}
