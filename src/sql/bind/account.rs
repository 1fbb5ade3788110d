//! Accounts for every name in a statement. One that could be a column, and that nothing has taken, is a gap.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Ident, Visit};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::graph::GraphNode;
use super::{Binder, ReadId, visit};
use crate::ledger::GapCode;
use crate::sql::parse::Parsed;
use crate::sql::placeholder::contains_placeholder;
use crate::sql::tokens;

const COMMON_WORDS: &[Keyword] = &[
    Keyword::DATE,
    Keyword::TIME,
    Keyword::TIMESTAMP,
    Keyword::YEAR,
    Keyword::MONTH,
    Keyword::WEEK,
    Keyword::DAY,
    Keyword::HOUR,
    Keyword::MINUTE,
    Keyword::SECOND,
    Keyword::DAYS,
    Keyword::KEY,
    Keyword::NAME,
    Keyword::VALUE,
    Keyword::VERSION,
    Keyword::PATH,
];

fn identifiers(expr: &Expr) -> &[Ident] {
    match expr {
        Expr::Identifier(ident) => std::slice::from_ref(ident),
        Expr::CompoundIdentifier(idents) => idents,
        _ => &[],
    }
}

impl Binder<'_> {
    pub fn take(&self, ident: &Ident) {
        self.taken.borrow_mut().extend(tokens::offset(ident.span));
    }

    /// Takes the names in an expression that is known to read no column, such as an option.
    pub fn take_all(&self, expr: &Expr) {
        _ = visit::expressions(expr, |inner| {
            identifiers(inner).iter().for_each(|ident| self.take(ident));
            ControlFlow::Continue(())
        });
    }

    pub(super) fn account_for_names(&mut self, parsed: &Parsed<impl Visit>) {
        // Such a gap already says that part of the statement was passed over.
        let is_explained = self
            .gaps
            .iter()
            .any(|one| matches!(one.gap.code, GapCode::Unsupported | GapCode::Dynamic));
        if is_explained || self.failure.is_some() || self.cx.tables.is_waiting() {
            return;
        }
        let mut taken = self.taken.take();
        taken.sort_unstable();
        let is_left = |at: &u32| taken.binary_search(at).is_err();
        // A keyword is a name only where the parser has made one of it.
        let mut left = Vec::new();
        _ = visit::expressions(&parsed.tree, |expr| {
            let last = identifiers(expr).last();
            left.extend(last.and_then(|last| {
                Some((tokens::offset(last.span).filter(is_left)?, last.value.clone()))
            }));
            ControlFlow::Continue(())
        });
        for (index, token) in parsed.tokens.iter().enumerate() {
            if let Token::Word(word) = &token.token
                && word.keyword == Keyword::NoKeyword
                && let Some(at) = tokens::offset(token.span).filter(is_left)
                && !self.is_explained_by_place(&parsed.tokens, index)
            {
                left.push((at, word.value.clone()));
            }
        }
        // Many a column is called as one of SQL's own keywords is, and those are seldom mistaken.
        for token in parsed.keywords.iter().take(64) {
            if let Token::Word(word) = &token.token
                && !COMMON_WORDS.contains(&word.keyword)
                && self.has_listed_column(&word.value)
            {
                left.extend(
                    tokens::offset(token.span).filter(is_left).map(|at| (at, word.value.clone())),
                );
            }
        }
        left.sort_unstable();
        let aliases =
            || parsed.tokens.windows(2).filter(|pair| is_keyword(&pair[0], &[Keyword::AS]));
        let is_alias = |name: &str| {
            aliases().any(|pair| {
                matches!(&pair[1].token, Token::Word(word) if word.value.eq_ignore_ascii_case(name))
            })
        };
        // One gap is enough to send a reader to the statement.
        let mut suspects = left.iter().filter(|(_, name)| self.may_be_column_name(name)).take(16);
        if let Some((at, name)) = suspects.find(|(_, name)| self.has_column(name) || is_alias(name))
        {
            let message =
                format!("`{name}` may be a column, and what it does here is not followed");
            let gap = self.gap(GapCode::Unsupported, *at, message, "read this part by hand");
            let gap = gap.with_cause("a name in a statement is not accounted for");
            self.add_gap(gap, (0..self.reads.len() as u32).map(ReadId));
        }
    }

    /// Whether the tokens around a word make it a function, a parameter, a type or a part of a longer name.
    fn is_explained_by_place(&self, tokens: &[TokenWithSpan], index: usize) -> bool {
        let before = index.checked_sub(1).map(|before| &tokens[before]);
        let after = tokens.get(index + 1).map(|after| &after.token);
        matches!(after, Some(Token::LParen | Token::Period | Token::RArrow | Token::Assignment))
            || before.is_some_and(|before| match before.token {
                Token::Period | Token::DoubleColon => true,
                Token::Colon => self.dialect.colon_paths,
                // After a name stands its alias or its type.
                Token::Word(ref word) if word.keyword == Keyword::NoKeyword => true,
                _ => is_keyword(before, &[Keyword::AS, Keyword::COLLATE, Keyword::INTO]),
            })
    }

    fn may_be_column_name(&self, name: &str) -> bool {
        !name.starts_with(['@', ':', '$', '#']) && !contains_placeholder(name)
    }

    /// Whether a table of the statement has such a column, or may have.
    fn has_column(&self, name: &str) -> bool {
        let is_open = || self.graph.nodes().any(|node| matches!(node, GraphNode::Unlisted(_)));
        self.has_listed_column(name) || !self.dialect.words.date_parts.has(name) && is_open()
    }

    fn has_listed_column(&self, name: &str) -> bool {
        self.graph.nodes().any(|node| matches!(node, GraphNode::Column(_, own) if own.text().eq_ignore_ascii_case(name)))
    }
}

fn is_keyword(token: &TokenWithSpan, any: &[Keyword]) -> bool {
    matches!(&token.token, Token::Word(word) if any.contains(&word.keyword))
}
